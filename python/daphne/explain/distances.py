"""The paper's distance graph of a search, in the names of its steps and methods."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from daphne import search
from daphne.explain.evidence import Evidence
from daphne.explain.fitting import runner_for
from daphne.spaces.space import Choice
from daphne.training.trials import Trials

START = "start"
COLUMNS: dict[str, Any] = {
    "step": str,
    "from": str,
    "to": str,
    "distance": float,
    "count": int,
    "winning": bool,
}


def measure_distances(evidence: Evidence) -> pd.DataFrame:
    """A row per edge: what `to` after `from` added to the validation performance, on a scale of 0 to 1.

    `winning` marks the best chain's path. An edge of it is NaN if a chain that would measure it fails.
    """
    space, best = evidence.space, evidence.best
    if best is None:
        return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
    losses = {trial.choice: trial.loss for trial in evidence.trials if trial.status in ("ok", "failed")}
    ignores = space.ignored_steps()
    unseen = [probe for probe in search.probes(best, ignores=ignores) if probe not in losses]
    losses = {
        choice: loss for choice, loss in (losses | _probe(evidence, unseen)).items() if math.isfinite(loss)
    }
    scores = [evidence.task.metric.performance(loss, evidence.naive_loss) for loss in losses.values()]
    measured = search.distances(space.shape, np.array(list(losses)), scores, ignores=ignores)

    path = {(step, best[step - 1] if step else -1, to) for step, to in enumerate(best)}
    edges = dict.fromkeys(path, (math.nan, 0))
    edges |= {(step, source, to): values for step, source, to, *values in measured.itertuples(index=False)}
    steps, names = list(space.steps), [list(map(repr, methods)) for methods in space.steps.values()]
    rows = [
        (
            steps[step],
            names[step - 1][source] if step else START,
            names[step][to],
            *values,
            (step, source, to) in path,
        )
        for (step, source, to), values in sorted(edges.items())
    ]
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def _probe(evidence: Evidence, choices: list[Choice]) -> dict[Choice, float]:
    """Losses on the validation folds, as the search would have found them."""
    if not choices:
        return {}
    evidence = replace(evidence, task=evidence.task.for_search)
    task, space = evidence.task, evidence.space
    with runner_for(evidence, [space.chain(choice) for choice in choices], task.validation) as runner:
        trials = Trials(task, space, runner, keep=False)
        trials(np.array(choices), trials.stages - 1)
    return {choice: trial.loss for choice, trial in trials.all.items()}
