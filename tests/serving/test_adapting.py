"""An ensemble follows the errors that it has made since its fit."""

from dataclasses import replace

import numpy as np
import pytest

import daphne
from daphne import methods as m
from daphne.serving.blend import Blend
from panels import make_panel
from series import frame, quick, seasonal

SPACE = daphne.Space({"forecaster": [m.SeasonalMean(cycles=20), m.Tracker()]})
# The rise is gradual, so that it is no fault and no sudden shift, which the audit would handle.
Y = seasonal(460) + np.clip(np.arange(460) - 400, 0, 30)


@pytest.fixture(scope="module")
def model():
    return quick(frame(Y[:400]), space=SPACE).model


def without_agility(model):
    predictor = model.state.predictor
    return daphne.Model(
        replace(model.state, predictor=replace(predictor, blend=Blend(predictor.blend.shares)))
    )


def test_weights_move_to_the_member_that_follows_a_level_shift(model):
    errors = [
        np.abs(each.predict(frame(Y[:445])).yhat - Y[445:452]).mean()
        for each in (model, without_agility(model))
    ]
    assert errors[0] < 3 < 15 < errors[1]


def test_rows_that_were_trained_on_sway_nothing(model):
    np.testing.assert_allclose(model.predict().yhat, without_agility(model).predict().yhat)


@pytest.mark.parametrize("step", [1, 5])
def test_a_backtest_equals_predict_and_so_sees_no_later_row(model, step):
    backtest = model.backtest(frame(Y), step)
    for cutoff in backtest.cutoff.unique()[:: 10 // step]:
        forecast = model.predict(frame(Y).query("ds <= @cutoff")).drop(columns="ds")
        np.testing.assert_allclose(
            backtest.loc[backtest.cutoff == cutoff, list(forecast)], forecast, rtol=1e-9
        )


def test_a_file_a_spec_and_a_refit_keep_adapting(model, tmp_path):
    model.save(tmp_path / "model")
    data, inline = frame(Y[:400]), {"executor": "inline"}
    for twin in (
        daphne.load(tmp_path / "model"),
        daphne.fit(data, model.spec, **inline),
        model.refit(data, **inline),
    ):
        np.testing.assert_allclose(twin.predict(frame(Y[:445])).yhat, model.predict(frame(Y[:445])).yhat)


def test_the_holdout_scores_what_a_model_fitted_before_it_would_do():
    result = quick(frame(Y), space=SPACE, holdout=60)
    earlier = daphne.fit(frame(Y[:400]), result.model.spec, executor="inline").state
    predictor = replace(
        earlier.predictor, blend=result._evidence.holdout_blend, scales=result._evidence.task.scales
    )
    served = daphne.Model(replace(earlier, predictor=predictor)).backtest(frame(Y))
    both = result.backtest.merge(served, on=["cutoff", "ds"])
    assert len(both) == len(result.backtest)
    np.testing.assert_allclose(both.yhat_x, both.yhat_y, rtol=1e-6)


@pytest.mark.parametrize(("miss", "shift"), [(1.0, 0), (14.0, 9), (-14.0, -9)])
def test_the_level_follows_a_large_miss_that_all_members_keep_making(miss, shift):
    blend = Blend(np.array([0.5, 0.5]), agility=6.0, lookbacks=(1, 3), usual_error=1.0)
    origins = np.arange(5, 10)
    _, shifts = blend.mix(make_panel(np.full(12, miss)), origins, np.zeros((2, 5, 1)), np.ones(5))
    assert shifts.tolist() == [0, 0, 0, shift, shift]


@pytest.mark.parametrize("rows_since", [12, 36])
def test_a_band_allows_for_a_fresh_level_in_fine_data(rows_since):
    y = seasonal(12 * 288, 288, noise=2)
    model = quick(frame(y[: 9 * 288], "5min"), 72).model
    y[-72 - rows_since :] += 35
    forecast = model.predict(frame(y[:-72], "5min"))
    assert (y[-72:] < forecast["yhat-hi-95"]).mean() > 0.9


def test_a_spike_that_has_passed_does_not_move_the_level():
    y = np.zeros(30)
    y[21] = 1000
    blend = Blend(np.array([0.5, 0.5]), agility=6.0, lookbacks=(3, 5, 8), usual_error=1.0)
    _, shifts = blend.mix(make_panel(y, horizon=8), np.arange(10, 22), np.zeros((2, 12, 8)), np.ones(12))
    assert not shifts.any()


def test_the_level_follows_no_burst_that_has_just_ended():
    blend = Blend(np.array([0.5, 0.5]), agility=6.0, lookbacks=(3, 6), usual_error=1.0)
    y = np.r_[np.full(10, 14.0), np.zeros(8)]
    _, shifts = blend.mix(make_panel(y, horizon=6), np.arange(11), np.zeros((2, 11, 6)), np.ones(11))
    assert shifts[-2:].tolist() == [9, 0]
