"""Finds monthly payments, whose leaps would pass for noise and make the bands rise and fall with them."""

import numpy as np

from daphne.arrays import finite_median
from daphne.panel.durations import DAY_SECONDS
from daphne.serving.distribution.outlook import LUMP, Outlook

DAYS_BACK, WEEK = 365, 7
LEAST_TIMES = 3  # that the day must have come
LEAST_SHARE, MOST_SERIES = 0.1, 200  # of the series must have one, in a sample of so many


def has_payments(outlook: Outlook) -> bool:
    """Whether some day of the month mostly brought a lump, in the year up to each series' last origin."""
    panel = outlook.ungated
    if panel.context.period_seconds != DAY_SECONDS:
        return False
    origins = np.sort(outlook.origins)
    ends = origins[np.diff(panel.series[origins], append=-1) != 0]
    ends, back = ends[:: -(-len(ends) // MOST_SERIES), None], np.arange(DAYS_BACK)
    changes = np.abs(panel.lag(panel.y, ends, back) - panel.lag(panel.y, ends, back + WEEK))
    usual, days = finite_median(changes), (panel.clock[ends] // DAY_SECONDS - back).astype("M8[D]")
    month = days.astype("M8[M]")
    # A payment may keep its distance from either end of the month.
    for place in (days - month, month + 1 - days):
        is_day = place.astype(int)[..., None] == np.arange(32)
        lumps, seen = (
            (is_day & each[..., None]).sum(axis=1)
            for each in ((changes > LUMP * usual) & (usual > 0), np.isfinite(changes))
        )
        if ((lumps >= LEAST_TIMES) & (2 * lumps >= seen)).any(axis=1).mean() >= LEAST_SHARE:
            return True
    return False
