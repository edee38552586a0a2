"""Weights by series: toward the members that suit each, or that make the most of a young one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from daphne.arrays import Floats
from daphne.methods import (
    Profile,
    Structural,
    TableForecaster,
)
from daphne.serving.blend import Blend
from daphne.task.effort import EFFORTS
from daphne.task.metrics import Truth
from daphne.task.posing import Task
from daphne.training.trials import Candidate

YOUNG_CYCLES, STRUCTURAL_SHARE = 2.0, 0.85
ONE_CYCLE, UNPOOLED_WEIGHT = 1.25, 0.05
TILTS = (0.0, 2.0, 4.0, 8.0)
TILT_TOLL = 0.007  # a tilt must lower the error by this share times its square root


def may_tilt(task: Task) -> bool:
    return task.metric.by_series and len(task.panel.ids) > 1


def series_losses(task: Task, truth: Truth, picked: Floats, cells: slice | np.ndarray) -> Floats:
    """Shape (series, forecasts): scaled errors, weighted as in the score."""
    misses = np.abs(picked[:, cells] - truth.y[cells]) / truth.scale[cells]
    power = task.metric.power
    sums = [
        np.bincount(truth.series[cells], miss**power * truth.weight[cells], len(task.panel.ids))
        for miss in misses
    ]
    return np.column_stack(sums) ** (1 / power)


def tilted(shares: Floats, losses: Floats, tilt: float) -> Floats:
    is_scored = losses.any(axis=1)
    losses = losses + 1e-9 * losses.max(axis=1, keepdims=True) + 1e-300
    # The more a series' own errors say, the less the overall shares do.
    weights = shares ** (1 / (1 + tilt / TILTS[2])) * (losses.min(axis=1, keepdims=True) / losses) ** tilt
    weights /= weights.sum(axis=1, keepdims=True)
    weights[~is_scored] = weights[is_scored].mean(axis=0) if is_scored.any() else shares / shares.sum()
    return weights


def best_tilt(task: Task, folds: Sequence[int], truth: Truth, picked: Floats, shares: Floats) -> float:
    """The tilt under which each series' earlier errors best weigh its later forecasts, and the reverse."""
    origins = np.concatenate([task.folds[fold].origins for fold in folds])
    rows = (origins[:, None] + task.panel.context.leads).ravel()[truth.cells]
    counts = np.maximum(np.bincount(truth.series), 1)
    offset = rows - (np.bincount(truth.series, rows) / counts)[truth.series]
    spread = (np.bincount(truth.series, np.abs(offset)) / counts)[truth.series]
    # Rows near the middle share their origins' luck with the other half, and would flatter a tilt.
    apart = np.abs(offset) > 0.75 * spread
    halves = [series_losses(task, truth, picked, apart & side) for side in (offset > 0, offset < 0)]
    losses = []
    for tilt in TILTS:
        for_early, for_late = (tilted(shares, half, tilt)[truth.series] for half in halves)
        weights = np.where(apart[:, None], np.where(offset[:, None] > 0, for_late, for_early), shares)
        losses.append(
            task.metric.loss(truth, (weights * picked.T).sum(axis=1)) * (1 + TILT_TOLL * np.sqrt(tilt))
        )
    return TILTS[int(np.argmin(losses))]


def with_specialists(task: Task, truth: Truth, picked: Floats, chosen: list[int]) -> list[int]:
    """Add the candidates that are best for some of the series, however they do on the others."""
    losses = series_losses(task, truth, picked, slice(None))
    while len(chosen) < EFFORTS[task.question.effort].members:
        so_far = losses[:, chosen].min(axis=1, keepdims=True)
        gains = np.maximum(so_far - losses, 0).sum(axis=0)
        if gains.max() <= 0.01 * so_far.sum():
            break
        chosen = [*chosen, int(np.argmax(gains))]
    return chosen


def with_young_series(task: Task, members: Sequence[Candidate], blend: Blend) -> Blend:
    """Validation says little of a series that is much younger than the others.

    With about one cycle or less it can only learn its season from them, and for a while longer the
    structural models make the most of its values.
    """
    context, lengths = task.panel.context, task.panel.lengths - task.panel.context.reach
    cycles, last = lengths / context.season, [each.chain.methods[-1] for each in members]
    is_young = (cycles < YOUNG_CYCLES) & (cycles <= np.median(cycles) / 2)
    pools = np.array([isinstance(each, Profile | TableForecaster) for each in last])
    if not (context.seasons and is_young.any() and pools.any()):
        return blend
    weights = blend.weights(np.arange(len(lengths)))
    weights[is_young & (cycles < ONE_CYCLE)] *= np.where(pools, 1, UNPOOLED_WEIGHT)
    weights /= weights.sum(axis=1, keepdims=True)
    if (structural := np.array([isinstance(each, Structural) for each in last])).any():
        weights[is_young] += STRUCTURAL_SHARE * (structural / structural.sum() - weights[is_young])
    return replace(blend, by_series=weights)
