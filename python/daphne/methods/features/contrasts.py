"""Estimates effects by comparing each row with the one a week or a season before it.

Level and season cancel in such a pair, so neither needs a model. Where the target is never negative, effects
are factors: the later row's share of the pair's sum follows a logistic regression on the change in each
term, which holds for zeros and counts too. Otherwise they are amounts, fitted to the pair's difference.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.features.calendar_terms import occurrences
from daphne.panel import Panel

OVERLAP = 1.5  # each row is in two pairs, which raises a slope's variance by this factor
MAX_WEIGHT = 2.0  # of a pair, over that of its series' usual one
LEAST_SHARE = 0.002  # keeps the effect of a closure finite
NEWTON_STEPS, LONGEST_STEP, TOLERANCE = 12, 1.5, 1e-3
OWN_BAR = 12.0  # a series whose slope differs this clearly is not shrunk with the rest
SWEEPS = 3
TINY = 1e-12


@dataclass(frozen=True)
class Pairs:
    later: Ints
    earlier: Ints
    series: Ints
    response: Floats  # the later row's share, or the difference in units of the series' `scale`
    weight: Floats
    scale: Floats | None  # by series; None where effects are factors

    @classmethod
    def of(cls, panel: Panel, stride: int, factors: bool) -> Pairs:
        seen = panel.observed & np.isfinite(panel.y)
        later = np.flatnonzero(seen & (panel.position >= stride))
        later = later[seen[later - stride] & (panel.period[later] - panel.period[later - stride] == stride)]
        y = np.maximum(panel.y, 0) if factors else panel.y
        if factors:
            later = later[y[later] + y[later - stride] > 0]
        series, new, old = panel.series[later], y[later], y[later - stride]

        def by_series(values: Floats) -> Floats:
            count = len(panel.ids)
            return np.bincount(series, values, count) / np.maximum(np.bincount(series, minlength=count), 1)

        if not factors:
            scale = by_series(np.abs(new - old))
            scale[scale == 0] = 1
            return cls(later, later - stride, series, (new - old) / scale[series], np.ones(len(new)), scale)
        share = (new / (new + old)).clip(LEAST_SHARE, 1 - LEAST_SHARE)
        # Small values, as at night, change by large factors that matter little.
        weight = np.minimum((new + old) / by_series(new + old)[series], MAX_WEIGHT)
        noise = by_series(weight * (share - 0.5) ** 2)
        weight /= (noise + (np.median(noise[series]) if len(series) else 0) + TINY)[series]
        return cls(later, later - stride, series, share, weight / weight.max(initial=TINY), None)

    def take(self, keep: Bools | Ints) -> Pairs:
        names = ("later", "earlier", "series", "response", "weight")
        return replace(self, **{name: getattr(self, name)[keep] for name in names})

    def residuals(self, change: Floats) -> tuple[Floats, Floats]:
        """Each pair's weighted residual and its information, if the effects differ by `change` within it."""
        if self.scale is not None:
            return self.weight * (self.response - change), self.weight
        expected = (0.5 + 0.5 * np.tanh(change / 2)).clip(TINY, 1 - TINY)
        return self.weight * (self.response - expected), self.weight * expected * (1 - expected)


class Design:
    """The change of every offered term within each pair. Calendar terms come first, kept by period."""

    def __init__(self, calendar: Floats, later: Ints, earlier: Ints, covariates: Floats) -> None:
        """`calendar` is (terms, periods), indexed by `later` and `earlier`; `covariates` (terms, pairs)."""
        periods = calendar.shape[1]
        cells, self.cell = np.unique(later * periods + earlier, return_inverse=True)
        self.later, self.earlier = np.divmod(cells, periods)
        self.calendar, self.covariates = calendar, covariates
        self.changes: Floats = calendar.take(self.later, axis=1)
        self.changes -= calendar.take(self.earlier, axis=1)
        self.plain = len(calendar)  # the calendar terms after these are scaled by `sizes`
        self.sizes: Floats = np.ones(len(later))

    def add_scaled(self, terms: list[int], sizes: Floats) -> None:
        """Adds a copy of each of these calendar terms, whose change is multiplied by each pair's size."""
        self.calendar, self.changes = (np.vstack([x, x[terms]]) for x in (self.calendar, self.changes))
        self.sizes = sizes

    def column(self, term: int) -> Floats:
        if term >= (dated := len(self.calendar)):
            return self.covariates[term - dated].astype(float)
        return self.changes[term][self.cell] * self._sizes_of(term)

    def _sizes_of(self, term: int) -> Floats:
        return self.sizes if term >= self.plain else np.ones(len(self.sizes))

    def _dated_sums(self, changes: Floats, values: Floats, power: int) -> Floats:
        parts = [changes[: self.plain] @ self.by_cell(values).astype(np.float32)]
        if len(changes) > self.plain:
            parts += [changes[self.plain :] @ self.by_cell(values * self.sizes**power).astype(np.float32)]
        return np.concatenate(parts)

    def centred_sums(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """By cell: the weighted responses less their overall mean, and the weights."""
        residual = pairs.weight * (pairs.response - pairs.weight @ pairs.response / pairs.weight.sum())
        return self.by_cell(residual), self.by_cell(pairs.weight)

    def by_cell(self, values: Floats) -> Floats:
        return np.bincount(self.cell, values).astype(float)

    def dot(self, values: Floats) -> Floats:
        return np.append(
            self._dated_sums(self.changes, values, 1), self.covariates @ values.astype(np.float32)
        )

    def squares(self, weight: Floats) -> Floats:
        return np.append(self._dated_sums(self.changes**2, weight, 2), self.covariates**2 @ weight)

    def share_without_strongest(self, term: int, residual: Floats) -> float:
        """How much of a calendar term's score is left without the occurrence that gives most to it."""
        by_cell, periods = self.by_cell(residual * self._sizes_of(term)), self.calendar.shape[1]
        by_period = np.bincount(self.later, by_cell, periods) - np.bincount(self.earlier, by_cell, periods)
        parts = np.bincount(occurrences(self.calendar[term]), self.calendar[term] * by_period)
        return max(1 - float((parts / (parts.sum() or 1)).max()), 0)

    def moves_at_ends(self, term: int, residual: Floats, weight: Floats) -> Floats:
        """The response's move at a calendar term's full value: where it begins, and where it ends if seen."""
        change = self.changes[term]
        ends = np.array([change > 0, change < 0])
        scores, sizes = ends @ (change * self.by_cell(residual)), ends @ (change**2 * self.by_cell(weight))
        return scores[sizes > 0] / sizes[sizes > 0] * self.calendar[term].max()


def pooled_slopes(pairs: Pairs, changes: Floats) -> Floats:
    """The slopes of `changes`, of shape (terms, pairs), beside an intercept that takes any trend."""
    size = np.abs(changes).max(axis=1)
    x = np.vstack([changes / size[:, None], np.ones(changes.shape[1])])
    slopes = np.zeros(len(x))
    for _ in range(NEWTON_STEPS):
        residual, information = pairs.residuals(slopes @ x)
        step = np.linalg.lstsq((x * information) @ x.T, x @ residual)[0]
        longest = np.abs(step @ x).max()
        slopes += step if pairs.scale is not None else step * min(1, LONGEST_STEP / (longest + TINY))
        if longest < TOLERANCE:
            break
    return slopes[:-1] / size


def series_slopes(
    pairs: Pairs, changes: list[tuple[Ints, Floats]], pooled: Floats, count: int, luck: float
) -> Floats:
    """Shape (series, terms): each series' own slopes, shrunk to the pooled ones by empirical Bayes.

    `changes` has each term's pairs and its change in them. `luck` is how many rows count as one.
    """
    fitted, own = np.zeros(len(pairs.later)), np.zeros((count, len(pooled)))
    for (at, change), slope in zip(changes, pooled, strict=True):
        fitted[at] += slope * change
    spread = np.zeros((len(pooled), count))
    for sweep in range(SWEEPS):
        residual, information = pairs.residuals(fitted)
        noise = np.bincount(pairs.series, residual**2, count) / (
            np.bincount(pairs.series, information, count) + TINY
        )
        noise = OVERLAP * luck * noise + TINY
        for term, (at, change) in enumerate(changes):
            if sweep and not spread[term].any():
                continue
            part = pairs.take(at)
            residual, information = part.residuals(fitted[at])
            score = np.bincount(part.series, residual * change, count)
            known = np.bincount(part.series, information * change**2, count)
            if not sweep and (told := known > TINY).sum() > 1:
                excess = np.where(told, score**2 / (known + TINY) - noise, 0)
                apart = excess > OWN_BAR * noise
                among_rest = max(excess[~apart].sum(), 0) / (known[~apart].sum() + TINY)
                spread[term] = np.where(apart, excess / (known + TINY), among_rest)
            step = (spread[term] * score - noise * own[:, term]) / (spread[term] * known + noise)
            if pairs.scale is None:
                step = step.clip(*np.array([-1, 1]) * LONGEST_STEP / np.abs(change).max())
            own[:, term] += step
            fitted[at] += step[part.series] * change
    return pooled + own
