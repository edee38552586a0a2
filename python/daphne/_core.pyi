from typing import Any, final

import numpy as np
from numpy.typing import NDArray

__version__: str

def trailing_statistic(
    statistic: str,
    values: NDArray[np.float64],
    offsets: NDArray[np.int64],
    starts: NDArray[np.int64],
    window: tuple[int, int],
    decay: float,
    at: NDArray[np.int64] | None,
) -> NDArray[np.float64]: ...
def held_values(
    values: NDArray[np.float64], groups: NDArray[np.int64], wavering: float, repeats: int
) -> NDArray[np.float64]: ...
def summarise_columns(table: NDArray[np.floating]) -> list[list[float]]: ...
def standardise_columns(
    table: NDArray[np.floating], used: list[int], scales: list[list[float]], out: NDArray[np.floating]
) -> None: ...
def grow_forest(
    columns: NDArray[np.float32],
    y: NDArray[np.float32],
    weight: NDArray[np.float32],
    trees: int,
    rate: float,
    leaves: int,
    min_weight: float,
    penalty: float,
    column_share: float,
    row_share: float,
    absolute: bool,
    seed: int,
) -> dict[str, NDArray[np.generic]]: ...
def train_perceptron(
    x: NDArray[np.float32],
    y: NDArray[np.float32],
    weight: NDArray[np.float32],
    initial: NDArray[np.float32],
    width: int,
    gated: list[int],
    order: NDArray[np.uint32],
    jitter: NDArray[np.float32],
    kept: NDArray[np.float32],
    rate: float,
    decay: float,
    absolute: bool,
    beyond: float,
) -> NDArray[np.float32]: ...
def perceptron_output(
    x: NDArray[np.float64], weights: NDArray[np.float64], width: int, gated: list[int], has_tails: bool
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def forest_sum(
    x: NDArray[np.float32],
    roots: NDArray[np.int32],
    feature: NDArray[np.int32],
    threshold: NDArray[np.float64],
    left: NDArray[np.int32],
    right: NDArray[np.int32],
    leaves: NDArray[np.float64],
) -> NDArray[np.float64]: ...
def colony_subsets(
    gains: list[float],
    *,
    ants: int,
    alpha: float,
    beta: float,
    evaporation: float,
    max_generations: int,
    patience: int,
    keep: int,
    seed: int,
) -> list[tuple[list[int], float]]: ...
def neighbour_means(
    stored: NDArray[np.float32],
    targets: NDArray[np.float64],
    weights: NDArray[np.float64],
    queries: NDArray[np.float32],
    k: int,
) -> NDArray[np.float64]: ...
def nearest_window_forecasts(
    values: NDArray[np.float64], histories: list[tuple[int, int]], window: int, k: int, steps: int
) -> NDArray[np.float64]: ...
def robust_line(
    time: NDArray[np.floating], y: NDArray[np.floating], weights: str
) -> tuple[float, float, float, NDArray[np.float64]]: ...
def local_polynomial(
    time: NDArray[np.floating], y: NDArray[np.floating], span: int, degree: int, tricube: bool, passes: int
) -> NDArray[np.float64]: ...
def one_sided_cycle(y: NDArray[np.floating], smoothness: float) -> NDArray[np.float64]: ...
def restore_one_sided(
    y: NDArray[np.floating], smoothness: float, origins: list[int], gap: int, forecasts: NDArray[np.floating]
) -> NDArray[np.float64]: ...
def train_marquardt(
    x: NDArray[np.floating],
    y: NDArray[np.floating],
    weight: NDArray[np.floating],
    start: NDArray[np.floating],
    held: int,
    damping: float,
    epochs: int,
    patience: int,
) -> tuple[NDArray[np.float64], int]: ...
def softmax_means(
    scores: NDArray[np.floating], offsets: NDArray[np.floating], y: NDArray[np.floating]
) -> NDArray[np.float64]: ...
def fit_mars(
    x: NDArray[np.floating],
    y: NDArray[np.floating],
    weight: NDArray[np.floating],
    max_terms: int,
    degree: int,
    penalty: float,
) -> tuple[list[tuple[int, int, float, int]], NDArray[np.float64]]: ...

@final
class Search:
    def __new__(cls, space: object, searcher: object, options: object) -> Search: ...
    def run(self, objective: object, batched: bool) -> None: ...
    def run_table(self, scores: NDArray[np.float64]) -> None: ...
    def ask(self) -> NDArray[np.int64]: ...
    def tell(
        self, chains: list[list[int]], scores: list[float] | None, stage: int | None, dropped: bool
    ) -> None: ...
    def hopeless(self, stage: int) -> NDArray[np.int64]: ...
    def trials(
        self,
    ) -> tuple[NDArray[np.integer], NDArray[np.float64], NDArray[np.uint8], NDArray[np.bool_]]: ...
    @property
    def best(self) -> tuple[list[int], float] | None: ...
    @property
    def evaluations(self) -> int: ...
    @property
    def memo_hits(self) -> int: ...
    @property
    def stopped(self) -> str | None: ...

def search_distances(
    space: object, chains: NDArray[np.uint32], scores: NDArray[np.float64]
) -> list[tuple[int, int, int, float, int]]: ...
def search_probes(space: object, chain: list[int]) -> NDArray[np.int64]: ...
def search_compare(
    space: object,
    searchers: list[object],
    options: object,
    scores: NDArray[np.float64],
    seconds: NDArray[np.float64],
    repeats: int,
) -> list[list[float]]: ...
def search_pscores(best: list[float], seconds: list[float]) -> list[float]: ...

@final
class LocalModel:
    @staticmethod
    def ets(
        periods: list[int], trend: str, season: str, error: str, combine: bool, bends: bool
    ) -> LocalModel: ...
    @staticmethod
    def theta(periods: list[int], classic: bool) -> LocalModel: ...
    @staticmethod
    def taylor(periods: list[int], leads: tuple[int, int], squared: bool) -> LocalModel: ...
    @staticmethod
    def decomposition(
        periods: list[int], leads: tuple[int, int], squared: bool, reverting: bool
    ) -> LocalModel: ...
    @staticmethod
    def arima(
        periods: list[int],
        order: tuple[int, int, int] | None,
        seasonal_order: tuple[int, int, int] | None,
        max_models: int,
        members: int,
    ) -> LocalModel: ...
    @staticmethod
    def croston(alpha: float, debiased: bool) -> LocalModel: ...
    @staticmethod
    def tsb(alpha: float, beta: float) -> LocalModel: ...
    @staticmethod
    def aggregated(every_level: bool) -> LocalModel: ...
    def fit(self, y: NDArray[np.float64], starts: list[int], stops: list[int]) -> NDArray[np.float64]: ...
    def forecast(
        self,
        y: NDArray[np.float64],
        starts: list[int],
        stops: list[int],
        fitted: NDArray[np.float64],
        reach: tuple[int, int],
    ) -> NDArray[np.float64]: ...

_AuditSettings = tuple[list[int], int, int, float, int, bool]

def learn_norms(
    values: NDArray[Any],
    excuses: NDArray[Any],
    starts: NDArray[Any],
    stops: NDArray[Any],
    given: _AuditSettings,
) -> NDArray[np.float64]: ...
def lasting_units(
    values: NDArray[Any], starts: NDArray[Any], stops: NDArray[Any], given: _AuditSettings
) -> NDArray[np.int64]: ...
def audit_series(
    values: NDArray[Any],
    excuses: NDArray[Any],
    starts: NDArray[Any],
    stops: NDArray[Any],
    anchors: NDArray[Any],
    norms: NDArray[Any],
    given: _AuditSettings,
) -> tuple[NDArray[np.uint8], NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]: ...
def latest_shifts(
    values: NDArray[Any],
    starts: NDArray[Any],
    stops: NDArray[Any],
    norms: NDArray[Any],
    reach: int,
    following: tuple[float, int, float],
    given: _AuditSettings,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
