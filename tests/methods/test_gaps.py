"""A gap must not leave a seasonal series' level to be measured on part of a cycle."""

import numpy as np
import pytest

import daphne
from daphne import methods as m
from daphne.methods import Chain
from daphne.methods.features.bridging import Bridge
from panels import make_panel
from series import frame, panel, quick

DAY = 24
HOURLY = {"horizon": DAY, "seasons": (DAY,), "period_seconds": 3600.0}


def sunshine(rows, seed=1):
    sun = np.sin((np.arange(rows) % DAY - 6) / 12 * np.pi).clip(0).round(4)
    return 100 * sun * np.random.default_rng(seed).uniform(0.6, 1, rows)


def blanked(y, start, stop):
    return np.where((np.arange(len(y)) >= start) & (np.arange(len(y)) < stop), np.nan, y)


@pytest.fixture(scope="module")
def solar_model():
    return daphne.optimize(
        frame(sunshine(120 * DAY), "h"), horizon=DAY, effort="fast", executor="inline"
    ).model


@pytest.mark.parametrize("days", [1, 4, 12, 40])
@pytest.mark.parametrize("hours_since", [4, 13, 28])
def test_the_day_after_an_outage_is_an_ordinary_one(solar_model, days, hours_since):
    y = blanked(sunshine(170 * DAY + hours_since), (170 - days) * DAY, 170 * DAY)
    peak = solar_model.predict(frame(y, "h")).yhat.max()
    assert peak == pytest.approx(80, abs=12)


def test_a_backtest_across_an_outage_is_what_predict_gives(solar_model):
    data = frame(blanked(sunshine(175 * DAY), 160 * DAY, 170 * DAY), "h")
    backtest = solar_model.backtest(data)
    for cutoff in backtest.cutoff.unique()[-5:-1]:
        forecast = solar_model.predict(data[data.ds <= cutoff])
        np.testing.assert_allclose(forecast.yhat, backtest.yhat[backtest.cutoff == cutoff], atol=1e-6)


def test_stand_ins_keep_a_steady_trend_and_never_look_ahead():
    whole = 0.05 * np.arange(40 * DAY) + 10 * np.sin(np.arange(40 * DAY) * 2 * np.pi / DAY) + 20
    gap, origins = slice(35 * DAY, 36 * DAY), np.array([38 * DAY])
    bridge = Bridge.learn(make_panel(whole[: 30 * DAY], **HOURLY))
    y = blanked(whole, gap.start, gap.stop)
    filled = bridge.filled(make_panel(y, **HOURLY), origins)
    np.testing.assert_allclose(filled.y, whole, atol=0.01)
    assert not filled.observed[gap].any()
    y[gap.stop :] *= 3
    np.testing.assert_array_equal(bridge.filled(make_panel(y, **HOURLY), origins).y[gap], filled.y[gap])


def test_gaps_stay_where_there_is_no_season_to_speak_of():
    noise = np.random.default_rng(0).normal(50, 5, 40 * DAY)
    assert Bridge.learn(make_panel(noise, **HOURLY)) is None
    rows = make_panel(*(blanked(y, 800, 830) for y in (noise, sunshine(40 * DAY))), **HOURLY)
    filled = Bridge.learn(rows).filled(rows, rows.offsets[1:] - 1)
    assert np.bincount(rows.series, np.isnan(filled.y)).tolist() == [30, 0]


def test_hours_that_are_always_blank_get_no_stand_in():
    y = np.where(sunshine(40 * DAY) > 0, sunshine(40 * DAY), np.nan)
    rows = make_panel(y, **HOURLY)
    np.testing.assert_array_equal(Bridge.learn(rows).filled(rows, np.array([39 * DAY])).y, y)


def test_the_values_after_a_gap_are_no_spikes():
    wave = 50 + 30 * np.sin(np.arange(30 * DAY) * 2 * np.pi / DAY)
    y = blanked(wave + np.random.default_rng(0).normal(0, 0.2, len(wave)), 25 * DAY, 27 * DAY + 3)
    cleaned = m.ClipSpikes().fit_transform(make_panel(y, **HOURLY)).y
    np.testing.assert_allclose(cleaned, y, atol=1)


def test_a_tracker_keeps_its_shape_after_gaps():
    wave = 50 + 30 * np.sin(np.arange(30 * DAY) * 2 * np.pi / DAY)
    y = wave.copy()
    for day in (21, 23, 25):
        y = blanked(y, day * DAY - 14, day * DAY)
    rows, origin = make_panel(y, **HOURLY), 27 * DAY
    forecast = Chain.of([m.Tracker()]).fit(rows).forecast(rows, np.array([origin]))
    np.testing.assert_allclose(forecast[0], wave[origin + 1 :][:DAY], atol=1)


def test_only_a_close_covariate_is_offered_as_a_fill():
    y, noise = sunshine(20 * DAY), np.random.default_rng(0).normal(0, 5, (20 * DAY, 1))
    for past, applies in ((y[:, None] + noise, True), (noise, False)):
        assert m.CovariateFill().applies(make_panel(blanked(y, 300, 330), past=past, **HOURLY)) is applies


@pytest.mark.parametrize("days", [10, 17])
def test_a_few_hours_at_the_cap_do_not_light_up_the_night(days):
    y = np.minimum(sunshine(170 * DAY), 50)
    model = daphne.optimize(frame(y[: 90 * DAY], "h"), horizon=DAY, effort="fast", executor="inline").model
    end = 160 * DAY + 15
    forecast = model.predict(frame(blanked(y, end - 6 - days * DAY, end - 6)[:end], "h"))
    assert forecast.yhat[y[end:][:DAY] == 0].max() < 3


def weekly_sales(rows, growth=0.0):
    mean = (100 + growth * np.arange(rows)) * np.array([1, 1.1, 1.1, 1.2, 1.5, 0.6, 0.3])[np.arange(rows) % 7]
    return mean * np.random.default_rng(0).normal(1, 0.03, rows)


@pytest.mark.parametrize("days_since", [1, 4, 8])
def test_bands_keep_their_width_after_a_long_gap(days_since):
    y = weekly_sales(800)
    model = quick(frame(y[:500]), 14).model
    usual, after = (
        model.predict(frame(each)) for each in (y, blanked(y, 710 - days_since, 800 - days_since))
    )
    widths = [(each["yhat-hi-95"] - each["yhat-lo-95"]).mean() for each in (usual, after)]
    assert widths[1] == pytest.approx(widths[0], rel=0.3)


def test_a_new_series_in_an_outage_has_a_band():
    y = weekly_sales(300)
    model = quick(panel({"old": y, "other": 2 * y}), 14).model
    forecast = model.predict(panel({"new": blanked(y, 220, 300)}), ended=True)
    assert (forecast["yhat-hi-95"] - forecast["yhat-lo-95"]).mean() > 5


def test_a_gap_keeps_the_level_from_before_it_and_not_that_of_training():
    y = weekly_sales(1100, growth=0.3)
    tables = daphne.Space({"level": [m.Anchor()], "forecaster": [m.Ridge()]}, table=m.Signals())
    forecast = quick(frame(y[:500]), 14, space=tables).model.predict(frame(blanked(y, 1010, 1100)))
    assert forecast.yhat.mean() == pytest.approx(y[996:1010].mean(), rel=0.1)
