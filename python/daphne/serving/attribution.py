"""Splits a forecast into a base and the parts that covariates, holidays and events add to it.

The parts come from forecasting again without them, so they hold for any chains. Causes are added one at a
time, in one order and then in the reverse. The mean of the two adds up exactly, and shares evenly what two
causes do only together.
"""

import warnings
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Floats, Ints
from daphne.data.dataset import Dataset
from daphne.data.grid.layout import future_rows
from daphne.errors import DaphneWarning
from daphne.methods.features.calendar_offers import FARTHEST_DAY, LONGEST_WEEK
from daphne.methods.features.calendar_terms import plain_term
from daphne.methods.features.known_effects import KnownEffects
from daphne.panel import Column, Panel
from daphne.panel.durations import YEAR_SECONDS
from daphne.panel.feasts import LONGEST_SPELL
from daphne.panel.named_days import period_days
from daphne.panel.origins import last_origins
from daphne.panel.ragged import locate_rows
from daphne.serving import forecasting
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.guard import stored_history
from daphne.serving.state import ModelState

BASE = "base"
LEAST_USUAL_ROWS = 12  # a covariate's usual value is that of the last year, or of this many rows
POINT = Wanted(levels=())


@dataclass(frozen=True)
class Cause:
    name: str
    role: str  # "known", "past" or "day"
    column: int = -1
    listed: bool = True  # it gets a column even if it adds nothing


def explain(state: ModelState, dataset: Dataset) -> Any:
    """The forecast's rows and `yhat`, then `base` and a column for each cause."""
    table = forecasting.predict(state, dataset, POINT)
    dataset = stored_history(state, dataset, state.predictor.memory)
    causes = _causes(state, dataset)
    covariates = [cause for cause in causes if cause.role != "day"]
    # The audit judges each column on its own. Running it for each forecast would square the time.
    usual = forecasting.whole_panel(state, _as_usual(dataset, covariates)) if covariates else None

    @lru_cache(maxsize=1)
    def hiding(days: tuple[str, ...]) -> tuple[ModelState, Panel]:
        blind = _hiding(state, days)
        return blind, forecasting.whole_panel(blind, dataset)

    def without(absent: Sequence[Cause]) -> Floats:
        if not absent:
            return table["yhat"].to_numpy()
        blind, panel = hiding(tuple(cause.name for cause in absent if cause.role == "day"))
        if usual:
            panel = _mixed(panel, usual, {cause.name for cause in absent if cause.role != "day"})
        with warnings.catch_warnings(action="ignore", category=DaphneWarning):
            return forecasting.outlook_from(blind, dataset, panel)[0].yhat.ravel()

    base = without(causes)
    steps = np.diff([base, *(without(causes[at + 1 :]) for at in range(len(causes)))], axis=0)
    # A cause that the chains do not read needs no second look.
    active = [cause for cause, step in zip(causes, steps, strict=True) if step.any()]
    back = -np.diff([*(without(active[:at]) for at in range(len(active))), base], axis=0)
    reverse = dict(zip(active, back, strict=True))
    parts = {BASE: base}
    for cause, step in zip(causes, steps, strict=True):
        if cause.listed or cause in reverse:
            name = cause.name
            while name in (*table.columns, *parts):
                name += "_"
            parts[name] = (step + reverse[cause]) / 2 if cause in reverse else step
    if isinstance(table, pd.DataFrame):
        return pd.concat([table, pd.DataFrame(parts, index=table.index)], axis=1)
    return table.hstack(type(table)(parts))


def _causes(state: ModelState, dataset: Dataset) -> list[Cause]:
    """Every covariate that changes with time, and the named days in or near the forecast."""
    covariates = [
        Cause(column.name, role, at)
        for role in ("known", "past")
        for at, column in enumerate(getattr(dataset.schema, role))
    ]
    return covariates + _named_days(state, state.panel(dataset))


def _named_days(state: ModelState, panel: Panel) -> list[Cause]:
    context = panel.context
    if (named := context.named_days) is None:
        return []
    rows = (last_origins(panel)[:, None] + context.leads).ravel()
    first, stop = period_days(np.unique(panel.clock[rows]), context.period_seconds or 0)
    span = int((stop - first).max())

    def fall_within(days: Ints, margin: int) -> bool:
        return bool((np.searchsorted(days, stop + margin) > np.searchsorted(days, first - margin)).any())

    methods = (method for chain in state.predictor.chains for method in chain.methods)
    groups = (group for method in methods if isinstance(method, KnownEffects) for group in method.groups)
    terms = [plain_term(term) for group in groups for term in group.effects.terms]
    learned, feasts = ({term[2] for term in terms if term[0] == each} for each in ("named", "around feast"))
    listed = dict[str, bool]()
    own = [(("event", name), days) for name, by_key in named.own.items() for days in by_key.values()]
    for (kind, name), days in (*named.days.items(), *own):
        # The flag for "before a public holiday" looks one whole period ahead.
        margin = max(LONGEST_SPELL if name in feasts else FARTHEST_DAY, span)
        if fall_within(days, margin) and (kind != "regional" or name in learned | feasts):
            # What a holiday does to its month every year is part of the season.
            is_due = fall_within(days, 0) and (kind == "event" or span <= LONGEST_WEEK)
            listed[name] = listed.get(name, False) or is_due
    return [Cause(name, "day", listed=is_listed) for name, is_listed in listed.items()]


def _usual(dataset: Dataset, cause: Cause) -> Floats:
    """For each row, the median of its series' recent values, or the commonest category."""
    column: Column = getattr(dataset.schema, cause.role)[cause.column]
    values = getattr(dataset, cause.role)[:, cause.column]
    series, position = locate_rows(dataset.offsets)
    seconds, age = dataset.schema.calendar.seconds, dataset.lengths[series] - position
    recent = (age > 0) & (age <= max(YEAR_SECONDS / seconds if seconds else np.inf, LEAST_USUAL_ROWS))
    rows = pd.DataFrame({"series": series[recent], "value": values[recent]}).dropna()
    if column.categories is None:
        usual = rows.groupby("series")["value"].median()
    else:
        usual = rows.value_counts().reset_index().drop_duplicates("series").set_index("series")["value"]
    return usual.reindex(range(len(dataset.keys))).to_numpy()[series]


def _as_usual(dataset: Dataset, covariates: Sequence[Cause]) -> Dataset:
    """Known covariates are usual from the origin on, and past-only ones throughout."""
    changed = {"known": dataset.known.copy(), "past": dataset.past.copy()}
    ahead = np.zeros(len(dataset.y), dtype=bool)
    ahead[future_rows(dataset.offsets, dataset.lengths)] = True
    for cause in covariates:
        values, usual = changed[cause.role][:, cause.column], _usual(dataset, cause)
        rows = (ahead if cause.role == "known" else ~np.isnan(values)) & ~np.isnan(usual)
        values[rows] = usual[rows]
    return replace(dataset, known=changed["known"], past=changed["past"])


def _mixed(given: Panel, usual: Panel, names: Container[str]) -> Panel:
    """`given`, with the covariates `names` taken from `usual`."""
    changed = {}
    for field in ("known", "past", "labels"):
        # An event's column may have a covariate's name, but comes after it.
        own = [column.name for column in getattr(given.context, field)]
        if any(marks := [name in names and own.index(name) == at for at, name in enumerate(own)]):
            changed[field] = np.where(marks, getattr(usual, field), getattr(given, field))
    return given.replace(**changed)


def _hiding(state: ModelState, names: tuple[str, ...]) -> ModelState:
    context = state.predictor.context
    if not names or context.named_days is None:
        return state
    context = replace(context, named_days=replace(context.named_days, hidden=names))
    return replace(state, predictor=replace(state.predictor, context=context))
