"""Holidays and events by name. Workers import this, so it needs no pandas."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import MAXYEAR, MINYEAR
from itertools import product

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.panel.column import Column
from daphne.panel.durations import DAY_SECONDS

HOLIDAY_COLUMNS = tuple(map(Column, ("public holiday", "before a public holiday", "after a public holiday")))
ANY = ""  # in the key of an event, where it applies to every value of the column
BLACK_FRIDAY_DAYS = (-1, 0, 1, 2, 3)  # from the Thursday before to Cyber Monday
PAY_CYCLES = (14, 28)  # in days, beside the month
YEAR_END = (1224, 1225, 1226, 1231, 101)  # months and days that are special nearly everywhere
CHRISTMAS_BREAK = (-13, 6)  # days after New Year: a lull from 19 December to 7 January is that of Christmas
RUN_UP = (-38, -8)  # as is a rise that begins from 24 November to 24 December
EASTER = "Easter Sunday"
# The days that many countries keep, counted from it.
EASTER_DAYS = {
    -48: "Carnival Monday",
    -47: "Shrove Tuesday",
    -21: "Mothering Sunday",
    -3: "Maundy Thursday",
    -2: "Good Friday",
    -1: "Holy Saturday",
    0: EASTER,
    1: "Easter Monday",
    39: "Ascension Day",
    50: "Whit Monday",
    60: "Corpus Christi",
}
MONTH_DAYS = 365.2425 / 12
MID_MONTH = 15
DAYS_PER_GROUP = 1 << 32

Labels = tuple[str, ...]


@dataclass(frozen=True)
class NamedDays:
    """Dates are sorted, in days since 1970."""

    days: dict[tuple[str, str], Ints]  # by kind ("public", "regional" or "event") and name
    place: str | None = None  # whose holidays these are
    years: tuple[int, ...] = ()  # those whose holidays are all here
    # Events of some series only: by name, then by the values of the series and static columns `keyed_by`.
    own: dict[str, dict[Labels, Ints]] = field(default_factory=dict)
    keyed_by: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # names to forecast without, though they stay in the history

    def __repr__(self) -> str:
        """Short, yet different for different dates, since caches tell contexts apart by it."""
        tables: list[dict] = [self.days, *self.own.values()]
        content = repr([[(key, days.tolist()) for key, days in table.items()] for table in tables])
        return f"NamedDays({self.place!r}, {hashlib.sha256(content.encode()).hexdigest()[:16]})"

    def dates(self, kind: str) -> Ints:
        dates = [days for (own_kind, _), days in self.days.items() if own_kind == kind]
        return np.unique(np.concatenate([np.empty(0, int), *dates]))

    def shown(self) -> NamedDays:
        """Without the hidden names."""
        days = {key: days for key, days in self.days.items() if key[1] not in self.hidden}
        own = {name: {} if name in self.hidden else by_key for name, by_key in self.own.items()}
        return replace(self, days=days, own=own)

    def own_columns(self, attributes: Sequence[Sequence], series: Ints, first: Ints, stop: Ints) -> Floats:
        """For each row and each event in `own`, how many of the days from `first` to `stop` it marks.

        `attributes` has every series' value in each of the columns `keyed_by`.
        """
        groups = dict[Labels, int]()
        group = np.array([groups.setdefault(labels, len(groups)) for labels in labels_of(attributes)])
        keys = [(number, key) for labels, number in groups.items() for key in keys_matching(labels)]
        columns, shift = np.zeros((len(series), len(self.own))), DAYS_PER_GROUP * group[series]
        for at, by_key in enumerate(self.own.values()):
            marked = [DAYS_PER_GROUP * number + by_key[key] for number, key in keys if key in by_key]
            days = np.unique(np.concatenate([np.empty(0, int), *marked]))
            columns[:, at] = np.searchsorted(days, shift + stop) - np.searchsorted(days, shift + first)
        return columns


def labels_of(attributes: Sequence[Sequence]) -> list[Labels]:
    """The columns as rows of text."""
    return [
        tuple(ANY if cell is None else str(cell) for cell in row) for row in zip(*attributes, strict=True)
    ]


def keys_matching(labels: Labels) -> Iterator[Labels]:
    """The keys of the events that apply to a series with those labels."""
    return product(*((label, ANY) for label in labels))


def period_days(clock: Ints, period_seconds: float) -> tuple[Ints, Ints]:
    """The first day of each row's period, and the first day after it.

    A week counts from its date. A quarter or a year that is dated late in a month ends with that month.
    """
    day, span = clock // DAY_SECONDS, period_seconds / DAY_SECONDS
    months = round(span / MONTH_DAYS * 2) / 2
    if not months or abs(span / months - MONTH_DAYS) > 0.1:
        return day, day + max(round(span), 1)
    month = day.astype("M8[D]").astype("M8[M]")
    start, end = (each.astype("M8[D]").astype(int) for each in (month, month + 1))
    if months < 1:
        # Half a month runs to the next middle or turn of a month.
        quarter = (day - start) * 4 // (end - start)
        return day, np.choose(quarter, [start + MID_MONTH - 1, end, end, end + MID_MONTH - 1])
    months = int(months)
    month = month - (months - 1) * (day - start >= MID_MONTH)
    return month.astype("M8[D]").astype(int), (month + months).astype("M8[D]").astype(int)


def days_after_new_year(days: Ints) -> Ints:
    """Counted from the nearest 1 January."""
    return days - (days + 182).astype("M8[D]").astype("M8[Y]").astype("M8[D]").astype(int)


def easter_sunday(year: int) -> int:
    """In days since 1970."""
    from dateutil.easter import easter

    return int(np.datetime64(easter(year)).astype(int))


def days_after_easter(days: Ints) -> Ints:
    """Counted from that of the same year. The rule is taken to hold for any year."""
    years, places = np.unique(days.astype("M8[D]").astype("M8[Y]").astype(int) + 1970, return_inverse=True)
    return days - np.array([easter_sunday(year) for year in years.clip(MINYEAR, MAXYEAR).tolist()])[places]


def days_after_black_friday(days: Ints) -> Ints:
    """Shops hold it in most countries, on the day after November's fourth Thursday."""
    november = (days.astype("M8[D]").astype("M8[Y]").astype("M8[M]") + 10).astype("M8[D]")
    return days - np.busday_offset(november, 3, "forward", weekmask="Thu").astype(np.int64) - 1
