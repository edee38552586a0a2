"""The shape of a year that has been seen little more than once, so that no two years can vouch for it.

The structural models of weeks weigh a smooth season against a level that merely wanders.
"""

import numpy as np

from daphne.arrays import Bools, Floats
from daphne.methods.features.years_of_days import DAYS
from daphne.methods.structural.families import FINE
from daphne.methods.structural.models import posterior
from daphne.panel.durations import WEEKS

LEAST_SWING = 0.4  # the shape's standard deviation, over that of the weeks
# How much of a shape is believed, by the years' accord over its standard deviation.
ACCORDS, BELIEFS = (-0.4, 0.3, 0.7), (0.6, 0.6, 1.0)
LEAST_SERIES, LEAST_CORRELATION = 5, 0.2  # the mean one of a shape with the others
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
    accord = _accord(weeks) / swing
    is_clear = (swing > LEAST_SWING * np.nanstd(weeks, axis=1)) & (accord > ACCORDS[0]) & _are_shared(shapes)
    return shapes * np.interp(accord, ACCORDS, BELIEFS)[:, None], is_clear


def _are_shared(shapes: Floats) -> Bools | bool:
    """Several series that each peak on another date are going through their life cycles."""
    if len(shapes) < LEAST_SERIES:
        return True
    units = shapes / (np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-300)
    return (units * (units.sum(axis=0) - units)).sum(axis=1) / (len(shapes) - 1) > LEAST_CORRELATION


def _accord(weeks: Floats) -> Floats:
    """How far the two years move together where they overlap. A rise and its decline make it negative."""
    earlier, later = np.split(weeks, 2, axis=1)
    together = np.nanvar(later + earlier, axis=1) - np.nanvar(later - earlier, axis=1)
    return np.sign(together) * np.sqrt(np.abs(together))
