"""Takes the effects of holidays, events, dates and known covariates out of a series, and puts them back."""

from collections.abc import Sequence
from copy import copy
from typing import ClassVar

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.base import SeriesStep, State
from daphne.methods.features.calendar_terms import COUNTS, Term
from daphne.methods.features.closures import Closures
from daphne.methods.features.contrasts import Pairs, series_slopes
from daphne.methods.features.covariate_terms import (
    COVARIATES,
    LONGEST_LEAD,
    term_values,
)
from daphne.methods.features.off_seasons import OffSeasons
from daphne.methods.features.signal_context import HOLD_LIMIT
from daphne.methods.features.stops import Stops
from daphne.methods.features.term_choice import LEAST_PAIRS, choose_terms, stride_of, year_rows
from daphne.methods.features.years import FEW_SERIES, Years
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS
from daphne.panel.gates import Gate, Gates
from daphne.panel.named_days import NamedDays
from daphne.panel.rolling import or_else, rolling_mean, series_mean, shifted

NEGATIVE_SHARE = 0.01  # of values, up to which they count as returns and effects stay factors
# So many effects of this factor are tried as amounts too, which must leave under this share of the error.
LEAST_LUMPS, LUMP_FACTOR, CLEARLY_BETTER = 6, 3.0, 0.4
LEEWAY = 0.5  # how far past its training range a covariate is believed, in widths of that range
LEAST_LOG_LEEWAY = 0.3
MAX_EXPONENT = 8.0
# Twice the days can hardly more than double a total. A larger slope is a shock that met an odd count.
MAX_DAY_ELASTICITY = 1.5
LOW_FACTOR = 0.5  # dividing by less would blow up the noise, and cannot undo a closure
FILL_SEASONS = 3


class KnownEffects(SeriesStep, name="known-effects"):
    """Removes what holidays, events, dates and known covariates do to a series, and adds it to the forecast.

    Each row is compared with the one a week or a season earlier, and only effects that stand out from the
    noise are kept. They are factors, or amounts where the target goes negative or has fixed lumps. A series'
    own effects are shrunk toward those of all series. `covariates=False` leaves the known covariates to the
    forecaster, which does better where their effects depend on the hour or on each other. A run of zeros that
    has kept its dates for two years is a closure or an off-season, and is forecast as zero. So is a steady
    seller that has stopped, and any row on which a known covariate has a value that has always meant zero,
    such as `open` being 0. Where daily or finer data is forecast five days ahead or more, the shape of the
    year is an effect too.
    """

    cost: ClassVar[float] = 0.3

    covariates: bool = True

    terms_: list[Term]
    factors_: bool
    stride_: int
    ids_: Ints
    gates_: Sequence[Gate]
    closures_: State
    off_seasons_: State
    stops_: State
    years_: State
    # (series + 1, terms), where the last row serves new series
    slopes_: Floats
    usual_: Floats
    limits_: Floats  # (2, terms): the least and the most by which a term may differ from its usual value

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
            effects = LONGEST_LEAD + HOLD_LIMIT + FILL_SEASONS * self.stride_ if self.terms_ else 0
            zeros = max(self.closures.memory(context), Stops(**self.stops_).memory, self.off_seasons.memory)
            return effects + zeros + self.gates.memory
        week = round(WEEK_SECONDS / (context.period_seconds or WEEK_SECONDS))
        return LONGEST_LEAD + HOLD_LIMIT + FILL_SEASONS * max(week, context.season, year_rows(context))

    def fit_transform(self, train: Panel) -> Panel:
        self.factors_ = bool((train.y < 0).sum() <= NEGATIVE_SHARE * train.observed.sum())
        self.stride_, self.ids_ = stride_of(train), train.ids
        self.gates_ = Gates.find(train, train.observed).found
        train = self.gates.blanked(train)
        self.closures_ = Closures.find(train)._asdict()
        self.stops_ = Stops.learn(train, but_for=self.closures.ids)._asdict()
        self.off_seasons_ = OffSeasons.find(train, year_rows(train.context))._asdict()
        train = self._reopened(train)
        self._learn_terms(train)
        if self.factors_:
            self._try_amounts(train)
        self._learn_year(train)
        return self._without_year(self._without_effects(train))

    def _learn_terms(self, train: Panel) -> None:
        pairs = Pairs.of(train, self.stride_, self.factors_)
        # Under two seasons, neighbours must do. They tell a promotion, but not a date from the season.
        if by_neighbours := len(pairs.later) < LEAST_PAIRS and self.stride_ > 1:
            pairs = Pairs.of(train, 1, self.factors_)
        self.terms_, pooled = choose_terms(train, pairs, self.covariates, with_dates=not by_neighbours)
        self.usual_ = np.zeros((len(train.ids) + 1, len(self.terms_)))
        self.limits_ = np.array([[-np.inf], [np.inf]]).repeat(len(self.terms_), axis=1)
        changes: list[tuple[Ints, Floats]] = []
        for at, values in enumerate(term_values(self.terms_, train, train.context.named_days)):
            family = self.terms_[at][0]
            if family in (*COVARIATES, *COUNTS):
                means = series_mean(train, values)
                self.usual_[:, at] = or_else(np.append(means, np.nan), float(np.nanmean(means)))
            if family in ("linear", "log", "over", "leading"):
                moves = values - self.usual_[train.series, at]
                low, high = np.nanmin(moves), np.nanmax(moves)
                leeway = max(LEEWAY * (high - low), LEAST_LOG_LEEWAY * (family == "log"))
                self.limits_[:, at] = low - leeway, high + leeway
            change = or_else(values[pairs.later] - values[pairs.earlier], 0)
            changes.append((moved := np.flatnonzero(change), change[moved]))
        self.slopes_ = np.tile(pooled, (len(train.ids) + 1, 1))
        if len(train.ids) > 1 and self.terms_:
            luck = max(DAY_SECONDS / (train.context.period_seconds or DAY_SECONDS) / 2, 1)
            self.slopes_[:-1] = series_slopes(pairs, changes, pooled, len(train.ids), luck)
        if pairs.scale is not None:
            self.slopes_ *= np.append(pairs.scale, np.median(pairs.scale))[:, None]
        else:
            counts = [term[0] in COUNTS for term in self.terms_]
            most = MAX_DAY_ELASTICITY / self.usual_[:, counts]
            self.slopes_[:, counts] = self.slopes_[:, counts].clip(-most, most)

    def _try_amounts(self, train: Panel) -> None:
        """Rent or a payroll is the same sum on a slow Saturday. As a factor, it would shrink with the day."""
        if not self.terms_ or self.slopes_.max() < np.log(LUMP_FACTOR):
            return
        rows, named = np.arange(train.rows), train.context.named_days
        effect, before = self._effect(train, named, rows), shifted(train, train.y, self.stride_)
        lift = effect - shifted(train, effect, self.stride_)
        lumps = np.flatnonzero((lift > np.log(LUMP_FACTOR)) & np.isfinite(train.y + before))
        if len(np.unique(train.period[lumps])) < LEAST_LUMPS:
            return
        other = copy(self)
        other.factors_ = False
        other._learn_terms(train)
        added = other._effect(train, named, lumps) - other._effect(train, named, lumps - self.stride_)
        guesses = before[lumps] + added, before[lumps] * np.exp(lift[lumps])
        as_amounts, as_factors = (np.abs(1 - each / train.y[lumps]).clip(max=1).mean() for each in guesses)
        if as_amounts < CLEARLY_BETTER * as_factors:
            vars(self).update(vars(other))

    def _learn_year(self, train: Panel) -> None:
        years = Years.none()
        if Years.suit(train) and (len(train.ids) > FEW_SERIES or self._learn_terms_beside_the_year(train)):
            years = Years.learn(self._without_effects(train), factors=self.factors_)
        self.years_ = years._asdict()

    def _learn_terms_beside_the_year(self, train: Panel) -> bool:
        """Effects of single dates would chop a long pattern up. False if the year has no pattern."""
        slopes, self.slopes_ = self.slopes_, self.slopes_ * [term[0] != "date" for term in self.terms_]
        outline = Years.learn(self._without_effects(train), factors=self.factors_, is_outline=True)
        self.slopes_ = slopes
        if len(outline.ids):
            y = self._moved(train.y, -outline.effect(train, np.arange(train.rows)))
            self._learn_terms(train.replace(y=y))
        return bool(len(outline.ids))

    def transform(self, history: Panel) -> Panel:
        return self._without_year(self._without_effects(self._reopened(self.gates.blanked(history))))

    def _reopened(self, panel: Panel) -> Panel:
        return self.off_seasons.levels(self.closures.reopened(panel, self.stride_))

    def _without_year(self, history: Panel) -> Panel:
        if not len((years := Years(**self.years_)).ids):
            return history
        y = self._moved(history.y, -years.effect(history, np.arange(history.rows)))
        is_unsure = years.are_unsure(history)
        return history.replace(y=np.where(is_unsure, np.nan, y), observed=history.observed & ~is_unsure)

    def _moved(self, values: Floats, effect: Floats) -> Floats:
        return values * np.exp(effect) if self.factors_ else values + effect

    def _without_effects(self, history: Panel) -> Panel:
        if not self.terms_:
            return history
        effect = self._effect(history, history.context.named_days, np.arange(history.rows))
        if not self.factors_:
            return history.replace(y=history.y - effect)
        factor = np.exp(effect)
        y = history.y / factor
        if (low := factor < LOW_FACTOR).any():
            # What such a row cannot tell comes from the same point of the last seasons.
            sums = (np.where(np.isnan(y), np.nan, values) for values in (history.y, factor))
            seen, share = (rolling_mean(history, each, FILL_SEASONS, self.stride_) for each in sums)
            expected = or_else(shifted(history, seen / share, self.stride_), y)
            y = np.where(low, (history.y + (LOW_FACTOR - factor) * expected) / LOW_FACTOR, y)
        return history.replace(y=y)

    def restore(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        if len((years := Years(**self.years_)).ids):
            forecast = self._moved(forecast, years.effect(history, origins[:, None] + history.context.leads))
        is_zero, ungated = self.gates.ahead(history, origins), self.gates.blanked(history)
        is_zero |= self.closures.ahead(ungated, origins) | Stops(**self.stops_).at(ungated, origins)[:, None]
        forecast = self.off_seasons.restored(self._with_effects(forecast, history, origins), ungated, origins)
        return np.where(is_zero, 0, forecast)

    def _with_effects(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        if not self.terms_:
            return forecast
        named, rows = history.context.named_days, origins[:, None] + history.context.leads
        # Many origins share their rows.
        wanted = rows.ravel() if rows.size < history.rows else np.arange(history.rows)
        effect = np.empty(history.rows)
        effect[wanted] = self._effect(history, named, wanted)
        if named and named.hidden:
            # Forecasts of rows that are past keep every effect, as an ensemble learns from their errors.
            ahead = wanted[~history.observed[wanted]]
            effect[ahead] = self._effect(history, named.shown(), ahead)
        return self._moved(forecast, effect[rows])

    def _effect(self, panel: Panel, named: NamedDays | None, rows: Ints) -> Floats:
        """The sum of the effects on `rows`; a logarithm, where they are factors."""
        owner = or_else(panel.per_series(self.ids_, np.arange(len(self.ids_), dtype=float)), -1).astype(int)
        owner, effect = owner[panel.series[rows]], np.zeros(len(rows))
        for at, values in enumerate(term_values(self.terms_, panel, named)):
            move = values[rows]
            if self.terms_[at][0] in (*COVARIATES, *COUNTS):
                move = or_else(move - self.usual_[owner, at], 0)
                move = np.where(owner < 0, move, move.clip(*self.limits_[:, at]))
            moved = np.flatnonzero(move)
            effect[moved] += self.slopes_[owner[moved], at] * move[moved]
        return effect.clip(-MAX_EXPONENT, MAX_EXPONENT) if self.factors_ else effect
