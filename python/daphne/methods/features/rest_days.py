"""A holiday often turns a working day into a Sunday, which no single factor can do.

An office's nights and weekends stay as they were, and a zoo's weekdays rise no higher than its weekends. So a
holiday's term has a twin, whose slope is the share of the way to the week's rest day.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Floats, Ints, finite_median
from daphne.methods.features.calendar_terms import AS_REST_DAY, Offer, Term
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS, WEEKS
from daphne.panel.rolling import or_else

HOLIDAYS = (
    *("named", "days off", "beside days off", "bridge days"),
    *("date", "year end", "easter", "nth weekday", "black friday"),
)
WEEKEND = (4, 5, 6)  # from Friday, the rest day of some countries
MONDAY_SECONDS = 4 * DAY_SECONDS  # the first after 1970 began
FINEST_SECONDS = 900
FLOOR = 0.02  # of a series' mean, which keeps a closed day's logarithm finite
LEAST_GAP = 0.05  # in logs, for the rest day to differ from the others
# A date that has fallen on weekdays only fits its twin as well as its plain term. A holiday's twin wins that
# tie, unless its share is none that a day off would have. Any other must do clearly better.
LIKELY_RANK, UNLIKELY_RANK, LIKELY_SHARES = 1.01, 0.8, (0.0, 1.3)


class RestDay(NamedTuple):
    weekday: int
    # (series + 1, points of the week) in logs, from the usual value to the rest day's at that time of day
    gaps: Floats

    @classmethod
    def find(cls, train: Panel) -> Self | None:
        """The day that differs most from the others, in the last year of daily or finer data."""
        seconds = int(max(train.context.period_seconds or WEEK_SECONDS, FINEST_SECONDS))
        if DAY_SECONDS % seconds:
            return None
        count, points = len(train.ids), int(WEEK_SECONDS // seconds)
        weeks_back = (train.clock[train.offsets[1:] - 1][train.series] - train.clock) // int(WEEK_SECONDS)
        rows = np.flatnonzero(train.observed & (weeks_back < WEEKS))
        values = np.full((count, weeks_back[rows].max(initial=0) + 1, points), np.nan)
        values[train.series[rows], weeks_back[rows], _points(train.clock[rows], points)] = train.y[rows]
        # Medians leave out the holidays themselves.
        usual = finite_median(values).clip(min=0).reshape(count, 7, -1)
        with np.errstate(all="ignore"):
            logs = np.log(usual + FLOOR * or_else(usual, 0).mean(axis=(1, 2), keepdims=True))
            gaps = {day: or_else(logs[:, [day]] - logs, 0).reshape(count, -1) for day in WEEKEND}
        weekday = max(WEEKEND, key=lambda day: np.abs(gaps[day]).mean())
        if np.abs(own := gaps[weekday]).mean() < LEAST_GAP:
            return None
        return cls(weekday, np.vstack([own, np.median(own, axis=0)]))

    def at(self, owners: Ints, clock: Ints) -> Floats:
        """`owners` are rows of `gaps`, and -1 is that of new series."""
        return self.gaps[owners, _points(clock, self.gaps.shape[1])]


def twins_of(offers: list[Offer]) -> dict[int, Offer]:
    """By the place of the plain offer."""
    return {
        at: replace(
            offer,
            term=(AS_REST_DAY, *offer.term),
            alone=False,
            rank=offer.rank * (UNLIKELY_RANK if offer.term[1:2] == ("event",) else LIKELY_RANK),
        )
        for at, offer in enumerate(offers)
        if offer.term[0] in HOLIDAYS
    }


def demoted(offers: list[Offer], slopes: dict[Term, float]) -> list[Offer]:
    """With a lower rank for each twin whose slope is unlikely."""
    low, high = LIKELY_SHARES
    unlikely = {term for term, slope in slopes.items() if term[0] == AS_REST_DAY and not low < slope < high}
    return [replace(o, rank=o.rank * UNLIKELY_RANK) if o.term in unlikely else o for o in offers]


def _points(clock: Ints, count: int) -> Ints:
    return (clock - MONDAY_SECONDS) % int(WEEK_SECONDS) * count // int(WEEK_SECONDS)
