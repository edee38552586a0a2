"""Killed workers, full disks, threads and small machines cost a search nothing."""

import errno
import os
import signal
import subprocess
import sys
import threading
import warnings

import numpy as np
import psutil
import pytest

import daphne
from daphne import methods as m
from daphne.execution import resources, worker
from daphne.execution.executor import Failure, Outcome
from daphne.execution.journal import Journal
from daphne.execution.processes import Processes
from daphne.execution.runner import resolve_executor, warming
from daphne.execution.silence import silenced
from series import frame, panel, quick, seasonal
from works import Toy, alive, unit, wait_until

NAIVE = daphne.Space({"forecaster": ["naive"]})


def workers_alive():
    return {child.pid for child in psutil.Process().children() if worker.__file__ in child.cmdline()}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_killed_worker_s_unit_runs_again_and_its_child_ends_with_it(tmp_path):
    class KilledOnce:
        def run(self, unit):
            if not (tmp_path / "child").exists():
                (tmp_path / "child").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
                os.kill(os.getpid(), signal.SIGKILL)
            return Outcome(fitted="done")

    pool = Processes(1)
    pool.start(KilledOnce())
    assert dict(pool.run([[unit()]], 60, None))[unit()].fitted == "done"
    pool.close()
    wait_until(lambda: not alive(int((tmp_path / "child").read_text())))


def test_a_death_is_not_journaled(tmp_path, monkeypatch):
    options = {"space": NAIVE, "journal": tmp_path / "journal"}
    with monkeypatch.context() as patch, pytest.raises(daphne.SearchError):
        patch.setattr("daphne.execution.job.Job.run", lambda *_: Outcome(error="died", failure=Failure.DEATH))
        quick(frame(seasonal(60)), **options)
    assert quick(frame(seasonal(60)), **options).leaderboard.status.tolist() == ["ok"]


@pytest.mark.parametrize("failing", ["_append", "put"])
def test_a_full_disk_costs_only_the_journal(tmp_path, monkeypatch, failing):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Journal, failing, full)
    with pytest.warns(daphne.DaphneWarning, match="No space") as said:
        result = quick(frame(seasonal(60)), space=NAIVE, journal=tmp_path / "journal")
    assert (len(said), result.leaderboard.status.tolist()) == (1, ["ok"])


def test_a_silent_thread_leaves_other_threads_and_the_filters_alone():
    entered, leave = threading.Event(), threading.Event()

    def fit():
        with silenced():
            warnings.warn("from a method", stacklevel=1)
            entered.set()
            leave.wait()

    with warnings.catch_warnings(record=True, action="always") as said:
        before = list(warnings.filters)
        (thread := threading.Thread(target=fit)).start()
        entered.wait()
        warnings.warn("the user's", stacklevel=1)
        with silenced():
            leave.set()
            thread.join()
        assert warnings.filters == before
    assert [str(each.message) for each in said] == ["the user's"]


def test_a_chain_that_ties_with_one_that_explodes_stands_in():
    class Late(m.SimpleStep):
        def apply(self, y):
            return y

        def undo(self, forecast, y):
            return forecast * (1e4 if len(y) == 90 else 1)

    space = daphne.Space({"late": [Late(), "none"], "forecaster": ["naive"]})
    assert quick(frame(seasonal(90)), space=space).model.members.chain.tolist() == ["naive"]


def test_the_default_workers_fit_the_quota_and_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    monkeypatch.setattr(resources, "CONTAINER_LIMITS", [limit := tmp_path / "memory.max"])
    monkeypatch.setattr(resources, "WORKER_BYTES", 1 << 20)
    for memory, workers in (("max", 3), ("1000000", 1)):
        limit.write_text(memory)
        pool = resolve_executor(None, None)
        pool.start(Toy(tmp_path))
        pool.close()
        assert pool.workers == workers


def test_workers_that_started_early_do_the_work(tmp_path):
    toy = Toy(tmp_path)
    with warming(None, 2) as pool:
        wait_until(lambda: len(workers_alive()) == 2)
        early = workers_alive()
        pool.start(toy)
        wait_until(lambda: len(toy.pids("loaded")) == 2)
    assert set(toy.pids("loaded")) == early
    assert not workers_alive()


def test_refused_data_leaves_no_worker():
    with pytest.raises(daphne.DataError, match="nothing") as refusal:
        daphne.optimize(frame(seasonal(60)), horizon=7, target="nothing", n_jobs=2)
    assert refusal.traceback  # which keeps the executor from being collected
    assert not workers_alive()


def test_a_far_origin_or_a_vast_horizon_is_refused_at_once(monkeypatch):
    data = panel({name: seasonal(60) for name in "ab"})
    model = quick(data, space=NAIVE).model
    monkeypatch.setattr(np, "repeat", None)  # nothing is laid out
    with pytest.raises(daphne.DataError, match="origin="):
        model.predict(origin="2204-01-01")
    monkeypatch.undo()
    monkeypatch.setattr("daphne.task.posing.panel_of", None)
    with pytest.raises(daphne.DataError, match="shorter horizon"):
        quick(data, 10_000)


def test_a_spec_leaves_an_inferred_floor_inferred():
    falling = 100.0 - np.arange(130)
    model = quick(falling[:90], space=NAIVE).model
    assert daphne.fit(falling, model.spec, executor="inline").predict().yhat[0] == falling[-1]
