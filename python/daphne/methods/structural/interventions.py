"""Finds the one thing that most likely happened to a series once: a step, a passing spell or a fading shock.

A few structural models weigh every such event, at every period, against there being none (Box and Tiao,
1975). Stored models depend on the constants.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.structural.models import Filters, filters_of

# The log prior odds of each kind, in one period.
STEP, PULSE, SPELL, SHOCK = -6.5, -5.0, -9.5, -7.5
SIZE = 6.0  # the prior's standard deviation, in a period's shocks
LONGEST_SPELL = 8
SHOCK_KEPT = 0.75  # after a period
LEAST_BEFORE = 2  # values, to tell the earlier level
CHUNK = 32  # windows at a time, to stay in the cache


class Interventions(NamedTuple):
    """Means over all events and models, by their posterior weights."""

    past: Floats  # (windows, rows)
    ahead: Floats  # (windows, leads)
    doubt: Floats  # the standard deviation of `ahead`


class Events(NamedTuple):
    """Tables that begin with rows are for a history of so many values, less one."""

    filters: Filters
    ages: Ints  # ascending, of each event's first period
    past: Floats  # (events, rows) back from the origin
    ahead: Floats  # (events, leads)
    whitened: Floats  # (models, rows, events)
    precisions: Floats  # (rows, models, events) of an event's size
    log_odds: Floats  # (rows, models, events) before its size is seen


def interventions(z: Floats, season: int, per_year: int, reach: int) -> Interventions:
    """`z` has a row for each window, with NaN only before a series' start."""
    events = _events(z.shape[1], season, per_year, reach)
    parts = (_weighed(z[at : at + CHUNK, ::-1], events) for at in range(0, len(z), CHUNK))
    return Interventions(*(np.concatenate(each) for each in zip(*parts, strict=True)))


def _weighed(z: Floats, events: Events) -> Interventions:
    surprises, squares, changes, evidence = events.filters.fitted(z)
    seen = slice(np.searchsorted(events.ages, changes.max(), side="right"))
    matches = (surprises.swapaxes(0, 1) @ events.whitened[..., seen]).swapaxes(0, 1)
    sizes = matches / events.precisions[changes[:, 0], :, seen]
    left = np.maximum(1 - sizes * matches / squares[..., None], 1e-12)
    odds = (
        evidence[..., None] - changes[..., None] / 2 * np.log(left) + events.log_odds[changes[:, 0], :, seen]
    )
    top = np.maximum(odds.max(axis=(1, 2)), evidence.max(axis=1))[:, None]
    weights = np.exp(odds - top[..., None])
    total = (weights.sum(axis=2) + np.exp(evidence - top)).sum(axis=1, keepdims=True)
    weights *= sizes
    means, mean_squares = weights.sum(axis=1) / total, np.einsum("wme,wme->we", weights, sizes) / total
    ahead = means @ events.ahead[seen]
    doubt = np.sqrt(np.maximum(mean_squares @ events.ahead[seen] ** 2 - ahead**2, 0))
    return Interventions((means @ events.past[seen])[:, ::-1], ahead, doubt)


@lru_cache(maxsize=4)
def _events(rows: int, season: int, per_year: int, reach: int) -> Events:
    ages, shapes, priors = map(np.array, zip(*_candidates(rows, reach), strict=True))
    counts = 1 + np.arange(rows)[:, None]
    # What began at a point of the season that has come only once may be the season.
    is_told = (ages < counts - LEAST_BEFORE) & ((ages >= season) | (ages + season < counts - 1))
    filters = filters_of(rows, season, per_year, reach, is_scouting=True)
    whitened = (shapes[:, :rows] @ filters.whitening).T.reshape(-1, rows, len(shapes)).copy()
    precisions = np.cumsum(whitened**2, axis=1).swapaxes(0, 1) + SIZE**-2
    log_odds = np.where(is_told, priors, -np.inf)[:, None] - np.log(precisions * SIZE**2) / 2
    return Events(filters, ages, shapes[:, :rows], shapes[:, rows:], whitened, precisions, log_odds)


def _candidates(rows: int, reach: int) -> Iterator[tuple[int, Floats, float]]:
    """Each event's age, its shape back from the origin and then ahead, and its log prior odds."""
    time = np.append(-np.arange(rows), 1 + np.arange(reach))
    for age in range(rows):
        since = time + age
        begun = (since >= 0) * 1.0
        yield age, begun, STEP
        yield age, begun * SHOCK_KEPT ** abs(since), SHOCK
        yield age, begun * (since == 0), PULSE
        # A spell that has not ended is a step.
        for length in range(2, min(age, LONGEST_SPELL) + 1):
            yield age, begun * (since < length), SPELL
