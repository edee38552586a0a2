"""What a chain forecasts: a point and, where its forecaster has them, quantiles or sample paths."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from daphne.arrays import Floats

TAILS = (0.1, 0.9)


@dataclass(frozen=True)
class Forecast:
    point: Floats  # (origins, horizon)
    probabilities: tuple[float, ...] = ()
    quantiles: Floats | None = None  # (probabilities, origins, horizon)
    paths: Floats | None = None  # (paths, origins, horizon)

    @classmethod
    def joined(cls, parts: Sequence[Forecast]) -> Forecast:
        """The origins of all `parts`, in order, with the arrays that all of them have."""
        shared = set.intersection(*(set(part.arrays()) for part in parts))
        arrays = {name: np.concatenate([getattr(part, name) for part in parts], axis=-2) for name in shared}
        return cls(probabilities=parts[0].probabilities if "quantiles" in shared else (), **arrays)

    def arrays(self) -> dict[str, Floats]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def spread(self) -> Floats | None:
        """Shape (origins, horizon, 2): from the point down to the first of `TAILS`, and up to the other."""
        if self.paths is not None and self.quantiles is None:
            low, high = np.quantile(self.paths, TAILS, axis=0)
            return np.stack([self.point - low, high - self.point], axis=-1).clip(0)
        if self.quantiles is None:
            return None
        # The nearest quantile on each side stands in, stretched as a normal distribution's would be.
        scores, sides = np.array([NormalDist().inv_cdf(each) for each in self.probabilities]), []
        for wanted in map(NormalDist().inv_cdf, TAILS):
            at = np.where(scores == 0, np.inf, np.abs(scores - wanted)).argmin()
            sides.append((self.quantiles[at] - self.point) * abs(wanted) / (scores[at] or np.nan))
        return np.stack(sides, axis=-1).clip(0)

    def map(self, function: Callable[[Floats], Floats]) -> Forecast:
        """Apply `function` to the point, and to each quantile and each path."""
        spread = {
            name: np.array([function(layer) for layer in layers])
            for name, layers in (("quantiles", self.quantiles), ("paths", self.paths))
            if layers is not None
        }
        return replace(self, point=function(self.point), **spread)  # type: ignore[arg-type]
