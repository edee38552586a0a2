"""Picks the chains that are averaged, and their weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from daphne.arrays import Bools, Floats
from daphne.methods import (
    ETS,
    SARIMA,
    Boosting,
    Decomposition,
    Increments,
    Log,
    Perceptron,
    Profile,
    SeasonalNaive,
    Sqrt,
    Structural,
    TableForecaster,
    Theta,
    Tracker,
)
from daphne.methods.local.profile import LEAST_SERIES
from daphne.panel.gates import Gates
from daphne.serving.blend import Blend
from daphne.serving.counting import Counting
from daphne.task.bounds import find_capacity
from daphne.task.effort import EFFORTS
from daphne.task.metrics import Metric, Truth
from daphne.task.posing import Task
from daphne.training.evidence import telling_values
from daphne.training.series_weights import (
    best_tilt,
    may_tilt,
    series_losses,
    tilted,
    with_specialists,
    with_young_series,
)
from daphne.training.trials import Candidate

LEAST_SHARE = 0.02
ROUNDS = 12
# Validation is noisy, so only this share of the weight goes to the mix that did best in it. The rest falls
# with each chain's own error, to a power that grows with the number of values scored.
FITTED_SHARE, MERIT, FEW_VALUES = 0.25, (3.0, 12.0), 200.0
SPIKE_QUANTILE = 0.98
SHORT_ROWS, SHORT_CYCLES = 40, 4
# On short data these join whatever validation says, with these prior weights.
DEPENDABLE: dict[type, float] = {
    Structural: 8.0,
    Profile: 2.0,
    Decomposition: 1.5,
    ETS: 1.5,
    SeasonalNaive: 1.0,
}
# Networks and trees gain more than the others from the final fit's extra rows and work.
PROMISE: dict[type, float] = {Perceptron: 2.5, Boosting: 2.0}
# Validation fits see about half of the cycles, and so undersell the seasons fitted to each series. The
# priors that make up for it hold in full up to the first number of cycles, and are gone by the second.
FEW_CYCLES = (16, 32)
LATE_BLOOMERS: dict[type, float] = {Structural: 8.0, Decomposition: 14.0, ETS: 5.0, Theta: 5.0, SARIMA: 4.0}
# With few values scored, the structural models keep up to this share, unless they err so many times more.
STRUCTURAL_SHARE, FAR_BEHIND = 0.7, (1.5, 4.0)
LEAST_WEIGHT = 0.005  # from which a member can still take over, as a tracker must after a level shift
LONGEST_LENT = 53  # a profile joins to lend young series a season up to this; a longer one is slow
AGILITY = 6.0
LOOKBACKS = 4
MAX_ADAPTING_COST = 100.0  # looking back runs a member several times


def choose(task: Task, candidates: Sequence[Candidate]) -> list[Candidate]:
    """The best candidate, then those that help its average most in validation, then cheap safeguards."""
    folds, most = range(len(task.validation)), EFFORTS[task.question.effort].members
    # Near copies of one chain would crowd out the others, so they get in only by helping the average.
    kinds = [repr(each.chain.methods[-1]) for each in candidates]
    distinct = np.array([kinds.index(kind) == index for index, kind in enumerate(kinds)])
    shares = _shares(task, candidates, folds, distinct)
    chosen = [
        0,
        *(index for index in np.argsort(-shares, kind="stable") if index and shares[index] > LEAST_SHARE),
    ]
    if may_tilt(task):
        chosen = with_specialists(task, *_evidence(task, candidates, folds), chosen[: most - 1])
    members = [candidates[index] for index in chosen[:most]]
    may_lend = len(task.panel.ids) >= LEAST_SERIES and task.panel.context.season <= LONGEST_LENT
    lenders = [Profile] if may_lend else []
    for kind in DEPENDABLE if _is_short(task) else [Tracker, Structural, *lenders]:
        fitting = [each for each in candidates if type(each.chain.methods[-1]) is kind]
        plainest = [each for each in fitting if each.is_start] or fitting
        members += [each for each in plainest[:1] if not any(each is member for member in members)]
    return members


def weigh(
    task: Task, members: Sequence[Candidate], folds: Sequence[int], pinned: Blend | None = None
) -> Blend:
    """Weights from the members' forecasts on `folds`. `pinned` fixes the shares, tilt and agility."""
    learned = (task.final if task.holdout_index in folds else task.holdout).training_rows(task.panel)
    learned = learned & task.panel.observed
    is_summed = any(isinstance(step, Increments) for each in members for step in each.chain.methods)
    gates, counting = Gates.find(task.panel, learned).found, Counting.find(task.panel, learned, is_summed)
    capacity = find_capacity(task.panel, learned) if task.question.bounds is None else None
    if len(members) == 1:
        return Blend(np.ones(1), gates=gates, counting=counting, capacity=capacity)
    truth, picked = _evidence(task, members, folds)
    if pinned is None:
        shares = np.maximum(_shares(task, members, folds), LEAST_WEIGHT)
        shares /= shares.sum()
        tilt = best_tilt(task, folds, truth, picked, shares) if may_tilt(task) else 0.0
        blend = Blend(shares, tilt, agility=AGILITY if lookbacks_of(task, members) else 0.0)
    else:
        blend = Blend(pinned.shares, pinned.tilt, agility=pinned.agility)
    if blend.tilt and len(task.panel.ids) > 1:
        losses = series_losses(task, truth, picked, slice(None))
        blend = replace(blend, by_series=tilted(blend.shares, losses, blend.tilt))
    blend = with_young_series(
        task, members, replace(blend, gates=gates, counting=counting, capacity=capacity)
    )
    if blend.agility:
        power = task.metric.power
        misses = np.abs((blend.shares[:, None] * picked).sum(axis=0) - truth.y) / truth.scale
        usual = float((truth.weight * misses**power).sum() ** (1 / power))
        blend = replace(blend, lookbacks=lookbacks_of(task, members), usual_error=usual)
    return blend


def lookbacks_of(task: Task, members: Sequence[Candidate]) -> tuple[int, ...]:
    """From an eighth of the horizon to two horizons; none for members that are dear to run.

    They are multiples of the step between the holdout's origins, so that it scores what the model does.
    """
    if any(method.cost > MAX_ADAPTING_COST for each in members for method in each.chain.methods):
        return ()
    context, origins = task.panel.context, task.holdout.origins
    steps = np.diff(origins)[np.diff(task.panel.series[origins]) == 0]
    step = int(np.bincount(steps).argmax()) if len(steps) else context.reach
    nearest = context.gap + max(context.horizon / 8, 1)
    backs = np.geomspace(nearest, max(context.gap + 2 * context.horizon, 12, nearest + 2 * step), LOOKBACKS)
    return tuple((step * np.unique(np.ceil(backs / step - 1e-9)).astype(int)).tolist())


def structural_share(members: Sequence[Candidate], blend: Blend) -> float:
    return float(blend.shares @ [isinstance(each.chain.methods[-1], Structural) for each in members])


def _is_short(task: Task) -> bool:
    """Whether the validation fits had too few rows or cycles to show what the final fit will do."""
    return bool(np.median(task.holdout.cut) < max(SHORT_ROWS, SHORT_CYCLES * task.panel.context.season))


def _want_of_cycles(task: Task) -> float:
    """From 1 to 0: how far each further cycle still improves a series' own estimate of its season."""
    context = task.panel.context
    cycles = np.median(task.holdout.cut) / context.season
    return float(np.interp(np.log(cycles), np.log(FEW_CYCLES), (1, 0))) if context.seasons else 0.0


def _gains_its_season(task: Task, folds: Sequence[int]) -> bool:
    """Smoothing needs two cycles to fit a season. Whether the fit being weighed has them and a fold not."""
    weighed = task.final if task.holdout_index in folds else task.holdout
    fewest = min(np.median(task.folds[fold].cut) for fold in folds)
    return bool(fewest < 2 * task.panel.context.season <= np.median(weighed.cut))


def _telling(task: Task, candidates: Sequence[Candidate], folds: Sequence[int]) -> Sequence[int]:
    """Where the season wins once a cycle has been seen, the folds that began before that only mislead."""
    later = [fold for fold in folds if np.median(task.folds[fold].cut) >= task.panel.context.season]
    if not 0 < len(later) < len(folds):
        return folds
    truth, picked = _evidence(task, candidates, later)
    best = candidates[int(np.argmin([task.metric.loss(truth, forecast) for forecast in picked]))]
    return later if isinstance(best.chain.methods[-1], Profile) else folds


def _shares(
    task: Task, candidates: Sequence[Candidate], folds: Sequence[int], on_merit: Bools | bool = True
) -> Floats:
    """Only those marked in `on_merit` get weight for their own error. Few values leave more to the prior."""
    telling = _telling(task, candidates, folds)
    truth, picked = _evidence(task, candidates, telling)
    losses = np.array([task.metric.loss(truth, forecast) for forecast in picked])
    losses = np.where(np.isfinite(losses), losses, np.finfo(float).max / 2)
    origins = np.concatenate([task.folds[fold].origins for fold in telling])
    values = telling_values(task.panel.context, origins, truth, picked[losses.argmin()])
    trust = values / (values + FEW_VALUES)
    kinds = [type(each.chain.methods[-1]) for each in candidates]
    prior = np.array(
        [trust * PROMISE.get(kind, 1.0) if issubclass(kind, TableForecaster) else 1.0 for kind in kinds]
    )
    if _is_short(task):
        prior *= [DEPENDABLE.get(kind, 1.0) for kind in kinds]
    else:
        prior *= np.array([LATE_BLOOMERS.get(kind, 1.0) for kind in kinds]) ** _want_of_cycles(task)
    # Its head start is for want of evidence, and most of its skill is in the season.
    prior[[kind is Structural for kind in kinds]] **= (1 - trust) * (1 if task.panel.context.seasons else 0.5)
    if Profile in kinds and _gains_its_season(task, folds):
        blind = np.array([kind in (Decomposition, ETS) for kind in kinds])
        losses[blind] = np.minimum(losses[blind], losses[kinds.index(Profile)])
    # Spikes that no chain foresees would make all errors look alike, so they are left out of the yardstick.
    misses = (np.abs(picked[losses.argmin()] - truth.y) / truth.scale) ** task.metric.power
    ordinary = np.minimum(misses, np.quantile(misses, SPIKE_QUANTILE)).sum() / (misses.sum() + 1e-300)
    with np.errstate(over="ignore"):
        yardstick = abs(losses.min()) * ordinary ** (1 / task.metric.power) + 1e-100
        relative = 1 + (losses - losses.min()) / yardstick
    merit = on_merit * prior * relative ** -np.interp(trust, (0, 1), MERIT) + 1e-300
    fitted = FITTED_SHARE * trust
    shares = fitted * _greedy(task.metric, truth, picked) + (1 - fitted) * merit / merit.sum()
    if not (is_structural := np.array([kind is Structural for kind in kinds])).any():
        return shares
    # The models weigh logarithms by all of the values, which is surer than validation's choice of them.
    is_plain = is_structural & [
        not any(isinstance(step, Log | Sqrt) for step in each.chain.methods) for each in candidates
    ]
    is_structural = is_plain if is_plain.any() else is_structural
    best = np.where(is_structural, relative, np.inf).argmin()
    least = STRUCTURAL_SHARE * (1 - trust) * np.interp(relative[best], FAR_BEHIND, (1, 0))
    lacking = max(least - shares[is_structural].sum(), 0) / (1 - shares[is_structural].sum() + 1e-300)
    return (1 - lacking) * shares + lacking * (np.arange(len(kinds)) == best)


def _evidence(task: Task, candidates: Sequence[Candidate], folds: Sequence[int]) -> tuple[Truth, Floats]:
    truth = task.truth([task.folds[fold] for fold in folds])
    bounds = task.bounds if task.holdout_index in folds else task.search_bounds
    return truth, np.array([truth.pick(each.stacked(folds).point).clip(*bounds) for each in candidates])


def _greedy(metric: Metric, truth: Truth, picked: Floats) -> Floats:
    """Forward selection with replacement: how often each forecast was the best one to add."""
    counts, total = np.zeros(len(picked)), np.zeros(picked.shape[1])
    for size in range(1, ROUNDS + 1):
        losses = np.array([metric.loss(truth, (total + forecast) / size) for forecast in picked])
        best = int(np.argmin(np.where(np.isnan(losses), np.inf, losses)))
        counts[best] += 1
        total += picked[best]
    return counts / ROUNDS
