"""Files that hold more than one plain table: other tables, totals, header levels, merges and formulas."""

import io

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from daphne.data.build import build_dataset
from daphne.data.io.writing import write
from daphne.data.read import read
from daphne.errors import DataError
from data.helpers import assert_same, days, names, noted, panel, table, values


def numbered(name, numbers, index="Nth day"):
    return f"{index},{name}\n" + "".join(f"{at:04},{number}\n" for at, number in enumerate(numbers))


def workbook(path, rows, **cells):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
        for place, cell in cells.items():
            sheet.write(place, *cell) if isinstance(cell, tuple) else sheet.write(place, cell)
    return path


def daily_rows(count=40):
    return [["ds", "y"], *([f"{day:%F}", 50 + at % 7] for at, day in enumerate(days(count)))]


@pytest.mark.parametrize("between", ["\n# Start date: 20240101\n", "\n", ""])
@pytest.mark.parametrize(("target", "seed"), [("Users", 0), ("New users", 1)])
def test_the_table_that_has_the_target_is_read(between, target, seed):
    text = numbered("Users", values(40)) + between + numbered("New users", values(40, 1))
    dataset = build_dataset(io.StringIO(text), target=target)
    np.testing.assert_array_equal(dataset.y, values(40, seed))
    assert noted(dataset, "another table")


def test_two_tables_that_both_fit_are_refused_by_line():
    text = numbered("Users", values(40)) + "\n" + numbered("New users", values(40, 1))
    with pytest.raises(DataError, match="second table starts at line 43"):
        build_dataset(io.StringIO(text))


def test_a_summary_table_below_the_data_is_left_out(tmp_path):
    below = [[], ["By region"], ["Region", "Sales", "Share"], ["North", 700, 0.7], ["South", 300, 0.3]]
    text = "\n".join(",".join(map(str, row)) for row in daily_rows() + below)
    for source in (io.StringIO(text), workbook(tmp_path / "a.xlsx", daily_rows() + below)):
        np.testing.assert_array_equal(build_dataset(source).y, 50 + np.arange(40) % 7)


@pytest.mark.parametrize("last", ["30,Total,{}", "30,,{}", ",,{}", "Total,,{}"])
@pytest.mark.parametrize("index", ["", "week"])
def test_a_total_under_a_numbered_index_is_no_observation(last, index):
    rows = "".join(f"{at},shop,{number}\n" for at, number in enumerate(values(30)))
    text = f"{index},name,y\n{rows}{last.format(values(30).sum().round(2))}"
    np.testing.assert_array_equal(build_dataset(io.StringIO(text)).y, values(30))


def test_a_total_row_of_a_frame_is_no_observation():
    frame = pd.DataFrame({"y": values(30)})
    frame.loc["Total"] = frame.sum()
    np.testing.assert_array_equal(build_dataset(frame).y, values(30))
    np.testing.assert_array_equal(build_dataset(frame.reset_index(drop=True)).y, values(30))


def test_a_last_value_that_is_only_large_stays():
    assert build_dataset(np.r_[values(30), 400]).y[-1] == 400


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(("tickers", "target"), [(["A"], "Close"), (["A", "B"], "Close B")])
def test_a_header_of_several_rows(tmp_path, suffix, tickers, target):
    levels = pd.MultiIndex.from_product([["Close", "High"], tickers], names=["Price", "Ticker"])
    frame = pd.DataFrame(values(30 * len(levels)).reshape(30, -1), days(30).rename("Date"), levels)
    path = tmp_path / f"prices{suffix}"
    frame.to_csv(path) if suffix == ".csv" else frame.to_excel(path)
    for source in (path, frame):
        dataset = build_dataset(source, target=target)
        assert dataset.schema.time == "Date"
        np.testing.assert_array_equal(dataset.y, frame["Close"][tickers[-1]])


@pytest.mark.parametrize("levels", [["unique_id", "ds"], ["ds", "unique_id"]])
def test_merged_cells_label_each_of_their_rows(tmp_path, levels):
    data = panel(a=20, b=20)
    data.set_index(levels).sort_index().to_excel(tmp_path / "a.xlsx")
    assert_same(build_dataset(tmp_path / "a.xlsx"), build_dataset(data))


def test_a_label_written_once_names_the_rows_below_it():
    data = panel(a=20, b=20)
    outline = data.assign(unique_id=data["unique_id"].mask(data["unique_id"].duplicated()))
    assert_same(build_dataset(io.StringIO(outline.to_csv(index=False))), build_dataset(data))


@pytest.mark.parametrize("place", ["AZ1048576", "XFD1048576", "XFD900"])
def test_a_far_off_cell_is_left_out(tmp_path, place):
    dataset = build_dataset(workbook(tmp_path / "a.xlsx", daily_rows(), **{place: "x"}))
    assert len(dataset.y) == 40
    assert noted(dataset, place)


def test_formulas_without_results_are_refused(tmp_path):
    with pytest.raises(DataError, match="formula with no result in sheet row 41"):
        build_dataset(workbook(tmp_path / "a.xlsx", daily_rows(), B41="=B34"))
    with pytest.raises(DataError, match="'ds' has a formula"):
        build_dataset(workbook(tmp_path / "a.xlsx", daily_rows(), A41="=A40+1"))


def test_formulas_with_results_or_outside_the_data_do_no_harm(tmp_path):
    path = workbook(tmp_path / "a.xlsx", daily_rows(), B40=("=B33", None, 53), B41=("=B1*0", None, 0))
    assert build_dataset(path).y[-2:].tolist() == [53, 0]
    path = workbook(tmp_path / "a.xlsx", daily_rows(), A42="Total", B42="=SUM(B2:B41)")
    assert len(build_dataset(path).y) == 40


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ","), ("\t", ".")])
def test_long_lines(sep, decimal):
    data = pd.DataFrame(np.random.default_rng(0).normal(50, 10, (12, 150))).add_prefix("x")
    data.insert(0, "ds", days(12))
    got = read(io.StringIO(data.to_csv(index=False, sep=sep, decimal=decimal)))
    np.testing.assert_allclose(got.iloc[:, 1:], data.iloc[:, 1:], rtol=1e-14)


def test_thousands_that_first_appear_far_down_are_not_decimals():
    cells = [*(str(900 + at % 50) for at in range(400)), "1.234", *["950"] * 400]
    text = "ds;y;t\n" + "".join(f"{day:%F};{cell};1,5\n" for day, cell in zip(days(801), cells, strict=True))
    assert build_dataset(io.StringIO(text)).y[400] == 1234


def test_long_ids_and_mixed_keys_survive_writing(tmp_path):
    ids = [571313174112345601, 571313174112345602]
    write(pd.DataFrame({"unique_id": ids, "yhat": 1.5}), tmp_path / "a.xlsx")
    assert pd.read_excel(tmp_path / "a.xlsx", dtype=str, engine="calamine")["unique_id"].tolist() == list(
        map(str, ids)
    )
    write(pd.DataFrame({"unique_id": [7, "A7"], "yhat": 1.5}), tmp_path / "a.parquet")
    assert pd.read_parquet(tmp_path / "a.parquet")["unique_id"].tolist() == ["7", "A7"]


def test_arrow_decimals_are_numbers():
    import pyarrow as pa

    data = table(days(40), price=values(40, 1))
    exact = pd.ArrowDtype(pa.decimal128(9, 2))
    dataset = build_dataset(data.astype({"y": str, "price": str}).astype({"y": exact, "price": exact}))
    assert names(dataset.schema.past) == ["price"]
    assert_same(dataset, build_dataset(data))


def test_tables_with_one_header_are_told_apart_by_their_titles():
    text = f"Units\n{numbered('y', values(40))}\nRevenue\n{numbered('y', values(40, 1))}"
    with pytest.raises(DataError, match="second table starts at line 45"):
        build_dataset(io.StringIO(text))
    wide = "Item,2020,2021,2022\na,{0}1,{0}2,{0}3\nb,{0}4,{0}5,{0}6\n"
    text = f"Units\n{wide.format(1)}\nRevenue\n{wide.format(2)}"
    assert build_dataset(io.StringIO(text), target="Revenue").y.tolist() == [21, 22, 23, 24, 25, 26]


def test_a_small_table_above_a_large_one_and_a_total_beside_it():
    small = numbered("Users", values(12)).replace("\n", "\n,200,Grand total\n", 1)
    large = "Page,Views,Rate\n" + "".join(f"/page/{'a' * at},{at},0.5\n" for at in range(1, 99))
    np.testing.assert_array_equal(
        build_dataset(io.StringIO(f"{small}\n{large}"), target="Users").y, values(12)
    )


@pytest.mark.parametrize("extra", [{30: "Total", 31: "Average", 32: "Max"}, {10: "Part A", 21: "Part B"}])
def test_a_row_without_a_number_among_numbered_ones_is_no_observation(extra):
    lines = [f"{at + 1},{value}" for at, value in enumerate(values(30))]
    for at, label in extra.items():
        lines.insert(at, f"{label},600")
    dataset = build_dataset(io.StringIO("\n".join(["n,sales", *lines])), target="sales")
    np.testing.assert_array_equal(dataset.y, values(30))


def test_a_stray_cell_far_to_the_right_is_left_out(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["y", *values(30)])
        sheet.write("XFD3", 1)
    np.testing.assert_array_equal(build_dataset(tmp_path / "in.xlsx").y, values(30))
