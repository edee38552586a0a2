"""Wall time of each public operation, from Python and from the command line, on a small and a large input.

The large input is ten times the small one in its series, rows, columns or horizon.
"""

import argparse
import pickle
import re
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import daphne
from scaling import made_up
from tasks import compile_daphne, print_header, print_row

NEW_ROWS = 0.1  # of each series come after the training rows, and a horizon more
PATHS = 100
REPEATS, PATIENCE = 5, 1.5  # an operation is repeated so often, or until so many seconds have gone
EXCEL_ROWS = 20_000  # writing more takes longer than the rest of the benchmark


@dataclass(frozen=True)
class Size:
    series: int = 20
    rows: int = 730
    columns: int = 2
    horizon: int = 14


def inputs(size: Size) -> pd.DataFrame:
    data, rng = made_up(size.series, size.rows), np.random.default_rng(1)
    covariates = {f"x{column}": rng.normal(size=len(data)).round(3) for column in range(size.columns)}
    return data.assign(y=(data.y * (1 + 0.05 * covariates["x0"])).round(2), **covariates)


def operations(
    size: Size, folder: Path, effort: str, specs: list[str]
) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Each is to be called before the next is asked for. Every size serves the first spec's chains."""
    data = inputs(size)
    is_old = data.groupby("unique_id").cumcount() < size.rows - (NEW_ROWS * size.rows + size.horizon)
    old, new = data[is_old], data[~is_old]
    for name, table in {"all": data, "old": old, "new": new}.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    data.to_parquet(folder / "all.parquet")
    yield "pandas.read_csv", partial(pd.read_csv, folder / "all.csv", parse_dates=["ds"])
    yield "read, CSV", partial(daphne.read, folder / "all.csv")
    yield "read, Parquet", partial(daphne.read, folder / "all.parquet")
    data[:EXCEL_ROWS].to_excel(folder / "all.xlsx", index=False)
    yield f"read, Excel, up to {EXCEL_ROWS:,} rows", partial(daphne.read, folder / "all.xlsx")

    results = []
    yield "optimize", lambda: results.append(daphne.optimize(old, horizon=size.horizon, effort=effort))
    result, saved = results[0], folder / "model.daphne"
    specs.append(result.model.spec)
    model = daphne.fit(old, re.sub(r"horizon = \d+", f"horizon = {size.horizon}", specs[0]))
    unexplained = pickle.dumps(result)
    yield "save", partial(model.save, saved)
    yield "load", partial(daphne.load, saved)
    yield "predict", model.predict
    yield "predict from a history", partial(model.predict, data)
    yield "predict totals", partial(model.predict, by=[], total=True)
    yield "simulate", partial(model.simulate, PATHS)
    yield "explain", model.explain
    yield "backtest", partial(model.backtest, data)
    yield "update", partial(model.update, new)
    yield "check", partial(model.check, new)
    yield "clean", partial(model.clean, data)
    yield "refit", partial(model.refit, data)
    yield "accuracy", result.accuracy
    yield "effects", lambda: pickle.loads(unexplained).effects
    assert len(result.effects)  # the reports are timed without them
    yield "report, page", partial(result.report, folder / "report.html")
    yield "report, workbook", partial(result.report, folder / "report.xlsx")

    def command(*words: object) -> Callable[[], Any]:
        line = [sys.executable, "-m", "daphne", *map(str, words)]
        return partial(subprocess.run, line, cwd=folder, capture_output=True)

    yield "import pandas", partial(subprocess.run, [sys.executable, "-c", "import pandas"])
    yield "daphne optimize", command("optimize", "old.csv", "--horizon", size.horizon, "--effort", effort)
    yield "daphne predict", command("predict", saved)
    yield "daphne explain", command("explain", saved)
    yield "daphne simulate", command("simulate", saved, "--paths", PATHS)
    yield "daphne backtest", command("backtest", saved, "all.csv")
    yield "daphne clean", command("clean", saved, "all.csv")
    yield "daphne check", command("check", saved, "new.csv")
    yield "daphne update", command("update", saved, "new.csv", "--save", "updated.daphne")
    yield "daphne refit", command("refit", saved, "all.csv", "--save", "refitted.daphne")


def measure(size: Size, given: argparse.Namespace, specs: list[str]) -> dict[str, tuple[float, float]]:
    """Each operation's median seconds, and with `--memory` the peak bytes that it allocates here."""
    measured, clock = {}, time.process_time if given.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as folder:
        for name, operation in operations(size, Path(folder), given.effort, specs):
            is_command = name.startswith(("daphne", "import"))
            if is_command and (given.cpu or given.python_only):
                break
            times: list[float] = []
            while len(times) < REPEATS and sum(times) < PATIENCE:
                began = clock()
                outcome = operation()
                times.append(clock() - began)
            seconds, peak = float(np.median(times)), np.nan
            if is_command and outcome.returncode not in (0, 3):  # 3 is `check`'s word for drift
                sys.exit(f"{name} failed: {outcome.stderr.decode()}")
            if given.memory and not is_command:
                tracemalloc.start()
                operation()
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
            measured[name] = seconds, peak
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grow", nargs="+", choices=vars(Size()), default=["series"])
    parser.add_argument("--series", type=int, default=Size.series, help="in the small input")
    parser.add_argument("--effort", default="fast")
    parser.add_argument("--memory", action="store_true", help="run each again, to trace its allocations")
    parser.add_argument("--python-only", action="store_true")
    parser.add_argument("--cpu", action="store_true", help="this process's CPU time, for a busy machine")
    given, _ = parser.parse_args(), warnings.simplefilter("ignore")
    base = Size(series=given.series)
    compile_daphne()
    # A first pass loads the libraries.
    measure(Size(2, 200), argparse.Namespace(**vars(given) | {"python_only": True, "memory": False}), [])
    specs: list[str] = []
    small = measure(base, given, specs)
    larger = [measure(replace(base, **{way: 10 * getattr(base, way)}), given, specs) for way in given.grow]
    print(f"The small input is {base}.\n")
    print_header(["Operation", "Small", *(f"Ten times the {way}" for way in given.grow)])
    for name, (seconds, peak) in small.items():
        cells = [
            f"{more:.3f} s: {more / seconds:.1f} x" + (f"; memory {most / peak:.1f} x" if peak > 0 else "")
            for more, most in (large[name] for large in larger)
        ]
        print_row([name, f"{seconds:.3f} s", *cells])


if __name__ == "__main__":
    main()
