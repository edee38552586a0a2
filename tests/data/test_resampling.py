import numpy as np
import pandas as pd
import pytest

from daphne.data.build import build_dataset, conform, require_future
from daphne.errors import DataError
from data.helpers import assert_same, days, history_times, hours, next_times, noted, table, values


@pytest.mark.parametrize("last_hour", [14, 21])
def test_the_unfinished_day_and_thin_days_are_not_observations(last_hour):
    frame = table(hours(24 * 10 + last_hour + 1))
    frame.loc[48:54, "y"] = np.nan  # 17 of 24
    frame = frame.drop(range(96, 102))  # 18 of 24
    dataset = build_dataset(frame, freq="D")
    expected = frame.set_index("ds").y.resample("D").mean().to_numpy(copy=True)[:10]
    expected[2] = np.nan
    np.testing.assert_allclose(dataset.y, expected)
    assert next_times(dataset, 1) == [pd.Timestamp("2023-01-12")]
    assert noted(dataset, "unfinished") and noted(dataset, "75%")
    assert not np.isnan(build_dataset(frame, freq="D", min_coverage=0.5).y).any()


@pytest.mark.parametrize("freq", ["W", "W-WED", "MS", "ME", "QS", "QE", "YS", "YE"])
@pytest.mark.parametrize("source", ["D", "B"])
def test_periods_hold_what_pandas_puts_in_them(freq, source):
    frame = table(pd.date_range("2018-01-01", "2021-12-31", freq=source))
    dataset = build_dataset(frame, freq=freq, aggregate="sum", min_coverage=0)
    expected = frame.set_index("ds").y.resample(freq).sum()
    assert len(expected) - len(dataset.y) in (0, freq[0] == "W")
    assert history_times(dataset) == list(expected.index[: len(dataset.y)])
    np.testing.assert_allclose(dataset.y, expected[: len(dataset.y)])


def test_each_column_has_its_own_rule():
    frame = table(hours(96), rain=values(96, 1), temp=values(96, 2), sky=np.resize(list("abcde"), 96))
    daily = frame.set_index("ds").resample("D")
    for aggregate in ({"y": "max", "RAIN": "sum"}, ["sum", "y=max"]):
        dataset = build_dataset(frame, freq="D", aggregate=aggregate, known="temp")
        np.testing.assert_allclose(dataset.y, daily.y.max())
        np.testing.assert_allclose(dataset.past[:, 0], daily.rain.sum())
        np.testing.assert_allclose(dataset.known[:, 0], daily.temp.mean())
    with pytest.raises(DataError, match="'sky' holds categories"):
        build_dataset(frame, freq="D", aggregate={"sky": "mean"})


def test_two_equal_sales_are_two_sales_but_a_repeated_reading_is_one():
    sales = pd.DataFrame({"ds": days(3)[[0, 0, 1, 1, 2]], "y": [5, 5, 1, 2, 7]})
    assert list(build_dataset(sales, aggregate="sum").y) == [10, 3, 7]
    readings = table(hours(96))
    repeated = pd.concat([readings, readings[30:50]])
    assert_same(*(build_dataset(frame, freq="D", aggregate="sum") for frame in (repeated, readings)))


def test_irregular_events_are_summed_and_the_unfinished_day_is_dropped():
    seconds = np.random.default_rng(0).integers(0, int(86400 * 20.5), 3000)
    events = table(pd.Timestamp("2023-01-02") + pd.to_timedelta(seconds, "s"))
    dataset = build_dataset(events, freq="D", aggregate="sum")
    np.testing.assert_allclose(dataset.y, events.set_index("ds").y.resample("D").sum()[:20])


def test_absent_zero_makes_sparse_weeks_complete():
    frame = table(days(70)[np.r_[0, 1, 3, 20, 21, 40, 69]], y=1.0)
    dataset = build_dataset(frame, freq="W", aggregate="sum", absent="zero")
    assert list(dataset.y) == [3, 0, 1, 1, 0, 1, 0, 0, 0, 1]


def test_an_origin_inside_a_period_does_not_see_its_later_readings():
    frame = table(hours(240))
    for origin, length in (("2023-01-06 14:00", 4), ("2023-01-06 23:00", 5), ("2023-01-06", 5)):
        assert build_dataset(frame, freq="D", origin=origin).lengths[0] == length
    assert build_dataset(frame, origin="2023-01-02 14:40").lengths[0] == 15


def test_new_data_may_be_fine_or_already_resampled():
    frame = table(hours(288), temp=values(288, 1))
    dataset = build_dataset(frame[:240], freq="D", known="temp", future=frame[240:])
    daily = frame.set_index("ds").resample("D").mean().reset_index()
    for history, future in ((frame[:240], frame[240:]), (daily[:10], daily[10:].drop(columns="y"))):
        again = conform(dataset.schema, history, future=future)
        require_future(again, 2)
        np.testing.assert_allclose(again.y, dataset.y)
        np.testing.assert_allclose(again.known[:, 0], daily.temp)


@pytest.mark.parametrize("options", [{}, {"absent": "zero"}, {"min_coverage": 0}])
@pytest.mark.parametrize(("sold", "whole_weeks"), [(62, 8), (63, 9), (64, 9)])
def test_a_plan_in_the_last_rows_does_not_finish_the_week_under_way(options, sold, whole_weeks):
    frame = pd.DataFrame({"ds": pd.date_range("2023-01-02", periods=91), "y": 10.0, "price": np.arange(91.0)})
    frame.loc[sold:, "y"] = np.nan
    dataset = build_dataset(frame, freq="W", aggregate={"y": "sum"}, known=["price"], **options)
    np.testing.assert_array_equal(dataset.y, [70] * whole_weeks + [np.nan] * (13 - whole_weeks))
    assert dataset.lengths[0] == whole_weeks
    np.testing.assert_array_equal(dataset.known[:, 0], np.arange(3, 91, 7))
    assert_same(conform(dataset.schema, frame), dataset)
