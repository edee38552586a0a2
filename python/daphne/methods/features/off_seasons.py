"""The months or quarters in which a seasonal item has always sold nothing."""

from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Bools, Ints
from daphne.panel import Panel
from daphne.panel.origins import count_so_far
from daphne.panel.rolling import or_else, rolling_last

# Sparse demand has idle months by chance. So there must be one run of them, with so many zeros in all...
LEAST_YEARS, LEAST_ZEROS = 2, 4
# ...and this share of the year must be in season, with at most this share of zeros.
LEAST_SEASON, STRAY_ZEROS = 0.25, 0.1


class OffSeasons(NamedTuple):
    ids: Ints
    idle: Bools  # (series, periods of the year)

    @classmethod
    def find(cls, train: Panel, year: int) -> Self:
        """`year` has so many rows; 1 for weekly and finer data, whose closures are found by date."""
        is_zero = train.observed & (train.y == 0)
        if year == 1 or not is_zero.any():
            return cls(train.ids[:0], np.empty((0, year), dtype=bool))
        since_launch = train.observed & (count_so_far(train, train.y > 0) > 0)
        cells = (train.series * year + train.period % year)[since_launch]
        zeros, seen = (
            np.bincount(cells, each, len(train.ids) * year).reshape(-1, year)
            for each in (is_zero[since_launch], None)
        )
        idle = (zeros == seen) & (seen >= LEAST_YEARS)
        kept = ((idle & ~np.roll(idle, 1, axis=1)).sum(axis=1) == 1) & ((~idle).mean(axis=1) >= LEAST_SEASON)
        kept &= (zeros * idle).sum(axis=1) >= LEAST_ZEROS
        kept &= (zeros * ~idle).sum(axis=1) <= STRAY_ZEROS * (seen * ~idle).sum(axis=1)
        return cls(train.ids[kept], idle[kept])

    @property
    def memory(self) -> int:
        return self.idle.shape[1] if len(self.ids) else 0

    def bridged(self, panel: Panel) -> Panel:
        """With the season's last value in place of those zeros, so that the rest can grow by factors."""
        if not len(self.ids):
            return panel
        is_off = self._marks(panel) & (panel.y == 0)
        held = rolling_last(panel, np.where(is_off, np.nan, panel.y), self.memory)
        y = np.where(is_off, held, panel.y)
        return panel.replace(y=y, observed=panel.observed & np.isfinite(y))

    def ahead(self, history: Panel, origins: Ints) -> Bools | bool:
        """Marks the forecasts in the off-season, unless the item sold in that period when it last came."""
        if not len(self.ids):
            return False
        leads = history.context.leads
        before = history.lag(history.y, origins[:, None], -leads % self.memory)
        return self._marks(history)[origins[:, None] + leads] & ~(before > 0)

    def _marks(self, panel: Panel) -> Bools:
        return (
            or_else(panel.per_series(self.ids, self.idle * 1.0), 0)[panel.series, panel.period % self.memory]
            > 0
        )
