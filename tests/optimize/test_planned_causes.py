"""Promotions, feasts and leading indicators on data that is too short for the tables to learn them."""

import numpy as np
import pandas as pd
import pytest

import daphne
from series import frame


def noisy(mean, seed=0, noise=0.04):
    return mean * np.exp(np.random.default_rng(seed).normal(0, noise, len(mean)))


def fit(data, horizon, **options):
    return daphne.optimize(data, horizon=horizon, executor="inline", **options)


def planned(mean, promo, freq, horizon):
    """The result, and its forecast of the last rows from their `promo`."""
    data = frame(noisy(mean), freq, promo=promo)
    result = fit(data[:-horizon], horizon, known="promo")
    return result, result.model.predict(future=data[-horizon:].drop(columns="y")).yhat


@pytest.mark.parametrize(
    ("freq", "rows", "past"),
    [
        ("D", 300, [100, 270, 285]),
        ("D", 300, [265, 275, 285]),  # all in the holdout
        ("W-MON", 104, [40, 92, 99]),
        ("MS", 23, [5, 7, 10, 12, 16]),
        ("MS", 18, [4, 8, 10, 12]),
    ],
)
def test_a_flagged_promotion_is_no_spike_and_lifts_the_next(freq, rows, past):
    promo = np.isin(np.arange(rows + 6), [*past, rows + 2]) * 1.0
    result, yhat = planned(100 * (1 + promo), promo, freq, 6)
    assert result.faults.empty
    np.testing.assert_allclose(yhat, [100, 100, 200, 100, 100, 100], rtol=0.15)


def test_the_dip_after_a_promotion_moves_with_it():
    promo = (np.arange(117) % 13 < 2) * 1.0
    promo[-13:] = np.isin(np.arange(13), [6, 7])
    mean = 100 * (1 + 2 * promo) * (1 - 0.4 * np.roll(promo, 1) * (1 - promo))
    result, yhat = planned(mean, promo, "W-MON", 13)
    np.testing.assert_allclose(yhat, mean[-13:], rtol=0.1)
    assert any("the period after 'promo'" in note for note in result.notes)


def test_a_feast_that_changes_its_month_is_no_dip():
    months = pd.date_range("2020-01", "2023-12", freq="MS")
    is_feast = months.isin(pd.to_datetime(["2020-01", "2021-02", "2022-02", "2023-01"]))
    result = fit(pd.DataFrame({"ds": months, "y": noisy(100 - 50.0 * is_feast)}), 4, holidays="CN")
    assert result.faults.empty
    np.testing.assert_allclose(result.model.predict().yhat, [100, 50, 100, 100], rtol=0.12)


@pytest.mark.parametrize("rows", [36, 60])
def test_a_leading_indicator_is_used_on_a_few_years_of_months(rows, tmp_path):
    orders = np.random.default_rng(9).normal(100, 20, rows + 9)
    data = frame(noisy(5 * orders[:-3], noise=0.02), "MS", orders=orders[3:])
    result = fit(data[:rows], 3)
    result.model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    np.testing.assert_allclose(model.predict().yhat, 5 * orders[rows : rows + 3], rtol=0.06)
    assert any("'orders', 3 periods before" in note for note in result.notes)

    backtest = model.backtest(data, step=1)
    cutoff = data.ds.iloc[-5]
    np.testing.assert_allclose(
        backtest.yhat[backtest.cutoff == cutoff], model.predict(data[data.ds <= cutoff]).yhat
    )


def test_noise_leads_nothing():
    rng = np.random.default_rng(0)
    data = frame(noisy(np.full(48, 100.0)), "MS", **{f"x{at}": rng.normal(100, 20, 48) for at in range(8)})
    assert not any("periods before" in note for note in fit(data, 3).notes)


def test_revenue_does_not_lead_sales():
    sales = noisy(np.full(350, 100.0), noise=0.15)
    data = frame(sales, revenue=noisy(9 * sales, seed=1, noise=0.01))
    assert not any("periods before" in note for note in fit(data, 7).notes)


def test_one_promotion_in_the_only_december_gets_no_credit():
    months = pd.date_range("2022-02", periods=20, freq="MS")
    data = pd.DataFrame({"ds": months, "y": noisy(100 + 200.0 * (months.month == 12))})
    notes = fit(data.assign(promo=(months.month == 12) * 1.0), 6, known="promo").notes
    assert not any("Found effects" in note for note in notes)


def test_typos_on_weekends_are_still_typos():
    data = frame(noisy(np.full(400, 100.0)), weekend=(np.arange(400) % 7 >= 5) * 1.0)
    data.loc[[75, 194], "y"] *= 10
    assert fit(data, 7, known="weekend", effort="fast").faults.kind.tolist() == ["spike"] * 2


@pytest.mark.parametrize("months", [3, 12])
def test_a_closing_day_moves_off_the_weekend(months):
    days = pd.bdate_range("2019-10-01", "2023-01-31")  # 31 December 2022 is a Saturday
    closes = np.append(np.diff((days.month - 1) // months + 12 * days.year) != 0, False)
    y = (100 + 300 * closes) * np.random.default_rng(0).normal(1, 0.03, len(days))
    result = daphne.optimize(pd.DataFrame({"ds": days, "y": y})[:-40], horizon=40, executor="inline")
    np.testing.assert_allclose(result.model.predict().yhat, (100 + 300 * closes)[-40:], rtol=0.1)


def test_new_year_s_eve_keeps_its_date_where_weekends_are_open():
    days = pd.date_range("2019-10-01", "2023-01-10")
    truth = 100 + 300 * ((days.month == 12) & (days.day == 31))
    y = truth * np.random.default_rng(0).normal(1, 0.03, len(days))
    result = daphne.optimize(pd.DataFrame({"ds": days, "y": y})[:-21], horizon=21, executor="inline")
    np.testing.assert_allclose(result.model.predict().yhat, truth[-21:], rtol=0.1)


@pytest.mark.parametrize("dated_by", [0, -6])
def test_a_quarter_s_last_week_is_no_month_end(dated_by):
    weeks = pd.date_range("2019-01-06", periods=182, freq="W")
    first, stop = (weeks + pd.Timedelta(days=dated_by + days) for days in (0, 7))
    truth = 100 + 200 * (first.quarter != stop.quarter)
    y = truth * np.random.default_rng(0).normal(1, 0.03, len(weeks))
    result = daphne.optimize(pd.DataFrame({"ds": weeks, "y": y})[:-26], horizon=26, executor="inline")
    np.testing.assert_allclose(result.model.predict().yhat, truth[-26:], rtol=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_wandering_driver_that_explains_nearly_all_is_followed(seed):
    driver = 100 * np.exp(np.random.default_rng(seed + 10).normal(0, 0.06, 66).cumsum())
    driver[60:] = driver[59] * np.linspace(1.05, 1.3, 6)
    data = frame(noisy(4 * driver, seed, noise=0.01), "MS", driver=driver)
    model = fit(data[:60], 6, known="driver").model
    np.testing.assert_allclose(model.predict(future=data[60:].drop(columns="y")).yhat, data.y[60:], rtol=0.08)


def test_a_covariate_that_merely_grows_too_is_no_driver():
    for seed in range(12):
        walks = np.random.default_rng(seed).normal(1, 1, (2, 30)).cumsum(axis=1)
        notes = fit(frame(100 + 2 * walks[0], "MS", x=50 + walks[1] / 2), 6, known="x").notes
        assert not any("Found effects of 'x'" in note for note in notes)


@pytest.mark.parametrize(("scatter", "widths"), [(0.35, (0.4, 1.2)), (0, (0.05, 0.35))])
def test_a_promotion_has_a_band_as_wide_as_promotions_have_differed(scatter, widths):
    rng = np.random.default_rng(0)
    promo = (rng.random(158) < 0.2) * 1
    promo[-8:] = [0, 0, 1, 0, 0, 0, 0, 0]
    y = 100 * np.exp(promo * rng.normal(0.9, scatter, 158) + rng.normal(0, 0.05, 158))
    data = frame(y, "W-MON", promo=promo)
    forecast = fit(data[:-8], 8, known=["promo"]).model.predict(future=data[-8:].drop(columns="y"))
    relative = (forecast["yhat-hi-80"] - forecast["yhat-lo-80"]) / forecast.yhat
    assert widths[0] < relative[2] < widths[1]
    assert relative[5] < 0.45
