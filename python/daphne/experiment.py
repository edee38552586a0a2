"""The Daphne paper's experiment on any data: score every chain, then replay its searchers on the scores."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from daphne import search
from daphne.arguments import whole_number
from daphne.arrays import Floats
from daphne.data.build import build_dataset
from daphne.errors import DataError, SearchError
from daphne.execution.resuming.records import JournaledCall
from daphne.execution.runner import Runner, resolve_executor
from daphne.execution.warm_job import WarmJob
from daphne.explain.evidence import trial_table
from daphne.progress import progress_bar
from daphne.spaces.space import Space, resolve_space
from daphne.task.metrics import Metric, UserMetric
from daphne.task.posing import pose
from daphne.task.question import Question
from daphne.task.splitter_names import splitter_named
from daphne.task.splitters import Splitter
from daphne.training.trials import Trials, methods_of

MAX_CHAINS = 2_000_000
# At the end of a batch workers wait for each other, and repeat fits that they might have shared. So it is as
# long as its forecasts leave room for, should they all wait to be scored.
BATCH_BYTES, SHORTEST_BATCH = 512 << 20, 64
UNIT_BYTES = 1_000  # the Python objects around a forecast
TOP = 10
MEASURES = ["best", "seconds", "evaluations", "memo_hits", "family_pscore", "pscore"]
# The models of `search.compare` that use Daphne's distances, and those that are alike but for that.
TWINS = {
    "genetic": (("D-UDO", "D-URA", "D-URO"), ("UDO", "URA", "URO", "DDO", "DRA", "DRO")),
    "genetic, tournament": (("D-UDO",), ("UDO",)),
    "genetic, rank": (("D-URA",), ("URA",)),
    "genetic, roulette": (("D-URO",), ("URO",)),
    "colony": (("Daphne ACO",), ("Traditional ACO",)),
}


def study(
    data: Any,
    *,
    horizon: int = 1,
    validation: Splitter | str = "split",
    space: str | os.PathLike[str] | Space = "paper",
    metric: str | UserMetric = "dr",
    repeats: int = 10,
    season: int | Sequence[int] | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
    seed: int = 0,
    progress: bool | None = None,
    journal: str | os.PathLike[str] | None = None,
    **reading: Any,
) -> Study:
    """Score every chain of `space`, then run the paper's 11 searchers over its grid of settings.

    `validation` is a splitter or a name: "split" is the paper's 70/30 split and "kfold" its 10 folds. Each
    setting runs `repeats` times. The other arguments are those of `optimize`. As in the paper there is no
    holdout, so a study compares searchers; for a chain's honest error, use `optimize`.
    """
    validation = splitter_named(validation) if isinstance(validation, str) else validation
    question = Question(horizon, season=season, metric=metric, validation=validation, seed=seed)
    repeats = whole_number("repeats", repeats, 1, 10_000)
    space, workers = resolve_space(space), resolve_executor(executor, n_jobs)
    task = pose(build_dataset(data, **reading), question, hold_out=False)
    call = None if journal is None else JournaledCall(journal, task, space)
    space = space.suited_to(task.searched)
    if space.size > MAX_CHAINS:
        raise DataError(
            f"A study scores every chain, and this space has {space.size:,}; the limit is {MAX_CHAINS:,}. "
            "Pin or remove some of its steps."
        )

    began = time.monotonic()
    runner = Runner(task.panel, task.folds, methods_of(space), workers, None, call)
    runner.job = WarmJob(task.panel, task.folds, runner.job.methods)
    with progress_bar(_distinct_chains(space), progress) as advance, runner:
        trials = Trials(task, space, runner, keep=False, on_trial=advance)
        _score_all(trials)
    seconds = time.monotonic() - began

    scores, notes = _score_table(trials), list(task.notes)
    if causes := Counter(scores["error"].dropna()):
        notes.append(
            f"{causes.total():,} of {len(scores):,} chains failed, most with {causes.most_common(1)[0][0]}."
        )
        if causes.total() == len(scores):
            raise SearchError(notes[-1])
    performance, costs = (_grid(trials, scores[name]) for name in ("performance", "seconds"))
    varied = [list(space.steps).index(name) for name in space.varied] or None
    runs = search.compare(
        performance, costs, repeats=repeats, seed=question.seed, varied=varied, ignores=space.ignored_steps()
    )
    scores = scores.sort_values(
        "score", ascending=not task.metric.higher_is_better, kind="stable", ignore_index=True
    )
    return Study(scores, performance, costs, runs, seconds, notes, task.metric)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `study` measured.

    Attributes:
        scores: A row per chain, best first: a column per step, `score`, `performance`, `seconds`, `error`.
        performance: The scores on the searchers' scale from 0 to 1, with an axis per step; NaN if failed.
        costs: The same for the CPU seconds that each chain takes with nothing cached.
        runs: A row per searcher and setting, as `daphne.search.compare` gives them.
        seconds: The exhaustive search's wall time.
        notes: Whatever was inferred, dropped, repaired or replaced.
    """

    scores: pd.DataFrame
    performance: Floats
    costs: Floats
    runs: pd.DataFrame
    seconds: float
    notes: list[str]
    _metric: Metric

    @cached_property
    def distribution(self) -> pd.DataFrame:
        """The paper's Figure 5: chains by tenth of the score (of the performance, for an error)."""
        values = self.scores["score" if self._metric.higher_is_better else "performance"].dropna()
        tenths = np.floor(10 * values.to_numpy()).clip(-10, 9).astype(int)
        counts = np.bincount(tenths - tenths.min())
        edges = np.arange(tenths.min(), tenths.max() + 2) / 10
        edges[0] = min(edges[0], values.min())
        table = {"from": edges[:-1], "to": edges[1:], "chains": counts, "share": counts / len(self.scores)}
        return pd.DataFrame(table)[::-1].reset_index(drop=True)

    @cached_property
    def genetic(self) -> pd.DataFrame:
        """The paper's Table 7: the ten best genetic models and settings, by PScore among their kind."""
        return self._top("genetic", ["crossover_rate", "mutation_rate", "tournament_size", "method"])

    @cached_property
    def colonies(self) -> pd.DataFrame:
        """The paper's Table 8: the same for the ant colonies."""
        return self._top("colony", ["alpha", "beta", "rho"])

    @cached_property
    def twins(self) -> pd.DataFrame:
        """Each Daphne searcher beside its traditional twin: at its best setting by PScore, and on average.

        `time_share` is a run's cost over that of all chains; `top_share` of the chains beat its best.
        """
        rows = []
        for pair, twins in TWINS.items():
            for setting in ("best", "mean"):
                for kind, models in zip(("Daphne", "traditional"), twins, strict=True):
                    runs = self.runs.loc[self.runs["model"].isin(models), MEASURES]
                    row = runs.mean() if setting == "mean" else runs.loc[runs["family_pscore"].idxmin()]
                    rows.append({"pair": pair, "setting": setting, "searcher": kind, **row})
        table = pd.DataFrame(rows)
        table["time_share"] = table["seconds"] / (self.scores["seconds"].sum() or 1)
        table["top_share"] = [(self.scores["performance"] > best + 1e-12).mean() for best in table["best"]]
        return table

    @cached_property
    def variance(self) -> pd.DataFrame:
        """The share of the variance of performance that each step explains alone, and the rest."""
        scored = np.isfinite(self.performance)
        values = self.performance[scored] - self.performance[scored].mean()
        total = float(values @ values) if np.ptp(values) else np.nan
        shares = [
            (np.bincount(method, values) ** 2 / np.bincount(method).clip(1)).sum() / total
            for method in np.nonzero(scored)
        ]
        steps = [*self.scores.columns[: len(shares)], "interactions"]
        return pd.DataFrame({"step": steps, "share": np.round([*shares, np.maximum(1 - sum(shares), 0)], 12)})

    def __str__(self) -> str:
        scores, best, distinct = self.scores, self.scores.iloc[0], self.scores["score"].nunique()
        grouped = self._metric.name if self._metric.higher_is_better else "performance"
        tables = {
            f"Chains by {grouped} (the paper's Figure 5)": self.distribution,
            "Share of the variance that each step explains": self.variance,
            "The best genetic searches (Table 7); a lower PScore is better": self.genetic,
            "The best ant colonies (Table 8)": self.colonies,
            "Daphne's searchers beside their traditional twins": self.twins,
        }
        head = (
            f"Scored {len(scores):,} chains in {self.seconds:,.1f} s; one by one, they take "
            f"{scores['seconds'].sum():,.1f} CPU seconds. {distinct:,} scores are distinct.\n"
            f"Best: {' > '.join(best.iloc[: self.performance.ndim])}\n"
            f"Its {self._metric.name} is {best['score']:.4g}, a performance of {best['performance']:.4f}. "
            "Below, `best` is the mean performance that a searcher reached."
        )
        blocks = [f"{title}\n{_text(table)}" for title, table in tables.items()]
        return "\n\n".join([head, *blocks, "\n".join(f"- {note}" for note in self.notes)]).rstrip()

    __repr__ = __str__

    def _top(self, family: str, settings: list[str]) -> pd.DataFrame:
        runs = self.runs[self.runs["family"] == family].nsmallest(TOP, "family_pscore")
        table = runs[["model", *settings, "seconds", "evaluations", "memo_hits", "best", "family_pscore"]]
        return table.rename(columns={"family_pscore": "pscore"}).reset_index(drop=True)


def _distinct_chains(space: Space) -> int:
    steps = space.shape[:-1]
    return sum(int(np.prod(np.delete(steps, ignored))) for ignored in space.ignored_steps())


def _score_all(trials: Trials) -> None:
    chain_bytes = sum(fold.truth.nbytes + UNIT_BYTES for fold in trials.task.validation)
    run = search.maximize(
        lambda batch: trials(batch, trials.stages - 1),
        trials.space.shape,
        searcher="exhaustive",
        batched=True,
        ignores=trials.space.ignored_steps(),
        batch_size=max(BATCH_BYTES // chain_bytes, SHORTEST_BATCH),
        unit_range=True,
    )
    if run.stopped == "interrupted":
        raise KeyboardInterrupt


def _score_table(trials: Trials) -> pd.DataFrame:
    """In the order of `trials.all`."""
    tried, steps = trials.all.values(), list(trials.space.steps)
    table = trial_table(tried, trials.space, trials.task.metric).astype(dict.fromkeys(steps, "category"))
    table["performance"] = [trials.performance(trial.loss) for trial in tried]
    table["seconds"] = [trial.seconds for trial in tried]
    return table[[*steps, "score", "performance", "seconds", "error"]]


def _grid(trials: Trials, values: pd.Series) -> Floats:
    """An array with an axis per step. It is constant along the steps that a forecaster ignores."""
    grid = np.zeros(trials.space.shape)
    grid[tuple(np.array(list(trials.all)).T)] = values
    for forecaster, ignored in enumerate(trials.space.ignored_steps()):
        baseline = tuple(slice(1) if step in ignored else slice(None) for step in range(grid.ndim - 1))
        grid[..., forecaster] = grid[(*baseline, forecaster)]
    return grid


def _text(table: pd.DataFrame) -> str:
    cells = table.astype(object).map(
        lambda v: "-" if pd.isna(v) else f"{v:.4g}" if isinstance(v, float) else v
    )
    return cells.to_string(index=False)
