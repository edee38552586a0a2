"""Effects that come later than their cause, in some hours only, or little by little."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from series import frame, quick

SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.ETS()]})


def noise(rows, size, seed=0):
    return np.exp(np.random.default_rng(seed).normal(0, size, rows))


def forecast_of(usual, horizon, tmp_path, **known):
    data = frame(usual * noise(len(usual), 0.02), "W", **known)
    model = quick(data[:-horizon], horizon, known=[*known], space=SPACE, season=1).model
    model.save(tmp_path / "model.daphne")
    loaded = daphne.load(tmp_path / "model.daphne")
    return loaded.predict(future=data[-horizon:].drop(columns="y")).yhat.to_numpy()


def test_advertising_builds_up_and_fades(tmp_path):
    rng = np.random.default_rng(1)
    spend = np.repeat(rng.random(40) < 0.3, 4) * rng.uniform(50, 100, 160)
    spend[-16:] = np.repeat([0, 90, 0, 0], 4)
    usual = 500 * np.exp(0.006 * pd.Series(spend).ewm(alpha=0.35, adjust=False).mean().to_numpy())
    assert forecast_of(usual, 10, tmp_path, spend=spend) == pytest.approx(usual[-10:], rel=0.04)


@pytest.mark.parametrize("delay", [1, 3])
def test_a_known_covariate_may_show_only_weeks_later(delay, tmp_path):
    orders = np.random.default_rng(1).uniform(10, 100, 160)
    usual = 300 * np.exp(0.008 * np.roll(orders, delay))
    assert forecast_of(usual, 10, tmp_path, orders=orders) == pytest.approx(usual[-10:], rel=0.04)


@pytest.fixture
def station():
    times = pd.date_range("2024-03-04", periods=24 * 90, freq="h")
    matches = times[24 * np.array([3, 12, 25, 33, 48, 57, 71, 79, 89])]
    is_on = times.normalize().isin(matches) & (times.hour >= 18) & (times.hour < 22)
    usual = (20 + 30 * np.exp(-(((times.hour.to_numpy() - 12) / 4) ** 2))) * np.where(is_on, 6, 1)
    data = pd.DataFrame({"ds": times, "y": usual * noise(len(times), 0.04)})
    return data[:-24], pd.DataFrame({"name": "Match", "ds": matches}), usual[-24:]


def test_a_match_moves_the_evening_and_not_the_noon(station):
    data, events, usual = station
    result = quick(data, 24, events=events, space=SPACE)
    assert result.model.predict().yhat.to_numpy() == pytest.approx(usual, rel=0.12)
    assert any("'Match' from 18:00 to 20:00" in note for note in result.notes)
    assert result.model.explain()["Match"][18:22].to_numpy() == pytest.approx(usual[18:22] * 5 / 6, rel=0.12)


def test_an_event_at_changing_times_of_day_is_not_taken_silently(station):
    data, events, _ = station
    events["ds"] += pd.to_timedelta(np.resize([15, 18], len(events)), "h")
    with pytest.warns(daphne.DaphneWarning, match="times of day"):
        result = quick(data, 24, events=events, space=SPACE)
    assert any("times of day" in note for note in result.notes)


@pytest.mark.parametrize("end", ["2024-12-22", "2025-01-05"])
def test_a_first_december_that_rose_over_weeks_is_over_in_january(end):
    weeks = pd.date_range(end=end, periods=47, freq="W")
    days = weeks.day_of_year.to_numpy()
    usual = 100 * (1 + 1.5 * np.exp(-0.5 * ((days - 350) / 12) ** 2) * (days < 361))
    data = pd.concat(
        pd.DataFrame({"unique_id": item, "ds": weeks, "y": usual * noise(47, 0.05, item)})
        for item in range(6)
    )
    forecast = quick(data, 8, space=SPACE).model.predict()
    assert forecast.yhat[forecast.ds > "2025-01-07"].mean() == pytest.approx(100, rel=0.2)  # the peak is 250


def test_a_vast_monthly_peak_that_is_a_multiple_of_the_day_follows_the_level():
    days = pd.date_range("2022-01-01", "2024-06-20")
    usual = np.where(days < "2024-03-20", 100, 50) * np.where(days.day == 15, 15, 1)
    data = pd.DataFrame({"ds": days, "y": usual * noise(len(days), 0.03)})
    forecast = quick(data[:-14], 14, space=SPACE).model.predict()
    assert forecast.yhat.to_numpy() == pytest.approx(usual[-14:], rel=0.1)
