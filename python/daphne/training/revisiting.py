"""Forecasts the holdout again where `predict` would have revised the past, as at a new level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from daphne.serving.blend import Blend
from daphne.serving.distribution.bands import Bands
from daphne.serving.distribution.outlook import Outlook
from daphne.serving.predictor import Predictor
from daphne.task.posing import Task
from daphne.training.trials import Candidate

FORECAST_FIELDS = ("yhat", "disagreement", "spread")


def revisited(
    task: Task, members: Sequence[Candidate], blend: Blend, bands: Bands, holdout: Outlook
) -> Outlook:
    """The `holdout` as the members' fits from before it would have served it."""
    chains = tuple(member.before_holdout for member in members if member.before_holdout)
    if len(chains) < len(members) or not task.revisits:
        return holdout
    panel, limits = task.panel, task.holdout_bounds
    predictor = Predictor(
        panel.context,
        chains,
        blend,
        bands,
        task.search_bounds,
        task.scales,
        task.need,
        task.floored(task.holdout),
    )
    learned_to = panel.period[panel.offsets[:-1]] + task.holdout.cut - 1
    fields = {name: getattr(holdout, name).copy() for name in FORECAST_FIELDS}
    widths = np.full_like(holdout.spread, np.nan)
    for view in task.revisits.views(learned_to, predictor.memory):
        low, high = (each if isinstance(each, float) else each[view.places] for each in limits)
        outlook = predictor.outlook(view.panel, view.origins, (low, high), learned_to[view.panel.ids])[0]
        for name, values in fields.items():
            values[view.places] = getattr(outlook, name)
        widths[view.places] = bands.marginals(outlook, (low, high)).width
    return replace(holdout, served_widths=widths, **fields)
