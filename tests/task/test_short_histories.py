"""A history that cannot show a season is named as such."""

import warnings

import pytest

import daphne
from daphne.data.build import build_dataset
from daphne.task.posing import pose
from daphne.task.question import Question
from series import frame, quick, seasonal


def posed(rows, freq, horizon, **options):
    return pose(build_dataset(frame(seasonal(rows, 12), freq)), Question(horizon, **options))


@pytest.mark.parametrize(
    ("rows", "freq", "horizon", "cycle"),
    [(13, "MS", 12, 12), (40, "W", 13, 52), (300, "D", 120, 365), (120, "h", 48, 168)],
)
def test_a_forecast_far_into_an_unseen_cycle_warns(rows, freq, horizon, cycle):
    with pytest.warns(daphne.DaphneWarning, match=f"too few to show a season of {cycle} periods"):
        task = posed(rows, freq, horizon)
    assert any("too few to show" in note for note in task.notes)


@pytest.mark.parametrize(
    ("rows", "freq", "horizon", "season"), [(24, "MS", 12, None), (40, "W", 4, None), (13, "MS", 12, 1)]
)
def test_a_shown_or_given_season_or_a_short_horizon_does_not(rows, freq, horizon, season):
    with warnings.catch_warnings(action="error"):
        assert not any("too few to show" in note for note in posed(rows, freq, horizon, season=season).notes)


def test_the_season_that_the_warning_offers_gives_a_seasonal_forecast():
    y = seasonal(25, 12)
    forecast = quick(frame(y[:13], "MS"), 12, season=12, space="default", max_evals=None).model.predict()
    assert forecast.yhat.corr(frame(y[13:]).y) > 0.8
