"""Trailing statistics of any per-row array of a panel. They skip NaN and never cross into another series.

Each covers a row itself and the `count - 1` rows before it that lie `stride` apart. `at=rows` gives
the same as indexing with `rows`, for less work.
"""

import numpy as np

from daphne import _core
from daphne.arrays import Floats, Ints
from daphne.panel.core import Panel


def rolling_mean(
    panel: Panel, values: Floats, count: int, stride: int = 1, decay: float = 1.0, *, at: Ints | None = None
) -> Floats:
    return _statistic("mean", panel, values, (count, stride), at, decay)


def rolling_median(
    panel: Panel, values: Floats, count: int, stride: int = 1, *, at: Ints | None = None
) -> Floats:
    return _statistic("median", panel, values, (count, stride), at)


def rolling_last(
    panel: Panel, values: Floats, count: int, stride: int = 1, *, at: Ints | None = None
) -> Floats:
    return _statistic("last", panel, values, (count, stride), at)


def rolling_max(panel: Panel, values: Floats, count: int, stride: int = 1) -> Floats:
    covered = 1
    while covered < count:
        more = min(covered, count - covered)
        values, covered = np.fmax(values, shifted(panel, values, more * stride)), covered + more
    return values


def shifted(panel: Panel, values: Floats, back: int) -> Floats:
    """Each row's value from `back` rows earlier."""
    earlier = np.empty(len(values))
    earlier[back:] = values[: max(len(values) - back, 0)]
    earlier[panel.position < back] = np.nan
    return earlier


def latest_finite(y: Floats) -> Ints:
    """For each row, the latest row at or before it that has a value, in any series; -1 if none."""
    return np.maximum.accumulate(np.where(np.isfinite(y), np.arange(len(y)), -1))


def or_else(values: Floats, fallback: Floats | float) -> Floats:
    return np.where(np.isnan(values), fallback, values)


def series_mean(panel: Panel, values: Floats) -> Floats:
    """One mean per series; NaN for a series with no values."""
    present = ~np.isnan(values)
    counts = np.add.reduceat(present, panel.offsets[:-1], dtype=np.int64)
    sums = np.add.reduceat(np.where(present, values, 0), panel.offsets[:-1])
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def _statistic(
    name: str, panel: Panel, values: Floats, window: tuple[int, int], at: Ints | None, decay: float = 1
) -> Floats:
    offsets = np.asarray(panel.offsets, dtype=np.int64)
    starts = np.asarray(panel.period[offsets[:-1]], dtype=np.int64)
    values = np.ascontiguousarray(values, dtype=np.float64)
    rows = None if at is None else np.ascontiguousarray(at, dtype=np.int64)
    return _core.trailing_statistic(name, values, offsets, starts, window, decay, rows)
