"""Things in the calendar that may move a series: named days, dates, the place in the month, working days.

A term is a family's name and its parameters. What it computes is part of the model format.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import feasts
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.named_days import (
    BLACK_FRIDAY_DAYS,
    EASTER,
    EASTER_DAYS,
    PAY_CYCLES,
    YEAR_END,
    NamedDays,
    days_after_black_friday,
    days_after_easter,
    days_after_new_year,
    period_days,
)

Term = tuple[Any, ...]
Window = tuple[int, int]  # the first and the last day, counted from a named one

# The squared t statistic that a term must reach. It rises with the number of its like that are tried.
HOLIDAY_BAR, NEARBY_BAR, PLACE_BAR, DATE_BAR = 5.0, 10.0, 13.0, 18.0
QUARTER_BAR = 50.0  # two holidays, such as 15 May and 15 August, may share their day of the quarter
REVISION_BAR = 30.0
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
# The days on which a payment may keep coming.
MONTHLY_DAYS: tuple[Term, ...] = (
    *(("month days", day, day) for day in (*range(1, 29), -2, -1)),
    *(("payday", day) for day in (15, 25, 31)),
    ("first working day",),
)
CYCLE_DAYS: tuple[Term, ...] = tuple(("every", days, phase) for days in PAY_CYCLES for phase in range(days))
PAYDAYS = MONTHLY_DAYS + CYCLE_DAYS
LEAST_PAY_RISE = 0.7  # in logs
# Counted from a quarter's last day. As with a named day, a week may be dated by its end.
END_OF_A_QUARTER, IN_ITS_LAST_WEEK = ((0, 0), (-2, 0), (-6, 0), (-13, 0)), (6, 6)
IN_EASTER_WEEK = (-2, 0, 1, 4, 6, 7)  # from Good Friday to Easter Monday, by either way of dating a week
EASTER_MOVE = 12  # days between its dates in training, to tell its weeks from fixed ones
MONDAY, SUNDAY = 0, 6
HOLIDAY_WEEKDAYS = (MONDAY, SUNDAY)  # a holiday that keeps a weekday nearly always keeps one of these
RULE_RANK = 0.6  # a closure of a few fixed dates holds such a weekday two years running
AS_REST_DAY = "as rest day"  # before a term, whose effect is then a share of the way to the week's rest day
COUNTS = ("working days", "weekday", "days")  # families that are never zero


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


class Periods:
    """The distinct periods of some rows; within a day, their days."""

    def __init__(self, clock: Ints, period_seconds: float, named: NamedDays | None) -> None:
        day = clock // DAY_SECONDS
        present = np.bincount(day - day.min()) > 0
        self.of_row: Ints = (np.cumsum(present) - 1)[day - day.min()]
        first, stop = period_days((np.flatnonzero(present) + day.min()) * DAY_SECONDS, period_seconds)
        self.named, self.span = named or NamedDays({}), period_seconds / DAY_SECONDS
        self.days = np.arange(first.min(), stop.max())
        self.first, self.stop = first - first.min(), stop - first.min()

    def values(self, term: Term) -> Floats:
        """For each period, how many of its days the term marks."""
        family, *parameters = term
        if family == "week":
            return (week_of_year(self.days[self.first]) == parameters[0]).astype(float)
        marks = self._marks(term)
        if self.span <= 1:
            return marks[self.first].astype(float)
        running = np.concatenate([[0], np.cumsum(marks)])
        return (running[self.stop] - running[self.first]).astype(float)

    def offers(self) -> Iterator[Offer]:
        yield from self._named_offers()
        if self.span > LONGEST_QUARTER:
            return
        if len(self.days) > 366:
            yield from self._feast_offers()
        if self.span > LONGEST_WEEK:
            yield Offer(("working days",), NEARBY_BAR, alone=self.span <= LONGEST_MONTH)
            yield from (Offer(term, NEARBY_BAR) for term in (("weekday", 5), ("days",)))
            return
        if self.named.place:
            yield from (Offer(("days off", weekend), HOLIDAY_BAR) for weekend in (False, True))
        if self.named.place and self.span <= 1:
            for term in (("beside days off", -1), ("beside days off", 1), ("bridge days",)):
                yield Offer(term, NEARBY_BAR, True)
        yield from (Offer(("month days", *part), PLACE_BAR, True) for part in PARTS_OF_A_MONTH)
        yield from (Offer(term, PLACE_BAR, True, alone=self.span == 1) for term in MONTHLY_DAYS)
        # Until a quarter ends on a weekend these tie with its last date, which suits a series open then.
        bar = DATE_BAR + 1 if (weekday_of(self.days[self.first]) >= 5).any() else PLACE_BAR - 1
        yield from (Offer(("closing day", months), bar, True) for months in (3, 12) if self.span <= 1)
        for window in (*END_OF_A_QUARTER, *([IN_ITS_LAST_WEEK] if self.span == 7 else [])):
            yield Offer(("quarter end", *window), PLACE_BAR, True)
        # One of these is enough to believe in.
        yield from (Offer(("date", date), PLACE_BAR + 1) for date in YEAR_END if self.span <= 1)
        if len(self.days) > 366:
            # Just behind the days around a holiday, so that Thanksgiving keeps its name.
            for offset in BLACK_FRIDAY_DAYS if self.span < 7 else (0, 6):
                yield Offer(("black friday", offset), PLACE_BAR + 1, True)
            yield from self._moving_offers()
            if self.span <= 1:
                days = np.unique(self._days_of_quarter).tolist()
                yield from (Offer(("quarter day", day), QUARTER_BAR, True) for day in days)
            yield from (Offer(("date", date), DATE_BAR, True) for date in np.unique(self._dates).tolist())
            if self.span == 7:
                yield from (Offer(("week", week), PLACE_BAR, True, alone=True) for week in range(53))

    def year_end_offers(
        self, family: str, windows: Iterable[tuple[int, ...]], least: float
    ) -> Iterator[Offer]:
        """`least` is the move in logs that such a spell must make."""
        repeats = bool((self._after_new_year == -1).sum() > 1)
        for days, late in product(windows, (0, 6) if self.span == 7 else (0,)):
            # Where the data ends in the window, the shortest wins the tie.
            bar = (RAMP_BAR if family == "run up" else DATE_BAR) + (days[-1] - days[0]) / 100
            yield Offer((family, *(day + late for day in days)), bar, repeats, spell=least)

    def _feast_offers(self) -> Iterator[Offer]:
        heads: dict[Term, Iterable[feasts.Spell]] = {}
        if len(easters := self._after_new_year[self._after_easter == 0]) and np.ptp(easters) >= EASTER_MOVE:
            named = (("around feast", *key) for key in self.named.days if key[1] == EASTER)
            heads[next(named, ("around easter",))] = feasts.EASTER_SPELLS
        heads = {
            ("around feast", *key): feasts.FEAST_SPELLS for key in feasts.moving_feasts(self.named)
        } | heads
        for (head, spells), late in product(heads.items(), (0, 6) if self.span == 7 else (0,)):
            for spell in spells:
                yield Offer((*head, *(day + late for day in spell)), PLACE_BAR + 1, True)

    def _moving_offers(self) -> Iterator[Offer]:
        """Holidays that keep no date, whether or not the user has named a country."""
        for offset in EASTER_DAYS if self.span <= 1 else IN_EASTER_WEEK:
            weekday = (SUNDAY + offset) % 7 if self.span <= 1 else None
            yield Offer(("easter", offset), PLACE_BAR + 1, True, weekday=weekday)
        if self.span <= 1:
            for rule in product(range(1, 13), HOLIDAY_WEEKDAYS, (1, 2, 3, 4, -1)):
                yield Offer(("nth weekday", *rule), DATE_BAR, True, rank=RULE_RANK, weekday=rule[1])

    def _named_offers(self) -> Iterator[Offer]:
        on: tuple[Window, ...] = IN_A_WEEK if self.span == 7 else ((0, 0),)
        around = AROUND_A_DAY if self.span < 7 else AROUND_A_WEEK if self.span == 7 else AROUND_A_MONTH
        crowded = sum(kind == "regional" for kind, _ in self.named.days) > FEW_REGIONAL_DAYS
        for kind, name in self.named.days:
            seen = occurrences(self.values(("named", kind, name, 0, 0))).max(initial=0)
            if kind == "regional":
                bar, repeats = NEARBY_BAR, seen > 1 or crowded
            else:
                # In months, only the years in which a feast moves tell anything.
                bar, repeats = HOLIDAY_BAR, seen >= OFTEN and self.span <= 7
            yield from (Offer(("named", kind, name, *w), bar, bool(repeats), alone=True) for w in on)
            if kind != "regional" or not crowded or name == EASTER:
                yield from (Offer(("named", kind, name, *w), PLACE_BAR, True) for w in around)

    def _marks(self, term: Term) -> Bools:
        return getattr(self, "_" + term[0].replace(" ", "_"))(*term[1:])

    def _since(self, day: int, *term: Any) -> Bools:
        return self._marks(term) & (self.days >= day)

    def _as_rest_day(self, *term: Any) -> Bools:
        return self._marks(term)

    def _named(self, kind: str, name: str, first: int, last: int) -> Bools:
        dates = self.named.days.get((kind, name), np.empty(0, int))
        near = self._marked((dates[:, None] + np.arange(first, last + 1)).ravel())
        # The days around an event that lasts are those outside it.
        return near & ~self._marked(dates) if self.span < 7 and (first or last) else near

    def _days_off(self, weekend: bool) -> Bools:
        return self._public & (self._weekend() == weekend)

    def _beside_days_off(self, offset: int) -> Bools:
        return self._marked(self.named.dates("public") + offset) & ~self._public

    def _bridge_days(self) -> Bools:
        """A Monday or a Friday between a holiday and the weekend."""
        weekday = weekday_of(self.days)
        return (self._beside_days_off(-1) & (weekday == 0)) | (self._beside_days_off(1) & (weekday == 4))

    def _date(self, date: int) -> Bools:
        return self._dates == date

    def _year_end(self, first: int, last: int) -> Bools:
        return (self._after_new_year >= first) & (self._after_new_year <= last)

    def _run_up(self, first: int, peak: int, last: int) -> Floats:
        return np.interp(self._after_new_year, (first, peak), (0, 1)) * (self._after_new_year <= last)

    def _quarter_day(self, day: int) -> Bools:
        return self._days_of_quarter == day

    def _black_friday(self, offset: int) -> Bools:
        return days_after_black_friday(self.days) == offset

    def _easter(self, offset: int) -> Bools:
        return self._after_easter == offset

    def _around_easter(self, *spell: int) -> Floats:
        return feasts.spell_values(self._after_easter, *spell)

    def _around_feast(self, kind: str, name: str, *spell: int) -> Floats:
        dates = self.named.days.get((kind, name), np.empty(0, int))
        return feasts.spell_values(feasts.days_after_feast(self.days, dates), *spell)

    def _nth_weekday(self, month: int, weekday: int, nth: int) -> Bools:
        """-1 is the month's last."""
        return self._weekdays_of_year[nth < 0] == 100 * month + 10 * weekday + abs(nth)

    def _month_days(self, first: int, last: int) -> Bools:
        place = self._day_of_month if first > 0 else self.days - self._next_month
        return (place >= first) & (place <= last)

    def _payday(self, day: int) -> Bools:
        """That day of the month, or the last working day before it."""
        return self._rolled(
            np.minimum(self.days - self._day_of_month + day, self._next_month - 1), "backward"
        )

    def _every(self, days: int, phase: int) -> Bools:
        return self.days % days == phase

    def _closing_day(self, months: int) -> Bools:
        """The last working day of a quarter or a year."""
        return self._payday(31) & (self._month.astype(int) % months == months - 1)

    def _quarter_end(self, first: int, last: int) -> Bools:
        quarters = np.arange(self._month[0].astype(int) // 3, self._month[-1].astype(int) // 3 + 2)
        ends = (3 * quarters).astype("M8[M]").astype("M8[D]").astype(int) - 1
        return self._marked((ends[:, None] + np.arange(first, last + 1)).ravel())

    def _first_working_day(self) -> Bools:
        return self._rolled(self.days - self._day_of_month + 1, "forward")

    def _working_days(self) -> Bools:
        return ~self._weekend() & ~self._public

    def _weekday(self, weekday: int) -> Bools:
        return weekday_of(self.days) == weekday

    def _weekend(self) -> Bools:
        return weekday_of(self.days) >= 5

    def _days(self) -> Bools:
        return np.ones(len(self.days), dtype=bool)

    def _rolled(self, days: Ints, way: Any) -> Bools:
        closed = self.named.dates("public").astype("M8[D]")
        return np.busday_offset(days.astype("M8[D]"), 0, way, holidays=closed).astype(int) == self.days

    def _marked(self, dates: Ints) -> Bools:
        marks = np.zeros(len(self.days), dtype=bool)
        marks[dates[(dates >= self.days[0]) & (dates <= self.days[-1])] - self.days[0]] = True
        return marks

    @cached_property
    def _public(self) -> Bools:
        return self._marked(self.named.dates("public"))

    @cached_property
    def _after_new_year(self) -> Ints:
        return days_after_new_year(self.days)

    @cached_property
    def _after_easter(self) -> Ints:
        return days_after_easter(self.days)

    @cached_property
    def _weekdays_of_year(self) -> tuple[Ints, Ints]:
        """502 is May's second Monday; and then the same, counted from the month's end."""
        weekdays = self._dates // 100 * 100 + 10 * weekday_of(self.days)
        return weekdays + (self._day_of_month + 6) // 7, weekdays + (self._next_month - self.days + 6) // 7

    @cached_property
    def _month(self) -> np.ndarray:
        return self.days.astype("M8[D]").astype("M8[M]")

    @cached_property
    def _next_month(self) -> Ints:
        return (self._month + 1).astype("M8[D]").astype(int)

    @cached_property
    def _day_of_month(self) -> Ints:
        return self.days - self._month.astype("M8[D]").astype(int) + 1

    @cached_property
    def _days_of_quarter(self) -> Ints:
        """215 is the 15th of a quarter's second month."""
        return 100 * (self._month.astype(int) % 3 + 1) + self._day_of_month

    @cached_property
    def _dates(self) -> Ints:
        """1225 is 25 December."""
        return 100 * (self._month.astype(int) % 12 + 1) + self._day_of_month


def plain_term(term: Term) -> Term:
    """That of which `term` is the rest day's twin, or else itself."""
    return tuple(term[1:] if term[0] == AS_REST_DAY else term)


def is_payday(term: Term) -> bool:
    return tuple(term[2:] if term[0] == "since" else term) in PAYDAYS


def occurrences(values: Floats) -> Ints:
    """For each period, how many runs of marked periods have begun."""
    marked = values != 0
    return np.cumsum(marked & np.diff(marked, prepend=False))


def weekday_of(days: Ints) -> Ints:
    """Monday is 0; 1970 began on a Thursday."""
    return (days + 3) % 7


def week_of_year(first_days: Ints) -> Ints:
    """From 0, by the week's middle day, as ISO numbers the weeks that start on a Monday."""
    middle = (first_days + 3).astype("M8[D]")
    return (middle - middle.astype("M8[Y]")).astype(int) // 7
