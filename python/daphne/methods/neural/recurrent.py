"""Elman's and Jordan's simple recurrent networks, trained by backpropagation through time."""

from dataclasses import dataclass

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.neural.gradient_training import Examples, descend
from daphne.methods.neural.series_networks import SeriesNetwork
from daphne.methods.regressors.capped import held_out
from daphne.panel import Context, Panel
from daphne.panel.cycles import phase

SOURCE = "Gvaladze (2015)"
MAX_TRAINED_STEPS = 48
# The latest value, the value a season back, the season's sine and cosine, and a constant.
INPUTS = 5


@dataclass(frozen=True)
class Recurrence:
    """A hidden layer fed by context units: its own last values, or with a `decay` a fading sum of outputs.

    Sequences have the shape (steps, sequences, INPUTS). Where the first input is NaN, the last output stands
    in.
    """

    hidden: int
    decay: float | None = None

    @property
    def context_units(self) -> int:
        return self.hidden if self.decay is None else 1

    def random(self, rng: np.random.Generator) -> Floats:
        return rng.normal(0, 0.15, (INPUTS + self.context_units + 1) * self.hidden + 1)

    def run(self, weights: Floats, sequences: Floats) -> Floats:
        """Shape (sequences, steps)."""
        return self._unroll(weights, sequences)[2].T

    def error_and_gradient(self, weights: Floats, rows: Examples) -> tuple[float, Floats]:
        first, second = self._layers(weights)
        inputs, hidden, outputs = self._unroll(weights, rows.x)
        miss = outputs - rows.y.T
        slopes = 2 * rows.weight.T * miss
        error, fed_back = float(np.vdot(slopes, miss)) / 2, np.isnan(rows.x[:, :, 0])
        inner, later = 1 - hidden * hidden, np.zeros_like(inputs[0])
        for step in reversed(range(len(inputs))):
            if step + 1 < len(inputs):
                slopes[step] += later[:, 0] * fed_back[step + 1]
            if self.decay is None:
                inner[step] *= slopes[step, :, None] * second + later[:, INPUTS:]
                later = inner[step] @ first.T
            else:
                fading = later[:, INPUTS]
                slopes[step] += fading
                inner[step] *= slopes[step, :, None] * second
                later = inner[step] @ first.T
                later[:, INPUTS] += self.decay * fading
        flat = slopes.size, -1
        parts = (
            inputs.reshape(flat).T @ inner.reshape(flat),
            slopes.ravel() @ hidden.reshape(flat),
            slopes.sum(),
        )
        return error, np.concatenate([np.ravel(part) for part in parts])

    def _layers(self, weights: Floats) -> tuple[Floats, Floats]:
        """The hidden layer's matrix and the output's weights. The output's bias is the last weight of all."""
        return weights[: -self.hidden - 1].reshape(-1, self.hidden), weights[-self.hidden - 1 : -1]

    def _unroll(self, weights: Floats, sequences: Floats) -> tuple[Floats, Floats, Floats]:
        """Each step's inputs and context, hidden values and output."""
        first, second = self._layers(weights)
        steps, count, _ = sequences.shape
        inputs = np.zeros((steps + 1, count, INPUTS + self.context_units))
        inputs[:-1, :, :INPUTS] = sequences
        hidden, outputs = np.empty((steps, count, self.hidden)), np.zeros((steps + 1, count))
        for step, missing in enumerate(np.isnan(sequences[:, :, 0])):
            np.copyto(inputs[step, :, 0], outputs[step], where=missing)
            np.tanh(inputs[step] @ first, out=hidden[step])
            outputs[step + 1] = hidden[step] @ second + weights[-1]
            if self.decay is None:
                inputs[step + 1, :, INPUTS:] = hidden[step]
            else:
                inputs[step + 1, :, INPUTS] = self.decay * inputs[step, :, INPUTS] + outputs[step + 1]
        return inputs[:-1], hidden, outputs[1:]


class RecurrentNetwork(SeriesNetwork):
    """Reads the window up to an origin from a blank state, then runs on its own outputs."""

    cost = 15.0

    hidden: int = 8
    iterations: int = 120
    max_steps: int = 24_000

    def recurrence(self) -> Recurrence:
        raise NotImplementedError

    def memory(self, context: Context) -> int | None:
        return self.window(context) + context.season - 2

    def fit(self, train: Panel) -> None:
        self.learn_scales(train)
        window, ahead = self.window(train.context), min(train.context.reach, MAX_TRAINED_STEPS)
        origins, targets, weight = self.examples(
            train, np.arange(1, ahead + 1), self.max_steps // (window + ahead) + 1
        )
        centre, scale = self.scales(train, origins)
        # The second half of the window teaches one step ahead; the first only warms the state up.
        y = (np.hstack([self.recent(train, origins)[:, 1:], targets]) - centre) / scale
        y[:, : (window - 1) // 2] = np.nan
        sequences, network = self._sequences(train, origins, ahead), self.recurrence()
        fitting, checking = (
            Examples.of(sequences[:, rows], y[rows], weight[rows]) for rows in held_out(len(y), 5)
        )
        self.weights_ = descend(
            lambda weights: network.error_and_gradient(weights, fitting),
            lambda weights: checking.error(network.run(weights, checking.x)),
            network.random(train.context.rng()),
            self.iterations,
        )[1]

    def forecast(self, history: Panel, origins: Ints) -> Floats:
        centre, scale = self.scales(history, origins)
        outputs = self.recurrence().run(
            self.weights_, self._sequences(history, origins, history.context.reach)
        )
        return centre + scale * outputs[:, -history.context.horizon :]

    def _sequences(self, panel: Panel, origins: Ints, ahead: int) -> Floats:
        season, window = panel.context.season, self.window(panel.context)
        centre, scale = self.scales(panel, origins)
        # The period that each step forecasts, counted from the origin.
        leads = np.arange(2 - window, ahead + 1)
        inputs = np.zeros((len(origins), len(leads), INPUTS))
        inputs[:, :window, 0] = (self.recent(panel, origins) - centre) / scale
        inputs[:, window:, 0] = np.nan
        if season > 1:
            back = np.where(leads > 0, -leads % season, season - leads)
            inputs[:, :, 1] = np.nan_to_num((panel.lag(panel.y, origins[:, None], back) - centre) / scale)
            angle = 2 * np.pi * ((phase(panel, origins, season)[:, None] + leads) % season) / season
            inputs[:, :, 2], inputs[:, :, 3] = np.sin(angle), np.cos(angle)
        inputs[:, :, 4] = 1
        return np.ascontiguousarray(inputs.swapaxes(0, 1))


class Elman(RecurrentNetwork, name="elman"):
    """A recurrent network whose hidden layer sees its own previous values.

    The state starts blank `delays` periods before each origin. Each step also reads the value a season back
    and the point of the season. Training runs through the window and up to 48 steps of its own forecasts.
    """

    source = SOURCE

    def recurrence(self) -> Recurrence:
        return Recurrence(self.hidden)


class Jordan(RecurrentNetwork, name="jordan"):
    """A recurrent network whose hidden layer sees a sum of its previous outputs, fading by `decay`.

    It reads and trains as `elman` does.
    """

    source = SOURCE

    decay: float = 0.3

    def recurrence(self) -> Recurrence:
        return Recurrence(self.hidden, self.decay)
