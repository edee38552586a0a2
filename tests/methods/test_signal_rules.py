"""The table's simple rules and their records, and what a pooled network makes of them."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.methods.features import signals
from daphne.methods.features.library import build
from daphne.panel.origins import cut_before
from daphne.panel.rolling import rolling_max
from panels import make_panel
from series import seasonal

HOURS = {"seasons": (24,), "period_seconds": 3600, "horizon": 6}


def columns(name, panel, origins, lead=1, **parameters):
    origins = np.array(origins)
    named = build([(name, parameters)], panel, origins, np.full(len(origins), lead))
    return {feature.name: values for feature, values in named}


def test_the_rolling_maximum_matches_pandas():
    y = np.where(np.arange(90) % 4, np.random.default_rng(0).normal(size=90), np.nan)
    panel = make_panel(y[:50], y[50:])
    groups = pd.Series(y).groupby([panel.series, panel.position % 3])
    expected = groups.transform(lambda each: each.rolling(5, min_periods=1).max())
    np.testing.assert_array_equal(rolling_max(panel, panel.y, 5, 3), expected)


def test_smoothing_and_trends_carry_a_shape_and_a_slope_forward():
    repeating = make_panel(np.tile([1.0, 5, 2, 4], 20), seasons=(4,))
    for move in columns("smoothed_levels", repeating, [71], lead=2).values():
        assert move == pytest.approx(5 - 3)
    for move in columns("trends", make_panel(2.0 * np.arange(80)), [70], lead=3).values():
        assert move == pytest.approx(6)


def test_the_envelope_is_the_clear_sky():
    sun = np.maximum(np.sin(np.arange(24 * 20) * np.pi / 12), 0)
    clouds = np.repeat(np.where(np.arange(20) == 12, 1, 0.5), 24)
    made = columns("envelope", make_panel(sun * clouds, **HOURS), [24 * 18], lead=6)
    assert (made["top ahead"] - made["bottom ahead"], made["top ahead"] - made["top of 24"]) == pytest.approx(
        (0.5, 0.5)
    )


def test_a_record_tells_a_walk_from_noise_in_any_unit():
    noise = np.random.default_rng(0).normal(size=200)
    panel = make_panel(noise, noise.cumsum(), 1e9 * noise.cumsum())
    steady, wandering, huge = columns("track_record", panel, [190, 390, 590])["record of naive"]
    assert wandering < 0 < steady
    assert huge == pytest.approx(wandering)


def test_a_covariates_next_move_stops_at_the_horizon():
    panel = make_panel(np.ones(40), known=np.arange(40.0)[:, None] ** 2, horizon=2)
    inside, last = (
        next(iter(columns("known_turns", panel, [20], lead, column=0).values())) for lead in (1, 2)
    )
    assert (inside, last) == (22**2 - 21**2, 0)


def test_dropping_old_rows_changes_no_column(monkeypatch):
    panel = make_panel(*(seasonal(1500, 24, seed=seed) for seed in range(12)), **HOURS)
    origins, table = np.array([1400, 1450, 5 * 1500 + 900, 7 * 1500 + 30]), m.Signals(max_rows=500)
    table.fit_transform(panel)
    assert {"track_record", "envelope", "swing", "this_day"} <= dict(table.features_).keys()
    assert cut_before(panel, origins, table.memory(panel.context))[0].rows < panel.rows / 4
    quick = table.transform(panel, origins).x
    monkeypatch.setattr(signals, "cut_before", lambda panel, origins, _: (panel, origins))
    np.testing.assert_array_equal(quick, table.transform(panel, origins).x)


@pytest.mark.parametrize("seasons", [(), (2,), (7,), (7, 30)], ids=str)
def test_daily_columns_are_the_same_without_the_earlier_years(seasons, monkeypatch):
    rng = np.random.default_rng(0)
    y = np.where(rng.random((12, 900)) < 0.1, np.nan, rng.normal(size=(12, 900)).cumsum(axis=1))
    panel = make_panel(*y, seasons=seasons, horizon=9, gap=2, period_seconds=86_400.0)
    origins, table = 900 * np.arange(12) + 880, m.Signals(max_rows=500)
    table.fit_transform(panel)
    assert {"last_years", "track_record"} <= dict(table.features_).keys()
    quick = table.transform(panel, origins).x
    monkeypatch.setattr(signals, "RECENT", ())
    np.testing.assert_array_equal(quick, table.transform(panel, origins).x)


def test_a_vast_panel_lends_some_series_and_their_ends():
    panel = make_panel(*(seasonal(6000, seed=seed) for seed in range(40)))
    table = m.Signals(max_rows=1000).fit_transform(panel)
    assert len(set(panel.series[table.origin])) == signals.LEAST_SAMPLED
    assert panel.position[table.origin + table.lead].min() >= 6000 - signals.LEAST_TAIL


def test_a_series_that_repeats_closely_weighs_as_it_does_in_the_metric():
    panel = make_panel(seasonal(400, noise=0.2), seasonal(400, noise=2), seasons=(7,))
    table = m.Anchor(level="season").fit_transform(m.Signals().fit_transform(panel))
    assert table.weight == pytest.approx(1)
    table = m.Anchor().fit_transform(m.Signals().fit_transform(panel))
    close, rough = (table.weight[panel.series[table.origin] == each].mean() for each in (0, 1))
    assert close > 5 * rough


def test_one_gated_network_serves_series_that_wander_and_series_that_revert():
    noise = np.random.default_rng(0).normal(size=(40, 200))
    panel = make_panel(*(50 + noise[:20]), *(50 + noise[20:].cumsum(axis=1)), horizon=1)
    chain = m.Chain.of([m.Anchor(), m.Perceptron(gated=True)], m.Signals()).fit(
        panel.take(panel.position < 150)
    )
    origins = np.flatnonzero((panel.position >= 150) & (panel.position < 199))
    errors = np.abs(chain.forecast(panel, origins)[:, 0] - panel.y[origins + 1]).reshape(2, -1).mean(axis=1)
    assert (errors < 1.1 * np.sqrt(2 / np.pi)).all()


@pytest.mark.parametrize("settings", [{"dropout": 1.0}, {"dropout": -0.1}, {"batch": 0}, {"networks": 0}])
def test_a_network_refuses_settings_that_cannot_train(settings):
    with pytest.raises(daphne.DataError, match=next(iter(settings))):
        m.Perceptron(**settings)
