"""New data for a fitted model, read exactly as its training data was."""

from dataclasses import replace
from typing import Any

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.data import limits
from daphne.data.carrying import carried_known
from daphne.data.columns.keys import Key, of_series
from daphne.data.columns.raw import counted, note_and_warn
from daphne.data.dataset import Dataset
from daphne.data.grid import layout
from daphne.data.grid.readings import last_readings
from daphne.data.grid.rows import SortedRows
from daphne.data.newcomers import launches_in, lay_out_items
from daphne.data.schema import Schema
from daphne.errors import DataError, warn
from daphne.panel.ragged import offsets_of, runs


# The readers are imported where they are used, so a forecast from stored history starts without them.
def conform(
    schema: Schema, data: Any, *, future: Any = None, origin: Any = None, learn: bool = False
) -> Dataset:
    """`data` on the schema's grid, with its columns and category codes. Series may be new or absent.

    With `learn`, as for a refit, the dataset's schema takes up the new categories and missing-value codes.
    """
    from daphne.data.wide.targets import with_peers

    raw, schema, static, weights = read_rows(schema, data, learn=learn, keep_end=origin is not None)
    may_hold_future = origin is None and future is None
    rows, unfinished = layout.to_periods(
        raw, schema, categorical_names(schema), may_hold_future=may_hold_future
    )
    rows = with_peers(rows, schema)
    ends = layout.find_origins(rows, unfinished, schema, origin, future is not None)
    dataset = lay_out_items(rows, schema, ends, static, weights)
    return with_future(replace(dataset, readings=last_readings(raw, schema, origin)), future)


def read_rows(
    schema: Schema, data: Any, *, learn: bool = False, keep_end: bool = False, stored: Dataset | None = None
) -> tuple[SortedRows, Schema, Floats, Floats]:
    """The rows before they are put on the grid, their schema, and each series' static values and weight."""
    from daphne.data.grid.padding import without_padding
    from daphne.data.grid.planning import refuse_coarser
    from daphne.data.parsing import incoming

    rows, schema = incoming.history_rows(schema, data, learn)
    keys = rows.keys
    layout.refuse_strays(rows, schema.calendar)
    if schema.absent != "zero":
        refuse_coarser(rows, schema.calendar, any_series=False)
    static = np.empty((len(keys), len(schema.static)))
    for index, column in enumerate(schema.static):
        static[:, index] = layout.first_values(rows, rows.values[column.name])
    weights = np.ones(len(keys))
    if schema.weights in rows.values:
        weights = np.nan_to_num(layout.first_values(rows, rows.values[schema.weights]), nan=1.0)
    moving = {schema.target, *(column.name for column in schema.past + schema.known)}
    rows.values = {name: numbers for name, numbers in rows.values.items() if name in moving}
    rows = without_padding(rows, schema, keep_end=keep_end or bool(schema.known), stored=stored)
    return rows, schema, static, weights


def with_future(dataset: Dataset, future: Any) -> Dataset:
    """The dataset with the known covariates of `future` after each origin, in place of those it had.

    Without some or all series columns, the rows of `future` apply to every series that they match.
    """
    schema = dataset.schema
    if future is None:
        return dataset
    if not schema.known and not schema.series:
        return _without_future(dataset)
    from daphne.data.parsing import incoming

    try:
        rows, shared, timed = incoming.future_rows(schema, future, dataset.keys)
        static = np.full((len(rows.keys), len(schema.static)), np.nan)
        for at, column in enumerate(schema.static):
            if column.name in rows.values:
                static[:, at] = layout.first_values(rows, rows.values.pop(column.name))
        if timed:
            layout.refuse_strays(rows, schema.calendar)
            rows, _ = layout.to_periods(rows, schema, categorical_names(schema))
    except DataError as error:
        raise DataError(f"In future: {error}") from error
    dated = rows if timed else replace(rows, times=rows.times + dataset.ends.max() + 1)
    is_whole = len(shared) == len(schema.series)
    dataset = replace(dataset, launches=launches_in(dated, static, dataset) if is_whole else None)
    if not schema.known:
        return dataset if dataset.launches else _without_future(dataset)
    rows, owner = _rows_for(rows, [tuple(key[at] for at in shared) for key in dataset.keys])
    leads = rows.times if not timed else rows.times - dataset.ends[owner] - 1
    ahead = leads >= 0
    rows, owner, leads = rows.take(ahead), owner[ahead], leads[ahead]
    reach = np.zeros(len(dataset.keys), dtype=np.int64)
    np.maximum.at(reach, owner, leads + 1)
    if len(rows):
        layout.check_size(
            rows, dataset.lengths + reach, 1 + len(schema.past) + len(schema.known), schema.calendar
        )
    known, cells = layout.future_cells(rows, schema, offsets_of(reach)[owner] + leads, reach.sum())
    added = tuple(f"In future: {note}" for note in rows.table.notes)
    return replace(_extended(dataset, reach, known), future_cells=cells, notes=dataset.notes + added)


def _without_future(dataset: Dataset) -> Dataset:
    notes = list(dataset.notes)
    note_and_warn(notes, "future was not used, because no column is known in advance (see known=).")
    return replace(dataset, notes=tuple(notes))


def require_future(dataset: Dataset, reach: int) -> None:
    """Raise unless every series has its known covariates for the next `reach` periods.

    A few empty cells are holes like those of any history, and only warn. An absent row or column does not
    pass, nor does a column that is mostly empty or that stops early.
    """
    schema = dataset.schema
    if not schema.known or reach < 1:
        return
    available = np.diff(dataset.offsets) - dataset.lengths
    cells = layout.future_states(dataset)
    if schema.reading.carried:
        has_value = np.isfinite(carried_known(dataset)[layout.future_rows(dataset.offsets, dataset.lengths)])
        cells = np.where(has_value & (cells == layout.EMPTY), layout.GIVEN, cells)
    leads = np.arange(min(reach, available.max() + 1))
    at = np.where(leads < available[:, None], offsets_of(available)[:-1, None] + leads, -1)
    states = np.vstack([cells, np.full((1, len(schema.known)), layout.ABSENT, dtype=np.int8)])[at]
    lacking = states != layout.GIVEN
    if not lacking.any():
        return
    refused = (states == layout.ABSENT).any(axis=1) | lacking.all(axis=1)
    refused |= (lacking.mean(axis=1) > 0.5) | lacking[:, -2:].all(axis=1)
    lacking &= refused[:, None] if refused.any() else True
    series, lead, index = np.unravel_index(np.argmax(lacking), lacking.shape)
    label = schema.calendar.label(int(dataset.ends[series] + 1 + lead))
    name = schema.known[index].name
    text = f"The known column {name!r} has no value for {label}{of_series(dataset.keys[series])}."
    if refused.any() and states[series, lead, index] == layout.EMPTY:
        raise DataError(
            f"{text} Fill in its empty cells for the {counted(reach, 'period')} after the origin, with zero "
            "if that is what they mean, or pass future= with its values."
        )
    if refused.any():
        raise DataError(
            f"{text} Pass future= with its values for the {counted(reach, 'period')} after the origin."
        )
    warn(f"{text} The forecast does without it there.")


def categorical_names(schema: Schema) -> set[str]:
    return {column.name for column in schema.past + schema.known if column.categories is not None}


def _rows_for(rows: SortedRows, keys: list[Key]) -> tuple[SortedRows, Ints]:
    """The rows of each of `keys` in turn, and which key each is for."""
    number = {key: at for at, key in enumerate(rows.keys)}
    found = np.array([number.get(key, len(number)) for key in keys])
    counts = np.bincount(rows.series, minlength=len(number) + 1)
    sizes = counts[found]
    limits.check(sizes.sum(), limits.MAX_GRID, "future rows over all series", "Pass a shorter future.")
    return rows.take(runs(offsets_of(counts)[found], sizes)), np.repeat(np.arange(len(keys)), sizes)


def _extended(dataset: Dataset, reach: Ints, known: Floats) -> Dataset:
    """The histories, each followed by `reach` future rows that hold `known`."""
    offsets = offsets_of(dataset.lengths + reach)
    old, new = runs(dataset.offsets[:-1], dataset.lengths), runs(offsets[:-1], dataset.lengths)
    ahead = layout.future_rows(offsets, dataset.lengths)

    def moved(values: Floats, future: Floats | float) -> Floats:
        result = np.empty((offsets[-1], *values.shape[1:]))
        result[new], result[ahead] = values[old], future
        return result

    y, past = moved(dataset.y, np.nan), moved(dataset.past, np.nan)
    return replace(dataset, offsets=offsets, y=y, past=past, known=moved(dataset.known, known))
