"""A slump at a moving feast is real if the feast's other years have it too."""

from collections.abc import Iterator

import numpy as np

from daphne.arrays import Bools, Floats
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS
from daphne.panel.feasts import LONGEST_SPELL, days_after_feast, moving_feasts
from daphne.panel.named_days import NamedDays
from daphne.panel.rolling import series_mean

SPELL_WEEKS = LONGEST_SPELL // 7
NEAR_WEEKS = 4  # on each side of a slump, which show the usual level
LOW_SHARE = 0.8  # of the usual level


def weeks_after_feast(panel: Panel, place: int) -> Floats:
    """`place` is the feast's among the named days, to which later years only add."""
    dates = list((panel.context.named_days or NamedDays({})).days.values())[place]
    return np.floor(days_after_feast(panel.clock // DAY_SECONDS, dates) / 7)


def slack_weeks(panel: Panel, learned: Bools, is_slump: Bools) -> Iterator[tuple[int, float]]:
    """Each such feast's place, with each of the weeks that its slumps have covered."""
    named = panel.context.named_days
    if not named or not is_slump.any() or (panel.context.period_seconds or 0) > WEEK_SECONDS:
        return
    slumps = np.cumsum(np.diff(is_slump, prepend=False))
    for key in moving_feasts(named):
        weeks = weeks_after_feast(panel, place := list(named.days).index(key))
        covered = weeks[np.isin(slumps, slumps[is_slump & np.isin(weeks, (-1, 0))])]
        if not len(covered):
            continue
        first, last = np.quantile(covered, (0.05, 0.95), method="nearest")
        if first < -SPELL_WEEKS or last >= SPELL_WEEKS:
            continue
        distance = np.maximum(first - weeks, weeks - last)
        inside, beside = (
            series_mean(panel, np.where(learned & panel.observed & ~is_slump & rows, panel.y, np.nan))
            for rows in (distance <= 0, (distance > 0) & (distance <= NEAR_WEEKS))
        )
        is_told = (np.bincount(panel.series, is_slump) > 0) & np.isfinite(inside) & (beside > 0)
        if is_told.any() and np.median(inside[is_told] / beside[is_told]) < LOW_SHARE:
            yield from ((place, float(week)) for week in np.arange(first, last + 1))
