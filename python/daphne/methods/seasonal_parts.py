"""The growth and the shape of a season that has been seen only a few times."""

import numpy as np

from daphne.arrays import MAD_TO_SD, Bools, Floats, finite_median
from daphne.panel.rolling import or_else

LEAST_VALUE = 0.02  # of a window's mean
CYCLE_DECAY = 0.75
PRIOR_REPEATS = 3.0  # the steps between neighbours count as this many repeats in judging the noise
LEAST_NOISE = 0.1  # of those steps
PEAK = 3.0  # standard errors, beyond which a point of the season is a peak and is mostly kept


def seasonal_parts(y: Floats, season: int) -> tuple[Bools, Floats, Floats, Floats]:
    """Whether each window is in logarithms, its slope, its values without the slope, and their shape."""
    in_logs = are_factors(y)
    z = np.where(in_logs, np.log(y), y)
    time = np.arange(1 - y.shape[1], 1)
    repeats = z[:, season:] - z[:, :-season]
    count = np.isfinite(repeats).sum(axis=1, keepdims=True)
    growth = or_else(finite_median(repeats), 0)
    from_repeats = or_else(finite_median(np.abs(repeats - growth)), 0) * MAD_TO_SD
    from_steps = or_else(finite_median(np.abs(np.diff(z))), 0) * MAD_TO_SD
    trust = np.maximum(count - 1, 0) / (count + PRIOR_REPEATS)
    judged = np.maximum(from_repeats, LEAST_NOISE * from_steps)
    noise = (judged**trust * np.where(from_steps > 0, from_steps, judged) ** (1 - trust)) ** 2 / 2 + 1e-300
    slope = growth / season * growth**2 / (growth**2 + 4 * noise / np.maximum(count, 1))
    flat = z - slope * time
    return in_logs, slope, flat, _shape(flat.reshape(len(y), -1, season), noise)


def are_factors(y: Floats) -> Bools:
    """Whether each window keeps far enough from zero for logarithms, as a column."""
    return (np.nanmin(y, axis=1) > LEAST_VALUE * np.nanmean(y, axis=1))[:, None]


def _shape(cycles: Floats, noise: Floats) -> Floats:
    """The weighted mean of each point of the season, shrunk toward the typical point."""
    weights = np.isfinite(cycles) * CYCLE_DECAY ** np.arange(cycles.shape[1])[::-1, None]
    means = (weights * or_else(cycles, 0)).sum(axis=1) / weights.sum(axis=1)
    error = noise * (weights**2).sum(axis=1) / weights.sum(axis=1) ** 2
    shape = means - finite_median(means)
    bulk = np.minimum(shape**2, PEAK**2 * error)
    signal = np.maximum(np.nanmean(bulk - error, axis=1, keepdims=True), 0)
    kept = np.maximum(signal / (signal + error), 1 - (PEAK**2 * error / shape**2) ** 2 / 2)
    return or_else(kept * shape, 0)
