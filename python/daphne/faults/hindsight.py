"""A history without hindsight, for a search and its holdout.

Later rows change the verdicts on earlier ones. So the rows before the holdout are as they were judged at its
start, and each later row is as it was judged when it was the latest.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from daphne.arrays import Bools, Ints
from daphne.faults.audit import Audit
from daphne.faults.findings import SETTLED, Findings
from daphne.faults.views import REPAIRED_FIELDS, as_first_seen, copies_of
from daphne.panel import Panel
from daphne.panel.ragged import runs


class AsKnown(NamedTuple):
    panel: Panel
    searched: Findings  # of the rows before the holdout, from those rows alone
    final: Findings  # of all the rows, once they are in one unit
    unit_unknown: Bools  # the rows at which a change of unit had come, but was not yet recognised


def as_known(audit: Audit, findings: Findings, cuts: Ints, *, blind: bool = False) -> AsKnown:
    """`cuts` has each series' number of rows before the holdout.

    If `blind`, those rows do not even take their unit from later ones.
    """
    raw, rows = findings.raw, np.arange(findings.raw.rows)
    learned_to = raw.period[raw.offsets[:-1]] + cuts - 1
    # A unit is only a choice of scale, so all rows stay in one.
    scaled = audit.run(_in_one_unit(findings), learned_to) if findings.rescaled else findings
    searched = _at_cut(audit, findings if blind else scaled, learned_to, cuts)
    later = replace(scaled, repaired=searched.repaired)
    panel = as_first_seen(audit, later, learned_to, raw.position >= cuts[raw.series])
    unit_unknown = scaled.is_settled(rows) & ~findings.is_settled(rows)
    if blind:
        unit_unknown &= raw.position >= cuts[raw.series] - 1
    return AsKnown(panel, searched, scaled, unit_unknown)


def _at_cut(audit: Audit, findings: Findings, learned_to: Ints, cuts: Ints) -> Findings:
    raw, starts = findings.raw, findings.raw.offsets[:-1]
    if not len(series := np.flatnonzero((cuts > 0) & ~findings.is_settled(starts + cuts - 1))):
        return findings
    starts, cuts = starts[series], cuts[series]
    then = audit.run(copies_of(raw, starts, starts + cuts - 1), learned_to[series])
    rows, copied = runs(starts, cuts), runs(then.raw.offsets[:-1], cuts)
    fields = {name: getattr(findings.repaired, name).copy() for name in REPAIRED_FIELDS}
    for name, values in fields.items():
        values[rows] = getattr(then.repaired, name)[copied]
    kinds, until = findings.kinds.copy(), findings.until.copy()
    kinds[rows], until[rows] = (
        then.kinds[copied],
        np.where(then.is_settled(copied), SETTLED, then.until[copied]),
    )
    return replace(findings, repaired=raw.replace(**fields), kinds=kinds, until=until)


def _in_one_unit(findings: Findings) -> Panel:
    raw, past, known = findings.raw, findings.raw.past.copy(), findings.raw.known.copy()
    for column, factors in findings.rescaled.items():
        if column > past.shape[1]:
            known[:, findings.known[column - 1 - past.shape[1]]] *= factors
        elif column:
            past[:, column - 1] *= factors
    return raw.replace(y=raw.y * findings.rescaled.get(0, 1.0), past=past, known=known)
