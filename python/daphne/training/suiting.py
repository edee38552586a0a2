"""Narrows a space to the methods that a task's folds can fit."""

from dataclasses import replace

from daphne.methods import Increments, Skip, TableForecaster
from daphne.methods.feature_table import lead_groups
from daphne.spaces.space import Space
from daphne.task.posing import Task

LEAST_TABLE_ROWS = 8  # for the farthest group of leads, in every fold


def suit(space: Space, task: Task) -> tuple[Space, Task]:
    """The space less the methods that do not apply, and the task with a note if tables are out."""
    space = space.suited_to(task.for_search.searched)
    for step, methods in space.steps.items():
        if {Increments, Skip} <= set(map(type, methods)):
            # A chain that forecasts a meter's readings themselves would be wrecked by the first reset.
            space = space.remove(step, Skip)
    step, forecasters = list(space.steps.items())[-1]
    tabular = [method for method in forecasters if isinstance(method, TableForecaster)]
    if not 0 < len(tabular) < len(forecasters) or _fills_a_table(task):
        return space, task
    note = (
        "The data is too short to train regressions, trees or networks for this horizon, so none was tried."
    )
    return space.remove(step, *tabular), replace(task, notes=(*task.notes, note))


def _fills_a_table(task: Task) -> bool:
    panel, context = task.panel, task.panel.context
    groups = lead_groups(context, context.leads)
    reached = panel.observed & (panel.position >= context.leads[groups == groups[-1]][0])
    return all((fold.training_rows(panel) & reached).sum() >= LEAST_TABLE_ROWS for fold in task.validation)
