"""Known columns that have a value only where something was sold, as revenue over units does.

Their gaps would tell a model which rows sell, and no plan has them. So the last value stands in.
"""

from dataclasses import replace

import numpy as np

from daphne.arrays import Bools, Floats
from daphne.data.columns.raw import listed
from daphne.data.dataset import Dataset
from daphne.panel.ragged import locate_rows
from daphne.panel.rolling import latest_finite

# Where so many rows sell a single unit, others must sell none by chance, unlike behind a closed door.
LEAST_SINGLES = 20
STRAY = 0.1  # rows that break the pattern, for each of those


def with_found_carried(dataset: Dataset) -> Dataset:
    """With those columns named in its schema, and a note."""
    found, schema = dict[str, bool](), dataset.schema
    if (singles := int((dataset.y == 1).sum())) < LEAST_SINGLES:
        return dataset
    is_idle, is_sale = dataset.y == 0, dataset.y > 0
    for column, values in zip(schema.known, dataset.known.T, strict=True):
        for with_zeros in (False, True):
            is_gap = _are_gaps(values, with_zeros)
            strays = (is_idle & ~is_gap).sum() + (is_sale & is_gap).sum()
            if column.categories is None and strays <= STRAY * min(singles, is_idle.sum() - 1):
                found.setdefault(column.name, with_zeros)
    if not found:
        return dataset
    note = (
        f"{listed(list(found))}: there is a value only where {schema.target!r} is above zero, which would "
        "give the sales away. The last value was carried over the other rows."
    )
    schema = replace(schema, reading=replace(schema.reading, carried=found))
    return replace(dataset, schema=schema, notes=(*dataset.notes, note))


def carried_known(dataset: Dataset) -> Floats:
    """Its known covariates, with the gaps of those columns filled."""
    if not (carried := dataset.schema.reading.carried):
        return dataset.known
    known, series = dataset.known.copy(), locate_rows(dataset.offsets)[0]
    for column, values in zip(dataset.schema.known, known.T, strict=True):
        if column.name in carried:
            latest = latest_finite(np.where(_are_gaps(values, carried[column.name]), np.nan, values))
            values[:] = np.where(latest >= dataset.offsets[series], values[latest], np.nan)
    return known


def _are_gaps(values: Floats, with_zeros: bool) -> Bools:
    return np.isnan(values) | (values == 0) & with_zeros
