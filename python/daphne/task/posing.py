"""A task: the data, the question asked of it, and the folds on which chains are judged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from daphne.arrays import Bools, Floats
from daphne.data.events import event_notes, named_days, read_events
from daphne.data.panels import MAX_SERIES_ROWS, context_of, panel_of
from daphne.errors import DataError, warn
from daphne.faults.audit import Audit
from daphne.faults.findings import Findings
from daphne.faults.hindsight import as_known
from daphne.faults.revisits import Revisits
from daphne.faults.stretches import fault_notes
from daphne.methods.features.covariate_choice import MAX_COVARIATES
from daphne.methods.features.signal_context import is_angle
from daphne.methods.forecast import Forecast
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS, YEAR_SECONDS
from daphne.panel.origins import count_so_far
from daphne.serving.distribution.bands import Limits, unless_passed
from daphne.task.auditing import (
    audit_panel,
    holdout_part,
    left_out_notes,
    needs_blind_search,
    unaudited,
    validation_part,
)
from daphne.task.bounds import bounds_notes, bounds_of, floored_series
from daphne.task.effort import EFFORTS
from daphne.task.folds import Fold, Timeline, require_rows
from daphne.task.intermittence import intermittent_series, is_intermittent
from daphne.task.levels import spelled_levels
from daphne.task.metrics import Metric, Truth, resolve_metric, root_scales, series_scales
from daphne.task.question import Question
from daphne.task.seasons import LEAST_CYCLES, find_seasons, possible_season
from daphne.task.splitters import RollingOrigin, Window

if TYPE_CHECKING:
    from daphne.data.dataset import Dataset


WANTED_OBSERVATIONS = (12, 24)
FEWEST_OBSERVATIONS = 2
TELLING_SHARE = 0.25  # of a cycle; a shorter horizon loses little by missing its season


@dataclass(frozen=True)
class Task:
    dataset: Dataset
    question: Question
    panel: Panel  # with its sure faults repaired, but with no hindsight; `findings.repaired` has that
    audit: Audit
    findings: Findings
    in_one_unit: Findings  # of the same rows, but with no change of unit left in them
    metric: Metric
    validation: tuple[Fold, ...]  # newest first
    holdout: Fold
    final: Fold
    scales: Floats
    root_scales: Floats
    need: int  # observed values below which a series gets the fallback
    search_bounds: tuple[float, float]  # inferred without the holdout
    bounds: tuple[float, float]
    notes: tuple[str, ...]
    # Where the holdout changes the unit: the task in the unit that the rows before it end in.
    blind: Task | None = None

    @property
    def for_search(self) -> Task:
        """The task that ranks the chains. Nothing in the holdout has touched its validation folds."""
        return self.blind or self

    @property
    def folds_for_search(self) -> tuple[Fold, ...]:
        """The folds to run on the panel of `for_search`, of which the last two are in this task's unit."""
        if self.blind is None:
            return self.folds
        later = (replace(fold, revised=fold.revised or self.panel) for fold in (self.holdout, self.final))
        return (*self.blind.validation, *later)

    def in_own_unit(self, forecasts: dict[int, Forecast]) -> dict[int, Forecast]:
        """The search's forecasts, by validation fold, in this task's unit."""
        ratios = _unit_ratios(self.findings, self.for_search.findings)
        return {
            fold: forecast.map(partial(np.multiply, ratios[self.validation[fold].origins, None]))
            for fold, forecast in forecasts.items()
        }

    @property
    def folds(self) -> tuple[Fold, ...]:
        return (*self.validation, self.holdout, self.final)

    @property
    def holdout_index(self) -> int:
        return len(self.validation)

    @property
    def searched(self) -> Panel:
        """The rows before the holdout."""
        return self.panel.take(self.holdout.training_rows(self.panel))

    @property
    def holdout_bounds(self) -> Limits:
        """The search's, except that an inferred one ends with a series' first value beyond it."""
        panel, origins = self.panel, self.holdout.origins
        floored = self.floored(self.holdout)[panel.series[origins]]
        if self.search_bounds == self.bounds and not floored.any():
            return self.bounds
        return unless_passed(
            self.search_bounds, floored, panel, lambda marks: count_so_far(panel, marks)[origins]
        )

    def floored(self, fold: Fold) -> Bools:
        """Marks the series to which a fold's training rows give a floor that the panel lacks."""
        low = (self.bounds if fold is self.final else self.search_bounds)[0]
        if self.question.bounds is not None or np.isfinite(low):
            return np.zeros(len(self.panel.ids), dtype=bool)
        return floored_series(self.panel, fold.training_rows(self.panel))

    @property
    def actual(self) -> Panel:
        """The panel as all its rows show it, and with every value that the holdout scores."""
        panel, fold = self.final.revised or self.panel, self.holdout
        is_scored, y = np.isfinite(fold.truth), panel.y.copy()
        y[(fold.origins[:, None] + panel.context.leads)[is_scored]] = fold.truth[is_scored]
        return panel.replace(y=y)

    @cached_property
    def revisits(self) -> Revisits | None:
        """The holdout's origins that `predict` would forecast from another past than the panel's."""
        found, context = self.in_one_unit, self.panel.context
        raw, repaired = (each.replace(context=context) for each in (found.raw, found.repaired))
        return Revisits.of(
            self.audit, replace(found, raw=raw, repaired=repaired), self.panel, self.holdout.origins
        )

    def truth(self, folds: Sequence[Fold]) -> Truth:
        return Truth.of(self.panel, folds, self.scales, self.root_scales)


def pose(
    dataset: Dataset,
    question: Question,
    *,
    hold_out: bool = True,
    step: int | None = None,
    has_churn: bool | None = None,
) -> Task:
    """Lay out the folds. Whatever is inferred for the search comes from the rows before the holdout.

    `step` spaces the holdout's origins, which are otherwise thinned to a fixed number.
    `has_churn` is for a part of a panel, which cannot tell by itself whether items get discontinued.
    """
    calendar = dataset.schema.calendar
    if question.issue_at is not None and not 0 < (calendar.seconds or 0) < DAY_SECONDS:
        raise DataError("issue_at= needs data that is finer than daily.")
    require_rows(int(dataset.lengths.max()), question.horizon, question.gap)  # before anything is laid out
    notes: list[str] = []
    if question.events is not None:
        question = replace(question, events=read_events(question.events, dataset.schema, notes))
    context = context_of(
        dataset.schema,
        named_days(question.holidays, question.events),
        horizon=question.horizon,
        gap=question.gap,
        seed=question.seed,
    )
    panel = panel_of(dataset, context, last=MAX_SERIES_ROWS)
    # A study compares the paper's own cleaning steps, so it gets the data as it is.
    is_audited = hold_out and question.repair
    audit, findings = audit_panel(dataset, panel, question, has_churn) if is_audited else unaudited(panel)
    lay_out, blind = partial(_lay_out, dataset, question, hold_out=hold_out, step=step), None
    if is_audited and needs_blind_search(dataset, question, audit, findings):
        blind = lay_out(*audit_panel(dataset, panel, question, has_churn, blind=True), is_blind=True)
    task = lay_out(audit, findings, blind=blind)
    for text in (warnings := _shortness_warnings(task)):
        warn(text)
    return replace(task, notes=(*task.notes, *notes, *warnings))


def _lay_out(
    dataset: Dataset,
    question: Question,
    audit: Audit,
    findings: Findings,
    *,
    hold_out: bool,
    step: int | None,
    is_blind: bool = False,
    blind: Task | None = None,
) -> Task:
    """Given a `blind` task, this one takes over what that has inferred, and its validation folds."""
    panel, calendar = findings.repaired, dataset.schema.calendar
    timeline = Timeline(panel, calendar.cycles)
    if question.hierarchy:
        question = replace(question, hierarchy=spelled_levels(question.hierarchy, dataset, timeline.shared))
        timeline.takes_turns = False
    held = timeline.holdout(question.holdout)._replace(step=step)
    if not hold_out:
        held = Window(timeline.length, timeline.length - 2, timeline.length)
    known = as_known(audit, findings, timeline.positions(held.cut), blind=is_blind)
    timeline.panel = panel = known.panel
    seen = timeline.before(held.cut)
    searched = blind.searched if blind else seen
    seasons, season_notes = _seasons(question, searched, calendar.cycles, timeline.length)
    context = replace(panel.context, seasons=seasons)
    metric, metric_notes = _metric(question, searched.replace(context=context))
    context = replace(context, aim="mean" if question.hierarchy else metric.aim)
    panel, seen = panel.replace(context=context), seen.replace(context=context)
    timeline.panel = panel

    windows = question.validation.split(held.cut, context.gap, context.horizon)
    effort = EFFORTS[question.effort]
    if question.validation == RollingOrigin():
        windows = effort.arranged(windows)
    first_cut = min((window.cut for window in windows if not window.trains_after), default=held.cut)
    need = _min_observations(seen, first_cut)
    timeline.thin_out(held.cut - first_cut, effort.sparsity)
    earlier = (timeline.fold(window, held.cut, need, question.issue_at) for window in windows)
    validation = [validation_part(fold, known) for fold in earlier]
    if blind:
        ratios = _unit_ratios(findings, blind.findings)
        validation = [
            replace(fold, truth=fold.truth * ratios[fold.origins[:, None] + context.leads])
            for fold in blind.validation
        ]
    last = timeline.fold(held, held.cut, need, question.issue_at, findings.faulty_target)
    holdout = holdout_part(last, findings, known)
    revised = None if known.panel is findings.repaired else findings.repaired.replace(context=context)
    validation = [replace(fold, work=effort.validation) for fold in validation if len(fold.origins)]
    if not validation or (hold_out and not len(holdout.origins)):
        where = (
            f"last {timeline.length - held.cut} rows, the holdout," if validation else "validation windows"
        )
        raise DataError(
            f"Too few values of {dataset.schema.target!r} are observed in the {where} to score a forecast. "
            "Give more history, or change holdout= or validation=."
        )
    task = Task(
        dataset=dataset,
        question=question,
        panel=panel,
        audit=audit,
        findings=findings,
        in_one_unit=known.final,
        metric=metric,
        validation=tuple(validation),
        holdout=replace(holdout, work=effort.holdout),
        final=replace(timeline.final(need), work=effort.final, revised=revised),
        scales=series_scales(seen, len(panel.ids)),
        root_scales=root_scales(seen, len(panel.ids)),
        need=need,
        search_bounds=bounds_of(question.bounds, seen),
        bounds=bounds_of(question.bounds, findings.repaired),
        notes=(),
        blind=blind,
    )
    notes = *dataset.notes, *fault_notes(dataset, findings), *season_notes, *metric_notes
    return replace(task, notes=(*notes, *left_out_notes(last, holdout), *_notes(task, timeline, seen)))


def _unit_ratios(findings: Findings, other: Findings) -> Floats:
    """By row, what takes the target from its unit in `other` to that in `findings`."""
    return np.broadcast_to(findings.rescaled.get(0, 1.0) / other.rescaled.get(0, 1.0), findings.raw.rows)


def _seasons(
    question: Question, seen: Panel, cycles: Sequence[int], rows: int
) -> tuple[tuple[int, ...], list[str]]:
    if question.season is not None:
        return question.season, []  # type: ignore[return-value]
    found = find_seasons(seen, cycles)
    listed = " and ".join(map(str, found))
    notes = [f"Found a season of {listed} periods; season= overrides it."] if found else []
    if (possible := possible_season(seen, cycles, found, rows)) is None:
        # The year is no season in daily or finer data, as the calendar terms cover it.
        is_fine = 0 < (seen.context.period_seconds or 0) <= DAY_SECONDS
        return found, notes or [f"Found no season{' shorter than a year' * is_fine}."]
    note = (
        f"The data is too short to prove or rule out a season of {possible} periods, so forecasts with and "
        "without it were weighed; season= overrides it."
    )
    return (*found, possible), [*notes, note]


def _metric(question: Question, seen: Panel) -> tuple[Metric, list[str]]:
    if question.metric is None and question.hierarchy:
        return resolve_metric("rmsse"), [
            "Only means add up, so in a hierarchy the metric is rmsse and yhat is a mean."
        ]
    if question.metric is not None:
        return resolve_metric(question.metric), []
    few = int(intermittent_series(seen).sum()) if seen.rows else 0
    if not is_intermittent(seen, few):
        note = f"{few:,} of the series are often zero, and yhat is a median; metric='rmsse' gives the mean."
        return resolve_metric("mase"), [note] if few else []
    note = (
        "The target is often zero, so the metric is rmsse and yhat is the expected value, which adds up over "
        "periods and series. quantiles=[0.5] gives the median, and metric='mase' aims at it."
    )
    return resolve_metric("rmsse"), [note]


def _min_observations(seen: Panel, first_cut: int) -> int:
    """About a season, but at most half of what a typical series has in the oldest fold's training rows."""
    density = np.mean(seen.observed) if seen.rows else 0
    wanted = np.clip(seen.context.season, *WANTED_OBSERVATIONS)
    return max(int(min(wanted, density * first_cut / 2)), min(FEWEST_OBSERVATIONS, max(first_cut, 1)))


def _shortness_warnings(task: Task) -> list[str]:
    context, cycles = task.panel.context, task.dataset.schema.calendar.cycles
    timeline = Timeline(task.panel, cycles)
    if timeline.is_scant:
        return [
            f"{timeline.length} rows are very few for a horizon of {context.horizon}, so the forecast is a "
            "simple one, and its error and bands are rough."
        ]
    year = [round(YEAR_SECONDS / context.period_seconds)] if context.period_seconds else []
    spanned = (cycle for cycle in (*cycles, *year) if 1 < cycle <= context.reach / TELLING_SHARE)
    cycle = next((cycle for cycle in spanned if timeline.length < LEAST_CYCLES * cycle), None)
    if cycle and task.question.season is None:
        remedy = f", or season={cycle} to repeat the last one" if timeline.length >= cycle else ""
        return [
            f"{timeline.length} rows are too few to show a season of {cycle} periods, so the forecast "
            f"leaves it out. If there is one, give more history{remedy}."
        ]
    return []


def _notes(task: Task, timeline: Timeline, seen: Panel) -> list[str]:
    context, question, notes = task.panel.context, task.question, []
    if task.blind:
        notes.append("A unit changes in the holdout. The chains were ranked in the unit that came before it.")
    notes += bounds_notes(question.bounds, task.bounds, task.floored(task.final), task.findings)
    unscored = len(task.panel.ids) - len(np.unique(task.truth([task.holdout]).series))
    if unscored and len(task.holdout.origins):
        notes.append(
            f"The holdout's error leaves out {unscored:,} of the {len(task.panel.ids):,} series, which have "
            "too few values before it or none in it."
        )
    if not timeline.shared:
        notes.append("The series end on unrelated dates, so each was cut for validation from its own end.")
    if timeline.running_on:
        notes.append(
            f"Series that overlap are cut on one date. The later rows of the other {timeline.running_on:,} "
            "are not scored, but the final model learns from them."
        )
    if task.dataset.lengths.max() > MAX_SERIES_ROWS:
        notes.append(f"Only the last {MAX_SERIES_ROWS:,} rows of a series were used.")
    if 0 < (scored := int(np.isfinite(task.holdout.truth).any(axis=0).sum())) < context.horizon:
        notes.append(
            f"The holdout covers only {scored} of the {context.horizon} periods ahead, for want of rows."
        )
    if any((fold.resume < fold.end).any() for fold in task.validation):
        notes.append(
            "K-fold validation trains on later rows, so the leaderboard flatters; the holdout does not."
        )
    dates = task.panel.clock[task.panel.observed]
    notes += event_notes(context.named_days, task.dataset, dates)
    for columns, values in ((context.past, seen.past), (context.known, seen.known)):
        if (varying := sum(np.diff(v[~np.isnan(v)]).any() for v in values.T)) > MAX_COVARIATES:
            kind = "known" if columns is context.known else "past-only"
            notes.append(
                f"Of {varying} {kind} covariates, the default space uses those that best foretell "
                f"the target, and at most {MAX_COVARIATES}."
            )
        angles = [column.name for column, value in zip(columns, values.T, strict=True) if is_angle(value)]
        notes += [
            f"{name!r} looks like an angle in degrees; the default space treats it as one." for name in angles
        ]
    return notes
