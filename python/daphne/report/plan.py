"""What a report says of the future: the forecast, its totals and its parts."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Ints
from daphne.data.dataset import Dataset
from daphne.data.frames import long_frame
from daphne.errors import DaphneWarning, DataError, warn
from daphne.panel import Context
from daphne.panel.ragged import runs
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.guard import repaired_target
from daphne.serving.state import ModelState

MIN_RECENT_ROWS = 72
# Explaining forecasts every series twice for each covariate, and a forecast has a fixed cost as well.
MAX_EXPLAINED, SERIES_PER_CALL = 20_000, 200
MISSING_SHARE = 0.05  # of a sum of series; with more missing, the sum would look like a dip
# The arguments of `predict` that say where to forecast from, and those that suit a table of any totals.
SOURCE = ("history", "future", "ended")
FOR_TOTALS = (*SOURCE, "level", "quantiles", "n_jobs", "executor")


@dataclass(frozen=True)
class Total:
    by: tuple[str, ...]  # the columns that are kept
    span: Any  # as `total=`: None for each period, True for the horizon, or a period of the calendar
    table: pd.DataFrame


@dataclass
class Plan:
    state: ModelState
    dataset: Dataset
    forecast: pd.DataFrame | None = None
    no_forecast: str = ""  # why there is none
    no_sum: str = ""  # why there is none of all series together
    totals: list[Total] = field(default_factory=list)  # the coarsest groups first
    is_asked: bool = False  # whether the user chose the totals
    by: tuple[str, ...] = ()  # the columns that they chose to keep
    parts: pd.DataFrame | None = None  # `Model.explain`, unless all of the forecast is its base
    warnings: list[str] = field(default_factory=list)

    @property
    def context(self) -> Context:
        return self.state.predictor.context

    @property
    def is_panel(self) -> bool:
        return max(len(self.dataset.keys), self.count) > 1

    @property
    def whole(self) -> pd.DataFrame | None:
        """The forecast of the one series, or of the sum of them all."""
        if not self.is_panel:
            return self.forecast
        return next((total.table for total in self.totals if not total.by and total.span is None), None)

    @property
    def count(self) -> int:
        """How many series are forecast. Some may have ended, and others be new."""
        return len(self.dataset.keys) if self.forecast is None else len(self.forecast) // self.context.horizon

    @property
    def recent(self) -> int:
        """How many periods of history to draw."""
        return max(5 * self.context.reach, 3 * self.context.season, MIN_RECENT_ROWS)

    @cached_property
    def history(self) -> pd.Series:
        """The recent values that lead up to `whole`, by time, with faults repaired."""
        dataset = self.dataset
        ends = dataset.ends + 1
        first = max(int(ends.max()) - self.recent, int(dataset.starts.min()))
        counts = (ends - first).clip(0, dataset.lengths)
        y = repaired_target(self.state, dataset)[
            runs(dataset.offsets[:-1] + dataset.lengths - counts, counts)
        ]
        place, series = runs(ends - counts - first, counts), np.repeat(np.arange(len(ends)), counts)
        seen = np.isfinite(y)
        sizes = np.bincount(series, np.abs(np.nan_to_num(y))) / np.bincount(series, seen).clip(1)
        lacking, everything = (np.bincount(place, sizes[series] * marks) for marks in (~seen, 1))
        usable = (lacking <= MISSING_SHARE * everything) & (np.bincount(place, seen) > 0)
        sums = np.where(usable, np.bincount(place, np.nan_to_num(y)), np.nan)
        return pd.Series(sums, dataset.schema.calendar.times(first + np.arange(len(sums))))

    def series_of(self, table: pd.DataFrame) -> Ints:
        """Each row's series, as an index into the dataset's, or -1."""
        schema, keys = self.dataset.schema, self.dataset.keys
        if not (names := list(schema.series)):
            return np.zeros(len(table), dtype=np.int64)
        known = long_frame(schema, keys, np.arange(len(keys)), self.dataset.starts, {})[names]
        both = pd.concat([known.astype(object), table[names].astype(object)])
        found = both.groupby(names, sort=False, dropna=False).ngroup().to_numpy()[len(keys) :]
        return np.where(found < len(keys), found, -1)


def make_plan(
    state: ModelState,
    dataset: Dataset,
    predict: Callable[..., Any],
    explain: Callable[..., Any],
    options: Mapping[str, Any],
    *,
    with_totals: bool = True,
) -> Plan:
    """`options` are arguments of `predict`. Bad ones raise, but the want of a future does not."""
    plan = Plan(state, dataset)
    options = {name: options[name] for name in options.keys() - {"wide"}}
    by, total = options.pop("by", None), options.pop("total", None) or None
    plan.is_asked = by is not None or total is not None
    levels = Wanted.of(options.get("level"), options.get("quantiles"), None).levels
    options["level"] = sorted({*Wanted().levels, *levels})
    limits = {"above": options.pop("above")} if "above" in options else {}
    with noting_warnings() as plan.warnings:
        try:
            plan.forecast = _pandas(predict(**options, **({} if plan.is_asked else limits)))
        except DataError as error:
            if (
                plan.is_asked
                or limits
                or any(options.get(name) is not None for name in ("history", "future"))
            ):
                raise
            plan.no_forecast = str(error)
        if plan.forecast is not None and with_totals:
            shared = {name: options[name] for name in FOR_TOTALS if name in options}
            if plan.is_asked:
                table = _pandas(predict(**options, **limits, by=by, total=total))
                plan.by = tuple(table.columns[: list(table).index(dataset.schema.time)])
                plan.totals.append(Total(plan.by, total, table))
            hierarchy = state.question.get("hierarchy") or ()
            _add_usual_totals(plan, hierarchy, lambda by, span: _pandas(predict(**shared, by=by, total=span)))
            covariates = len(dataset.schema.known) + len(dataset.schema.past)
            if covariates * max(plan.count, SERIES_PER_CALL) > MAX_EXPLAINED:
                warn("There is too much to split the forecast into parts here; Model.explain does it.")
            else:
                parts = _pandas(explain(**{name: options[name] for name in SOURCE if name in options}))
                plan.parts = parts if len(part_names(parts)) > 1 else None
    return plan


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Keep back Daphne's warnings. The list holds each one's text once the block has ended."""
    said: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=DaphneWarning) as caught:
        yield said
    said += dict.fromkeys(str(each.message) for each in caught if issubclass(each.category, DaphneWarning))


def part_names(parts: pd.DataFrame) -> list[str]:
    """The columns that add up to the forecast, with the base first, less those that are always zero."""
    base, *others = parts.columns[list(parts).index("yhat") + 1 :]
    return [base, *(name for name in others if parts[name].any())]


def _add_usual_totals(
    plan: Plan, hierarchy: Sequence[Sequence[str]], predict: Callable[[list[str], Any], pd.DataFrame]
) -> None:
    """Totals over the horizon, or over the span that was asked for, of each level and of all together."""
    schema, context = plan.dataset.schema, plan.context
    asked = plan.totals[0] if plan.totals else Total(schema.series, None, pd.DataFrame())
    # Means of readings, such as temperatures, do not add up over time.
    adds_up = not schema.resampling or schema.resampling.rules.get(schema.target) == "sum"
    spans = (
        [asked.span] if asked.span else [True] if context.horizon > 1 and (adds_up or plan.is_asked) else []
    )
    wanted = [(asked.by, span) for span in spans]
    if plan.is_panel:
        levels = [(), *(tuple(level) for level in hierarchy if set(level) != set(schema.series))]
        wanted += [(level, span) for level in levels for span in (*spans, None)]
    for by, span in dict.fromkeys(wanted):
        if (by, span) != (asked.by, asked.span):
            try:
                plan.totals.append(Total(by, span, predict(list(by), span)))
            except DataError as error:
                # Nobody asked for this one, and series that end on different dates have no sum.
                plan.no_sum = str(error)
    plan.totals.sort(
        key=lambda total: (total.by == schema.series, len(total.by), total.by, total.span is None)
    )


def _pandas(table: Any) -> pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else table.to_pandas()
