"""Turns what a user lists into steps from which every chain is in order."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from daphne.errors import DataError
from daphne.methods import Method, SeriesForecaster, SeriesStep, Skip, TableForecaster, TableStep, Tabulator
from daphne.spaces.candidates import as_method, flatten, instance


class Blueprint(NamedTuple):
    """The arguments of a built-in `Space`."""

    steps: dict[str, list[Method]]
    table: Tabulator | None = None
    starts: Sequence[Mapping[str, Method]] = ()
    varied: Sequence[str] = ()


class Stage(IntEnum):
    SERIES = 0
    TABULATOR = 1
    TABLE = 2
    FORECASTER = 3


STAGES: tuple[tuple[Any, Stage], ...] = tuple(
    zip((SeriesStep, Tabulator, TableStep, SeriesForecaster | TableForecaster), Stage, strict=True)
)


def stage(method: Method) -> Stage:
    for kind, found in STAGES:
        if isinstance(method, kind):
            return found
    raise DataError(f"{method!r} must subclass a kind of method, such as SeriesStep, not Method itself.")


def stages(methods: Iterable[Any]) -> set[Stage]:
    """Skipping, and a bare estimator, fit more than one stage and so have none."""
    return {stage(m) for m in methods if isinstance(m, Method) and not isinstance(m, Skip)}


def acts_on_series(steps: Mapping[str, Sequence[Any]], name: str) -> bool:
    """Whether a bare transformer in the step `name` comes before the table, and so gets the target."""
    onward = list(steps.values())[list(steps).index(name) :]
    return any(found <= Stage.TABULATOR for methods in onward for found in stages(methods))


def arrange(steps: Mapping[str, Any]) -> dict[str, tuple[Method, ...]]:
    if not isinstance(steps, Mapping) or not steps or not all(isinstance(name, str) for name in steps):
        raise DataError("A space needs a dict from each step's name to its methods, with forecasters last.")
    given = {name: [instance(one) for one in flatten(methods)] for name, methods in steps.items()}
    arranged = {}
    for name, methods in given.items():
        on_target = acts_on_series(given, name)
        arranged[name] = distinct(name, [as_method(one, on_target=on_target) for one in methods])
    check_order(arranged)
    return arranged


def distinct(name: str, methods: list[Method]) -> tuple[Method, ...]:
    """Results tell a step's methods apart by their labels."""
    if not methods:
        raise DataError(f"The step {name!r} has no methods.")
    by_label: dict[str, Method] = {}
    for method in methods:
        first = by_label.setdefault(repr(method), method)
        if first is not method and not same(first, method):
            raise DataError(f"The step {name!r} has two different methods called {method!r}: rename one.")
    return tuple(by_label.values())


def same(first: Method, second: Method) -> bool:
    # All anonymous functions share one name, so labels cannot tell whether they are equal.
    return first == second and "<lambda>" not in repr(first)


def check_order(steps: dict[str, tuple[Method, ...]]) -> None:
    *earlier, (last, forecasters) = steps.items()
    for method in forecasters:
        if stage(method) != Stage.FORECASTER:
            raise DataError(f"The last step, {last!r}, is for forecasters, and {method!r} is not one.")
    latest, holder = Stage.SERIES, ""
    for name, methods in earlier:
        for method in methods:
            if isinstance(method, Skip):
                continue
            if stage(method) == Stage.FORECASTER:
                raise DataError(
                    f"{method!r} is a forecaster, so it belongs in the last step, not in {name!r}."
                )
            if stage(method) < latest or stage(method) == latest == Stage.TABULATOR:
                raise DataError(
                    f"{method!r} in the step {name!r} cannot come after the step {holder!r}: "
                    "series steps come first, then at most one table, then table steps."
                )
        if (top := max(stages(methods), default=latest)) > latest:
            latest, holder = top, name
