"""A holiday that makes a working day like a Sunday leaves the nights and the weekends alone."""

import holidays
import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from series import quick

SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.SeasonalMean()]})


def noisy(times, usual, seed=0):
    return pd.DataFrame(
        {"ds": times, "y": usual * np.exp(np.random.default_rng(seed).normal(0, 0.04, len(times)))}
    )


def office(times, closed=False):
    is_off = times.normalize().isin(pd.to_datetime([*holidays.US(years=[2023, 2024])])) | closed
    return np.where((times.day_of_week < 5) & ~is_off & (times.hour >= 8) & (times.hour < 17), 150.0, 50.0)


def test_a_holiday_is_not_cancelled_by_its_own_small_hours(tmp_path):
    times = pd.date_range(end="2024-09-03 05:00", periods=24 * 120, freq="h")  # the day after Labor Day
    result = quick(noisy(times, office(times))[:-24], 24, holidays="US", season=168, space=SPACE)
    assert any(
        "any holiday on a weekday (10" in note and "% of the way to a S" in note for note in result.notes
    )
    result.model.save(tmp_path / "model.daphne")
    assert daphne.load(tmp_path / "model.daphne").predict().yhat.to_numpy() == pytest.approx(50, rel=0.1)


def test_a_holiday_that_first_falls_in_a_lull_is_no_lower_for_it():
    times = pd.date_range(end="2024-01-07 23:00", periods=24 * 200, freq="h")
    usual = office(times, (times >= "2023-12-23") & (times < "2024-01-02"))
    model = quick(noisy(times, usual)[:-168], 168, holidays="US", season=168, space=SPACE).model
    assert model.predict().yhat.to_numpy() == pytest.approx(usual[-168:], rel=0.12)


@pytest.mark.parametrize("rest_day", [4, 6])
def test_school_holidays_lift_the_weekdays_of_a_zoo_and_not_its_weekends(rest_day):
    days = pd.date_range("2023-01-02", periods=420)
    starts, lengths = days[[40, 95, 200, 300, 400]], pd.to_timedelta([8, 15, 41, 8, 15], "D")
    events = pd.DataFrame({"name": "School holiday", "ds": starts, "end": starts + lengths})
    is_off = np.any([(days >= row.ds) & (days <= row.end) for row in events.itertuples()], axis=0)
    usual = np.where((days.day_of_week - rest_day + 1) % 7 < 2, 500, np.where(is_off, 450, 150))
    data = pd.concat(noisy(days, size * usual, size)[:-28].assign(unique_id=size) for size in (1, 2, 3))
    model = quick(data, 28, events=events, space=SPACE).model
    newcomer = noisy(days, usual, 9)[-100:-28].assign(unique_id=9)
    for forecast in (model.predict()[:28], model.predict(newcomer)):
        assert forecast.yhat.to_numpy() == pytest.approx(usual[-28:], rel=0.1)
    lifts = model.explain()["School holiday"][:28].to_numpy()
    assert lifts == pytest.approx(300 * (usual[-28:] == 450), abs=40)


def test_a_fair_that_doubles_any_day_keeps_one_factor():
    days = pd.date_range("2023-01-02", periods=300)
    is_fair = np.isin(np.arange(300), [12, 37, 90, 132, 171, 216, 255, 294, 299])
    usual = np.where(days.day_of_week < 5, 100, 300) * (1 + is_fair)
    events = pd.DataFrame({"name": "Fair", "ds": days[is_fair]})
    result = quick(noisy(days, usual)[:-7], 7, events=events, space=SPACE)
    assert result.model.predict().yhat.to_numpy() == pytest.approx(usual[-7:], rel=0.08)
    assert not any("of the way" in note for note in result.notes)


@pytest.mark.parametrize(("factor", "weekend"), [(3, 1.4), (0.1, 0.7), (0.5, 1.4)])
def test_a_date_unlike_any_sunday_keeps_its_factor_when_it_first_falls_on_one(factor, weekend):
    days = pd.date_range("2017-06-01", "2021-02-16")
    usual = np.where(days.day_of_week < 5, 100, 100 * weekend)
    usual = usual * np.where((days.month == 2) & (days.day == 14), factor, 1)
    forecast = quick(noisy(days, usual)[:-7], 7, space=SPACE).model.predict()
    assert forecast.yhat.to_numpy() == pytest.approx(usual[-7:], rel=0.15)


def test_a_sale_seen_on_weekdays_only_lifts_a_sunday_too():
    days = pd.date_range("2023-01-02", periods=301)
    is_sale = np.isin(np.arange(301), [9, 37, 92, 130, 171, 214, 255, 300])
    usual = np.where(days.day_of_week < 5, 100, 200) * (1 + is_sale)
    events = pd.DataFrame({"name": "Sale", "ds": days[is_sale]})
    model = quick(noisy(days, usual)[:-7], 7, events=events, space=SPACE).model
    assert model.predict().yhat.iloc[-1] == pytest.approx(400, rel=0.1)


def test_the_first_weekday_that_is_observed_for_a_holiday_has_its_effect():
    days, named = pd.date_range("2017-01-10", "2020-07-12"), holidays.US(years=range(2017, 2021))
    is_kept = [named.get(day, "").startswith(("Independence", "Thanksgiving", "Christmas")) for day in days]
    usual = np.where((days.day_of_week > 4) | is_kept, 30, 100)
    model = quick(noisy(days, usual)[:-14], 14, holidays="US", space=SPACE).model
    assert model.predict().yhat.to_numpy() == pytest.approx(usual[-14:], rel=0.12)


def test_a_shop_that_rests_only_on_sundays_keeps_no_observed_holiday():
    days = pd.date_range("2017-01-10", "2020-07-12")
    usual = np.where((days.day_of_week == 6) | (days.strftime("%m%d") == "0704"), 30, 100)
    model = quick(noisy(days, usual)[:-14], 14, holidays="US", space=SPACE).model
    assert model.predict().yhat.to_numpy() == pytest.approx(usual[-14:], rel=0.12)
