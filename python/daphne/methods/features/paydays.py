"""Finds the daily series in which one of the calendar's paydays keeps bringing a lump sum."""

import numpy as np

from daphne.arrays import Bools, Floats, finite_median
from daphne.methods.features.calendar_terms import PAYDAYS, Periods
from daphne.methods.features.revisions import LEAST_TIMES
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS

DAYS_BACK, WEEK = 365, 7
LUMP = 10.0  # times the median change
# Where most days are zero, any sale would be one. So it must also be this share of the largest few.
LEAST_SIZE = 0.3
LATEST_TIMES = 6  # that a payday came, by which it is judged
CHANCE = 0.005  # that a series' lumps gather so on any of the paydays


def are_paid(panel: Panel, seen: Bools, times_median: float = 0.0) -> Bools:
    """Marks those series, by the last year of the rows `seen`. A lump must add so many median days."""
    if panel.context.period_seconds != DAY_SECONDS or not seen.any():
        return np.zeros(len(panel.ids), dtype=bool)
    day = panel.clock // DAY_SECONDS
    days = day[seen].max() + np.arange(1 - DAYS_BACK - WEEK, 1)
    rows = np.flatnonzero(seen & (day >= days[0]))
    y = np.full((len(panel.ids), len(days)), np.nan)
    y[panel.series[rows], day[rows] - days[0]] = panel.y[rows]
    is_lump = _are_lumps(y, times_median)
    if is_lump.sum(axis=1).max() < LEAST_TIMES:
        return np.zeros(len(panel.ids), dtype=bool)
    # The days before the first lump say nothing against a new payment, nor for a new item's.
    is_judged = np.isfinite(y) & np.logical_or.accumulate(is_lump, axis=1)
    periods = Periods(days * DAY_SECONDS, DAY_SECONDS, panel.context.named_days)
    paydays = np.array([periods.values(term) for term in PAYDAYS]).T
    latest = paydays * (np.cumsum(paydays[::-1], axis=0)[::-1] <= LATEST_TIMES)
    lumps, times = ((each @ latest).astype(int) for each in (is_lump, is_judged))
    other_lumps, other_days = (each @ (1 - paydays) + 1 for each in (is_lump, is_judged))
    if (is_often := lumps >= LEAST_TIMES).any():
        from scipy.special import bdtrc  # slow to load, in each worker

        chances = bdtrc(lumps[is_often] - 1, times[is_often], (other_lumps / other_days)[is_often])
        is_often[is_often] = len(PAYDAYS) * chances < CHANCE
    return np.asarray(is_often.any(axis=1))


def _are_lumps(y: Floats, times_median: float) -> Bools:
    """From (series, days). Each day is set against the week before, and in the first against the next."""
    changes = y[:, WEEK:] - y[:, :-WEEK]
    rises, falls = (
        np.pad(changes, ((0, 0), ends), constant_values=np.nan) for ends in ((WEEK, 0), (0, WEEK))
    )
    rises = np.nan_to_num(np.where(np.isnan(rises), -falls, rises))
    largest = np.partition(rises, -LEAST_TIMES, axis=1)[:, -LEAST_TIMES, None]
    least = np.fmax(LUMP * finite_median(np.abs(changes)), times_median * finite_median(y))
    return rises > np.fmax(least, LEAST_SIZE * largest.clip(min=0))
