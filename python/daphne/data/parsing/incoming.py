"""The rows of a model's new history or future, with every cell read as in its training data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.data.columns.cells import gist
from daphne.data.columns.keys import Key, read_keys
from daphne.data.columns.marks import unmarked_filled
from daphne.data.columns.numbers import (
    Values,
    as_categories,
    read_column,
    refuse_formulas,
    refuse_lost,
    settle_decimal,
)
from daphne.data.columns.raw import RawTable, counted, listed, note_and_warn
from daphne.data.columns.sentinels import blank_out, new_codes
from daphne.data.columns.time_columns import find_time, move_to_zone, read_times
from daphne.data.columns.timestamps import Stamps
from daphne.data.grid.rows import SortedRows
from daphne.data.ignoring import flag_columns, flagged_rows
from daphne.data.io.loading import load
from daphne.data.options import DataOptions
from daphne.data.parsing.parse import count_rows, marked
from daphne.data.parsing.roles import recode
from daphne.data.parsing.several import new_targets, trained_targets
from daphne.data.schema import Schema, pair_columns
from daphne.data.time.calendar import WEEK_US, to_wall
from daphne.data.wide.periods import unpivot
from daphne.data.wide.targets import EVERY, stack
from daphne.errors import DataError
from daphne.panel import Column


def history_rows(schema: Schema, data: Any, learn: bool) -> tuple[SortedRows, Schema]:
    """The rows, and the schema with the data's polars types and, under `learn`, whatever is new in it."""
    reading = schema.reading
    table = _load(data, schema, schema.target, may_be_wide=not reading.targets)
    # A model of several targets also takes the long table that it forecasts.
    is_wide = bool(reading.targets) and not (table.find(schema.series[-1]) and table.find(schema.target))
    targets = trained_targets(table, schema) if is_wide else [schema.target]
    table, stamps = _read_times(table, schema, targets)
    own = len(schema.series) - is_wide
    names = tuple(table.require(name, "the model's series column") for name in schema.series[:own])
    series, keys = read_keys(table, names, schema.series_dtypes[:own])
    ticks = _on_clock(table, stamps or count_rows(table, series), schema, series)
    schema = _after_53rd_week(table, schema, ticks)
    if learn:
        schema = _with_new_categories(table, schema, targets)
    pairs = pair_columns(reading.peers)
    past = (column for column in schema.past if column.name not in pairs)
    columns = (*map(Column, targets), *past, *schema.known, *schema.static)
    columns += (Column(schema.weights),) if schema.weights and table.find(schema.weights) else ()
    values = _read_values(table, columns, series, ticks, targets)
    rows = SortedRows.in_order(table, keys, series, ticks, values)
    if is_wide:
        if EVERY in reading.targets:
            targets += new_targets(rows, schema, targets, (*names, *values, *flag_columns(reading.ignore)))
        rows = stack(rows, targets, schema.target, zero=schema.absent == "zero")
    flagged = flagged_rows(table, reading.ignore)
    rows.values[schema.target] = marked(rows, schema.target, flagged)
    reading = replace(reading, polars_types=table.reading.polars_types or reading.polars_types)
    reading = replace(reading, row_order=table.reading.row_order)
    if learn:
        every = (EVERY,) if EVERY in reading.targets else ()
        reading = replace(reading, missing=table.reading.missing, week_system=table.reading.week_system)
        reading = replace(reading, targets=(*targets, *every)) if is_wide else reading
    return rows, replace(schema, reading=reading)


def future_rows(schema: Schema, future: Any, seen: Sequence[Key]) -> tuple[SortedRows, list[int], bool]:
    """The rows, which of the schema's series columns they have, and whether they have times or only count.

    The static columns are read too if some series is not among `seen`.
    """
    table = _load(
        future,
        schema,
        schema.known[0].name if schema.known else schema.target,
        may_be_wide=len(schema.known) == 1,
    )
    present = tuple(column for column in schema.known if table.find(column.name))
    table, stamps = _read_times(table, schema, [column.name for column in present])
    shared = [at for at, name in enumerate(schema.series) if table.find(name)]
    names = tuple(table.require(schema.series[at], "series") for at in shared)
    series, keys = read_keys(table, names, tuple(schema.series_dtypes[at] for at in shared))
    if stamps is None:
        table.labels = table.labels.astype(str)
    ticks = _on_clock(table, stamps or count_rows(table, series), schema, series)
    if len(shared) == len(schema.series) and not set(keys) <= set(seen):
        present += tuple(column for column in schema.static if table.find(column.name))
    values = _read_values(table, present, series, ticks, ())
    return SortedRows.in_order(table, keys, series, ticks, values), shared, stamps is not None


def _load(data: Any, schema: Schema, values: str, *, may_be_wide: bool) -> RawTable:
    """`values` is what the numbers are, if no column says so."""
    reading = schema.reading
    labels = [column.name for column in schema.past + schema.known if column.categories is not None]
    static = [column.name for column in schema.static]
    options = DataOptions(values, schema.time, schema.series, static=static + labels, weights=schema.weights)
    table = load(data, options, values, reading)
    # A file with another separator comes from another program, which may write another decimal mark.
    same = table.reading.sep in (None, reading.sep)
    own = {"sep": table.reading.sep, "polars_types": table.reading.polars_types}
    table.reading = replace(reading, decimal=reading.decimal if same else None, **own)  # type: ignore[arg-type]
    table.period = schema.resampling.source if schema.resampling else schema.calendar
    table.is_new = True
    return unpivot(table, replace(options, absent=schema.absent)) if may_be_wide else table


def _read_times(table: RawTable, schema: Schema, measured: list[str]) -> tuple[RawTable, Stamps | None]:
    measured = [*filter(None, map(table.find, measured))]
    if not schema.reading.time and table.find(schema.time) in (None, *table.indexed):
        return read_times(table, (), None, measured)
    columns = tuple(filter(None, map(table.find, schema.reading.time)))
    if not columns or len(columns) < len(schema.reading.time):
        used = (*measured, *schema.series, *(c.name for c in schema.past + schema.known + schema.static))
        found = table.find(schema.time)
        columns = (found,) if found else find_time(table, {table.find(name) or name for name in used})
    if not columns:
        table.require(schema.reading.time[0], "the model's time column")
    return read_times(table, columns, schema.calendar.zone, measured)


def _on_clock(table: RawTable, stamps: Stamps, schema: Schema, series: Ints) -> Ints:
    """The ticks as the schema's calendar counts them."""
    calendar = schema.calendar
    if stamps.dated != (calendar.kind != "steps"):
        had, has = ("whole-number steps", "dates") if stamps.dated else ("dates", "whole-number steps")
        raise DataError(f"The model's time column {schema.time!r} held {had}, but this data has {has}.")
    if calendar.zone:
        move_to_zone(stamps, calendar.zone, series)
    elif stamps.zone:
        note_and_warn(
            table.notes, f"The model's times had no zone, so these were read as local to {stamps.zone}."
        )
        return to_wall(stamps.ticks, stamps.zone)
    return stamps.ticks


def _after_53rd_week(table: RawTable, schema: Schema, ticks: Ints) -> Schema:
    """A fiscal calendar that had only years of 52 weeks moves on by a week when the data does."""
    calendar, latest = schema.calendar, ticks.max(keepdims=True)
    if calendar.kind != "fiscal" or calendar.year_start or schema.resampling:
        return schema
    due = calendar.ticks(calendar.locate(latest))
    if to_wall(latest, calendar.zone) - to_wall(due, calendar.zone) != WEEK_US:
        return schema
    table.tell("The periods now fall a week later, as after a year of 53 weeks, and so does the forecast.")
    return replace(schema, calendar=replace(calendar, phase=calendar.phase + WEEK_US))


def _with_new_categories(table: RawTable, schema: Schema, targets: list[str]) -> Schema:
    """Old categories keep their codes. One that only the future has is still unknown."""
    found = [table.columns[name].notna().to_numpy() for name in map(table.find, targets) if name]
    observed = np.any(found, axis=0)

    def widened(column: Column) -> Column:
        if column.categories is None or not found or not (name := table.find(column.name)):
            return column
        blanks = schema.reading.missing.get(column.name, [])
        labels = as_categories(table.columns[name].iloc[observed], blanks).labels or []
        known = {*map(gist, column.categories)}
        if new := sorted({gist(label): label for label in labels if gist(label) not in known}.values()):
            table.notes.append(f"{column.name!r} has new categories, which were learned: {listed(new)}.")
        return replace(column, categories=(*column.categories, *new))

    past, known, static = (tuple(map(widened, role)) for role in (schema.past, schema.known, schema.static))
    return replace(schema, past=past, known=known, static=static)


def _read_values(
    table: RawTable, columns: tuple[Column, ...], series: Ints, ticks: Ints, targets: Sequence[str]
) -> dict[str, Floats]:
    names = {column.name: table.require(column.name, "the model was trained with it") for column in columns}
    settle_decimal(table, [names[column.name] for column in columns if column.categories is None])
    values = {}
    for column in columns:
        name, codes = names[column.name], table.reading.missing.get(column.name, [])
        if column.categories is not None:
            read = as_categories(table.columns[name], codes)
            read = unmarked_filled(read) if column.name in table.reading.marks else read
            values[column.name] = recode(table.notes, column, read.numbers, read.labels or [])
            continue
        refuse_formulas(table, [name] if column.name in targets else [])
        read = read_column(table, name, numeric=True, blanks=codes)
        if column.name in targets:
            refuse_lost(table, name, read, series, ticks)
        numbers, counts = blank_out(read.numbers, codes)
        fresh = new_codes(numbers, series) if column.name in table.reading.guarded else []
        numbers, fresh_counts = blank_out(numbers, fresh)
        is_mark = column.name in table.reading.marks
        values[column.name] = unmarked_filled(Values(numbers)).numbers if is_mark else numbers
        for code, count in (counts | fresh_counts).items():
            text = f"{code:.10g} was treated as missing in {column.name!r} ({counted(count, 'cell')})."
            (table.tell if code in fresh else table.notes.append)(text)
        if fresh:
            table.remember(missing=table.reading.missing | {column.name: [*codes, *fresh]})
    return values
