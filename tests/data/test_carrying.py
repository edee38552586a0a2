"""A price that exists only where something was sold must not give the sales away."""

import numpy as np
import pytest

import daphne
from daphne import methods as m
from daphne.data.build import build_dataset
from series import panel, quick

TREES = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.Boosting()]}, table=m.Signals())


def sales(blank):
    y = np.random.default_rng(0).poisson(0.8, (12, 108))
    price = np.where(y > 0, 3.0 + np.arange(12)[:, None], blank)
    price[:, -4:] = 3.0 + np.arange(12)[:, None]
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
    assert dataset.schema.reading.carried == {"price": False}


def test_opening_hours_stay_zero_on_closed_days():
    rng = np.random.default_rng(1)
    hours = np.where(rng.random((6, 300)) < 0.3, 0, 8.0)
    data = panel(dict(enumerate(rng.poisson(hours * 0.4)))).assign(hours=hours.ravel())
    assert not build_dataset(data, known=["hours"]).schema.reading.carried
