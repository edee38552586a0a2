"""The columns that a user asks for beside `yhat`: bands, quantiles and chances of passing a limit."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Floats
from daphne.data.columns.cells import label_of
from daphne.data.columns.keys import Key, show_key
from daphne.data.columns.numbers import read_column
from daphne.data.columns.raw import listed
from daphne.data.options import DataOptions
from daphne.data.schema import Reading
from daphne.errors import DataError, warn
from daphne.serving.distribution.bands import Bands, Limits
from daphne.serving.distribution.outlook import Outlook

DEFAULT_LEVELS = (80, 95)


@dataclass(frozen=True)
class Wanted:
    levels: tuple[float, ...] = DEFAULT_LEVELS
    quantiles: tuple[float, ...] = ()
    above: tuple[float, ...] = ()
    limit_table: Any = None  # limits by series, as the user gave them; `for_series` reads it
    limits: dict[str, Floats] = field(default_factory=dict)  # by name, with one per series

    @classmethod
    def of(cls, level: Any, quantiles: Any, above: Any) -> Wanted:
        if isinstance(above, list) and len(above) == 1 and _is_table(above[0]):
            [above] = above
        table, above = (above, ()) if _is_table(above) else (None, above)
        return cls(
            _numbers("level", level, 1, 100, "percentages from 1 to below 100, such as (80, 95)"),
            _numbers("quantiles", quantiles, 1e-300, 1, "probabilities between 0 and 1, such as (0.1, 0.9)"),
            _numbers("above", above, -1e300, 1e300, "finite numbers, or a dict or table of limits by series"),
            table,
        )

    @property
    def probabilities(self) -> Floats:
        """Those of the bands' ends and the quantiles, ascending."""
        ends = [0.5 + side * level / 200 for level in self.levels for side in (-1, 1)]
        return np.unique([*ends, *self.quantiles, 0.5])

    @property
    def is_point(self) -> bool:
        """Whether nothing but `yhat` is wanted."""
        return not (self.levels or self.quantiles or self.above or self.limits) and self.limit_table is None

    @property
    def rarest(self) -> float:
        """The chance beyond the most extreme of them."""
        return float(min(self.probabilities[0], 1 - self.probabilities[-1]))

    def for_series(self, columns: Sequence[str], keys: Sequence[Key]) -> Wanted:
        """With the limits lined up with `keys`, which hold the values of `columns`."""
        if self.limit_table is None:
            return self
        given, limits = _read_limits(self.limit_table, columns)
        rows = {key: row for row, key in enumerate(given)}
        if len(rows) < len(given):
            twice = next(key for row, key in enumerate(given) if rows[key] != row)
            raise DataError(f"above= has more than one limit for {show_key(twice)}.")
        found = np.array([rows.get(tuple(map(label_of, key)), -1) for key in keys])
        limits = {name: np.append(values, np.nan)[found] for name, values in limits.items()}
        lacking = np.isnan(list(limits.values())).any(axis=0)
        names = ("/".join(map(str, keys[at])) for at in np.flatnonzero(lacking).tolist())
        text = f"above= has no limit for {listed(names)}"
        if (found < 0).all():
            raise DataError(f"{text}. Name each by its {listed(columns)}.")
        if lacking.any():
            warn(f"{text}, so the chance is left empty there.")
        return replace(self, limit_table=None, limits=limits)

    def columns(
        self, outlook: Outlook, bands: Bands, bounds: Limits, history: Floats | None = None
    ) -> dict[str, Floats]:
        """`history` shows which values the target can take."""
        if self.is_point:
            return {"yhat": outlook.yhat.ravel()}
        marginals = bands.marginals(outlook, bounds)

        def chance_above(limit: Any) -> Floats:
            chance = marginals.chance_above(limit if history is None else _between(history, limit))
            return np.where(limit < marginals.low, 1.0, chance * (limit < marginals.high))

        quantiles, series = marginals.quantiles(self.probabilities), outlook.panel.series[outlook.origins]
        columns = self.named(outlook.yhat, quantiles, chance_above, series)
        return {name: values.ravel() for name, values in columns.items()}

    def named(
        self, yhat: Floats, quantiles: Floats, chance_above: Callable[[Any], Floats], series: Any
    ) -> dict[str, Floats]:
        """`quantiles` has a last axis for `probabilities`, and `series` says whose each row is."""
        at = dict(zip(self.probabilities.tolist(), np.moveaxis(quantiles, -1, 0), strict=True))
        columns = {"yhat": yhat}
        for level in self.levels:
            columns[f"yhat-lo-{level:.12g}"] = np.minimum(at[0.5 - level / 200], yhat)
            columns[f"yhat-hi-{level:.12g}"] = np.maximum(at[0.5 + level / 200], yhat)
        columns |= {f"yhat-q-{quantile:.12g}": at[quantile] for quantile in self.quantiles}
        columns |= {f"p-above-{limit:.12g}": chance_above(limit) for limit in self.above}
        for name, limits in self.limits.items():
            own = limits[series, None]
            columns[f"p-above-{name}"] = np.where(np.isnan(own), np.nan, chance_above(np.nan_to_num(own)))
        return columns


def _is_table(above: Any) -> bool:
    if isinstance(above, pd.Series):
        return any(above.index.names) or not pd.api.types.is_integer_dtype(above.index)
    if isinstance(above, str):
        return os.path.isfile(above)
    return isinstance(above, Mapping | os.PathLike) or hasattr(above, "columns")


def _read_limits(given: Any, columns: Sequence[str]) -> tuple[list[Key], dict[str, Floats]]:
    """The keys as text, and each column of limits."""
    if not columns:
        raise DataError("above= has limits by series, but the forecast has only one. Pass a number.")
    if isinstance(given, pd.Series) and set(given.index.names) == set(columns):
        given = given.rename("limit").reset_index()
    if isinstance(given, Mapping | pd.Series):
        pairs = list(given.items())
        keys = [tuple(map(label_of, _key_cells(key, len(columns)))) for key, _ in pairs]
        values = _numbers("above", [limit for _, limit in pairs], -1e300, 1e300, "finite numbers")
        return keys, {"limit": np.array(values)}
    from daphne.data.io.loading import load  # a forecast from stored history starts without the readers

    table = load(given, DataOptions(), None, Reading())
    named = [table.require(name, "to match the limits of above=") for name in columns]
    keys = list(zip(*(map(label_of, table.columns[name]) for name in named), strict=True))
    read = {name: read_column(table, name) for name in table.columns if name not in named}
    if not (limits := {name: column.numbers for name, column in read.items() if column.labels is None}):
        raise DataError(f"above= needs a column of numbers beside {listed(columns)}.")
    return keys, limits


def _key_cells(key: Any, count: int) -> Sequence[Any]:
    """A key of several columns is a tuple, or text such as "north/tea"."""
    return key if isinstance(key, tuple) else key.split("/", count - 1) if isinstance(key, str) else (key,)


def _between(history: Floats, limit: Any) -> Any:
    """A limit that the same values exceed, but clear of a count or a zero, on which much chance can sit."""
    values = history[np.isfinite(history)]
    if (values == np.floor(values)).all():
        return np.floor(limit) + 0.5
    if values.min() == 0:
        return np.where(limit >= 0, np.maximum(limit, values[values > 0].min() / 2), limit)
    return limit


def _numbers(name: str, given: Any, low: float, high: float, expected: str) -> tuple[float, ...]:
    try:
        values = np.atleast_1d(np.asarray(() if given is None else given, dtype=float))
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if values.ndim > 1 or not ((values >= low) & (values < high)).all():
        raise DataError(f"{name}={given!r:.200} must be {expected}.")
    return tuple(values.tolist())
