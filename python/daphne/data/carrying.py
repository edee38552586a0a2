"""Known columns that have a value only where something was sold, as revenue over units does.

Their gaps would tell a model which rows sell, and no plan has them. So the last value stands in, as it does
where the user asks for that.
"""

import numpy as np

from daphne import _core
from daphne.arrays import Bools, Floats, Ints
from daphne.data.dataset import Dataset
from daphne.data.schema import Carrying
from daphne.panel.ragged import locate_rows


def carried_known(dataset: Dataset) -> Floats:
    """Its known covariates, with the gaps of those columns filled."""
    if not (rules := _rules(dataset)):
        return dataset.known
    known = dataset.known.copy()
    for at, rule in rules.items():
        known[:, at] = held_values(dataset, known[:, at], rule)
        if rule.flag is not None:
            # Until its first sale, a promotion has the usual price.
            known[:, at] = held_values(dataset, known[:, at], Carrying())
    return known


def kept_known(dataset: Dataset, keep: Bools) -> Floats:
    """The known covariates of each series' later rows, of which the first holds what was carried to it."""
    if keep.all() or not (rules := _rules(dataset)):
        return dataset.known[keep]
    known = dataset.known.copy()
    for at, rule in rules.items():
        rows, groups = grouped_rows(dataset, rule)
        rows, groups, given = rows[keep[rows]], groups[keep[rows]], dataset.known[:, at]
        first = last = np.flatnonzero(np.diff(groups, prepend=-1))
        # A run that the cut goes through would come out too short to count.
        goes_on = np.append((np.diff(given[rows]) == 0) & (np.diff(groups) == 0), False)
        for _ in range(rule.repeats - 1):
            last = last + goes_on[last]
        known[rows[first], at] = held_values(dataset, given, rule)[rows[last]]
    return known[keep]


def held_values(dataset: Dataset, values: Floats, rule: Carrying) -> Floats:
    rows, groups = grouped_rows(dataset, rule)
    given = np.where(are_gaps(values, rule.with_zeros), np.nan, values)[rows].astype(np.float64)
    held = np.empty(len(rows))
    held[rows] = _core.held_values(given, groups.astype(np.int64), rule.wavering, rule.repeats)
    return held


def grouped_rows(dataset: Dataset, rule: Carrying) -> tuple[Ints, Ints]:
    """The rows of each series in turn, those with the flag on apart from the others, and their groups."""
    groups = 2 * locate_rows(dataset.offsets)[0]
    if rule.flag is not None:
        groups += np.abs(dataset.known[:, rule.flag] - rule.off) > 0
    rows = np.argsort(groups, kind="stable")
    return rows, groups[rows]


def are_gaps(values: Floats, with_zeros: bool) -> Bools:
    return np.isnan(values) | (values == 0) & with_zeros


def _rules(dataset: Dataset) -> dict[int, Carrying]:
    carried = dataset.schema.reading.carried
    return {at: carried[each.name] for at, each in enumerate(dataset.schema.known) if each.name in carried}
