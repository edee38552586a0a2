"""The width of an error where the recent values cannot size it: after a long gap, or a standstill."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from daphne.arrays import Floats
from daphne.serving.distribution.outlook import Outlook, long_window

# So many cycles of changes tell a width, or so many changes if that is more. Stored models depend on them.
TELLING_CYCLES, TELLING_CHANGES = 3, 14
RESTART_SHARE = 0.08  # of a move from a standstill, as when an off-season ends
WIDEST = 0.99  # the quantile of the widths that counts towards their mean


@dataclass(frozen=True)
class Blind:
    widths: Floats  # (horizon,) in a series' scale from training
    scale_share: float  # of the forecast's size, which stands in where a series is new or has grown

    @classmethod
    def fit(cls, outlook: Outlook, widths: Floats) -> Self:
        """From the `widths` that the `outlook` had with its recent values in view."""
        size, is_scaled = _size(outlook), outlook.scales > 0
        shares = (outlook.scales / np.where(size > 0, size, np.inf))[is_scaled]
        relative = widths / np.where(is_scaled, outlook.scales, outlook.base)[:, None]
        means = np.minimum(relative, np.quantile(relative, WIDEST)).mean(axis=0)
        return cls(means, float(np.median(shares)) if len(shares) else 0.0)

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


def _size(outlook: Outlook) -> Floats:
    return np.abs(outlook.yhat).mean(axis=1)
