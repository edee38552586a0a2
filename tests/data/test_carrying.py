"""A price that exists only where something was sold must not give the sales away."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.cli import main
from daphne.data.build import build_dataset
from daphne.data.carrying import carried_known
from daphne.data.conform import conform
from daphne.data.panels import tail
from daphne.data.schema import Carrying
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
    assert dataset.schema.reading.carried == {"price": Carrying(follows_sales=True)}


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


@pytest.mark.parametrize("part", ["ds > '2021-09'", "ds < '2020-06'", "unique_id > 7"])
def test_a_list_price_in_a_part_of_the_table_leaves_the_rest_carried(part):
    history, _ = sales(0)
    history = history.assign(price=history.price.mask(history.eval(part), 2.99 + history.unique_id))
    assert "price" in build_dataset(history, known=["price"]).schema.reading.carried


def test_a_small_planned_change_counts_though_past_prices_wavered():
    history, plan = sales(np.nan)
    history = history.assign(price=history.price * np.random.default_rng(2).uniform(0.95, 1.05, len(history)))
    dataset = build_dataset(history, known=["price"], future=plan.assign(price=plan.price * 0.96))
    known = carried_known(dataset)[:, 0].reshape(12, -1)
    np.testing.assert_allclose(known[:, -3:], plan.price.to_numpy().reshape(12, 4)[:, 1:] * 0.96)
    assert (np.diff(known[:, 20:-4]) == 0).mean() > 0.95


def test_a_refit_on_enough_rows_starts_to_carry():
    history, plan = sales(0)
    model = quick(history[:30], 4, known="price", space=TREES, metric="rmsse").model
    assert not any("give the sales away" in note for note in model.notes)
    assert model.refit(history).predict(future=plan).yhat.mean() == pytest.approx(0.8, rel=0.2)


def test_a_corrected_price_reaches_the_rows_that_it_was_carried_to():
    history, _ = sales(0)
    history = history.reset_index(drop=True)
    history.loc[100:103, ["y", "price"]] = [[1, 1.99], [0, 0], [0, 0], [0, 0]]
    model = quick(history, 4, known="price", space=TREES, metric="rmsse").model
    latest = model.update(history.loc[[100]].assign(price=2.99)).state.latest
    assert carried_known(latest)[: latest.lengths[0], 0][-4:].tolist() == [2.99] * 4


@pytest.mark.parametrize("mark", [1, "tv"])
def test_a_row_that_is_absent_for_want_of_a_sale_has_no_promotion(mark):
    rng = np.random.default_rng(0)
    is_on = (rng.random((6, 60)) < 0.15).repeat(5, axis=1)
    y = rng.poisson(1.2 + 3 * is_on)
    y[:, [0, -1]] = 1
    full = panel(dict(enumerate(y))).assign(promo=[mark if each else None for each in is_on.ravel()])
    whole, sparse = (
        build_dataset(data, known=["promo"], absent="zero")
        for data in (full, full[(full.y > 0) | full.promo.notna()])
    )
    np.testing.assert_array_equal(carried_known(sparse), whole.known)


def test_a_backtest_reads_later_list_prices_as_predict_does():
    history, plan = sales(np.nan)
    history = history.assign(price=history.price * np.random.default_rng(2).uniform(0.95, 1.05, len(history)))
    plan = plan.assign(price=plan.price * 0.96)
    model = quick(history, 4, known="price", space=TREES, metric="rmsse").model
    backtest = model.backtest(pd.concat([history, plan.assign(y=1)]))
    np.testing.assert_allclose(backtest.yhat, model.predict(future=plan).yhat)


def test_the_last_rows_alone_have_the_prices_that_all_rows_give():
    history, _ = sales(np.nan)
    odd = np.random.default_rng(2).choice([0.97, 1, 1.02], len(history))
    dataset = build_dataset(history.assign(price=history.price * odd), known=["price"])
    whole = carried_known(dataset).reshape(12, -1)
    for rows in range(20, 40):
        np.testing.assert_array_equal(
            carried_known(tail(dataset, rows, 0)).reshape(12, -1)[:, 1:], whole[:, 1 - rows :]
        )


def test_prices_that_are_only_empty_before_a_launch_are_not_carried_in_a_large_panel():
    y = np.random.default_rng(0).poisson(3.2, (400, 200))
    y[:, :40] = 0
    price = np.where(np.arange(200) < 40, np.nan, 2.99 + np.arange(400)[:, None] % 7)
    data = panel(dict(enumerate(y))).assign(price=price.ravel())
    assert not build_dataset(data, known=["price"]).schema.reading.carried


def average_prices(rate, offers):
    rng = np.random.default_rng(0)
    y = rng.poisson(rate, (20, 300))
    price = [round(9.99 * rng.choice(offers, units).mean(), 2) if units else np.nan for units in y.ravel()]
    return panel(dict(enumerate(y))).assign(price=price)


@pytest.mark.parametrize("offers", [[1, 0.95, 0.9], [1, 1, 1, 1, 1, 0.9], [1, 1, 1, 0.7]])
@pytest.mark.parametrize("rate", [0.3, 0.8, 4])
def test_some_buyers_discounts_do_not_show_the_sales(rate, offers):
    known = carried_known(build_dataset(average_prices(rate, offers), known="price")).reshape(20, -1)
    assert (np.diff(known[:, 20:]) != 0).mean() < 0.01


@pytest.mark.parametrize(("bought", "free"), [(2, 0.5), (2, 1), (3, 1)])
def test_a_multibuy_price_does_not_show_the_units(bought, free):
    y = np.random.default_rng(0).poisson(1.2, (20, 300))
    paid = 3.99 * (y - free * (y // bought))
    data = panel(dict(enumerate(y))).assign(price=(paid / np.where(y > 0, y, np.nan)).round(2).ravel())
    known = carried_known(build_dataset(data, known="price")).reshape(20, -1)
    assert abs(np.corrcoef(known[:, 20:].ravel(), y[:, 20:].ravel())[0, 1]) < 0.1


@pytest.mark.parametrize(("rate", "cut", "lift"), [(2, 4.5, 1.6), (0.7, 3.75, 2.5), (1, 3.0, 12)])
def test_cuts_that_sell_more_all_count(rate, cut, lift):
    rng = np.random.default_rng(0)
    listed = np.where(rng.random((20, 200)) < 0.15, cut, 5.25)
    y = rng.poisson(rate * np.where(listed == cut, lift, 1))
    data = panel(dict(enumerate(y)), "W-MON").assign(price=np.where(y > 0, listed, np.nan).ravel())
    known = carried_known(build_dataset(data, known="price")).reshape(20, -1)
    np.testing.assert_array_equal(known[y > 0], listed[y > 0])


@pytest.mark.parametrize(("on", "off"), [(1, 0), (1, np.nan), ("deal", None), ("deal", "regular")])
def test_a_promotion_s_price_is_carried_only_over_promotions(on, off, tmp_path):
    rng = np.random.default_rng(0)
    is_on = (rng.random((10, 60)) < 0.2).repeat(5, axis=1)
    y, listed = rng.poisson(0.5 + 0.4 * is_on), np.where(is_on, 4.0, 5.25)
    data = panel(dict(enumerate(y))).assign(
        price=np.where(y > 0, listed, np.nan).ravel(), promo=[on if each else off for each in is_on.ravel()]
    )
    quick(data, 4, known=["price", "promo"], space=TREES, metric="rmsse").model.save(tmp_path / "model")
    dataset = conform(daphne.load(tmp_path / "model").state.history.schema, data)
    for each in (dataset, tail(dataset, 150, 0)):
        np.testing.assert_array_equal(carried_known(each)[:, 0].reshape(10, -1)[:, -150:], listed[:, -150:])
