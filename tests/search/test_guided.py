from itertools import combinations

import numpy as np
import pytest

from daphne.search import Guided, Search, Stop, maximize

SHAPE = (5, 4, 4, 3, 4, 8)


def landscape(seed):
    """Effects of methods, and weaker ones of pairs."""
    rng, table = np.random.default_rng(seed), np.zeros(SHAPE)
    for order, spread in ((1, 1.0), (2, 0.3)):
        for steps in combinations(range(len(SHAPE)), order):
            table += spread * rng.normal(
                size=[size if step in steps else 1 for step, size in enumerate(SHAPE)]
            )
    return table


def starts(seed):
    return np.random.default_rng(seed).integers(SHAPE, size=(8, len(SHAPE)))


def mean_regret(searcher, max_evals, spoil=lambda table: table):
    regrets = []
    for seed in range(30):
        table = spoil(landscape(seed))
        run = maximize(table, searcher=searcher, max_evals=max_evals, starts=starts(seed), batch_size=5)
        regrets.append(np.nanmax(table) - run.best_score)
    return np.mean(regrets)


@pytest.mark.parametrize(("max_evals", "share"), [(20, 0.85), (60, 0.4)])
def test_it_beats_the_others_on_small_budgets(max_evals, share):
    others = min(mean_regret(searcher, max_evals) for searcher in ("random", "ga"))
    assert mean_regret("guided", max_evals) < share * others


def test_it_learns_around_failures():
    def spoil(table):
        table[:2] = table[:, 1] = table[..., :3] = np.nan
        return table

    assert mean_regret("guided", 60, spoil) < 0.4 * mean_regret("random", 60, spoil)


def test_the_opening_covers_the_forecasters_and_favours_the_baseline():
    baseline = (2, 1, 3, 0, 1, 5)
    runs = (maximize(landscape(0), max_evals=8, baseline=baseline, seed=seed) for seed in range(20))
    openings = np.array([run.chains for run in runs])
    assert all(len(set(opening[:, -1])) == SHAPE[-1] for opening in openings)
    assert 0.45 < (openings == baseline)[..., :-1].mean() < 0.65


def test_a_baseline_that_always_fails_is_left_behind():
    def spoil(table):
        for step in range(len(SHAPE) - 1):
            table.swapaxes(0, step)[0] = np.nan
        return table

    assert mean_regret("guided", 60, spoil) < 0.5 * mean_regret("random", 60, spoil)


@pytest.mark.parametrize("shape", [(150,), (1, 150), (150, 1), (2,) * 8, (5, 1, 6, 7)])
@pytest.mark.parametrize("levels", [[0.0], [0.0, 1.0, np.nan], [-np.inf, 0.0, 1.0, np.inf], range(999)])
def test_detours_leave_no_chain_out(shape, levels):
    table = np.random.default_rng(0).choice(np.array(levels, dtype=float), size=shape)
    run = maximize(table, max_evals=1000)
    assert run.stopped == "exhausted"
    assert len(np.unique(run.chains, axis=0)) == len(run.chains) == table.size


def test_the_scores_units_do_not_matter():
    table = landscape(0)
    chains = maximize(table, max_evals=80).chains
    for factor in (2.0**-600, 2.0**600):
        assert np.array_equal(maximize(table * factor, max_evals=80).chains, chains)


def test_a_larger_budget_only_adds_trials():
    short, long = (maximize(landscape(0), max_evals=budget).chains for budget in (37, 90))
    assert np.array_equal(long[:37], short)


def test_it_solves_a_space_of_a_trillion_chains():
    effects = np.random.default_rng(0).normal(size=(12, 10))
    run = maximize(
        lambda chains: effects[range(12), chains].sum(axis=1), (10,) * 12, batched=True, max_evals=1500
    )
    assert run.best == tuple(effects.argmax(axis=1))


def test_it_leans_to_cheap_methods_and_paid_prefixes():
    def runs(costs):
        return [maximize(landscape(seed), max_evals=40, costs=costs).chains for seed in range(30)]

    def prefixes(chains):
        return len(np.unique(chains[:, :3], axis=0))

    free = runs(None)
    forecasters = np.array([0.5, 20] * 4)
    thrifty = runs([np.zeros(size) for size in SHAPE[:-1]] + [forecasters])
    assert forecasters[np.array(thrifty)[..., -1]].sum() < 0.85 * forecasters[np.array(free)[..., -1]].sum()
    sharing = runs([np.full(size, 20.0 if step == 2 else 0.2) for step, size in enumerate(SHAPE)])
    assert sum(map(prefixes, sharing)) < 0.9 * sum(map(prefixes, free))


def test_a_costly_winner_is_still_found():
    costs = [np.zeros(size) for size in SHAPE[:-1]] + [[0.5] * 7 + [20]]
    found = 0
    for seed in range(30):
        table = landscape(seed)
        table[..., 7] += 8
        found += maximize(table, max_evals=30, costs=costs, starts=starts(seed)).best[-1] == 7
    assert found >= 27


def race(seed, searcher="guided", calls=None):
    """A run whose early stages are harder than the whole, and noisy."""
    table = landscape(seed)
    noise = 0.5 * np.random.default_rng(seed).normal(size=SHAPE) - 3

    def objective(chains, stage):
        if calls is not None:
            calls.append((stage, len(chains)))
        return (table + noise * (2 - stage) / 2)[tuple(chains.T)]

    options = {"max_evals": 60, "starts": starts(seed), "stages": 3, "batch_size": 5}
    return table, maximize(objective, SHAPE, batched=True, searcher=searcher, **options)


def test_racing_drops_the_hopeless_and_spares_starts_and_runners_up():
    dropped_share = []
    for seed in range(20):
        table, run = race(seed)
        dropped = (run.trials.status == "dropped").to_numpy()
        assert not dropped[:8].any()
        assert not dropped[np.argsort(-table[tuple(run.chains.T)])[:3]].any()
        assert np.array_equal(np.isnan(run.scores), dropped)
        dropped_share.append(dropped.mean())
    assert np.mean(dropped_share) > 0.15


def test_dropped_chains_still_teach():
    regrets = [table.max() - run.best_score for table, run in map(race, range(30))]
    assert np.mean(regrets) < 0.4 * mean_regret("random", 60)


@pytest.mark.parametrize("searcher", [Guided(race=False), "ga", "daphne-aco", "random"])
def test_other_searchers_ask_for_the_last_stage_only(searcher):
    calls = []
    race(0, searcher, calls)
    assert {stage for stage, _ in calls} == {2}


def test_a_stop_between_stages_leaves_partial_trials():
    def objective(chains, stage):
        if stage == 1:
            raise Stop("time")
        return np.ones(len(chains))

    run = maximize(objective, SHAPE, batched=True, stages=2)
    assert run.trials.status.tolist() == ["partial"] * 4
    assert run.best is None


def test_racing_by_hand_spares_a_forecasters_best_chain():
    first = [(index, 0) for index in range(6)] + [(0, 1), (0, 2), (0, 3)]
    search = Search((7, 4), searcher="exhaustive", starts=first, stages=2)
    scores = np.array([10, 9, 8, 7, 6, 5, 3, 2, 1.0])
    search.tell(first, scores - 1, stage=0)
    search.tell(first, scores)
    search.ask()
    search.tell([(6, 0), (1, 1), (2, 1), (1, 3), (2, 3)], [4, 2.5, 1.5, 0.5, 5.5], stage=0)
    assert search.hopeless(0).tolist() == [[1, 3], [2, 1], [6, 0]]
