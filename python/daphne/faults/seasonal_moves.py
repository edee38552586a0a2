"""Moves of the level that belong to the year, such as a Christmas lull. They pass, so none is a new level."""

import warnings

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.faults.audit import Audit
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS, WEEKS
from daphne.panel.named_days import CHRISTMAS_BREAK, RUN_UP, days_after_new_year

OLD_WINDOWS = 3  # whose median was last year's old level
SAME_MOVE = 0.5  # of this year's, in logs


def yearly_memory(audit: Audit, context: Context) -> int:
    """The rows before a move that tell whether it came last year too; none for a brief forecast."""
    seconds = context.period_seconds or np.inf
    if seconds > WEEK_SECONDS or not context.heeds_the_year:
        return 0
    week, window = _week_and_window(audit, context)
    return WEEKS * week + (OLD_WINDOWS + 1) * window


def are_seasonal(
    audit: Audit, panel: Panel, values: Floats, rows: Ints, origins: Ints, ratios: Floats
) -> Bools:
    """Marks those of the moves by `ratios`, seen from `rows` to `origins`, that are the year's."""
    began, now = (days_after_new_year(panel.clock[each] // DAY_SECONDS) for each in (rows, origins))
    seconds = panel.context.period_seconds or np.inf
    is_december = (began <= now) & (now <= CHRISTMAS_BREAK[1]) & (seconds <= WEEK_SECONDS)
    is_break = is_december & (ratios < 1) & (began >= CHRISTMAS_BREAK[0])
    if not yearly_memory(audit, panel.context):
        return is_break
    week, window = _week_and_window(audit, panel.context)

    def moves(back: int, slips: list[int]) -> Floats:
        """In logs, from before `rows` to `origins`, so many rows earlier."""
        old_ends = back + window // 2 + window * np.arange(OLD_WINDOWS)
        old = np.nanmedian(_levels(panel, values, rows, old_ends, window), axis=1, keepdims=True)
        return np.log(_levels(panel, values, origins, back + np.array(slips), window) / old)

    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        # Last year's move may have come a week sooner or later.
        earlier, latest = moves(WEEKS * week, [-week, 0, week]), moves(0, [0])
        # A ratio may be net of the season, and a step on a seasonal slope is still a step.
        is_same = (earlier / np.log(ratios)[:, None] > SAME_MOVE) & ~(earlier / latest < SAME_MOVE)
    is_run_up = is_december & (ratios > 1) & (began >= RUN_UP[0]) & (began <= RUN_UP[1])
    return is_same.any(axis=1) | (is_break | is_run_up) & np.isnan(earlier).all(axis=1)


def _levels(panel: Panel, values: Floats, rows: Ints, backs: Ints, window: int) -> Floats:
    """Shape (rows, backs): the means of the windows that end so far before each row."""
    return np.nanmean(panel.lag(values, rows[:, None, None], backs[:, None] + np.arange(window)), axis=2)


def _week_and_window(audit: Audit, context: Context) -> tuple[int, int]:
    week = max(round(audit.open_share * WEEK_SECONDS / (context.period_seconds or np.inf)), 1)
    return week, week if week > 1 else audit.window(context)
