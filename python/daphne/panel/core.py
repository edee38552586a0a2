"""What a series step sees: many series laid end to end, and the facts of the task."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel.column import Column
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.named_days import NamedDays
from daphne.panel.ragged import offsets_of

ROW_FIELDS = ("y", "observed", "past", "labels", "known", "period", "clock")
YEAR_REACH_DAYS = 5


@dataclass(frozen=True)
class Context:
    """The facts of a task, the same on every fold."""

    horizon: int
    gap: int = 0
    seasons: tuple[int, ...] = ()  # in periods, shortest first
    period_seconds: float | None = None  # a typical period's length; None without dates
    aim: Literal["median", "mean"] = "median"
    seed: int = 0
    past: tuple[Column, ...] = ()
    labels: tuple[Column, ...] = ()
    known: tuple[Column, ...] = ()
    static: tuple[Column, ...] = ()
    named_days: NamedDays | None = field(default=None, compare=False)

    @property
    def leads(self) -> Ints:
        """Periods from an origin to each forecast row."""
        return np.arange(self.gap + 1, self.reach + 1)

    @property
    def reach(self) -> int:
        return self.gap + self.horizon

    @property
    def season(self) -> int:
        """The shortest season, or 1."""
        return self.seasons[0] if self.seasons else 1

    @property
    def heeds_the_year(self) -> bool:
        """Whether the time of year matters. In a briefer forecast the latest values tell most of it."""
        return self.reach * (self.period_seconds or 0) >= YEAR_REACH_DAYS * DAY_SECONDS

    def rng(self) -> np.random.Generator:
        """A fresh generator, so that a fit depends on nothing but its input."""
        return np.random.default_rng(self.seed)


@dataclass(frozen=True)
class Panel:
    """Series `s` owns rows `offsets[s]:offsets[s + 1]`, oldest first. NaN means missing.

    Arrays are shared between chains: never write to them, return `panel.replace(...)`. A history runs
    `context.reach` rows past its last origin, where only `known`, `period` and `clock` have values.
    """

    context: Context
    offsets: Ints
    ids: Ints  # (series,) each series' number at training time, or -1 for a new one
    weights: Floats  # (series,)
    static: Floats  # (series, columns)
    y: Floats
    observed: Bools  # where the raw target had a value
    past: Floats  # (rows, columns) numeric past-only covariates
    labels: Floats  # (rows, columns) codes of categorical past-only covariates
    known: Floats  # (rows, columns) covariates known in advance; codes where categorical
    period: Ints  # position on the time grid; it skips only in the training rows of a k-fold split
    clock: Ints  # local wall-clock seconds since 1970; zeros without dates
    # (series, 2) where older rows were brought to a new level: its first period, and its ratio to the old one
    new_levels: Floats | None = None
    stalled: Bools | None = None  # (series,) ends in zeros that were removed, but may as well be a stop

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def series(self) -> Ints:
        """Each row's series, as an index into `offsets`."""
        return np.repeat(np.arange(len(self.ids)), self.lengths)

    @cached_property
    def position(self) -> Ints:
        """How many rows of its series precede each row."""
        return np.arange(self.rows) - self.offsets[self.series]

    def slices(self) -> Iterator[slice]:
        """The rows of each series."""
        return (slice(start, stop) for start, stop in pairwise(self.offsets.tolist()))

    def replace(self, **changes: Any) -> Panel:
        panel = replace(self, **changes)
        if "offsets" not in changes:
            vars(panel).update(series=self.series, position=self.position)
        return panel

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("series", "position")}

    def take(self, keep: Bools | Ints) -> Panel:
        """The rows marked, or listed in order, in `keep`. A series left with no rows is dropped."""
        lengths = np.bincount(self.series[keep], minlength=len(self.ids))
        alive = lengths > 0
        return self.replace(
            offsets=offsets_of(lengths[alive]),
            ids=self.ids[alive],
            weights=self.weights[alive],
            static=self.static[alive],
            new_levels=None if self.new_levels is None else self.new_levels[alive],
            stalled=None if self.stalled is None else self.stalled[alive],
            **{name: getattr(self, name)[keep] for name in ROW_FIELDS},
        )

    def map_target(self, function: Callable[[Floats], Floats]) -> Panel:
        """Apply `function` to each series' target."""
        return self.replace(y=np.concatenate([function(self.y[rows]) for rows in self.slices()]))

    def lag(self, values: Floats, rows: Ints, back: Ints | int) -> Floats:
        """`values` from `back` rows before each of `rows`; NaN before the start of the series."""
        inside = self.position[rows] >= back
        return np.where(inside, values[np.where(inside, rows - back, 0)], np.nan)

    def per_series(self, fitted_ids: Ints, fitted: Floats) -> Floats:
        """Line up values fitted for the series `fitted_ids` with this panel's; NaN for any other."""
        order = np.argsort(fitted_ids)
        found = order[np.searchsorted(fitted_ids, self.ids, sorter=order).clip(max=len(order) - 1)]
        values = np.asarray(fitted, dtype=float)[found]
        values[(fitted_ids[found] != self.ids) | (self.ids < 0)] = np.nan
        return values
