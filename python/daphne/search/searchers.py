"""The searchers and their settings. They hold no state, so one object serves any number of runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from daphne import _core
from daphne.errors import DataError
from daphne.search.arguments import Indices, Layout, Options

if TYPE_CHECKING:
    from daphne.search.driver import Search


@dataclass(frozen=True, kw_only=True)
class Searcher:
    """Base of the searchers."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        # The extension knows each setting's range: let it refuse a bad one now, not in mid-run.
        _core.Search(Layout([1], None, None, None), self, Options())

    def start(self, shape: Indices, **options: Any) -> Search:
        """Begin a run to drive by hand. It takes the options of `Search`."""
        from daphne.search.driver import Search

        return Search(shape, searcher=self, **options)


@dataclass(frozen=True, kw_only=True)
class Guided(Searcher):
    """Learns what methods and their combinations are worth from every trial, with no probes.

    `exploration` weighs doubt against expected score, and `thrift` weighs declared cost; 0 turns either
    off. With `race`, hopeless chains are dropped after an early stage.
    """

    name: ClassVar[str] = "guided"
    exploration: float = 1.0
    thrift: float = 1.0
    race: bool = True


@dataclass(frozen=True, kw_only=True)
class Random(Searcher):
    """Draws unseen chains at random."""

    name: ClassVar[str] = "random"


@dataclass(frozen=True, kw_only=True)
class Exhaustive(Searcher):
    """Evaluates every chain, in lexicographic order."""

    name: ClassVar[str] = "exhaustive"


@dataclass(frozen=True, kw_only=True)
class _Iterative(Searcher):
    """The paper's two stopping rules."""

    max_iterations: int = 100
    tolerance: float = 1e-3


@dataclass(frozen=True, kw_only=True)
class Colony(_Iterative):
    """The traditional ant colony. `alpha` weighs the trails, and a share `rho` of them evaporates."""

    name: ClassVar[str] = "aco"
    ants: int = 20
    alpha: float = 0.5
    rho: float = 0.5


@dataclass(frozen=True, kw_only=True)
class DaphneColony(Colony):
    """The ant colony that also sees distances, weighed by `beta`. `survey` adds the paper's phase 2."""

    name: ClassVar[str] = "daphne-aco"
    beta: float = 7.5
    survey: bool = False


@dataclass(frozen=True, kw_only=True)
class _Evolving(_Iterative):
    population: int = 20
    crossover_rate: float = 0.5
    mutation_rate: float = 0.1
    selection: Literal["tournament", "roulette", "rank"] = "tournament"
    tournament_size: int = 8


@dataclass(frozen=True, kw_only=True)
class Genetic(_Evolving):
    """The traditional genetic search, with uniform mutation and one elite."""

    name: ClassVar[str] = "ga"
    crossover: Literal["uniform", "double-point"] = "uniform"


@dataclass(frozen=True, kw_only=True)
class DaphneGenetic(_Evolving):
    """The genetic search with Daphne Uniform Crossover `method`. `survey` adds the paper's phase 2."""

    name: ClassVar[str] = "daphne-ga"
    method: Literal[1, 2, 3] = 3
    survey: bool = False


SEARCHERS: dict[str, type[Searcher]] = {
    kind.name: kind for kind in (Guided, DaphneColony, DaphneGenetic, Colony, Genetic, Random, Exhaustive)
}


def resolve(searcher: str | Searcher) -> Searcher:
    if isinstance(searcher, Searcher):
        return searcher
    if isinstance(searcher, str) and searcher in SEARCHERS:
        return SEARCHERS[searcher]()
    raise DataError(
        f"searcher must be one of {', '.join(SEARCHERS)}, or an object such as daphne.search.Guided(); "
        f"got {searcher!r}"
    )
