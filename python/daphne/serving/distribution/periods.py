"""The stretches of time that a total runs over."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from daphne.arguments import whole_number
from daphne.arrays import Ints
from daphne.data.dataset import Dataset
from daphne.data.time.calendar import SECOND_US, Calendar, from_wall, month_of
from daphne.errors import DataError
from daphne.panel import Context
from daphne.panel.durations import DAY_SECONDS

LEAP_YEAR_SECONDS = 366 * DAY_SECONDS
PLAIN_NAMES = {"year": "YS", "quarter": "QS", "month": "MS", "week": "W", "day": "D", "hour": "h"}
PLAIN_NAMES |= {"y": "YS", "q": "QS", "m": "MS"}
KEPT_VALUES = 1_000_000  # beyond a year of days, a model keeps no more than this for the sake of totals


@dataclass(frozen=True)
class Spans:
    """Span `i` sums the forecast's leads from `edges[i]` to before `edges[i + 1]`."""

    edges: Ints
    observed: int = 0  # periods of history that belong to the first
    ticks: Ints | None = None  # their dates, if they are periods of the calendar


def spans_of(total: Any, calendar: Calendar, origin: int, context: Context) -> Spans:
    horizon = context.horizon
    if total is None or isinstance(total, bool | np.bool_):
        return Spans(np.array([0, horizon]) if total else np.arange(horizon + 1))
    if not isinstance(total, str):
        return Spans(np.arange(0, horizon + 1, whole_number("total", total, 1, horizon)))
    offset, seconds = calendar_offset(total)
    if calendar.seconds is None:
        raise DataError(f"total={total!r} needs dates. Pass total=True, or a number of periods.")
    if seconds < 0.9 * calendar.seconds:
        raise DataError(f"total={total!r} is shorter than a period of this data.")
    back = int(1.2 * seconds / calendar.seconds) + 2
    if back > KEPT_VALUES:
        raise DataError(
            f"total={total!r} spans over {KEPT_VALUES:,} periods of this data. Pass a shorter one."
        )
    # Leads are counted from the first forecast, and one more shows whether the last span is finished.
    leads = np.arange(-back - context.gap, horizon + 1)
    clock = np.maximum.accumulate(calendar.clock(origin + context.gap + 1 + leads))
    firsts = pd.Series(leads, pd.to_datetime(clock, unit="s")).resample(offset).min().dropna()
    starts = firsts.to_numpy(dtype=np.int64)
    # The periods of a gap are neither observed nor forecast.
    whole = np.flatnonzero((starts[1:] > 0) & ((starts[:-1] >= 0) | (context.gap == 0)))
    if not len(whole):
        raise DataError(
            f"No whole period of total={total!r} ends within the forecast, which runs to "
            f"{calendar.label(origin + context.reach)}. Fit a longer horizon, or pass total=True."
        )
    edges = starts[whole[0] : whole[-1] + 2]
    ticks = from_wall(firsts.index[whole].as_unit("us").asi8, calendar.zone)
    return Spans(edges.clip(min=0), max(-int(edges[0]), 0), ticks)


def calendar_offset(total: str) -> tuple[Any, float]:
    """The pandas offset that `total` names, and its rough length in seconds."""
    try:
        offset = pd.tseries.frequencies.to_offset(PLAIN_NAMES.get(total.lower(), total))
        start = pd.Timestamp("2001-01-01") + offset
        seconds = (start + offset - start).total_seconds()
    except (ValueError, OverflowError):
        seconds = 0
    # The calendar does not say where, for example, a fortnight starts.
    if seconds <= 0 or (offset.n > 1 and DAY_SECONDS % seconds):
        raise DataError(
            f"total={total!r} must be True, a number of periods, or one period of the calendar, such as "
            "'W', 'MS', 'QS', 'YS' or 'YS-APR'."
        )
    return offset, seconds


def rows_for_totals(dataset: Dataset, context: Context) -> int:
    """How much of each series a model keeps, so that a total can count its period so far."""
    calendar, origins = dataset.schema.calendar, dataset.ends
    if calendar.seconds is None:
        return 0
    first, beyond = (month_of(calendar.clock(origins + lead) * SECOND_US) for lead in (1, context.reach + 1))
    # Only if a month ends within the forecast can anything longer than a week be totalled.
    longest = LEAP_YEAR_SECONDS if (beyond > first).any() else 7 * DAY_SECONDS
    most = max(KEPT_VALUES // len(origins), LEAP_YEAR_SECONDS // DAY_SECONDS)
    return min(int(longest / calendar.seconds) + 1, most)
