"""Daily data keeps the shape of its year, from a slow swing to a sharp turn."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m

DAYS = pd.date_range("2021-01-01", "2024-12-31")
DATE = (100 * DAYS.month + DAYS.day).to_numpy()
WEEK = np.array([1, 1, 1, 1, 1.2, 1.5, 0.6])[DAYS.day_of_week]
SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.ETS()]})


def fit_and_miss(truth, origin, horizon=28, noise=0.05):
    """The result, and its forecast's absolute error as a share of the truth's size."""
    y = truth * np.random.default_rng(0).lognormal(0, noise, len(DAYS))
    data, ahead = pd.DataFrame({"ds": DAYS, "y": y}), truth[origin < DAYS][:horizon]
    result = daphne.optimize(data[origin >= DAYS], horizon=horizon, space=SPACE, executor="inline")
    return result, np.abs(result.model.predict().yhat - ahead).sum() / np.abs(ahead).sum()


def holidays(first=720, last=902):
    return (first <= DATE) & (last >= DATE)


@pytest.mark.parametrize("origin", ["2024-07-10", "2024-08-22"], ids=["into", "out of"])
@pytest.mark.parametrize("offset", [0, -400], ids=["factors", "amounts"])
def test_school_holidays_keep_their_edges(origin, offset):
    truth = 500 * np.where(holidays(), 0.2, 1) + offset + (WEEK * 50 if offset else 0)
    result, miss = fit_and_miss(truth * (1 if offset else WEEK), origin)
    assert miss < 0.1
    assert any("same dates each year" in note for note in result.notes)


def test_a_run_up_to_christmas_grows_with_the_shop(tmp_path):
    to_peak = (DAYS - pd.to_datetime(DAYS.year.astype(str) + "-12-20")).days.to_numpy()
    truth = 50 * WEEK * 1.2 ** (np.arange(len(DAYS)) / 365) * (1 + 4 * np.exp(to_peak / 12) * (to_peak <= 0))
    result, miss = fit_and_miss(truth, "2024-12-01")
    assert miss < 0.08
    result.model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(daphne.load(tmp_path / "model").predict(), result.model.predict())


def test_a_break_that_begins_two_days_late_is_no_surge():
    is_off = np.where(DAYS.year == 2024, holidays(first=722), holidays())
    assert fit_and_miss(500 * WEEK * np.where(is_off, 0.2, 1), "2024-07-21")[1] < 0.15


def test_one_odd_spring_does_not_come_back():
    swing = 1 + 0.3 * np.sin(2 * np.pi * DAYS.day_of_year.to_numpy() / 365)
    truth = 500 * WEEK * swing * np.where((DAYS.year == 2022) & holidays(310, 420), 1.6, 1)
    assert fit_and_miss(truth, "2024-03-01")[1] < 0.05


def test_a_series_that_only_wanders_gets_no_shape():
    walk = np.exp(np.random.default_rng(1).normal(0, 0.02, len(DAYS)).cumsum())
    assert not any("each year" in note for note in fit_and_miss(100 * WEEK * walk, "2024-12-01")[0].notes)


@pytest.mark.parametrize("last", ["2023-08-05", "2025-01-01"], ids=["a promotion", "a new level"])
def test_what_only_one_of_two_years_did_is_not_expected_again(last):
    swing = 1 + 0.3 * np.sin(2 * np.pi * DAYS.day_of_year.to_numpy() / 365)
    truth = 500 * WEEK * swing * np.where((DAYS >= "2023-07-15") & (last > DAYS), 1.5, 1)
    assert fit_and_miss(np.where(DAYS < "2022-03-01", np.nan, truth), "2024-07-01", 42)[1] < 0.05


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_new_shop_gets_the_others_christmas():
    truth = WEEK * np.where(DATE == 1225, 0.2, np.where(holidays(1210, 1224), 2, 1))
    noise = np.random.default_rng(0).lognormal(0, 0.05, (4, len(DAYS)))
    shops = [
        pd.DataFrame({"unique_id": at, "ds": DAYS, "y": 100 * truth * noise[at]})[:-28] for at in range(4)
    ]
    model = daphne.optimize(pd.concat(shops[:3]), horizon=28, space=SPACE, executor="inline").model
    misses = np.abs(model.predict(shops[3][-150:]).yhat / (100 * truth[-28:]) - 1)
    assert misses.mean() < 0.07 and misses.max() < 0.3


def default_miss(truth, first, last, horizon, freq="D"):
    y = pd.Series(truth * np.random.default_rng(0).lognormal(0, 0.07, len(DAYS)), DAYS)
    y, truth = (each[first:].resample(freq).mean() for each in (y, pd.Series(truth, DAYS)))
    result = daphne.optimize(y[:last], horizon=horizon, executor="inline", effort="fast")
    forecast = result.model.predict().set_index("ds").yhat
    return result, (forecast - truth).abs().sum() / truth[forecast.index].sum()


def test_fourteen_months_show_a_smooth_year():
    truth = 200 * WEEK * np.exp(0.6 * np.sin(2 * np.pi * DAYS.day_of_year.to_numpy() / 365))
    result, miss = default_miss(truth, "2022-05-01", "2023-07-01", 180)
    assert miss < 0.08
    assert any("seen only once" in note for note in result.notes)


@pytest.mark.parametrize(
    "level",
    [np.exp(np.arange(len(DAYS)) / 500), np.where(DAYS > "2022-11-10", 1.4, 1)],
    ids=["growth", "step"],
)
def test_they_show_none_where_there_is_none(level):
    result, miss = default_miss(200 * WEEK * level, "2022-05-01", "2023-07-01", 90)
    assert miss < 0.05
    assert not any("seen only once" in note for note in result.notes)


SPELL = np.clip((DAYS - pd.Timestamp("2022-07-20")).days.to_numpy() / 42, 0, 1) % 1


@pytest.mark.parametrize("first", ["2022-05-01", "2021-10-01"], ids=["14 months", "21 months"])
@pytest.mark.parametrize(
    "level",
    [
        1 - 0.45 * (SPELL > 0),
        1 + 0.8 * (SPELL > 0),
        1 + np.sin(np.pi * SPELL),
        1 + 0.5 * (DAYS > "2022-08-10"),
    ],
    ids=["slump", "promotion", "hump", "step"],
)
def test_one_event_in_a_flat_year_is_not_replayed(level, first):
    result, miss = fit_and_miss(np.where(first > DAYS, np.nan, 200 * WEEK * level), "2023-07-01", 90)
    assert miss < 0.06
    assert not any("each year" in note or "seen only once" in note for note in result.notes)


@pytest.mark.parametrize(
    ("level", "learns_the_year"),
    [(1 + 0.8 * (SPELL > 0), False), (1 + 0.4 * np.sin(2 * np.pi * DAYS.day_of_year.to_numpy() / 365), True)],
    ids=["promotion", "season"],
)
def test_a_table_forecaster_replays_a_season_but_no_single_event(level, learns_the_year):
    truth = 200 * WEEK * level
    data = pd.DataFrame({"ds": DAYS, "y": truth * np.random.default_rng(0).lognormal(0, 0.05, len(DAYS))})
    space = daphne.Space({"level": [m.Anchor()], "forecaster": [m.Boosting()]}, table=m.Signals())
    seen = data[data.ds.between("2021-10-01", "2023-07-01")]
    model = daphne.optimize(seen, horizon=90, space=space, executor="inline").model
    ahead = truth[DAYS > "2023-07-01"][:90]
    assert np.abs(model.predict().yhat - ahead).sum() / ahead.sum() < (0.1 if learns_the_year else 0.04)
    assert ("day_of_year" in dict(model.state.predictor.chains[0].methods[0].features_)) == learns_the_year


def test_a_spell_that_came_twice_in_under_two_years_is_expected_again():
    truth = np.where(DAYS < "2022-07-01", np.nan, 200 * WEEK * np.where(holidays(), 0.5, 1))
    assert fit_and_miss(truth, "2024-06-01", 90)[1] < 0.08


def test_so_is_a_high_season_of_three_months_that_came_once():
    truth = np.where(DAYS < "2022-10-01", np.nan, 200 * WEEK * (1 + DAYS.month.isin([6, 7, 8])))
    assert fit_and_miss(truth, "2024-05-15", 90)[1] < 0.25


def test_so_is_a_first_hump_at_christmas():
    to_peak = (DAYS - pd.to_datetime(DAYS.year.astype(str) + "-12-12")).days.to_numpy()
    truth = np.where(DAYS < "2022-09-01", np.nan, 200 * WEEK * (1 + np.exp(-((to_peak / 14) ** 2))))
    assert fit_and_miss(truth, "2023-11-10", 60)[1] < 0.15


LULL = np.where((DATE >= 1223) | (DATE <= 101), 0.25, 1)
DECEMBER = np.where(DATE > 1200, 2.5, 1)


@pytest.mark.parametrize("first", ["2023-01-02", "2022-01-03"], ids=["one year", "two years"])
@pytest.mark.parametrize(("freq", "horizon"), [("D", 28), ("W", 8)])
@pytest.mark.parametrize("level", [LULL, DECEMBER], ids=["lull", "run-up"])
def test_january_is_not_forecast_at_the_level_of_december(level, first, freq, horizon):
    # One rise in weeks is little evidence, so its effect is shrunk. December's level would miss by 1.5.
    most = 0.25 if (freq, first[:4]) == ("W", "2023") and level is DECEMBER else 0.08
    assert default_miss(200 * WEEK * level, first, "2023-12-31", horizon, freq)[1] < most


def test_a_first_christmas_lull_is_no_fault_and_comes_again():
    result, miss = default_miss(200 * WEEK * LULL, "2022-09-01", "2023-12-15", 21)
    assert miss < 0.06
    assert result.faults.empty


def test_a_step_at_new_year_is_no_lull():
    result, miss = default_miss(
        200 * WEEK * np.where(DAYS.year > 2022, 1.5, 1), "2022-09-01", "2023-12-15", 21
    )
    assert miss < 0.04
    assert not any("Christmas" in note for note in result.notes)


def test_a_step_in_december_is_followed_if_last_year_had_none():
    level = np.where(DAYS > "2023-12-05", 1.5, 1)
    assert default_miss(200 * WEEK * level, "2022-01-03", "2023-12-20", 28)[1] < 0.06


def test_so_is_a_fall_in_the_week_before_christmas():
    level = np.where(DAYS > "2023-12-19", 0.5, 1)
    assert default_miss(200 * WEEK * level, "2021-01-04", "2023-12-31", 14)[1] < 0.1
