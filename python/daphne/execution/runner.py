"""Runs chains on folds through an executor, in bundles that share a prefix, and through the journal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, Self

from daphne.arguments import whole_number
from daphne.errors import DataError
from daphne.execution.backlog import LONG_BACKLOG
from daphne.execution.executor import Executor, Inline, Outcome, Unit
from daphne.execution.job import Job
from daphne.execution.processes import Processes
from daphne.execution.resuming.records import JournaledCall, open_records
from daphne.methods.base import Method, SeriesStep, Tabulator
from daphne.methods.chain import Chain
from daphne.panel import Panel
from daphne.task.folds import Fold

MAX_BUNDLE = 24
TIMEOUT_PER_COST = 30.0
MIN_TIMEOUT = 300.0


class Runner:
    """A context manager: its workers live from entry to exit."""

    def __init__(
        self,
        panel: Panel,
        folds: Sequence[Fold],
        methods: Iterable[Method],
        executor: Executor,
        timeout: float | None = None,
        journal: JournaledCall | None = None,
    ) -> None:
        self.job = Job(panel, folds, list({id(method): method for method in methods}.values()))
        self.executor = executor
        self._indices = {id(method): index for index, method in enumerate(self.job.methods)}
        dearest = max(method.cost for method in self.job.methods)
        self.timeout = timeout or max(MIN_TIMEOUT, TIMEOUT_PER_COST * dearest) * max(panel.rows / 2e6, 1)
        self._journal = None if journal is None else open_records(journal, self.job, self.timeout)

    def __enter__(self) -> Self:
        self.executor.start(self.job)
        return self

    def __exit__(self, *_: object) -> None:
        self.executor.close()
        if self._journal is not None:
            self._journal.close()

    def unit(self, chain: Chain, fold: int, keep: bool = False) -> Unit:
        return Unit(tuple(self._indices[id(method)] for method in chain.methods), fold, keep)

    def run(
        self, units: Iterable[Unit], deadline: float | None = None, *, journaled: bool = False
    ) -> Iterator[tuple[Unit, Outcome]]:
        """Each distinct unit's outcome, in no set order. One from the journal has no fitted chain."""
        journal, fresh = self._journal if journaled else None, []
        for unit in dict.fromkeys(units):
            if outcome := journal and journal.get(unit):
                yield unit, outcome
            else:
                fresh.append(unit)
        bundles = self._bundles(fresh, hurried=deadline is not None)
        for unit, outcome in self.executor.run(bundles, self.timeout, deadline) if fresh else ():
            if journal is not None:
                journal.put(unit, outcome)
            yield unit, outcome

    def _bundles(self, units: list[Unit], hurried: bool) -> list[list[Unit]]:
        methods = self.job.methods
        cost_of = [method.cost for method in methods].__getitem__
        shapes_table = [isinstance(method, SeriesStep | Tabulator) for method in methods].__getitem__
        costs = {unit: sum(map(cost_of, unit.chain)) for unit in units}
        by_table: dict[tuple[tuple[int, ...], int], list[Unit]] = defaultdict(list)
        for unit in sorted(units):
            by_table[tuple(filter(shapes_table, unit.chain)), unit.fold].append(unit)
        # No bundle may be so dear that the other workers wait for it.
        most = sum(costs.values()) / (3 * self.executor.workers)
        placed: dict[tuple[tuple[int, ...], int, int], list[Unit]] = defaultdict(list)
        for (shared, fold), members in by_table.items():
            part, spent = 0, 0.0
            for unit in members:
                if spent and (spent + costs[unit] > most or len(placed[shared, part, fold]) >= MAX_BUNDLE):
                    part, spent = part + 1, 0.0
                placed[shared, part, fold].append(unit)
                spent += costs[unit]
        # In this order prefixes are shared, and a chain's folds end together.
        bundles = [placed[key] for key in sorted(placed)]
        # Dearest first keeps all workers busy to the end; cheapest first has a chain ready if time is short.
        if len(bundles) < min(20 * self.executor.workers, LONG_BACKLOG):
            bundles.sort(key=lambda bundle: sum(map(costs.__getitem__, bundle)), reverse=not hurried)
        return bundles


def resolve_executor(executor: Any, n_jobs: int | None) -> Executor:
    if executor is None:
        return _local(n_jobs)
    if executor == "inline":
        return Inline()
    if type(executor).__module__.startswith("distributed."):
        from daphne.execution.dask import DaskExecutor

        return DaskExecutor(executor if hasattr(executor, "submit") else executor.get_client())
    if not all(hasattr(executor, name) for name in ("workers", "start", "run", "close")):
        raise DataError(f"executor={executor!r} must be a Dask client or 'inline'.")
    return executor


@contextmanager
def warming(executor: Any, n_jobs: int | None) -> Iterator[Executor]:
    """The executor for a `Runner` to come. Local workers start at once, and end with the block."""
    if executor is not None:
        yield resolve_executor(executor, n_jobs)
        return
    with closing(_local(n_jobs)) as workers:
        workers.warm()
        yield workers


def _local(n_jobs: int | None) -> Processes:
    return Processes(None if n_jobs in (None, -1) else whole_number("n_jobs", n_jobs, 1, 1024))
