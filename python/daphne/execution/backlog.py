"""Which waiting bundle an idle worker takes next."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq

from daphne.execution.executor import Unit

LOOKAHEAD = 6
REMEMBERED_PREFIXES = 256
# This many bundles are in the order of their prefixes, and far more than the workers.
LONG_BACKLOG = 256

Bundles = deque[Sequence[Unit]]


class Recent:
    """The prefixes that a worker ran lately, and so has probably cached."""

    def __init__(self) -> None:
        self._new: set[tuple[int, ...]] = set()
        self._old: set[tuple[int, ...]] = set()

    def add(self, unit: Unit) -> None:
        if len(self._new) > REMEMBERED_PREFIXES:
            self._old, self._new = self._new, set()
        path = (unit.fold, *unit.chain)
        while path and path not in self._new:
            self._new.add(path)
            path = path[:-1]

    def shared(self, unit: Unit, least: int = 0) -> int:
        """How much of the unit's fold and chain is familiar, or `least` if that is more."""
        path = (unit.fold, *unit.chain)
        while least < len(path) and ((prefix := path[: least + 1]) in self._new or prefix in self._old):
            least += 1
        return least


class Backlog:
    """Bundles in their given order, which a worker may jump a little to reuse its cache.

    A long backlog is dealt out in stretches instead. Its neighbouring prefixes often give equal training
    rows, which are fitted once only if one worker has them all.
    """

    def __init__(self, bundles: Iterable[Sequence[Unit]] = ()) -> None:
        self._bundles = deque(bundle for bundle in bundles if bundle)
        self._is_long = len(self._bundles) >= LONG_BACKLOG
        self._stretches: dict[Recent, Bundles] = {}
        self._passed_over = 0

    def __bool__(self) -> bool:
        return bool(self._bundles) or any(self._stretches.values())

    def put_back(self, bundle: Sequence[Unit]) -> None:
        if bundle:
            self._bundles.appendleft(bundle)

    def take(self, recent: Recent) -> Sequence[Unit]:
        if self._is_long:
            return self._stretch_of(recent).popleft()
        best = most = 0
        # The first bundle is the costliest, so it must not wait until the end.
        if self._passed_over < LOOKAHEAD:
            for index in range(min(LOOKAHEAD, len(self._bundles))):
                if (shared := recent.shared(self._bundles[index][0], most)) > most:
                    best, most = index, shared
        self._passed_over = self._passed_over + 1 if best else 0
        bundle = self._bundles[best]
        del self._bundles[best]
        recent.add(bundle[0])
        recent.add(bundle[-1])
        return bundle

    def _stretch_of(self, worker: Recent) -> Bundles:
        """Its own, with whatever nobody has; or else the later part of the longest."""
        own = self._stretches.setdefault(worker, deque())
        own.extendleft(reversed(self._bundles))
        self._bundles.clear()
        if not own:
            longest = max(self._stretches.values(), key=len)
            own.extendleft(longest.pop() for _ in range(len(longest) - _seam(list(longest))))
        return own


def _seam(bundles: Sequence[Sequence[Unit]]) -> int:
    """The place near the middle where the chains on either side have least in common."""

    def badness(place: int) -> tuple[int, int]:
        before, after = bundles[place - 1][-1].chain, bundles[place][0].chain
        return sum(takewhile(bool, map(eq, before, after))), abs(2 * place - len(bundles))

    return min(range(len(bundles) // 3 + 1, 2 * len(bundles) // 3 + 1), key=badness, default=0)
