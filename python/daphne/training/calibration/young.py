"""Measures the simple forecast's errors on short stretches of the training series, as if each were new."""

from dataclasses import replace

import numpy as np

from daphne.arrays import Ints
from daphne.faults.views import copies_of
from daphne.methods.forecast import TAILS
from daphne.panel import Panel
from daphne.panel.origins import last_origins
from daphne.serving.distribution.young import Young, changes_and_size
from daphne.serving.predictor import Predictor

STRETCHES, MAX_VALUES = (30, 400), 20_000  # the fewest and the most stretches, and the values in all of them
LEAST_ERRORS = 10  # at a lead, to size its band
RECENT_ROWS, RECENT_SHARE = 500, 0.5  # of each series, at most


def fit_young(predictor: Predictor, panel: Panel) -> Young | None:
    context, need = panel.context, predictor.need
    origins = _origins(panel, int(np.clip(MAX_VALUES // context.reach, *STRETCHES)))
    if need < 2 or len(origins) < LEAST_ERRORS:
        return None
    ages = np.minimum(np.arange(len(origins)) % (need - 1), panel.position[origins])
    stretches = copies_of(panel, origins - ages, origins)
    stretches = stretches.replace(ids=np.full(len(origins), -1))
    ends = last_origins(stretches)
    changes, count, size = changes_and_size(stretches, ends, need)
    if not (is_told := (count > 0) & (size > 0)).any():
        return None
    pace = float(np.median(changes[is_told] / (count * size)[is_told]))
    young, targets = Young(need, pace, np.empty(0)), origins[:, None] + context.leads
    truth = np.where(panel.observed[targets], panel.y[targets], np.nan)
    with np.errstate(all="ignore"):
        yhat = predictor.simple_forecast(stretches, ends)
        errors = np.sort(np.abs(truth - yhat) / young.units(stretches, ends, yhat), axis=0)
    counts = np.isfinite(errors).sum(axis=0)
    if not len(told := np.flatnonzero(counts >= LEAST_ERRORS)):
        return None
    reaches = errors[((TAILS[1] - TAILS[0]) * counts[told]).astype(int), told]
    return replace(young, reaches=np.interp(np.arange(context.horizon), told, reaches))


def _origins(panel: Panel, count: int) -> Ints:
    left = last_origins(panel)[panel.series] - np.arange(panel.rows)
    recent = np.minimum(RECENT_SHARE * panel.lengths, RECENT_ROWS + panel.context.reach)[panel.series]
    rows = np.flatnonzero(panel.observed & (left > panel.context.gap) & (left <= recent))
    return np.sort(panel.context.rng().choice(rows, min(count, len(rows)), replace=False))
