"""Which rows `KnownEffects` compares, and which of the calendar's and the covariates' terms it keeps."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.features.calendar_offers import CYCLE_OFFERS, DATE_BAR, Offer, calendar_offers
from daphne.methods.features.calendar_terms import (
    AS_REST_DAY,
    Periods,
    Term,
    is_payday,
    plain_term,
    weekday_of,
)
from daphne.methods.features.christmas import christmas_offers
from daphne.methods.features.contrasts import TINY, Design, Pairs, pooled_slopes
from daphne.methods.features.covariate_terms import (
    covariate_offers,
    event_hour_offers,
    leading_offers,
    term_values,
)
from daphne.methods.features.forward_selection import select
from daphne.methods.features.paydays import are_paid
from daphne.methods.features.rest_days import RestDay, is_better_twin, twins_of
from daphne.methods.features.revisions import revision_offers
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS, HOUR_SECONDS, WEEK_SECONDS, YEAR_SECONDS
from daphne.panel.named_days import MONTH_DAYS, PAY_CYCLES
from daphne.panel.origins import rows_in_a_week
from daphne.panel.rolling import or_else

MAX_PAIRS, MAX_CELLS = 120_000, 12_000_000  # for choosing terms: pairs, and pairs times covariates
MAX_PERIODS = 4_000
LEAST_PAIRS, LEAST_NEIGHBOURS = 12, 8
CHANGES_OF_AN_OCCASION = 2
LEAST_WEEKS = 4  # to compare rows a week apart
# A longer cycle is the month's, and so is one within the slack of half a month.
LONGEST_OWN_WEEKS, HALF_MONTH_WEEKS, HALF_MONTH_SLACK = 4, 2.17, 0.08
LEAST_STRIDES = 2
SETTLING_SECONDS = 6 * HOUR_SECONDS


def choose_terms(
    train: Panel, pairs: Pairs, rest_day: RestDay | None, with_covariates: bool, *, with_dates: bool
) -> tuple[list[Term], Floats]:
    """The terms that stand out, and their slopes over all series."""
    context = train.context
    # An effect takes hours to settle, and until then the latest values show it better than any estimate.
    soon = 0 < context.reach * (context.period_seconds or 0) < SETTLING_SECONDS
    covariates = list(covariate_offers(train, events_only=soon or not with_covariates))
    covariates += event_hour_offers(context)
    covariates += leading_offers(train, pairs) if with_covariates and not soon else []
    pairs = _thinned(pairs, min(MAX_PAIRS, MAX_CELLS // max(len(covariates), 1)))
    if context.period_seconds and len(pairs.later):
        newest = train.clock[pairs.later].max() - MAX_PERIODS * max(context.period_seconds, DAY_SECONDS)
        pairs = pairs.take(train.clock[pairs.later] > newest)
    if len(pairs.later) < (LEAST_PAIRS if with_dates else LEAST_NEIGHBOURS):
        return [], np.empty(0)
    rows = np.concatenate([pairs.later, pairs.earlier])
    if context.period_seconds:
        periods = Periods(train.clock[rows], context.period_seconds, context.named_days)
        offers, period = list(calendar_offers(periods)), periods.of_row
        offers += christmas_offers(train, periods)
        # Without lumps, a weekday that is merely erratic would seem to keep some cycle.
        offers += CYCLE_OFFERS if are_paid(train, train.observed).any() else ()
        # Where rows are compared a day apart, the weekend does not cancel. One is enough to believe in.
        apart = (train.clock[pairs.later] - train.clock[pairs.earlier]).min()
        if context.period_seconds < apart == DAY_SECONDS:
            offers.append(Offer(("weekend",), DATE_BAR))
        offers = [
            offer for offer in offers if (with_dates and not soon) or offer.term[:2] == ("named", "event")
        ]
    else:
        offers, period = [], train.period[rows] - train.period[rows].min()
    if not offers and not covariates:
        return [], np.empty(0)
    calendar = np.array([periods.values(offer.term) for offer in offers], dtype=np.float32)
    changes = np.empty((len(covariates), len(pairs.later)), dtype=np.float32)
    for at, values in enumerate(term_values([offer.term for offer in covariates], train, context.named_days)):
        change = or_else(values[pairs.later] - values[pairs.earlier], 0)
        # Between neighbours, one occasion may as well be the season's peak.
        if (
            not with_dates
            and len(np.unique(train.period[pairs.later[change != 0]])) <= CHANGES_OF_AN_OCCASION
        ):
            change[:] = 0
        changes[at] = change / (np.abs(change).max() or 1)
    later, earlier = np.split(period, 2)
    design = Design(calendar.reshape(len(offers), period.max() + 1), later, earlier, changes)
    if context.period_seconds == DAY_SECONDS and (
        revised := list(revision_offers(pairs, design, offers, periods.days[periods.first]))
    ):
        calendar = np.vstack([calendar, [periods.values(offer.term) for offer in revised]], dtype=np.float32)
        offers, design = offers + revised, Design(calendar, later, earlier, changes)
    if any(offer.weekday is not None for offer in offers):
        offers = list(_above_weekday_noise(offers, pairs, design, weekday_of(periods.days[periods.first])))
    if rest_day and (twins := twins_of(offers)):
        design.add_scaled([*twins], rest_day.at(pairs.series, train.clock[pairs.later]))
        offers += twins.values()
    offers += covariates
    # A covariate enters as it is or as its logarithm, not as both.
    rivals = [-1 - o.term[1] if o.term[0] in ("linear", "log") else at for at, o in enumerate(offers)]
    if not (trust := select(pairs, design, offers, np.array(rivals))):
        return [], np.empty(0)
    terms = [periods.middle_date(offers[at].term) if at < len(calendar) else offers[at].term for at in trust]
    terms, slopes = _settled(train, pairs, terms, rest_day)
    return terms, slopes * np.array([*trust.values()])


def _settled(
    train: Panel, pairs: Pairs, terms: list[Term], rest_day: RestDay | None
) -> tuple[list[Term], Floats]:
    """The terms and their slopes, with its plain term in place of each twin that has not earned its own."""

    def changes_of(some: list[Term]) -> Floats:
        values = training_values(some, train, rest_day)
        return np.array([or_else(each[pairs.later] - each[pairs.earlier], 0) for each in values])

    slopes = pooled_slopes(pairs, changes := changes_of(terms))
    if not (twins := [at for at, term in enumerate(terms) if plain_term(term) not in terms]):
        return terms, slopes
    settled, fitted = list(terms), slopes @ changes
    for at, plain in zip(twins, changes_of([plain_term(terms[at]) for at in twins]), strict=True):
        if not is_better_twin(pairs, fitted, terms[at], slopes[at], np.array([changes[at], plain])):
            settled[at], changes[at] = plain_term(terms[at]), plain
    return settled, slopes if settled == terms else pooled_slopes(pairs, changes)


def training_values(terms: list[Term], train: Panel, rest_day: RestDay | None) -> Iterator[Floats]:
    """What each term's slope multiplies, on every row."""
    for term, values in zip(terms, term_values(terms, train, train.context.named_days), strict=True):
        is_twin = term[0] == AS_REST_DAY
        yield values * rest_day.at(train.series, train.clock) if rest_day and is_twin else values


def _above_weekday_noise(
    offers: list[Offer], pairs: Pairs, design: Design, weekdays: Ints
) -> Iterator[Offer]:
    """With bars raised by their weekday's variance over the usual one. Medians leave out the holidays."""
    sums, weights = design.centred_sums(pairs)
    squares, own = sums**2 / (weights + TINY), weekdays[design.later]
    noise, present = np.zeros(7), np.unique(own)
    noise[present] = [np.median(squares[own == day]) for day in present]
    usual = noise[present].mean() + TINY
    for offer, changes in zip(offers, design.changes, strict=True):
        if offer.weekday is None or (size := noise[offer.weekday]) <= usual:
            yield offer
            continue
        # A monthly payment is in half of its weekday's pairs, which is too many for a median.
        if is_payday(offer.term) and len(others := squares[(own == offer.weekday) & (changes == 0)]):
            size = min(size, np.median(others))
        yield replace(offer, bar=offer.bar * max(size / usual, 1))


def stride_of(train: Panel) -> int:
    """The rows in a week for finer data, in a year for months and quarters, and else in the season."""
    context, seconds = train.context, train.context.period_seconds
    if seconds is None:
        return context.season
    if seconds >= WEEK_SECONDS:
        return year_rows(context)
    longest = int(np.argmax(train.lengths))
    span = train.clock[train.offsets[longest + 1] - 1] - train.clock[train.offsets[longest]]
    if span < LEAST_WEEKS * WEEK_SECONDS:
        return context.season
    # A cycle of its own, such as a refill every ten days, would otherwise pass for days of the month.
    stride = week = rows_in_a_week(train)
    if set(context.seasons) & set(PAY_CYCLES) and are_paid(train, train.observed).mean() > 1 / 2:
        return week  # that cycle is a payday, which has a term of its own
    for season in context.seasons:
        if (
            week % season
            and season <= LONGEST_OWN_WEEKS * week
            and abs(season / week - HALF_MONTH_WEEKS) > HALF_MONTH_SLACK
        ):
            both = math.lcm(season, week) if week in context.seasons else season
            stride = both if LEAST_STRIDES * both <= train.lengths[longest] else stride
    return stride


def year_rows(context: Context) -> int:
    seconds = context.period_seconds or 0
    return max(round(YEAR_SECONDS / seconds), 1) if seconds > (MONTH_DAYS - 1) * DAY_SECONDS else 1


def _thinned(pairs: Pairs, limit: int) -> Pairs:
    """Whole series, evenly spaced, and of a very long one its end."""
    if len(pairs.later) <= limit:
        return pairs
    present = np.unique(pairs.series)
    kept = present[:: -(-len(pairs.later) // limit)]
    return pairs.take(np.flatnonzero(np.isin(pairs.series, kept))[-2 * limit :])
