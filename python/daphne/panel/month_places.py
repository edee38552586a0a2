"""Where a day lies in its month, by the rules that payments and regular events keep."""

import numpy as np

from daphne.arrays import Ints

WEEK = 7


def weekday_places(days: Ints) -> tuple[Ints, Ints]:
    """Which of its month's Mondays, Tuesdays and so on each day is, counted from 1 and from -1."""
    dates = days.astype("M8[D]")
    months = dates.astype("M8[M]")
    return (dates - months).astype(int) // WEEK + 1, (dates - (months + 1)).astype(int) // WEEK


def working_places(days: Ints, holidays: Ints | None = None) -> Ints:
    """Which of its month's working days each day is, counted from 1; 0 for any other."""
    dates = days.astype("M8[D]")
    open_days = np.busdaycalendar(holidays=[] if holidays is None else holidays.astype("M8[D]"))
    earlier = np.busday_count(dates.astype("M8[M]").astype("M8[D]"), dates, busdaycal=open_days)
    return (earlier + 1) * np.is_busday(dates, busdaycal=open_days)


def a_month_before(days: Ints) -> Ints:
    """Shape (4, days): by date, by weekday from the start and from the end, and by working day."""
    months = days.astype("M8[D]").astype("M8[M]")
    first, last_first = (each.astype("M8[D]") for each in (months, months - 1))
    near = days - 4 * WEEK
    by_weekday = (
        np.where(own == other, near, near - WEEK)
        for own, other in zip(weekday_places(days), weekday_places(near), strict=True)
    )
    by_working_day = np.busday_offset(last_first, working_places(days) - 1, "forward").astype(int)
    return np.array([days - (first - last_first).astype(int), *by_weekday, by_working_day])
