"""Mild spikes that keep coming, as unflagged promotions and price spikes do, are a series' habit and stay."""

from collections.abc import Callable, Sequence

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.faults.findings import Kind
from daphne.panel import Panel

# A habit takes this many mild spikes, which are this share of the values and this share of all spikes.
LEAST_SPIKES, LEAST_RATE, LEAST_SHARE = 8, 0.02, 0.6
MILD_RATIO = 5.0  # to the expected value; a slipped digit makes it ten
# The limit grows by this factor at a time, and once more than it must, as the next spike may be larger.
WIDENING, MOST_WIDENINGS = 1.5, 12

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


def _count_spikes(panel: Panel, kinds: Ints, repaired: Floats, factors: Floats) -> tuple[Ints, Ints]:
    """Each series' spikes, and the mild ones among them."""
    rows, mild = np.flatnonzero(kinds == Kind.SPIKE), mild_spikes(panel, kinds, repaired, factors)
    count = len(panel.ids)
    return np.bincount(panel.series[rows], minlength=count), np.bincount(panel.series[mild], minlength=count)
