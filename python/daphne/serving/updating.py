"""Adds rows to a model's history, with no new fit."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from daphne.data.categories import new_categories
from daphne.data.conform import with_future
from daphne.data.grid.readings import without_planned_readings
from daphne.errors import warn
from daphne.serving.state import ModelState

if TYPE_CHECKING:
    from daphne.data.updating import Merged


def update(state: ModelState, rows: Any, future: Any) -> ModelState:
    """With no `rows`, only the future is replaced."""
    if future is not None:
        state = replace(state, updated=without_planned_readings(state.latest))
    dataset = with_future(state.latest, future) if rows is None else with_rows(state, rows, future).dataset
    for name, labels in new_categories(state.latest.schema, dataset.schema).items():
        warn(
            f"{name!r} has a category not seen in training, {labels[0]!r}. It is stored, and forecasts take "
            "it as missing until a refit."
        )
    return replace(state, updated=replace(dataset, notes=()))


def with_rows(state: ModelState, rows: Any, future: Any = None) -> "Merged":
    from daphne.data.updating import add_rows  # a forecast from stored history starts without the readers

    ids = state.ids(state.latest)
    is_cut = (ids >= 0) & (state.trained_rows > state.history.lengths)[ids]
    return add_rows(state.latest, rows, future, is_cut)
