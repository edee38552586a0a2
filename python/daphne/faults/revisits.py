"""The holdout's origins at which `predict` would have another past than the rows as they were first seen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from daphne.arrays import Bools, Ints
from daphne.faults.audit import Audit
from daphne.faults.findings import Findings, audited_columns
from daphne.faults.views import View, is_special, views
from daphne.panel import Panel
from daphne.panel.origins import count_within


class Revisits(NamedTuple):
    audit: Audit
    findings: Findings
    origins: Ints
    is_odd: Bools  # the origins whose own verdicts were still open, or that are at a new level
    is_revised: Bools  # the rows that were judged anew

    @classmethod
    def of(cls, audit: Audit, findings: Findings, as_known: Panel, origins: Ints) -> "Revisits | None":
        """None if the rows `as_known` serve every origin."""
        if not audit.repairs or not len(origins):
            return None
        is_revised = as_known.observed != findings.repaired.observed
        first, last = (audited_columns(each, findings.known) for each in (as_known, findings.repaired))
        for old, new in zip(first, last, strict=True):
            is_revised |= (old != new) & ~(np.isnan(old) & np.isnan(new))
        is_odd = ~findings.is_settled(origins) | is_special(audit, findings, origins)
        return cls(audit, findings, origins, is_odd, is_revised) if is_odd.any() or is_revised.any() else None

    def views(self, learned_to: Ints, memory: int | None) -> Iterator[View]:
        """The pasts of those origins for which the last `memory` rows differ."""
        panel = self.findings.raw
        revised = count_within(panel, self.is_revised, self.origins, memory or panel.rows)
        if len(places := np.flatnonzero(self.is_odd | (revised > 0))):
            for view in views(self.audit, self.findings, learned_to, self.origins[places], memory):
                yield view._replace(places=places[view.places])
