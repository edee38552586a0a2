"""Regular payments and peaks that began, ended, moved or changed their size part of the way through."""

from collections.abc import Iterator

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.features.calendar_offers import REVISION_BAR, Offer
from daphne.methods.features.calendar_terms import is_payday
from daphne.methods.features.contrasts import OVERLAP, Design, Pairs

LEAST_TIMES = 3  # that the day must have come since the change, and before it
LEAD_DAYS = 10  # a change is dated so long before the day, and so between two of them
MOST_REVISIONS = 6
SAME_RULE = 0.8  # of what the best term explains over all of the history
MEDIAN_SQUARE = 0.455  # of a standard normal value


def revision_offers(pairs: Pairs, design: Design, offers: list[Offer], days: Ints) -> Iterator[Offer]:
    """Terms that hold from a date on, where a day's effect has clearly changed. `days` are by period."""
    by_cell, weights = design.centred_sums(pairs)
    if not len(terms := [at for at, offer in enumerate(offers) if is_payday(offer.term)]):
        return
    table = design.changes[terms]
    are_days = (table > 0).astype(np.float32)
    cells, changes = _nonzero(table)
    # Cells ascend in time. Each occurrence is the later row of one, and the earlier row of another.
    scores, sizes, times = (
        _sums_around(each)
        for each in (changes * by_cell[cells], changes**2 * weights[cells], (changes > 0) * 1.0)
    )
    is_cut = (changes > 0) & (times[0] >= LEAST_TIMES) & (times[1] >= LEAST_TIMES)
    with np.errstate(all="ignore"):
        differences = (scores[1] / sizes[1] - scores[0] / sizes[0]) ** 2 / (1 / sizes[0] + 1 / sizes[1])
    # The median, as the payments themselves would pass for noise.
    noise = OVERLAP * np.median(by_cell**2 / np.maximum(weights, 1e-12)) / MEDIAN_SQUARE
    strengths = np.where(is_cut, differences, 0)
    means = by_cell / np.maximum(weights, 1e-12)
    overall = (scores[0] + scores[1])[:, 0] ** 2 / np.maximum(sizes[1][:, 0], 1e-12)
    # The 1st is mostly the first working day too. Where both are, only the one that fits better can change.
    is_twin = are_days @ are_days.T > are_days.sum(axis=1, keepdims=True) / 2
    strengths[overall < SAME_RULE * (is_twin * overall).max(axis=1)] = 0
    for at in np.argsort(-strengths.max(axis=1))[:MOST_REVISIONS]:
        cut = cells[at, strengths[at].argmax()]
        if strengths[at].max() > REVISION_BAR * noise and _has_held(means, are_days[at] > 0, cut):
            day = int(days[design.later[cut]]) - LEAD_DAYS
            # A few months may not tell a date from a working day. The rule so far wins, and then the date.
            offer, is_rule = offers[terms[at]], overall[at] > SAME_RULE * overall.max()
            bar = REVISION_BAR - 2 * is_rule - (offer.term[0] == "month days")
            yield Offer(("since", day, *offer.term), bar, repeats=True, weekday=offer.weekday)


def _nonzero(table: Floats) -> tuple[Ints, Floats]:
    """Each row's places that are not zero and their values, padded with zeros. Paydays are few."""
    row, place = np.divmod(np.flatnonzero(table != 0), table.shape[1])
    rank = np.arange(len(row)) - np.searchsorted(row, row)
    shape = len(table), rank.max(initial=0) + 1
    places, values = np.zeros(shape, dtype=np.int64), np.zeros(shape)
    places[row, rank], values[row, rank] = place, table[row, place]
    return places, values


def _has_held(means: Floats, is_day: Bools, cut: np.intp) -> bool:
    """Whether the day has mostly kept the new way. One or two skipped payments move its mean too."""
    old, new = np.median(means[:cut][is_day[:cut]]), means[cut:][is_day[cut:]]
    is_new = np.abs(new - np.median(new)) < np.abs(new - old)
    return bool(is_new.sum() >= LEAST_TIMES and abs(np.median(new) - old) > abs(new.mean() - old) / 2)


def _sums_around(values: Floats) -> tuple[Floats, Floats]:
    """Each row's sums before each place, and from it on."""
    earlier = np.cumsum(values, axis=1) - values
    return earlier, values.sum(axis=1, keepdims=True) - earlier
