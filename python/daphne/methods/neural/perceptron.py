"""A small modern network for the default space: trained and evaluated in Rust."""

from dataclasses import replace
from math import ceil
from typing import ClassVar, Self

import numpy as np

from daphne import _core
from daphne.arrays import Floats
from daphne.errors import DataError
from daphne.methods.base import State, TableForecaster
from daphne.methods.feature_table import Table
from daphne.methods.forecast import TAILS, Forecast
from daphne.methods.standardising import fit_standard, standard_inputs
from daphne.panel import Panel

LEAST_ROWS, LEAST_STEPS = 200, 100
MOST_LONGER = 3.0  # times, with more effort
RATE = 4e-3
LONGEST_TAIL = 5.0  # in logs of the target's spread
NOISE_ROWS = 1024  # beyond a batch: drawn once, and read from another row on at each step


class Perceptron(TableForecaster, name="perceptron"):
    """Two rectified layers beside a linear path, trained by Adam with weight decay, over all leads.

    If `gated`, the layers also set the slopes of the target's own columns, so that the lead, the calendar
    and the recent errors decide how far each is trusted. `noise` jitters the standardised inputs in
    training and `dropout` silences that share of the first layer, which suits noisy or short series.
    Training ends after `steps` batches of `batch` rows, or `passes` looks at each observation. Several
    `networks` are averaged. Beside a median it learns the 10% and 90% quantiles, which shape the bands.
    """

    cost: ClassVar[float] = 6.0

    width: int = 64
    steps: int = 2000
    decay: float = 1.0
    noise: float = 0.0
    passes: float = 40.0
    networks: int = 1
    gated: bool = False
    dropout: float = 0.0
    batch: int = 256

    standard_: State
    centre_: float
    spread_: float
    weights_: Floats
    has_tails_: bool

    def __post_init__(self) -> None:
        if min(self.width, self.steps, self.networks, self.batch) < 1:
            raise DataError(f"{self.name}: width, steps, networks and batch must each be at least 1.")
        if not 0 <= self.dropout < 1:
            raise DataError(f"{self.name}: dropout must be from 0 to below 1, not {self.dropout!r}.")

    def applies(self, data: Panel) -> bool:
        return data.rows >= LEAST_ROWS

    def scaled(self, work: float) -> Self:
        """Less work takes fewer and smaller batches, and more trains more networks, each for longer."""
        if work >= 1:
            longer = min(work**0.5, MOST_LONGER)
            steps, networks = ceil(self.steps * longer), round(self.networks * work / longer)
            # Weights decay at every step, so this keeps the same total.
            return replace(self, steps=steps, networks=networks, decay=self.decay / longer)  # type: ignore[type-var]
        steps, batch = ceil(self.steps * work**0.5), ceil(self.batch * work**0.5)
        return replace(self, steps=steps, batch=batch, passes=self.passes * work)  # type: ignore[type-var]

    def fit(self, train: Table) -> None:
        self.standard_, self.has_tails_ = fit_standard(train), train.context.aim == "median"
        x = standard_inputs(self.standard_, train, np.float32)
        self.centre_ = float(np.median(train.y))
        self.spread_ = float(np.abs(train.y - self.centre_).mean()) or 1.0
        y = ((train.y - self.centre_) / self.spread_).astype(np.float32)
        weight = (train.weight / train.weight.mean()).astype(np.float32)
        rng, gated, inputs = train.context.rng(), self._gated(train), x.shape[1]
        # Each observation is seen a bounded number of times, so that short series are not learned by heart.
        steps = int(
            np.clip(self.passes * train.targets / self.batch, min(LEAST_STEPS, self.steps), self.steps)
        )
        rows = self.batch + NOISE_ROWS
        jitter = self.noise * rng.standard_normal((rows if self.noise else 0, inputs), np.float32)
        jitter[:, -1] = 0
        draws = rng.random((rows if self.dropout else 0, self.width))
        networks = [
            _core.train_perceptron(
                x,
                y,
                weight,
                self._initial(inputs, len(gated), rng),
                self.width,
                gated,
                order=rng.integers(len(x), size=(steps, self.batch), dtype=np.uint32),
                jitter=jitter,
                kept=((draws >= self.dropout) / (1 - self.dropout)).astype(np.float32),
                rate=RATE,
                decay=self.decay,
                absolute=train.context.aim == "median",
                beyond=TAILS[0] * self.has_tails_,
            )
            for _ in range(self.networks)
        ]
        self.weights_ = np.concatenate(networks)

    def predict(self, table: Table) -> Forecast:
        x, gated = np.asarray(standard_inputs(self.standard_, table), np.float64), self._gated(table)
        networks = self.weights_.astype(float).reshape(-1, self._size(x.shape[1], len(gated)))
        outputs = [_core.perceptron_output(x, each, self.width, gated, self.has_tails_) for each in networks]
        middle, tails = (np.mean(each, axis=0) for each in zip(*outputs, strict=True))
        point = self.centre_ + self.spread_ * middle
        if not self.has_tails_:
            return Forecast(point)
        below, above = self.spread_ * np.exp(np.minimum(tails, LONGEST_TAIL)).reshape(-1, 2).T
        return Forecast(point, TAILS, np.array([point - below, point + above]))

    def _gated(self, table: Table) -> list[int]:
        units = (table.features[column].unit for column in self.standard_["used"])
        return [place for place, unit in enumerate(units) if self.gated and unit != "other"]

    def _size(self, inputs: int, gated: int) -> int:
        tails = 2 * (self.width + inputs) * self.has_tails_
        return (inputs + self.width + 2 + gated) * self.width + inputs + tails

    def _initial(self, inputs: int, gated: int, rng: np.random.Generator) -> Floats:
        """Only the two layers start at random, so the first forecast is the median."""
        weights = np.zeros(self._size(inputs, gated), np.float32)
        layers = np.concatenate(
            [rng.normal(0, 0.7 / size**0.5, size * self.width) for size in (inputs, self.width)]
        )
        weights[: len(layers)] = layers
        return weights
