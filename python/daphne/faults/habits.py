"""Mild spikes that keep coming, as unflagged promotions and price spikes do, are a series' habit and stay."""

from collections.abc import Callable, Sequence

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.faults.findings import Kind
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.named_days import PAY_CYCLES
from daphne.panel.rolling import rolling_mean, series_mean, shifted

# A habit takes this many mild spikes, which are this share of the values and this share of all spikes.
LEAST_SPIKES, LEAST_RATE, LEAST_SHARE = 8, 0.02, 0.6
MILD_RATIO = 5.0  # to the expected value; a slipped digit makes it ten
# Bulk orders are so many spikes of any size, in this share of the values and of all that was sold.
LEAST_ORDERS, BULK_RATE, BULK_SHARE = 4, 0.03, 0.5
# The limit grows by this factor at a time, and once more than it must, as the next spike may be larger.
WIDENING, MOST_WIDENINGS = 1.5, 12

# A peak is so many times the value a week before. Two are alike within this factor.
# Among more peaks in a month, two are alike by chance. Stored models depend on these.
PEAK_RATIO, ALIKE, MOST_PEAKS = 2.0, 1.2, 3
MONTH_OF_WEEKS = (28, 35)  # days between two payments that keep a weekday
WEEKEND_SHIFTS = range(-2, 3)  # by which the dates of two payments on working days may differ

# From the series to judge and a factor for each one's limit, to every row's kind, repaired value and unit.
Judge = Callable[[Bools, Floats], Sequence[np.ndarray]]


def spike_leeway(panel: Panel, learned: Bools, kinds: Ints, judge: Judge) -> Floats:
    """The factor by which each series' limit for spikes must grow to pass its habit; 1 if it has none.

    `kinds` are the target's faults in the rows `learned`, as found with no excuses.
    """
    leeway = np.ones(len(panel.ids))
    suspects = np.bincount(panel.series[kinds == Kind.SPIKE], minlength=len(leeway)) >= LEAST_ORDERS
    if not suspects.any():
        return leeway
    spikes, mild = _count_spikes(panel, *judge(suspects, leeway))
    values = np.bincount(panel.series, learned & panel.observed)
    has_habit = mild >= np.maximum(LEAST_SPIKES, np.maximum(LEAST_RATE * values, LEAST_SHARE * spikes))
    in_bulk = (spikes >= LEAST_ORDERS) & _sell_in_bulk(panel, learned & panel.observed)
    is_tight = has_habit = has_habit | in_bulk
    for _ in range(MOST_WIDENINGS):
        if not is_tight.any():
            break
        leeway[is_tight] *= WIDENING
        is_tight = is_tight & (np.where(in_bulk, *_count_spikes(panel, *judge(is_tight, leeway))) > 0)
    return np.where(has_habit, WIDENING * leeway, 1.0)


def _sell_in_bulk(panel: Panel, rows: Bools) -> Bools:
    """Marks the series of counts in which many large values make up most of the total."""
    sold = np.where(rows, panel.y, 0)
    usual = np.exp(series_mean(panel, np.where(rows, np.log1p(np.abs(sold)), np.nan)))
    is_large = sold > MILD_RATIO * usual[panel.series]
    values, orders, total, bulk, others = (
        np.bincount(panel.series, each)
        for each in (rows, is_large, sold, sold * is_large, (sold % 1 != 0) | (sold < 0))
    )
    return (orders >= BULK_RATE * values) & (bulk > BULK_SHARE * total) & (others == 0)


def mild_spikes(panel: Panel, kinds: Ints, repaired: Floats, factors: Floats) -> Ints:
    """Their rows, from a judge's verdicts."""
    rows = np.flatnonzero(kinds == Kind.SPIKE)
    return rows[panel.y[rows] * factors[rows] < MILD_RATIO * repaired[rows]]


def repeated_peaks(panel: Panel, week: int) -> tuple[Ints, Ints]:
    """The peaks that recur as payments do, and for each the row from which that is known.

    It takes three alike in a row, a month or a pay cycle apart. A date's second is believed at once.
    """
    if panel.context.period_seconds != DAY_SECONDS:
        return np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64)
    before = shifted(panel, panel.y, week)
    # A series' first week has only the next to go by, which has passed by the time of any repeat.
    opening = np.flatnonzero((panel.position < week) & (panel.position + week < panel.lengths[panel.series]))
    before[opening] = panel.y[opening + week]
    if (before == 0).any():
        # Beside a zero, any small sale would be a peak. It must stand out from the whole week's.
        before = np.where(before == 0, week * shifted(panel, rolling_mean(panel, panel.y, week), 1), before)
    rows = np.flatnonzero((before >= 0) & (panel.y > PEAK_RATIO * before))
    days, sizes = (panel.clock[rows] // DAY_SECONDS).astype("M8[D]"), (panel.y - before)[rows]
    months = days.astype("M8[M]")
    keys = (panel.series[rows].astype(np.int64) << 32) + days.astype(np.int64)
    last_month = (months.astype("M8[D]") - (months - 1)).astype(np.int64)
    rules = [[last_month], [min(PAY_CYCLES)], MONTH_OF_WEEKS, [last_month + each for each in WEEKEND_SHIFTS]]
    found, is_alike = map(np.array, zip(*(_earlier_alike(keys, sizes, gaps) for gaps in rules), strict=True))
    is_alike[-1] &= np.is_busday(days) & np.is_busday(days[found[-1]])
    is_alike &= np.arange(len(rows)) - found[0] <= MOST_PEAKS
    cycle, third = np.nonzero(is_alike & np.take_along_axis(is_alike, found, axis=1))
    second, monthly = found[cycle, third], np.flatnonzero(is_alike[0])
    peaks = np.concatenate([found[cycle, second], second, third, monthly])
    return rows[peaks], rows[np.concatenate([third, third, third, monthly])]


def _earlier_alike(keys: Ints, sizes: Floats, gaps: Sequence[Ints | int]) -> tuple[Ints, Bools]:
    """For each peak: the one that lies any of the `gaps` before it, and whether that is there and alike."""
    wanted = np.array([keys - gap for gap in gaps])
    found = np.searchsorted(keys, wanted)
    is_alike = (keys[found] == wanted) & (np.abs(np.log(sizes / sizes[found])) < np.log(ALIKE))
    return found[is_alike.argmax(axis=0), np.arange(len(keys))], is_alike.any(axis=0)


def _count_spikes(panel: Panel, kinds: Ints, repaired: Floats, factors: Floats) -> tuple[Ints, Ints]:
    """Each series' spikes, and the mild ones among them."""
    rows, mild = np.flatnonzero(kinds == Kind.SPIKE), mild_spikes(panel, kinds, repaired, factors)
    count = len(panel.ids)
    return np.bincount(panel.series[rows], minlength=count), np.bincount(panel.series[mild], minlength=count)
