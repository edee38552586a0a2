"""Items that have a future and no history. Each borrows the mean history of the items most like it.

The model then forecasts it as any other series, with its own attributes and known covariates.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from daphne.arrays import Bools, Floats, Ints
from daphne.data.columns.keys import Key
from daphne.data.columns.raw import listed
from daphne.data.dataset import Borrowed, Dataset
from daphne.data.newcomers import stops
from daphne.data.panels import join_series, select_series, tail
from daphne.errors import warn
from daphne.panel import Column, Context
from daphne.serving.distribution.outlook import Launch, long_window
from daphne.serving.tables import name_series

MAX_LIKE = 50
NEAR = 0.1  # items this much farther than the nearest count too; 1 is the distance if nothing is alike
LEAST_RELEVANCE = 0.02  # of an attribute, as a share of the variance of the items' levels
RECENT_ROWS = 56


def with_launches(
    dataset: Dataset, trained: Collection[Key], context: Context, memory: int | None
) -> Dataset:
    """With a series for each of its `launches` that the model has never seen."""
    items, dataset = dataset.launches, replace(dataset, launches=None)
    if items is None:
        return dataset
    ends = dataset.ends + 1
    end = int(ends.max())
    soon, late = _due(items, {*trained, *dataset.keys}, end, context.reach)
    if len(late):
        warn(f"{name_series(items, late)}: no history, and no row in the horizon.")
    if not len(soon):
        return dataset
    items = select_series(items, soon)
    latest = np.flatnonzero(ends >= np.median(ends))
    peers = tail(select_series(dataset, latest), memory, 0)
    levels = np.nan_to_num(_mean(_window(peers, peers.y, np.arange(len(latest)), RECENT_ROWS), axis=1))
    own, others, is_code, names = _attributes(items, peers)
    relevance = np.array([_relevance(*each, levels) for each in zip(others.T, is_code, strict=True)])
    used = [name for name, values in zip(names, own.T, strict=True) if np.isfinite(values).any()]
    warn(
        f"{name_series(items, np.arange(len(items.keys)))}: no history, so forecast from "
        + (
            f"the series most alike in {listed(used)}."
            if used
            else "all other series. Static columns in future= would tell which are alike."
        )
    )
    likes = [_most_alike(row, others, is_code, relevance) for row in own]
    loans = [_borrowing(items, at, peers, like, levels, end, context) for at, like in enumerate(likes)]
    return join_series([dataset, *loans])


def launch_notes(history: Dataset, reach: int) -> list[str]:
    if (items := history.launches) is None:
        return []
    soon, _ = _due(items, set(history.keys), int(history.ends.max()) + 1, reach)
    return [f"{name_series(items, soon)}: new, so forecast from the series most alike."] if len(soon) else []


def launch_of(dataset: Dataset, yhat: Floats, context: Context) -> Launch | None:
    """For forecasts from the end of each series: where they count, and the doubt that borrowing adds."""
    if not dataset.borrowed:
        return None
    periods = dataset.ends[:, None] + context.leads
    live, doubt = np.ones(yhat.shape, dtype=bool), np.zeros(yhat.shape)
    lasting = np.zeros((len(yhat), 1))
    for at, key in enumerate(dataset.keys):
        if borrowed := dataset.borrowed.get(key):
            live[at] = periods[at] >= borrowed.first
            doubt[at] = borrowed.spread * (np.abs(yhat[at]) / borrowed.level if borrowed.level > 0 else 1)
            lasting[at] = borrowed.lasting
    return Launch(live, doubt, lasting)


def _due(items: Dataset, taken: Collection[Key], end: int, reach: int) -> tuple[Ints, Ints]:
    """The new items that start within `reach` of the period `end`, and those that start later."""
    is_new = np.array([key not in taken for key in items.keys]) & (stops(items) > end)
    is_late = items.starts >= end + reach
    return np.flatnonzero(is_new & ~is_late), np.flatnonzero(is_new & is_late)


def _attributes(items: Dataset, peers: Dataset) -> tuple[Floats, Floats, Bools, list[str]]:
    """The static columns and, of several series columns, each; which are codes; and their names."""
    schema, keys = items.schema, [*items.keys, *peers.keys]
    parts = schema.series if len(schema.series) > 1 else ()
    codes = [pd.factorize(pd.Index([key[at] for key in keys], dtype=object))[0] for at in range(len(parts))]
    values = np.column_stack([np.vstack([items.static, peers.static]), *codes])
    is_code = np.array(
        [column.categories is not None for column in schema.static] + [True] * len(parts), bool
    )
    return (
        values[: len(items.keys)],
        values[len(items.keys) :],
        is_code,
        [*(c.name for c in schema.static), *parts],
    )


def _relevance(values: Floats, is_code: bool, levels: Floats) -> float:
    """The share of the variance of the items' levels that an attribute explains, less what chance would."""
    given = np.isfinite(values)
    values, levels = values[given], levels[given]
    if len(values) < 3 or not np.ptp(values) or not np.ptp(levels):
        return LEAST_RELEVANCE
    ranks = pd.Series(levels).rank().to_numpy()
    if not is_code:
        values = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values).astype(float)
    group = np.unique(values, return_inverse=True)[1]
    means, spare = np.bincount(group, ranks) / np.bincount(group), len(ranks) - group.max() - 1
    left = ((ranks - means[group]) ** 2).sum() / spare / ranks.var(ddof=1) if spare else 0.5
    return max(1 - float(left), LEAST_RELEVANCE)


def _most_alike(own: Floats, others: Floats, is_code: Bools, relevance: Floats) -> Ints:
    spread = 2 * np.sqrt(_mean((others - _mean(others)) ** 2))
    apart = np.where(
        is_code, others != own, np.fmin(np.abs(others - own) / np.where(spread > 0, spread, 1), 1)
    )
    weight = relevance * np.isfinite(own)
    distance = apart @ weight / (weight.sum() or 1)
    near = np.flatnonzero(distance <= distance.min() + NEAR)
    return near[:: -(-len(near) // MAX_LIKE)]


def _borrowing(
    items: Dataset, at: int, peers: Dataset, like: Ints, levels: Floats, end: int, context: Context
) -> Dataset:
    """One item, with a history that stops before the period `end`."""
    schema, length, reach = items.schema, int(np.median(peers.lengths[like])), context.reach
    values, level = _window(peers, peers.y, like, length), float(levels[like].mean())
    y = _mean(values)
    if (levels[like] > 0).all():
        # Without this, the mean would jump whenever a large item is missing.
        y = y * level / _mean(np.where(np.isnan(values), np.nan, levels[like, None]))
    # One item says nothing of how far alike ones differ, so then all are asked.
    among, recent = like if len(like) > 1 else np.arange(len(levels)), long_window(context)
    loan = _loan(_window(peers, peers.y, among, recent), int(items.starts[at]))

    rows = np.arange(end, end + reach) - items.starts[at]
    inside = rows < np.diff(items.offsets)[at]
    source = items.offsets[at] + np.maximum(rows[inside], 0)
    ahead = np.full(len(source), np.nan)
    past, known = (
        _pooled(_window(peers, getattr(peers, role), like, length), getattr(schema, role))
        for role in ("past", "known")
    )
    for column in (index for index, each in enumerate(schema.known) if each.categories is None):
        theirs = _window(peers, peers.known[:, column], among, recent)
        known[:, column] *= _price_ratio(items.known[source, column], known[-recent:, column], theirs)
    assert items.future_cells is not None
    return Dataset(
        schema,
        [items.keys[at]],
        offsets=np.array([0, length + len(source)]),
        lengths=np.array([length]),
        starts=np.array([end - length]),
        y=np.append(y, ahead),
        past=np.vstack([past, np.tile(ahead[:, None], len(schema.past))]),
        known=np.vstack([known, items.known[source]]),
        static=items.static[[at]],
        weights=np.ones(1),
        future_cells=items.future_cells[source],
        borrowed={items.keys[at]: loan},
    )


def _price_ratio(own: Floats, borrowed: Floats, theirs: Floats) -> float:
    """An item's usual value of a positive covariate over the `borrowed` one. `theirs` has a row per item.

    Where each item has a price level of its own, a low price is this one's level and not a discount.
    """
    if any((each <= 0).any() for each in (own, borrowed, theirs)):
        return 1.0
    logs = np.log(theirs)
    between = _mean(_mean(logs - _mean(logs), axis=1) ** 2)
    within = _mean((logs - _mean(logs, axis=1)[:, None]).ravel() ** 2)
    gap = _mean(np.log(own)) - _mean(np.log(borrowed))
    return float(np.exp(np.nan_to_num(gap * between / (between + within or 1))))


def _loan(recent: Floats, first: int) -> Borrowed:
    """How far one more item may lie from the mean of those whose `recent` values are the rows."""
    apart = recent - _mean(recent)
    variance, between = (np.nan_to_num(_mean(each**2)) for each in (apart.ravel(), _mean(apart, axis=1)))
    spread = np.sqrt(variance * (len(recent) + 1) / max(len(recent) - 1, 1))
    size = 0.0 if (recent < 0).any() else float(_mean(recent.ravel()))
    return Borrowed(first, size, float(spread), min(float(between / (variance or 1)), 1))


def _window(dataset: Dataset, values: Floats, series: Ints, length: int) -> Floats:
    """Shape (series, length, ...): their values over the dataset's last periods."""
    end = dataset.ends.max() + 1
    position = np.arange(end - length, end) - dataset.starts[series, None]
    inside = (position >= 0) & (position < dataset.lengths[series, None])
    window = values[(dataset.offsets[series, None] + position) * inside]
    window[~inside] = np.nan
    return window


def _pooled(values: Floats, columns: tuple[Column, ...]) -> Floats:
    """Over the first axis: the mean, or the middle one of a category's codes."""
    middle = np.maximum(np.isfinite(values).sum(axis=0, keepdims=True) - 1, 0) // 2
    codes = np.take_along_axis(np.sort(values, axis=0), middle, axis=0)[0]
    return np.where([column.categories is not None for column in columns], codes, _mean(values))


def _mean(values: Floats, axis: int = 0) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis) / np.isfinite(values).sum(axis=axis)
