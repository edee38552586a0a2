"""What every per-series forecaster promises."""

from copy import copy

import numpy as np
import pytest

from daphne.methods.local.arima import ARIMA, SARIMA
from daphne.methods.local.decomposition import Decomposition
from daphne.methods.local.exponential import ETS, DoubleSeasonal
from daphne.methods.local.intermittent import ADIDA, IMAPA, SBA, TSB, Croston
from daphne.methods.local.naive import Drift, Naive, SeasonalMean, SeasonalNaive
from daphne.methods.local.theta import Theta
from panels import make_panel

METHODS = [
    *(Naive(), SeasonalNaive(), SeasonalNaive("longest"), SeasonalMean(), Drift()),
    *(ETS(), ETS("damped", "multiplicative", "multiplicative", combine=False), DoubleSeasonal()),
    *(Theta(), Theta("classic"), Decomposition("trending"), Decomposition("reverting")),
    *(Croston(), SBA(), TSB(), ADIDA(), IMAPA(), ARIMA(), SARIMA()),
]


@pytest.fixture(params=METHODS, ids=repr)
def method(request):
    return request.param.clone()


def wavy(rows, seed):
    rng, t = np.random.default_rng(seed), np.arange(rows)
    y = 30 + 4 * np.sin(2 * np.pi * t / 4) + 3 * np.cos(2 * np.pi * t / 12) + rng.normal(size=rows)
    y += 0.3 * rng.normal(size=rows).cumsum()
    y[rng.random(rows) < 0.05] = np.nan
    return y


def panel_of(*series, **context):
    return make_panel(*series, **{"horizon": 5, "gap": 1, "seasons": (4, 12), **context})


def ends(panel):
    return panel.offsets[1:] - 1


def test_a_forecast_needs_only_its_memory_and_the_plain_state(method):
    y, origins = wavy(900, 0), np.array([700, 701, 850])
    method.fit(panel_of(y[:600]))
    together = method.forecast(panel_of(y), origins)
    memory = method.memory(panel_of(y).context)
    assert all(isinstance(value, np.ndarray | int) for value in method.state().values())
    for origin, expected in zip(origins, together, strict=True):
        tail = panel_of(y[origin - memory : origin + 1])
        np.testing.assert_array_equal(method.clone(method.state()).forecast(tail, ends(tail))[0], expected)


def test_forecasts_scale_with_the_series(method):
    series = [wavy(rows, seed) for seed, rows in enumerate([9, 30, 60, 200, 400])]
    forecasts = []
    for factor in (1.0, 1e6, 1e-9):
        panel = panel_of(*(y * factor for y in series))
        method.fit(panel)
        forecasts.append(method.forecast(panel, ends(panel)) / factor)
    np.testing.assert_allclose(forecasts[1:], [forecasts[0]] * 2, rtol=1e-5)


def test_a_new_series_is_forecast_as_if_it_had_been_fitted(method):
    panel = panel_of(wavy(80, 1), wavy(120, 2))
    method.fit(panel)
    expected = method.forecast(panel, ends(panel))
    np.testing.assert_array_equal(
        method.forecast(panel.replace(ids=np.array([0, -1])), ends(panel)), expected
    )


def test_a_constant_series_stays_constant(method):
    if isinstance(method, SBA):
        method.alpha = 1e-12
    levels = [7.0, 0.0, -3.0, 5.0, 2.0]
    panel = panel_of(*map(np.full, [60, 60, 60, 1, 3], levels))
    method.fit(panel)
    np.testing.assert_allclose(method.forecast(panel, ends(panel)), np.tile(levels, (5, 1)).T, atol=1e-7)


def test_a_gap_longer_than_the_memory_gives_the_end_of_training(method):
    panel = panel_of(np.r_[wavy(40, 3), np.tile([10.0, 11, 12, 13], 4), np.full(400, np.nan)])
    method.fit(panel)
    expected = [11, 12, 13, 10, 11] if method.keeps_shape else [13] * 5
    assert method.forecast(panel, ends(panel)).tolist() == [expected]


def awkward(rng):
    rows = int(rng.choice([1, 2, 3, 5, 8, 9, 13, 24, 25, 26, 50, 90]))
    y = [
        rng.normal(size=rows),
        rng.poisson(0.3, rows).astype(float),
        np.exp(3 * rng.normal(size=rows)),
        np.linspace(100, 0.01, rows),
        np.where(np.arange(rows) < rows // 2, 1000.0, 0.001),
        1e9 + rng.normal(size=rows),
    ][rng.integers(6)]
    y[rng.random(rows) < rng.choice([0, 0, 0.2, 0.8])] = np.nan
    return y


def test_awkward_series_get_forecasts_of_their_own_size(method):
    rng = np.random.default_rng(4)
    train = [awkward(rng) for _ in range(300)]
    method.fit(panel_of(*train))
    # The second history has nothing in common with what was fitted.
    for series in (train, [awkward(rng) for _ in train]):
        panel = panel_of(*series)
        forecast = method.forecast(panel, ends(panel))
        assert np.isfinite(forecast).all()
        for y, row in zip(series, forecast, strict=True):
            if np.isfinite(y).any():
                assert np.abs(row).max() <= 100 * np.nanmax(np.abs(y))


def test_rows_cut_out_of_the_training_data_keep_the_season_in_step():
    panel = panel_of(wavy(200, 5))
    kept = (panel.position < 90) | (panel.position >= 113)
    cut, blanked = ETS(), ETS()
    cut.fit(panel.take(kept))
    blanked.fit(panel.replace(y=np.where(kept, panel.y, np.nan)))
    np.testing.assert_array_equal(cut.parameters_, blanked.parameters_)


@pytest.mark.parametrize("method", [m for m in METHODS if hasattr(m, "model")], ids=repr)
def test_the_kernels_refuse_bad_windows_and_survive_bad_parameters(method):
    method, y = copy(method), wavy(50, 6)
    method.fit(panel_of(y))
    model = method.model(panel_of([1.0]).context)
    for start, stop in [(-1, 5), (5, 51), (6, 5)]:
        with pytest.raises(ValueError, match="outside"):
            model.fit(y, [start], [stop])
    width = model.fit(y, [0], [50]).shape[1]
    with pytest.raises(ValueError, match="do not match"):
        model.forecast(y, [0], [50], np.zeros((1, width + 1)), (0, 1))
    junk = np.random.default_rng(7).choice([-1e300, -1, 0, 0.5, 1, 2, 3, 49, 50, 1e300], (200, width))
    assert np.isfinite(model.forecast(y, [0] * 200, [50] * 200, junk, (0, 3))).all()
