"""`optimize`: from data to a `Result`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from daphne import search
from daphne.arguments import seconds
from daphne.errors import warn
from daphne.execution.resuming.records import JournaledCall
from daphne.execution.runner import resolve_executor, warming
from daphne.result import Result, result_of
from daphne.sharding.crew import Crew
from daphne.sharding.fitting import spread
from daphne.sharding.splitting import read_or_sample
from daphne.spaces.space import Space, resolve_space
from daphne.task.metrics import UserMetric
from daphne.task.posing import pose
from daphne.task.question import Bounds, Question
from daphne.task.splitters import RollingOrigin, Splitter
from daphne.training.partner import join_partner, split_partner
from daphne.training.searching import Budget, Clock, search_space
from daphne.training.suiting import suit

SAMPLE_SHARE = 0.4  # of a time limit, where shards follow the search
CHAIN_SHARE = 0.3  # of a time limit, for one fit


def optimize(
    data: Any,
    *,
    horizon: int,
    gap: int = 0,
    target: str | Sequence[str] | None = None,
    time: str | Sequence[str] | None = None,
    series: str | Sequence[str] | None = None,
    known: str | Sequence[str] = (),
    static: str | Sequence[str] = (),
    future: Any = None,
    origin: Any = None,
    freq: str | None = None,
    season: int | Sequence[int] | None = None,
    bounds: Bounds | None = None,
    holidays: str | None = None,
    events: Any = None,
    issue_at: str | None = None,
    repair: bool = True,
    hierarchy: Sequence[Sequence[str]] | None = None,
    space: str | os.PathLike[str] | Space = "default",
    searcher: str | search.Searcher = "guided",
    metric: str | UserMetric | None = None,
    validation: Splitter | None = None,
    holdout: float | None = None,
    ensemble: bool = True,
    effort: str = "default",
    max_evals: int | None = None,
    time_limit: float | None = None,
    chain_timeout: float | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
    seed: int = 0,
    journal: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    **reading: Any,
) -> Result:
    """Search chains of preprocessing steps and a forecaster, and return the best model with its error.

    Args:
        data: A pandas or polars table, a Series, a 1-D array, a file, a Parquet folder or a Dask DataFrame.
        horizon: How many periods to forecast.
        gap: How many periods after the origin to skip.
        target: The column or columns to forecast, or "*" for all. Default: `y`, else the only one that fits.
        time: The time column or columns. Default: `ds`, else the only one that fits.
        series: The column or columns that name each series. Default: `unique_id`.
        known: Covariates known in advance. Every other column is past-only.
        static: Attributes of a series.
        future: The known covariates over the forecast periods.
        origin: The last time to use. Default: each series' last row.
        freq: The period, such as "h" or "MS". Inferred unless given.
        season: One or more seasons, in periods. Inferred unless given.
        bounds: (lower, upper), with None for no bound. Default: a floor or ceiling that the history keeps.
        holidays: A country or region whose public holidays matter, such as "GB" or "GB-SCT".
        events: Your own named dates: a table or file of `name` and `ds`, with `end` for those that last
            and the series columns for those that differ by series. Include the coming ones.
        issue_at: The time of day of the last row when forecasts are made, such as "10:00".
        hierarchy: Levels to forecast and reconcile, each a list of series or static columns, as in
            `[[], ["state"], ["state", "region"]]`. `predict(by=)` then gives any of them.
        repair: Whether to find and repair sure faults, such as spikes and outages, here and in forecasts.
        space: "default", "pretrained", "paper", "full", a `Space`, or the path of its TOML file.
        searcher: A name in `daphne.search.SEARCHERS`, or a searcher object.
        metric: "mase", "rmsse", "mae", "rmse", "wape", "pinball", "smape", "r", "r2", "dr", or a function
            `(y, yhat)` to minimise. Default: "rmsse" for intermittent demand, else "mase".
        validation: A `RollingOrigin` (the default), `Split` or `KFold`.
        holdout: The last rows, as a count or a share, that only judge the result.
        ensemble: Whether to average the best chains.
        effort: "fast", "default" or "best": how much work goes into the search and the fits.
        max_evals: How many distinct chains to try, with no screening. Default: by the effort and the data.
        time_limit: Wall-clock seconds for the whole call.
        chain_timeout: Seconds after which one fit counts as hung.
        n_jobs: Worker processes. Default: one per core.
        executor: A Dask client to run on, or "inline" to debug a method in this process.
        seed: The same seed gives the same result, whatever `n_jobs` is.
        journal: A file that lets the same call resume after a crash.
        progress: Whether to show a progress bar. Default: on a terminal or in a notebook.
        **reading: Further ways to read the data, such as `ignore`, `aggregate`, `absent` and `missing`.
    """
    clock = Clock(time_limit)
    validation = RollingOrigin() if validation is None else validation
    question = Question(
        horizon,
        gap,
        season,
        bounds,
        holidays,
        issue_at,
        metric,
        validation,
        holdout,
        seed,
        events,
        effort,
        hierarchy,
        repair,
    )
    timeout = seconds("chain_timeout", chain_timeout) or (time_limit and max(CHAIN_SHARE * time_limit, 1))
    space, partner = split_partner(resolve_space(space))
    columns = {"target": target, "time": time, "series": series, "known": known, "static": static}
    reading |= {"future": future, "origin": origin, "freq": freq, **columns}
    with warming(executor, n_jobs) as workers:
        dataset, split = read_or_sample(data, reading, question, Crew(n_jobs, executor))
        end = clock.at(1)
        if split and clock.limit:
            clock.limit *= SAMPLE_SHARE
        task = pose(dataset, question)
        call = None if journal is None else JournaledCall(journal, task, space)
        space, task = suit(space, task)
        budget = Budget(max_evals, clock, timeout)
        trials, finished, stopped = search_space(
            task, space, searcher, ensemble, budget, workers, call, progress
        )
    if partner and stopped != "interrupted":
        try:
            joined = join_partner(trials, finished, partner, resolve_executor(executor, n_jobs), clock.at(1))
            trials.task, trials.space, finished = joined
        except TimeoutError:
            stopped = "time_limit"
            warn(f"time_limit= left no time for {partner.name}, so the model goes without it.")
    if split is None:
        return result_of(trials, finished, stopped, n_jobs)
    deadline = clock.began if stopped == "interrupted" else end
    state, shards = spread(dataset, finished.state, split.shards(), origin, split.crew, deadline)
    return result_of(trials, replace(finished, state=state), stopped, n_jobs, shards)
