"""Stand-ins for the gaps in a seasonal series, so that no level or spread is measured on part of a cycle.

After an outage that ends at night, the mean of the last day would be that of a few dark hours.
"""

from typing import NamedTuple

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.panel import Context, Panel
from daphne.panel.cycles import last_shapes, phase
from daphne.panel.origins import cut_before
from daphne.panel.rolling import latest_finite, or_else, rolling_last, rolling_mean, series_mean, shifted

CYCLES = 4  # whose mean is the profile
HELD_ROWS = 700  # or those cycles, for which a gap keeps the profile and the departure from before it
LEARNED_CYCLES = 16  # at the end of training
MOST_MISS = 0.85  # of a flat line's; under a weaker season, the real values tell more than stand-ins


class Bridge(NamedTuple):
    cycle: int
    floor: float
    ids: Ints
    is_seasonal: Bools
    persistence: Floats  # (series, 2) the share of a lasting and of a fresh departure left a period later
    shapes: Floats  # (series, cycle) at the end of training, for a gap that outlasts the profile

    @classmethod
    def learn(cls, train: Panel) -> "Bridge | None":
        if not (cycles := _cycles(train.context)):
            return None
        panel = cut_before(train, train.offsets[1:] - 1, LEARNED_CYCLES * cycles[-1])[0]
        misses = np.array([_relative_miss(panel, cycle) for cycle in cycles])
        best = int(np.argmin(np.fmin(misses, 1).mean(axis=1)))
        if not (is_seasonal := misses[best] < MOST_MISS).any():
            return None
        lasting, fresh = _departures(panel, cycles[best])
        rates = np.column_stack(
            [_persistence(panel, lasting, train.context.season), _persistence(panel, fresh, 1)]
        )
        floor = -np.inf if (train.y < 0).any() else 0.0
        return cls(cycles[best], floor, panel.ids, is_seasonal, rates, last_shapes(panel, cycles[best]))

    def filled(self, panel: Panel, origins: Ints) -> Panel:
        """Each gap before the `origins` holds the profile, plus what is left of the last departure."""
        last = np.full(len(panel.ids), -1)
        np.maximum.at(last, panel.series[origins], origins)
        last[panel.per_series(self.ids, self.is_seasonal * 1.0) == 0] = -1
        gaps = np.flatnonzero(np.isnan(panel.y))
        if not len(gaps := gaps[gaps <= last[panel.series[gaps]]]):
            return panel
        profile, departures = _profile(panel, self.cycle), _departures(panel, self.cycle)
        before = latest_finite(departures[0])[gaps]
        age, held = gaps - before, self.cycle * _held_cycles(self.cycle)
        rates = panel.per_series(self.ids, self.persistence)
        rates = or_else(rates, np.median(self.persistence, axis=0))[panel.series[gaps]].T
        left = sum(rate**age * each[before] for rate, each in zip(rates, departures, strict=True))
        left = np.where(age <= np.minimum(panel.position[gaps], held), left, 0)
        trained = panel.per_series(self.ids, self.shapes)[panel.series[gaps], phase(panel, gaps, self.cycle)]
        # Early in a series the profile is missing for want of a past, and the level may be quite another.
        trained[panel.position[gaps] < held] = np.nan
        y = panel.y.copy()
        y[gaps] = or_else(profile[gaps] + left, trained).clip(self.floor)
        return panel.replace(y=y)


def bridge_memory(context: Context) -> int:
    return context.season + max(
        (each * (CYCLES + _held_cycles(each)) for each in _cycles(context)), default=0
    )


def _held_cycles(cycle: int) -> int:
    return max(CYCLES, HELD_ROWS // cycle)


def _cycles(context: Context) -> list[int]:
    """The seasons that hold the shortest a whole number of times, such as the day and the week of hours."""
    return [each for each in context.seasons if each % context.season == 0]


def _profile(panel: Panel, cycle: int) -> Floats:
    """For each row, the mean at its point of the cycle, as it stood at the last value there."""
    means = np.where(np.isnan(panel.y), np.nan, rolling_mean(panel, panel.y, CYCLES, cycle))
    return shifted(panel, rolling_last(panel, means, _held_cycles(cycle), cycle), cycle)


def _departures(panel: Panel, cycle: int) -> tuple[Floats, Floats]:
    """Each value's departure from the mean of the cycles before, as its mean over a season and the rest."""
    whole = panel.y - shifted(panel, rolling_mean(panel, panel.y, CYCLES, cycle), cycle)
    lasting = np.where(np.isnan(whole), np.nan, rolling_mean(panel, whole, panel.context.season))
    return lasting, whole - lasting


def _relative_miss(panel: Panel, cycle: int) -> Floats:
    """How far each series strays from its profile, over how far from a flat line."""
    fresh = _departures(panel, cycle)[1]
    swing = np.where(np.isnan(fresh), np.nan, panel.y - rolling_mean(panel, panel.y, panel.context.season))
    flat = series_mean(panel, np.abs(swing))
    return series_mean(panel, np.abs(fresh)) / np.where(flat > 0, flat, np.nan)


def _persistence(panel: Panel, values: Floats, lag: int) -> Floats:
    """From each series' correlation at `lag`. It is taken about zero, so that a steady trend persists."""
    earlier = shifted(panel, values, lag)
    shared, whole = (series_mean(panel, each) for each in (values * earlier, (values**2 + earlier**2) / 2))
    return or_else(shared / np.where(whole > 0, whole, np.nan), 0).clip(0, 1) ** (1 / lag)
