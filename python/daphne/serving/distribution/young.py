"""The width of an error for a series of a few values, whose simple forecast errs unlike the model's."""

from dataclasses import dataclass

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import Panel
from daphne.panel.rolling import or_else

PRIOR_STEPS = 2.0  # the other series' pace counts as so many of a young one's own changes
SIZES = (0.5, 4.0)  # how far a change is taken to shrink or grow with the forecast


@dataclass(frozen=True)
class Young:
    pace: float  # the usual change from one period to the next, as a share of a series' size
    by_age: Floats  # factors for series of 1, 2 and more rows, up to the last that gets the simple forecast
    reaches: Floats  # (horizon,) of the 80% band on either side, in `units`
    lasting: float = 0.0  # the share of the errors' variance that all leads have in common

    def holds(self, panel: Panel, origins: Ints) -> Bools:
        return panel.position[origins] < len(self.by_age)

    def units(self, panel: Panel, origins: Ints, yhat: Floats) -> Floats:
        """Each origin's typical change at the size of its forecasts. Few changes lean on the `pace`."""
        changes, count, size = changes_and_size(panel, origins, len(self.by_age))
        typical = (
            self.by_age[panel.position[origins]]
            * (changes + PRIOR_STEPS * self.pace * size)
            / (count + PRIOR_STEPS)
        )
        return typical[:, None] * (np.abs(yhat) / np.where(size > 0, size, 1)[:, None]).clip(*SIZES)


def changes_and_size(panel: Panel, origins: Ints, rows: int) -> tuple[Floats, Ints, Floats]:
    """Over the `rows` up to each origin: the sum and the number of absolute changes, and the mean size."""
    values = panel.lag(np.where(panel.observed, panel.y, np.nan), origins[:, None], np.arange(rows))
    changes, seen = np.abs(np.diff(values)), np.maximum(np.isfinite(values).sum(axis=1), 1)
    size = or_else(np.abs(values), 0).sum(axis=1) / seen
    return np.nansum(changes, axis=1), np.isfinite(changes).sum(axis=1), size
