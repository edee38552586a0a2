"""The weights of an ensemble's members, and how they follow the errors made since the fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from daphne.arrays import Floats, Ints, finite_median
from daphne.panel import Panel
from daphne.panel.gates import Gate
from daphne.panel.rolling import rolling_mean
from daphne.serving.capacity import Capacity
from daphne.serving.counting import Counting

PARTS: dict[str, Any] = {"counting": Counting, "capacity": Capacity}

# Stored models depend on these.
CUSHION = 2.0  # usual errors, added to each recent error so that ordinary luck moves the weights little
LUCKY_VALUES = 3.0  # the cushion is doubled for a forecast that is judged on this many values
OLDER_WEIGHT = 0.75  # of each earlier forecast against the next
WELL_SEEN = 0.5  # of the rows looked back on, for the weights to move in full
STEEPNESS = 5.0  # a member that is far behind loses its weight faster than in proportion
# The level moves by this share of what the latest forecasts all missed by, beyond so many usual errors.
LEVEL_GAIN, LEVEL_FORECASTS, LEVEL_CUSHION = 0.9, 3, 4.0
LATEST_MISSES = 2.0  # it moves by no more than so many times the last value's, as a burst may be over


@dataclass(frozen=True)
class Blend:
    """`shares` weigh the members overall. Within a series they fall as its errors to the power `tilt`.

    They also fall, to about the power `agility`, as the errors of the forecasts that the members would have
    made `lookbacks` periods before the origin. Only origins from the end of training on count, as earlier
    ones would flatter the members that fit most closely.
    """

    shares: Floats
    tilt: float = 0.0
    by_series: Floats | None = None  # (training series, members)
    agility: float = 0.0
    lookbacks: tuple[int, ...] = ()
    usual_error: float = 0.0  # in validation, as a multiple of a series' scale
    gates: Sequence[Gate] = ()  # behind which the forecast is zero, and sure
    counting: Counting | None = None  # where the target is a running total
    capacity: Capacity | None = None

    def to_plain(self) -> dict[str, Any]:
        return vars(self) | {name: (part := getattr(self, name)) and part._asdict() for name in PARTS}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {name: plain[name] and kind(**plain[name]) for name, kind in PARTS.items()}
        return cls(**plain | parts)

    def weights(self, ids: np.ndarray) -> Floats:
        """Shape (len(ids), members). A new series gets the overall shares."""
        if self.by_series is None:
            return np.tile(self.shares, (len(ids), 1))
        return np.where((ids >= 0)[:, None], self.by_series[ids], self.shares)

    def mix(self, panel: Panel, origins: Ints, forecasts: Floats, scales: Floats) -> tuple[Floats, Floats]:
        """Weights of shape (members, origins), and a shift to add to each origin's weighted mean.

        `forecasts` has shape (members, origins, horizon), and a member with none yields its weight. An origin
        looks back only to others in `origins`. `scales` has the scale of each one's series, or NaN.
        """
        usable = np.isfinite(forecasts).all(axis=2)
        weights = np.where(usable, self.weights(panel.ids[panel.series[origins]]).T + 1e-300, 0)
        shift: Floats = np.zeros(len(origins))
        if self.lookbacks and len(origins):
            counts, sizes, biases = self._recent_errors(panel, origins, forecasts)
            least = (sizes.min(axis=0) * counts).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)
            usual = np.where(np.isnan(scales), least, self.usual_error * scales) + 1e-100
            behind = _behind(counts, sizes / usual[:, None])
            # Just after a gap, a few values at one time of day would decide.
            agility = (
                self.agility
                * np.minimum(_seen_lately(panel, origins, max(self.lookbacks)) / WELL_SEEN, 1) ** 2
            )
            weights = weights * np.exp(-agility * behind * (1 + STEEPNESS * behind)) + 1e-300 * usable
            bias = (weights[..., None] * biases).sum(axis=0) / weights.sum(axis=0)[:, None]
            # Members that count on from the last reading have already made up for what they missed.
            if not (self.counting and self.counting.is_summed):
                shift = _lasting_bias(counts, bias, usual)
        return weights / weights.sum(axis=0), shift

    def _recent_errors(self, panel: Panel, origins: Ints, forecasts: Floats) -> tuple[Floats, Floats, Floats]:
        """Per origin and lookback: the values seen since, and each member's error and bias on them."""
        context, order = panel.context, np.argsort(origins, kind="stable")
        targets = origins[:, None] + context.leads
        errors = np.where(panel.observed[targets], panel.y[targets], np.nan) - forecasts
        scored = np.asarray(np.isfinite(errors).all(axis=0))
        errors, power = np.where(scored, errors, 0), 2 if context.aim == "mean" else 1
        counts, sizes, biases = [], [], []
        for back in self.lookbacks:
            at = order[np.searchsorted(origins, origins - back, sorter=order)]
            found = (origins[at] == origins - back) & (panel.position[origins] >= back)
            seen = context.leads <= back
            counts.append(scored[:, seen].sum(axis=1)[at] * found)
            share = found / np.maximum(counts[-1], 1)
            sizes.append(((np.abs(errors[..., seen]) ** power).sum(axis=2)[:, at] * share) ** (1 / power))
            # The median, since a spike that has passed would make every forecast before it look low.
            medians = finite_median(np.where(scored, errors, np.nan)[..., : max(seen.sum(), 1)], axis=2)
            if len(last := np.flatnonzero(context.leads == back)):
                most = np.where(scored[:, last], LATEST_MISSES * errors[..., last], medians)
                medians = medians.clip(np.minimum(most, 0), np.maximum(most, 0))
            biases.append(np.where(counts[-1] > 0, medians[:, at, 0], 0))
        return np.stack(counts, -1), np.stack(sizes, -1), np.stack(biases, -1)


def _seen_lately(panel: Panel, origins: Ints, rows: int) -> Floats:
    return rolling_mean(panel, panel.observed * 1.0, rows, at=origins)


def _behind(counts: Floats, sizes: Floats) -> Floats:
    """The mean logarithm of each member's recent errors, less that of the best member's."""
    cushion = CUSHION * (1 + LUCKY_VALUES / np.maximum(counts, 1))
    trust = (counts > 0) * OLDER_WEIGHT ** np.arange(counts.shape[1])
    logs = (np.log(sizes + cushion) * trust).sum(axis=2) / (trust.sum(axis=1) + 1e-300)
    return logs - logs.min(axis=0)


def _lasting_bias(counts: Floats, bias: Floats, usual: Floats) -> Floats:
    bias, cushion = np.where(counts > 0, bias, 0)[:, :LEVEL_FORECASTS], LEVEL_CUSHION * usual
    above, below = bias.min(axis=1) - cushion, bias.max(axis=1) + cushion
    return LEVEL_GAIN * (np.maximum(above, 0) + np.minimum(below, 0))
