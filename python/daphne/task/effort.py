"""How much work each `effort` asks for. All are counts, so a result repeats on any machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Literal

from daphne.errors import DataError
from daphne.task.splitters import Window


@dataclass(frozen=True)
class Effort:
    # The share of its usual work that a method spends on each kind of fit. Lighter fits rank chains
    # about as well, and only the final ones are kept.
    screening: float
    validation: float
    holdout: float
    final: float
    windows: Literal["joined", "as split", "halved"]
    frames: int  # the most framings of the table on which each cleaning method is screened
    promoted: int  # the best screened framings that go on to validation
    batches: Mapping[float, int]  # of guided search after the starts, under so many rows over all folds
    all_starts: bool = True  # else the costly ones give way to two networks
    members: int = 6  # of the ensemble, safeguards aside
    sparsity: int = 1  # large data is scored on so many times fewer origins

    def arranged(self, windows: list[Window]) -> list[Window]:
        """Rolling windows, newest first, with as many fits along them as the effort allows."""
        if self.windows == "joined":
            return [windows[0]._replace(cut=windows[-1].cut)]
        if self.windows == "halved":
            return [half for window in windows for half in _halves(window)]
        return windows


EFFORTS = {
    "fast": Effort(
        0.02,
        0.08,
        0.1,
        0.25,
        "joined",
        frames=1,
        promoted=0,
        batches={inf: 0},
        all_starts=False,
        members=4,
        sparsity=3,
    ),
    "default": Effort(0.04, 0.25, 0.4, 1.0, "as split", frames=36, promoted=1, batches={25_000: 1, inf: 0}),
    "best": Effort(
        0.2, 1.0, 4.0, 12.0, "halved", frames=36, promoted=3, batches={25_000: 2, inf: 0}, members=14
    ),
}


def resolve_effort(name: str) -> Effort:
    if not isinstance(name, str) or name not in EFFORTS:
        raise DataError(f"effort={name!r} must be one of {', '.join(map(repr, EFFORTS))}.")
    return EFFORTS[name]


def _halves(window: Window) -> list[Window]:
    middle = (window.cut + window.last_origin + 2) // 2
    if middle <= window.cut:
        return [window]
    return [window._replace(cut=middle), window._replace(last_origin=middle - 2)]
