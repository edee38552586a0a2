"""What has already happened in a calendar period that a total runs over."""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.data.dataset import Dataset
from daphne.data.panels import select_series
from daphne.errors import DataError, warn
from daphne.faults.findings import Kind, is_unreal
from daphne.panel.origins import last_origins
from daphne.panel.ragged import locate_rows
from daphne.serving.guard import audited
from daphne.serving.state import ModelState
from daphne.serving.tables import name_series


def observed_part(state: ModelState, dataset: Dataset, series: Ints, periods: int) -> Floats:
    """The sum of each series' last `periods`. A missing value counts as the mean of the others."""
    if not periods:
        return np.zeros(len(series))
    _require_history(state, dataset, series, periods)
    findings, back = audited(state, dataset), np.arange(periods)
    # An item that is yet to be launched has a history only on loan.
    is_real = np.array([dataset.keys[each] not in dataset.borrowed for each in series.tolist()])
    inside = back < (dataset.lengths[series] * is_real)[:, None]
    rows = (last_origins(findings.raw)[series, None] - back) * inside
    # A one-off order is no guide to the future, but it was sold. Only a code is surely no amount.
    kinds, recorded = findings.kinds[rows, 0], findings.raw.y * findings.rescaled.get(0, 1.0)
    values = np.where(inside & (kinds != Kind.CODE), recorded[rows], np.nan)
    if (odd := is_unreal(kinds) & np.isfinite(values)).any():
        warn(
            f"{name_series(dataset, series[odd.any(axis=1)])}: the first total counts past values that look "
            f"like faults, {odd.sum():,} in all, as they were recorded. ignore= has them estimated instead."
        )
    present, sums = np.isfinite(values).sum(axis=1), np.nansum(values, axis=1)
    if (missing := inside.sum(axis=1) - present).any():
        warn(
            f"{name_series(dataset, series[missing > 0])}: the first total lacks {missing.sum():,} of its "
            "past values. Each counts as the mean of the others, or as 0 if there are none."
        )
    return sums + missing * sums / np.maximum(present, 1)


def ended_since(dataset: Dataset, start: int) -> Dataset | None:
    """Those of its `ended` series that added something from the period `start` on."""
    if (ended := dataset.ended) is None or not len(series := np.flatnonzero(sums_since(ended, start))):
        return None
    return select_series(ended, series)


def sums_since(dataset: Dataset, start: int) -> Floats:
    series, position = locate_rows(dataset.offsets)
    counted = np.nan_to_num(dataset.y) * (dataset.starts[series] + position >= start)
    return np.add.reduceat(counted, dataset.offsets[:-1])


def _require_history(state: ModelState, dataset: Dataset, series: Ints, periods: int) -> None:
    ids, stored = state.ids(dataset)[series], state.history
    began = (stored.ends + 1 - state.trained_rows)[ids]
    is_cut = (ids >= 0) & (began < dataset.starts[series]) & (dataset.lengths[series] < periods)
    if len(cut := series[is_cut]):
        start = dataset.schema.calendar.label(int(dataset.ends[cut[0]]) + 1 - periods)
        raise DataError(
            f"{name_series(dataset, cut)}: the first total counts what was observed from {start}, and the "
            "history starts later. Pass history= from that date or before."
        )
