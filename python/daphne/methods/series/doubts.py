"""Steps for what may or may not be a fault. They blank it, and the search keeps those that help."""

import numpy as np

from daphne.arrays import Bools, Ints
from daphne.methods.base import SeriesStep
from daphne.methods.series.trailing import ClipSpikes
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.rolling import rolling_mean, shifted

LEAST_SHARE = 0.002  # of the rows; fewer suspects are not worth a trial
LEAST_DOUBTED = 3
USUAL_ROWS = 112  # over which the chance of a zero is measured


class DropSpikes(ClipSpikes, name="drop-spikes"):
    """Blanks a value beyond `limit` robust deviations of the recent level and seasonal pattern.

    A third such value in a row stays, since the level may have moved.
    """

    limit: float = 4.0

    def applies(self, data: Panel) -> bool:
        # A mean that is learned without the tail comes out too low.
        return data.context.aim == "median" and super().applies(data)

    def transform(self, history: Panel) -> Panel:
        is_spike = self._limited(history)[1]
        return _blanked(history, is_spike & (rolling_mean(history, is_spike * 1.0, 3) < 1))


class _Stalls(SeriesStep):
    def applies(self, data: Panel) -> bool:
        return bool(self._suspects(data).sum() > LEAST_SHARE * data.rows)

    def transform(self, history: Panel) -> Panel:
        return _blanked(history, self._suspects(history))

    def _suspects(self, panel: Panel) -> Bools:
        raise NotImplementedError


class DropRepeats(_Stalls, name="drop-repeats"):
    """Blanks a value other than zero that repeats the `count` before it, as from a sensor that may be stuck.

    After `limit` repeats the value is believed.
    """

    count: int = 1
    limit: int = 48

    def memory(self, context: Context) -> int | None:
        return self.limit + 1

    def _suspects(self, panel: Panel) -> Bools:
        repeats = _run_so_far(panel, panel.y == shifted(panel, panel.y, 1), self.limit + 1)
        return (repeats >= self.count) & (repeats <= self.limit) & (panel.y != 0)


class DropZeroRuns(_Stalls, name="drop-zero-runs"):
    """Blanks zeros once their run has less than `chance`, going by earlier zeros, as in a stock-out.

    Zeros that the season explains do not count. After `limit` periods the zeros are believed, and in weekly
    or coarser data after `limit` days or three periods.
    """

    chance: float = 0.01
    limit: int = 48

    def memory(self, context: Context) -> int | None:
        return self.limit + 1 + max(USUAL_ROWS, 2 * context.season)

    def _suspects(self, panel: Panel) -> Bools:
        is_zero, season = panel.y == 0, panel.context.season
        run = _run_so_far(panel, is_zero, self.limit + 1)
        days = max((panel.context.period_seconds or 0) / DAY_SECONDS, 1)
        rows = np.flatnonzero(is_zero & (run <= max(self.limit / days, LEAST_DOUBTED)))
        zeros = np.where(np.isnan(panel.y), np.nan, is_zero)
        before = panel.lag(rolling_mean(panel, zeros, USUAL_ROWS), rows, run[rows])
        is_odd = (before + 1 / USUAL_ROWS) ** run[rows] < self.chance
        if season > 1:
            is_odd &= panel.lag(zeros, rows, season) + panel.lag(zeros, rows, 2 * season) != 2
        suspects = np.zeros(panel.rows, dtype=bool)
        suspects[rows[is_odd]] = True
        return suspects


def _run_so_far(panel: Panel, marks: Bools, most: int) -> Ints:
    """How many marked rows in a row end at each row, up to `most`."""
    rows = np.arange(panel.rows)
    breaks = np.maximum.accumulate(np.where(marks, (rows - panel.position) - 1, rows))
    return np.minimum(rows - breaks, most)


def _blanked(panel: Panel, rows: Bools) -> Panel:
    if not rows.any():
        return panel
    return panel.replace(y=np.where(rows, np.nan, panel.y), observed=panel.observed & ~rows)
