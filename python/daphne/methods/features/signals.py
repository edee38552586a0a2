"""The default table: what the target, the calendar and the covariates say about each forecast row."""

from dataclasses import replace
from itertools import chain
from math import ceil
from typing import ClassVar, Self

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.base import State, Tabulator
from daphne.methods.feature_table import Feature, Table
from daphne.methods.features import signal_context, signal_history, signal_rules
from daphne.methods.features.bridging import Bridge, bridge_memory
from daphne.methods.features.covariate_choice import choose_covariates, longest_delay
from daphne.methods.features.library import build
from daphne.methods.features.one_offs import has_one_off
from daphne.methods.features.pairs import forecast_pairs, training_pairs
from daphne.panel import Context, Panel
from daphne.panel.durations import YEAR_SECONDS
from daphne.panel.origins import cut_before
from daphne.panel.rolling import series_mean

MAX_GROWTH = 2  # of the table with the effort, as memory grows with it
ROWS_PER_PAIR = 16  # of the panel, at most, for each row of the table
LEAST_SAMPLED, LEAST_TAIL = 24, 4_000  # series, and rows of each
GAPPY_SHARE = 0.005
LEAST_YEARS = 1.25  # for the features of the year
# These are most of the work, and need none of the earlier years that daily data is kept for.
RECENT = frozenset({"own_past", "smoothed_levels", "swing", "trends", "track_record"})


class Signals(Tabulator, name="signals"):
    """Lags, rolling means, seasonal profiles, calendar terms, and the covariates with their recent course."""

    cost: ClassVar[float] = 0.5

    max_rows: int = 60_000

    features_: list[tuple[str, State]]
    means_: Floats
    bridge_: State | None

    def memory(self, context: Context) -> int:
        is_bridged = self.bridge_ if self.state() else context.seasons
        return self._span(context) + (bridge_memory(context) if is_bridged else 0)

    def _span(self, context: Context) -> int:
        spans = {"same_weeks": signal_history.weeks_memory(context), "delayed": longest_delay(context)}
        used = dict(self.features_) if self.state() else spans
        return max([signal_history.memory(context), *(span for name, span in spans.items() if name in used)])

    def scaled(self, work: float) -> Self:
        return replace(self, max_rows=ceil(self.max_rows * min(work, MAX_GROWTH)))  # type: ignore[type-var]

    def fit_transform(self, train: Panel) -> Table:
        warm_up = max(train.context.seasons, default=7)
        targets = train.observed & np.isfinite(train.y) & _affordable(train, ROWS_PER_PAIR * self.max_rows)
        origin, lead = training_pairs(train, targets, self.max_rows, warm_up)
        bridge = Bridge.learn(train)
        self.features_, self.bridge_ = _choose(train), bridge._asdict() if bridge else None
        y, train = train.y[origin + lead], self._bridged(train, origin)
        features, x = self._build(train, origin, lead)
        self.means_ = np.zeros(len(features))
        for at, column in enumerate(x.T):
            if features[at].unit != "change":
                missing = np.isnan(column)
                present = column[~missing] if missing.any() else column
                self.means_[at] = present.mean(dtype=float) if len(present) else 0
        weight = train.weights[train.series[origin]]
        return Table(self._filled(x), features, y, weight, origin, lead, train)

    def transform(self, history: Panel, origins: Ints) -> Table:
        origin, lead = forecast_pairs(history, origins)
        history = self._bridged(history, origins)
        features, x = self._build(history, origin, lead)
        return Table(
            self._filled(x), features, np.full(len(x), np.nan), np.ones(len(x)), origin, lead, history
        )

    def _bridged(self, panel: Panel, origins: Ints) -> Panel:
        return Bridge(**self.bridge_).filled(panel, origins) if self.bridge_ else panel

    def _build(self, panel: Panel, origin: Ints, lead: Ints) -> tuple[tuple[Feature, ...], Floats]:
        every = cut_before(panel, origin, self._span(panel.context))
        recent = cut_before(*every, signal_history.memory(panel.context, years=0))
        named = chain.from_iterable(
            build([each], *(recent if each[0] in RECENT else every), lead) for each in self.features_
        )
        features, columns = zip(*((each, values.astype(np.float32)) for each, values in named), strict=True)
        return features, np.array(columns).T

    def _filled(self, x: Floats) -> Floats:
        for at in np.flatnonzero(np.isnan(x.max(axis=0, initial=0))):
            x[np.isnan(x[:, at]), at] = self.means_[at]
        return x


def _affordable(train: Panel, most: int) -> Bools:
    """Features roll over every row, so a large panel lends only some series, and long ones their ends."""
    if train.rows <= most:
        return np.ones(train.rows, dtype=bool)
    order = train.context.rng().permutation(len(train.ids))
    count = max(int(np.searchsorted(np.cumsum(train.lengths[order]), most)), LEAST_SAMPLED)
    is_chosen, chosen = np.isin(np.arange(len(order)), order[:count]), train.lengths[order[:count]]
    tail = max(most // len(chosen), LEAST_TAIL) if chosen.sum() > most else chosen.max()
    return is_chosen[train.series] & (train.lengths[train.series] - train.position <= tail)


def _choose(train: Panel) -> list[tuple[str, State]]:
    """The features that the training rows call for, with their parameters."""
    span = float(np.median(train.lengths)) * (train.context.period_seconds or 0)
    yearly = span >= LEAST_YEARS * YEAR_SECONDS and not has_one_off(train)
    past, known = choose_covariates(train, "past"), choose_covariates(train, "known")
    flags, gaps = signal_context.free_days(train, known.columns), bool((~train.observed).mean() > GAPPY_SHARE)
    year = signal_context.year_length(train.context)
    return [
        ("own_past", {"ids": train.ids, "levels": series_mean(train, train.y), "gaps": gaps, "flags": flags}),
        *([("last_years", {})] if yearly else []),
        ("log_lead", {}),
        ("season_and_weekday", {"flags": flags}),
        *([("day_of_year", {})] if yearly else []),
        *(signal_context.past_feature(train, at) for at in past.columns),
        *(("known_course", signal_context.known_parameters(train, at)) for at in known.columns),
        *(("plain", {"role": role}) for role in ("labels", "static")),
        *([("same_weeks", {})] if yearly else []),
        *(
            ("delayed", {"role": role, "column": column, "delay": delay})
            for role, choice in (("past", past), ("known", known))
            for column, delay in choice.delays
        ),
        ("origin_and_lead", {}),
        *((name, {}) for name in signal_rules.suited_rules(train)),
        *([("long_mean", {"rows": year})] if yearly and year else []),
        *(("known_turns", {"column": at}) for at in known.columns if _is_measure(train, at)),
    ]


def _is_measure(train: Panel, column: int) -> bool:
    return train.context.known[column].categories is None
