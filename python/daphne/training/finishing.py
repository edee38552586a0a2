"""From validated chains to a model: score the holdout, then learn from every row."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from daphne.arrays import Bools, Floats
from daphne.errors import SearchError
from daphne.execution.runner import Runner
from daphne.methods.chain import Chain
from daphne.methods.features.effect_names import effects_notes
from daphne.methods.features.known_effects import KnownEffects
from daphne.methods.features.off_seasons import OffSeasons
from daphne.methods.features.paydays import are_paid
from daphne.methods.features.term_choice import year_rows
from daphne.panel import Panel
from daphne.panel.gates import Gates
from daphne.panel.origins import rows_past_last_origin
from daphne.serving.blend import Blend
from daphne.serving.checking import error_scores
from daphne.serving.distribution.bands import Bands, Limits
from daphne.serving.distribution.doubts import few_errors_notes
from daphne.serving.distribution.outlook import Outlook
from daphne.serving.distribution.own_bands import own_spread
from daphne.serving.distribution.periods import rows_for_totals
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.ended import ended_note, find_ended
from daphne.serving.guard import stored_history
from daphne.serving.launches import launch_notes
from daphne.serving.predictor import Predictor, combine, forecast_all
from daphne.serving.state import ModelState
from daphne.serving.tables import name_series
from daphne.task.posing import Task
from daphne.training.calibration.fitting import error_groups, fit_bands
from daphne.training.calibration.regimes import without_false_stops
from daphne.training.calibration.young import fit_young
from daphne.training.ensemble import choose, lookbacks_of, structural_share, weigh
from daphne.training.hierarchy import Reconciled, UpperLevels, reconcile_folds
from daphne.training.revisiting import revisited
from daphne.training.trials import Candidate

# A forecast this many times its series' range beyond that range has blown up.
EXPLOSION = 10.0
PAID_SHARE = 0.1  # of the series must have payments, for the bands to allow for them


@dataclass(frozen=True)
class Finished:
    state: ModelState
    members: tuple[Candidate, ...]
    holdout: Outlook  # from fits, weights and bands that had not seen the holdout
    holdout_blend: Blend
    holdout_bands: Bands
    notes: tuple[str, ...]  # on how the members were picked


def finish(
    task: Task, runner: Runner, candidates: Sequence[Candidate], ensemble: bool, deadline: float | None
) -> Finished:
    """Refit the best of `candidates`, passing over any that fails or explodes."""
    left = list(candidates)
    notes: list[str] = []
    fitted: dict[int, Chain] = {}
    while left:
        members = choose(task, left) if ensemble else left[:1]
        fresh = [member for member in members if id(member) not in fitted]
        chains, causes = refit(task, runner, fresh, (task.holdout_index, task.holdout_index + 1), deadline)
        fitted |= chains
        if not causes:
            return assemble(
                task, members, [fitted[id(member)] for member in members], notes, deadline=deadline
            )
        notes += [
            f"Passed over {each.chain}: when refitted, {causes[id(each)]}."
            for each in left
            if id(each) in causes
        ]
        left = [kept for each in left for kept in (_stand_in(each) if id(each) in causes else [each])]
    raise SearchError("No chain could be refitted. " + " ".join(notes))


def _stand_in(failed: Candidate) -> list[Candidate]:
    """The first of its twins, if it has any, with the others behind it."""
    for twin in failed.twins[:1]:
        twin.twins = failed.twins[1:]
    return failed.twins[:1]


def finish_at_once(task: Task, candidates: Sequence[Candidate], reason: str) -> Finished:
    """With no time to refit, use the best chain as it was fitted for validation."""
    for candidate in candidates:
        if candidate.fitted is None:
            continue
        _, history, origins = task.holdout.views(task.panel)
        with np.errstate(all="ignore"):
            forecast = forecast_all([candidate.fitted], history, origins)[0]
        if np.isfinite(forecast.point).all():
            candidate.forecasts[task.holdout_index] = forecast
            note = f"{reason}, so the model is {candidate.chain} as fitted for validation; refit updates it."
            return assemble(task, [candidate], [candidate.fitted], [note], deadline=time.monotonic())
    raise SearchError(f"{reason} before any chain was fitted.")


def refit(
    task: Task, runner: Runner, members: Sequence[Candidate], folds: Sequence[int], deadline: float | None
) -> tuple[dict[int, Chain], dict[int, str]]:
    """Add the members' forecasts on `folds`. Returns final fits and causes of failure, by `id(member)`."""
    final = task.holdout_index + 1
    kept = (task.holdout_index, final) if task.revisits else (final,)
    units = {runner.unit(member.chain, fold, fold in kept): member for member in members for fold in folds}
    outcomes = dict(runner.run(units, deadline))
    fitted, causes = {}, {}
    for unit, member in units.items():
        outcome = outcomes[unit]
        if outcome.error is not None:
            causes[id(member)] = f"it failed with {outcome.error}"
        elif explodes(task, unit.fold, outcome.forecast.point):
            causes[id(member)] = "its forecast exploded"
        member.forecasts[unit.fold] = outcome.forecast
        if unit.fold == final:
            fitted[id(member)] = outcome.fitted
        elif unit.keep:
            member.before_holdout = outcome.fitted
    return fitted, causes


def assemble(
    task: Task,
    members: Sequence[Candidate],
    chains: Sequence[Chain],
    notes: Sequence[str],
    pinned: Blend | None = None,
    deadline: float | None = None,
) -> Finished:
    validation = list(range(task.holdout_index))
    blend = holdout_blend = weigh(task, members, validation, pinned)
    holdout = outlook_on(task, members, [task.holdout_index], blend, task.holdout_bounds)
    upper = UpperLevels.of(task, deadline)
    holdout_bands, reconciled = _calibrate(task, members, validation, blend, task.search_bounds, upper)
    holdout = revisited(task, members, blend, holdout_bands, holdout)
    if upper and reconciled.hierarchy:
        holdout = upper.apply(reconciled.hierarchy, holdout, task.holdout_index, task.holdout_bounds)
    holdout = holdout_bands.informed(holdout, holdout)
    # The holdout's forecasts are made, so from here on it may be learned from.
    scored = [task.holdout_index, *validation]
    blend = weigh(task, members, scored, pinned)
    bands, reconciled = _calibrate(task, members, scored, blend, task.bounds, upper)
    columns = Wanted((80,)).columns(holdout, holdout_bands, task.holdout_bounds)
    state = model_state(
        task, chains, blend, bands, columns, [*notes, *reconciled.notes], reconciled.hierarchy
    )
    return Finished(state, tuple(members), holdout, holdout_blend, holdout_bands, tuple(notes))


def model_state(
    task: Task,
    chains: Sequence[Chain],
    blend: Blend,
    bands: Bands,
    holdout: dict[str, Floats],
    notes: Sequence[str],
    hierarchy: Any = None,
) -> ModelState:
    """`holdout` has the forecast and the 80% band from the holdout's origins."""
    # A series too young to be scored has a borrowed or rough scale, which must not size its bands.
    panel, truth = task.panel, task.truth([task.holdout])
    learned = np.bincount(panel.series, task.holdout.training_rows(panel) & panel.observed)
    scales = np.where(learned >= task.need, task.scales, np.nan)
    predictor = Predictor(
        panel.context,
        tuple(chains),
        blend,
        bands,
        task.bounds,
        scales,
        task.need,
        task.floored(task.final),
        hierarchy,
    )
    predictor = replace(predictor, bands=replace(bands, young=fit_young(predictor, panel)))
    picked = {name: truth.pick(values) for name, values in holdout.items()}
    scores = error_scores(panel, truth.series, truth.y, picked)
    return replace(_state(task, predictor, notes), holdout_scores=scores)


def _state(task: Task, predictor: Predictor, notes: Sequence[str]) -> ModelState:
    context, question = predictor.context, task.question
    # A function cannot be stored, and the weights that it chose stay pinned in a refit.
    metric = "mase" if callable(question.metric) else task.metric.name
    question = replace(question, season=context.seasons, metric=metric)
    kept = predictor.memory and max(predictor.memory, rows_for_totals(task.dataset, context))
    state = ModelState(predictor, question.to_plain(), task.dataset, task.dataset.lengths, task.audit)
    history, notes = stored_history(state, task.dataset, kept), [*notes, *few_errors_notes(predictor.bands)]
    notes += effects_notes((each for chain in predictor.chains for each in chain.methods), context)
    if predictor.blend.capacity:
        notes.append(predictor.blend.capacity.note(context))
    if (ended := find_ended(history, context.reach)).any():
        notes.append(ended_note(history, ended))
    notes += launch_notes(history, context.reach)
    state = replace(state, history=history, notes=(*task.notes, *notes))
    if not len(young := np.flatnonzero(state.too_young())):
        return state
    note = (
        f"{name_series(history, young)}: under {predictor.need} recent values, so the forecast is "
        "a simple one until there are more."
    )
    return replace(state, notes=(*state.notes, note))


def outlook_on(
    task: Task, members: Sequence[Candidate], folds: Sequence[int], blend: Blend, bounds: Limits
) -> Outlook:
    origins = np.concatenate([task.folds[fold].origins for fold in folds])
    forecasts = [member.stacked(folds) for member in members]
    points = np.array([each.point for each in forecasts])
    spread = own_spread(forecasts, blend.shares)
    outlook = combine(task.panel, origins, points, blend, bounds, task.scales, spread)
    return replace(outlook, off_seasons=_off_seasons(task, members, blend, folds))


def _off_seasons(
    task: Task, members: Sequence[Candidate], blend: Blend, folds: Sequence[int]
) -> OffSeasons | None:
    """Those of the rows that the members learned from, if any member looks for them."""
    year, methods = year_rows(task.panel.context), (step for each in members for step in each.chain.methods)
    if year == 1 or not any(isinstance(step, KnownEffects) for step in methods):
        return None
    panel, is_learned = _learned(task, blend, folds)
    return found if len((found := OffSeasons.find(panel.take(is_learned), year)).ids) else None


def _learned(task: Task, blend: Blend, folds: Sequence[int]) -> tuple[Panel, Bools]:
    """The panel of the fit that goes with these folds, and its training rows.

    The holdout by itself is being scored, and beside other folds it is learned from.
    """
    fold = task.final if task.holdout_index in folds and len(folds) > 1 else task.holdout
    panel = fold.revised or task.panel
    return Gates(blend.gates).blanked(panel), fold.training_rows(panel)


def _calibrate(
    task: Task,
    members: Sequence[Candidate],
    folds: Sequence[int],
    blend: Blend,
    bounds: tuple[float, float],
    upper: UpperLevels | None,
) -> tuple[Bands, Reconciled]:
    truth = np.concatenate([task.folds[fold].truth for fold in folds])
    reconciled = reconcile_folds(task, upper, outlook_on(task, members, folds, blend, bounds), folds, bounds)
    if task.holdout_index in folds:
        truth = without_false_stops(reconciled.outlook, truth, task.final.revised)
    groups = error_groups(task.dataset, task.question.hierarchy or ())
    lookbacks, modelled = lookbacks_of(task, members), structural_share(members, blend)
    has_payments = bool(are_paid(*_learned(task, blend, folds)).mean() >= PAID_SHARE)
    return fit_bands(reconciled.outlook, truth, groups, bounds, lookbacks, modelled, has_payments), reconciled


def explodes(task: Task, fold: int, forecast: Floats) -> bool:
    """Judged against the rows that the forecasts were made from, never by their errors."""
    panel, origins = task.panel, task.folds[fold].origins
    if not len(origins):
        return False
    seen = np.where(rows_past_last_origin(panel, origins) <= 0, panel.y, np.nan)
    low, high = np.fmin.reduceat(seen, panel.offsets[:-1]), np.fmax.reduceat(seen, panel.offsets[:-1])
    margin = EXPLOSION * np.fmax(high - low, task.scales)
    series = panel.series[origins, None]
    outside = (forecast < (low - margin)[series]) | (forecast > (high + margin)[series])
    return bool(outside.any())
