"""A promotion column that is empty when nothing is on gives the forecast of one that says so."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.data.build import build_dataset
from data.helpers import days, table, values
from series import panel, quick

ROWS, HORIZON = 210, 14
IS_ON = np.isin(np.arange(ROWS + HORIZON) // 4, [2, 7, 9, 18, 25, 28, 39, 43, 50, 54])
SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.SeasonalMean()]})


def sales(deal):
    noise = np.random.default_rng(0).normal(0, 0.03, len(IS_ON))
    return pd.DataFrame(
        {"ds": days(len(IS_ON)), "y": np.where(IS_ON, 300, 100) * np.exp(noise), "deal": deal}
    )


@pytest.mark.parametrize("mark", ["half price", 1, 0.25])
def test_an_empty_cell_means_no_promotion_from_a_file_and_after_load_update_and_refit(mark, tmp_path):
    data = sales(pd.Series(mark, range(len(IS_ON))).where(IS_ON))
    data[: ROWS - 7].to_csv(tmp_path / "sales.csv", index=False)
    data[ROWS:].drop(columns="y").to_csv(tmp_path / "plan.csv", index=False)
    result = quick(tmp_path / "sales.csv", HORIZON, known=["deal"], space=SPACE)
    assert any("'deal' is mostly empty" in note for note in result.notes)
    result.model.save(tmp_path / "model.daphne")
    updated = daphne.load(tmp_path / "model.daphne").update(data[ROWS - 7 : ROWS])
    for model in (updated, updated.refit(data[:ROWS])):
        forecast = model.predict(future=tmp_path / "plan.csv").yhat.to_numpy()
        assert forecast == pytest.approx(np.where(IS_ON[ROWS:], 300, 100), rel=0.06)
    nothing_planned = data[ROWS:].drop(columns="y").assign(deal=np.nan)
    assert updated.predict(future=nothing_planned).yhat.to_numpy() == pytest.approx(100, rel=0.06)
    with pytest.raises(daphne.DataError, match="Pass future="):
        updated.predict(future=nothing_planned[:5])


@pytest.mark.parametrize(
    "cells",
    [
        np.where(np.arange(100) < 70, np.nan, 3.0),  # recorded only lately
        np.where(np.arange(100) % 5, np.nan, values(100, 1)),  # measured now and then
        np.where(np.arange(100) % 5, np.nan, np.arange(100) % 2),  # has zeros of its own
        np.where(np.arange(100) % 5, 1, np.nan),
        np.where(np.arange(100) % 7, np.nan, np.resize([4.99, 5.49, 5.99], 100)),  # written down on Mondays
    ],
)
def test_other_empty_cells_stay_unknown(cells):
    dataset = build_dataset(table(days(100), price=cells), known=["price"])
    np.testing.assert_array_equal(dataset.known[:, 0], cells)


def test_a_plan_with_too_many_empty_cells_is_refused_with_what_to_do():
    data = sales(np.where(IS_ON, values(len(IS_ON), 1), np.nan)).assign(y=values(len(IS_ON), 2))
    model = quick(data[:ROWS], HORIZON, known=["deal"], space=SPACE).model
    with pytest.raises(daphne.DataError, match="Fill in its empty cells"):
        model.predict(future=data[ROWS:].drop(columns="y"))


@pytest.mark.parametrize("blank", [np.nan, 0])
def test_a_price_that_comes_only_with_a_sale_is_no_promotion_and_breaks_nothing(blank):
    rng = np.random.default_rng(1)
    y = rng.poisson(0.35, (10, 300))
    data = panel(dict(enumerate(y))).assign(
        price=np.where(y, rng.choice([4.99, 5.99], y.shape), blank).ravel()
    )
    result = quick(data, HORIZON, known=["price"], space=SPACE)
    assert "mostly empty" not in str(result) + " ".join(result.notes)
    assert np.isfinite(result.model.state.predictor.bands.dependence.shares).all()


@pytest.mark.parametrize("later", [1, np.nan])
@pytest.mark.parametrize("every", [2, 9])
def test_rows_after_the_origin_do_not_decide_what_an_empty_cell_means(later, every):
    deal = np.where(np.arange(400) % every < 1 + (every == 2), 1, np.nan)
    deal[1], deal[100:] = np.nan, later
    data = table(days(400), deal=deal)
    dataset = build_dataset(data, known=["deal"], origin=data.ds[99])
    assert dataset.schema.reading.marks == (("deal",) if every == 9 else ())


def test_a_rare_promotion_of_a_slow_seller_is_still_a_promotion():
    rng = np.random.default_rng(2)
    is_on = rng.random(1000) < 0.03
    data = pd.DataFrame(
        {"ds": days(1000), "y": rng.poisson(np.where(is_on, 0.5, 0.03)), "deal": np.where(is_on, 1, np.nan)}
    )
    np.testing.assert_array_equal(build_dataset(data, known=["deal"]).known[:, 0], is_on)


@pytest.mark.parametrize("lift", [0, 0.03])
def test_many_sizes_of_discount_are_promotions_if_the_target_rises_with_them(lift):
    rng = np.random.default_rng(3)
    deal = np.where(rng.random(160) < 0.25, rng.integers(5, 41, 160), 0)
    y = 100 * (1 + lift * deal) + rng.normal(0, 5, 160)
    data = pd.DataFrame({"ds": days(160), "y": y, "deal": np.where(deal, deal, np.nan)})
    assert build_dataset(data, known=["deal"]).schema.reading.marks == (("deal",) if lift else ())
