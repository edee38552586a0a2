"""Blends a searched model with a pretrained network that is too costly to run at every origin."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from daphne import methods as m
from daphne.arrays import Ints
from daphne.errors import SearchError
from daphne.execution.runner import Runner
from daphne.methods import Chain, Chronos2, Method, SeriesStep
from daphne.methods.forecast import Forecast
from daphne.methods.local.pretrained import require_extra
from daphne.serving.blend import Blend
from daphne.spaces.space import Space
from daphne.task.folds import Fold
from daphne.task.posing import Task
from daphne.training.finishing import Finished, assemble, refit
from daphne.training.trials import Candidate, Trials

# The network's work, in patches of 16 rows of one column, on the holdout and on all validation folds.
PATCHES = 12_000
LEAST_ORIGINS = 4  # in a fold
# The network scales its inputs, reads across gaps, and tells a spike from the start of a rise.
OWN_WORK: tuple[type, ...] = (
    m.Log,
    m.Sqrt,
    m.Hold,
    m.SeasonalFill,
    m.CovariateFill,
    m.ForecastFill,
    m.ClipSpikes,
    m.DropSpikes,
)


def split_partner(space: Space) -> tuple[Space, Chronos2 | None]:
    """The space to search, and the network that joins its result with a fixed share, if it has one."""
    step, forecasters = list(space.steps.items())[-1]
    partner = _partner(forecasters)
    if partner is None or len(forecasters) == 1:
        return space, None
    require_extra()
    return space.remove(step, partner), partner


def afforded(task: Task, methods: Iterable[Method]) -> Task:
    """The task with no more origins than a partner among `methods` can forecast from in a few minutes."""
    if (partner := _partner(methods)) is None:
        return task
    count = PATCHES // partner.patches(task.panel)
    validation = tuple(_thinned(task, fold, count // len(task.validation)) for fold in task.validation)
    final = _thinned(task, task.final, LEAST_ORIGINS)
    return replace(task, validation=validation, holdout=_thinned(task, task.holdout, count), final=final)


def join_partner(
    trials: Trials, finished: Finished, partner: Chronos2, workers: Any, deadline: float | None
) -> tuple[Task, Space, Finished]:
    """The model with `partner` in it, and the task and space that describe it."""
    task, space = trials.task, trials.space
    predictor, thin = finished.state.predictor, afforded(task, [partner])
    joining = Candidate(Chain((*_cleaning(task, finished.members[0].chain), partner)))
    with Runner(thin.panel, thin.folds, joining.chain.methods, workers) as runner:
        fitted, causes = refit(thin, runner, [joining], range(len(thin.folds)), deadline)
    if causes:
        raise SearchError(f"{partner!r} could not join the model: {causes[id(joining)]}")
    members = [*(_narrowed(member, task.folds, thin.folds) for member in finished.members), joining]
    notes = list(finished.notes)
    if len(thin.holdout.origins) < len(task.holdout.origins):
        notes.append(
            f"To limit the cost of {partner.name}, the holdout scores {len(thin.holdout.origins):,} of its "
            f"{len(task.holdout.origins):,} origins."
        )
    chains = [*predictor.chains, fitted[id(joining)]]
    # The model's shares have learned from the holdout, which is therefore scored with those from validation.
    blends = finished.holdout_blend, predictor.blend
    shares = [np.append((1 - partner.share) * blend.shares, partner.share) for blend in blends]
    scored, final = (assemble(thin, members, chains, notes, Blend(each), deadline) for each in shares)
    joined = replace(scored, state=replace(final.state, holdout_scores=scored.state.holdout_scores))
    return thin, space.add(list(space.steps)[-1], partner), joined


def _cleaning(task: Task, best: Chain) -> list[Method]:
    """The best chain's series steps, less those whose work the network does better itself.

    It reads covariates too, but knows no holiday or event by name.
    """
    left_out = OWN_WORK if task.panel.context.named_days else (*OWN_WORK, m.KnownEffects)
    return [each for each in best.methods if isinstance(each, SeriesStep) and not isinstance(each, left_out)]


def _partner(methods: Iterable[Method]) -> Chronos2 | None:
    return next((each for each in methods if isinstance(each, Chronos2) and each.share), None)


def _thinned(task: Task, fold: Fold, count: int) -> Fold:
    """Whole dates, evenly spread, and then some of the series if one date is still too much."""
    count, periods = max(count, LEAST_ORIGINS), task.panel.period[fold.origins]
    if len(periods) <= count:
        return fold
    dates = np.unique(periods)
    kept: Ints = np.flatnonzero(np.isin(periods, _spread(dates, max(len(dates) * count // len(periods), 1))))
    # A hierarchy needs all of its series on a date.
    kept = kept if task.question.hierarchy else _spread(kept, count)
    return replace(fold, origins=fold.origins[kept], truth=fold.truth[kept])


def _spread(values: Ints, count: int) -> Ints:
    """About `count` of `values`. Golden-ratio steps cover them evenly, and keep in step with no season."""
    if len(values) <= count:
        return values
    places = (np.arange(count) * (5**0.5 - 1) / 2 % 1 * len(values)).astype(int)
    return values[np.unique(len(values) - 1 - places)]


def _narrowed(member: Candidate, folds: Sequence[Fold], thinned: Sequence[Fold]) -> Candidate:
    forecasts: dict[int, Forecast] = {}
    for index, forecast in member.forecasts.items():
        kept = np.isin(folds[index].origins, thinned[index].origins)
        forecasts[index] = forecast.map(lambda values, kept=kept: values[kept])  # type: ignore[misc]
    return replace(member, forecasts=forecasts)
