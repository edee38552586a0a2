"""Sample paths and totals from the end of a history, as the tables that users get."""

from itertools import chain
from typing import Any

import numpy as np

from daphne.arguments import whole_number
from daphne.arrays import Ints
from daphne.data.dataset import Dataset
from daphne.data.frames import as_given, long_frame
from daphne.data.panels import join_series
from daphne.errors import DataError, warn
from daphne.serving.actuals import ended_since, observed_part, sums_since
from daphne.serving.distribution.doubts import warn_of_few_errors
from daphne.serving.distribution.groups import group_columns, group_series, grouped_schema
from daphne.serving.distribution.paths import Dependence
from daphne.serving.distribution.periods import spans_of
from daphne.serving.distribution.totals import path_count, sum_spans, summed_paths, total_columns
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.forecasting import look_ahead
from daphne.serving.state import ModelState
from daphne.serving.tables import name_series

MAX_SIMULATED_ROWS = 50_000_000


def simulate(state: ModelState, dataset: Dataset, paths: int, seed: int, max_age: Any = None) -> Any:
    paths, seed = whole_number("paths", paths, 1, 2**31), whole_number("seed", seed, 0, 2**63 - 1)
    schema, context = dataset.schema, state.predictor.context
    if (size := len(dataset.keys) * paths * context.horizon) > MAX_SIMULATED_ROWS:
        raise DataError(
            f"paths={paths} makes {size:,} rows, and the limit is {MAX_SIMULATED_ROWS:,}. Ask for fewer, or "
            "let predict(by=, total=) sum them without holding them."
        )
    outlook, bounds = look_ahead(state, dataset, max_age)
    marginals = state.predictor.bands.marginals(outlook.settled, bounds)
    values = np.empty((len(dataset.keys), paths, context.horizon))
    for rows, block in _dependence(state).draw(marginals, paths, seed):
        values[rows] = block.swapaxes(1, 2)
    for path in range(paths if outlook.counted else 0):
        values[:, path] = outlook.moved_to(values[:, path]).yhat
    # Keys and dates are made once, and repeated for each path.
    cells = np.arange(marginals.yhat.size).reshape(len(values), 1, -1)
    periods = dataset.ends[:, None] + context.leads
    table = long_frame(schema, dataset.keys, cells.ravel() // context.horizon, periods.ravel(), {})
    table = table.take(np.broadcast_to(cells, values.shape).ravel()).reset_index(drop=True)
    number = np.broadcast_to(np.arange(paths)[:, None], values.shape).ravel()
    table["path" + "_" * ("path" in (*table.columns, schema.target))] = number
    table[schema.target] = values.ravel()
    return as_given(table, dataset.schema, polars=dataset.polars)


def predict_totals(
    state: ModelState, dataset: Dataset, wanted: Wanted, by: Any, total: Any, max_age: Any = None
) -> Any:
    schema, context = dataset.schema, state.predictor.context
    columns = schema.series if by is None else group_columns(schema, by, "by")
    outlook, bounds = look_ahead(state, dataset, max_age)
    marginals = state.predictor.bands.marginals(outlook.settled, bounds)
    origins, dependence = dataset.ends, _dependence(state)
    # An item that has ended since the first total began still counts in it.
    all_spans = {at: spans_of(total, schema.calendar, at, context) for at in np.unique(origins).tolist()}
    ended = ended_since(dataset, min(origin + 1 - spans.observed for origin, spans in all_spans.items()))
    groups, keys = group_series(join_series([dataset, ended]) if ended else dataset, columns)
    groups, ended_groups = np.split(groups, [len(origins)])
    wanted = wanted.for_series(columns, keys)
    _require_one_origin(dataset, groups)
    paths = path_count(marginals, wanted)
    warn_of_few_errors(state.predictor.bands, wanted)
    if wanted.rarest * paths < 1:
        warn(f"Totals come from {paths:,} paths, so a quantile beyond 1 in {paths:,} is understated.")
    means = marginals.yhat if context.aim == "mean" else marginals.mean()

    parts: list[dict[str, Any]] = []
    for number, (origin, spans) in enumerate(all_spans.items()):
        series = np.flatnonzero(origins == origin)
        series = series[np.argsort(groups[series], kind="stable")]
        so_far, yhat = np.zeros((2, len(keys), len(spans.edges) - 1))
        np.add.at(so_far[:, 0], groups[series], observed_part(state, dataset, series, spans.observed))
        np.add.at(yhat, groups[series], sum_spans(means[series], spans.edges))
        blocks = summed_paths(marginals.take(series), dependence, groups[series], spans.edges, paths, number)
        sold = sums_since(ended, origin + 1 - spans.observed) if ended else np.empty(0)
        np.add.at(so_far[:, 0], ended_groups, sold)
        if origin == max(all_spans) and len(closed := np.setdiff1d(ended_groups[sold != 0], groups)):
            blocks = chain(blocks, [(closed, np.zeros((len(closed), yhat.shape[1], 1)))])
        for done, sums in blocks:
            part: dict[str, Any] = total_columns(
                wanted, yhat[done] + so_far[done], sums + so_far[done, :, None], done
            )
            part |= {"group": done[:, None], "period": origin + context.leads[spans.edges[:-1]]}
            part |= {} if spans.ticks is None else {"tick": spans.ticks}
            parts.append({name: np.broadcast_to(each, sums.shape[:2]).ravel() for name, each in part.items()})

    order = np.argsort(np.concatenate([part["group"] for part in parts]), kind="stable")
    table = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
    if "tick" in table:
        table[schema.time] = schema.calendar.as_times(table.pop("tick"))
    rows = table.pop("group"), table.pop("period")
    return long_frame(grouped_schema(schema, columns), keys, *rows, table, polars=dataset.polars)


def _dependence(state: ModelState) -> Dependence:
    if dependence := state.predictor.bands.dependence:
        return dependence
    warn(
        "This model was saved without a measure of how its errors go together, so a usual one is assumed. "
        "refit measures it."
    )
    return Dependence.assumed(state.predictor.context)


def _require_one_origin(dataset: Dataset, groups: Ints) -> None:
    origins, latest = dataset.ends, np.full(groups.max() + 1, np.iinfo(np.int64).min)
    np.maximum.at(latest, groups, origins)
    if len(behind := np.flatnonzero(origins < latest[groups])):
        own, last = map(dataset.schema.calendar.label, (int(origins[behind[0]]), int(origins.max())))
        raise DataError(
            f"{name_series(dataset, behind)}: the history ends at {own}, before that of others in the same "
            f"total. Pass origin={last!r} to forecast all from one date."
        )
