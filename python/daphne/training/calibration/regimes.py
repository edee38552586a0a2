"""Keeps the errors of a launch, or of a series that has yet to sell, from sizing every band."""

from dataclasses import replace

import numpy as np

from daphne.arrays import Floats
from daphne.serving.distribution.outlook import LEAST_BASE, Outlook

YOUNG_CYCLES, YOUNG_SHARE = 1.25, 0.05  # of history at an origin; of the origins
NEW_REGIME = 50.0  # a series whose typical change has grown this many times is no longer the same
OLD_REGIME_ERROR = 5.0  # typical changes


def lacks_seasonal_changes(outlook: Outlook) -> bool:
    """A young series' widths are in steps at first. A growing one's seasonal changes are many times those."""
    season = outlook.panel.context.season
    is_young = outlook.panel.position[outlook.origins] < YOUNG_CYCLES * season
    return bool(season > 1 and is_young.mean() > YOUNG_SHARE)


def within_regimes(outlook: Outlook, truth: Floats) -> Floats:
    """`truth`, drawn near the forecasts from before a launch, and NaN where the history had no size."""
    measured, periods = outlook.by_period or (outlook, np.ones(1))
    measured = measured.unseasonal if lacks_seasonal_changes(outlook) else measured
    base, errors = measured.base[:, None], truth - outlook.yhat
    growth = _last_base(measured, truth)[:, None] / base
    most = np.maximum(np.abs(errors) / growth, OLD_REGIME_ERROR * base * periods)
    truth = np.where(growth > NEW_REGIME, outlook.yhat + errors.clip(-most, most), truth)
    sized = np.where(base > LEAST_BASE, truth, np.nan)
    return sized if np.isfinite(sized).any() else truth


def _last_base(outlook: Outlook, truth: Floats) -> Floats:
    """For each origin, the base of its series on the last row that is scored."""
    panel, origins = outlook.panel, outlook.origins
    _, first, series = np.unique(panel.series[origins], return_index=True, return_inverse=True)
    ends = origins[first]
    np.maximum.at(ends, series, origins + (np.isfinite(truth) * panel.context.leads).max(axis=1))
    return replace(outlook, origins=ends, scales=outlook.scales[first]).base[series]
