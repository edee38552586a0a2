"""An outage that goes on and on may be a stop. The forecast passes over it, but its band must not."""

import numpy as np

from daphne.arrays import Bools, Ints
from daphne.faults.audit import Audit
from daphne.faults.findings import Findings, Kind
from daphne.panel import Panel
from daphne.panel.rolling import latest_finite

DOUBTED_SHARE = 0.5  # of the zeros after which they would be believed
LEAST_ZEROS = 2  # one alone is likelier a period that is not reported yet


def are_stalled(audit: Audit, findings: Findings, origins: Ints) -> Bools:
    """Marks the origins that end so long a run of zeros, which was removed as a dropout."""
    raw = findings.raw
    if not (is_removed := (findings.kinds[:, 0] == Kind.DROPOUT) & (raw.y == 0)).any():
        return np.zeros(len(origins), dtype=bool)
    is_idle = (raw.y == 0) | (findings.kinds[:, 0] == Kind.DIP)  # a stray sale does not end the run
    last_sale = latest_finite(np.where(raw.position == 0, 0, np.where(is_idle, np.nan, raw.y)))[origins]
    removed, idle = (sums[origins] - sums[last_sale] for sums in map(np.cumsum, (is_removed, is_idle)))
    return (removed > 0) & (idle >= max(DOUBTED_SHARE * audit.patience(raw.context, 0), LEAST_ZEROS))


def with_stalls(panel: Panel, audit: Audit, findings: Findings, origins: Ints) -> Panel:
    """`origins` has the row of `findings` at which each of the panel's series ends."""
    return panel.replace(stalled=found) if (found := are_stalled(audit, findings, origins)).any() else panel
