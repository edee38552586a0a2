"""A forecaster for short series: days of hours, months of days, a few years of weeks or months, and so on."""

from typing import ClassVar

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.forecast import TAILS, Forecast
from daphne.methods.local.intermittent import zeros_are_common
from daphne.methods.local.profile import Profile
from daphne.methods.seasonal_parts import are_factors, seasonal_parts
from daphne.methods.structural.families import FINE, MONTHS, family_of
from daphne.methods.structural.interventions import interventions
from daphne.methods.structural.models import DEVIATIONS, TEMPERING, Posterior, mixed, posterior
from daphne.panel import Context, Panel
from daphne.panel.durations import YEAR_SECONDS

FEW_SERIES = 20  # of weeks, days or hours. More are as well served by pooled fits, and sooner.
MOST_LEADS = 120
BAND_VALUES = 6
COMMON_SHAPE = 1.0  # the log of its prior odds
FEW_ZEROS = 0.25  # of a window's values


class Structural(Profile, name="structural"):
    """Level, growth and season, averaged over many structural models by how well each fits the series.

    The models differ in how far each part may drift, and in whether the parts add or multiply. Their prior
    favours the modest growth that most series show, and a clean series overrules it within two cycles, as
    does a trend that bends. Nothing is estimated by iteration, so it needs few values. In a panel each model
    is tried with and without the shape that the series agree on. It has quantiles of its own. A step, a
    spell or a shock that came only once is set apart first, so that it passes for no season and no growth.
    """

    source: ClassVar[str] = "Harvey (1989)"
    cost: ClassVar[float] = 0.6

    def applies(self, data: Panel) -> bool:
        context = data.context
        family = family_of(per_year := _per_year(context))
        is_met = _is_few_and_dense(data) if per_year in FINE else 1 <= per_year <= MONTHS
        is_short = np.median(data.lengths) < family.many_rows and context.reach <= MOST_LEADS
        return bool(is_met and is_short and context.season in family.cycles)

    def window(self, context: Context) -> int:
        return max(family_of(_per_year(context)).window, 2 * context.season)

    def forecast(self, history: Panel, origins: Ints) -> Forecast:
        origins = np.asarray(origins, dtype=np.int64)
        starts = self.starts(history, origins)
        layers = self.extend(history, starts, origins)
        point = self.completed(layers[0].copy(), history, starts, origins)
        # A few values, or equal ones, tell nothing of the size of a shock.
        seen = np.append(0, np.cumsum(np.isfinite(history.y)))
        is_own = (point == layers[0]) & ~np.isclose(layers[1], layers[2], rtol=1e-8, atol=0)
        is_own &= (seen[origins + 1] - seen[starts] >= BAND_VALUES)[:, None]
        return Forecast(point, TAILS, np.where(is_own, np.sort(layers[1:], axis=0), np.nan))

    def from_windows(self, y: Floats, common: Floats, ahead: Floats, context: Context) -> Floats:
        # Costs that are booked as negatives grow by factors too.
        sign = np.where(np.nanmax(y, axis=1, keepdims=True) < 0, -1, 1)
        lift = _lift(y) if context.aim == "median" else 0  # logs do not keep a mean
        y = _without_gaps(sign * (y + lift) / common, context.season) * common
        in_logs = are_factors(y)
        z = np.where(in_logs, np.log(y / common), y)
        once = interventions(z, context.season, max(_per_year(context), 1), context.reach)
        forecast = self._averaged(_moved(y, -once.past, in_logs), common, ahead, context)
        forecast = _moved(forecast, once.ahead[:, context.gap :], in_logs)
        doubt = DEVIATIONS * once.doubt[:, context.gap :] * np.where(in_logs, forecast[0], 1)
        return sign * (forecast[0] + np.sign(DEVIATIONS) * np.hypot(forecast - forecast[0], doubt)) - lift

    def _averaged(self, y: Floats, common: Floats, ahead: Floats, context: Context) -> Floats:
        own = _forecast(y, context, is_adjusted=False)
        if not self.common_.any():
            return own.forecast
        forecast, evidence = _forecast(y / common, context, is_adjusted=True)
        stretch = np.nansum(np.log(common), axis=1, keepdims=True) - np.nanmean(np.log(common), 1)[:, None]
        return mixed(own, Posterior(forecast * ahead, evidence - TEMPERING * stretch + COMMON_SHAPE)).forecast


def _moved(y: Floats, effect: Floats, in_logs: Bools) -> Floats:
    return np.where(in_logs, y * np.exp(effect), y + effect)


def _is_few_and_dense(data: Panel) -> bool:
    return len(data.ids) <= FEW_SERIES and not zeros_are_common(data)


def _forecast(y: Floats, context: Context, *, is_adjusted: bool) -> Posterior:
    per_year = max(_per_year(context), 1)
    forecast, evidence = posterior(y, context.season, per_year, context.reach, is_adjusted=is_adjusted)
    return Posterior(forecast[..., context.gap :], evidence)


def _lift(y: Floats) -> Floats:
    """The least sale of a window with a few zeros. Without logs, a fading item would fall in a line."""
    are_few = (y == 0).sum(axis=1) <= FEW_ZEROS * np.isfinite(y).sum(axis=1)
    least = np.where(y > 0, y, np.inf).min(axis=1)
    return np.where((np.nanmin(y, axis=1) == 0) & are_few, least, 0)[:, None]


def _per_year(context: Context) -> int:
    return round(YEAR_SECONDS / (context.period_seconds or np.inf))


def _without_gaps(y: Floats, season: int) -> Floats:
    """Each gap carries the level before it on, with the usual growth and season."""
    latest = np.maximum.accumulate(np.where(np.isfinite(y), np.arange(y.shape[1]), -1), axis=1)
    if not (is_gap := np.isnan(y) & (latest >= 0)).any():
        return y
    in_logs, slope, _, shape = seasonal_parts(y, season)
    pattern = slope * np.arange(y.shape[1]) + np.tile(shape, y.shape[1] // season)
    before, moved = np.take_along_axis(y, latest, 1), pattern - np.take_along_axis(pattern, latest, 1)
    return np.where(is_gap, np.where(in_logs, before * np.exp(moved), before + moved), y)
