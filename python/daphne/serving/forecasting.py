"""Forecasts from the end of a history."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Bools, Floats, Ints
from daphne.data.conform import conform, require_future, with_future
from daphne.data.dataset import Dataset
from daphne.data.frames import long_frame
from daphne.data.grid.layout import origin_period
from daphne.data.panels import extended_to, join_series, select_series
from daphne.errors import DaphneWarning, DataError, warn
from daphne.panel import Panel
from daphne.panel.origins import at_time_of_day, last_origins, observed_so_far
from daphne.serving.distribution.bands import Limits
from daphne.serving.distribution.doubts import falling_to_zero, warn_of_few_errors
from daphne.serving.distribution.outlook import Outlook
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.ended import ended_note, find_ended
from daphne.serving.guard import guarded_panel
from daphne.serving.launches import launch_of, with_launches
from daphne.serving.state import ModelState
from daphne.serving.tables import name_series


def predict(state: ModelState, dataset: Dataset, wanted: Wanted, max_age: Any = None) -> Any:
    outlook, bounds = look_ahead(state, dataset, max_age)
    panel, bands = outlook.panel, state.predictor.bands
    warn_of_few_errors(bands, wanted)
    columns = wanted.for_series(dataset.schema.series, dataset.keys).columns(
        outlook, bands, bounds, state.history.y
    )
    rows = (outlook.origins[:, None] + panel.context.leads).ravel()
    return long_frame(
        dataset.schema, dataset.keys, panel.series[rows], panel.period[rows], columns, polars=dataset.polars
    )


def look_ahead(state: ModelState, dataset: Dataset, max_age: Any) -> tuple[Outlook, Limits]:
    """The forecast from the end of each series, with its bounds."""
    predictor = state.predictor
    require_future(dataset, predictor.context.reach)
    panel = guarded_panel(state, dataset)
    origins = last_origins(panel)
    if len(empty := np.flatnonzero(observed_so_far(panel)[origins] == 0)):
        raise DataError(f"{name_series(dataset, empty)}: no value is observed up to the origin.")
    if max_age is not None:
        _require_fresh(dataset, panel, max_age)
    if not at_time_of_day(panel, state.question.get("issue_at"))[origins].all():
        warn(f"The bands were calibrated for origins at {state.question['issue_at']}, and this one is not.")
    whole = whole_panel(state, dataset) if predictor.hierarchy and dataset.ended else panel
    outlook, bounds, fell_back = outlook_from(state, dataset, whole)
    if fell_back.any():
        names = name_series(dataset, np.flatnonzero(fell_back))
        warn(f"{names}: too little recent history, so the forecast is a simple one.")
    falling = falling_to_zero(panel, outlook.yhat)
    falling = falling[np.broadcast_to(bounds[0], (len(origins), 1))[falling, 0] == 0]
    if "bounds" not in state.question and len(falling):
        warn(
            f"{name_series(dataset, falling)}: the forecast runs into the floor at zero, which was only "
            "inferred. Fit with bounds=(None, None) if it can go below, or bounds=(0, None) if not."
        )
    return outlook, bounds


def whole_panel(state: ModelState, dataset: Dataset) -> Panel:
    """The guarded panel, with no warnings. A hierarchy's ended items follow the dataset's own series."""
    if state.predictor.hierarchy and dataset.ended:
        # The sums' past holds the items that have ended. Without them, each successor would look like growth.
        dataset = join_series([dataset, dataset.ended])
    with warnings.catch_warnings(action="ignore", category=DaphneWarning):
        return guarded_panel(state, dataset)


def outlook_from(state: ModelState, dataset: Dataset, whole: Panel) -> tuple[Outlook, Limits, Bools]:
    """The dataset's forecast from its `whole_panel`, its bounds, and which series got the fallback."""
    origins = last_origins(whole)[: len(dataset.keys)]
    bounds = _bounds(state, whole, origins)
    outlook, fell_back = state.predictor.outlook(whole, origins, bounds, state.trained_to(whole))
    if launch := launch_of(dataset, outlook.yhat, whole.context):
        outlook = replace(outlook, yhat=outlook.yhat * launch.live, launch=launch)
    return outlook, bounds, fell_back


def forecast_columns(
    state: ModelState, panel: Panel, origins: Ints, wanted: Wanted
) -> tuple[dict[str, Floats], Bools]:
    """The forecast columns, and which origins got the fallback."""
    bounds = _bounds(state, panel, origins)
    outlook, fell_back = state.predictor.outlook(panel, origins, bounds, state.trained_to(panel))
    return wanted.columns(outlook, state.predictor.bands, bounds, state.history.y), fell_back


def _bounds(state: ModelState, panel: Panel, origins: Ints) -> Limits:
    is_given = "bounds" in state.question
    return state.predictor.bounds if is_given else state.predictor.unpassed_bounds(panel, origins)


def current_dataset(
    state: ModelState, history: Any, future: Any, origin: Any, ended: bool = False
) -> Dataset:
    """The history and future to forecast from. A `history` that this has returned is not read again."""
    if isinstance(history, Dataset):
        return history
    dataset = _read_history(state, history, future, origin, ended)
    ends = dataset.ends
    if "hierarchy" not in state.question or not len(behind := np.flatnonzero(ends < ends.max())):
        return dataset
    last = dataset.schema.calendar.label(int(ends.max()))
    warn(f"{name_series(dataset, behind)}: the history ends early, but a hierarchy has one origin, {last}.")
    return extended_to(dataset, int(ends.max()))


def _read_history(state: ModelState, history: Any, future: Any, origin: Any, ended: bool) -> Dataset:
    stored = state.as_trained(state.latest)
    if history is None:
        if origin is not None:
            period = origin_period(stored.schema, origin)
            if (stored.ends > period).any():
                raise DataError(f"origin={origin!r} is before the stored history's end. Pass history= too.")
            stored = extended_to(stored, period)
        dataset = with_future(stored, future)
    else:
        dataset = conform(stored.schema, history, future=future, origin=origin)
    context = state.predictor.context
    left_out = None
    if not ended and (gone := find_ended(dataset, context.reach, one_origin=origin is not None)).any():
        warn(ended_note(dataset, gone))
        dataset, left_out = (select_series(dataset, np.flatnonzero(marks)) for marks in (~gone, gone))
    if history is not None:
        _require_length(state, dataset)
    return replace(
        with_launches(dataset, state.history.keys, context, state.predictor.memory), ended=left_out
    )


def _require_length(state: ModelState, dataset: Dataset) -> None:
    ids = state.ids(dataset)
    if len(short := np.flatnonzero(dataset.lengths < (least := state.least_rows(ids)))):
        raise DataError(
            f"{name_series(dataset, short)}: history= has {dataset.lengths[short[0]]} rows, and at least "
            f"{least[short[0]]} are needed. It replaces the stored history, so pass all that you have, "
            "or add new rows with Model.update."
        )
    usable = np.minimum(state.trained_rows[ids], state.predictor.memory or 0) * (ids >= 0)
    if len(short := np.flatnonzero(dataset.lengths < usable / 2)):
        warn(
            f"{name_series(dataset, short)}: history= has {dataset.lengths[short[0]]} rows, and the "
            f"model can use the last {usable[short[0]]}, so it may forecast worse than it scored."
        )


def _require_fresh(dataset: Dataset, panel: Panel, max_age: Any) -> None:
    try:
        limit = pd.Timedelta(max_age) if not isinstance(max_age, int | float) else pd.NaT
    except ValueError:
        limit = pd.NaT
    if pd.isna(limit) or panel.context.period_seconds is None:
        raise DataError(f"max_age={max_age!r} must be a duration such as '36h' or '2D', and needs dates.")
    periods = np.maximum.reduceat(np.where(panel.observed, panel.period, -(2**62)), panel.offsets[:-1])
    times = dataset.schema.calendar.times(periods)
    times = pd.DatetimeIndex(times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times)
    if len(stale := np.flatnonzero(pd.Timestamp.now(times.tz) - times > limit)):
        raise DataError(
            f"{name_series(dataset, stale)}: last observed at {times[stale[0]]}, "
            f"longer ago than max_age={max_age!r}."
        )
