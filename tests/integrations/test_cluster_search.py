"""A whole search on a real Dask cluster."""

import logging
import os
import signal

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import daphne
from daphne import methods as m
from daphne.cli import main

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.skipif(os.name != "posix", reason="kills a worker by signal")


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def data():
    rng, day = np.random.default_rng(0), np.tile(np.arange(120), 3)
    y = 20 + 3 * (day % 7) + rng.normal(size=360)
    y[rng.choice(360, 15)] = np.nan
    return pd.DataFrame({"unique_id": np.repeat([1, 2, 3], 120), "ds": day, "y": y})


def search(data, last=None, **options):
    steps = {
        "transform": [m.Skip(), m.Log()],
        "fill": [m.Hold(), m.SeasonalFill()],
        "forecaster": [m.LeastSquares(), m.SeasonalNaive(), last or m.Drift()],
    }
    return daphne.optimize(data, horizon=3, space=daphne.Space(steps), max_evals=12, **options)


def assert_same(remote, local):
    assert "failed" not in set(remote.leaderboard["status"])
    assert_frame_equal(remote.leaderboard, local.leaderboard, check_exact=True)
    assert_frame_equal(remote.holdout, local.holdout, check_exact=True)
    assert_frame_equal(remote.model.predict(), local.model.predict(), check_exact=True)


def test_a_cluster_gives_the_local_result(client, data):
    assert_same(search(data, executor=client), search(data, n_jobs=1))


def test_the_command_line_takes_a_schedulers_address(client, data, tmp_path, capsys):
    data.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "space.toml").write_text('base = "empty"\nsteps.forecaster = ["least-squares"]')
    command = [
        "optimize",
        str(tmp_path / "data.csv"),
        "--horizon",
        "3",
        "--space",
        str(tmp_path / "space.toml"),
    ]
    outputs = []
    for executor in (client.scheduler.address, "inline"):
        assert main([*command, "--executor", executor]) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]


def test_killing_a_worker_midway_changes_nothing(client, data, tmp_path):
    workers, trigger = set(client.run(os.getpid).values()), tmp_path / "trigger"

    class Killer(m.Drift):
        def fit(self, train):
            if os.getppid() in workers:
                try:
                    trigger.unlink()
                except FileNotFoundError:
                    return
                os.kill(os.getppid(), signal.SIGKILL)

    trigger.touch()
    assert_same(search(data, Killer(), executor=client), search(data, Killer(), executor="inline"))
    assert not trigger.exists()
    client.wait_for_workers(2)
    assert len(workers & set(client.run(os.getpid).values())) == 1
