"""Series that ended long before the others of their panel, as discontinued items do."""

import numpy as np

from daphne.arrays import Bools, Ints
from daphne.data.dataset import Dataset
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS, YEAR_SECONDS
from daphne.panel.ends import RAGGED, common_end
from daphne.panel.ragged import locate_rows
from daphne.serving.tables import name_series

LEAST_PERIODS, LEAST_SECONDS = 4, 4 * WEEK_SECONDS  # a shorter silence is a late feed
LONG_SECONDS = YEAR_SECONDS / 2  # this is long whatever the horizon
GAP_FACTOR = 2  # the silence must be this many times the series' longest before
BLOCK_SERIES, BLOCK_SHARE = 10, 0.3  # so many series that end together are a collection of their own
YEAR_NUMBERS = range(1500, 2200)  # steps that are all among these are years
NEVER = -(2**62)


def find_ended(dataset: Dataset, reach: int, one_origin: bool = False) -> Bools:
    """Marks them, if the series share a calendar. `one_origin` says that they do."""
    seconds, none = _period_seconds(dataset), np.zeros(len(dataset.keys), dtype=bool)
    if seconds is None or len(none) < 2:
        return none
    long = max(LEAST_PERIODS, LEAST_SECONDS / seconds, min(reach, LONG_SECONDS / seconds))
    last, gap = _last_and_longest_gap(dataset, np.isfinite(dataset.y))
    if (last == NEVER).any():
        return none
    slack = WEEK_SECONDS // DAY_SECONDS if seconds == DAY_SECONDS else RAGGED
    end = common_end(last, last - dataset.starts + 1, slack)
    silence = (last.max() if end is None else end) - last
    ended = (silence >= long) & (silence > GAP_FACTOR * gap)
    block = np.unique(last[ended], return_counts=True)[1].max(initial=0)
    is_collection = block >= max(BLOCK_SERIES, BLOCK_SHARE * len(last)) and not dataset.schema.known
    if not one_origin and (end is None or is_collection):
        ended = none
    # An item that has long sold nothing and, unlike others, has no plan has ended too.
    unplanned = np.diff(dataset.offsets) == dataset.lengths
    if dataset.schema.known and unplanned.any() and not unplanned.all():
        sold, _ = _last_and_longest_gap(dataset, np.isfinite(dataset.y) & (dataset.y != 0))
        ended = ended | (unplanned & (last[~unplanned].min() - sold >= long))
    return none if ended.all() else ended


def ended_note(dataset: Dataset, ended: Bools) -> str:
    names = name_series(dataset, np.flatnonzero(ended))
    return f"{names}: ended long before the others, so left out of the forecast. ended=True includes them."


def _period_seconds(dataset: Dataset) -> float | None:
    """None for steps that each series may count from its own start."""
    if seconds := dataset.schema.calendar.seconds:
        return seconds
    ends = dataset.starts.min(), dataset.ends.max() + 1
    return YEAR_SECONDS if all(int(end) in YEAR_NUMBERS for end in ends) else None


def _last_and_longest_gap(dataset: Dataset, marks: Bools) -> tuple[Ints, Ints]:
    """Each series' last marked period, and the longest wait between two."""
    series, position = (each[marks] for each in locate_rows(dataset.offsets))
    last, gap = np.full(len(dataset.keys), NEVER), np.zeros(len(dataset.keys), dtype=int)
    np.maximum.at(last, series, dataset.starts[series] + position)
    np.maximum.at(gap, series[1:], np.diff(position) * (np.diff(series) == 0))
    return last, gap
