"""Slow items as they really sell: with returns, in packs, in one season, lately launched or discontinued."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.data.build import build_dataset
from daphne.serving.guard import guarded_panel
from panels import make_panel
from series import frame, panel, quick

RNG = np.random.default_rng


def fit(data, horizon):
    return daphne.optimize(data, horizon=horizon, effort="fast", executor="inline")


def totals(forecast):
    return forecast.groupby("unique_id").yhat.sum()


def test_a_return_does_not_turn_the_forecast_into_a_median():
    sales = RNG(0).poisson(0.3, (10, 500))
    sales[:, 100] = -1
    assert totals(fit(panel(dict(enumerate(sales))), 28).model.predict()).mean() == pytest.approx(
        8.4, rel=0.15
    )


def test_a_flow_of_both_signs_is_no_demand():
    flow = RNG(0).choice([-5, 0, 0, 0, 6], 400)
    assert "often zero" not in " ".join(quick(frame(flow)).notes)


def test_a_first_off_season_is_no_outage():
    days = pd.date_range("2021-01-01", "2023-10-31")
    result = daphne.optimize(
        pd.DataFrame({"ds": days, "y": RNG(0).poisson(4.0 * (days.month >= 11))}),
        horizon=28,
        executor="inline",
    )
    assert result.faults.empty
    assert result.model.predict().yhat.sum() == pytest.approx(112, rel=0.35)


def test_months_of_zeros_are_believed_within_a_few():
    y = np.append(np.full(30, 8.0), np.zeros(8))
    cleaned = m.DropZeroRuns().fit_transform(make_panel(y, period_seconds=30.44 * 86_400)).y
    np.testing.assert_array_equal(cleaned[30:], [np.nan] * 3 + [0] * 5)


@pytest.fixture(scope="module")
def shelf():
    rates = np.full((20, 170), 0.5)
    rates[0], rates[1] = 4.0 * (np.arange(170) >= 150), 4.0 * (np.arange(170) < 150)
    data = panel(dict(enumerate(RNG(0).poisson(rates))), "W")
    return data, fit(data.groupby("unique_id").head(140), 8).model


def test_a_launch_and_an_end_among_slow_items_are_followed(shelf):
    data, model = shelf
    forecast = totals(model.predict(data))
    assert forecast[0] == pytest.approx(32, rel=0.25)
    assert forecast[1] == 0


def test_a_backtest_follows_a_launch_when_predict_does(shelf):
    data, model = shelf
    backtest = model.backtest(data, step=1)
    for rows in (150, 152, 153, 160):
        history = data.groupby("unique_id").head(rows)
        expected = backtest[backtest.cutoff == history.ds.max()]
        np.testing.assert_allclose(model.predict(history).yhat, expected.yhat, atol=1e-6)


def test_a_lone_launch_has_a_total_that_adds_up():
    model = fit(frame(np.append(np.zeros(120), RNG(1).poisson(2, 20)), "W"), 13).model
    assert model.predict(total=True).yhat[0] == pytest.approx(26, rel=0.35)


def test_quantiles_come_in_whole_packs():
    model = fit(panel(dict(enumerate(12 * RNG(0).poisson(0.2, (10, 140)))), "W"), 4).model
    forecast = model.predict(quantiles=[0.95], above=[5, 12])
    assert (forecast["yhat-q-0.95"] % 12 == 0).all() and forecast["yhat-q-0.95"].median() == 12
    assert forecast["p-above-5"].mean() == pytest.approx(0.18, abs=0.05)
    assert forecast["p-above-12"].mean() < 0.05


def test_a_list_of_sales_is_warned_of():
    data = frame(RNG(0).poisson(0.3, 400))
    with pytest.warns(daphne.DaphneWarning, match="absent='zero'"):
        quick(data[data.y > 0])


def test_a_season_that_comes_back_is_no_launch():
    days = pd.date_range("2020-01-01", "2023-12-20")
    data = pd.DataFrame({"ds": days, "y": RNG(0).poisson(8.0 * (days.month == 12))})
    state = fit(data[:-60], 28).model.state
    assert not np.isnan(guarded_panel(state, build_dataset(data)).y[:-28]).any()


def test_a_return_leaves_the_floor_at_zero():
    sales = RNG(0).poisson(0.3, (4, 400))
    sales[0, 100] = -1
    model = fit(panel(dict(enumerate(sales))), 7).model
    assert model.state.predictor.bounds[0] == 0 and "only by some returns" in " ".join(model.notes)
