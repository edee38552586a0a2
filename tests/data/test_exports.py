"""Exports as loggers, statistical offices and spreadsheets write them."""

import io

import numpy as np
import pandas as pd
import pytest

from daphne.data.build import build_dataset, conform
from daphne.errors import DataError
from data.helpers import days, history_times, hours, names, noted, table, values

YEAR = days(365, "2023-01-01")
MONTHS = pd.date_range("1999-01-01", periods=36, freq="MS")
QUARTERS = pd.date_range("2015-01-01", periods=24, freq="QS")
WEEKS = pd.date_range("2021-01-04", periods=110, freq="W-MON")
MINUTES = pd.date_range("2023-01-01", periods=200, freq="10min")


def export(header, labels, footer="", cells=None, sep=","):
    cells = values(len(labels)) if cells is None else cells
    rows = "".join(f"{label}{sep}{cell}\n" for label, cell in zip(labels, cells, strict=True))
    return io.StringIO(f"{header}\n{rows}{footer}")


def quarters(pattern):
    return [pattern.format(y=t.year, q=t.quarter) for t in QUARTERS]


LABELS = [
    *(("Date", YEAR, YEAR.strftime(p)) for p in ("%y-%m-%d", "%d/%m/%y", "Mo %d.%m.%Y")),
    *(("Date", YEAR, YEAR.strftime(p)) for p in ("%y%m%d", "%d%m%y", "%d%m%Y", "%m%d%Y", "%Y%j")),
    *(("Period", QUARTERS, quarters(p)) for p in ("{y}.{q}", "{y}-{q}", "{y}{q}", "{q}/{y}", "{y}K{q}")),
    *(("Quarter", QUARTERS, quarters(p)) for p in ("{y}0{q}", "{q}. Quartal {y}")),
    *(("Week", WEEKS, WEEKS.strftime(p)) for p in ("%G-%V", "%G%V", "%V/%G", "%G.%V", "%G-W%V-1")),
    *(("Date", MONTHS, MONTHS.strftime(p)) for p in ("%Y.%m", "%m/%y")),
    ("Date", WEEKS, WEEKS.to_period("W").astype(str)),
    (
        "MTU",
        hours(400),
        [f"{t:%d.%m.%Y %H:%M} - {t + pd.Timedelta('1h'):%d.%m.%Y %H:%M}" for t in hours(400)],
    ),
    ("Year,Month,Day,Hour,Min", MINUTES, MINUTES.strftime("%Y,%m,%d,%H,%M")),
    ("When", hours(400), hours(400).strftime("%H:%M %d/%m/%Y")),
    ("Date,Hour Ending", hours(400)[1:], [f"{t:%m/%d/%Y},{t.hour + 1}" for t in hours(399)]),
    ("Week", range(1, 60), [f"Week {number}" for number in range(1, 60)]),
    ("Year", range(2000, 2020), [f"FY{year}" for year in range(2000, 2020)]),
    ("YYYY,MM,DD,hh,mm", MINUTES, MINUTES.strftime("%Y,%m,%d,%H,%M")),
]


@pytest.mark.parametrize(("name", "times", "labels"), LABELS, ids=[str(case[2][0]) for case in LABELS])
def test_labels_are_read_in_a_file_a_frame_and_a_short_later_file(name, times, labels):
    header = f"{name},Value"
    dataset = build_dataset(export(header, labels))
    assert history_times(dataset) == list(times)
    assert history_times(build_dataset(pd.read_csv(export(header, labels)))) == list(times)
    assert history_times(conform(dataset.schema, export(header, labels[8:10]))) == list(times[8:10])


def test_one_month_with_two_digit_years_first_is_not_read_as_years():
    with pytest.raises(DataError, match="year first"):
        build_dataset(table(days(25, "2023-03-01").strftime("%y/%m/%d")))


@pytest.mark.parametrize("pattern", ["%m/%d", "%m-%d"])
def test_a_year_of_days_without_the_year_is_not_read_as_months(pattern):
    with pytest.raises(DataError, match="'ds'"):
        build_dataset(table(YEAR.strftime(pattern)))


def test_rain_in_mm_and_a_minimum_are_not_parts_of_the_time():
    assert build_dataset(export("Year,Month,Day,mm", YEAR.strftime("%Y,%m,%d"))).schema.target == "mm"
    labels = [f"{t:%Y,%m,%d,%H},{at % 7}" for at, t in enumerate(hours(100))]
    dataset = build_dataset(export("Year,Month,Day,Hour,Min,Max", labels), target="Max")
    assert (history_times(dataset), names(dataset.schema.past)) == (list(hours(100)), ["Min"])


@pytest.mark.parametrize("times", [MONTHS, YEAR])
@pytest.mark.parametrize(
    "footer",
    [
        "\nSource: ONS, table 3, all rights reserved\n",
        "1) provisional\n2 Revised in the spring\n© 2023 Office\n",
        "Total,9\nMean,9\nMin,9\nMax,9\nSD,9\nCount,9\nSource: till\n",
    ],
)
def test_footers(times, footer):
    dataset = build_dataset(export("Date,Value", times.date, footer))
    assert history_times(dataset) == list(times)
    np.testing.assert_array_equal(dataset.y, values(len(times)))


def test_a_last_row_with_too_many_cells_is_no_footer():
    with pytest.raises(DataError, match="more cells"):
        build_dataset(export("Date,Value", YEAR.date, "2024-01-01,1,5\n"))


def test_years_with_many_notes():
    notes = "".join(f"Note {letter}\n" for letter in "abcdefg")
    assert history_times(build_dataset(export("Year,Value", range(2000, 2020), notes)))[-1] == 2019


@pytest.mark.parametrize(
    ("header", "name"),
    [("Date,PM2.5\nyyyy-mm-dd,ug/m3", "PM2.5"), (",PM2.5", "PM2.5"), (",Shop 12", "Shop 12")],
)
def test_a_name_with_digits_is_a_name(header, name):
    assert build_dataset(export(header, YEAR.date)).schema.target == name


def test_points_between_semicolons_may_mark_thousands():
    cells = [f"{1 + at % 8}.{100 + at}" for at in range(365)]
    with pytest.raises(DataError, match="decimal="):
        build_dataset(export("Datum;Umsatz", YEAR.date, cells=cells, sep=";"))
    assert build_dataset(export("Datum;Umsatz", YEAR.date, cells=cells, sep=";"), decimal=",").y[0] == 1100


@pytest.mark.parametrize("code", [-127, -500, -999.25, -1000, -3276.8, -6999])
def test_any_code_far_below_readings_that_are_never_negative(code):
    coded = np.arange(365) % 10 == 0
    dataset = build_dataset(table(YEAR, y=np.where(coded, code, values(365))))
    np.testing.assert_array_equal(np.isnan(dataset.y), coded)


def test_a_rent_among_other_debits_is_kept_with_a_note():
    dataset = build_dataset(table(YEAR, y=np.where(YEAR.day == 1, -1200, values(365) - 20)))
    assert dataset.y.min() == -1200
    assert noted(dataset, "-1200", "missing=")


def test_messages_name_the_encoding_and_the_separator():
    content = export("Data,Sprzedaż", YEAR.date).read().encode("cp1250")
    with pytest.raises(DataError, match="encoding="):
        build_dataset(io.BytesIO(content), target="Sprzedaż")
    with pytest.raises(DataError, match="sep='space'"):
        build_dataset(export("Date  Value", YEAR.date, sep="  "))


def test_a_total_below_rows_without_times_is_no_observation():
    dataset = build_dataset(export("Item,Value", ["x"] * 30, "Total,600\n"))
    np.testing.assert_array_equal(dataset.y, values(30))
    assert len(conform(dataset.schema, export("Item,Value", ["x"] * 9, "Total,180\n")).y) == 9


def test_the_century_of_two_digit_years_is_noted():
    assert noted(build_dataset(table(MONTHS.strftime("%b-%y"))), "two digits", "2001")
    assert not noted(build_dataset(table(MONTHS.strftime("%b-%Y"))), "two digits")


def test_a_spec_keeps_an_encoding_and_a_separator_that_had_to_be_given():
    content = export("Data Sprzedaż", YEAR.date, sep=" ").read().encode("cp1250")
    schema = build_dataset(io.BytesIO(content), encoding="cp1250", sep="space").schema
    assert build_dataset(io.BytesIO(content), **schema.options()).schema.target == "Sprzedaż"
