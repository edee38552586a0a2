"""Measures the simple forecast's errors on short stretches of the training series, as if each were new."""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.faults.views import copies_of
from daphne.methods.forecast import TAILS
from daphne.panel import Panel
from daphne.panel.origins import last_origins
from daphne.serving.distribution.young import Young, changes_and_size
from daphne.serving.predictor import Predictor

STRETCHES, MAX_VALUES = (30, 400), 20_000  # the fewest and the most stretches, and the values in all of them
AGES = 4  # different lengths of stretch
LEAST_ERRORS = 10  # at a lead or an age, to size its band
FARTHEST = 2.0  # reaches, beyond which an error counts no more
RECENT_ROWS, RECENT_SHARE = 500, 0.5  # of each series, at most


def fit_young(predictor: Predictor, panel: Panel) -> Young | None:
    context, need = panel.context, predictor.need
    origins = _origins(panel, int(np.clip(MAX_VALUES // context.reach, *STRETCHES)))
    if need < 2 or predictor.blend.counting or len(origins) < LEAST_ERRORS:
        return None
    tried = np.unique(np.geomspace(1, need - 1, AGES).round().astype(int))
    ages = np.minimum(np.resize(tried, len(origins)), panel.position[origins] + 1)
    stretches = copies_of(panel, origins + 1 - ages, origins)
    stretches = stretches.replace(ids=np.full(len(origins), -1))
    ends = last_origins(stretches)
    changes, count, size = changes_and_size(stretches, ends, need)
    if not (is_told := (count > 0) & (size > 0)).any():
        return None
    pace = float(np.median(changes[is_told] / (count * size)[is_told]))
    young, targets = Young(pace, np.ones(need - 1), np.empty(0)), origins[:, None] + context.leads
    truth = np.where(panel.observed[targets], panel.y[targets], np.nan)
    with np.errstate(all="ignore"):
        yhat = predictor.simple_forecast(stretches, ends)
        misses = (truth - yhat) / young.units(stretches, ends, yhat)
    errors = np.abs(misses)
    at_ages = np.array([_reaches(errors[ages == age].reshape(-1, 1))[0] for age in tried])
    if not (is_told := at_ages > 0).any():
        return None
    by_age = np.interp(np.log(np.arange(1, need)), np.log(tried[is_told]), at_ages[is_told])
    reaches = _reaches(errors / by_age[ages - 1, None])
    if not len(told := np.flatnonzero(np.isfinite(reaches))):
        return None
    reaches = np.interp(np.arange(context.horizon), told, reaches[told])
    return Young(pace, by_age, reaches, _lasting(misses / by_age[ages - 1, None], reaches))


def _lasting(misses: Floats, reaches: Floats) -> float:
    """The mean correlation between a stretch's errors at two leads. A wrong level is wrong at them all."""
    scores = np.nan_to_num(misses.clip(-FARTHEST * reaches, FARTHEST * reaches) / (reaches + 1e-300))
    squares = (scores**2).sum()
    products = (scores.sum(axis=1) ** 2).sum() - squares
    return float(np.clip(products / (squares * (len(reaches) - 1) or 1), 0, 1))


def _reaches(errors: Floats) -> Floats:
    """For each column, the size that the 80% band must have; NaN where it has too few errors."""
    counts = np.isfinite(errors).sum(axis=0)
    ordered = np.sort(np.vstack([errors, np.full(errors.shape[1], np.nan)]), axis=0)
    places = np.where(counts >= LEAST_ERRORS, ((TAILS[1] - TAILS[0]) * counts).astype(int), -1)
    return ordered[places, np.arange(len(counts))]


def _origins(panel: Panel, count: int) -> Ints:
    left = last_origins(panel)[panel.series] - np.arange(panel.rows)
    recent = np.minimum(RECENT_SHARE * panel.lengths, RECENT_ROWS + panel.context.reach)[panel.series]
    rows = np.flatnonzero(panel.observed & (left > panel.context.gap) & (left <= recent))
    return np.sort(panel.context.rng().choice(rows, min(count, len(rows)), replace=False))
