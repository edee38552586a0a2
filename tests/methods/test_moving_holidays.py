"""Holidays that keep no date are learned from the data, with no country given."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m

DAYS = pd.date_range("2021-01-01", "2024-06-30")
WEEK = 200 * np.array([1, 1, 1, 1, 0.9, 0.6, 0.5])[DAYS.day_of_week]
SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.ETS()]})
HOLIDAYS = {
    "Good Friday": (["2021-04-02", "2022-04-15", "2023-04-07", "2024-03-29"], 0.2),
    "Whit Monday": (["2021-05-24", "2022-06-06", "2023-05-29", "2024-05-20"], 0.1),
    "the last Monday of May": (["2021-05-31", "2022-05-30", "2023-05-29", "2024-05-27"], 0.2),
    "the second Sunday of May": (["2021-05-09", "2022-05-08", "2023-05-14", "2024-05-12"], 6),
}


def fit(truth, origin, **options):
    y = pd.Series(truth * np.random.default_rng(0).lognormal(0, 0.05, len(DAYS)), DAYS)
    return daphne.optimize(y[:origin], horizon=7, space=SPACE, executor="inline", **options)


@pytest.mark.parametrize("name", HOLIDAYS)
def test_it_is_forecast_on_its_day_and_is_no_fault(name):
    dates, factor = HOLIDAYS[name]
    truth = pd.Series(WEEK * np.where(DAYS.isin(pd.to_datetime(dates)), factor, 1), DAYS)
    result = fit(truth, pd.Timestamp(dates[-1]) - pd.Timedelta(days=4))
    forecast = result.model.predict().set_index("ds").yhat
    np.testing.assert_allclose(forecast, truth[forecast.index], rtol=0.2)
    assert result.faults.empty
    assert any(name in note for note in result.notes)


def test_a_country_still_names_its_own():
    truth = WEEK * np.where(DAYS.isin(pd.to_datetime(HOLIDAYS["the last Monday of May"][0])), 0.2, 1)
    parts = fit(truth, "2024-05-23", holidays="US").model.explain().set_index("ds")
    assert parts.loc["2024-05-27", "Memorial Day"] < -130


def test_plain_weeks_have_none():
    assert not any("Found effects" in note for note in fit(WEEK, "2024-05-23").notes)


@pytest.mark.parametrize("seed", range(3))
def test_nor_have_sundays_that_are_merely_erratic(seed):
    luck = np.where(DAYS.day_of_week == 6, np.random.default_rng(seed + 1).lognormal(0, 0.4, len(DAYS)), 1)
    assert not any("Sunday" in note for note in fit(WEEK * luck, "2024-05-23").notes)


def test_a_dip_a_week_after_easter_is_no_peak_at_easter():
    later = pd.to_datetime(["2021-04-12", "2022-04-25", "2023-04-17"])
    assert not any("Easter" in note for note in fit(WEEK * (1 - 0.5 * DAYS.isin(later)), "2024-03-25").notes)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_easter_monday_follows_good_friday_in_working_days(tmp_path):
    fridays, days = pd.to_datetime(HOLIDAYS["Good Friday"][0]), DAYS[DAYS.day_of_week < 5]
    truth = pd.Series(np.where(days.isin(fridays.union(fridays + pd.Timedelta(days=3))), 50, 200), days)
    y = truth * np.random.default_rng(0).lognormal(0, 0.05, len(days))
    result = daphne.optimize(y[:"2024-03-25"], horizon=7, space=SPACE, executor="inline")
    assert result.faults.empty
    result.model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    forecast = model.predict().set_index("ds").yhat
    np.testing.assert_allclose(forecast, truth[forecast.index], rtol=0.2)
    backtest = model.backtest(y[:"2024-04-30"], step=1)
    np.testing.assert_allclose(backtest[backtest.cutoff == "2024-03-25"].yhat, forecast, rtol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_a_monday_that_has_been_both_the_fourth_and_the_last_is_the_last(seed):
    days = pd.date_range("2012-01-01", "2016-05-15")
    is_shut = (days.month == 5) & (days.day_of_week == 0) & (days.day > 24)
    y = np.where(is_shut, 300, 1000) * np.random.default_rng(seed).lognormal(0, 0.04, len(days))
    model = daphne.optimize(pd.Series(y, days), horizon=21, space=SPACE, executor="inline").model
    forecast = model.predict().set_index("ds").yhat
    np.testing.assert_allclose(forecast[["2016-05-23", "2016-05-30"]], [1000, 300], rtol=0.15)
