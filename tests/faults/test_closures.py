"""A break that keeps its dates from year to year is no outage, and is forecast."""

import warnings

import numpy as np
import pandas as pd
import pytest

import daphne
from audits import found
from daphne import methods as m
from daphne.methods.features.closures import Closures
from panels import make_panel
from series import frame, panel, quick, seasonal

SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.ETS(), m.SeasonalMean()]})
TRAINED = 930  # days, to late July of the third year


def closed_in(months, rows=1100, freq="D", seed=0):
    data = frame(seasonal(rows, seed=seed), freq)
    return data.assign(y=data.y.where(~data.ds.dt.month.isin(months), 0))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    quick(closed_in([8])[:TRAINED], 21, space=SPACE).model.save(path := tmp_path_factory.mktemp("m") / "m")
    return daphne.load(path)


def test_the_break_and_the_reopening_are_forecast_from_every_origin_with_no_warning(model):
    with warnings.catch_warnings():
        warnings.simplefilter("error", daphne.DaphneWarning)
        backtest = model.backtest(closed_in([8]))
    assert (backtest.yhat[backtest.y == 0] == 0).all()
    assert (backtest.yhat - backtest.y).abs().max() < 6


def test_a_refit_keeps_it_and_says_so(model):
    refitted = model.refit(closed_in([8])[:950], executor="inline")
    forecast = refitted.predict()
    assert (forecast.yhat == 0).tolist() == (forecast.ds.dt.month == 8).tolist()
    assert any("closure from 1 August to 31 August" in note for note in refitted.notes)


def test_a_shop_that_stays_open_this_year_is_believed(model):
    data = pd.concat([closed_in([8])[:TRAINED], closed_in([])[TRAINED:950]])
    assert model.predict(data).yhat.min() > 35


def test_an_outage_at_another_time_is_still_one(model):
    data = closed_in([8])[:1000].copy()
    data.loc[990:, "y"] = 0
    with pytest.warns(daphne.DaphneWarning, match="dropout"):
        assert model.predict(data).yhat.min() > 35


@pytest.mark.parametrize("days", [5, 60])
def test_zeros_of_another_length_turn_out_to_be_an_outage(days):
    y = seasonal(700)
    y[100:130] = y[467 : 467 + days] = 0
    assert found(y[:470]) == [("dropout", 100, 30)]
    assert found(y) == [("dropout", 100, 30), ("dropout", 467, days)]


def test_only_the_series_that_closes_is_closed_over_the_turn_of_the_year():
    data = panel({"stand": closed_in([12, 1], 1050).y, "shop": seasonal(1050)})
    forecast = quick(data, 90, space=SPACE).model.predict()
    expected = (forecast.unique_id == "stand") & forecast.ds.dt.month.isin([12, 1])
    assert (forecast.yhat == 0).tolist() == expected.tolist()


def test_nights_stay_closed_around_a_closure():
    data = closed_in([8], 24 * 975, "h")
    data = data.assign(y=data.y.where(data.ds.dt.hour > 8, 0))
    model = quick(data[: 24 * TRAINED], 24, space=SPACE, season=24).model
    for day in ("2022-08-31", "2022-09-03"):
        forecast = model.predict(data[data.ds <= f"{day} 23:00"])
        assert forecast.yhat[:9].max() < 3
        assert forecast.yhat[9:].min() > 35


@pytest.mark.parametrize("origin", ["2021-08-20", "2021-08-31", "2021-09-03"])
def test_a_second_closure_is_followed_to_its_end(origin):
    data = closed_in([8])
    forecast = quick(data[:500], 21, space=SPACE).model.predict(data[data.ds <= origin])
    is_august = forecast.ds.dt.month == 8
    assert (forecast.yhat[is_august] == 0).all()
    assert (forecast.yhat[~is_august] > 35).all()


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda data: data[data.ds.dt.day_of_week < 5], id="working days"),
        pytest.param(lambda data: data[data.ds.dt.day_of_week < 6], id="no Sundays"),
        pytest.param(
            lambda data: data.assign(y=data.y.where(data.ds.dt.day_of_week < 6)), id="blank Sundays"
        ),
        pytest.param(lambda data: data.assign(y=data.y.where(data.ds != "2021-08-10", 1)), id="a stray sale"),
    ],
)
def test_holes_do_not_hide_a_closure(change):
    result = quick(change(closed_in([8])[:TRAINED]), 28, space=SPACE)
    forecast = result.model.predict()
    assert (forecast.yhat[forecast.ds.between("2022-08-03", "2022-08-28")] == 0).all()
    assert set(result.faults.kind) == {"dropout"}


def test_a_closure_that_was_given_up_stays_so_to_its_last_day(model):
    data = pd.concat([closed_in([8])[:TRAINED], closed_in([])[TRAINED:]])
    backtest = model.backtest(data)
    assert backtest.yhat[backtest.cutoff >= "2022-08-08"].min() > 35


def test_a_closure_is_no_trend_into_the_floor(model):
    with warnings.catch_warnings():
        warnings.simplefilter("error", daphne.DaphneWarning)
        for rows in range(TRAINED, TRAINED + 7):
            assert model.predict(closed_in([8])[:rows]).yhat.iloc[-1] == 0


def test_heating_is_off_in_summer_whatever_the_dates():
    rng, days = np.random.default_rng(0), np.arange(1100)
    cold = 60 * np.cos(2 * np.pi * days / 365) + np.convolve(rng.normal(0, 12, 1109), np.ones(10), "valid")
    later = [
        fault for fault in found(np.maximum(cold + 25, 0).round()) if fault[0] == "dropout" and fault[1] > 400
    ]
    assert sum(rows for *_, rows in later) < 20


@pytest.mark.parametrize("last_year", [np.nan, 0.0])
def test_a_long_weekend_is_not_the_return_of_last_year_s_break(last_year):
    data = frame(seasonal(460) * (np.arange(460) % 7 < 5))
    data.loc[80:140, "y"], data.loc[452:455, "y"] = last_year, 0
    assert quick(data[:440], space=SPACE).model.predict(data[:456]).yhat.max() > 35


@pytest.mark.parametrize("last_year", [np.nan, 0.0])
def test_a_discontinued_product_does_not_return_when_last_year_s_break_ended(last_year):
    data = frame(seasonal(600))
    data.loc[200:230, "y"], data.loc[520:, "y"] = last_year, 0
    assert quick(data[:500], space=SPACE).model.predict(data[:595]).yhat.max() < 5


def test_blank_days_between_dark_nights_are_no_closure():
    hours = np.arange(24 * 500)
    y = np.where(hours % 24 < 12, 0, np.where(np.isin(hours // 24 % 365, range(100, 112)), np.nan, 50))
    assert not len(Closures.find(make_panel(y, period_seconds=3600.0)).ids)


def test_hours_close_too():
    forecast = quick(closed_in([8], 24 * 935, "h"), 96, space=SPACE).model.predict()
    assert (forecast.yhat == 0).tolist() == (forecast.ds.dt.month == 8).tolist()


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 1.0])
def test_sparse_demand_has_no_closures(rate):
    assert not Closures.find(make_panel(*np.random.default_rng(0).poisson(rate, (300, 1100)))).recurs.any()


@pytest.mark.parametrize(
    "zeros",
    [
        pytest.param([(0, 900)], id="a late launch"),
        pytest.param([(800, 830)], id="once"),
        pytest.param([(435, 450), (520, 540), (640, 655), (800, 815), (950, 970)], id="stock-outs"),
        pytest.param([(100, 130), (465, 495)], id="given up"),
        pytest.param([(435, 465), (800, 900)], id="another length"),
    ],
)
def test_other_runs_of_zeros_are_none(zeros):
    y = seasonal(1100)
    for start, stop in zeros:
        y[start:stop] = 0
    assert not Closures.find(make_panel(y)).recurs.any()
