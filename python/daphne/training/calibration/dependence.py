"""Measures how errors go together over leads and across series, from their normal scores."""

import numpy as np
from scipy.special import ndtri

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import Context
from daphne.serving.distribution.marginals import Marginals
from daphne.serving.distribution.paths import Dependence, knots_of, patterns_of, prior_correlation

PRIOR_ORIGINS = 2.0
PRIOR_DATES = 3.0
COMMON_MARGIN = 0.5  # standard errors
MOST_SHARED = 0.99
MAX_FACTORS = 12
FACTOR_CELLS = 500_000  # series times periods
MOST_FACTOR_SHARE = 1.2  # the factors were found in these same errors, and would claim too much
LEAST_PERIODS = 24
NOISE_MARGIN = 1.2  # over the largest component that chance would give
EXTREME = 1e-4  # no error counts as rarer than this
MAX_SWEEPS, SETTLED = 500, 1e-7
HEAVIEST = 0.9  # quantile of the widths: wide series matter most to a total, but a few must not decide


def fit_dependence(
    marginals: Marginals, truth: Floats, dates: Ints, groups: Ints, errors: int, context: Context
) -> Dependence:
    """`dates` has the period of each origin, and `groups` the groups of each training series."""
    knots = knots_of(context)
    scores, information = _normal_scores(marginals, truth)
    loadings = _loadings(
        scores, np.isfinite(truth), marginals.ids, dates[:, None] + context.leads, len(groups)
    )
    scores, information = scores[:, knots], information[:, knots]
    scores *= np.sqrt(information.sum(axis=0) / ((scores**2).sum(axis=0) + 1e-300))
    # Origins that overlap say much the same, and tell less than their number.
    worth = min(errors / np.sqrt(context.horizon) / len(scores), 1)
    products = worth * scores.T @ scores + PRIOR_ORIGINS * prior_correlation(context)
    correlation = products / (worth * information.T @ information + PRIOR_ORIGINS)
    np.fill_diagonal(correlation, 1)
    patterns = patterns_of(correlation.clip(-1, 1), context)

    at_knots = patterns[:, knots]
    variances = (at_knots**2).sum(axis=1)
    strengths = scores @ at_knots.T / variances
    width = np.median(marginals.width.mean(axis=2), axis=1)
    # Most rows may lie behind a gate, where there is no width.
    weight = (
        np.minimum(width / (np.quantile(width, HEAVIEST) or 1), 1) if width.any() else np.ones(len(width))
    )
    groupings = [np.zeros_like(dates), *groups[marginals.ids].T]
    shares = _shares(
        strengths * weight[:, None],
        information.mean(axis=1) * weight,
        dates,
        groupings,
        loadings[marginals.ids],
    )
    trust = 1 - PRIOR_DATES / (len(np.unique(dates)) + PRIOR_DATES)
    shares = trust * shares + (1 - trust) * (shares @ variances / variances.sum())[:, None]
    # What is common shows once a period, however many series there are, so it is known poorly. A large
    # total is mostly that, and would be too sure of itself with the bare estimate.
    periods = len(np.unique((dates[:, None] + context.leads)[np.isfinite(truth)]))
    doubt = np.minimum(COMMON_MARGIN * np.sqrt(2 * np.maximum(variances, 1) / periods), 1)
    shares[0] += doubt * (shares[0] + 1 / len(groups))
    shares[:-1] /= np.maximum(shares[:-1].sum(axis=0) / MOST_SHARED, 1)
    return Dependence(patterns, shares[:-1], groups, loadings, shares[-1])


def _normal_scores(marginals: Marginals, truth: Floats) -> tuple[Floats, Floats]:
    """Each value's expected normal score, and the share of a score's variance that it reveals.

    A count, or a value at the floor, stands for a range of scores. That weakens a correlation between two
    of them by about the product of their shares.
    """
    known, half_step = np.isfinite(truth), 0.5 * marginals.whole
    truth = np.where(known, truth, marginals.yhat)
    floor = np.where(marginals.counted[:, None], np.maximum(marginals.low, 0), marginals.low)

    def chance_below(values: Floats) -> Floats:
        return (1 - marginals.chance_above(values)).clip(EXTREME, 1 - EXTREME)

    def density(chance: Floats) -> Floats:
        return np.exp(-(ndtri(chance) ** 2) / 2) / np.sqrt(2 * np.pi)

    low, high = (
        np.where(truth <= floor, EXTREME, chance_below(truth - half_step)),
        chance_below(truth + half_step),
    )
    is_range = high - low > 1e-6
    scores = np.where(
        is_range, (density(low) - density(high)) / np.where(is_range, high - low, 1), ndtri(high)
    )
    at_floor = chance_below(np.maximum(floor, -1e200) + half_step)
    information = density(at_floor) ** 2 / at_floor + 1 - at_floor + ndtri(at_floor) * density(at_floor)
    return scores * known, information * known


def _loadings(scores: Floats, known: Bools, ids: Ints, targets: Ints, series: int) -> Floats:
    """Shape (series, factors): the principal components of the errors that stand clear of chance."""
    periods, period = np.unique(targets[known], return_inverse=True)
    none = np.zeros((series, 0))
    if len(periods) < LEAST_PERIODS or series * len(periods) > FACTOR_CELLS:
        return none
    cells = np.broadcast_to(ids[:, None], known.shape)[known] * len(periods) + period
    sums, counts = (
        np.bincount(cells, each, series * len(periods)).reshape(series, -1) for each in (scores[known], None)
    )
    used = ((counts > 0).mean(axis=1) >= 0.5) & sums.any(axis=1)
    if (count := int(used.sum())) < 2:
        return none
    errors = (sums / np.maximum(counts, 1))[used]
    errors /= np.linalg.norm(errors, axis=1, keepdims=True)
    # Errors that persist are worth fewer periods.
    lags = np.arange(1, len(periods) // 4)[:LEAST_PERIODS].tolist()
    persistence = np.array([(errors[:, lag:] * errors[:, :-lag]).sum() / count for lag in lags])
    worth = (counts[used] > 0).sum(axis=1).mean() / (1 + 2 * (persistence**2).sum())
    vectors, roots, _ = np.linalg.svd(errors, full_matrices=False)
    variances = roots[: min(MAX_FACTORS, count - 1)] ** 2
    # Marchenko and Pastur's edge, for the variance that the larger components leave.
    ranks = np.arange(len(variances))
    left = (count - np.cumsum(variances) + variances) / (count - ranks)
    factors = int(np.cumprod(variances > NOISE_MARGIN * left * (1 + np.sqrt(count / worth)) ** 2).sum())
    noise = (count - variances[:factors].sum()) / (count - factors) * (1 + count / worth)
    loadings, vectors = np.zeros((series, factors)), vectors[:, :factors]
    signs = np.sign(vectors[np.abs(vectors).round(9).argmax(axis=0), np.arange(factors)])
    loadings[used] = vectors * signs * np.sqrt(np.maximum(variances[:factors] - noise, 0))
    return loadings


def _shares(
    strengths: Floats, weight: Floats, dates: Ints, groupings: list[Ints], loadings: Floats
) -> Floats:
    """Regresses the products of two series' strengths, from one origin, on what the two have in common.

    The result has a row for each grouping, and a last one for the factors.
    """
    ones = np.ones((len(dates), 1))
    # Two series have in common the dot product of their columns here, if they have the same codes.
    terms = [*((codes, ones) for codes in groupings), (groupings[0], loadings)]

    def sum_over_pairs(values: Floats, *chosen: tuple[Ints, Floats]) -> float:
        cells, values = dates - dates.min(), values[:, None]
        for codes, columns in chosen:
            cells = cells * (codes.max() + 1) + codes
            values = (values[:, :, None] * columns[:, None]).reshape(len(cells), -1)
        if cells.max() > 4 * len(cells):
            cells = np.unique(cells, return_inverse=True)[1]
        return float(sum((np.bincount(cells, column) ** 2).sum() for column in values.T) - (values**2).sum())

    pairs = np.array([[sum_over_pairs(weight, one, other) for one in terms] for other in terms])
    if pairs[0, 0] <= 1e-9:
        return np.zeros((len(terms), strengths.shape[1]))
    products = np.array([[sum_over_pairs(column, term) for column in strengths.T] for term in terms])
    limits = [*[np.inf] * len(groupings), MOST_FACTOR_SHARE]
    return _bounded_solution(pairs / pairs[0, 0] + 1e-9 * np.eye(len(pairs)), products / pairs[0, 0], limits)


def _bounded_solution(gram: Floats, sides: Floats, limits: list[float]) -> Floats:
    """Least squares from 0 to `limits`, by coordinate descent: scipy's solvers take far longer to import."""
    solution = np.zeros(sides.shape)
    for _ in range(MAX_SWEEPS):
        before = solution.copy()
        for at, limit in enumerate(limits):
            solution[at] = (solution[at] + (sides[at] - gram[at] @ solution) / gram[at, at]).clip(0, limit)
        if np.abs(solution - before).max() < SETTLED:
            break
    return solution
