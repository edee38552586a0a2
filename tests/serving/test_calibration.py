"""The fits behind the bands."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear

import daphne
from daphne.training.calibration.counts import _posterior_mode
from daphne.training.calibration.dependence import _bounded_solution
from series import frame, quick, seasonal


@pytest.mark.parametrize("seed", range(5))
def test_bounded_least_squares_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(30, 4)) + rng.normal(size=(30, 1)), rng.normal(size=(30, 3))
    limits = [np.inf, np.inf, np.inf, 0.05]
    expected = [lsq_linear(x, column, (0, limits), "bvls").x for column in y.T]
    np.testing.assert_allclose(_bounded_solution(x.T @ x, x.T @ y, limits).T, expected, atol=1e-5)


def test_newtons_method_recovers_a_poisson_regression():
    rng = np.random.default_rng(0)
    x, slopes = np.column_stack([np.ones(5000), rng.normal(size=(5000, 2))]), [1.0, 0.5, -0.3]
    counts = rng.poisson(np.exp(x @ slopes))
    found = _posterior_mode(lambda values: counts * (x @ values) - np.exp(x @ values), np.zeros(3))
    np.testing.assert_allclose(found, slopes, atol=0.03)


def test_the_band_of_a_short_series_is_neither_too_wide_nor_too_narrow():
    held = []
    for seed in range(30):
        data = frame(seasonal(200, 12, seed=seed), "MS", "2000")
        backtest = quick(data[:100], 6, space=daphne.Space({"forecaster": ["ets"]})).model.backtest(data)
        held.append(backtest.y.between(backtest["yhat-lo-80"], backtest["yhat-hi-80"]).mean())
    assert 0.77 < np.mean(held) < 0.86
