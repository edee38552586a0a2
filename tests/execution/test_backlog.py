from itertools import cycle, product

from daphne.execution.backlog import Backlog, Recent
from daphne.execution.executor import Unit

BUNDLES = [[Unit(chain, 0)] for chain in product(range(5), range(10), range(10))]


def test_workers_part_a_long_backlog_where_chains_share_least():
    backlog, first, second = Backlog(BUNDLES), Recent(), Recent()
    taken = [backlog.take(worker)[0].chain for worker in (first, second, first, second)]
    assert taken == [(0, 0, 0), (3, 0, 0), (0, 0, 1), (3, 0, 1)]


def test_every_bundle_is_taken_once_though_a_worker_dies():
    backlog, workers = Backlog(BUNDLES), [Recent(), Recent(), Recent()]
    taken = [backlog.take(worker) for worker in workers]
    backlog.put_back(taken.pop(0))
    survivors = cycle(workers[1:])
    while backlog:
        taken.append(backlog.take(next(survivors)))
    assert sorted(taken) == BUNDLES
