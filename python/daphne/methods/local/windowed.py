"""What the per-series forecasters share: a bounded window of history, and the calls into their kernels."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from daphne import _core
from daphne.arrays import Floats, Ints
from daphne.errors import DataError
from daphne.methods.base import SeriesForecaster
from daphne.methods.forecast import Forecast
from daphne.panel import Context, Panel
from daphne.panel.cycles import last_shapes, phase
from daphne.panel.durations import WEEK_SECONDS
from daphne.panel.rolling import latest_finite, or_else, rolling_mean

MIN_WINDOW = 365
# Twelve weeks of half hours. Longer seasons get fewer cycles, but at least three.
LONG_WINDOW = 4032
THIN_CYCLES = 3  # fewer show no trend, and barely a season
NO_SHAPES = np.empty((0, 0))


def window_for(season: int) -> int:
    """Rows that hold a dozen cycles of `season`, within limits."""
    return max(MIN_WINDOW, min(12 * season, LONG_WINDOW), 3 * season)


class Windowed(SeriesForecaster):
    """Forecasts each series from its last `window` rows. Write `extend`.

    Where those rows are all missing, the forecast is the series' last training value or, failing that, the
    median of those values. Where a gap leaves them under three cycles, a method that `keeps_shape` forecasts
    the last cycles of training, moved to the level of the values that there are.
    """

    keeps_shape: ClassVar[bool] = False

    ids_: Ints
    last_: Floats
    shapes_: Floats = NO_SHAPES

    def window(self, context: Context) -> int:
        return MIN_WINDOW

    def extend(self, history: Panel, starts: Ints, origins: Ints) -> Floats:
        """A forecast from each window `starts[i]:origins[i] + 1`; NaN where it holds no value."""
        raise NotImplementedError

    def memory(self, context: Context) -> int | None:
        return self.window(context) - 1

    def fit(self, train: Panel) -> None:
        rows = latest_finite(train.y)[train.offsets[1:] - 1]
        self.ids_ = train.ids.copy()
        self.last_ = np.where(rows >= train.offsets[:-1], train.y[rows], np.nan)
        season = train.context.season
        self.shapes_ = last_shapes(train, season) if self.keeps_shape and season > 1 else NO_SHAPES

    def forecast(self, history: Panel, origins: Ints) -> Floats | Forecast:
        origins = np.asarray(origins, dtype=np.int64)
        starts = self.starts(history, origins)
        return self.completed(self.extend(history, starts, origins), history, starts, origins)

    def completed(self, forecast: Floats, history: Panel, starts: Ints, origins: Ints) -> Floats:
        """With a stand-in for each window that holds too few values."""
        return self.or_last(self._or_shape(forecast, history, starts, origins), history, origins)

    def starts(self, history: Panel, origins: Ints) -> Ints:
        """The first row of each origin's window."""
        return np.maximum(
            history.offsets[history.series[origins]], origins + 1 - self.window(history.context)
        )

    def _or_shape(self, forecast: Floats, history: Panel, starts: Ints, origins: Ints) -> Floats:
        if not self.shapes_.size:
            return forecast
        season, window = history.context.season, self.window(history.context)
        seen = np.append(0, np.cumsum(np.isfinite(history.y)))
        is_thin = (seen[origins + 1] - seen[starts] < min(THIN_CYCLES * season, window / 3)) & (
            origins + 1 - starts == window
        )
        if not len(thin := np.flatnonzero(is_thin)):
            return forecast
        shapes, at = history.per_series(self.ids_, self.shapes_), origins[thin, None]
        phases = phase(history, np.arange(history.rows), season)
        usual = np.where(np.isnan(history.y), np.nan, shapes[history.series, phases])
        now, then = (rolling_mean(history, each, window)[at] for each in (history.y, usual))
        shaped = shapes[history.series[at], (phases[at] + history.context.leads) % season]
        # A few dark hours tell nothing of the factor by which the days have changed.
        is_factor = (then > shapes[history.series[at]].mean(axis=2) / 2) & (then > 0) & (now >= 0)
        shaped = np.where(
            is_factor, shaped * now / np.where(is_factor, then, 1), shaped + or_else(now - then, 0)
        )
        forecast[thin] = np.where(np.isnan(shaped), forecast[thin], shaped)
        return forecast

    def or_last(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        if np.isfinite(forecast).all():
            return forecast
        known = self.last_[np.isfinite(self.last_)]
        last = history.per_series(self.ids_, self.last_)[history.series[origins], None]
        last = np.where(np.isfinite(last), last, np.median(known) if len(known) else 0.0)
        return np.where(np.isfinite(forecast), forecast, last)

    def require(self, setting: str, *choices: Any) -> None:
        """Refuse a setting that is none of `choices`."""
        if (value := getattr(self, setting)) not in choices:
            raise DataError(f"{self.name}: {setting} must be one of {choices}, not {value!r}.")


class Modelled(Windowed):
    """Fits a kernel's model to the last window of each series. Write `model`.

    A forecast runs the fitted model over the window that ends at its origin. A series that had no training
    values is fitted on that window too.
    """

    # Each further season costs a dozen of its cycles in every window, so long ones are left out.
    longest_season: ClassVar[int] = 350
    keeps_shape: ClassVar[bool] = True

    parameters_: Floats

    def model(self, context: Context) -> _core.LocalModel:
        raise NotImplementedError

    def seasons(self, context: Context) -> list[int]:
        """The shortest season, and any other that is short or spans a week at most."""
        week = min(WEEK_SECONDS / (context.period_seconds or WEEK_SECONDS), LONG_WINDOW)
        others = [season for season in context.seasons[1:] if season <= max(self.longest_season, week)]
        return [*context.seasons[:1], *others]

    def window(self, context: Context) -> int:
        return window_for(max(self.seasons(context), default=1))

    def fit(self, train: Panel) -> None:
        super().fit(train)
        y, offsets = on_grid(train)
        # A series that ends in a long gap is fitted on the rows before it.
        stops = np.maximum(latest_finite(y)[offsets[1:] - 1] + 1, offsets[:-1])
        starts = np.maximum(offsets[:-1], stops - self.window(train.context))
        self.parameters_ = self.model(train.context).fit(y, starts.tolist(), stops.tolist())

    def extend(self, history: Panel, starts: Ints, origins: Ints) -> Floats:
        context = history.context
        return self.model(context).forecast(
            np.ascontiguousarray(history.y, dtype=np.float64),
            starts.tolist(),
            (origins + 1).tolist(),
            np.asarray(history.per_series(self.ids_, self.parameters_)[history.series[origins]], np.float64),
            (context.gap, context.horizon),
        )

    def check_settings(self) -> None:
        """Let the kernel refuse bad settings now, and not in the middle of a search."""
        try:
            self.model(Context(1))
        except (ValueError, TypeError, OverflowError) as error:
            raise DataError(f"{self!r}: {error}.") from error


def on_grid(train: Panel) -> tuple[NDArray[np.float64], Ints]:
    """The target and its offsets, with NaN for the periods that a k-fold split took out."""
    steps = np.where(train.position > 0, np.diff(train.period, prepend=0), 1).clip(min=1)
    rows = np.cumsum(steps) - 1
    y = np.full(rows[-1] + 1, np.nan)
    y[rows] = train.y
    return y, np.append(rows, len(y))[train.offsets]
