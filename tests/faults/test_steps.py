"""A level that moves with a known covariate's step, as sales do with a price, has a cause."""

import numpy as np
import pandas as pd
import pytest

import daphne
from series import frame

ROWS, HORIZON = 500, 14


def priced(changes, elasticity=-2.0, seed=0):
    """Daily sales, and their mean. `changes` maps a row to the price from it on."""
    price = pd.Series({0: 10.0} | changes).reindex(range(ROWS + HORIZON)).ffill().to_numpy()
    mean = 200 * (price / 10) ** elasticity * (1 + 0.2 * np.sin(np.arange(len(price)) * 2 * np.pi / 7))
    return frame(mean * np.random.default_rng(seed).normal(1, 0.04, len(mean)), price=price), mean


def fit(data):
    return daphne.optimize(data[:ROWS], horizon=HORIZON, known="price", executor="inline")


def ahead(model, data, rows=ROWS):
    return model.predict(data[:rows], future=data[rows : rows + HORIZON].drop(columns="y")).yhat


@pytest.fixture(scope="module")
def dear_spells():
    data, mean = priced({100: 14, 140: 10, 250: 15, 300: 10, 380: 9, 420: 10, ROWS + 4: 14})
    return data, mean, fit(data)


def test_a_spell_at_a_high_price_is_no_slump_and_teaches_the_next(dear_spells):
    data, mean, result = dear_spells
    assert result.faults.empty
    np.testing.assert_allclose(ahead(result.model, data), mean[ROWS:], rtol=0.12)


@pytest.mark.parametrize("age", [1, 4, 20])
def test_a_recent_new_price_counts_once(dear_spells, age, tmp_path):
    dear_spells[2].model.save(tmp_path / "model")
    data, mean = priced({100: 14, 140: 10, 250: 15, 300: 10, 380: 9, 420: 10, ROWS - age: 14, ROWS + 7: 10})
    assert (ahead(daphne.load(tmp_path / "model"), data) / mean[ROWS:]).between(0.85, 1.15).all()


def test_a_backtest_across_a_new_price_is_what_predict_gave():
    data, _ = priced({100: 14, 140: 10, ROWS - 6: 14})
    model = daphne.optimize(data[:400], horizon=HORIZON, known="price", executor="inline").model
    backtest = model.backtest(data, step=1)
    for rows in (ROWS - 7, ROWS - 5, ROWS - 2):
        made = backtest.yhat[backtest.cutoff == data.ds[rows - 1]]
        np.testing.assert_allclose(made, ahead(model, data, rows), rtol=1e-5)


def test_an_outage_on_the_day_of_a_new_price_is_still_one():
    data, _ = priced({100: 14, 140: 10, 250: 15, 300: 10})
    data.loc[250:253, "y"] = 0
    assert fit(data).faults.kind.tolist() == ["dropout"]


@pytest.mark.parametrize("promotions", [(), (30, 95, 130, 210, 260, 345, 380, 440)])
def test_a_first_lasting_rise_counts_once(promotions):
    prices = dict.fromkeys(promotions, 8) | {row + 3: 10 for row in promotions}
    data, mean = priced(prices | {ROWS - 10: 13})
    np.testing.assert_allclose(ahead(fit(data).model, data), mean[ROWS:], rtol=0.08)


@pytest.fixture(scope="module")
def unheeded():
    """Sales that ignore their price, and a model from before its last step."""
    data, mean = priced({100: 12, 250: 10, ROWS - 5: 13}, elasticity=0)
    return data, mean, daphne.optimize(data[:450], horizon=HORIZON, known="price", executor="inline").model


def test_a_new_level_is_followed_beside_a_step_of_no_known_effect(unheeded):
    data, mean, model = unheeded
    fallen = data.assign(y=data.y * np.where(data.index < ROWS - 5, 1, 0.6))
    np.testing.assert_allclose(ahead(model, fallen), 0.6 * mean[ROWS:], rtol=0.08)


def test_a_slip_on_the_day_of_a_step_is_still_one(unheeded):
    data, mean, model = unheeded
    slipped = data.assign(y=data.y * np.where(data.index == ROWS - 5, 10, 1))
    with pytest.warns(daphne.DaphneWarning, match="a spike"):
        np.testing.assert_allclose(ahead(model, slipped, ROWS - 4), mean[ROWS - 4 : -4], rtol=0.08)


def test_a_slump_that_only_begins_at_a_step_is_one():
    data, _ = priced({100: 12, 250: 10}, elasticity=0)
    data.loc[250:309, "y"] *= 0.3
    assert fit(data).faults.kind.tolist() == ["slump"]


@pytest.mark.parametrize("rises", [{-16: 12, -12: 15}, {-14: 11.5, -13: 13, -12: 15}], ids=["twice", "ramp"])
def test_a_rise_in_several_steps_counts_once(rises):
    spells = {40: 9, 70: 10, 130: 11, 160: 10, 220: 9.5, 250: 10, 310: 10.5, 340: 10}
    data, mean = priced(spells | {ROWS + row: price for row, price in rises.items()}, elasticity=-1.5)
    assert ahead(fit(data).model, data).sum() == pytest.approx(mean[ROWS:].sum(), rel=0.12)


def test_a_level_that_returns_with_a_counter_is_left_to_the_chains(tmp_path):
    wear = (np.arange(ROWS + HORIZON) + 115) % 150
    mean = 200 - 0.9 * wear
    data = frame(mean + np.random.default_rng(0).normal(0, 3, len(mean)), wear=wear)
    daphne.optimize(data[:ROWS], horizon=HORIZON, known="wear", executor="inline").model.save(tmp_path / "m")
    np.testing.assert_allclose(ahead(daphne.load(tmp_path / "m"), data), mean[ROWS:], rtol=0.04)
