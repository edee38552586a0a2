"""Last rows that may be real or not yet fully loaded. Nothing tells which, so they stay, with a warning."""

import warnings

import numpy as np

from daphne.arrays import MAD_TO_SD, Bools, Floats, Ints
from daphne.faults.audit import Audit
from daphne.faults.churn import STOPPED_ROWS
from daphne.faults.excuses import excused
from daphne.faults.leaps import is_leap
from daphne.panel import Panel
from daphne.panel.durations import WEEK_SECONDS
from daphne.panel.named_days import days_after_new_year, period_days
from daphne.panel.origins import count_so_far, last_origins
from daphne.panel.rolling import latest_finite

# A partly loaded period is below the first share of what was expected, and a doubled one above the second.
PARTIAL, DOUBLED = 0.8, 1.7
DEVIATIONS_ALONE, DEVIATIONS_TOGETHER = 5.0, 3.0
FEW_SERIES, MOST_SERIES = 3, 0.6  # among more, some series always ends oddly, so most of them must
LEVEL_ROWS, JUDGED_ROWS, LEAST_JUDGED = 3, 24, 6
LEAST_ZEROS = 6
EASTER_TIME = 70, 119  # days after New Year


def odd_last_periods(audit: Audit, panel: Panel) -> tuple[Ints, Floats]:
    """In weekly or coarser data: the series whose last value is far off, and its share of the usual."""
    none, origins = (np.empty(0, dtype=np.int64), np.empty(0)), last_origins(panel)
    if (panel.context.period_seconds or 0) < WEEK_SECONDS:
        return none
    is_few = len(origins) <= FEW_SERIES
    with warnings.catch_warnings(action="ignore"):
        logs = np.log(np.where(panel.observed & (panel.y > 0), panel.y, np.nan))
        season, rows = min(audit.seasons, default=0), np.arange(JUDGED_ROWS + LEVEL_ROWS)
        recent = panel.lag(logs, origins[:, None], rows)
        # Against last year and the one before, as either may have been odd itself. Without them, as it is.
        yearly = [
            _miss(recent - panel.lag(logs, origins[:, None], rows + turns * season)) for turns in (1, 2)
        ]
        (misses, spread), (older, _) = yearly if season else [_miss(recent)] * 2
        miss = _lesser(misses[:, 0], older[:, 0])
        is_off = _is_off(miss, (DEVIATIONS_ALONE if is_few else DEVIATIONS_TOGETHER) * spread)
        # A drop that is within each series' noise can be far beyond that of them all.
        medians = [np.nanmedian(each, axis=0, keepdims=True) for each in (misses, older)]
        typical, shared = _lesser(*(each[:, 0] for each in medians)), _spread(medians[0])
    if not is_few and (np.abs(medians[0][0, 1:]) > np.abs(typical)).any():
        return none  # they have had a greater shock together, and this may be its echo
    if not is_few and _is_off(typical, DEVIATIONS_ALONE * shared) and not _may_hold_easter(panel, origins):
        miss, is_off = misses[:, 0], misses[:, 0] / typical > 1 / 2
    is_off &= excused(panel, audit.excuses)[origins] == 0
    return _if_shared(panel, np.where(is_off, np.exp(miss), np.nan))


def young_levels(audit: Audit, panel: Panel, shifts: tuple[Ints, Floats]) -> tuple[Ints, Floats, Ints]:
    """The series whose forecast follows a level that has not lasted a window, its ratio and its first row."""
    (rows, ratios), origins = shifts, last_origins(panel)
    is_young = (rows >= 0) & (origins - rows < audit.window(panel.context)) & ~is_leap(ratios)
    series, ratios = _if_shared(panel, np.where(is_young, ratios, np.nan))
    return series, ratios, rows[series]


def _if_shared(panel: Panel, ratios: Floats) -> tuple[Ints, Floats]:
    """The series that have a ratio, and those ratios, unless they are a few among many."""
    series = np.flatnonzero(ratios > 0)
    together = abs(np.sign(ratios[series] - 1).sum())
    if len(ratios) > FEW_SERIES and together < MOST_SERIES * panel.observed[last_origins(panel)].sum():
        series = series[:0]
    return series, ratios[series]


def _may_hold_easter(panel: Panel, rows: Ints) -> bool:
    """In this year or another, and then it moves all series at once."""
    first, stop = period_days(panel.clock[rows], panel.context.period_seconds or 0)
    days = days_after_new_year(np.arange(first.max(), stop.max()))
    return bool(((days >= EASTER_TIME[0]) & (days <= EASTER_TIME[1])).any())


def _lesser(miss: Floats, other: Floats) -> Floats:
    return np.where(np.abs(other) < np.abs(miss), other, miss)


def _is_off(miss: Floats, least: Floats) -> Bools:
    return ((miss < np.log(PARTIAL)) | (miss > np.log(DOUBLED))) & (np.abs(miss) > least)


def _miss(values: Floats) -> tuple[Floats, Floats]:
    """For rows that run back in time: each one's distance from those before, and the usual such."""
    before = np.lib.stride_tricks.sliding_window_view(values[:, 1:], LEVEL_ROWS, axis=1)
    misses = values[:, :JUDGED_ROWS] - np.median(before, axis=2)
    return misses, _spread(misses)


def _spread(misses: Floats) -> Floats:
    is_told = np.isfinite(misses[:, 1:]).sum(axis=1) >= LEAST_JUDGED
    return np.where(is_told, MAD_TO_SD * np.nanmedian(np.abs(misses[:, 1:]), axis=1), np.inf)


def first_closing_zero(audit: Audit, panel: Panel, raw: Panel) -> int | None:
    """If every series ends in a long run of zeros that is unlike its past, the row at which one began."""
    origins = last_origins(panel)
    is_zero: Bools = panel.observed & (panel.y == 0)
    if not is_zero[origins].all() or excused(panel, audit.excuses)[origins].any():
        return None
    is_sale = panel.observed & ~is_zero
    last = latest_finite(np.where(is_sale, panel.y, np.nan))[origins]
    zeros = count_so_far(panel, is_zero & (count_so_far(panel, is_sale) > 0))
    runs = zeros[origins] - zeros[last]
    is_new = (last >= panel.offsets[:-1]) & (
        runs >= np.maximum(STOPPED_ROWS if audit.has_churn else LEAST_ZEROS, 2 * zeros[last])
    )
    # A yearly closure was zero a year ago too, though it then passed for an outage.
    year = round(audit.settings(panel.context, 0)[3])
    is_yearly = raw.lag(raw.y, np.column_stack([origins, (last + origins) // 2]), year) == 0
    return int(last[0]) + 1 if is_new.all() and not (year and is_yearly.all()) else None
