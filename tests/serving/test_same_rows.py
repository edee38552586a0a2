"""The same rows give the same forecast, whether they come by `update` or as `history=`."""

import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from series import panel, quick, seasonal

pytestmark = pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")

SPACE = daphne.Space({"level": [m.Anchor()], "forecaster": [m.Ridge()]}, table=m.Signals())
DAYS = pd.date_range("2020-01-06", periods=280)


def sales():
    table = panel({name: seasonal(len(DAYS), seed=seed) for seed, name in enumerate("abc")})
    rng = np.random.default_rng(0)
    table = table.reset_index(drop=True).assign(price=rng.uniform(1, 3, len(table)))
    return table.assign(y=table.y - 10 * table.price)


DATA = sales()
PLAN = DATA.drop(columns="y")


def days(table, first, stop):
    return table[table.ds.between(DAYS[first], DAYS[stop], inclusive="left")]


def fitted(table, **options):
    return quick(days(table, 0, 200), 5, space=SPACE, effort="fast", **options).model


@pytest.fixture
def fed(tmp_path):
    def feed(model, table, cuts):
        """With the rows from each of the days `cuts` to the next, and through its file each time."""
        for first, stop in pairwise(cuts):
            model.update(days(table, first, stop)).save(tmp_path / "m")
            model = daphne.load(tmp_path / "m")
        return model

    return feed


def assert_same(updated, model, history, future=None):
    pd.testing.assert_frame_equal(updated.predict(), model.predict(history, future))
    refits = updated.refit(executor="inline"), model.refit(history, future=future, executor="inline")
    pd.testing.assert_frame_equal(*(each.predict() for each in refits))


@pytest.mark.parametrize(("empty", "blank_days"), [("unknown", [204]), ("last", range(201, 280))])
def test_a_plan_keeps_its_rows_with_empty_cells(empty, blank_days, fed):
    table = DATA.assign(price=DATA.price.mask(DATA.ds.isin(DAYS[blank_days])))
    plan = table.drop(columns="y")
    model = fitted(table, known="price", empty=empty, future=plan)
    assert_same(fed(model, table, [200, 201, 202]), model, days(table, 0, 202), plan)


def test_a_day_that_the_plan_lacks_is_still_refused(fed):
    model = fitted(DATA, known="price", empty="last", future=PLAN[PLAN.ds != DAYS[206]])
    with pytest.raises(daphne.DataError, match=f"no value for {DAYS[206].date()}"):
        fed(model, DATA, [200, 203]).predict()


@pytest.mark.parametrize("absent", ["unknown", "zero"])
def test_a_new_item_keeps_its_plan_and_starts_at_its_first_sale(absent, fed):
    table, plan = (
        each[(each.unique_id != "b") | (each.ds >= DAYS[day])] for each, day in ((DATA, 203), (PLAN, 201))
    )
    model = fitted(table, known="price", absent=absent, future=plan)
    assert_same(fed(model, table, [200, 202, 205, 206]), model, days(table, 0, 206), plan)


def test_a_planned_day_with_no_sale_is_a_row_of_zero_at_the_planned_price(fed):
    is_idle = (DATA.unique_id == "b") & DATA.ds.isin(DAYS[[201, 203]])
    model = fitted(DATA, known="price", absent="zero", future=PLAN)
    whole = days(DATA.assign(y=DATA.y.mask(is_idle, 0)), 0, 204)
    assert_same(fed(model, DATA[~is_idle], range(200, 205)), model, whole, PLAN)


OUTAGE = DATA.assign(
    y=DATA.y.mask(DATA.ds.between(DAYS[198], DAYS[209])), wind=np.roll(DATA.y, -3) + DATA.price
)


@pytest.mark.parametrize("absent", ["unknown", "zero"])
def test_an_outage_at_the_start_of_an_update_is_no_padding(absent, fed):
    model = fitted(OUTAGE, absent=absent)
    updated = fed(model, OUTAGE, [200, 212])
    assert np.isnan(updated.state.latest.y[200:210]).all()
    assert_same(updated, model, days(OUTAGE, 0, 212))


def test_an_outage_at_the_start_of_a_wide_update_keeps_its_covariates():
    table = OUTAGE[OUTAGE.unique_id == "a"][["ds", "y", "wind"]].rename(columns={"y": "north"})
    table["south"] = seasonal(len(DAYS), seed=5)
    model = fitted(table, target=["north", "south"])
    assert_same(model.update(days(table, 200, 212)), model, days(table, 0, 212))


def test_an_export_that_is_given_again_keeps_its_empty_start_out():
    table = DATA.assign(y=DATA.y.mask(DATA.ds < DAYS[90]))
    model = fitted(table)
    assert model.update(days(table, 0, 205)).state.latest.lengths.tolist() == [115] * 3


def test_past_covariates_of_rows_with_no_target_wait_for_the_next_value(fed):
    model = fitted(OUTAGE, known="price")
    updated = fed(model, OUTAGE, [200, 204, 208, 211]).update(None, PLAN)
    assert_same(updated, model, days(OUTAGE, 0, 211), PLAN)


def test_past_covariates_after_a_given_origin_are_not_stored():
    model = quick(OUTAGE, 5, space=SPACE, known="price", origin=DAYS[190]).model
    assert np.isfinite(model.state.latest.past).sum() == 3 * 191


WEEKS = {"freq": "W", "aggregate": "sum"}  # day 196 is a Monday


def with_plan(table, first, stop):
    """The rows of those days, and after them the plan as rows with no target."""
    return pd.concat([days(table, first, stop), PLAN[PLAN.ds >= DAYS[stop]]])


@pytest.mark.parametrize("stop", [204, 209])
def test_a_week_that_is_under_way_keeps_its_plan(stop, fed):
    model = fitted(DATA, known="price", future=PLAN, **WEEKS)
    assert_same(fed(model, DATA, range(200, stop + 1)), model, days(DATA, 0, stop), PLAN)


def test_a_long_plan_in_the_last_rows_leaves_room_for_the_readings(fed):
    model = quick(with_plan(DATA, 0, 199), 5, space=SPACE, known="price", **WEEKS).model
    assert_same(fed(model, DATA, range(199, 206)), model, with_plan(DATA, 0, 205))


def test_a_new_plan_outlasts_the_planned_readings_of_the_old_one(fed):
    model = quick(with_plan(DATA, 0, 199), 5, space=SPACE, known="price", **WEEKS).model
    plan = PLAN.assign(price=PLAN.price / 2)
    updated = fed(model.update(days(DATA, 199, 203), plan), DATA, [203, 204])
    pd.testing.assert_frame_equal(updated.predict(), model.predict(days(DATA, 0, 204), plan))


def test_planned_days_with_no_sale_do_not_void_their_week(fed):
    table = DATA[(DATA.unique_id != "b") | ~DATA.ds.isin(DAYS[199:202])]
    model = quick(with_plan(table, 0, 197), 5, space=SPACE, known="price", absent="zero", **WEEKS).model
    history = fed(model, table, range(197, 204)).state.latest
    week = days(table, 196, 203).groupby("unique_id").y.sum()
    np.testing.assert_allclose(history.y[history.offsets[:-1] + history.lengths - 1], week)


@pytest.mark.parametrize("sold_on", [[204], [204, 206, 211]])
def test_a_new_item_keeps_the_sales_of_its_first_week(sold_on, fed):
    table = DATA[(DATA.unique_id != "b") | DATA.ds.isin(DAYS[sold_on])].drop(columns="price")
    table = table.assign(kind=table.unique_id.map({"a": "food", "b": "drink", "c": "drink"}))
    model = fitted(table, absent="zero", static="kind", **WEEKS)
    updated = fed(model, table, range(200, 213))
    assert updated.state.latest.attribute("kind") == ["food", "drink", "drink"]
    assert_same(updated, model, days(table, 0, 212))


def test_an_item_that_waits_for_its_launch_raises_no_warning_in_an_update():
    model = fitted(DATA[DATA.unique_id != "b"], known="price", future=PLAN)
    with warnings.catch_warnings(action="error"):
        updated = model.update(days(DATA[DATA.unique_id != "b"], 200, 201))
    assert updated.predict().unique_id.unique().tolist() == ["a", "c", "b"]


def test_a_new_item_that_is_reported_late_has_sold_nothing_since():
    table = DATA[(DATA.unique_id != "b") | DATA.ds.between(DAYS[190], DAYS[195])].drop(columns="price")
    model = fitted(table[table.unique_id != "b"], absent="zero")
    assert_same(model.update(table[table.unique_id == "b"]), model, days(table, 0, 200))


def test_a_week_under_way_is_forecast_wherever_its_plan_is_given(fed):
    def until(day):
        return DATA.assign(y=DATA.y.where(DATA.ds < DAYS[day]))

    options = {"known": "price", "freq": "W", "aggregate": {"y": "sum"}, "space": SPACE, "effort": "fast"}
    model = quick(until(196), 2, **options).model
    forecast = model.predict(days(DATA, 0, 209), PLAN)
    assert forecast.ds.min() == DAYS[209]
    pd.testing.assert_frame_equal(model.predict(until(209)), forecast)
    pd.testing.assert_frame_equal(fed(model, until(209), [196, 279]).predict(), forecast)
