"""The raw readings of a resampled history's last periods, to which an update can add more."""

from dataclasses import replace

import numpy as np

from daphne import _core
from daphne.data.dataset import Readings
from daphne.data.grid.rows import SortedRows, changes
from daphne.data.schema import Schema

KEPT_PERIODS = 8


def last_readings(rows: SortedRows, schema: Schema, origin: object = None) -> Readings | None:
    """None if the data is not resampled, or was cut at an origin."""
    if schema.resampling is None or origin is not None or not len(rows):
        return None
    periods, heads = schema.calendar.locate(rows.times), changes(rows.series)
    series, starts = np.cumsum(heads) - 1, np.flatnonzero(heads)
    since = np.maximum(np.maximum.reduceat(periods, starts) + 1 - KEPT_PERIODS, periods[starts])
    keep = periods >= since[series]
    values = {name: numbers[keep] for name, numbers in with_last_values(rows, schema).values.items()}
    return Readings(
        [rows.keys[at] for at in rows.series[starts]], since, series[keep], rows.times[keep], values
    )


def with_last_values(rows: SortedRows, schema: Schema) -> SortedRows:
    """With the columns filled in that hold until they change, or a period would seem to lack its readings."""
    filled = {
        name: _core.held_values(rows.values[name].astype(np.float64), rows.series.astype(np.int64), 0.0, 1)
        for name, rule in schema.reading.carried.items()
        if name in rows.values and not rule.follows_sales
    }
    return replace(rows, values=rows.values | filled)
