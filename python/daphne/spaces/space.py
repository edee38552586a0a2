"""A space is an ordered list of steps, each a list of methods. A chain takes one method from each."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from daphne.methods import Chain, Lags, Method, Panel, SeriesForecaster, Skip, TableStep, Tabulator

Choice = tuple[int, ...]


class Space:
    """`steps` maps each step's name to its methods, forecasters last. Each step's first method is its baseline.

    `table` makes the features for chains that pick no table. `starts` are chains to try first, each a
    mapping from step names to methods, with the baseline in any step it leaves out. `varied` names the
    steps that the Daphne genetic search varies in its first population.
    """

    def __init__(
        self,
        steps: Mapping[str, Sequence[Method]],
        *,
        table: Tabulator | None = None,
        starts: Sequence[Mapping[str, Method]] = (),
        varied: Sequence[str] = (),
    ) -> None:
        self.steps = {name: tuple(methods) for name, methods in steps.items()}
        self.table = table or Lags()
        self.starts = tuple(dict(start) for start in starts)
        self.varied = tuple(varied)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(methods) for methods in self.steps.values())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def picks(self, choice: Sequence[int]) -> dict[str, Method]:
        """The method that `choice` takes from each step."""
        return {
            name: methods[index] for (name, methods), index in zip(self.steps.items(), choice, strict=True)
        }

    def chain(self, choice: Sequence[int]) -> Chain:
        return Chain.of(self.picks(choice).values(), self.table)

    def start_choices(self) -> list[Choice]:
        """The starting chains whose methods are all still in the space."""
        return [
            tuple(methods.index(start.get(name, methods[0])) for name, methods in self.steps.items())
            for start in self.starts
            if all(method in self.steps.get(name, ()) for name, method in start.items())
        ]

    def ignored_steps(self) -> list[list[int]]:
        """For each forecaster, the steps that make no difference to it."""
        *steps, forecasters = self.steps.values()
        tabular = [
            index
            for index, methods in enumerate(steps)
            if all(isinstance(method, Tabulator | TableStep | Skip) for method in methods)
        ]
        return [tabular if isinstance(method, SeriesForecaster) else [] for method in forecasters]

    def suited_to(self, data: Panel) -> Space:
        """The space less the methods that do not apply to `data`. A step is never left empty."""
        steps = {
            name: [method for method in methods if method.applies(data)] or methods
            for name, methods in self.steps.items()
        }
        return Space(steps, table=self.table, starts=self.starts, varied=self.varied)
