"""Known columns that are filled in only when something is on, such as the name or the size of a promotion."""

import numpy as np

from daphne.arrays import Bools, Ints
from daphne.data.columns.numbers import Values

NO_MARK = "(none)"
MOST_SIZES = 12  # a column with more different numbers may as well be measured now and then


def is_mark(values: Values, series: Ints, has_target: Bools) -> bool:
    """Whether most of a column's cells are empty, in the series that have it, and mean "none".

    The rows are in time order within each series. Those before a first value may predate the column.
    """
    is_filled = ~np.isnan(values.numbers)
    filled = np.flatnonzero(is_filled)
    first = np.full(series.max() + 1, len(series))
    np.minimum.at(first, series[filled], filled)
    judged = is_filled[has_target & (np.arange(len(series)) >= first[series])]
    if not len(judged) or judged.mean() >= 1 / 2:
        return False
    sizes = np.unique(values.numbers[filled])
    return values.labels is not None or (len(sizes) <= MOST_SIZES and 0 not in sizes)


def unmarked_filled(values: Values) -> Values:
    """With zero, or a category of their own, in the empty cells."""
    labels = None if values.labels is None else [*dict.fromkeys([*values.labels, NO_MARK])]
    return Values(np.nan_to_num(values.numbers, nan=labels.index(NO_MARK) if labels else 0), labels)
