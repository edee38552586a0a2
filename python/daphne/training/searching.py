"""Runs a search within its budget and its time, and finishes with whatever it has found."""

import contextlib
import time
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from daphne import search
from daphne.arguments import seconds, whole_number
from daphne.arrays import Floats, Ints
from daphne.errors import SearchError, warn
from daphne.execution.executor import Executor
from daphne.execution.resuming.records import JournaledCall
from daphne.execution.runner import Runner
from daphne.progress import progress_bar
from daphne.spaces.space import Space
from daphne.task.effort import EFFORTS
from daphne.task.posing import Task
from daphne.training.finishing import Finished, finish, finish_at_once
from daphne.training.screening import Screening, can_screen
from daphne.training.trials import Candidate, Trials, methods_of

GUIDED_BATCH = 6
BATCHES_BY_WORK = {25_000: 5, 100_000: 2, float("inf"): 1}  # under so many rows, over all folds
TABLE_ROWS = 60_000  # where methods stop taking more rows
WIDE_SPACE = 40  # methods; beyond this a space needs more chains just to try each
SCREENING_SHARE = 0.2
SEARCH_SHARE = 0.65  # of a time limit; the rest is for the holdout and the final fit
ASSEMBLY_SECONDS_PER_ROW = 1e-6
LAST_FIT_SECONDS = 1.5


class Clock:
    def __init__(self, limit: float | None) -> None:
        self.limit, self.began = seconds("time_limit", limit), time.monotonic()

    def at(self, share: float, less: float = 0.0) -> float | None:
        return None if self.limit is None else self.began + share * self.limit - less


class Budget(NamedTuple):
    max_evals: int | None
    clock: Clock
    chain_timeout: float | None


def search_space(
    task: Task,
    space: Space,
    searcher: str | search.Searcher,
    ensemble: bool,
    given: Budget,
    workers: Executor,
    call: JournaledCall | None,
    progress: bool | None,
) -> tuple[Trials, Finished, str]:
    """Screen, search and finish. The last value says why the search stopped."""
    max_evals, clock, timeout = given
    whole, task = task, task.for_search
    screens = max_evals is None and _is_guided(searcher) and can_screen(space)
    screening = Screening(task, space) if screens else None
    if max_evals is None:
        max_evals = default_budget(task, space, searcher, screens)
    budget = whole_number("max_evals", max_evals, 1, 2**63)

    folds, methods = whole.folds_for_search, methods_of(space)
    if screening:
        folds, methods = (*folds, screening.fold), [*methods, screening.forecaster]
    runner = Runner(task.panel, folds, methods, workers, timeout, call)
    most = budget + (screening.most_added if screening else 0)
    # Idle BLAS threads spin, on the cores that the workers need.
    with progress_bar(min(most, space.size), progress) as advance, threadpool_limits(1), runner:
        trials = Trials(task, space, runner, on_trial=advance)
        if screening:
            starts = screening.starts(runner, clock.at(SCREENING_SHARE))
            budget += len(starts) - len(trials.starts)
            trials.starts, trials.screened = starts, screening.losses
        stopped = _search(trials, searcher, budget, clock)
        finished, stopped = _conclude(whole, trials, stopped, ensemble, clock)
    return trials, finished, stopped


def default_budget(task: Task, space: Space, searcher: str | search.Searcher, screens: bool = False) -> int:
    if searcher == "exhaustive" or isinstance(searcher, search.Exhaustive):
        return space.size
    table_rows = min(task.panel.rows * task.panel.context.horizon, TABLE_ROWS)
    work = len(task.validation) * (table_rows + task.panel.rows)
    # Screening has judged the steps, so where the starts cover the forecasters little is left to search.
    is_covered = screens and 2 * len(space.start_choices()) >= space.shape[-1]
    counts = EFFORTS[task.question.effort].batches if is_covered else BATCHES_BY_WORK
    tries = GUIDED_BATCH * next(batches for limit, batches in counts.items() if work < limit)
    if not is_covered and (methods := sum(space.shape)) > WIDE_SPACE:
        tries += methods // 4
    # The paper's searchers work in populations of 20, and need several to learn anything.
    return len(space.start_choices()) + tries * (1 if _is_guided(searcher) else 4)


def _is_guided(searcher: str | search.Searcher) -> bool:
    return searcher == "guided" or isinstance(searcher, search.Guided)


def _search(trials: Trials, searcher: str | search.Searcher, budget: int, clock: Clock) -> str:
    """Run the search, and say why it stopped."""
    space = trials.space
    trials.deadline = clock.at(SEARCH_SHARE)

    def objective(batch: Ints, stage: int = 0) -> Floats:
        try:
            return trials(batch, stage)
        except TimeoutError:
            raise search.Stop("time_limit") from None

    run = search.maximize(
        objective,
        space.shape,
        searcher=searcher,
        max_evals=budget,
        seed=trials.task.question.seed,
        batched=True,
        varied=[list(space.steps).index(name) for name in space.varied] or None,
        starts=trials.starts,
        costs=[[method.cost for method in methods] for methods in space.steps.values()],
        ignores=space.ignored_steps(),
        stages=trials.stages,
        batch_size=GUIDED_BATCH if _is_guided(searcher) else None,
        unit_range=True,
    )
    if run.stopped not in ("time_limit", "interrupted"):
        trials.drop_racing()
    return str(run.stopped)


def _conclude(
    whole: Task, trials: Trials, stopped: str, ensemble: bool, clock: Clock
) -> tuple[Finished, str]:
    """`whole` becomes the trials' task, unless the model is a fit from the search, in that one's unit."""
    task, candidates = trials.task, trials.candidates()
    if not candidates and stopped not in ("time_limit", "interrupted"):
        causes = Counter(trial.error for trial in trials.all.values() if trial.error).most_common(3)
        raise SearchError(
            f"All {len(trials.all)} chains failed. " + " ".join(f"{n} with {why}." for why, n in causes)
        )
    if not candidates and stopped == "interrupted":
        raise KeyboardInterrupt
    if candidates and stopped != "interrupted":
        try:
            deadline = clock.at(1, less=ASSEMBLY_SECONDS_PER_ROW * task.panel.rows)
            ready = [_in_unit(whole, each) for each in candidates] if whole.blind else candidates
            finished, trials.task = finish(whole, trials.runner, ready, ensemble, deadline), whole
            return finished, stopped
        except TimeoutError:
            stopped = "time_limit"
        except KeyboardInterrupt:
            stopped = "interrupted"
    if candidates and candidates[0].fitted is None:
        _fit_in_haste(trials.runner, candidates[0])
    trials.runner.executor.close()
    reason = "The time limit was reached" if stopped == "time_limit" else "The search was interrupted"
    if not candidates:
        warn("No chain finished within time_limit=, so the model is only seasonal naive.")
    return finish_at_once(task, [*candidates, trials.naive], reason), stopped


def _in_unit(task: Task, candidate: Candidate) -> Candidate:
    twins = [_in_unit(task, twin) for twin in candidate.twins]
    return replace(candidate, forecasts=task.in_own_unit(candidate.forecasts), twins=twins)


def _fit_in_haste(runner: Runner, best: Candidate) -> None:
    """A chain that was replayed from a journal has its scores but no fit."""
    with contextlib.suppress(TimeoutError, KeyboardInterrupt):
        for _, outcome in runner.run([runner.unit(best.chain, 0, True)], time.monotonic() + LAST_FIT_SECONDS):
            best.fitted = outcome.fitted
