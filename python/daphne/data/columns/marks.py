"""Known columns that are filled in only when something is on, such as the name or the size of a promotion."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.data.columns.numbers import Values

NO_MARK = "(none)"
MOST_SIZES = 12  # a column with more different numbers may as well be measured now and then...
LIFT_DEVIATIONS = 4.0  # ...unless the target is higher beside them, this far beyond chance
SAME_ROWS = 0.9  # the share of the rows that must keep a pattern
SLACK = 0.15  # by which regular waits differ, as months do


def is_mark(values: Values, series: Ints, target: Floats) -> bool:
    """Whether most of a column's cells are empty, in the series that have it, and mean "none".

    The rows are in time order within each series. Those before a first value may predate the column.
    """
    if not len(series):
        return False
    is_filled = ~np.isnan(values.numbers)
    filled = np.flatnonzero(is_filled)
    first = np.full(series.max() + 1, len(series))
    np.minimum.at(first, series[filled], filled)
    is_judged = ~np.isnan(target) & (np.arange(len(series)) >= first[series])
    if not is_judged.any() or is_filled[is_judged].mean() >= 1 / 2:
        return False
    # A price that comes with each sale would give the sales away.
    with_value, without = (target[is_judged & rows] != 0 for rows in (is_filled, ~is_filled))
    if with_value.sum() > SAME_ROWS * len(with_value) and (~without).mean() > SAME_ROWS:
        return False
    sizes = np.unique(values.numbers[filled])
    if len(sizes) == 1 and (values.labels is not None or sizes[0] == 1):
        return True
    waits = np.diff(filled)[np.diff(series[filled]) == 0]
    usual = np.median(waits) if len(waits) else 0
    if usual > 1 and np.mean(np.abs(waits - usual) <= SLACK * usual) > SAME_ROWS:
        return False  # it is written down once a week or a month
    if values.labels is not None or 0 in sizes:
        return values.labels is not None
    return len(sizes) <= MOST_SIZES or _lifts(is_filled[is_judged], series[is_judged], target[is_judged])


def _lifts(is_filled: Bools, series: Ints, target: Floats) -> bool:
    """Whether the target steps up as the cells become filled, and down as they become empty."""
    sides = np.diff(is_filled * 1.0) * (np.diff(series) == 0)
    steps = np.sign(np.diff(target) * sides)
    return bool(steps.sum() > LIFT_DEVIATIONS * np.sqrt(np.abs(steps).sum()))


def unmarked_filled(values: Values) -> Values:
    """With zero, or a category of their own, in the empty cells."""
    labels = None if values.labels is None else [*dict.fromkeys([*values.labels, NO_MARK])]
    return Values(np.nan_to_num(values.numbers, nan=unmarked_code(labels)), labels)


def unmarked_code(labels: Sequence[Any] | None) -> float:
    if labels is None:
        return 0
    return labels.index(NO_MARK) if NO_MARK in labels else np.nan
