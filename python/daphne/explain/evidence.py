"""What a search leaves behind, from which every table, summary and report is worked out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Bools, Floats, Ints
from daphne.faults.findings import Kind, is_unreal
from daphne.methods.chain import Chain
from daphne.panel import Panel
from daphne.serving.blend import Blend
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.predictor import combine
from daphne.serving.state import ModelState
from daphne.spaces.space import Choice, Space
from daphne.task.baselines import Baseline
from daphne.task.metrics import METRICS, Metric, Truth, pinball
from daphne.task.posing import Task
from daphne.training.calibration.coverage import HoldoutTotals
from daphne.training.trials import NAIVE, Candidate, Trial

WITH_FAULTS = "-with-faults"


@dataclass(frozen=True)
class Evidence:
    task: Task
    space: Space  # less the methods that do not apply to the data
    trials: tuple[Trial, ...]  # in the order tried
    best: Choice | None  # None if time ran out before any chain was scored
    naive_loss: float  # on the validation folds
    holdout: dict[str, Floats]  # the model's forecast columns from the holdout's origins
    baselines: tuple[Baseline, ...]  # the best on the holdout first
    members: tuple[Candidate, ...]  # with their forecasts of the holdout
    holdout_blend: Blend  # the weights that forecast it; the model's own have since learned from it
    state: ModelState
    notes: list[str]
    stopped: str
    n_jobs: int | None
    totals: HoldoutTotals
    series_count: int  # more than the task has, if that was a sample

    @property
    def chain(self) -> Chain:
        return NAIVE if self.best is None else self.space.chain(self.best)

    @property
    def holdout_naive(self) -> Floats:
        return self.baselines[0].forecast

    @property
    def tried(self) -> list[Trial]:
        """The trials that ran as they are, and not only as a screening's stand-in."""
        return [trial for trial in self.trials if trial.status != "screened"]

    @cached_property
    def truth(self) -> Truth:
        """The holdout's observed values."""
        return self.task.truth([self.task.holdout])

    @property
    def rows(self) -> tuple[Ints, Ints]:
        """For each of those values, the panel's row that it was forecast from, and its own."""
        context = self.task.panel.context
        place, lead = np.divmod(self.truth.cells, context.horizon)
        origins = self.task.holdout.origins[place]
        return origins, origins + context.leads[lead]

    def inside(self, level: float) -> Bools:
        """Marks the values that a band held."""
        low, high = (self.truth.pick(self.holdout[f"yhat-{side}-{level}"]) for side in ("lo", "hi"))
        return (low <= self.truth.y) & (self.truth.y <= high)

    def forecast_with(self, points: Sequence[Floats | None], panel: Panel | None = None) -> Floats:
        """The holdout's forecast, had the members forecast `points`, from `panel` if it is not the task's.

        None leaves a member out, and a further forecast joins with an average member's weight.
        """
        # What a hierarchy's reconciliation adds is taken to stay the same.
        return self._averaged(points, panel or self.task.panel) + self._reconciliation

    @cached_property
    def _reconciliation(self) -> Floats:
        points = [member.forecasts[self.task.holdout_index].point for member in self.members]
        own = self._averaged(points, self.task.panel)
        return self.holdout["yhat"].reshape(own.shape) - own

    def _averaged(self, points: Sequence[Floats | None], panel: Panel) -> Floats:
        task, blend = self.task, self.holdout_blend
        kept = [at for at, each in enumerate(points) if each is not None]

        def among_kept(weights: Floats) -> Floats:
            return np.insert(weights, len(self.members), 1 / len(self.members), axis=-1)[..., kept]

        by_series = None if blend.by_series is None else among_kept(blend.by_series)
        blend = replace(blend, shares=among_kept(blend.shares), by_series=by_series)
        stacked = np.array([points[at] for at in kept])
        unused = np.zeros((*stacked[0].shape, 2))
        return combine(
            panel, task.holdout.origins, stacked, blend, task.holdout_bounds, task.scales, unused
        ).yhat

    def score(self, forecast: Floats) -> float:
        """A forecast of the holdout, by the metric that was searched."""
        return self.task.metric.score(self.truth, self.truth.pick(forecast))

    def _with_faults(self) -> Truth | None:
        """The holdout's values as they came. None if they are the scored ones."""
        task, findings = self.task, self.task.findings
        targets = task.holdout.origins[:, None] + task.panel.context.leads
        kinds, given = findings.kinds[targets, 0], findings.faulty_target[targets]
        if not (faulty := is_unreal(kinds) & (kinds != Kind.IGNORED) & np.isfinite(given)).any():
            return None
        return task.truth([replace(task.holdout, truth=np.where(faulty, given, task.holdout.truth))])

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        table = trial_table(self.trials, self.space, self.task.metric)
        table["trial"] = table.index + 1
        return table.sort_values(
            list(table.filter(["score", "screening"])),
            ascending=not self.task.metric.higher_is_better,
            kind="stable",
            ignore_index=True,
        )

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The model's and the baseline's errors on the holdout."""
        truth, columns = self.truth, self.holdout
        forecasts = {"model": columns["yhat"], **{each.name: each.forecast for each in self.baselines}}
        scores = {
            metric.name: [metric.score(truth, truth.pick(forecast)) for forecast in forecasts.values()]
            for metric in (self.task.metric, METRICS["mae"], METRICS["rmse"], METRICS["mase"])
        }
        table = pd.DataFrame(scores, index=pd.Index(list(forecasts), name="forecast"))
        if "pinball" in table:
            banded = (truth.pick(columns[name]) for name in ("yhat-lo-80", "yhat", "yhat-hi-80"))
            table.loc["model", "pinball"] = pinball(truth, *banded)
        naive = scores["mase"][1]
        table["relative"] = [
            error / naive if naive > 1e-9 else 1.0 if error <= 1e-9 else np.inf for error in scores["mase"]
        ]
        errors, size = (
            np.array([truth.pick(each) - truth.y for each in forecasts.values()]),
            np.abs(truth.y).sum(),
        )
        if "wape" not in table:
            table["wape"] = share_of(np.abs(errors).sum(axis=1), size)
        table["bias"] = share_of(errors.sum(axis=1), size)
        for level in Wanted().levels:
            table.loc["model", f"coverage-{level}"] = self.inside(level).mean()
        for name, share in self.totals.coverage.items():
            table.loc["model", name] = share
        if faulty := self._with_faults():
            for metric in (self.task.metric, METRICS["mae"]):
                table[metric.name + WITH_FAULTS] = [
                    metric.score(faulty, faulty.pick(each)) for each in forecasts.values()
                ]
        return table.assign(values=len(truth.y))


def share_of(amount: Floats, total: Floats) -> Floats:
    """NaN where the total is zero."""
    return amount / np.where(total > 0, total, np.nan)


def trial_table(trials: Collection[Trial], space: Space, metric: Metric) -> pd.DataFrame:
    """A row per trial, in order: its method in each step, then `score`, `status` and `error`."""
    choices = np.array([trial.choice for trial in trials], dtype=int).reshape(-1, len(space.steps))
    table: dict[str, Any] = {}
    for step, (name, methods) in enumerate(space.steps.items()):
        ignored = np.array([step in steps for steps in space.ignored_steps()])[choices[:, -1]]
        table[name] = np.array([*map(repr, methods), "none"], dtype=object)[
            np.where(ignored, -1, choices[:, step])
        ]
    losses = np.array([trial.loss for trial in trials])
    table["score"] = 1 - losses if metric.higher_is_better else losses
    table |= {"status": [trial.status for trial in trials], "error": [trial.error for trial in trials]}
    if not np.isnan(screening := np.array([trial.screening_loss for trial in trials])).all():
        table["screening"] = 1 - screening if metric.higher_is_better else screening
    return pd.DataFrame(table)
