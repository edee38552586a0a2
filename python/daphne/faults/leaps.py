"""A leap of about tenfold may be real or a new unit. Forecasts follow it, so the user is told."""

import math

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.faults.audit import NORMS, Audit
from daphne.faults.excuses import excused, levels_of
from daphne.panel import Panel
from daphne.panel.origins import last_origins

LEAP = 7.0  # times the old level, or as many times less
BELIEVED_ROWS = 3  # fewer unexpected values in a row are spikes or dips
FAMILIAR_WINDOWS = 4
STEADY_DRIFT = 0.3  # smog, sunshine and sparse demand leap by nature
# In those, a leap opens with a step of the first factor, and leads to a level of the second...
STEP, RESTLESS_LEAP = 3.0, 5.0
# ...that is this many times beyond any so far, or `LEAP` times before it has `BELIEVED_ROWS` values.
MARGINS = {1: 1.5, -1: 3.0}  # up and down; calms reach further than bursts
LEAST_OPPOSITE = 0.5  # of the old level; a first frost or a small refund is less
# The values that a level is measured over, that a leap may lie back, and that are looked at in all.
LEVEL_VALUES, OLDEST_LEAP, SEEN_VALUES = 24, 200, 1000


def is_leap(ratios: Floats) -> Bools:
    return (ratios >= LEAP) | ((ratios > 0) & (ratios <= 1 / LEAP))


def fresh_leaps(audit: Audit, panel: Panel) -> tuple[Ints, Floats]:
    """As `latest_shifts`, for a leap at each series' end that has not yet lasted a window."""
    window, season = audit.window(panel.context), min(audit.seasons, default=1)
    origins, y = last_origins(panel), levels_of(panel, audit.excuses)
    values = panel.lag(y, origins[:, None], np.arange(window))
    back = season * math.ceil(window / season)
    before = panel.lag(y, origins[:, None], back + np.arange(window))
    ratios = values / np.where(before > 0, before, np.nan)
    familiar = panel.lag(y, origins[:, None], window + np.arange(FAMILIAR_WINDOWS * back))
    low, high = (extreme.reduce(familiar, axis=1)[:, None] for extreme in (np.fmin, np.fmax))
    has_leapt = is_leap(ratios) & np.where(ratios[:, :1] > 1, values > high, values < low)
    lengths = np.cumprod(has_leapt, axis=1).sum(axis=1)
    is_steady = (panel.ids >= 0) & (audit.norms[panel.ids, 0, NORMS.index("drift")] <= STEADY_DRIFT)
    found = is_steady & (lengths >= BELIEVED_ROWS)
    if found.any():
        found &= excused(panel, audit.excuses)[origins] == 0
    return np.where(found, origins + 1 - lengths, -1), np.median(ratios[:, :BELIEVED_ROWS], axis=1)


def unheard_of_leaps(audit: Audit, panel: Panel, is_new: Bools) -> tuple[Ints, Floats]:
    """As `fresh_leaps`, in any series, for a leap in the rows `is_new` to a level that it never had."""
    starts, ratios = np.full(len(panel.ids), -1), np.ones(len(panel.ids))
    rows = np.flatnonzero(panel.observed & (panel.y != 0))
    logs, ends = np.log(np.abs(panel.y[rows])), np.searchsorted(rows, panel.offsets)
    steps = np.flatnonzero((np.abs(np.diff(logs)) >= np.log(STEP)) & is_new[rows[1:]]) + 1
    series = panel.series[rows[steps]]
    is_apt = (steps - ends[series] >= LEVEL_VALUES) & (ends[series + 1] - steps <= OLDEST_LEAP)
    if not len(steps := steps[is_apt]):
        return starts, ratios
    series, sums = series[is_apt], np.append(0, np.cumsum(logs))
    ages = ends[series + 1] - steps
    levels = (sums[steps + ages] - sums[steps]) / ages
    leaps = levels - (sums[steps] - sums[steps - LEVEL_VALUES]) / LEVEL_VALUES
    is_leap_step = (np.abs(leaps) >= np.log(RESTLESS_LEAP)) & (leaps * (logs[steps] - logs[steps - 1]) > 0)
    # The clearest of each series' steps comes last, and so is kept.
    order = np.argsort(np.abs(leaps) * np.sqrt(np.minimum(ages, LEVEL_VALUES)), kind="stable")
    order = order[is_leap_step[order]]
    for own, at in dict(zip(series[order].tolist(), order.tolist(), strict=True)).items():
        earlier = sums[max(ends[own], steps[at] - SEEN_VALUES) : steps[at] + 1]
        width, side = min(int(ages[at]), max(len(earlier) // 2, LEVEL_VALUES)), int(np.sign(leaps[at]))
        beyond = side * levels[at] - (side * (earlier[width:] - earlier[:-width])).max() / width
        if beyond >= np.log(MARGINS[side] if width >= BELIEVED_ROWS else LEAP):
            starts[own], ratios[own] = rows[steps[at]], np.exp(leaps[at])
    if (starts >= 0).any():
        # A running total has no limit for dips, as it falls at each reset.
        is_total = (panel.ids >= 0) & np.isinf(audit.norms[panel.ids, 0, NORMS.index("low")])
        starts[is_total & (ratios < 1) | (excused(panel, audit.excuses)[last_origins(panel)] > 0)] = -1
    return starts, ratios


def flipped_signs(panel: Panel, is_new: Bools) -> tuple[Ints, Floats]:
    """As `fresh_leaps`, for a series that was never negative and has turned into about its own opposite."""
    starts, ratios = np.full(len(panel.ids), -1), np.ones(len(panel.ids))
    for series in np.unique(panel.series[is_new & (panel.y < 0)]):
        rows = np.arange(*panel.offsets[series : series + 2])
        rows = rows[abs(panel.y[rows]) > 0][-SEEN_VALUES:]
        first = int(np.argmax(panel.y[rows] < 0))
        before, since = panel.y[rows[:first]][-LEVEL_VALUES:], panel.y[rows[first:]]
        if len(before) == LEVEL_VALUES and 0 < len(since) <= OLDEST_LEAP and (since < 0).all():
            ratio = np.median(since[:LEVEL_VALUES]) / np.median(before)
            if ratio < -LEAST_OPPOSITE and is_new[rows[first]]:
                starts[series], ratios[series] = rows[first], ratio
    return starts, ratios
