"""Warnings for bands that say more than the data can bear."""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.errors import warn
from daphne.panel import Panel
from daphne.panel.origins import last_origins
from daphne.panel.rolling import rolling_mean
from daphne.serving.distribution.bands import Bands
from daphne.serving.distribution.outlook import long_window
from daphne.serving.distribution.wanted import Wanted

NEAR_FLOOR = 0.1  # of the recent level
ABRUPT = 0.4  # of the level, lost in one step


def few_errors_notes(bands: Bands) -> list[str]:
    """The default bands are doubted once, in the notes, and not at every forecast."""
    return [_few_errors(bands, Wanted())] if _has_too_few(bands, Wanted()) else []


def warn_of_few_errors(bands: Bands, wanted: Wanted) -> None:
    if wanted.rarest < Wanted().rarest - 1e-9 and _has_too_few(bands, wanted):
        warn(_few_errors(bands, wanted))


def falling_to_zero(panel: Panel, yhat: Floats) -> Ints:
    """The series that have kept above zero lately, and whose forecasts from their ends sink to it."""
    origins, season = last_origins(panel), panel.context.season
    if (yhat[:, -1] > 0).all() and (yhat[:, -1] > NEAR_FLOOR * yhat[:, 0]).all():
        return np.zeros(0, dtype=np.int64)
    level = rolling_mean(panel, panel.y, max(season, 3), at=origins)
    zeros = rolling_mean(panel, (panel.y <= 0) * 1.0, long_window(panel.context), at=origins)
    earlier = rolling_mean(panel, panel.y, long_window(panel.context), at=origins)
    sinks = np.maximum(yhat[:, -1], yhat[:, -season:].mean(axis=1)) < NEAR_FLOOR * level
    # A trend nears the floor before it meets it, and a closure does not.
    steps = np.column_stack([level, yhat])
    sinks &= ~((steps[:, 1:] == 0) & (steps[:, :-1] > ABRUPT * level[:, None])).any(axis=1)
    return np.flatnonzero(
        sinks & (zeros < 1e-9) & (level < earlier) & (yhat.min(axis=1) < NEAR_FLOOR**2 * level)
    )


def _has_too_few(bands: Bands, wanted: Wanted) -> bool:
    """Not one of the errors seen would be expected outside the widest band."""
    return bands.errors is not None and 2 * wanted.rarest * bands.errors < 1 - 1e-9


def _few_errors(bands: Bands, wanted: Wanted) -> str:
    level = 100 - 200 * wanted.rarest
    return (
        f"The bands were calibrated on {bands.errors:,} errors, too few to check a {level:.10g}% band or "
        "quantiles as extreme, so those rest on an assumed shape. More history would settle them."
    )
