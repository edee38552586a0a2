import numpy as np
import pandas as pd
import pytest

from daphne import methods as m
from daphne.methods.features.library import build
from daphne.methods.features.pairs import forecast_pairs
from panels import fit_and_forecast, make_panel

RIDGE = [m.Signals(), m.Anchor(), m.Ridge()]


@pytest.mark.parametrize(("delay", "horizon"), [(1, 1), (9, 1), (9, 5)])
def test_a_leading_covariate_is_found_among_useless_ones(delay, horizon):
    rng = np.random.default_rng(0)
    past = rng.normal(size=(700, 41))
    y = 100 + 10 * np.roll(past[:, 30], delay) + rng.normal(size=700)
    forecast, truth = fit_and_forecast(RIDGE, make_panel(y, past=past, horizon=horizon), 600)
    assert np.abs(forecast - truth).mean() < 2  # 8 without it


def test_a_drifting_covariate_is_no_clock_but_its_swings_still_count():
    rng = np.random.default_rng(0)
    swings, time = rng.normal(size=900), np.arange(900)
    y = 100 + 5 * np.roll(swings, 1) + rng.normal(size=900)
    past = np.column_stack([swings + time / 10, swings])
    signals = m.Signals()
    signals.fit_transform(make_panel(y, past=past, horizon=1))
    assert [name for name, _ in signals.features_ if "past_" in name[:5]] == ["past_departure", "past_course"]
    forecast, truth = fit_and_forecast(RIDGE, make_panel(y, past=past[:, :1], horizon=1), 300)
    assert np.abs(forecast - truth).mean() < 1.5  # 4 without it


def test_a_known_covariate_may_act_late():
    rng = np.random.default_rng(0)
    spend = rng.normal(size=500)
    y = 100 + 10 * np.roll(spend, 3) + rng.normal(size=500)
    forecast, truth = fit_and_forecast(RIDGE, make_panel(y, known=spend[:, None], horizon=7), 400)
    assert np.abs(forecast - truth).mean() < 2.5


def test_each_series_own_peak_week_is_aligned_by_date():
    weeks = pd.date_range("2017-01-02", "2021-12-27", freq="W-MON")
    peaks = weeks.isocalendar().week.to_numpy() == np.arange(10, 40, 2)[:, None]
    y = 100 + 100 * peaks + np.random.default_rng(0).normal(size=peaks.shape)
    panel = make_panel(*y, period_seconds=604_800.0, seasons=(52,), horizon=2)
    panel = panel.replace(clock=np.tile(weeks.to_numpy("M8[s]").astype(int), len(y)))
    forecast, truth = fit_and_forecast([m.KnownEffects(), *RIDGE], panel, 209)
    assert forecast[truth > 150].min() > 150 > forecast[truth < 150].max()


@pytest.mark.parametrize("rows", [10, 14, 18, 24])
@pytest.mark.parametrize("local", ["none", "series"])
def test_ridge_fits_a_series_little_longer_than_its_horizon(rows, local):
    y = 100 + np.random.default_rng(0).normal(size=(2, rows + 12))
    chain = [m.Signals(), m.Anchor(), m.Ridge(local=local)]
    forecast, _ = fit_and_forecast(chain, make_panel(*y, horizon=12, seasons=(12,)), rows)
    np.testing.assert_allclose(forecast, 100, atol=8)


@pytest.mark.parametrize("seasons", [(), (2,), (3,), (4,), (7,), (12,), (24,), (52,), (4, 12)], ids=str)
def test_no_column_reads_before_the_memory_or_after_the_origin(seasons):
    rng, rows, seconds = np.random.default_rng(0), 1000, 86_400 / min(seasons, default=2)
    y = np.where(rng.random((10, rows)) < 0.03, np.nan, rng.normal(size=(10, rows)).cumsum(axis=1))
    known = rng.normal(size=(y.size, 1))
    panel = make_panel(*y, known=known, seasons=seasons, horizon=9, gap=2, period_seconds=seconds)
    table, context, origin = m.Signals(max_rows=100), panel.context, rows - 20
    table.fit_transform(panel)
    first = origin - table.memory(context)
    assert first > 0
    cut = panel.replace(y=np.where(panel.position > origin, 1e6, panel.y))
    cut = cut.take((panel.position >= first) & (panel.position <= origin + context.reach))
    whole, short = (
        build(table.features_, each, *forecast_pairs(each, np.flatnonzero(each.period == origin)))
        for each in (panel, cut)
    )
    for (feature, expected), (_, values) in zip(whole, short, strict=True):
        np.testing.assert_allclose(values, expected, atol=1e-9, err_msg=feature.name)


@pytest.mark.parametrize("level", [0.1, 1.0, 77.7])
def test_rounding_gives_a_flat_stretch_no_record(level):
    y = np.r_[np.random.default_rng(0).normal(size=100), np.full(70, level)]
    named = build([("track_record", {})], make_panel(y, seasons=(7,)), np.array([165]), np.array([1]))
    records = [values for feature, values in named if feature.name.startswith("record")]
    assert records
    assert np.isnan(records).all()
