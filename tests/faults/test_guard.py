"""Forecasts, backtests and refits from a history with faults."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.cli import main
from series import frame, panel, quick, seasonal

ROWS, TRAINED = 420, 300
RIDGE = daphne.Space({"level": [m.Anchor()], "forecaster": [m.Ridge()]}, table=m.Signals())
TEMP = seasonal(ROWS, 30, seed=1, level=15)
CLEAN = frame(seasonal(ROWS) + TEMP / 2, temp=TEMP)
HISTORY, FUTURE = CLEAN[:-7], CLEAN[-7:][["ds", "temp"]]


@pytest.fixture(scope="module")
def model():
    return quick(CLEAN[:TRAINED], known=["temp"], space=RIDGE).model


def ending(rows, change):
    y = HISTORY.y.to_numpy(copy=True)
    y[-rows:] = change(y[-rows:])
    return HISTORY.assign(y=y)


def silently(function, *arguments, **options):
    with warnings.catch_warnings(action="error", category=daphne.DaphneWarning):
        return function(*arguments, **options)


@pytest.mark.parametrize(
    ("history", "words"),
    [
        (ending(1, lambda y: 0), "'y' has a dropout at 2021-02-21"),
        (ending(9, lambda y: 0), "a dropout from 2021-02-13 to 2021-02-21"),
        (ending(1, lambda y: 12 * y), "a spike"),
        (ending(4, lambda y: 4321), "a missing-value code"),
        (ending(8, lambda y: y[0]), "a stuck value"),
        (ending(3, lambda y: [0, 0, y.sum()]), "a backlog"),
        (ending(5, lambda y: y * 1000), "a change of unit .* multiplied by 0.001"),
        (ending(60, lambda y: y / 1000), "a change of unit .* multiplied by 1000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_first_seen_at_predict_is_repaired_and_named(model, history, words):
    with pytest.warns(daphne.DaphneWarning, match=words):
        forecast = model.predict(history, FUTURE)
    assert forecast.yhat.mean() == pytest.approx(
        silently(model.predict, HISTORY, FUTURE).yhat.mean(), rel=0.05
    )


def test_a_repair_widens_the_bands():
    walk = frame(500 + np.random.default_rng(0).normal(size=ROWS).cumsum())
    model, broken = quick(walk[:TRAINED], space=RIDGE).model, walk.assign(y=walk.y.where(walk.index < 410, 0))
    with pytest.warns(daphne.DaphneWarning, match="dropout"):
        repaired = model.predict(broken)
    clean = model.predict(walk)
    assert np.ptp(repaired.filter(like="-80").iloc[0]) > 1.5 * np.ptp(clean.filter(like="-80").iloc[0])


def test_a_known_covariate_in_another_unit_is_named(model):
    with pytest.warns(daphne.DaphneWarning, match="'temp' is .* far outside its range in training"):
        model.predict(HISTORY, FUTURE.assign(temp=1.8 * FUTURE.temp + 32))


@pytest.mark.parametrize("factor", [1.5, 0.5, 3])
def test_a_new_level_is_followed_within_a_week_and_is_no_fault(factor):
    data = frame(seasonal(ROWS) * np.where(np.arange(ROWS) >= ROWS - 8, factor, 1))
    forecast = silently(quick(data[:TRAINED], space=RIDGE).model.predict, data)
    assert forecast.yhat.mean() == pytest.approx(factor * 50, rel=0.05)


def dirty():
    y, temp = CLEAN.y.to_numpy(copy=True), TEMP.copy()
    y[305], y[312:318], y[322:325], y[328:333] = 400, y[312], [0, 0, 170], 1000 * y[328:333]
    y[340:362] *= 0.3
    y[395:] *= 1.6
    temp[384:387] = 0
    return CLEAN.assign(y=y, temp=temp)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_backtest_knows_at_each_origin_what_predict_would(model):
    data = dirty()
    backtest = model.backtest(data, step=2)
    for cutoff, rows in backtest.groupby("cutoff"):
        forecast = model.predict(data[data.ds <= cutoff], data[["ds", "temp"]])
        np.testing.assert_allclose(
            forecast.iloc[:, 1:], rows[forecast.columns[1:]], rtol=1e-9, err_msg=str(cutoff)
        )


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_hierarchy_is_backtested_as_it_is_predicted():
    data = panel({"a": dirty().y[:340], "b": seasonal(340, seed=3), "c": seasonal(340, seed=4)})
    model = quick(data[data.ds < CLEAN.ds[TRAINED]], 2, space=RIDGE, hierarchy=[[]]).model
    for cutoff, rows in model.backtest(data, step=4).groupby("cutoff"):
        np.testing.assert_allclose(model.predict(data[data.ds <= cutoff]).yhat, rows.yhat, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_the_stored_history_reaches_back_before_a_long_fault(tmp_path):
    y = seasonal(2400, 24)
    y[700:2390] *= 1000
    y[2300] = 0
    data = frame(y, "h")
    quick(data, space=RIDGE).model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    pd.testing.assert_frame_equal(model.predict(), model.predict(data), check_exact=True)
    assert model.predict().yhat.mean() == pytest.approx(50_000, rel=0.2)


def test_a_backtest_and_a_refit_warn(model):
    with pytest.warns(daphne.DaphneWarning, match="more faults"):
        model.backtest(dirty().assign(temp=TEMP), step=20)
    with pytest.warns(daphne.DaphneWarning, match="a dropout"):
        refitted = model.refit(ending(2, lambda y: 0), future=FUTURE, executor="inline")
    assert any("dropout 2" in note for note in refitted.notes)


def test_a_warning_names_the_series_even_a_new_one():
    data = panel({name: seasonal(120, seed=seed) for seed, name in enumerate("abc")})
    model = quick(data[data.unique_id != "c"], space=RIDGE).model
    data = data.assign(y=data.y.where((data.index < 119) | (data.unique_id != "c"), 0))
    with pytest.warns(daphne.DaphneWarning, match="'y' of series 'c' has a dropout"):
        assert model.predict(data).yhat.min() > 35


def test_repair_false_takes_the_data_as_it_is():
    data = ending(1, lambda y: 12 * y)[["ds", "y"]]
    result = quick(data, space=daphne.Space({"forecaster": ["naive"]}), repair=False)
    assert result.faults.empty
    again = daphne.fit(data, result.model.spec, executor="inline")
    assert silently(again.predict).yhat[0] == data.y.iloc[-1]


def test_a_model_of_format_1_warns_and_gains_repairs_at_a_refit():
    folder = Path(__file__).parents[1] / "fixtures" / "released-1" / "panel"
    model, data = daphne.load(folder / "model.daphne"), pd.read_csv(folder / "history.csv.gz")
    target = model.state.history.schema.target
    broken = data.assign(**{target: data[target].where(data.index < len(data) - 1, 1e4 * data[target].max())})
    with pytest.warns(daphne.DaphneWarning, match="a spike .* refit it"):
        assert not model.predict(broken).equals(model.predict(data))
    with pytest.warns(daphne.DaphneWarning, match="a spike .* removed"):
        forecast = model.refit(data, executor="inline").predict(broken)
    assert forecast.yhat.max() < 2 * data[target].max()


def test_clean_names_each_fault_and_repairs_it(model, tmp_path):
    data = dirty()
    table = model.clean(data)
    assert table["y-fault"][[304, 305, 313, 323, 330, 350, 400]].tolist() == [
        *("", "spike", "stuck", "backlog", "unit", "slump", "")
    ]
    assert table["temp-fault"][385] == "dropout"
    assert table["y-removed"][[305, 350]].all()
    assert table["y-changed"][330]
    np.testing.assert_allclose(table.y[:340], CLEAN.y[:340], rtol=0.2)
    model.save(tmp_path / "model")
    data.to_csv(tmp_path / "feed.csv", index=False)
    assert (
        main(
            [
                "clean",
                *(str(tmp_path / name) for name in ("model", "feed.csv")),
                "--out",
                str(tmp_path / "c.csv"),
            ]
        )
        == 0
    )
    assert pd.read_csv(tmp_path / "c.csv")["y-fault"].fillna("").tolist() == table["y-fault"].tolist()


def meter(resets, rows=ROWS):
    readings = seasonal(rows).cumsum()
    for row in resets:
        readings[row:] -= readings[row] - 20
    return frame(readings)


@pytest.mark.parametrize("resets", [[90, 170, 285, 410], [410]])
def test_a_meter_counts_on_from_its_last_reading(resets):
    data = meter(resets)
    result = quick(
        data[:TRAINED], space=daphne.Space({"totals": ["none", "increments"], "forecaster": ["ets"]})
    )
    assert result.leaderboard.totals.tolist() == ["increments"]
    assert result.faults.kind.tolist() == ["reset"] * (len(resets) - 1)
    assert result.holdout.mae["model"] < 5
    with pytest.warns(daphne.DaphneWarning, match="a reset of the meter") as caught:
        forecast = result.model.predict(data[:-7])
    assert len(caught) == 1
    np.testing.assert_allclose(forecast.yhat, data.y[-7:], atol=10)


METER = daphne.Space({"meter": ["increments", "none"], "forecaster": ["ets"]})


@pytest.mark.parametrize("row", [280, TRAINED - 1])
def test_a_meter_s_dropped_digit_is_no_reset(row):
    data = meter([90])
    data.loc[row, "y"] /= 10
    result = quick(data[:TRAINED], space=METER)
    assert result.faults.kind.tolist() == ["reset", "dip"]
    assert result.holdout.mae["model"] < 5
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_allclose(result.model.predict().yhat, data.y[TRAINED : TRAINED + 7], atol=15)


@pytest.mark.parametrize("factor", [1000, 10, 0.001])
def test_a_meter_s_new_unit_is_no_reset(factor):
    data = meter([90, 170])
    model, changed = quick(data[:TRAINED], space=METER).model, data.y * np.where(data.index < 408, 1, factor)
    with pytest.warns(daphne.DaphneWarning, match="a change of unit"):
        forecast = model.predict(data.assign(y=changed)[:-7])
    np.testing.assert_allclose(forecast.yhat, data.y[-7:], atol=10)


def test_a_meter_s_leap_by_no_unit_s_factor_warns():
    data = meter([90])
    with pytest.warns(daphne.DaphneWarning, match="Check its unit"):
        quick(data[:TRAINED], space=METER).model.predict(
            data.assign(y=data.y.where(data.index < 410, 7 * data.y))
        )


def test_a_new_meter_that_starts_far_from_zero_is_believed_at_its_second_reading():
    data = meter([90])
    data.loc[410:, "y"] -= data.y[410] - 3000
    with pytest.warns(daphne.DaphneWarning, match="a reset of the meter"):
        forecast = quick(data[:TRAINED], space=METER).model.predict(data[:412])
    np.testing.assert_allclose(forecast.yhat, data.y[412:419], atol=10)


def test_a_total_that_is_reset_each_month_is_a_season():
    result = quick(
        meter(range(30, ROWS, 30)),
        space=METER,
    )
    assert result.faults.empty
    assert str(result.best) == "ets"


def test_a_slump_that_fills_the_validation_rows_has_to_serve():
    y = seasonal(1200)
    y[810:1004] *= 0.3
    result = quick(frame(y), space=RIDGE, validation=daphne.Split(0.8))
    assert result.faults.empty


def test_a_meter_s_wild_fall_is_believed_at_the_second_reading():
    data = meter([])
    model, moved = (
        quick(data[:TRAINED], space=METER).model,
        data.assign(y=data.y - 4000 * (data.index >= 400)),
    )
    with pytest.warns(daphne.DaphneWarning, match="a dip"):
        np.testing.assert_allclose(model.predict(moved[:401]).yhat, data.y[401:408], atol=20)
    with pytest.warns(daphne.DaphneWarning, match="a reset"):
        np.testing.assert_allclose(model.predict(moved[:402]).yhat, moved.y[402:409], atol=20)
