"""The paper's detrending. The trend is carried past the training rows and added back to the forecast."""

from typing import ClassVar

import numpy as np

from daphne import _core
from daphne.arrays import Floats, Ints
from daphne.errors import DataError
from daphne.methods.base import SeriesStep
from daphne.methods.series.measurements import observed_rows
from daphne.panel import Context, Panel
from daphne.panel.rolling import or_else, rolling_mean

NEW_SERIES_WINDOW = 60


class PolynomialTrend(SeriesStep, name="polynomial-trend"):
    """Subtracts a constant, a line or a parabola in time (`degree` 0, 1 or 2) from the target.

    The curve is continued and added back to the forecast. A series first seen when forecasting has no curve,
    and gets the mean of its last 60 rows.
    """

    source: ClassVar[str] = "Daphne methodology"
    cost: ClassVar[float] = 0.5

    degree: int = 1

    ids_: Ints
    # For each series: the centre and width that scale its time, then coefficients from the constant up.
    curves_: Floats

    def memory(self, context: Context) -> int | None:
        return NEW_SERIES_WINDOW

    def fit_transform(self, train: Panel) -> Panel:
        if self.degree < 0:
            raise DataError(f"{self!r} needs a degree of 0 or more.")
        self.ids_, self.curves_ = train.ids, np.full((len(train.ids), self.degree + 3), np.nan)
        for series, rows in observed_rows(train, train.y):
            time, y = train.period[rows], train.y[rows]
            centre, width, degree = time.mean(), max(np.ptp(time), 1), min(self.degree, len(rows) - 1)
            # Fitting differences leaves exact zeros of a constant series.
            fit = np.polynomial.polynomial.polyfit((time - centre) / width, y - y[0], degree)
            fit[0] += y[0]
            self.curves_[series] = np.r_[centre, width, fit, np.zeros(self.degree - degree)]
        return self.transform(train)

    def transform(self, history: Panel) -> Panel:
        trend = self._trend(history, np.arange(history.rows), np.zeros(1, dtype=int))
        return history.replace(y=history.y - trend[:, 0])

    def restore(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        return forecast + self._trend(history, origins, history.context.leads)

    def _trend(self, panel: Panel, rows: Ints, leads: Ints) -> Floats:
        """Shape (rows, leads): the trend that many periods after each row."""
        curves = panel.per_series(self.ids_, self.curves_)[panel.series[rows]].T[:, :, None]
        time = (panel.period[rows, None] + leads - curves[0]) / curves[1]
        trend = np.polynomial.polynomial.polyval(time, curves[2:], tensor=False)
        new = np.isnan(trend[:, 0])
        if new.any():
            trend[new] = or_else(rolling_mean(panel, panel.y, NEW_SERIES_WINDOW)[rows[new]], 0)[:, None]
        return trend


class HodrickPrescott(SeriesStep, name="hodrick-prescott"):
    """Subtracts from each value of the target the Hodrick-Prescott trend of the values before it.

    The trend is one-sided in the training rows too: a model that learns what a two-sided trend leaves never
    meets that when forecasting. Adding the trend back, it responds to each forecast as it would to a value.
    """

    source: ClassVar[str] = "Daphne methodology"
    cost: ClassVar[float] = 0.5

    smoothness: float = 1600.0

    def transform(self, history: Panel) -> Panel:
        cycle = history.y.astype(float)
        for rows in history.slices():
            # The training rows of a k-fold split skip periods, which the trend must run through.
            places = history.period[rows] - history.period[rows.start]
            grid = np.full(places[-1] + 1, np.nan)
            grid[places] = cycle[rows]
            cycle[rows] = _core.one_sided_cycle(grid, self.smoothness)[places]
        return history.replace(y=cycle)

    def restore(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        y, restored, gap = history.y.astype(float), forecast.astype(float), history.context.gap
        cuts = np.searchsorted(origins, history.offsets)
        for series, rows in enumerate(history.slices()):
            own = slice(cuts[series], cuts[series + 1])
            places = (origins[own] - rows.start).tolist()
            restored[own] = _core.restore_one_sided(y[rows], self.smoothness, places, gap, restored[own])
        return restored
