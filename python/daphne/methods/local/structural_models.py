"""A fixed family of structural time series models, as Gaussian processes, and their posterior mean.

Sizes are relative to a period's shock, whose own size is integrated out. The family and its prior were
chosen on the training rows of half of the M1, M3 and Tourism series, and on made-up series of steady growth.
Stored models depend on them.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from daphne.arrays import Floats, Ints

WINDOW = 60
GROWTHS = (0.5, 3.0, 15.0)  # in a year
# Log priors: of each growth, by the share of a shock's variance that lasts rather than being noise; of the
# sizes of the fixed and the drifting season; and of parts that multiply.
LEVELS = {0.005: (0.0, -1.5, -4.0), 0.1: (-2.2, -3.2, -3.8), 0.97: (-0.6, -3.4, -4.2)}
SEASONS = {(0.0, 0.0): -3.3, (1.5, 0.5): -2.9, (5.0, 1.0): -2.2, (25.0, 1.0): 0.0}
IN_LOGS = -1.0
LEFT_SEASONS = (-2.0, -2.0, -2.0, -1.0)  # in their stead, where a common shape has been taken out
PASSING_GROWTH = 0.5
# A trend that bends, as an S-curve's does: the log prior of each size of its growth in a period, the share of
# that growth which is left after a period, and the share of a shock's variance that lasts.
BENDS, BEND_KEPT, BEND_LASTING = {1.5: -5.0, 5.0: -6.5}, 0.87, 0.1
# What is left after a year of the growth, of a passing growth, and of the season's drift.
GROWTH_KEPT, PASSING_KEPT, DRIFT_KEPT = 0.97, 0.1, 0.7
SMOOTHNESS = 1.2  # a harmonic's variance falls as its order to this power
ANY_LEVEL = 1e4
TEMPERING = 0.55  # no real series follows one model, so the likelihood counts for less
CHUNK = 256  # windows at a time, to bound memory


class Filters(NamedTuple):
    """Rows run back from the origin, so that a shorter history takes the first part of each."""

    whitening: Floats  # (rows, models * rows) from values to independent surprises
    gains: Floats  # (models, rows, leads) from those to forecasts
    log_sizes: Floats  # (rows, models) of the surprises
    log_prior: Floats
    left_prior: Floats


class Posterior(NamedTuple):
    forecast: Floats  # (windows, leads)
    evidence: Floats  # (windows, 1) in logs


def posterior(y: Floats, season: int, per_year: int, reach: int, *, is_adjusted: bool) -> Posterior:
    """`y` has a row for each window, with NaN only before a series' start."""
    filters, y = _filters(y.shape[1], season, per_year, reach), y[:, ::-1]
    filters = filters._replace(log_prior=filters.left_prior) if is_adjusted else filters
    parts = (_added_or_multiplied(y[at : at + CHUNK], filters) for at in range(0, len(y), CHUNK))
    return Posterior(*map(np.concatenate, zip(*parts, strict=True)))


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
    seen, latest = np.isfinite(z), z[:, :1]
    surprises = (np.where(seen, z - latest, 0) @ filters.whitening).reshape(len(z), -1, z.shape[1])
    surprises *= seen[:, None]
    squares = np.einsum("wmr,wmr->wm", surprises, surprises) + 1e-24
    likelihood = -(seen.sum(axis=1, keepdims=True) - 1) / 2 * np.log(squares) - seen @ filters.log_sizes
    odds = TEMPERING * likelihood + filters.log_prior
    evidence = np.logaddexp.reduce(odds, axis=1, keepdims=True)
    surprises *= np.exp(odds - evidence)[..., None]
    return Posterior(latest + surprises.reshape(len(z), -1) @ np.concatenate(filters.gains), evidence)


@lru_cache(maxsize=4)
def _filters(rows: int, season: int, per_year: int, reach: int) -> Filters:
    time: Ints = np.concatenate([-np.arange(rows), 1 + np.arange(reach)])
    apart: Ints = abs(time[:, None] - time)

    def wandering(variance: Floats) -> Floats:
        """The covariance of a level that is zero at the origin, from the variance of its moves by lag."""
        return (variance[abs(time)][:, None] + variance[abs(time)] - variance[apart]) / 2

    lags = np.arange(rows + reach)
    walk = wandering(lags * 1.0)
    steady, passing = (
        wandering(_summed_growth(lags, kept ** (1 / per_year))) / per_year**2
        for kept in (GROWTH_KEPT, PASSING_KEPT)
    )
    orders = np.arange(1, season // 2 + 1)
    harmonics = orders**-SMOOTHNESS / (orders**-SMOOTHNESS).sum()
    fixed = (np.cos(2 * np.pi * lags[:, None] * orders / season) @ harmonics)[apart]
    drifting = fixed * DRIFT_KEPT ** (apart / season)
    seasons = SEASONS if season > 1 else {(0.0, 0.0): 0.0}
    bending = wandering(_summed_growth(lags, BEND_KEPT))
    trends: list[tuple[float, Floats]] = [
        (lasting, growth**2 * steady) for lasting, growth in product(LEVELS, GROWTHS)
    ]
    trends += [(BEND_LASTING, size**2 * bending) for size in BENDS]
    levels = np.append(list(LEVELS.values()), list(BENDS.values()))
    covariances = np.array(
        [
            (1 - lasting) * np.eye(len(time))
            + lasting * walk
            + trend
            + PASSING_GROWTH**2 * passing
            + swing**2 * fixed
            + drift**2 * drifting
            + ANY_LEVEL
            for (lasting, trend), (swing, drift) in product(trends, seasons)
        ]
    )
    factors = np.linalg.cholesky(covariances[:, :rows, :rows])
    inverses = np.linalg.inv(factors)
    return Filters(
        np.ascontiguousarray(np.concatenate(np.tril(inverses)).T),
        inverses @ covariances[:, :rows, rows:],
        np.log(np.diagonal(factors, axis1=1, axis2=2)).T,
        np.add.outer(levels, list(seasons.values())).ravel(),
        np.add.outer(levels, LEFT_SEASONS[: len(seasons)]).ravel(),
    )


def _summed_growth(lags: Ints, kept: float) -> Floats:
    """The variance of the sum of so many steps of an autoregression with a variance of one."""
    return lags * (1 + kept) / (1 - kept) + 2 * kept * np.expm1(lags * np.log(kept)) / (1 - kept) ** 2
