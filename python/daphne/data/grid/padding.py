"""Rows without a target that only fill out a table, before its first value or after its last."""

import numpy as np

from daphne.arrays import Bools, Ints
from daphne.data.columns.raw import counted
from daphne.data.dataset import Dataset
from daphne.data.grid.rows import SortedRows, changes
from daphne.data.schema import Schema
from daphne.data.time.calendar import DAY_US, WEEK_US, Calendar, month_of, to_wall

LATE_PERIODS = 6  # by which values may be late, so that empty rows for them are no padding
OUTAGE_PERIODS, OUTAGE_DAYS = 26, 45  # an empty end that is longer than both is no outage
EMPTY_START = 0.25  # of a table's span; a longer empty start would leave the early folds nothing to learn


def without_padding(
    rows: SortedRows, schema: Schema, *, keep_end: bool, stored: Dataset | None = None
) -> SortedRows:
    """`keep_end` where the origin is given, or where the last rows may hold known covariates.

    Within a `stored` history that the rows add to, an empty start is an outage.
    """
    valid = ~np.isnan(rows.values[schema.target])
    if valid.all() or not valid.any() or not schema.reading.cuts_padding:
        return rows
    calendar = (schema.resampling and schema.resampling.source) or schema.calendar
    first, last = rows.times[valid].min(), rows.times[valid].max()
    start, end = rows.times.min(), rows.times.max()
    begun = dict(zip(stored.keys, schema.calendar.beginnings(stored.starts), strict=True)) if stored else {}
    first = min([first, *begun.values()])
    # A series without any value keeps its rows, and is left out by name later.
    alive = np.bincount(rows.series[valid], minlength=len(rows.keys))[rows.series] > 0
    early, late = np.zeros((2, len(rows)), dtype=bool)
    if schema.reading.wide:
        # Every series has a cell for every period, so its empty ends say nothing.
        own_first, own_last = _own_ends(rows, valid)
        early = rows.times < np.minimum(
            own_first, np.array([begun.get(key, end) for key in rows.keys])[rows.series]
        )
        is_over = _is_over(last - own_last, calendar) & (schema.absent != "zero")
        late = rows.times > np.where(is_over, own_last, end if schema.reading.wide == "series" else last)
    elif first - start > max(EMPTY_START * (end - start), LATE_PERIODS * calendar.length):
        early = rows.times < first
        rows.note(
            f"The history starts at {calendar.show(int(first))}: earlier rows have no {schema.target!r}."
        )
    if (
        not keep_end
        and _is_padding(int(last), int(end), calendar)
        and (padding := (rows.times > last) & ~late).any()
    ):
        late |= padding
        rows.table.tell(
            f"The history ends at {calendar.show(int(last))}: the {counted(int(padding.sum()), 'later row')} "
            f"without {schema.target!r} were taken for padding (see origin=)."
        )
    dropped = alive & (early | (late & (not keep_end)))
    return rows.take(~dropped) if dropped.any() else rows


def _own_ends(rows: SortedRows, valid: Bools) -> tuple[Ints, Ints]:
    """For each row, the times of its series' first and last value."""
    series, times = rows.series[valid], rows.times[valid]
    heads = changes(series)
    ends = np.zeros((2, len(rows.keys)), dtype=np.int64)
    ends[:, series[heads]] = times[heads], times[np.append(heads[1:], True)]
    return ends[0, rows.series], ends[1, rows.series]


def _is_over(span: Ints, calendar: Calendar) -> Bools:
    return span > max((LATE_PERIODS + 0.5) * calendar.length, 0 if calendar.kind == "steps" else WEEK_US)


def _is_padding(last: int, end: int, calendar: Calendar) -> bool:
    """Whether empty rows from `last` to `end` go on too long for an outage, or for late values."""
    span = end - last
    if span > max(OUTAGE_PERIODS * calendar.length, 0 if calendar.kind == "steps" else OUTAGE_DAYS * DAY_US):
        return True
    # Fewer will do where they fill out the calendar: a month of daily or finer rows, or a year of others.
    is_fine = calendar.length <= DAY_US
    fewest = OUTAGE_PERIODS if is_fine else LATE_PERIODS
    if calendar.kind == "steps" or span < max((fewest + 0.5) * calendar.length, WEEK_US):
        return False
    after = calendar.ticks(calendar.locate(np.array([end])) + 1)
    own, following = month_of(to_wall(np.r_[end, after], calendar.zone)) // (1 if is_fine else 12)
    return bool(following > own)
