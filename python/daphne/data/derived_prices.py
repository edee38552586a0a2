"""Finds the known columns whose gaps follow the sales, and how to carry each so that it shows none."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.data.carrying import are_gaps, grouped_rows, held_values
from daphne.data.columns.raw import listed
from daphne.data.dataset import Dataset
from daphne.data.schema import MOST_REPEATS, Carrying
from daphne.panel.ragged import locate_rows

# Where so many rows sell a single unit, others must sell none by chance, unlike behind a closed door.
LEAST_SINGLES = 20
PART_SINGLES = 100  # in a part of the data, as many parts are tried
PART_SHARE = 0.25  # of all single sales, since among many series a few fit by chance
STRAY = 0.1  # rows that break the pattern, for each of those
WAVERING, MOST_WAVERING = 4.0, 0.2  # times the median move between two sales; a share
# A price wavers too if this share of the sales have an odd one. It then does by a large such, with a margin.
ODD_SHARE, ODD_QUANTILE, ODD_MARGIN = 0.05, 0.9, 1.5
TELLING_SHARE = 0.01  # of the sales may show by a small change that counts
LEAST_SWITCHES, LEAST_CUT = 10, 0.03  # a flag sets the price if it moves it so often, by this share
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
            carried.setdefault(column.name, Carrying())
    if found := [name for name in carried if name not in (*reading.carried, *stated)]:
        notes += (
            f"{listed(found)}: there is a value only where {schema.target!r} is above zero, which would give "
            "the sales away. The last value was carried over the other rows; empty= overrides it.",
        )
    return replace(dataset, schema=replace(schema, reading=replace(reading, carried=carried)), notes=notes)


def _rule(dataset: Dataset, values: Floats, least_singles: int) -> Carrying | None:
    """None unless the column's gaps follow the sales."""
    if (dataset.y == 1).sum() < least_singles:
        return None
    for with_zeros in (False, True) if _is_price(values) else (False,):
        if _follow_the_sales(dataset, is_gap := are_gaps(values, with_zeros), least_singles):
            prices = np.where(~is_gap & (values > 0) & (dataset.y > 0), values, np.nan)
            rule = _with_flag(dataset, prices, Carrying(with_zeros))
            return _with_repeats(dataset, prices, rule._replace(wavering=_wavering(dataset, prices, rule)))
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


def _with_flag(dataset: Dataset, prices: Floats, rule: Carrying) -> Carrying:
    """With the known column that moves the price most by leaving its usual value, if any does.

    A full price that was carried into a promotion would mark the days on which it sold nothing.
    """
    rows, moves = _moves(dataset, prices, rule)
    largest = LEAST_CUT
    for at, values in enumerate(dataset.known.T):
        off = np.median(np.nan_to_num(values, nan=np.inf))
        if not np.isfinite(off) or 2 * (values == off).sum() < len(values):
            continue
        sides = np.diff((np.abs(values[rows] - off) > 0) * 1)
        switches = (sides * moves)[np.isfinite(moves) & (sides != 0)]
        is_other = not np.array_equal(values[rows], prices[rows])
        if is_other and len(switches) >= LEAST_SWITCHES and (cut := abs(np.median(switches))) > largest:
            rule, largest = rule._replace(flag=at, off=float(off)), cut
    return rule


def _wavering(dataset: Dataset, prices: Floats, rule: Carrying) -> float:
    """The share by which an average price moves from sale to sale for no reason; 0 for a list price."""
    moves = _moves(dataset, prices, rule)[1]
    if not len(sizes := np.abs(moves[np.isfinite(moves)])):
        return 0.0
    odd = np.minimum(np.abs(moves[:-1]), np.abs(moves[1:]))[moves[:-1] * moves[1:] < 0]
    reach = ODD_MARGIN * np.quantile(odd, ODD_QUANTILE) if len(odd) > ODD_SHARE * len(sizes) else 0
    return float(min(max(WAVERING * np.median(sizes), reach), MOST_WAVERING))


def _with_repeats(dataset: Dataset, prices: Floats, rule: Carrying) -> Carrying:
    """With the shortest run that seldom comes by chance, as it does where buyers get the same discount."""
    rows, groups = grouped_rows(dataset, rule)
    for repeats in range(rule.repeats, MOST_REPEATS):
        held = held_values(dataset, prices, rule := rule._replace(repeats=repeats), steady=len(rows))[rows]
        changes = np.abs(np.diff(held))
        is_small = (changes > 0) & (changes < rule.wavering * held[:-1]) & (np.diff(groups) == 0)
        if is_small.sum() <= TELLING_SHARE * np.isfinite(prices).sum():
            return rule
    return rule._replace(repeats=MOST_REPEATS)


def _moves(dataset: Dataset, prices: Floats, rule: Carrying) -> tuple[Ints, Floats]:
    """The rows with a price, and in logs the move from each to the next; NaN from one group to another."""
    rows, groups = grouped_rows(dataset, rule)
    rows, groups = (each[np.isfinite(prices[rows])] for each in (rows, groups))
    return rows, np.where(np.diff(groups) == 0, np.diff(np.log(prices[rows])), np.nan)


def _is_price(values: Floats) -> bool:
    """Flags and opening hours mean their zeros."""
    return bool((values % 0.5 > 0).any() or (values > DAY_HOURS).any())
