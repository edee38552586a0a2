"""The weeks around a moving feast move with it."""

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

import daphne
from daphne import methods as m
from daphne.data.public_holidays import covering
from daphne.panel.feasts import moving_feasts
from daphne.panel.named_days import NamedDays
from series import quick

SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.SeasonalMean()]})


def days_after(days, dates):
    offsets = (days.to_numpy()[:, None] - pd.to_datetime(dates).to_numpy()) // np.timedelta64(1, "D")
    return offsets[np.arange(len(days)), np.abs(offsets).argmin(axis=1)]


def first_days(place, name):
    dates = pd.Series(
        sorted(
            holidays.country_holidays(place, years=range(2019, 2027), language="en_US").get_named(
                name, "exact"
            )
        )
    )
    return dates[pd.to_datetime(dates).diff().dt.days.fillna(99) > 30]


def forecast_of(usual, freq, horizon, noise=0.03, **options):
    usual = usual if freq == "D" else usual.resample(freq).sum()[1:-1]
    y = usual * np.exp(np.random.default_rng(0).normal(0, noise, len(usual)))
    return quick(y[:-horizon], horizon, space=SPACE, **options), usual.to_numpy()[-horizon:]


@pytest.mark.parametrize(("freq", "years", "horizon"), [("D", 3, 70), ("W-SUN", 4, 12), ("MS", 10, 4)])
def test_the_run_up_to_easter_needs_no_country(freq, years, horizon):
    days = pd.date_range(f"{2024 - years}-01-01", "2024-06-02" if freq == "MS" else "2024-04-30")
    after = days_after(days, [easter(year) for year in range(2013, 2026)])
    usual = pd.Series(100 + 100 * np.exp(np.minimum(after, 0) / 9) * (after < 0), days)
    result, expected = forecast_of(usual, freq, horizon)
    assert any("the run-up to Easter" in note for note in result.notes)
    assert result.model.predict().yhat.to_numpy() == pytest.approx(expected, rel=0.14)


def test_ramadan_comes_earlier_each_year_and_is_explained_by_its_feast():
    days = pd.date_range("2022-01-01", "2025-03-12")
    after = days_after(days, first_days("TR", "Eid al-Fitr"))
    usual = pd.Series(np.where((after >= -30) & (after < 0), 60.0, 100), days)
    result, expected = forecast_of(usual, "D", 21, holidays="TR")
    parts = result.model.explain()
    assert parts["yhat"].to_numpy() == pytest.approx(expected, rel=0.05)
    assert parts["Eid al-Fitr"].to_numpy() == pytest.approx(expected - 100, abs=4)


def test_a_slump_at_the_lunar_new_year_is_no_fault_after_load_and_refit(tmp_path):
    days = pd.date_range("2022-03-05", "2025-03-05")
    after = days_after(days, first_days("CN", "Chinese New Year (Spring Festival)"))
    usual = pd.Series(np.interp(after, [-16, -2, 5, 12, 25], [100, 20, 15, 65, 100]), days)
    usual *= np.where(days.day_of_week > 4, 1.3, 1) * (1 + 0.15 * np.sin(days.day_of_year / 58))
    result, expected = forecast_of(usual, "D", 56, noise=0.1, holidays="CN")
    assert "slump" not in set(result.faults.kind)
    assert any(excuse[0] == "feast_week" for excuse in result.model.state.audit.excuses)
    result.model.save(tmp_path / "model.daphne")
    loaded = daphne.load(tmp_path / "model.daphne")
    for model in (loaded, loaded.refit(usual[:-56])):
        assert np.abs(model.predict().yhat.to_numpy() - expected).mean() < 10


@pytest.mark.parametrize(("place", "names"), [("US", []), ("DE", []), ("TR", ["Eid al-Adha", "Eid al-Fitr"])])
def test_a_holiday_that_keeps_a_weekday_or_follows_easter_is_no_such_feast(place, names):
    named = covering(NamedDays({}, place), np.array([1_600_000_000, 1_750_000_000]))
    assert sorted(name for _, name in moving_feasts(named)) == names


def test_days_off_that_are_worked_on_another_share_one_name():
    named = covering(NamedDays({}, "CN"), np.array([1_600_000_000, 1_700_000_000]))
    assert [name for _, name in named.days if "substituted" in name] == ["Day off (substituted)"]


def test_a_peak_on_a_fixed_date_is_not_credited_to_two_easters_near_it():
    days = pd.date_range("2022-01-01", "2024-05-10")
    usual = pd.Series(np.interp(days.day_of_year, [84, 105, 106], [100, 200, 100]), days)
    assert not any("Easter" in note for note in forecast_of(usual, "D", 56, noise=0.08)[0].notes)
