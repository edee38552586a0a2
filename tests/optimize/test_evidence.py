import numpy as np
import pytest

from daphne.panel import Context
from daphne.task.metrics import Truth
from daphne.training.evidence import telling_values


def values_for(y, horizon=40):
    origins = np.arange(len(y) - horizon)
    truth = y[origins[:, None] + 1 + np.arange(horizon)].ravel()
    ones = np.ones(len(truth))
    scored = Truth(np.arange(len(truth)), truth, np.zeros(len(truth), int), ones / len(ones), ones, ones)
    return telling_values(Context(horizon), origins, scored, y[origins].repeat(horizon))


def test_a_few_stretches_of_a_random_walk_count_for_few_values():
    steps = np.random.default_rng(0).normal(size=4000)
    assert values_for(steps[:240]) == pytest.approx(200 * 40**0.5)
    assert values_for(np.cumsum(steps[:240])) < 30
    assert values_for(np.cumsum(steps)) > 2000
