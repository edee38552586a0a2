"""Judges many ways to clean and frame the data with a ridge on a sample, before any costly fit.

A *framing* step is one that the space's starts vary from forecaster to forecaster, such as the transform: an
ensemble gains from their variety. Every other step is *cleaning*, and the starts get the method that helped.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, islice, product

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.execution.runner import Runner
from daphne.methods import (
    SARIMA,
    Boosting,
    Chain,
    Method,
    Perceptron,
    PooledRidge,
    Ridge,
    TableForecaster,
    Tracker,
)
from daphne.methods.base import is_built_in
from daphne.spaces.space import Choice, Space
from daphne.spaces.steps import Stage, stages
from daphne.task.effort import EFFORTS
from daphne.task.folds import Fold
from daphne.task.posing import Task

# At full work; screening takes its share of each.
SAMPLE_CELLS = 60_000
SAMPLE_ROWS = 400_000
LEAST_ORIGINS = 24
LEAST_SERIES = 12
MAX_COST = 1.0  # a dearer method is left to the search
MAX_CHAINS = 400  # in one round
LEAST_GAIN = 0.005  # less is within the sample's noise
SURE_GAIN = 0.05  # below it, every other table forecaster starts without the cleaning
RECHECKED_FRAMES = 4
FEW_NETWORKS, COSTLY = 2, (Boosting(), SARIMA())


def can_screen(space: Space) -> bool:
    *steps, forecasters = space.steps.values()
    return Ridge() in forecasters and bool(space.starts) and any(len(methods) > 1 for methods in steps)


class Screening:
    """The runner must hold `fold` as its last, and `forecaster` among its methods."""

    def __init__(self, task: Task, space: Space) -> None:
        self.task, self.space, self.effort = task, space, EFFORTS[task.question.effort]
        self.fold, self.forecaster = sample_fold(task, self.effort.screening), PooledRidge()
        self.losses: dict[Choice, float] = {}  # in the order tried; NaN is a failure
        self._truth = task.truth([self.fold])
        *self._steps, self._forecasters = space.steps.values()
        self._starts, self._cleaning_gain = space.start_choices(), 0.0
        self._given = self._starts if self.effort.all_starts else self._quickest_starts()
        self._baseline = (*[0] * len(self._steps), self._forecasters.index(Ridge()))
        self._framing = [
            step
            for step in range(len(self._steps))
            if len({start[-1] for start in self._starts if start[step]}) > 1
        ]

    @property
    def most_added(self) -> int:
        """How many more chains than the space's own `starts` may return. Under 0 if fewer."""
        return self._promotions + len(self._given) - len(self._starts)

    @property
    def _promotions(self) -> int:
        return self.effort.promoted and max(self.effort.promoted, len(self._kinds()))

    def starts(self, runner: Runner, deadline: float | None) -> list[Choice]:
        """The space's starts with the cleaning that helped, then chains on the best frames."""
        self._runner, self._deadline = runner, deadline
        with suppress(TimeoutError):
            cleaned, frames = self._screen()
            plain = self._left_plain()
            given = [start if start in plain else self._completed(start, cleaned) for start in self._given]
            pairs = zip(cycle(frames[: self.effort.promoted]), cycle(self._kinds()))
            promoted = [(*frame[:-1], last) for frame, last in islice(pairs, self._promotions)]
            return list(dict.fromkeys([*given, *promoted]))
        return self._given

    def _left_plain(self) -> list[Choice]:
        """A tracker is there for level shifts, which cleaning takes for spikes. A small gain is hedged."""
        trackers, tabular = (
            [start for start in self._given if isinstance(self._forecasters[start[-1]], kind)]
            for kind in (Tracker, TableForecaster)
        )
        return trackers if self._cleaning_gain >= SURE_GAIN else [*trackers, *tabular[1::2]]

    def _screen(self) -> tuple[Choice, list[Choice]]:
        """The baseline with the cleaning that helped, and its frames, best first."""
        if not (options := self._options()):
            return self._baseline, []
        cleaning = [step for step in range(len(self._steps)) if step not in self._framing]
        # Table steps cost next to nothing, so they are crossed with everything.
        crossed = sorted({*self._framing, *filter(self._is_tabular, cleaning)})
        changes = [(step, method) for step in cleaning if step not in crossed for method in options[step][1:]]
        frames = self._frames(
            crossed, options, min(self.effort.frames, MAX_CHAINS // (1 + len(changes)) or 1)
        )
        self._score(
            _with(frame, change) for frame in frames for change in ([], *([each] for each in changes))
        )

        leaders = self._ranked(frames)[: max(len(frames) // 2, 2)]
        cleaned = self._baseline
        gains = {
            (step, method): self._gain(leaders, step, method)
            for step in cleaning
            for method in options[step][1:]
        }
        # The surest gain first. A later one must still help beside those already taken.
        for step, method in sorted(gains, key=gains.__getitem__, reverse=True):
            if gains[step, method] < LEAST_GAIN or cleaned[step]:
                continue
            if cleaned != self._baseline:
                rechecked = [self._completed(frame, cleaned) for frame in leaders[:RECHECKED_FRAMES]]
                self._score(_with(frame, [(step, each)]) for frame in rechecked for each in (0, method))
                if self._gain(rechecked, step, method) < LEAST_GAIN:
                    continue
            cleaned = _with(cleaned, [(step, method)])
            self._cleaning_gain += gains[step, method]
        best = [self._completed(frame, cleaned) for frame in leaders]
        return cleaned, list(dict.fromkeys(best))

    def _options(self) -> list[list[int]]:
        """Each step's methods that are fit to screen, or none if the baseline is not.

        A user's own method may hang, so it is tried once before it is tried on every frame.
        """
        options = [
            [index for index, method in enumerate(methods) if not index or method.cost <= MAX_COST]
            for methods in self._steps
        ]
        if not all(map(is_built_in, self._chain(self._baseline).methods)):
            self._score([self._baseline])
            if math.isnan(self.losses[self._baseline]):
                return []
        probes = {
            (step, index): _with(self._baseline, [(step, index)])
            for step, indices in enumerate(options)
            for index in indices[1:]
            if not is_built_in(self._steps[step][index])
        }
        self._score(probes.values())
        for (step, index), probe in probes.items():
            if math.isnan(self.losses[probe]):
                options[step].remove(index)
        return options

    def _frames(self, steps: Sequence[int], options: Sequence[Sequence[int]], count: int) -> list[Choice]:
        """Ways to fill `steps`: the starts' own, then single changes, then the other combinations."""
        started = (
            [(step, start[step]) for step in steps if start[step] in options[step]] for start in self._starts
        )
        singles = ([(step, method)] for step in steps for method in options[step])
        combined = product(*([(step, method) for method in options[step]] for step in steps))
        changes: list[Iterable[tuple[int, int]]] = [[], *started, *singles, *islice(combined, count)]
        return list(dict.fromkeys(_with(self._baseline, change) for change in changes))[:count]

    def _score(self, choices: Iterable[Choice]) -> None:
        runner, fold = self._runner, len(self._runner.job.folds) - 1
        units = {each: runner.unit(self._chain(each), fold) for each in choices if each not in self.losses}
        losses = {
            unit: math.nan if outcome.error else self._loss(outcome.forecast.point)
            for unit, outcome in runner.run(units.values(), self._deadline, journaled=True)
        }
        self.losses |= {choice: losses[unit] for choice, unit in units.items()}

    def _loss(self, forecast: Floats) -> float:
        with np.errstate(all="ignore"):
            loss = self.task.metric.loss(
                self._truth, self._truth.pick(forecast).clip(*self.task.search_bounds)
            )
        return loss if math.isfinite(loss) else math.nan

    def _gain(self, frames: Sequence[Choice], step: int, method: int) -> float:
        """The median share of the loss that `method` saves on those frames that were scored both ways."""
        pairs = {tuple(_with(frame, [(step, each)]) for each in (0, method)) for frame in frames}
        losses = np.array([[self.losses.get(choice, math.nan) for choice in pair] for pair in pairs])
        with np.errstate(all="ignore"):
            gains = (losses[:, 0] - losses[:, 1]) / np.abs(losses[:, 0]) if pairs else losses
        gains = gains[np.isfinite(gains)]
        return float(np.median(gains)) if len(gains) else 0.0

    def _ranked(self, choices: Sequence[Choice]) -> list[Choice]:
        return sorted(
            (each for each in choices if not math.isnan(self.losses[each])), key=self.losses.__getitem__
        )

    def _completed(self, choice: Choice, cleaned: Choice) -> Choice:
        """`choice`, with `cleaned`'s method in each step that it leaves at the baseline and heeds."""
        ignored = self.space.ignored_steps()[choice[-1]]
        unset = (step for step in range(len(self._steps)) if not choice[step] and step not in ignored)
        return _with(choice, [(step, cleaned[step]) for step in unset])

    def _quickest_starts(self) -> list[Choice]:
        """The starts with only the first few networks, which then stand in for the other costly fits."""
        networks = [start for start in self._starts if isinstance(self._forecasters[start[-1]], Perceptron)]
        replaced = [start for start in self._starts if networks and self._forecasters[start[-1]] in COSTLY]
        return [start for start in self._starts if start not in (*networks[FEW_NETWORKS:], *replaced)]

    def _kinds(self) -> list[int]:
        """The first of each class of table forecaster that the starts use."""
        first: dict[type[Method], int] = {}
        for *_, last in self._starts:
            if isinstance(self._forecasters[last], TableForecaster):
                first.setdefault(type(self._forecasters[last]), last)
        return list(first.values())

    def _is_tabular(self, step: int) -> bool:
        return stages(self._steps[step]) == {Stage.TABLE}

    def _chain(self, choice: Choice) -> Chain:
        return Chain((*self.space.chain(choice).methods[:-1], self.forecaster))


def sample_fold(task: Task, share: float) -> Fold:
    """One fit before the validation windows, scored on a sample of their series and origins."""
    panel, oldest = task.panel, task.validation[-1]
    # Folds that train on later rows too have no common past to fit on.
    folds = task.validation if (oldest.resume == oldest.end).all() else [oldest]
    origins, first = np.unique(np.concatenate([fold.origins for fold in folds]), return_index=True)
    truth = np.concatenate([fold.truth for fold in folds])[first]
    rng = panel.context.rng()
    series = rng.permutation(np.unique(panel.series[oldest.origins]))
    fitting = np.searchsorted(np.cumsum(panel.lengths[series]), share * SAMPLE_ROWS)
    chosen = np.isin(np.arange(len(panel.ids)), series[: max(fitting, LEAST_SERIES)])
    rows = np.flatnonzero(chosen[panel.series[origins]])
    count = max(int(share * SAMPLE_CELLS / panel.context.horizon), LEAST_ORIGINS)
    rows = np.sort(rng.permutation(rows)[:count])

    def limited(positions: Ints) -> Ints:
        return np.where(chosen, positions, 0)

    cut, resume, end = map(limited, (oldest.cut, oldest.resume, oldest.end))
    return replace(
        oldest, cut=cut, resume=resume, end=end, origins=origins[rows], truth=truth[rows], work=share
    )


def _with(choice: Choice, changes: Iterable[tuple[int, int]]) -> Choice:
    changed = dict(changes)
    return tuple(changed.get(step, method) for step, method in enumerate(choice))
