import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.data.build import build_dataset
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
