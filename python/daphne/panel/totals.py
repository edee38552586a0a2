"""Recognises running totals, and the days on which those for a month, a quarter or a year start again."""

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel.core import Panel
from daphne.panel.durations import DAY_SECONDS, HOUR_SECONDS, WEEK_SECONDS, YEAR_SECONDS
from daphne.panel.rolling import series_mean, shifted

# A meter rises at least this often, and so many times for each reset and for each smaller fall.
METER_RISES, RISES_PER_RESET, RISES_PER_SLIP = 60, 15, 200
# A total to date needs fewer of each, as the calendar vouches for it.
TOTAL_RISES, RISES_PER_REFUND = 20, 10
OPENING_STEPS = 3.0  # and its first reading is at most so many of its mean rises
REGULAR = 0.11  # gaps that differ by less than this share are the same, as months are
# The months that a total runs for, and one in which it starts, with January as 0.
RESTARTS = np.array([(months, first) for months in (1, 3, 12) for first in range(months)])
# A kind of restart is an index into these, plus their number for each hour of its month before it comes.
LATEST_HOUR = 28 * 24
KINDS = range(len(RESTARTS) * LATEST_HOUR)
NEVER, ALWAYS = -1, -2  # a series that is no total starts again in every period
AGREEMENT = 0.9  # the share of resets that fall on the calendar's turns, and of its turns that have one
LEAST_RESTART = 0.3  # the share of its total that most turns must take away, or they are a charge or churn
MOST_YEARS = 2.0  # of use on a meter before its only reset, for it to be a total for the year
WHOLE_TERM = 1.5  # a total has run for its term if it ends within this factor of what its pace gives
PLAIN_FALLS, RISES_PER_PLAIN_FALL = 5, 3


def upright(panel: Panel) -> Floats:
    """The target, turned over in each series that is never above zero, as costs are booked."""
    is_negative = np.bincount(panel.series, panel.y > 0) == 0
    return np.where(is_negative[panel.series], -panel.y, panel.y) if is_negative.any() else panel.y


def is_reset(readings: Floats, steps: Floats) -> Bools:
    """Marks the falls by over half, towards zero from either side."""
    return (readings * steps <= 0) & (np.abs(readings) < np.abs(steps))


def are_meters(panel: Panel) -> bool:
    """Whether most series only rise. One reset at a pace of its own, as each midnight, is seasonal."""
    steps = upright_steps(panel)[1]
    rises, falls = _count(panel, steps > 0), _count(panel, steps < 0)
    is_meter = (rises >= METER_RISES) & (falls * RISES_PER_RESET <= rises)
    if 2 * is_meter.sum() <= len(is_meter):
        return False
    steps[turns(panel, restarts(panel)) | ~is_meter[panel.series]] = np.nan
    marks = (steps < 0) & is_reset(upright(panel), steps)
    if ((steps < 0) & ~marks).sum() * RISES_PER_SLIP > rises[is_meter].sum():
        return False
    resets = np.flatnonzero(marks)
    gaps = np.diff(resets)[np.diff(panel.series[resets]) == 0]
    usual = np.median(gaps) if len(gaps) > 1 else YEAR_SECONDS / (panel.context.period_seconds or 1)
    return bool(2 * (np.abs(gaps / usual - 1) < REGULAR).sum() <= len(gaps))


def is_to_date(panel: Panel) -> Bools:
    """Marks the series that count up from next to nothing, since they began or the calendar last turned."""
    y, steps = upright_steps(panel)
    rises, falls = _count(panel, steps > 0), _count(panel, steps < 0)
    if not (climbs := (rises >= TOTAL_RISES) & (falls * RISES_PER_PLAIN_FALL <= rises)).any():
        return climbs
    found = restarts(panel)
    is_first = turns(panel, np.maximum(found, NEVER))
    opening, rise = (
        series_mean(panel, np.where(*each, np.nan)) for each in ((is_first, y), (steps > 0, steps))
    )
    refunds, start = _count(panel, (steps < 0) & ~is_first), y[panel.offsets[:-1]]
    is_young = (falls == 0) & (start * OPENING_STEPS >= rise) & (start <= OPENING_STEPS * rise)
    is_young &= 0 < (panel.context.period_seconds or 0) <= WEEK_SECONDS  # decades of growth look the same
    return climbs & (refunds * RISES_PER_REFUND <= rises) & ((opening <= OPENING_STEPS * rise) | is_young)


def restarts(panel: Panel) -> Ints:
    """When each series starts again: one of `KINDS` if the calendar decides that."""
    y, steps = upright_steps(panel)
    found, falls = np.full(len(panel.ids), NEVER), _count(panel, steps < 0)
    if panel.context.period_seconds and falls.any():
        found = _by_the_calendar(panel, y, steps)
    falls = _count(panel, (steps < 0) & ~turns(panel, found))
    is_plain = (falls >= PLAIN_FALLS) & (falls * RISES_PER_PLAIN_FALL > _count(panel, steps > 0))
    return np.where(is_plain, ALWAYS, found)


def turns(panel: Panel, restarts: Ints) -> Bools:
    """Marks the first row of each total."""
    own = restarts[panel.series]
    if (restarts < 0).all():
        return own == ALWAYS
    hours, term = np.divmod(np.maximum(own, 0), len(RESTARTS))
    length, first = RESTARTS[term].T
    totals = (_months(panel.clock - hours * HOUR_SECONDS).astype(np.int64) - first) // length
    is_new = np.diff(totals, prepend=totals[0]) != 0
    return (is_new & (panel.position > 0) & (own >= 0)) | (own == ALWAYS)


def _by_the_calendar(panel: Panel, y: Floats, steps: Floats) -> Ints:
    """One reset proves a turn only in January, or after a total of about a whole term."""
    found, fell = np.full(len(panel.ids), NEVER), steps < 0
    marks = fell & is_reset(y, steps)
    pace = series_mean(panel, np.where(marks, np.nan, steps)) / (panel.context.period_seconds or 1)
    years = (y - steps) / np.where(pace > 0, pace * YEAR_SECONDS, np.nan)[panel.series]
    # A total that ended at nothing cannot fall.
    could_fall = y - steps > 0
    is_deep, counts = steps < -LEAST_RESTART * (y - steps), []
    kinds = np.concatenate([np.arange(len(RESTARTS)) + len(RESTARTS) * each for each in _hours(panel, marks)])
    terms, is_late = RESTARTS[kinds % len(RESTARTS)], kinds >= len(RESTARTS)
    for kind, (months, _) in zip(kinds, terms, strict=True):
        turn = turns(panel, np.full(len(found), kind)) & could_fall
        is_whole = (years * 12 < months * WHOLE_TERM) & (years * 12 > months / WHOLE_TERM)
        cases = turn & fell, turn | marks, turn & marks & is_whole, turn & is_deep
        counts.append([_count(panel, each) for each in cases])
    falls, chances, wholes, deep = np.moveaxis(np.array(counts), 1, 0)
    agrees = (2 * deep > falls) & (falls >= AGREEMENT * chances)
    agrees &= _count(panel, fell & (years < MOST_YEARS)) > 0
    support, whole = (falls * agrees).sum(axis=1), (wholes * agrees).sum(axis=1)
    is_january = (terms == (12, 0)).all(axis=1)
    is_proven = (support > 1) | (whole > 0) | ((support > 0) & is_january)
    proven = np.flatnonzero(np.where(is_late, (falls * agrees).max(axis=1) > 1, is_proven))
    for rank, at in enumerate(proven[np.lexsort((-whole[proven], -support[proven]))]):
        # A young or patchy series goes with most of the others, unless it shows otherwise.
        follows = agrees[at] if rank else 2 * falls[at] >= chances[at]
        found[follows & (found == NEVER)] = kinds[at]
    return found


def _hours(panel: Panel, resets: Bools) -> list[int]:
    """The month's start, and the hour after it at which most resets come, as a billing cycle's do."""
    clock = panel.clock[resets]
    hours = (clock - _months(clock).astype("M8[s]").astype(np.int64)) // HOUR_SECONDS
    counts = np.bincount(hours.astype(np.int64), minlength=1)[:LATEST_HOUR]
    is_usual = (panel.context.period_seconds or 0) <= DAY_SECONDS and 2 * counts.max() > len(hours)
    return sorted({0, int(counts.argmax()) * is_usual})


def _months(clock: Ints) -> np.ndarray:
    return (clock // DAY_SECONDS).astype("M8[D]").astype("M8[M]")


def upright_steps(panel: Panel) -> tuple[Floats, Floats]:
    y = upright(panel)
    return y, y - shifted(panel, y, 1)


def _count(panel: Panel, marks: Bools) -> Ints:
    return np.bincount(panel.series[marks], minlength=len(panel.ids))
