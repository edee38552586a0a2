import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.data.build import build_dataset
from daphne.spaces import resolve_space
from daphne.task.posing import pose
from daphne.task.question import Question
from series import frame, quick, seasonal

DATA = frame(seasonal(300))
NETWORK = daphne.Space(
    {"level": m.Anchor(), "forecaster": m.Perceptron(width=8, steps=30)}, table=m.Signals()
)


def folds(effort, **question):
    return pose(build_dataset(DATA), Question(7, effort=effort, **question)).validation


def test_efforts_score_the_same_origins_with_fewer_or_more_fits():
    fast, default, best = map(folds, ("fast", "default", "best"))
    assert len(fast) == 1 < len(default) < len(best)
    for other in (fast, best):
        origins = (np.sort(np.concatenate([fold.origins for fold in each])) for each in (default, other))
        np.testing.assert_array_equal(*origins)
        assert all(fold.cut[0] - 1 <= fold.origins.min() for fold in other)


def test_given_windows_stand_at_any_effort():
    assert len(folds("fast", validation=daphne.RollingOrigin(windows=4))) == 4


@pytest.mark.parametrize(("effort", "several"), [("fast", False), ("best", True)])
def test_the_effort_survives_a_file_a_spec_and_a_refit(effort, several, tmp_path):
    model = quick(DATA, space=NETWORK, effort=effort).model
    assert model.members.chain[0].endswith("perceptron(width=8, steps=30)")
    network = model.state.predictor.chains[0].methods[-1]
    inputs = len(network.standard_["used"]) + 1
    assert (len(network.weights_) > network._size(inputs, 0)) == several
    model.save(tmp_path / "model")
    loaded = daphne.load(tmp_path / "model")
    for other in (
        loaded,
        loaded.refit(DATA, executor="inline"),
        daphne.fit(DATA, model.spec, executor="inline"),
    ):
        pd.testing.assert_frame_equal(other.predict(), model.predict())


@pytest.mark.parametrize("effort", ["quick", None, ["best"]])
def test_an_unknown_effort_is_refused(effort):
    with pytest.raises(daphne.DataError, match="'fast', 'default', 'best'"):
        quick(DATA, effort=effort)


@pytest.mark.parametrize("effort", ["default", "best"])
def test_only_the_best_effort_tries_the_settings_that_no_start_has(effort):
    started, other = m.Perceptron(width=8, steps=30), m.Perceptron(width=8, steps=30, stretch=0.5)
    space = daphne.Space(
        {"level": [m.Anchor(), m.Anchor(level="long")], "forecaster": [m.Ridge(), started, other]},
        table=m.Signals(),
        starts=[{}, {"forecaster": started}],
    )
    # Too many rows for any further search.
    result = quick(frame(seasonal(9000)), space=space, effort=effort, max_evals=None)
    assert result.leaderboard.forecaster.eq(repr(other)).any() == (effort == "best")


def test_only_a_named_default_space_is_widened():
    plain = daphne.Space.named("default")
    wide = resolve_space("default", wide=True)
    added = wide.steps["forecaster"][plain.shape[-1] :]
    assert len(added) == 4
    assert all(each.stretch or each.squashed for each in added)
    assert wide.start_choices() == plain.start_choices()
    assert resolve_space(plain, wide=True) is plain
    assert resolve_space("default").shape == plain.shape
