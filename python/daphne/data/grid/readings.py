"""The raw readings of a resampled history's last periods, to which an update can add more."""

from dataclasses import replace

import numpy as np

from daphne import _core
from daphne.data.dataset import Dataset, Readings
from daphne.data.grid.rows import SortedRows, changes
from daphne.data.schema import Schema

KEPT_PERIODS = 8


def last_readings(rows: SortedRows, schema: Schema, origin: object = None) -> Readings | None:
    """None if the data is not resampled, or was cut at an origin."""
    if schema.resampling is None or origin is not None or not len(rows):
        return None
    periods, heads = schema.calendar.locate(rows.times), changes(rows.series)
    series, starts = np.cumsum(heads) - 1, np.flatnonzero(heads)
    # Last rows with no target may be a plan, which must not crowd out the period that is under way.
    observed = np.where(
        np.isnan(rows.values[schema.target]) & bool(schema.known), periods[starts][series], periods
    )
    since = np.maximum(np.maximum.reduceat(observed, starts) + 1 - KEPT_PERIODS, periods[starts])
    keep = periods >= since[series]
    values = {name: numbers[keep] for name, numbers in with_last_values(rows, schema).values.items()}
    return Readings(
        [rows.keys[at] for at in rows.series[starts]], since, series[keep], rows.times[keep], values
    )


def without_planned_readings(dataset: Dataset) -> Dataset:
    """Without the readings after each origin that hold only known columns, as a new plan replaces them."""
    readings, schema = dataset.readings, dataset.schema
    if readings is None or not schema.known:
        return dataset
    own_ends = dict(zip(dataset.keys, dataset.ends, strict=True))
    ends = np.array([own_ends.get(key, dataset.ends.max()) for key in readings.keys])
    keep = schema.calendar.locate(readings.ticks) <= ends[readings.series]
    for name in readings.values.keys() - {column.name for column in schema.known}:
        keep |= ~np.isnan(readings.values[name])
    values = {name: numbers[keep] for name, numbers in readings.values.items()}
    kept = replace(readings, series=readings.series[keep], ticks=readings.ticks[keep], values=values)
    return replace(dataset, readings=kept)


def with_last_values(rows: SortedRows, schema: Schema) -> SortedRows:
    """With the columns filled in that hold until they change, or a period would seem to lack its readings."""
    filled = {
        name: _core.held_values(rows.values[name].astype(np.float64), rows.series.astype(np.int64), 0.0, 1)
        for name, rule in schema.reading.carried.items()
        if name in rows.values and not rule.follows_sales
    }
    return replace(rows, values=rows.values | filled)
