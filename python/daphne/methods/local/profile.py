"""A seasonal forecaster for short series, which needs little more than one cycle."""

import warnings
from typing import ClassVar

import numpy as np

from daphne.arrays import MAD_TO_SD, Floats, Ints
from daphne.methods.local.naive import last_values
from daphne.methods.local.windowed import Windowed
from daphne.methods.seasonal_parts import seasonal_parts
from daphne.panel import Context, Panel
from daphne.panel.cycles import phase
from daphne.panel.rolling import or_else

CYCLES = 5
MANY_CYCLES = 12  # longer series are better served by fitted models
RATES = (0.1, 0.3, 0.6, 0.9)
GROWTH_SHARE = 0.6
LEAST_SERIES, POOLED_SERIES, LEAST_CYCLES = 4, 500, 1.1  # for a common shape
CHUNK_CELLS = 500_000


class Profile(Windowed, name="profile"):
    """A smoothed level and growth, times the shape of the last five cycles or as many as there are.

    Each point of the shape is kept as far as it stands out from the noise, which is judged by how closely
    the cycles repeat. So a series with no season gets a flat shape, and one peak week keeps its peak. In a
    panel it starts from the shape that the series agree on, which a young one has yet to show.
    """

    cost: ClassVar[float] = 0.3
    keeps_shape: ClassVar[bool] = True

    common_: Floats  # (season,) in logarithms, by phase

    def applies(self, data: Panel) -> bool:
        seasons = data.context.seasons
        return bool(seasons and np.median(data.lengths) < MANY_CYCLES * seasons[0])

    def window(self, context: Context) -> int:
        return max(CYCLES * context.season, 24)

    def fit(self, train: Panel) -> None:
        super().fit(train)
        season, ends = train.context.season, train.offsets[1:] - 1
        ends = ends[train.lengths >= LEAST_CYCLES * season][:POOLED_SERIES]
        self.common_ = np.zeros(season)
        if len(ends) < LEAST_SERIES:
            return
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            y = self._windows(train, train.y, self.starts(train, ends), ends)
            in_logs, _, _, shapes = seasonal_parts(y, season)
        places = (np.arange(season) - 1 - phase(train, ends, season)[:, None]) % season
        if len(shapes := np.take_along_axis(shapes, places, axis=1)[in_logs[:, 0]]) >= LEAST_SERIES:
            middle = np.median(shapes, axis=0)
            doubt = (MAD_TO_SD * np.median(np.abs(shapes - middle), axis=0)) ** 2
            self.common_ = middle * middle**2 / (middle**2 + doubt + 1e-300)

    def extend(self, history: Panel, starts: Ints, origins: Ints) -> Floats:
        context, parts = history.context, []
        phases = phase(history, np.arange(history.rows), context.season)
        factors, ahead = np.exp(self.common_), (phases[origins, None] + context.leads) % context.season
        for chunk in np.array_split(
            np.arange(len(origins)), 1 + len(origins) * self.window(context) // CHUNK_CELLS
        ):
            y, common = (
                self._windows(history, each, starts[chunk], origins[chunk])
                for each in (history.y, factors[phases])
            )
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                parts.append(self.from_windows(y, common, factors[ahead[chunk]], context))
        forecast = np.concatenate(parts, axis=-2)
        return np.where(np.isfinite(forecast), forecast, last_values(history, starts, origins))

    def _windows(self, panel: Panel, y: Floats, starts: Ints, origins: Ints) -> Floats:
        """Whole cycles, a row for each origin, with NaN before a series' start."""
        season = panel.context.season
        rows = origins[:, None] - np.arange(self.window(panel.context) // season * season)[::-1]
        return np.where(rows >= starts[:, None], y[rows.clip(min=0)], np.nan)

    def from_windows(self, y: Floats, common: Floats, ahead: Floats, context: Context) -> Floats:
        """`common` and `ahead` are the factors of the common shape, in the windows and over the horizon."""
        season = context.season
        in_logs, slope, flat, shape = seasonal_parts(y / common, season)
        level, spread = _level(flat - np.tile(shape, y.shape[1] // season))
        path = level + GROWTH_SHARE * slope * context.leads + shape[:, (context.leads - 1) % season]
        return ahead * np.where(in_logs, np.exp(path + (spread / 2 if context.aim == "mean" else 0)), path)


def _level(adjusted: Floats) -> tuple[Floats, Floats]:
    """Simple smoothing at several rates, weighed by likelihood, and the variance of its errors."""
    rates = np.array(RATES)
    level = np.full((len(adjusted), len(rates)), np.nan)
    squares, seen = np.full_like(level, 1e-300), np.zeros((len(adjusted), 1))
    for value in adjusted.T[:, :, None]:
        level = or_else(level, value)
        error = or_else(value - level, 0)
        seen += np.isfinite(value)
        level += np.maximum(rates, 1 / np.maximum(seen, 1)) * error
        squares += error**2
    least = squares.min(axis=1, keepdims=True)
    weights = (least / squares) ** (seen / 4)
    return (weights * level).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True), least / seen
