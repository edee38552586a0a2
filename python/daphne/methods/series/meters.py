"""Forecasts a running total by what each period adds to it."""

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.series.differences import Difference
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS, YEAR_SECONDS
from daphne.panel.rolling import shifted

# A meter rises at least this often, and so many times for each reset and for each smaller fall.
METER_RISES, RISES_PER_RESET, RISES_PER_SLIP = 60, 15, 200
REGULAR = 0.11  # gaps that differ by less than this share are the same, as months are
TO_DATE_MONTHS = (1, 3, 12)
AGREEMENT = 0.9  # the share of resets that fall on the calendar's turns, and of its turns that have one

# The months that a total runs for, and one in which it starts, with January as 0.
Restart = tuple[int, int]


class Increments(Difference, name="increments"):
    """Forecasts what a cumulative meter adds in each period, and counts on from its last reading.

    A fall by over half is a reset, so that period's increment is unknown. A smaller one is noise, and counts.
    A total for the month, the quarter or the year to date starts again on its day, in the forecast too.
    """

    source = "Daphne"

    restart_: Restart | None

    def applies(self, data: Panel) -> bool:
        """To meters. A total that is reset at another steady pace, as each midnight, is a seasonal series."""
        steps = data.y - shifted(data, data.y, 1)
        rises, falls = (np.bincount(data.series, marks) for marks in (steps > 0, steps < 0))
        if np.median(rises) < METER_RISES or (falls * RISES_PER_RESET > rises).any():
            return False
        is_reset = _is_reset(data.y, steps)
        if ((steps < 0) & ~is_reset).sum() * RISES_PER_SLIP > rises.sum():
            return False
        resets = np.flatnonzero(is_reset)
        gaps = np.diff(resets)[np.diff(data.series[resets]) == 0]
        usual = np.median(gaps) if len(gaps) > 1 else YEAR_SECONDS / (data.context.period_seconds or 1)
        return bool(2 * (np.abs(gaps / usual - 1) < REGULAR).sum() <= len(gaps) or _restart(data))

    def fit_transform(self, train: Panel) -> Panel:
        self.restart_ = _restart(train)
        return super().fit_transform(train)

    def restore(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        totals = super().restore(forecast, history, origins)
        if not self.restart_:
            return totals
        turns = _turns(history, self.restart_)[origins[:, None] + 1 + np.arange(forecast.shape[1])]
        latest = np.maximum.accumulate(np.where(turns, np.arange(forecast.shape[1]), -1), axis=1)
        added = forecast.cumsum(axis=1)
        afresh = added - np.take_along_axis(added - forecast, latest, axis=1)
        return np.where((latest >= 0)[:, history.context.gap :], afresh[:, history.context.gap :], totals)

    def _differences(self, panel: Panel) -> list[Floats]:
        readings, steps, *higher = super()._differences(panel)
        return [readings, np.where(_is_reset(readings, steps), np.nan, steps), *higher]


def _is_reset(readings: Floats, steps: Floats) -> Bools:
    return (steps < 0) & (readings < -steps)


def _restart(panel: Panel) -> Restart | None:
    """When the total starts again, if the calendar decides that. One reset proves it only in January."""
    if not panel.context.period_seconds:
        return None
    steps = panel.y - shifted(panel, panel.y, 1)
    if not (is_reset := _is_reset(panel.y, steps)).any():
        return None
    month = int(np.bincount(_months(panel)[is_reset] % 12).argmax())
    for restart in ((months, month % months) for months in TO_DATE_MONTHS):
        turns = _turns(panel, restart) & np.isfinite(steps)
        agree = (turns & is_reset).sum() >= AGREEMENT * (turns | is_reset).sum()
        if agree and (is_reset.sum() > 1 or month == 0):
            return restart
    return None


def _months(panel: Panel) -> Ints:
    return (panel.clock // DAY_SECONDS).astype("M8[D]").astype("M8[M]").astype(np.int64)


def _turns(panel: Panel, restart: Restart) -> Bools:
    """Marks the first row of each total."""
    totals = (_months(panel) - restart[1]) // restart[0]
    return (np.diff(totals, prepend=totals[0]) != 0) & (panel.position > 0)
