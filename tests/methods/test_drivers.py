"""A known covariate that changes slowly sets the level."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from series import frame, quick


def fitted(data, horizon, covariates=True):
    space = daphne.Space({"effects": [m.KnownEffects(covariates)], "forecaster": [m.Structural(), m.ETS()]})
    return quick(data, horizon, known=["x"], space=space).model


def effect_of(model, data, horizon, factor):
    plan = data[["ds"]][-horizon:].assign(x=data.x.iloc[-horizon - 1])
    moved, same = (model.predict(future=plan.assign(x=plan.x * each)).yhat.sum() for each in (factor, 1))
    return moved / same


@pytest.mark.parametrize("covariates", [True, False])
def test_two_earlier_rises_of_a_list_price_tell_what_a_third_will_do(covariates, tmp_path):
    weeks, rng = np.arange(169), np.random.default_rng(0)
    price = 5 * 1.1 ** np.searchsorted([60, 120], weeks)
    y = 1000 * price**-1.5 * (1 + 0.15 * np.sin(weeks / 8.3)) * np.exp(rng.normal(0, 0.05, len(weeks)))
    data = frame(y, "W-MON", x=price)
    fitted(data[:-13], 13, covariates).save(tmp_path / "model.daphne")
    assert effect_of(daphne.load(tmp_path / "model.daphne"), data, 13, 1.1) == pytest.approx(0.867, abs=0.025)


def test_sales_grow_with_the_stores_beyond_their_range():
    rng = np.random.default_rng(1)
    stores, season = 10 + np.cumsum(rng.random(48) < 0.3), 1 + 0.2 * np.cos(np.arange(48) * np.pi / 6)
    data = frame(100 * stores * season * np.exp(rng.normal(0, 0.02, 48)), "MS", x=stores)
    assert effect_of(fitted(data[:-12], 12), data, 12, 1.6) == pytest.approx(1.6, rel=0.12)


@pytest.mark.parametrize("seed", range(6))
def test_a_series_that_merely_wanders_or_grows_beside_one_has_no_driver(seed):
    rng = np.random.default_rng(seed)
    y = 100 * np.exp(np.cumsum(rng.normal(0.01 * (seed % 2), 0.03, 120)) + rng.normal(0, 0.02, 120))
    data = frame(y, "W-MON", x=10.0 + np.cumsum(rng.random(120) < 0.1))
    assert effect_of(fitted(data[:-8], 8), data, 8, 1.2) == pytest.approx(1)


def test_series_whose_price_moves_often_keep_its_effect_beside_one_whose_price_is_slow():
    rng, parts = np.random.default_rng(2), []
    for at in range(6):
        price = rng.choice([3.0, 4.0, 5.0], 100) if at else np.where(np.arange(100) < 50, 4.0, 5.0)
        y = 1000 * price ** (-2.0 if at else -0.5) * np.exp(rng.normal(0, 0.02, 100))
        parts.append(frame(y, "W-MON", x=price, unique_id=at))
    effects = fitted(pd.concat(parts), 4).state.predictor.chains[0].methods[0].groups[0].effects
    assert effects.slopes[-1, effects.terms.index(("log", 0))] == pytest.approx(-2, abs=0.1)


def test_one_small_step_beside_a_new_level_is_no_driver():
    is_late = np.arange(164) >= 90
    y = np.where(is_late, 115, 100) * np.exp(np.random.default_rng(0).normal(0, 0.05, 164))
    data = frame(y, "W-MON", x=np.where(is_late, 5.1, 5.0))
    assert effect_of(fitted(data[:-8], 8), data, 8, 1.1) == pytest.approx(1)
