"""Which of the calendar's terms are tried on some periods, and how clearly each must stand out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from daphne.methods.features.calendar_terms import (
    CYCLE_DAYS,
    MONTHLY_DAYS,
    QUARTER_WEEKS,
    WEEKDAYS_OF_A_MONTH,
    WORKING_DAYS,
    Periods,
    Term,
    occurrences,
    weekday_of,
)
from daphne.panel import feasts
from daphne.panel.named_days import (
    BLACK_FRIDAY_DAYS,
    EASTER,
    EASTER_DAYS,
    YEAR_END,
)

Window = tuple[int, int]  # the first and the last day, counted from a named one

# The squared t statistic that a term must reach. It rises with the number of its like that are tried.
HOLIDAY_BAR, NEARBY_BAR, PLACE_BAR, DATE_BAR = 5.0, 10.0, 13.0, 18.0
QUARTER_BAR = 50.0  # two holidays, such as 15 May and 15 August, may share their day of the quarter
REVISION_BAR = 30.0
PAY_RUN_BAR = 25.0  # a few dozen months fit one of twenty counts of days by chance
RAMP_BAR = 8.0  # a slow rise shows little from one week to the next, and is offered only if December is high
FEW_REGIONAL_DAYS = 30  # among more, a single odd day would often meet one by chance
OFTEN = 3  # a holiday or event seen this many times must stand out on more than one
LONGEST_WEEK, LONGEST_MONTH, LONGEST_QUARTER = 20, 35, 100  # in days

AROUND_A_DAY = ((-1, -1), (1, 1), (-2, -2), (2, 2), (-3, -3), (3, 3), (-7, -1), (1, 6), (-14, -8))
# A week may be dated by its last day, and then holds a day if the week from that date holds the sixth after.
IN_A_WEEK = ((0, 0), (6, 6))
AROUND_A_WEEK = ((-1, -1), (-7, -7), (7, 7), (13, 13), (-7, -1), (-1, 5), (-14, -8))
AROUND_A_MONTH = ((-7, -1), (-14, -1), (1, 7))
FARTHEST_DAY = 14  # of these windows
# Negative days count from the month's end.
PARTS_OF_A_MONTH = (
    *((1, last) for last in (3, 5, 10, 15)),
    *((first, first + 4) for first in (6, 11, 16, 21)),
    *((15, 17), (25, 31), (-3, -1), (-7, -1)),
)
LEAST_PAY_RISE = 0.7  # in logs
# Counted from a quarter's last day. As with a named day, a week may be dated by its end.
END_OF_A_QUARTER, IN_ITS_LAST_WEEK = ((0, 0), (-2, 0), (-6, 0), (-13, 0)), (6, 6)
# The weeks from a fiscal quarter's close to that of its months: none, and then 4-4-5, 4-5-4 and 5-4-4.
FISCAL_MONTHS = ((), (4, 8), (4, 9), (5, 9))
# A fiscal year ends on a month's last such weekday or on the nearest, and a week may be dated by its end.
FISCAL_YEAR_ENDS = (-6, -3, 0, 3)
# Over a few months, these fall on the same weeks as a day of the month.
WEEK_CYCLE_RANK, FISCAL_RANK = 0.9, 0.85
IN_EASTER_WEEK = (-2, 0, 1, 4, 6, 7)  # from Good Friday to Easter Monday, by either way of dating a week
EASTER_MOVE = 12  # days between its dates in training, to tell its weeks from fixed ones
MONDAY, SATURDAY, SUNDAY = 0, 5, 6
HOLIDAY_WEEKDAYS = (MONDAY, SUNDAY)  # a holiday that keeps a weekday nearly always keeps one of these
RULE_RANK = 0.6  # a closure of a few fixed dates holds such a weekday two years running
FOURTH_RANK = 0.99 * RULE_RANK  # the fourth is mostly the last too, which is what holidays keep


@dataclass(frozen=True)
class Offer:
    """A term to try."""

    term: Term
    bar: float
    repeats: bool = False  # it must hold without its strongest occurrence
    alone: bool = False  # a single series of a panel may call for it
    rank: float = 1.0  # its strength counts for this share against its rivals'
    weekday: int | None = None  # the only one that it falls on, whose noise it must stand out from
    spell: float = 0.0  # it must show at both ends, unlike a step, and move by this much in logs, this way


# Beside the week's own pattern, a dip every other Friday would fit as well as the peak between.
CYCLE_OFFERS = tuple(Offer(term, PLACE_BAR, True, alone=True, spell=LEAST_PAY_RISE) for term in CYCLE_DAYS)


def calendar_offers(periods: Periods) -> Iterator[Offer]:
    yield from _named_offers(periods)
    if periods.span > LONGEST_QUARTER:
        return
    if len(periods.days) > 366:
        yield from _feast_offers(periods)
    if periods.span > LONGEST_WEEK:
        yield Offer(("working days",), NEARBY_BAR, alone=periods.span <= LONGEST_MONTH)
        yield from (Offer(term, NEARBY_BAR) for term in (("weekday", SATURDAY), ("days",)))
        # What is paid or billed each week or fortnight comes once more in some months.
        runs = [("weekday", day) for day in range(7) if day != SATURDAY]
        runs += [("fortnightly", phase) for phase in range(14)]
        yield from (Offer(term, PAY_RUN_BAR, alone=periods.span <= LONGEST_MONTH) for term in runs)
        return
    if periods.named.place:
        yield from (Offer(("days off", weekend), HOLIDAY_BAR) for weekend in (False, True))
    if periods.named.place and periods.span <= 1:
        for term in (("beside days off", -1), ("beside days off", 1), ("bridge days",)):
            yield Offer(term, NEARBY_BAR, True)
    yield from (Offer(("month days", *part), PLACE_BAR, True) for part in PARTS_OF_A_MONTH)
    yield from (Offer(term, PLACE_BAR, True, alone=periods.span == 1) for term in MONTHLY_DAYS)
    if periods.span <= 1:
        yield from (Offer(term, DATE_BAR, True, alone=periods.span == 1) for term in WORKING_DAYS)
        for rule in WEEKDAYS_OF_A_MONTH:
            yield Offer(rule, DATE_BAR + (rule[2] == 4), True, alone=periods.span == 1, weekday=rule[1])
    # Until a quarter ends on a weekend these tie with its last date, which suits a series open then.
    bar = DATE_BAR + 1 if (weekday_of(periods.days[periods.first]) >= 5).any() else PLACE_BAR - 1
    yield from (Offer(("closing day", months), bar, True) for months in (3, 12) if periods.span <= 1)
    for window in (*END_OF_A_QUARTER, *([IN_ITS_LAST_WEEK] if periods.span == 7 else [])):
        yield Offer(("quarter end", *window), PLACE_BAR, True)
    if periods.span == 7:
        yield from _week_cycle_offers(periods)
    # One of these is enough to believe in.
    yield from (Offer(("date", date), PLACE_BAR + 1) for date in YEAR_END if periods.span <= 1)
    if len(periods.days) > 366:
        # Just behind the days around a holiday, so that Thanksgiving keeps its name.
        for offset in BLACK_FRIDAY_DAYS if periods.span < 7 else (0, 6):
            yield Offer(("black friday", offset), PLACE_BAR + 1, True)
        yield from _moving_offers(periods)
        if periods.span <= 1:
            days = np.unique(periods.days_of_quarter).tolist()
            yield from (Offer(("quarter day", day), QUARTER_BAR, True) for day in days)
        yield from (Offer(("date", date), DATE_BAR, True) for date in np.unique(periods.dates).tolist())
        if periods.span == 7:
            yield from (Offer(("week", week), PLACE_BAR, True, alone=True) for week in range(53))


def year_end_offers(
    periods: Periods, family: str, windows: Iterable[tuple[int, ...]], least: float
) -> Iterator[Offer]:
    """`least` is the move in logs that such a spell must make."""
    repeats = bool((periods.after_new_year == -1).sum() > 1)
    for days, late in product(windows, (0, 6) if periods.span == 7 else (0,)):
        # Where the data ends in the window, the shortest wins the tie.
        bar = (RAMP_BAR if family == "run up" else DATE_BAR) + (days[-1] - days[0]) / 100
        yield Offer((family, *(day + late for day in days)), bar, repeats, spell=least)


def _week_cycle_offers(periods: Periods) -> Iterator[Offer]:
    """Peaks that keep a count of weeks. They slip against the months, for whose days they would pass."""
    for weeks, later in ((2, ()), (4, ()), *((QUARTER_WEEKS, each) for each in FISCAL_MONTHS[:2])):
        for phase in range(int(periods.days[0]) % 7, 7 * weeks, 7):
            yield Offer(("week cycle", weeks, phase, *later), DATE_BAR, True, rank=WEEK_CYCLE_RANK)
    # Only a 53rd week tells these from a plain cycle.
    for month, offset, closes in product(range(1, 13), FISCAL_YEAR_ENDS, FISCAL_MONTHS):
        yield Offer(("fiscal close", month, offset, *closes), DATE_BAR, True, rank=FISCAL_RANK)


def _feast_offers(periods: Periods) -> Iterator[Offer]:
    heads: dict[Term, Iterable[feasts.Spell]] = {
        ("around feast", *key): feasts.FEAST_SPELLS for key in feasts.moving_feasts(periods.named)
    }
    easters = periods.after_new_year[periods.after_easter == 0]
    if len(easters) and np.ptp(easters) >= EASTER_MOVE:
        named = (("around feast", *key) for key in periods.named.days if key[1] == EASTER)
        heads[next(named, ("around easter",))] = feasts.EASTER_SPELLS
    for (head, spells), late in product(heads.items(), (0, 6) if periods.span == 7 else (0,)):
        for spell in spells:
            yield Offer((*head, *(day + late for day in spell)), PLACE_BAR + 1, True)


def _moving_offers(periods: Periods) -> Iterator[Offer]:
    """Holidays that keep no date, whether or not the user has named a country."""
    for offset in EASTER_DAYS if periods.span <= 1 else IN_EASTER_WEEK:
        weekday = (SUNDAY + offset) % 7 if periods.span <= 1 else None
        yield Offer(("easter", offset), PLACE_BAR + 1, True, weekday=weekday)
    if periods.span <= 1:
        for rule in product(range(1, 13), HOLIDAY_WEEKDAYS, (1, 2, 3, 4, -1)):
            rank = FOURTH_RANK if rule[2] == 4 else RULE_RANK
            yield Offer(("nth weekday", *rule), DATE_BAR, True, rank=rank, weekday=rule[1])


def _named_offers(periods: Periods) -> Iterator[Offer]:
    on: tuple[Window, ...] = IN_A_WEEK if periods.span == 7 else ((0, 0),)
    around = AROUND_A_DAY if periods.span < 7 else AROUND_A_WEEK if periods.span == 7 else AROUND_A_MONTH
    crowded = sum(kind == "regional" for kind, _ in periods.named.days) > FEW_REGIONAL_DAYS
    for kind, name in periods.named.days:
        seen = occurrences(periods.values(("named", kind, name, 0, 0))).max(initial=0)
        if kind == "regional":
            bar, repeats = NEARBY_BAR, seen > 1 or crowded
        else:
            # In months, only the years in which a feast moves tell anything.
            bar, repeats = HOLIDAY_BAR, seen >= OFTEN and periods.span <= 7
        yield from (Offer(("named", kind, name, *w), bar, bool(repeats), alone=True) for w in on)
        if kind != "regional" or not crowded or name == EASTER:
            yield from (Offer(("named", kind, name, *w), PLACE_BAR, True) for w in around)
