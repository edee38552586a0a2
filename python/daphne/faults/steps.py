"""Known covariates that move in steps, as a price does. A level that moves with one may have a cause."""

import warnings
from collections.abc import Iterator

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import Panel
from daphne.panel.origins import last_origins
from daphne.panel.rolling import rolling_max, rolling_median, shifted

# A step is so many times the median change over so many rows. Stored models depend on these.
STEP_CHANGES, USUAL_CHANGES = 8.0, 9
LEAST_STEP = 0.08  # of the covariate, to excuse anything. A new year's number does not.
SETTLING_ROWS = 3  # from a step on, in which the target may take up its new level
SAMPLES = 9  # of a covariate since its step, to tell whether that has lasted
PART_STEP = 0.5  # of the largest step near a new level, to be part of the same move
LEAST_JUMP, JUMPING_SHARE = 0.2, 0.8  # of the target's level; of a column's steps
MOST_EXCUSED = 0.3  # of the rows. A column that steps more often would excuse every fault.


def just_stepped(panel: Panel, column: int) -> Floats:
    """1 on the row of a large step and the next few, and else 0."""
    values = panel.known[:, column]
    changes = np.abs(values - shifted(panel, values, 1))
    least = np.fmax(STEP_CHANGES * rolling_median(panel, changes, USUAL_CHANGES), LEAST_STEP * np.abs(values))
    return rolling_max(panel, (changes > least) * 1.0, SETTLING_ROWS)


def stepping_columns(panel: Panel, learned: Bools) -> Iterator[int]:
    """The quantities that step now and then. Flags and categories have excuses of their own."""
    for at, column in enumerate(panel.context.known):
        values = panel.known[learned, at]
        changes = np.abs(np.diff(values[np.isfinite(values)]))
        if column.categories is not None or not len(changes) or np.isin(np.nan_to_num(values), (0, 1)).all():
            continue
        is_steady = changes.max() > STEP_CHANGES * np.median(changes)
        if is_steady and 0 < just_stepped(panel, at)[learned].mean() < MOST_EXCUSED:
            yield at


def sets_the_level(panel: Panel, column: int, learned: Bools) -> bool:
    """Whether a column keeps moving between its steps, as a counter does, and the target jumps at each.

    Chains then know its effect, and its history cannot be moved as a price's is.
    """
    changes = panel.known[:, column] - shifted(panel, panel.known[:, column], 1)
    stepped = just_stepped(panel, column)
    steps = np.flatnonzero(learned & (stepped > shifted(panel, stepped, 1)))
    levels = rolling_median(panel, np.where(learned & panel.observed, panel.y, np.nan), USUAL_CHANGES)
    later = np.minimum(steps + USUAL_CHANGES - 1, panel.offsets[1:][panel.series[steps]] - 1)
    before, after = levels[steps - 1], levels[later]
    with np.errstate(all="ignore"):
        moves = np.sign(changes[steps]) * (after - before) / np.maximum(np.abs(before), np.abs(after))
    moves = moves[np.isfinite(moves) & learned[later]]
    if len(moves) < 2 or (changes[learned] == 0).mean() > 1 / 2:
        return False
    return bool((moves * np.sign(np.median(moves)) > LEAST_JUMP).mean() >= JUMPING_SHARE)


def at_new_steps(panel: Panel, shifts: Ints, window: int) -> Floats:
    """The known covariates, as though each that stepped with a series' new level had always stood there.

    The target's earlier rows are scaled to the new level, so a chain would otherwise count the step twice.
    `shifts` has each series' first row at its new level, or -1.
    """
    known, series = panel.known, np.flatnonzero(shifts >= 0)
    ends, firsts = last_origins(panel)[series, None], panel.offsets[series, None]
    rows = (shifts[series, None] + np.arange(-2 * window, SETTLING_ROWS)).clip(firsts, ends)
    for at in (at for at, column in enumerate(panel.context.known) if column.categories is None):
        values = panel.known[:, at]
        changes = np.nan_to_num(np.diff(values[rows]))
        # Of a move in several steps, the one nearest to the target's.
        sizes = np.abs(changes[:, window:])
        is_large = sizes >= PART_STEP * sizes.max(axis=1, keepdims=True)
        apart = np.where(is_large, np.abs(rows[:, window + 1 :] - shifts[series, None]), panel.rows)
        place = window + apart.argmin(axis=1, keepdims=True)
        step, size = np.take_along_axis(rows, place + 1, 1), np.take_along_axis(changes, place, 1)[:, 0]
        with warnings.catch_warnings(action="ignore"):
            before = np.nanmedian(values[np.maximum(step - 1 - np.arange(2 * window), firsts)], axis=1)
            after = np.nanmedian(values[step + (ends - step) * np.arange(SAMPLES) // (SAMPLES - 1)], axis=1)
        is_step = np.abs(size) > STEP_CHANGES * np.median(np.abs(changes), axis=1)
        moved = np.flatnonzero(is_step & ((after - before) * np.sign(size) > np.abs(size) / 2))
        known = known.copy() if len(moved) and known is panel.known else known
        for each in moved:
            older = slice(firsts[each, 0], step[each, 0])
            is_factor = min(before[each], after[each]) > 0
            known[older, at] = values[older] * after[each] / before[each] if is_factor else after[each]
    return known
