"""What calibration learned of a model's errors, from which any forecast gets its distribution.

An error is a width times a standardised error. The width is log-linear in named features, such as the
lead, the recent volatility and the forecast itself. The standardised error follows its observed distribution.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.forecast import TAILS
from daphne.panel import Context, Panel
from daphne.serving.distribution.blind import Blind
from daphne.serving.distribution.counts import LEAST_MEAN, Counts, Demand
from daphne.serving.distribution.following import Following
from daphne.serving.distribution.marginals import PROBABILITIES, SIDES, Marginals, standard_quantiles
from daphne.serving.distribution.new_items import with_doubt
from daphne.serving.distribution.outlook import Outlook
from daphne.serving.distribution.own_bands import OwnBands
from daphne.serving.distribution.paths import Dependence
from daphne.serving.distribution.young import Young

Limits = tuple[float | Floats, float | Floats]  # each may be a column, with a row per origin

ONE_DEVIATION = np.array([0.1587, 0.8413])
OUTER_TAILS = np.array([0.05, 0.95])
COMEBACK = np.array([0.99])  # the quantile at which a collapsed series is back at its peak
LEAST_SHAPE = 0.1
UNFAMILIAR = 0.4  # in logs of a series' typical change
STOP_LASTING = 0.95  # of the variance: an item that has stopped is gone at every lead
PARTS = {
    "blind": Blind,
    "counts": Counts,
    "dependence": Dependence,
    "following": Following,
    "own": OwnBands,
    "young": Young,
}
GROWTH_LEADS = np.unique(np.geomspace(1, 2**15, 31).round()).astype(np.int64)


def unless_passed(
    bounds: tuple[float, float], floored: Bools, panel: Panel, count: Callable[[Bools], Floats | Ints]
) -> Limits:
    """Inferred bounds, lifted for the origins at which `count` finds values beyond them.

    `floored` marks the origins whose series has a floor at zero of its own, where `bounds` have none.
    """
    low: float | Floats = bounds[0]
    high: float | Floats = bounds[1]
    if floored.any():
        low = np.where((floored & (count(panel.y < 0) == 0))[:, None], 0, -np.inf)
    elif np.isfinite(low):
        low = np.where(count(panel.y < low)[:, None] > 0, -np.inf, low)
    if np.isfinite(high):
        high = np.where(count(panel.observed & (panel.y > high))[:, None] > 0, np.inf, high)
    return low, high


@dataclass(frozen=True)
class Bands:
    features: tuple[str, ...]
    slopes: Floats
    low: Floats  # each feature is held to the range seen in calibration
    high: Floats
    by_lead: Floats  # (horizon,) log widths
    shapes: Floats  # (horizon, probabilities) quantiles of the standardised error
    growth: Floats  # log widths at `GROWTH_LEADS`, for forecasts whose last real value is old
    errors: int | None  # how many values the bands were calibrated on, if that is known
    whole: bool  # the target is in whole numbers
    reaches_repeats: bool = True  # the 80% band holds a recurring value, such as zero at night
    in_steps: bool = False  # calibration saw too few seasonal changes for them to be the unit of a width
    skips_lumps: bool = False  # regular payments are foreseen, so their changes are no part of that unit
    blind: Blind | None = None
    counts: Counts | None = None
    dependence: Dependence | None = None
    following: Following | None = None
    own: OwnBands | None = None
    young: Young | None = None

    @property
    def lookbacks(self) -> tuple[int, ...]:
        return self.following.lookbacks if self.following else ()

    @property
    def ends(self) -> Floats:
        """Shape (horizon, 2): how far the 80% band reaches down and up, for a width of 1."""
        return np.maximum(np.abs(standard_quantiles(self.shapes, np.array(TAILS))), LEAST_SHAPE)

    def informed(self, outlook: Outlook, earlier: Outlook) -> Outlook:
        """`outlook` with the errors of the `earlier` forecasts, as far as each origin can know them."""
        if not (self.following and self.lookbacks and len(earlier.origins)):
            return outlook
        panel = outlook.ungated
        targets = earlier.origins[:, None] + panel.context.leads
        errors = np.where(panel.observed[targets], panel.y[targets], np.nan) - earlier.yhat
        # A band that a gap had widened says nothing of how well the usual ones fit.
        errors[earlier.staleness > panel.context.reach] = np.nan
        then, now = self.widths(earlier), self.widths(outlook)
        tallies = self.following.tallies(panel, earlier.origins, errors, then, outlook.origins, now)
        return outlook.with_surprises(tallies)

    def widths(self, outlook: Outlook) -> Floats:
        """Shape (origins, horizon, 2): below and above, before the latest errors are taken into account."""
        outlook, growth = outlook.by_period or (outlook, np.ones(1))
        outlook = outlook.unseasonal if self.in_steps else outlook
        outlook = outlook.ordinary if self.skips_lumps else outlook
        terms = zip(self.features, self.low, self.high, self.slopes, strict=True)
        logs = sum(slope * outlook.width_features[name].clip(low, high) for name, low, high, slope in terms)
        leads = outlook.panel.context.leads
        ahead, since = (
            np.interp(np.log(periods), np.log(GROWTH_LEADS), self.growth)
            for periods in (leads, leads + outlook.staleness[:, None])
        )
        widths = outlook.base[:, None] * np.exp(logs + self.by_lead)
        widths = (self.blind.mixed(outlook, widths) if self.blind else widths)[..., None].repeat(2, axis=2)
        if self.own:
            is_mean = outlook.panel.context.aim == "mean"
            factors = self.own.factors(outlook.spread, widths * self.ends, is_mean)
            widths *= factors ** self._familiarity(outlook, factors < 1)
        if self.young and (is_young := self.young.holds(outlook.panel, outlook.origins)).any():
            units = self.young.units(outlook.panel, outlook.origins[is_young], outlook.yhat[is_young])
            theirs = (units * self.young.reaches)[..., None] / self.ends
            widths[is_young] = np.where(theirs > 0, theirs, widths[is_young])
        return widths * (growth * np.exp(since - ahead))[..., None]

    def _familiarity(self, outlook: Outlook, narrows: Bools) -> Floats:
        """From 1 to 0, as a series turns wilder or calmer than any in calibration: members lag behind.

        So where it is calmer, and their band `narrows` ours all the same, they are believed.
        """
        at, calm = self.features.index("training_change"), outlook.width_features["training_change"]
        beyond = np.abs(calm - calm.clip(self.low[at], self.high[at]))
        is_calmer = (calm > self.high[at])[..., None]
        return np.where(narrows & is_calmer, 1, np.maximum(1 - beyond / UNFAMILIAR, 0)[..., None])

    def marginals(self, outlook: Outlook, bounds: Limits) -> Marginals:
        counted, counts = np.zeros(len(outlook.origins), dtype=bool), None
        if self.counts:
            demand = Demand.of(outlook, self.whole)
            counted, counts = self.counts.suits(demand), self.counts.distribution(demand)
            # A count around the forecast cannot span both a season and its absence.
            counted &= ~outlook.at_stake.any(axis=1)
            counts = replace(counts, mean=np.where(outlook.is_shut, LEAST_MEAN, counts.mean))
        low, high = (np.broadcast_to(bound, (len(counted), 1)) for bound in bounds)
        if outlook.counted:
            low, high = outlook.counted.bounds(outlook.yhat, low, high)
        width = self.widths(outlook)
        if counts and self.whole and (high == 1).any():
            counts = counts.yes_or_no(high == 1)
        if outlook.ceilings is not None:
            high = np.minimum(high, outlook.ceilings)
        if self.following:
            periods = outlook.panel.period[outlook.origins]
            width *= np.exp(self.following.log_factor(outlook.surprises, outlook.ids, periods))[:, None, None]
        lower, upper = standard_quantiles(self.shapes, ONE_DEVIATION).T
        deviation = np.maximum(upper - lower, LEAST_SHAPE) / 2
        if self.reaches_repeats:
            width = np.maximum(width, self._reaching(outlook.to_repeat, ONE_DEVIATION))
        if back := outlook.to_old_level:
            # The 90% band need not pass the old level.
            width = np.maximum(
                width,
                np.minimum(self._reaching(back[0], ONE_DEVIATION), self._reaching(back[1], OUTER_TAILS)),
            )
        may_be_gone = outlook.is_stalled
        if self.blind:
            least = self.blind.least_deviation(outlook) / np.maximum(deviation, LEAST_SHAPE)
            width = np.maximum(width, least[..., None])
            # The errors of its fall say nothing of a series that has collapsed, which can at most come back.
            reach = np.maximum(standard_quantiles(self.shapes, COMEBACK), LEAST_SHAPE)
            width = np.minimum(width, outlook.lost_peak[:, None, None] / reach)
            may_be_gone |= outlook.has_stopped
        if outlook.at_stake.any():
            # The 80% band spans both the item's absence and its return.
            gaps = np.stack([outlook.yhat, outlook.at_stake - outlook.yhat], axis=2)
            width = np.maximum(width, gaps * (outlook.at_stake[..., None] > 0) / self.ends)
        if outlook.served_widths is not None:
            width = np.where(np.isnan(outlook.served_widths), width, outlook.served_widths)
        lasting = np.zeros((len(counted), 1))
        if self.young:
            lasting[self.young.holds(outlook.panel, outlook.origins)] = self.young.lasting
        lasting[may_be_gone & ~counted] = STOP_LASTING
        marginals = Marginals(
            outlook.yhat,
            np.where(outlook.is_shut[..., None], 0, width),
            self.shapes,
            low,
            high,
            outlook.ids,
            counted,
            counts,
            self.whole,
            lasting,
        )
        if outlook.launch:
            return with_doubt(marginals, outlook.launch, deviation)
        return marginals

    def _reaching(self, gap: Floats, tails: Floats) -> Floats:
        """The widths below and above at which one of the quantiles `tails` lies `gap` from the forecast."""
        lower, upper = standard_quantiles(self.shapes, tails).T
        least = np.abs(gap) / np.maximum(np.where(gap > 0, upper, -lower), LEAST_SHAPE)
        return least[..., None] * (gap[..., None] * SIDES > 0)

    def to_plain(self) -> dict[str, Any]:
        return vars(self) | {name: (part := getattr(self, name)) and dict(vars(part)) for name in PARTS}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Bands:
        parts: dict[str, Any] = {
            name: None if plain[name] is None else kind(**plain[name]) for name, kind in PARTS.items()
        }
        return cls(**{field.name: plain[field.name] for field in fields(cls)} | parts)

    def check(self, context: Context, series: int) -> None:
        """Raises `ValueError` unless the arrays fit each other and a model of that many series."""
        arrays: list[tuple[Any, ...]] = [
            (values, (len(self.features),)) for values in (self.slopes, self.low, self.high)
        ]
        arrays += [(self.by_lead, (context.horizon,)), (self.growth, GROWTH_LEADS.shape)]
        arrays += [(self.shapes, (context.horizon, len(PROBABILITIES)))]
        is_sound: Any = self.errors is None or self.errors > 0
        if blind := self.blind:
            arrays += [(blind.widths, (context.horizon,)), (blind.ranges, (len(context.known), 2))]
            is_sound &= (blind.widths >= 0).all() and 0 <= blind.scale_share < np.inf
        if joint := self.dependence:
            patterns, groupings = len(joint.patterns), len(joint.shares) - 1
            arrays += [(joint.patterns, (patterns, context.horizon)), (joint.groups, (series, groupings))]
            arrays += [(joint.shares, (groupings + 1, patterns)), (joint.factor_shares, (patterns,))]
            arrays += [(joint.loadings, (series, joint.loadings.shape[1]))]
            is_sound &= joint.groups.dtype.kind == "i" and (joint.groups >= 0).all()
            is_sound &= groupings >= 0 and (joint.shares >= 0).all() and (joint.factor_shares >= 0).all()
        if own := self.own:
            is_sound &= 0 <= own.share <= 1 and 0 < own.stretch < np.inf
        if young := self.young:
            arrays += [(young.reaches, (context.horizon,)), (young.by_age, (len(young.by_age),))]
            is_sound &= 0 <= young.pace < np.inf and 0 <= young.lasting <= 1
            is_sound &= (young.reaches >= 0).all() and (young.by_age > 0).all()
        if recent := self.following:
            arrays += [(recent.carried, (series, 2)), (recent.carried_at, (series,))]
            sizes = recent.usual, recent.prior, recent.strength, recent.luck
            is_sound &= 0 < recent.decay < 1 and all(0 < size < np.inf for size in sizes)
        if not (is_sound and all(each.shape == shape and np.isfinite(each).all() for each, shape in arrays)):
            raise ValueError("the parts of the bands do not fit together")
