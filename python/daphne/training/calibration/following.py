"""Sets how bands follow recent errors, and records the last errors of calibration."""

from dataclasses import replace

import numpy as np

from daphne.arrays import Floats
from daphne.serving.distribution.bands import Bands
from daphne.serving.distribution.following import Following, stakes_of
from daphne.serving.distribution.marginals import on_side
from daphne.serving.distribution.outlook import Outlook

# Set, not fitted: following is for the changes that calibration has not seen.
WINDOW_HORIZONS = 2
LEAST_WINDOW = 24
LAST_WEIGHT = 0.1  # of an error that is a window old
PRIOR_SHARE = 0.15  # of a full window's weight
STRENGTH = 0.8
LUCK = 0.5


def fit_following(
    outlook: Outlook, truth: Floats, bands: Bands, lookbacks: tuple[int, ...], usual: float | None = None
) -> Following | None:
    """A part of a panel is given the `usual` size of an error, so that it is judged as in the whole."""
    panel, origins = outlook.panel, outlook.origins
    widths, errors = bands.widths(outlook), truth - outlook.yhat
    errors /= on_side(errors, widths)
    known = np.isfinite(errors)
    stakes = stakes_of(widths)[known]
    own = float((np.sqrt(np.abs(errors[known])) * stakes).sum() / stakes.sum())
    if not 0 < own < np.inf:
        return None
    window = max(WINDOW_HORIZONS * panel.context.horizon, LEAST_WINDOW)
    decay, ends = LAST_WEIGHT ** (1 / window), panel.offsets[:-1].copy()
    targets = (origins[:, None] + panel.context.leads)[known]
    series = panel.series[targets]
    np.maximum.at(ends, series, targets)
    prior = PRIOR_SHARE * (1 - LAST_WEIGHT) / (1 - decay)
    following = Following(
        usual or own, lookbacks, decay, prior, STRENGTH, LUCK, np.empty(0), panel.period[ends]
    )
    weights = stakes * decay ** (ends[series] - targets) / np.bincount(targets)[targets]
    sums = (
        np.bincount(series, each, len(ends))
        for each in (weights * following.surprises(errors[known]), weights)
    )
    return replace(following, carried=np.column_stack(list(sums)))
