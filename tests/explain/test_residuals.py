import numpy as np
from statsmodels.tsa.stattools import acf, pacf

from daphne import methods as m
from daphne.explain.residuals import correlogram, residual_correlogram
from planted import daily, search


def test_one_series_agrees_with_statsmodels():
    values = daily()["y"].to_numpy() - 100
    found = correlogram([values], 12)
    np.testing.assert_allclose(found.acf, acf(values, nlags=12)[1:], atol=1e-9)
    np.testing.assert_allclose(found.pacf, pacf(values, nlags=12, method="ywm")[1:], atol=1e-9)


def test_short_series_of_noise_pool_to_noise():
    found = correlogram(list(np.random.default_rng(0).normal(size=(200, 12))), 24)
    assert len(found.acf) == 6
    assert np.abs(found.acf).max() < 1.5 * found.limit


def test_too_few_or_constant_residuals_give_none():
    assert correlogram([np.arange(4.0)], 24) is None
    assert correlogram([np.zeros(50), np.full(50, np.nan)], 24) is None


def test_a_missed_season_shows_at_its_lag():
    data = daily()[["ds", "y"]]
    data["y"] += 30 * (np.arange(len(data)) % 7 == 0)
    result = search(data, {"forecaster": [m.Naive()]})
    assert np.argmax(residual_correlogram(result._evidence).acf) + 1 == 7
