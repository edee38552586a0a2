"""Time `daphne.read` of clean CSV files against `pandas.read_csv`: made-up ones, and the suite's."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import daphne
from tasks import parser, print_header, print_row

REPEATS = 7


def table(rows: int, columns: int, *, counts: bool = False) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    shape = (rows, columns)
    frame = pd.DataFrame(rng.poisson(20, shape) if counts else rng.normal(50, 10, shape).round(2))
    frame = frame.add_prefix("x")
    frame.insert(0, "ds", pd.date_range("2000-01-01", periods=rows, freq="h"))
    return frame


def cases() -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """Each table, and how it is written."""
    for rows, columns in ((20_000, 1), (200_000, 1), (2_000, 200), (20_000, 200), (2_000, 1_000)):
        yield f"{rows:,} x {columns:,}", table(rows, columns), {}
    yield "2,000 x 200, counts", table(2_000, 200, counts=True), {}
    panel = pd.concat([table(1_000, 1).assign(unique_id=f"item {at}") for at in range(200)])
    yield "200 series x 1,000", panel, {}
    yield (
        "100,000 x 3, day first",
        table(100_000, 3),
        {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"},
    )


def seconds(call: Callable[[], Any]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def compare(name: str, path: Path, **style: Any) -> None:
    ours = seconds(partial(daphne.read, path))
    theirs = seconds(partial(pd.read_csv, path, parse_dates=["ds"], **style))
    figures = path.stat().st_size / 1e6, 1000 * ours, 1000 * theirs, ours / theirs
    print_row([name, *(f"{figure:.1f}" for figure in figures)])


def main() -> None:
    shared = parser(__doc__).parse_args().shared
    print_header(["Rows x columns", "MB", "Daphne, ms", "pandas, ms", "Ratio"])
    with tempfile.TemporaryDirectory() as folder:
        for name, frame, style in cases():
            frame.to_csv(path := Path(folder, "data.csv"), index=False, **style)
            compare(name, path, **style)
    for path in sorted((shared / "suite" / "data").glob("*.csv")):
        compare(path.stem, path)


if __name__ == "__main__":
    main()
