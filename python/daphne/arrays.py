"""Array type names, and a constant that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

MAD_TO_SD = 1.4826  # a normal distribution's standard deviation over its median absolute deviation


def finite_median(values: Floats, axis: int = 1) -> Floats:
    """The axis stays, with a length of 1. Sorting puts NaN last, and is much faster than `nanmedian`."""
    count = np.isfinite(values).sum(axis=axis, keepdims=True)
    middle = np.concatenate([(count - 1) // 2, count // 2], axis=axis)
    return np.take_along_axis(np.sort(values, axis=axis), middle, axis=axis).mean(axis=axis, keepdims=True)
