"""Places in a season, and the levels and shapes of whole cycles."""

from collections.abc import Callable

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.panel.core import Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.rolling import rolling_last, rolling_mean

BORROWED_CYCLES, MOST_BORROWED = 5, 0.2  # how far back a missing value is taken from, and their share
SHAPE_CYCLES = 4


def phase(panel: Panel, rows: Ints, season: int) -> Ints:
    """Each row's place in a season. Within a day it follows the wall clock through its changes."""
    seconds = panel.context.period_seconds
    if seconds is not None and 1 <= seconds < DAY_SECONDS and DAY_SECONDS % seconds == 0:
        return panel.clock[rows] // int(seconds) % season
    return panel.period[rows] % season


def cycle_level(
    panel: Panel, typical: Callable[[Panel, Floats, int], Floats], count: int, season: int
) -> Floats:
    """The `typical` target of each window of `count` rows, which part of a cycle would not show.

    A few missing values are borrowed from earlier cycles. With more, the level is NaN.
    """
    if season == 1:
        return typical(panel, panel.y, count)
    whole = rolling_last(panel, panel.y, 1 + BORROWED_CYCLES, season)
    borrowed = rolling_mean(panel, (np.isnan(panel.y) & ~np.isnan(whole)) * 1.0, count)
    return np.where(borrowed > MOST_BORROWED, np.nan, typical(panel, whole, count))


def last_shapes(panel: Panel, cycle: int) -> Floats:
    """Shape (series, cycle): the mean target at each phase, over each series' last values."""
    rows = np.flatnonzero(np.isfinite(panel.y))
    following = np.searchsorted(rows, panel.offsets[1:])[panel.series[rows]] - np.arange(len(rows))
    rows = rows[following <= SHAPE_CYCLES * cycle]
    cells = panel.series[rows] * cycle + phase(panel, rows, cycle)
    sums, counts = (np.bincount(cells, each, len(panel.ids) * cycle) for each in (panel.y[rows], None))
    return (sums / np.where(counts > 0, counts, np.nan)).reshape(-1, cycle)
