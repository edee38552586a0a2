"""The bounds of a forecast: as given, or as the history shows them."""

import numpy as np

from daphne.arrays import Bools
from daphne.faults.findings import Findings
from daphne.methods.local.intermittent import is_demand, zeros_are_common
from daphne.panel import Panel
from daphne.task.question import Bounds, checked_bounds

# A ceiling is a greatest value that is reached on so many separate occasions, in this share of the rows, and
# this many times as often as each of the next few values.
LEAST_VISITS, LEAST_SHARE, PILE_UP, NEXT_VALUES = 5, 0.02, 3, 3
FLOORED_SHARE = 0.75


def bounds_of(given: Bounds | None, panel: Panel) -> tuple[float, float]:
    # A few returns among sparse sales are no reason to forecast less than nothing.
    has_floor = not (panel.y < 0).any() or (zeros_are_common(panel) and is_demand(panel).all())
    return checked_bounds(given or (0 if has_floor else None, _ceiling(panel)))


def floored_series(panel: Panel, rows: Bools) -> Bools:
    """Those that are never negative in `rows`, if they are nearly all. Fewer may be so by chance."""
    floored = np.bincount(panel.series, rows & (panel.y < 0)) == 0
    return floored & (floored.mean() >= FLOORED_SHARE)


def _ceiling(panel: Panel) -> float | None:
    y = panel.y[panel.observed]
    if not len(y):
        return None
    is_top = y == (top := float(y.max()))
    if is_top.mean() < LEAST_SHARE or (is_top[1:] & ~is_top[:-1]).sum() < LEAST_VISITS:
        return None
    counts = np.unique(y, return_counts=True)[1]
    if counts[-1] < PILE_UP * counts[-1 - NEXT_VALUES : -1].max():
        return None
    # A limit that has been raised before, or that a known column sets, may be raised again.
    was_top = (y[1:] == np.maximum.accumulate(y)[:-1]) & ~is_top[1:]
    is_known = (panel.known[panel.observed][is_top] == top).all(axis=0).any()
    return None if is_known or was_top.mean() >= LEAST_SHARE else top + 0.0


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
    if floored.any():
        notes.append(
            f"The target is never negative in {floored.sum():,} series, so neither are their forecasts"
        )
    if high < np.inf:
        notes.append(f"The target often rests at {high:.10g} and never passes it, so neither do forecasts")
    return [f"{note}; bounds=(None, None) lifts that." for note in notes]
