"""A price that exists only where something was sold must not give the sales away."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.cli import main
from daphne.data.build import build_dataset
from series import panel, quick

TREES = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.Boosting()]}, table=m.Signals())


def sales(blank):
    y = np.random.default_rng(0).poisson(0.8, (12, 108))
    price = np.where(y > 0, 2.99 + np.arange(12)[:, None], blank)
    price[:, -4:] = 2.99 + np.arange(12)[:, None]
    data = panel(dict(enumerate(y)), "W-MON").assign(price=price.ravel())
    is_ahead = data.ds > data.ds.unique()[-5]
    return data[~is_ahead], data[is_ahead].drop(columns="y")


@pytest.mark.parametrize("blank", [np.nan, 0])
def test_slow_sellers_are_forecast_at_their_demand(blank, tmp_path):
    history, plan = sales(blank)
    result = quick(history, 4, known="price", space=TREES, metric="rmsse")
    assert any("would give the sales away" in note for note in result.notes)
    result.model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    forecast = model.predict(future=plan).yhat
    assert forecast.mean() == pytest.approx(0.8, rel=0.2)
    np.testing.assert_allclose(model.predict(history, future=plan).yhat, forecast)
    assert model.refit(history).predict(future=plan).yhat.mean() == pytest.approx(0.8, rel=0.2)


def test_a_list_of_sales_has_its_prices_carried_too():
    history, _ = sales(np.nan)
    dataset = build_dataset(history[history.y > 0], known=["price"], absent="zero")
    assert dataset.schema.reading.carried == {"price": [0, 0]}


@pytest.mark.parametrize("least", [0, 1])
def test_opening_hours_stay_zero_on_closed_days(least):
    rng = np.random.default_rng(1)
    hours = np.where(rng.random((6, 300)) < 0.3, 0, 8.0)
    y = rng.poisson(hours * 0.3) + least * (hours > 0)
    data = panel(dict(enumerate(y))).assign(hours=hours.ravel())
    assert not build_dataset(data, known=["hours"]).schema.reading.carried


def test_an_average_price_that_wavers_with_each_sale_does_not_give_it_away():
    history, plan = sales(np.nan)
    history = history.assign(price=history.price * np.random.default_rng(2).uniform(0.98, 1.02, len(history)))
    model = quick(history, 4, known="price", space=TREES, metric="rmsse").model
    plan = plan.assign(price=plan.unique_id.map(history.groupby("unique_id").price.last()))
    assert model.predict(future=plan).yhat.mean() == pytest.approx(0.8, rel=0.2)


def test_a_spec_and_the_command_line_carry_it_too(tmp_path):
    history, plan = sales(0)
    history.to_csv(tmp_path / "sales.csv", index=False)
    plan.to_csv(tmp_path / "plan.csv", index=False)
    model = quick(tmp_path / "sales.csv", 4, known="price", space=TREES, metric="rmsse").model
    model.save(tmp_path / "model")
    paths = [str(tmp_path / name) for name in ("model", "plan.csv", "out.csv")]
    assert not main(["predict", paths[0], "--future", paths[1], "--out", paths[2]])
    expected = model.predict(future=plan).yhat
    np.testing.assert_allclose(pd.read_csv(paths[2]).yhat, expected, rtol=1e-5)
    np.testing.assert_allclose(daphne.fit(history, model.spec).predict(future=plan).yhat, expected, rtol=1e-5)
