"""Chooses, one by one, the terms that stand out from the noise of the pairs' contrasts."""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.features.calendar_offers import Offer
from daphne.methods.features.calendar_terms import COUNTS
from daphne.methods.features.contrasts import OVERLAP, TINY, Design, Pairs

MAX_TERMS = 60
RUNS_OF_DAYS = ("month days", "quarter end")  # where a series wanders, such days share their luck
COLLINEAR = 0.02  # a term with less than this share left by the chosen ones adds nothing
DRIVING_SHARE = 0.85  # of the changes; two unrelated series that wander seldom share so much
SHARED_WIGGLES = 0.5  # of the changes from pair to pair, which two that merely grow do not share
REPEAT_SHARE = 0.4  # of its bar, for a term without its strongest occurrence
WEAKER_END = 0.4  # of a spell's mean move
SHARE_PER_LOG = 0.25  # by which a factor moves a pair's share
ALONE_BAR, ALONE_SHARE = 25.0, 0.4  # for a term that one series calls for
ALONE_PAIRS = 24  # with fewer, a count of days would fit some series by chance
MAX_TABLE = 4_000_000  # series times periods


def select(pairs: Pairs, design: Design, offers: list[Offer], rivals: Ints) -> dict[int, float]:
    """Forward selection on the linearised problem: each chosen term, and how far to trust its slope.

    Of the terms with one number in `rivals`, at most one is chosen.
    """
    bars, repeats = np.array([each.bar for each in offers]), [each.repeats for each in offers]
    ranks = np.array([each.rank for each in offers]) / bars**0.1
    weight, dated = pairs.weight, len(design.calendar)
    total, cells, count = weight.sum(), len(design.later), len(weight)
    basis = [np.full(count, total**-0.5)]
    residual = pairs.response - weight @ pairs.response / total
    squares = design.squares(weight)
    left = squares - design.dot(weight * basis[0]) ** 2
    # Rows of one day share their luck, as do neighbours in time, so they count for less than their number.
    cell_weight = design.by_cell(weight) + TINY
    shared = [design.by_cell(weight * x) ** 2 @ (1 / cell_weight) for x in design.covariates]
    common = np.concatenate([np.ones(dated), shared / (squares[dated:] + TINY)])
    persistence = np.array([0.0] * dated + [max(_autocorrelation(x), 0) for x in design.covariates])
    runs = np.zeros(len(offers))
    for at in (at for at, offer in enumerate(offers) if offer.term[0] in RUNS_OF_DAYS):
        runs[at] = max(_autocorrelation(design.changes[at]), 0)
    freedom = 1 / (common / cells + (1 - common) / count)
    open_, trust = squares > 0, dict[int, float]()
    while len(trust) < MAX_TERMS:
        weighted = weight * residual
        by_cell = design.by_cell(weighted)
        alone, together = weighted @ weighted, (by_cell**2).sum()
        echo = (persistence * _autocorrelation(residual)).clip(0, 0.99)
        noise = np.maximum(alone + common * (together - alone), alone * (1 + echo) / (1 - echo)) / total
        shared_echo = (runs * _autocorrelation(by_cell)).clip(0, 0.99)
        noise *= (1 + shared_echo) / (1 - shared_echo)
        if alone <= TINY * total:
            break
        explained = design.dot(weighted) ** 2 / (np.maximum(left, TINY) * noise * freedom)
        strength = explained / np.maximum(1 - explained, 1e-4) * (freedom - len(basis) - 1) / OVERLAP
        open_ &= left > COLLINEAR * squares
        shares = design.dot(weighted) ** 2 / (np.maximum(left, TINY) * (weighted @ residual))
        for at in np.flatnonzero(open_ & (persistence > 0) & (shares > DRIVING_SHARE)).tolist():
            # The residual's echo is then this covariate's own, and only what it leaves tells the noise.
            column = _orthonormal(design.column(at), basis, weight)
            if _correlation(np.diff(column), np.diff(residual)) ** 2 < SHARED_WIGGLES:
                continue
            its_echo = np.clip(
                persistence[at] * _autocorrelation(residual - weighted @ column * column), 0, 0.99
            )
            count_for = (freedom[at] - len(basis) - 1) / OVERLAP * (1 - its_echo) / (1 + its_echo)
            strength[at] = max(strength[at], count_for * shares[at] / max(1 - shares[at], 1e-4))
        ranked = [
            at for at in np.argsort(-strength * ranks, kind="stable") if open_[at] and strength[at] > bars[at]
        ]
        for best in ranked:
            if (least := offers[best].spell) and not _is_spell(
                pairs, design.moves_at_ends(best, weighted, weight) / least
            ):
                continue
            # A dip that the offers lack, such as Orthodox Easter, looks like half a peak a week earlier.
            if offers[best].weekday is not None:
                moves = design.moves_at_ends(best, weighted, weight)
                if (moves / moves.mean()).min() < WEAKER_END:
                    continue
            kept = design.share_without_strongest(best, weighted) if repeats[best] else 1
            if kept**2 * min(strength[best], freedom[best]) >= REPEAT_SHARE * bars[best] or not repeats[best]:
                break
        else:
            break
        trust[int(best)] = 1 - np.sqrt(bars[best]) / strength[best]
        open_ &= rivals != rivals[best]
        basis.append(_orthonormal(design.column(best), basis, weight))
        residual = residual - weighted @ basis[-1] * basis[-1]
        left = left - design.dot(weight * basis[-1]) ** 2
    open_ &= [each.alone for each in offers]
    for term in _standouts(pairs, design, weight * residual, np.flatnonzero(open_), offers):
        if open_[term] and len(trust) < MAX_TERMS:
            trust[term] = 0.0
            open_ &= rivals != rivals[term]
    return trust


def _is_spell(pairs: Pairs, moves: Floats) -> bool:
    """`moves` are over the least one. Amounts have no size to set against that."""
    return bool(
        moves.mean() > SHARE_PER_LOG * (pairs.scale is None) and moves.min() > WEAKER_END * moves.mean()
    )


def _orthonormal(column: Floats, basis: list[Floats], weight: Floats) -> Floats:
    for earlier in basis:
        column = column - (weight * earlier) @ column * earlier
    return column / np.sqrt(weight @ column**2)


def _standouts(pairs: Pairs, design: Design, residual: Floats, terms: Ints, offers: list[Offer]) -> list[int]:
    """Those of `terms` that some one series clearly needs, the clearest first."""
    present, series = np.unique(pairs.series, return_inverse=True)
    count, cells, dated = len(present), len(design.later), len(design.calendar)
    if count == 1 or not len(terms) or count * cells > MAX_TABLE:
        return []

    def sums(values: Floats, power: int) -> Floats:
        table = np.bincount(series * cells + design.cell, values, count * cells).reshape(count, cells)
        rest = [np.bincount(series, values * design.column(term) ** power) for term in terms[terms >= dated]]
        return np.vstack([design.changes[terms[terms < dated]] ** power @ table.T, *rest])

    by_cell = np.bincount(series * cells + design.cell, residual, count * cells).reshape(count, cells)
    noise = OVERLAP * (by_cell**2).sum(axis=1) / np.bincount(series, pairs.weight)
    strength = sums(residual, 1) ** 2 / (sums(pairs.weight, 2) * noise + TINY)
    # A count of days moves every period, so the noise is what it leaves, and it has no single occurrence.
    is_count, size = np.array([offers[term].term[0] in COUNTS for term in terms]), np.bincount(series)
    left = np.maximum(1 - OVERLAP * strength[is_count] / size, TINY)
    strength[is_count] *= (size >= ALONE_PAIRS) * (1 - 2 / size) / left
    clearest, found = strength.max(axis=1), []
    for at in np.argsort(-clearest)[: min((clearest > ALONE_BAR).sum(), MAX_TERMS)]:
        own = residual * (series == strength[at].argmax())
        if terms[at] >= dated or is_count[at] or design.share_without_strongest(terms[at], own) > ALONE_SHARE:
            found.append(int(terms[at]))
    return found


def _autocorrelation(values: Floats) -> float:
    centred = values - values.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1))


def _correlation(first: Floats, second: Floats) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.sqrt((first @ first) * (second @ second)) or 1))
