"""A daily series that is open for part of the year reopens as it did before."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from series import quick

SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.SeasonalMean()]})


@pytest.mark.filterwarnings("error::daphne.DaphneWarning")
@pytest.mark.parametrize(
    ("start", "end", "horizon", "opens", "length"),
    [
        ("2021-01-01", "2024-06-30", 90, 105, 183),
        ("2022-01-01", "2024-06-30", 90, 105, 183),  # one whole winter, and a part of two more
        ("2021-01-01", "2024-12-10", 50, 305, 53),  # sold only before Christmas
    ],
)
def test_the_next_season_has_the_dates_and_the_shape_of_the_last(start, end, horizon, opens, length):
    days = pd.date_range(start, end)
    since = (days.day_of_year.to_numpy() - opens) % 365
    usual = np.interp(since, [0, 0.6 * length, length], [75, 300, 180]) * (since <= length)
    y = pd.Series(usual * np.exp(np.random.default_rng(0).normal(0, 0.05, len(days))), days)
    forecast = quick(y[:-horizon], horizon, space=SPACE).model.predict().yhat.to_numpy()
    assert not forecast[:7].any()
    assert np.abs(forecast - usual[-horizon:]).sum() < 0.1 * usual[-horizon:].sum()


def test_zeros_before_a_launch_and_a_stock_out_a_year_later_are_no_yearly_closure():
    y = 100 * np.exp(np.random.default_rng(0).normal(0, 0.05, 720))
    y[:20], y[358:385] = 0, 0
    forecast = quick(pd.Series(y, pd.date_range("2021-03-01", periods=720)), 30, space=SPACE).model.predict()
    assert forecast.yhat.to_numpy() == pytest.approx(100, rel=0.1)
