"""A `Dataset` as the `Panel` that methods read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.data import limits
from daphne.data.carrying import carried_known, kept_known
from daphne.data.dataset import Dataset
from daphne.data.grid.layout import future_states
from daphne.data.public_holidays import YEARS_AHEAD, covering, holiday_columns
from daphne.errors import DataError
from daphne.panel import Column, Context, Panel
from daphne.panel.named_days import HOLIDAY_COLUMNS, NamedDays, period_days
from daphne.panel.ragged import locate_rows, offsets_of, runs

if TYPE_CHECKING:
    from daphne.data.schema import Schema

MAX_SERIES_ROWS = 250_000  # older rows of a series would cost time and teach little
MAX_SILENCE = 10_000  # periods from the newest row to an origin, which is then mistyped


def context_of(schema: Schema, named: NamedDays | None, **task: Any) -> Context:
    own = tuple(map(Column, named.own if named else ()))
    if named and schema.calendar.seconds is None:
        raise DataError("holidays= needs dates, and this data has only numbered steps. Pass time=.")
    return Context(
        period_seconds=schema.calendar.seconds,
        past=tuple(column for column in schema.past if column.categories is None),
        labels=tuple(column for column in schema.past if column.categories is not None),
        known=schema.known + own + (HOLIDAY_COLUMNS if named and named.place else ()),
        static=schema.static,
        named_days=named,
        **task,
    )


def panel_of(dataset: Dataset, context: Context, ids: Ints | None = None, last: int | None = None) -> Panel:
    """Each series' history, or its `last` rows, followed by `context.reach` rows of future."""
    ahead = context.reach * len(dataset.keys)
    limits.check(ahead, limits.MAX_GRID, "periods to forecast", "Pass a shorter horizon= or fewer series.")
    skipped = np.zeros_like(dataset.lengths) if last is None else np.maximum(dataset.lengths - last, 0)
    lengths = dataset.lengths - skipped + context.reach
    offsets = offsets_of(lengths)
    series, position = locate_rows(offsets)
    position += skipped[series]
    source = np.minimum(dataset.offsets[series] + position, len(dataset.y) - 1)
    in_history = position < dataset.lengths[series]

    y, past, known = dataset.y[source], dataset.past[source], carried_known(dataset)[source]
    y[~in_history], past[~in_history] = np.nan, np.nan
    known[position >= np.diff(dataset.offsets)[series]] = np.nan
    period = dataset.starts[series] + position
    clock = dataset.schema.calendar.clock(period)
    if named := context.named_days:
        named = covering(named, clock, ahead=0 if named.years else YEARS_AHEAD)
        context, days = replace(context, named_days=named), _day_columns(named, dataset, series, clock)
        if named.hidden:
            days[~in_history] = _day_columns(named.shown(), dataset, series[~in_history], clock[~in_history])
        known = np.column_stack([known, days])
    numeric = np.array([column.categories is None for column in dataset.schema.past], dtype=bool)
    return Panel(
        context=context,
        offsets=offsets,
        ids=np.arange(len(lengths)) if ids is None else ids,
        weights=dataset.weights,
        static=dataset.static,
        y=y,
        observed=np.isfinite(y) & ~dataset.is_scaled()[source],
        past=past[:, numeric],
        labels=past[:, ~numeric],
        known=known,
        period=period,
        clock=clock,
    )


def _day_columns(named: NamedDays, dataset: Dataset, series: Ints, clock: Ints) -> Floats:
    """The events that differ by series, then the flags of the public holidays."""
    seconds = dataset.schema.calendar.seconds or 0
    columns: Floats = np.empty((len(clock), 0))
    if named.own:
        attributes = [dataset.attribute(name) for name in named.keyed_by]
        columns = named.own_columns(attributes, series, *period_days(clock, seconds))
    return np.column_stack([columns, holiday_columns(named, clock, seconds)]) if named.place else columns


def tail(dataset: Dataset, last: Ints | int | None, reach: int) -> Dataset:
    """The `last` rows of each history, back to its last observation at least, and `reach` rows of future."""
    series, position = locate_rows(dataset.offsets)
    seen = np.maximum.reduceat(np.where(np.isfinite(dataset.y), position, 0), dataset.offsets[:-1])
    skipped = np.minimum(np.maximum(dataset.lengths - (MAX_SERIES_ROWS if last is None else last), 0), seen)
    keep = (position >= skipped[series]) & (position < dataset.lengths[series] + reach)
    cells = dataset.future_cells
    return replace(
        dataset,
        future_cells=None if cells is None else cells[keep[position >= dataset.lengths[series]]],
        offsets=offsets_of(np.bincount(series[keep])),
        lengths=dataset.lengths - skipped,
        starts=dataset.starts + skipped,
        y=dataset.y[keep],
        past=dataset.past[keep],
        known=kept_known(dataset, keep),
        notes=(),
    )


def select_series(dataset: Dataset, series: Ints) -> Dataset:
    """Only the ascending `series`."""
    owner, position = locate_rows(dataset.offsets)
    keep, cells = np.isin(owner, series), dataset.future_cells
    return replace(
        dataset,
        keys=[dataset.keys[index] for index in series],
        offsets=offsets_of(np.diff(dataset.offsets)[series]),
        future_cells=None if cells is None else cells[keep[position >= dataset.lengths[owner]]],
        **{name: getattr(dataset, name)[series] for name in ("lengths", "starts", "static", "weights")},
        **{name: getattr(dataset, name)[keep] for name in ("y", "past", "known")},
    )


def join_series(datasets: Sequence[Dataset]) -> Dataset:
    """The series of all `datasets`, which have one schema."""
    names = ("lengths", "starts", "static", "weights", "y", "past", "known")
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in datasets]) for name in names
    }
    return Dataset(
        datasets[0].schema,
        [key for each in datasets for key in each.keys],
        offsets_of(np.concatenate([np.diff(each.offsets) for each in datasets])),
        polars=datasets[0].polars,
        future_cells=np.concatenate([future_states(each) for each in datasets]),
        ignored={key: periods for each in datasets for key, periods in each.ignored.items()},
        scaled={key: each.scaled[key] for each in datasets for key in each.keys if key in each.scaled},
        borrowed={key: loan for each in datasets for key, loan in each.borrowed.items()},
        **arrays,
    )


def extended_to(dataset: Dataset, period: int) -> Dataset:
    """Every history padded with unobserved rows to end at `period`, which none of them may pass."""
    lengths = period + 1 - dataset.starts
    limits.check(lengths.sum(dtype=float), limits.MAX_GRID, "periods up to the origin", "Check origin=.")
    limits.check(
        (lengths - dataset.lengths).min(), MAX_SILENCE, "empty periods up to the origin", "Check origin=."
    )
    old_sizes = np.diff(dataset.offsets)
    offsets = offsets_of(np.maximum(old_sizes, lengths))
    rows = runs(offsets[:-1], old_sizes)
    padded = {}
    for name in ("y", "past", "known"):
        values = getattr(dataset, name)
        padded[name] = np.full((offsets[-1], *values.shape[1:]), np.nan)
        padded[name][rows] = values
    return replace(dataset, offsets=offsets, lengths=lengths, future_cells=None, **padded)  # type: ignore[arg-type]
