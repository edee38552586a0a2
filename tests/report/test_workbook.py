import zipfile

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from planted import search, shops

NAMES = ["=1+1", "http://example.com", "<r><t>x</t></r>"]
TARGET = "=Forecast!$A$1"
SIMPLE = {"forecaster": [m.SeasonalMean()]}


@pytest.fixture(scope="module")
def data():
    months, rng = pd.date_range("2019-01-01", "2024-09-01", freq="MS"), np.random.default_rng(0)
    season = 1 + 0.3 * np.sin(2 * np.pi * months.month / 12)
    parts = [
        pd.DataFrame(
            {"line": name, "month": months, TARGET: 1000 * size * season * rng.normal(1, 0.05, len(months))}
        )
        for size, name in enumerate(NAMES, 1)
    ]
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def result(data):
    return search(data, SIMPLE, horizon=15, series="line", target=TARGET)


@pytest.fixture(scope="module")
def path(result, data, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "plan.xlsx"
    result.report(path, total="YS", against=data.assign(yhat=1.2 * data[TARGET]))
    return path


def sheets(path):
    return pd.read_excel(path, sheet_name=None, engine="calamine")


def test_the_sheets_hold_the_models_own_numbers(result, path):
    book, forecast = sheets(path), result.model.predict()
    assert {"Summary", "Forecast", "Totals", "Accuracy", "Notes"} <= set(book)
    assert book["Forecast"]["month"].tolist() == forecast["month"].tolist()
    np.testing.assert_allclose(book["Forecast"][["Forecast", "High (95%)"]], forecast[["yhat", "yhat-hi-95"]])
    years = book["Totals"][book["Totals"]["Period"].astype(str).str.isdigit()]
    totals = pd.concat([result.model.predict(by=by, total="YS") for by in ([], None)])
    assert years["Period"].astype(int).tolist() == [2024, 2025] * 4
    np.testing.assert_allclose(years[["Forecast", "Low (80%)"]], totals[["yhat", "yhat-lo-80"]])
    errors = pd.concat([result.accuracy([]), result.accuracy()])
    np.testing.assert_allclose(book["Accuracy"][["Error %", "Bias"]], errors[["wape", "bias"]])
    np.testing.assert_allclose(book["Accuracy"]["Your bias"], 0.2)
    assert set(result.notes) <= set(book["Notes"].iloc[:, 1])


def test_the_notes_say_monthly(path):
    assert "The data has monthly periods (see freq=)." in set(sheets(path)["Notes"].iloc[:, 1])


def test_the_chart_draws_the_sum_of_the_series(data, path):
    drawn = sheets(path)["Chart data"].set_index("Period")
    np.testing.assert_allclose(drawn["Actual"].dropna(), data.groupby("month")[TARGET].sum())
    assert drawn["Forecast"].dropna().index[0] == "Oct 2024"
    with zipfile.ZipFile(path) as archive:
        assert "'Chart data'!$C$2" in archive.read("xl/charts/chart1.xml").decode()
        assert "mmm yyyy" in archive.read("xl/styles.xml").decode()


def test_users_text_stays_text(path):
    assert set(sheets(path)["Forecast"]["line"]) == set(NAMES)
    with zipfile.ZipFile(path) as archive:
        xml = "".join(archive.read(name).decode() for name in archive.namelist() if "worksheets/" in name)
    assert "<f>" not in xml
    assert "hyperlink" not in xml


def test_long_ids_and_local_times_survive(tmp_path):
    ids, times = (
        [571313174112345601, 571313174112345602],
        pd.date_range("2024-06-01", periods=99, freq="h", tz="Asia/Tokyo"),
    )
    data = pd.DataFrame(
        {"unique_id": np.repeat(ids, 99), "ds": times.append(times), "y": np.arange(198.0) % 24}
    )
    search(data, SIMPLE, horizon=1).report(tmp_path / "plan.xlsx")
    table = pd.read_excel(tmp_path / "plan.xlsx", "Forecast", engine="calamine", dtype={"unique_id": str})
    assert table["unique_id"].tolist() == list(map(str, ids))
    assert table["Hour (Asia/Tokyo)"].tolist() == [pd.Timestamp("2024-06-05 03:00")] * 2


def test_a_saved_model_reports_on_a_later_history(result, data, tmp_path):
    result.model.save(tmp_path / "model.daphne")
    model, later = (
        daphne.load(tmp_path / "model.daphne"),
        data.assign(month=data["month"] + pd.DateOffset(years=1)),
    )
    model.report(tmp_path / "plan.xlsx", later)
    book = sheets(tmp_path / "plan.xlsx")
    np.testing.assert_allclose(book["Forecast"]["Forecast"], model.predict(later)["yhat"])
    assert book["Totals"]["Period"][0] == "15 months from Oct 2025"
    assert "Accuracy" not in book


@pytest.mark.parametrize(
    ("total", "label"),
    [("QS", "Oct 2024 to Dec 2024"), ("YE-MAR", "Apr 2024 to Mar 2025"), (6, "6 months from Oct 2024")],
)
def test_a_total_names_its_span(result, total, label, tmp_path):
    result.report(tmp_path / "plan.xlsx", by=[], total=total)
    assert sheets(tmp_path / "plan.xlsx")["Totals"]["Period"][0] == label


def test_each_level_of_a_hierarchy_has_its_totals(tmp_path):
    data = shops(list("abcd"))
    data["region"] = data["unique_id"].map(
        dict(zip("abcd", ["north", "north", "south", "south"], strict=True))
    )
    result = search(data, SIMPLE, hierarchy=[[], ["region"]])
    result.report(tmp_path / "plan.xlsx")
    totals = sheets(tmp_path / "plan.xlsx")["Totals"].query("Period == '2 days from 2022-05-01'")
    assert totals["region"].tolist() == ["All", "north", "south", *["All"] * 4]
    np.testing.assert_allclose(
        [totals["Forecast"][1:3].sum(), totals["Forecast"][3:].sum()], totals["Forecast"].iloc[0]
    )


def test_a_series_that_has_ended_is_left_out_of_the_plan(tmp_path):
    data = pd.concat([shops(["a", "c", "d"]), shops(["b"])[:40]])
    with pytest.warns(daphne.DaphneWarning, match="'b'"):
        forecast = (result := search(data, SIMPLE)).model.predict()
    result.report(tmp_path / "plan.xlsx")
    book = sheets(tmp_path / "plan.xlsx")
    assert "all 3 series together" in book["Summary"].iloc[0, 0]
    assert set(book["Forecast"]["unique_id"]) == {"a", "c", "d"}
    (drawn,) = (trace for trace in result.plot(["b", "c"]).data if trace.name == "forecast")
    np.testing.assert_allclose(drawn.y, forecast.query("unique_id == 'c'")["yhat"])


def test_series_that_end_apart_are_not_added_up(tmp_path):
    search(pd.concat([shops(["a"]), shops(["b"])[:-2]]), SIMPLE).report(tmp_path / "plan.xlsx")
    book = sheets(tmp_path / "plan.xlsx")
    assert book["Summary"].iloc[0, 0].startswith("The series are not added up. Series 'b': the history ends")
    assert book["Totals"]["unique_id"].tolist() == ["a", "b"]


def test_bad_requests_are_refused_and_write_nothing(result, tmp_path):
    for name, options, message in (("a.pdf", {}, "use .html or .xlsx"), ("a.xlsx", {"by": "shop"}, "'shop'")):
        with pytest.raises(daphne.DataError, match=message):
            result.report(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_misspelt_option_is_refused_with_its_spelling(result, tmp_path):
    for owner in (result, result.model):
        with pytest.raises(daphne.DataError, match=r"no option 'totals'\. Use total="):
            owner.report(tmp_path / "plan.xlsx", totals=True)
    assert not list(tmp_path.iterdir())
