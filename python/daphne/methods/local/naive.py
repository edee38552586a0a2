"""Baselines that repeat, average or extend recent values."""

from typing import ClassVar, Literal

import numpy as np

from daphne.arrays import Floats, Ints, finite_median
from daphne.errors import DataError
from daphne.methods.local.windowed import Windowed, window_for
from daphne.panel import Context, Panel
from daphne.panel.rolling import latest_finite, or_else

TEXTBOOK = "Hyndman and Athanasopoulos, Forecasting: Principles and Practice"


def last_values(history: Panel, starts: Ints, origins: Ints) -> Floats:
    """Each window's last observed value, repeated over the horizon."""
    rows = latest_finite(history.y)[origins]
    last = np.where(rows >= starts, history.y[rows], np.nan)
    return np.repeat(last[:, None], history.context.horizon, axis=1)


def last_seasonal_values(history: Panel, starts: Ints, origins: Ints, period: int) -> Floats:
    """Each window's last observed value at the same point of the season, else its last of all."""
    forecast = last_values(history, starts, origins)
    origin, lead = np.indices(forecast.shape).reshape(2, -1)
    rows = origins[origin] - (-history.context.leads % period)[lead]
    while (inside := rows >= starts[origin]).any():
        origin, lead, rows = origin[inside], lead[inside], rows[inside]
        found = np.isfinite(history.y[rows])
        forecast[origin[found], lead[found]] = history.y[rows[found]]
        origin, lead, rows = origin[~found], lead[~found], rows[~found] - period
    return forecast


def seasonal_naive(history: Panel, origins: Ints, period: int, window: int) -> Floats:
    """Seasonal naive on the last `window` rows or, where they are empty, the last value however old."""
    firsts = history.offsets[history.series[origins]]
    recent = last_seasonal_values(history, np.maximum(firsts, origins + 1 - window), origins, period)
    return or_else(recent, last_values(history, firsts, origins))


class Naive(Windowed, name="naive"):
    """Repeats the last observed value."""

    source: ClassVar[str] = TEXTBOOK
    cost: ClassVar[float] = 0.02

    def extend(self, history: Panel, starts: Ints, origins: Ints) -> Floats:
        return last_values(history, starts, origins)


class SeasonalNaive(Windowed, name="seasonal-naive"):
    """Repeats the last observed value at the same point of the shortest or the longest season.

    A point with no such value, and data with no season, take the last observed value.
    """

    source: ClassVar[str] = TEXTBOOK
    cost: ClassVar[float] = 0.03

    season: Literal["shortest", "longest"] = "shortest"

    def __post_init__(self) -> None:
        self.require("season", "shortest", "longest")

    def applies(self, data: Panel) -> bool:
        return len(data.context.seasons) > (self.season == "longest")

    def period(self, context: Context) -> int:
        return max(context.seasons, default=1) if self.season == "longest" else context.season

    def window(self, context: Context) -> int:
        return window_for(self.period(context))

    def extend(self, history: Panel, starts: Ints, origins: Ints) -> Floats:
        return last_seasonal_values(history, starts, origins, self.period(history.context))


class SeasonalMean(SeasonalNaive, name="seasonal-mean"):
    """The mean or median of the last `cycles` seasons at the same point; with no season, of the last values.

    The default statistic is the one that the metric aims at.
    """

    cost: ClassVar[float] = 0.1

    cycles: int = 4
    statistic: Literal["auto", "mean", "median"] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("statistic", "auto", "mean", "median")
        if not isinstance(self.cycles, int | np.integer) or self.cycles < 1:
            raise DataError(f"{self.name}: cycles must be a whole number from 1 up, not {self.cycles!r}.")

    def applies(self, data: Panel) -> bool:
        return self.season == "shortest" or super().applies(data)

    def window(self, context: Context) -> int:
        return max(super().window(context), self.cycles * self.period(context))

    def extend(self, history: Panel, starts: Ints, origins: Ints) -> Floats:
        context = history.context
        period = self.period(context)
        backs, lead_back = np.unique(-context.leads % period, return_inverse=True)
        rows = origins[:, None, None] - backs[:, None] - period * np.arange(self.cycles)
        values = np.where(rows >= starts[:, None, None], history.y[rows.clip(min=0)], np.nan)
        values[np.isinf(values)] = np.nan
        count = np.isfinite(values).sum(axis=2, keepdims=True)
        if (context.aim if self.statistic == "auto" else self.statistic) == "mean":
            centre = np.nansum(values, axis=2) / np.maximum(count[..., 0], 1)
        else:
            centre = finite_median(values, axis=2)[..., 0]
        present = count[:, lead_back, 0] > 0
        return np.where(present, centre[:, lead_back], super().extend(history, starts, origins))


class Drift(Windowed, name="drift"):
    """Extends the line through the first and the last observed value.

    It looks back 365 rows at most.
    """

    source: ClassVar[str] = TEXTBOOK
    cost: ClassVar[float] = 0.03

    def extend(self, history: Panel, starts: Ints, origins: Ints) -> Floats:
        observed = np.append(np.flatnonzero(np.isfinite(history.y)), history.rows - 1)
        first = observed[np.searchsorted(observed, starts)]
        last = latest_finite(history.y)[origins]
        slope = (history.y[last] - history.y[first]) / np.maximum(last - first, 1)
        steps = (origins - last)[:, None] + history.context.leads
        return last_values(history, starts, origins) + slope[:, None] * steps
