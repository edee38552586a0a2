"""Keeps the forecast of a running total, and its bands, from going back on what it has counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import Panel, totals
from daphne.panel.origins import count_within
from daphne.panel.rolling import latest_finite, shifted

JUDGED_ROWS = 365  # in which a total must have gone only one way


@dataclass(frozen=True)
class Counted:
    """What each origin's total stands at. Arrays have a row per origin."""

    sign: Floats  # -1 for a total that counts down, as costs are booked, and 0 for one that goes both ways
    last: Floats
    terms: Ints  # (origins, horizon) the calendar's restarts since the last reading
    was_reset: Bools  # lately, on a day of its own
    is_summed: bool
    added: Floats  # what each row of the panel added, or NaN at a reset
    periods: Floats  # (origins, horizon) that a forecast adds up, from the last reading or a restart

    def held(self, yhat: Floats) -> Floats:
        """The forecast waits out a dip. Clipping each increment instead would add a bias."""
        if not self.is_summed:
            return yhat
        path = np.hstack([self.last, yhat])
        resets = self.was_reset & totals.is_reset(yhat, np.diff(path, axis=1))
        terms = np.hstack([np.zeros_like(self.last), self.terms + resets.cumsum(axis=1)]) * np.abs(self.sign)
        path *= self.sign
        for term in np.unique(terms):
            path = np.where(terms == term, np.fmax.accumulate(np.where(terms == term, path, np.nan), 1), path)
        return np.where(self.sign == 0, yhat, self.sign * path[:, 1:])

    def bounds(self, yhat: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Drawn in to the last reading until the next restart, unless a reset may come at any time."""
        way = np.where((self.terms == 0) & ~self.was_reset, self.sign, 0)
        low = np.where(way > 0, np.fmax(low, np.minimum(self.last, yhat)), low)
        return low, np.where(way < 0, np.fmin(high, np.maximum(self.last, yhat)), high)


class Counting(NamedTuple):
    restarts: Sequence[int]  # those of `totals.KINDS` that any of the series follows
    is_summed: bool  # members add up increments, so a dip in their forecast is never meant

    @classmethod
    def find(cls, panel: Panel, learned: Bools, is_summed: bool) -> Self | None:
        """None unless increments are summed, or the `learned` rows go back only to start again."""
        panel = panel.replace(y=np.where(learned, panel.y, np.nan))
        kinds = np.unique(totals.restarts(panel)) if is_summed or totals.is_to_date(panel).any() else ()
        counting = cls(tuple(int(kind) for kind in kinds if kind >= 0), is_summed)
        if is_summed:
            return counting
        steps = totals.upright_steps(panel)[1][~counting._turns(panel)]
        return counting if (steps > 0).sum() >= totals.METER_RISES and not (steps < 0).any() else None

    def at(self, panel: Panel, origins: Ints) -> Counted:
        y, turns = np.where(panel.observed, panel.y, np.nan), self._turns(panel)
        steps = np.where(turns, np.nan, y - shifted(panel, y, 1))
        is_reset = totals.is_reset(y, steps)
        rises, falls, resets = (
            count_within(panel, marks, origins, JUDGED_ROWS)[:, None]
            for marks in ((steps > 0) & ~is_reset, (steps < 0) & ~is_reset, is_reset)
        )
        sign = (np.sign(rises) - np.sign(falls)) * (resets * totals.RISES_PER_RESET <= rises + falls)
        last, terms = latest_finite(y)[origins, None], np.cumsum(turns)
        rows = origins[:, None] + panel.context.leads
        since = np.maximum(last, latest_finite(np.where(turns, 0, np.nan))[rows] - 1)
        is_total = np.minimum(rises, falls + resets) * totals.RISES_PER_PLAIN_FALL <= np.maximum(rises, falls)
        periods = np.where(is_total, np.minimum(rows - since, panel.position[rows] + 1), 1)
        added = np.where(turns, y, np.where(is_reset, np.nan, steps))
        return Counted(sign, y[last], terms[rows] - terms[last], resets > 0, self.is_summed, added, periods)

    def _turns(self, panel: Panel) -> Bools:
        turns = np.zeros(panel.rows, dtype=bool)
        for kind in self.restarts:
            turns |= totals.turns(panel, np.full(len(panel.ids), kind))
        return turns
