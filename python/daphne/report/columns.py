"""What the data was taken to be: its span, each column's role, and the series that never change."""

import numpy as np

from daphne.data.columns.raw import listed
from daphne.data.dataset import Dataset
from daphne.data.wide.targets import EVERY
from daphne.report.times import stretch
from daphne.report.words import counted, period_name
from daphne.serving.tables import name_series


def describe_data(dataset: Dataset) -> list[str]:
    schema, calendar = dataset.schema, dataset.schema.calendar
    first, last = int(dataset.starts.min()), int(dataset.ends.max())
    length = counted(last - first + 1, period_name(calendar))
    roles = {
        "Target": [name for name in schema.reading.targets if name != EVERY] or [schema.target],
        "Time": schema.reading.time,
        "Series": schema.series,
        "Weights": [schema.weights] if schema.weights else [],
        "Known in advance": [column.name for column in schema.known],
        "Fixed for each series": [column.name for column in schema.static],
        "Past only, so used up to each forecast's origin": [column.name for column in schema.past],
    }
    named = " ".join(f"{role}: {listed(names)}." for role, names in roles.items() if names)
    return [f"{length}, {stretch(calendar, first, last)}. {named}", *_constant(dataset)]


def _constant(dataset: Dataset) -> list[str]:
    starts = dataset.offsets[:-1]
    low, high = np.fmin.reduceat(dataset.y, starts), np.fmax.reduceat(dataset.y, starts)
    observed = np.add.reduceat(np.isfinite(dataset.y), starts, dtype=np.int64)
    if not len(flat := np.flatnonzero((low == high) & (observed > 1))):
        return []
    if len(flat) == 1:
        return [f"{name_series(dataset, flat)} is constant: every value is {low[flat[0]]:,.10g}."]
    return [f"{name_series(dataset, flat)} are constant: each has the same value throughout."]
