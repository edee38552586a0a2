"""Yearly closures, such as a summer break or an off-season: runs of zeros that keep their dates."""

import numpy as np

from daphne.arrays import Bools, Ints
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS

YEAR_DAYS = 365
LEAST_DAYS = 8  # a shorter closure shows in the comparison with the week before
SLACK_DAYS = 7  # by which either end may move from year to year
CHANCE = 1e-4  # of so many days without a sale in a row, in a series that is open
LEAST_OPEN = 0.25  # of a series' days
NONE = np.empty((0, 3), dtype=np.int64)


def find_closures(train: Panel) -> Ints:
    """A row for each closure of the last year that the year before had too: series id, first day, last day.

    The earlier one may be missing instead of zero, since the audit takes a first closure for an outage.
    """
    if not 0 < (train.context.period_seconds or 0) <= DAY_SECONDS or not (train.y == 0).any():
        return NONE
    dates = train.clock // DAY_SECONDS
    starts = np.flatnonzero((np.diff(dates, prepend=0) != 0) | (train.position == 0))
    day, series = dates[starts], train.series[starts]
    is_open, has_zero = (np.logical_or.reduceat(marks, starts) for marks in (_sells(train), train.y == 0))
    # A run lies between two open days of one series.
    before, after = np.flatnonzero(is_open)[:-1], np.flatnonzero(is_open)[1:]
    is_long = (series[before] == series[after]) & (day[after] - day[before] > LEAST_DAYS)
    before, after = before[is_long], after[is_long]
    own, first, last = series[before], day[before] + 1, day[after] - 1

    days, open_days = np.bincount(series), np.bincount(series, is_open)
    ordinary_days = days - np.bincount(own, after - before - 1, len(days))
    idle = 1 - open_days / ordinary_days
    zeros = np.append(0, np.cumsum(has_zero))
    is_sure = (open_days >= LEAST_OPEN * days)[own] & (idle[own] ** (last - first + 1) < CHANCE)
    is_sure &= 2 * (zeros[after] - zeros[before + 1]) > after - before - 1
    is_sure &= dates[train.offsets[1:] - 1][own] < last + YEAR_DAYS + SLACK_DAYS

    keys = (own.astype(np.int64) << 32) + first
    earlier = np.searchsorted(keys, keys - YEAR_DAYS - SLACK_DAYS)
    old_first, old_last = first[earlier] + YEAR_DAYS, last[earlier] + YEAR_DAYS
    is_sure &= (own[earlier] == own) & (
        np.maximum(abs(old_first - first), abs(old_last - last)) <= SLACK_DAYS
    )
    found = np.column_stack([train.ids[own], np.maximum(first, old_first), np.minimum(last, old_last)])
    return found[is_sure].astype(np.int64)


def in_closure(closures: Ints, panel: Panel, rows: Ints, slack: int = 0) -> Bools:
    """Marks the `rows` within `slack` days of the dates of their series' closures, in any year."""
    ids, dates = panel.ids[panel.series[rows]], _date_in_year(panel.clock[rows] // DAY_SECONDS)
    closed_ids, place = np.unique(closures[:, 0], return_inverse=True)
    table = np.zeros((len(closed_ids), 12 * 31), dtype=bool)
    for at, (_, first, last) in zip(place, closures, strict=True):
        table[at, _date_in_year(np.arange(first - slack, min(last, first + YEAR_DAYS) + slack + 1))] = True
    table[:, 31 + 28] |= table[:, 31 + 27] & table[:, 62]  # 29 February
    found = np.searchsorted(closed_ids, ids).clip(max=len(closed_ids) - 1)
    return (closed_ids[found] == ids) & table[found, dates]


def closed_ahead(closures: Ints, history: Panel, origins: Ints) -> Bools:
    """Shape (origins, horizon). A series that is open well into its closure has given it up."""
    rows = origins[:, None] + history.context.leads
    recent = origins[:, None] - np.arange(rows_in_a_day(history.context.period_seconds))
    recent = np.maximum(recent, (origins - history.position[origins])[:, None])
    is_open = _sells(history)[recent].any(axis=1)
    has_given_up = is_open & in_closure(closures, history, origins, -SLACK_DAYS)
    return in_closure(closures, history, rows) & ~has_given_up[:, None]


def rows_in_a_day(period_seconds: float | None) -> int:
    return max(round(DAY_SECONDS / (period_seconds or DAY_SECONDS)), 1)


def _sells(panel: Panel) -> Bools:
    """An estimate for a faulty row is no sale."""
    return panel.observed & (abs(panel.y) > 0)


def _date_in_year(days: Ints) -> Ints:
    months = days.astype("M8[D]").astype("M8[M]")
    return 31 * (months.astype(np.int64) % 12) + days - months.astype("M8[D]").astype(np.int64)
