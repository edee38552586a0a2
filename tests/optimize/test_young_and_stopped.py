"""Series with little more than a cycle behind them, or less, and those that have stopped selling."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.methods import Chain
from panels import make_panel
from series import frame


def fit(data, horizon):
    return daphne.optimize(data, horizon=horizon, executor="inline").model


@pytest.mark.parametrize("age", [6, 13])
def test_a_young_item_takes_its_season_from_the_others(age):
    rng, months = np.random.default_rng(0), pd.date_range("2021-01", periods=36, freq="MS")
    mean = np.where(months.month == 12, 300, 100)
    items = [
        pd.DataFrame({"unique_id": name, "ds": months, "y": mean * np.exp(rng.normal(0, 0.05, 36))})
        for name in "abcdefgh"
    ]
    forecast = fit(pd.concat([*items[:-1], items[-1][-age:]]), 12).predict()
    np.testing.assert_allclose(forecast.yhat[forecast.unique_id == "h"], mean[:12], rtol=0.12)


def test_unrelated_seasons_have_no_common_shape():
    peaks = [np.tile(100 + 200.0 * (np.arange(12) == month), 3) for month in range(8)]
    profile = m.Profile()
    profile.fit(make_panel(*peaks, seasons=(12,)))
    np.testing.assert_allclose(profile.common_, 0, atol=1e-6)


@pytest.mark.parametrize("rows", [80, 100])
def test_under_two_years_of_weeks_keep_their_season_and_growth(rows):
    week = np.arange(rows + 26)
    mean = 100 * 1.004**week * (1 + 0.5 * np.sin(week * 2 * np.pi / 52.18))
    y = mean * np.exp(np.random.default_rng(0).normal(0, 0.04, len(week)))
    yhat = fit(frame(y[:rows], "W-MON"), 26).predict().yhat
    assert np.abs(yhat / mean[rows:] - 1).mean() < 0.08


@pytest.mark.parametrize(
    ("freq", "rows", "zeros", "rate"), [("W-MON", 94, 10, 50), ("MS", 28, 8, 50), ("W-MON", 78, 26, 3)]
)
def test_a_discontinued_item_sells_nothing(freq, rows, zeros, rate):
    sales = np.r_[np.random.default_rng(0).poisson(rate, rows), np.zeros(zeros)]
    assert (fit(frame(sales, freq), 6).predict().yhat == 0).all()


@pytest.mark.parametrize(
    ("rate", "ending"),
    [(0.3, [0] * 10), (50, [0] * 2), (50, [np.nan] * 20 + [0]), (50, [0] * 10 + [50])],
    ids=["sparse", "brief", "a gap", "back"],
)
def test_other_zeros_are_no_stop(rate, ending):
    sales = np.r_[np.random.default_rng(0).poisson(rate, 100), ending]
    panel = make_panel(np.r_[sales, np.nan], period_seconds=7 * 86_400.0)
    chain = Chain.of([m.KnownEffects(), m.TSB()]).fit(panel.take(panel.position < 100))
    assert chain.forecast(panel, np.array([len(sales) - 1])) > 0
