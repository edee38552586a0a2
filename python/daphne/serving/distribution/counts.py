"""Negative binomial distributions, for small counts and for series that are often zero.

Large or fractional amounts are counted in lots of a sixteenth of a typical sale.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from daphne.arrays import Bools, Floats
from daphne.panel.rolling import or_else, shifted
from daphne.serving.distribution.outlook import Outlook, log_lead, long_window

LOTS_PER_SALE = 16
OFTEN_ZERO = 0.25
RECENT_DECAY = 0.85
UNSEEN_SALES = 0.1  # in a window, so that a sale is never impossible
EXCESS_RANGE = (1e-3, 100.0)
LEAST_MEAN = 1e-12  # as before a launch, or behind a gate
MAX_LOTS = 5_000
PACK_ROWS, PACK_CHANCE = 56, 0.01
DOZEN = 12  # larger sales are often round numbers, so sharing them proves no more
MOST_FLIPS = 0.2  # between zero and not, from one season to the next; of the rarer of the two
SUREST = 0.999


@dataclass(frozen=True)
class NegativeBinomial:
    """Counts of `lot`, with a variance of `mean * (1 + excess)`. Arrays are (origins, horizon)."""

    mean: Floats
    excess: Floats
    lot: Floats  # (origins, 1)
    whole: bool  # amounts are whole numbers
    pack: Floats  # (origins, 1) and then multiples of this

    def take(self, rows: np.ndarray) -> NegativeBinomial:
        return NegativeBinomial(
            self.mean[rows], self.excess[rows], self.lot[rows], self.whole, self.pack[rows]
        )

    def yes_or_no(self, rows: Bools) -> NegativeBinomial:
        """On `rows`, a count that is above zero with a chance of its mean, for values that stop at one."""
        mean = np.where(rows, -np.log1p(-np.minimum(self.mean, SUREST)), self.mean)
        return replace(self, mean=mean, excess=np.where(rows, EXCESS_RANGE[0], self.excess))

    def quantiles(self, probabilities: Floats) -> Floats:
        """Shape (origins, horizon, probabilities), for ascending probabilities."""
        size, odds = (self.mean / self.excess).ravel(), (self.excess / (1 + self.excess)).ravel()
        cells, mass = np.arange(len(size)), np.exp(size * np.log1p(-odds))
        # A quantile is the number of counts whose cumulative chance falls short of its probability.
        passed, below = np.zeros((len(size), len(probabilities) + 1), dtype=np.int16), mass
        is_exact = self.whole and (self.lot == 1).all()
        under, over = (np.full((0, 0) if is_exact else passed.shape, value) for value in (0.0, 1.0))
        for count in range(MAX_LOTS):
            place = cells, np.searchsorted(probabilities, below, side="right")
            passed[place] += 1
            if not is_exact:
                under[place], over[place] = below, np.minimum(over[place], below)
            if not (short := below < probabilities[-1]).any():
                break
            cells, size, odds = cells[short], size[short], odds[short]
            mass = mass[short] * odds * (size + count) / (count + 1)
            below = below[short] + mass
        counts = passed[:, :-1].cumsum(axis=1).astype(float)
        if is_exact:
            return counts.reshape(*self.mean.shape, -1)
        under, over = (
            np.maximum.accumulate(under, 1)[:, :-1],
            np.minimum.accumulate(over[:, ::-1], 1)[:, -2::-1],
        )
        first, last = _amounts(counts)
        lots = (counts > 0) * (first + (last - first) * (probabilities - under) / (over - under + 1e-300))
        amounts = lots.reshape(*self.mean.shape, -1) * self.lot[..., None]
        if not self.whole:
            return amounts
        pack = self.pack[..., None]
        return np.where(amounts > 0, pack * np.maximum(np.ceil(amounts / pack - 0.5), 1), 0)

    def chance_up_to(self, limit: Floats | float) -> Floats:
        from scipy.special import betainc

        if self.whole:
            packs = np.floor(limit / self.pack)
            limit = self.pack * np.where(packs == 0, 0, packs + 0.5)
        lots = np.clip(limit / self.lot, -1, 1e15)
        counts = np.maximum(np.ceil(lots - 0.5), 1)
        under, over = (
            betainc(self.mean / self.excess, counts + more, 1 / (1 + self.excess)) for more in (0, 1)
        )
        first, last = _amounts(counts)
        return np.where(lots < 0, 0, under + (over - under) * (lots - first) / (last - first))


def _amounts(counts: Floats) -> tuple[Floats, Floats]:
    """The range, in lots, over which a count's chance is spread. Any sale at all counts as one or more."""
    return np.where(counts > 1, counts - 0.5, 0), counts + 0.5


@dataclass(frozen=True)
class Demand:
    """What the recent rows say of each origin's series. Amounts are in lots."""

    countable: Bools  # never negative, and in small whole numbers or often zero
    zeros: Floats  # the share of them
    lot: Floats  # (origins, 1)
    whole: bool
    pack: Floats  # (origins, 1)
    means: dict[str, Floats]  # guesses at the mean
    features: dict[str, Floats]  # of the excess variance; `log_mean` joins them once the mean is known

    @classmethod
    def of(cls, outlook: Outlook, whole: bool) -> Demand:
        panel, y = outlook.ungated, outlook.ungated.y

        def share(marks: Bools) -> Floats:
            return or_else(outlook.trailing(np.where(np.isnan(y), np.nan, marks)), 1)

        yhat, zeros = np.maximum(outlook.yhat, 0), share(y == 0)
        sale = or_else(outlook.trailing(np.where(y > 0, y, np.nan)), or_else(outlook.scales, 1))
        lot = np.maximum(sale, yhat.max(axis=1)) / LOTS_PER_SALE
        pack = _pack(outlook) if whole else np.ones((len(lot), 1))
        lot = pack * np.maximum(lot[:, None] // pack, 1) if whole else lot[:, None]
        small = whole & (lot == pack)[:, 0] & (share(y != np.floor(y)) < 1e-9)
        countable = (share(y < 0) < 1e-9) & (small | (zeros >= OFTEN_ZERO) & ~_keep_hours(outlook, zeros))
        usual, recent, square = (
            np.maximum(or_else(outlook.trailing(values, decay=decay), 0), 0)[:, None] / lot
            for values, decay in ((y, 1), (y, RECENT_DECAY), (y**2, 1))
        )
        rows = np.minimum(panel.position[outlook.origins] + 1, long_window(panel.context))[:, None]
        unseen = UNSEEN_SALES / rows
        features = {
            "constant": np.ones(1),
            "log_level": np.log(usual + unseen),
            "log_dispersion": np.log(np.maximum(square / lot / (usual + unseen) - usual, 0) + 1),
            "lead": log_lead(panel.context),
        }
        means = {"forecast": yhat / lot, "recent": recent, "usual": usual, "unseen": unseen}
        return cls(countable, zeros, lot, whole, pack, means, features)

    def take(self, rows: np.ndarray) -> Demand:
        means, features = (
            {name: values[rows] if values.ndim > 1 else values for name, values in part.items()}
            for part in (self.means, self.features)
        )
        return Demand(
            self.countable[rows],
            self.zeros[rows],
            self.lot[rows],
            self.whole,
            self.pack[rows],
            means,
            features,
        )


def _keep_hours(outlook: Outlook, zeros: Floats) -> Bools:
    """Marks the origins whose `zeros` come at the same points of each season, as nights do."""
    panel = outlook.ungated
    before = shifted(panel, panel.y, panel.context.season)
    flips = outlook.trailing(np.where(np.isnan(panel.y + before), np.nan, (panel.y == 0) != (before == 0)))
    return (panel.context.season > 1) & (flips < MOST_FLIPS * np.minimum(zeros, 1 - zeros))


def _pack(outlook: Outlook) -> Floats:
    """The greatest common divisor of the recent sales, where they are too many to share it by chance."""
    recent = outlook.ungated.lag(outlook.ungated.y, outlook.origins[:, None], np.arange(PACK_ROWS))
    sales = np.where((recent > 0) & (recent < 2**53), np.ceil(recent), 0).astype(np.int64)
    divisor = np.maximum(np.gcd.reduce(sales, axis=1, keepdims=True), 1)
    # The first sale only proposes it.
    is_sure = ((sales > 0).sum(axis=1, keepdims=True) - 1) * np.log(divisor.clip(max=DOZEN)) > -np.log(
        PACK_CHANCE
    )
    return np.where(is_sure, divisor, 1.0)


@dataclass(frozen=True)
class Counts:
    """The fitted link from `Demand` to a distribution."""

    least_zeros: float  # series with a smaller share of zeros keep the ordinary bands
    means: dict[str, float]  # weights
    slopes: dict[str, float]  # of the log excess variance

    def suits(self, demand: Demand) -> Bools:
        return demand.countable & (demand.zeros >= self.least_zeros)

    def distribution(self, demand: Demand) -> NegativeBinomial:
        mean = np.asarray(sum(weight * demand.means[name] for name, weight in self.means.items()))
        features = demand.features | {"log_mean": np.log(mean)}
        excess = sum(slope * features[name] for name, slope in self.slopes.items())
        return NegativeBinomial(
            mean, np.exp(np.clip(excess, *np.log(EXCESS_RANGE))), demand.lot, demand.whole, demand.pack
        )
