"""Judges covariates by what they say about the target at the forecast's leads, and finds their delays."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from daphne.arrays import Floats
from daphne.panel import Context, Panel
from daphne.panel.rolling import or_else, series_mean, shifted

MAX_COVARIATES = 16
LEAST_COVARIATES = 4  # of too many, these are kept however weak
MAX_DELAYED, DELAYS_EACH = 6, 2
CHANCE_BAR, DELAY_BAR = 3.7, 5.0  # in standard errors of a correlation
LEAST_DELAYS, MAX_DELAYS = 28, 400  # how far back to look, beyond the gap
LEAST_UNEXPLAINED = 0.01
MAX_ROWS = 100_000
OUTLYING = 4.0  # standard deviations


@dataclass(frozen=True)
class Choice:
    columns: list[int]
    delays: list[tuple[int, int]]  # a column, and the periods by which the target follows it


def longest_delay(context: Context) -> int:
    return context.gap + min(max(context.horizon + context.season, LEAST_DELAYS), MAX_DELAYS)


def choose_covariates(train: Panel, role: Literal["past", "known"]) -> Choice:
    """The columns that vary; if they are too many, those that best foretell the target."""
    context, values = train.context, getattr(train, role)
    varying = [at for at, column in enumerate(values.T) if np.fmax.reduce(column) > np.fmin.reduce(column)]
    if not varying:
        return Choice([], [])
    # A past-only value is of use only if it comes before the origin.
    first = context.gap + 1 if role == "past" else 0
    delays = np.arange(first, longest_delay(context) + 1)
    target = _innovations(train, train.y)[-MAX_ROWS:]
    size = 1 << int(len(target) + delays[-1]).bit_length()
    spectrum, strength = np.fft.rfft(target, size), {}
    for at in varying:
        column = _innovations(train, values[:, at])[-MAX_ROWS:]
        products = np.fft.irfft(spectrum * np.fft.rfft(column, size).conj(), size)[delays]
        # Series that share a covariate and a shock agree by chance more often, which shows at every delay.
        error = max(
            np.sqrt(target @ target * (column @ column) / len(target)), 1.48 * np.median(np.abs(products))
        )
        # As a t statistic, since in few rows even a perfect correlation is few standard errors.
        scores = np.abs(products) / (error or 1)
        strength[at] = scores / np.sqrt(np.maximum(1 - scores**2 / len(target), LEAST_UNEXPLAINED))
    ranked = sorted(varying, key=lambda at: -strength[at].max())
    if len(ranked) > MAX_COVARIATES:
        telling = sum(strength[at].max() > CHANCE_BAR for at in ranked)
        ranked = ranked[: int(np.clip(telling, LEAST_COVARIATES, MAX_COVARIATES))]
    found = []
    for at in ranked:
        if getattr(context, role)[at].categories is None:
            best = np.argsort(-strength[at], kind="stable")[:DELAYS_EACH]
            # The nearest value is a feature in any case.
            found += [(at, int(delays[i])) for i in best if i and strength[at][i] > DELAY_BAR]
    return Choice(sorted(ranked), found[:MAX_DELAYED])


def _innovations(panel: Panel, values: Floats) -> Floats:
    """What a row's own past does not foretell, standardised by series; zero where that is unknown.

    Two series that merely drift or share a season correlate at every delay, and their innovations do not.
    """
    values = values - series_mean(panel, values)[panel.series]
    values = values / (np.sqrt(series_mean(panel, values**2)) + np.finfo(float).tiny)[panel.series]
    for back in sorted({1, panel.context.season}):
        before = shifted(panel, values, back)
        now, then = or_else(values, 0), or_else(before, 0)
        values = values - now @ then / (then @ then or 1) * before
    values = or_else(values, 0)
    # A rare flag is all outliers, so the spread is that of the rows where something happens.
    spread = np.sqrt((values**2).sum() / max((np.abs(values) > np.abs(values).mean()).sum(), 1))
    return values.clip(-OUTLYING * spread, OUTLYING * spread)
