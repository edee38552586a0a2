"""Outlier and gap handling that only looks back, in training too, so a model learns from what it will see."""

import numpy as np

from daphne.arrays import MAD_TO_SD, Bools, Floats
from daphne.methods.base import SeriesStep
from daphne.panel import Context, Panel
from daphne.panel.cycles import BORROWED_CYCLES, cycle_level
from daphne.panel.rolling import or_else, rolling_last, rolling_mean, rolling_median, shifted

MIN_CLIP_HISTORY = 8
MOST_UNEXPLAINED = 0.5  # of the variance. A looser regression fills a gap with little but the mean.


class ClipSpikes(SeriesStep, name="clip-spikes"):
    """Pulls a value to within `limit` robust deviations of the recent level and seasonal pattern.

    A third value in a row beyond the same limit stays, since the level may have moved.
    """

    limit: float = 3.0
    cycles: int = 5

    # Both are false in format 1.
    minds_gaps_: bool = True
    spares_runs_: bool = True

    def memory(self, context: Context) -> int | None:
        return (
            2 * self._window(context)
            + (self.cycles + BORROWED_CYCLES * self.minds_gaps_) * context.season
            + 3
            + 2 * self.spares_runs_
        )

    def fit_transform(self, train: Panel) -> Panel:
        self.minds_gaps_ = self.spares_runs_ = True  # as fitted state, so that a file holds them
        return self.transform(train)

    def transform(self, history: Panel) -> Panel:
        limited, is_spike = self._limited(history)
        if self.spares_runs_:
            side = np.where(is_spike, np.sign(history.y - limited), 0)
            is_spike &= np.abs(rolling_mean(history, side, 3)) < 1
        return history.replace(y=np.where(is_spike, limited, history.y))

    def _limited(self, history: Panel) -> tuple[Floats, Bools]:
        """The limit on each value's side of what was expected, and which values lie beyond it."""
        season, window = history.context.season, self._window(history.context)
        level = cycle_level(history, rolling_median, max(season, 7), season if self.minds_gaps_ else 1)
        expected = shifted(history, level, 1)
        if season > 1:
            pattern = rolling_median(history, history.y - expected, self.cycles, season)
            expected = expected + shifted(history, pattern, season)
        miss = history.y - expected
        reach = self.limit * MAD_TO_SD * shifted(history, rolling_median(history, np.abs(miss), window), 1)
        spike = (np.abs(miss) > reach) & (reach > 0) & (history.position >= MIN_CLIP_HISTORY + 2 * season)
        return expected + np.sign(miss) * reach, spike

    def _window(self, context: Context) -> int:
        return max(4 * context.season, 56)


class _Fill(SeriesStep):
    def applies(self, data: Panel) -> bool:
        return bool(np.isnan(data.y).any())


class Hold(_Fill, name="hold"):
    """Fills a gap with the last value before it, for up to `limit` periods."""

    limit: int = 48

    def memory(self, context: Context) -> int | None:
        return self.limit

    def transform(self, history: Panel) -> Panel:
        return history.replace(y=rolling_last(history, history.y, self.limit + 1))


class SeasonalFill(_Fill, name="seasonal-fill"):
    """Fills a gap with the mean of the last `cycles` values at the same point of the longest season."""

    cycles: int = 4

    def memory(self, context: Context) -> int | None:
        return self.cycles * max(context.seasons, default=1)

    def transform(self, history: Panel) -> Panel:
        season = max(history.context.seasons, default=1)
        return history.replace(
            y=or_else(history.y, rolling_mean(history, history.y, self.cycles + 1, season))
        )


class CovariateFill(_Fill, name="covariate-fill"):
    """Fills a gap by regression on the past-only covariates of the same row, as from a second sensor."""

    slopes_: Floats
    intercept_: float

    def applies(self, data: Panel) -> bool:
        if not (data.past.size and (np.isnan(data.y) & np.isfinite(data.past).any(axis=1)).any()):
            return False
        fitted = self.clone()
        fitted.fit_transform(data)
        misses = (fitted._estimate(data) - data.y) ** 2
        rows = np.isfinite(misses)
        return bool(rows.any() and misses[rows].mean() < MOST_UNEXPLAINED * data.y[rows].var())

    def memory(self, context: Context) -> int | None:
        return 0

    def fit_transform(self, train: Panel) -> Panel:
        # A covariate that is mostly absent in the gaps would only block the others.
        present, gaps = np.isfinite(train.past), np.isnan(train.y)
        in_gaps = present[gaps].sum(axis=0)
        used = in_gaps >= 0.5 * in_gaps.max(initial=0)
        rows = ~gaps & present[:, used].all(axis=1)
        self.slopes_, self.intercept_ = np.zeros(len(used)), np.nan
        if used.any() and rows.sum() > 10 * used.sum():
            x, y = train.past[rows][:, used], train.y[rows]
            self.slopes_[used] = np.linalg.lstsq(x - x.mean(axis=0), y - y.mean())[0]
            self.intercept_ = float(y.mean() - x.mean(axis=0) @ self.slopes_[used])
        return self.transform(train)

    def transform(self, history: Panel) -> Panel:
        return history.replace(y=or_else(history.y, self._estimate(history)))

    def _estimate(self, panel: Panel) -> Floats:
        used = self.slopes_ != 0
        return self.intercept_ + (panel.past[:, used] * self.slopes_[used]).sum(axis=1)
