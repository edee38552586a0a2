"""The `Dataset`: the user's series as arrays on a regular grid. Nothing after it parses or guesses."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from daphne.arrays import Bools, Floats, Ints
    from daphne.data.schema import Schema


@dataclass(frozen=True)
class Readings:
    """The raw rows behind the last periods of resampled series."""

    keys: list[tuple[Any, ...]]
    since: Ints  # (keys,) the first period of which every reading is here
    series: Ints  # into `keys`
    ticks: Ints
    values: dict[str, Floats]


@dataclass(frozen=True)
class Borrowed:
    """Of a new series whose history is the mean of others'."""

    first: int  # its first period
    level: float  # the mean of their recent values; 0 if some are negative
    spread: float  # their standard deviation about their mean
    lasting: float  # the share of that variance which lies between their levels, and so does not average out


@dataclass(frozen=True)
class Dataset:
    """Series laid end to end, one row per period, with NaN where nothing was observed.

    Series `s` owns rows `offsets[s]:offsets[s + 1]`. Its first `lengths[s]` rows are history and end at
    its origin. Any further rows are its future, of which forecasts read only `known`; its `past` waits for
    an update that brings a later target. Categorical columns hold codes into their `Column.categories`.
    """

    schema: Schema
    keys: list[tuple[Any, ...]]  # one tuple of series-column values per series; [()] without such columns
    offsets: Ints
    lengths: Ints
    starts: Ints  # the calendar period of each series' first row
    y: Floats  # (rows,)
    past: Floats  # (rows, len(schema.past))
    known: Floats  # (rows, len(schema.known))
    static: Floats  # (series, len(schema.static))
    weights: Floats  # (series,)
    notes: tuple[str, ...] = ()
    polars: bool = False  # the input was a polars table
    # (future rows, len(schema.known)): whether each cell was absent (0), empty (1) or given (2)
    future_cells: Ints | None = None
    readings: Readings | None = None  # behind the last periods, if the data was resampled
    launches: Dataset | None = None  # the series that have a future and no history
    ended: Dataset | None = None  # the series that were left out of a forecast for having ended
    ignored: dict[tuple[Any, ...], Ints] = field(default_factory=dict)  # the periods of `ignore=`, by key
    scaled: dict[tuple[Any, ...], Ints] = field(default_factory=dict)  # the periods of scaled-up sums
    borrowed: dict[tuple[Any, ...], Borrowed] = field(default_factory=dict)  # by key

    @property
    def ends(self) -> Ints:
        """The calendar period of each series' origin, the last of its history."""
        return self.starts + self.lengths - 1

    def attribute(self, name: str) -> list[Any]:
        """Each series' value in a series column or a static one; None where it has none."""
        schema = self.schema
        if name in schema.series:
            return [key[schema.series.index(name)] for key in self.keys]
        at = [column.name for column in schema.static].index(name)
        values, labels = self.static[:, at].tolist(), schema.static[at].categories
        if labels is not None:
            return [labels[int(code)] if code >= 0 else None for code in values]
        return [None if np.isnan(value) else int(value) if value.is_integer() else value for value in values]

    def periods_at(self, rows: Ints) -> dict[tuple[Any, ...], Ints]:
        """The periods of the ascending `rows`, by key."""
        series = np.searchsorted(self.offsets, rows, side="right") - 1
        owners, firsts = np.unique(series, return_index=True)
        periods = np.split(rows - self.offsets[series] + self.starts[series], firsts[1:])
        return {self.keys[at]: own for at, own in zip(owners, periods, strict=False)}

    def is_scaled(self) -> Bools:
        """Marks the rows whose target was scaled up for lost readings, and so is no observation."""
        marks = np.zeros(len(self.y), dtype=bool)
        for at, key in enumerate(self.keys if self.scaled else ()):
            if key in self.scaled:
                places = self.scaled[key] - self.starts[at]
                marks[self.offsets[at] + places[(places >= 0) & (places < self.lengths[at])]] = True
        return marks
