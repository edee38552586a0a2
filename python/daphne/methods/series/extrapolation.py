"""Fills a gap with what was forecast for it when it began."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from daphne.methods.base import SeriesStep, State
from daphne.methods.local.exponential import ETS
from daphne.panel import Context, Panel
from daphne.panel.rolling import latest_finite

LONG_GAP = 4  # periods; over fewer, a trend hardly tells


class ForecastFill(SeriesStep, name="forecast-fill"):
    """Fills up to `limit` periods of a gap with exponential smoothing's forecast from the value before it.

    Unlike the other fills it carries the trend on, which matters in a long outage.
    """

    cost: ClassVar[float] = 1.0

    limit: int = 48

    smoothing_: State

    def applies(self, data: Panel) -> bool:
        return bool((self._ages(data) >= LONG_GAP).any())

    def memory(self, context: Context) -> int | None:
        return self.limit + ETS().window(context)

    def fit_transform(self, train: Panel) -> Panel:
        smoothing = ETS()
        smoothing.fit(train)
        self.smoothing_ = smoothing.state()
        return self.transform(train)

    def transform(self, history: Panel) -> Panel:
        ages = self._ages(history)
        if not len(rows := np.flatnonzero((ages > 0) & (ages <= self.limit))):
            return history
        origins, gap = np.unique(rows - ages[rows], return_inverse=True)
        ahead = history.replace(context=replace(history.context, horizon=self.limit, gap=0))
        smoothing = ETS().clone(self.smoothing_)
        y = history.y.copy()
        y[rows] = smoothing.extend(ahead, smoothing.starts(ahead, origins), origins)[gap, ages[rows] - 1]
        return history.replace(y=y)

    def _ages(self, panel: Panel) -> np.ndarray:
        """How many periods each row lies after the last value of its series; 0 before the first."""
        ages = np.arange(panel.rows) - latest_finite(panel.y)
        return np.where(ages <= panel.position, ages, 0)
