"""Weekly peaks that keep a count of weeks, and so slip against the months, and those that keep a date."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.methods.features.calendar_terms import Periods
from series import quick

SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.Theta()]}, table=m.Signals())
WEEKS = pd.date_range("2011-02-05", periods=330, freq="W-SAT")


def fitted(truth, rows, horizon=13, dated=0):
    y = truth * np.random.default_rng(0).lognormal(0, 0.02, len(truth))
    data = pd.DataFrame({"ds": WEEKS - pd.Timedelta(days=dated), "y": y})
    return quick(data[:rows], horizon, space=SPACE)


@pytest.mark.parametrize("rows", [130, 260])
@pytest.mark.parametrize(("cycle", "peaks"), [(4, [1]), (13, [3, 7, 12]), (13, [4, 8, 12])])
def test_a_cycle_of_weeks_is_no_day_of_the_month(cycle, peaks, rows, tmp_path):
    truth = 100.0 + 40 * np.isin(np.arange(len(WEEKS)) % cycle, peaks)
    fitted(truth, rows).model.save(tmp_path / "m")
    np.testing.assert_allclose(daphne.load(tmp_path / "m").predict().yhat, truth[rows : rows + 13], rtol=0.05)


@pytest.mark.parametrize("dated", [0, 6], ids=["by its end", "by its start"])
@pytest.mark.parametrize("rule", ["nearest", "last"])
def test_fiscal_months_close_a_week_later_after_a_53rd_week(rule, dated):
    year = pd.offsets.FY5253(weekday=5, startingMonth=1, variation=rule)
    week = np.array([(day - (day - year)).days // 7 for day in WEEKS])
    assert 53 in week[:260]
    closes = np.isin(week % 13, [0, 4, 9]) & (week < 52) | [year.is_on_offset(day) for day in WEEKS]
    truth = 100.0 + 40 * closes
    result = fitted(truth, 260, dated=dated)
    np.testing.assert_allclose(result.model.predict().yhat, truth[260:273], rtol=0.05)
    assert any("the last week of each fiscal month" in note for note in result.notes)


def test_a_peak_at_the_end_of_the_month_keeps_its_date():
    truth = 100.0 + 40 * ((WEEKS.day < 7) | WEEKS.is_month_end)
    np.testing.assert_allclose(fitted(truth, 130, 26).model.predict().yhat, truth[130:156], rtol=0.05)


@pytest.mark.parametrize("years", [2, 3, 4])
@pytest.mark.parametrize("dated", [0, 6], ids=["by its end", "by its start"])
def test_a_closed_christmas_week_is_found_in_the_next_year_too(years, dated):
    truth = 100.0 * ~((WEEKS.month == 12) & (WEEKS.day >= 25))
    rows = 52 * years + 40
    forecast = fitted(truth, rows, dated=dated).model.predict().yhat
    np.testing.assert_allclose(forecast, truth[rows : rows + 13], atol=10)


def test_of_the_dates_that_fit_a_weekly_peak_the_middle_one_is_taken():
    weeks = pd.date_range("2012-01-01", "2014-12-31", freq="W-SUN")
    periods = Periods(weeks.to_numpy("M8[s]").astype(int), 7 * 86400.0, None)
    # These weeks began on 12, 11 and 10 August.
    assert {periods.middle_date(("date", date)) for date in range(812, 817)} == {("date", 814)}
