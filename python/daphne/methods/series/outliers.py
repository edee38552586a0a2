"""The paper's outlier rules. Each fits a centre and a limit to a variable, and blanks what lies beyond."""

from typing import ClassVar

import numpy as np

from daphne import _core
from daphne.arrays import MAD_TO_SD, Bools, Floats, Ints, finite_median
from daphne.methods.base import SeriesStep
from daphne.methods.series.measurements import measurements, observed_rows, with_measurements
from daphne.panel import Context, Panel

ROBUST_WEIGHTS = ("andrews", "bisquare", "cauchy", "fair", "huber", "logistic", "ols", "talwar", "welsch")
MIN_VALUES = 4
RECENT_ROWS = 5

# The centre's level at time 0, its slope, and how far from it a value may lie.
Band = tuple[float, float, float]


class OutlierRule(SeriesStep):
    """Write `judge`.

    A trend or a shift in level soon leaves any fitted band. So a value in a history is blanked only if it is
    also further than the limit from the median of the rows just before it.
    """

    source: ClassVar[str] = "Daphne methodology"

    ids_: Ints
    bands_: Floats  # (series, variables, 3)

    def judge(self, time: Floats, values: Floats) -> tuple[Band, Floats]:
        """The band for one variable of one series, and each value's deviation. A limit of 0 flags nothing."""
        raise NotImplementedError

    def memory(self, context: Context) -> int | None:
        return RECENT_ROWS

    def fit_transform(self, train: Panel) -> Panel:
        values, time = measurements(train), train.period.astype(float)
        self.ids_, self.bands_ = train.ids, np.zeros((len(train.ids), len(values), 3))
        for index, variable in enumerate(values):
            for series, rows in observed_rows(train, variable):
                if len(rows) < MIN_VALUES or np.ptp(variable[rows]) == 0:
                    continue
                band, deviations = self.judge(time[rows], variable[rows])
                self.bands_[series, index] = band
                variable[rows[_beyond(deviations, band[2])]] = np.nan
        return with_measurements(train, values)

    def transform(self, history: Panel) -> Panel:
        values, bands = measurements(history), history.per_series(self.ids_, self.bands_)
        for index, variable in enumerate(values):
            level, slope, limit = bands[history.series, index].T
            rows = np.flatnonzero(_beyond(variable - level - slope * history.period, limit))
            recent = history.lag(variable, rows[:, None], np.arange(1, RECENT_ROWS + 1))
            variable[rows[_beyond(variable[rows] - finite_median(recent)[:, 0], limit[rows])]] = np.nan
        return with_measurements(history, values)


def _beyond(deviations: Floats, limit: Floats | float) -> Bools:
    return (np.abs(deviations) > limit) & (limit > 0)


class DeviationOutliers(OutlierRule, name="sd-outliers"):
    """Blanks values more than `limit` standard deviations from the mean.

    When forecasting, a value must also be that far from the median of the five rows before it.
    """

    limit: float = 2.0

    def judge(self, time: Floats, values: Floats) -> tuple[Band, Floats]:
        mean = float(values.mean())
        return (mean, 0.0, self.limit * float(values.std(ddof=1))), values - mean


class MedianOutliers(OutlierRule, name="mad-outliers"):
    """Blanks values more than `limit` scaled median absolute deviations from the median.

    When forecasting, a value must also be that far from the median of the five rows before it. A variable
    that mostly holds one value, such as rainfall, has no scale and is left alone.
    """

    limit: float = 2.5

    def judge(self, time: Floats, values: Floats) -> tuple[Band, Floats]:
        median = float(np.median(values))
        deviations = values - median
        return (median, 0.0, self.limit * MAD_TO_SD * float(np.median(np.abs(deviations)))), deviations


class RegressionOutliers(OutlierRule, name="regression-outliers"):
    """Blanks values more than `limit` scales from a robust line through time.

    `weights` is andrews, bisquare, cauchy, fair, huber, logistic, ols, talwar or welsch. When forecasting, a
    value must also be that far from the median of the five rows before it. A variable that mostly holds one
    value, such as rainfall, has no scale and is left alone.
    """

    cost: ClassVar[float] = 2.0

    weights: str = "bisquare"
    limit: float = 3.0

    def judge(self, time: Floats, values: Floats) -> tuple[Band, Floats]:
        level, slope, scale, adjusted = _core.robust_line(time, values, self.weights)
        varies = 2 * np.count_nonzero(values == np.median(values)) <= len(values)
        return (level, slope, self.limit * scale if varies else 0.0), adjusted
