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


@pytest.mark.parametrize("seed", [1, 2])
def test_a_second_off_season_is_no_stop(seed):
    sales = np.random.default_rng(seed).poisson(np.where(np.arange(72) % 52 >= 20, 100, 0))
    forecast = fit(frame(sales, "W-MON"), 8).predict()
    assert forecast.yhat.mean() == pytest.approx(100, rel=0.15)
    assert (forecast["yhat-hi-95"] - forecast["yhat-lo-95"]).min() > 10


@pytest.mark.parametrize("says_closed", [False, True])
def test_a_flag_that_is_back_as_it_was_ends_a_stop(says_closed):
    is_open = np.r_[np.ones(100), np.zeros(10), 1]
    flag = np.abs(says_closed - is_open)
    panel = make_panel(np.r_[50 * is_open[:-1], np.nan], known=flag[:, None], period_seconds=7 * 86_400.0)
    chain = Chain.of([m.KnownEffects(), m.TSB()]).fit(panel.take(panel.position < 100))
    first, last = chain.forecast(panel, np.array([108, 109]))
    assert first == 0 < last


@pytest.mark.parametrize("was_on", [0, 1])
def test_neither_the_start_nor_the_end_of_a_promotion_revives_a_stopped_item(was_on):
    is_on = np.r_[np.arange(100) % 9 == 4, np.full(10, was_on), 1 - was_on]
    y = np.r_[50 + 40 * is_on[:100], np.zeros(10), np.nan]
    panel = make_panel(y, known=is_on[:, None], period_seconds=7 * 86_400.0)
    chain = Chain.of([m.KnownEffects(), m.TSB()]).fit(panel.take(panel.position < 100))
    assert chain.forecast(panel, np.array([109])) == 0


@pytest.mark.parametrize(("growth", "start"), [(1.5, 0), (1.5, 182), (0.7, 0)])
def test_two_years_of_days_keep_their_year_while_they_grow(growth, start):
    day = np.arange(1095)
    mean = 100 * growth ** (day / 365) * (1 + 0.3 * np.sin((day + start) * 2 * np.pi / 365.25))
    mean *= np.array([1, 1, 1, 1.1, 1.2, 0.8, 0.7])[day % 7]
    y = mean * np.exp(np.random.default_rng(1).normal(0, 0.05, len(day)))
    yhat = fit(frame(y[:730]), 365).predict().yhat
    assert np.abs(yhat - mean[730:]).sum() / mean[730:].sum() < 0.12
