"""Audits the history of every forecast, repairs its sure faults, and warns of the recent ones."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.data.dataset import Dataset
from daphne.data.panels import select_series, tail
from daphne.errors import DataError, warn
from daphne.faults.audit import Audit
from daphne.faults.findings import Findings, Kind
from daphne.faults.leaps import flipped_signs, fresh_leaps, is_leap, unheard_of_leaps
from daphne.faults.ranges import far_outside, known_ranges
from daphne.faults.shifts import at_new_levels, latest_shifts, shift_memory
from daphne.faults.stalls import with_stalls
from daphne.faults.stretches import describe, stretches
from daphne.faults.views import View, joint_views, recent_rows, views
from daphne.panel import Panel
from daphne.panel.origins import last_origins
from daphne.panel.ragged import runs
from daphne.serving.endings import warn_of_endings
from daphne.serving.state import ModelState
from daphne.serving.tables import name_series, name_target

RECENT_WINDOWS = 2
RECENT_SPIKE_ROWS = 48  # one lost value further back hardly touches the forecast


def guarded_panel(state: ModelState, dataset: Dataset) -> Panel:
    """The rows that decide the forecast from each series' end, repaired."""
    audit, predictor = state.audit, state.predictor
    findings = audited(state, tail(dataset, None, predictor.context.reach))
    raw = findings.raw
    age = _ages(raw)
    # A fault in the training rows was reported then, and matters again only if the forecast starts from it.
    is_new = raw.period > state.trained_to(raw)[raw.series]
    window = audit.window(raw.context)
    if findings.kinds.any():
        _warn_of_faults(dataset, findings, audit, _is_recent(audit, findings) & (is_new | (age < window)))
    _warn_of_ranges(state, dataset, findings, age < window)
    panel, repaired = raw, findings.repaired
    shifts = (
        latest_shifts(audit, repaired, last_origins(raw)) if audit.repairs or repaired is not raw else None
    )
    _warn_of_leaps(dataset, findings, audit, is_new, shifts)
    if audit.repairs and shifts:
        warn_of_endings(state, dataset, findings, shifts)
        panel = with_stalls(at_new_levels(audit, repaired, *shifts), audit, findings, last_origins(raw))
    return recent_rows(panel, last_origins(panel), predictor.memory)[0]


def guarded_views(state: ModelState, findings: Findings, origins: Ints) -> Iterator[View]:
    """The history as `guarded_panel` would have given it at each of `origins`."""
    if not state.audit.repairs:
        return iter([View(findings.raw, origins, np.arange(len(origins)))])
    split = joint_views if state.predictor.hierarchy else views
    return split(state.audit, findings, state.trained_to(findings.raw), origins, state.predictor.memory)


def warn_of_new_faults(state: ModelState, dataset: Dataset, findings: Findings) -> None:
    """Of all that come after the training rows."""
    is_new = findings.raw.period > state.trained_to(findings.raw)[findings.raw.series]
    _warn_of_faults(dataset, findings, state.audit, is_new)
    _warn_of_ranges(state, dataset, findings, is_new)
    shifts = latest_shifts(state.audit, findings.repaired, last_origins(findings.raw))
    _warn_of_leaps(dataset, findings, state.audit, is_new, shifts)


def warn_of_new_unit(old: ModelState, dataset: Dataset, findings: Findings) -> None:
    """A refit takes up the unit that its data ends in, and so its forecasts are in another than `old`'s."""
    if (factors := findings.rescaled.get(0)) is None:
        return
    panel, ids = findings.raw, old.ids(dataset)
    is_anchor = (ids >= 0)[panel.series] & (panel.period == old.audit.anchors[ids, 0][panel.series])
    if len(rows := np.flatnonzero(is_anchor & (factors != 1))):
        warn(
            f"{name_target(dataset, panel.series[rows])} has changed its unit "
            f"since the last fit. Earlier rows were multiplied by {factors[rows[0]]:.6g}, and forecasts are "
            "in the new unit from now on."
        )


def stored_history(state: ModelState, dataset: Dataset, rows: int | None) -> Dataset:
    """As little of `dataset` as lets the audit judge each series' last `rows` as it would with all of it."""
    audit, context = state.audit, state.predictor.context
    planned = int((np.diff(dataset.offsets) - dataset.lengths).max())  # all of it, for the updates to come
    if rows is None or not audit.repairs:
        return tail(dataset, rows, planned)
    rows = max(rows, shift_memory(audit, context))
    kept = np.full(len(dataset.keys), max(rows, audit.memory(context)))
    doubtful = np.arange(len(kept))
    while len(doubtful := doubtful[dataset.lengths[doubtful] > kept[doubtful]]):
        longer = select_series(dataset, doubtful)
        whole, part = (audited(state, tail(longer, last, context.reach)) for last in (None, kept[doubtful]))
        # A fault near the cut, or a long one, is only recognised with the rows before it.
        doubtful = doubtful[_differ(whole.repaired, part.repaired, rows)]
        kept[doubtful] *= 2
    return tail(dataset, kept, planned)


def repaired_target(state: ModelState, dataset: Dataset) -> Floats:
    """The dataset's target, with its faults repaired if the model does that."""
    y = dataset.y.copy()
    if state.audit.repairs:
        panel = audited(state, dataset, estimates_all=True).repaired
        y[runs(dataset.offsets[:-1], dataset.lengths)] = panel.y[runs(panel.offsets[:-1], dataset.lengths)]
    return y


def ignoring(state: ModelState, ignore: Any, *, has_data: bool) -> ModelState:
    """The model with the rules of `ignore` added to those that it was fitted with."""
    if ignore is None:
        return state
    from daphne.data.ignoring import also_ignoring, read_rules

    rules = read_rules(ignore)
    if not has_data and any(isinstance(rule, dict) for rule in rules):
        raise DataError("ignore= names a column, so it needs the data that has it. Dates need none.")
    history, updated = (each and also_ignoring(each, rules) for each in (state.history, state.updated))
    return replace(state, history=history, updated=updated)  # type: ignore[arg-type]


def audited(state: ModelState, dataset: Dataset, *, estimates_all: bool = False) -> Findings:
    panel = state.panel(dataset)
    if not state.question.get("repair", True):
        return state.audit.pass_over(panel)
    return state.audit.run(panel, state.trained_to(panel), estimates_all=estimates_all)


def warn_of_recent_faults(dataset: Dataset, findings: Findings, audit: Audit) -> None:
    _warn_of_faults(dataset, findings, audit, _is_recent(audit, findings))


def _ages(panel: Panel) -> Ints:
    """How many rows each row lies before its series' origin."""
    return last_origins(panel)[panel.series] - np.arange(panel.rows)


def _is_recent(audit: Audit, findings: Findings) -> Bools:
    """Marks the rows whose faults deserve a warning. A horizon is recent, so that daily runs miss none."""
    context = findings.raw.context
    window = audit.window(context)
    # A week of hours is recent, but a year of months is not.
    span = max(
        RECENT_WINDOWS * window, *(season for season in audit.seasons if audit.seasons[0] <= window), 0
    )
    is_brief = np.isin(findings.kinds, (Kind.SOUND, Kind.SPIKE, Kind.DIP)).all(axis=1)
    return _ages(findings.raw) < np.maximum(
        np.where(is_brief, min(span, RECENT_SPIKE_ROWS), span), context.horizon
    )


def _warn_of_faults(dataset: Dataset, findings: Findings, audit: Audit, rows: Bools) -> None:
    if not findings.kinds[rows].any():
        return
    if len(found := stretches(findings, rows)):
        older = "" if audit.repairs else " This model predates repairs; refit it to gain them."
        warn(describe(dataset, findings, found, repaired=audit.repairs) + older)


def _warn_of_leaps(
    dataset: Dataset, findings: Findings, audit: Audit, is_new: Bools, lasting: tuple[Ints, Floats] | None
) -> None:
    panel = findings.repaired
    rows, ratios = fresh_leaps(audit, panel)
    if lasting:
        rows, ratios = (
            np.where(lasting[0] >= 0, *pair) for pair in zip(lasting, (rows, ratios), strict=True)
        )
    is_found = (rows >= 0) & is_new[rows] & is_leap(ratios)
    others = unheard_of_leaps(audit, panel, is_new)
    rows, ratios = (np.where(is_found, *pair) for pair in zip((rows, ratios), others, strict=True))
    flipped = flipped_signs(panel, is_new)
    rows, ratios = (np.where(flipped[0] >= 0, *pair) for pair in zip(flipped, (rows, ratios), strict=True))
    if len(odd := np.flatnonzero(rows >= 0)):
        also = f" {name_series(dataset, odd[1:])} also leapt." if len(odd) > 1 else ""
        warn(
            f"{name_target(dataset, odd[:1])} has been {ratios[odd[0]]:.2g} times its "
            f"earlier level since {dataset.schema.calendar.label(int(panel.period[rows[odd[0]]]))}, and the "
            f"forecast follows it. Check its unit.{also}"
        )


def _differ(whole: Panel, part: Panel, rows: int) -> Bools:
    """Marks the series whose last `rows` of history are not the same in both."""
    back = np.arange(rows + whole.context.reach)
    ours, theirs = (panel.offsets[1:, None] - 1 - back for panel in (whole, part))
    differs = np.zeros(len(whole.ids), dtype=bool)
    for name in ("y", "past", "known"):
        one, other = getattr(whole, name)[ours], getattr(part, name)[theirs]
        is_same = (one == other) | (np.isnan(one) & np.isnan(other))
        differs |= ~is_same.all(axis=tuple(range(1, one.ndim)))
    return differs


def _warn_of_ranges(state: ModelState, dataset: Dataset, findings: Findings, rows: Bools) -> None:
    panel, ranges = findings.repaired, state.audit.ranges
    if not len(ranges):
        ranges = known_ranges(panel, panel.period <= state.trained_to(panel)[panel.series])
    rows_seen, count = np.flatnonzero(rows), len(dataset.schema.known)
    outside = far_outside(panel.known[rows_seen, :count], ranges[:count])
    for at in np.flatnonzero(outside.any(axis=0)):
        odd, (low, high) = rows_seen[outside[:, at]], ranges[at]
        warn(
            f"{name_series(dataset, np.unique(panel.series[odd]))}: the known column "
            f"{dataset.schema.known[at].name!r} is {panel.known[odd[0], at]:.6g} at "
            f"{dataset.schema.calendar.label(int(panel.period[odd[0]]))}, far outside its range in training, "
            f"{low:.6g} to {high:.6g}. Check its unit."
        )
