import subprocess
import sys

import numpy as np
import pytest

from daphne.errors import DataError
from daphne.search import SEARCHERS, Colony, DaphneColony, DaphneGenetic, Genetic, Guided, Stop, maximize

SHAPE = (6, 5, 4, 3)
TABLE = np.random.default_rng(0).random(SHAPE)
every_searcher = pytest.mark.parametrize("searcher", SEARCHERS)


def look_up(chains):
    return TABLE[tuple(chains.T)]


@every_searcher
def test_the_three_kinds_of_objective_give_one_run(searcher):
    options = {"searcher": searcher, "max_evals": 90, "seed": 3}
    array = maximize(TABLE, **options)
    assert array.trials.equals(maximize(TABLE.__getitem__, SHAPE, **options).trials)
    assert array.trials.equals(maximize(look_up, SHAPE, batched=True, **options).trials)
    assert array.trials.equals(maximize(np.asfortranarray(TABLE), **options).trials)
    assert array.best_score == TABLE[array.best] == array.trials.score.max()
    assert list(array.trials) == ["step_0", "step_1", "step_2", "step_3", "score", "status", "probe"]


@pytest.mark.parametrize("searcher", sorted(set(SEARCHERS) - {"exhaustive"}))
def test_another_seed_gives_another_run(searcher):
    first, second = (maximize(TABLE, searcher=searcher, max_evals=40, seed=seed) for seed in (0, 1))
    assert not np.array_equal(first.chains, second.chains)


def test_a_seed_gives_a_known_sequence():
    chains = maximize(lambda chain: 0, (100,) * 5, searcher="random", max_evals=1).chains
    assert chains.tolist() == [[32, 38, 35, 1, 49]]


@pytest.mark.parametrize(
    ("searcher", "shape", "memo_hits", "total"),
    [
        ("ga", (10,) * 7, 148_123, 1_088_145),
        ("daphne-ga", (10,) * 7, 201_288, 763_786),
        ("aco", (10,) * 7, 9_308, 1_236_632),
        ("daphne-aco", (10,) * 7, 30_639, 1_159_300),
        ("ga", (20,) * 13, 28_006, 5_097_212),
        ("daphne-ga", (20,) * 13, 20_247, 2_151_933),
        ("aco", (20,) * 13, 7_277, 4_830_255),
        ("daphne-aco", (20,) * 13, 7_406, 3_676_872),
    ],
)
def test_a_seed_gives_the_run_that_the_first_release_did(searcher, shape, memo_hits, total):
    """A journal resumes by proposing the same chains again. The larger shape misses every fast path."""
    weights = np.arange(1, len(shape) + 1)
    run = maximize(
        lambda chains: (chains @ weights) ** 2 % 1009,
        shape,
        batched=True,
        searcher=searcher,
        max_evals=40_000,
    )
    assert (run.memo_hits, run.chains.sum()) == (memo_hits, total)


@pytest.mark.parametrize("size", [256, 257])
def test_the_chains_hold_every_index(size):
    chains = maximize(np.zeros(size), searcher="exhaustive").chains
    assert chains.dtype == np.int64
    assert chains.tolist() == [[index] for index in range(size)]


@every_searcher
def test_starts_come_first_and_count(searcher):
    starts = [(5, 4, 3, 2), (1, 1, 1, 1), (5, 4, 3, 2), (2, 0, 0, 1)]
    run = maximize(TABLE, searcher=searcher, starts=starts, max_evals=10)
    assert run.chains[:3].tolist() == [[5, 4, 3, 2], [1, 1, 1, 1], [2, 0, 0, 1]]
    assert run.evaluations == 10
    assert maximize(TABLE, searcher=searcher, starts=starts, max_evals=2).evaluations == 2


@every_searcher
@pytest.mark.parametrize(("error", "reason"), [(Stop("time"), "time"), (KeyboardInterrupt(), "interrupted")])
def test_stopping_keeps_the_trials_of_a_half_done_batch(searcher, error, reason):
    seen = []

    def objective(chain):
        if len(seen) == 27:
            raise error
        seen.append(chain)
        return TABLE[chain]

    run = maximize(objective, SHAPE, searcher=searcher, max_evals=100)
    assert (run.stopped, run.evaluations) == (reason, 27)
    assert run.best == max(seen, key=TABLE.__getitem__)
    assert [tuple(chain) for chain in run.chains] == seen


def test_a_stop_before_any_score_leaves_an_empty_run():
    def objective(chains):
        raise Stop("no time")

    run = maximize(objective, SHAPE, batched=True)
    assert run.best is None
    assert np.isnan(run.best_score)
    assert run.trials.empty
    assert run.distances.empty


@pytest.mark.parametrize("batched", [False, True])
def test_the_objectives_own_exception_propagates(batched):
    error = ZeroDivisionError("mine")

    def objective(chains):
        raise error

    with pytest.raises(ZeroDivisionError) as caught:
        maximize(objective, SHAPE, batched=batched)
    assert caught.value is error


def test_an_objective_may_keep_or_change_its_array():
    def objective(chains):
        scores = look_up(chains).tolist()
        chains[:] = 99
        return scores

    assert maximize(objective, SHAPE, batched=True).trials.equals(maximize(TABLE).trials)


def test_without_a_budget_each_searcher_has_its_own_end():
    assert maximize(TABLE, searcher="exhaustive").stopped == "exhausted"
    for searcher in ("guided", "random"):
        run = maximize(TABLE, searcher=searcher)
        assert (run.stopped, run.evaluations) == ("max_evals", 300)
    for kind in (Colony, DaphneColony, Genetic, DaphneGenetic):
        assert maximize(np.ones((9,) * 5), searcher=kind()).stopped == "converged"
        assert maximize(TABLE, searcher=kind(max_iterations=2)).stopped == "max_iterations"


def test_exhaustive_goes_in_order_and_skips_ignored_steps():
    run = maximize(
        np.ones((2, 3, 2)), searcher="exhaustive", baseline=(1, 1, 0), ignores=[(0, 1), (1,)], batch_size=2
    )
    assert run.chains.tolist() == [[0, 1, 1], [1, 1, 0], [1, 1, 1]]
    huge = maximize(sum, (1000,) * 5 + (2,), searcher="exhaustive", ignores=[range(5), range(4)])
    assert (huge.evaluations, huge.stopped) == (1001, "exhausted")


@pytest.mark.parametrize("searcher", ["guided", "random", "exhaustive"])
@pytest.mark.parametrize("size", [1, 5, 40])
def test_batches_have_the_size_asked_for(searcher, size):
    sizes = []

    def objective(chains):
        sizes.append(len(chains))
        return look_up(chains)

    maximize(objective, SHAPE, searcher=searcher, batched=True, batch_size=size, max_evals=3 * size + 1)
    assert sizes == [size, size, size, 1]


def test_importing_and_searching_need_no_pandas():
    code = "import sys, daphne.search as s; s.maximize([1, 2]); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shape": None}, "needs shape"),
        ({"shape": ()}, "shape needs 1 to"),
        ({"shape": (3, 0)}, "each step of shape"),
        ({"shape": (3, -1)}, "negative"),
        ({"shape": (2.5, 2)}, "whole numbers"),
        ({"shape": 4}, "sequence"),
        ({"searcher": "tpe"}, "searcher must be one of"),
        ({"searcher": Guided}, "searcher must be one of"),
        ({"max_evals": 0}, "max_evals"),
        ({"max_evals": 2.5}, "max_evals"),
        ({"seed": -1}, "seed"),
        ({"batch_size": 0}, "batch_size"),
        ({"stages": 2}, "batched=True"),
        ({"baseline": (0, 3)}, "baseline"),
        ({"baseline": (0,)}, "baseline"),
        ({"starts": [(0, 0, 0)]}, "start"),
        ({"starts": (0, 0)}, "starts"),
        ({"varied": [2]}, "varied"),
        ({"costs": [[1, 1, 1]]}, "costs"),
        ({"costs": [[1, 1, 1], [1, -1, 1]]}, "costs"),
        ({"costs": [1, 2]}, "costs"),
        ({"ignores": [[0]]}, "ignores"),
        ({"ignores": [[1], [], []]}, "ignores"),
        ({"objective": "best"}, "not callable"),
        ({"objective": None}, "callable or an array"),
        ({"objective": np.ones((3, 4))}, "the array of scores has"),
        ({"objective": lambda chain: None}, "must return a number"),
        ({"objective": lambda chains: [1.0], "batched": True}, "must return 4 scores"),
        ({"objective": lambda chains: "good", "batched": True}, "must return 4 scores"),
        ({"searcher": "exhaustive", "shape": (1000,) * 4}, "needs max_evals"),
        ({"searcher": "aco", "shape": (100_000,) * 2}, "use the guided searcher"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(DataError, match=message):
        maximize(**{"objective": sum, "shape": (3, 3), **arguments})


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (Colony, "ants", 0),
        (Colony, "rho", 0),
        (Colony, "alpha", float("nan")),
        (Colony, "tolerance", -1),
        (DaphneColony, "beta", -1),
        (Genetic, "population", 1),
        (Genetic, "population", "many"),
        (Genetic, "crossover", "triple"),
        (Genetic, "selection", "best"),
        (Genetic, "mutation_rate", 2),
        (Genetic, "tournament_size", 0),
        (Genetic, "max_iterations", 0),
        (DaphneGenetic, "method", 4),
        (Guided, "exploration", -1),
        (Guided, "thrift", float("inf")),
    ],
)
def test_bad_settings_are_refused_at_once(kind, name, value):
    with pytest.raises(DataError, match=name):
        kind(**{name: value})
