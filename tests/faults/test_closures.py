"""A break that keeps its dates from year to year is no outage, and is forecast."""

import warnings

import numpy as np
import pandas as pd
import pytest

import daphne
from audits import found
from daphne import methods as m
from daphne.methods.features.closures import find_closures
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


def test_hours_close_too():
    forecast = quick(closed_in([8], 24 * 935, "h"), 96, space=SPACE).model.predict()
    assert (forecast.yhat == 0).tolist() == (forecast.ds.dt.month == 8).tolist()


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 1.0])
def test_sparse_demand_has_no_closures(rate):
    assert not len(find_closures(make_panel(*np.random.default_rng(0).poisson(rate, (300, 1100)))))


@pytest.mark.parametrize(
    "zeros",
    [
        pytest.param([(0, 900)], id="a late launch"),
        pytest.param([(800, 830)], id="once"),
        pytest.param([(100, 130), (465, 495)], id="given up"),
        pytest.param([(435, 465), (800, 900)], id="another length"),
    ],
)
def test_other_runs_of_zeros_are_none(zeros):
    y = seasonal(1100)
    for start, stop in zeros:
        y[start:stop] = 0
    assert not len(find_closures(make_panel(y)))
