"""Measures each row from its origin's level and scale, so that one model fits drift and many series."""

from typing import ClassVar, Literal

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.base import TableStep
from daphne.methods.feature_table import Table
from daphne.panel import Context, Panel
from daphne.panel.named_days import HOLIDAY_COLUMNS
from daphne.panel.rolling import or_else, rolling_max, rolling_mean, series_mean, shifted

# Keeps a quiet spell from blowing up the rows that follow it.
SCALE_FLOOR = 0.1
LEAST_CHANGE = 1e-6  # of a series' size; below it, the series is flat
# A top is steady if each third of so many rows comes within this share of the series' range of it.
LEAST_TOP_ROWS, SAME_TOP, HEADROOM = 300, 0.1, 0.03
MAX_WORTH = 30.0  # of a row, against the median one


class Anchor(TableStep, name="anchor"):
    """Subtracts the recent level from the target's columns and divides them by a scale.

    `level` is the mean of a short or a long window, or of the last seasons at the forecast row's point.
    `scale` is each series' typical change in training ("fixed"), its typical change of late ("spread"), or
    the size of its level ("level"). A series that keeps reaching the same top, as solar power does, is
    forecast only a little above that or above its recent values, unless a known covariate could say why.
    """

    restores_layers: ClassVar[bool] = True

    level: Literal["short", "long", "season"] = "short"
    scale: Literal["fixed", "spread", "level"] = "fixed"

    ids_: Ints
    scales_: Floats
    tops_: Floats  # (series, 2) the top and the headroom above it; NaN where there is no steady top

    def applies(self, data: Panel) -> bool:
        if self.level == "season" and not data.context.seasons:
            return False
        return self.scale != "level" or not (data.y < 0).any()

    def memory(self, context: Context) -> int | None:
        return _windows(context)[1] + 2 * context.season

    def fit_transform(self, train: Table) -> Table:
        panel = train.panel
        typical = series_mean(panel, self._changes(panel))
        size = series_mean(panel, np.abs(panel.y))
        self.ids_, self.tops_ = panel.ids, _steady_tops(panel)
        # A series of zeros has no scale, and must not dwarf the others where the units are tiny.
        unit = min(float(size.max(where=size > 0, initial=0)), 1.0) or 1.0
        self.scales_ = np.where(typical > LEAST_CHANGE * size, typical, np.where(size > 0, size, unit))
        level, scale = self._frame(train)
        # Scaled errors count in each series' seasonal change, so a row is worth its scale over that.
        change = series_mean(panel, np.abs(panel.y - shifted(panel, panel.y, panel.context.season)))
        worth = (
            scale / np.where(change > LEAST_CHANGE * size, change, self.scales_)[panel.series[train.origin]]
        )
        worth = (worth / np.median(worth)).clip(1 / MAX_WORTH, MAX_WORTH)
        return _measured(train, level, scale).replace(weight=train.weight * worth)

    def transform(self, table: Table) -> Table:
        return _measured(table, *self._frame(table))

    def restore(self, forecast: Floats, table: Table) -> Floats:
        level, scale = self._frame(table)
        panel, forecast = table.panel, level + scale * forecast
        top, headroom = panel.per_series(self.ids_, self.tops_)[panel.series[table.origin]].T
        if not (forecast > top + headroom).any():
            return forecast
        lately = rolling_max(panel, panel.y, _windows(table.context)[1])[table.origin]
        # Once a series has left its top well behind, nothing says where the next one is.
        return np.fmin(forecast, np.where(lately > top + headroom, np.inf, np.fmax(top, lately) + headroom))

    def _frame(self, table: Table) -> tuple[Floats, Floats]:
        panel, origin = table.panel, table.origin
        short, long = _windows(table.context)
        level = rolling_mean(panel, panel.y, short if self.level == "short" else long, at=origin)
        if self.level == "season":
            season = table.context.season
            profile = rolling_mean(panel, panel.y, 3, season, decay=0.5)
            level = or_else(panel.lag(profile, origin, -table.lead % season), level)
        if (unseen := np.isnan(level)).any():
            levels = [feature.unit == "level" for feature in table.features]
            level[unseen] = table.x[unseen][:, levels].sum(axis=1, dtype=float) / max(sum(levels), 1)
        fixed = panel.per_series(self.ids_, self.scales_)[panel.series[origin]]
        if self.scale == "fixed" and not np.isnan(fixed).any():
            return level, fixed
        spread = rolling_mean(panel, self._changes(panel), long, at=origin)
        fixed = or_else(fixed, np.where(spread > 0, spread, np.where(level != 0, np.abs(level), 1.0)))
        if self.scale == "fixed":
            return level, fixed
        return level, SCALE_FLOOR * fixed + (
            np.abs(level) if self.scale == "level" else or_else(spread, fixed)
        )

    def _changes(self, panel: Panel) -> Floats:
        back = panel.context.season if self.level == "season" else 1
        return np.abs(panel.y - shifted(panel, panel.y, back))


def _steady_tops(panel: Panel) -> Floats:
    tops = np.full((len(panel.ids), 2), np.nan)
    if any(column not in HOLIDAY_COLUMNS for column in panel.context.known):
        return tops
    thirds = (panel.offsets[:-1, None] + panel.lengths[:, None] * np.arange(3) // 3).ravel()
    highs = np.fmax.reduceat(panel.y, thirds).reshape(-1, 3)
    top = highs.max(axis=1)
    span = top - np.fmin.reduceat(panel.y, panel.offsets[:-1])
    is_steady = (top - highs.min(axis=1) < SAME_TOP * span) & (panel.lengths >= LEAST_TOP_ROWS)
    tops[is_steady] = np.column_stack([top, HEADROOM * span])[is_steady]
    return tops


def _measured(table: Table, level: Floats, scale: Floats) -> Table:
    x = table.x.copy(order="K")
    shift, divisor = level.astype(x.dtype), scale.astype(x.dtype)
    for index, feature in enumerate(table.features):
        if feature.unit == "level":
            x[:, index] = (x[:, index] - shift) / divisor
        elif feature.unit == "change":
            x[:, index] /= divisor
    return table.replace(x=x, y=(table.y - level) / scale)


def _windows(context: Context) -> tuple[int, int]:
    short = max(context.season, 3)
    return short, max(3 * short, max(context.seasons, default=0), 28 if short <= 7 else 0)
