"""Events, and values of known covariates, at which the target is zero, such as `open` being 0."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel.core import Panel
from daphne.panel.named_days import HOLIDAY_COLUMNS, NamedDays, period_days
from daphne.panel.origins import count_so_far

STRAY = 0.02  # rows with a sale, for each zero
CHANCE = 1e-4  # of so many zeros, at their rate elsewhere
MOST_ZEROS = 0.35  # elsewhere, for a gate that later rows have yet to prove
MAX_CATEGORIES = 24
JUDGED_ROWS = 400


# A known column or an event's name, its value, and the zeros that a history must first show at that value.
# None are wanting once training has proved the gate.
Gate = tuple[int | str, int, int]


class Gates(NamedTuple):
    found: Sequence[Gate] = ()

    @classmethod
    def find(cls, panel: Panel, learned: Bools) -> Self:
        """A flag that has not been raised yet may turn out to be a gate too."""
        is_zero, found = panel.y[learned] == 0, []
        for source, value, is_flag in () if is_zero.all() else _candidates(panel, learned):
            is_at = _marks(panel, source, value, panel.context.named_days)[learned]
            zeros, sales = (is_at & is_zero).sum(), (is_at & ~is_zero).sum()
            rate = (is_zero.sum() - zeros + 1) / ((~is_at).sum() + 2)
            needed = math.ceil(math.log(CHANCE) / math.log(rate))
            if sales <= STRAY * zeros and (zeros >= needed or (is_flag and rate < MOST_ZEROS)):
                found.append((source, value, 0 if zeros >= needed else needed))
        return cls(found)

    @property
    def memory(self) -> int:
        return JUDGED_ROWS if self.found else 0

    def zeros(self, panel: Panel) -> Bools:
        """Marks the rows that are zero behind a gate."""
        is_at = np.zeros(panel.rows, dtype=bool)
        for source, value, _ in self.found:
            is_at |= _marks(panel, source, value, panel.context.named_days)
        return is_at & (panel.y == 0)

    def blanked(self, panel: Panel) -> Panel:
        """Without those zeros, which say nothing of the level."""
        if not self.found or not (is_shut := self.zeros(panel)).any():
            return panel
        return panel.replace(y=np.where(is_shut, np.nan, panel.y), observed=panel.observed & ~is_shut)

    def ahead(self, history: Panel, origins: Ints) -> Bools:
        """Shape (origins, horizon): the forecast rows behind a gate that the series has lately obeyed."""
        rows = origins[:, None] + history.context.leads
        is_shut, named = np.zeros(rows.shape, dtype=bool), history.context.named_days

        def lately(marks: Bools) -> Floats:
            counts = count_so_far(history, marks & history.observed).astype(float)
            return counts[origins] - np.nan_to_num(history.lag(counts, origins, JUDGED_ROWS))

        for source, value, wanting in self.found:
            if (is_at := _marks(history, source, value, named and named.shown()))[rows].any():
                zeros, sales = lately(is_at & (history.y == 0)), lately(is_at & (history.y != 0))
                holds = (zeros >= wanting) & (sales <= (STRAY * zeros if wanting else zeros + 1))
                is_shut |= is_at[rows] & holds[:, None]
        return is_shut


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
        if column.categories is not None:
            count = len(column.categories)
            yield from ((at, code, True) for code in range(count if count <= MAX_CATEGORIES else 0))
        elif np.isin(np.nan_to_num(panel.known[learned, at]), (0, 1)).all():
            yield from ((at, value, True) for value in (0, 1))
        else:
            yield at, 0, False
