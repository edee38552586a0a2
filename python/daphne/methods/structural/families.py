"""The structural models that are averaged, their priors and their covariances.

Sizes are relative to a period's shock. The priors were chosen on the training rows of half of the M1, M3 and
Tourism series, on stretches of weekly, daily and hourly series, and on made-up ones.
Stored models depend on them.
"""

from collections.abc import Collection, Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.panel.durations import WEEKS

DAYS, HOURS = 365, 8766  # in a year
MONTHS = 12
WEEKS_IN_A_YEAR = 365.2425 / 7
PASSING_GROWTH = 0.5
# What is left after a year of the growth, of a passing growth, and of the season's drift.
GROWTH_KEPT, PASSING_KEPT, DRIFT_KEPT = 0.97, 0.1, 0.7
BEND_KEPT = 0.87  # of a bend's growth, after a period
ANY_LEVEL = 1e4


class Trend(NamedTuple):
    lasting: float  # the share of a shock's variance that stays in the level
    growth: float = 0.0  # in a year
    bend: float = 0.0  # a growth in each period that soon changes, as an S-curve's does
    fading: float = 0.0  # the share of a shock's variance that fades, as a spell of weather does
    kept: float = 0.0  # of that, after a period


class Season(NamedTuple):
    fixed: float = 0.0
    drifting: float = 0.0
    smoothness: float = 1.2  # a harmonic's variance falls as its order to this power


class Models(NamedTuple):
    """Every trend goes with every season. The values are log priors."""

    trends: dict[Trend, float]
    seasons: dict[Season, tuple[float, float]]  # the second is for what a common shape has left


class Family(NamedTuple):
    window: int
    many_rows: int  # longer series are better served by fitted models
    cycles: Collection[int]  # the lengths of season that it suits
    averaged: Models
    scouts: Models  # a few unlike ones, which look for interventions
    span: int | None = None  # the periods that stand for a year in a growth


def _growing(lasting: float, *priors: float) -> dict[Trend, float]:
    """The priors are of a slow, a brisk and a steep growth."""
    return {Trend(lasting, growth): prior for growth, prior in zip((0.5, 3.0, 15.0), priors, strict=True)}


def _seasons(drift: float, *kinds: tuple[float, float]) -> dict[Season, tuple[float, float]]:
    """No season, and one of each size and smoothness, all as likely."""
    return {Season(): (0.0, 1.0)} | {Season(size, drift * size, power): (0.0, 0.0) for size, power in kinds}


def _alike(trends: Iterable[Trend], *seasons: Season) -> Models:
    return Models(dict.fromkeys(trends, 0.0), dict.fromkeys(seasons, (0.0, 0.0)))


COARSE = Family(
    60,
    120,
    range(1, MONTHS + 1),
    Models(
        _growing(0.005, 0.0, -1.5, -4.0)
        | _growing(0.1, -2.2, -3.2, -3.8)
        | _growing(0.97, -0.6, -3.4, -4.2)
        | {Trend(0.1, bend=1.5): -5.0, Trend(0.1, bend=5.0): -6.5},
        {
            Season(): (-3.3, -2.0),
            Season(1.5, 0.5): (-2.9, -2.0),
            Season(5.0, 1.0): (-2.2, -2.0),
            Season(25.0, 1.0): (0.0, -1.0),
        },
    ),
    _alike([Trend(0.05, 3.0), Trend(0.97, 3.0)], Season(), Season(5.0, 1.0)),
)
SPELLS = {
    Trend(0.005, 1.0): 0.0,
    Trend(0.005, 5.0): -1.5,
    Trend(0.005, 1.0, fading=0.7, kept=0.75): 0.0,
    Trend(0.005, 5.0, fading=0.7, kept=0.75): -1.5,
    Trend(0.005, 1.0, fading=0.9, kept=0.92): 0.0,
    Trend(0.97, 1.0): 0.0,
    Trend(0.97, 25.0): -4.0,
}
BRIEF_SPELLS = {Trend(0.1, 1.0): 0.0, Trend(0.01, 1.0, fading=0.9, kept=0.4): 0.0}
SCOUTS = Trend(0.005, 3.0), Trend(0.005, 3.0, fading=0.7, kept=0.75), Trend(0.97, 3.0)
FINE = {
    # Most seasons of weeks are smooth, so one cycle and a little more can tell them from a wandering level.
    WEEKS: Family(
        2 * WEEKS,
        4 * WEEKS,
        (1, WEEKS),
        Models(
            SPELLS, _seasons(1 / 3, (1.5, 1.2), (4.0, 2.0), (15.0, 2.0), (1.5, 3.0), (5.0, 3.0), (20.0, 3.0))
        ),
        _alike(SCOUTS, Season(1.5, 0.5), Season(5.0, 1.7, 2.5), Season(5.0, 1.0)),
    ),
    DAYS: Family(
        112,
        300,
        range(1, 8),
        Models(SPELLS | BRIEF_SPELLS, _seasons(1 / 4, *product((0.5, 1.5, 5, 15), [0.5]))),
        _alike(SCOUTS, Season(3.0, 0.75, 0.5)),
        150,
    ),
    HOURS: Family(
        120,
        240,
        (1, 24),
        Models(SPELLS, _seasons(1 / 2, *product((1, 3, 10), (1.2, 2.5)))),
        _alike(SCOUTS, Season(2.0, 1.0), Season(8.0, 4.0, 2.5)),
        168,
    ),
}


def family_of(per_year: int) -> Family:
    return FINE.get(per_year, COARSE)


def models_of(models: Models, time: Ints, season: int, per_year: int) -> tuple[Floats, Floats]:
    """Each model's covariances between the periods `time`, where 0 is the origin, and its two log priors."""
    apart = abs(time[:, None] - time)
    lags, span = np.arange(apart.max() + 1), family_of(per_year).span or per_year

    def wandering(variance: Floats) -> Floats:
        """The covariance of a level that is zero at the origin, from the variance of its moves by lag."""
        return (variance[abs(time)][:, None] + variance[abs(time)] - variance[apart]) / 2

    walk, bending = wandering(lags * 1.0), wandering(_summed_growth(lags, BEND_KEPT))
    steady, passing = (
        wandering(_summed_growth(lags, kept ** (1 / span))) / span**2 for kept in (GROWTH_KEPT, PASSING_KEPT)
    )
    trends = [
        (1 - trend.lasting - trend.fading) * np.eye(len(time))
        + trend.lasting * walk
        + trend.fading * (trend.kept**lags)[apart] / (1 - trend.kept**2)
        + trend.growth**2 * steady
        + trend.bend**2 * bending
        + PASSING_GROWTH**2 * passing
        + ANY_LEVEL
        for trend in models.trends
    ]
    seasons = models.seasons if season > 1 else {Season(): (0.0, 0.0)}
    cycles = [_cycle(each, lags, season)[apart] for each in seasons]
    priors = np.array(list(models.trends.values()))[:, None, None] + list(seasons.values())
    return np.array([trend + cycle for trend, cycle in product(trends, cycles)]), priors.reshape(-1, 2)


def _cycle(sizes: Season, lags: Ints, season: int) -> Floats:
    orders, length = np.arange(1, season // 2 + 1), WEEKS_IN_A_YEAR if season == WEEKS else season
    harmonics = orders**-sizes.smoothness / (orders**-sizes.smoothness).sum()
    alike = np.cos(2 * np.pi * lags[:, None] * orders / length) @ harmonics
    return alike * (sizes.fixed**2 + sizes.drifting**2 * DRIFT_KEPT ** (lags / season))


def _summed_growth(lags: Ints, kept: float) -> Floats:
    """The variance of the sum of so many steps of an autoregression with a variance of one."""
    return lags * (1 + kept) / (1 - kept) + 2 * kept * np.expm1(lags * np.log(kept)) / (1 - kept) ** 2
