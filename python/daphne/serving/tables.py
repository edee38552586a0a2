"""Forecasts and series as users read them."""

from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Floats, Ints
from daphne.data.dataset import Dataset
from daphne.data.frames import long_frame
from daphne.data.grid.anchors import series_times
from daphne.panel import Panel
from daphne.serving.state import ModelState

MAX_NAMED = 5


def backtest_table(
    dataset: Dataset,
    panel: Panel,
    origins: Ints,
    columns: dict[str, Floats],
    *,
    polars: bool,
    rows: Any = slice(None),
) -> Any:
    """The forecast `columns`, or some `rows` of them, with the cutoff and the observed target."""
    leads, schema = panel.context.leads, dataset.schema
    targets, cutoffs = (origins[:, None] + leads).ravel()[rows], np.repeat(origins, len(leads))[rows]
    times = series_times(schema, dataset.keys, panel.series[cutoffs], panel.period[cutoffs])
    table = {"cutoff": times, schema.target: panel.y[targets]}
    table |= {name: values[rows] for name, values in columns.items()}
    return long_frame(
        schema, dataset.keys, panel.series[targets], panel.period[targets], table, polars=polars
    )


def shares_table(state: ModelState) -> pd.DataFrame:
    """Each chain's weight over all series."""
    predictor = state.predictor
    return pd.DataFrame({"chain": list(map(str, predictor.chains)), "weight": predictor.blend.shares})


def members_table(state: ModelState) -> pd.DataFrame:
    predictor, history, young = state.predictor, state.history, state.too_young()
    if not history.schema.series or (predictor.blend.by_series is None and not young.any()):
        return shares_table(state)
    weights = np.column_stack([predictor.blend.weights(np.arange(len(young))) * ~young[:, None], young])
    series, member = np.nonzero(weights)
    fallback = f"fallback: {'the common season' if predictor.lenders else 'seasonal-naive'}"
    columns = {
        "chain": np.array([*map(str, predictor.chains), fallback])[member],
        "weight": weights[series, member],
    }
    # Shops belong to chains, and goods have weights.
    columns = {name + "_" * (name in history.schema.series): values for name, values in columns.items()}
    table = long_frame(history.schema, history.keys, series, history.starts[series], columns)
    return table.drop(columns=history.schema.time)


def name_series(dataset: Dataset, series: Ints) -> str:
    """Some series, for the start of a message."""
    if not dataset.schema.series:
        return repr(dataset.schema.target)
    names = ", ".join(repr("/".join(map(str, dataset.keys[index]))) for index in series[:MAX_NAMED])
    return f"Series {names}" + (f" and {len(series) - MAX_NAMED} more" if len(series) > MAX_NAMED else "")


def name_target(dataset: Dataset, series: Ints) -> str:
    """As `name_series`, for a message about the target itself."""
    target = repr(dataset.schema.target)
    return f"{name_series(dataset, series)}: {target}" if dataset.schema.series else target
