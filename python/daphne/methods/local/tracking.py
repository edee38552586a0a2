"""A robust forecaster that follows level shifts, by weighing simple rules on their latest errors."""

from typing import ClassVar

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.local.naive import last_values
from daphne.methods.local.windowed import Windowed
from daphne.panel import Context, Panel
from daphne.panel.cycles import BORROWED_CYCLES, cycle_level, phase
from daphne.panel.durations import HOUR_SECONDS
from daphne.panel.rolling import or_else, rolling_mean, rolling_median, shifted

SPANS = (3, 9, 27, 81)  # rows whose median is a level
CYCLES = 7  # whose median is a shape
SHORT_CYCLES = 15  # of the hour
JUDGED_ROWS = (12, 150)
LEAST_SEEN = 0.4  # of the last two cycles


class Tracker(Windowed, name="tracker"):
    """Recent medians, with and without a seasonal shape, each weighed by how well it has lately forecast.

    Medians pass over spikes, and the short ones take over within a few rows of a level shift. A rule's weight
    falls as its recent error to the power `sharpness`. Data finer than hourly may also repeat by the hour.
    Under a squared metric, means replace the medians.
    """

    cost: ClassVar[float] = 0.3
    keeps_shape: ClassVar[bool] = True

    sharpness: float = 8.0

    def window(self, context: Context) -> int:
        shapes = max((cycles + 2 + BORROWED_CYCLES) * period for period, cycles in _periods(context))
        return shapes + _judged_span(context)

    def extend(self, history: Panel, starts: Ints, origins: Ints) -> Floats:
        context = history.context
        typical, power = (rolling_mean, 2) if context.aim == "mean" else (rolling_median, 1)
        tested = sorted({context.gap + 1 + context.horizon // 8, context.gap + 1 + context.horizon // 2})
        # Only the shapes need the older rows.
        firsts = np.full(len(history.ids), history.rows)
        np.minimum.at(firsts, history.series[origins], origins)
        is_recent = np.arange(history.rows) >= firsts[history.series] - _judged_span(context)
        recent, at = history.take(is_recent), np.cumsum(is_recent)[origins] - 1
        forecasts, losses = [], []
        for period, cycles in _periods(context):
            shape: Floats = np.zeros(history.rows)
            if period > 1:
                swing = history.y - cycle_level(history, typical, max(period, SPANS[0]), period)
                shape = typical(history, swing, cycles, period)
                shape = or_else(shape, self._trained_swing(history) if period == context.season else 0)
            adjusted = (history.y - or_else(shifted(history, shape, period), 0))[is_recent]
            ahead = or_else(history.lag(shape, origins[:, None], -context.leads % period), 0)
            for span in SPANS:
                level = typical(recent, adjusted, span)
                miss = np.sum(
                    [np.abs(adjusted - shifted(recent, level, lead)) ** power for lead in tested], 0
                )
                losses.append(sum(rolling_mean(recent, miss, rows, at=at) for rows in JUDGED_ROWS))
                forecasts.append(level[at, None] + ahead)
        if context.seasons:
            # On part of a cycle, such as a few hours of sunshine, a rule with no shape can look the best.
            seen = rolling_mean(history, np.isfinite(history.y) * 1.0, 2 * context.season, at=origins)
            for forecast in forecasts[: len(SPANS)]:
                forecast[seen < LEAST_SEEN] = np.nan
        blended = _blended(np.array(forecasts), np.array(losses), self.sharpness / power)
        return or_else(blended, last_values(history, starts, origins))

    def _trained_swing(self, history: Panel) -> Floats:
        """By row, for a gap that has outlasted the recent cycles."""
        shapes = history.per_series(self.ids_, self.shapes_)
        swings = or_else(shapes - shapes.mean(axis=1, keepdims=True), 0)
        is_late = history.position >= CYCLES * history.context.season
        return (
            is_late * swings[history.series, phase(history, np.arange(history.rows), history.context.season)]
        )


def _judged_span(context: Context) -> int:
    return 2 * SPANS[-1] + JUDGED_ROWS[-1] + context.reach


def _blended(forecasts: Floats, losses: Floats, sharpness: float) -> Floats:
    """A rule with no errors yet counts as the worst. NaN where no rule has a forecast."""
    losses = or_else(losses, np.fmax.reduce(losses, initial=0)) + 1e-300
    weights = np.isfinite(forecasts[..., 0]) * ((losses.min(axis=0) / losses) ** sharpness + 1e-300)
    with np.errstate(invalid="ignore"):
        return ((weights / weights.sum(axis=0))[..., None] * or_else(forecasts, 0)).sum(axis=0)


def _periods(context: Context) -> list[tuple[int, int]]:
    """Each period that a rule may repeat, and how many of its cycles make the shape."""
    hour = HOUR_SECONDS / (context.period_seconds or HOUR_SECONDS)
    periods = [(1, 1), *((season, CYCLES) for season in context.seasons[:2])]
    if hour >= 4 and hour % 1 == 0 and hour not in context.seasons:
        periods.append((int(hour), SHORT_CYCLES))
    return periods
