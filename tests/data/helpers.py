"""Small tables, and views of a Dataset that tests can compare."""

import numpy as np
import pandas as pd

from daphne.data.frames import long_frame


def values(count, seed=0):
    return np.random.default_rng(seed).normal(20, 3, count).round(2)


def table(times, **columns):
    return pd.DataFrame({"ds": times, "y": values(len(times))} | columns)


def days(count, start="2023-01-02"):
    return pd.date_range(start, periods=count)


def hours(count, start="2023-01-02", tz=None):
    return pd.date_range(start, periods=count, freq="h", tz=tz)


def panel(**lengths):
    parts = [table(days(n), unique_id=name, y=values(n, at)) for at, (name, n) in enumerate(lengths.items())]
    return pd.concat(parts, ignore_index=True)


def times_at(dataset, positions, series):
    periods = dataset.starts[series] + positions
    frame = long_frame(dataset.schema, dataset.keys, np.full(len(periods), series), periods, {})
    return list(frame[dataset.schema.time])


def history_times(dataset, series=0):
    return times_at(dataset, np.arange(dataset.lengths[series]), series)


def next_times(dataset, count, series=0):
    return times_at(dataset, dataset.lengths[series] + np.arange(count), series)


def noted(dataset, *words):
    return any(all(word in note for word in words) for note in dataset.notes)


def names(columns):
    return [column.name for column in columns]


def assert_same(one, other):
    assert one.keys == other.keys
    assert history_times(one) == history_times(other)
    for field in ("offsets", "lengths", "starts", "y", "past", "known", "static", "weights"):
        np.testing.assert_array_equal(getattr(one, field), getattr(other, field), err_msg=field)
