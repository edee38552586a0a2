"""Forecasts a running total by what each period adds to it."""

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.series.differences import Difference, accumulate
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS, YEAR_SECONDS
from daphne.panel.rolling import latest_finite, series_mean, shifted

# A meter rises at least this often, and so many times for each reset and for each smaller fall.
METER_RISES, RISES_PER_RESET, RISES_PER_SLIP = 60, 15, 200
REGULAR = 0.11  # gaps that differ by less than this share are the same, as months are
# The months that a total runs for, and one in which it starts, with January as 0.
RESTARTS = np.array([(months, first) for months in (1, 3, 12) for first in range(months)])
NEVER = -1
AGREEMENT = 0.9  # the share of resets that fall on the calendar's turns, and of its turns that have one
MOST_YEARS = 2.0  # of use on a meter before its only reset, for it to be a total for the year
STALE_ROWS = 366  # how far back the last reading is looked for


class Increments(Difference, name="increments"):
    """Forecasts what a cumulative meter adds in each period, and counts on from its last reading.

    A fall by over half is a reset, so that period's increment is unknown. A smaller one is noise, and counts.
    A total for the month, the quarter or the year to date starts again on its day, in the forecast too.
    """

    source = "Daphne"

    restarts_: Ints  # for each series, an index into RESTARTS, or NEVER

    def applies(self, data: Panel) -> bool:
        """To meters. A total that is reset at another steady pace, as each midnight, is a seasonal series."""
        steps = data.y - shifted(data, data.y, 1)
        rises, falls = (np.bincount(data.series, marks) for marks in (steps > 0, steps < 0))
        if np.median(rises) < METER_RISES or (falls * RISES_PER_RESET > rises).any():
            return False
        steps[_turns(data, _restarts(data))] = np.nan
        is_reset = _is_reset(data.y, steps)
        if ((steps < 0) & ~is_reset).sum() * RISES_PER_SLIP > rises.sum():
            return False
        resets = np.flatnonzero(is_reset)
        gaps = np.diff(resets)[np.diff(data.series[resets]) == 0]
        usual = np.median(gaps) if len(gaps) > 1 else YEAR_SECONDS / (data.context.period_seconds or 1)
        return bool(2 * (np.abs(gaps / usual - 1) < REGULAR).sum() <= len(gaps))

    def memory(self, context: Context) -> int | None:
        return STALE_ROWS

    def fit_transform(self, train: Panel) -> Panel:
        self.restarts_ = _restarts(train)
        self.ids_ = train.ids
        return super().fit_transform(train)

    def restore(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        turns, leads = self._turns(history), np.arange(forecast.shape[1])
        # Periods that have no reading yet have added to the total too, or started it again.
        last = latest_finite(np.where(turns, 0, history.y))[origins]
        unread = origins - last + np.isnan(history.y[last])
        starts = np.nan_to_num(history.y[last]) + unread * forecast.mean(axis=1)
        is_read = origins - last <= np.minimum(history.position[origins], STALE_ROWS - 1)
        means = history.per_series(self.ids_, self.means_)[history.series[origins]]
        totals = accumulate(forecast, np.where(is_read, starts, np.nan_to_num(means))[:, None])
        latest = np.maximum.accumulate(np.where(turns[origins[:, None] + 1 + leads], leads, -1), axis=1)
        before = np.where(latest >= 0, np.take_along_axis(totals - forecast, latest, axis=1), 0)
        return (totals - before)[:, history.context.gap :]

    def _differences(self, panel: Panel) -> list[Floats]:
        readings, steps, *higher = super()._differences(panel)
        steps = np.where(_is_reset(readings, steps), np.nan, steps)
        return [readings, np.where(self._turns(panel), readings, steps), *higher]

    def _turns(self, panel: Panel) -> Bools:
        """A new series starts again as most of the others do."""
        own = panel.per_series(self.ids_, self.restarts_.astype(float))
        usual = np.bincount(self.restarts_ - NEVER).argmax() + NEVER
        return _turns(panel, np.nan_to_num(own, nan=float(usual)).astype(np.int64))


def _is_reset(readings: Floats, steps: Floats) -> Bools:
    return (steps < 0) & (readings < -steps)


def _restarts(panel: Panel) -> Ints:
    """When each total starts again, if the calendar decides that. One reset proves it only in January."""
    steps, found = panel.y - shifted(panel, panel.y, 1), np.full(len(panel.ids), NEVER)
    if not (panel.context.period_seconds and (steps < 0).any()):
        return found
    is_reset = _is_reset(panel.y, steps)
    a_year = series_mean(panel, np.where(steps < 0, np.nan, steps)) * YEAR_SECONDS
    is_short = panel.y - steps < MOST_YEARS * a_year[panel.series] / panel.context.period_seconds
    turns = (_turns(panel, np.full(len(found), at)) & np.isfinite(steps) for at in range(len(RESTARTS)))
    counts = np.array(
        [[np.bincount(panel.series, marks) for marks in (t & (steps < 0), t | is_reset)] for t in turns]
    )
    falls, chances = counts[:, 0], counts[:, 1]
    agrees = (
        (falls > 0) & (falls >= AGREEMENT * chances) & (np.bincount(panel.series, is_short & (steps < 0)) > 0)
    )
    support = (falls * agrees).sum(axis=1)
    proven = np.flatnonzero((support > 1) | ((support > 0) & (RESTARTS == (12, 0)).all(axis=1)))
    for rank, at in enumerate(proven[np.argsort(-support[proven], kind="stable")]):
        # A young or patchy series goes with most of the others, unless it shows otherwise.
        follows = agrees[at] if rank else 2 * falls[at] >= chances[at]
        found[follows & (found == NEVER)] = at
    return found


def _turns(panel: Panel, restarts: Ints) -> Bools:
    """Marks the first row of each total."""
    if (restarts == NEVER).all():
        return np.zeros(panel.rows, dtype=bool)
    months = (panel.clock // DAY_SECONDS).astype("M8[D]").astype("M8[M]").astype(np.int64)
    length, first = RESTARTS[restarts[panel.series]].T
    totals = (months - first) // length
    is_new = np.diff(totals, prepend=totals[0]) != 0
    return is_new & (panel.position > 0) & (restarts != NEVER)[panel.series]
