"""Everything that a model is made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.data.categories import with_categories
from daphne.data.dataset import Dataset
from daphne.data.panels import panel_of
from daphne.faults.audit import Audit
from daphne.panel import Panel
from daphne.serving.predictor import Predictor

MIN_HISTORY = 8
HOLDOUT_SCORES = ("mae", "bias", "coverage-80")


@dataclass(frozen=True, eq=False)
class ModelState:
    predictor: Predictor
    question: dict[str, Any]  # the arguments that a refit needs, as plain data
    history: Dataset  # the end of the training data
    trained_rows: Ints  # (series,)
    audit: Audit
    notes: tuple[str, ...] = ()
    holdout_scores: Floats | None = None  # (series, HOLDOUT_SCORES)
    updated: Dataset | None = None  # the history with the rows that were added since

    @property
    def latest(self) -> Dataset:
        """The stored history, whose schema has taken up what the updates brought."""
        return self.updated or self.history

    def as_trained(self, dataset: Dataset) -> Dataset:
        """Without the categories that came after training, which the chains cannot read."""
        return with_categories(dataset, self.history.schema)

    @cached_property
    def _numbers(self) -> dict[tuple[Any, ...], int]:
        return {key: number for number, key in enumerate(self.history.keys)}

    def ids(self, dataset: Dataset) -> Ints:
        """Each series' number in training, or -1 for a new one."""
        return np.array([self._numbers.get(key, -1) for key in dataset.keys])

    def panel(self, dataset: Dataset) -> Panel:
        return panel_of(dataset, self.predictor.context, self.ids(dataset))

    def trained_to(self, panel: Panel) -> Ints:
        """Each series' last training period; for a new series, the latest of any."""
        ends = self.history.ends
        return np.where(panel.ids >= 0, ends[panel.ids], ends.max())

    def too_young(self) -> Bools:
        """Marks the stored series that get the fallback."""
        observed = np.isfinite(self.history.y)
        return np.add.reduceat(observed, self.history.offsets[:-1], dtype=np.int64) < self.predictor.need

    def least_rows(self, ids: Ints) -> Ints:
        """A new series may be of any length; one known from training must not be cut to a stub."""
        least = max(self.predictor.context.season, MIN_HISTORY)
        return np.where(ids >= 0, np.minimum(self.trained_rows[ids], least), 0)
