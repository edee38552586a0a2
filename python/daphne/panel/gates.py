"""Events, and values of known covariates, at which the target is zero, such as `open` being 0."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel.core import Panel
from daphne.panel.durations import WEEK_SECONDS, YEAR_SECONDS
from daphne.panel.named_days import HOLIDAY_COLUMNS, NamedDays, period_days
from daphne.panel.origins import count_so_far, count_within, rows_in_a_week
from daphne.panel.rolling import latest_finite, or_else, rolling_last, rolling_mean

STRAY = 0.05  # rows with a sale, for each zero
EVIDENCE = -math.log(1e-4)  # of the chance of so many zeros, at their series' rate elsewhere
MOST_ZEROS = 0.35  # elsewhere, for a gate that later rows have yet to prove
LIFTING_SALES = 3  # in a row
LEAST_LAUNCHES = 3  # on different dates, to prove a flag such as `listed`
MAX_CATEGORIES = 24
JUDGED_ROWS, JUDGED_CYCLES = 200, 6

# A known column or an event's name, its value, whether training has proved it, and the calendar's cycle.
Gate = tuple[int | str, int, bool, int]


class Gates(NamedTuple):
    found: Sequence[Gate] = ()

    @classmethod
    def find(cls, panel: Panel, learned: Bools) -> Self:
        """A flag that has not been raised yet may turn out to be a gate too."""
        is_zero, found = learned & (panel.y == 0), []
        for source, value, is_flag in _candidates(panel, learned):
            is_at = _marks(panel, source, value, panel.context.named_days)
            if (is_at & learned & ~is_zero).sum() > STRAY * (is_at & is_zero).sum():
                continue
            if not (is_flag or (is_at & is_zero).any()):
                continue
            cycle, others = _cycle(panel), learned & ~is_at
            zeros, rows = (np.bincount(panel.series, each) for each in (others & is_zero, others))
            telling = is_at & is_zero & _would_sell(panel, others, cycle, panel.rows)
            is_proved = bool(_surprise(zeros, rows)[panel.series[telling]].sum() >= EVIDENCE)
            is_proved = is_proved or _launch_dates(panel, is_at & is_zero, learned) >= LEAST_LAUNCHES
            if is_proved or (is_flag and zeros.sum() < MOST_ZEROS * rows.sum()):
                found.append((source, value, is_proved, cycle))
        return cls(found)

    @property
    def memory(self) -> int:
        return max((2 * _judged_rows(cycle) for *_, cycle in self.found), default=0)

    def zeros(self, panel: Panel) -> Bools:
        """Marks the rows that are zero behind a gate."""
        is_shut = np.zeros(panel.rows, dtype=bool)
        for source, value, is_proved, cycle in self.found:
            is_at = _marks(panel, source, value, panel.context.named_days)
            if not (zeros := is_at & (panel.y == 0)).any():
                continue
            if not is_proved:
                elsewhere = np.where(panel.observed & ~is_at, panel.y == 0, np.nan)
                zeros &= or_else(rolling_mean(panel, elsewhere, _judged_rows(cycle)), 0) < MOST_ZEROS
            is_shut |= zeros
        return is_shut

    def blanked(self, panel: Panel) -> Panel:
        """Without those zeros, which say nothing of the level."""
        if not self.found or not (is_shut := self.zeros(panel)).any():
            return panel
        return panel.replace(y=np.where(is_shut, np.nan, panel.y), observed=panel.observed & ~is_shut)

    def ahead(self, history: Panel, origins: Ints) -> Bools:
        """Shape (origins, horizon): the forecast rows behind a gate that the series has lately obeyed."""
        rows = origins[:, None] + history.context.leads
        is_shut, named = np.zeros(rows.shape, dtype=bool), history.context.named_days
        for source, value, is_proved, cycle in self.found:
            if (is_at := _marks(history, source, value, named and named.shown()))[rows].any():
                is_shut |= is_at[rows] & _holds(history, origins, is_at, is_proved, cycle)[:, None]
        return is_shut


def _holds(history: Panel, origins: Ints, is_at: Bools, is_proved: bool, cycle: int) -> Bools:
    span = _judged_rows(cycle)

    def lately(marks: Bools, rows: Ints | int = span) -> Floats:
        return count_within(history, marks & history.observed, origins, rows)

    is_zero = history.observed & (history.y == 0)
    zeros, sales = lately(is_at & is_zero), lately(is_at & ~is_zero)
    if is_proved:
        since_zero = origins - latest_finite(np.where(is_at & is_zero, 0, np.nan))[origins]
        return (sales <= zeros + 1) & (lately(is_at & ~is_zero, np.minimum(since_zero, span)) < LIFTING_SALES)
    telling = lately(is_at & is_zero & _would_sell(history, history.observed & ~is_at, cycle, span))
    is_sure = telling * _surprise(lately(~is_at & is_zero), lately(~is_at)) >= EVIDENCE
    return (sales <= STRAY * zeros) & (is_sure | (zeros == span))


def _would_sell(panel: Panel, others: Bools, cycle: int, span: int) -> Bools:
    """Whether the last of the `others` at each row's point of the cycle was a sale, or with none, any was.

    A zero proves nothing at night, on a day that is always closed, or before a launch.
    """
    sales = np.where(others, panel.y != 0, np.nan)
    at_all = rolling_mean(panel, sales, min(span, int(panel.lengths.max())))
    return or_else(rolling_last(panel, sales, max(span // cycle, 1), cycle), at_all) > 0


def _launch_dates(panel: Panel, is_shut: Bools, learned: Bools) -> int:
    """On how many different dates a series made its first sale just as it left the gate."""
    is_sale = learned & (panel.y != 0)
    firsts = np.flatnonzero(is_sale & (count_so_far(panel, is_sale) == 1) & (panel.position > 0))
    return len(np.unique(panel.period[firsts[is_shut[firsts - 1]]]))


def _surprise(zeros: Floats | Ints, rows: Floats | Ints) -> Floats:
    return -np.log((zeros + 1) / (rows + 2))


def _judged_rows(cycle: int) -> int:
    return max(JUDGED_ROWS, JUDGED_CYCLES * cycle)


def _cycle(panel: Panel) -> int:
    if not (seconds := panel.context.period_seconds):
        return panel.context.season
    return rows_in_a_week(panel) if seconds < WEEK_SECONDS else max(round(YEAR_SECONDS / seconds), 1)


def _marks(panel: Panel, source: int | str, value: int, named: NamedDays | None) -> Bools:
    """The rows with that value, or whose whole period the event covers."""
    if not isinstance(source, str):
        return panel.known[:, source] == value
    dates = (named or NamedDays({})).days.get(("event", source), np.empty(0, dtype=np.int64))
    first, stop = period_days(panel.clock, panel.context.period_seconds or 0)
    return np.searchsorted(dates, stop) - np.searchsorted(dates, first) == stop - first


def _candidates(panel: Panel, learned: Bools) -> Iterator[tuple[int | str, int, bool]]:
    """Each event and category, both values of a flag, and the zero of a measure such as opening hours."""
    if named := panel.context.named_days:
        yield from ((name, 1, True) for kind, name in named.days if kind == "event")
    for at, column in enumerate(panel.context.known):
        if column in HOLIDAY_COLUMNS:
            continue
        if named and column.name in named.own and panel.context.period_seconds == WEEK_SECONDS:
            yield at, 7, True  # it counts the days that the event marks
        elif column.categories is not None:
            count = len(column.categories)
            yield from ((at, code, True) for code in range(count if count <= MAX_CATEGORIES else 0))
        elif np.isin(np.nan_to_num(panel.known[learned, at]), (0, 1)).all():
            yield from ((at, value, True) for value in (0, 1))
        else:
            yield at, 0, False
