from collections import Counter

import numpy as np

from daphne import methods as m
from daphne.data.build import build_dataset
from daphne.execution.cache import ByteCache
from daphne.execution.executor import Unit
from daphne.execution.job import Job
from daphne.task.posing import pose
from daphne.task.question import Question
from series import frame, seasonal

FITS = Counter()


class Shift(m.SeriesStep):
    by: float = 0.0
    tag: str = ""

    def fit_transform(self, train):
        FITS["shift"] += 1
        return self.transform(train)

    def transform(self, history):
        return history.replace(y=history.y - self.by)

    def restore(self, forecast, history, origins):
        return forecast + self.by + 100 * (self.tag == "odd")


class Counted(m.LeastSquares):
    def fit(self, train):
        FITS["forecaster"] += 1
        super().fit(train)


class Vandal(m.SeriesStep):
    def transform(self, history):
        history.y[:] = 0
        return history


def job_of(*methods):
    FITS.clear()
    task = pose(build_dataset(frame(seasonal())), Question(3))
    return task, Job(task.panel, task.folds, methods)


def test_a_prefix_runs_once_and_the_result_equals_the_plain_chain():
    methods = (Shift(1.0), m.Lags(), Counted(), m.Ridge())
    task, job = job_of(*methods)
    job.run(Unit((0, 1, 2), 0))
    outcome = job.run(Unit((0, 1, 3), 0, keep=True))
    assert FITS["shift"] == 1
    train, history, origins = task.folds[0].views(task.panel)
    plain = m.Chain.of([methods[0], methods[3]]).fit(train).forecast(history, origins)
    np.testing.assert_array_equal(outcome.forecast.point, plain)
    np.testing.assert_array_equal(outcome.fitted.forecast(history, origins), plain)


def test_prefixes_with_equal_output_merge_but_keep_their_own_undoing():
    _, job = job_of(Shift(0.0), Shift(0.0, "odd"), m.Lags(), Counted())
    bare, even, odd = (
        job.run(Unit(chain, 0, keep=True)).forecast.point for chain in ((2, 3), (0, 2, 3), (1, 2, 3))
    )
    assert FITS["forecaster"] == 1
    np.testing.assert_array_equal(bare, even)
    np.testing.assert_allclose(odd, even + 100)


def test_folds_share_nothing():
    _, job = job_of(m.Lags(), Counted())
    job.run(Unit((0, 1), 0))
    job.run(Unit((0, 1), 1))
    assert FITS["forecaster"] == 2


def test_a_step_cannot_corrupt_the_shared_input():
    _, job = job_of(Vandal(), m.Naive())
    assert "read-only" in job.run(Unit((0, 1), 0)).error
    assert job.run(Unit((1,), 0)).forecast.point.min() > 30


def test_the_cache_drops_the_least_recently_used_to_stay_in_its_bytes():
    cache = ByteCache(35_000)
    for key in "abc":
        cache.put(key, key, 10_000)
    cache.get("a")
    cache.put("d", "d", 10_000)
    assert [cache.get(key) for key in "abcd"] == ["a", None, "c", "d"]
    assert cache.size <= cache.limit


class Hides(m.SeriesStep):
    """Leaves the training rows alone, and lowers a history."""

    by: float = 0.0

    def fit_transform(self, train):
        return train.replace(y=train.y.copy())

    def transform(self, history):
        return history.replace(y=history.y - self.by)


def test_equal_training_rows_share_their_fits_but_not_their_forecasts(monkeypatch):
    learn = m.LeastSquares.fit
    monkeypatch.setattr(m.LeastSquares, "fit", lambda *given: FITS.update(["forecaster"]) or learn(*given))
    methods = (Hides(1.0), Hides(5.0), Shift(2.0), m.Lags(), m.LeastSquares())
    task, job = job_of(*methods)
    shared = [job.run(Unit((first, 2, 3, 4), 0)).forecast.point for first in (0, 1)]
    assert FITS == {"shift": 1, "forecaster": 1}
    assert not np.allclose(*shared)
    train, history, origins = task.folds[0].views(task.panel)
    for first, forecast in zip(methods, shared, strict=False):
        plain = m.Chain.of([first, *methods[2:]]).fit(train).forecast(history, origins)
        np.testing.assert_array_equal(forecast, plain)
