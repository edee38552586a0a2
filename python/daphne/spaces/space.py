"""A space is an ordered list of steps, each a list of methods. A chain takes one method from each."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from daphne.errors import DataError
from daphne.methods import Chain, Lags, Method, Panel, SeriesForecaster, Skip, TableStep, Tabulator
from daphne.spaces.candidates import as_method, flatten, matches, unknown
from daphne.spaces.config import read_space
from daphne.spaces.default import default_space, pretrained_space
from daphne.spaces.full import full_space
from daphne.spaces.paper import paper_space
from daphne.spaces.steps import Stage, acts_on_series, arrange, stages

Choice = tuple[int, ...]

NAMES = {"default": default_space, "paper": paper_space, "full": full_space, "pretrained": pretrained_space}
MAX_ADDED_STARTS = 8


class Space:
    """`steps` maps each step's name to its methods, forecasters last. A step's first method is its baseline.

    `table` makes the features for chains that pick no table. `starts` are chains to try first, each a
    mapping from step names to methods, with the baseline in any step it leaves out. `varied` names the
    steps that the Daphne genetic search varies in its first population.

    Give a method as an instance, a class, a registered name, or a scikit-learn regressor or transformer.
    `add`, `remove`, `pin` and `add_step` return a new space.
    """

    def __init__(
        self,
        steps: Mapping[str, Any],
        *,
        table: Method | str | None = None,
        starts: Sequence[Mapping[str, Any]] = (),
        varied: Sequence[str] = (),
    ) -> None:
        self.steps = arrange(steps)
        tabulator = Lags() if table is None else as_method(table)
        if not isinstance(tabulator, Tabulator):
            raise DataError(f"`table` must make features, as lags does, and {tabulator!r} does not.")
        self.table = tabulator
        self.starts = tuple(
            {name: self._member(name, given) for name, given in start.items()} for start in starts
        )
        self.varied = tuple(varied)
        for name in self.varied:
            self._methods(name)

    @staticmethod
    def named(name: str) -> Space:
        """A built-in space: "default", "pretrained", "paper" or "full"."""
        if name not in NAMES:
            raise unknown("space", name, NAMES)
        return Space(**NAMES[name]()._asdict())

    @staticmethod
    def from_toml(path: str | os.PathLike[str]) -> Space:
        """The space that a TOML file describes. It imports any classes that the file names."""
        return read_space(path, Space)

    def add(self, step: str, *methods: Any) -> Space:
        """With `methods` also in `step`."""
        present = self._methods(step)
        if not methods:
            raise DataError(f"Give the methods to add to the step {step!r}.")
        added = [self._member(step, method) for method in flatten(methods)]
        return self._with(self.steps | {step: [*present, *added]})._trying(step, len(present))

    def remove(self, step: str, *methods: Any) -> Space:
        """Without `methods` in `step`, or without the step if none are given.

        A name or a class removes that method in all its settings.
        """
        kept = self._methods(step)
        if not methods:
            return self._with({name: others for name, others in self.steps.items() if name != step})
        for given in flatten(methods):
            if not any(matches(method, given) for method in self.steps[step]):
                raise unknown("method", given, map(repr, self.steps[step]), f"The step {step!r} has")
            kept = tuple(method for method in kept if not matches(method, given))
        # A start was built around its forecaster, and is no start without it.
        starts = [start for start in self.starts if start.get(step) in (None, *kept)]
        return self._with(self.steps | {step: kept}, starts if step == list(self.steps)[-1] else None)

    def pin(self, step: str, *methods: Any) -> Space:
        """With only `methods` in `step`. A name or a class keeps all its settings that the step has."""
        present, kept = self._methods(step), []
        for given in flatten(methods):
            found = [method for method in present if isinstance(given, str | type) and matches(method, given)]
            kept += found or [self._member(step, given)]
        return self._with(self.steps | {step: kept})

    def add_step(
        self, name: str, *methods: Any, before: str | None = None, after: str | None = None
    ) -> Space:
        """With a new step that tries `methods` against skipping it. By default it is the last of its kind."""
        if name in self.steps:
            raise DataError(f"The space already has a step {name!r}: use `add` to put methods in it.")
        if before is not None and after is not None:
            raise DataError("Give `before` or `after`, not both.")
        given = list(flatten(methods))
        if not given:
            raise DataError(f"The step {name!r} has no methods.")
        steps: list[tuple[str, Any]] = list(self.steps.items())
        if (neighbour := after if before is None else before) is not None:
            self._methods(neighbour)
            place = list(self.steps).index(neighbour) + (before is None)
        else:
            own = min(stages(map(as_method, given)), default=Stage.SERIES)
            later = (index for index, (_, old) in enumerate(steps) if any(s > own for s in stages(old)))
            place = next(later, len(steps) - 1)
        skip = [] if any(isinstance(as_method(one), Skip) for one in given) else [Skip()]
        steps.insert(place, (name, [*skip, *given]))
        return self._with(dict(steps))._trying(name, 1)

    def __repr__(self) -> str:
        lines = [f"  {name}: {', '.join(map(repr, methods))}" for name, methods in self.steps.items()]
        return "\n".join([f"Space of {self.size:,} chains", *lines])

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
        choices = [
            tuple(methods.index(start.get(name, methods[0])) for name, methods in self.steps.items())
            for start in self.starts
            if all(method in self.steps.get(name, ()) for name, method in start.items())
        ]
        return list(dict.fromkeys(choices))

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
        return self._with(steps)

    def _methods(self, step: str) -> tuple[Method, ...]:
        if not isinstance(step, str) or step not in self.steps:
            raise unknown("step", step, self.steps, "The space has")
        return self.steps[step]

    def _member(self, step: str, given: Any) -> Method:
        """`given` as it would be in `step`."""
        self._methods(step)
        return as_method(given, on_target=acts_on_series(self.steps, step))

    def _trying(self, step: str, first: int) -> Space:
        """With starts for the methods of `step` from `first` on, which a short search could pass by."""
        added = self.steps[step][first:]
        sample = added[:: math.ceil(len(added) / MAX_ADDED_STARTS) or 1]
        opening, *rest = self.starts or [{}]
        return self._with(self.steps, [opening, *({step: method} for method in sample), *rest])

    def _with(self, steps: Mapping[str, Any], starts: Sequence[Mapping[str, Method]] | None = None) -> Space:
        """The space with other steps. A start takes the baseline where its own method is gone."""
        return Space(
            steps,
            table=self.table,
            starts=[
                {name: method for name, method in start.items() if method in steps.get(name, ())}
                for start in (self.starts if starts is None else starts)
            ],
            varied=[name for name in self.varied if name in steps],
        )


def resolve_space(value: Space | str | os.PathLike[str]) -> Space:
    """A space from itself, its name or the path of its TOML file."""
    if isinstance(value, Space):
        return value
    if not isinstance(value, str | os.PathLike):
        raise DataError(f"`space` must be a name, a Space or the path of a TOML file, not {value!r}.")
    if value in NAMES or (isinstance(value, str) and value.isalnum() and not os.path.isfile(value)):
        return Space.named(str(value))
    return Space.from_toml(value)
