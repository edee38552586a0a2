"""Puts the columns that a regressor or a table step learns from on one scale."""

import numpy as np

from daphne import _core
from daphne.arrays import Floats
from daphne.methods.base import State
from daphne.methods.feature_table import Table

# A spread this small beside the mean is rounding error in a constant column.
CONSTANT = 1e-12
# How far past its training range a column is believed, in widths of that range.
LEEWAY = 0.5


def standardise(x: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """`(x - mean) * gain`, the mean and the gain, which is 1 / SD, or 0 for a constant column."""
    share = weight / weight.sum()
    mean = share @ x
    centred = x - mean
    deviation = np.sqrt(share @ np.square(centred))
    gain = 1 / np.where(deviation > CONSTANT * np.abs(mean), deviation, np.inf)
    centred *= gain
    return centred, mean, gain


def second_moments(z: Floats, weight: Floats) -> Floats:
    """The weighted mean of each product of two columns: the correlations, if they are standardised."""
    rooted = z * np.sqrt(weight / weight.sum())[:, None]
    return rooted.T @ rooted


def spread(x: Floats) -> Floats:
    """Each column's standard deviation, or 1 where it is only rounding error."""
    deviation = x.std(axis=0, dtype=float)
    return np.where(deviation > 1e-10 * np.abs(x.mean(axis=0, dtype=float)), deviation, 1.0)


def fit_standard(train: Table) -> State:
    """The columns that vary, each with a range to hold it to, a centre and a spread."""
    summaries = np.reshape(_core.summarise_columns(_columns(train)), (-1, 4)).T
    low, high = summaries[:2]
    used = train.columns(without="code") & (high - low > 1e-6 * np.maximum(np.abs(low), np.abs(high)))
    low, high, centre, deviation = summaries[:, used]
    # The target's own columns must follow it to new heights.
    free = np.array([feature.unit != "other" for feature in train.features])[used]
    margin = np.where(free, np.inf, LEEWAY * (high - low))
    return {
        "used": np.flatnonzero(used),
        "low": low - margin,
        "high": high + margin,
        "centre": centre.copy(),
        # A rare flag is left small, so that the penalty holds its coefficient back.
        "spread": np.maximum(deviation, np.where(free, 1e-3, 0.1) * (high - low)),
    }


def standard_inputs(state: State, table: Table, dtype: type = np.float64) -> Floats:
    """The used columns, row-major, and a last one of ones."""
    x: Floats = np.empty((len(table.x), len(state["used"]) + 1), dtype=dtype)
    if len(x):
        scales = np.column_stack([state[name] for name in ("low", "high", "centre", "spread")])
        _core.standardise_columns(_columns(table), state["used"].tolist(), scales.tolist(), x)
    return x


def _columns(table: Table) -> Floats:
    return np.ascontiguousarray(table.x.T, np.float32 if table.x.dtype == np.float32 else np.float64)
