"""What a table step or a regressor sees: one row per origin and lead."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import Context, Panel

MAX_LEAD_GROUPS = 8


@dataclass(frozen=True)
class Feature:
    """A column of a table."""

    name: str
    # "level" is a value of the target, and "change" a difference of two: both follow its scale.
    unit: Literal["level", "change", "other"] = "other"
    # A "code" only suits a model that splits on it; a "basis" spells a code or a curve out for the others.
    form: Literal["plain", "code", "basis"] = "plain"


@dataclass(frozen=True)
class Table:
    """Row `i` forecasts `panel` row `origin[i] + lead[i]` from row `origin[i]`.

    `x` is finite. Arrays are shared between chains: never write to them, return `table.replace(...)`.
    """

    x: Floats
    features: tuple[Feature, ...]
    y: Floats  # NaN when forecasting
    weight: Floats
    origin: Ints
    lead: Ints
    panel: Panel

    @property
    def context(self) -> Context:
        return self.panel.context

    @property
    def targets(self) -> int:
        """How many observations the rows forecast. Rows that share one are little more than one row."""
        return int(np.count_nonzero(np.bincount(self.origin + self.lead)))

    def replace(self, **changes: Any) -> Table:
        return replace(self, **changes)

    def take(self, rows: slice) -> Table:
        return self.replace(
            **{name: getattr(self, name)[rows] for name in ("x", "y", "weight", "origin", "lead")}
        )

    def columns(self, *, without: str) -> Bools:
        """Marks the columns whose form is not `without`."""
        return np.array([feature.form != without for feature in self.features])


def lead_groups(context: Context, lead: Ints) -> Ints:
    """Number the groups of leads that share a fit: near leads differ most, so groups widen with distance."""
    steps = lead - context.gap
    if context.horizon <= MAX_LEAD_GROUPS:
        return steps - 1
    widening = np.ceil(context.horizon ** np.linspace(0, 1, MAX_LEAD_GROUPS) - 1e-9)
    return np.searchsorted(np.maximum(widening, np.arange(1, MAX_LEAD_GROUPS + 1)), steps)
