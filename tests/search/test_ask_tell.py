import numpy as np
import pytest

from daphne.errors import DataError
from daphne.search import SEARCHERS, Guided, Search, maximize

SHAPE = (6, 5, 4, 3)
TABLE = np.random.default_rng(0).random(SHAPE).round(2)


@pytest.mark.parametrize("name", SEARCHERS)
def test_telling_one_by_one_in_any_order_equals_maximize(name):
    search = SEARCHERS[name]().start(SHAPE, max_evals=100, seed=5)
    while len(chains := search.ask()):
        assert search.result().stopped is None
        search.tell(chains[-1:], [TABLE[tuple(chains[-1])]])
    by_hand, driven = search.result(), maximize(TABLE, searcher=name, max_evals=100, seed=5)
    assert by_hand.trials.equals(driven.trials)
    assert (by_hand.best, by_hand.stopped, by_hand.memo_hits) == (driven.best, "max_evals", driven.memo_hits)


@pytest.mark.parametrize("name", SEARCHERS)
def test_partial_dropped_and_failed_trials(name):
    search = Search(SHAPE, searcher=name, stages=3, max_evals=60)
    chains = search.ask()
    search.tell(chains[:3], [0.9, 0.8, np.nan], stage=0)
    assert search.result().trials.status.tolist() == ["partial", "partial", "failed"]
    assert search.ask().tolist() == np.delete(chains, 2, axis=0).tolist()
    search.tell(chains[:1], dropped=True)
    search.tell(chains[1:2], [0.7], stage=1, dropped=True)
    while len(chains := search.ask()):
        search.tell(chains, np.full(len(chains), 0.1))
    run = search.result()
    assert run.trials.status[:4].tolist() == ["dropped", "dropped", "failed", "complete"]
    assert run.trials.score[:3].isna().all()
    assert (run.best_score, run.evaluations) == (0.1, 60)


def test_a_refused_tell_records_nothing():
    search = Guided().start((50, 50), starts=[(0, 0), (1, 1)])
    for chains, options, message in [
        ([(0, 0), (7, 7)], {"scores": [1, 2]}, "not waiting"),
        ([(0, 0), (0, 50)], {"scores": [1, 2]}, "does not fit"),
        ([(0, 0), (0, 0)], {"scores": [1, 2]}, "twice"),
        ([(0, 0), (1, 1)], {"scores": [1]}, "one score for each"),
        ([(0, 0)], {}, "one score for each"),
        ([(0, 0)], {"scores": [1], "stage": 1}, "stage"),
    ]:
        with pytest.raises(DataError, match=message):
            search.tell(chains, **options)
    assert search.result().evaluations == 0
    search.tell([(0, 0)], [1])
    with pytest.raises(DataError, match="not waiting"):
        search.tell([(0, 0)], [2])
