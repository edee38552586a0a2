"""The bounds of a forecast: as given, or as the history shows them."""

import numpy as np

from daphne.arrays import Bools, Floats
from daphne.faults.findings import Findings
from daphne.methods.local.intermittent import is_demand, zeros_are_common
from daphne.panel import Panel
from daphne.panel.limits import LEAST_SHARE, LEAST_VISITS, is_often, limiting_columns
from daphne.panel.named_days import HOLIDAY_COLUMNS
from daphne.panel.rolling import series_mean
from daphne.serving.capacity import PILE_UP, Capacity
from daphne.task.question import Bounds, checked_bounds

# A ceiling is reached far more often than each of the next few values.
NEXT_VALUES = 3
CAPPED_SHARE, JUDGED_SERIES = 0.5, 100  # of a sample of the series must have one, for each to keep its own
FLOORED_SHARE, NEAR_ZERO = 0.75, 0.25  # of a panel's series; of a series' mean
SHALLOW, FLOOR_LEEWAY = 0.05, 2.0  # of a series' mean; times the least value


def bounds_of(given: Bounds | None, panel: Panel) -> tuple[float, float]:
    # A few returns among sparse sales are no reason to forecast less than nothing.
    has_floor = not (panel.y < 0).any() or (zeros_are_common(panel) and is_demand(panel).all())
    return checked_bounds(given or (0 if has_floor else _shallow_floor(panel), _ceiling(panel)))


def _shallow_floor(panel: Panel) -> float | None:
    """Just under zero, for series that often rest a hair below it, as a turbine does that draws power."""
    least = np.fmin.reduceat(panel.y, panel.offsets[:-1])
    dips = least < 0
    mean = series_mean(panel, panel.y)
    is_shallow = (least > -SHALLOW * mean)[dips].all()
    # Noise around zero before a series took off says nothing of where a fall would end.
    ends = np.flatnonzero((panel.y < 0) | (panel.y > mean[panel.series]))
    visits = (np.diff((panel.y[ends] < 0) * 1) > 0) & (np.diff(panel.series[ends]) == 0)
    is_common = (panel.y < 0).sum() >= LEAST_SHARE * panel.observed.sum() and visits.sum() >= LEAST_VISITS
    is_floor = is_shallow and is_common and dips.mean() > 1 - FLOORED_SHARE
    return FLOOR_LEEWAY * float(least[dips].min()) if is_floor else None


def floored_series(panel: Panel, rows: Bools) -> Bools:
    """Those that have come near zero and risen again, if nearly all are never negative in `rows`.

    Where others go below zero, one that has only kept well above it, or is on its way down, may do so too.
    """
    floored, y = np.bincount(panel.series, rows & (panel.y < 0)) == 0, np.where(rows, panel.y, np.nan)
    if not FLOORED_SHARE <= floored.mean() < 1:
        return floored & floored.all()
    mean, places = series_mean(panel, y)[panel.series], np.arange(panel.rows)
    last_high = np.maximum.reduceat(np.where(y > mean, places, -1), panel.offsets[:-1])
    visits = (y < NEAR_ZERO * mean) & (places < last_high[panel.series])
    return floored & (np.bincount(panel.series, visits) >= LEAST_VISITS)


def _ceiling(panel: Panel) -> float | None:
    if (top := _resting_top(y := panel.y[panel.observed])) is None:
        return None
    # A limit that a known column sets may be raised.
    return None if (panel.known[panel.observed][y == top] == top).all(axis=0).any() else top


def _resting_top(y: Floats) -> float | None:
    if not len(y) or not is_often(is_top := y == (top := float(y.max()))):
        return None
    counts = np.unique(y, return_counts=True)[1]
    if counts[-1] < PILE_UP * counts[-1 - NEXT_VALUES : -1].max():
        return None
    # A limit that has been raised before may be raised again.
    was_top = (y[1:] == np.maximum.accumulate(y)[:-1]) & ~is_top[1:]
    return None if was_top.mean() >= LEAST_SHARE else top + 0.0


def find_capacity(panel: Panel, learned: Bools) -> Capacity | None:
    """A known covariate that sets the ceiling of the rows `learned`, or else the series' own ceilings."""
    y, series = panel.y[learned], panel.series[learned]
    columns = limiting_columns(panel, learned)
    # Any covariate may move a series' own ceiling, as a price does that of a full house's revenue.
    if len(panel.ids) == 1 or any(column not in HOLIDAY_COLUMNS for column in panel.context.known):
        return Capacity(columns, False) if columns else None
    parts = np.split(y, np.flatnonzero(np.diff(series)) + 1)
    tops = [_resting_top(each) or 0 for each in parts[:: len(parts) // JUDGED_SERIES + 1]]
    is_own = np.mean(np.greater(tops, 1)) >= CAPPED_SHARE and len({*tops} - {0}) > 1
    return Capacity([], True) if is_own else None


def bounds_notes(
    given: Bounds | None, bounds: tuple[float, float], floored: Bools, findings: Findings
) -> list[str]:
    low, high = bounds
    if given is not None:
        outside = int(((findings.faulty_target < low) | (findings.faulty_target > high)).sum())
        return [f"Forecasts are held within bounds={bounds}, which {outside:,} of the values pass."] * bool(
            outside
        )
    has_returns = (findings.repaired.y < 0).any()
    floor = "The target is negative only by some returns, so forecasts are not" if has_returns else None
    notes = [floor or "The target is never negative, so neither are forecasts"] * (low == 0)
    if -np.inf < low < 0:
        notes.append(f"The target is at most slightly negative, so forecasts stay above {low:.3g}")
    if floored.any():
        notes.append(
            f"The target nears zero but is never negative in {floored.sum():,} series, nor are forecasts"
        )
    if high < np.inf:
        notes.append(f"The target often rests at {high:.10g} and never passes it, so neither do forecasts")
    return [f"{note}; bounds=(None, None) lifts that." for note in notes]
