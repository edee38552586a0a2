"""Widens or narrows bands by how large the model's latest errors were, against what the bands expected."""

from dataclasses import dataclass

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.panel import Panel
from daphne.serving.distribution.marginals import on_side

LARGEST_SURPRISE = 3.0  # so that one spike does not decide. Stored models depend on it.


@dataclass(frozen=True)
class Following:
    """A surprise is the root of an error over its width, scaled to a mean of 1 in calibration.

    A tally is a weighted sum of surprises, and the sum of their weights.
    """

    usual: float  # that root's mean
    lookbacks: tuple[int, ...]  # periods before an origin from which forecasts are judged
    decay: float  # of a surprise's weight, per period
    prior: float  # the weight of no surprise at all
    strength: float  # 1 would follow the errors in full
    luck: float  # a change in the log of the errors that is as likely chance, and is half followed
    carried: Floats  # (training series, 2) the tallies at the end of calibration
    carried_at: Ints  # (training series,) the period of that end

    def surprises(self, errors: Floats) -> Floats:
        return np.minimum(np.sqrt(np.abs(errors)) / self.usual, LARGEST_SURPRISE)

    def tallies(
        self, panel: Panel, earlier: Ints, errors: Floats, widths: Floats, origins: Ints, now: Floats
    ) -> Floats:
        """Shape (origins, 2). `errors` and `widths` are of `earlier`, and `now` of `origins`."""
        order, surprises = np.argsort(earlier), self.surprises(errors / on_side(errors, widths))
        stakes, logs = stakes_of(widths) * np.isfinite(errors), np.log(widths.mean(axis=(1, 2)))
        ages = np.array(self.lookbacks)[:, None] - panel.context.leads
        # A period that several of the forecasts cover counts once.
        covers = np.bincount(ages[ages >= 0], minlength=1).clip(1)[ages.clip(0)]
        sums, weights, grown = np.zeros((3, len(origins)))
        log_now = np.log(now.mean(axis=(1, 2)))
        for back, recency in zip(
            self.lookbacks, (ages >= 0) * self.decay ** ages.clip(0) / covers, strict=True
        ):
            at = order[np.searchsorted(earlier, origins - back, sorter=order).clip(max=len(order) - 1)]
            found = (earlier[at] == origins - back) & (panel.position[origins] >= back)
            weight = stakes[at] * recency * found[:, None]
            sums += np.nansum(weight * surprises[at], axis=1)
            weights += weight.sum(axis=1)
            grown += weight.sum(axis=1) * (log_now - logs[at])
        # A shock that has already widened the bands must not widen them twice.
        allowed_for = np.exp(np.maximum(grown, 0) / (weights + 1e-300) / 2)
        return np.column_stack([np.maximum(sums / allowed_for, np.minimum(sums, weights)), weights])

    def log_factor(self, tallies: Floats | float, ids: Ints, periods: Ints) -> Floats:
        age = periods - self.carried_at[ids]
        faded = np.where((ids >= 0) & (age >= 0), self.decay ** np.maximum(age, 0), 0)
        sums, weights = (tallies + self.carried[ids] * faded[:, None]).T
        change = 2 * np.log((sums + self.prior) / (weights + self.prior))
        return self.strength * change**3 / (change**2 + self.luck**2)


def stakes_of(widths: Floats) -> Floats:
    """How much each lead's surprise counts. A sure value, such as zero at night, says little of the rest."""
    return np.minimum(widths.mean(axis=2) / widths.mean(axis=(1, 2))[:, None], 1)
