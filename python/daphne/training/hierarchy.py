"""Forecasts the upper levels of a hierarchy, and lets validation choose how to reconcile them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from daphne import methods as m
from daphne.arrays import Bools, Floats, Ints
from daphne.execution.runner import Runner, resolve_executor
from daphne.methods.chain import Chain
from daphne.methods.local.naive import seasonal_naive
from daphne.panel import Panel
from daphne.panel.origins import last_origins
from daphne.serving.distribution.bands import Limits
from daphne.serving.distribution.outlook import Outlook
from daphne.serving.hierarchy.algebra import shrunk_covariance
from daphne.serving.hierarchy.reconciling import BaseForecasts, Hierarchy, blended, upper_origins
from daphne.serving.hierarchy.summing import summed_panel
from daphne.task.folds import Fold
from daphne.task.levels import upper_groups
from daphne.task.metrics import METRICS, root_scales, series_scales
from daphne.task.posing import Task
from daphne.training.ensemble import weigh
from daphne.training.trials import Candidate

BOTTOM_UP = "bottom-up"
MAX_SAMPLES = 100  # of errors, and so of the stored factors
LEAST_ERRORS = 5  # of a node, for a variance of its own; a sum has few where its series have gaps
LEAST_VARIANCE = 1e-8  # of the largest, for series that were forecast exactly
MOST_HARM = 1.1  # to the series' scaled errors, where an even share of a large one's would swamp small ones

Covariance = tuple[Floats, Floats]  # variances and factors


def upper_chains() -> list[Chain]:
    """Sums are smooth and few, so quick forecasters serve them, and need no search."""
    effects, seasonal, table = m.KnownEffects(), m.Anchor(level="season", scale="level"), m.Signals()
    endings: list[list[m.Method]] = [
        [m.ETS()],
        [m.Theta()],
        [m.Decomposition()],
        [m.SARIMA()],
        [seasonal, m.Ridge()],
    ]
    return [Chain.of([effects, *ending], table) for ending in endings]


@dataclass(frozen=True)
class Reconciled:
    outlook: Outlook  # each value corrected by weights that had not seen it
    hierarchy: Hierarchy | None = None  # None if the bottom series are only summed
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class UpperLevels:
    """The upper series, with their chains' forecasts on the folds of the bottom ones."""

    task: Task
    groups: Ints
    members: list[Candidate]
    fitted: tuple[Chain, ...]

    @classmethod
    def of(cls, task: Task, deadline: float | None) -> UpperLevels | None:
        """None if there are none, or they could not be forecast in time."""
        groups = upper_groups(task.dataset, task.question.hierarchy or ())
        if not groups.size:
            return None
        upper, members = _upper_task(task, groups), [Candidate(chain) for chain in upper_chains()]
        if not all(len(fold.origins) for fold in upper.folds):
            return None
        methods, final = [method for each in members for method in each.chain.methods], len(upper.folds) - 1
        with Runner(upper.panel, upper.folds, methods, resolve_executor("inline", None)) as runner:
            units = [
                [runner.unit(each.chain, at, at == final) for at in range(final + 1)] for each in members
            ]
            try:
                outcomes = dict(runner.run([unit for own in units for unit in own], deadline))
            except TimeoutError:
                return None
        kept, fitted = [], []
        for member, own in zip(members, units, strict=True):
            if all(outcomes[unit].error is None for unit in own):
                kept.append(replace(member, forecasts={unit.fold: outcomes[unit].forecast for unit in own}))
                fitted.append(outcomes[own[-1]].fitted)
        return cls(upper, groups, kept, tuple(fitted)) if kept else None

    def choose(self, outlook: Outlook, truth: Floats, folds: Sequence[int], bounds: Limits) -> Reconciled:
        """The way to reconcile with the least error on `folds`, over all levels."""
        shares = (1 / len(self.members),) * len(self.members)
        if any(np.isfinite(self.task.folds[fold].truth).any() for fold in folds):
            shares = tuple(weigh(self.task, self.members, folds).shares.tolist())
        base = self._base(outlook, folds, shares)
        errors, targets = self._errors(base, outlook, truth, folds)
        # Weights from the earlier errors are judged on the later ones, and the reverse.
        is_late = targets > np.median(targets[np.isfinite(errors).any(axis=0)])
        ways, forecasts = _ways(self.groups), {BOTTOM_UP: outlook.yhat}
        for name, way in ways.items():
            for_early, for_late = (
                Hierarchy(self.groups, *way(errors[:, half], targets[half])).reconciled(base, outlook.yhat)
                for half in (is_late, ~is_late)
            )
            forecasts[name] = np.where(is_late[base.date], for_late, for_early).clip(*bounds)
        losses = {name: self._loss(truth - yhat, base) for name, yhat in forecasts.items()}
        own = {name: _scaled_loss(truth - yhat, outlook) for name, yhat in forecasts.items()}
        harmful = [name for name in losses if own[name] > MOST_HARM * own[BOTTOM_UP]]
        best = min((name for name in losses if name not in harmful), key=losses.__getitem__)
        others = ", ".join(f"{name} {loss / losses[BOTTOM_UP]:.2f}" for name, loss in losses.items())
        note = f"The hierarchy is reconciled by {best}. RMSE over all levels, against bottom-up's: {others}."
        if (first := min(losses, key=losses.__getitem__)) != best:
            note += f" {first} would have spoiled the smaller series."
        if best == BOTTOM_UP:
            return Reconciled(outlook, notes=(note,))
        everything = np.ones(targets.shape, dtype=bool)
        covariance = ways[best](errors[:, everything], targets[everything])
        hierarchy = Hierarchy(self.groups, *covariance, self.fitted, shares)
        return Reconciled(outlook.moved_to(forecasts[best]), hierarchy, (note,))

    def apply(self, hierarchy: Hierarchy, outlook: Outlook, fold: int, bounds: Limits) -> Outlook:
        base = self._base(outlook, [fold], hierarchy.shares)
        return outlook.moved_to(hierarchy.reconciled(base, outlook.yhat).clip(*bounds))

    def _origins(self, folds: Sequence[int]) -> Ints:
        return np.concatenate([self.task.folds[fold].origins for fold in folds])

    def _base(self, outlook: Outlook, folds: Sequence[int], shares: tuple[float, ...]) -> BaseForecasts:
        points = np.array([member.stacked(folds).point for member in self.members])
        panel, season = outlook.panel, outlook.panel.context.season

        def too_young(origins: Ints) -> Floats:
            return seasonal_naive(panel, origins, season, window=season)

        forecasts = blended(points, shares, self.task.search_bounds[0])
        return BaseForecasts.of(
            self.groups, outlook, too_young, self.task.panel, self._origins(folds), forecasts
        )

    def _errors(
        self, base: BaseForecasts, outlook: Outlook, truth: Floats, folds: Sequence[int]
    ) -> tuple[Floats, Ints]:
        """Shape (nodes, dates, horizon), and the period that each date and lead is about."""
        upper, origins = self.task.panel, self._origins(folds)
        dates, observed = np.unique(outlook.panel.period[outlook.origins]), np.full(base.values.shape, np.nan)
        observed[base.date, base.node] = truth
        observed[np.searchsorted(dates, upper.period[origins]), upper.series[origins]] = np.concatenate(
            [self.task.folds[fold].truth for fold in folds]
        )
        return (observed - base.values).swapaxes(0, 1), dates[:, None] + upper.context.leads

    def _loss(self, errors: Floats, base: BaseForecasts) -> float:
        """The geometric mean of the levels' RMSE, but for a factor. Sums take the observed values only."""
        errors, uppers = np.nan_to_num(errors), self.groups.max() + 1
        squares = [(errors**2).sum()]
        for level in self.groups[base.node - uppers].T:
            cells = base.date * uppers + level
            squares.append(sum((np.bincount(cells, lead) ** 2).sum() for lead in errors.T))
        return float(np.exp(np.log(np.array(squares) + 1e-300).mean() / 2))


def reconcile_folds(
    task: Task, upper: UpperLevels | None, outlook: Outlook, folds: Sequence[int], bounds: Limits
) -> Reconciled:
    if upper is not None:
        return upper.choose(
            outlook, np.concatenate([task.folds[fold].truth for fold in folds]), folds, bounds
        )
    note = "No upper level of the hierarchy was forecast, so each is the sum of its series."
    return Reconciled(outlook, notes=(note,) if task.question.hierarchy else ())


def _scaled_loss(errors: Floats, outlook: Outlook) -> float:
    """The sum of the bottom series' RMSE, each in its own scale, but for a factor."""
    squares = np.nansum((errors / outlook.scales[:, None]) ** 2, axis=1)
    return float(np.sqrt(np.bincount(outlook.ids, squares)).sum())


def _ways(groups: Ints) -> dict[str, Callable[[Floats, Ints], Covariance]]:
    """Each takes errors of shape (nodes, samples), and the period of each sample."""
    sizes = np.append(np.bincount(groups.ravel()), np.ones(len(groups))).astype(float)
    no_factors = np.empty((len(sizes), 0))
    return {
        "OLS": lambda errors, targets: (np.ones(len(sizes)), no_factors),
        "WLS by size": lambda errors, targets: (sizes, no_factors),
        "WLS by error": lambda errors, targets: (_variances(errors, sizes), no_factors),
        "MinT": lambda errors, targets: _mint(errors, targets, sizes),
    }


def _variances(errors: Floats, sizes: Floats) -> Floats:
    """A node with too few errors gets the variance that is usual for its size."""
    counts = np.isfinite(errors).sum(axis=1)
    variances = np.nansum(errors**2, axis=1) / np.maximum(counts, 1)
    if not variances.any():
        return sizes
    is_known = counts >= min(LEAST_ERRORS, np.median(counts[counts > 0]))
    variances = np.where(is_known, variances, sizes * np.median((variances / sizes)[is_known]))
    return np.maximum(variances, LEAST_VARIANCE * variances.max() / sizes.max() ** 2)


def _mint(errors: Floats, targets: Ints, sizes: Floats) -> Covariance:
    variances, scored = _variances(errors, sizes), np.flatnonzero(np.isfinite(errors).any(axis=0))
    if not len(scored):
        return variances, np.empty((len(sizes), 0))
    scored = scored[np.linspace(0, len(scored) - 1, min(len(scored), MAX_SAMPLES)).round().astype(int)]
    return shrunk_covariance(
        np.nan_to_num(errors[:, scored]), variances, len(scored) / len(np.unique(targets[scored]))
    )


def _upper_task(task: Task, groups: Ints) -> Task:
    upper = summed_panel(task.panel, groups)
    searched = _observed_sums(task.panel, groups, upper)
    actual = _observed_sums(task.final.revised, groups, upper) if task.final.revised else searched
    validation = [_upper_fold(task, fold, upper, searched) for fold in task.validation]
    holdout, final = (_upper_fold(task, fold, upper, actual) for fold in (task.holdout, task.final))
    final = replace(final, revised=task.final.revised and summed_panel(task.final.revised, groups))
    seen, count = upper.take(holdout.training_rows(upper)), len(upper.ids)
    # Each level counts the same, however many series it has.
    weights = np.concatenate([np.full(nodes, 1 / nodes) for nodes in np.ptp(groups, axis=0) + 1])
    floor = (0.0 if task.search_bounds[0] >= 0 else -np.inf, np.inf)
    return replace(
        task,
        panel=upper.replace(weights=weights * count / weights.sum()),
        metric=METRICS["rmsse"],
        validation=tuple(validation),
        holdout=holdout,
        final=final,
        scales=series_scales(seen, count),
        root_scales=root_scales(seen, count),
        search_bounds=floor,
        bounds=floor,
    )


def _observed_sums(panel: Panel, groups: Ints, upper: Panel) -> Floats:
    """By row of `upper`, the sums to score on. One that lacks a series is NaN, not filled."""
    rows = np.flatnonzero(np.arange(panel.rows) <= last_origins(panel)[panel.series])
    values, series = np.where(panel.observed, panel.y, np.nan)[rows], panel.series[rows]
    firsts = upper.offsets[:-1] - upper.period[upper.offsets[:-1]]
    sums = sum(
        np.bincount(firsts[level][series] + panel.period[rows], values, upper.rows) for level in groups.T
    )
    return np.where(upper.observed, sums, np.nan)


def _upper_fold(task: Task, fold: Fold, upper: Panel, sums: Floats) -> Fold:
    """The same dates as `fold`, in the rows of the upper series, scored on `sums`."""
    panel = task.panel
    starts, lengths = upper.period[upper.offsets[:-1]], upper.position[last_origins(upper)] + 1

    def moved(positions: Ints) -> Ints:
        dates = panel.period[panel.offsets[:-1]] + positions
        return np.clip(dates.max(where=positions > 0, initial=starts.min()) - starts, 0, lengths)

    cuts = moved(fold.cut), moved(fold.resume), moved(fold.end)
    dates, date = np.unique(panel.period[fold.origins], return_inverse=True)
    origins = upper_origins(upper, dates, task.need)
    learned = np.bincount(
        upper.series, Fold(*cuts, origins, fold.truth).training_rows(upper) & upper.observed
    )
    origins = origins[learned[upper.series[origins]] >= task.need]
    is_scored: Bools = np.zeros((len(dates), panel.context.horizon), dtype=bool)
    np.logical_or.at(is_scored, date, np.isfinite(fold.truth))
    truth = sums[origins[:, None] + panel.context.leads]
    return Fold(
        *cuts, origins, np.where(is_scored[np.searchsorted(dates, upper.period[origins])], truth, np.nan)
    )
