"""What an audit found in a panel."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.data.dataset import Dataset
from daphne.panel import Panel

SETTLED = np.iinfo(np.int64).max


class Kind(IntEnum):
    """In the order of the Rust kernel's `Kind`."""

    SOUND = 0
    SPIKE = 1
    DIP = 2
    DROPOUT = 3
    STUCK = 4
    BACKLOG = 5
    CODE = 6
    UNIT = 7
    SLUMP = 8
    RESET = 9
    SURGE = 10
    IGNORED = 11  # by the user; the kernel sees it as missing


def is_unreal(kinds: Ints) -> Bools:
    """Marks the values that are no observations. One in another unit, or after a reset, is one."""
    return (kinds != Kind.SOUND) & (kinds != Kind.UNIT) & (kinds != Kind.RESET)


def is_passing(kinds: Ints) -> Bools:
    """Marks the slumps and surges, which were the level until they had passed."""
    return (kinds == Kind.SLUMP) | (kinds == Kind.SURGE)


def audited_columns(panel: Panel, known: tuple[int, ...]) -> list[Floats]:
    return [panel.y, *panel.past.T, *(panel.known[:, at] for at in known)]


@dataclass(frozen=True)
class Findings:
    """The columns are the target, the numeric past-only covariates, and the known ones listed in `known`."""

    raw: Panel
    repaired: Panel  # `observed` is false where the target is a fault, whatever stands in its place
    known: tuple[int, ...]
    kinds: Ints  # (rows, columns)
    rescaled: dict[int, Floats]  # by column, what each row was multiplied by, where that is not always 1
    # A history that ends at a row is judged as it is here only if this is past the end of its series.
    # Otherwise it is the position of the first row that changes the verdicts.
    until: Ints

    @property
    def covariates(self) -> list[str]:
        context = self.raw.context
        return [column.name for column in (*context.past, *(context.known[at] for at in self.known))]

    def given(self, column: int) -> Floats:
        """A column as it came."""
        return audited_columns(self.raw, self.known)[column]

    def is_settled(self, origins: Ints) -> Bools:
        """Marks the origins whose past was known then to be as it is here."""
        panel = self.raw
        return self.until[origins] >= (panel.lengths - panel.context.reach)[panel.series[origins]]

    def with_ignored(self, dataset: Dataset) -> "Findings":
        """With the rows that the user ignores among the kinds, for people to read."""
        if not dataset.ignored:
            return self
        panel, kinds = self.raw, self.kinds.copy()
        for key, rows in zip(dataset.keys, panel.slices(), strict=True):
            if key in dataset.ignored:
                positions = dataset.ignored[key] - panel.period[rows.start]
                kinds[rows.start + positions[positions >= 0], 0] = Kind.IGNORED
        return replace(self, kinds=kinds)

    @property
    def faulty_target(self) -> Floats:
        """The target with its faults left in, but in one unit."""
        return np.where(self.raw.observed, self.raw.y * self.rescaled.get(0, 1.0), np.nan)
