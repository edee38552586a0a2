"""The upper levels of a hierarchy are scored only on sums whose series were all observed."""

import numpy as np
import pytest

import daphne
from daphne.data.build import build_dataset
from daphne.task.posing import pose
from daphne.task.question import Question
from daphne.training.hierarchy import UpperLevels
from series import panel, quick, seasonal

ROWS = 160


def test_a_sum_with_a_missing_or_faulty_series_is_not_scored():
    values = {name: seasonal(ROWS, seed=seed) for seed, name in enumerate("abc")}
    values["a"][[120, 150]], values["b"][[125, 145]] = np.nan, 900
    task = pose(build_dataset(panel(values)), Question(3, hierarchy=[[]]))
    sums = np.where(values["b"] == 900, np.nan, sum(values.values()))
    folds = UpperLevels.of(task, None).task.folds[:-1]
    targets = np.concatenate([fold.origins[:, None] + [1, 2, 3] for fold in folds])
    truth = np.concatenate([fold.truth for fold in folds])
    assert {120, 125, 145, 150} <= set(targets.ravel())
    np.testing.assert_allclose(truth[np.isfinite(truth)], sums[targets[np.isfinite(truth)]])
    assert np.isfinite(truth).mean() > 0.7


def test_a_hierarchy_with_no_whole_sum_is_still_reconciled():
    rows = np.arange(ROWS)
    values = {f"s{at}": np.where(rows % 5 == at, np.nan, seasonal(ROWS, seed=at)) for at in range(5)}
    result = quick(panel(values), hierarchy=[[]], space=daphne.Space({"forecaster": ["ets"]}))
    assert any("reconciled by" in note for note in result.notes)
    assert result.model.predict(by=[]).yhat.mean() == pytest.approx(250, rel=0.02)
