"""The width of an error where the recent ones cannot size it, as after a long gap or in a first heat wave."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from daphne.arrays import Floats
from daphne.faults.ranges import known_ranges
from daphne.methods.forecast import TAILS
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.origins import rows_past_last_origin
from daphne.serving.distribution.outlook import Outlook, long_window

# So many cycles of changes tell a width, or so many changes if that is more. Stored models depend on them.
TELLING_CYCLES, TELLING_CHANGES = 3, 14
RESTART_SHARE = 0.08  # of a move from a standstill, as when an off-season ends
NEW_LEVEL_DEVIATIONS, DISSENT = 1.5, 1.5
NAMED_DAY_SHARE = 0.2  # of the forecast's move on such a day, or of what is left
# A lift adds this share, where a covariate is this unusual. A named day's error counts as a few such.
LEAST_LIFT, UNUSUAL, PRIOR_LIFTS = 0.3, 0.3, 3
LONGEST_CYCLE = 7  # the same point of a longer one is too old to be ordinary
MOST_LIFT_SHARE = 0.7  # larger misses are all upward, and the band would reach too low
BEYOND = 1.5  # of the forecast's move, for each range's width that a covariate lies beyond it
MOST_BEYOND = 0.5  # widths
TURNS = 0.1  # the least share of a covariate's changes that go against its trend
WIDEST = 0.99  # the quantile of the widths that counts towards their mean


@dataclass(frozen=True)
class Blind:
    widths: Floats  # (horizon,) in a series' scale from training
    scale_share: float  # of the forecast's size, which stands in where a series is new or has grown
    ranges: Floats  # (known covariates, 2) the least and the greatest; zeros for a category or a trend
    lift_share: float = 0.0  # of a promotion's lift, as the standard deviation of its error

    @classmethod
    def fit(cls, outlook: Outlook, widths: Floats, truth: Floats) -> Self:
        """From the `widths` that the `outlook` had, with its recent values in view."""
        targets, is_scored = outlook.origins[:, None] + outlook.panel.context.leads, np.isfinite(truth)
        size, is_scaled = _size(outlook), outlook.scales > 0
        shares = (outlook.scales / np.where(size > 0, size, np.inf))[is_scaled]
        relative = widths / np.where(is_scaled, outlook.scales, outlook.base)[:, None]
        means = np.minimum(relative, np.quantile(relative, WIDEST)).mean(axis=0)
        seen = rows_past_last_origin(outlook.panel, targets[is_scored]) <= 0
        ranges = np.nan_to_num(known_ranges(outlook.panel, seen & outlook.panel.observed))
        for at, values in enumerate(outlook.panel.known.T):
            # A year or an index leaves its range as a matter of course.
            steps = np.diff(values)[seen[1:] & (outlook.panel.position[1:] > 0)]
            ranges[at] *= min((steps > 0).sum(), (steps < 0).sum()) > TURNS * (abs(steps) > 0).sum()
        lifts = _lifts(outlook)
        is_lifted = is_scored & (lifts > 0)
        misses = np.abs(truth - outlook.yhat)[is_lifted] / lifts[is_lifted]
        lift_share = _lift_share(misses, lifts[is_lifted], len(np.unique(targets[is_lifted])))
        return cls(means, float(np.median(shares)) if len(shares) else 0.0, ranges, lift_share)

    def least_deviation(self, outlook: Outlook) -> Floats:
        """What the errors' standard deviation must allow for, though calibration may never have met it."""
        context = outlook.panel.context
        deviation = np.maximum(DISSENT * outlook.disagreement, self._extrapolation(outlook))
        deviation = np.maximum(deviation, _on_named_days(outlook))
        deviation = np.maximum(deviation, self.lift_share * _lifts(outlook))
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


def _lifts(outlook: Outlook) -> Floats:
    """The size of each large rise that an unusual covariate brings in daily or coarser data, or else 0."""
    context = outlook.panel.context
    if not context.known or 0 < (context.period_seconds or 0) < DAY_SECONDS:
        return np.zeros(outlook.yhat.shape)
    ordinary = (outlook if context.season <= LONGEST_CYCLE else outlook.unseasonal).median_at_phase
    lift = np.nan_to_num(np.abs(outlook.yhat) - np.abs(ordinary))
    return lift * (outlook.unusual_covariate > UNUSUAL) * (lift > LEAST_LIFT * np.abs(ordinary))


def _lift_share(misses: Floats, lifts: Floats, rows: int) -> float:
    """`misses` are shares of the `lifts` on so many different rows. A small lift's is mostly plain noise."""
    reach = np.quantile(misses, TAILS[1] - TAILS[0], method="inverted_cdf", weights=lifts) if rows else 0
    seen = float(reach) / NormalDist().inv_cdf(TAILS[1])
    return min((rows * seen + PRIOR_LIFTS * NAMED_DAY_SHARE) / (rows + PRIOR_LIFTS), MOST_LIFT_SHARE)


def _size(outlook: Outlook) -> Floats:
    return np.abs(outlook.yhat).mean(axis=1)
