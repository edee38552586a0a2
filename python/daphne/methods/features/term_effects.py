"""The fitted effects of the calendar's and the covariates' terms, as factors or as amounts."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.features.calendar_terms import AS_REST_DAY, COUNTS, Term, is_payday
from daphne.methods.features.contrasts import Pairs, series_slopes
from daphne.methods.features.covariate_terms import COVARIATES, term_values
from daphne.methods.features.drivers import find_drivers
from daphne.methods.features.rest_days import RestDay, unseen_substitutes
from daphne.methods.features.revisions import LEAST_TIMES
from daphne.methods.features.term_choice import LEAST_PAIRS, choose_terms, training_values
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS
from daphne.panel.named_days import NamedDays
from daphne.panel.rolling import or_else, rolling_mean, rolling_median, series_mean, shifted

# How far past its training range a covariate is believed, in widths of that range. Drivers do leave it.
LEEWAY, DRIVER_LEEWAY = 0.5, 1.5
LEAST_LOG_LEEWAY = 0.3
MAX_EXPONENT = 8.0
# Twice the days can hardly more than double a total. A larger slope is a shock that met an odd count.
MAX_DAY_ELASTICITY = 1.5
LOW_FACTOR = 0.5  # dividing by less would blow up the noise, and cannot undo a closure
FILL_SEASONS = 3
# A payment of so many times an ordinary day was skipped if under this share of it came.
LEAST_PAYMENT, SKIPPED_SHARE = 1.0, 0.25


class TermEffects(NamedTuple):
    terms: list[Term]
    factors: bool
    stride: int  # the rows between two that are compared
    ids: Ints
    # (series + 1, terms), where the last row serves new series
    slopes: Floats
    usual: Floats
    limits: Floats  # (2, terms): the least and the most by which a term may differ from its usual value
    rest_day: Sequence[Any] | None = None  # the fields of a `RestDay`, if a term needs it
    furthest: float = 1.0  # the most of the way to it that all terms together may go

    @classmethod
    def learn(cls, train: Panel, stride: int, *, factors: bool, covariates: bool) -> Self:
        """A skipped payment or two would shrink the others, and call for terms that mimic their dates."""
        effects = cls._fitted(train, stride, factors, covariates)
        if not any(map(is_payday, effects.terms)):
            return effects
        effect = effects.on(train, train.context.named_days, np.arange(train.rows))
        is_skipped = effects._skipped(train, effect) != 0
        is_skipped &= (np.bincount(train.series, is_skipped) < LEAST_TIMES)[train.series]
        if not is_skipped.any():
            return effects
        paid = train.replace(y=np.where(is_skipped, np.nan, train.y), observed=train.observed & ~is_skipped)
        return cls._fitted(paid, stride, factors, covariates)

    @classmethod
    def _fitted(cls, train: Panel, stride: int, factors: bool, covariates: bool) -> Self:
        pairs = Pairs.of(train, stride, factors)
        # Under two seasons, neighbours must do. They tell a promotion, but not a date from the season.
        if by_neighbours := len(pairs.later) < LEAST_PAIRS and stride > 1:
            pairs = Pairs.of(train, 1, factors)
        apart = train.clock[pairs.later[:1]] - train.clock[pairs.earlier[:1]]
        rest_day = RestDay.find(train) if factors and (apart % WEEK_SECONDS == 0).any() else None
        terms, pooled = choose_terms(train, pairs, rest_day, covariates, with_dates=not by_neighbours)
        chosen = dict(zip(terms, pooled.tolist(), strict=True))
        drivers = find_drivers(train, chosen, training_values(terms, train, rest_day)) if factors else {}
        terms, pooled = [*(chosen | drivers)], np.array([*(chosen | drivers).values()])
        usual = np.zeros((len(train.ids) + 1, len(terms)))
        limits = np.array([[-np.inf], [np.inf]]).repeat(len(terms), axis=1)
        changes: list[tuple[Ints, Floats]] = []
        for at, values in enumerate(training_values(terms, train, rest_day)):
            family = terms[at][0]
            if family in (*COVARIATES, *COUNTS):
                means = series_mean(train, values)
                usual[:, at] = or_else(np.append(means, np.nan), float(np.nanmean(means)))
            if family in ("linear", "log", "over", "carried", "leading"):
                moves = values - usual[train.series, at]
                low, high = np.nanmin(moves), np.nanmax(moves)
                widths = DRIVER_LEEWAY if terms[at] in drivers else LEEWAY
                leeway = max(widths * (high - low), LEAST_LOG_LEEWAY * (family == "log"))
                limits[:, at] = low - leeway, high + leeway
            change = or_else(values[pairs.later] - values[pairs.earlier], 0)
            changes.append((changed := np.flatnonzero(change), change[changed]))
        slopes = np.tile(pooled, (len(train.ids) + 1, 1))
        if len(train.ids) > 1 and terms:
            luck = max(DAY_SECONDS / (train.context.period_seconds or DAY_SECONDS) / 2, 1)
            slopes[:-1] = series_slopes(pairs, changes, pooled, len(train.ids), luck)
        if pairs.scale is not None:
            slopes *= np.append(pairs.scale, np.median(pairs.scale))[:, None]
        else:
            counts = [term[0] in COUNTS for term in terms]
            most = MAX_DAY_ELASTICITY / usual[:, counts]
            slopes[:, counts] = slopes[:, counts].clip(-most, most)
        effects = cls(terms, factors, stride, train.ids, slopes, usual, limits)
        if not rest_day or all(term[0] != AS_REST_DAY for term in terms):
            return effects
        # A holiday that first falls in a lull is no further off than any day has been.
        shares = effects._sums(train, train.context.named_days, np.flatnonzero(train.observed))[2]
        effects = effects._replace(rest_day=list(rest_day), furthest=float(shares.max(initial=1)))
        return effects._with_copies(unseen_substitutes(terms, train) if rest_day.has_weekend else {})

    def _with_copies(self, copies: dict[int, Term]) -> Self:
        """With further terms, each of which acts as the one at its place."""
        places = [*range(len(self.terms)), *copies]
        fields = {name: getattr(self, name)[:, places] for name in ("slopes", "usual", "limits")}
        return self._replace(terms=[*self.terms, *copies.values()], **fields)

    def removed(self, history: Panel) -> Panel:
        if not self.terms:
            return history
        effect = self.on(history, history.context.named_days, np.arange(history.rows))
        effect -= self._skipped(history, effect)
        if not self.factors:
            return history.replace(y=history.y - effect)
        factor = np.exp(effect)
        y = history.y / factor
        if (low := factor < LOW_FACTOR).any():
            # What such a row cannot tell comes from the same point of the last seasons.
            sums = (np.where(np.isnan(y), np.nan, values) for values in (history.y, factor))
            seen, share = (rolling_mean(history, each, FILL_SEASONS, self.stride) for each in sums)
            expected = or_else(shifted(history, seen / share, self.stride), y)
            y = np.where(low, (history.y + (LOW_FACTOR - factor) * expected) / LOW_FACTOR, y)
        return history.replace(y=y)

    def _skipped(self, history: Panel, effect: Floats) -> Floats:
        """The part of `effect` that is a payment which never came. It would leave a pit."""
        if not (days := [at for at, term in enumerate(self.terms) if is_payday(term)]):
            return np.zeros(history.rows)
        monthly = self._replace(terms=[self.terms[at] for at in days], slopes=self.slopes[:, days])
        payment = monthly.on(history, history.context.named_days, np.arange(history.rows))
        plain = moved(history.y, -effect, self.factors)
        usual = shifted(history, rolling_median(history, plain, FILL_SEASONS, self.stride), self.stride)
        unpaid, paid = (moved(usual, each, self.factors) for each in (effect - payment, effect))
        is_large = np.abs(paid - unpaid) > LEAST_PAYMENT * np.abs(unpaid)
        return payment * (is_large & (np.abs(history.y - unpaid) < SKIPPED_SHARE * np.abs(paid - unpaid)))

    def restored(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        if not self.terms:
            return forecast
        named, rows = history.context.named_days, origins[:, None] + history.context.leads
        # Many origins share their rows.
        wanted = rows.ravel() if rows.size < history.rows else np.arange(history.rows)
        effect = np.empty(history.rows)
        effect[wanted] = self.on(history, named, wanted)
        if named and named.hidden:
            # Forecasts of rows that are past keep every effect, as an ensemble learns from their errors.
            ahead = wanted[~history.observed[wanted]]
            effect[ahead] = self.on(history, named.shown(), ahead)
        return moved(forecast, effect[rows], self.factors)

    def on(self, panel: Panel, named: NamedDays | None, rows: Ints) -> Floats:
        """The sum of the effects on `rows`; a logarithm, where they are factors."""
        owner, effect, shares = self._sums(panel, named, rows)
        if self.rest_day:
            effect += shares.clip(max=self.furthest) * RestDay(*self.rest_day).at(owner, panel.clock[rows])
        return effect.clip(-MAX_EXPONENT, MAX_EXPONENT) if self.factors else effect

    def _sums(self, panel: Panel, named: NamedDays | None, rows: Ints) -> tuple[Ints, Floats, Floats]:
        """For each of `rows`: its row of the slopes, its plain effects, and its share of a rest day."""
        owner = or_else(panel.per_series(self.ids, np.arange(len(self.ids), dtype=float)), -1).astype(int)
        owner, (effect, shares) = owner[panel.series[rows]], np.zeros((2, len(rows)))
        for at, values in enumerate(term_values(self.terms, panel, named)):
            move, family = values[rows], self.terms[at][0]
            if family in (*COVARIATES, *COUNTS):
                move = or_else(move - self.usual[owner, at], 0)
                move = np.where(owner < 0, move, move.clip(*self.limits[:, at]))
            changed, total = np.flatnonzero(move), shares if family == AS_REST_DAY else effect
            total[changed] += self.slopes[owner[changed], at] * move[changed]
        return owner, effect, shares


def moved(values: Floats, effect: Floats, factors: bool) -> Floats:
    """`effect` is a logarithm where it is a factor."""
    return values * np.exp(effect) if factors else values + effect
