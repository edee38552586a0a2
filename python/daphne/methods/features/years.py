"""The shape of the year in daily and finer data: school holidays, a run-up to Christmas, a slow swing.

Few years teach a table too little, and a model that knows only the week takes the year's swing for a trend.
Each year is split into details, from the widest to single days, and those that the years agree on are kept.
"""

import warnings
from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Bools, Floats, Ints, finite_median
from daphne.methods.features.first_years import first_shapes
from daphne.methods.features.one_offs import are_one_offs
from daphne.methods.features.years_of_days import DAYS, YearsOfDays, fixed_dates
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.rolling import or_else

# More series teach a pooled table the details. They get a rough shape, and only from this reach on.
FEW_SERIES, MANY_WIDTHS, MANY_REACH_DAYS = 20, (115, 29, 7), 56
# A shape takes so many years, which share so much of the variance of their moves over half of the horizon.
# Both are less at the longer of these reaches in days, where nothing else knows the year.
LEAST_YEARS, LEAST_SHARED, REACHES = (1.95, 1.6), (0.4, 0.15), (28, 90)
FIRST_YEARS = 1.08  # will do for a smooth shape, from the shorter of those reaches on
COMMON_SHARE = 0.6  # of the long series must have a shape, for young and new ones to get the usual one
WIDTHS = (115, 57, 29, 15, 7, 3, 1)  # in days, of the means whose differences are the details
# A detail stands out from so many squared standard errors, and from so many more if only two years have it.
SURE, TWO_YEARS = 3.0, 12.0
ODD = 12.0  # times the usual squared miss, and every other year's
LEAST_WEEK = 0.02  # of a series' mean; a week below it leaves no level to divide by
# A sharp turn may come this many days early or late. It is sharp beyond this factor, and so much noise.
SLIP_DAYS, SHARP_FACTOR, SHARP_NOISE = 3, 1.6, 4.0


class Years(NamedTuple):
    ids: Ints
    shapes: Floats  # (series, DAYS) logarithms of factors, or amounts
    sharp: Floats  # the least turn in each shape that is sharp
    common: Floats  # (DAYS,) for the series with no shape of their own
    factors: bool = True
    young: int = 0  # how many of the shapes rest on little more than a year

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, dtype=np.int64), np.empty((0, DAYS)), np.empty(0), np.zeros(DAYS))

    @staticmethod
    def suit(train: Panel) -> bool:
        spans = train.clock[train.offsets[1:] - 1] - train.clock[train.offsets[:-1]]
        is_far = (
            train.context.heeds_the_year if len(train.ids) <= FEW_SERIES else _reach(train) >= MANY_REACH_DAYS
        )
        is_fine = (train.context.period_seconds or 0) <= DAY_SECONDS and is_far
        return bool(is_fine and spans.max() >= _least_first_days(train) * DAY_SECONDS)

    @classmethod
    def learn(cls, train: Panel, *, factors: bool, is_outline: bool = False) -> Self:
        """An outline leaves out what lasts only a day or two."""
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            days = YearsOfDays.of(train, factors)
            weekly = days.smoothed(7)
            # Two seasons of a business that closes in between are two years.
            years_seen = np.isfinite(weekly).reshape(len(weekly), -1, DAYS).sum(axis=1)
            seen = DAYS * years_seen.sum(axis=1) / (years_seen > 0).sum(axis=1)
            seen *= ~(factors & (weekly < np.log(LEAST_WEEK)).any(axis=1))
            years = cls._of_long_series(train, days, weekly, seen >= _least_days(train), is_outline)
            young = np.flatnonzero((seen >= _least_first_days(train)) & (seen < _least_days(train)))
            return years._with_young(train.ids[young], weekly[young])._replace(factors=factors)

    @classmethod
    def _of_long_series(
        cls, train: Panel, days: YearsOfDays, weekly: Floats, suits: Bools, is_outline: bool
    ) -> Self:
        # The cheap test first: this year's moves must be like last year's.
        lead, least = (
            int(np.clip(_reach(train) / 2, 7, DAYS / 4)),
            np.interp(_reach(train), REACHES, LEAST_SHARED),
        )
        likely = np.flatnonzero(suits & (_shared(weekly, lead) > least))
        if not len(likely := likely[~are_one_offs(weekly[likely])]):
            return cls.none()
        days, is_few = days.take(likely), len(train.ids) <= FEW_SERIES
        days = days.without_steps() if is_few else days
        noise = finite_median(np.abs(days.smoothed(1) - weekly[likely]))[:, 0]
        sharp = np.maximum(SHARP_NOISE * noise, np.log(SHARP_FACTOR) * days.factors)
        shapes = _shapes(days.outlined() if is_outline else days, WIDTHS if is_few else MANY_WIDTHS)
        is_common = days.factors and len(likely) >= COMMON_SHARE * suits.sum()
        return cls(train.ids[likely], shapes, sharp, is_common * np.median(shapes, axis=0))

    def _with_young(self, ids: Ints, weekly: Floats) -> Self:
        """What older series have in common is surer than a young one's own shape."""
        if self.common.any() or not len(ids):
            return self
        shapes, is_clear = first_shapes(weekly)
        is_clear[is_clear] = ~are_one_offs(weekly[is_clear])
        ids, shapes = np.append(self.ids, ids[is_clear]), np.vstack([self.shapes, shapes[is_clear]])
        never = np.ptp(shapes[len(self.ids) :], axis=1)
        return self._replace(ids=ids, shapes=shapes, sharp=np.append(self.sharp, never), young=len(never))

    def effect(self, panel: Panel, rows: Ints) -> Floats:
        return self._at(panel, rows, self.shapes, self.common)

    def are_unsure(self, panel: Panel) -> Bools:
        """Marks the rows beside a sharp turn, which tell no level: the turn may have kept another day."""
        near = [np.roll(self.shapes, days, axis=1) for days in range(-SLIP_DAYS, SLIP_DAYS + 1)]
        turns = np.abs(np.array(near) - self.shapes).max(axis=0)
        return self._at(panel, np.arange(panel.rows), turns - self.sharp[:, None], 0) > 0

    def _at(self, panel: Panel, rows: Ints, by_day: Floats, others: Floats | float) -> Floats:
        place = fixed_dates(panel.clock[rows] // DAY_SECONDS) % DAYS
        return or_else(panel.per_series(self.ids, by_day), others)[panel.series[rows], place]


def _reach(panel: Panel) -> float:
    """In days."""
    return panel.context.reach * (panel.context.period_seconds or 0) / DAY_SECONDS


def _least_days(panel: Panel) -> float:
    return DAYS * float(np.interp(_reach(panel), REACHES, LEAST_YEARS))


def _least_first_days(panel: Panel) -> float:
    return DAYS * FIRST_YEARS if _reach(panel) >= REACHES[0] else _least_days(panel)


def _shared(weekly: Floats, lead: int) -> Floats:
    """The share of their variance that each series' moves over `lead` days have with last year's."""
    moves = weekly[:, lead:] - weekly[:, :-lead]
    return 1 - np.nanvar(moves[:, DAYS:] - moves[:, :-DAYS], axis=1) / 2 / np.nanvar(moves, axis=1)


def _shapes(days: YearsOfDays, widths: tuple[int, ...]) -> Floats:
    weekly = days.smoothed(7)
    growth = finite_median(weekly[:, DAYS:] - weekly[:, :-DAYS])
    days = days.filled(is_unseen := np.isnan(weekly), growth)
    levels = [np.where(is_unseen, np.nan, days.smoothed(width)) for width in widths]
    wider: Floats = growth * np.arange(weekly.shape[1]) / DAYS
    wider += np.nanmean(levels[0] - wider, axis=1, keepdims=True)
    shapes = np.zeros((len(weekly), DAYS))
    for width, level in zip(widths, levels, strict=True):
        details = (level - wider).reshape(len(level), -1, DAYS)
        # Only the slow swing is believed from a single year.
        shapes += _agreed(details) * (np.isfinite(details).sum(axis=1) > (width < widths[0]))
        wider = or_else(level, wider)
    return shapes


def _agreed(details: Floats) -> Floats:
    """The mean over the years of (series, years, DAYS), as far as it stands out from their differences."""
    usual = 2 * finite_median(np.nanvar(details, axis=1, ddof=1))
    # One odd year, as with a lockdown, is outvoted by two others, or else shows as a large variance.
    misses = or_else((details - finite_median(details)) ** 2, 0)
    is_odd = misses > np.maximum(ODD * usual, np.sort(misses, axis=1)[:, -2] * ODD)[:, None]
    details = np.where(is_odd, np.nan, details)
    mean, count = np.nanmean(details, axis=1), np.isfinite(details).sum(axis=1)
    noise = np.fmax(np.nanvar(details, axis=1, ddof=1), usual) / count
    signal = np.maximum(finite_median(mean**2) * 2 - noise, 0)
    kept = np.maximum(
        signal / (signal + noise), 1 - (SURE + TWO_YEARS / np.maximum(count - 1, 1) ** 2) * noise / mean**2
    )
    return or_else(kept * mean, 0)
