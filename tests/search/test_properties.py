"""What every searcher keeps to, on random spaces, settings and scores."""

import itertools

import numpy as np
import pytest

from daphne.search import SEARCHERS, maximize

CHOICES = {
    "ants": [1, 3, 20],
    "alpha": [0, 0.5, 0.75, 10],
    "beta": [0, 7.5, 500],
    "rho": [1e-9, 0.5, 1],
    "population": [2, 3, 20],
    "crossover": ["uniform", "double-point"],
    "method": [1, 2, 3],
    "crossover_rate": [0, 0.5, 1],
    "mutation_rate": [0, 0.1, 1],
    "selection": ["tournament", "roulette", "rank"],
    "tournament_size": [1, 8, 100],
    "survey": [False, True],
    "max_iterations": [1, 100],
    "tolerance": [0, 0.01, np.inf],
    "exploration": [0, 1, 100],
    "thrift": [0, 1, 100],
    "race": [False, True],
}
SCORES = [
    [np.nan],
    [0.5],
    [np.inf],
    [-np.inf],
    [-np.inf, np.inf, np.nan, 0.0, -0.0, 1.0],
    [-1.7e308, 1.7e308, 5e-324, 0.0],
    [0.0, 5e-324],
    np.linspace(0, 1, 1000),
    np.linspace(-1e6, 1e6, 1000),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_case(rng, name):
    shape = rng.integers(1, 6, size=rng.integers(1, 5)).tolist()
    kind = SEARCHERS[name]
    return rng.choice(pick(rng, SCORES), size=shape), {
        "searcher": kind(**{setting: pick(rng, CHOICES[setting]) for setting in vars(kind())}),
        "max_evals": pick(rng, [None, 1, 2, 17, 60, 10**9]),
        "seed": int(rng.integers(2**63)),
        "baseline": rng.integers(shape).tolist(),
        "varied": np.flatnonzero(rng.random(len(shape)) < 0.5),
        "starts": rng.integers(shape, size=(pick(rng, [0, 1, 30]), len(shape))),
        "costs": pick(rng, [None, [rng.choice([0, 1, 1e308], size) for size in shape]]),
        "ignores": [np.flatnonzero(rng.random(len(shape) - 1) < 0.2) for _ in range(shape[-1])],
        "stages": pick(rng, [1, 3]),
        "batch_size": pick(rng, [None, 1, 7, 2**62]),
        "unit_range": pick(rng, [False, True]),
    }


def check_run(table, options):
    calls = []

    def objective(chains, stage=0):
        assert len(chains) > 0
        calls.extend((tuple(chain), stage) for chain in chains.tolist())
        return table[tuple(chains.T)]

    run = maximize(objective, table.shape, batched=True, **options)
    canonical = {
        chain
        for chain in itertools.product(*map(range, table.shape))
        if all(chain[step] == options["baseline"][step] for step in options["ignores"][chain[-1]])
    }
    seen = list(dict.fromkeys(chain for chain, _ in calls))
    assert len(set(calls)) == len(calls)
    assert set(seen) <= canonical
    assert seen == [tuple(chain) for chain in run.chains.tolist()]
    assert run.evaluations == len(seen) > 0
    if options["max_evals"]:
        assert len(seen) == min(options["max_evals"], len(canonical))
    assert (run.stopped == "exhausted") == (len(seen) == len(canonical))
    if np.isnan(run.scores).all():
        assert run.best is None
    else:
        assert run.best_score == table[run.best] == np.nanmax(run.scores)
    assert np.array_equal(run.chains, maximize(objective, table.shape, batched=True, **options).chains)
    return run


@pytest.mark.parametrize("name", SEARCHERS)
def test_any_space_settings_and_scores(name):
    for seed in range(250):
        table, options = random_case(np.random.default_rng(seed), name)
        run = check_run(table, options)
        if seed < 30:
            assert (run.trials.status == "failed").equals(
                run.trials.score.isna() & (run.trials.status != "dropped")
            )
            assert run.distances.distance.notna().all()


@pytest.mark.parametrize("name", SEARCHERS)
@pytest.mark.parametrize("shape", [(10,) * 12, (1000,) * 4, (3,) * 200, (100_000,), (1,) * 50 + (400,)])
def test_huge_spaces(name, shape):
    run = maximize(lambda chains: chains.sum(axis=1), shape, searcher=name, batched=True, max_evals=150)
    assert len(np.unique(run.chains, axis=0)) == run.evaluations == 150
