"""Lays daily or finer series out by date, year after year, and smooths them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from daphne.arrays import MAD_TO_SD, Bools, Floats, Ints, finite_median
from daphne.methods.features.calendar_terms import weekday_of
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.rolling import or_else

DAYS, LEAP_DAY = 365, 59  # 29 February shares the place of 1 March
MOST_YEARS, OUTLINE_DAYS = 4, 5
WHOLE_DAY = 0.8  # of the rows of a series' fullest one
# A step is between means of so many days. It is so many times the noise, and the other years' moves near it.
STEP_DAYS, STEP_NOISE, STEP_RATIO, MOST_STEPS = 15, 4.0, 1.5, 4
LEAST_DAY = 0.005  # of a series' mean, which keeps logarithms finite


class YearsOfDays(NamedTuple):
    """A row of whole calendar years for each series. A day weighs what its weekday usually brings."""

    sums: Floats
    weights: Floats
    factors: bool

    @classmethod
    def of(cls, panel: Panel, factors: bool) -> Self:
        width, day = (MOST_YEARS + 1) * DAYS, panel.clock // DAY_SECONDS
        date = fixed_dates(day)
        last = date[panel.offsets[1:] - 1][panel.series]
        rows = np.flatnonzero((date > last - MOST_YEARS * DAYS) & np.isfinite(panel.y))
        series, y, count = panel.series[rows], panel.y[rows], len(panel.ids)
        cells = series * width + (date - (last // DAYS - MOST_YEARS) * DAYS)[rows]
        weekdays = series * 7 + weekday_of(day[rows])
        usual = (np.bincount(weekdays, y) / np.bincount(weekdays))[weekdays]
        parts = (y, usual, None) if factors else (y - usual, np.ones(len(y)), None)
        sums, weights, seen = (np.bincount(cells, each, count * width).reshape(-1, width) for each in parts)
        is_whole = seen > WHOLE_DAY * np.delete(seen, np.s_[LEAP_DAY::DAYS], axis=1).max(axis=1)[:, None]
        return cls(sums * is_whole, weights * is_whole, factors)

    def take(self, rows: Ints) -> Self:
        return self._replace(sums=self.sums[rows], weights=self.weights[rows])

    def without_steps(self) -> Self:
        """Less the sudden moves that the other years lack, such as a new customer or a one-off promotion."""
        sums, rows = self.sums.copy(), np.arange(len(self.sums))
        for _ in range(MOST_STEPS):
            level = self._replace(sums=sums).take(rows).smoothed(STEP_DAYS)
            jumps = np.roll(level, -(STEP_DAYS // 2), axis=1) - np.roll(level, STEP_DAYS // 2 + 1, axis=1)
            others = np.stack([np.roll(jumps, years * DAYS, axis=1) for years in range(1, MOST_YEARS + 1)])
            # A holiday may begin a week or two apart from year to year.
            near = _windows(or_else(np.fmax.reduce(np.abs(others)), 0), 2 * STEP_DAYS + 1, 0).max(axis=2)
            own = jumps - finite_median(others, axis=0)[0]
            noise = MAD_TO_SD * finite_median(np.abs(own))
            own = np.where((np.abs(own) > STEP_NOISE * noise) & (np.abs(jumps) > STEP_RATIO * near), own, 0)
            rows, own = rows[own.any(axis=1)], own[own.any(axis=1)]
            if not len(rows):
                break
            at = np.abs(own).argmax(axis=1, keepdims=True)
            steps = np.take_along_axis(own, at, axis=1) * (np.arange(own.shape[1]) >= at)
            sums[rows] = (
                sums[rows] / np.exp(steps) if self.factors else sums[rows] - steps * self.weights[rows]
            )
        return self._replace(sums=sums)

    def filled(self, is_unseen: Bools, growth: Floats) -> Self:
        """With the year before or after where a year is unseen, so that the means near its ends are whole."""
        sums, weights = self.sums, self.weights
        for way in (1, -1):
            other, weight = (np.roll(each, way * DAYS, axis=1) for each in (self.sums, self.weights))
            other = other * np.exp(way * growth) if self.factors else other + way * growth * weight
            is_empty = is_unseen & (weights == 0)
            sums, weights = np.where(is_empty, other, sums), np.where(is_empty, weight, weights)
        return self._replace(sums=sums, weights=weights)

    def outlined(self) -> Self:
        medians = finite_median(_windows(self.sums / self.weights, OUTLINE_DAYS, np.nan), axis=2)[..., 0]
        return self._replace(sums=or_else(medians * self.weights, 0))

    def smoothed(self, width: int) -> Floats:
        """Centred means, or NaN where the days in reach have too little of their usual weight."""
        sums, weights = (_centred_sums(each, width) for each in (self.sums, self.weights))
        is_seen = self.weights > 0
        usual = self.weights.sum(axis=1, keepdims=True) / is_seen.sum(axis=1, keepdims=True)
        means = np.where(weights > usual * max(width / 3, 0.5), sums / weights, np.nan)
        return np.log(np.maximum(means, LEAST_DAY)) if self.factors else means


def _windows(values: Floats, width: int, beyond: float) -> Floats:
    padded = np.pad(values, ((0, 0), (width // 2,) * 2), constant_values=beyond)
    return sliding_window_view(padded, width, axis=1)


def _centred_sums(values: Floats, width: int) -> Floats:
    running = np.pad(values, ((0, 0), (width // 2 + 1, width // 2))).cumsum(axis=1)
    return running[:, width:] - running[:, :-width]


def fixed_dates(days: Ints) -> Ints:
    """Days since 1970 in years of `DAYS`, so that a date keeps its place in the year."""
    every = np.arange(days.min(), days.max() + 1).astype("M8[D]")
    years = every.astype("M8[Y]")
    place, is_leap = (every - years).astype(np.int64), (years + 1 - years.astype("M8[D]")).astype(int) > DAYS
    return (years.astype(np.int64) * DAYS + place - (is_leap & (place > LEAP_DAY)))[days - days.min()]
