"""The shape of the year in daily and finer data: school holidays, a run-up to Christmas, a slow swing.

Few years teach a table too little, and a model that knows only the week takes the year's swing for a trend.
Each year is split into details, from the widest to single days, and those that the years agree on are kept.
"""

import warnings
from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.features.calendar_terms import weekday_of
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.rolling import or_else

DAYS, LEAP_DAY = 365, 59  # 29 February shares the place of 1 March
LEAST_YEARS, MOST_YEARS = 1.6, 4
LEAST_REACH_DAYS = 5  # nearer, the latest values tell most of it
WHOLE_DAY = 0.8  # of the rows of a series' fullest one
WIDTHS = (57, 29, 15, 7, 3, 1)  # in days, of the means whose differences are the details
SEEN_ONCE_WIDTH = 29  # narrower details must have been seen twice
# A detail stands out from so many squared standard errors, and from so many more if only two years have it.
SURE, TWO_YEARS = 3.0, 12.0
ODD = 12.0  # times the usual squared miss, and every other year's
# Of a series' mean. A week below the first leaves no level to divide by. The second keeps logarithms finite.
LEAST_WEEK, LEAST_DAY = 0.02, 0.005
# A shape is used if the years share so much of the variance of their moves over half of the horizon.
# It takes less at the longer of these reaches in days, where nothing else knows the year.
LEAST_SHARED, REACHES = (0.4, 0.15), (28, 90)
# A sharp turn may come this many days early or late. It is sharp beyond this factor, and so much noise.
SLIP_DAYS, SHARP_FACTOR, SHARP_NOISE = 3, 1.6, 4.0


class Years(NamedTuple):
    ids: Ints
    shapes: Floats  # (series, DAYS) logarithms of factors, or amounts
    sharp: Floats  # the least turn in each shape that is sharp

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, dtype=np.int64), np.empty((0, DAYS)), np.empty(0))

    @staticmethod
    def suit(train: Panel) -> bool:
        spans = train.clock[train.offsets[1:] - 1] - train.clock[train.offsets[:-1]]
        is_fine = (train.context.period_seconds or 0) <= DAY_SECONDS and _reach(train) >= LEAST_REACH_DAYS
        return bool(is_fine and spans.max() >= LEAST_YEARS * DAYS * DAY_SECONDS)

    @classmethod
    def learn(cls, train: Panel, *, factors: bool) -> Self:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            days = _Days.of(train, factors)
            weekly, lead = days.smoothed(7), int(np.clip(_reach(train) / 2, 7, DAYS / 4))
            moves = weekly[:, lead:] - weekly[:, :-lead]
            suits = np.isfinite(weekly).sum(axis=1) >= LEAST_YEARS * DAYS
            suits &= ~(factors & (weekly < np.log(LEAST_WEEK)).any(axis=1))
            # The cheap test first: this year's moves must be like last year's.
            unlike = np.nanvar(moves[:, DAYS:] - moves[:, :-DAYS], axis=1) / 2
            most = 1 - np.interp(_reach(train), REACHES, LEAST_SHARED)
            likely = np.flatnonzero(suits & (unlike < most * np.nanvar(moves, axis=1)))
            if not len(likely):
                return cls.none()
            days = days._replace(sums=days.sums[likely], weights=days.weights[likely])
            noise = np.nanmedian(np.abs(days.smoothed(1) - weekly[likely]), axis=1)
            sharp = np.maximum(SHARP_NOISE * noise, np.log(SHARP_FACTOR) * factors)
            return cls(train.ids[likely], _shapes(days), sharp)

    def effect(self, panel: Panel, rows: Ints) -> Floats:
        return self._at(panel, rows, self.shapes)

    def are_unsure(self, panel: Panel) -> Bools:
        """Marks the rows beside a sharp turn, which tell no level: the turn may have kept another day."""
        near = [np.roll(self.shapes, days, axis=1) for days in range(-SLIP_DAYS, SLIP_DAYS + 1)]
        turns = np.abs(np.array(near) - self.shapes).max(axis=0)
        return self._at(panel, np.arange(panel.rows), turns - self.sharp[:, None]) > 0

    def _at(self, panel: Panel, rows: Ints, by_day: Floats) -> Floats:
        place = _dates(panel.clock[rows] // DAY_SECONDS) % DAYS
        return or_else(panel.per_series(self.ids, by_day), 0)[panel.series[rows], place]


class _Days(NamedTuple):
    """A row of whole calendar years for each series. A day weighs what its weekday usually brings."""

    sums: Floats
    weights: Floats
    factors: bool

    @classmethod
    def of(cls, panel: Panel, factors: bool) -> Self:
        width, day = (MOST_YEARS + 1) * DAYS, panel.clock // DAY_SECONDS
        date = _dates(day)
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

    def smoothed(self, width: int) -> Floats:
        """Centred means, or NaN where the days in reach have under half of their usual weight."""
        sums, weights = (_centred_sums(each, width) for each in (self.sums, self.weights))
        is_seen = self.weights > 0
        usual = self.weights.sum(axis=1, keepdims=True) / is_seen.sum(axis=1, keepdims=True)
        means = np.where(weights > usual * max(width / 3, 0.5), sums / weights, np.nan)
        return np.log(np.maximum(means, LEAST_DAY)) if self.factors else means


def _reach(panel: Panel) -> float:
    """In days."""
    return panel.context.reach * (panel.context.period_seconds or 0) / DAY_SECONDS


def _shapes(days: _Days) -> Floats:
    levels = [days.smoothed(width) for width in WIDTHS]
    weekly = levels[WIDTHS.index(7)]
    growth = np.nanmedian(weekly[:, DAYS:] - weekly[:, :-DAYS], axis=1, keepdims=True)
    wider: Floats = growth * np.arange(weekly.shape[1]) / DAYS
    wider += np.nanmean(levels[0] - wider, axis=1, keepdims=True)
    shapes = np.zeros((len(weekly), DAYS))
    for width, level in zip(WIDTHS, levels, strict=True):
        details = (level - wider).reshape(len(level), -1, DAYS)
        shapes += _agreed(details) * (np.isfinite(details).sum(axis=1) > (width < SEEN_ONCE_WIDTH))
        wider = or_else(level, wider)
    return shapes


def _agreed(details: Floats) -> Floats:
    """The mean over the years of (series, years, DAYS), as far as it stands out from their differences."""
    usual = 2 * np.nanmedian(np.nanvar(details, axis=1, ddof=1), axis=1, keepdims=True)
    # One odd year, as with a lockdown, is outvoted by two others, or else shows as a large variance.
    misses = or_else((details - np.nanmedian(details, axis=1, keepdims=True)) ** 2, 0)
    is_odd = misses > np.maximum(ODD * usual, np.sort(misses, axis=1)[:, -2] * ODD)[:, None]
    details = np.where(is_odd, np.nan, details)
    mean, count = np.nanmean(details, axis=1), np.isfinite(details).sum(axis=1)
    noise = np.fmax(np.nanvar(details, axis=1, ddof=1), usual) / count
    signal = np.maximum(np.nanmedian(mean**2, axis=1, keepdims=True) * 2 - noise, 0)
    kept = np.maximum(
        signal / (signal + noise), 1 - (SURE + TWO_YEARS / np.maximum(count - 1, 1) ** 2) * noise / mean**2
    )
    return or_else(kept * mean, 0)


def _centred_sums(values: Floats, width: int) -> Floats:
    running = np.pad(values, ((0, 0), (width // 2 + 1, width // 2))).cumsum(axis=1)
    return running[:, width:] - running[:, :-width]


def _dates(days: Ints) -> Ints:
    """Days since 1970 in years of `DAYS`, so that a date keeps its place in the year."""
    every = np.arange(days.min(), days.max() + 1).astype("M8[D]")
    years = every.astype("M8[Y]")
    place, is_leap = (every - years).astype(np.int64), (years + 1 - years.astype("M8[D]")).astype(int) > DAYS
    return (years.astype(np.int64) * DAYS + place - (is_leap & (place > LEAP_DAY)))[days - days.min()]
