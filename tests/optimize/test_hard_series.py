"""Awkward values and covariates, through the default space."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import DaphneWarning, DataError
from series import frame, panel, quick, seasonal


def default(data, horizon=7, **options):
    return quick(data, horizon, space="default", **{"max_evals": 14} | options)


def test_a_forecast_follows_the_last_row_when_the_last_targets_are_empty():
    data = frame(seasonal(200))
    data.loc[195:, "y"] = np.nan
    forecast = default(data).model.predict()
    assert forecast.ds[0] == data.ds.iloc[-1] + pd.Timedelta("1D")
    np.testing.assert_allclose(forecast.yhat, seasonal(207, noise=0)[-7:], atol=2.5)


@pytest.mark.parametrize("value", [7.0, 0.0, -3.0])
def test_a_constant_is_forecast_as_itself(value):
    forecast = default(frame(np.full(30, value))).model.predict()
    np.testing.assert_allclose(forecast.drop(columns="ds"), value, atol=1e-6)


@pytest.mark.parametrize("week", [3, 70, 128])
def test_one_sale_among_zeros(week):
    y = np.zeros(130)
    y[week] = 1
    forecast = default(frame(y, "W"), 4).model.predict()
    assert forecast.yhat.between(0, 0.3).all()
    assert np.isfinite(forecast["yhat-hi-95"]).all()


def test_falling_sales_stay_at_zero_unless_the_bound_is_lifted():
    data = frame(np.linspace(200, 3, 150) + np.random.default_rng(0).normal(0, 0.5, 150))
    assert default(data, 20).model.predict().drop(columns="ds").min().min() == 0
    assert default(data, 20, bounds=(None, None)).model.predict().yhat.min() < -10
    assert default(data, 20, bounds=(2, 300)).model.predict().drop(columns="ds").min().min() == 2


@pytest.mark.parametrize("factor", [1e6, 1e-6])
def test_a_scaled_series_gives_a_scaled_forecast(factor):
    y = seasonal(250) + np.arange(250) / 20
    plain, scaled = (default(frame(y * by)).model.predict().drop(columns="ds") for by in (1, factor))
    np.testing.assert_allclose(scaled / factor, plain, rtol=2e-3)


def test_a_random_walk_has_no_season_and_no_real_gain():
    result = default(frame(100 + np.random.default_rng(4).normal(size=1000).cumsum()), 3)
    assert "Found no season shorter than a year." in result.notes
    assert 0.93 < result.holdout.loc["model", "relative"] < 1.1


def test_two_rows_say_how_many_are_needed():
    with pytest.raises(DataError, match="at least 3 rows"):
        default(frame(seasonal(2)), 12, freq="D")


@pytest.mark.parametrize(("rows", "horizon"), [(3, 1), (4, 2), (5, 12), (9, 3)])
def test_a_few_values_get_a_simple_forecast_and_a_warning(rows, horizon):
    with pytest.warns(DaphneWarning, match="very few"):
        result = default(frame(100 + 10.0 * np.arange(rows), "YS"), horizon)
    assert "failed" not in set(result.leaderboard.status)
    last = 90 + 10 * rows
    assert result.model.predict(level=()).yhat.between(last - 10, last + 11 * horizon).all()


@pytest.mark.parametrize(("rows", "horizon"), [(10, 1), (12, 12), (24, 12), (36, 12)])
def test_short_series_still_get_widening_bands(rows, horizon):
    result = default(frame(seasonal(rows, 12), "MS", "2020-01-01"), horizon)
    assert not any("too few" in str(error) for error in result.leaderboard.error)
    forecast = result.model.predict()
    assert len(forecast) == horizon
    assert (forecast["yhat-hi-80"] > forecast["yhat-lo-80"]).all()
    assert forecast.yhat.between(0, 100).all()


def test_the_baseline_is_the_better_naive_and_is_named_for_what_it_is():
    walk = frame(100 + np.random.default_rng(0).normal(size=300).cumsum())
    assert quick(walk, 1).holdout.index.tolist() == ["model", "naive", "seasonal naive"]
    holdout = quick(frame(seasonal(200, noise=0)), season=1).holdout
    assert holdout.index[1] == "seasonal naive"
    assert holdout.loc["seasonal naive", "mae"] == pytest.approx(0, abs=1e-9)


def test_sparse_demand_is_forecast_by_its_expected_value_unless_a_metric_is_given():
    rng = np.random.default_rng(0)
    data = panel({name: rng.poisson(0.4, 200) for name in "abcd"})
    result = quick(data)
    assert result.model.predict().yhat.mean() == pytest.approx(0.4, rel=0.2)
    assert any("expected value" in note for note in result.notes)
    assert quick(data, metric="mase").model.predict().yhat.mean() < 0.3


def test_a_copy_of_the_target_is_past_only_and_so_no_help():
    rng = np.random.default_rng(0)
    data = frame(seasonal(500, noise=3))
    errors = [
        default(table, 1).holdout.loc["model", "mae"]
        for table in (data, data.assign(copy=data.y + rng.normal(0, 0.1, 500)))
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.06)


def test_useless_columns_do_no_harm():
    rng = np.random.default_rng(0)
    data, noise = frame(seasonal(400)), rng.normal(size=400)
    cluttered = data.assign(
        late_flag=np.arange(400) > 300,
        twin=noise,
        other_twin=noise,
        empty=np.nan,
        row=np.arange(400),
        remark=[f"remark {number}" for number in rng.permutation(400)],
    )
    plain, result = default(data), default(cluttered)
    assert "failed" not in set(result.leaderboard.status)
    assert result.holdout.loc["model", "mae"] < 1.05 * plain.holdout.loc["model", "mae"]


@pytest.fixture(scope="module")
def sheet():
    rng = np.random.default_rng(0)
    temp, sky = rng.normal(15, 5, 448), rng.choice(["sun", "rain"], 448)
    y = seasonal(448) + 2 * temp + 10 * (sky == "sun")
    data = frame(np.where(np.arange(448) < 400, y, np.nan), temp=temp, sky=sky)
    return data, y[400:], default(data, 48, known=["temp", "sky"], max_evals=6)


def test_trailing_rows_with_only_known_columns_are_the_future(sheet):
    data, truth, result = sheet
    forecast = result.model.predict()
    assert forecast.ds.tolist() == data.ds.tail(48).tolist()
    assert np.abs(forecast.yhat - truth).mean() < 2
    assert any("perfect forecast" in note for note in result.notes)


def test_a_missing_future_names_the_column_and_the_date(sheet):
    data, _, result = sheet
    with pytest.raises(DataError, match=rf"'temp'.*{data.ds[430]:%Y-%m-%d}"):
        result.model.predict(future=data[400:430].drop(columns="y"))


def test_a_category_first_seen_in_the_future_warns(sheet):
    data, _, result = sheet
    with pytest.warns(DaphneWarning, match="snow"):
        forecast = result.model.predict(
            future=data[400:].drop(columns="y").replace({"sky": {"rain": "snow"}})
        )
    assert np.isfinite(forecast.yhat).all()


def test_a_new_product_gets_a_named_fallback_and_harms_no_other():
    values = {f"p{i}": seasonal(160, 13, seed=i, level=40 + 10 * i) for i in range(12)}
    old = panel(values, "W")
    new = frame(np.full(10, 900.0), "W", old.ds.iloc[-10]).assign(unique_id="new")
    plain, result = (quick(data, 4) for data in (old, pd.concat([old, new])))
    assert any("'new'" in note and "a simple one" in note for note in result.notes)
    assert result.model.members.query("unique_id == 'new'").chain.tolist() == ["fallback: seasonal-naive"]
    with pytest.warns(DaphneWarning, match="'new'"):
        forecast = result.model.predict()
    np.testing.assert_allclose(forecast.query("unique_id == 'new'").yhat, 900)
    np.testing.assert_allclose(forecast.query("unique_id != 'new'").yhat, plain.model.predict().yhat, atol=1)


def test_each_series_is_forecast_from_its_own_end_and_own_values():
    data = panel({"a": seasonal(120), "b": seasonal(200, level=500), "c": seasonal(300, level=5000)})
    model = default(data).model
    forecast = model.predict()
    assert (forecast.groupby("unique_id").ds.min() - data.groupby("unique_id").ds.max() == "1D").all()
    alone = model.predict(data.query("unique_id == 'b'"))
    np.testing.assert_allclose(alone.iloc[:, 2:], forecast.query("unique_id == 'b'").iloc[:, 2:], rtol=1e-9)


def test_a_series_first_seen_at_predict_uses_the_pooled_model():
    model = default(panel({name: seasonal(200, seed=seed) for seed, name in enumerate("abc")})).model
    forecast = model.predict(panel({"z": seasonal(200, seed=9, level=300)}))
    np.testing.assert_allclose(forecast.yhat, seasonal(207, noise=0, level=300)[-7:], atol=2)
    assert ((forecast["yhat-hi-80"] - forecast["yhat-lo-80"]).between(1, 8)).all()


def test_keys_of_several_columns_and_static_attributes():
    data = panel({name: seasonal(150, seed=seed) for seed, name in enumerate(["n1", "n2", "s1", "s2"])})
    data = data.assign(region=data.unique_id.str[0], shop=data.unique_id.str[1].astype(int))
    data = data.assign(area=data.shop * 100.0).drop(columns="unique_id")
    forecast = quick(data, series=["region", "shop"], static=["area"]).model.predict()
    assert list(forecast)[:4] == ["region", "shop", "ds", "yhat"]
    assert len(forecast.drop_duplicates(["region", "shop"])) == 4


def test_holidays_are_learned_and_need_no_future():
    import holidays

    data = frame(seasonal(1450), start="2019-01-01")
    data["y"] -= 25 * np.array([day in holidays.country_holidays("GB") for day in data.ds])
    forecast = quick(data, holidays="GB", max_evals=2).model.predict().set_index("ds").yhat
    assert forecast["2022-12-25"] < 38 < forecast["2022-12-22"]


def test_wind_direction_is_treated_as_an_angle():
    wind = np.random.default_rng(0).uniform(0, 360, 600)
    data = frame(50 + 10 * np.cos(np.radians(np.roll(wind, 1))) + seasonal(600, level=0) / 8, wind=wind)
    result = quick(data, 1, space=daphne.Space.named("default").pin("forecaster", "ridge"), max_evals=1)
    assert result.holdout.loc["model", "mae"] < 1
    assert any("'wind'" in note and "angle" in note for note in result.notes)


def test_a_gap_skips_periods():
    data = frame(seasonal(300))
    forecast = quick(data, 3, gap=2).model.predict()
    assert forecast.ds.tolist() == list(data.ds.iloc[-1] + pd.to_timedelta([3, 4, 5], "D"))
    np.testing.assert_allclose(forecast.yhat, seasonal(305, noise=0)[-3:], atol=1.5)


@pytest.mark.parametrize("rows", [32, 40, 48, 50])
def test_two_days_of_a_meter_get_a_straight_line_with_narrow_bands(rows):
    y = 5e4 + np.random.default_rng(rows).normal(10, 1, rows + 24).cumsum()
    data = pd.DataFrame({"ds": pd.date_range("2023-01-02", periods=rows, freq="h"), "y": y[:rows]})
    forecast = daphne.optimize(data, horizon=24, executor="inline").model.predict()
    np.testing.assert_allclose(forecast.yhat, y[rows:], atol=25)
    assert (forecast["yhat-hi-95"] - forecast["yhat-lo-95"]).max() < 150
