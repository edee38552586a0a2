"""Array type names, and a constant that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

MAD_TO_SD = 1.4826  # a normal distribution's standard deviation over its median absolute deviation
