import json
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

from daphne.data.build import build_dataset, conform, require_future, with_future
from daphne.data.frames import long_frame
from daphne.data.schema import Schema
from daphne.errors import DaphneWarning, DataError
from data.helpers import assert_same, days, history_times, hours, panel, table, values

FRAME = table(days(60), temp=values(60, 1), sky=np.resize(["sun", "fog", "rain"], 60))
HISTORY, FUTURE = FRAME[:50], FRAME[50:].drop(columns="y")


@pytest.fixture
def stored():
    return build_dataset(HISTORY, known=["temp", "sky"])


def test_a_short_ambiguous_file_is_read_as_the_training_file_was(tmp_path):
    y = np.where(np.arange(90) % 9 == 0, -200, values(90))
    frame = pd.DataFrame({"Datum": days(90), "Menge": y})
    frame.to_csv(tmp_path / "a.csv", sep=";", decimal=",", date_format="%d/%m/%Y", index=False)
    schema = Schema.from_dict(json.loads(json.dumps(build_dataset(tmp_path / "a.csv").schema.to_dict())))
    (tmp_path / "b.csv").write_text("DATUM;menge\n01/06/2023;1,250\n02/06/2023;-200\n03/06/2023;1.250\n")
    dataset = conform(schema, tmp_path / "b.csv")
    assert history_times(dataset) == list(days(3, "2023-06-01"))
    np.testing.assert_array_equal(dataset.y, [1.25, np.nan, 1250])
    assert_same(conform(schema, frame), conform(schema, tmp_path / "a.csv"))


def test_the_period_of_a_model_from_a_frame_settles_the_order_of_day_and_month(tmp_path):
    schema = build_dataset(table(days(30), unique_id=7)).schema
    (tmp_path / "new.csv").write_text("unique_id,ds,y\n7,06/01/2023,1\n7,06/02/2023,2\n7,06/03/2023,-999\n")
    with pytest.warns(DaphneWarning, match="-999"):
        dataset = conform(schema, tmp_path / "new.csv")
    assert (dataset.keys, history_times(dataset)) == ([(7,)], list(days(3, "2023-06-01")))
    assert np.isnan(dataset.y[2])


def test_times_in_parts_may_come_back_in_one_column():
    times = days(60)
    parts = pd.DataFrame({"year": times.year, "month": times.month, "day": times.day, "y": values(60)})
    dataset = build_dataset(parts)
    for data in (parts, table(times), pd.Series(values(60), times)):
        assert_same(conform(dataset.schema, data), dataset)


def test_new_times_move_to_the_zone_of_the_model():
    frame = table(hours(100, tz="Asia/Tokyo"))
    dataset = build_dataset(frame)
    for times in (frame.ds.dt.tz_convert("UTC"), frame.ds.dt.tz_localize(None)):
        assert_same(conform(dataset.schema, frame.assign(ds=times)), dataset)


def test_series_may_be_new_or_absent():
    schema = build_dataset(panel(a=20, b=20)).schema
    assert conform(schema, panel(z=5, b=1)).keys == [("b",), ("z",)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (HISTORY.drop(columns="temp"), "no column 'temp'"),
        (HISTORY.drop(columns="ds"), "no column 'ds'"),
        (HISTORY.assign(ds=range(50)), "held dates"),
        (HISTORY.assign(ds=hours(50)), "several different rows"),
        (HISTORY.assign(ds=pd.date_range("2020", periods=50, freq="MS")), "coarser"),
    ],
)
def test_data_unlike_the_training_data_is_refused(stored, data, message):
    with pytest.raises(DataError, match=message):
        conform(stored.schema, data)


def test_every_way_to_give_the_future_agrees(stored):
    expected = build_dataset(FRAME, known=["temp", "sky"], origin=days(60)[49])
    assert np.isnan(expected.y[50:]).all()
    for dataset in (
        build_dataset(HISTORY, known=["temp", "sky"], future=FUTURE),
        build_dataset(pd.concat([HISTORY, FUTURE]), known=["temp", "sky"]),
        with_future(stored, FRAME),
        with_future(
            with_future(stored, FUTURE.assign(temp=0)), FUTURE.drop(columns="ds").set_index(FUTURE.ds)
        ),
        conform(stored.schema, FRAME, origin="20/02/2023"),
    ):
        assert_same(dataset, expected)
        require_future(dataset, 10)


@pytest.mark.parametrize(
    ("future", "message"),
    [
        (None, r"'temp'.*2023-02-21"),
        (FUTURE.drop(columns="sky"), r"'sky'.*2023-02-21"),
        (FUTURE[:7], r"'temp'.*2023-02-28"),
        (FUTURE.drop(53), r"'temp'.*2023-02-24"),
        (FUTURE.assign(temp=np.nan), r"'temp'.*2023-02-21"),
        (FUTURE.assign(temp=FUTURE.temp[:7]), r"'temp'.*2023-02-28"),
        (HISTORY, r"'temp'.*2023-02-21"),
    ],
)
def test_a_lacking_future_names_the_column_and_first_date(stored, future, message):
    with pytest.raises(DataError, match=message):
        require_future(with_future(stored, future), 10)


def test_a_hole_or_a_new_category_in_the_future_only_warns(stored):
    with pytest.warns(DaphneWarning, match=r"'temp'.*2023-02-24"):
        require_future(with_future(stored, FUTURE.assign(temp=FUTURE.temp.drop(53))), 10)
    with pytest.warns(DaphneWarning, match="'snow'"):
        dataset = with_future(stored, FUTURE.assign(sky="snow"))
    require_future(dataset, 10)
    assert np.isnan(dataset.known[50:, 1]).all()


def test_a_future_without_series_columns_serves_each_series_from_its_own_end():
    stored = build_dataset(panel(a=10, b=12).assign(temp=values(22)), known="temp")
    dataset = with_future(stored, pd.DataFrame({"ds": days(14), "temp": np.arange(14)}))
    assert list(dataset.known[10:14, 0]) == [10, 11, 12, 13]
    assert list(dataset.known[26:, 0]) == [12, 13]
    with pytest.raises(DataError, match=r"2023-01-16 of series 'b'"):
        require_future(dataset, 3)


def test_a_future_without_times_follows_the_origin():
    stored = build_dataset(pd.DataFrame({"y": values(9), "x": values(9, 1)}), known="x")
    assert list(with_future(stored, pd.DataFrame({"x": [4, 5]}, index=[70, 90])).known[9:, 0]) == [4, 5]


@pytest.mark.parametrize(
    "keys", [["b", "a"], np.int32([3, 1]), pd.Categorical(["b", "a"]), [True, False], days(2), [1.5, 2.5]]
)
def test_the_output_keeps_the_names_and_types_of_the_series_and_time(keys):
    frame = pd.DataFrame(
        {"Shop": pd.Series(keys).repeat(5).array, "At": hours(5, tz=ZoneInfo("Asia/Tokyo"))[[*range(5)] * 2]}
    )
    dataset = build_dataset(frame.assign(y=values(10)), series="shop", time="at")
    keys = [tuple(key) for key in json.loads(json.dumps(dataset.keys))]
    periods = np.tile(dataset.starts[0] + np.arange(5), 2)
    output = long_frame(dataset.schema, keys, np.repeat([0, 1], 5), periods, {})
    pd.testing.assert_frame_equal(output, frame.sort_values(["Shop", "At"], ignore_index=True))


@pytest.mark.parametrize("kind", [pl.Date, pl.Datetime("ms"), pl.Datetime("us", "Europe/Paris")])
def test_polars_in_gives_polars_out(kind):
    frame = pl.from_pandas(panel(a=5)).with_columns(pl.col("ds").cast(kind)).select("unique_id", "ds", "y")
    dataset = build_dataset(frame)
    periods, series = dataset.starts[0] + np.arange(5), np.zeros(5, dtype=int)
    output = long_frame(
        dataset.schema, dataset.keys, series, periods, {"y": dataset.y}, polars=dataset.polars
    )
    assert output.schema == frame.schema and output.equals(frame)
