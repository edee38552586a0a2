"""Series that stop, start late, or cross a limit that they had kept."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from series import frame, panel, quick, seasonal


def test_an_outage_longer_than_the_baseline_looks_back():
    y = seasonal(4000, 24)
    y[3450:3900] = np.nan
    result = quick(frame(y, "h"), 24, max_evals=2)
    assert np.isfinite(result.holdout.mae).all()


@pytest.mark.parametrize("empty", [5, 12])
def test_empty_last_rows_do_not_take_the_place_of_the_holdout(empty):
    data = frame(seasonal(36, 6), "MS")
    data.loc[36 - empty :, "y"] = np.nan
    result = quick(data, 3)
    forecast = result.model.predict()
    assert result.backtest.ds.max() == data.dropna().ds.max()
    assert forecast.ds[0] == data.ds.iloc[-1] + pd.offsets.MonthBegin()
    assert np.isfinite(forecast.yhat).all()


def test_an_inferred_floor_ends_with_the_first_negative_value():
    data = frame(np.linspace(100, -20, 360) + seasonal(360, level=0) / 8)
    naive = daphne.Space({"forecaster": ["naive"]})
    model = quick(data[:250], space=naive).model
    backtest = model.backtest(data)
    before = backtest.cutoff < data.ds[data.y < 0].min()
    assert (backtest["yhat-lo-95"][before] >= 0).all()
    forecast = model.predict(data[:-7])
    np.testing.assert_allclose(forecast.yhat, data.y.iloc[-8])
    np.testing.assert_allclose(forecast.iloc[:, 1:], backtest[forecast.columns[1:]][-7:])
    assert quick(data[:330], space=naive).backtest.yhat.iloc[-1] < 0
    assert (quick(data[:250], space=naive, bounds=(0, None)).model.predict(data).yhat == 0).all()


def test_values_beyond_given_bounds_are_noted():
    result = quick(frame(np.r_[seasonal(100), -1, -2]), bounds=(0, None))
    assert any("2 of the values" in note for note in result.notes)


@pytest.mark.parametrize("before", [np.zeros(170), seasonal(170)])
def test_a_launch_does_not_blow_up_the_bands(before):
    forecast = quick(frame(np.r_[before, 1e5 * seasonal(30)])).model.predict()
    assert (forecast["yhat-hi-80"] < 10 * 5e6).all()


def test_a_young_series_has_bands_of_its_own_size_and_is_noted_as_unscored():
    young = frame(seasonal(30), start="2020-10-02").assign(unique_id="young")
    data = pd.concat(
        [panel({name: 1e5 * seasonal(seed=name) for name in range(4)}).astype({"unique_id": str}), young]
    )
    result = quick(data)
    forecast = result.model.predict().query("unique_id == 'young'")
    assert (forecast["yhat-hi-80"] - forecast["yhat-lo-80"]).mean() < 4  # the noise alone gives 2.6
    assert any("leaves out 1 of the 5 series" in note for note in result.notes)


def test_a_series_of_zeros_does_not_spoil_a_pooled_fit_in_tiny_units():
    data = panel(
        {"zeros": np.zeros(200), **{str(seed): 1e-6 * seasonal(200, seed=seed) for seed in range(4)}}
    )
    space = daphne.Space({"level": [m.Anchor()], "forecaster": [m.Ridge()]}, table=m.Signals())
    assert quick(data, space=space).holdout.loc["model", "relative"] < 1


def test_covariates_beyond_those_used_are_noted():
    noise = np.random.default_rng(0).normal(size=(20, 100))
    data = frame(seasonal(100), **{f"x{index}": values for index, values in enumerate(noise)})
    assert any("Of 20 past-only covariates" in note for note in quick(data, max_evals=1).notes)


def test_one_series_of_both_signs_leaves_the_others_their_floor(tmp_path):
    rng = np.random.default_rng(0)
    values = {name: rng.exponential(5, 200) ** 2 for name in "abc"} | {"net": rng.normal(0, 30, 200)}
    data = panel(values)
    result = quick(data, space=daphne.Space({"forecaster": [daphne.methods.Naive()]}))
    assert "never negative in 3 series" in " ".join(result.notes)
    result.model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    for table in (model.predict(), model.refit(data, executor="inline").predict(), result.backtest):
        least = table.groupby("unique_id")["yhat-lo-95"].min()
        assert least["net"] < -20 and (least[["a", "b", "c"]] == 0).all()
    assert model.predict(panel({"new": values["a"]}))["yhat-lo-95"].min() == 0


def test_series_that_stay_above_zero_by_chance_get_no_floor():
    rng = np.random.default_rng(0)
    values = {name: rng.normal(0, 3, 200) for name in "abcd"}
    data = panel(values | {name: np.abs(values[name]) for name in "ab"})
    model = quick(data, space=daphne.Space({"forecaster": [daphne.methods.Naive()]})).model
    assert (model.predict().groupby("unique_id")["yhat-lo-95"].min() < 0).all()


def test_a_series_on_its_way_down_gets_no_floor_where_others_are_below_zero():
    levels = [np.full(48, -20.0), 100 - 2.0 * np.arange(48), *np.full((6, 48), 60.0)]
    data = panel(dict(enumerate(levels + np.random.default_rng(0).normal(0, 2, (8, 48)))), "MS")
    forecast = daphne.optimize(data, horizon=12, executor="inline").model.predict()
    assert forecast.yhat[forecast.unique_id == 1].iloc[-1] < -5


@pytest.mark.parametrize(("draw", "least", "most"), [(0.5, -1, -0.4), (15, -np.inf, -20)])
def test_bands_stop_just_under_zero_if_the_target_does(draw, least, most):
    rng = np.random.default_rng(0)
    wind = 40 * np.sin(rng.normal(0, 0.3, 1500).cumsum())
    data = frame(np.where(wind > 0, 3 * wind, -draw * rng.random(1500)), "h")
    assert least <= quick(data[:1200], 12).model.backtest(data)["yhat-lo-95"].min() <= most


def test_noise_around_zero_before_a_rise_sets_no_floor():
    mean = np.interp(np.arange(500), [0, 60, 250, 499], [0, 0, 1000, -150])
    data = frame(mean + np.random.default_rng(0).normal(0, 4, 500))
    forecast = daphne.optimize(data[:460], horizon=40, executor="inline").model.predict()
    assert forecast.yhat.iloc[-1] == pytest.approx(-150, abs=50)
