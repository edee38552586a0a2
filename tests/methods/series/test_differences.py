import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.seasonal import seasonal_decompose
from statsmodels.tsa.statespace.tools import diff

from daphne.methods import Deseasonalise, Difference, Increments, Naive, TrailingAverage
from panels import fit_and_forecast, make_panel

WALK = 50 + np.random.default_rng(0).normal(size=90).cumsum()


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("seasonal", [False, True])
def test_differences_match_statsmodels(order, seasonal):
    changes = Difference(order, seasonal).fit_transform(make_panel(WALK, WALK[::-1], seasons=(7,))).y
    expected = diff(WALK[::-1], 0, order, 7) if seasonal else diff(WALK[::-1], order)
    np.testing.assert_allclose(changes[-len(expected) :], expected, atol=1e-12)
    assert np.isnan(changes[90 : -len(expected)]).all()


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("seasonal", [False, True])
@pytest.mark.parametrize(("horizon", "gap"), [(1, 0), (17, 0), (3, 2), (9, 11)])
def test_true_differences_are_undone_to_the_true_values(order, seasonal, horizon, gap):
    panel, origins = make_panel(WALK, seasons=(7,), horizon=horizon, gap=gap), np.arange(20, 60)
    step = Difference(order, seasonal)
    changes = step.fit_transform(panel)
    restored = step.restore(changes.y[origins[:, None] + changes.context.leads], panel, origins)
    np.testing.assert_allclose(restored, WALK[origins[:, None] + panel.context.leads])


def test_a_chain_of_differences_continues_a_seasonal_parabola_across_a_gap():
    t = np.arange(80)
    panel = make_panel(0.1 * t**2 + WALK[t % 7], seasons=(7,), horizon=10, gap=3)
    forecast, truth = fit_and_forecast([Difference(seasonal=True), Difference(), Naive()], panel, 50)
    np.testing.assert_allclose(forecast, truth)


def test_a_sum_starts_from_a_stand_in_when_its_value_is_missing():
    y = np.tile([1.0, 2, 3], 30)
    y[[10, *range(20, 70)]] = np.nan
    panel, step = make_panel(y, seasons=(3,), horizon=3), Difference(seasonal=True)
    step.fit_transform(panel)
    restored = step.restore(np.zeros((2, 3)), panel, np.array([11, 65]))
    np.testing.assert_allclose(restored, [[1, 2, 3], [np.nanmean(y)] * 3])


def test_no_difference_spans_a_break_in_the_training_rows():
    panel = make_panel(WALK)
    changes = Difference().fit_transform(panel.take((panel.position < 30) | (panel.position >= 40))).y
    assert np.flatnonzero(np.isnan(changes)).tolist() == [0, 30]


@pytest.mark.parametrize("season", [7, 12])
@pytest.mark.parametrize("model", ["additive", "multiplicative"])
def test_deseasonalising_matches_classical_decomposition(season, model):
    y = WALK * (1 + 0.2 * np.sin(2 * np.pi * np.arange(90) / season))
    panel, origins = make_panel(y, seasons=(season,), horizon=5, gap=2), np.arange(30, 60)
    step = Deseasonalise(multiplicative=model == "multiplicative")
    adjusted = step.fit_transform(panel).y
    seasonal = seasonal_decompose(y, model, period=season).seasonal
    np.testing.assert_allclose(adjusted, y - seasonal if model == "additive" else y / seasonal)
    rows = origins[:, None] + panel.context.leads
    np.testing.assert_allclose(step.restore(adjusted[rows], panel, origins), y[rows])


def test_the_trailing_average_matches_pandas():
    y = np.where(np.arange(90) % 11 == 5, np.nan, WALK)
    expected = pd.Series(y).rolling(4, min_periods=1).mean().where(np.isfinite(y))
    np.testing.assert_allclose(TrailingAverage(4).transform(make_panel(WALK, y)).y[90:], expected)


def test_a_meter_counts_its_small_falls_and_not_its_resets():
    steps = Increments().fit_transform(make_panel(np.array([100.0, 110, 108, 120, 3, 9]))).y
    np.testing.assert_array_equal(steps, [np.nan, 10, -2, 12, np.nan, 6])


@pytest.mark.parametrize(("days", "applies"), [(7, True), (365.25, False)])
def test_decades_of_growth_are_no_young_total(days, applies):
    panel = make_panel(200 * 1.09 ** np.arange(40), period_seconds=days * 86_400.0)
    assert Increments().applies(panel) == applies
