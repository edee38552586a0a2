"""Keeps the distribution of a running total from going back on what it has counted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import Panel, totals
from daphne.panel.rolling import shifted
from daphne.serving.distribution.outlook import ROUNDING, Outlook

RUNNING_RISES = 60  # with no fall, make a running total


@dataclass(frozen=True)
class Counting:
    sign: int  # -1 for a total that counts down from zero, as costs are booked
    restarts: tuple[int, ...]  # the kinds of `totals.RESTARTS` that any of the series follows

    @classmethod
    def fit(cls, panel: Panel, seen: Ints) -> Self | None:
        """None unless the target, in the rows `seen`, goes back only when a total to date starts again."""
        y = np.full(panel.rows, np.nan)
        y[seen] = panel.y[seen]
        panel, sign = panel.replace(y=y), 1 if (y > 0).any() else -1
        kinds = np.unique(totals.restarts(panel)) if totals.is_to_date(panel).any() else ()
        counting = cls(sign, tuple(int(kind) for kind in kinds if kind >= 0))
        steps = counting._steps(panel, counting._turns(panel))
        return counting if (steps > 0).sum() >= RUNNING_RISES and not (steps < 0).any() else None

    def bounds(self, outlook: Outlook, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Drawn in to the last value until the next restart, unless the series has lately gone back."""
        panel, origins = outlook.ungated, outlook.origins[:, None]
        turns, last = self._turns(panel), origins - outlook.staleness[:, None]
        has_fallen = outlook.trailing((self._steps(panel, turns) < 0) * 1.0)[:, None] > ROUNDING
        terms = np.cumsum(turns)
        holds = (terms[origins + panel.context.leads] == terms[last]) & ~has_fallen
        counted = np.where(holds, np.minimum(self.sign * panel.y[last], self.sign * outlook.yhat), np.nan)
        return (np.fmax(low, counted), high) if self.sign > 0 else (low, np.fmin(high, -counted))

    def _turns(self, panel: Panel) -> Bools:
        turns = np.zeros(panel.rows, dtype=bool)
        for kind in self.restarts:
            turns |= totals.turns(panel, np.full(len(panel.ids), kind))
        return turns

    def _steps(self, panel: Panel, turns: Bools) -> Floats:
        return np.where(turns, np.nan, self.sign * (panel.y - shifted(panel, panel.y, 1)))
