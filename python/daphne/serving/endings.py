"""Warns of last rows that the forecast follows, though they may not be fully loaded."""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.data.dataset import Dataset
from daphne.errors import warn
from daphne.faults.endings import first_closing_zero, odd_last_periods, young_levels
from daphne.faults.findings import Findings
from daphne.faults.stalls import are_stalled
from daphne.methods.features.known_effects import KnownEffects
from daphne.panel import Panel
from daphne.panel.origins import last_origins
from daphne.serving.state import ModelState
from daphne.serving.tables import name_target

REMEDY = "pass them as ignore=, or an earlier origin="
IF_INCOMPLETE = f"If the last rows are incomplete or were loaded twice, {REMEDY}."


def warn_of_endings(
    state: ModelState, dataset: Dataset, findings: Findings, shifts: tuple[Ints, Floats]
) -> None:
    audit, panel = state.audit, findings.repaired

    def date(row: int) -> str:
        return dataset.schema.calendar.label(int(panel.period[row]))

    origins = last_origins(panel)
    if len(stalled := np.flatnonzero(are_stalled(audit, findings, origins))):
        warn(
            f"{name_target(dataset, stalled)} ends in so long a dropout that it may have stopped. The "
            "forecast takes it to come back, and its 80% band reaches down to zero."
        )
    series, shares = _unexplained_ends(state, panel)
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


def _unexplained_ends(state: ModelState, panel: Panel) -> tuple[Ints, Floats]:
    """The odd last periods, but for those that an effect explains, such as a month's third payday."""
    series, shares = odd_last_periods(state.audit, panel)
    steps = (chain.methods[0] for chain in state.predictor.chains)
    step = next((each for each in steps if isinstance(each, KnownEffects)), None)
    if not len(series) or not step:
        return series, shares
    is_odd = np.isin(series, odd_last_periods(state.audit, step.transform(panel))[0])
    return series[is_odd], shares[is_odd]
