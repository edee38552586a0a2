"""The rows that forecasts are made from, and what is known at them."""

import datetime

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel.core import Panel
from daphne.panel.durations import DAY_SECONDS, HOUR_SECONDS, WEEK_SECONDS

LEAST_DROPPED, LEAST_DROPPED_SHARE = 2_000, 0.1  # rows, for a copy to pay


def last_origins(panel: Panel) -> Ints:
    """The row of each series' origin, where `context.reach` rows of future follow it."""
    return panel.offsets[1:] - 1 - panel.context.reach


def cut_after(panel: Panel, origins: Ints) -> tuple[Panel, Ints]:
    """The series that have origins, with only known values after their last, and the origins' new rows."""
    past_last = rows_past_last_origin(panel, origins)
    keep = past_last <= panel.context.reach
    history, ahead = panel.take(keep), past_last[keep] > 0
    history.y[ahead], history.past[ahead], history.labels[ahead] = np.nan, np.nan, np.nan
    history.observed[ahead] = False
    return history, np.cumsum(keep)[origins] - 1


def cut_before(panel: Panel, origins: Ints, memory: int) -> tuple[Panel, Ints]:
    """Drops the rows over `memory` before each series' first origin, and series with none, if that pays."""
    first = panel.lengths + memory
    np.minimum.at(first, panel.series[origins], panel.position[origins])
    dropped = np.maximum(first - memory, 0)
    if dropped.sum() < max(LEAST_DROPPED_SHARE * panel.rows, LEAST_DROPPED):
        return panel, origins
    kept = panel.take(panel.position >= dropped[panel.series])
    return kept, origins - np.cumsum(dropped)[panel.series[origins]]


def rows_past_last_origin(panel: Panel, origins: Ints) -> Ints:
    """How far each row lies after its series' last origin. A series without one is all out of reach."""
    last = np.full(len(panel.ids), -1 - panel.context.reach)
    np.maximum.at(last, panel.series[origins], panel.position[origins])
    return panel.position - last[panel.series]


def observed_so_far(panel: Panel) -> Ints:
    """How many values of its series have been observed up to each row."""
    return count_so_far(panel, panel.observed)


def count_so_far(panel: Panel, marks: Bools) -> Ints:
    """How many rows of its series are marked up to each row."""
    running = np.cumsum(marks)
    return running - (running - marks)[panel.offsets[:-1]][panel.series]


def at_time_of_day(panel: Panel, time: str | None) -> Bools:
    """Marks the latest row of each day at a time such as "10:00", or every row if there is none."""
    if time is None:
        return np.ones(panel.rows, dtype=bool)
    return (seconds_of_day(time) - panel.clock) % DAY_SECONDS < (panel.context.period_seconds or 0)


def count_within(panel: Panel, marks: Bools, origins: Ints, rows: Ints | int) -> Floats:
    """How many of the last `rows` of its series, up to each origin, are marked."""
    counts = count_so_far(panel, marks).astype(float)
    return counts[origins] - np.nan_to_num(panel.lag(counts, origins, rows))


def rows_in_a_week(panel: Panel) -> int:
    """For data finer than weekly, which may skip weekends and nights."""
    longest, seconds = int(np.argmax(panel.lengths)), panel.context.period_seconds or 0
    clock = panel.clock[panel.offsets[longest] : panel.offsets[longest + 1]]
    return max(int((clock < clock[0] + WEEK_SECONDS - seconds / 2).sum()), 1)


def seconds_of_day(time: str) -> int:
    parsed = datetime.time.fromisoformat(time.zfill(5))
    return HOUR_SECONDS * parsed.hour + 60 * parsed.minute + parsed.second
