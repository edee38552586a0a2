"""Known covariates that set the level and change slowly, such as a list price or the number of stores.

Pairs of rows see each of their steps once, or cancel their growth. So they are judged on the level itself,
by a regression whose errors may wander, bend and follow the year.
"""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.features.calendar_terms import Term
from daphne.methods.features.covariate_terms import COVARIATES, is_event, term_values
from daphne.panel import Panel
from daphne.panel.durations import WEEK_SECONDS, YEAR_SECONDS
from daphne.panel.named_days import HOLIDAY_COLUMNS
from daphne.panel.origins import rows_in_a_week

LEAST_BLOCKS, MOST_BLOCKS = 16, 160  # a block is a week, or a longer period
MOST_SERIES, MOST_DRIVERS = 50, 6
MOSTLY_SEEN = 0.9  # of a series' blocks must be above zero
# A slow covariate keeps this much of its variance about its mean from block to block, and either stays as it
# is in this share of them or gets this share of the way that its steps add up to.
PERSISTENCE, STILL_SHARE, ONE_WAY = 0.85, 0.7, 0.4
# A step with this share of all the movement may have met a new level by chance, unless its effect is modest.
ONE_STEP, MODEST_ELASTICITY = 0.8, 2.5
DRIVER_BAR = 12.0  # twice the log of the likelihood ratio
# Variances over the noise's: of a step of the level, of a change of slope, and of the year with its width.
WANDERS, BENDS = (0, 0.03, 0.3, 3, 30), (0, 1e-4, 1e-2, 1)
YEARS = ((0, 1), (10, 1), (3, 0.25), (100, 0.25))
FREE = 1e5  # the variance of the level and of the trend


def find_drivers(train: Panel, slopes: dict[Term, float], values: Iterable[Floats]) -> dict[Term, float]:
    """Each driver's slope beside these factors, among which it may be. `values` are theirs on each row."""
    if not (offered := list(_offers(train, [*slopes]))) or (cells := _cells(train)) is None:
        return {}
    columns = dict(zip(offered, term_values(offered, train, None), strict=True))
    columns = {term: each for term, each in columns.items() if _is_mostly_slow(_means(each, cells))}
    if not columns:
        return {}
    found, effect = {}, np.zeros(train.rows)
    for slope, each in zip(slopes.values(), values, strict=True):
        effect += slope * _centred(each)
    for term, column in list(columns.items())[:MOST_DRIVERS]:
        others = effect - slopes.get(term, 0) * _centred(column)
        level = _means(np.where(train.observed, train.y / np.exp(others), np.nan), cells)
        logs, x = np.log(np.where(level > 0, level, np.nan)), _means(column, cells)
        told = np.flatnonzero((is_slow := _is_slow(x)) & (np.isfinite(logs + x).mean(axis=1) >= MOSTLY_SEEN))
        if 2 * len(told) <= is_slow.sum():
            continue
        told = told[:: len(told) // MOST_SERIES + 1]
        years = cells.shape[2] * (train.context.period_seconds or 0) / YEAR_SECONDS
        both = _filled(logs[told], x[told])
        if (slope := _slope(both, years)) and (_moves_again(both[1]) or _is_modest(term, slope)):
            found[term], effect = slope, others + slope * _centred(column)
    return found


def _offers(train: Panel, terms: list[Term]) -> Iterator[Term]:
    """The term of each numeric covariate that has one plain term or none."""
    for at, column in enumerate(train.context.known):
        own = [term for term in terms if term[0] in COVARIATES and term[0] != "leading" and term[1] == at]
        own = own or [("log" if np.fmin.reduce(train.known[:, at]) > 0 else "linear", at)]
        is_measured = column.categories is None and column not in HOLIDAY_COLUMNS
        if is_measured and not is_event(train.context, at) and len(own) == 1 and len(own[0]) == 2:
            yield from (term for term in own if term[0] in ("log", "linear"))


def _cells(train: Panel) -> Ints | None:
    """Shape (series, blocks, rows of a block): the latest rows of each series that is long enough."""
    is_fine = 0 < (train.context.period_seconds or 0) < WEEK_SECONDS
    size = rows_in_a_week(train) if is_fine else 1
    blocks = min(int(np.median(train.lengths)) // size, MOST_BLOCKS)
    if blocks < LEAST_BLOCKS:
        return None
    ends = train.offsets[1:][train.lengths >= blocks * size]
    return (ends[:, None] + np.arange(-blocks * size, 0)).reshape(len(ends), blocks, size)


def _means(values: Floats, cells: Ints) -> Floats:
    own = values[cells]
    with np.errstate(invalid="ignore"):
        return np.nansum(own, axis=2) / np.isfinite(own).sum(axis=2)


def _is_mostly_slow(x: Floats) -> bool:
    return bool(2 * _is_slow(x).sum() > np.nan_to_num(np.diff(x)).any(axis=1).sum())


def _is_slow(x: Floats) -> Bools:
    steps, centred = np.nan_to_num(np.diff(x)), _centred(x)
    is_still = (np.abs(steps) <= 1e-9 * np.abs(centred).max(axis=1, keepdims=True)).mean(
        axis=1
    ) >= STILL_SHARE
    is_one_way = np.abs(steps.sum(axis=1)) > ONE_WAY * np.abs(steps).sum(axis=1)
    is_lasting = (steps**2).sum(axis=1) < 2 * (1 - PERSISTENCE) * (centred**2).sum(axis=1)
    return is_lasting & (is_still | is_one_way)


def _centred(x: Floats) -> Floats:
    """Along the last axis, with zero for a gap."""
    counts = np.isfinite(x).sum(axis=-1, keepdims=True).clip(min=1)
    return np.nan_to_num(x - np.nansum(x, axis=-1, keepdims=True) / counts)


def _filled(logs: Floats, x: Floats) -> Floats:
    """Shape (2, series, blocks), about each one's mean, with lines across the gaps that either has."""
    both, time = np.array([logs, x]), np.arange(x.shape[1])
    for at, seen in enumerate(np.isfinite(logs + x)):
        both[:, at] = [np.interp(time, time[seen], each[seen]) for each in both[:, at]]
    return both - both.mean(axis=2, keepdims=True)


def _moves_again(x: Floats) -> bool:
    """Whether it has made more than one step, which may take up two blocks."""
    steps = np.abs(np.diff(x)).sum(axis=0)
    return bool((steps[1:] + steps[:-1]).max() < ONE_STEP * steps.sum())


def _is_modest(term: Term, slope: float) -> bool:
    return term[0] == "log" and abs(slope) <= MODEST_ELASTICITY


def _slope(both: Floats, years: float) -> float:
    """The series' common slope, or zero if it does not stand out. `years` is the length of a block."""
    _, series, blocks = both.shape
    without, within = [], []
    for covariance in _covariances(blocks, years):
        root = np.linalg.cholesky(covariance)
        y, x = np.linalg.solve(root, both.reshape(-1, blocks).T).T.reshape(both.shape)
        noise, size = (y**2).sum(axis=1) + 1e-12, 2 * series * np.log(np.diag(root)).sum()
        slope = ((x * y).sum(axis=1) / noise).sum() / ((x**2).sum(axis=1) / noise).sum()
        without.append(blocks * np.log(noise).sum() + size)
        within.append((blocks * np.log(((y - slope * x) ** 2).sum(axis=1) + 1e-12).sum() + size, slope))
    deviance, slope = min(within)
    # Series whose covariate moves at the same time share their luck.
    steps = np.abs(np.diff(both[1]))
    strength = (min(without) - deviance) / np.sqrt(
        (steps.sum(axis=0) ** 2).sum() / ((steps**2).sum() or 1) or 1
    )
    return float(slope * (1 - 1 / strength)) if strength > DRIVER_BAR else 0.0


def _covariances(blocks: int, years: float) -> Iterator[Floats]:
    time = np.arange(blocks)
    first, apart = np.minimum.outer(time, time), np.abs(np.subtract.outer(time, time))
    fixed = np.eye(blocks) + FREE * (1 + np.outer(time, time) / blocks**2)
    bent, turn = first**3 / 3 + apart * first**2 / 2, np.sin(np.pi * apart * years) ** 2
    seasons = [size * np.exp(-2 * turn / width**2) for size, width in YEARS]
    for wander, bend, season in product(WANDERS, BENDS, seasons):
        yield fixed + wander * first + bend * bent + season
