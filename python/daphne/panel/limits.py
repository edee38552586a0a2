"""Limits that a target keeps reaching, such as a hotel's rooms."""

from daphne.arrays import Bools
from daphne.panel.core import Panel

LEAST_VISITS, LEAST_SHARE = 5, 0.02  # separate occasions; of the rows
STRAYS = 0.002  # of the rows may pass a known limit, as by overbooking


def is_often(marks: Bools) -> bool:
    return bool(marks.mean() >= LEAST_SHARE and (marks[1:] & ~marks[:-1]).sum() >= LEAST_VISITS)


def limiting_columns(panel: Panel, rows: Bools) -> list[int]:
    """The known covariates that the target often reaches in `rows`, and never passes."""
    y = panel.y[rows]
    return [
        at
        for at, (column, limits) in enumerate(zip(panel.context.known, panel.known[rows].T, strict=True))
        if column.categories is None
        and len(y)
        and (y > limits).mean() <= STRAYS
        and is_often((y == limits) & (y > 1))
    ]
