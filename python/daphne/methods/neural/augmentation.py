"""Further training rows for a network: the same patterns at other sizes."""

import numpy as np

from daphne.methods.feature_table import Table

# A small table is copied up to so many rows, so that each of its own is seen at several sizes.
ENOUGH_ROWS, MOST_COPIES = 60_000, 8


def stretched(train: Table, stretch: float, looks: int, rng: np.random.Generator) -> Table:
    """Each row's target and its columns times a log-normal factor, for a fit that draws `looks` rows."""
    copies = int(np.clip(min(looks, ENOUGH_ROWS) // len(train.y), 1, MOST_COPIES))
    factor = np.exp(stretch * rng.standard_normal(copies * len(train.y), np.float32))
    columns = np.tile(train.x.T, copies)
    for feature, column in zip(train.features, columns, strict=True):
        if feature.unit != "other":
            column *= factor
    y, weight, origin, lead = (
        np.tile(each, copies) for each in (train.y, train.weight, train.origin, train.lead)
    )
    # A row's error grows with its size, and should count as much as before.
    weight = weight / factor ** (1 if train.context.aim == "median" else 2)
    return train.replace(x=columns.T, y=y * factor, weight=weight, origin=origin, lead=lead)
