"""A series' forecast does not depend on which others share its shard."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.data import limits
from daphne.data.build import build_dataset
from daphne.sharding import splitting
from series import panel, quick

pytest.importorskip("pyarrow")
pytestmark = pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")

SPACE = daphne.Space({"level": [m.Anchor()], "forecaster": [m.Ridge()]}, table=m.Signals())
INLINE = {"executor": "inline"}


@pytest.fixture
def sharded(tmp_path_factory, monkeypatch):
    def fit(table, shard_rows, **options):
        monkeypatch.setattr(limits, "UNSHARDED_ROWS", 500)
        monkeypatch.setattr(splitting, "SHARD_ROWS", shard_rows)
        monkeypatch.setattr(splitting, "SAMPLE_ROWS", 1_200)
        table.to_parquet((folder := tmp_path_factory.mktemp("rows")) / "all.parquet", index=False)
        return quick(folder, 3, space=SPACE, effort="fast", **options).model

    return fit


def test_the_sample_settles_whether_items_end_and_which_errors_are_usual(sharded):
    y = 500 * np.random.default_rng(0).lognormal(0, 0.08, (60, 48))
    y[0:20:2, -20:], y[25, -20:], y[45, -3:], y[46, -5:] = 0, 0, 0, 0
    table = panel({f"item {at:02}": values for at, values in enumerate(y)}, "MS")
    small, whole = (sharded(table, rows).predict(**INLINE) for rows in (480, len(table)))
    np.testing.assert_allclose(small.yhat, whole.yhat, atol=1e-6)
    pd.testing.assert_frame_equal(small, whole, rtol=0.02)
    assert small.yhat[small.unique_id == "item 46"].max() < 350


DAYS = pd.date_range("2020-01-06", periods=260)  # from a Monday
RNG = np.random.default_rng(1)
SHOPS = panel({f"shop {at}": RNG.poisson(20, len(DAYS)) + 1.0 for at in range(6)}).reset_index(drop=True)
SHOPS["promo"] = np.where(RNG.random(len(SHOPS)) < 0.2, "flyer", None)
PLAN = SHOPS.drop(columns="y")
# The first shard's shops close on Sundays, and for good on day 208.
SALES = SHOPS[(SHOPS.unique_id > "shop 1") | (SHOPS.ds.dt.day_of_week < 6) & (SHOPS.ds < DAYS[208])]
WEEKS = {"freq": "W", "aggregate": "sum"}


@pytest.mark.parametrize("options", [{}, WEEKS, {"ignore": [(DAYS[209], DAYS[211])]}])
@pytest.mark.parametrize("stop", [210, 217])
def test_a_shard_whose_sales_stop_early_runs_to_the_tables_end(options, stop, sharded):
    table, options = SALES[SALES.ds < DAYS[stop]].drop(columns="promo"), options | {"absent": "zero"}
    model = sharded(table[table.ds < DAYS[203]], 400, **options)
    updated = model.update(table[table.ds >= DAYS[203]], **INLINE)
    expected, first = build_dataset(table, **options), updated.shards.parts[0].state.here().latest
    assert first.keys == [("shop 0",), ("shop 1",)]
    np.testing.assert_array_equal(first.y, expected.y[: expected.offsets[2]])
    pd.testing.assert_frame_equal(model.predict(table, **INLINE), updated.predict(**INLINE))


@pytest.mark.parametrize("options", [{"freq": "B"}, WEEKS | {"origin": DAYS[202]}])
def test_a_shard_with_no_new_rows_and_no_readings_catches_up(options, sharded):
    table = SALES[SALES.ds.dt.day_of_week < 5].drop(columns="promo")
    model = sharded(table[table.ds < DAYS[203]], 300, absent="zero", **options)
    rows = table[table.ds.between(DAYS[203], DAYS[211]) & (table.unique_id == "shop 5")]
    assert model.update(rows, **INLINE).predict(**INLINE).ds.nunique() == 3


def test_a_shard_with_no_sale_today_keeps_its_plan(sharded):
    model = sharded(SALES[SALES.ds < DAYS[202]], 400, absent="zero", known="promo", future=PLAN)
    table = SALES[SALES.ds < DAYS[203]].assign(out=False)
    forecast = model.predict(table, PLAN, ignore="out", **INLINE)
    assert forecast.ds.tolist() == [*DAYS[203:206]] * 6
    pd.testing.assert_frame_equal(
        model.update(table[table.ds == DAYS[202]], **INLINE).predict(**INLINE), forecast
    )


def test_a_new_item_begins_in_the_shard_that_holds_its_plan(sharded):
    table = SHOPS[(SHOPS.unique_id != "shop 5") | (SHOPS.ds >= DAYS[200])]
    table = table[(table.unique_id != "shop 0") | (table.ds >= DAYS[100])]
    model = sharded(table[table.ds < DAYS[200]], 500, known="promo", future=PLAN)
    forecast = model.update(table[table.ds == DAYS[200]], **INLINE).predict(**INLINE)
    assert forecast.ds.tolist() == [*DAYS[201:204]] * 6


def widths(forecast):
    return (forecast["yhat-hi-80"] - forecast["yhat-lo-80"]).groupby(forecast.unique_id).mean()


def widths_over_unsharded(sharded, y):
    """Where the sample is the whole table."""
    table = panel({f"item {at:02}": values for at, values in enumerate(y)}, "MS", "2008-01-01")
    whole = quick(table, 3, space=SPACE, effort="fast").model.predict()
    parts = sharded(table, 400).predict(**INLINE)
    return widths(parts) / widths(whole)


def churning():
    y = 500 * np.random.default_rng(0).lognormal(0, 0.1, (24, 48))
    y[0:8:2, -20:] = 0
    return y


def test_a_short_holdout_does_not_let_a_stop_outweigh_the_errors_before_it(sharded):
    y = churning()
    y[21, -5:] = 0
    assert widths_over_unsharded(sharded, y)["item 21"] == pytest.approx(1, abs=0.08)


def test_a_stop_that_proved_false_does_not_widen_a_shards_band(sharded):
    y = churning()
    y[21, -9:-4] = 0
    assert widths_over_unsharded(sharded, y)["item 21"] == pytest.approx(1, abs=0.15)


def test_the_days_on_which_a_shop_is_shut_do_not_narrow_a_shards_band(sharded):
    rng = np.random.default_rng(0)
    table = panel({f"shop {at}": 500 * rng.lognormal(0, 0.1, 203) for at in range(6)})
    table["open"] = 1.0 * (rng.random(len(table)) < 0.5)
    sales = table.assign(y=table.y * table.open)[table.index < 200]
    options = {"known": "open", "future": table.drop(columns="y")}
    whole = quick(sales, 3, space=SPACE, effort="fast", **options).model.predict()
    parts = sharded(sales, 400, **options).predict(**INLINE)
    np.testing.assert_allclose(widths(parts), widths(whole), rtol=0.1)
