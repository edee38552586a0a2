"""The upper series of a hierarchy, summed from the bottom ones."""

from dataclasses import replace

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import Context, Panel
from daphne.panel.origins import last_origins
from daphne.panel.ragged import locate_rows, offsets_of
from daphne.panel.rolling import or_else, rolling_last, rolling_mean, shifted

FILL_CYCLES = 4
FILL_ROWS = 28
LEAST_OBSERVED = 0.5  # of a sum's series; with fewer it is missing


def sum_memory(context: Context) -> int:
    return max(FILL_CYCLES * context.season, FILL_ROWS + context.reach * bool(context.known))


def summed_panel(panel: Panel, groups: Ints) -> Panel:
    """A series per group, with the group's number as its id. `groups` is (training series, levels).

    A series adds nothing before its first row or after its last, and a new series nothing at all. Where it
    lacks a value, its last one at that point of the season stands in. Known covariates are averaged,
    weighted by the series' sizes.
    """
    panel = panel if (panel.ids >= 0).all() else panel.take(panel.ids[panel.series] >= 0)
    context, season = panel.context, panel.context.season
    ids, member = np.unique(groups[panel.ids], return_inverse=True)
    member = member.reshape(len(panel.ids), -1)
    starts, ends = np.full(len(ids), np.iinfo(np.int64).max), np.full(len(ids), np.iinfo(np.int64).min)
    np.minimum.at(starts, member, panel.period[panel.offsets[:-1], None])
    np.maximum.at(ends, member, panel.period[panel.offsets[1:, None] - 1])
    offsets = offsets_of(ends + 1 - starts)
    rows = [(offsets[:-1] - starts)[level][panel.series] + panel.period for level in member.T]

    def summed(values: Floats | Bools) -> Floats:
        return np.sum([np.bincount(each, values, offsets[-1]) for each in rows], axis=0)

    def averaged(values: Floats) -> Floats:
        counts = summed(np.isfinite(values))
        return summed(np.nan_to_num(values)) / np.where(counts > 0, counts, np.nan)

    def lately(values: Floats) -> Floats:
        """From rows that every origin which forecasts this one has seen."""
        return shifted(panel, rolling_mean(panel, values, FILL_ROWS), context.reach)

    def by_size(values: Floats) -> Floats:
        # Prices differ in level and act by shares, so a dear item's price must not count for more.
        unit = np.where(lately(1.0 * (values <= 0)) == 0, lately(values), 1)
        weights = or_else(lately(np.abs(panel.y)) / unit, 0) * np.isfinite(values)
        total = summed(weights)
        means = summed(weights * np.nan_to_num(values)) / np.where(total > 0, total, np.nan)
        return or_else(means, averaged(values))

    in_history = np.arange(panel.rows) <= last_origins(panel)[panel.series]
    filled = or_else(
        rolling_last(panel, panel.y, FILL_CYCLES, season), rolling_last(panel, panel.y, FILL_ROWS)
    )
    observed = summed(np.isfinite(panel.y)) >= np.maximum(LEAST_OBSERVED * summed(in_history), 1)
    known = np.empty((offsets[-1], len(context.known)))
    for at, (column, values) in enumerate(zip(context.known, panel.known.T, strict=True)):
        mean = averaged(values)
        differs = averaged(values**2) - mean**2 > 1e-9 * np.maximum(mean**2, 1)
        if differs.any():
            mean[differs] = np.nan if column.categories is not None else by_size(values)[differs]
        known[:, at] = mean
    series, position = locate_rows(offsets)
    period, (periods, first) = starts[series] + position, np.unique(panel.period, return_index=True)
    return Panel(
        context=replace(context, past=(), labels=(), static=()),
        offsets=offsets,
        ids=ids,
        weights=np.ones(len(ids)),
        static=np.empty((len(ids), 0)),
        new_levels=None,
        stalled=None,
        y=np.where(observed, summed(np.nan_to_num(filled) * in_history), np.nan),
        observed=observed,
        past=np.empty((offsets[-1], 0)),
        labels=np.empty((offsets[-1], 0)),
        known=known,
        period=period,
        clock=np.interp(period, periods, panel.clock[first]).astype(np.int64),
    )


def rows_on(panel: Panel, dates: Ints) -> Ints:
    """Shape (dates, series): each series' row in those periods, or -1 outside its history."""
    rows = panel.offsets[:-1] + dates[:, None] - panel.period[panel.offsets[:-1]]
    return np.where((rows >= panel.offsets[:-1]) & (rows <= last_origins(panel)), rows, -1)
