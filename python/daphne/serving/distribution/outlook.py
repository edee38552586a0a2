"""Forecasts with what is known at their origins about how far off they may be."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.features.off_seasons import OffSeasons
from daphne.methods.features.paydays import LUMP
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.gates import Gates
from daphne.panel.rolling import or_else, rolling_mean, rolling_median, shifted
from daphne.serving.counting import Counted

CYCLES = 14
STILL_ROWS = 6
COLLAPSED = 0.15  # of the recent mean
ONE_SIDED = 0.8  # the mean over the mean size, which leaves room for a few returns
STEADY_ZEROS = 0.3  # the most that a steady seller has, as when it is shut at weekends
PATTERN_CYCLES, NEW_LEVEL = 4, 6.0  # a level is new if it lies so many typical changes from their mean
# A known covariate is half unusual at so many deviations. The weight gives it the other features' spread.
UNUSUAL_DEVIATIONS, UNUSUAL_WEIGHT = 2.0, 3.0
LUMP_DAYS = 28  # whose median change tells a lump
BRIEF_SECONDS, BRIEF_PACE = 2 * DAY_SECONDS, 2  # a storm lasts no longer, so the way back is quicker
ROUNDING = 1e-9
LEAST_BASE = 1e-100  # of a series that has only been zero


@dataclass(frozen=True)
class Launch:
    """Where some series are new items. Arrays are (origins, horizon)."""

    live: Bools  # false before an item's first period
    doubt: Floats  # a standard deviation, for not knowing which of its like it will resemble
    lasting: Floats  # (origins, 1) the share of the doubt's variance that is one draw for all leads


@dataclass(frozen=True)
class Outlook:
    panel: Panel
    origins: Ints
    yhat: Floats  # (origins, horizon)
    disagreement: Floats  # (origins, horizon) between the members
    scales: Floats  # (origins,) the series' typical change in training, or NaN for a new one
    spread: Floats  # (origins, horizon, 2) down and up to the members' own 80% bands, or NaN
    gates: Gates
    counted: Counted | None = None
    surprises: Floats | float = 0.0  # (origins, 2) tallies of the errors made since training
    launch: Launch | None = None
    skips_lumps: bool = False
    off_seasons: OffSeasons | None = None
    ceilings: Floats | None = None  # (origins, horizon)
    served_widths: Floats | None = None  # (origins, horizon, 2) from another past than the panel's, or NaN

    @staticmethod
    def memory(context: Context) -> int:
        lumps = LUMP_DAYS * (context.period_seconds == DAY_SECONDS)
        return max(long_window(context), CYCLES * context.season) + 2 * context.season + lumps

    @property
    def ids(self) -> Ints:
        return self.panel.ids[self.panel.series[self.origins]]

    def moved_to(self, yhat: Floats) -> "Outlook":
        """With another forecast, under the ceilings, in which a running total keeps what it has counted."""
        if self.counted:
            yhat = np.where(self.is_shut, yhat, self.counted.held(yhat))
        yhat = yhat if self.ceilings is None else np.minimum(yhat, self.ceilings)
        return replace(self, yhat=yhat, served_widths=None)

    def with_surprises(self, tallies: Floats) -> "Outlook":
        """It keeps what has been worked out so far, none of which depends on them."""
        outlook = copy(self)
        vars(outlook)["surprises"] = tallies
        return outlook

    def trailing(self, values: Floats, count: int | None = None, decay: float = 1.0) -> Floats:
        """The mean of a per-row array over the `count` rows up to each origin."""
        count = count or long_window(self.panel.context)
        return rolling_mean(self.panel, values, count, decay=decay, at=self.origins)

    @cached_property
    def unseasonal(self) -> "Outlook":
        """The same forecasts, with every change taken from one period to the next."""
        panel = self.panel.replace(context=replace(self.panel.context, seasons=()))
        return replace(self, panel=panel, scales=np.full_like(self.scales, np.nan))

    @cached_property
    def ordinary(self) -> "Outlook":
        """The same forecasts, with the changes that a lump sum made left out."""
        return replace(self, skips_lumps=True)

    @cached_property
    def by_period(self) -> tuple["Outlook", Floats] | None:
        """A running total as what one period adds, and how many times as large the total's errors are.

        Its readings would tell only how far it has counted, and each restart would pass for a shock.
        """
        if not (counted := self.counted) or not counted.is_summed:
            return None
        growth = np.sqrt(counted.periods)
        paces = (self.yhat - np.where(counted.terms > 0, 0, np.nan_to_num(counted.last))) / counted.periods
        panel = self.panel.replace(y=counted.added, observed=np.isfinite(counted.added))
        parts = paces, self.disagreement / growth, np.full_like(self.scales, np.nan)
        return Outlook(panel, self.origins, *parts, self.spread / growth[..., None], Gates()), growth

    @cached_property
    def ungated(self) -> Panel:
        """The panel without the zeros of a gate or a stock-out, which say nothing of the errors elsewhere."""
        panel = self.gates.blanked(self.panel)
        if not self.off_seasons:
            return panel
        is_out = self.off_seasons.stock_outs(panel)
        return panel.replace(y=np.where(is_out, np.nan, panel.y), observed=panel.observed & ~is_out)

    @cached_property
    def is_shut(self) -> Bools:
        """Marks the forecasts that are surely zero."""
        return self.gates.ahead(self.panel, self.origins)

    @cached_property
    def staleness(self) -> Ints:
        """The periods from the last observed value to each origin."""
        panel = self.ungated
        last = np.maximum.accumulate(
            np.where(panel.observed | (panel.position == 0), np.arange(panel.rows), 0)
        )
        return self.origins - last[self.origins]

    @cached_property
    def base(self) -> Floats:
        """The series' typical change at each origin, which is the unit of its widths."""
        return or_else(self._lately, self._usual) + 0.05 * self._usual + LEAST_BASE

    @property
    def changes_seen(self) -> Floats:
        """How many seasonal changes the `base` of a series that is old enough rests on."""
        return long_window(self.panel.context) * self.trailing(np.isfinite(self._change) * 1.0)

    @property
    def restart(self) -> Floats:
        """How far each forecast lies from the zero at which its series has long stood, or else 0."""
        return np.abs(self.yhat) * (self.trailing(np.abs(self.ungated.y), STILL_ROWS) == 0)[:, None]

    @cached_property
    def has_stopped(self) -> Bools:
        """Marks the origins that are forecast as zero, and whose recent zeros are mostly one last run."""
        y, window = self.ungated.y, long_window(self.panel.context)
        is_idle = (y[self.origins] == 0) & ~self.yhat.any(axis=1)
        recent = self.ungated.lag(y, self.origins[is_idle, None], np.arange(window))
        earlier = np.logical_or.accumulate(np.abs(recent) > 0, axis=1) & np.isfinite(recent)
        is_idle[is_idle] = (earlier & (recent == 0)).sum(axis=1) <= STEADY_ZEROS * earlier.sum(axis=1)
        return is_idle

    @property
    def lost_peak(self) -> Floats:
        """The greatest recent value where the forecast is a small part of their mean, or else infinity."""
        sizes = np.abs(self.ungated.y)
        peaks = np.full(len(self.origins), np.inf)
        highest = np.abs(self.yhat).max(axis=1)
        # A series that swings about zero is forecast near it, and has lost nothing.
        keeps_side = np.abs(self.trailing(self.ungated.y)) > ONE_SIDED * self._size
        if len(low := np.flatnonzero(keeps_side & (highest < COLLAPSED * self._size))):
            recent = self.ungated.lag(
                sizes, self.origins[low, None], np.arange(long_window(self.panel.context))
            )
            peaks[low] = np.nanmax(recent, axis=1)
        return peaks

    @cached_property
    def at_stake(self) -> Floats:
        """What an item usually sells, if it may as well be gone as out of stock or unreported; else 0."""
        stalled = np.where(self.is_stalled[:, None], np.maximum(self.yhat, 0), 0)
        if not self.off_seasons:
            return stalled
        absence = self.off_seasons.absence(self.gates.blanked(self.panel), self.origins)
        return np.maximum(absence.at_stake, stalled)

    @property
    def is_stalled(self) -> Bools:
        """Marks the origins at the end of a long dropout."""
        if self.panel.stalled is None:
            return np.zeros(len(self.origins), dtype=bool)
        return self.panel.stalled[self.panel.series[self.origins]]

    @property
    def move(self) -> Floats:
        """How far each forecast lies from the recent values at its point of the season."""
        panel = self.ungated
        usual = rolling_mean(panel, panel.y, CYCLES, panel.context.season)
        return np.nan_to_num(self.yhat - self._at_phase(usual))

    @property
    def median_at_phase(self) -> Floats:
        """That of the recent values at each forecast's point of the season."""
        return self._at_phase(rolling_median(self.ungated, self.ungated.y, CYCLES, self.panel.context.season))

    @property
    def to_new_level(self) -> Floats:
        """From each forecast to the usual pattern at the last values' level, if that is a new one."""
        panel, season = self.ungated, self.panel.context.season
        pattern = shifted(panel, rolling_mean(panel, panel.y, PATTERN_CYCLES, season), season)
        latest = panel.lag(panel.y - pattern, self.origins[:, None], np.arange(STILL_ROWS))
        least = np.maximum(latest.min(axis=1), 0) + np.minimum(latest.max(axis=1), 0)
        # A young series' typical change is a single step, beside which any trend would be a new level.
        is_new = (np.abs(least) > NEW_LEVEL * self._usual) & (
            panel.position[self.origins] >= PATTERN_CYCLES * season
        )
        distance = self._at_phase(pattern) + latest.mean(axis=1, keepdims=True) - self.yhat
        return np.where(is_new[:, None], np.nan_to_num(distance), 0)

    @property
    def to_old_level(self) -> tuple[Floats, Floats] | None:
        """The way back from a new level: a part, which is larger while that is young, and all of it."""
        if (levels := self.panel.new_levels) is None:
            return None
        first, ratio = levels[self.panel.series[self.origins]].T[..., None]
        leads, age = self.panel.context.leads, self.panel.period[self.origins, None] + 1 - first
        with np.errstate(all="ignore"):
            whole = or_else(self.yhat * (1 / ratio - 1), 0)
            is_brief = age * (self.panel.context.period_seconds or np.inf) <= BRIEF_SECONDS
            share = np.where(is_brief, BRIEF_PACE, 1) * leads / (age + leads)
        return whole * or_else(np.minimum(share, 1), 0), whole

    @property
    def settled(self) -> "Outlook":
        """With each new level taken to last."""
        return replace(self, panel=self.panel.replace(new_levels=None), served_widths=None)

    @property
    def to_repeat(self) -> Floats:
        """From each forecast to a value that keeps recurring at its point of the season, or else 0."""
        distance = self._at_phase(self.ungated.y) - self.yhat
        return np.where(self._change_at_phase < ROUNDING * self.base[:, None], np.nan_to_num(distance), 0)

    @cached_property
    def width_features(self) -> dict[str, Floats]:
        """Each broadcasts to the forecasts. Stored models hold the names, so none may change its meaning."""
        panel, origins, yhat, base = self.ungated, self.origins, self.yhat, self.base[:, None]
        context, step, change = panel.context, self._step, self._change
        season, size, far = context.season, self._size[:, None], log_lead(context)

        def against_base(values: Floats) -> Floats:
            return np.log(or_else(values.reshape(len(base), -1) / base, 1) + 0.05)

        level = or_else(self.trailing(panel.y, max(season, 3)), yhat[:, 0])[:, None]
        last_steps = against_base(self.trailing(step, 3))
        departure = against_base(np.abs(panel.y - rolling_mean(panel, panel.y, CYCLES, season))[origins])
        return {
            "recent_change": against_base(self.trailing(change, max(season, 7))),
            "long_run_step": against_base(self.trailing(step)),
            "last_steps": last_steps,
            "last_steps_by_lead": last_steps * far,
            "change_at_phase": against_base(self._change_at_phase),
            "training_change": against_base(self._usual),
            "forecast_move": against_base(np.abs(yhat - level)),
            "disagreement": against_base(self.disagreement),
            "mean_disagreement": against_base(self.disagreement.mean(axis=1)),
            "departure": departure,
            "departure_by_lead": departure * far,
            "unusual_covariate": UNUSUAL_WEIGHT * self.unusual_covariate,
            "forecast_size": np.log((np.abs(yhat) + 0.1 * base) / (size + 0.1 * base)),
            "level": np.log(size / base + 0.1),
            "lead": far,
            "lead_squared": far**2,
        }

    def _at_phase(self, values: Floats) -> Floats:
        """The latest of `values` at each lead's point of the season."""
        context = self.panel.context
        return self.ungated.lag(values, self.origins[:, None], -context.leads % context.season)

    @cached_property
    def unusual_covariate(self) -> Floats:
        """From 0 to 1, as any known covariate departs from its recent values, as for a promotion."""
        rows, most = self.origins[:, None] + self.panel.context.leads, np.zeros(self.yhat.shape)
        for values in self.panel.known.T:
            mean, square = (self.trailing(each)[:, None] for each in (values, values**2))
            distance = (values[rows] - mean) ** 2
            usual = UNUSUAL_DEVIATIONS**2 * np.maximum(square - mean**2, 0) + ROUNDING * square + 1e-100
            most = np.fmax(most, distance / (distance + usual))
        return most

    @cached_property
    def _change_at_phase(self) -> Floats:
        return self._at_phase(rolling_mean(self.ungated, self._change, CYCLES, self.panel.context.season))

    @cached_property
    def _step(self) -> Floats:
        return np.abs(self.ungated.y - shifted(self.ungated, self.ungated.y, 1))

    @cached_property
    def _change(self) -> Floats:
        change = np.abs(self.ungated.y - shifted(self.ungated, self.ungated.y, self.panel.context.season))
        if not self.skips_lumps:
            return change
        usual = rolling_median(self.ungated, change, LUMP_DAYS)
        return np.where((change > LUMP * usual) & (usual > 0), np.nan, change)

    @cached_property
    def _size(self) -> Floats:
        return or_else(self.trailing(np.abs(self.ungated.y)), 0)

    @cached_property
    def _lately(self) -> Floats:
        return or_else(self.trailing(self._change), self.trailing(self._step))

    @cached_property
    def _usual(self) -> Floats:
        return or_else(self.scales, np.where(self._lately > 0, self._lately, 0.2 * self._size))


def long_window(context: Context) -> int:
    return max(56, CYCLES * context.season if context.season > 12 else 0)


def log_lead(context: Context) -> Floats:
    """From 0 at the first lead to 1 at the last, on a log scale."""
    return np.log(np.arange(1, context.horizon + 1)) / np.log(max(context.horizon, 2))
