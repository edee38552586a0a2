"""Metrics. Each compares forecasts with the observed values in the user's units."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.errors import DataError
from daphne.panel import Panel
from daphne.panel.origins import count_so_far
from daphne.panel.rolling import latest_finite, series_mean, shifted
from daphne.task.folds import Fold

UserMetric = Callable[[Floats, Floats], float]

PINBALL_LEVELS = (0.1, 0.5, 0.9)


@dataclass(frozen=True)
class Truth:
    """The observed cells of some folds' forecasts, flattened."""

    cells: Ints  # indices into a flattened (origins, horizon) forecast
    y: Floats
    series: Ints
    weight: Floats  # sums to 1, and gives each series its own weight whatever its number of cells
    scale: Floats  # its series' mean absolute change over a season
    root_scale: Floats  # its series' root mean squared change over one period

    @classmethod
    def of(cls, panel: Panel, folds: Sequence[Fold], scales: Floats, root_scales: Floats) -> Truth:
        values = np.concatenate([fold.truth for fold in folds]).ravel()
        cells = np.flatnonzero(np.isfinite(values))
        series = panel.series[np.concatenate([fold.origins for fold in folds])][
            cells // panel.context.horizon
        ]
        weight = panel.weights[series] / np.bincount(series)[series]
        weight /= weight.sum() or 1
        return cls(cells, values[cells], series, weight, scales[series], root_scales[series])

    def pick(self, forecast: Floats) -> Floats:
        return forecast.ravel()[self.cells]


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Callable[[Truth, Floats], float]
    higher_is_better: bool = False
    aim: Literal["median", "mean"] = "median"
    # Whether it is a mean of errors, so that each series can be served on its own.
    by_series: bool = True

    @property
    def power(self) -> int:
        """The power of the errors whose mean the aim minimises."""
        return 2 if self.aim == "mean" else 1

    def score(self, truth: Truth, picked: Floats) -> float:
        return float(self.formula(truth, picked))

    def loss(self, truth: Truth, picked: Floats) -> float:
        """The score, turned so that lower is better."""
        score = self.score(truth, picked)
        return 1 - score if self.higher_is_better else score

    def performance(self, loss: float, naive_loss: float) -> float:
        """A loss on the scale from 0 to 1 that pheromones and distances need."""
        if self.higher_is_better:
            return max(1 - loss / 2, 0)
        relative = loss / (abs(naive_loss) or 1)
        return 1 / (1 + relative) if self.name in METRICS else float(0.5 - np.arctan(relative - 1) / np.pi)


def _mae(truth: Truth, yhat: Floats) -> float:
    return _mean(truth, np.abs(truth.y - yhat))


def _mase(truth: Truth, yhat: Floats) -> float:
    return _mean(truth, np.abs(truth.y - yhat) / truth.scale)


def _rmse(truth: Truth, yhat: Floats) -> float:
    return _mean(truth, (truth.y - yhat) ** 2) ** 0.5


def _rmsse(truth: Truth, yhat: Floats) -> float:
    squares = np.bincount(truth.series, truth.weight * ((truth.y - yhat) / truth.root_scale) ** 2)
    return float(np.sqrt(squares * np.bincount(truth.series, truth.weight)).sum())


def _wape(truth: Truth, yhat: Floats) -> float:
    # Totals count each value once, where other metrics count each series once.
    weight = truth.weight * np.bincount(truth.series)[truth.series]
    missed, total = (weight * np.abs(truth.y - yhat)).sum(), (weight * np.abs(truth.y)).sum()
    return float(missed / (total or weight.sum() or 1))


def pinball(truth: Truth, low: Floats, median: Floats, high: Floats) -> float:
    """Twice the mean scaled pinball loss of a median and an 80% band, which puts it on MASE's scale."""
    misses = (truth.y - np.array([low, median, high])) / truth.scale
    levels = np.array(PINBALL_LEVELS)[:, None]
    return 2 * _mean(truth, np.maximum(levels * misses, (levels - 1) * misses).mean(axis=0))


def _pinball(truth: Truth, yhat: Floats) -> float:
    """A forecast with no band of its own gets the even one that holds 80% of its scaled errors."""
    share = PINBALL_LEVELS[-1] - PINBALL_LEVELS[0]
    reach = truth.scale * np.quantile(np.abs(truth.y - yhat) / truth.scale, share)
    return pinball(truth, yhat - reach, yhat, yhat + reach)


def _smape(truth: Truth, yhat: Floats) -> float:
    size = np.abs(truth.y) + np.abs(yhat)
    return 200 * _mean(truth, np.abs(truth.y - yhat) / np.where(size > 0, size, 1))


def _r(truth: Truth, yhat: Floats) -> float:
    observed, forecast = _centred(truth, truth.y), _centred(truth, yhat)
    spread = np.sqrt(_mean(truth, observed**2) * _mean(truth, forecast**2))
    return _mean(truth, observed * forecast) / spread if spread > 0 else 0.0


def _r2(truth: Truth, yhat: Floats) -> float:
    unexplained, total = _rmse(truth, yhat) ** 2, _mean(truth, _centred(truth, truth.y) ** 2)
    return 1 - unexplained / (total or 1)


def _dr(truth: Truth, yhat: Floats) -> float:
    missed, spread = _mae(truth, yhat), 2 * _mean(truth, np.abs(_centred(truth, truth.y)))
    return 1 - missed / (spread or 1) if missed <= spread else spread / missed - 1


def _mean(truth: Truth, values: Floats) -> float:
    # Not a BLAS dot product, whose last bits depend on its threads.
    return float((truth.weight * values).sum())


def _centred(truth: Truth, values: Floats) -> Floats:
    return values - _mean(truth, values)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("mase", _mase),
        Metric("mae", _mae),
        Metric("rmse", _rmse, aim="mean"),
        Metric("rmsse", _rmsse, aim="mean"),
        Metric("wape", _wape),
        Metric("pinball", _pinball),
        Metric("smape", _smape),
        Metric("r", _r, higher_is_better=True, aim="mean", by_series=False),
        Metric("r2", _r2, higher_is_better=True, aim="mean"),
        Metric("dr", _dr, higher_is_better=True),
    )
}


def resolve_metric(metric: str | UserMetric) -> Metric:
    if callable(metric):
        name = f"{getattr(metric, '__name__', type(metric).__name__)}()"
        return Metric(name, lambda truth, yhat: metric(truth.y.copy(), yhat), by_series=False)
    name = str(metric).lower().replace("_", "").replace(" ", "").replace("squared", "2")
    if name not in METRICS:
        raise DataError(
            f"metric={metric!r} is unknown. Choose from {', '.join(METRICS)}, or pass a function."
        )
    return METRICS[name]


def series_scales(panel: Panel, count: int) -> Floats:
    """Each of `count` series' mean absolute change over a season.

    A series with under half a season of such changes has its change over one period instead.
    """
    season = panel.context.season
    over_season, over_one = (np.abs(panel.y - shifted(panel, panel.y, back)) for back in (season, 1))
    enough = np.bincount(panel.series, np.isfinite(over_season), len(panel.ids)) >= season / 2
    change = np.where(enough, series_mean(panel, over_season), series_mean(panel, over_one))
    return _positive(panel, change, count)


def root_scales(panel: Panel, count: int) -> Floats:
    """Each series' root mean squared change over one period, from its first value that is not zero."""
    begun = count_so_far(panel, np.abs(panel.y) > 0) > 0
    squares = np.where(begun, panel.y - shifted(panel, panel.y, 1), np.nan) ** 2
    return _positive(panel, np.sqrt(series_mean(panel, squares)), count)


def _positive(panel: Panel, change: Floats, count: int) -> Floats:
    """A zero or unknown scale becomes the change across gaps, the mean size, the others' median, or 1."""
    size = series_mean(panel, np.abs(panel.y))
    if not (is_told := change > 1e-9 * size).all():
        held = np.where(
            (seen := latest_finite(panel.y)) >= panel.offsets[panel.series], panel.y[seen], np.nan
        )
        change = np.where(is_told, change, series_mean(panel, np.abs(panel.y - shifted(panel, held, 1))))
    scales = np.zeros(count)
    scales[panel.ids] = np.where(change > 1e-9 * size, change, size)
    return np.where(scales > 0, scales, np.median(scales[scales > 0]) if (scales > 0).any() else 1.0)
