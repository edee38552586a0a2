import numpy as np
import pytest
from scipy.signal import lfilter

from daphne.task.seasons import find_seasons, possible_season
from panels import make_panel
from series import seasonal

NOISE = np.random.default_rng(0).normal(size=(100, 400))


def test_finds_both_seasons_of_hourly_data():
    hours = np.arange(24 * 60)
    y = seasonal(len(hours), 24) - 5 * (hours // 24 % 7 >= 5)
    assert find_seasons(make_panel(y, period_seconds=3600.0), (24, 168)) == (24, 168)


def test_a_daily_pattern_alone_claims_no_week():
    assert find_seasons(make_panel(seasonal(2000, 24), period_seconds=3600.0), (24, 168)) == (24,)


@pytest.mark.parametrize("season", [5, 11, 24, 60])
@pytest.mark.parametrize("drift", [0, 1])
def test_finds_a_season_that_no_calendar_names(season, drift):
    walk = drift * np.random.default_rng(1).normal(0, 0.5, 1200).cumsum()
    assert find_seasons(make_panel(seasonal(1200, season) + walk, period_seconds=None), ()) == (season,)


@pytest.mark.parametrize("cycle", [4, 7, 12, 24])
def test_walks_and_noise_have_no_season(cycle):
    rng = np.random.default_rng(cycle)
    series = [make(rng.normal(size=400)) for _ in range(25) for make in (np.cumsum, np.asarray)]
    assert sum(bool(find_seasons(make_panel(y), (cycle,))) for y in series) <= 1
    assert find_seasons(make_panel(*series), (cycle,)) == ()


@pytest.mark.parametrize("y", [np.full(100, 7.0), np.zeros(100), np.arange(100) * 0.1])
def test_flat_and_straight_series_have_no_season(y):
    assert find_seasons(make_panel(y), (7,)) == ()


def test_sorted_keys_do_not_hide_the_seasonal_kind_of_series():
    rng = np.random.default_rng(0)
    series = [seasonal(40, 4, seed=i) if i % 4 == 1 else rng.normal(size=40) for i in range(240)]
    assert find_seasons(make_panel(*series), (4,)) == (4,)


@pytest.mark.parametrize(("rows", "expected"), [(12, None), (14, 12), (60, 12), (400, None)])
def test_a_cycle_is_possible_from_just_over_one_turn_until_the_data_can_rule_it_out(rows, expected):
    noise = make_panel(np.random.default_rng(0).normal(size=rows))
    assert possible_season(noise, (12,), (), rows) == expected


def test_spikes_do_not_drown_a_season():
    y = seasonal(200)
    y[[20, 61, 99, 150, 173]] = 900
    assert find_seasons(make_panel(y), (7,)) == (7,)


def test_one_plainly_seasonal_series_keeps_its_season_among_many_that_have_none():
    noise = np.random.default_rng(0).normal(size=(40, 300))
    assert find_seasons(make_panel(seasonal(300), *noise), (7,)) == (7,)


def test_a_level_drawn_anew_each_day_claims_no_week():
    rng, shape = np.random.default_rng(0), seasonal(24 * 70, 24)
    series = [shape + np.repeat(rng.normal(0, 3, 70), 24) for _ in range(300)]
    found = [find_seasons(make_panel(y, period_seconds=3600.0), (24, 168)) for y in series]
    assert sum(168 in seasons for seasons in found) <= 1


def test_a_brief_nightly_job_is_a_season_and_stray_jobs_are_none():
    rng, minute = np.random.default_rng(0), np.arange(5 * 1440)
    load, stray = rng.normal(20, 2, len(minute)), rng.integers(0, 1430, 5).repeat(1440)
    for start, seasons in ((500, (1440,)), (stray, ())):
        is_running = (minute % 1440 >= start) & (minute % 1440 < start + 10)
        assert find_seasons(make_panel(load + 100 * is_running, period_seconds=60.0), (60, 1440)) == seasons


def test_a_series_that_grows_manyfold_keeps_its_week():
    days, found = np.arange(1000), 0
    for seed in range(10):
        logs = np.maximum(days - 600, 0) / 67 + np.random.default_rng(seed).normal(0, 0.2, 1000)
        found += find_seasons(make_panel(np.exp(logs) * np.where(days % 7 > 4, 0.88, 1)), (7,)) == (7,)
    assert found >= 8


@pytest.mark.parametrize(("length", "whole"), [(7.5, 15), (12.42, 62), (29.53, 59)])
def test_a_cycle_that_is_no_whole_number_of_periods_is_found_in_whole_turns(length, whole):
    assert find_seasons(make_panel(seasonal(1200, length), period_seconds=None), ()) == (whole,)


def test_the_month_is_left_to_the_calendar():
    assert find_seasons(make_panel(seasonal(1500, 365.25 / 12), period_seconds=86400.0), (7,)) == ()


@pytest.mark.parametrize("damping", [0.85, 0.95])
def test_swings_that_lose_their_beat_are_no_season(damping):
    swings = lfilter([1], [1, -2 * damping * np.cos(2 * np.pi / 11.3), damping**2], NOISE)
    assert sum(bool(find_seasons(make_panel(y, period_seconds=None), ())) for y in swings) <= 1
