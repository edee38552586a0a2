"""The holdout's origins at which `predict` would revise the past: at a new level, and after a slump."""

from typing import NamedTuple

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.faults.audit import Audit
from daphne.faults.findings import Findings, is_passing
from daphne.faults.shifts import at_new_levels, latest_shifts
from daphne.faults.views import View, copies_of
from daphne.panel import Panel
from daphne.panel.origins import count_so_far
from daphne.panel.ragged import runs

# Origins share a copy of their series, and the earliest one's ratio, until a level is this many times as old.
AGEING = 1.25


class Revisits(NamedTuple):
    audit: Audit
    panel: Panel
    origins: Ints  # ascending rows of `panel`
    places: Ints  # which of the origins asked about they are
    starts: Ints  # the first row of each one's new level, or -1
    ratios: Floats

    def view(self, memory: int | None) -> View:
        """Copies that hold the `memory` rows up to each origin, with the older ones at its level."""
        panel, origins = self.panel, self.origins
        stage = np.where(self.starts < 0, 0, np.log(origins + 1 - self.starts) // np.log(AGEING))
        keys = np.column_stack([panel.series[origins], self.starts, stage])
        is_first = np.append(True, np.diff(keys, axis=0).any(axis=1))
        copy, opening = np.cumsum(is_first) - 1, origins[is_first]
        firsts = opening - np.minimum(panel.position[opening], (memory or panel.rows) - 1)
        copies = copies_of(panel, firsts, origins[np.append(is_first[1:], True)])
        older = self.starts[is_first] - firsts
        rows = np.where(older > 0, copies.offsets[:-1] + older, -1)
        copies = at_new_levels(self.audit, copies, rows, self.ratios[is_first])
        return View(copies, copies.offsets[copy] + origins - firsts[copy], self.places)


def revisits(audit: Audit, findings: Findings, as_known: Panel, origins: Ints) -> list[Revisits]:
    """`as_known` has each row as it was first seen, and so holds a slump that has since passed."""
    if not audit.repairs or not len(origins):
        return []
    slump, turn, passed = _slumps(findings, as_known, origins)
    found = []
    for count in np.unique(passed).tolist():
        panel, places = as_known, np.flatnonzero(passed == count)
        if count:
            panel = panel.replace(y=panel.y.copy(), observed=panel.observed.copy())
            panel.y[slump[turn <= count]], panel.observed[slump[turn <= count]] = np.nan, False
        starts, ratios = latest_shifts(audit, panel, origins[places])
        if (is_odd := (starts >= 0) | (count > 0)).any():
            found.append(
                Revisits(
                    audit, panel, origins[places[is_odd]], places[is_odd], starts[is_odd], ratios[is_odd]
                )
            )
    return found


def _slumps(findings: Findings, as_known: Panel, origins: Ints) -> tuple[Ints, Ints, Ints]:
    """The rows to blank, after how many of its series' slumps each is, and how many each origin knows of."""
    rows = np.flatnonzero(is_passing(findings.kinds[:, 0]) & as_known.observed)
    if not len(rows):
        return rows, rows, np.zeros(len(origins), dtype=np.int64)
    # A slump's rows wait for the row that shows it to be over, but for a few that first wait for the next.
    starts, waits = rows - as_known.position[rows], findings.until[rows]
    is_told = (waits > as_known.position[rows] + 1) & (waits < as_known.lengths[as_known.series[rows]])
    is_end = np.zeros(as_known.rows, dtype=bool)
    is_end[starts[is_told] + waits[is_told]] = True
    ends = count_so_far(as_known, is_end)
    # A recovery's first values passed for spikes, and got estimates at the slump's level.
    over = np.flatnonzero(is_end)
    lasts = rows[np.searchsorted(rows, over) - 1]
    recovery = runs(lasts, over - lasts)
    rows = np.union1d(rows, recovery[~as_known.observed[recovery]])
    return rows, ends[rows] + 1, ends[origins]
