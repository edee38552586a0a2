"""Forecasts, checks and updates, shard by shard."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from daphne.data.conform import conform
from daphne.data.io.partitioned import joined
from daphne.data.schema import Schema
from daphne.data.updating import with_zeros_to
from daphne.errors import DaphneWarning, DataError
from daphne.serving import checking, updating
from daphne.serving.state import ModelState
from daphne.serving.tables import members_table, shares_table
from daphne.sharding import splitting
from daphne.sharding.crew import Crew, Task
from daphne.sharding.selections import Future, index_of
from daphne.sharding.shards import Packed, Shard, Shards


def gather(
    call: Callable[[ModelState, Any, Any], Any],
    state: ModelState,
    shards: Shards | None,
    data: Any,
    future: Any,
    crew: Crew,
    *,
    are_totals: bool = False,
    catch_up: Callable[[ModelState, Any, Any, int], Any] | None = None,
) -> Any:
    """The tables of `call(a shard's state, its rows, its future)` as one, in the order of the keys.

    For a shard whose rows end before another's, `catch_up` is called instead, with the last period too.
    """
    routes = _routes(state, shards, data, future, crew)
    tasks: list[Task] = [(call, shard.state if shard else state, *rest) for shard, *rest in routes]
    if catch_up and len(routes) > 1:
        ends = list(crew.run([(_last_period, state.history.schema, *rest) for _, *rest in routes]))
        for at in np.flatnonzero(np.array(ends) < max(ends)):
            tasks[at] = (catch_up, *tasks[at][1:], max(ends))
    tables = list(crew.run(tasks))
    frames = [each if isinstance(each, pd.DataFrame) else each.to_pandas() for each in tables]
    # A cause that moves no series of a shard has no column in its explanation.
    columns = list(dict.fromkeys(name for each in frames for name in each))
    frames = [each.reindex(columns=columns, fill_value=0.0) for each in frames]
    table, schema = joined(frames), state.history.schema
    if are_totals:
        table = _added_up(
            table, schema.time, pd.Series(np.repeat(np.arange(len(frames)), list(map(len, frames))))
        )
    elif set(schema.series) <= set(table):
        table = table.sort_values(list(schema.series), kind="stable", ignore_index=True)
    if all(isinstance(each, pd.DataFrame) for each in tables):
        return table
    import polars as pl

    return pl.from_pandas(table).cast(dict(tables[0].schema))


def _last_period(schema: Schema, rows: Any, future: Any) -> int:
    # The forecast reads these rows again, and warns then.
    with warnings.catch_warnings(action="ignore", category=DaphneWarning):
        return int(conform(schema, rows, future=future).ends.max())


def _added_up(totals: pd.DataFrame, time: str, shard: pd.Series) -> pd.DataFrame:
    """One row per group and time, from the shards' own totals. The last column is their `yhat`."""
    *names, yhat = totals.columns
    groups = [totals[name] for name in names if name != time] or [pd.Series(0, totals.index)]
    starts = totals[time].groupby([*groups, shard], dropna=False, observed=True).transform("min")
    if (starts.groupby(groups, dropna=False, observed=True).nunique() > 1).any():
        raise DataError(
            "Some series end before others in the same total. Pass origin= to forecast all from one date."
        )
    return totals.groupby(names, dropna=False, observed=True, as_index=False)[yhat].sum()


def check(state: ModelState, shards: Shards | None, rows: Any, crew: Crew) -> Any:
    count = len(shards.keys if shards else state.latest.keys)
    return gather(lambda state, rows, _: checking.check(state, rows, count), state, shards, rows, None, crew)


def members(state: ModelState, shards: Shards) -> pd.DataFrame:
    if not state.predictor.blend.tilt:
        return shares_table(state)
    return gather(lambda state, *_: members_table(state), state, shards, None, None, Crew(None, "inline"))


def update(state: ModelState, shards: Shards | None, rows: Any, future: Any, crew: Crew) -> Shards:
    shards = shards or Shards([Shard(Packed.of(state))])
    routes, parts = _routes(state, shards, rows, future, crew, every=future is not None), list(shards.parts)
    tasks = [(_updated, shard.state if shard else state, *rest, shard is None) for shard, *rest in routes]
    for (shard, *_), packed in zip(routes, crew.run(tasks), strict=True):
        if shard is None:
            parts.append(Shard(packed))
        else:
            parts[parts.index(shard)] = Shard(packed)
    return aligned(state, replace(shards, parts=parts), crew)


def aligned(state: ModelState, shards: Shards, crew: Crew) -> Shards:
    """Where an absent row means zero, every history runs to the last period of any."""
    end, parts = max(shard.outline.end for shard in shards.parts), list(shards.parts)
    behind = [at for at, shard in enumerate(parts) if shard.outline.end < end]
    if state.history.schema.absent != "zero" or not behind:
        return shards
    for at, packed in zip(
        behind, crew.run([(_with_zeros, parts[at].state, end) for at in behind]), strict=True
    ):
        parts[at] = Shard(packed)
    return replace(shards, parts=parts)


def _routes(
    state: ModelState, shards: Shards | None, data: Any, future: Any, crew: Crew, every: bool = False
) -> list[tuple[Shard | None, Any, Any]]:
    """Each shard that `data` has rows for, or `every` shard, with those rows and its future.

    A few new series join the last shard, which holds new items' plans. More come in groups with no shard.
    """
    schema, parts = state.history.schema, shards.parts if shards else ()
    plan = Future.of(future, schema, crew)
    if data is None:
        return list(
            zip(parts, [None] * len(parts), plan.split([each.outline.keys for each in parts]), strict=True)
        )
    index = index_of(data, schema, crew)
    homes = {key: at for at, shard in enumerate(parts) for key in shard.outline.keys}
    home = np.array([homes.get(key, -1) for key in index.keys])
    if parts and parts[-1].outline.stored.sum() + index.rows[home < 0].sum() < 2 * splitting.SHARD_ROWS:
        home[home < 0] = len(parts) - 1
    groups: list[tuple[Shard | None, Any]] = [
        (shard, np.flatnonzero(home == at)) for at, shard in enumerate(parts)
    ]
    groups = [(shard, series) for shard, series in groups if len(series) or every]
    groups += [(None, series) for series in splitting.groups_of(np.flatnonzero(home < 0), index.rows)]
    keys = [
        {*(shard.outline.keys if shard else ()), *(index.keys[at] for at in series)}
        for shard, series in groups
    ]
    return [
        (shard, index.select(series) if len(series) else None, own)
        for (shard, series), own in zip(groups, plan.split(keys), strict=True)
    ]


def _updated(state: ModelState, rows: Any, future: Any, is_new: bool) -> Packed:
    if is_new:
        return Packed.of(
            replace(state, updated=conform(state.history.schema, rows, future=future, learn=True))
        )
    return Packed.of(updating.update(state, rows, future))


def _with_zeros(state: ModelState, end: int) -> Packed:
    return Packed.of(replace(state, updated=with_zeros_to(state.latest, end)))
