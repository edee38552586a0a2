"""Finds the known columns whose gaps follow the sales, and how to carry each so that it shows none."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.data.carrying import are_gaps, grouped_rows, held_values
from daphne.data.dataset import Dataset
from daphne.data.schema import MOST_REPEATS, Carrying
from daphne.panel.ragged import locate_rows

# Where so many rows sell a single unit, others must sell none by chance, unlike behind a closed door.
LEAST_SINGLES = 20
PART_SINGLES = 100  # in a part of the data, as many parts are tried
PART_SHARE = 0.25  # of all single sales, since among many series a few fit by chance
STRAY = 0.1  # rows that break the pattern, for each of those
WAVERING, MOST_WAVERING = 4.0, 0.2  # times the median move between two sales; in logs
# A price wavers too if this share of the sales have an odd one. It then does by a large such, with a margin.
ODD_SHARE, ODD_QUANTILE, ODD_MARGIN = 0.01, 0.99, 1.25
DEEPEST_DISCOUNT = 0.75  # in logs, as the wavering is; just over half the price
MULTIBUY_UNITS, STRAY_SINGLES = 4, 0.05
RESPONSE_DEVIATIONS = 3.0
LEAST_TOLD = 0.005  # a smaller wavering is worth no word
TELLING_SHARE = 0.01  # of the sales may show by a small change that counts
LEAST_SWITCHES, LEAST_CUT = 10, 0.03  # a flag sets the price if it moves it so often, by this share
DAY_HOURS = 24


def with_found_carried(dataset: Dataset, stated: Collection[str] = ()) -> Dataset:
    """With further such columns named in its schema, and notes. Those `stated` need no proof."""
    schema, reading, found = dataset.schema, dataset.schema.reading, dict[str, Carrying]()
    is_telling = (dataset.y == 1).sum() >= LEAST_SINGLES
    for column, values in zip(schema.known, dataset.known.T, strict=True):
        if column.categories is not None or column.name in (
            *reading.marks,
            *reading.carried,
            *reading.unfilled,
        ):
            continue
        kinds = (False, True) if (is_telling or column.name in stated) and _is_price(values) else (False,)
        fitting = (
            each for each in kinds if is_telling and _follow_the_sales(dataset, are_gaps(values, each))
        )
        with_zeros = next(fitting, kinds[-1] if column.name in stated else None)
        if with_zeros is not None:
            found[column.name] = _rule(dataset, values, with_zeros)
    notes = [_note(name, rule, schema.target) for name, rule in found.items()]
    schema = replace(schema, reading=replace(reading, carried=reading.carried | found))
    return replace(dataset, schema=schema, notes=(*dataset.notes, *notes))


def _note(name: str, rule: Carrying, target: str) -> str:
    note = (
        f"{name!r}: there is a value only where {target!r} is above zero, which would give the sales away. "
        "The last value was carried over the other rows; empty= overrides it."
    )
    if (cut := -np.expm1(-rule.wavering)) >= LEAST_TOLD:
        note += f" A change of under {cut:.0%} counts once it has held for {rule.repeats} periods."
    return note + " A price that is given on every row would be safer."


def _rule(dataset: Dataset, values: Floats, with_zeros: bool) -> Carrying:
    prices = np.where((values > 0) & (dataset.y > 0), values, np.nan)
    rule = _with_flag(dataset, prices, Carrying(follows_sales=True, with_zeros=with_zeros))
    rows, moves = _moves(dataset, prices, rule)
    if not len(sizes := np.abs(moves[np.isfinite(moves)])):
        return rule
    wavering = min(WAVERING * float(np.median(sizes)), MOST_WAVERING)
    odd = np.minimum(np.abs(moves[:-1]), np.abs(moves[1:]))[moves[:-1] * moves[1:] < 0]
    for most in (DEEPEST_DISCOUNT, MOST_WAVERING):
        if not _sales_respond(dataset.y[rows], np.where(np.abs(moves) < most, moves, 0)):
            if len(odd := odd[odd < most]) > ODD_SHARE * len(sizes):
                wavering = max(wavering, min(ODD_MARGIN * float(np.quantile(odd, ODD_QUANTILE)), most))
            return _with_repeats(dataset, prices, rule._replace(wavering=wavering))
    return rule._replace(wavering=wavering)


def _sales_respond(sales: Floats, moves: Floats) -> bool:
    """Whether cuts sell more, as promotions do.

    A buyer's discount is as likely in a large sale. A multibuy offer comes with a few units, but never one.
    """
    cut, raised = sales[1:][moves < 0], sales[1:][moves > 0]
    if (singles := (raised == 1).sum()) >= LEAST_SINGLES and (cut == 1).sum() < STRAY_SINGLES * singles:
        return not len(cut) or bool(np.median(cut) > MULTIBUY_UNITS)
    products = np.diff(np.log(sales)) * moves
    return bool(products.sum() < -RESPONSE_DEVIATIONS * np.sqrt((products**2).sum()))


def _follow_the_sales(dataset: Dataset, is_gap: Bools) -> bool:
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
    return bool(_is_pattern(by_date.sum(axis=1), LEAST_SINGLES) or _is_pattern(parts, PART_SINGLES).any())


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


def _with_repeats(dataset: Dataset, prices: Floats, rule: Carrying) -> Carrying:
    """With the shortest run that seldom comes by chance, as it does where buyers get the same discount."""
    rows, groups = grouped_rows(dataset, rule)
    for repeats in range(rule.repeats, MOST_REPEATS):
        held = held_values(dataset, prices, rule := rule._replace(repeats=repeats))[rows]
        changes = np.abs(np.diff(np.log(held)))
        is_small = (changes > 0) & (changes < rule.wavering) & (np.diff(groups) == 0)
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
