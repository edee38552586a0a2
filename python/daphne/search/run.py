"""What a search found."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from daphne.search import graph
from daphne.search.arguments import Layout

if TYPE_CHECKING:
    import pandas as pd

# In the order of the extension's status codes.
_STATUSES = ("complete", "failed", "dropped", "partial")


@dataclass(frozen=True, eq=False)
class Run:
    """The outcome of a search. If no trial completed, `best` is None and `best_score` is NaN.

    `evaluations` counts distinct chains, probes included; `memo_hits` counts proposals that had been
    seen already. `chains` and `scores` are the trials as arrays.
    """

    best: tuple[int, ...] | None
    best_score: float
    stopped: str | None
    evaluations: int
    memo_hits: int
    _methods: NDArray[np.integer] = field(repr=False)
    scores: NDArray[np.float64] = field(repr=False)
    _statuses: NDArray[np.uint8] = field(repr=False)
    _probes: NDArray[np.bool_] = field(repr=False)
    _layout: Layout = field(repr=False)
    # Scores that came free from a table, and so are not trials.
    _looked_up: dict[tuple[int, ...], float] = field(repr=False)

    @cached_property
    def chains(self) -> NDArray[np.int64]:
        """A row of methods for each trial."""
        return self._methods.astype(np.int64).reshape(-1, len(self._layout.shape))

    @cached_property
    def trials(self) -> pd.DataFrame:
        """One row per chain in order of evaluation: `step_0`, `step_1`, ..., `score`, `status`, `probe`."""
        import pandas as pd

        columns = {f"step_{step}": methods for step, methods in enumerate(self.chains.T)}
        status = np.array(_STATUSES, dtype=object)[self._statuses]
        return pd.DataFrame({**columns, "score": self.scores, "status": status, "probe": self._probes})

    @cached_property
    def distances(self) -> pd.DataFrame:
        """The edges that the trials measure, as `daphne.search.distances` gives them."""
        layout = self._layout
        free = np.array(list(self._looked_up), dtype=np.int64).reshape(-1, len(layout.shape))
        chains = np.concatenate([self.chains, free])
        scores = np.concatenate([self.scores, list(self._looked_up.values())])
        return graph.distances(layout.shape, chains, scores, layout.baseline, ignores=layout.ignores)
