"""Draws each side of a band towards the members' own, which know what the hour or a covariate portends."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from daphne.arrays import Floats
from daphne.methods.forecast import Forecast
from daphne.panel.rolling import or_else

MOST_APART = 5.0  # times, that the members' band counts as wider or narrower. Stored models depend on it.


@dataclass(frozen=True)
class OwnBands:
    share: float  # of the way from the calibrated band to the members', in logs
    stretch: float  # of the members' band, which may be too sure of itself

    def factors(self, spread: Floats, calibrated: Floats, is_mean: bool) -> Floats:
        """For the widths below and above. All are (origins, horizon, 2), and about the 80% band."""
        with np.errstate(all="ignore"):
            ratio = or_else(self.stretch * spread / calibrated, 1).clip(1 / MOST_APART, MOST_APART)
        # A skew would move the mean away from the forecast.
        return (ratio.mean(axis=2, keepdims=True) if is_mean else ratio) ** self.share


def own_spread(forecasts: Sequence[Forecast], shares: Floats) -> Floats:
    """The weighted mean of `Forecast.spread`, over the members that have one."""
    sums, weights = np.zeros((2, *forecasts[0].point.shape, 2))
    for forecast, share in zip(forecasts, shares, strict=True):
        if (spread := forecast.spread()) is not None:
            is_known = np.isfinite(spread).all(axis=2, keepdims=True)
            sums += share * np.where(is_known, spread, 0)
            weights += share * is_known
    return sums / np.where(weights > 0, weights, np.nan)
