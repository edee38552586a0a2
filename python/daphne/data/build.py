"""The user's data and options to a `Dataset`."""

from dataclasses import replace
from typing import Any

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.data.columns.marks import is_mark, unmarked_filled
from daphne.data.columns.numbers import Values
from daphne.data.columns.raw import RawTable, listed
from daphne.data.columns.time_columns import time_name
from daphne.data.conform import conform, require_future, with_future
from daphne.data.dataset import Dataset
from daphne.data.derived_prices import with_found_carried
from daphne.data.grid import layout
from daphne.data.grid.anchors import find_anchors
from daphne.data.grid.padding import without_padding
from daphne.data.grid.planning import plan_grid
from daphne.data.grid.readings import last_readings
from daphne.data.grid.rows import SortedRows
from daphne.data.newcomers import lay_out_items
from daphne.data.options import DataOptions, Roles, as_names, per_column
from daphne.data.parsing import roles
from daphne.data.parsing.parse import marked, parse
from daphne.data.parsing.roles import recode
from daphne.data.parsing.several import several_targets, stacked
from daphne.data.schema import Carrying, Schema, pair_columns
from daphne.data.wide.targets import with_peers
from daphne.errors import DataError
from daphne.panel import Column

__all__ = ["build_dataset", "conform", "require_future", "with_future"]


def build_dataset(data: Any, **arguments: Any) -> Dataset:
    """A table, Series, 1-D array or file as a `Dataset`. The arguments are those of `DataOptions`."""
    options = DataOptions.of(arguments)
    parsed = parse(data, options)
    table, named, columns = parsed.table, parsed.named, parsed.columns
    if not named["time"]:
        table.notes.append("No column holds the time, so the rows are consecutive steps (see time=).")
    values = {name: column.numbers for name, column in columns.items()}
    rows = SortedRows.in_order(table, parsed.keys, parsed.series, parsed.stamps.ticks, values)
    layout.refuse_strays(rows, parsed.blank)
    useless = roles.useless_columns(rows, columns, {name for names in named.values() for name in names})
    dtypes = parsed.dtypes
    if targets := several_targets(rows, columns, named, useless, as_names(options.target)):
        rows, dtypes = stacked(rows, targets, columns, named, options), (*dtypes, "str")
    keys = rows.keys
    weight_column = next(iter(named["weights"]), None)
    weights = roles.series_weights(rows, weight_column, options.weights)
    target, past, known, static = _sort_columns(rows, columns, named, useless)
    attributes = {name: roles.per_series(rows, name, "static") for name in static}
    rows.values = {name: rows.values[name] for name in (target, *past, *known)}
    categorical = {name for name in rows.values if columns[name].labels is not None}
    calendar, resampling = plan_grid(
        rows, parsed.blank, options, {"target": (target,), "known": tuple(known)}, categorical
    )
    schema = Schema(
        target,
        time_name(named["time"]),
        calendar,
        named["series"],
        past=tuple(map(Column, pair_columns(table.reading.peers))),
        known=tuple(map(Column, known)),
        series_dtypes=dtypes,
        weights=weight_column,
        absent=options.absent,
        reading=table.reading,
        resampling=resampling,
        anchors={} if resampling else find_anchors(rows, calendar),
    )
    meanings = _meanings_of_empty(table, named["known"], options.empty)
    if worded := [name for name in categorical if meanings.get(name) == "unsold"]:
        raise DataError(f"empty='unsold' is for numbers, such as a price, and {listed(worded)} holds text.")
    schema = _fill_marks(rows, columns, schema, options.origin, meanings)
    rows.values[target] = marked(rows, target, parsed.flagged)
    raw = without_padding(rows, schema, keep_end=options.origin is not None or bool(known))
    may_hold_future = options.origin is None and options.future is None
    rows, unfinished = layout.to_periods(raw, schema, categorical, may_hold_future=may_hold_future)
    rows = with_peers(rows, schema)
    ends = layout.find_origins(rows, unfinished, schema, options.origin, options.future is not None)
    history = rows.times <= ends[rows.series]
    starts = layout.first_values(rows, rows.times.astype(float)).astype(np.int64)
    schema = replace(
        schema,
        past=_describe(rows, rows.values, past, columns, rows.times, history, warn=False) + schema.past,
        known=_describe(rows, rows.values, known, columns, rows.times, history),
        static=_describe(rows, attributes, static, columns, starts, starts <= ends, warn=False),
    )
    if known:
        rows.note(
            f"The score assumes that {listed(known)} can be known in advance without error. Where the "
            "history holds measurements, such as the weather, that means a perfect forecast of them."
        )
    attribute_grid = np.array(list(attributes.values())).reshape(len(static), len(keys)).T
    stated = [name for name, meaning in meanings.items() if meaning == "unsold"]
    dataset = with_found_carried(lay_out_items(rows, schema, ends, attribute_grid, weights), stated)
    if readings := last_readings(raw, schema, options.origin):
        for column in schema.past + schema.known:
            if column.categories is not None:
                labels = columns[column.name].labels or []
                readings.values[column.name] = recode(None, column, readings.values[column.name], labels)
    return with_future(replace(dataset, readings=readings), options.future)


def _sort_columns(
    rows: SortedRows, columns: dict[str, Values], named: Roles, useless: dict[str, str]
) -> tuple[str, list[str], list[str], list[str]]:
    """The target, and the past-only, known and static columns that are worth keeping."""
    declared = {name for names in named.values() for name in names}
    if named["target"]:
        target = named["target"][0]
    else:
        numeric = [name for name, values in columns.items() if values.labels is None and name not in declared]
        target = roles.choose_target(rows, numeric, useless)
    useless.pop(target, None)
    known = [name for name in named["known"] if name not in useless]
    static = [name for name in named["static"] if name not in useless]
    others = [name for name in columns if name not in declared and name not in useless and name != target]
    useless |= roles.redundant_columns(rows, columns, [target, *known, *static], others)
    for name, reason in useless.items():
        rows.note(f"Column {name!r} was left out: it {reason}.")
    others = [name for name in others if name not in useless]
    found = [name for name in others if roles.is_static(rows, name)]
    if found:
        rows.note(f"Taken as static, having one value per series: {listed(found)}.")
    return target, [name for name in others if name not in found], known, static + found


def _meanings_of_empty(table: RawTable, known: tuple[str, ...], empty: Any) -> dict[str, str]:
    """What the user says that an empty cell means, by known column."""
    given = per_column(empty)
    if given and not known:
        raise DataError("empty= is for known columns, and known= names none.")
    meanings = dict.fromkeys(known, given.pop(None)[0]) if None in given else {}
    meanings |= {table.require(str(name), "empty="): rules[0] for name, rules in given.items()}
    if others := [name for name in meanings if name not in known]:
        raise DataError(f"empty= is for known columns, so add {listed(others)} to known=.")
    return meanings


def _fill_marks(
    rows: SortedRows, columns: dict[str, Values], schema: Schema, origin: Any, meanings: dict[str, str]
) -> Schema:
    """Fills in the columns in which an empty cell means "none", as the user or else the history says."""
    history, marks = rows, []
    if origin is not None and schema.known:
        history = rows.take(schema.calendar.locate(rows.times) <= layout.origin_period(schema, origin))
    for name in (column.name for column in schema.known):
        labels = columns[name].labels
        is_found = name not in meanings and is_mark(
            Values(history.values[name], labels), history.series, history.values[schema.target]
        )
        if is_found:
            meaning = "zero" if labels is None else "a category of its own"
            rows.note(
                f"{name!r} is mostly empty, so an empty cell was taken as {meaning}, and not as unknown; "
                "empty= overrides it."
            )
        if is_found or meanings.get(name) == "zero":
            columns[name] = unmarked_filled(Values(rows.values[name], labels))
            rows.values[name] = columns[name].numbers
            marks.append(name)
    stated = {column.name: meanings.get(column.name) for column in schema.known}
    unfilled = tuple(name for name, meaning in stated.items() if meaning == "unknown")
    carried = {name: Carrying() for name, meaning in stated.items() if meaning == "last"}
    rows.table.remember(marks=tuple(marks), unfilled=unfilled, carried=carried)
    return replace(schema, reading=rows.table.reading)


def _describe(
    rows: SortedRows,
    values: dict[str, Floats],
    names: list[str],
    columns: dict[str, Values],
    times: Ints,
    history: Any,
    warn: bool = True,
) -> tuple[Column, ...]:
    """The columns of the schema. Categories are numbered from the history alone, and `values` recoded."""
    described = []
    for name in names:
        labels = columns[name].labels
        column = Column(name)
        if labels is not None:
            column = roles.categories_in_time(name, labels, values[name][history], times[history])
            values[name] = recode(rows.table.notes if warn else None, column, values[name], labels)
        described.append(column)
    return tuple(described)
