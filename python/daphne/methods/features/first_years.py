"""The shape of a year that has been seen little more than once, so that no two years can vouch for it.

The structural models of weeks weigh a smooth season against a level that merely wanders.
"""

import numpy as np

from daphne.arrays import Bools, Floats
from daphne.methods.features.years_of_days import DAYS
from daphne.methods.structural.families import FINE, WEEKS
from daphne.methods.structural.models import posterior

LEAST_SWING = 0.4  # the shape's standard deviation, over that of the weeks
MOST_DISCORD = 0.4  # of the shape's standard deviation
HALF_WEEK = 3  # days


def first_shapes(weekly: Floats) -> tuple[Floats, Bools]:
    """From each series' means over the week around each date: its shape, and whether that is clear."""
    seen = [np.flatnonzero(np.isfinite(each)) for each in weekly]
    lasts, backs = [each[-1] - HALF_WEEK for each in seen], 7 * np.arange(FINE[WEEKS].window)[::-1]
    weeks = np.array(
        [
            np.interp(last - backs, dates, each[dates], left=np.nan)
            for last, dates, each in zip(lasts, seen, weekly, strict=True)
        ]
    )
    # These may be logarithms already, and values that are never positive are taken as they are.
    below = weeks - np.nanmax(weeks, axis=1, keepdims=True)
    # By the second year of a forecast, the last weeks' own luck has faded.
    paths = posterior(below, WEEKS, WEEKS, 2 * WEEKS + 1, is_adjusted=False).forecast[0, :, WEEKS:]
    years = (paths - np.linspace(paths[:, 0], paths[:, -1], WEEKS + 1, axis=1))[:, :-1]
    ahead = 7 * np.arange(1, WEEKS + 1)
    shapes = np.array(
        [
            np.interp(np.arange(DAYS), last + ahead, year - year.mean(), period=DAYS)
            for last, year in zip(lasts, years, strict=True)
        ]
    )
    swing = shapes.std(axis=1)
    return shapes, (swing > LEAST_SWING * np.nanstd(weeks, axis=1)) & (_discord(weeks) < MOST_DISCORD * swing)


def _discord(weeks: Floats) -> Floats:
    """How far the two years move against each other where they overlap, as a rise and its decline do."""
    earlier, later = np.split(weeks, 2, axis=1)
    return np.sqrt(np.maximum(np.nanvar(later - earlier, axis=1) - np.nanvar(later + earlier, axis=1), 0))
