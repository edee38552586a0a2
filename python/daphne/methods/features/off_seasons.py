"""Seasonal items in months or quarters, which sell nothing for part of each year.

Their zeros rule out logarithms, and their swing hides their growth. So the forecasters get the level alone.
"""

from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import Panel
from daphne.panel.origins import count_so_far, count_within
from daphne.panel.rolling import rolling_mean

# Sparse demand has idle months by chance. So there must be one run of them, with so many zeros in all...
LEAST_YEARS, LEAST_ZEROS = 2, 4
# ...and this share of the year must be in season, with at most this share of zeros...
LEAST_SEASON, STRAY_ZEROS = 0.25, 0.1
# ...or this share, if shuffled zeros would fill those months with less than this chance.
MOST_STRAY_ZEROS, CHANCE = 0.25, 1e-5
BUSY_SHARE = 0.4  # of the best period's sales; a quieter one says little of the level
SURE_UNITS = 10  # a busy period that sells so many is zero only for want of stock
# In seasons' worth of sales: an item that has missed the first may be gone, and after the second it is.
DOUBTFUL_MISSED, MOST_MISSED = 0.25, 1.25
SALES_TO_END = 2  # in a row, in what was the off-season
# A year's weight against the next one's, for a peak of so many units. Small counts need every year.
YEAR_DECAYS, PEAKS = (1.0, 0.5), (10, 100)
SWEEPS = 4
# The shapes of like items count for so many sales. They are alike from this cosine on.
PRIOR_SALES, ALIKE, MOST_PEERS = 200, 0.85, 200
LATEST_SEASONS = 0.02  # a decay that leaves little but the last two
# Growth is learned from so many seasons before the last, and goes on for so many after it.
FITTED_SEASONS, GROWING_SEASONS = 3, 2
SEASON_LUCK, MOST_GROWTH = 0.15, 0.3  # in logs


class Absence(NamedTuple):
    """What it means, at each origin, that an item has not sold lately."""

    is_gone: Bools
    at_stake: Floats  # (origins, horizon) its usual sales, if it may as well be out of stock as gone; else 0


class OffSeasons(NamedTuple):
    ids: Ints
    shapes: Floats  # (series, periods of the year) the usual sales, and zero in the off-season
    launches: Ints  # the period of each one's first sale
    ends: Ints  # its last period in training
    growth: Floats  # in logs, from one season to the next

    @classmethod
    def find(cls, train: Panel, year: int) -> Self:
        """`year` has so many rows; 1 for weekly and finer data, whose closures are found by date."""
        is_zero, is_sale = train.observed & (train.y == 0), train.observed & (train.y > 0)
        none = cls(train.ids[:0], np.empty((0, year)), train.period[:0], train.period[:0], np.empty(0))
        if year == 1 or not is_zero.any():
            return none
        sales = count_so_far(train, is_sale)
        is_seen = train.observed & (sales > 0)
        zeros, seen, sold, padding = (
            _by_period(train, each, year)
            for each in (is_zero & is_seen, is_seen, np.where(is_sale, train.y, 0), is_zero & ~is_seen)
        )
        # The zeros before a first season are an off-season too, once that season has come again.
        has_returned = (seen - zeros).max(axis=1, keepdims=True) >= LEAST_YEARS
        idle = (zeros == seen) & (seen + has_returned * padding.clip(max=1) >= LEAST_YEARS)
        shapes = sold / np.maximum(seen - zeros, 1)
        # A season that a good seller missed altogether is no sign of sparse demand.
        missed = _by_period(train, is_zero & is_seen & _in_idle_year(train, is_sale, year), year) * ~idle
        missed *= has_returned & (shapes.max(axis=1, keepdims=True) >= SURE_UNITS)
        kept = _are_off_seasons(idle, zeros - missed, seen - missed) & (seen + idle > 0).all(axis=1)
        if not kept.any():
            return none
        launches = train.period[is_sale & (sales == 1) & kept[train.series]]
        shapes, ends = shapes[kept], train.period[train.offsets[1:] - 1][kept]
        rough = cls(train.ids[kept], shapes, launches, ends, np.zeros(len(ends)))
        return rough._fitted(train.take(kept[train.series]))

    def _fitted(self, train: Panel) -> Self:
        """Each value is its season's level times its period's shape, and later seasons weigh more."""
        age, y = -self._seasons(train), self._sound(train)
        cells = train.series * (ages := age.max() + 1) + age
        decays = np.interp(self.shapes.max(axis=1), PEAKS, YEAR_DECAYS)
        weights, y = (
            (train.observed & np.isfinite(y)) * decays[train.series] ** age,
            np.nan_to_num(y).clip(min=0),
        )
        sales, fitted = weights * y, self
        for _ in range(SWEEPS):
            seen = np.bincount(cells, weights * fitted._usual(train), len(self.ids) * ages)
            levels = np.bincount(cells, sales, len(seen)) / np.where(seen > 0, seen, 1)
            sold, usual = (_by_period(train, each, self.year) for each in (sales, weights * levels[cells]))
            fitted = self._replace(shapes=np.divide(sold, usual, out=self.shapes.copy(), where=usual > 0))
        unweighted = seen.reshape(-1, ages) / decays[:, None] ** np.arange(ages)
        growth = _growth(levels.reshape(-1, ages), unweighted, fitted.shapes.sum(axis=1))
        are_counts = np.bincount(train.series, y % 1) == 0
        return fitted._replace(shapes=_pooled(fitted.shapes, sold.sum(axis=1), are_counts), growth=growth)

    @property
    def year(self) -> int:
        return self.shapes.shape[1]

    @property
    def memory(self) -> int:
        return 2 * self.year if len(self.ids) else 0

    def levels(self, panel: Panel) -> Panel:
        """Each such item as though it were always at its peak. A quiet period has the last year's level."""
        if not len(self.ids):
            return panel
        y, shares = self._sound(panel), self._shares(panel)
        sold, usual = (
            rolling_mean(panel, np.where(np.isnan(y * shares), np.nan, each), self.year)
            for each in (y, shares)
        )
        is_told = (self._usual(panel) >= BUSY_SHARE * self._peaks(panel)) & np.isfinite(y)
        # After a missed season, the last year holds only the few sales at the end of the one before.
        is_known = count_within(panel, is_told, np.arange(panel.rows), self.year) > 0
        with np.errstate(all="ignore"):
            levels = np.where(is_told, y / shares, np.where(is_known, sold / usual, np.nan))
        is_other = np.isnan(shares)
        return panel.replace(
            y=np.where(is_other, panel.y, levels), observed=panel.observed & (is_told | is_other)
        )

    def restored(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        """A period of the off-season that sold when it last came is expected to sell as much again.

        If its latest periods have all sold, it is over.
        """
        if not len(self.ids):
            return forecast
        shares, leads = self._shares(history), history.context.leads
        last_year, were = (
            history.lag(each, origins[:, None], np.arange(self.year)) for each in (history.y, shares)
        )
        latest = np.where((were == 0) & (np.cumsum(were == 0, axis=1) <= SALES_TO_END), last_year, 0)
        sells_on = ((latest > 0).sum(axis=1) == SALES_TO_END) * np.nansum(latest, axis=1) / SALES_TO_END
        off = np.fmax(last_year[:, -leads % self.year], sells_on[:, None])
        ahead = shares[origins[:, None] + leads]
        own = np.where(ahead == 0, off, forecast * ahead) * ~self.absence(history, origins).is_gone[:, None]
        return np.where(np.isnan(ahead), forecast, own)

    def absence(self, history: Panel, origins: Ints) -> Absence:
        """A good seller is judged by the sales that it has missed, and any other is gone after a year."""
        usual = self._usual(history)
        y, due = (history.lag(each, origins[:, None], np.arange(self.memory)) for each in (history.y, usual))
        is_idle = np.cumsum(y != 0, axis=1) == 0
        missed = np.nansum(due * is_idle, axis=1) / due[:, : self.year].sum(axis=1)
        is_good = self._peaks(history)[origins] >= SURE_UNITS
        is_doubtful = is_good & (missed >= DOUBTFUL_MISSED) & ~is_idle.all(axis=1)
        return Absence(
            np.where(is_good, missed >= MOST_MISSED, is_idle[:, : self.year].all(axis=1)),
            np.where(is_doubtful[:, None], usual[origins[:, None] + history.context.leads], 0),
        )

    def stock_outs(self, panel: Panel) -> Bools:
        """Marks the runs of zeros that begin on a season's way up or at its height. It may well end early."""
        usual, peaks, rows = self._usual(panel), self._peaks(panel), np.arange(panel.rows)
        is_busy, is_sure = usual >= BUSY_SHARE * peaks, usual >= SURE_UNITS
        is_start = is_busy & is_sure | (usual > np.roll(usual, 1)) | (panel.position == 0)
        since_start = rows - np.maximum.accumulate(rows * is_start) + 1
        is_unsold = count_within(panel, panel.y > 0, rows, since_start) == 0
        return (panel.y == 0) & is_unsold & (is_busy | is_sure) & (peaks >= SURE_UNITS)

    def _sound(self, panel: Panel) -> Floats:
        """The target without its stock-outs, and its zeros before a launch."""
        is_before = panel.period < panel.per_series(self.ids, self.launches * 1.0)[panel.series]
        return np.where(self.stock_outs(panel) | (panel.y == 0) & is_before, np.nan, panel.y)

    def _shares(self, panel: Panel) -> Floats:
        """Each row's expected share of the last season's peak."""
        growth = panel.per_series(self.ids, self.growth)[panel.series]
        seasons = self._seasons(panel).clip(-FITTED_SEASONS, GROWING_SEASONS)
        return self._usual(panel) / self._peaks(panel) * np.exp(growth * seasons)

    def _seasons(self, panel: Panel) -> Ints:
        """By row, counted from the last one of training."""
        return (panel.period - self._openings(panel)) // self.year

    def _openings(self, panel: Panel) -> Ints:
        """By row, the first period of the last season of training."""
        opening = ((self.shapes > 0) & (np.roll(self.shapes, 1, axis=1) == 0)).argmax(axis=1)
        opened = np.nan_to_num(panel.per_series(self.ids, self.ends - (self.ends - opening) % self.year))
        return opened.astype(int)[panel.series]

    def _usual(self, panel: Panel) -> Floats:
        """By row; NaN in a series with no off-season."""
        return panel.per_series(self.ids, self.shapes)[panel.series, panel.period % self.year]

    def _peaks(self, panel: Panel) -> Floats:
        return panel.per_series(self.ids, self.shapes.max(axis=1))[panel.series]


def _pooled(shapes: Floats, sold: Floats, are_counts: Bools) -> Floats:
    """A few dozen sales are a rough shape, so each is drawn towards those of the items that are like it."""
    units = shapes / np.linalg.norm(shapes, axis=1, keepdims=True)
    peers = units[:: -(-len(units) // MOST_PEERS)]
    usual = (units @ peers.T > ALIKE) @ peers * (shapes > 0) + 1e-9 * units
    usual *= (shapes.sum(axis=1) / usual.sum(axis=1))[:, None]
    return shapes + (usual - shapes) * (are_counts * PRIOR_SALES / (PRIOR_SALES + sold))[:, None]


def _growth(levels: Floats, usual: Floats, totals: Floats) -> Floats:
    """From (series, age) levels of seasons, each seen on periods that bring so much of the `totals`."""
    ages, logs = np.arange(levels.shape[1]), np.log(np.where(levels > 0, levels, 1))
    # A season has its own luck, and that of small counts.
    weights = (levels > 0) * (ages <= FITTED_SEASONS) * usual / (SEASON_LUCK**2 * totals[:, None] + 1)
    (slope, precision), (lately, _) = (_slope(logs, weights * decay**ages) for decay in (1, LATEST_SEASONS))
    # Growth that has stopped, as after a launch or a step, must not go on.
    slope = np.clip(
        slope * slope**2 / (slope**2 + 1 / precision), np.minimum(lately, 0), np.maximum(lately, 0)
    )
    return slope.clip(-MOST_GROWTH, MOST_GROWTH)


def _slope(logs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Of a weighted line through each row, which runs back in time; and its precision."""
    ages = np.arange(logs.shape[1])
    apart = ages - (weights @ ages / (weights.sum(axis=1) + 1e-12))[:, None]
    precision = (weights * apart**2).sum(axis=1) + 1e-12
    return -(weights * apart * logs).sum(axis=1) / precision, precision


def _in_idle_year(panel: Panel, is_sale: Bools, year: int) -> Bools:
    """Marks the rows of each run of a year or more with no sale."""
    runs = np.cumsum(is_sale | (panel.position == 0))
    return np.bincount(runs, ~is_sale)[runs] >= year


def _by_period(panel: Panel, values: Floats | Bools, year: int) -> Floats:
    """Shape (series, periods of the year): the sums."""
    cells = panel.series * year + panel.period % year
    return np.bincount(cells, values, len(panel.ids) * year).reshape(-1, year).astype(float)


def _are_off_seasons(idle: Bools, zeros: Floats, seen: Floats) -> Bools:
    inside, stray, in_season = (
        (each * part).sum(axis=1) for each, part in ((zeros, idle), (zeros, ~idle), (seen, ~idle))
    )
    is_one_run = (idle & ~np.roll(idle, 1, axis=1)).sum(axis=1) == 1
    if not (is_possible := is_one_run & (inside >= LEAST_ZEROS)).any():
        return np.asarray(is_possible)
    from scipy.special import binom  # slow to load, in each worker

    is_plain = ((~idle).mean(axis=1) >= LEAST_SEASON) & (stray <= STRAY_ZEROS * in_season)
    is_no_chance = binom(inside + stray, inside) < CHANCE * binom(inside + in_season, inside)
    return np.asarray(is_possible & (is_plain | is_no_chance & (stray <= MOST_STRAY_ZEROS * in_season)))
