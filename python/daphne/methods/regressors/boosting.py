"""Boosted trees: grown and evaluated in Rust."""

from dataclasses import replace
from math import ceil
from typing import ClassVar, Literal, Self

import numpy as np

from daphne import _core
from daphne.arrays import Floats
from daphne.methods.base import State, TableForecaster
from daphne.methods.feature_table import Table
from daphne.methods.regressors.ridge import Ridge

MAX_LEAVES = 256
RATE_EXPONENT = 0.8
BAG_ROWS = 10_000
COLUMN_SHARE = 0.3
LEAF_PENALTY = 5.0
LEAF_OBSERVATIONS = 20


class Boosting(TableForecaster, name="boosting"):
    """Gradient-boosted trees over all leads, from a constant or from a ridge regression's forecast."""

    cost: ClassVar[float] = 8.0

    start: Literal["constant", "ridge"] = "constant"
    trees: int = 160
    rate: float = 0.085
    leaves: int = 31

    ridge_: State | None
    centre_: float
    spread_: float
    forest_: State

    def scaled(self, work: float) -> Self:
        """More trees take shorter steps. The rest of the work follows the table's rows."""
        factor = work**0.5
        rate = min(self.rate / factor**RATE_EXPONENT, 1.0)
        return replace(self, trees=ceil(self.trees * factor), rate=rate)  # type: ignore[type-var]

    def fit(self, train: Table) -> None:
        self.ridge_ = None
        if self.start == "ridge":
            ridge = Ridge()
            ridge.fit(train)
            self.ridge_ = ridge.state()
        x, start = self._inputs(train)
        residual = train.y - start
        absolute = train.context.aim == "median"
        self.centre_ = float(np.median(residual) if absolute else np.average(residual, weights=train.weight))
        self.spread_ = float(np.abs(residual - self.centre_).mean()) or 1.0
        targets = train.targets
        self.forest_ = _core.grow_forest(
            np.ascontiguousarray(x.T),
            ((residual - self.centre_) / self.spread_).astype(np.float32),
            (train.weight / train.weight.mean()).astype(np.float32),
            trees=self.trees,
            rate=self.rate,
            leaves=int(np.clip(np.sqrt(targets) / 3, 4, min(self.leaves, MAX_LEAVES))),
            min_weight=int(min(LEAF_OBSERVATIONS * len(x) / targets, max(len(x) / 20, 2))),
            penalty=LEAF_PENALTY,
            column_share=COLUMN_SHARE,
            row_share=float(np.clip(BAG_ROWS / len(x), 0.2, 0.7)),
            absolute=absolute,
            seed=train.context.seed,
        )

    def predict(self, table: Table) -> Floats:
        x, start = self._inputs(table)
        rows = np.ascontiguousarray(x, dtype=np.float32)
        return start + self.centre_ + self.spread_ * _core.forest_sum(rows, **self.forest_)

    def _inputs(self, table: Table) -> tuple[Floats, Floats | float]:
        x = table.x[:, table.columns(without="basis")].astype(np.float32, copy=False)
        if self.ridge_ is None:
            return x, 0.0
        start = Ridge().clone(self.ridge_).predict(table)
        return np.column_stack([x, start.astype(np.float32)]), start
