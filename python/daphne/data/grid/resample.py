"""Several rows of a period to one value, where the period is complete enough."""

from dataclasses import replace

import numpy as np
import pandas as pd

from daphne.arrays import Bools, Floats, Ints
from daphne.data.columns.raw import counted
from daphne.data.grid.rows import SortedRows, changes, combine
from daphne.data.schema import Resampling, Schema
from daphne.data.time.calendar import Calendar

TOTALS = ("sum", "count")
SCALED = "\0scaled"  # beside the columns: 1 where the target's sum was scaled up
WHOLE = 0.99  # of its readings, with which a sum is taken as it comes
PROFILE_PERIODS = 3  # whole ones, before their shape is trusted
RECENT_PERIODS = 7  # in which a sum that was made up deserves a warning


def resample(
    rows: SortedRows, schema: Schema, plan: Resampling, is_future: Bools
) -> tuple[SortedRows, Bools]:
    """One row per period, and which of them are unfinished because their series stops inside them.

    The rows that `is_future` marks hold a plan, and so finish no period.
    """
    calendar, source = schema.calendar, plan.source
    fine = source.locate(rows.times) if source else rows.times
    ticks = source.ticks(fine) if source else rows.times
    placed = replace(rows, times=calendar.locate(ticks))
    heads = placed.heads()
    several = len(rows) > len(rows.keys) or schema.target not in rows.values
    if source and several and heads.all() and np.array_equal(calendar.ticks(placed.times), rows.times):
        # New data that comes in whole periods already.
        return replace(placed, values=rows.values | {SCALED: np.zeros(len(rows))}), ~heads
    result = placed.take(heads)
    result.values = {name: combine(numbers, heads, plan.rules[name]) for name, numbers in rows.values.items()}
    zero = schema.absent == "zero"
    firsts = changes(rows.series)
    reached = np.maximum.reduceat(np.where(is_future, ticks.min(), ticks), np.flatnonzero(firsts))
    # Where a series has rows only for its sales, the table's last row shows how far the data goes.
    if zero or plan.keep_repeats:
        reached[:] = reached.max()
    latest = reached[np.cumsum(firsts)[heads] - 1]
    last = (result.times == calendar.locate(latest)) & ~is_future[heads]
    if source is None:
        return result, last & bool(plan.slack) & (latest + (plan.slack or 0) < calendar.endings(result.times))
    begin, end = _fine_range(calendar, source, result.times)
    unfinished = last & (source.locate(latest) + 1 < end)
    group, expected = np.cumsum(heads) - 1, np.maximum(end - begin, 1)
    for name, numbers in rows.values.items():
        present = _readings(group, fine, ~np.isnan(numbers), len(result))
        covered = present
        if (zero or plan.is_log) and name == schema.target:
            covered = expected - _readings(group, fine, np.ones(len(rows), dtype=bool), len(result)) + present
            covered = covered - np.maximum(fine.min() - begin, 0)
            if plan.rules[name] == "mean":
                result.values[name] = result.values[name] * present / np.maximum(covered, 1)
        coverage = np.minimum(covered / expected, 1)
        scaled = (coverage < WHOLE) & (present > 0) & (plan.whole_sums and plan.rules[name] == "sum")
        # A series needs one observation at least.
        scaled &= (np.bincount(result.series, coverage >= WHOLE) > 0)[result.series]
        if scaled.any():
            share = coverage
            if calendar.kind == "fixed":
                share = _usual_share(rows.series, group, fine - begin[group], numbers, coverage, expected)
            result.values[name] = result.values[name] / np.where(scaled, share, 1)
        if name == schema.target:
            result.values[SCALED] = scaled.astype(float)
        result.values[name] = _complete(result, name, coverage, plan, schema, unfinished)
    return result, unfinished


def whole_share(rows: SortedRows, name: str, calendar: Calendar, source: Calendar) -> float:
    """The share of the periods, each series' first and last aside, that have their readings of `name`."""
    rows = replace(rows, values={}).take(~np.isnan(rows.values[name]))
    fine = source.locate(rows.times)
    placed = replace(rows, times=calendar.locate(source.ticks(fine)))
    heads = placed.heads()
    begin, end = _fine_range(calendar, source, placed.times[heads])
    present = _readings(np.cumsum(heads) - 1, fine, np.ones(len(rows), dtype=bool), len(begin))
    firsts = changes(rows.series[heads])
    inner = ~firsts & ~np.roll(firsts, -1)
    return float(np.mean((present >= WHOLE * (end - begin))[inner])) if inner.any() else 1.0


def _usual_share(
    series: Ints, group: Ints, slot: Ints, numbers: Floats, coverage: Floats, expected: Ints
) -> Floats:
    """The share of each period's total that its readings stand for: five night hours are worth little.

    It is learned from the series' earlier whole periods alone. Where they cannot tell, it is the coverage.
    """
    alike = expected == np.median(expected)
    valid = ~np.isnan(numbers) & alike[group]
    series, group, slot, numbers = series[valid], group[valid], slot[valid], numbers[valid]
    firsts = changes(group) | changes(slot)
    whole = (coverage == 1)[group]
    totals = np.bincount(group, np.abs(numbers), len(coverage))[group]
    parts = (
        pd.DataFrame({"own": np.abs(numbers), "total": totals * firsts, "periods": firsts * 1.0})
        * whole[:, None]
    )
    own, total, periods = parts.groupby(series * expected.max() + slot).cumsum().to_numpy().T
    shares = np.where((periods >= PROFILE_PERIODS) & (total > 0), own / np.where(total > 0, total, 1), np.nan)
    share = np.bincount(group[firsts], shares[firsts], len(coverage))
    return np.where((coverage < 1) & (share > coverage / 2), np.minimum(share, 1), coverage)


def _fine_range(calendar: Calendar, source: Calendar, periods: Ints) -> tuple[Ints, Ints]:
    """The first source period in each period, and the first after it."""

    def first_from(ticks: Ints) -> Ints:
        found = source.locate(ticks)
        return found + (source.ticks(found) < ticks)

    return first_from(calendar.beginnings(periods)), first_from(calendar.endings(periods))


def _readings(group: Ints, fine: Ints, valid: Bools, groups: int) -> Ints:
    """How many distinct source periods of each group have a value."""
    group = group[valid]
    return np.bincount(group[changes(group) | changes(fine[valid])], minlength=groups)


def _complete(
    rows: SortedRows, name: str, coverage: Floats, plan: Resampling, schema: Schema, unfinished: Bools
) -> Floats:
    numbers = rows.values[name]
    thin = (coverage < plan.min_coverage - 1e-9) & ~np.isnan(numbers)
    partial = ~thin & (coverage < WHOLE) & ~np.isnan(numbers) & (plan.rules[name] in TOTALS)
    partial &= ~unfinished
    if name == schema.target and thin.any():
        rows.note(
            f"{name!r} is missing in {counted(int(thin.sum()), 'period')} with under "
            f"{plan.min_coverage:.0%} of the readings (see min_coverage=). "
            "If absent rows mean zero, pass absent='zero'."
        )
    if name == schema.target and partial.any():
        scaled = rows.values[SCALED][partial].any()
        recent = partial & (rows.times > rows.times.max() - RECENT_PERIODS)
        (rows.table.tell if recent.any() else rows.note)(
            f"The total of {name!r} lacks some readings in {counted(int(partial.sum()), 'period')}"
            f"{', so it was scaled up for them and is not scored' if scaled else ''}. "
            "min_coverage=1 leaves such periods out."
        )
    return np.where(thin, np.nan, numbers)
