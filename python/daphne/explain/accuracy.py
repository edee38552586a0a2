"""How good the holdout's forecasts were, and where: by series, by group or by lead."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Floats, Ints
from daphne.data.columns.raw import listed
from daphne.data.frames import long_frame
from daphne.data.grid.anchors import series_times
from daphne.errors import DataError
from daphne.explain.evidence import Evidence, share_of
from daphne.explain.rivals import CUTOFF
from daphne.serving.distribution.wanted import Wanted

LEAD = "lead"


def accuracy_table(
    evidence: Evidence, by: str | Sequence[str] | None = None, rival: Floats | None = None
) -> pd.DataFrame:
    """A row per group. Every value counts once, so a row can be checked against `Result.backtest`.

    `rival` is from `rival_forecast`. Values that it lacks are left out for all forecasts.
    """
    truth = evidence.truth
    forecasts = {"": truth.pick(evidence.holdout["yhat"]), "baseline-": truth.pick(evidence.holdout_naive)}
    kept = np.ones(len(truth.y), dtype=bool)
    if rival is not None:
        forecasts["against-"], kept = rival, np.isfinite(rival)
    table, group = _groups(_labels(evidence, by)[kept])
    y = truth.y[kept]

    def summed(values: Any) -> Any:
        return np.bincount(group, values)

    count, size = np.bincount(group), summed(np.abs(y))
    columns: dict[str, Any] = {"values": count}
    for prefix, forecast in forecasts.items():
        errors = forecast[kept] - y
        missed = summed(np.abs(errors))
        columns[f"{prefix}mae"] = missed / count
        columns[f"{prefix}wape"] = share_of(missed, size)
        columns[f"{prefix}bias"] = share_of(summed(errors), size)
        if not prefix:
            for level in Wanted().levels:
                columns[f"coverage-{level}"] = summed(evidence.inside(level)[kept]) / count
    # A column of the user's may be called "values" or "bias".
    table.columns = [name + "_" * (name in columns) for name in table.columns]
    return table.assign(**columns)


def _groups(labels: pd.DataFrame) -> tuple[pd.DataFrame, Ints]:
    """The distinct rows of `labels` in order, and which of them each row is."""
    group = np.zeros(len(labels), dtype=np.int64)
    if len(labels.columns):
        group = labels.groupby(list(labels), dropna=False, observed=True).ngroup().to_numpy()
    return labels.iloc[np.unique(group, return_index=True)[1]].reset_index(drop=True), group


def _labels(evidence: Evidence, by: str | Sequence[str] | None) -> pd.DataFrame:
    """The columns `by`, for each of the holdout's values."""
    dataset, panel = evidence.task.dataset, evidence.task.panel
    schema, context = dataset.schema, panel.context
    origins, targets = evidence.rows
    series = evidence.truth.series
    covariates = {
        column.name: (column, getattr(panel, field)[:, index], series if field == "static" else targets)
        for field in ("static", "known", "labels", "past")
        for index, column in enumerate(getattr(context, field))
    }
    own = [column.name for column in (*schema.static, *schema.known, *schema.past)]
    choices = list(dict.fromkeys([*schema.series, *own, schema.time, LEAD, CUTOFF]))
    names = schema.series if by is None else by if isinstance(by, list | tuple) else [by]
    keyed, labels = long_frame(schema, dataset.keys, series, panel.period[targets], {}), {}
    for name in names:
        if name not in choices:
            raise DataError(f"Accuracy cannot be split by {name!r}. Choose from {listed(choices, 20)}.")
        if name in keyed:
            labels[name] = keyed[name]
        elif name in covariates:
            column, values, rows = covariates[name]
            labels[name] = _decoded(values[rows], column.categories)
        elif name == LEAD:
            labels[name] = targets - origins
        else:
            labels[name] = series_times(schema, dataset.keys, series, panel.period[origins])
    return pd.DataFrame(labels, index=keyed.index)


def _decoded(values: Floats, categories: tuple[str, ...] | None) -> Any:
    if categories is None:
        return values.astype(np.int64) if (values % 1 == 0).all() and np.abs(values).max() < 2**53 else values
    return np.array([*categories, None], dtype=object)[np.where(values >= 0, values, -1).astype(np.intp)]
