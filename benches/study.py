"""The paper's study on london_pm10 with its 70/30 split, and the speed of its exhaustive search.

python benches/study.py SHARED [--quick] [--n-jobs N]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import daphne
import study_baseline
from memory import watching_memory


def quick_space() -> daphne.Space:
    """240 chains, with every forecaster."""
    space = daphne.Space.named("paper")
    for step, count in (("outliers", 1), ("fill", 1), ("smoothing", 2)):
        space = space.pin(step, *space.steps[step][:count])
    return space


def baseline_seconds(data: pd.DataFrame, chains: int) -> list[float]:
    """CPU seconds of each of some random chains, on one thread."""
    daily = data.set_index("ds").asfreq("D")
    values = daily[["y", *daily.columns.drop(["unique_id", "y"])]].to_numpy(float)
    seconds = []
    with threadpool_limits(1):
        study_baseline.forecast(values, (0,) * 6)  # warms up
        for chain in np.random.default_rng(0).integers(study_baseline.SHAPE, size=(chains, 6)).tolist():
            began = time.process_time()
            study_baseline.forecast(values, tuple(chain))
            seconds.append(time.process_time() - began)
    return seconds


def show(title: str, table: pd.DataFrame) -> None:
    def cell(value: object) -> str:
        return "" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)

    rows = [table.columns, ["---"] * table.shape[1], *table.astype(object).map(cell).to_numpy()]
    print(f"## {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--quick", action="store_true", help="a slice of the space, and few repeats")
    parser.add_argument("--n-jobs", type=int, default=2)
    parser.add_argument("--table", type=Path, help="a .npy file for the scores, as search_regret.py reads")
    args = parser.parse_args()
    data = pd.read_csv(args.shared / "suite/data/london_pm10.csv", parse_dates=["ds"])

    space, repeats, sample = (quick_space(), 2, 6) if args.quick else ("paper", 10, 100)
    began = time.monotonic()
    with watching_memory() as memory:
        study = daphne.study(data, space=space, repeats=repeats, n_jobs=args.n_jobs)
    total = time.monotonic() - began
    baseline = baseline_seconds(data, sample)
    if args.table:
        np.save(args.table, 2 * study.performance - 1)

    scores, per_core = study.scores, study.seconds * args.n_jobs / len(study.scores)
    error = np.std(baseline, ddof=1) / np.sqrt(sample)
    figures = {
        "Chains": f"{len(scores):,}",
        "Failed": f"{scores['error'].notna().sum():,}",
        "Distinct scores": f"{scores['score'].nunique():,}",
        "Best d_r": f"{scores['score'].max():.4f}",
        f"Wall time on {args.n_jobs} workers": f"{study.seconds:.1f} s",
        "Wall time with the searchers' runs": f"{total:.1f} s",
        "Peak memory, parent and workers": f"{max(memory) / 2**20:,.0f} MiB",
        "Daphne, per chain and core": f"{1e3 * per_core:.2f} ms",
        "Daphne, per chain with nothing cached": f"{1e3 * scores['seconds'].mean():.2f} ms",
        f"Plain library calls, {sample} chains": f"{1e3 * np.mean(baseline):.0f} ± {1e3 * error:.0f} ms",
        "Speed per core over plain library calls": f"{np.mean(baseline) / per_core:.1f} x",
    }
    show("Exhaustive search", pd.DataFrame(figures.items(), columns=["What", "Measured"]))
    print(f"Stand-ins in the plain chains: {study_baseline.STAND_INS}.\n")
    show("The best chains", scores.head(5).drop(columns="error"))
    show("Chains by d_r (Figure 5)", study.distribution)
    show("Share of the variance", study.variance)
    show("The best genetic searches (Table 7)", study.genetic)
    show("The best ant colonies (Table 8)", study.colonies)
    show("Daphne's searchers and their twins", study.twins)
    print("`best` is performance, (d_r + 1) / 2.")


if __name__ == "__main__":
    main()
