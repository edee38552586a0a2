"""The shape of the year in daily and finer data, for forecasts that reach months ahead.

Few years teach a table too little, and a model that knows only the week takes the year's swing for a trend.
"""

import warnings
from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.seasonal_parts import seasonal_parts
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS
from daphne.panel.rolling import or_else

WEEKS = 52
LEAST_REACH_WEEKS = 8  # nearer, the latest level tells most of it
LEAST_YEARS, MOST_YEARS = 1.6, 4
WHOLE_WEEK = 0.8  # of the rows of a series' fullest one


class Years(NamedTuple):
    ids: Ints
    shapes: Floats  # (series, WEEKS) logarithms of factors, or amounts

    @classmethod
    def learn(cls, train: Panel, *, factors: bool) -> Self:
        seconds = train.context.period_seconds or 0
        if seconds > DAY_SECONDS or train.context.reach * seconds < LEAST_REACH_WEEKS * WEEK_SECONDS:
            return cls(train.ids[:0], np.empty((0, WEEKS)))
        means, last = _weekly_means(train)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            # Values that are not all positive stay out of logarithms.
            in_logs, _, flat, shapes = seasonal_parts(means if factors else means - np.nanmax(means), WEEKS)
            # One odd year, as with a lockdown, must not become the shape of all.
            agree = shapes.var(axis=1) > np.nanvar(flat[:, WEEKS:] - flat[:, :-WEEKS], axis=1)
        kept = agree & (np.isfinite(means).sum(axis=1) >= LEAST_YEARS * WEEKS) & (in_logs[:, 0] == factors)
        shapes = (np.roll(shapes, 1, axis=1) + 2 * shapes + np.roll(shapes, -1, axis=1)) / 4
        shapes = np.take_along_axis(shapes, (np.arange(WEEKS) - 1 - last[:, None]) % WEEKS, axis=1)
        return cls(train.ids[kept], shapes[kept])

    def effect(self, panel: Panel, rows: Ints) -> Floats:
        """Between the middles of the weeks on either side of each row."""
        place = panel.clock[rows] / WEEK_SECONDS - 0.5
        week, share = (place // 1).astype(int), place % 1
        shapes, series = or_else(panel.per_series(self.ids, self.shapes), 0), panel.series[rows]
        return (1 - share) * shapes[series, week % WEEKS] + share * shapes[series, (week + 1) % WEEKS]


def _weekly_means(panel: Panel) -> tuple[Floats, Ints]:
    """A row of the last whole weeks for each series, and the number of its last week."""
    width, week = MOST_YEARS * WEEKS, panel.clock // WEEK_SECONDS
    last = week[panel.offsets[1:] - 1]
    column = week - last[panel.series] + width - 1
    rows = np.flatnonzero((column >= 0) & np.isfinite(panel.y))
    cells = panel.series[rows] * width + column[rows]
    sums, counts = (
        np.bincount(cells, each, len(last) * width).reshape(-1, width) for each in (panel.y[rows], None)
    )
    is_whole = counts > WHOLE_WEEK * counts.max(axis=1, keepdims=True)
    return sums / np.where(is_whole, counts, np.nan), last
