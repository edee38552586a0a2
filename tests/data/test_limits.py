"""Large inputs, in a process whose memory is capped."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap needs RLIMIT_DATA as Linux has it")

PRELUDE = """
import resource
import numpy as np, pandas as pd
from daphne.data.build import build_dataset
from daphne.errors import DataError
build_dataset(pd.DataFrame({"ds": ["2020-01-01", "2020-01-02"], "y": 1}))  # allocators reserve their arenas
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 1_500_000_000,) * 2)
"""
REFUSALS = """
hours = pd.date_range("2020", periods=100, freq="h")
bursts = pd.date_range("2020", periods=50, freq="ms").append(pd.date_range("2020-06", periods=50, freq="ms"))
for data, options in [
    (np.broadcast_to(1.0, 10**10), {}),
    (pd.DataFrame(np.ones((2, 2001))), {}),
    (pd.DataFrame({"unique_id": np.arange(1_000_001), "ds": 1, "y": 1.0}), {}),
    (pd.DataFrame({"ds": bursts, "y": 1.0}), {}),
    (pd.DataFrame({"ds": hours, "y": 1.0}), {"freq": "ms", "absent": "zero"}),
    (pd.DataFrame({"ds": hours, "y": 1.0}), {"origin": "9999-01-01"}),
]:
    try:
        build_dataset(data, **options)
    except DataError as error:
        print(error)
"""
LARGE = """
days = pd.date_range("2010", periods=2000).to_numpy()
y = np.random.default_rng(0).random(10**7)
frame = pd.DataFrame({"unique_id": np.repeat(np.arange(5000), 2000), "ds": np.tile(days, 5000), "y": y})
dataset = build_dataset(frame)
print(len(dataset.keys), np.array_equal(dataset.y, y))
"""


def run(script):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + script], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_data_past_a_limit_is_refused_before_it_is_allocated():
    causes = ["rows, and", "columns, and", "series, and", "(row 50)", "periods on its grid", "origin="]
    for message, cause in zip(run(REFUSALS), causes, strict=True):
        assert cause in message and "the limit is" in message


def test_ten_million_rows_fit():
    assert run(LARGE) == ["5000 True"]
