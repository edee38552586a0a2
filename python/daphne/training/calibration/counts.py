"""Fits the count distributions, and finds the series for which they beat the ordinary bands."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import gammaln, softmax

from daphne.arrays import Floats
from daphne.methods.sampling import uniform_rows
from daphne.serving.distribution.bands import Bands
from daphne.serving.distribution.counts import Counts, Demand
from daphne.serving.distribution.outlook import Outlook

MAX_CELLS = 8_000
LEAST_ORIGINS = 3
# The excess variance of a gamma-Poisson mixture with a shape of about 3, or the series' own recent one.
PRIOR_SLOPES = {"constant": -1.0, "log_mean": 0.5, "log_level": 0.0, "log_dispersion": 0.7, "lead": 0.0}
PRIOR_WEIGHT, FARTHEST = 2.0, 5.0
MAX_STEPS, STEP_SHARES, NUDGE = 20, (2.5, 1.0, 0.3, 0.05), 1e-5
LEAST_GAIN = 0.05  # in log likelihood
GUESSES = ("forecast", "recent", "usual")
LEAST_ZEROS = (0.0, 0.05, 0.2, 0.5)
JUDGED_QUANTILES = np.array([0.1, 0.5, 0.9, 0.975])
BENEFIT_OF_DOUBT = 0.01  # whole numbers are the more useful answer
FEW_ERRORS = 8.0  # over their number, this adds to it


def fit_counts(outlook: Outlook, truth: Floats, bands: Bands, bounds: tuple[float, float]) -> Counts | None:
    panel, context = outlook.panel, outlook.panel.context
    if not (bands.whole or (panel.y == 0).any()):
        return None
    demand = Demand.of(outlook, bands.whole)
    usable = demand.countable & np.isfinite(truth).any(axis=1) & ~(truth < 0).any(axis=1)
    rows = uniform_rows(usable * 1.0, max(MAX_CELLS // context.horizon, 4 * LEAST_ORIGINS), context.rng())
    if len(rows) < LEAST_ORIGINS:
        return None
    demand, truth = demand.take(rows), truth[rows]
    counts = _most_likely(demand, truth, context.aim == "mean")

    ordinary = bands.marginals(outlook, bounds).take(rows)
    counted = replace(ordinary, counted=demand.countable, counts=counts.distribution(demand))
    misses = truth[..., None] - np.array([each.quantiles(JUDGED_QUANTILES) for each in (ordinary, counted)])
    pinball = np.nansum(misses * (JUDGED_QUANTILES - (misses < 0)), axis=(2, 3))
    # Each series counts by its own size of loss, so that neither the fast nor the slow ones decide alone.
    series = panel.series[outlook.origins[rows]]
    size = np.bincount(series, pinball.sum(axis=0))[series] / np.bincount(series)[series]
    doubt = BENEFIT_OF_DOUBT + FEW_ERRORS / (bands.errors or 1)
    gain = (pinball[0] * (1 + doubt) - pinball[1]) / (size + 1e-300)
    gains = [gain[demand.zeros >= least].sum() for least in LEAST_ZEROS]
    return replace(counts, least_zeros=LEAST_ZEROS[int(np.argmax(gains))]) if max(gains) > 0 else None


def _most_likely(demand: Demand, truth: Floats, is_mean: bool) -> Counts:
    """A forecast that is a mean is kept as the mean. A median is blended with recent means, and rescaled."""
    known = np.isfinite(truth)
    lots = np.maximum(np.round(truth / demand.lot), truth > 0)[known]
    prior = np.array([*PRIOR_SLOPES.values(), *([] if is_mean else [0.0] * (len(GUESSES) + 1))])

    def counts_of(values: Floats) -> Counts:
        slopes, free = values[: len(PRIOR_SLOPES)], values[len(PRIOR_SLOPES) :]
        weights = [1.0] if is_mean else (softmax(free[1:]) * np.exp(free[0])).tolist()
        means = dict(zip(GUESSES, weights, strict=False)) | {"unseen": 1.0}
        return Counts(0.0, means, dict(zip(PRIOR_SLOPES, slopes.tolist(), strict=True)))

    def likelihoods(values: Floats) -> Floats:
        fitted = counts_of(values).distribution(demand)
        excess = fitted.excess[known]
        size = fitted.mean[known] / excess
        return gammaln(lots + size) - gammaln(size) + lots * np.log(excess) - (lots + size) * np.log1p(excess)

    return counts_of(_posterior_mode(likelihoods, prior))


def _posterior_mode(likelihoods: Callable[[Floats], Floats], prior: Floats) -> Floats:
    """Newton's method with the outer product of the scores for a Hessian (Berndt and others, 1974).

    `likelihoods` gives each value's log likelihood. Importing scipy's solvers takes longer than this fit.
    """

    def loss(values: Floats) -> float:
        return float(PRIOR_WEIGHT * ((values - prior) ** 2).sum() - likelihoods(values).sum())

    values, least, units = prior, loss(prior), np.eye(len(prior))
    for _ in range(MAX_STEPS):
        logs = likelihoods(values)
        scores = np.array([likelihoods(values + NUDGE * unit) - logs for unit in units]) / NUDGE
        slope = scores.sum(axis=1) - 2 * PRIOR_WEIGHT * (values - prior)
        step = np.linalg.solve(scores @ scores.T + 2 * PRIOR_WEIGHT * units, slope)
        trials = (values + np.outer(STEP_SHARES, step)).clip(prior - FARTHEST, prior + FARTHEST)
        losses = [loss(trial) for trial in trials]
        if not min(losses) < least - LEAST_GAIN:
            break
        values, least = trials[np.argmin(losses)], min(losses)
    return values
