"""A task's audit. Its sure faults are out of training and of the scores, for every chain alike."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from daphne.arrays import Bools, Floats
from daphne.data.dataset import Dataset
from daphne.faults.audit import Audit
from daphne.faults.findings import Findings, Kind, is_passing
from daphne.faults.hindsight import AsKnown
from daphne.faults.ranges import known_ranges
from daphne.panel import Panel
from daphne.task.folds import Fold, Timeline
from daphne.task.question import Question
from daphne.task.seasons import find_seasons, is_untested_week

MOST_SLUMP = 0.9  # of the validation rows, or of the holdout's
LEAST_CYCLES = 3  # of a calendar's longer cycle, for the audit to expect it


def audit_panel(
    dataset: Dataset, panel: Panel, question: Question, has_churn: bool | None, *, blind: bool = False
) -> tuple[Audit, Findings]:
    """What is normal is learned from the rows before the holdout, and if `blind` the unit too."""
    cycles = dataset.schema.calendar.cycles
    timeline = Timeline(panel, cycles)
    cut = timeline.holdout(question.holdout).cut
    seen = timeline.before(cut)
    learned_to = panel.period[panel.offsets[:-1]] - 1
    learned_to[seen.ids] += seen.lengths
    seasons = _seasons(question, seen, cycles, timeline.length)
    audit = Audit.learn(panel, seasons, learned_to, has_churn, blind=blind)
    findings = audit.run(panel, learned_to)
    if (slump := is_passing(findings.kinds[:, 0])).any():
        # A slump that is all there is to choose the chains by has to serve.
        first = min(window.cut for window in question.validation.split(cut, question.gap, question.horizon))
        place = panel.position - timeline.shift[panel.series]
        rows = panel.observed & (place >= first) & (place < cut)
        has_passed = findings.until < cut + timeline.shift[panel.series]
        if (slump & has_passed)[rows].sum() > MOST_SLUMP * rows.sum():
            audit = audit.without_slumps()
            return audit, audit.run(panel, learned_to)
    return audit, findings


def needs_blind_search(dataset: Dataset, question: Question, audit: Audit, findings: Findings) -> bool:
    """Whether the holdout has changed the unit of the rows before it."""
    if question.bounds and any(np.isfinite(bound or np.inf) for bound in question.bounds):
        return False  # these state the unit themselves
    timeline = Timeline(findings.repaired, dataset.schema.calendar.cycles)
    return audit.has_hindsight_of_units(findings, timeline.positions(timeline.holdout(question.holdout).cut))


def unaudited(panel: Panel) -> tuple[Audit, Findings]:
    audit = Audit.unlearned((), (), len(panel.ids), len(panel.context.past))
    return replace(audit, repairs=False, ranges=known_ranges(panel)), audit.pass_over(panel)


def validation_part(fold: Fold, known: AsKnown) -> Fold:
    """The fold without faulty values, and without the origins whose past was judged anew later."""
    truth = _sound_truth(fold, known.searched, known.searched.repaired.observed)
    is_settled = known.searched.is_settled(fold.origins) & ~known.unit_unknown[fold.origins]
    if not is_settled.any():
        # As when a series has gone flat: these rows are all there is to score on.
        is_settled[:] = True
    kept = np.isfinite(truth).any(axis=1) & is_settled
    return replace(fold, origins=fold.origins[kept], truth=truth[kept])


def holdout_part(fold: Fold, findings: Findings, known: AsKnown) -> Fold:
    """The fold without faulty values. Origins with only those stay, for the error with them left in."""
    is_sound, slump = findings.repaired.observed, is_passing(findings.kinds[:, 0])
    targets = fold.origins[:, None] + findings.raw.context.leads
    if slump[targets].sum() > MOST_SLUMP * np.isfinite(fold.truth).sum():
        is_sound = is_sound | slump  # it is all there is to judge by
    truth = _sound_truth(fold, findings, is_sound)
    kept = ~known.unit_unknown[fold.origins] | known.unit_unknown[fold.origins].all()
    kept &= np.isfinite(truth[kept]).any()
    return replace(fold, origins=fold.origins[kept], truth=truth[kept])


def left_out_notes(holdout: Fold, scored: Fold) -> list[str]:
    if len(scored.origins) == len(holdout.origins):
        return []
    return [
        f"The holdout leaves out {len(holdout.origins) - len(scored.origins):,} of its "
        f"{len(holdout.origins):,} origins, where a change of unit had come but was not yet recognised."
    ]


def _sound_truth(fold: Fold, findings: Findings, is_sound: Bools) -> Floats:
    targets = fold.origins[:, None] + findings.raw.context.leads
    resets = np.cumsum(findings.kinds[:, 0] == Kind.RESET)
    return np.where(is_sound[targets] & (resets[targets] == resets[fold.origins, None]), fold.truth, np.nan)


def _seasons(question: Question, seen: Panel, cycles: Sequence[int], rows: int) -> tuple[int, ...]:
    """Faults can hide a season, and expecting one that is not there costs little."""
    shown = find_seasons(seen, cycles) if question.season is None else question.season
    likely = [
        *cycles[:1],
        *(
            cycle
            for cycle in cycles[1:]
            if rows >= LEAST_CYCLES * cycle or is_untested_week(seen, cycle, rows)
        ),
    ]
    return tuple(sorted({*shown, *likely}))  # type: ignore[misc]
