"""Steady sellers that have stopped. Every average of their past would keep them selling a little."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.faults.churn import STOPPED_ROWS, is_coarse
from daphne.panel import Panel
from daphne.panel.durations import WEEK_SECONDS
from daphne.panel.named_days import HOLIDAY_COLUMNS
from daphne.panel.origins import count_so_far, count_within
from daphne.panel.rolling import or_else

MOST_ZEROS = 0.1  # of a steady seller's values
LEAST_SALES = 12
STRAY_SALES = 0.05  # of the rows on which a flag is down
OTHERS = 0.75  # the quantile of all series' longest runs
CHANCE = 1e-3  # a run that is likelier counts as none among them
# A stop lasts at least so many periods and weeks, and so many times the longest run of zeros that has ended.
LEAST_ROWS, LEAST_WEEKS, MARGIN = 6, 3, 2


class Stops(NamedTuple):
    ids: Ints  # the steady sellers
    rows: Ints  # without a sale, after which each has stopped
    usual: Floats  # by known column, the `_states` without which next to nothing has sold, or NaN

    @classmethod
    def learn(cls, train: Panel, but_for: Ints) -> Self:
        count, sales = len(train.ids), np.flatnonzero(train.observed & (train.y != 0))
        zeros, own = count_so_far(train, train.observed & (train.y == 0))[sales], train.series[sales]
        runs = np.where(np.diff(own, prepend=-1) == 0, np.diff(zeros, prepend=0), zeros)
        longest, sold = np.zeros(count, dtype=np.int64), np.bincount(own, minlength=count)
        np.maximum.at(longest, own[runs > 0], runs[runs > 0])
        # Where others have come back from an off-season, so may a series that has yet to have one.
        idle = np.bincount(own, runs, count)
        is_break = ((idle - longest + 1) / (idle - longest + sold + 1)) ** longest < CHANCE
        longest = np.maximum(longest, int(np.quantile(longest * is_break, OTHERS, method="lower")))
        is_steady = (sold >= LEAST_SALES) & (idle <= MOST_ZEROS * sold)
        is_steady &= ~np.isin(train.ids, but_for) & (np.bincount(train.series, train.y < 0, count) == 0)
        least = max(LEAST_ROWS, round(LEAST_WEEKS * WEEK_SECONDS / (train.context.period_seconds or np.inf)))
        least = STOPPED_ROWS if is_coarse(train) else least
        usual = np.array([_usual(states, train) for states in _states(train)], dtype=float)
        return cls(train.ids[is_steady], np.maximum(MARGIN * longest[is_steady], least), usual)

    @property
    def memory(self) -> int:
        return int(self.rows.max(initial=0))

    def at(self, history: Panel, origins: Ints) -> Bools:
        """Marks the `origins` that have had no sale for that long, and mostly zeros rather than gaps."""
        is_zero = history.observed & (history.y == 0)
        if not len(self.ids) or not is_zero[origins].any():
            return np.zeros(len(origins), dtype=bool)
        rows = or_else(history.per_series(self.ids, self.rows * 1.0), 0).astype(int)[history.series[origins]]
        within = partial(count_within, history, origins=origins, rows=rows)
        has_stopped = (
            is_zero[origins] & (within(is_zero) == within(history.observed)) & (2 * within(is_zero) > rows)
        )
        for column, states, usual in zip(history.context.known, _states(history), self.usual, strict=True):
            if column not in HOLIDAY_COLUMNS and np.isfinite(usual) and has_stopped.any():
                # A column that comes back to its usual state announces a reopening. A promotion does not.
                is_back = (states[origins[:, None] + history.context.leads] == usual).any(axis=1)
                has_stopped &= ~is_back | (within((states == usual) | np.isnan(states)) > 0)
        return has_stopped


def _states(panel: Panel) -> Iterator[Floats]:
    """Each known column's categories, or its sign."""
    for column, values in zip(panel.context.known, panel.known.T, strict=True):
        yield np.sign(values) if column.categories is None else values


def _usual(states: Floats, train: Panel) -> float:
    is_sale = train.observed & (train.y != 0)
    values, counts = np.unique(states[is_sale], return_counts=True)
    if not len(values):
        return np.nan
    usual = float(values[counts.argmax()])
    is_other = train.observed & np.isfinite(states) & (states != usual)
    return usual if (is_other & is_sale).sum() <= STRAY_SALES * is_other.sum() else np.nan
