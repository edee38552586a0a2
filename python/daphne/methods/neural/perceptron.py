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
from daphne.methods.neural.augmentation import stretched
from daphne.methods.standardising import fit_squash, fit_standard, standard_inputs, with_squashed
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
    A pattern seen at one size tends to hold at others, so `stretch` scales each training row's target and
    its columns at random, by that much in logs. If `squashed`, each input with heavy tails also comes as a
    bounded copy, which spreads out its usual values.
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
    stretch: float = 0.0
    squashed: bool = False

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
        if not 0 <= self.stretch <= 1:
            raise DataError(f"{self.name}: stretch must be from 0 to 1, not {self.stretch!r}.")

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
        if self.squashed:
            self.standard_ |= fit_squash(self.standard_, train)
        self.centre_ = float(np.median(train.y))
        self.spread_ = float(np.abs(train.y - self.centre_).mean()) or 1.0
        rng, gated = train.context.rng(), self._gated(train)
        inputs = len(self.standard_["used"]) + len(self.standard_.get("heavy", ())) + 1
        # Each observation is seen a bounded number of times, so that short series are not learned by heart.
        steps = int(
            np.clip(self.passes * train.targets / self.batch, min(LEAST_STEPS, self.steps), self.steps)
        )
        rows = self.batch + NOISE_ROWS
        jitter = self.noise * rng.standard_normal((rows if self.noise else 0, inputs), np.float32)
        jitter[:, -1] = 0
        draws = rng.random((rows if self.dropout else 0, self.width))
        lessons, networks = None, []
        for _ in range(self.networks):
            if self.stretch:
                lessons = self._lessons(stretched(train, self.stretch, steps * self.batch, rng))
            lessons = lessons or self._lessons(train)
            network = _core.train_perceptron(
                *lessons,
                self._initial(inputs, len(gated), rng),
                self.width,
                gated,
                order=rng.integers(len(lessons[0]), size=(steps, self.batch), dtype=np.uint32),
                jitter=jitter,
                kept=((draws >= self.dropout) / (1 - self.dropout)).astype(np.float32),
                rate=RATE,
                decay=self.decay,
                absolute=train.context.aim == "median",
                beyond=TAILS[0] * self.has_tails_,
            )
            networks.append(network)
        self.weights_ = np.concatenate(networks)

    def predict(self, table: Table) -> Forecast:
        x, gated = np.asarray(self._inputs(table, np.float64), np.float64), self._gated(table)
        networks = self.weights_.astype(float).reshape(-1, self._size(x.shape[1], len(gated)))
        outputs = [_core.perceptron_output(x, each, self.width, gated, self.has_tails_) for each in networks]
        middle, tails = (np.mean(each, axis=0) for each in zip(*outputs, strict=True))
        point = self.centre_ + self.spread_ * middle
        if not self.has_tails_:
            return Forecast(point)
        below, above = self.spread_ * np.exp(np.minimum(tails, LONGEST_TAIL)).reshape(-1, 2).T
        return Forecast(point, TAILS, np.array([point - below, point + above]))

    def _inputs(self, table: Table, dtype: type) -> Floats:
        x = standard_inputs(self.standard_, table, dtype)
        return with_squashed(self.standard_, x) if self.squashed else x

    def _lessons(self, train: Table) -> tuple[Floats, Floats, Floats]:
        """The inputs, targets and weights, as the kernel takes them."""
        y, weight = (train.y - self.centre_) / self.spread_, train.weight / train.weight.mean()
        return self._inputs(train, np.float32), y.astype(np.float32), weight.astype(np.float32)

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
