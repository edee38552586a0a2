"""What the per-series forecasters share: a bounded window of history, and the calls into their kernels."""

from __future__ import annotations

from typing import Any

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.errors import DataError
from daphne.methods.base import SeriesForecaster
from daphne.methods.panel import Context, Panel

MIN_WINDOW = 365
# Twelve weeks of half hours. Longer seasons get fewer cycles, but at least three.
LONG_WINDOW = 4032


def window_for(season: int) -> int:
    """Rows that hold a dozen cycles of `season`, within limits."""
    return max(MIN_WINDOW, min(12 * season, LONG_WINDOW), 3 * season)


def latest_observed(panel: Panel) -> Ints:
    """For each row, the latest row at or before it that has a value, in any series; -1 if none."""
    return np.maximum.accumulate(np.where(np.isfinite(panel.y), np.arange(panel.rows), -1))


class Windowed(SeriesForecaster):
    """Forecasts each series from its last `window` rows. Write `extend`.

    Where those rows are all missing, the forecast is the series' last training value or, failing that, the
    median of those values.
    """

    ids_: Ints
    last_: Floats

    def window(self, context: Context) -> int:
        return MIN_WINDOW

    def extend(self, history: Panel, starts: Ints, origins: Ints) -> Floats:
        """A forecast from each window `starts[i]:origins[i] + 1`; NaN where it holds no value."""
        raise NotImplementedError

    def memory(self, context: Context) -> int | None:
        return self.window(context) - 1

    def fit(self, train: Panel) -> None:
        rows = latest_observed(train)[train.offsets[1:] - 1]
        self.ids_ = train.ids.copy()
        self.last_ = np.where(rows >= train.offsets[:-1], train.y[rows], np.nan)

    def forecast(self, history: Panel, origins: Ints) -> Floats:
        origins = np.asarray(origins, dtype=np.int64)
        series = history.series[origins]
        starts = np.maximum(history.offsets[series], origins + 1 - self.window(history.context))
        forecast = self.extend(history, starts, origins)
        if np.isfinite(forecast).all():
            return forecast
        known = self.last_[np.isfinite(self.last_)]
        last = history.per_series(self.ids_, self.last_)[series, None]
        last = np.where(np.isfinite(last), last, np.median(known) if len(known) else 0.0)
        return np.where(np.isfinite(forecast), forecast, last)

    def require(self, setting: str, *choices: Any) -> None:
        """Refuse a setting that is none of `choices`."""
        if (value := getattr(self, setting)) not in choices:
            raise DataError(f"{self.name}: {setting} must be one of {choices}, not {value!r}.")
