"""The `Model`: what a user forecasts with, keeps and refits."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from daphne.arguments import keywords, require_known
from daphne.data.conform import conform
from daphne.data.wide.output import widen
from daphne.serving import attribution, backtesting, checking, forecasting, planning, updating
from daphne.serving.cleaning import cleaned_table
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.guard import ignoring
from daphne.serving.state import ModelState
from daphne.serving.storage import fields
from daphne.serving.tables import members_table
from daphne.sharding.dispatch import by_shard, needs_shards, refuse_if_sharded

if TYPE_CHECKING:
    from daphne.sharding.shards import Shards

Numbers = float | Sequence[float] | None


# Training is imported where it is used, so that a forecast from a saved model starts without it.
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Fitted chains with their weights and bands, and the end of the history that they were fitted on."""

    state: ModelState  # for Daphne's own use: its fields change between versions
    shards: Shards | None = None  # of a model of very many series, whose `state` is then that of a sample

    @by_shard("history")
    def predict(
        self,
        history: Any = None,
        future: Any = None,
        level: Numbers = (80, 95),
        quantiles: Numbers = (),
        above: Any = (),
        origin: Any = None,
        *,
        by: str | Sequence[str] | None = None,
        total: bool | int | str = False,
        wide: bool = False,
        max_age: Any = None,
        ended: bool = False,
        ignore: Any = None,
        n_jobs: int | None = None,
        executor: Any = None,
    ) -> Any:
        """Forecast from the end of each series, or from the time `origin`.

        Args:
            history: A table or file that replaces the stored history.
            future: The known covariates over the forecast periods, and the rows of any new items.
            level: Percentages to give bands for, as `yhat-lo-80` and `yhat-hi-80`.
            quantiles: Probabilities to give quantiles for, as `yhat-q-0.99`.
            above: Limits to give the chance of exceeding, as `p-above-50`. A dict, table or file
                gives each series its own.
            origin: The last time to use.
            by: Sum over series, keeping these series or static columns; `[]` keeps none.
            total: Sum over time: True for the horizon, a number of periods, or a period of the calendar
                such as "QS". A total's `yhat` is a mean.
            wide: Give a column per period if the history had them, or else a column per series.
            max_age: Fail if a series' last observation is older than this, such as "2D".
            ended: Also forecast the series that ended long before the others.
            ignore: Rows that are no observations, as in `optimize`, besides those that the model ignores.
            n_jobs, executor: Where shards run, as in `optimize`. A model with none uses no workers.
        """
        wanted = Wanted.of(level, quantiles, above)
        state = ignoring(self.state, ignore, has_data=history is not None)
        dataset = forecasting.current_dataset(state, history, future, origin, ended)
        if by is None and (total is False or total is None):
            table = forecasting.predict(state, dataset, wanted, max_age)
        else:
            table = planning.predict_totals(state, dataset, wanted, by, total, max_age)
        return widen(table, dataset.schema) if wide else table

    def simulate(
        self,
        paths: int = 1000,
        seed: int = 0,
        *,
        history: Any = None,
        future: Any = None,
        origin: Any = None,
        max_age: Any = None,
        ended: bool = False,
        ignore: Any = None,
    ) -> Any:
        """Joint sample paths of all series, as a long table with `path` and the target.

        The other arguments are those of `predict`.
        """
        refuse_if_sharded(self, "simulate")
        state = ignoring(self.state, ignore, has_data=history is not None)
        dataset = forecasting.current_dataset(state, history, future, origin, ended)
        return planning.simulate(state, dataset, paths, seed, max_age)

    @by_shard("history")
    def explain(
        self,
        history: Any = None,
        future: Any = None,
        origin: Any = None,
        *,
        ended: bool = False,
        ignore: Any = None,
    ) -> Any:
        """The forecast's rows and `yhat`, with columns that add up to it.

        `base` is the forecast with every covariate at its usual value and no holiday or event. Each of
        those has a column for what it adds. The arguments are those of `predict`.
        """
        state = ignoring(self.state, ignore, has_data=history is not None)
        return attribution.explain(state, forecasting.current_dataset(state, history, future, origin, ended))

    @by_shard("data")
    def backtest(
        self,
        data: Any,
        step: int = 1,
        windows: int | None = None,
        *,
        level: Numbers = (80, 95),
        quantiles: Numbers = (),
        above: Any = (),
        ignore: Any = None,
    ) -> Any:
        """Forecast `data` after the training rows, without refitting, from every `step`-th origin.

        Origins are counted back from the last that has a whole horizon; `windows` keeps that many.
        """
        state = ignoring(self.state, ignore, has_data=True)
        return backtesting.backtest(state, data, step, windows, Wanted.of(level, quantiles, above))

    def update(
        self, rows: Any, future: Any = None, *, n_jobs: int | None = None, executor: Any = None
    ) -> Model:
        """A model with `rows` added to its history, and no new fit. A known time's row is replaced."""
        if not needs_shards(self, rows, executor):
            return Model(updating.update(self.state, rows, future))
        from daphne.sharding.serving import Crew, update

        return Model(self.state, update(self.state, self.shards, rows, future, Crew(n_jobs, executor)))

    def check(self, rows: Any, *, n_jobs: int | None = None, executor: Any = None) -> Any:
        """A row per series: its errors on the new `rows` beside the holdout's, anomalies, and a `status`."""
        if not needs_shards(self, rows, executor):
            return checking.check(self.state, rows)
        from daphne.sharding.serving import Crew, check

        return check(self.state, self.shards, rows, Crew(n_jobs, executor))

    def refit(
        self,
        data: Any = None,
        *,
        future: Any = None,
        events: Any = None,
        ignore: Any = None,
        force: bool = False,
        n_jobs: int | None = None,
        executor: Any = None,
    ) -> Model:
        """A new model with the same chains and weights, and fits and bands from `data` or the stored history.

        Under half the rows that the model learned from are refused, unless `force` is set.
        `events` replaces the stored table of events, as when new dates are announced. `ignore` adds
        to the rows that the model ignores.
        """
        from daphne.sharding.refitting import Crew, refit

        if ignore is not None and data is None:
            refuse_if_sharded(self, "ignore= without the data")
        state = ignoring(self.state, ignore, has_data=data is not None)
        return Model(*refit(state, self.shards, data, future, events, force, Crew(n_jobs, executor)))

    @by_shard("data")
    def clean(self, data: Any, *, ignore: Any = None) -> Any:
        """`data` as the model repairs and its best chain cleans it, with flags and each fault's kind."""
        state = ignoring(self.state, ignore, has_data=True)
        return cleaned_table(state, conform(state.history.schema, data))

    def report(
        self,
        path: str | os.PathLike[str],
        history: Any = None,
        future: Any = None,
        *,
        origin: Any = None,
        wording: Callable[[str], str] | None = None,
        **options: Any,
    ) -> None:
        """Write the forecast and its totals to one HTML file, or to an `.xlsx` workbook.

        The arguments are those of `predict`, and `wording` that of `Result.report`.
        """
        from daphne.report.writing import write_model_report

        require_known(options, keywords(self.predict, self.report))
        refuse_if_sharded(self, "A model's report")
        write_model_report(
            path, self.state, self.predict, self.explain, (history, future, origin), options, wording
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically. `daphne.load` reads it."""
        if self.shards is None:
            fields.save(self.state, path)
        else:
            fields.save(self.state, path, self.shards.outlines(), [shard.path for shard in self.shards.parts])

    @property
    def spec(self) -> str:
        """The model's recipe as TOML, for `daphne.fit`."""
        from daphne.training.spec import write_spec

        return write_spec(self.state)

    @property
    def members(self) -> pd.DataFrame:
        """`chain` and `weight`, with the series columns too where series are weighed differently."""
        if self.shards is None:
            return members_table(self.state)
        from daphne.sharding.serving import members

        return members(self.state, self.shards)

    @property
    def notes(self) -> tuple[str, ...]:
        """Whatever the fit inferred, dropped, repaired or replaced."""
        return self.state.notes

    def __repr__(self) -> str:
        predictor = self.state.predictor
        weighted = zip(predictor.blend.shares, predictor.chains, strict=True)
        head = f"Model of {self.state.history.schema.target!r}, {predictor.context.horizon} periods ahead"
        return "\n".join([head, *(f"  {share:4.0%}  {chain}" for share, chain in weighted)])

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (fields.dumps(self.state), self.shards)


def load(path: str | os.PathLike[str], *, trusted: bool = False) -> Model:
    """Read a saved model. It runs no code from the file, unless `trusted` lets a user's own methods load."""
    with open(path, "rb") as file:
        state, outlines = fields.read(file, os.fspath(path), trusted)
        if outlines is None:
            return Model(state)
        from daphne.sharding.shards import read_shards

        return Model(state, read_shards(file, os.fspath(path), outlines, trusted))


def fit(
    data: Any,
    spec: str | os.PathLike[str],
    *,
    n_jobs: int | None = None,
    executor: Any = None,
    **options: Any,
) -> Model:
    """Fit the chains of a `Model.spec`, given as TOML text or a file's path.

    `options` are those of `optimize` that say how to read the data, and `events`. They override the spec's.
    """
    from daphne.sharding.refitting import Crew, fit_spec

    return Model(*fit_spec(data, spec, options, Crew(n_jobs, executor)))


def _unpickled(data: bytes, shards: Shards | None) -> Model:
    return Model(fields.loads(data), shards)
