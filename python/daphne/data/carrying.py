"""Known columns that have a value only where something was sold, as revenue over units does.

Their gaps would tell a model which rows sell, and no plan has them. So the last value stands in.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from daphne import _core
from daphne.arrays import Bools, Floats, Ints
from daphne.data.columns.raw import listed
from daphne.data.dataset import Dataset
from daphne.panel.ragged import locate_rows

# Where so many rows sell a single unit, others must sell none by chance, unlike behind a closed door.
LEAST_SINGLES = 20
PART_SINGLES = 100  # in a part of the data, as many parts are tried
PART_SHARE = 0.25  # of all single sales, since among many series a few fit by chance
STRAY = 0.1  # rows that break the pattern, for each of those
WAVERING, MOST_WAVERING = 4.0, 0.2  # times the median move between two sales; a share
DAY_HOURS = 24


def with_found_carried(dataset: Dataset, stated: Collection[str] = ()) -> Dataset:
    """With further such columns named in its schema, and a note. Those `stated` need no proof."""
    schema, reading = dataset.schema, dataset.schema.reading
    carried, notes = dict(reading.carried), dataset.notes
    for column, values in zip(schema.known, dataset.known.T, strict=True):
        is_settled = column.name in (*reading.marks, *reading.carried, *reading.unfilled)
        if column.categories is None and not is_settled:
            rule = _rule(dataset, values, LEAST_SINGLES)
            if rule := rule or (_rule(dataset, values, 0) if column.name in stated else None):
                carried[column.name] = rule
        if column.name in stated:
            carried.setdefault(column.name, [0.0, 0.0])
    if found := [name for name in carried if name not in (*reading.carried, *stated)]:
        notes += (
            f"{listed(found)}: there is a value only where {schema.target!r} is above zero, which would give "
            "the sales away. The last value was carried over the other rows; empty= overrides it.",
        )
    return replace(dataset, schema=replace(schema, reading=replace(reading, carried=carried)), notes=notes)


def carried_known(dataset: Dataset) -> Floats:
    """Its known covariates, with the gaps of those columns filled.

    Any change would show a sale, so a small one counts only once it is repeated, as a list price is.
    """
    if not (carried := dataset.schema.reading.carried):
        return dataset.known
    known = dataset.known.copy()
    for column, values in zip(dataset.schema.known, known.T, strict=True):
        if column.name in carried:
            with_zeros, wavering = carried[column.name]
            values[_are_gaps(values, bool(with_zeros))] = np.nan
            for own in np.split(values, dataset.offsets[1:-1]):
                own[:] = _core.held_values(own.astype(np.float64), wavering)
    return known


def _rule(dataset: Dataset, values: Floats, least_singles: int) -> list[float] | None:
    """The column's entry in `Reading.carried`, if its gaps follow the sales."""
    if (dataset.y == 1).sum() < least_singles:
        return None
    for with_zeros in (False, True) if _is_price(values) else (False,):
        if _follow_the_sales(dataset, is_gap := _are_gaps(values, with_zeros), least_singles):
            return [float(with_zeros), _wavering(values, is_gap, dataset.offsets)]
    return None


def _follow_the_sales(dataset: Dataset, is_gap: Bools, least_singles: int) -> bool:
    """Whether the gaps are just the rows with no sale: in all, up to or from some date, or in some series."""
    is_idle, (series, position) = dataset.y == 0, locate_rows(dataset.offsets)
    if not (is_idle & is_gap).any():
        return False
    marks = dataset.y == 1, is_idle, is_idle & ~is_gap | (dataset.y > 0) & is_gap
    dates = np.unique(dataset.starts[series] + position, return_inverse=True)[1]
    by_date, by_series = (np.array([np.bincount(key, each) for each in marks]) for key in (dates, series))
    some = by_series[:, _is_pattern(by_series, LEAST_SINGLES)].sum(axis=1)
    some *= some[0] >= PART_SHARE * by_series[0].sum()
    parts = np.column_stack([by_date.cumsum(axis=1), by_date[:, ::-1].cumsum(axis=1), some])
    return bool(_is_pattern(by_date.sum(axis=1), least_singles) or _is_pattern(parts, PART_SINGLES).any())


def _is_pattern(counts: Floats | Ints, least: int) -> Bools:
    singles, idle, strays = counts
    return (singles >= least) & (strays <= STRAY * np.minimum(singles, idle - 1))


def _wavering(values: Floats, is_gap: Bools, offsets: Ints) -> float:
    """The share by which an average price moves from sale to sale for no reason; 0 for a list price."""
    rows = np.flatnonzero(~is_gap & (values > 0))
    moves = np.abs(np.diff(np.log(values[rows])))[np.diff(np.searchsorted(offsets, rows, "right")) == 0]
    return min(WAVERING * float(np.median(moves)), MOST_WAVERING) if len(moves) else 0.0


def _is_price(values: Floats) -> bool:
    """Flags and opening hours mean their zeros."""
    return bool((values % 0.5 > 0).any() or (values > DAY_HOURS).any())


def _are_gaps(values: Floats, with_zeros: bool) -> Bools:
    return np.isnan(values) | (values == 0) & with_zeros
