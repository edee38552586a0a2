"""What the benchmarks share: the suite's tasks, a scored run of one, and Markdown tables."""

from __future__ import annotations

import argparse
import compileall
import importlib
import statistics
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import daphne


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("shared", type=Path, help="the folder that holds suite/")
    return arguments


def compile_daphne() -> None:
    """An installed package has its bytecode, as the peers do, but an editable one may not."""
    compileall.compile_dir(Path(daphne.__file__).parent, quiet=1)


def load_suite(shared: Path) -> ModuleType:
    compile_daphne()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(shared / "suite"))
    return importlib.import_module("suite")


def score(suite: ModuleType, task: Any, truth: Any = None, **options: Any) -> dict[str, float]:
    """Search on the first history, then forecast every window from its own with no refit.

    `truth` is another copy of the task to score on.
    """
    splits = list(task.splits())
    began = time.perf_counter()
    result = daphne.optimize(splits[0][0], horizon=task.horizon, known=task.known, progress=False, **options)
    seconds = time.perf_counter() - began
    forecasts, waits = [], []
    for history, future in splits:
        began = time.perf_counter()
        ahead = future if task.known else None
        forecasts.append(result.model.predict(history=history, future=ahead, quantiles=[0.5]))
        waits.append(time.perf_counter() - began)
    timings = {"seconds": seconds, "predict_ms": 1000 * statistics.median(waits)}
    return suite.score(truth or task, forecasts) | timings | {"chains": len(result.leaderboard)}


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)


def print_header(names: Sequence[str]) -> None:
    print_row(names)
    print("|---" * len(names) + "|")
