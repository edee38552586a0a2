"""Mild spikes that keep coming, as unflagged promotions and price spikes do, are a series' habit and stay."""

from collections.abc import Callable, Sequence

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.faults.excuses import HIGH
from daphne.faults.findings import Kind
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.rolling import shifted

# A habit takes this many mild spikes, which are this share of the values and this share of all spikes.
LEAST_SPIKES, LEAST_RATE, LEAST_SHARE = 8, 0.02, 0.6
MILD_RATIO = 5.0  # to the expected value; a slipped digit makes it ten
# The limit grows by this factor at a time, and once more than it must, as the next spike may be larger.
WIDENING, MOST_WIDENINGS = 1.5, 12

# A peak is so many times the value a week before. Two are alike within this factor.
# Among more peaks in a month, two are alike by chance. Stored models depend on these.
PEAK_RATIO, ALIKE, MOST_PEAKS = 2.0, 1.2, 3

# From the series to judge and a factor for each one's limit, to every row's kind, repaired value and unit.
Judge = Callable[[Bools, Floats], Sequence[np.ndarray]]


def spike_leeway(panel: Panel, learned: Bools, kinds: Ints, judge: Judge) -> Floats:
    """The factor by which each series' limit for spikes must grow to pass its habit; 1 if it has none.

    `kinds` are the target's faults in the rows `learned`, as found with no excuses.
    """
    leeway = np.ones(len(panel.ids))
    suspects = np.bincount(panel.series[kinds == Kind.SPIKE], minlength=len(leeway)) >= LEAST_SPIKES
    if not suspects.any():
        return leeway
    spikes, mild = _count_spikes(panel, *judge(suspects, leeway))
    values = np.bincount(panel.series, learned & panel.observed)
    has_habit = mild >= np.maximum(LEAST_SPIKES, np.maximum(LEAST_RATE * values, LEAST_SHARE * spikes))
    is_tight = has_habit
    for _ in range(MOST_WIDENINGS):
        if not is_tight.any():
            break
        leeway[is_tight] *= WIDENING
        is_tight = is_tight & (_count_spikes(panel, *judge(is_tight, leeway))[1] > 0)
    return np.where(has_habit, WIDENING * leeway, 1.0)


def mild_spikes(panel: Panel, kinds: Ints, repaired: Floats, factors: Floats) -> Ints:
    """Their rows, from a judge's verdicts."""
    rows = np.flatnonzero(kinds == Kind.SPIKE)
    return rows[panel.y[rows] * factors[rows] < MILD_RATIO * repaired[rows]]


def monthly_peaks(panel: Panel, week: int) -> Ints:
    """The excuse `HIGH` for a day that repeats last month's peak, as a new payment does."""
    bits = np.zeros(panel.rows, dtype=np.uint8)
    if panel.context.period_seconds != DAY_SECONDS:
        return bits
    before = shifted(panel, panel.y, week)
    rows = np.flatnonzero((before > 0) & (panel.y > PEAK_RATIO * before))
    if len(rows):
        days, sizes = (panel.clock[rows] // DAY_SECONDS).astype("M8[D]"), (panel.y - before)[rows]
        months = days.astype("M8[M]")
        keys = (panel.series[rows].astype(np.int64) << 32) + days.astype(np.int64)
        wanted = keys - (months.astype("M8[D]") - (months - 1)).astype(np.int64)
        found = np.searchsorted(keys, wanted)
        is_alike = (keys[found] == wanted) & (np.abs(np.log(sizes / sizes[found])) < np.log(ALIKE))
        bits[rows[is_alike & (np.arange(len(rows)) - found <= MOST_PEAKS)]] = HIGH
    return bits


def _count_spikes(panel: Panel, kinds: Ints, repaired: Floats, factors: Floats) -> tuple[Ints, Ints]:
    """Each series' spikes, and the mild ones among them."""
    rows, mild = np.flatnonzero(kinds == Kind.SPIKE), mild_spikes(panel, kinds, repaired, factors)
    count = len(panel.ids)
    return np.bincount(panel.series[rows], minlength=count), np.bincount(panel.series[mild], minlength=count)
