"""The width of an error where the recent ones cannot size it, as after a long gap or in a first heat wave."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.faults.ranges import known_ranges
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.origins import rows_past_last_origin
from daphne.serving.distribution.outlook import Outlook, long_window

# So many cycles of changes tell a width, or so many changes if that is more. Stored models depend on them.
TELLING_CYCLES, TELLING_CHANGES = 3, 14
RESTART_SHARE = 0.08  # of a move from a standstill, as when an off-season ends
NEW_LEVEL_DEVIATIONS, DISSENT = 1.5, 1.5
NAMED_DAY_SHARE = 0.2  # of the forecast's move on such a day, or of what is left
BEYOND = 1.5  # of the forecast's move, for each range's width that a covariate lies beyond it
MOST_BEYOND = 0.5  # widths
TURNS = 0.1  # the least share of a covariate's changes that go against its trend
WIDEST = 0.99  # the quantile of the widths that counts towards their mean


@dataclass(frozen=True)
class Blind:
    widths: Floats  # (horizon,) in a series' scale from training
    scale_share: float  # of the forecast's size, which stands in where a series is new or has grown
    ranges: Floats  # (known covariates, 2) the least and the greatest; zeros for a category or a trend

    @classmethod
    def fit(cls, outlook: Outlook, widths: Floats, scored: Ints) -> Self:
        """From the `widths` that the `outlook` had for the rows `scored`, with its recent values in view."""
        size, is_scaled = _size(outlook), outlook.scales > 0
        shares = (outlook.scales / np.where(size > 0, size, np.inf))[is_scaled]
        relative = widths / np.where(is_scaled, outlook.scales, outlook.base)[:, None]
        means = np.minimum(relative, np.quantile(relative, WIDEST)).mean(axis=0)
        seen = rows_past_last_origin(outlook.panel, scored) <= 0
        ranges = np.nan_to_num(known_ranges(outlook.panel, seen & outlook.panel.observed))
        for at, values in enumerate(outlook.panel.known.T):
            # A year or an index leaves its range as a matter of course.
            steps = np.diff(values)[seen[1:] & (outlook.panel.position[1:] > 0)]
            ranges[at] *= min((steps > 0).sum(), (steps < 0).sum()) > TURNS * (abs(steps) > 0).sum()
        return cls(means, float(np.median(shares)) if len(shares) else 0.0, ranges)

    def least_deviation(self, outlook: Outlook) -> Floats:
        """What the errors' standard deviation must allow for, though calibration may never have met it."""
        context = outlook.panel.context
        deviation = np.maximum(DISSENT * outlook.disagreement, self._extrapolation(outlook))
        deviation = np.maximum(deviation, _on_named_days(outlook))
        if context.seasons and 0 < (context.period_seconds or 0) < DAY_SECONDS:
            # A new level is followed only after hours. Until then the 95% band must reach it.
            return np.maximum(deviation, np.abs(outlook.to_new_level) / NEW_LEVEL_DEVIATIONS)
        return deviation

    def _extrapolation(self, outlook: Outlook) -> Floats:
        """Beyond its range, a known covariate may do much more than the members let it."""
        panel, beyond = outlook.panel, np.zeros(outlook.yhat.shape)
        rows = outlook.origins[:, None] + panel.context.leads
        for values, (low, high) in zip(panel.known.T, self.ranges, strict=True):
            if high > low:
                beyond = np.fmax(beyond, np.maximum(low - values[rows], values[rows] - high) / (high - low))
        return BEYOND * np.minimum(beyond, MOST_BEYOND) * np.abs(outlook.move) if beyond.any() else beyond

    def mixed(self, outlook: Outlook, widths: Floats) -> Floats:
        """`widths`, drawn towards these as far as each origin's recent changes are missing."""
        panel, window = outlook.panel, long_window(outlook.panel.context)
        wanted = min(max(TELLING_CYCLES * panel.context.season, TELLING_CHANGES), window / 4)
        lacking = np.maximum(1 - outlook.changes_seen / wanted, 0) * (
            panel.position[outlook.origins] >= window
        )
        widths = np.maximum(widths, RESTART_SHARE * outlook.restart)
        if not lacking.any():
            return widths
        usual = np.fmax(outlook.scales, self.scale_share * _size(outlook))[:, None] * self.widths
        return np.where(usual > 0, usual ** lacking[:, None] * widths ** (1 - lacking[:, None]), widths)


def _on_named_days(outlook: Outlook) -> Floats | float:
    """A holiday or an event has been seen only a few times, so the size of its effect is unsure."""
    panel, named = outlook.panel, outlook.panel.context.named_days
    if not named or not 0 < (panel.context.period_seconds or 0) <= DAY_SECONDS:
        return 0.0
    days = panel.clock[outlook.origins[:, None] + panel.context.leads] // DAY_SECONDS
    if not (is_named := np.isin(days, np.append(named.dates("public"), named.dates("event")))).any():
        return 0.0
    return NAMED_DAY_SHARE * is_named * np.minimum(np.abs(outlook.move), np.abs(outlook.yhat))


def _size(outlook: Outlook) -> Floats:
    return np.abs(outlook.yhat).mean(axis=1)
