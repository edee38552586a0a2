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
# A column has heavy tails if its middle half spans this many standard deviations. A normal one's spans 1.35.
HEAVY_TAILED = (1e-3, 1.1)
SQUASH_ROWS = 10_000  # about so many are enough for the quartiles
SQUASH_HEIGHT = 1.3  # gives a squashed column a spread near that of the others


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


def fit_squash(state: State, train: Table) -> State:
    """Which of the standard inputs have heavy tails, with their medians and interquartile ranges."""
    sample = train.take(slice(None, None, len(train.x) // SQUASH_ROWS + 1))
    low, median, high = np.quantile(standard_inputs(state, sample), [0.25, 0.5, 0.75], axis=0)
    heavy = np.flatnonzero((high - low > HEAVY_TAILED[0]) & (high - low < HEAVY_TAILED[1]))
    return {"heavy": heavy, "median": median[heavy], "middle": (high - low)[heavy]}


def with_squashed(state: State, x: Floats) -> Floats:
    """Standard inputs with a bounded copy of each heavy-tailed one, before the column of ones."""
    median, middle = (state[name].astype(x.dtype) for name in ("median", "middle"))
    squashed = SQUASH_HEIGHT * np.tanh((x[:, state["heavy"]] - median) / middle)
    return np.ascontiguousarray(np.hstack([x[:, :-1], squashed, x[:, -1:]]))


def _columns(table: Table) -> Floats:
    return np.ascontiguousarray(table.x.T, np.float32 if table.x.dtype == np.float32 else np.float64)
