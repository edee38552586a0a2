"""Sends a model's methods to its shards, if it has any or its input is large."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from daphne.data.conform import conform
from daphne.errors import DataError
from daphne.serving.distribution.wanted import DEFAULT_LEVELS, Wanted
from daphne.serving.guard import ignoring

F = TypeVar("F", bound=Callable[..., Any])


def needs_shards(model: Any, data: Any, executor: Any) -> bool:
    if model.shards is not None:
        return True
    is_folder = isinstance(data, str | os.PathLike) and os.path.isdir(os.path.expanduser(data))
    is_divisible = model.state.history.schema.series and not model.state.predictor.hierarchy
    if not is_divisible or not (is_folder or type(data).__module__.startswith("dask")):
        return False
    from daphne.sharding.splitting import Crew, is_large  # a small model starts without them

    return is_large(data, Crew(None, executor))


def refuse_if_sharded(model: Any, what: str, remedy: str = "Fit") -> None:
    if model.shards is not None:
        raise DataError(
            f"{what} needs all series at once, and this model is in shards. {remedy} its spec to a table "
            "of the series that you need."
        )


def by_shard(data: str) -> Callable[[F], F]:
    """For a method that returns rows for each series of its argument `data`."""

    def decorate(method: F) -> F:
        signature = inspect.signature(method)

        @functools.wraps(method)
        def dispatch(model: Any, *positional: Any, **named: Any) -> Any:
            given = signature.bind(model, *positional, **named).arguments
            del given["self"]
            if given.get("by") is not None and not _is_point(given):
                refuse_if_sharded(model, "by= with bands", "Pass level=() for the totals alone, or fit")
            elif needs_shards(model, given.get(data), given.get("executor")):
                return _gathered(model, method.__name__, data, given)
            return method(model, **given)

        return cast(F, dispatch)

    return decorate


def _is_point(given: dict[str, Any]) -> bool:
    return Wanted.of(given.get("level", DEFAULT_LEVELS), given.get("quantiles"), given.get("above")).is_point


def _gathered(model: Any, method: str, data: str, given: dict[str, Any]) -> Any:
    from daphne.data.updating import with_zeros_to
    from daphne.data.wide.output import widen
    from daphne.sharding.crew import Crew
    from daphne.sharding.serving import gather

    crew, kind = Crew(given.pop("n_jobs", None), given.pop("executor", None)), type(model)
    rows, future, wide = (given.pop(name, None) for name in (data, "future", "wide"))

    def call(state: Any, rows: Any, future: Any) -> Any:
        return getattr(kind(state), method)(
            **given, **{data: rows}, **{} if future is None else {"future": future}
        )

    def catch_up(state: Any, rows: Any, future: Any, end: int) -> Any:
        state = ignoring(state, given.get("ignore"), has_data=True)
        dataset = with_zeros_to(conform(state.history.schema, rows, future=future), end)
        return getattr(kind(replace(state, updated=dataset)), method)(**given | {"ignore": None})

    # Where an absent row means zero, a history ends where the whole table does.
    ends_together = model.state.history.schema.absent == "zero" and data == "history" and rows is not None
    table = gather(
        call,
        model.state,
        model.shards,
        rows,
        future,
        crew,
        are_totals=given.get("by") is not None,
        catch_up=catch_up if ends_together and given.get("origin") is None else None,
    )
    return widen(table, model.state.history.schema) if wide else table
