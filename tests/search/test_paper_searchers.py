import numpy as np
import pytest

from daphne.errors import DataError
from daphne.search import DaphneColony, DaphneGenetic, Genetic, compare, distances, maximize, probes

SHAPE = (12, 10, 7, 5, 4, 6)


def additive(shape, seed=0):
    rng = np.random.default_rng(seed)
    table = sum(np.meshgrid(*(rng.random(size) for size in shape), indexing="ij", sparse=True))
    return table / table.max()


TABLE = additive(SHAPE)


def edges(frame):
    return {tuple(row[:3]): (pytest.approx(row[3]), row[4]) for row in frame.itertuples(index=False)}


def test_the_papers_worked_distances():
    scores = {(1, 0): 0.90, (2, 0): 0.91, (1, 1): 0.93, (1, 2): 0.92, (2, 1): 0.85, (2, 2): 0.91}
    assert edges(distances((3, 3), scores, list(scores.values()))) == {
        (0, -1, 1): (0, 1),
        (0, -1, 2): (0.01, 1),
        (1, 1, 0): (0, 1),
        (1, 1, 1): (0.03, 1),
        (1, 1, 2): (0.02, 1),
        (1, 2, 0): (0, 1),
        (1, 2, 1): (-0.06, 1),
        (1, 2, 2): (0, 1),
    }


def test_an_edge_averages_its_prefixes_and_skips_failures():
    chains = [(0, 1, 0), (0, 1, 1), (1, 1, 0), (1, 1, 1), (2, 1, 0), (2, 1, 1), (1, 1, 1)]
    found = edges(distances((3, 2, 2), chains, [0.5, 0.6, 0.2, 0.5, np.nan, 0.9, 0.5]))
    assert found[2, 1, 1] == (0.2, 2)


def test_probes_fill_a_path():
    chain, baseline = (3, 1, 0, 2, 0, 5), (1, 1, 1, 0, 0, 2)
    path = probes(chain, baseline)
    assert path == [baseline, (3, 1, 1, 0, 0, 2), (3, 1, 0, 0, 0, 2), (3, 1, 0, 2, 0, 2), chain]
    found = distances(SHAPE, path, [0.1, 0.2, 0.4, 0.3, 0.8], baseline).set_index(["step", "from", "to"])
    along = [found.distance[step, chain[step - 1] if step else -1, chain[step]] for step in range(6)]
    assert along == pytest.approx([0.1, 0, 0.2, -0.1, 0, 0.5])
    assert probes((2, 1, 1), ignores=[[0], [], []]) == [(0, 0, 0), (0, 1, 0), (2, 1, 1)]


def test_bad_trials_are_refused():
    for chains, scores in [([(0, 3)], [1]), ([(0,)], [1]), ([(0, 0)], [1, 2]), (np.array([[0, -1]]), [1])]:
        with pytest.raises(DataError, match="chain"):
            distances((3, 3), chains, scores)


@pytest.mark.parametrize("searcher", ["guided", "random", "ga", "daphne-aco"])
def test_an_array_gives_the_winning_path_for_free(searcher):
    run = maximize(TABLE, searcher=searcher, max_evals=30)
    assert run.evaluations == len(run.trials) == 30
    assert set(zip(range(6), (-1, *run.best), run.best, strict=False)) <= set(edges(run.distances))


@pytest.mark.parametrize("searcher", ["daphne-aco", "daphne-ga"])
def test_daphne_searchers_probe_every_prefix(searcher):
    run = maximize(TABLE, searcher=searcher)
    seen = {tuple(chain) for chain in run.chains.tolist()}
    assert all(set(probes(chain)) <= seen for chain in seen)
    assert run.trials.probe.any()
    assert not run.chains[run.trials.probe, -1].any()
    assert run.memo_hits > 0


@pytest.mark.parametrize("searcher", ["aco", "ga", "guided"])
def test_other_searchers_make_no_probes(searcher):
    assert not maximize(TABLE, searcher=searcher).trials.probe.any()


def test_the_first_daphne_population_varies_only_fill_and_forecaster():
    first = maximize(TABLE, searcher="daphne-ga", max_evals=20).chains
    assert not first[:, [0, 2, 3, 4]].any()
    assert set(first[:, 5]) == set(range(6))
    other = maximize(TABLE, searcher="daphne-ga", max_evals=20, varied=[0, 2], baseline=(1,) * 6).chains
    assert (other[:, [1, 3, 4, 5]] == 1).all()


def test_phases_1_and_2():
    opening = DaphneColony().start(SHAPE).ask()
    assert opening.tolist() == [[0, 0, 0, 0, 0, forecaster] for forecaster in range(6)]
    for kind in (DaphneColony, DaphneGenetic):
        survey = kind(survey=True).start(SHAPE).ask()
        assert len(survey) == 6 * (1 + 11 + 9 + 6 + 4 + 3)
        assert (np.count_nonzero(survey[:, :5], axis=1) <= 1).all()


def test_starts_breed():
    needle = (11, 9, 6, 4, 3, 5)
    run = maximize(lambda chain: chain == needle, SHAPE, searcher="ga", starts=[needle], max_evals=60)
    assert (run.chains[20:] == needle).mean() > 0.35  # Chance alone gives 0.16.


@pytest.mark.parametrize(
    "searcher",
    [
        "aco",
        "daphne-aco",
        *(DaphneGenetic(method=method) for method in (1, 2, 3)),
        *(
            Genetic(crossover=crossover, selection=selection)
            for crossover in ("uniform", "double-point")
            for selection in ("tournament", "rank", "roulette")
        ),
    ],
)
def test_each_beats_random_search(searcher):
    def mean_best(searcher):
        runs = (maximize(TABLE, searcher=searcher, max_evals=600, seed=seed) for seed in range(60))
        return np.mean([run.best_score for run in runs])

    assert mean_best(searcher) > mean_best("random")


def test_the_study_covers_the_grid_and_charges_what_was_evaluated():
    scores = np.random.default_rng(0).random((5, 4, 4, 3, 3, 4))
    scores[1, 2] = np.nan
    study = compare(scores, np.full(scores.shape, 0.25), repeats=2)
    assert study.groupby("family").size().to_dict() == {"colony": 54, "genetic": 225}
    assert set(study.model) == {
        *(prefix + suffix for prefix in ("D", "U", "D-U") for suffix in ("DO", "RA", "RO")),
        "Traditional ACO",
        "Daphne ACO",
    }
    assert not study.iloc[:, :10].duplicated().any()
    assert study.seconds.to_numpy() == pytest.approx(0.25 * study.evaluations.to_numpy())
    assert study.best.between(0.7, 1).all()

    def pscore(rows):
        columns = (1 - rows.best, rows.seconds)
        return sum((column - column.min()) / (column.max() - column.min()) / 2 for column in columns).tolist()

    assert study.pscore.tolist() == pytest.approx(pscore(study))
    assert study.pscore.is_monotonic_increasing
    for _, family in study.groupby("family"):
        assert family.family_pscore.tolist() == pytest.approx(pscore(family))
    assert study.equals(compare(scores, np.full(scores.shape, 0.25), repeats=2))


@pytest.mark.parametrize(
    ("scores", "costs", "message"),
    [([[0.5, 2]], [[1, 1]], "scores"), ([[0.5, 1]], [1, 1], "shape"), ([[0.5, 1]], [[1, np.nan]], "costs")],
)
def test_the_study_refuses_bad_tables(scores, costs, message):
    with pytest.raises(DataError, match=message):
        compare(scores, costs)
