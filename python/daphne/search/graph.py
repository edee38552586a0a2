"""The distance graph of any trials: equations 1 and 2 of the Daphne paper."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from daphne import _core
from daphne.errors import DataError
from daphne.search.arguments import Ignores, Indices, Layout, indices, numbers, rows

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = {"step": "int64", "from": "int64", "to": "int64", "distance": "float64", "count": "int64"}


def distances(
    shape: Indices,
    chains: Iterable[Indices],
    scores: ArrayLike,
    baseline: Indices | None = None,
    *,
    ignores: Ignores | None = None,
) -> pd.DataFrame:
    """The edges that these trials measure: `step`, `from`, `to`, `distance` and `count`.

    A distance is in the scores' units, averaged over `count` prefixes. `from` is -1 on the first step.
    """
    import pandas as pd

    layout = Layout.of(shape, baseline, ignores)
    if not isinstance(chains, np.ndarray) or chains.dtype.kind not in "iu" or chains.ndim != 2:
        chains = rows("chains", chains)
        if any(len(chain) != len(layout.shape) for chain in chains):
            raise DataError(f"each of chains needs {len(layout.shape)} indices, one for each step")
    methods = np.asarray(chains, dtype=np.int64).ravel()
    if ((methods < 0) | (methods >= 2**32)).any():
        raise DataError(f"chains holds an index that does not fit shape {layout.shape}")
    edges = _core.search_distances(layout, methods.astype(np.uint32), numbers("scores", scores).ravel())
    return pd.DataFrame(edges, columns=list(_COLUMNS)).astype(_COLUMNS)


def probes(
    chain: Indices, baseline: Indices | None = None, *, ignores: Ignores | None = None
) -> list[tuple[int, ...]]:
    """The distinct chains whose scores give every edge on this chain's path, from the baseline to itself."""
    methods = indices("chain", chain)
    base = [0] * len(methods) if baseline is None else indices("baseline", baseline)
    if len(base) != len(methods):
        raise DataError(f"baseline has {len(base)} steps and chain has {len(methods)}")
    shape = [max(pair) + 1 for pair in zip(methods, base, strict=True)]
    if ignores is not None and shape:
        ignores = rows("ignores", ignores)
        shape[-1] = max(shape[-1], len(ignores))
    return [tuple(probe) for probe in _core.search_probes(Layout.of(shape, base, ignores), methods).tolist()]
