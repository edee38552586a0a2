"""Forecasters of expected demand that learn from all series together."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from daphne import _core
from daphne.arrays import Floats, Ints
from daphne.errors import DataError
from daphne.methods.base import SeriesForecaster, State
from daphne.methods.feature_table import Table
from daphne.methods.features.pairs import training_pairs
from daphne.methods.features.signals import Signals
from daphne.methods.local.intermittent import is_demand, zeros_are_common
from daphne.panel import Context, Panel
from daphne.panel.cycles import phase
from daphne.panel.rolling import or_else, rolling_mean, series_mean

HALF_LIVES = (2, 8, 32, 128)  # rows
SPAN = 4  # half lives
MAX_PAIRS = 40_000
LEAST_ROWS = 500
MOSTLY = 0.9  # of the series; a slow item may well have had as many returns as sales
RATE_FLOOR = 0.1  # of the series' mean in training
STEPS, TREES_PER_STEP, LEARNING_RATE = 4, 20, 0.04
MAX_RATIO = 20.0  # of a value to its forecast, in one step


def suits_counts(data: Panel) -> bool:
    return bool(data.context.aim == "mean" and is_demand(data).mean() >= MOSTLY and zeros_are_common(data))


def recent_rate(panel: Panel, y: Floats, half_life: int) -> Floats:
    return rolling_mean(panel, y, SPAN * half_life, decay=0.5 ** (1 / half_life))


class PooledRate(SeriesForecaster, name="pooled-rate"):
    """Each series' demand averaged over four spans of time, times the seasonal shape of all series together.

    One item's sales are too few to show a season, or how fast demand drifts. So the shape comes from the
    panel's total, shrunk by its noise, and the spans' weights from one regression over all series.
    """

    cost: ClassVar[float] = 0.3

    shape_: Floats
    weights_: Floats
    mean_: float

    def applies(self, data: Panel) -> bool:
        return suits_counts(data)

    def memory(self, context: Context) -> int | None:
        return SPAN * HALF_LIVES[-1]

    def fit(self, train: Panel) -> None:
        self.shape_, self.mean_ = _pooled_shape(train), float(np.nanmean(train.y))
        self.weights_ = np.full(len(HALF_LIVES), 1 / len(HALF_LIVES))
        if train.lengths.max() <= train.context.reach:
            return
        origin, lead = training_pairs(train, train.observed & np.isfinite(train.y), MAX_PAIRS, HALF_LIVES[1])
        x, y = (
            self._rates(train, origin) * self._shape_at(train, origin + lead)[:, None],
            train.y[origin + lead],
        )
        # A count's variance grows with its mean, so each series is weighed by the inverse of its own.
        size = np.abs(series_mean(train, train.y))
        weight = (train.weights / (size + RATE_FLOOR * size.mean() + 1e-300))[train.series[origin]]
        self.weights_ = _shares(x * np.sqrt(weight)[:, None], y * np.sqrt(weight), self.weights_)

    def forecast(self, history: Panel, origins: Ints) -> Floats:
        rate = (self._rates(history, origins) * self.weights_).sum(axis=1)
        return rate[:, None] * self._shape_at(history, origins[:, None] + history.context.leads)

    def _shape_at(self, panel: Panel, rows: Ints) -> Floats:
        return self.shape_[phase(panel, rows, len(self.shape_))]

    def _rates(self, panel: Panel, origins: Ints) -> Floats:
        shape = np.where(np.isnan(panel.y), np.nan, self._shape_at(panel, np.arange(panel.rows)))
        rates = [(recent_rate(panel, panel.y, half) / recent_rate(panel, shape, half)) for half in HALF_LIVES]
        return or_else(np.column_stack([rate[origins] for rate in rates]), self.mean_)


def _pooled_shape(train: Panel) -> Floats:
    """Each point of the season's share of demand, against an even share of 1."""
    season, present = train.context.season, np.isfinite(train.y)
    size = series_mean(train, np.abs(train.y))[train.series][present]
    place, y = phase(train, np.flatnonzero(present), season), np.abs(train.y[present])
    expected = np.bincount(place, size, season) + 1e-300
    swing = np.bincount(place, y - size, season) / expected
    noise = np.bincount(place, (y - size) ** 2, season) / expected / expected
    signal = max(float(np.mean(swing**2 - noise)), 0)
    return np.maximum(1 + swing * signal / (signal + noise + 1e-300), 1e-3)


def _shares(x: Floats, y: Floats, even: Floats) -> Floats:
    """Weights that are not negative and sum to 1, so that the forecast stays unbiased."""
    from scipy.optimize import nnls

    unit = float(np.sqrt((x**2).sum() / x.shape[1])) or 1.0
    # The first added row holds the sum at 1, and the others lean the weights toward `even`.
    held = np.vstack([np.full(len(even), 100.0), 0.05 * np.eye(len(even))])
    weights = nnls(np.vstack([x / unit, held]), np.concatenate([y / unit, held @ even]))[0]
    return weights / weights.sum()


class CountTrees(SeriesForecaster, name="count-trees"):
    """Boosted trees under a Tweedie loss, which multiply each series' recent rate of demand.

    A `power` of 1 is the Poisson loss, and a higher one suits lumpier demand. The trees read the `signals`
    table in units of that rate, and are grown in four steps of Fisher scoring.
    """

    source: ClassVar[str] = "Yang, Qian and Zou (2018)"
    cost: ClassVar[float] = 6.0

    power: float = 1.2
    max_rows: int = MAX_PAIRS

    table_: State
    ids_: Ints
    floors_: Floats
    start_: float
    forests_: list[State]

    def __post_init__(self) -> None:
        if not 1 <= self.power <= 2:
            raise DataError(f"{self.name}: power must be from 1 to 2, not {self.power!r}.")

    def applies(self, data: Panel) -> bool:
        return data.rows >= LEAST_ROWS and suits_counts(data)

    def memory(self, context: Context) -> int | None:
        table = Signals().clone(getattr(self, "table_", None))
        return max(table.memory(context), SPAN * HALF_LIVES[2])

    def scaled(self, work: float) -> Self:
        return replace(self, max_rows=Signals(self.max_rows).scaled(work).max_rows)  # type: ignore[type-var]

    def fit(self, train: Panel) -> None:
        signals, size = Signals(self.max_rows), or_else(series_mean(train, np.abs(train.y)), 0)
        table = signals.fit_transform(train)
        self.table_, self.ids_ = signals.state(), train.ids
        self.floors_ = RATE_FLOOR * (size + RATE_FLOOR * (size.mean() or 1))
        x, rate = self._inputs(table)
        y, columns = np.maximum(table.y, 0), np.ascontiguousarray(x.T)
        self.start_, self.forests_ = float(y.sum() / rate.sum()) + 1e-12, []
        mean, targets = self.start_ * rate, table.targets
        for step in range(STEPS):
            weight = table.weight * (mean / mean.mean()) ** (2 - self.power)
            forest: State = _core.grow_forest(
                columns,
                (np.minimum(y / mean, MAX_RATIO) - 1).astype(np.float32),
                (weight / weight.mean()).astype(np.float32),
                trees=TREES_PER_STEP,
                rate=LEARNING_RATE,
                leaves=int(np.clip(np.sqrt(targets) / 8, 3, 16)),
                min_weight=min(60 * len(y) / targets, len(y) / 10),
                penalty=20.0,
                column_share=0.3,
                row_share=0.5,
                absolute=False,
                seed=train.context.seed + step,
            )
            self.forests_.append(forest)
            mean = mean * np.exp(_core.forest_sum(x, **forest))
        self.start_ *= float(table.y.sum() / mean.sum())

    def forecast(self, history: Panel, origins: Ints) -> Floats:
        x, rate = self._inputs(Signals().clone(self.table_).transform(history, origins))
        logs = sum(_core.forest_sum(x, **forest) for forest in self.forests_)
        return (self.start_ * rate * np.exp(logs)).reshape(len(origins), -1)

    def _inputs(self, table: Table) -> tuple[np.ndarray, Floats]:
        panel = table.panel
        floor = or_else(panel.per_series(self.ids_, self.floors_), self.floors_.mean())
        rate = or_else(recent_rate(panel, np.abs(panel.y), HALF_LIVES[2])[table.origin], 0)
        rate += floor[panel.series[table.origin]]
        used = table.columns(without="basis")
        follows = np.array([feature.unit != "other" for feature in table.features])[used]
        x = np.column_stack([table.x[:, used], (rate / self.floors_.mean()).astype(np.float32)])
        for column in np.flatnonzero(follows):
            x[:, column] = x[:, column] / rate
        return np.ascontiguousarray(x), rate
