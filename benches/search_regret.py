"""Guided search against Optuna's TPE: mean regret after 50, 100 and 300 evaluations.

python benches/search_regret.py [FOLDER] [--quick] [--cache FOLDER]
"""

import argparse
import hashlib
from pathlib import Path

import numpy as np
import optuna
from numpy.typing import NDArray

from daphne.search import maximize
from search_tables import Table, landscapes, synthetic

BUDGETS = (50, 100, 300)


def regrets(table: Table, scores: NDArray[np.float64]) -> list[float]:
    """How far the best of the first scores falls short of the table's best, for each budget."""
    best = np.fmax.accumulate(np.r_[np.nanmin(table), scores])
    return [np.nanmax(table) - best[budget] for budget in BUDGETS]


def tpe_trials(table: Table, seed: int, trials: int) -> list[tuple[int, ...]]:
    """The chains that TPE tries, with default settings. It is told the worst score for a failure."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    steps = {
        f"step_{step}": optuna.distributions.CategoricalDistribution(range(size))
        for step, size in enumerate(table.shape)
    }
    worst, chains = float(np.nanmin(table)), []
    for _ in range(trials):
        trial = study.ask(steps)
        chains.append(tuple(trial.params[step] for step in steps))
        study.tell(trial, np.nan_to_num(table[chains[-1]], nan=worst))
    return chains


def tpe_scores(table: Table, seed: int, trials: int) -> NDArray[np.float64]:
    return np.array([table[chain] for chain in tpe_trials(table, seed, trials)])


def tpe_regrets(table: Table, seed: int, cache: Path | None) -> list[float]:
    if cache is None:
        return regrets(table, tpe_scores(table, seed, max(BUDGETS)))
    path = cache / f"{hashlib.sha256(table.tobytes()).hexdigest()[:16]}-{optuna.__version__}-{seed}.npy"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, tpe_scores(table, seed, max(BUDGETS)))
    return regrets(table, np.load(path))


def ratio(guided: Table, tpe: Table) -> float:
    """The geometric mean over the budgets."""
    # A floor keeps a budget at which every seed finds the best chain from zeroing the mean.
    floor = 0.01 * tpe[0] + 1e-12
    return float(np.exp(np.log(np.maximum(guided, floor) / np.maximum(tpe, floor)).mean()))


def show(name: str, guided: Table, tpe: Table) -> None:
    cells = (" / ".join(f"{1000 * regret:.1f}" for regret in side) for side in (guided, tpe))
    print(f"| {name} | {' | '.join(cells)} | {ratio(guided, tpe):.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="holds .npy tables; default: synthetic ones")
    parser.add_argument("--quick", action="store_true", help="two seeds on two tables")
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--table-seed", type=int, default=0, help="draws other synthetic tables")
    parser.add_argument("--cache", type=Path, help="a folder that keeps TPE's trials between runs")
    arguments = parser.parse_args()
    tables = landscapes(arguments.folder) if arguments.folder else synthetic(arguments.table_seed)
    if not tables:
        parser.error(f"{arguments.folder} holds no .npy file")
    seeds = range(2 if arguments.quick else arguments.seeds)

    budgets = " / ".join(map(str, BUDGETS))
    print(f"Mean regret over {len(seeds)} seeds, in thousandths. Optuna {optuna.__version__}.\n")
    print(f"| Table | Guided, {budgets} | TPE, {budgets} | Ratio |\n|---|---|---|---|")
    rows = []
    for name, table in list(tables.items())[: 2 if arguments.quick else None]:
        runs = (maximize(table, max_evals=max(BUDGETS), seed=seed) for seed in seeds)
        guided = np.mean([regrets(table, run.scores) for run in runs], axis=0)
        tpe = np.mean([tpe_regrets(table, seed, arguments.cache) for seed in seeds], axis=0)
        rows.append((guided, tpe))
        show(name, guided, tpe)
    show("Mean over the tables", *np.mean(rows, axis=0))
    print(f"| Geometric mean of the ratios | | | {np.exp(np.log([ratio(*row) for row in rows]).mean()):.2f} |")


if __name__ == "__main__":
    main()
