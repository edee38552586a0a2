"""Forecasts a running total by what each period adds to it."""

from dataclasses import replace

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.series.differences import Difference, accumulate
from daphne.panel import Context, Panel, totals
from daphne.panel.rolling import latest_finite, rolling_median, shifted

STALE_ROWS = 366  # how far back the last reading is looked for
# A step is a leap at so many times both the second largest rise in training and the median of the last ones.
LEAP, PACE_ROWS = 10.0, 7


class Increments(Difference, name="increments"):
    """Forecasts what a cumulative meter adds in each period, and counts on from its last reading.

    A fall by over half is a reset, so that period's increment is unknown. A smaller one is noise, and counts.
    Nor does an unheard-of leap set the pace, though the forecast counts on from it.
    A total for the month, the quarter or the year to date starts again on its day, in the forecast too.
    A series among these that is no total is left as it is.
    """

    source = "Daphne"

    restarts_: Ints  # for each series, as `totals.restarts` gives them
    largest_: Floats  # each one's second largest rise

    def applies(self, data: Panel) -> bool:
        return totals.are_meters(data) or 2 * int(totals.is_to_date(data).sum()) > len(data.ids)

    def memory(self, context: Context) -> int | None:
        return STALE_ROWS + PACE_ROWS

    def fit_transform(self, train: Panel) -> Panel:
        self.restarts_ = totals.restarts(train)
        rises = np.nan_to_num(totals.upright_steps(train)[1])
        self.largest_ = rises[np.lexsort((rises, train.series))][np.maximum(train.offsets[1:] - 2, 0)]
        return super().fit_transform(train)

    def transform(self, history: Panel) -> Panel:
        # The middle of a sum is nearer the sum of the means than that of the medians.
        added = super().transform(history)
        return added.replace(context=replace(added.context, aim="mean"))

    def restore(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        turns, leads = self._turns(history), np.arange(forecast.shape[1])
        # Periods that have no reading yet have added to the total too, or started it again.
        last = latest_finite(np.where(turns, 0, history.y))[origins]
        unread = origins - last + np.isnan(history.y[last])
        starts = np.nan_to_num(history.y[last]) + unread * forecast.mean(axis=1)
        is_read = origins - last <= np.minimum(history.position[origins], STALE_ROWS - 1)
        means = history.per_series(self.ids_, self.means_)[history.series[origins]]
        sums = accumulate(forecast, np.where(is_read, starts, np.nan_to_num(means))[:, None])
        latest = np.maximum.accumulate(np.where(turns[origins[:, None] + 1 + leads], leads, -1), axis=1)
        before = np.where(latest >= 0, np.take_along_axis(sums - forecast, latest, axis=1), 0)
        return (sums - before)[:, history.context.gap :]

    def _differences(self, panel: Panel) -> list[Floats]:
        readings, steps, *higher = super()._differences(panel)
        pace = shifted(panel, rolling_median(panel, np.abs(steps), PACE_ROWS), 1)
        usual = np.maximum(panel.per_series(self.ids_, self.largest_)[panel.series], pace)
        is_leap = (np.abs(steps) > LEAP * usual) & (usual > 0)
        steps = np.where(totals.is_reset(readings, steps) | is_leap, np.nan, steps)
        return [readings, np.where(self._turns(panel), readings, steps), *higher]

    def _turns(self, panel: Panel) -> Bools:
        """A new series starts again as most of the others do."""
        own = panel.per_series(self.ids_, self.restarts_.astype(float))
        kinds, counts = np.unique(self.restarts_, return_counts=True)
        return totals.turns(panel, np.nan_to_num(own, nan=float(kinds[counts.argmax()])).astype(np.int64))
