"""Known covariates far outside their range in training, as when the weather arrives in Fahrenheit."""

import numpy as np

from daphne.arrays import Bools, Floats
from daphne.panel import Panel

MARGIN = 0.3  # of the range's width


def known_ranges(panel: Panel, rows: Bools | slice = slice(None)) -> Floats:
    """The least and the greatest of each known covariate, or NaN for one that has categories."""
    known = panel.known[rows]
    ranges = np.column_stack([end.reduce(known, axis=0, initial=np.nan) for end in (np.fmin, np.fmax)])
    ranges[[column.categories is not None for column in panel.context.known]] = np.nan
    return ranges


def far_outside(known: Floats, ranges: Floats) -> Bools:
    low, high = ranges.T
    margin = np.where(high > low, MARGIN * (high - low), np.nan)
    return (known < low - margin) | (known > high + margin)


def factors_ahead(ahead: Floats, factors: Floats, ranges: Floats, column: int) -> Floats:
    """Coming values, of shape (origins, leads), keep the origin's unit unless they are nearer training's."""
    if not len(ranges):
        return factors
    with np.errstate(all="ignore"):
        distance = np.log(np.fmax.reduce(np.abs(ahead), axis=1) / np.abs(ranges[column]).max())
    return np.where(np.abs(distance) < np.abs(distance + np.log(factors)), 1.0, factors)
