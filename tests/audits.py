"""The audit's verdicts on one made-up series."""

import numpy as np

from daphne.data.build import build_dataset
from daphne.faults.stretches import faults_table
from daphne.task.posing import pose
from daphne.task.question import Question
from series import frame, seasonal

ROWS = 700
RNG = np.random.default_rng


def posed(y, freq="D", known=(), holidays=None, **columns):
    dataset = build_dataset(frame(np.array(y, dtype=float), freq, **columns), known=known, missing="none")
    return pose(dataset, Question(3, holidays=holidays))


def found(y, **options):
    """Each stretch as its kind, first row and number of rows."""
    task = posed(y, **options)
    table, times = faults_table(task.dataset, task.findings), frame(y, options.get("freq", "D")).ds.tolist()
    return [(row.kind, times.index(row.start), row.rows) for row in table.itertuples()]


def changed(rows, change):
    y = seasonal(ROWS)
    y[rows] = change(y[rows])
    return y
