"""Fits given chains with no search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from daphne.data.conform import conform, with_future
from daphne.data.dataset import Dataset
from daphne.data.derived_prices import with_found_carried
from daphne.errors import SearchError
from daphne.execution.runner import Runner, warming
from daphne.methods.chain import Chain
from daphne.serving.blend import Blend
from daphne.serving.guard import warn_of_new_unit, warn_of_recent_faults
from daphne.serving.state import ModelState
from daphne.task.posing import pose
from daphne.task.question import Question
from daphne.training.finishing import assemble, refit
from daphne.training.partner import afforded
from daphne.training.trials import Candidate


def refit_dataset(state: ModelState, data: Any, future: Any) -> Dataset:
    """`data`, or without any the stored history, with the weights that its series had."""
    old = state.history
    if data is None:
        return with_future(state.latest, future)
    dataset = with_found_carried(conform(old.schema, data, future=future, learn=True))
    if old.schema.weights is None:
        ids = state.ids(dataset)
        dataset = replace(dataset, weights=np.where(ids >= 0, old.weights[ids], np.median(old.weights)))
    return dataset


def fit_again(
    state: ModelState, dataset: Dataset, events: Any, n_jobs: int | None, executor: Any
) -> ModelState:
    question, predictor = with_events(Question.from_plain(state.question), events), state.predictor
    return fit_pinned(dataset, question, predictor.chains, predictor.blend, n_jobs, executor, state)


def with_events(question: Question, events: Any) -> Question:
    return question if events is None else replace(question, events=events)


def fit_pinned(
    dataset: Dataset,
    question: Question,
    chains: Sequence[Chain],
    blend: Blend,
    n_jobs: int | None,
    executor: Any,
    replaced: ModelState | None = None,
) -> ModelState:
    members = [Candidate(Chain(tuple(method.clone() for method in chain.methods))) for chain in chains]
    methods = [method for member in members for method in member.chain.methods]
    with warming(executor, n_jobs) as workers:
        task = afforded(pose(dataset, question), [chain.methods[-1] for chain in chains])
        warn_of_recent_faults(dataset, task.findings, task.audit)
        if replaced:
            warn_of_new_unit(replaced, dataset, task.findings)
        with Runner(task.panel, task.folds, methods, workers) as runner:
            fitted, causes = refit(task, runner, members, range(len(task.folds)), None)
    lost = [f"{member.chain}: {causes[id(member)]}" for member in members if id(member) in causes]
    kept = [id(member) not in causes for member in members]
    if not blend.shares[kept].sum():
        raise SearchError(f"No chain could be fitted to this data. {'; '.join(lost)}.")
    members = [member for member in members if id(member) not in causes]
    blend = replace(blend, shares=blend.shares[kept] / blend.shares[kept].sum())
    notes = [f"Left out {cause}." for cause in lost]
    return assemble(task, members, [fitted[id(member)] for member in members], notes, blend).state
