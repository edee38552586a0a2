"""How `optimize` scales with cores, rows and series, how it keeps a time limit, and how fast it starts."""

from __future__ import annotations

import argparse
import os
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import daphne
from daphne import methods as m
from memory import watching_memory
from tasks import print_header, print_row

# The same chains at every size: the default space's starting chains that apply to any data.
FIXED = daphne.Space(
    {
        "transform": [m.Skip(), m.Sqrt()],
        "level": [m.Anchor()],
        "forecaster": [m.Ridge(), m.Boosting(), m.Perceptron(), m.Decomposition()],
    },
    table=m.Signals(),
)


class Hang(m.Naive):
    tag: int = 0

    def fit(self, train: m.Panel) -> None:
        time.sleep(3600)


def made_up(series: int, rows: int, freq: str = "D") -> pd.DataFrame:
    """Series with a drifting level, a season and noise, each of its own size."""
    rng, season = np.random.default_rng(0), 7 if freq == "D" else 24
    level = 0.3 * np.sin(rng.normal(0, 0.03, (series, rows)).cumsum(axis=1))
    pattern = rng.normal(0, 0.15, (series, season))[:, np.arange(rows) % season]
    y = rng.lognormal(4, 1, (series, 1)) * np.exp(level + pattern + rng.normal(0, 0.1, (series, rows)))
    times = pd.date_range("2000-01-03", periods=rows, freq=freq)
    return pd.DataFrame(
        {"unique_id": np.repeat(np.arange(series), rows), "ds": np.tile(times, series), "y": y.ravel()}
    )


def run(data: pd.DataFrame, horizon: int, **options: Any) -> tuple[float, float, daphne.Result]:
    """Wall seconds, and the peak GB of this process and its workers."""
    began = time.perf_counter()
    with watching_memory() as memory:
        result = daphne.optimize(data, horizon=horizon, progress=False, **options)
    return time.perf_counter() - began, max(memory) / 1e9, result


def cores() -> None:
    data = made_up(1, 17_000, "h")
    one, two = (run(data, 24, n_jobs=jobs, max_evals=45)[0] for jobs in (1, 2))
    print_row(["Two cores against one", f"{one:.1f} s to {two:.1f} s: {one / two:.2f} x"])


def growth() -> None:
    cases = {"rows": ((1, 20_000, "h"), (1, 200_000, "h")), "series": ((300, 730), (3_000, 730))}
    for name, sizes in cases.items():
        small, large = (run(made_up(*size), 14, space=FIXED, searcher="exhaustive") for size in sizes)
        times = f"{small[0]:.1f} s to {large[0]:.1f} s: {large[0] / small[0]:.1f} x"
        print_row([f"Ten times the {name}", f"{times}; {small[1]:.1f} GB to {large[1]:.1f} GB"])


def large() -> None:
    for name, size in (
        ("5,000 daily series of two years", (5_000, 730)),
        ("10 million rows", (100, 100_000, "h")),
    ):
        seconds, peak, result = run(made_up(*size), 14)
        began = time.perf_counter()
        result.model.predict()
        waited = time.perf_counter() - began
        print_row(
            [
                name,
                f"{seconds:.0f} s, {peak:.1f} GB, {len(result.leaderboard)} chains; `predict` {waited:.1f} s",
            ]
        )


def many_chains() -> None:
    steps = {
        "fill": [m.Hold(n) for n in range(1, 201)],
        "forecaster": [m.SeasonalMean(cycles=n) for n in range(1, 101)],
    }
    data = made_up(1, 3_000)
    data.loc[data.index % 500 < 100, "y"] = np.nan
    peaks = [
        run(data, 14, space=daphne.Space(steps), searcher="random", max_evals=n)[1] for n in (10_000, 20_000)
    ]
    print_row(["Peak memory at 10,000 and 20,000 chains", f"{peaks[0]:.2f} GB and {peaks[1]:.2f} GB"])


def limits() -> None:
    data = made_up(1, 17_000, "h")
    hanging = daphne.Space({"forecaster": [m.Theta(), *(Hang(tag) for tag in range(9))]}, starts=[{}])
    for name, table, space, limit in (
        ("17,000 hours", data, "default", 5),
        ("nine methods that hang", data, hanging, 10),
        ("5,000 series", made_up(5_000, 730), "default", 15),
    ):
        seconds = run(table, 24, space=space, time_limit=limit, max_evals=1_000)[0]
        print_row([f"`time_limit={limit}`, {name}", f"{seconds:.1f} s"])
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    threading.Timer(8, os.kill, (os.getpid(), signal.SIGINT)).start()
    print_row(["From Ctrl-C to the result", f"{run(data, 24, max_evals=1_000)[0] - 8:.1f} s"])


def start_up() -> None:
    def seconds(*command: str) -> float:
        began = time.perf_counter()
        subprocess.run([sys.executable, *command], check=True, capture_output=True)
        return time.perf_counter() - began

    commands = {"import pandas": ("-c", "import pandas"), "import daphne": ("-c", "import daphne")}
    for name, command in (commands | {"daphne --help": ("-m", "daphne", "--help")}).items():
        print_row([f"`{name}`", f"{statistics.median(seconds(*command) for _ in range(7)):.2f} s"])


PARTS: dict[str, Callable[[], None]] = {
    part.__name__: part for part in (start_up, cores, many_chains, limits, growth, large)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parts = parser.parse_args().only
    print_header(["What", "Measured"])
    for part in parts:
        PARTS[part]()
