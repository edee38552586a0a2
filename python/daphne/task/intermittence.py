"""Tells demand that comes now and then from series that are zero on a schedule, as solar power is."""

import numpy as np

from daphne.arrays import Bools
from daphne.methods.local.intermittent import ZERO_SHARE, is_demand
from daphne.panel import Panel
from daphne.panel.gates import Gates
from daphne.panel.origins import count_so_far
from daphne.panel.rolling import rolling_mean, series_mean

RECENT_CYCLES = 8
UNLAUNCHED_SHARE = 0.75  # of the rows
SCHEDULE_CYCLES = 4  # fewer cannot tell a schedule from chance
# Where this share of the series is intermittent, the whole panel is forecast by its expected value.
PANEL_SHARE = 0.2
COUNTS_SHARE = 0.05  # the same for whole numbers, which are more surely demand


def intermittent_series(panel: Panel) -> Bools:
    """Marks the series of demand that are often zero where they have lately been positive.

    Nights, closed days and the time before a launch are zero every time, and do not count. Nor do the
    zeros that a known covariate announces.
    """
    panel = Gates.find(panel, panel.observed).blanked(panel)
    marked = is_demand(panel)
    # With nothing but late launches there is little to calibrate on, and the shape of counts is the safer.
    unlaunched = series_mean(panel, (count_so_far(panel, abs(panel.y) > 0) == 0) * 1.0)
    if (unlaunched > UNLAUNCHED_SHARE).all() and (panel.y == 0).any() and not (panel.y % 1 > 0).any():
        return marked
    is_zero = np.where(panel.observed, panel.y == 0, np.nan)
    for season in (1, *panel.context.seasons):
        active = rolling_mean(panel, panel.y, RECENT_CYCLES, season) > 0
        is_short = (panel.lengths < SCHEDULE_CYCLES * season) & (season > 1)
        marked &= is_short | (series_mean(panel, np.where(active, is_zero, np.nan)) > ZERO_SHARE)
    return marked


def is_intermittent(panel: Panel, marked: int) -> bool:
    """Whether so many intermittent series decide for the whole panel."""
    if not marked:
        return False
    return marked / len(panel.ids) >= (PANEL_SHARE if (panel.y % 1 > 0).any() else COUNTS_SHARE)
