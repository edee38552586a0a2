"""The `Result` of a search: the model, its honest error, and what was tried."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from daphne import pickling
from daphne.arguments import keywords, require_known
from daphne.errors import DataError
from daphne.execution.executor import Outcome
from daphne.explain.accuracy import accuracy_table
from daphne.explain.distances import measure_distances
from daphne.explain.effects import measure_effects
from daphne.explain.evidence import Evidence
from daphne.explain.repairs import has_faults, is_quick, without_repairs
from daphne.explain.rivals import rival_forecast
from daphne.faults.stretches import faults_table
from daphne.methods.chain import Chain
from daphne.model import Model
from daphne.report.contents import Search, Wording, result_contents
from daphne.report.figures.series import forecast_plot
from daphne.report.plan import Plan, make_plan
from daphne.report.series import SeriesView
from daphne.report.summary import Summary, summarise
from daphne.report.writing import write_report
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.tables import backtest_table
from daphne.sharding.shards import Shards
from daphne.task.baselines import holdout_baselines
from daphne.training.calibration.coverage import HoldoutTotals
from daphne.training.finishing import Finished
from daphne.training.trials import Candidate, Trials


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `optimize` found.

    Attributes:
        model: The model to forecast with.
        best: The leaderboard's top chain.
        notes: Whatever was inferred, dropped, repaired or replaced.
        stopped: Why the search ended.
    """

    model: Model
    best: Chain
    notes: list[str]
    stopped: str
    _evidence: Evidence

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row per chain, best first: a column per step, the validation `score`, `status` and `error`.

        `trial` is the order in which it was tried. The scores chose the winner, so they flatter it.
        """
        return self._evidence.leaderboard

    @property
    def holdout(self) -> pd.DataFrame:
        """Errors of the model and the baseline on the last rows, which nothing had learned from.

        The baseline is the better of naive and seasonal naive; if it is naive, seasonal naive follows it.
        `relative` is the scaled absolute error over the baseline's. Coverage is the share inside a band.
        After a search on a sample of the series, these are the sample's, and a last row has all series'.
        """
        if not (shards := self.model.shards) or not shards.scores["values"]:
            return self._evidence.scores
        everyone = pd.DataFrame([shards.scores], pd.Index(["model, all series"], name="forecast"))
        return pd.concat([self._evidence.scores, everyone]).astype({"values": int})

    @cached_property
    def backtest(self) -> Any:
        """The holdout's forecasts beside the observed values, with each one's `cutoff`."""
        task, columns, cells = self._evidence.task, self._evidence.holdout, self._evidence.truth.cells
        return backtest_table(
            task.dataset, task.actual, task.holdout.origins, columns, polars=task.dataset.polars, rows=cells
        )

    @cached_property
    def effects(self) -> pd.DataFrame:
        """What each step and covariate was worth on the holdout. The first use fits more chains."""
        return measure_effects(self._evidence, self._unrepaired)

    @cached_property
    def distances(self) -> pd.DataFrame:
        """The paper's distance graph. The first use probes the winning path's unseen edges."""
        return measure_distances(self._evidence)

    @cached_property
    def faults(self) -> pd.DataFrame:
        """A row per stretch of faults: its series, `column`, `start`, `end`, `rows`, `kind` and `action`."""
        task = self._evidence.task
        return faults_table(task.dataset, task.findings)

    def accuracy(self, by: str | Sequence[str] | None = None, against: Any = None) -> pd.DataFrame:
        """The holdout's `mae`, `wape`, `bias` and coverage for each series, beside the baseline's.

        Args:
            by: Columns to group by instead, or "lead" or "cutoff". `[]` gives one row for everything.
            against: A table or file of other forecasts, which are scored on the same values.
        """
        return accuracy_table(self._evidence, by, rival_forecast(self._evidence, against))

    def plot(self, series: Any = None) -> Any:
        """A plotly figure of the recent history, the holdout's forecasts and the forecast with its bands.

        `series` is one series or a list of them. Default: the worst few.
        """
        plan = self._plan({}, with_totals=False)
        return forecast_plot(SeriesView(self._evidence, plan), series)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        against: Any = None,
        wording: Wording | None = None,
        **options: Any,
    ) -> None:
        """Write the forecast, its totals and its accuracy to one HTML file, or to an `.xlsx` workbook.

        Args:
            against: Other forecasts to score, as in `accuracy`.
            wording: Rewrites each note. The command line uses it to name its flags.
            **options: Arguments of `Model.predict`, such as `by`, `total`, `future` and `level`.
        """
        require_known(options, keywords(self.model.predict, self.report))
        if "history" in options or "origin" in options:
            raise DataError(
                "A result's report is of the data that was searched. For other data, use model.report."
            )
        search = Search(
            self._evidence, lambda: self.effects, lambda: self.distances, lambda: self._unrepaired
        )
        write_report(path, lambda: result_contents(self._plan(options), search, against, wording))

    @cached_property
    def _unrepaired(self) -> Outcome | None:
        return without_repairs(self._evidence) if has_faults(self._evidence) else None

    def _summary(self) -> Summary:
        """It fits nothing, but for the model without its repairs where that is quick."""
        unrepaired = self._unrepaired if is_quick(self._evidence) else vars(self).get("_unrepaired")
        return summarise(self._evidence, vars(self).get("effects"), unrepaired)

    def _plan(self, options: dict[str, Any], *, with_totals: bool = True) -> Plan:
        task, model = self._evidence.task, self.model
        return make_plan(
            model.state, task.dataset, model.predict, model.explain, options, with_totals=with_totals
        )

    def __str__(self) -> str:
        return self._summary().text()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self._summary().html()

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain pickle cannot carry a lambda metric, or a method from a script or notebook.
        import cloudpickle

        return _restored, (cloudpickle.dumps(vars(self)),)


def result_of(
    trials: Trials, finished: Finished, stopped: str, n_jobs: int | None, shards: Shards | None = None
) -> Result:
    task, ranked = trials.task, trials.ranked()
    best = ranked[0].choice if ranked and ranked[0].status == "ok" else None
    holdout = Wanted().columns(finished.holdout, finished.holdout_bands, task.holdout_bounds)
    baselines = holdout_baselines(task)
    tried = tuple(trials.tried())
    notes = list(finished.state.notes)
    if causes := Counter(trial.error for trial in tried if trial.error):
        notes.append(
            f"{causes.total()} of {len(trials.all)} chains failed, most with {causes.most_common(1)[0][0]}."
        )
    index = task.holdout_index
    members = tuple(Candidate(each.chain, {index: each.forecasts[index]}) for each in finished.members)
    search = task, trials.space, tried, best, trials.naive.loss
    totals = HoldoutTotals.of(
        finished.holdout, finished.holdout_bands, task.holdout_bounds, task.holdout.truth
    )
    count = len((shards or task.dataset).keys)
    evidence = Evidence(
        *search,
        holdout,
        baselines,
        members,
        finished.holdout_blend,
        finished.state,
        notes,
        stopped,
        n_jobs,
        totals,
        count,
    )
    return Result(Model(finished.state, shards), evidence.chain, notes, stopped, evidence)


def _restored(data: bytes) -> Result:
    result = Result.__new__(Result)
    vars(result).update(pickling.loads(data))
    return result
