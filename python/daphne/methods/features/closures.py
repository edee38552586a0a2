"""Yearly closures, such as a summer break or an off-season: runs of zeros that keep their dates."""

from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.rolling import rolling_last, rolling_mean, series_mean

YEAR_DAYS = 365
LEAST_DAYS = 8  # a shorter closure shows in the comparison with the week before
SLACK_DAYS = 7  # by which either end may move from year to year
IDLE_DAYS = 7  # without a sale, before a break that was seen only once is taken to be back
MOSTLY_ZERO = 0.7  # of the rows: blank weekends leave more zeros, and blank daylight fewer
TRICKLE = 0.05  # of a series' usual sale: a stray one does not end a closure
CHANCE = 1e-4  # of so many days without a sale in a row, in a series that is open
LEAST_OPEN, LEAST_SEASON = 0.25, 21  # of a series' days, or else so many on average between two breaks
ABRUPT = 0.5  # of the usual level, in the weeks on both sides of a break that was seen only once
ECHO_DAYS = 45  # of zeros at an end of the data, and half of a break, to be that break in another year
FILL_WEEKS = 3
LEAP_DAY = 31 + 28  # in a year of twelve months of 31 days


class Closures(NamedTuple):
    """Each long break in the last year of training, in which a series was zero.

    The audit takes a first closure for an outage, so one that it removed counts too.
    """

    ids: Ints
    first: Ints  # days since 1970
    last: Ints
    recurs: Bools  # the year before or after had a break on the same dates
    trickle: Floats

    @classmethod
    def find(cls, train: Panel) -> Self:
        is_fine = 0 < (train.context.period_seconds or 0) < 2 * DAY_SECONDS
        if not is_fine or (is_sale := train.observed & (abs(train.y) > 0)).all():
            none = np.empty(0, dtype=np.int64)
            return cls(none, none, none, none > 0, none * 1.0)
        sizes = np.where(is_sale, abs(train.y), np.nan)
        trickle = TRICKLE * np.exp(series_mean(train, np.log(sizes)))
        days = _Days.of(train, sizes > trickle[train.series])
        before, after = days.breaks()
        own, first, last = days.series[before], days.date[before] + 1, days.date[after] - 1

        keys = (own.astype(np.int64) << 32) + first
        earlier = np.searchsorted(keys, keys - YEAR_DAYS - SLACK_DAYS)
        old_first, old_last = first[earlier] + YEAR_DAYS, last[earlier] + YEAR_DAYS
        are_zeros = days.are_zeros(before, after)
        has_twin = (own[earlier] == own) & are_zeros
        has_twin &= np.maximum(abs(old_first - first), abs(old_last - last)) <= SLACK_DAYS
        was_shut = are_zeros | days.were_removed(before, after)
        recurs = has_twin | was_shut & days.are_echoed(before, after)

        # Among many stock-outs, two will share their dates by chance.
        had_a_year = first - YEAR_DAYS > train.clock[train.offsets[own]] // DAY_SECONDS
        recurs &= (2 * np.bincount(own, recurs) >= np.bincount(own, had_a_year))[own]

        age = train.clock[train.offsets[1:] - 1][own] // DAY_SECONDS - last
        kept = (age < YEAR_DAYS + SLACK_DAYS) & (last - first < YEAR_DAYS) & days.are_no_chance(before, after)
        # Heating fades into the summer, and its zeros follow the weather rather than a date.
        kept &= recurs | days.are_abrupt(before, after) & was_shut
        first = np.where(has_twin, np.maximum(first, old_first), first)
        last = np.where(has_twin, np.minimum(last, old_last), last)
        return cls(train.ids[own], first, last, recurs, trickle[own]).take(kept)

    def take(self, kept: Bools) -> Self:
        return self._replace(**{name: each[kept] for name, each in self._asdict().items()})

    def memory(self, context: Context) -> int:
        return _rows(self._longest + 2 * SLACK_DAYS + 7 * (FILL_WEEKS + 2), context) if len(self.ids) else 0

    def blanked(self, panel: Panel) -> tuple[Panel, Ints]:
        """Without the zeros on and near these dates, and their rows."""
        if not len(shut := self._shut(panel)):
            return panel, shut
        y, observed = panel.y.copy(), panel.observed.copy()
        y[shut], observed[shut] = np.nan, False
        return panel.replace(y=y, observed=observed), shut

    def reopened(self, plain: Panel, shut: Ints, week: int) -> Panel:
        """`plain`, with the rows `shut` filled in from the weeks before, of `week` rows each."""
        if not len(shut):
            return plain
        y = plain.y.copy()
        usual = np.where(np.isnan(y), np.nan, rolling_mean(plain, y, FILL_WEEKS, week))
        weeks = _rows(self._longest + 2 * SLACK_DAYS, plain.context) // week + 3
        y[shut] = rolling_last(plain, usual, weeks, week)[shut]
        return plain.replace(y=y)

    def _shut(self, panel: Panel) -> Ints:
        if not len(self.ids) or not (panel.y == 0).any():
            return np.empty(0, dtype=np.int64)
        idle, near = np.flatnonzero(abs(panel.y) <= self._trickles(panel)), (SLACK_DAYS, SLACK_DAYS)
        is_begun = self._covers(panel, idle, near) & self._began_on_time(panel, idle)
        return idle[is_begun | self.take(self.recurs)._covers(panel, idle, near)]

    def ahead(self, history: Panel, origins: Ints) -> Bools:
        """Shape (origins, horizon): the forecast rows on which the series will be closed."""
        context, rows = history.context, origins[:, None] + history.context.leads
        if not len(self.ids):
            return np.zeros(rows.shape, dtype=bool)

        def lately(marks: Bools, days: int) -> Floats:
            return rolling_mean(history, marks * 1.0, _rows(days, context), at=origins)[:, None]

        sells, sure = self._sells(history), self.take(self.recurs)
        is_shut = (lately(sells, IDLE_DAYS) == 0) & (lately(history.y == 0, IDLE_DAYS) > MOSTLY_ZERO)
        is_shut &= self._began_on_time(history, origins[:, None])
        is_shut &= self._covers(history, origins[:, None], (SLACK_DAYS, 0))
        closed = (
            is_shut
            & self._covers(history, rows)
            & (context.leads <= _rows(self._longest + SLACK_DAYS, context))
        )
        # A series that still sells well into its closure has given it up.
        sells &= sure._covers(history, np.arange(history.rows), (-SLACK_DAYS, 0))
        return closed | sure._covers(history, rows) & (lately(sells, self._longest) == 0)

    def _sells(self, panel: Panel) -> Bools:
        return panel.observed & (abs(panel.y) > self._trickles(panel))

    def _began_on_time(self, panel: Panel, rows: Ints) -> Bools:
        """Whether the last sale up to each of `rows` was near the first day of a break."""
        sales = np.where(self._sells(panel) | (panel.position == 0), np.arange(panel.rows), 0)
        first_days = self._replace(last=self.first)
        return first_days._covers(panel, np.maximum.accumulate(sales)[rows], (SLACK_DAYS + 1, SLACK_DAYS))

    @property
    def _longest(self) -> int:
        return int((self.last - self.first).max().clip(0, YEAR_DAYS)) + 1

    def _trickles(self, panel: Panel) -> Floats:
        """By row; NaN in a series with no break."""
        return panel.per_series(self.ids, self.trickle)[panel.series]

    def _covers(self, panel: Panel, rows: Ints, margins: tuple[int, int] = (0, 0)) -> Bools:
        """Marks the `rows` on their series' dates in any year, with so many more days before and after."""
        if not len(self.ids):
            return np.zeros(rows.shape, dtype=bool)
        closed_ids, place = np.unique(self.ids, return_inverse=True)
        days = (self.first - margins[0])[:, None] + np.arange(self._longest + sum(margins))
        inside = np.nonzero(days <= (self.last + margins[1])[:, None])
        table = np.zeros((len(closed_ids), 12 * 31), dtype=bool)
        table[place[inside[0]], _date_in_year(days[inside])] = True
        table[:, LEAP_DAY] |= table[:, LEAP_DAY - 1] & table[:, 2 * 31]
        ids, dates = panel.ids[panel.series[rows]], _date_in_year(panel.clock[rows] // DAY_SECONDS)
        found = np.searchsorted(closed_ids, ids).clip(max=len(closed_ids) - 1)
        return (closed_ids[found] == ids) & table[found, dates]


class _Days(NamedTuple):
    """A panel by the day. A break is given by the open days `before` and `after` it."""

    series: Ints
    date: Ints
    sold: Floats
    zeros: Floats  # their share of the day's rows
    was_repaired: Bools

    @classmethod
    def of(cls, panel: Panel, sells: Bools) -> Self:
        dates = panel.clock // DAY_SECONDS
        starts = np.flatnonzero((np.diff(dates, prepend=0) != 0) | (panel.position == 0))
        sold = np.add.reduceat(np.where(sells, abs(panel.y), 0), starts)
        zeros = np.add.reduceat(panel.y == 0, starts, dtype=float) / np.diff(starts, append=panel.rows)
        estimates = np.logical_or.reduceat(~panel.observed & ~np.isnan(panel.y), starts)
        return cls(panel.series[starts], dates[starts], sold, zeros, estimates)

    def breaks(self) -> tuple[Ints, Ints]:
        before, after = np.flatnonzero(self.sold)[:-1], np.flatnonzero(self.sold)[1:]
        is_long = self.date[after] - self.date[before] > LEAST_DAYS
        is_long &= self.series[before] == self.series[after]
        return before[is_long], after[is_long]

    def are_zeros(self, before: Ints, after: Ints) -> Bools:
        zeros = np.cumsum(self.zeros)
        return zeros[after - 1] - zeros[before] > MOSTLY_ZERO * (after - 1 - before)

    def are_echoed(self, before: Ints, after: Ints) -> Bools:
        """Whether the data begins in the same break a year earlier, or ends in it a year later."""
        own, open_days = self.series[before], np.flatnonzero(self.sold)
        start, end = (np.searchsorted(self.series, own + side) - side for side in (0, 1))
        opened, closed = (
            open_days[np.searchsorted(self.series[open_days], own + side) - side] for side in (0, 1)
        )

        def is_echo(day: Ints, like: Ints, first: Ints, last: Ints) -> Bools:
            is_on_time = abs(abs(self.date[day] - self.date[like]) - YEAR_DAYS) <= SLACK_DAYS
            least = np.maximum(ECHO_DAYS, (after - before) / 2)
            is_within = (last - first >= least) & (last - first <= after - before + SLACK_DAYS)
            return is_on_time & is_within & self.are_zeros(first, last + 1)

        return is_echo(opened, after, start, opened) | is_echo(closed, before, closed, end)

    def were_removed(self, before: Ints, after: Ints) -> Bools:
        """The audit leaves estimates at the start of an outage, and a gap in the data has none."""
        repairs = np.append(0, np.cumsum(self.was_repaired))
        return repairs[after] > repairs[before]

    def are_no_chance(self, before: Ints, after: Ints) -> Bools:
        own, lengths = self.series[before], after - 1 - before
        days, open_days = np.bincount(self.series), np.bincount(self.series, self.sold > 0)
        idle = 1 - open_days[own] / (days - np.bincount(own, lengths, len(days)))[own]
        breaks = np.bincount(own, minlength=len(days))
        is_steady = (open_days >= LEAST_OPEN * days) | (open_days >= LEAST_SEASON * (breaks + 1))
        return is_steady[own] & (idle**lengths < CHANCE)

    def are_abrupt(self, before: Ints, after: Ints) -> Bools:
        own, week = self.series[before, None], np.arange(7)
        usual = np.bincount(self.series, self.sold) / np.bincount(self.series, self.sold > 0).clip(1)
        sides = np.array([before[:, None] - week, after[:, None] + week]).clip(0, len(self.sold) - 1)
        sold = np.where(self.series[sides] == own, self.sold[sides], 0)
        return (sold.sum(axis=2) > ABRUPT * usual[own.T] * (sold > 0).sum(axis=2)).all(axis=0)


def _rows(days: int, context: Context) -> int:
    return max(round(days * DAY_SECONDS / (context.period_seconds or DAY_SECONDS)), 1)


def _date_in_year(days: Ints) -> Ints:
    months = days.astype("M8[D]").astype("M8[M]")
    return 31 * (months.astype(np.int64) % 12) + days - months.astype("M8[D]").astype(np.int64)
