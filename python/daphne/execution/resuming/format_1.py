"""What a format 1 journal's digest was made from: its release's folds and default space, and the raw data.

None of this fits or forecasts. It only lets the digest be worked out again, to tell whose journal it is.
"""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, compress
from typing import Any, NamedTuple

import numpy as np

from daphne.arrays import Ints
from daphne.methods.base import BUILT_IN, Method, is_built_in
from daphne.panel import Panel
from daphne.panel.origins import at_time_of_day, last_origins, observed_so_far
from daphne.panel.ragged import later_in_series
from daphne.spaces.space import Space
from daphne.task.folds import Fold
from daphne.task.posing import Task
from daphne.task.splitters import Window

CONTEXT = ("horizon", "gap", "seasons", "period_seconds", "aim", "seed", "past", "labels", "known", "static")
ARRAYS = ("offsets", "weights", "static", "y", "observed", "past", "labels", "known", "period", "clock")
FOLD = ("cut", "resume", "end", "origins", "truth")
AIMS: tuple[Any, ...] = ("median", "mean")
BUILT_IN_THEN = (
    "ac-ig adida anchor ant-colony arima boosting centred-average chronos2 clip-spikes covariance-selection "
    "covariate-fill croston decomposition deseasonalise difference double-seasonal drift elman ets "
    "factor-analysis feed-forward forgetting genetic-network glm grnn hodrick-prescott hold imapa "
    "information-gain interpolate jordan lags least-squares linear-network loess log lowess m5-rules "
    "m5-tree mad-outliers mars max-abs multilevel-ensemble naive nar narx nearest-neighbours nearest-window "
    "none pca perceptron polynomial-trend regression-outliers regression-tree ridge sarima savitzky-golay "
    "sba sd-outliers seasonal-fill seasonal-mean seasonal-naive sigmoid-network signals sqrt svr-pearson "
    "svr-polynomial svr-rbf theta trailing-average tsb z-score "
)
DEFAULT_SPACE = {
    "transform": "none; log; sqrt",
    "outliers": "none; clip-spikes",
    "fill": "none; hold; seasonal-fill; covariate-fill",
    "level": "anchor; anchor(level=season); anchor(scale=level); anchor(scale=spread); "
    "anchor(level=long); none",
    "recency": "none; forgetting",
    "forecaster": "ridge; ridge(local=phase); ridge(local=series); boosting; boosting(start=ridge); "
    "perceptron; perceptron(decay=3.0); perceptron(noise=0.2); perceptron(decay=3.0, noise=0.6); "
    "decomposition; ets; theta; double-seasonal; sarima; imapa; tsb; seasonal-mean; seasonal-naive; naive",
}

Name = tuple[str, str]  # a method's class and `repr`


class Search(NamedTuple):
    panel: Panel
    folds: list[Fold]
    names: list[Name]


def find_search(fingerprint: str, task: Task, space: Space) -> Search | None:
    """The search that the same call made then, if it has this fingerprint. Its seasons are found by trial."""
    raw, given = task.findings.raw, task.panel.context.seasons
    cycles = sorted({*given, *(task.dataset.schema.calendar.cycles if task.question.season is None else ())})
    others = (each for size in range(len(cycles) + 1) for each in combinations(cycles, size))
    for seasons in dict.fromkeys([given, *others]):
        panel = raw.replace(context=replace(raw.context, seasons=seasons))
        folds = _Timeline(panel).folds(task)
        for aim in AIMS:
            panel = panel.replace(context=replace(panel.context, aim=aim))
            for names in _spaces(space, panel.take(folds[-2].training_rows(panel))):
                if _digest(search := Search(panel, folds, names)) == fingerprint:
                    return search
    return None


def name_of(method: Method) -> Name:
    return type(method).__qualname__, repr(method)


def _digest(search: Search) -> str:
    context = ", ".join(f"{name}={getattr(search.panel.context, name)!r}" for name in CONTEXT)
    digest = hashlib.sha256(f"(Context({context}), {search.names!r})".encode())
    for holder, fields in ((search.panel, ARRAYS), *((fold, FOLD) for fold in search.folds)):
        for field in fields:
            digest.update(getattr(holder, field).tobytes())
    return digest.hexdigest()


def _spaces(space: Space, searched: Panel) -> Iterator[list[Name]]:
    """The methods as they are, and as they were if the space was made from the default one."""
    absent, known = _not_applying(searched), "; ".join(DEFAULT_SPACE.values()).split("; ")
    for default in ({}, Space.named("default").steps):
        names = []
        for step, methods in space.steps.items():
            listed = list(map(name_of, methods))
            unfit = [name_of(method) for method in methods if not method.applies(searched)]
            if step in default:
                listed = _as_released(step, listed, list(map(name_of, default[step])))
            later = [name_of(m) for m in methods if is_built_in(m) and m.name not in BUILT_IN_THEN.split()]
            listed = [name for name in listed if name not in later]
            fits = [
                not name[1].startswith(absent) if name[1] in known else name not in unfit for name in listed
            ]
            names += list(compress(listed, fits)) or listed
        is_listed = any(method is space.table for methods in space.steps.values() for method in methods)
        yield [*names, *([] if is_listed else [name_of(space.table)]), ("SeasonalNaive", "seasonal-naive")]


def _as_released(step: str, listed: list[Name], today: list[Name]) -> list[Name]:
    """A step of today's default space with the same methods added, removed or pinned."""
    then = filter(None, DEFAULT_SPACE.get(step, "").split("; "))
    released = [(BUILT_IN[name.partition("(")[0]].__qualname__, name) for name in then]
    if listed[: len(today)] == today:
        return released + listed[len(today) :]
    if len(listed) == 1:
        return listed
    # A setting that the default space has since lost was there if the rest of its class is.
    classes = {name[0] for name in listed if name in today}
    kept = [name for name in released if name in listed or (name not in today and name[0] in classes)]
    return kept + [name for name in listed if name not in today]


def _not_applying(searched: Panel) -> tuple[str, ...]:
    y, context, series = searched.y, searched.context, searched.series
    signed, gaps = (y < 0).any(), np.isnan(y)
    sparse = np.bincount(series, y == 0) > (1 - 1 / 1.32) * np.bincount(series, ~gaps)
    applies = {
        ("log", "sqrt"): context.aim == "median" and not signed,
        ("hold", "seasonal-fill"): gaps.any(),
        ("covariate-fill",): (gaps & np.isfinite(searched.past).any(axis=1)).any(),
        ("anchor(level=season)", "sarima", "seasonal-naive"): context.seasons,
        ("anchor(scale=level)",): not signed,
        ("ridge(local=phase)",): context.seasons and searched.rows >= 60 * context.season,
        ("ridge(local=series)",): 1 < len(searched.ids) <= 500,
        ("perceptron",): searched.rows >= 500,
        ("imapa", "tsb"): sparse.size and sparse.mean() >= 0.1,
    }
    return tuple(name for names, present in applies.items() if not present for name in names)


def _behind_common_end(ends: Ints, lengths: Ints, slack: float) -> Ints:
    """Zeros if the series' ends were taken to be unrelated."""
    latest, ordered = int(ends.max()), np.sort(ends)
    is_current = latest - ends <= slack
    if is_current.mean() > 0.6:
        return latest - ends
    ending_with = np.searchsorted(ordered, ends, "right") - np.searchsorted(ordered, ends - min(slack, 2))
    most_end_together = ending_with.max() > 0.6 * len(ends)
    largest_block = np.unique(ends[~is_current], return_counts=True)[1].max()
    can_judge = np.mean(is_current & (2 * lengths >= np.median(lengths))) >= 0.25
    if can_judge and (most_end_together or is_current.sum() >= 3 * largest_block):
        return latest - ends
    return (ends[ending_with.argmax()] - ends) * most_end_together


class _Timeline:
    """`task.folds.Timeline` as it was, numbers and all, since today's is free to change."""

    def __init__(self, panel: Panel) -> None:
        self.panel, origins = panel, last_origins(panel)
        self.lengths = panel.position[origins] + 1
        ends, slack = panel.period[origins], 0.05 * float(np.median(self.lengths))
        behind = _behind_common_end(ends, self.lengths, slack)
        self.length = int(np.quantile((self.lengths + behind)[np.abs(behind) <= slack], 0.6, method="higher"))
        self.shift = self.lengths + behind - self.length
        self.place = panel.position - self.shift[panel.series]

    def folds(self, task: Task) -> list[Fold]:
        panel, context, question = self.panel, self.panel.context, task.question
        is_study = not len(task.holdout.origins)
        held = Window(self.length, self.length - 2, self.length) if is_study else self._held(question.holdout)
        windows = question.validation.split(held.cut, context.gap, context.horizon)
        first_cut = min((window.cut for window in windows if not window.trains_after), default=held.cut)
        density = panel.observed[panel.position < self._positions(held.cut)[panel.series]].mean()
        need = max(int(min(np.clip(context.season, 12, 24), density * first_cut / 2)), 2)
        *validation, holdout = (
            self._fold(each, held.cut, need, question.issue_at) for each in (*windows, held)
        )
        origins = last_origins(panel)[observed_so_far(panel)[last_origins(panel)] >= need]
        final = Fold(
            self.lengths,
            self.lengths,
            self.lengths,
            origins,
            np.full((len(origins), context.horizon), np.nan),
        )
        return [*(fold for fold in validation if len(fold.origins)), holdout, final]

    def _held(self, size: float | None) -> Window:
        context, end = self.panel.context, self.length

        def default(length: int) -> int:
            return min(max(context.reach, round(0.15 * length)), length // 3)

        filled = 1 + int(self.place.max(where=self.panel.observed, initial=-1))
        if (
            size is None
            and end - filled > default(end) / 2
            and filled >= max(10, context.horizon) + 3 * context.gap
        ):
            end = filled
        rows = default(end) if size is None else round(size * end) if size < 1 else int(size)
        return Window(
            end - rows, end - 1 - (context.reach if rows >= context.reach else context.gap + 1), self.length
        )

    def _fold(self, window: Window, end: int, need: int, issue_at: str | None) -> Fold:
        panel, context = self.panel, self.panel.context
        cut, stop, ends = map(self._positions, (window.cut, window.stop, end))
        fold = Fold(cut, stop if window.trains_after else ends, ends, cut[:0], np.empty(0))
        learned = np.bincount(panel.series, fold.training_rows(panel) & panel.observed)
        inside = (
            (self.place >= window.cut - 1)
            & (self.place <= window.last_origin)
            & (learned >= need)[panel.series]
        )
        inside &= (panel.position < self.lengths[panel.series] - 1) & (observed_so_far(panel) > 0)
        origins = np.flatnonzero(inside & at_time_of_day(panel, issue_at))
        series, step = panel.series[origins], window.step
        if step is None:
            step = math.ceil(
                max(len(origins) * context.horizon / 20_000, np.bincount(series).max(initial=0) / 800, 1)
            )
            while math.gcd(step, math.prod(context.seasons)) > 1:
                step += 1
        origins = origins[
            later_in_series(series) % step == series % np.minimum(step, np.bincount(series)[series])
        ]
        targets = origins[:, None] + context.leads
        truth = np.where(panel.position[targets] < stop[panel.series[targets]], panel.y[targets], np.nan)
        scored = np.isfinite(truth).any(axis=1)
        return replace(fold, origins=origins[scored], truth=truth[scored])

    def _positions(self, place: int) -> Ints:
        return np.clip(place + self.shift, 0, self.lengths)
