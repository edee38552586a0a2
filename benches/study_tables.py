"""Score tables of the paper's space on real series, for search_regret.py.

python benches/study_tables.py SHARED FOLDER [--quick]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import daphne
from study import quick_space

# Every single series of the suite but London's, whose tables serve to tune the guided searcher.
SERIES = (
    "beijing_pm25",
    "italy_co",
    "madrid_bikes",
    "melbourne_temp",
    "valencia_no2",
    "victoria_load",
    "washington_bikes",
    "wiki_views",
)
DAYS = 730


def last_days(path: Path) -> pd.DataFrame:
    """Daily means of the numeric columns, as in the paper's data."""
    data = pd.read_csv(path, parse_dates=["ds"], index_col="ds")
    return data.select_dtypes("number").resample("D").mean().tail(DAYS).reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("folder", type=Path, help="gets a .npy file of d_r for each series")
    parser.add_argument("--quick", action="store_true", help="one series, and a slice of the space")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in SERIES[: 1 if args.quick else None]:
        data = last_days(args.shared / f"suite/data/{name}.csv")
        study = daphne.study(data, space=quick_space() if args.quick else "paper", repeats=1)
        np.save(args.folder / f"{name}.npy", 2 * study.performance - 1)
        print(f"{name}: {len(study.scores):,} chains in {study.seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
