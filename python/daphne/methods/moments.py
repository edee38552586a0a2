"""Standardising and thinning the rows that a regressor or a table step learns from."""

from __future__ import annotations

import numpy as np

from daphne.arrays import Floats, Ints

# A spread this small beside the mean is rounding error in a constant column.
CONSTANT = 1e-12


def standardise(x: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """`(x - mean) * gain`, the mean and the gain, which is 1 / SD, or 0 for a constant column."""
    share = weight / weight.sum()
    mean = share @ x
    centred = x - mean
    spread = np.sqrt(share @ np.square(centred))
    gain = 1 / np.where(spread > CONSTANT * np.abs(mean), spread, np.inf)
    centred *= gain
    return centred, mean, gain


def second_moments(z: Floats, weight: Floats) -> Floats:
    """The weighted mean of each product of two columns: the correlations, if they are standardised."""
    rooted = z * np.sqrt(weight / weight.sum())[:, None]
    return rooted.T @ rooted


def sample_rows(weight: Floats, limit: int, rng: np.random.Generator) -> Ints:
    """At most `limit` of the rows that carry weight, in order."""
    rows = np.flatnonzero(weight > 0)
    return rows if len(rows) <= limit else np.sort(rng.choice(rows, limit, replace=False))
