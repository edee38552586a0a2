import numpy as np
import pandas as pd
import pytest

from daphne.data.build import build_dataset
from daphne.data.panels import context_of, panel_of
from daphne.errors import DaphneWarning, DataError
from data.helpers import assert_same, days, names, next_times, noted, panel, table, values

RNG = np.random.default_rng(0)


def planted(base, code, every=10):
    return np.where(np.arange(len(base)) % every == 3, code, base)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("code", [-999, -9999, -999.9, -99, -200, 9999, 999.9, -32768, 1e20])
def test_a_code_is_missing_and_real_zeros_and_small_negatives_stay(code, dtype):
    base = values(200)
    base[[0, 1]] = 0, -1
    dataset = build_dataset(table(days(200), y=planted(base, code).astype(dtype)))
    np.testing.assert_array_equal(dataset.y, planted(base, np.nan).astype(dtype))
    assert noted(dataset, "treated as missing", "missing=")


def test_two_codes_in_one_column():
    y = planted(planted(values(200), -999), -9999, every=7)
    np.testing.assert_array_equal(np.isnan(build_dataset(table(days(200), y=y)).y), y < 0)


REAL = {
    "a cash flow": planted(RNG.normal(0, 600, 200), -999),
    "a standing order": planted(RNG.uniform(100, 900, 200), -200),
    "one refund": np.append(RNG.uniform(0, 40, 199), -200),
    "a capped count": np.minimum(RNG.exponential(400, 200), 999).round(),
    "one spike": np.append(RNG.uniform(0, 100, 199), 999),
    "prices": RNG.choice([49, 99, 149, 199, 299, 999], 200),
    "air pressure": RNG.integers(999, 1030, 200),
    "a percentage": planted(RNG.uniform(0, 30, 200), 99),
    "signal strength": planted(RNG.uniform(-95, -60, 200), -99),
    "a two-level load": RNG.choice([0, -200], 200),
    "minus one": planted(RNG.uniform(50, 60, 200), -1),
    "a constant": np.full(200, 999),
}


@pytest.mark.parametrize("kind", REAL)
def test_real_values_are_never_codes(kind):
    np.testing.assert_array_equal(build_dataset(table(days(200), y=REAL[kind])).y, REAL[kind])


def test_a_product_that_always_costs_999_keeps_its_price():
    frame = panel(a=50, b=50).assign(price=np.append(values(50), np.full(50, 999)))
    assert not np.isnan(build_dataset(frame).past).any()


def test_missing_overrides_detection():
    frame = table(days(50), y=planted(values(50), -999), x=planted(values(50, 1), 0))
    for keep in ([], "none", {"y": []}, ["y=none"]):
        assert np.nanmin(build_dataset(frame, missing=keep).y) == -999
    dataset = build_dataset(frame, missing={"x": 0})
    assert (np.isnan(dataset.y).sum(), np.isnan(dataset.past).sum()) == (5, 5)


def test_a_few_words_leave_a_column_numeric():
    cells = [str(value) for value in values(40)]
    cells[:5] = "n/a", "<0.5", "sensor fault", "inf", "1,234.5"
    dataset = build_dataset(table(days(40), x=cells))
    np.testing.assert_array_equal(dataset.past[:6, 0], [np.nan, 0.5, np.nan, np.nan, 1234.5, values(40)[5]])
    assert noted(dataset, "'n/a'", "missing") and noted(dataset, "'<0.5'", "limit")


@pytest.mark.parametrize(
    ("cell", "number"),
    [("$1,200.50", 1200.5), ("(30)", -30), ("30-", -30), ("\u22124", -4), ("12 %", 12), ("1 200", 1200)],
)
def test_numbers_as_people_write_them(cell, number):
    assert build_dataset(table(days(3), y=[cell, "1.5", "2"])).y[0] == number


def test_a_number_that_fits_both_decimal_marks_needs_the_option():
    frame = table(days(3), y=["1.234", "987", "2.500"])
    with pytest.raises(DataError, match=r"'1.234'.*decimal="):
        build_dataset(frame)
    assert list(build_dataset(frame, decimal=",").y) == [1234, 987, 2500]


def test_empty_last_targets_are_history_unless_there_are_known_columns():
    frame = table(days(60), temp=values(60, 1), wind=values(60, 2))
    frame.loc[55:, "y"] = np.nan
    assert next_times(build_dataset(frame), 1) == [pd.Timestamp("2023-03-03")]
    dataset = build_dataset(frame, known="temp")
    assert (dataset.lengths[0], len(dataset.y)) == (55, 60)
    np.testing.assert_array_equal(dataset.known[:, 0], frame.temp)
    assert np.isnan(panel_of(dataset, context_of(dataset.schema, None, horizon=5)).past[55:]).all()
    assert noted(dataset, "'temp'", "perfect forecast")


def test_covariates_are_past_only_unless_declared():
    dataset = build_dataset(table(days(50), echo=values(50) + values(50, 1) / 100))
    assert (names(dataset.schema.past), dataset.schema.known) == (["echo"], ())


def test_useless_columns_are_left_out_with_a_note():
    useless = {
        "copy": values(60, 1),
        "empty": np.nan,
        "No": np.arange(1, 61),
        "remark": [f"checked by visitor {n}" for n in range(60)],
        "site": "north",
    }
    clean = table(days(60), x=values(60, 1), flag=np.arange(60) > 50)
    dataset = build_dataset(clean.assign(**useless).sample(frac=1, random_state=0))
    assert_same(dataset, build_dataset(clean))
    assert all(noted(dataset, f"{name!r} was left out") for name in useless)


def test_a_real_series_is_never_a_row_number():
    line = np.arange(1, 41)
    assert list(build_dataset(pd.DataFrame({"date": days(40), "n": line})).y) == list(line)
    assert list(build_dataset(table(days(40), y=line)).y) == list(line)
    assert names(build_dataset(table(days(40), total=line**2, age=line + 30)).schema.past) == ["total", "age"]
    assert build_dataset(pd.DataFrame({"id": line, "date": days(40), "n": values(40)})).schema.target == "n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"'sales', 'temp'.*target="),
        ({"target": "sale"}, "Did you mean 'sales'"),
        ({"target": "sky"}, "'sky' must hold numbers"),
        ({"target": "sales", "known": "sales"}, "one role"),
        ({"target": "sales", "static": "temp"}, "'temp' is in static=, but changes"),
        ({"target": "sales", "absent": "none"}, "absent must be"),
        ({"target": "sales", "origin": "1999-01-01"}, "Check origin="),
        ({"target": "sales", "origin": "whenever"}, "origin"),
        ({"target": "sales", "timezone": "Mars/Olympus"}, "timezone"),
        ({"traget": "sales"}, "Use target="),
    ],
)
def test_bad_arguments_are_named(options, message):
    frame = pd.DataFrame(
        {"date": days(9), "sales": values(9), "temp": values(9, 1), "sky": list("abcabcabc")}
    )
    with pytest.raises(DataError, match=message):
        build_dataset(frame, **options)


@pytest.mark.parametrize("data", [None, 5, [], np.ones((3, 2)), [[1], [2, 3]], pd.DataFrame(), [np.nan] * 3])
def test_what_is_not_data_is_refused(data):
    with pytest.raises(DataError):
        build_dataset(data)


def test_categories_are_numbered_by_first_appearance_in_the_history():
    frame = table(days(30), sky=["sun", "fog", "rain"] * 9 + ["snow"] * 3)
    with pytest.warns(DaphneWarning, match="'snow'"):
        dataset = build_dataset(frame[::-1], known="sky", origin=days(30)[26])
    assert dataset.schema.known[0].categories == ("sun", "fog", "rain")
    np.testing.assert_array_equal(dataset.known[24:, 0], [0, 1, 2, np.nan, np.nan, np.nan])


def test_each_series_ends_at_its_own_last_row_unless_an_origin_aligns_them():
    frame = panel(b=30, a=50)
    dataset = build_dataset(frame)
    assert (dataset.keys, list(dataset.lengths)) == ([("a",), ("b",)], [50, 30])
    np.testing.assert_array_equal(dataset.y, np.append(values(50, 1), values(30)))
    aligned = build_dataset(frame, origin=days(50)[39])
    assert list(aligned.lengths) == [40, 40]
    assert np.isnan(aligned.y[70:]).all()


def test_absent_zero_fills_every_product_to_the_last_date():
    sales = pd.DataFrame({"ds": days(30)[[0, 1, 29, 5, 7]], "unique_id": list("aaabb"), "y": [1, 2, 3, 4, 5]})
    dataset = build_dataset(sales, absent="zero")
    assert list(dataset.lengths) == [30, 25]
    assert (dataset.y.sum(), list(dataset.y[30:34])) == (15, [4, 0, 5, 0])


def test_keys_of_several_columns_static_columns_and_weights():
    frame = panel(a=9, b=9, c=9).rename(columns={"unique_id": "item"})
    frame = frame.assign(store=np.repeat([2, 10, 2], 9), size=np.repeat([5.5, 7, 9], 9), promo=np.nan)
    frame.loc[[7, 16], "promo"] = 1
    dataset = build_dataset(frame, series=["store", "item"], weights={(2, "a"): 1, (2, "c"): 2, (10, "b"): 3})
    assert dataset.keys == [(2, "a"), (2, "c"), (10, "b")]
    assert (list(dataset.static[:, 0]), list(dataset.weights)) == ([5.5, 9, 7], [1, 2, 3])
    assert (names(dataset.schema.static), names(dataset.schema.past)) == (["size"], ["promo"])
    assert list(build_dataset(frame, series="item", weights="size").weights) == [5.5, 7, 9]
    assert build_dataset(frame.set_index(["store", "item", "ds"])).keys == dataset.keys
    with pytest.raises(DataError, match=r"weights.*'b'"):
        build_dataset(frame, series="item", weights={"a": 1, "c": 1})


def test_a_series_without_values_is_left_out_with_a_warning():
    frame = panel(a=9, b=9, c=9)
    frame.loc[frame.unique_id == "b", "y"] = np.nan
    with pytest.warns(DaphneWarning, match="'b'"):
        assert build_dataset(frame).keys == [("a",), ("c",)]
