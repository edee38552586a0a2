"""Ways to cut the rows before the holdout into validation windows."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from daphne.errors import DataError

MIN_TRAIN = 4
WINDOW_SHARE = 0.17
# Fits on under this share of the rows say little of the final one, and would size its bands too wide.
LEAST_FIT_SHARE = 0.6
LONG_SERIES = 3_000


class Window(NamedTuple):
    """Positions on the time axis of a typical series, whose first row is 0."""

    cut: int  # training ends before this row
    last_origin: int  # origins run from `cut - 1` to here
    stop: int  # rows from here on are not scored
    trains_after: bool = False  # rows from `stop` to the holdout are trained on too
    step: int | None = None


@dataclass(frozen=True)
class RollingOrigin:
    """`windows` stretches of `size` rows with origins `step` apart, each fitted on the rows before it."""

    windows: int | None = None
    size: int | None = None
    step: int | None = None

    def split(self, length: int, gap: int, horizon: int) -> list[Window]:
        """Newest first."""
        for name, value in vars(self).items():
            if value is not None and (not isinstance(value, int) or value < 1):
                raise DataError(f"RollingOrigin's {name} must be a whole number from 1 up, not {value!r}.")
        count = self.windows or (2 if length >= LONG_SERIES else 3)
        least = min(MIN_TRAIN, length - gap - 1)
        earliest = max(least, round(0.4 * length))
        end = length - gap - horizon + 1
        if end - earliest < count or end < LEAST_FIT_SHARE * length:
            # Too few rows for whole horizons: score the leads that fit.
            end, earliest = length - gap, max(least, length // 2)
        size = self.size or max(round(WINDOW_SHARE * length * min(2 / count, 1)), 1)
        start = max(end - count * size, least if self.size else earliest)
        cuts = np.unique(np.linspace(min(start, end - 1), end, count + 1).round().astype(int)).tolist()
        return [Window(cut, after - 2, length, step=self.step) for cut, after in pairwise(cuts)][::-1]


@dataclass(frozen=True)
class Split:
    """One fit on the first `train` share of the rows, scored on the rest, as in the paper's 70/30 split."""

    train: float = 0.7

    def split(self, length: int, gap: int, horizon: int) -> list[Window]:
        if not 0 < self.train < 1:
            raise DataError(f"Split's train must lie between 0 and 1, not {self.train!r}.")
        cut = round(self.train * length)
        return [Window(cut, max(length - gap - horizon - 1, cut - 1), length)]


@dataclass(frozen=True)
class KFold:
    """The paper's k-fold validation. It trains on later rows too, so its scores flatter a chain."""

    folds: int = 10

    def split(self, length: int, gap: int, horizon: int) -> list[Window]:
        if not isinstance(self.folds, int) or not 2 <= self.folds <= length // (gap + 2):
            raise DataError(
                f"KFold's folds must be from 2 to {length // (gap + 2)} here, not {self.folds!r}."
            )
        cuts = np.linspace(0, length, self.folds + 1).round().astype(int).tolist()
        return [Window(cut, stop - gap - 2, stop, trains_after=True) for cut, stop in pairwise(cuts)][::-1]


Splitter = RollingOrigin | Split | KFold
