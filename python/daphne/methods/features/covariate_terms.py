"""The ways in which a covariate may move a series, and the value of any term on each row."""

from collections.abc import Iterator

import numpy as np

from daphne.arrays import Floats
from daphne.methods.features.calendar_offers import Offer
from daphne.methods.features.calendar_terms import Periods, Term
from daphne.methods.features.contrasts import Pairs
from daphne.methods.features.covariate_choice import MAX_COVARIATES
from daphne.methods.features.signal_context import HOLD_LIMIT, known_parameters
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS, HOUR_SECONDS, WEEK_SECONDS
from daphne.panel.named_days import HOLIDAY_COLUMNS, NamedDays
from daphne.panel.rolling import or_else, rolling_last, rolling_mean, shifted

COVARIATE_BAR, AFTER_BAR, BEND_BAR, LEADING_BAR = 9.0, 16.0, 25.0, 30.0  # squared t statistics
COVARIATES = ("linear", "log", "over", "category", "after", "carried", "leading")
MAX_CATEGORIES = 24
FEW_ROWS, LONGEST_LEAD = 400, 12  # with more rows, the tables find a leading indicator themselves
ECHO = 0.4  # the share of the target's changes that such a covariate's explain at once
DECAYS = (0.4, 0.6, 0.8)  # of a carried-over effect, from one period to the next
DELAYS = (1, 2, 3, 4)  # after which a known covariate may first show
EVENT_HOURS, FEW_EVENTS = 2, 8  # the length of the parts of an event's day, for up to so many names


def is_event(context: Context, column: int) -> bool:
    """Whether a known column marks an event of some series only."""
    return context.named_days is not None and context.known[column].name in context.named_days.own


def covariate_offers(train: Panel, events_only: bool) -> Iterator[Offer]:
    seconds = train.context.period_seconds or 0
    is_coarse, is_fine = seconds >= WEEK_SECONDS, 0 < seconds < DAY_SECONDS
    for at, column in enumerate(train.context.known):
        if column in HOLIDAY_COLUMNS or (events_only and not is_event(train.context, at)):
            continue
        if column.categories is not None:
            codes = range(min(len(column.categories), MAX_CATEGORIES))
            yield from (Offer(("category", at, code), COVARIATE_BAR) for code in codes)
            continue
        # The logarithm goes first and so wins a near tie: its slope is an elasticity.
        if np.fmin.reduce(train.known[:, at]) > 0:
            yield Offer(("log", at), COVARIATE_BAR - 1, alone=True)
        yield Offer(("linear", at), COVARIATE_BAR, alone=True)
        if is_coarse and np.fmin.reduce(train.known[:, at]) == 0:
            yield Offer(("after", at), AFTER_BAR)
        if not is_fine:
            fades = [(1, decay) for decay in DECAYS if np.fmin.reduce(train.known[:, at]) == 0]
            lags = [(delay, 0.0) for delay in DELAYS if train.rows <= FEW_ROWS or (fades and delay == 1)]
            yield from (Offer(("carried", at, *way), BEND_BAR) for way in (*lags, *fades))
        if (knots := known_parameters(train, at)["knots"]) is not None:
            yield from (Offer(("over", at, knot), BEND_BAR) for knot in knots.tolist())


def event_hour_offers(context: Context) -> list[Offer]:
    """An event is given by its date, and a match moves only the evening."""
    if not context.named_days or not 0 < (context.period_seconds or 0) <= EVENT_HOURS * HOUR_SECONDS:
        return []
    names = [name for kind, name in context.named_days.days if kind == "event"][:FEW_EVENTS]
    return [
        Offer(("event hours", name, hour), BEND_BAR) for name in names for hour in range(0, 24, EVENT_HOURS)
    ]


def leading_offers(train: Panel, pairs: Pairs) -> list[Offer]:
    """A past-only covariate is as good as known if the target follows it by the whole horizon or more."""
    if train.rows > FEW_ROWS or not len(pairs.later):
        return []
    offers, response = [], pairs.response - pairs.response.mean()
    for at, column in enumerate(train.context.past[:MAX_COVARIATES]):
        change = or_else(train.past[pairs.later, at] - train.past[pairs.earlier, at], 0)
        # One that moves with the target, as revenue does with sales, would only echo the target's own past.
        is_echo = (change @ response) ** 2 > ECHO * (change @ change) * (response @ response)
        if column.categories is None and not is_echo:
            in_logs = bool(np.fmin.reduce(train.past[:, at]) > 0)
            delays = range(train.context.reach, LONGEST_LEAD + 1)
            offers += [Offer(("leading", at, delay, in_logs), LEADING_BAR) for delay in delays]
    return offers


def term_values(terms: list[Term], panel: Panel, named: NamedDays | None) -> Iterator[Floats]:
    """Each term's value on every row."""
    periods = None
    for term in terms:
        if term[0] not in COVARIATES:
            periods = periods or Periods(panel.clock, panel.context.period_seconds or 0, named)
            if term[0] == "event hours":
                is_then = (panel.clock - term[2] * HOUR_SECONDS) % DAY_SECONDS < EVENT_HOURS * HOUR_SECONDS
                yield periods.values(("named", "event", term[1], 0, 0))[periods.of_row] * is_then
            else:
                yield periods.values(term)[periods.of_row]
            continue
        if term[0] == "leading":
            values = shifted(panel, rolling_last(panel, panel.past[:, term[1]], HOLD_LIMIT), term[2])
            yield np.log(np.maximum(values, np.finfo(float).tiny)) if term[3] else values
            continue
        values = rolling_last(panel, panel.known[:, term[1]], HOLD_LIMIT)
        if term[0] == "category":
            values = np.where(np.isnan(values), np.nan, values == term[2])
        elif term[0] == "after":  # a promotion, when people have stocked up
            values = or_else(shifted(panel, values, 1), 0) * (values == 0)
        elif term[0] == "carried":  # advertising, whose effect fades
            values = shifted(panel, values, term[2])
            values = rolling_mean(panel, values, LONGEST_LEAD, decay=term[3]) if term[3] else values
        elif term[0] == "over":
            values = np.maximum(values - term[2], 0)
        yield np.log(np.maximum(values, np.finfo(float).tiny)) if term[0] == "log" else values
