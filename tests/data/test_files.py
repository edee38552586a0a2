import gzip
import io
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from daphne.data.build import build_dataset
from daphne.data.io.writing import write
from daphne.data.read import read
from daphne.errors import DataError
from data.helpers import assert_same, days, hours, noted, table, values

FRAME = pd.DataFrame(
    {
        "date": days(40),
        "sales": (values(40) * 100).round(1),
        "temp": np.where(np.arange(40) % 8 == 0, np.nan, values(40, 1) - 20).round(2),
        "sky": np.resize(["früh, grau", "sun"], 40),
    }
)
CLEAN = build_dataset(FRAME, target="sales")
TEXT = FRAME.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)
VARIANTS = {
    "plain": TEXT,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "continental": FRAME.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": FRAME.assign(sales=FRAME.sales.map("{:,.1f}".format)).to_csv(index=False),
    "serial dates": FRAME.assign(date=np.arange(44928, 44968)).to_csv(index=False),
    "row numbers": FRAME.to_csv(),
    "words for none": FRAME.to_csv(index=False, na_rep="N/A"),
    "upper case": HEADER.upper().replace(",", " , ") + "\n" + BODY,
    "title": "Sales report, 2023\n\n" + TEXT,
    "remarks": "# Exported: 2023-06-05\n# Source: till\nStation,North\n" + TEXT,
    "units": HEADER + "\n,EUR,°C,\n" + BODY,
    "footer": TEXT + "\nTotal,81234.5,,\nPrinted 2023-06-05\n",
    "empty rows and columns": ",,,,,\n" + "".join(f",{line},\n,,,,,\n" for line in TEXT.splitlines()),
    "joined files": TEXT + TEXT,
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
}


def saved(folder, content, name="data.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_as_the_clean_table_and_read_changes_nothing(tmp_path, name):
    path = saved(tmp_path, VARIANTS[name])
    dataset, again = build_dataset(path, target="sales"), build_dataset(read(path), target="sales")
    assert_same(dataset, CLEAN)
    assert_same(again, dataset)
    assert again.schema == dataset.schema
    assert again.notes == dataset.notes or name == "joined files"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    assert read(saved(tmp_path, TEXT.encode(encoding))).sky[0] == "früh, grau"


def test_another_encoding_is_named_by_the_user(tmp_path):
    path = saved(tmp_path, TEXT.replace("früh", "晴れ").encode("cp932"))
    assert noted(build_dataset(path, target="sales"), "encoding=")
    assert read(path, encoding="cp932").sky[0] == "晴れ, grau"


def test_compressed_files_open_files_and_files_without_a_header_or_time(tmp_path):
    for source in (saved(tmp_path, gzip.compress(TEXT.encode()), "a.csv.gz"), io.StringIO(TEXT)):
        assert_same(build_dataset(source, target="sales"), CLEAN)
    bare = build_dataset(saved(tmp_path, FRAME[["date", "sales"]].to_csv(index=False, header=False)))
    np.testing.assert_array_equal(bare.y, FRAME.sales)
    np.testing.assert_array_equal(build_dataset(saved(tmp_path, "n\n3\n\n5\n4\n\n")).y, [3, np.nan, 5, 4])


def test_series_codes_keep_their_leading_zeros(tmp_path):
    path = saved(tmp_path, table(days(5).repeat(2), shop=["007", "7"] * 5).to_csv(index=False))
    for data in (path, read(path)):
        assert build_dataset(data, series="shop").keys == [("007",), ("7",)]


def test_read_joins_the_time_columns_and_blanks_codes(tmp_path):
    times = hours(48)
    columns = {"Date": times.strftime("%d %b %Y"), "Time": times.time, "CO": np.append(values(47), -999)}
    frame = read(saved(tmp_path, pd.DataFrame(columns).to_csv(index=False)))
    assert (list(frame), list(frame.Date)) == (["Date", "CO"], list(times))
    assert np.isnan(build_dataset(frame, time=["Date", "Time"]).y[-1])


def test_a_workbook_with_a_cover_and_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="xlsxwriter") as writer:
        pd.DataFrame({"About": ["Sales by day"]}).to_excel(writer, sheet_name="Cover", index=False)
        FRAME.to_excel(writer, sheet_name="Data", index=False, startrow=3, startcol=2)
        writer.sheets["Data"].write(0, 0, "Sales 2023")
    dataset = build_dataset(tmp_path / "a.xlsx", target="sales")
    assert_same(dataset, CLEAN)
    assert noted(dataset, "'Data'", "sheet=")


def test_two_sheets_of_data_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="xlsxwriter") as writer:
        FRAME[:20].to_excel(writer, sheet_name="Old", index=False)
        FRAME.to_excel(writer, sheet_name="New", index=False)
    with pytest.raises(DataError, match=r"'Old', 'New'.*sheet="):
        read(tmp_path / "a.xlsx")
    assert [len(read(tmp_path / "a.xlsx", sheet=sheet)) for sheet in ("New", 0, "1")] == [40, 20, 40]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", HEADER, "no rows"),
        ("a.csv", b"PK\x03\x04\0\0\0", "not plain text"),
        ("a.csv", "date,n\n" + "".join(f"2023-01-{d},1,5\n" for d in range(10, 20)), "Line 2 has more cells"),
        ("a.csv", TEXT.replace("2023-01-10", "2023-01-40"), "line 10"),
        ("a.csv", TEXT.replace("temp", "sales"), "named 'sales'"),
        ("a.csv.gz", TEXT, "Cannot read"),
        ("a.xlsx", TEXT, "not a workbook"),
        ("a.parquet", TEXT, "not a Parquet file"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_gets_a_clear_error(tmp_path, name, content, message):
    with pytest.raises(DataError, match=message):
        read(saved(tmp_path, content, name))


def test_an_absent_file_or_library_is_named(tmp_path, monkeypatch):
    with pytest.raises(DataError, match=r"nowhere\.csv"):
        read(tmp_path / "nowhere.csv")
    write(FRAME, tmp_path / "a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(DataError, match=r"\[parquet\]"):
        read(tmp_path / "a.parquet")


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_what_is_written_reads_back_and_formulas_stay_text(tmp_path, suffix):
    shops = np.repeat(["=1+1", "<script>", "@x", "{=A1}"], 6)
    frame = table(hours(6, tz="Asia/Tokyo")[[*range(6)] * 4], unique_id=shops, **{"=cmd": -values(24, 1)})
    path = tmp_path / f"out{suffix}"
    write(frame, path)
    assert_same(build_dataset(path), build_dataset(frame))
    assert list(read(path)) == list(frame)
    if suffix == ".xlsx":
        assert b"<f" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    elif suffix != ".parquet":
        cells = path.read_text().replace("\t", ",").replace("\n", ",").split(",")
        assert not [cell for cell in cells if cell.startswith(("=", "@"))]


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = saved(tmp_path, "earlier")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(DataError, match="No space left"):
        write(FRAME, path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])


@pytest.mark.parametrize("sep", ",;\t|")
def test_a_short_table_between_long_titles_and_footnotes(sep, tmp_path):
    rows = [f"date{sep}y", *(f"2024-01-0{day}{sep}{day}.5" for day in range(1, 5))]
    remarks = ["Sales report", "By region, in euros"] * 4
    (tmp_path / "in.csv").write_text("\n".join([*remarks, *rows, *remarks]))
    assert read(tmp_path / "in.csv")["y"].tolist() == [1.5, 2.5, 3.5, 4.5]


@pytest.mark.parametrize("from_file", [True, False])
def test_the_table_that_read_returns_can_be_edited_without_touching_its_source(tmp_path, from_file):
    days = pd.date_range("2024-01-01", periods=30)
    source = pd.DataFrame({"unique_id": "a", "ds": days, "y": np.arange(30) / 7, "units": np.arange(30) * 3})
    source.to_csv(tmp_path / "a.csv", index=False)
    before = source.copy()
    table = read(tmp_path / "a.csv" if from_file else source)
    for name in table:
        table.loc[0, name] = table.loc[1, name]
    assert table.iloc[0].equals(table.iloc[1])
    pd.testing.assert_frame_equal(source, before)


@pytest.mark.parametrize("first", ["north", "True", "inf", "NaN", "e5"])
def test_labels_keep_their_spelling_whatever_the_first_one_looks_like(tmp_path, first):
    labels = [first, "1.10", "1.1", "007"]
    lines = [f"{label},2024-01-{day:02},{day}" for label in labels for day in range(1, 20)]
    (tmp_path / "a.csv").write_text("\n".join(["unique_id,ds,y", *lines]))
    assert read(tmp_path / "a.csv").unique_id.unique().tolist() == labels


@pytest.mark.filterwarnings("error")
def test_a_column_can_be_added_to_a_wide_table_without_a_warning(tmp_path):
    wide = pd.DataFrame(np.random.default_rng(0).random((20, 120))).add_prefix("sensor ").assign(ds=days(20))
    wide.to_csv(tmp_path / "a.csv", index=False)
    table = read(tmp_path / "a.csv")
    table["new"] = 1
    assert table.shape == (20, 122)
