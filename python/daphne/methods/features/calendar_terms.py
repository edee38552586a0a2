"""Things in the calendar that may move a series: named days, dates, the place in the month, working days.

A term is a family's name and its parameters. What it computes is part of the model format.
"""

from functools import cached_property
from typing import Any

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import feasts
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.named_days import (
    PAY_CYCLES,
    NamedDays,
    days_after_black_friday,
    days_after_easter,
    days_after_new_year,
    period_days,
)

Term = tuple[Any, ...]

USUAL_PAYDAYS = (15, 25, 31)
# The days on which a payment may keep coming.
MONTHLY_DAYS: tuple[Term, ...] = (
    *(("month days", day, day) for day in (*range(1, 29), -2, -1)),
    *(("payday", day) for day in USUAL_PAYDAYS),
    ("first working day",),
)
CYCLE_DAYS: tuple[Term, ...] = tuple(("every", days, phase) for days in PAY_CYCLES for phase in range(days))
WEEKDAYS_OF_A_MONTH: tuple[Term, ...] = tuple(
    ("monthly weekday", weekday, nth) for weekday in range(7) for nth in (1, 2, 3, 4, -1)
)
WORKING_DAYS: tuple[Term, ...] = (
    *(("working day", nth) for nth in (*range(2, 11), -2, -3)),
    *(("payday", day) for day in range(1, 32) if day not in USUAL_PAYDAYS),
    *(("due day", day) for day in range(2, 32)),
)
PAYDAYS = MONTHLY_DAYS + CYCLE_DAYS + WEEKDAYS_OF_A_MONTH + WORKING_DAYS
_PAYDAYS = frozenset(PAYDAYS)
AS_REST_DAY = "as rest day"  # before a term, whose effect is then a share of the way to the week's rest day
QUARTER_WEEKS = 13
CHRISTMAS_WEEK = (1225, 1231)  # its dates, if a week is dated by its start and if by its end
COUNTS = ("working days", "weekday", "fortnightly", "days")  # families that are never zero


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

    def middle_date(self, term: Term) -> Term:
        """The likeliest of the dates that mark the same weeks as `term`. They part in later years."""
        is_iso = term[0] == "week" and weekday_of(self.days[0]) == 0
        if self.span != 7 or term[0] not in ("date", "week") or is_iso:
            return term
        values = self.values(term)
        last = self.first[np.flatnonzero(values)[-1]]
        dates = self.dates[last : last + 7].tolist()
        tied = [date for date in dates if np.array_equal(self.values(("date", date)), values)]
        if not tied:
            return term
        return "date", next((date for date in CHRISTMAS_WEEK if date in tied), tied[(len(tied) - 1) // 2])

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
        return self.dates == date

    def _year_end(self, first: int, last: int) -> Bools:
        return (self.after_new_year >= first) & (self.after_new_year <= last)

    def _run_up(self, first: int, peak: int, last: int) -> Floats:
        return np.interp(self.after_new_year, (first, peak), (0, 1)) * (self.after_new_year <= last)

    def _quarter_day(self, day: int) -> Bools:
        return self.days_of_quarter == day

    def _black_friday(self, offset: int) -> Bools:
        return days_after_black_friday(self.days) == offset

    def _easter(self, offset: int) -> Bools:
        return self.after_easter == offset

    def _around_easter(self, *spell: int) -> Floats:
        return feasts.spell_values(self.after_easter, *spell)

    def _around_feast(self, kind: str, name: str, *spell: int) -> Floats:
        dates = self.named.days.get((kind, name), np.empty(0, int))
        return feasts.spell_values(feasts.days_after_feast(self.days, dates), *spell)

    def _nth_weekday(self, month: int, weekday: int, nth: int) -> Bools:
        """-1 is the month's last."""
        return self._monthly_weekday(weekday, nth) & (self._month_of_year == month)

    def _monthly_weekday(self, weekday: int, nth: int) -> Bools:
        return self._weekdays_of_month[nth < 0] == 7 * nth + weekday

    def _working_day(self, nth: int) -> Bools:
        """-1 is the month's last."""
        return self._rolled(self._month_starts, "forward", nth - (nth > 0))

    def _month_days(self, first: int, last: int) -> Bools:
        place = self._day_of_month if first > 0 else self.days - self._next_month
        return (place >= first) & (place <= last)

    def _payday(self, day: int) -> Bools:
        """That day of the month, or the last working day before it."""
        return self._rolled(self._monthly(day), "backward")

    def _due_day(self, day: int) -> Bools:
        """That day of the month, or the first working day after it, as for a direct debit."""
        return self._rolled(self._monthly(day), "forward")

    def _every(self, days: int, phase: int) -> Bools:
        return self.days % days == phase

    def _week_cycle(self, weeks: int, phase: int, *later: int) -> Bools:
        """One day in every so many weeks, and those that come `later` weeks after it."""
        return np.isin((self.days - phase) % (7 * weeks), 7 * np.array([0, *later]))

    def _fiscal_close(self, month: int, offset: int, *later: int) -> Bools:
        """As a cycle of 13 weeks, which starts anew each year `offset` days after the end of `month`."""
        first, last = self._month[[0, -1]].astype(int) // 12
        months = 12 * np.arange(first - 2, last + 1) + month
        ends = months.astype("M8[M]").astype("M8[D]").astype(int) - 1 + offset
        weeks = QUARTER_WEEKS * np.arange(4)[:, None] + [0, *later]
        return self._marked((ends[:, None] + 7 * weeks.ravel()).ravel())

    def _closing_day(self, months: int) -> Bools:
        """The last working day of a quarter or a year."""
        return self._payday(31) & (self._month.astype(int) % months == months - 1)

    def _quarter_end(self, first: int, last: int) -> Bools:
        quarters = np.arange(self._month[0].astype(int) // 3, self._month[-1].astype(int) // 3 + 2)
        ends = (3 * quarters).astype("M8[M]").astype("M8[D]").astype(int) - 1
        return self._marked((ends[:, None] + np.arange(first, last + 1)).ravel())

    def _first_working_day(self) -> Bools:
        return self._working_day(1)

    def _working_days(self) -> Bools:
        return ~self._weekend() & ~self._public

    def _weekday(self, weekday: int) -> Bools:
        return weekday_of(self.days) == weekday

    def _fortnightly(self, phase: int) -> Bools:
        return self._every(14, phase)

    def _weekend(self) -> Bools:
        return weekday_of(self.days) >= 5

    def _days(self) -> Bools:
        return np.ones(len(self.days), dtype=bool)

    def _monthly(self, day: int) -> np.ndarray:
        """That day of each month, or its last."""
        return np.minimum(self._month_starts[:-1] + day, self._month_starts[1:]) - 1

    def _rolled(self, dates: np.ndarray, way: Any, later: int = 0) -> Bools:
        return self._marked(np.busday_offset(dates, later, way, busdaycal=self._open_days).astype(int))

    def _marked(self, dates: Ints) -> Bools:
        marks = np.zeros(len(self.days), dtype=bool)
        marks[dates[(dates >= self.days[0]) & (dates <= self.days[-1])] - self.days[0]] = True
        return marks

    @cached_property
    def _public(self) -> Bools:
        return self._marked(self.named.dates("public"))

    @cached_property
    def after_new_year(self) -> Ints:
        return days_after_new_year(self.days)

    @cached_property
    def after_easter(self) -> Ints:
        return days_after_easter(self.days)

    @cached_property
    def _weekdays_of_month(self) -> list[Ints]:
        """Seven times the weekday's place in the month, plus the weekday; and the same from the end."""
        places = (self._day_of_month + 6) // 7, (self.days - self._next_month) // 7
        return [7 * each + weekday_of(self.days) for each in places]

    @cached_property
    def _open_days(self) -> np.busdaycalendar:
        return np.busdaycalendar(holidays=self.named.dates("public").astype("M8[D]"))

    @cached_property
    def _month_starts(self) -> np.ndarray:
        """With a margin, as a payment may be moved into another month."""
        return np.arange(self._month[0] - 1, self._month[-1] + 3).astype("M8[D]")

    @cached_property
    def _month_of_year(self) -> Ints:
        return self.dates // 100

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
    def days_of_quarter(self) -> Ints:
        """215 is the 15th of a quarter's second month."""
        return 100 * (self._month.astype(int) % 3 + 1) + self._day_of_month

    @cached_property
    def dates(self) -> Ints:
        """1225 is 25 December."""
        return 100 * (self._month.astype(int) % 12 + 1) + self._day_of_month


def plain_term(term: Term) -> Term:
    """That of which `term` is the rest day's twin, or else itself."""
    return tuple(term[1:] if term[0] == AS_REST_DAY else term)


def is_payday(term: Term) -> bool:
    return tuple(term[2:] if term[0] == "since" else term) in _PAYDAYS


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
