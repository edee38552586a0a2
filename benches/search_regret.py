"""Guided search against Optuna's TPE: mean regret after 50, 100 and 300 distinct chains.

python benches/search_regret.py [FOLDER] [--quick] [--cache FOLDER]
"""

import argparse
import hashlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import optuna
from numpy.typing import NDArray

from daphne.search import maximize
from search_tables import Table, landscapes, synthetic

BUDGETS = (50, 100, 300)
MOST_PROPOSALS = 3_000  # in case TPE only repeats itself


def regrets(table: Table, scores: NDArray[np.float64]) -> list[float]:
    """How far the best of the first scores falls short of the table's best, for each budget."""
    best = np.fmax.accumulate(np.r_[np.nanmin(table), scores])
    return [np.nanmax(table) - best[: budget + 1][-1] for budget in BUDGETS]


def guided_regrets(table: Table, seed: int, random_baseline: bool) -> list[float]:
    baseline = np.random.default_rng(seed).integers(table.shape).tolist() if random_baseline else None
    return regrets(table, maximize(table, max_evals=max(BUDGETS), seed=seed, baseline=baseline).scores)


def tpe_proposals(table: Table, seed: int) -> Iterator[tuple[int, ...]]:
    """The chains that TPE tries, with default settings. It is told the worst score for a failure."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    steps = {
        f"step_{step}": optuna.distributions.CategoricalDistribution(range(size))
        for step, size in enumerate(table.shape)
    }
    worst = float(np.nanmin(table))
    while True:
        trial = study.ask(steps)
        chain = tuple(trial.params[step] for step in steps)
        study.tell(trial, np.nan_to_num(table[chain], nan=worst))
        yield chain


def tpe_scores(table: Table, seed: int) -> NDArray[np.float64]:
    """The scores of TPE's distinct chains. Its repeats are free, as memo hits are in Daphne."""
    scores, best = {}, np.nanmax(table)
    for chain in islice(tpe_proposals(table, seed), MOST_PROPOSALS):
        scores[chain] = table[chain]
        if len(scores) == max(BUDGETS) or scores[chain] == best:
            break
    return np.array(list(scores.values()))


def tpe_regrets(table: Table, seed: int, cache: Path | None) -> list[float]:
    if cache is None:
        return regrets(table, tpe_scores(table, seed))
    path = cache / f"{hashlib.sha256(table.tobytes()).hexdigest()[:16]}-{optuna.__version__}-{seed}.npy"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, tpe_scores(table, seed))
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
    parser.add_argument("--random-baseline", action="store_true", help="hides which methods do nothing")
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
        guided = np.mean([guided_regrets(table, seed, arguments.random_baseline) for seed in seeds], axis=0)
        tpe = np.mean([tpe_regrets(table, seed, arguments.cache) for seed in seeds], axis=0)
        rows.append((guided, tpe))
        show(name, guided, tpe)
    show("Mean over the tables", *np.mean(rows, axis=0))
    typical = np.exp(np.log([ratio(*row) for row in rows]).mean())
    print(f"| Geometric mean of the ratios | | | {typical:.2f} |")


if __name__ == "__main__":
    main()
