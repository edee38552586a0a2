"""Score tables for comparing searchers: saved landscapes, and synthetic ones of several kinds."""

from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]

PAPER_SHAPE = (12, 10, 7, 5, 4, 6)


def effects(rng: np.random.Generator, shape: tuple[int, ...], orders: list[float], skew: float) -> Table:
    """A sum of random effects. `orders[k]` is the spread of those among k + 1 steps.

    `skew` makes some steps matter much more than others.
    """
    importance = np.exp(skew * rng.normal(size=len(shape)))
    table = np.zeros(shape)
    for order, spread in enumerate(orders, start=1):
        part = np.zeros(shape)
        for steps in combinations(range(len(shape)), order):
            sizes = [size if step in steps else 1 for step, size in enumerate(shape)]
            part += importance[list(steps)].prod() * rng.normal(size=sizes)
        table += spread * part / part.std()
    return table


def synthetic(seed: int = 0) -> dict[str, Table]:
    rng = np.random.default_rng(seed)
    tables = {
        "additive": effects(rng, (9, 8, 10, 6, 12), [1, 0.15], 0.5),
        "pairwise": effects(rng, PAPER_SHAPE, [1, 1], 0.6),
        "higher-order": effects(rng, (6, 8, 5, 7, 4, 9), [1, 0.7, 0.7, 0.5], 0.5),
        "many-steps": effects(rng, (4, 3, 5, 4, 3, 4, 3, 2, 4), [1, 0.7, 0.3], 0.6),
        "few-steps": effects(rng, (30, 40, 25), [1, 0.6, 0.3], 0.4),
    }

    # An error that good methods can only bring down to a floor, measured with noise.
    error = np.exp(0.8 * effects(rng, (8, 6, 6, 7, 5, 10), [1, 0.7, 0.3], 0.9))
    tables["noisy-plateau"] = -error - 0.02 * rng.normal(size=error.shape)

    # Some pairs of neighbouring methods never work together, and other chains fail by chance.
    failing = effects(rng, (7, 9, 6, 8, 5, 6), [1, 0.6, 0.3], 0.6)
    for step in range(failing.ndim - 1):
        sizes = [size if other in (step, step + 1) else 1 for other, size in enumerate(failing.shape)]
        failing = np.where(rng.random(sizes) < 0.12, np.nan, failing)
    tables["failures"] = np.where(rng.random(failing.shape) < 0.1, np.nan, failing)

    # Several methods of a step give the same output.
    distinct = effects(rng, (6, 5, 7, 3, 4, 6), [1, 0.8, 0.5], 0.7)
    aliases = [rng.permutation(size) % kept for size, kept in zip(PAPER_SHAPE, distinct.shape, strict=True)]
    tables["duplicates"] = distinct[np.ix_(*aliases)]

    # Each forecaster wants its own preprocessing.
    shared = effects(rng, (6, 5, 7, 4, 5), [1, 0.4], 0.6)
    own = [0.6 * shared + effects(rng, shared.shape, [0.7, 0.4], 0.6) + rng.normal() for _ in range(8)]
    tables["per-forecaster"] = np.stack(own, axis=-1)
    return tables


def landscapes(folder: Path) -> dict[str, Table]:
    return {path.stem: np.load(path).astype(np.float64) for path in sorted(folder.glob("*.npy"))}
