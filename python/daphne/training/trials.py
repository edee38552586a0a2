"""The objective of the search: scores chains on the validation folds and keeps what an ensemble may need."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.execution.executor import Failure, Outcome, Unit
from daphne.execution.runner import Runner
from daphne.methods import Chain, Method, SeasonalNaive
from daphne.methods.forecast import Forecast
from daphne.methods.local.naive import seasonal_naive
from daphne.spaces.space import Choice, Space
from daphne.task.posing import Task

NAIVE = Chain((SeasonalNaive(),))
KEPT_PER_FORECASTER = 2
KEPT_OVERALL = 8
KEPT_TWINS = 3


@dataclass(slots=True)
class Trial:
    choice: Choice
    status: str = "unfinished"  # then "ok", "dropped" or "failed"; or only "screened"
    loss: float = math.nan
    error: str | None = None
    seconds: float = 0.0  # what it would take with nothing cached
    failure: Failure = Failure.ERROR  # the kind of `error`, if there is one
    screening_loss: float = math.nan


@dataclass
class Candidate:
    """A chain with its out-of-sample forecasts, by fold."""

    chain: Chain
    forecasts: dict[int, Forecast] = field(default_factory=dict)
    fitted: Chain | None = None  # on the newest validation fold: the model if the search is cut short
    before_holdout: Chain | None = None  # the holdout's fit, kept if the task has revisits
    loss: float = math.nan
    is_start: bool = False
    # Chains that forecast the same in validation, simplest first: they stand in if this one fails later.
    twins: list["Candidate"] = field(default_factory=list)

    def stacked(self, folds: Sequence[int]) -> Forecast:
        return Forecast.joined([self.forecasts[fold] for fold in folds])


def methods_of(space: Space) -> list[Method]:
    return [*(method for methods in space.steps.values() for method in methods), space.table, *NAIVE.methods]


def naive_forecast(task: Task, origins: Ints) -> Floats:
    """Seasonal naive learns nothing, so one pass over the panel serves any fold."""
    context = task.panel.context
    return seasonal_naive(task.panel, origins, context.season, SeasonalNaive().window(context))


class Trials:
    """Call it with a batch of chains and a stage: the first is the newest fold, the last all folds."""

    def __init__(
        self,
        task: Task,
        space: Space,
        runner: Runner,
        *,
        keep: bool = True,
        on_trial: Callable[[], None] = lambda: None,
    ) -> None:
        self.task, self.space, self.runner = task, space, runner
        self.deadline: float | None = None
        self.all: dict[Choice, Trial] = {}
        self._keep, self._on_trial = keep, on_trial
        count = len(task.validation)
        self._folds = [range(1), range(count)] if count > 1 else [range(1)]
        self._truths = [task.truth(task.validation[: len(folds)]) for folds in self._folds]
        self.starts = space.start_choices()
        self.screened: dict[Choice, float] = {}
        self._racing: dict[Choice, Candidate] = {}
        self._kept: dict[Choice, Candidate] = {}
        self._order: dict[Choice, int] = {}
        forecasts = {
            index: Forecast(naive_forecast(task, fold.origins)) for index, fold in enumerate(task.validation)
        }
        fitted = NAIVE.fit(task.panel.take(task.validation[0].training_rows(task.panel)))
        self.naive = Candidate(NAIVE, forecasts, fitted)
        self.naive.loss = self._loss(self.naive, self.stages - 1)

    @property
    def stages(self) -> int:
        return len(self._folds)

    def __call__(self, batch: Ints, stage: int = 0) -> Floats:
        choices: list[Choice] = list(map(tuple, batch.tolist()))
        if stage == 0:
            self.drop_racing()
        waiting: dict[Unit, list[Choice]] = defaultdict(list)
        for choice in choices:
            if choice not in self.all:
                self._order[choice] = len(self.all)
                self.all[choice], self._racing[choice] = Trial(choice), Candidate(self.space.chain(choice))
            candidate = self._racing[choice]
            for fold in self._folds[stage]:
                if fold not in candidate.forecasts:
                    waiting[self.runner.unit(candidate.chain, fold, self._keep and fold == 0)].append(choice)
        losses = dict.fromkeys(choices, math.nan)
        for unit, outcome in self.runner.run(waiting, self.deadline, journaled=True):
            for choice in waiting[unit]:
                losses[choice] = self._record(choice, unit.fold, outcome, stage)
        return np.array([self.performance(losses[choice]) for choice in choices])

    def performance(self, loss: float) -> float:
        return math.nan if math.isnan(loss) else self.task.metric.performance(loss, self.naive.loss)

    def drop_racing(self) -> None:
        """Chains that the searcher did not send on to the next stage are dropped."""
        for choice in self._racing:
            self.all[choice].status = "dropped"
            self._on_trial()
        self._racing.clear()

    def tried(self) -> list[Trial]:
        """In order: the chains that were only screened, then the rest."""
        losses = {choice: loss for choice, loss in self.screened.items() if not math.isnan(loss)}
        trials = [Trial(choice, "screened") for choice in losses if choice not in self.all]
        return [
            replace(each, screening_loss=losses.get(each.choice, math.nan))
            for each in (*trials, *self.all.values())
        ]

    def ranked(self) -> list[Trial]:
        """Best first; among equals, the first tried."""
        return sorted(self.all.values(), key=lambda trial: trial.loss if trial.status == "ok" else math.inf)

    def candidates(self) -> list[Candidate]:
        """The starting chains, each forecaster's best and the best overall, best first."""
        self._prune()
        return list(self._kept.values())

    def _record(self, choice: Choice, fold: int, outcome: Outcome, stage: int) -> float:
        trial, candidate = self.all[choice], self._racing.get(choice)
        if candidate is None:
            return math.nan
        trial.seconds += sum(outcome.seconds)
        loss, error = math.nan, outcome.error
        if error is None:
            candidate.forecasts[fold] = outcome.forecast
            candidate.fitted = outcome.fitted or candidate.fitted
            if len(candidate.forecasts) < len(self._folds[stage]):
                return math.nan
            if not math.isfinite(loss := self._loss(candidate, stage)):
                loss, error = math.nan, f"{self.task.metric.name} is not finite"
            elif stage < self.stages - 1:
                return loss
        del self._racing[choice]
        trial.status, trial.loss, trial.error = "failed" if error else "ok", loss, error
        trial.failure = outcome.failure
        if error is None:
            candidate.loss, candidate.is_start = loss, choice in self.starts
            self._kept[choice] = candidate
            if len(self._kept) > 200:
                self._prune()
        self._on_trial()
        return loss

    def _loss(self, candidate: Candidate, stage: int) -> float:
        truth = self._truths[stage]
        picked = truth.pick(candidate.stacked(self._folds[stage]).point).clip(*self.task.search_bounds)
        with np.errstate(all="ignore"):
            return self.task.metric.loss(truth, picked)

    def _prune(self) -> None:
        kept: dict[Choice, Candidate] = {}
        losses: dict[float, Candidate] = {}
        per_forecaster: dict[int, int] = defaultdict(int)
        for choice in sorted(self._kept, key=lambda choice: (self._kept[choice].loss, self._order[choice])):
            candidate = self._kept[choice]
            # Starting chains that tie on short folds may still differ once they have every row.
            if candidate.loss in losses and not candidate.is_start:  # the same forecasts by another route
                first = losses[candidate.loss]
                twins = [*first.twins, candidate, *candidate.twins]
                first.twins = sorted(twins, key=lambda twin: len(twin.chain.methods))[:KEPT_TWINS]
                candidate.twins = []
                continue
            losses[candidate.loss] = candidate
            per_forecaster[choice[-1]] += 1
            if (
                candidate.is_start
                or len(losses) <= KEPT_OVERALL
                or per_forecaster[choice[-1]] <= KEPT_PER_FORECASTER
            ):
                kept[choice] = candidate
        self._kept = kept
