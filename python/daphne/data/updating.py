"""New rows laid over a stored history, as if they had all been read together."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from daphne.arrays import Bools, Floats, Ints
from daphne.data.columns.keys import Key, of_series
from daphne.data.columns.raw import RawTable, counted
from daphne.data.conform import categorical_names, read_rows, with_future
from daphne.data.dataset import Dataset, Readings
from daphne.data.grid import layout
from daphne.data.grid.readings import KEPT_PERIODS, last_readings
from daphne.data.grid.resample import SCALED
from daphne.data.grid.rows import SortedRows, changes
from daphne.data.newcomers import lay_out_items, still_to_come
from daphne.data.schema import Schema
from daphne.data.wide.targets import with_peers
from daphne.errors import DataError, warn
from daphne.panel.durations import YEAR_SECONDS
from daphne.panel.ragged import locate_rows

# A new row that follows a longer silence has a mistyped date.
LEAP_SECONDS = 0.9 * YEAR_SECONDS
LEAP_PERIODS = (12, 1_000)  # at least, and without dates


class Merged(NamedTuple):
    dataset: Dataset
    # The series and period of each new row with a value.
    series: Ints
    periods: Ints
    named: Ints  # every series that the new rows name, with or without a value


def add_rows(stored: Dataset, data: Any, future: Any, is_cut: Bools) -> Merged:
    """A row for a known time replaces the old one. `is_cut` marks the series whose start is not stored."""
    new, schema, static, weights = read_rows(stored.schema, data, learn=True, stored=stored)
    if not schema.reading.time and not new.table.find(schema.time) and not new.times.min():
        raise DataError(
            f"The model's data has no times, so the new rows need their step numbers in a column "
            f"{schema.time!r}. The next step is {int(stored.ends.max()) + 1}."
        )
    return _merged(stored, new, schema, static, weights, future, is_cut, int(stored.ends.max()))


def with_zeros_to(stored: Dataset, end: int) -> Dataset:
    """Where an absent row means zero: some series of a table whose others reach the period `end`."""
    schema, none = stored.schema, np.arange(0)
    names = schema.target, *(column.name for column in schema.past + schema.known)
    table = RawTable({}, pd.Index([]), polars=stored.polars)
    rows = SortedRows(table, stored.keys, none, none, none, dict.fromkeys(names, stored.y[:0]))
    is_cut = np.zeros(len(stored.keys), dtype=bool)
    return _merged(stored, rows, schema, stored.static, stored.weights, None, is_cut, end).dataset


def _merged(
    stored: Dataset,
    new: SortedRows,
    schema: Schema,
    static: Floats,
    weights: Floats,
    future: Any,
    is_cut: Bools,
    reached: int,
) -> Merged:
    """Where an absent row means zero, every period up to `reached` is over for every series."""
    # A new item may so far have only a plan, or the readings of a period that is not over.
    items, read = stored.launches, stored.readings.keys if stored.readings else ()
    keys = sorted({*stored.keys, *new.keys, *read, *(items.keys if items else ())}, key=key_order)
    number = {key: at for at, key in enumerate(keys)}
    old_at, new_at = (np.array([number[key] for key in each.keys]) for each in (stored, new))
    new = replace(new, keys=keys, series=new_at[new.series])
    old_ends, first_kept = np.full((2, len(keys)), layout.NEVER)
    old_ends[old_at] = stored.ends
    first_kept[old_at[is_cut]] = stored.starts[is_cut]
    old = _rows_of(stored, new, old_at)
    if items:
        items_at = np.array([number[key] for key in items.keys])
        old = _overlaid(_rows_of(items, new, items_at), old)

    readings = None
    if schema.resampling:
        new, unfinished, readings = _resampled(stored, old, new, number, old_ends, future is None)
    else:
        new, unfinished = layout.to_periods(new, schema, categorical_names(schema))
    if schema.absent == "zero":
        unfinished &= new.times > reached
    ends = np.maximum(layout.find_origins(new, unfinished, schema, None, future is not None), old_ends)
    if schema.absent == "zero":
        ends = np.maximum(ends, reached)
    new = new.take(new.times >= first_kept[new.series])
    _refuse_leap(stored, new, ends)
    # A new item's plan joins its history from its first value on.
    firsts = layout.first_values(new, np.where(np.isfinite(new.values[schema.target]), new.times, np.nan))
    old = old.take((old_ends[old.series] > layout.NEVER) | (old.times >= firsts[old.series]))

    if schema.weights is None:
        weights = weights * np.median(stored.weights)
    statics = (old_at, stored.static), (new_at, static), *([(items_at, items.static)] if items else ())
    usual = np.arange(len(keys)), np.full(len(keys), np.median(stored.weights))
    attributes = (
        _first_given(len(keys), *statics),
        _first_given(len(keys), (old_at, stored.weights), (new_at, weights), usual),
    )
    dataset = lay_out_items(with_peers(_overlaid(old, new), schema), schema, ends, *attributes)
    launches = still_to_come(stored, dataset)
    launches = launches and replace(launches, schema=schema)
    dataset = with_future(replace(dataset, readings=readings, launches=launches), future)
    kept = {key: at for at, key in enumerate(dataset.keys)}
    place = np.array([kept.get(key, -1) for key in keys])
    new = new.take(np.isfinite(new.values[schema.target]) & (place[new.series] >= 0))
    return Merged(dataset, place[new.series], new.times, np.setdiff1d(place[new_at], -1))


def key_order(key: Key) -> list[tuple[bool, Any]]:
    """Sorts keys as reading does."""
    return [(isinstance(cell, str), cell) for cell in key]


def _first_given(count: int, *sources: tuple[Ints, Floats]) -> Floats:
    """Each series' values from the first source that has them. A source is some series and their values."""
    found = np.full((count, *sources[0][1].shape[1:]), np.nan)
    for series, values in sources:
        found[series] = np.where(np.isnan(found[series]), values, found[series])
    return found


def _rows_of(dataset: Dataset, like: SortedRows, numbers: Ints) -> SortedRows:
    """The history, and the rows that were given of its future."""
    schema, (series, position) = dataset.schema, locate_rows(dataset.offsets)
    in_history = position < dataset.lengths[series]
    # A planned row is no report of its period, which may yet turn out to have no row.
    y = np.where(in_history, dataset.y, 0.0 if schema.absent == "zero" else np.nan)
    values = {schema.target: y, SCALED: dataset.is_scaled().astype(float)}
    for columns, grid in ((schema.past, dataset.past), (schema.known, dataset.known)):
        values |= {column.name: grid[:, at] for at, column in enumerate(columns)}
    times = dataset.starts[series] + position
    rows = SortedRows(like.table, like.keys, numbers[series], times, np.zeros_like(times), values)
    is_given = in_history.copy()
    is_given[~in_history] = (layout.future_states(dataset) != layout.ABSENT).any(axis=1)
    return rows.take(is_given)


def _matches(rows: SortedRows, others: SortedRows) -> Bools:
    """Marks the rows whose series and time `others` has too."""
    found = rows.times >= others.times.min(initial=np.iinfo(np.int64).max)
    pairs = pd.MultiIndex.from_arrays([rows.series[found], rows.times[found]])
    found[found] = pairs.isin(pd.MultiIndex.from_arrays([others.series, others.times]))
    return found


def _overlaid(old: SortedRows, new: SortedRows) -> SortedRows:
    old = old.take(~_matches(old, new))
    series, times = np.append(old.series, new.series), np.append(old.times, new.times)
    values = {name: np.append(old.values[name], numbers) for name, numbers in new.values.items()}
    rows = SortedRows.in_order(new.table, new.keys, series, times, values)
    return replace(rows, source=np.append(old.source, new.source)[rows.source])


def _refuse_leap(stored: Dataset, new: SortedRows, ends: Ints) -> None:
    """One mistyped year would otherwise move the origin, or the start, for good."""
    calendar, history = stored.schema.calendar, new.times[new.times <= ends[new.series]]
    most = max(LEAP_SECONDS / calendar.seconds, LEAP_PERIODS[0]) if calendar.seconds else LEAP_PERIODS[1]
    first, last = int(stored.starts.min()), int(stored.ends.max())
    for edge, sign, side, verb in ((last, 1, "after", "ends"), (first, -1, "before", "starts")):
        beyond = np.unique((sign * (history - edge)).clip(min=0))
        if len(far := edge + sign * beyond[np.diff(beyond, prepend=0) > most]):
            raise DataError(
                f"{calendar.label(int(far[0]))} in {new.where(int(np.argmax(new.times == far[0])))} lies far "
                f"{side} the stored history, which {verb} at {calendar.label(edge)}. Mend that time, or pass "
                "the rows in between too."
            )


def _resampled(
    stored: Dataset,
    old: SortedRows,
    new: SortedRows,
    number: dict[Key, int],
    old_ends: Ints,
    may_hold_future: bool,
) -> tuple[SortedRows, Bools, Readings | None]:
    """The periods that the new readings touch, each worked out from all of its readings."""
    schema, names = stored.schema, categorical_names(stored.schema)
    touched = replace(new, times=schema.calendar.locate(new.times))
    earlier, since = _earlier_readings(stored.readings, new, number, old_ends)
    if schema.absent == "zero":
        # A planned reading that the sales have passed is an absent one, and not a lost one.
        was, now = (
            each.times[~np.isnan(each.values[schema.target])].max(initial=layout.NEVER)
            for each in (earlier, new)
        )
        earlier = earlier.take((earlier.times <= was) | (earlier.times > now))
    readings = _overlaid(earlier, new)
    rows, unfinished = layout.to_periods(readings, schema, names, may_hold_future=may_hold_future)
    given = _matches(rows, touched)
    observed = readings.take(~np.isnan(readings.values[schema.target]))
    has_begun = _matches(rows, replace(observed, times=schema.calendar.locate(observed.times)))
    is_open = has_begun & (rows.times > old_ends[rows.series])
    wanted = given | is_open
    _keep_plans(rows, old, is_open & unfinished, schema)
    # The readings of older periods are gone, so a part of one must not replace its total.
    partial = (rows.times < since[rows.series]) & _matches(
        rows, old.take(~np.isnan(old.values[schema.target]))
    )
    partial &= ~_matches(rows, _whole_periods(touched, schema))
    _warn_of_late_readings(schema, old, rows.take(given), partial[given], since)
    whole = readings.take(schema.calendar.locate(readings.times) >= since[readings.series])
    return rows.take(wanted & ~partial), unfinished[wanted & ~partial], last_readings(whole, schema)


def _keep_plans(rows: SortedRows, old: SortedRows, under_way: Bools, schema: Schema) -> None:
    """A period that is under way is still to be forecast, and its plan covers more than its readings do."""
    plans = old.take(_matches(old, rows.take(under_way)))
    at = _matches(rows, plans)
    for name in (column.name for column in schema.known):
        values = rows.values[name] = rows.values[name].copy()
        values[at] = np.where(np.isnan(plans.values[name]), values[at], plans.values[name])


def _earlier_readings(
    readings: Readings | None, like: SortedRows, number: dict[Key, int], old_ends: Ints
) -> tuple[SortedRows, Ints]:
    """The stored readings, and each series' first period of which all are stored."""
    since = old_ends + 1
    if readings is None or not len(readings.ticks):
        return like.take(np.arange(0)), since
    series = np.array([number[key] for key in readings.keys])
    since[series] = readings.since
    owner = series[readings.series]
    rows = SortedRows(like.table, like.keys, owner, readings.ticks, np.zeros_like(owner), readings.values)
    return rows, since


def _whole_periods(placed: SortedRows, schema: Schema) -> SortedRows:
    """A row for each period that has all the readings that it can have."""
    heads, calendar = placed.heads(), schema.calendar
    periods = placed.take(heads)
    if not (source := schema.resampling and schema.resampling.source):
        return periods.take(np.arange(0))
    expected = (calendar.endings(periods.times) - calendar.beginnings(periods.times)) // source.length
    return periods.take(np.bincount(np.cumsum(heads) - 1) >= expected)


def _warn_of_late_readings(
    schema: Schema, old: SortedRows, rows: SortedRows, left: Bools, since: Ints
) -> None:
    """A feed that merely starts in the middle of an old period, or repeats one, needs no warning."""
    runs_on = np.bincount(rows.series, rows.times >= since[rows.series], len(since)) > 0
    late = rows.take(left & ~(changes(rows.series) & runs_on[rows.series]))
    before = old.take(_matches(old, late)).values[schema.target]
    if len(lost := np.flatnonzero(~np.isclose(before, late.values[schema.target]))):
        first = schema.calendar.label(int(late.times[lost[0]])) + of_series(late.keys[late.series[lost[0]]])
        warn(
            f"Kept the stored value of {counted(len(lost), 'period')}, first {first}: the model holds the "
            f"readings of only its last {KEPT_PERIODS} periods. To revise older ones, refit on all the data."
        )
