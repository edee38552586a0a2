"""A holiday often turns a working day into a Sunday, which no single factor can do.

An office's nights and weekends stay as they were, and a zoo's weekdays rise no higher than its weekends. So a
holiday's term has a twin, whose slope is the share of the way to the week's rest day.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Floats, Ints, finite_median
from daphne.methods.features.calendar_offers import Offer
from daphne.methods.features.calendar_terms import AS_REST_DAY, Term, plain_term
from daphne.methods.features.contrasts import LONGEST_STEP, OVERLAP, TINY, Pairs
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS, WEEKS
from daphne.panel.rolling import or_else

HOLIDAYS = (
    *("named", "days off", "beside days off", "bridge days"),
    *("date", "year end", "easter", "nth weekday", "black friday"),
)
SUBSTITUTE = "{} (observed)"  # as the `holidays` package names it
WEEKEND = (4, 5, 6)  # from Friday, the rest day of some countries
MONDAY_SECONDS = 4 * DAY_SECONDS  # the first after 1970 began
FINEST_SECONDS = 900
FLOOR = 0.02  # of a series' mean, which keeps a closed day's logarithm finite
LEAST_GAP = 0.05  # in logs, for the rest day to differ from the others
LIKE_REST = 0.4  # of a working day's gap
TWIN_RANK = 1.01  # so that a twin is chosen in a tie, and then judged against its plain term
# A date that has fallen on weekdays only fits both alike. A holiday with one of these shares stays a twin
# unless it fits worse by so many variances of the noise. Any other must fit better by the second number.
LIKELY_SHARES, MARGINS = (0.0, 1.3), (4.0, 10.0)
NEWTON_STEPS = 6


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

    @property
    def has_weekend(self) -> bool:
        """Whether a second day is like it. A shop that rests on only one keeps no observed holiday."""
        days = np.sort(np.abs(self.gaps[-1]).reshape(7, -1).mean(axis=1))
        return bool(days[1] < LIKE_REST * np.median(days))

    def at(self, owners: Ints, clock: Ints) -> Floats:
        """`owners` are rows of `gaps`, and -1 is that of new series."""
        return self.gaps[owners, _points(clock, self.gaps.shape[1])]


def twins_of(offers: list[Offer]) -> dict[int, Offer]:
    """By the place of the plain offer."""
    return {
        at: replace(offer, term=(AS_REST_DAY, *offer.term), alone=False, rank=offer.rank * TWIN_RANK)
        for at, offer in enumerate(offers)
        if offer.term[0] in HOLIDAYS
    }


def unseen_substitutes(terms: list[Term], train: Panel) -> dict[int, Term]:
    """By the place of a holiday's twin: that of the weekday given in its stead, if training had none."""
    named, found = train.context.named_days, {}
    days = train.clock[train.observed] // DAY_SECONDS
    for at, term in enumerate(terms):
        if named and term[:3] == (AS_REST_DAY, "named", "public") and term[-2:] == (0, 0):
            dates = named.days.get(("public", name := SUBSTITUTE.format(term[3])))
            if dates is not None and not np.isin(dates, days).any():
                found[at] = (*term[:3], name, 0, 0)
    return found


def is_better_twin(pairs: Pairs, fitted: Floats, term: Term, slope: float, changes: Floats) -> bool:
    """`changes` are the twin's in each pair, and then its plain term's. `fitted` includes the twin."""
    noise = OVERLAP * np.mean(_squares(pairs, fitted))
    at = np.flatnonzero(changes[1])
    pairs, others = pairs.take(at), (fitted - slope * changes[0])[at]
    as_twin, as_plain = (_least_squares(pairs, others, each[at]) for each in changes)
    is_likely = LIKELY_SHARES[0] < slope < LIKELY_SHARES[1] and plain_term(term)[1:2] != ("event",)
    return bool(as_twin < as_plain + noise * (MARGINS[0] if is_likely else -MARGINS[1]))


def _least_squares(pairs: Pairs, others: Floats, change: Floats) -> float:
    """What is left once one more term has been fitted beside the `others`."""
    slope, longest = 0.0, LONGEST_STEP / (np.abs(change).max() + TINY)
    for _ in range(NEWTON_STEPS):
        residual, information = pairs.residuals(others + slope * change)
        slope += float(np.clip(residual @ change / (information @ change**2 + TINY), -longest, longest))
    return float(_squares(pairs, others + slope * change).sum())


def _squares(pairs: Pairs, fitted: Floats) -> Floats:
    """In units that are alike for every share."""
    residual, information = pairs.residuals(fitted)
    return residual**2 / (information + TINY)


def _points(clock: Ints, count: int) -> Ints:
    return (clock - MONDAY_SECONDS) % int(WEEK_SECONDS) * count // int(WEEK_SECONDS)
