"""The Daphne paper's comparison of its searchers, replayed on a full table of scores."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from daphne import _core
from daphne.errors import DataError
from daphne.search.arguments import Ignores, Indices, Layout, Options, numbers, whole
from daphne.search.searchers import Colony, DaphneColony, DaphneGenetic, Genetic, Searcher

if TYPE_CHECKING:
    import pandas as pd

# Tables 4 to 6 of the paper.
_CROSSOVERS: list[tuple[str, dict[str, Any]]] = [
    ("D", {"crossover": "double-point"}),
    ("U", {"crossover": "uniform"}),
    *(("D-U", {"method": method}) for method in (1, 2, 3)),
]
_SELECTIONS: list[tuple[str, dict[str, Any]]] = [
    *(("DO", {"selection": "tournament", "tournament_size": size}) for size in (3, 5, 8)),
    ("RA", {"selection": "rank"}),
    ("RO", {"selection": "roulette"}),
]
_CROSSOVER_RATES = (0.2, 0.3, 0.5)
_MUTATION_RATES = (0.05, 0.1, 0.2)
_ALPHAS = (0.5, 0.75, 1.0)
_BETAS = (1.0, 2.5, 5.0, 7.5, 10.0)
_RHOS = (0.25, 0.5, 0.75)

_SETTINGS = ["crossover_rate", "mutation_rate", "tournament_size", "method", "alpha", "beta", "rho"]


def _grid(population: int, **stopping: Any) -> Iterator[tuple[dict[str, Any], Searcher]]:
    """Each model and setting, as a row of the result and as a searcher."""
    for (prefix, crossover), (suffix, selection), mixing, mutation in product(
        _CROSSOVERS, _SELECTIONS, _CROSSOVER_RATES, _MUTATION_RATES
    ):
        daphne = "method" in crossover
        settings = {**crossover, **selection, "crossover_rate": mixing, "mutation_rate": mutation}
        searcher = (DaphneGenetic if daphne else Genetic)(population=population, **settings, **stopping)
        yield {"family": "genetic", "model": prefix + suffix, "daphne": daphne, **settings}, searcher
    for beta, alpha, rho in product((0.0, *_BETAS), _ALPHAS, _RHOS):
        shared = {"ants": population, "alpha": alpha, "rho": rho, **stopping}
        model = "Daphne ACO" if beta else "Traditional ACO"
        row = {
            "family": "colony",
            "model": model,
            "daphne": beta > 0,
            "alpha": alpha,
            "beta": beta,
            "rho": rho,
        }
        yield row, DaphneColony(beta=beta, **shared) if beta else Colony(**shared)


def compare(
    scores: ArrayLike,
    costs: ArrayLike,
    *,
    repeats: int = 10,
    seed: int = 0,
    baseline: Indices | None = None,
    varied: Indices | None = None,
    ignores: Ignores | None = None,
    population: int = 20,
    max_iterations: int = 100,
    tolerance: float = 1e-3,
) -> pd.DataFrame:
    """Run the paper's 9 genetic and 2 colony models over its grid of 279 settings, on all cores.

    `scores` is every chain's performance in [0, 1], NaN if it failed, and `costs` its seconds. A run stops
    by the paper's rules and pays once for each chain that it evaluated, probes included.

    Returns a row per model and setting, lowest (best) `pscore` first: `family`, `model`, `daphne`, the
    settings, the means over the repeats of `best`, `seconds`, `evaluations` and `memo_hits`, then
    `family_pscore` among the row's family and `pscore` among all rows.
    """
    import pandas as pd

    performance, seconds = numbers("scores", scores), numbers("costs", costs)
    if seconds.shape != performance.shape:
        raise DataError(f"costs has shape {seconds.shape}, but scores has {performance.shape}")
    if ((performance < 0) | (performance > 1)).any():
        raise DataError("scores must be performance in [0, 1], or NaN for a chain that failed")
    if not (np.isfinite(seconds) & (seconds >= 0)).all():
        raise DataError("costs must be finite and not negative, also for a chain that failed")
    rows, searchers = zip(*_grid(population, max_iterations=max_iterations, tolerance=tolerance), strict=True)
    means = _core.search_compare(
        Layout.of(performance.shape, baseline, ignores),
        list(searchers),
        Options(seed=seed, varied=varied, unit_range=True),
        performance.ravel(),
        seconds.ravel(),
        whole("repeats", repeats, least=1),
    )
    table = pd.DataFrame(list(rows), columns=["family", "model", "daphne", *_SETTINGS])
    table = table.astype({"tournament_size": "Int64", "method": "Int64"})
    table[["best", "seconds", "evaluations", "memo_hits"]] = np.array(means)
    for _, family in table.groupby("family"):
        table.loc[family.index, "family_pscore"] = _pscores(family)
    table["pscore"] = _pscores(table)
    return table.sort_values("pscore", kind="stable", ignore_index=True)


def _pscores(table: pd.DataFrame) -> list[float]:
    return _core.search_pscores(table["best"].tolist(), table["seconds"].tolist())
