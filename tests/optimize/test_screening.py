from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.data.build import build_dataset
from daphne.task.posing import pose
from daphne.task.question import Question
from daphne.training.screening import LEAST_SERIES, sample_fold
from series import frame, panel, quick, seasonal


class Unspike(m.SeriesStep):
    """Undoes what `spiky` does."""

    cost: ClassVar[float] = 0.1

    def transform(self, history):
        return history.replace(y=np.where(history.y > 80, history.y - 60, history.y))


class Scramble(m.SeriesStep):
    def transform(self, history):
        return history.replace(y=history.y + 40 * np.sin(history.period**2))


class Broken(m.SeriesStep):
    def transform(self, history):
        raise RuntimeError("no luck")


SPACE = daphne.Space(
    {
        "repair": [m.Skip(), Broken(), Unspike()],
        "harm": [m.Skip(), Scramble()],
        "transform": [m.Skip(), m.Sqrt()],
        "level": [m.Anchor(), m.Anchor(level="season"), m.Anchor(level="long")],
        "forecaster": [m.Ridge(), m.Boosting(trees=20), m.SeasonalMean()],
    },
    table=m.Signals(),
    starts=[
        {"transform": m.Sqrt(), "level": m.Anchor(level="season")},
        {"transform": m.Sqrt(), "level": m.Anchor(level="long"), "forecaster": m.Boosting(trees=20)},
        {"forecaster": m.SeasonalMean()},
    ],
)


def spiky():
    return frame(seasonal(400) + 60 * (np.random.default_rng(1).random(400) < 0.15))


def screened(data, **options):
    return quick(data, space=SPACE, season=7, max_evals=None, **options)


@pytest.fixture(scope="module")
def result():
    return screened(spiky())


def test_every_start_gets_the_cleaning_that_helped_and_no_other(result):
    board = result.leaderboard
    starts = board[board.status != "screened"].sort_values("trial")[:3]
    assert starts.forecaster.tolist() == ["ridge", "boosting(trees=20)", "seasonal-mean"]
    assert starts["transform"].tolist() == ["sqrt", "sqrt", "none"]
    assert (set(starts.repair), set(starts.harm)) == ({"Unspike"}, {"none"})


def test_screened_chains_follow_the_others_with_a_score_of_their_own(result):
    board = result.leaderboard
    only = board[board.status == "screened"]
    assert len(only) >= 10
    assert only.score.isna().all()
    assert only.screening.is_monotonic_increasing
    assert only.index.min() > board.index[board.status == "ok"].max()
    assert not board.duplicated(list(SPACE.steps)).any()


@pytest.mark.parametrize(
    ("networks", "kept"), [(0, {"boosting"}), (3, {"perceptron(steps=1)", "perceptron(steps=2)"})]
)
def test_in_a_fast_search_two_networks_stand_in_for_the_trees(networks, kept):
    costly = [m.Boosting(), *(m.Perceptron(steps=steps + 1) for steps in range(networks))]
    starts = [{}, *({"forecaster": each} for each in costly)]
    space = daphne.Space(
        {"level": SPACE.steps["level"], "forecaster": [m.Ridge(), *costly]}, table=SPACE.table, starts=starts
    )
    board = quick(frame(seasonal(700)), space=space, max_evals=None, effort="fast").leaderboard
    assert set(board.forecaster[board.status == "ok"]) == {"ridge", *kept}


def test_a_count_of_chains_turns_screening_off():
    assert "screened" not in set(quick(spiky(), space=SPACE, max_evals=3).leaderboard.status)


def test_the_holdout_sways_no_screening_score():
    data = spiky()
    changed = data.assign(y=np.where(data.index >= 350, 3 * data.y, data.y))
    first, second = (screened(each, effort="fast").leaderboard for each in (data, changed))
    pd.testing.assert_frame_equal(first, second)


def test_a_large_panel_is_screened_on_a_sample_of_its_series():
    task = pose(build_dataset(panel({name: seasonal(200, seed=name) for name in range(40)})), Question(7))
    fold = sample_fold(task, 0.001)
    trained = fold.training_rows(task.panel)
    assert len(set(task.panel.series[trained])) == LEAST_SERIES
    assert set(task.panel.series[fold.origins]) <= set(task.panel.series[trained])
    assert not trained[fold.origins + 1].any()
