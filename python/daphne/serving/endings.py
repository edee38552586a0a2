"""Warns of last rows that the forecast follows, though they may not be fully loaded."""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.data.dataset import Dataset
from daphne.errors import warn
from daphne.faults.audit import Audit
from daphne.faults.endings import first_closing_zero, odd_last_periods, young_levels
from daphne.faults.findings import Findings
from daphne.faults.stalls import are_stalled
from daphne.panel.origins import last_origins
from daphne.serving.tables import name_target

REMEDY = "pass them as ignore=, or an earlier origin="
IF_INCOMPLETE = f"If the last rows are incomplete or were loaded twice, {REMEDY}."


def warn_of_endings(dataset: Dataset, findings: Findings, audit: Audit, shifts: tuple[Ints, Floats]) -> None:
    panel = findings.repaired

    def date(row: int) -> str:
        return dataset.schema.calendar.label(int(panel.period[row]))

    origins = last_origins(panel)
    if len(stalled := np.flatnonzero(are_stalled(audit, findings, origins))):
        warn(
            f"{name_target(dataset, stalled)} ends in so long a dropout that it may have stopped. The "
            "forecast takes it to come back, and its 80% band reaches down to zero."
        )
    series, shares = odd_last_periods(audit, panel)
    if (first := first_closing_zero(audit, panel, findings.raw)) is not None:
        warn(
            f"{name_target(dataset, np.arange(len(origins)))} has been zero since {date(first)}, and the "
            f"forecast may follow it. If those periods are not reported yet, {REMEDY}."
        )
    elif len(series):
        warn(
            f"{name_target(dataset, series)} is {shares[0]:.0%} of what was expected at "
            f"{date(origins[series[0]])}. {IF_INCOMPLETE}"
        )
    else:
        series, ratios, rows = young_levels(audit, panel, shifts)
        if len(series):
            warn(
                f"{name_target(dataset, series)} has been {ratios[0]:.2g} times its earlier level since "
                f"{date(rows[0])}, and the forecast follows it. {IF_INCOMPLETE}"
            )
