"""The distribution of each forecast value on its own."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.serving.distribution.counts import NegativeBinomial

_TAIL = np.array([0.002, 0.005, 0.01, 0.025])
PROBABILITIES = np.concatenate([_TAIL, np.linspace(0.05, 0.95, 19), 1 - _TAIL[::-1]])
SIDES = np.array([-1, 1])  # below and above
# Normal scores become values through tables, which is many times faster than inverting for each.
SCORE_LIMIT = 4.5
SMOOTH_STEPS, COUNT_STEPS = 8192, 256
LEAST_WIDTH = 1e-100  # an item has none before its launch, or behind a gate
MEAN_CELLS = 10_000  # worked out at a time, to bound memory


@dataclass(frozen=True)
class Marginals:
    """Arrays are (origins, horizon). A value is a count, or `yhat` plus `width` times an error."""

    yhat: Floats
    width: Floats  # (origins, horizon, 2) for errors below zero, and above
    shapes: Floats  # (horizon, probabilities) quantiles of the standardised error
    low: Floats  # (origins, 1), or by lead for a running total
    high: Floats
    ids: Ints  # (origins,) each series' number in training, or -1
    counted: Bools  # (origins,) marks the rows that `counts` describes instead
    counts: NegativeBinomial | None
    whole: bool  # paths are rounded
    lasting: Floats  # the share of the variance that is an unknown level, such as a new item's

    def take(self, rows: np.ndarray) -> Marginals:
        names = ("yhat", "width", "low", "high", "ids", "counted", "lasting")
        fields = {name: getattr(self, name)[rows] for name in names}
        return replace(self, counts=self.counts and self.counts.take(rows), **fields)

    def quantiles(self, probabilities: Floats) -> Floats:
        """Shape (origins, horizon, probabilities), for ascending probabilities."""
        values = self.yhat[..., None] + _scaled(self._standard(probabilities)[self._kinds[1]], self.width)
        if self.counts and self.counted.any():
            values[self.counted] = self.counts.take(self.counted).quantiles(probabilities)
        return values.clip(self.low[..., None], self.high[..., None])

    def chance_above(self, limit: Floats | float) -> Floats:
        """For a limit within the bounds."""
        width = on_side(limit - self.yhat, self.width)
        standard, odds = (limit - self.yhat) / np.maximum(width, LEAST_WIDTH), np.empty(self.yhat.shape)
        for kind, shape in enumerate(self._kinds[0]):
            leads = self._kinds[1] == kind
            odds[:, leads] = _extended(standard[:, leads], shape, _logit(PROBABILITIES))
        chance = np.where(width > 0, 1 / (1 + np.exp(np.clip(odds, -700, 700))), self.yhat > limit)
        if self.counts and self.counted.any():
            limits = np.broadcast_to(limit, chance.shape)[self.counted]
            chance[self.counted] = 1 - self.counts.take(self.counted).chance_up_to(limits)
        return chance

    def at(self, scores: Floats) -> Floats:
        """The values at standard normal `scores`, of shape (origins, horizon, paths)."""
        values = np.empty(scores.shape)
        if (smooth := ~self.counted).any():
            table = self._standard(_score_grid(SMOOTH_STEPS))
            starts = SMOOTH_STEPS * self._kinds[1][:, None]
            standard = table.take(_steps(scores[smooth], SMOOTH_STEPS) + starts)
            values[smooth] = self.yhat[smooth, :, None] + _scaled(standard, self.width[smooth])
        if self.counts and self.counted.any():
            table = self.counts.take(self.counted).quantiles(_score_grid(COUNT_STEPS))
            values[self.counted] = np.take_along_axis(table, _steps(scores[self.counted], COUNT_STEPS), 2)
        if self.whole:
            return values.round().clip(np.ceil(self.low[..., None]), np.floor(self.high[..., None]))
        return values.clip(self.low[..., None], self.high[..., None])

    def mean(self) -> Floats:
        """That of `at`, with no sampling error."""
        scores = _score_steps(COUNT_STEPS)
        density = np.exp(-(scores**2) / 2)
        parts = np.array_split(np.arange(len(self.ids)), min(-(-self.yhat.size // MEAN_CELLS), len(self.ids)))
        grids = (self.take(rows).at(np.tile(scores, (len(rows), len(self.shapes), 1))) for rows in parts)
        return np.concatenate([(grid * density).sum(axis=2) for grid in grids]) / density.sum()

    @cached_property
    def _kinds(self) -> tuple[Floats, Ints]:
        return _distinct(self.shapes)

    def _standard(self, probabilities: Floats) -> Floats:
        return standard_quantiles(self._kinds[0], probabilities)


def standard_quantiles(shapes: Floats, probabilities: Floats) -> Floats:
    """Each shape's quantiles at any probabilities."""
    distinct, kinds = _distinct(shapes)
    return np.array([_extended(_logit(probabilities), _logit(PROBABILITIES), each) for each in distinct])[
        kinds
    ]


def on_side(errors: Floats, widths: Floats) -> Floats:
    """The one of each pair of `widths`, below and above, that applies to its error."""
    return np.where(errors < 0, widths[..., 0], widths[..., 1])


def _scaled(standard: Floats, widths: Floats) -> Floats:
    return standard * on_side(standard, widths[:, :, None])


def _distinct(shapes: Floats) -> tuple[Floats, Ints]:
    """The few distinct shapes, and which of them each lead has."""
    is_new = np.append(True, (shapes[1:] != shapes[:-1]).any(axis=1))
    return shapes[is_new], np.cumsum(is_new) - 1


def _score_steps(steps: int) -> Floats:
    return ((np.arange(steps) + 0.5) / steps * 2 - 1) * SCORE_LIMIT


@cache
def _score_grid(steps: int) -> Floats:
    return np.array([NormalDist().cdf(score) for score in _score_steps(steps).tolist()])


def _steps(scores: Floats, steps: int) -> Ints:
    return ((scores + SCORE_LIMIT) * (steps / 2 / SCORE_LIMIT)).clip(0, steps - 1).astype(np.intp)


def _logit(probability: Floats) -> Floats:
    return np.log(probability / (1 - probability))


def _extended(at: Floats, known_at: Floats, known: Floats) -> Floats:
    """Interpolate, and go on straight beyond the ends: on the logit scale that makes exponential tails."""
    below, above = (
        (known[end] - known[inner]) / (known_at[end] - known_at[inner]) for end, inner in ((0, 4), (-1, -5))
    )
    beyond = below * np.minimum(at - known_at[0], 0) + above * np.maximum(at - known_at[-1], 0)
    return np.interp(at, known_at, known) + beyond
