"""Forecasters for demand that is often zero. Each forecasts a flat mean rate."""

from typing import ClassVar

import numpy as np

from daphne import _core
from daphne.arrays import Bools
from daphne.methods.local.windowed import Modelled
from daphne.panel import Context, Panel

# A mean interval of 1.32 periods, where Syntetos, Boylan and Croston (2005) draw the line.
ZERO_SHARE = 1 - 1 / 1.32
SERIES_SHARE = 0.1
MOST_RETURNS = 0.25  # of what was sold


def is_demand(data: Panel) -> Bools:
    """Marks the series that are never negative, or only by some returns."""
    sold, returned = (np.bincount(data.series, np.fmax(sign * data.y, 0), len(data.ids)) for sign in (1, -1))
    return returned <= MOST_RETURNS * sold


def zeros_are_common(data: Panel) -> bool:
    zeros = np.bincount(data.series, data.y == 0, len(data.ids))
    values = np.bincount(data.series, np.isfinite(data.y), len(data.ids))
    return bool(np.mean(zeros > ZERO_SHARE * values) >= SERIES_SHARE)


class Intermittent(Modelled):
    """Base of the methods that a search tries only where zeros are common."""

    cost: ClassVar[float] = 0.1
    keeps_shape: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.check_settings()

    def applies(self, data: Panel) -> bool:
        return zeros_are_common(data)

    def seasons(self, context: Context) -> list[int]:
        return []


class Croston(Intermittent, name="croston"):
    """The smoothed size of a demand over the smoothed interval between demands.

    Both start from their means over the window, not from their first values.
    """

    source: ClassVar[str] = "Croston (1972)"

    alpha: float = 0.1

    def model(self, context: Context) -> _core.LocalModel:
        return _core.LocalModel.croston(self.alpha, False)


class SBA(Croston, name="sba"):
    """Croston's method with its upward bias taken out."""

    source: ClassVar[str] = "Syntetos and Boylan (2005)"

    def model(self, context: Context) -> _core.LocalModel:
        return _core.LocalModel.croston(self.alpha, True)


class TSB(Intermittent, name="tsb"):
    """The smoothed size of a demand times its smoothed chance, which fades when demand stops.

    Both start from their means over the window. `alpha` smooths the size and `beta` the chance.
    """

    source: ClassVar[str] = "Teunter, Syntetos and Babai (2011)"

    alpha: float = 0.1
    beta: float = 0.05

    def model(self, context: Context) -> _core.LocalModel:
        return _core.LocalModel.tsb(self.alpha, self.beta)


class ADIDA(Intermittent, name="adida"):
    """Simple smoothing of buckets as long as the mean interval between demands.

    The rate is the best of eight from 0.02 to 0.3, chosen at each origin.
    """

    source: ClassVar[str] = "Nikolopoulos and others (2011)"

    def model(self, context: Context) -> _core.LocalModel:
        return _core.LocalModel.aggregated(False)


class IMAPA(Intermittent, name="imapa"):
    """The mean of ADIDA forecasts over bucket lengths up to the mean interval between demands.

    It uses simple smoothing at every length, and 24 lengths at most.
    """

    source: ClassVar[str] = "Petropoulos and Kourentzes (2015)"
    cost: ClassVar[float] = 0.2

    def model(self, context: Context) -> _core.LocalModel:
        return _core.LocalModel.aggregated(True)
