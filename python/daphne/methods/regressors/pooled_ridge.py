"""The cheap forecaster that screens cleaning steps."""

from typing import ClassVar

import numpy as np

from daphne.arrays import Floats
from daphne.methods.base import State, TableForecaster
from daphne.methods.feature_table import Table
from daphne.methods.regressors.ridge import absolute_weights
from daphne.methods.standardising import fit_standard, standard_inputs

LEAST_PENALTY = 1e-3  # per row
PRIOR = 0.5


class PooledRidge(TableForecaster, name="pooled-ridge"):
    """One ridge regression for all leads, with its penalty set by a prior. The search screens with it."""

    cost: ClassVar[float] = 0.5

    standard_: State
    slopes_: Floats

    def fit(self, train: Table) -> None:
        self.standard_ = fit_standard(train)
        x = standard_inputs(self.standard_, train, np.float32)
        centre = np.median(train.y)
        y, robust = train.y - centre, train.context.aim == "median"
        residual, penalty = y, PRIOR * x.shape[1] / len(x)
        # The second pass knows how much is noise, and which rows are wild.
        for soft in (3.0, 0.5):
            weight = train.weight * absolute_weights(residual, soft) if robust else train.weight
            root = np.sqrt(weight / weight.sum())
            weighted = x * root.astype(np.float32)[:, None]
            unexplained = min(np.abs(residual).sum() / (np.abs(y).sum() or 1), 1) ** 2
            shrink = np.append(np.full(x.shape[1] - 1, max(penalty * unexplained, LEAST_PENALTY)), 0)
            moment = (y * root).astype(np.float32) @ weighted
            self.slopes_ = np.linalg.solve(weighted.T @ weighted + np.diag(shrink), moment)
            residual = y - x @ self.slopes_.astype(np.float32)
        self.slopes_[-1] += centre

    def predict(self, table: Table) -> Floats:
        return np.einsum("ij,j->i", standard_inputs(self.standard_, table), self.slopes_)
