"""The shape of the year in daily and finer data: school holidays, a run-up to Christmas, a slow swing.

Few years teach a table too little, and a model that knows only the week takes the year's swing for a trend.
Each year is split into details, from the widest to single days, and those that the years agree on are kept.
"""

import warnings
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from daphne.arrays import MAD_TO_SD, Bools, Floats, Ints
from daphne.methods.features.calendar_terms import weekday_of
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.rolling import or_else

DAYS, LEAP_DAY = 365, 59  # 29 February shares the place of 1 March
MOST_YEARS, OUTLINE_DAYS = 4, 5
LEAST_REACH_DAYS = 5  # nearer, the latest values tell most of it
# A shape takes so many years, which share so much of the variance of their moves over half of the horizon.
# Both are less at the longer of these reaches in days, where nothing else knows the year.
LEAST_YEARS, LEAST_SHARED, REACHES = (1.95, 1.6), (0.4, 0.15), (28, 90)
# A step is between means of so many days. It is so many times the noise, and the other years' moves near it.
STEP_DAYS, STEP_NOISE, STEP_RATIO, MOST_STEPS = 15, 4.0, 1.5, 4
COMMON_SHARE = 0.6  # of the long series must have a shape, for young and new ones to get the usual one
WHOLE_DAY = 0.8  # of the rows of a series' fullest one
WIDTHS = (115, 57, 29, 15, 7, 3, 1)  # in days, of the means whose differences are the details
# A detail stands out from so many squared standard errors, and from so many more if only two years have it.
SURE, TWO_YEARS = 3.0, 12.0
ODD = 12.0  # times the usual squared miss, and every other year's
# Of a series' mean. A week below the first leaves no level to divide by. The second keeps logarithms finite.
LEAST_WEEK, LEAST_DAY = 0.02, 0.005
# A sharp turn may come this many days early or late. It is sharp beyond this factor, and so much noise.
SLIP_DAYS, SHARP_FACTOR, SHARP_NOISE = 3, 1.6, 4.0


class Years(NamedTuple):
    ids: Ints
    shapes: Floats  # (series, DAYS) logarithms of factors, or amounts
    sharp: Floats  # the least turn in each shape that is sharp
    common: Floats  # (DAYS,) for the series with no shape of their own

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, dtype=np.int64), np.empty((0, DAYS)), np.empty(0), np.zeros(DAYS))

    @staticmethod
    def suit(train: Panel) -> bool:
        spans = train.clock[train.offsets[1:] - 1] - train.clock[train.offsets[:-1]]
        is_fine = (train.context.period_seconds or 0) <= DAY_SECONDS and _reach(train) >= LEAST_REACH_DAYS
        return bool(is_fine and spans.max() >= _least_days(train) * DAY_SECONDS)

    @classmethod
    def learn(cls, train: Panel, *, factors: bool, is_outline: bool = False) -> Self:
        """An outline leaves out what lasts only a day or two."""
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            days = _Days.of(train, factors)
            weekly, lead = days.smoothed(7), int(np.clip(_reach(train) / 2, 7, DAYS / 4))
            suits = np.isfinite(weekly).sum(axis=1) >= _least_days(train)
            suits &= ~(factors & (weekly < np.log(LEAST_WEEK)).any(axis=1))
            # The cheap test first: this year's moves must be like last year's.
            least = np.interp(_reach(train), REACHES, LEAST_SHARED)
            likely = np.flatnonzero(suits & (_shared(weekly, lead) > least))
            if not len(likely):
                return cls.none()
            days = days._replace(sums=days.sums[likely], weights=days.weights[likely]).without_steps()
            noise = np.nanmedian(np.abs(days.smoothed(1) - weekly[likely]), axis=1)
            sharp = np.maximum(SHARP_NOISE * noise, np.log(SHARP_FACTOR) * factors)
            shapes = _shapes(days.outlined() if is_outline else days)
            is_common = factors and len(likely) >= COMMON_SHARE * suits.sum()
            return cls(train.ids[likely], shapes, sharp, is_common * np.median(shapes, axis=0))

    def effect(self, panel: Panel, rows: Ints) -> Floats:
        return self._at(panel, rows, self.shapes, self.common)

    def are_unsure(self, panel: Panel) -> Bools:
        """Marks the rows beside a sharp turn, which tell no level: the turn may have kept another day."""
        near = [np.roll(self.shapes, days, axis=1) for days in range(-SLIP_DAYS, SLIP_DAYS + 1)]
        turns = np.abs(np.array(near) - self.shapes).max(axis=0)
        return self._at(panel, np.arange(panel.rows), turns - self.sharp[:, None], 0) > 0

    def _at(self, panel: Panel, rows: Ints, by_day: Floats, others: Floats | float) -> Floats:
        place = _dates(panel.clock[rows] // DAY_SECONDS) % DAYS
        return or_else(panel.per_series(self.ids, by_day), others)[panel.series[rows], place]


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

    def without_steps(self) -> Self:
        """Less the sudden moves that the other years lack, such as a new customer or a one-off promotion."""
        sums = self.sums
        for _ in range(MOST_STEPS):
            level = self._replace(sums=sums).smoothed(STEP_DAYS)
            jumps = np.roll(level, -(STEP_DAYS // 2), axis=1) - np.roll(level, STEP_DAYS // 2 + 1, axis=1)
            others = np.stack([np.roll(jumps, years * DAYS, axis=1) for years in range(1, MOST_YEARS + 1)])
            # A holiday may begin a week or two apart from year to year.
            near = _windows(or_else(np.fmax.reduce(np.abs(others)), 0), 2 * STEP_DAYS + 1, 0).max(axis=2)
            own = jumps - np.nanmedian(others, axis=0)
            noise = MAD_TO_SD * np.nanmedian(np.abs(own), axis=1, keepdims=True)
            own = np.where((np.abs(own) > STEP_NOISE * noise) & (np.abs(jumps) > STEP_RATIO * near), own, 0)
            if not own.any():
                break
            at = np.abs(own).argmax(axis=1, keepdims=True)
            steps = np.take_along_axis(own, at, axis=1) * (np.arange(own.shape[1]) >= at)
            sums = sums / np.exp(steps) if self.factors else sums - steps * self.weights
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
        medians = np.nanmedian(_windows(self.sums / self.weights, OUTLINE_DAYS, np.nan), axis=2)
        return self._replace(sums=or_else(medians * self.weights, 0))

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


def _least_days(panel: Panel) -> float:
    return DAYS * float(np.interp(_reach(panel), REACHES, LEAST_YEARS))


def _shared(weekly: Floats, lead: int) -> Floats:
    """The share of their variance that each series' moves over `lead` days have with last year's."""
    moves = weekly[:, lead:] - weekly[:, :-lead]
    return 1 - np.nanvar(moves[:, DAYS:] - moves[:, :-DAYS], axis=1) / 2 / np.nanvar(moves, axis=1)


def _shapes(days: _Days) -> Floats:
    weekly = days.smoothed(7)
    growth = np.nanmedian(weekly[:, DAYS:] - weekly[:, :-DAYS], axis=1, keepdims=True)
    days = days.filled(is_unseen := np.isnan(weekly), growth)
    levels = [np.where(is_unseen, np.nan, days.smoothed(width)) for width in WIDTHS]
    wider: Floats = growth * np.arange(weekly.shape[1]) / DAYS
    wider += np.nanmean(levels[0] - wider, axis=1, keepdims=True)
    shapes = np.zeros((len(weekly), DAYS))
    for width, level in zip(WIDTHS, levels, strict=True):
        details = (level - wider).reshape(len(level), -1, DAYS)
        # Only the slow swing is believed from a single year.
        shapes += _agreed(details) * (np.isfinite(details).sum(axis=1) > (width < WIDTHS[0]))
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


def _windows(values: Floats, width: int, beyond: float) -> Floats:
    padded = np.pad(values, ((0, 0), (width // 2,) * 2), constant_values=beyond)
    return sliding_window_view(padded, width, axis=1)


def _centred_sums(values: Floats, width: int) -> Floats:
    running = np.pad(values, ((0, 0), (width // 2 + 1, width // 2))).cumsum(axis=1)
    return running[:, width:] - running[:, :-width]


def _dates(days: Ints) -> Ints:
    """Days since 1970 in years of `DAYS`, so that a date keeps its place in the year."""
    every = np.arange(days.min(), days.max() + 1).astype("M8[D]")
    years = every.astype("M8[Y]")
    place, is_leap = (every - years).astype(np.int64), (years + 1 - years.astype("M8[D]")).astype(int) > DAYS
    return (years.astype(np.int64) * DAYS + place - (is_leap & (place > LEAP_DAY)))[days - days.min()]
