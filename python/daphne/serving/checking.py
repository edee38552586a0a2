"""Compares new rows with what a model forecast for them, and with its holdout."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from daphne.arrays import Bools, Floats, Ints
from daphne.data.frames import long_frame
from daphne.data.grid.anchors import series_times
from daphne.faults.findings import Findings
from daphne.faults.shifts import latest_shifts
from daphne.panel import Panel
from daphne.panel.origins import at_time_of_day, observed_so_far
from daphne.serving.backtesting import guarded_columns
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.guard import audited
from daphne.serving.state import HOLDOUT_SCORES, ModelState
from daphne.serving.updating import with_rows

if TYPE_CHECKING:
    from daphne.data.updating import Merged

OK, DRIFT, UNCHECKED = "ok", "drift", "no new rows"
RECENT_ROWS = 28  # drift is judged on these at least, so that evidence builds up from day to day
USUAL_ROWS = 84  # the last training rows, which show how each series' errors usually behave
MAX_LISTED = 5
DEVIATIONS = {80: 1.28, 99: 4.0}  # at a band's edge; the outer is generous, as it only serves sparse series
SPARSE_ZEROS = 1 / 3  # of the usual rows
BANDS = Wanted(tuple(DEVIATIONS))


def check(state: ModelState, rows: Any, series_in_run: int = 0) -> Any:
    """A row per series of `rows`. `series_in_run` counts those of other shards too."""
    from daphne.serving import drift

    merged = with_rows(state, rows)
    findings = audited(state, state.as_trained(merged.dataset))
    panel = findings.raw
    new, recent, usual, first_new = _stretches(state, merged, panel)
    columns, followed = _forecasts(state, findings, recent | usual, first_new)
    new &= np.isfinite(columns["yhat"])
    # The forecasts soon follow a new level, which would hide the plainest drift of all.
    unmoved: dict[str, Floats] = {
        name: values / np.where(recent, followed, 1) for name, values in columns.items()
    }
    series, errors = merged.named, _standard_errors(state, panel, unmoved, usual)
    scores = error_scores(panel, panel.series[new], panel.y[new], {k: v[new] for k, v in columns.items()})

    count, where = max(series_in_run, len(series), 1), _table_of(panel, recent)[series]
    errors = np.append(errors, np.nan)
    lately, before = errors[where], errors[_table_of(panel, usual)[series]]
    odd = where[drift.anomalous(lately, before, count)]
    odd = odd[new[odd]]
    values = np.bincount(panel.series[new], minlength=len(panel.ids))[series]
    held = np.full(scores.shape, np.nan)
    if state.holdout_scores is not None:
        held[panel.ids >= 0] = state.holdout_scores[panel.ids[panel.ids >= 0]]
    table: dict[str, Any] = {"values": values}
    for at, name in enumerate(HOLDOUT_SCORES):
        table |= {name: scores[series, at], f"holdout-{name}": held[series, at]}
    table["anomalies"] = np.bincount(panel.series[odd], minlength=len(panel.ids))[series]
    table["anomaly-times"] = _listed(merged, panel, odd).reindex(series, fill_value="").to_numpy()
    table["status"] = np.select([values == 0, drift.drifted(lately, before, count)], [UNCHECKED, DRIFT], OK)
    dataset, schema = merged.dataset, merged.dataset.schema
    table = {name + "_" * (name in schema.series): values for name, values in table.items()}
    ends = dataset.ends[series]
    return long_frame(schema, dataset.keys, series, ends, table, polars=dataset.polars)


def error_scores(panel: Panel, series: Ints, y: Floats, columns: dict[str, Floats]) -> Floats:
    """Shape (the panel's series, `HOLDOUT_SCORES`), from forecasts of the observed values `y`."""
    miss, inside = columns["yhat"] - y, (columns["yhat-lo-80"] <= y) & (y <= columns["yhat-hi-80"])
    count, size, absolute, signed, covered = (
        np.bincount(series, each, len(panel.ids)) for each in (None, np.abs(y), np.abs(miss), miss, inside)
    )
    count, size = (np.where(each > 0, each, np.nan) for each in (count, size))
    return np.column_stack([absolute / count, signed / size, covered / count])


def _stretches(state: ModelState, merged: Merged, panel: Panel) -> tuple[Bools, Bools, Bools, Ints]:
    """Marks the new rows, the recent ones and the usual ones. Last comes each series' first new period."""
    dataset, series, context = merged.dataset, panel.series, panel.context
    # A new series has no training rows, so all but its first few can be judged.
    trained_to = np.where(panel.ids >= 0, state.trained_to(panel), dataset.starts + state.predictor.need - 1)
    given = np.zeros(panel.rows, dtype=bool)
    given[(panel.offsets[:-1] - dataset.starts)[merged.series] + merged.periods] = True
    unseen = panel.observed & (panel.period > trained_to[series])
    new = given & unseen & (panel.period > state.trained_to(panel)[series])
    first_new = dataset.ends + 1
    np.minimum.at(first_new, series[new], panel.period[new])
    checked = (first_new <= dataset.ends)[series]
    since = np.minimum(first_new, dataset.ends + 1 - max(RECENT_ROWS, context.horizon))
    recent = checked & unseen & (panel.period >= since[series])
    age = trained_to[series] - panel.period
    usual = checked & panel.observed & (age >= 0) & (age < max(USUAL_ROWS, 2 * context.horizon))
    return new, recent, usual & (panel.position >= state.predictor.need), first_new


def _forecasts(
    state: ModelState, findings: Findings, rows: Bools, first_new: Ints
) -> tuple[dict[str, Floats], Floats]:
    """Columns with a value per row of the panel: each of `rows` is forecast once, in whole horizons.

    One horizon starts at the first new row. Those before it count from the end of training, so that
    yesterday's errors are the same today. Last comes the factor by which each followed a new level.
    """
    panel = findings.raw
    context, series = panel.context, panel.series
    first = panel.period + context.gap + 1
    start = np.where(first >= first_new[series], first_new[series], state.trained_to(panel)[series] + 1)
    issue_at = state.question.get("issue_at")
    possible = at_time_of_day(panel, issue_at) if issue_at else (first - start) % context.horizon == 0
    possible &= (observed_so_far(panel) > 0) & (panel.position < panel.lengths[series] - context.reach)
    origins = np.flatnonzero(possible)
    origins = origins[rows[origins[:, None] + context.leads].any(axis=1)]
    names = ["yhat", *(f"yhat-{side}-{level}" for level in DEVIATIONS for side in ("lo", "hi"))]
    columns = {name: np.full(panel.rows, np.nan) for name in names}
    # Apart, or a blend that adapts would learn from its errors on training rows.
    is_early = panel.period[origins] < state.trained_to(panel)[series[origins]]
    for group in filter(len, (origins[is_early], origins[~is_early])):
        targets = (group[:, None] + context.leads).ravel()
        latest = len(targets) - 1 - np.unique(targets[::-1], return_index=True)[1]
        for name, values in guarded_columns(state, findings, group, BANDS).items():
            columns[name][targets[latest]] = values[latest]
    followed = np.ones(panel.rows)
    if state.audit.repairs and len(origins):
        since, ratios = latest_shifts(state.audit, findings.repaired, origins)
        for lead in context.leads[::-1]:
            followed[origins + lead] = np.where((since >= 0) & (ratios > 0), ratios, 1)
    return columns, followed


def _standard_errors(state: ModelState, panel: Panel, columns: dict[str, Floats], usual: Bools) -> Floats:
    """Errors in standard deviations, as the bands imply them: a skewed band's long side counts in full."""
    y, yhat = panel.y, columns["yhat"]
    # A band can have no width, at a bound or on a constant series.
    is_whole = np.bincount(panel.series, np.nan_to_num(y % 1)) == 0
    deviation = np.where(is_whole[panel.series], 0.5, 1e-6 * np.abs(yhat) + 1e-100)
    for level, deviations in DEVIATIONS.items():
        low, high = columns[f"yhat-lo-{level}"], columns[f"yhat-hi-{level}"]
        room = np.maximum(np.where(y > yhat, high - yhat, yhat - low), (high - low) / 2)
        deviation = np.maximum(deviation, room / deviations)
    # Bands widen after large errors, which would hide the very change that is looked for.
    widest, highest = (
        np.fmax.reduceat(np.where(usual, each, np.nan), panel.offsets[:-1])[panel.series]
        for each in (deviation, np.abs(yhat) + 1e-100)
    )
    deviation = np.fmin(deviation, widest * np.clip(np.abs(yhat) / highest, 1, None))
    # A count cannot come nearer to its forecast than by rounding.
    errors = np.sign(y - yhat) * np.maximum(np.abs(y - yhat) - 0.5 * is_whole[panel.series], 0)
    # Bands close in a spell of zeros, as of days without rain, whose end is no change.
    zeros = np.bincount(panel.series, usual & (y == 0)) / np.bincount(panel.series, usual).clip(1)
    least = np.where((panel.ids >= 0) & (zeros > SPARSE_ZEROS), state.predictor.scales[panel.ids], 0)
    return errors / np.fmax(deviation, least[panel.series])


def _table_of(panel: Panel, marks: Bools) -> Ints:
    """Each series' marked rows side by side, padded with -1."""
    rows = np.flatnonzero(marks)
    series = panel.series[rows]
    place = np.arange(len(rows)) - np.searchsorted(series, series)
    table = np.full((len(panel.ids), place.max(initial=0) + 1), -1)
    table[series, place] = rows
    return table


def _listed(merged: Merged, panel: Panel, rows: Ints) -> pd.Series:
    """The times of `rows` as text, by series."""
    dataset, series = merged.dataset, panel.series[rows]
    times = pd.Series(series_times(dataset.schema, dataset.keys, series, panel.period[rows]).astype(str))
    return times.groupby(series).agg(
        lambda own: ", ".join(own[:MAX_LISTED]) + ", ..." * (len(own) > MAX_LISTED)
    )
