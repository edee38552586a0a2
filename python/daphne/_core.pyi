import numpy as np
from numpy.typing import NDArray

__version__: str
