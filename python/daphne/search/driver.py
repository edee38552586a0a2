"""Running a search: by hand through ask and tell, or to the end with `maximize`."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from daphne import _core
from daphne.errors import DataError
from daphne.search.arguments import Costs, Ignores, Indices, Layout, Options, numbers, rows, whole
from daphne.search.graph import probes
from daphne.search.run import Run
from daphne.search.searchers import Searcher, resolve


class Stop(Exception):
    """Raise it in an objective to end the run with `stopped == reason`, keeping the trials so far."""

    def __init__(self, reason: str = "stopped") -> None:
        super().__init__(reason)
        self.reason = reason


class Search:
    """A run that you drive by hand. The arguments are those of `maximize`."""

    def __init__(
        self,
        shape: Indices,
        *,
        searcher: str | Searcher = "guided",
        max_evals: int | None = None,
        seed: int = 0,
        baseline: Indices | None = None,
        varied: Indices | None = None,
        starts: Iterable[Indices] = (),
        costs: Costs | None = None,
        ignores: Ignores | None = None,
        stages: int = 1,
        batch_size: int | None = None,
        unit_range: bool = False,
    ) -> None:
        options = Options(
            max_evals=max_evals,
            seed=seed,
            starts=starts,
            varied=varied,
            stages=stages,
            batch_size=batch_size,
            unit_range=unit_range,
        )
        self._layout = Layout.of(shape, baseline, ignores, costs)
        self._search = _core.Search(self._layout, resolve(searcher), options)

    def ask(self) -> NDArray[np.int64]:
        """The chains that await a final score: a new batch once all are told, and none at the end."""
        return self._search.ask()

    def tell(
        self,
        chains: Iterable[Indices],
        scores: ArrayLike | None = None,
        *,
        stage: int | None = None,
        dropped: bool = False,
    ) -> None:
        """Report on any of the asked chains, in any order. NaN is a failure.

        A score on a `stage` before the last is partial, and its chain stays open. `dropped` closes the
        chains without a final score; the searcher learns from `scores` or from their last partial ones.
        """
        self._search.tell(
            rows("chains", chains),
            None if scores is None else numbers("scores", scores).ravel().tolist(),
            None if stage is None else whole("stage", stage),
            bool(dropped),
        )

    def hopeless(self, stage: int) -> NDArray[np.int64]:
        """The open chains that racing would drop, given their partial scores on this stage."""
        return self._search.hopeless(whole("stage", stage))

    def result(self) -> Run:
        """The run so far. `stopped` is None until `ask` has returned no chains."""
        return self._result(self._search.stopped, None)

    def _result(self, stopped: str | None, table: NDArray[np.float64] | None) -> Run:
        search, layout = self._search, self._layout
        best, best_score = search.best or (None, math.nan)
        looked_up = {}
        if table is not None and best is not None:
            path = probes(best, layout.baseline, ignores=layout.ignores)
            looked_up = {chain: float(table[chain]) for chain in path}
        return Run(
            None if best is None else tuple(best),
            best_score,
            stopped,
            search.evaluations,
            search.memo_hits,
            *search.trials(),
            layout,
            looked_up,
        )


def maximize(
    objective: Callable[..., Any] | ArrayLike,
    shape: Indices | None = None,
    *,
    searcher: str | Searcher = "guided",
    max_evals: int | None = None,
    seed: int = 0,
    batched: bool = False,
    baseline: Indices | None = None,
    varied: Indices | None = None,
    starts: Iterable[Indices] = (),
    costs: Costs | None = None,
    ignores: Ignores | None = None,
    stages: int = 1,
    batch_size: int | None = None,
    unit_range: bool = False,
) -> Run:
    """Find the chain, one index per step of `shape`, with the highest score.

    Args:
        objective: Scores a tuple of indices, or with `batched` each row of an array of chains; or is an
            array of every chain's score. It sees each chain once. NaN is a failed trial. `Stop` and
            Ctrl-C end the run and keep its trials; any other exception propagates.
        shape: The number of methods in each step. An array has its own.
        searcher: A name in `SEARCHERS`, or a searcher object.
        max_evals: The distinct chains to evaluate, probes included. Without it the paper's searchers use
            their stopping rules, and guided and random search evaluate 300.
        baseline: The chain that completes a prefix. Index 0 in every step by default.
        varied: The steps that the Daphne genetic search's first population varies: by default the second
            and the last.
        starts: Chains to evaluate first. They are never dropped.
        costs: Each method's cost, step by step. Guided search leans to cheap chains and paid prefixes.
        ignores: For each method of the last step, the steps that it ignores. They stay at the baseline.
        stages: Above 1, the objective is `objective(chains, stage)` and returns the score on all folds
            up to that stage. Guided search drops hopeless chains early; others ask for the last stage.
        batch_size: The chains in each batch of guided, random and exhaustive search.
        unit_range: Whether scores are already performance in [0, 1].
    """
    table = None if callable(objective) else numbers("an objective that is not callable", objective)
    if table is not None and table.ndim == 0:
        raise DataError(f"objective must be a callable or an array of scores, got {objective!r}")
    if shape is None:
        if table is None:
            raise DataError("a callable objective needs shape, the number of methods in each step")
        shape = table.shape
    search = Search(
        shape,
        searcher=searcher,
        max_evals=max_evals,
        seed=seed,
        baseline=baseline,
        varied=varied,
        starts=starts,
        costs=costs,
        ignores=ignores,
        stages=stages,
        batch_size=batch_size,
        unit_range=unit_range,
    )
    if table is not None and list(table.shape) != search._layout.shape:
        raise DataError(f"shape is {tuple(search._layout.shape)}, but the array of scores has {table.shape}")
    if stages > 1 and (table is not None or not batched):
        raise DataError("stages above 1 need a callable objective and batched=True")
    try:
        if table is None:
            search._search.run(objective, bool(batched))
        else:
            search._search.run_table(table.ravel())
        stopped = search._search.stopped
    except Stop as stop:
        stopped = stop.reason
    except KeyboardInterrupt:
        stopped = "interrupted"
    return search._result(stopped, table)
