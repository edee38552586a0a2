"""The posterior forecast of a family of structural models, taken as Gaussian processes.

The size of a period's shock is integrated out.
"""

from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.forecast import TAILS
from daphne.methods.structural.families import family_of, models_of

DEVIATIONS = np.array([0, *map(NormalDist().inv_cdf, TAILS)])[:, None, None]
IN_LOGS = -1.0  # the log prior of parts that multiply
TEMPERING = 0.55  # no real series follows one model, so the likelihood counts for less
CHUNK = 256  # windows at a time, to bound memory


class Filters(NamedTuple):
    """Rows run back from the origin, so that a shorter history takes the first part of each."""

    whitening: Floats  # (rows, models * rows) from values to independent surprises
    gains: Floats  # (models, rows, leads) from those to forecasts
    log_sizes: Floats  # (rows, models) of the surprises
    unexplained: Floats  # (rows, models, leads) the variance of a forecast from so many rows
    log_prior: Floats
    left_prior: Floats

    def fitted(self, z: Floats) -> tuple[Floats, Floats, Ints, Floats]:
        """Each model's surprises, their sum of squares, their number, and its log likelihood."""
        seen = np.isfinite(z)
        surprises = (np.where(seen, z - z[:, :1], 0) @ self.whitening).reshape(len(z), -1, z.shape[1])
        surprises *= seen[:, None]
        squares = np.einsum("wmr,wmr->wm", surprises, surprises) + 1e-24
        changes = seen.sum(axis=1, keepdims=True) - 1
        return surprises, squares, changes, -changes / 2 * np.log(squares) - seen @ self.log_sizes


class Posterior(NamedTuple):
    forecast: Floats  # (3, windows, leads) the point, and the quantiles at `TAILS`
    evidence: Floats  # (windows, 1) in logs


def posterior(y: Floats, season: int, per_year: int, reach: int, *, is_adjusted: bool) -> Posterior:
    """`y` has a row for each window, with NaN only before a series' start."""
    filters, y = filters_of(y.shape[1], season, per_year, reach), y[:, ::-1]
    filters = filters._replace(log_prior=filters.left_prior) if is_adjusted else filters
    parts = (_added_or_multiplied(y[at : at + CHUNK], filters) for at in range(0, len(y), CHUNK))
    return Posterior(*(np.concatenate(each, axis=-2) for each in zip(*parts, strict=True)))


def mixed(first: Posterior, second: Posterior) -> Posterior:
    evidence = np.logaddexp(first.evidence, second.evidence)
    share = np.exp(second.evidence - evidence)
    return Posterior((1 - share) * first.forecast + np.where(share > 0, share * second.forecast, 0), evidence)


def _added_or_multiplied(y: Floats, filters: Filters) -> Posterior:
    is_positive = np.nanmin(y, axis=1, keepdims=True) > 0
    logs = np.log(np.where(is_positive | np.isnan(y), y, 1))
    # In units of the geometric mean, both likelihoods are of the same values.
    size = np.where(
        is_positive, np.exp(np.nanmean(logs, axis=1, keepdims=True)), np.nanmax(abs(y), 1)[:, None]
    )
    size = np.where(size > 0, size, 1)
    added, multiplied = (_averaged(each, filters) for each in (y / size, logs))
    forecast, evidence = mixed(
        Posterior(added.forecast * size, added.evidence),
        Posterior(np.exp(multiplied.forecast), np.where(is_positive, multiplied.evidence + IN_LOGS, -np.inf)),
    )
    changes = np.isfinite(y).sum(axis=1, keepdims=True) - 1
    return Posterior(forecast, evidence - TEMPERING * changes * np.log(size))


def _averaged(z: Floats, filters: Filters) -> Posterior:
    surprises, squares, changes, likelihood = filters.fitted(z)
    odds = TEMPERING * likelihood + filters.log_prior
    evidence = np.logaddexp.reduce(odds, axis=1, keepdims=True)
    weights = np.exp(odds - evidence)
    moves = (surprises.swapaxes(0, 1) @ filters.gains).swapaxes(0, 1)
    move = np.einsum("wm,wml->wl", weights, moves)
    # The variance of Student's t, and the models' disagreement.
    shocks = (squares / np.maximum(changes - 2, 1))[..., None]
    variances = shocks * filters.unexplained[changes[:, 0]] + (moves - move[:, None]) ** 2
    deviation = np.sqrt(np.einsum("wm,wml->wl", weights, variances))
    return Posterior(z[:, :1] + move + DEVIATIONS * deviation, evidence)


@lru_cache(maxsize=8)
def filters_of(rows: int, season: int, per_year: int, reach: int, *, is_scouting: bool = False) -> Filters:
    time = np.concatenate([-np.arange(rows), 1 + np.arange(reach)])
    family = family_of(per_year)
    covariances, priors = models_of(family.scouts if is_scouting else family.averaged, time, season, per_year)
    factors = np.linalg.cholesky(covariances[:, :rows, :rows])
    inverses = np.linalg.inv(factors)
    gains = inverses @ covariances[:, :rows, rows:]
    ahead = np.diagonal(covariances, axis1=1, axis2=2)[:, rows:]
    return Filters(
        np.ascontiguousarray(np.concatenate(np.tril(inverses)).T),
        gains,
        np.log(np.diagonal(factors, axis1=1, axis2=2)).T,
        ahead - np.cumsum(gains**2, axis=1).swapaxes(0, 1),
        *priors.T,
    )
