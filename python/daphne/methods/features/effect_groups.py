"""Sorts a panel's series into those that effects move by factors and by amounts, and fits each group."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.base import State
from daphne.methods.features.calendar_terms import plain_term
from daphne.methods.features.paydays import are_paid
from daphne.methods.features.term_effects import TermEffects, moved
from daphne.methods.features.years import FEW_SERIES, Years
from daphne.panel import Panel
from daphne.panel.rolling import shifted

NEGATIVE_SHARE = 0.01  # of values, up to which they count as returns and effects stay factors
# So many effects of this factor are tried as amounts too, which must leave under this share of the error.
LEAST_LUMPS, LUMP_FACTOR, CLEARLY_BETTER = 3, 3.0, 0.4
FEW_LUMPS = 6  # with fewer, amounts must do better still
VAST_PAYMENT = 10.0  # ordinary days' worth; a factor seldom fits that, and never on days that are zero
OWN_LUMPS = 10  # for one series to part from the rest


class Group(NamedTuple):
    ids: Ints
    effects: TermEffects
    years: Years

    @classmethod
    def of(cls, state: State) -> Self:
        return cls(state["ids"], TermEffects(**state["effects"]), Years(**state["years"]))

    def state(self) -> State:
        return {"ids": self.ids, "effects": self.effects._asdict(), "years": self.years._asdict()}

    def removed(self, history: Panel) -> Panel:
        history, years = self.effects.removed(history), self.years
        if not len(years.ids):
            return history
        y = moved(history.y, -years.effect(history, np.arange(history.rows)), years.factors)
        is_unsure = years.are_unsure(history)
        return history.replace(y=np.where(is_unsure, np.nan, y), observed=history.observed & ~is_unsure)

    def restored(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        if len((years := self.years).ids):
            forecast = moved(
                forecast, years.effect(history, origins[:, None] + history.context.leads), years.factors
            )
        return self.effects.restored(forecast, history, origins)


def learn_groups(train: Panel, stride: int, *, covariates: bool) -> list[Group]:
    """The largest first."""
    is_signed = _are_signed(train)
    is_paid = are_paid(train, train.observed, VAST_PAYMENT) & ~is_signed
    if is_paid.any():
        is_paid[is_paid] = ~_follow_the_level(_only(train, is_paid), stride, covariates)
    groups = [
        group
        for is_positive in np.unique(~is_signed[~is_paid]).tolist()
        for group in _groups(
            _only(train, (is_signed != is_positive) & ~is_paid), stride, is_positive, covariates
        )
    ]
    if is_paid.any():
        paid = _only(train, is_paid)
        groups.append(
            _lumpy_group(paid, TermEffects.learn(paid, stride, factors=False, covariates=covariates))
        )
    return sorted(groups, key=lambda group: -len(group.ids))


def _are_signed(train: Panel) -> Bools:
    """Where most series go negative, as temperatures do, the others are of their kind."""
    negatives, values = (np.bincount(train.series, each) for each in (train.y < 0, train.observed))
    is_signed = (negatives > NEGATIVE_SHARE * values) & (negatives.sum() > NEGATIVE_SHARE * values.sum())
    return is_signed | (is_signed.mean() > 1 / 2)


def _groups(train: Panel, stride: int, is_positive: bool, covariates: bool) -> Iterator[Group]:
    learn = partial(TermEffects.learn, stride=stride, covariates=covariates)
    effects, is_lumpy = learn(train, factors=is_positive), np.zeros(len(train.ids), dtype=bool)
    if is_positive and len(lumps := _lumps(train, effects)):
        amounts = learn(train, factors=False)
        if (is_lumpy := _suit_amounts(train, lumps, effects, amounts)).any():
            lumpy = _only(train, is_lumpy)
            yield _lumpy_group(lumpy, amounts if lumpy is train else learn(lumpy, factors=False))
    if is_lumpy.all():
        return
    if is_lumpy.any():
        effects = learn(train := _only(train, ~is_lumpy), factors=is_positive)
    years = Years.none()
    if (has_year := Years.suit(train)) and len(train.ids) <= FEW_SERIES:
        # Effects of single dates would chop a long pattern up, so they are learned again beside its outline.
        undated = effects._replace(
            slopes=effects.slopes * [plain_term(term)[0] != "date" for term in effects.terms]
        )
        outline = Years.learn(undated.removed(train), factors=is_positive, is_outline=True)
        if has_year := bool(len(outline.ids)):
            y = moved(train.y, -outline.effect(train, np.arange(train.rows)), is_positive)
            effects = learn(train.replace(y=y), factors=is_positive)
    if has_year:
        years = Years.learn(effects.removed(train), factors=is_positive)
    yield Group(train.ids, effects, years)


def _lumpy_group(train: Panel, amounts: TermEffects) -> Group:
    """The year may move a series by factors, while its rent is an amount."""
    years = Years.learn(amounts.removed(train), factors=True) if Years.suit(train) else Years.none()
    return Group(train.ids, amounts, years)


def _lumps(train: Panel, factors: TermEffects) -> Ints:
    """The rows that a large factor lifts, if they are enough to judge by."""
    if not factors.terms or factors.slopes.max() < np.log(LUMP_FACTOR):
        return np.empty(0, dtype=np.int64)
    effect = factors.on(train, train.context.named_days, np.arange(train.rows))
    lift, before = effect - shifted(train, effect, factors.stride), shifted(train, train.y, factors.stride)
    lumps = np.flatnonzero((lift > np.log(LUMP_FACTOR)) & np.isfinite(train.y + before))
    return lumps if len(np.unique(train.period[lumps])) >= LEAST_LUMPS else lumps[:0]


def _suit_amounts(train: Panel, lumps: Ints, *rivals: TermEffects) -> Bools:
    """Rent or a payroll is the same sum on a slow Saturday. As a factor, it would shrink with the day."""
    as_factors, as_amounts, counts = _misses(train, lumps, *rivals)
    is_lumpy = (counts >= OWN_LUMPS) & (as_amounts < CLEARLY_BETTER * as_factors)
    # Few lumps in each series, or none, leave it to all of them together.
    share = CLEARLY_BETTER ** max(FEW_LUMPS / len(np.unique(train.period[lumps])), 1)
    return is_lumpy | (counts < OWN_LUMPS) & (as_amounts.sum() < share * as_factors.sum())


def _follow_the_level(train: Panel, stride: int, covariates: bool) -> Bools:
    """Marks the series whose vast payments are a multiple of their ordinary days all the same."""
    factors = TermEffects.learn(train, stride, factors=True, covariates=covariates)
    if not len(lumps := _lumps(train, factors)):
        return np.zeros(len(train.ids), dtype=bool)
    amounts = TermEffects.learn(train, stride, factors=False, covariates=covariates)
    as_factors, as_amounts, counts = _misses(train, lumps, factors, amounts)
    return (counts >= FEW_LUMPS) & (as_factors < as_amounts)


def _misses(train: Panel, lumps: Ints, *rivals: TermEffects) -> Iterator[Floats]:
    """For each series: each rival's summed relative errors on the rows `lumps`, and then their number."""
    for effects in rivals:
        named, earlier = train.context.named_days, lumps - effects.stride
        lift = effects.on(train, named, lumps) - effects.on(train, named, earlier)
        errors = np.abs(1 - moved(train.y[earlier], lift, effects.factors) / train.y[lumps]).clip(max=1)
        yield np.bincount(train.series[lumps], errors, len(train.ids)).astype(float)
    yield np.bincount(train.series[lumps], minlength=len(train.ids)).astype(float)


def _only(train: Panel, marks: Bools) -> Panel:
    return train if marks.all() else train.take(marks[train.series])
