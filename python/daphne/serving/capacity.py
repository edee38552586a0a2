"""Ceilings that differ by series or in time, such as each hotel's rooms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.limits import LEAST_VISITS
from daphne.panel.origins import count_within

JUDGED_ROWS, JUDGED_FINE_ROWS = 400, 2400  # up to an origin, none of which may pass a ceiling
PILE_UP = 3  # times as often as the next value
CHUNK = 1024  # origins at a time, to bound memory


class Capacity(NamedTuple):
    columns: Sequence[int]  # the known covariates that the target reaches and never passes
    is_own: bool  # many series rest at a greatest value of their own

    @staticmethod
    def memory(context: Context) -> int:
        return JUDGED_FINE_ROWS if 0 < (context.period_seconds or 0) < DAY_SECONDS else JUDGED_ROWS

    def at(self, panel: Panel, origins: Ints) -> Floats:
        """Shape (origins, horizon); infinite where there is none."""
        rows, y = origins[:, None] + panel.context.leads, np.where(panel.observed, panel.y, np.nan)
        ceilings, judged = np.full(rows.shape, np.inf), self.memory(panel.context)
        for limits in panel.known.T[list(self.columns)]:
            is_kept = count_within(panel, y > limits, origins, judged) == 0
            ceilings = np.fmin(ceilings, np.where(is_kept[:, None], limits[rows].clip(min=0), np.inf))
        for at in range(0, len(origins) * self.is_own, CHUNK):
            recent = panel.lag(y, origins[at : at + CHUNK, None], np.arange(judged))
            is_top = recent == (top := np.fmax.reduce(recent, axis=1, keepdims=True))
            visits = (is_top[:, :-1] & ~is_top[:, 1:]).sum(axis=1, keepdims=True)
            is_next = recent == np.fmax.reduce(np.where(is_top, np.nan, recent), axis=1, keepdims=True)
            is_piled = is_top.sum(axis=1, keepdims=True) >= PILE_UP * is_next.sum(axis=1, keepdims=True)
            ceilings[at : at + CHUNK] = np.where((visits >= LEAST_VISITS) & is_piled & (top > 1), top, np.inf)
        return ceilings

    def note(self, context: Context) -> str:
        limits = [repr(context.known[at].name) for at in self.columns] or ["a greatest value of each series"]
        return (
            f"The target often rests at {' or '.join(limits)} and never passes it, so neither do forecasts; "
            "bounds=(None, None) lifts that."
        )
