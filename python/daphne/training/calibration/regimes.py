"""Keeps the errors of a launch, or of a series that is not selling, from sizing every band."""

from dataclasses import replace

import numpy as np

from daphne.arrays import Floats
from daphne.faults.churn import STOPPED_ROWS
from daphne.panel import Panel
from daphne.panel.origins import count_so_far, count_within
from daphne.serving.distribution.outlook import LEAST_BASE, Outlook, long_window

YOUNG_CYCLES, YOUNG_SHARE = 1.25, 0.05  # of history at an origin; of the origins
NEW_REGIME = 50.0  # a series whose typical change has grown this many times is no longer the same
OLD_REGIME_ERROR = 5.0  # typical changes


def lacks_seasonal_changes(outlook: Outlook) -> bool:
    """A young series' widths are in steps at first. A growing one's seasonal changes are many times those."""
    season = outlook.panel.context.season
    is_young = outlook.panel.position[outlook.origins] < YOUNG_CYCLES * season
    return bool(season > 1 and is_young.mean() > YOUNG_SHARE)


def while_open(outlook: Outlook, truth: Floats) -> Floats:
    """`truth`, or NaN at the zeros of a gate or a stock-out, which are no errors to size a band by."""
    panel = outlook.panel
    is_open = (outlook.ungated.observed == panel.observed)[outlook.origins[:, None] + panel.context.leads]
    return np.where(is_open, truth, np.nan) if np.isfinite(truth[is_open]).any() else truth


def within_regimes(outlook: Outlook, truth: Floats) -> Floats:
    """`truth`, drawn near the forecasts from before a launch."""
    measured, periods = _measured(outlook)
    base, errors = measured.base[:, None], truth - outlook.yhat
    growth = _last_base(measured, truth)[:, None] / base
    most = np.maximum(np.abs(errors) / growth, OLD_REGIME_ERROR * base * periods)
    return np.where(growth > NEW_REGIME, outlook.yhat + errors.clip(-most, most), truth)


def once_sold(outlook: Outlook, truth: Floats) -> Floats:
    """`truth`, or NaN where the history gave a width nothing to go by. Its errors are nil, or vast."""
    has_size = count_so_far(outlook.panel, np.abs(outlook.panel.y) > 0)[outlook.origins] > 0
    has_size &= _measured(outlook)[0].base > LEAST_BASE
    is_comeback = outlook.has_stopped[:, None] & (truth != 0)
    sized = np.where(has_size[:, None] & ~is_comeback, truth, np.nan)
    return sized if np.isfinite(sized).any() else truth


def without_false_stops(outlook: Outlook, truth: Floats, revised: Panel | None) -> Floats:
    """`truth`, or NaN from the origins that followed zeros which the `revised` rows no longer have."""
    if revised is None:
        return truth
    panel = outlook.panel
    is_withdrawn = panel.observed & (panel.y == 0) & ~revised.observed
    is_misled = count_within(panel, is_withdrawn, outlook.origins, long_window(panel.context)) >= STOPPED_ROWS
    return np.where(is_misled[:, None], np.nan, truth) if np.isfinite(truth[~is_misled]).any() else truth


def _measured(outlook: Outlook) -> tuple[Outlook, Floats]:
    """The outlook whose base is the unit of the widths, and how many times as large a total's errors are."""
    measured, periods = outlook.by_period or (outlook, np.ones(1))
    return measured.unseasonal if lacks_seasonal_changes(outlook) else measured, periods


def _last_base(outlook: Outlook, truth: Floats) -> Floats:
    """For each origin, the base of its series on the last row that is scored."""
    panel, origins = outlook.panel, outlook.origins
    _, first, series = np.unique(panel.series[origins], return_index=True, return_inverse=True)
    ends = origins[first]
    np.maximum.at(ends, series, origins + (np.isfinite(truth) * panel.context.leads).max(axis=1))
    return replace(outlook, origins=ends, scales=outlook.scales[first]).base[series]
