"""The numeric core of a model: fitted chains, their weights and bands, from a panel to forecasts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.chain import Chain, forecast_chains, inverse_steps
from daphne.methods.features.known_effects import KnownEffects, off_seasons_of
from daphne.methods.forecast import Forecast
from daphne.methods.local.naive import seasonal_naive
from daphne.methods.local.profile import Profile
from daphne.methods.series.meters import Increments
from daphne.panel import Context, Panel
from daphne.panel.gates import Gates
from daphne.panel.origins import count_within, observed_so_far
from daphne.panel.wall_clock import WallHistory, slack
from daphne.serving.blend import Blend
from daphne.serving.counting import JUDGED_ROWS
from daphne.serving.distribution.bands import Bands, Limits, unless_passed
from daphne.serving.distribution.outlook import Outlook
from daphne.serving.distribution.own_bands import own_spread
from daphne.serving.hierarchy.reconciling import BaseForecasts, Hierarchy, blended, upper_origins
from daphne.serving.hierarchy.summing import summed_panel

NEGLIGIBLE = 1e-20  # of a series' scale


@dataclass(frozen=True)
class Predictor:
    context: Context
    chains: tuple[Chain, ...]  # fitted on the same rows; the best one first
    blend: Blend
    bands: Bands
    bounds: tuple[float, float]
    scales: Floats  # of the training series; NaN for one that was too young to tell
    need: int
    floored: Bools  # the training series that keep above zero, in a panel where a few others do not
    hierarchy: Hierarchy | None = None

    @cached_property
    def _span(self) -> int | None:
        """The rows up to an origin that decide the members' forecasts from it."""
        spans = [
            *(chain.memory(self.context) for chain in self.chains),
            Outlook.memory(self.context) + Gates(self.blend.gates).memory,
            JUDGED_ROWS if self.blend.counting else 0,
            self.blend.capacity.memory(self.context) if self.blend.capacity else 0,
        ]
        spans += [self.hierarchy.memory(self.context)] if self.hierarchy else []
        if None in spans:
            return None
        return 1 + slack(self.context) + max(span or 0 for span in spans)

    @property
    def memory(self) -> int | None:
        """The rows up to an origin that decide its forecast; None if all do."""
        span = self._span
        return span and span + max((*self.blend.lookbacks, *self.bands.lookbacks), default=0)

    @property
    def lenders(self) -> list[Chain]:
        """The members that have a season to give a series of a few values."""
        return [
            chain
            for chain in self.chains
            if isinstance(last := chain.methods[-1], Profile) and last.common_.any()
        ]

    def count_lately(self, panel: Panel, marks: Bools, origins: Ints) -> Floats:
        """How many of the rows that decide each origin's forecast are marked."""
        return count_within(panel, marks, origins, self._span or panel.rows)

    def unpassed_bounds(self, panel: Panel, origins: Ints) -> Limits:
        """A bound that a series has lately passed is no bound."""
        floored = np.where(panel.ids >= 0, self.floored[panel.ids], self.floored.any())[panel.series[origins]]
        return unless_passed(
            self.bounds, floored, panel, lambda marks: self.count_lately(panel, marks, origins)
        )

    def outlook(self, panel: Panel, origins: Ints, bounds: Limits, trained_to: Ints) -> tuple[Outlook, Bools]:
        """The forecasts, and which origins got the fallback for want of history.

        `trained_to` has each series' last training period, from which on its errors sway the blend.
        """
        unseen = (panel.period >= trained_to[panel.series]) & (observed_so_far(panel) > 0)
        outlook, fell_back = self._unreconciled(panel, origins, bounds, unseen)
        if self.hierarchy and (panel.ids >= 0).any():
            outlook = outlook.moved_to(self._reconciled(self.hierarchy, outlook, unseen).clip(*bounds))
        return outlook, fell_back

    def _reconciled(self, hierarchy: Hierarchy, outlook: Outlook, unseen: Bools) -> Floats:
        panel, upper = outlook.panel, summed_panel(outlook.panel, hierarchy.groups)
        if not len(origins := upper_origins(upper, panel.period[outlook.origins], self.need)):
            return outlook.yhat
        with np.errstate(all="ignore"):
            points = np.array([each.point for each in forecast_all(hierarchy.chains, upper, origins)])

        def others(rows: Ints) -> Floats:
            return self._unreconciled(panel, rows, self.bounds, unseen)[0].yhat

        forecasts = blended(points, hierarchy.shares, self.bounds[0])
        base = BaseForecasts.of(hierarchy.groups, outlook, others, upper, origins, forecasts)
        return hierarchy.reconciled(base, outlook.yhat)

    def _unreconciled(
        self, panel: Panel, origins: Ints, bounds: Limits, unseen: Bools
    ) -> tuple[Outlook, Bools]:
        backs = np.array([*self.blend.lookbacks, *self.bands.lookbacks], dtype=np.int64)
        earlier = (origins[:, None] - backs)[panel.position[origins, None] >= backs]
        earlier = np.unique(earlier[unseen[earlier]])
        every = np.union1d(origins, earlier)
        forecasts, spread, fell_back = self._members(panel, every)
        asked = np.searchsorted(every, origins)
        outlook = combine(panel, every, forecasts, self.blend, bounds, self.scales, spread, asked)
        off_seasons = off_seasons_of(method for chain in self.chains for method in chain.methods)
        outlook = replace(outlook, off_seasons=off_seasons)
        if self.bands.lookbacks and len(earlier):
            # Adapting these too would take yet earlier origins.
            fixed, limits = replace(self.blend, lookbacks=()), self.unpassed_bounds(panel, earlier)
            before = combine(
                panel, every, forecasts, fixed, limits, self.scales, spread, np.searchsorted(every, earlier)
            )
            outlook = self.bands.informed(outlook, replace(before, off_seasons=off_seasons))
        return outlook, fell_back[asked]

    def _members(self, panel: Panel, origins: Ints) -> tuple[Floats, Floats, Bools]:
        served = self.count_lately(panel, panel.observed, origins) >= self.need
        forecasts = np.full((len(self.chains), len(origins), self.context.horizon), np.nan)
        spread = np.full((*forecasts.shape[1:], 2), np.nan)
        if served.any():
            with np.errstate(all="ignore"):
                members = forecast_all(self.chains, panel, origins[served])
            forecasts[:, served] = [each.point for each in members]
            spread[served] = own_spread(members, self.blend.shares)
        fell_back = np.isfinite(forecasts).all(axis=2).sum(axis=0) == 0
        if fell_back.any():
            forecasts[:, fell_back] = self.simple_forecast(panel, origins[fell_back])
        return forecasts, spread, fell_back

    def simple_forecast(self, panel: Panel, origins: Ints) -> Floats:
        """The season that the other series share, if a member has learned one, and else seasonal naive.

        Either counts on from a running total, and allows for the holidays and promotions that are known.
        """
        naive = partial(
            seasonal_naive, origins=origins, period=self.context.season, window=self.context.season
        )
        forecast = naive(panel)
        if not (has_values := self.count_lately(panel, panel.observed, origins) > 0).any():
            return forecast
        with np.errstate(all="ignore"):
            if lenders := self.lenders:
                lent = np.mean([each.point for each in forecast_all(lenders, panel, origins[has_values])], 0)
                forecast[has_values] = np.where(np.isfinite(lent), lent, forecast[has_values])
            elif steps := self._lent_steps:
                *inputs, plain = accumulate(steps, lambda data, step: step.transform(data), initial=panel)
                adjusted = inverse_steps(steps, inputs, Forecast(naive(plain)), origins).point
                forecast = np.where(has_values[:, None] & np.isfinite(adjusted), adjusted, forecast)
        return forecast

    @cached_property
    def _lent_steps(self) -> list[Increments | KnownEffects]:
        """A member's steps that hold for any series. Amounts say nothing of one whose size is unknown."""
        members = (
            [each for each in c.methods if isinstance(each, Increments | KnownEffects)] for c in self.chains
        )
        steps = max(members, key=lambda some: sum(getattr(each, "covariates", True) for each in some))
        return [each for each in steps if isinstance(each, Increments) or each.has_only_factors]


def combine(
    panel: Panel,
    origins: Ints,
    forecasts: Floats,
    blend: Blend,
    bounds: Limits,
    scales: Floats,
    spread: Floats,
    asked: Ints | slice = slice(None),
) -> Outlook:
    """Average forecasts of shape (members, origins, horizon). `bounds` is for the `asked` origins."""
    scales = np.where(panel.ids >= 0, scales[panel.ids], np.nan)[panel.series[origins]]
    gates = Gates(blend.gates)
    ungated = gates.blanked(panel)
    weights, shift = blend.mix(ungated, origins, forecasts, scales)
    weights, forecasts = weights[:, asked, None], forecasts[:, asked]
    forecasts = np.where(weights > 0, forecasts.clip(*bounds), 0)
    yhat = (weights * forecasts).sum(axis=0) + shift[asked, None]
    # A member with next to no weight would turn a zero into something like -1e-48.
    is_zero = (np.abs(yhat) < NEGLIGIBLE * scales[asked, None]) | gates.ahead(panel, origins[asked])
    yhat = np.where(is_zero, 0.0, yhat).clip(*bounds)
    disagreement = (weights * np.abs(forecasts - yhat)).sum(axis=0)
    counted = blend.counting and blend.counting.at(ungated, origins[asked])
    outlook = Outlook(panel, origins[asked], yhat, disagreement, scales[asked], spread[asked], gates, counted)
    if blend.capacity:
        outlook = replace(outlook, ceilings=blend.capacity.at(panel, origins[asked]))
    return outlook.moved_to(yhat)


def forecast_all(chains: Sequence[Chain], history: Panel, origins: Ints) -> list[Forecast]:
    wall = WallHistory.of(history, origins)
    return [each.map(wall.to_real) for each in forecast_chains(chains, wall.history, wall.origins)]
