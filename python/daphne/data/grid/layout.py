"""Rows onto the regular grid of a `Dataset`: where each history ends, and what lies after it."""

from dataclasses import replace
from typing import Any

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.data import limits
from daphne.data.columns.keys import of_series
from daphne.data.columns.marks import unmarked_code
from daphne.data.columns.raw import counted, note_and_warn
from daphne.data.dataset import Dataset
from daphne.data.grid.readings import with_last_values
from daphne.data.grid.resample import SCALED, resample
from daphne.data.grid.rows import SortedRows, changes, drop_repeats, merge_repeated_hour, snap
from daphne.data.ignoring import IGNORED, blanked, within_dates
from daphne.data.schema import Resampling, Schema
from daphne.data.time.calendar import MONTH_US, Calendar
from daphne.data.time.written_dates import parse_date, split_stamp
from daphne.errors import DataError, warn
from daphne.panel import Column
from daphne.panel.ragged import offsets_of, runs

ABSENT, EMPTY, GIVEN = 0, 1, 2
UNSEEN = -1.0  # the code of a category that the schema lacks, until the grid turns it into NaN
SALES_ONLY_SHARE = 0.7  # of the periods; with fewer rows, counts that are never zero are suspect
NEVER = np.iinfo(np.int64).min


def to_periods(
    rows: SortedRows, schema: Schema, categorical: set[str], *, may_hold_future: bool = False
) -> tuple[SortedRows, Bools]:
    """One row per series and period, and which of those periods are unfinished.

    `may_hold_future` where neither a future nor an origin is given, so that the last rows may be a plan.
    """
    calendar, plan = schema.calendar, schema.resampling
    if not len(rows):
        return rows, np.zeros(0, dtype=bool)
    if not (plan and plan.keep_repeats):
        rows = drop_repeats(rows)
    if calendar.slots:
        rows = _drop_closed(rows, calendar, schema.target)
    if plan:
        is_future = np.zeros(len(rows), dtype=bool)
        if may_hold_future and plan.ends_at_target and schema.known:
            is_future = rows.times > _last_of(rows, ~np.isnan(rows.values[schema.target]))[rows.series]
        return _resample_observed(with_last_values(rows, schema), schema, plan, is_future)
    rows = snap(merge_repeated_hour(rows, calendar, categorical), calendar, schema.anchors)
    return rows, np.zeros(len(rows), dtype=bool)


def _resample_observed(
    rows: SortedRows, schema: Schema, plan: Resampling, is_future: Bools
) -> tuple[SortedRows, Bools]:
    """An ignored reading counts as missing, and a period that is missing for want of them as ignored."""
    target = rows.values.get(schema.target)
    if target is None or not (ignored := target == IGNORED).any():
        return resample(rows, schema, plan, is_future)
    observed = replace(rows, values=rows.values | {schema.target: np.where(ignored, np.nan, target)})
    # A period takes the source of its first reading, so these come back as where each period begins.
    periods, unfinished = resample(replace(observed, source=np.arange(len(rows))), schema, plan, is_future)
    heads, periods.source = periods.source, rows.source[periods.source]
    totals = periods.values[schema.target]
    periods.values[schema.target] = np.where(
        np.isnan(totals) & np.logical_or.reduceat(ignored, heads), IGNORED, totals
    )
    return periods, unfinished


def _drop_closed(rows: SortedRows, calendar: Calendar, target: str) -> SortedRows:
    closed = rows.times >= calendar.endings(calendar.locate(rows.times))
    if target in rows.values and (lost := closed & ~np.isnan(rows.values[target])).any():
        first = calendar.show(int(rows.times[np.argmax(lost)]))
        text = f"Left out {counted(int(lost.sum()), 'row')} outside the working calendar, first {first}."
        note_and_warn(rows.table.notes, text)
    if closed.all():
        raise DataError("Every row lies outside the working days or hours of the calendar (see freq=).")
    return rows.take(~closed) if closed.any() else rows


def refuse_strays(rows: SortedRows, blank: Calendar) -> None:
    """A few rows that lie years away from all others have a mistyped date."""
    if not len(rows) > 3:
        return
    gaps = np.diff(rows.times) * (rows.series[1:] == rows.series[:-1])
    at = int(np.argmax(gaps))
    if gaps[at] < (1000 if blank.kind == "steps" else 11 * MONTH_US):
        return
    own = np.flatnonzero(rows.series == rows.series[at])
    before, after = at + 1 - own[0], own[-1] - at
    late = after <= before
    bulk = rows.times[at] - rows.times[own[0]] if late else rows.times[own[-1]] - rows.times[at + 1]
    usual = np.median(gaps[gaps > 0])
    lone = min(before, after) <= max(1, len(own) // 100) and len(own) >= 10
    others = np.delete(rows.times, own)
    stray = at + 1 if late else at
    if len(others) and others.min() <= rows.times[stray] <= others.max():
        return
    apart = gaps[at] > 20 * usual and (gaps[at] > 2 * bulk or (late and gaps[at] > 200 * usual))
    if (lone and apart) or gaps[at] > max(50 * bulk, 1000 * usual):
        raise DataError(
            f"The time {blank.show(int(rows.times[stray]))} in {rows.where(stray)} lies far from all others: "
            f"the nearest is {blank.show(int(rows.times[at if late else at + 1]))}. Mend or remove that row."
        )


def _last_of(rows: SortedRows, marked: Bools) -> Ints:
    """Each series' last marked period."""
    chosen = np.flatnonzero(marked)
    chosen = chosen[np.append(changes(rows.series[chosen])[1:], True)[: len(chosen)]]
    last = np.full(len(rows.keys), NEVER)
    last[rows.series[chosen]] = rows.times[chosen]
    return last


def origin_period(schema: Schema, origin: Any) -> int:
    """The last period that is over at `origin`. Text is read with the data's order of day and month."""
    calendar, plan = schema.calendar, schema.resampling
    if isinstance(origin, str) and calendar.kind != "steps":
        day, clock = split_stamp(origin)
        orders = [schema.reading.date_order] if schema.reading.date_order else ["dmy", "mdy"]
        days = {parse_date(day, order) for order in orders} - {None}
        if len(days) > 1:
            raise DataError(
                f"origin {origin!r} fits with the day or the month first. Write it as 2024-01-31."
            )
        origin = f"{np.datetime64(days.pop(), 'D')} {clock.upper()}".strip() if days else origin
    try:
        period, tick = np.array([calendar.period_of(origin)]), calendar.tick_of(origin)
    except DataError as error:
        raise DataError(f"origin: {error}") from None
    # A resampled period holds readings from after its date, which an origin inside it must not see.
    if plan and (plan.source or plan.slack) and tick > calendar.ticks(period)[0]:
        wait = plan.source.length if plan.source else 1
        return int(period[0]) - int(tick + wait < calendar.endings(period)[0])
    return int(period[0])


def find_origins(rows: SortedRows, unfinished: Bools, schema: Schema, origin: Any, has_future: bool) -> Ints:
    """The period at which each series' history ends."""
    calendar = schema.calendar
    if unfinished.any():
        label = calendar.label(int(rows.times[np.argmax(unfinished)]))
        rows.note(f"The last period ({label}) is unfinished, so it is not an observation.")
        rows.values[schema.target] = np.where(unfinished, np.nan, rows.values[schema.target])
    if origin is not None:
        end = origin_period(schema, origin)
        for name in rows.values.keys() - {schema.target, *(column.name for column in schema.known)}:
            rows.values[name] = np.where(rows.times > end, np.nan, rows.values[name])
        return np.full(len(rows.keys), end)
    ends = _last_of(rows, ~unfinished)
    ends[rows.series[unfinished]] = rows.times[unfinished] - 1
    if schema.known and not has_future:
        ends, last = _last_of(rows, ~np.isnan(rows.values[schema.target])), ends
        if np.any((last > ends) & (ends > NEVER)):
            rows.note(f"The last rows have no {schema.target!r}, so they were taken as the future.")
    return np.full(len(ends), ends.max()) if schema.absent == "zero" else ends


def check_size(rows: SortedRows, sizes: Ints, columns: int, calendar: Calendar) -> None:
    total = float(sizes.sum(dtype=float))
    if total <= limits.MAX_GRID and total * columns <= limits.MAX_CELLS:
        return
    gaps = np.diff(rows.times, prepend=rows.times[0]) * ~changes(rows.series)
    at = int(np.argmax(gaps))
    remedy = "Check origin=, or pass a coarser freq=, fewer series or fewer columns."
    if gaps[at] > 1:
        remedy = (
            f"The longest gap runs from {calendar.label(int(rows.times[at - 1]))} ({rows.where(at - 1)}) to "
            f"{calendar.label(int(rows.times[at]))} ({rows.where(at)}). "
            "Mend those times, or pass a coarser freq=."
        )
    limits.check(total, limits.MAX_GRID, f"periods on its grid ({calendar.freq})", remedy)
    limits.check(total * columns, limits.MAX_CELLS, "cells on its grid", remedy)


def first_values(rows: SortedRows, numbers: Floats) -> Floats:
    """Each series' first value."""
    valid = np.flatnonzero(~np.isnan(numbers))
    valid = valid[changes(rows.series[valid])]
    first = np.full(len(rows.keys), np.nan)
    first[rows.series[valid]] = numbers[valid]
    return first


def cell_states(known: Floats) -> Ints:
    return np.where(np.isnan(known), EMPTY, GIVEN).astype(np.int8)


def future_states(dataset: Dataset) -> Ints:
    """Its `future_cells`, or failing those, what its values show."""
    rows, cells = future_rows(dataset.offsets, dataset.lengths), dataset.future_cells
    return cell_states(dataset.known[rows]) if cells is None or len(cells) != len(rows) else cells


def future_cells(rows: SortedRows, schema: Schema, at: Ints, size: int) -> tuple[Floats, Ints]:
    """The known covariates of `rows`, put `at` those of `size` rows, and the state of each cell."""
    known = np.full((size, len(schema.known)), np.nan)
    cells = np.full(known.shape, ABSENT, dtype=np.int8)
    for index, column in enumerate(schema.known):
        if column.name in rows.values:
            known[at, index] = rows.values[column.name]
            cells[at, index] = cell_states(rows.values[column.name])
    blank_unseen(known, schema.known)
    return known, cells


def lay_out(rows: SortedRows, schema: Schema, ends: Ints, static: Floats, weights: Floats) -> Dataset:
    """The dataset whose histories end at `ends`. A series with no value by then is left out."""
    target = rows.values[schema.target]
    history = rows.times <= ends[rows.series]
    is_value = np.isfinite(target) & ~within_dates(schema, rows.times)
    if not is_value.any() and not np.isnan(target).all():
        raise DataError(f"ignore= leaves no value of {schema.target!r}.")
    alive = np.bincount(rows.series[history & is_value], minlength=len(ends)) > 0
    if not alive.any():
        raise DataError(_why_empty(rows, schema))
    keys = [key for key, kept in zip(rows.keys, alive, strict=True) if kept]
    keep = alive[rows.series] & (history | bool(schema.known))
    if not (keep.all() and alive.all()):
        rows, history = rows.take(keep), history[keep]
        rows = replace(rows, keys=keys, series=(np.cumsum(alive) - 1)[rows.series])
    ends, heads = ends[alive], changes(rows.series)
    starts = rows.times[heads]
    lengths = ends - starts + 1
    sizes = np.maximum(lengths, rows.times[np.append(heads[1:], True)] - starts + 1)
    check_size(rows, sizes, 1 + len(schema.past) + len(schema.known), schema.calendar)
    offsets = offsets_of(sizes)
    at = (offsets[:-1] - starts)[rows.series] + rows.times
    whole = offsets[-1] == len(rows)

    def spread(columns: tuple[Column, ...]) -> Floats:
        grid = np.empty((len(rows), len(columns))) if whole else np.full((offsets[-1], len(columns)), np.nan)
        for index, column in enumerate(columns):
            grid[slice(None) if whole else at, index] = rows.values[column.name]
        return grid

    y, past, known = spread((Column(schema.target),)).ravel(), spread(schema.past), spread(schema.known)
    has_row = np.zeros(len(y), dtype=bool)
    has_row[at] = True
    if schema.absent == "zero":
        y[~has_row] = 0.0
    ahead = future_rows(offsets, lengths)
    y[ahead] = np.nan
    cells = cell_states(known[ahead]) * has_row[ahead, None]
    has_row[ahead] = True
    if schema.absent == "zero":
        for index, column in enumerate(schema.known):
            if column.name in schema.reading.marks:
                known[~has_row, index] = unmarked_code(column.categories)
    static = static[alive]
    for grid, columns in ((past, schema.past), (known, schema.known), (static, schema.static)):
        blank_unseen(grid, columns)
    dataset = Dataset(schema, keys, offsets, lengths, starts, y, past, known, static, weights[alive])
    if SCALED in rows.values:
        dataset = replace(dataset, scaled=dataset.periods_at(at[rows.values[SCALED] > 0]))
    _note_absent(rows, dataset, has_row)
    return replace(
        blanked(dataset), notes=tuple(rows.table.notes), polars=rows.table.polars, future_cells=cells
    )


def blank_unseen(grid: Floats, columns: tuple[Column, ...]) -> None:
    for index, column in enumerate(columns):
        if column.categories is not None:
            grid[grid[:, index] == UNSEEN, index] = np.nan


def future_rows(offsets: Ints, lengths: Ints) -> Ints:
    return runs(offsets[:-1] + lengths, np.diff(offsets) - lengths)


def _why_empty(rows: SortedRows, schema: Schema) -> str:
    if np.isnan(rows.values[schema.target]).all():
        hint = " Lower min_coverage=, or pass absent='zero' or another freq=." if schema.resampling else ""
        return f"The target {schema.target!r} has no values.{hint}"
    first = schema.calendar.label(int(rows.times.min()))
    return f"{schema.target!r} has no values up to the origin; the data starts at {first}. Check origin=."


def _note_absent(rows: SortedRows, dataset: Dataset, has_row: Bools) -> None:
    if has_row.all():
        return
    first = int(np.argmin(has_row))
    series = int(np.searchsorted(dataset.offsets, first, side="right")) - 1
    label = dataset.schema.calendar.label(int(dataset.starts[series] + first - dataset.offsets[series]))
    fate = "They were filled with zero."
    if dataset.schema.absent != "zero":
        fate = "An absent row means unknown; if it means zero, as for sales, pass absent='zero'."
    gaps = counted(int(np.count_nonzero(has_row[:-1] & ~has_row[1:])), "gap")
    rows.note(
        f"No row for {counted(int((~has_row).sum()), 'period')} in {gaps}, first "
        f"{label}{of_series(dataset.keys[series])}. {fate}"
    )
    values = dataset.y[np.isfinite(dataset.y)]
    are_sales = len(values) and values.min() == 1 and (values % 1 == 0).all()
    if dataset.schema.absent != "zero" and has_row.mean() < SALES_ONLY_SHARE and are_sales:
        warn(
            f"{1 - has_row.mean():.0%} of the periods have no row and none is zero, as in a list of sales. "
            "The forecast is then the size of a sale. For the demand per period, pass absent='zero'."
        )
