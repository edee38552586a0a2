"""A chain of methods: series steps, then a table and its steps if the forecaster needs one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.errors import DataError
from daphne.methods.base import (
    Method,
    SeriesForecaster,
    SeriesStep,
    Skip,
    TableForecaster,
    TableStep,
    Tabulator,
)
from daphne.methods.feature_table import Table
from daphne.methods.features.lags import Lags
from daphne.methods.forecast import Forecast
from daphne.panel import Context, Panel

DEFAULT_TABLE = Lags()
# So many rows of a table are forecast at a time, so that the working copies stay in the processor's cache.
BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Chain:
    """The methods that actually run, in order. Build one with `Chain.of`."""

    methods: tuple[Method, ...]

    @classmethod
    def of(cls, methods: Iterable[Method], table: Tabulator = DEFAULT_TABLE) -> Chain:
        """Drop what the forecaster ignores, and add `table` if it needs one and `methods` has none."""
        *steps, forecaster = methods
        steps = [step for step in steps if not isinstance(step, Skip)]
        series = [step for step in steps if isinstance(step, SeriesStep)]
        tabulators = [step for step in steps if isinstance(step, Tabulator)]
        tabular = [step for step in steps if isinstance(step, TableStep)]
        in_order = [*series, *tabulators[:1], *tabular]
        if list(map(id, steps)) != list(map(id, in_order)):
            raise DataError(
                f"{steps} is out of order: series steps come first, then at most one table, then table steps."
            )
        if isinstance(forecaster, SeriesForecaster):
            return cls((*series, forecaster))
        if not isinstance(forecaster, TableForecaster):
            raise DataError(f"A chain must end in a forecaster, and {forecaster!r} is none.")
        return cls((*series, *(tabulators or [table]), *tabular, forecaster))

    def __str__(self) -> str:
        return " > ".join(map(repr, self.methods))

    def memory(self, context: Context) -> int | None:
        """How many rows before an origin can sway its forecast; None if there is no bound."""
        spans = [method.memory(context) for method in self.methods]
        return None if None in spans else sum(span or 0 for span in spans)

    def fit(self, train: Panel) -> Chain:
        """A fitted copy."""
        fitted: list[Any] = [method.clone() for method in self.methods]
        data: Panel | Table = train
        for step in fitted[:-1]:
            data = step.fit_transform(data)
        fitted[-1].fit(data)
        return Chain(tuple(fitted))

    def forecast(self, history: Panel, origins: Ints) -> Floats:
        """The point forecast, of shape (origins, horizon), in the units of `history`."""
        return forecast_chains([self], history, origins)[0].point


def forecast_chains(chains: Sequence[Chain], history: Panel, origins: Ints) -> list[Forecast]:
    """Chains that were fitted on the same rows run a common prefix once."""
    outputs: dict[tuple[Any, ...], Any] = {(): history}
    forecasts = []
    for *steps, forecaster in (chain.methods for chain in chains):
        keys = list(accumulate(steps, lambda key, step: (*key, _identity(step)), initial=tuple[Any, ...]()))
        for step, (given, made) in zip(steps, pairwise(keys), strict=True):
            if made not in outputs:
                outputs[made] = transform_step(step, outputs[given], origins)
        *inputs, last = map(outputs.get, keys)
        forecasts.append(inverse_steps(steps, inputs, predict_final(forecaster, last, origins), origins))
    return forecasts


def transform_step(step: Any, data: Any, origins: Ints) -> Panel | Table:
    """Pass a history, or its table, through a fitted step."""
    return step.transform(data, origins) if isinstance(step, Tabulator) else step.transform(data)


def predict_final(forecaster: Any, data: Any, origins: Ints) -> Forecast:
    """A fitted forecaster's output, in the units of `data`."""
    if not isinstance(data, Table) or len(data.x) <= BLOCK_ROWS:
        return _predict_block(forecaster, data, origins)
    horizon = data.context.horizon
    size = max(BLOCK_ROWS // horizon, 1)
    return Forecast.joined(
        [
            _predict_block(
                forecaster, data.take(slice(at * horizon, (at + size) * horizon)), origins[at : at + size]
            )
            for at in range(0, len(origins), size)
        ]
    )


def _predict_block(forecaster: Any, data: Any, origins: Ints) -> Forecast:
    output = forecaster.predict(data) if isinstance(data, Table) else forecaster.forecast(data, origins)
    forecast = output if isinstance(output, Forecast) else Forecast(output)
    return forecast.map(lambda values: np.asarray(values, float).reshape(len(origins), data.context.horizon))


def inverse_steps(steps: Sequence[Any], inputs: Sequence[Any], forecast: Forecast, origins: Ints) -> Forecast:
    """Take a forecast back through fitted steps, each of which was given its entry of `inputs`."""
    for step, data in zip(reversed(steps), reversed(inputs), strict=True):
        inverse = partial(inverse_step, step, data=data, origins=origins)
        if not step.restores_layers or forecast.quantiles is None or forecast.paths is not None:
            forecast = forecast.map(inverse)
        else:
            layers = inverse(np.concatenate([forecast.point[None], forecast.quantiles]))
            forecast = Forecast(layers[0], forecast.probabilities, layers[1:])
    return forecast


def inverse_step(step: Any, values: Floats, data: Any, origins: Ints) -> Floats:
    if isinstance(step, Tabulator):
        return values
    # A step may write to its forecast, which a cache may hold.
    if isinstance(step, TableStep):
        return step.restore(values.reshape(*values.shape[:-2], -1).copy(), data).reshape(values.shape)
    return step.restore(values.copy(), data, origins)


def _identity(step: Method) -> object:
    plain = all(isinstance(value, str | int | float | None) for value in step.settings().values())
    return (type(step), repr(step)) if plain else id(step)
