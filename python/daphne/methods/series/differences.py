"""Steps that forecast a series' changes, and sum them up again."""

from dataclasses import replace

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.errors import DataError
from daphne.methods.base import SeriesStep
from daphne.panel import Context, Panel
from daphne.panel.rolling import series_mean

# How far to look for a stand-in when the value that a sum starts from is missing.
SEASONS_BACK = 3
ROWS_BACK = 24


class Difference(SeriesStep, name="difference"):
    """First or second differences, between neighbouring periods or from one season to the next.

    The later steps also forecast the periods of a gap, since the sum runs through them. A sum that would
    start from a missing value starts from a recent one, or else from the training mean.
    """

    source = "Puli, Shaik and Kumar (2012); Gvaladze (2015)"

    order: int = 1
    seasonal: bool = False

    ids_: Ints
    means_: Floats

    def applies(self, data: Panel) -> bool:
        return not self.seasonal or bool(data.context.seasons)

    def memory(self, context: Context) -> int | None:
        lag = self._lag(context)
        return self.order * lag + max(SEASONS_BACK * lag, ROWS_BACK)

    def fit_transform(self, train: Panel) -> Panel:
        if self.order < 1:
            raise DataError(f"The order of a difference must be at least 1, not {self.order}.")
        self.ids_, self.means_ = train.ids, series_mean(train, train.y)
        return self.transform(train)

    def transform(self, history: Panel) -> Panel:
        changes = self._differences(history)[-1]
        return history.replace(
            y=changes,
            observed=history.observed & np.isfinite(changes),
            context=replace(history.context, horizon=history.context.reach, gap=0),
        )

    def restore(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        lag = self._lag(history.context)
        means = history.per_series(self.ids_, self.means_)[history.series[origins]]
        for order, values in reversed(list(enumerate(self._differences(history)[:-1]))):
            starts = last_cycle(history, values, origins, lag)
            starts = np.where(np.isnan(starts), 0 if order else np.nan_to_num(means)[:, None], starts)
            forecast = accumulate(forecast, starts)
        return forecast[:, history.context.gap :]

    def _lag(self, context: Context) -> int:
        return context.season if self.seasonal else 1

    def _differences(self, panel: Panel) -> list[Floats]:
        """The target, then its differences of each order."""
        lag, rows = self._lag(panel.context), np.arange(panel.rows)
        unbroken = panel.period - panel.lag(panel.period.astype(float), rows, lag) == lag
        orders = [panel.y]
        for _ in range(self.order):
            orders.append(np.where(unbroken, orders[-1] - panel.lag(orders[-1], rows, lag), np.nan))
        return orders


def last_cycle(panel: Panel, values: Floats, origins: Ints, lag: int) -> Floats:
    """The `lag` values up to each origin. An earlier cycle or the latest value fills a gap."""
    rows, back = origins[:, None], np.arange(lag)[::-1]
    cycle = panel.lag(values, rows, back)
    for stand_in in [*(back + lag * turn for turn in range(1, SEASONS_BACK + 1)), *range(ROWS_BACK)]:
        if not np.isnan(cycle).any():
            break
        cycle = np.where(np.isnan(cycle), panel.lag(values, rows, stand_in), cycle)
    return cycle


def accumulate(changes: Floats, starts: Floats) -> Floats:
    """Sum changes over a lag of `starts.shape[1]` periods, onward from `starts`."""
    (origins, steps), lag = changes.shape, starts.shape[1]
    cycles = -(-steps // lag)
    padded = np.pad(changes, ((0, 0), (0, cycles * lag - steps))).reshape(origins, cycles, lag)
    return (starts[:, None] + padded.cumsum(axis=1)).reshape(origins, cycles * lag)[:, :steps]
