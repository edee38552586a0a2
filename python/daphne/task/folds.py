"""Folds: which rows of each series a chain learns from, and from which origins it is scored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.errors import DataError
from daphne.panel import Panel
from daphne.panel.ends import common_end
from daphne.panel.origins import at_time_of_day, cut_after, last_origins, observed_so_far
from daphne.panel.ragged import later_in_series
from daphne.task.ends import dates_are_shared, era_ends
from daphne.task.splitters import Window

MAX_CELLS = 20_000  # forecast values per fold; more would cost time and settle nothing
MAX_ORIGINS = 800  # per series
MIN_ROWS = 3  # one each to learn from, to choose by and to judge by
FEW_ROWS = 10
SHORT_HORIZON = 31  # a longer one needs as many rows as it has periods
HOLDOUT_SHARE = 0.15


@dataclass(frozen=True)
class Fold:
    """Per series, training takes the rows before `cut` and those from `resume` to `end`."""

    cut: Ints
    resume: Ints
    end: Ints
    origins: Ints  # rows of the whole panel
    truth: Floats  # (origins, horizon) raw values; NaN where unobserved or outside the window
    work: float = 1.0  # the share of their usual work that methods spend on this fit
    revised: Panel | None = None  # the final fit's panel, if hindsight changes a repair

    def training_rows(self, panel: Panel) -> Bools:
        return _training_rows(panel, self.cut, self.resume, self.end)

    def views(self, panel: Panel) -> tuple[Panel, Panel, Ints]:
        """The training rows, the history with nothing after its last origin, and the origins' rows in it."""
        panel = self.revised or panel
        return panel.take(self.training_rows(panel)), *cut_after(panel, self.origins)


class Timeline:
    """Lines the series of a panel up, on one date unless their dates have nothing in common."""

    def __init__(self, panel: Panel, cycles: Sequence[int] = ()) -> None:
        self.panel, origins = panel, last_origins(panel)
        self.lengths = panel.position[origins] + 1
        ends, slack = panel.period[origins], 0.05 * float(np.median(self.lengths))
        common: Ints | int | None = common_end(ends, self.lengths, slack)
        if common is None and dates_are_shared(panel, cycles):
            common = era_ends(ends, self.lengths)
        self.shared = common is not None
        self.sparsity = 1  # times the usual step between origins
        self.takes_turns = True  # else all series are forecast from the same dates
        behind = np.zeros_like(ends) if common is None else common - ends
        # How many series have rows after the common end, which only the final fit uses.
        self.running_on = int((behind < 0).sum())
        spans = self.lengths + behind
        self.length = int(np.quantile(spans[(behind <= slack) & (spans > 0)], 0.6, method="higher"))
        # Added to a position on the typical series' axis, this gives the position in each series.
        self.shift = spans - self.length

    @property
    def is_scant(self) -> bool:
        """Whether there are too few rows to tell one forecaster from another."""
        context = self.panel.context
        return self.length < max(FEW_ROWS, context.horizon) + 3 * context.gap

    def holdout(self, size: float | None) -> Window:
        """The last rows up to the common end, which the search never sees."""
        context = self.panel.context
        needed = require_rows(self.length, context.horizon, context.gap)
        end = self.length
        if size is None:
            # A holdout that is mostly empty rows would judge nothing, so it ends at the last value instead.
            filled = self._filled_length()
            if end - filled > _default_holdout(end, context.reach) / 2 and filled >= needed:
                end = filled
            rows = _default_holdout(end, context.reach)
        else:
            rows = round(size * self.length) if 0 < size < 1 else int(size)
            most = self.length - context.gap - min(FEW_ROWS // 2 + 1, self.length // 2 + 1)
            if not context.gap < rows <= most:
                raise DataError(
                    f"holdout={size!r} is {rows} rows; it must be from {context.gap + 1} to {most}."
                )
        # A holdout shorter than the horizon is scored on the leads that fit.
        last = end - 1 - (context.reach if rows >= context.reach else context.gap + 1)
        return Window(end - rows, last, self.length)

    def before(self, cut: int) -> Panel:
        return self.panel.take(self.panel.position < self.positions(cut)[self.panel.series])

    def fold(
        self, window: Window, end: int, need: int, issue_at: str | None, y: Floats | None = None
    ) -> Fold:
        """`end` is where the holdout starts. A series with under `need` training values is not scored.

        `y` has the values to score on, if they are not the panel's.
        """
        panel, y = self.panel, self.panel.y if y is None else y
        cut, stop, ends = self.positions(window.cut), self.positions(window.stop), self.positions(end)
        resume = stop if window.trains_after else ends
        learned = np.bincount(panel.series, _training_rows(panel, cut, resume, ends) & panel.observed)
        place = panel.position - self.shift[panel.series]
        inside = (place >= window.cut - 1) & (place <= window.last_origin) & (learned >= need)[panel.series]
        inside &= (panel.position < self.lengths[panel.series] - 1) & (observed_so_far(panel) > 0)
        inside &= at_time_of_day(panel, issue_at)
        origins = np.flatnonzero(inside)
        origins = origins[self._thinned(origins, window.step)]
        targets = origins[:, None] + panel.context.leads
        truth = np.where(panel.position[targets] < stop[panel.series[targets]], y[targets], np.nan)
        scored = np.isfinite(truth).any(axis=1)
        return Fold(cut, resume, ends, origins[scored], truth[scored])

    def thin_out(self, rows: int, most: int) -> None:
        """Score up to `most` times fewer origins, if so many `rows` of each series make for a large fold.

        The holdout is thinned alike, or its errors would outweigh validation's in the weights and the bands.
        """
        cells = rows * len(self.lengths) * self.panel.context.horizon
        self.sparsity = int(np.clip(math.ceil(most * cells / MAX_CELLS), 1, most))

    def final(self, need: int) -> Fold:
        """Learns from every row, and forecasts from each series' end."""
        origins = last_origins(self.panel)
        origins = origins[observed_so_far(self.panel)[origins] >= need]
        truth = np.full((len(origins), self.panel.context.horizon), np.nan)
        return Fold(self.lengths, self.lengths, self.lengths, origins, truth)

    def _filled_length(self) -> int:
        """The length of the axis up to the last value of any series."""
        place = self.panel.position - self.shift[self.panel.series]
        return 1 + int(place.max(where=self.panel.observed, initial=-1))

    def positions(self, place: int) -> Ints:
        """Each series' number of rows before a place on the common axis."""
        return np.clip(place + self.shift, 0, self.lengths)

    def _thinned(self, origins: Ints, step: int | None) -> Bools:
        """Evenly spaced origins, counted back from each series' last, that visit every point of a season."""
        context, series = self.panel.context, self.panel.series[origins]
        if step is None:
            longest = np.bincount(series).max(initial=0)
            step = math.ceil(max(len(origins) * context.horizon / MAX_CELLS, longest / MAX_ORIGINS, 1))
            step *= self.sparsity
            while math.gcd(step, math.prod(context.seasons)) > 1:
                step += 1
        if not self.takes_turns and len(origins):
            return (self.panel.period[origins].max() - self.panel.period[origins]) % step == 0
        to_last = later_in_series(series)
        # Series take turns, so that a large panel still covers the whole window.
        turn = series % np.minimum(step, np.bincount(series)[series])
        return to_last % step == turn


def require_rows(rows: int, horizon: int, gap: int) -> int:
    """Raises unless `rows` per series are enough, and returns how many are."""
    needed = (MIN_ROWS if horizon <= SHORT_HORIZON else horizon) + 3 * gap
    if rows < needed:
        raise DataError(
            f"A horizon of {horizon} needs at least {needed} rows per series, and the data has {rows}. "
            "Give more history or a shorter horizon."
        )
    return needed


def _default_holdout(length: int, reach: int) -> int:
    return min(max(reach, round(HOLDOUT_SHARE * length)), length // 3)


def _training_rows(panel: Panel, cut: Ints, resume: Ints, end: Ints) -> Bools:
    position, series = panel.position, panel.series
    rows = (position < cut[series]) | ((position >= resume[series]) & (position < end[series]))
    return rows & (np.bincount(series, rows & panel.observed) > 0)[series]
