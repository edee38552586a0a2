"""Users' arguments as the plain values that the extension reads. It checks how they fit together."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from daphne.errors import DataError

Indices = Iterable[int]
Ignores = Iterable[Indices]
Costs = Iterable[Iterable[float]]


def whole(name: str, value: Any, least: int = 0, bits: int = 63) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | np.integer)
        or not least <= int(value) < 2**bits
    ):
        raise DataError(f"{name} must be a whole number from {least} to 2**{bits} - 1, got {value!r}")
    return int(value)


def indices(name: str, values: Any) -> list[int]:
    try:
        numbers = [operator.index(value) for value in values]
    except TypeError:
        raise DataError(f"{name} must be a sequence of whole numbers, got {values!r}") from None
    if not all(0 <= number < 2**32 for number in numbers):
        raise DataError(f"{name} holds a number that is negative or too large: {numbers}")
    return numbers


def rows(name: str, values: Any) -> list[list[int]]:
    if not isinstance(values, Iterable):
        raise DataError(f"{name} must be a sequence of sequences of whole numbers, got {values!r}")
    return [indices(f"each entry of {name}", row) for row in values]


def numbers(name: str, values: Any) -> NDArray[np.float64]:
    try:
        return np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must be an array of numbers: {error}") from None


@dataclass(frozen=True)
class Layout:
    """The space, as far as the search knows it."""

    shape: list[int]
    baseline: list[int] | None
    ignores: list[list[int]] | None
    costs: list[list[float]] | None

    @classmethod
    def of(
        cls, shape: Indices, baseline: Indices | None, ignores: Ignores | None, costs: Costs | None = None
    ) -> Self:
        try:
            step_costs = None if costs is None else [[float(cost) for cost in step] for step in costs]
        except (TypeError, ValueError):
            raise DataError(f"costs must hold a sequence of numbers for each step, got {costs!r}") from None
        return cls(
            indices("shape", shape),
            None if baseline is None else indices("baseline", baseline),
            None if ignores is None else rows("ignores", ignores),
            step_costs,
        )


class Options:
    """How a run goes, whichever the searcher."""

    def __init__(
        self,
        *,
        max_evals: int | None = None,
        seed: int = 0,
        starts: Iterable[Indices] = (),
        varied: Indices | None = None,
        stages: int = 1,
        batch_size: int | None = None,
        unit_range: bool = False,
    ) -> None:
        self.max_evals = None if max_evals is None else whole("max_evals", max_evals, least=1)
        self.seed = whole("seed", seed, bits=64)
        self.starts = rows("starts", starts)
        self.varied = None if varied is None else indices("varied", varied)
        self.stages = whole("stages", stages, least=1)
        self.batch_size = None if batch_size is None else whole("batch_size", batch_size, least=1)
        self.unit_range = bool(unit_range)
