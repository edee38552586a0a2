"""Known covariates that move in steps, as a price does. A level that moves with one has a cause."""

from collections.abc import Iterator

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import Panel
from daphne.panel.rolling import rolling_max, rolling_mean, rolling_median, shifted

# A step is so many times the median change over so many rows. Stored models depend on these.
STEP_CHANGES, USUAL_CHANGES = 8.0, 9
SETTLING_ROWS = 3  # from a step on, in which the target may take up its new level
BRIEF_SHARE = 0.3  # of the spells between steps, at most, are shorter than a window. A holiday's all are.
# From so many steps on, the level must have moved at them by so many times its usual change.
TELLING_STEPS, TELLING_MOVE = 5, 1.5


def just_stepped(panel: Panel, column: int) -> Floats:
    """1 on the row of a step and the next few, and else 0."""
    return rolling_max(panel, _is_step(panel, column) * 1.0, SETTLING_ROWS)


def stepping_columns(panel: Panel, learned: Bools, window: int) -> Iterator[int]:
    """Those whose steps last, unless the rows `learned` show that the level ignores them."""
    for column in range(len(panel.context.known)):
        changes = _changes(panel, column)[learned]
        changes = changes[np.isfinite(changes)]
        if not len(changes) or changes.max() <= STEP_CHANGES * np.median(changes):
            continue
        steps = np.flatnonzero(_is_step(panel, column) & learned)
        spells = np.diff(steps)[np.diff(panel.series[steps]) == 0]
        lasts = len(steps) > 0 and (spells < window).sum() <= BRIEF_SHARE * len(spells)
        if lasts and (len(steps) < TELLING_STEPS or _moves_at(panel, learned, steps, window)):
            yield column


def _changes(panel: Panel, column: int) -> Floats:
    return np.abs(panel.known[:, column] - shifted(panel, panel.known[:, column], 1))


def _is_step(panel: Panel, column: int) -> Bools:
    changes = _changes(panel, column)
    return changes > STEP_CHANGES * rolling_median(panel, changes, USUAL_CHANGES)


def _moves_at(panel: Panel, learned: Bools, steps: Ints, window: int) -> bool:
    level = rolling_mean(panel, np.where(learned, panel.y, np.nan), window)
    before = shifted(panel, level, window)
    with np.errstate(invalid="ignore"):
        moves = np.abs(level - before) / (np.abs(level) + np.abs(before))
    ends = np.minimum(steps + window - 1, panel.offsets[panel.series[steps] + 1] - 1)
    at_steps, anywhere = (each[np.isfinite(each)] for each in (moves[ends], moves[learned]))
    return bool(len(at_steps) and at_steps.mean() > TELLING_MOVE * np.median(anywhere))
