"""Takes the effects of holidays, events, dates and known covariates out of a series, and puts them back."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.base import Method, SeriesStep, State
from daphne.methods.features.closures import Closures
from daphne.methods.features.covariate_terms import LONGEST_LEAD
from daphne.methods.features.effect_groups import Group, learn_groups
from daphne.methods.features.off_seasons import OffSeasons
from daphne.methods.features.signal_context import HOLD_LIMIT
from daphne.methods.features.stops import Stops
from daphne.methods.features.term_choice import stride_of, year_rows
from daphne.methods.features.term_effects import FILL_SEASONS
from daphne.panel import Context, Panel
from daphne.panel.durations import WEEK_SECONDS
from daphne.panel.gates import Gate, Gates


class KnownEffects(SeriesStep, name="known-effects"):
    """Removes what holidays, events, dates and known covariates do to a series, and adds it to the forecast.

    Each row is compared with the one a week or a season earlier, and only effects that stand out from the
    noise are kept. They are factors, or amounts where the target goes negative or has fixed lumps. A series'
    own effects are shrunk toward those of all series. `covariates=False` leaves the known covariates to the
    forecaster, which does better where their effects depend on the hour or on each other, but for those that
    change slowly, such as a list price. A run of zeros that has kept its dates for two years is a closure or
    an off-season, and is forecast as zero. So is a steady seller that has stopped, and any row on which a
    known covariate has a value that has always meant zero, such as `open` being 0. Where daily or finer data
    is forecast five days ahead or more, the shape of the year is an effect too.
    """

    cost: ClassVar[float] = 0.3
    restores_layers: ClassVar[bool] = True

    covariates: bool = True

    stride_: int
    gates_: Sequence[Gate]
    closures_: State
    off_seasons_: State
    stops_: State
    groups_: list[State]  # the first serves new series too

    @property
    def groups(self) -> list[Group]:
        return [Group.of(each) for each in self.groups_]

    @property
    def has_only_factors(self) -> bool:
        return all(group.effects.factors for group in self.groups)

    @property
    def gates(self) -> Gates:
        return Gates(self.gates_)

    @property
    def closures(self) -> Closures:
        return Closures(**self.closures_)

    @property
    def off_seasons(self) -> OffSeasons:
        return OffSeasons(**self.off_seasons_)

    def applies(self, data: Panel) -> bool:
        return bool(data.context.period_seconds or data.context.known)

    def memory(self, context: Context) -> int | None:
        if self.state():
            has_terms = any(group.effects.terms for group in self.groups)
            effects = LONGEST_LEAD + HOLD_LIMIT + FILL_SEASONS * self.stride_ if has_terms else 0
            zeros = max(self.closures.memory(context), Stops(**self.stops_).memory, self.off_seasons.memory)
            return effects + zeros + self.gates.memory
        week = round(WEEK_SECONDS / (context.period_seconds or WEEK_SECONDS))
        return LONGEST_LEAD + HOLD_LIMIT + FILL_SEASONS * max(week, context.season, year_rows(context))

    def fit_transform(self, train: Panel) -> Panel:
        self.stride_, self.gates_ = stride_of(train), Gates.find(train, train.observed).found
        train = self.gates.blanked(train)
        self.closures_ = Closures.find(train)._asdict()
        self.stops_ = Stops.learn(train, but_for=self.closures.ids)._asdict()
        self.off_seasons_ = OffSeasons.find(train, year_rows(train.context))._asdict()
        opened, shut = self.closures.blanked(self.off_seasons.levels(train))
        self.groups_ = [
            each.state() for each in learn_groups(opened, self.stride_, covariates=self.covariates)
        ]
        return self.closures.reopened(self._without_effects(opened), shut, self.stride_)

    def transform(self, history: Panel) -> Panel:
        history = self.gates.blanked(history)
        opened, shut = self.closures.blanked(self.off_seasons.levels(history))
        return self.closures.reopened(self._without_effects(opened), shut, self.stride_)

    def _without_effects(self, history: Panel) -> Panel:
        first, *others = self.groups
        plain = first.removed(history)
        for group in others:
            own, is_own = group.removed(history), np.isin(history.ids, group.ids)[history.series]
            y, observed = np.where(is_own, own.y, plain.y), np.where(is_own, own.observed, plain.observed)
            plain = plain.replace(y=y, observed=observed)
        return plain

    def restore(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        first, *others = self.groups
        restored = first.restored(forecast, history, origins)
        for group in others:
            is_own = np.isin(history.ids, group.ids)[history.series[origins], None]
            restored = np.where(is_own, group.restored(forecast, history, origins), restored)
        is_zero, ungated = self.gates.ahead(history, origins), self.gates.blanked(history)
        is_zero |= self.closures.ahead(ungated, origins) | Stops(**self.stops_).at(ungated, origins)[:, None]
        return np.where(is_zero, 0, self.off_seasons.restored(restored, ungated, origins))


def off_seasons_of(methods: Iterable[Method]) -> OffSeasons | None:
    """Those of the first fitted `KnownEffects` among `methods` that found any."""
    found = (each.off_seasons for each in methods if isinstance(each, KnownEffects))
    return next((each for each in found if len(each.ids)), None)
