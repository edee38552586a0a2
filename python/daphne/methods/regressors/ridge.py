"""Regularised linear models, robust when the aim is the median."""

from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.base import State, TableForecaster
from daphne.methods.feature_table import Table, lead_groups
from daphne.methods.standardising import fit_standard, standard_inputs
from daphne.panel import Panel
from daphne.panel.cycles import phase

PENALTIES = np.geomspace(1e-5, 3, 12)  # per row
LOCAL_PENALTIES = np.geomspace(1e-3, 30, 10)
ROUGH_PENALTY = 1e-3  # per row, in the fits that only weigh the rows
INTERCEPT_PENALTY = 1e-6  # against a slope's: only enough to keep the system solvable
LEVERAGE = 3.0  # a row's squared length over the median's, beyond which its weight falls
FIRST_SOFTNESS, SOFTNESS = 3.0, 0.5  # typical residuals within which error counts as squared
LATE_SHARE = 0.25
LEAST_LATE, MOST_LATE = 0.05, 0.6  # of a group's rows, for the split to judge its penalty
REWEIGHTINGS = 2
MAX_PHASES = 24
LEAD_BANDS = 3
LEAST_SEASONS = 60  # for a fit per point of the season
MAX_LOCAL_SERIES = 500


class Ridge(TableForecaster, name="ridge"):
    """A ridge regression per group of leads, reweighted toward least absolute error.

    The penalty is the one that best forecasts the latest quarter of the training rows from the rest.
    `local` adds a second, shrunken fit to the residuals of each series or each point of the season.
    """

    cost: ClassVar[float] = 2.0

    local: Literal["none", "phase", "series"] = "none"

    standard_: State
    slopes_: Floats
    cells_: Ints
    local_slopes_: Floats

    def applies(self, data: Panel) -> bool:
        if self.local == "phase":
            return bool(data.context.seasons) and data.rows >= LEAST_SEASONS * data.context.season
        return self.local == "none" or 1 < len(data.ids) <= MAX_LOCAL_SERIES

    def fit(self, train: Table) -> None:
        self.standard_ = fit_standard(train)
        x, y, weight = (
            standard_inputs(self.standard_, train),
            train.y.copy(),
            train.weight / train.weight.mean(),
        )
        progress, groups = _progress(train), lead_groups(train.context, train.lead)
        late = progress > np.quantile(progress, 1 - LATE_SHARE)
        robust = train.context.aim == "median"
        self.slopes_ = np.zeros((lead_groups(train.context, train.context.leads)[-1] + 1, x.shape[1]))
        for group in range(len(self.slopes_)):
            rows = np.flatnonzero(groups == group)
            if not len(rows):
                # Training rows this far apart are lacking, so the farthest fit there is carries on.
                self.slopes_[group] = self.slopes_[group - 1]
                continue
            if not LEAST_LATE < late[rows].mean() < MOST_LATE:
                # In a short series, the far leads all reach late rows.
                late[rows] = progress[rows] > np.quantile(progress[rows], 1 - LATE_SHARE)
            part = x[rows]
            # A row far out in the inputs would steer the fit however small its residual.
            reach = np.einsum("ij,ij->i", part, part)
            weight[rows] /= np.maximum(reach / (LEVERAGE * np.median(reach)), 1)
            independent = len(np.unique(train.origin[rows])) / np.sqrt(train.lead[rows].mean())
            self.slopes_[group], weight[rows] = _fit(
                part, y[rows], weight[rows], late[rows], robust, independent
            )
            y[rows] -= part @ self.slopes_[group]
        self.cells_, self.local_slopes_ = np.empty(0, dtype=int), np.empty((0, x.shape[1]))
        if self.local != "none":
            self.cells_, cells = np.unique(self._cells(train), return_inverse=True)
            self.local_slopes_ = _fit_cells(x, y, weight, late, cells)

    def predict(self, table: Table) -> Floats:
        slopes = self.slopes_[lead_groups(table.context, table.lead)]
        if len(self.cells_):
            cells = self._cells(table)
            found = np.searchsorted(self.cells_, cells).clip(max=len(self.cells_) - 1)
            slopes += self.local_slopes_[found] * (self.cells_[found] == cells)[:, None]
        return np.einsum("ij,ij->i", standard_inputs(self.standard_, table), slopes)

    def _cells(self, table: Table) -> Ints:
        panel, context = table.panel, table.context
        if self.local == "series":
            return panel.ids[panel.series[table.origin]]
        place = phase(panel, table.origin + table.lead, context.season)
        phase_bin = place * min(context.season, MAX_PHASES) // context.season
        return LEAD_BANDS * phase_bin + lead_groups(context, table.lead) // LEAD_BANDS


def _progress(table: Table) -> Floats:
    """How far through its series each forecast row lies."""
    panel, target = table.panel, table.origin + table.lead
    return panel.position[target] / panel.lengths[panel.series[target]]


def _fit(
    x: Floats, y: Floats, weight: Floats, late: Bools, robust: bool, independent: float
) -> tuple[Floats, Floats]:
    """Slopes, and the row weights that gave them."""
    centre = np.median(y)
    y, current = y - centre, weight
    if robust:
        current = weight * absolute_weights(y, FIRST_SOFTNESS)
    for _ in range(REWEIGHTINGS if robust else 0):
        gram, moment = _moments(x, y, current)
        slopes = np.linalg.solve(gram + ROUGH_PENALTY * current.sum() * _penalised(x), moment)
        current = weight * absolute_weights(y - x @ slopes, SOFTNESS)
    early, recent = _moments(x[~late], y[~late], current[~late]), _moments(x[late], y[late], current[late])
    # Overlapping rows share their errors, so only a split in time can judge a penalty.
    shrink = _penalised(x) * current[~late].sum()
    trials = np.linalg.solve(early[0] + PENALTIES[:, None, None] * shrink, early[1][None, :, None])[..., 0]
    misses = np.abs(y[late, None] - x[late] @ trials.T)
    losses = weight[late] @ (misses if robust else misses**2)
    best = len(losses) - 1 - int(np.argmin(losses[::-1]))
    # One split can be lucky, so the penalty is at least what a prior on the slopes would ask for.
    unexplained = (weight[late] @ misses[:, best] / (weight[late] @ np.abs(y[late]) or 1)) ** 2
    penalty = max(PENALTIES[best], min(float(unexplained), 1) * x.shape[1] / independent)
    slopes = np.linalg.solve(early[0] + recent[0] + penalty * shrink, early[1] + recent[1])
    slopes[-1] += centre
    return slopes, current


def _fit_cells(x: Floats, y: Floats, weight: Floats, late: Bools, cells: Ints) -> Floats:
    order = np.argsort(cells, kind="stable")
    bounds = np.searchsorted(cells[order], np.arange(cells.max() + 2))
    penalties = LOCAL_PENALTIES * weight.sum() / (len(bounds) - 1)
    losses, sums = np.zeros(len(penalties)), []
    for start, stop in pairwise(bounds):
        rows = order[start:stop]
        early, recent = rows[~late[rows]], rows[late[rows]]
        gram, moment = _moments(x[early], y[early], weight[early])
        values, vectors = np.linalg.eigh(gram)
        trials = vectors @ ((moment @ vectors)[:, None] / (values[:, None] + penalties))
        losses += weight[recent] @ (y[recent, None] - x[recent] @ trials) ** 2
        more_gram, more_moment = _moments(x[recent], y[recent], weight[recent])
        sums.append((gram + more_gram, moment + more_moment))
    # Robust weights favour rows that the first fit already met, so the losses lean toward no change.
    shrink = penalties[max(int(np.argmin(losses)) - 1, 0)] * np.eye(x.shape[1])
    return np.array([np.linalg.solve(gram + shrink, moment) for gram, moment in sums])


def _moments(x: Floats, y: Floats, weight: Floats) -> tuple[Floats, Floats]:
    root = np.sqrt(weight)
    weighted = x * root[:, None]
    return weighted.T @ weighted, (y * root) @ weighted


def _penalised(x: Floats) -> Floats:
    return np.diag(np.append(np.ones(x.shape[1] - 1), INTERCEPT_PENALTY))


def absolute_weights(residual: Floats, soft: float) -> Floats:
    """Weights under which squared error acts as absolute error, beyond `soft` typical residuals."""
    size = np.abs(residual)
    typical = np.median(size) or size.mean() or 1.0
    weight = 1 / np.maximum(size / typical, soft)
    return weight / weight.mean()
