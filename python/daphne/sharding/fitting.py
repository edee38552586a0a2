"""From a model of a sample to a model of all series: each shard is fitted and scored on a worker."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from daphne.arrays import Floats
from daphne.data.categories import with_categories
from daphne.data.conform import conform, with_future
from daphne.data.dataset import Dataset
from daphne.errors import DataError
from daphne.methods.base import TableForecaster
from daphne.methods.chain import Chain
from daphne.panel import Panel
from daphne.panel.wall_clock import wall_train
from daphne.serving.distribution.bands import Bands
from daphne.serving.distribution.following import Following
from daphne.serving.distribution.outlook import Outlook
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.predictor import forecast_all
from daphne.serving.state import ModelState
from daphne.sharding.crew import Crew
from daphne.sharding.pooled_fits import can_share, fit_to_shard
from daphne.sharding.serving import aligned
from daphne.sharding.shards import Packed, Shard, Shards
from daphne.task.folds import Fold
from daphne.task.posing import Task, pose
from daphne.task.question import Question
from daphne.task.splitters import Split as OneFold
from daphne.training import finishing
from daphne.training.calibration.following import fit_following
from daphne.training.calibration.regimes import once_sold, while_open, within_regimes, without_false_stops
from daphne.training.ensemble import weigh
from daphne.training.partner import afforded
from daphne.training.revisiting import revisited
from daphne.training.trials import Candidate

ORIGINS_PER_SERIES = 4  # in a shard's holdout, if each series is to weigh the members by its own errors


@dataclass(frozen=True)
class Pool:
    """What every shard shares."""

    state: ModelState  # of the sample
    before_holdout: Sequence[Chain]  # the chains as fitted for the sample's holdout
    shared: Sequence[bool]
    question: Question
    step: int | None  # between the holdout's origins
    learned_to: int | None  # the last period before that holdout, if all series share their dates


def spread(
    sample: Dataset,
    state: ModelState,
    parts: Sequence[tuple[Any, Any]],
    origin: Any,
    crew: Crew,
    until: float | None = None,
) -> tuple[ModelState, Shards]:
    """`parts` are each shard's rows and future. After the monotonic time `until`, they are only read."""
    deadline = np.inf if until is None else time.time() + until - time.monotonic()
    [pool] = crew.run([(_pool, sample, state, deadline)])
    shards, totals, notes = [], Counter[str](), Counter[str]()
    for packed, sums, said in crew.run([(_shard, pool, *part, origin, deadline) for part in parts]):
        shards.append(Shard(packed))
        totals.update(sums)
        notes.update(said)
    whole = aligned(state, Shards(shards, _scores(totals)), crew)
    note = (
        f"The chains and bands were chosen on a sample of {len(sample.keys):,} of the {len(whole.keys):,} "
        "series, which the other notes describe. All series were then fitted and scored in "
        f"{len(shards):,} shards."
    )
    said = [f"In {count:,} of the shards, {text}." for text, count in notes.most_common(3)]
    return replace(state, notes=(note, *said, *state.notes)), whole


def _pool(sample: Dataset, state: ModelState, deadline: float) -> Pool:
    question, chains = Question.from_plain(state.question), state.predictor.chains
    if time.time() > deadline:
        return Pool(state, (), (), question, None, None)
    task = pose(sample, question)
    panel, holdout = task.panel, task.holdout
    tabular = [chain for chain in chains if isinstance(chain.methods[-1], TableForecaster)]
    with np.errstate(all="ignore"):
        fits = dict(
            zip(
                map(id, tabular),
                fit_to_shard(tabular, [False] * len(tabular), _train(task, holdout)),
                strict=True,
            )
        )
        earlier = [fits.get(id(chain), "") for chain in chains]
        shared = [
            isinstance(fit, Chain) and can_share(chain, panel)
            for chain, fit in zip(chains, earlier, strict=True)
        ]
    scored = np.unique(panel.series[holdout.origins])
    rows = int(np.median((task.final.cut - holdout.cut)[scored]))
    cuts = panel.period[(panel.offsets[:-1] + holdout.cut - 1)[scored]]
    return Pool(
        state,
        [fit if isinstance(fit, Chain) else chain for chain, fit in zip(chains, earlier, strict=True)],
        shared,
        replace(question, holdout=rows, validation=OneFold()),
        max((rows - panel.context.reach) // ORIGINS_PER_SERIES + 1, 1)
        if state.predictor.blend.tilt
        else None,
        int(cuts[0]) if not np.ptp(cuts) else None,
    )


def _shard(
    pool: Pool, rows: Any, future: Any, origin: Any, deadline: float
) -> tuple[Packed, dict[str, float], list[str]]:
    if isinstance(rows, ModelState):
        dataset = with_future(with_categories(rows.latest, pool.state.history.schema), future)
    else:
        dataset = conform(pool.state.history.schema, rows, future=future, origin=origin)
    del rows
    cause = "time ran out"
    if time.time() <= deadline:
        try:
            with np.errstate(all="ignore"):
                state, sums, notes = _fit(pool, dataset)
            return Packed.of(state), sums, notes
        except DataError:
            cause = "too little could be learned"
    unfitted = replace(pool.state, updated=replace(dataset, notes=()))
    return Packed.of(unfitted), {}, [f"{cause}, so the series are forecast as new ones until a refit"]


def _fit(pool: Pool, dataset: Dataset) -> tuple[ModelState, dict[str, float], list[str]]:
    predictor = pool.state.predictor
    task = pose(dataset, pool.question, step=pool.step, has_churn=pool.state.audit.has_churn)
    task = replace(task, need=predictor.need, notes=())
    task = afforded(task, [chain.methods[-1] for chain in predictor.chains])
    panel, holdout = task.panel, task.holdout
    earlier = fit_to_shard(pool.before_holdout, pool.shared, _train(task, holdout))
    final = fit_to_shard(predictor.chains, pool.shared, _train(task, task.final))
    causes = {at: fit for fits in (final, earlier) for at, fit in enumerate(fits) if isinstance(fit, str)}
    sound = {at: fit for at, fit in enumerate(earlier) if isinstance(fit, Chain) and at not in causes}
    _, history, origins = holdout.views(panel)
    members = {}
    for at, forecast in zip(sound, forecast_all(list(sound.values()), history, origins), strict=True):
        if not np.isfinite(forecast.point).all() or finishing.explodes(
            task, task.holdout_index, forecast.point
        ):
            causes[at] = "its forecast exploded"
        else:
            members[at] = Candidate(sound[at], {task.holdout_index: forecast}, before_holdout=sound[at])
    shares = predictor.blend.shares[list(members)]
    if not shares.sum():
        raise DataError("No chain could be fitted to this shard.")
    blend = replace(predictor.blend, shares=shares / shares.sum(), by_series=None)
    bands, folds, kept = (
        _renumbered(predictor.bands, len(panel.ids)),
        [task.holdout_index],
        list(members.values()),
    )
    outlook = finishing.outlook_on(task, kept, folds, blend, task.holdout_bounds)
    outlook = revisited(task, kept, blend, bands, outlook)
    columns = Wanted((80,)).columns(outlook, bands, task.holdout_bounds)
    if sample := predictor.bands.following:
        truth = without_false_stops(outlook, holdout.truth, task.final.revised)
        bands = replace(bands, following=_following(outlook, truth, bands, sample) or bands.following)
    if blend.tilt:
        blend = replace(blend, by_series=weigh(task, kept, folds, blend).by_series)
    # A pooled fit must not be scored on a date that it has learned from in the sample.
    if pool.learned_to is not None:
        is_later = panel.period[holdout.origins, None] >= pool.learned_to
        task = replace(task, holdout=replace(holdout, truth=np.where(is_later, holdout.truth, np.nan)))
    chains = [fit for at, fit in enumerate(final) if at in members and isinstance(fit, Chain)]
    state = finishing.model_state(task, chains, blend, bands, columns, ())
    notes = [f"{predictor.chains[at]} was left out: {cause}" for at, cause in causes.items()]
    return state, _sums(task, columns), notes


def _following(outlook: Outlook, truth: Floats, bands: Bands, sample: Following) -> Following | None:
    """A shard has only the holdout's errors. Those before it, which the `sample` had too, count as usual."""
    sized = once_sold(outlook, within_regimes(outlook, while_open(outlook, truth)))
    if not (own := fit_following(outlook, sized, bands, bands.lookbacks, sample.usual)):
        return None
    lacking = max(sample.carried[:, 1].max() - own.carried[:, 1].max(), 0)
    return replace(own, carried=own.carried + lacking)


def _renumbered(bands: Bands, count: int) -> Bands:
    """For `count` series of which they know nothing. Totals never span shards, so none need err together."""

    def blank(part: Any, *names: str) -> Any:
        arrays = {name: getattr(part, name) for name in names if part}
        return part and replace(
            part, **{k: np.zeros((count, *v.shape[1:]), v.dtype) for k, v in arrays.items()}
        )

    dependence = blank(bands.dependence, "groups", "loadings")
    return replace(bands, dependence=dependence, following=blank(bands.following, "carried", "carried_at"))


def _train(task: Task, fold: Fold) -> Panel:
    panel = fold.revised or task.panel
    return wall_train(panel.take(fold.training_rows(panel)))


def _sums(task: Task, columns: dict[str, Any]) -> dict[str, float]:
    """Parts of the holdout's scores that add up over shards."""
    truth = task.truth([task.holdout])
    yhat, low, high = (truth.pick(columns[name]) for name in ("yhat", "yhat-lo-80", "yhat-hi-80"))
    miss, weight = yhat - truth.y, truth.weight * task.panel.weights[np.unique(truth.series)].sum()
    parts = {"weight": weight, "mae": weight * np.abs(miss), "mase": weight * np.abs(miss) / truth.scale}
    parts |= {"size": np.abs(truth.y), "wape": np.abs(miss), "bias": miss}
    parts |= {"values": np.ones(len(miss)), "coverage-80": (low <= truth.y) & (truth.y <= high)}
    return {name: float(values.sum()) for name, values in parts.items()}


def _scores(sums: Counter[str]) -> dict[str, float]:
    divisors = {"mae": "weight", "mase": "weight", "wape": "size", "bias": "size", "coverage-80": "values"}
    return {name: sums[name] / (sums[by] or np.nan) for name, by in divisors.items()} | {
        "values": sums["values"]
    }
