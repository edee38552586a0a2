"""From forecasts and their errors to `Bands`."""

from dataclasses import replace

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.data.dataset import Dataset
from daphne.panel.rolling import shifted
from daphne.serving.distribution.bands import Bands
from daphne.serving.distribution.groups import distinct_groupings
from daphne.serving.distribution.outlook import Outlook
from daphne.task.levels import Levels
from daphne.training.calibration.counts import fit_counts
from daphne.training.calibration.dependence import fit_dependence
from daphne.training.calibration.following import fit_following
from daphne.training.calibration.regimes import once_sold, while_open, within_regimes
from daphne.training.calibration.widths import fit_widths

MAX_GROUPINGS = 8


def fit_bands(
    outlook: Outlook,
    truth: Floats,
    groups: Ints,
    bounds: tuple[float, float],
    lookbacks: tuple[int, ...],
    modelled: float,
    has_payments: bool,
) -> Bands:
    """`truth` has the shape of the forecasts, and `groups` comes from `error_groups`.

    `modelled` is the weight of the members whose quantiles come from a model of the series. The leaps of
    payments would pass for noise, and make the other days' bands rise and fall with them.
    """
    panel, outlook = outlook.panel, replace(outlook, scales=_scales_so_far(outlook))
    truth = within_regimes(outlook, while_open(outlook, truth))
    sized = once_sold(outlook, truth)
    bands = fit_widths(outlook, sized, modelled, skips_lumps=has_payments)
    bands = replace(bands, counts=fit_counts(outlook, truth, bands, bounds))
    marginals, dates = bands.marginals(outlook, bounds), panel.period[outlook.origins]
    dependence = fit_dependence(marginals, sized, dates, groups, bands.errors or 0, panel.context)
    return replace(bands, dependence=dependence, following=fit_following(outlook, sized, bands, lookbacks))


def error_groups(dataset: Dataset, levels: Levels) -> Ints:
    """Shape (series, groupings): the groups whose series may err together, such as a shop's."""
    schema, count = dataset.schema, len(dataset.keys)
    columns = [*schema.series, *(column.name for column in schema.static if column.categories is not None)]
    groupings = distinct_groupings(dataset, [*levels, *((name,) for name in columns)])
    groupings = [codes for codes in groupings if codes.any()][:MAX_GROUPINGS]
    return np.array(groupings, dtype=np.int64).reshape(-1, count).T


def _scales_so_far(outlook: Outlook) -> Floats:
    """A series' scale in training holds the very changes that are to be forecast, and would foretell them."""
    panel, origins = outlook.panel, outlook.origins
    change = np.abs(panel.y - shifted(panel, panel.y, panel.context.season))
    # Sums run over all series, so each is put in its own units first.
    units = np.ones(len(panel.ids))
    units[panel.series[origins]] = outlook.scales
    first, relative = panel.offsets[panel.series[origins]], np.nan_to_num(change / units[panel.series])
    relative[~np.isin(panel.series, panel.series[origins])] = 0
    sums, counts = (np.append(0, np.cumsum(values)) for values in (relative, np.isfinite(change)))
    share = (sums[origins + 1] - sums[first]) / np.maximum(counts[origins + 1] - counts[first], 1)
    return outlook.scales * np.where(share > 1e-6, share, 1)
