"""Decides how far the members' own bands are believed."""

import numpy as np

from daphne.arrays import Floats
from daphne.methods.forecast import TAILS
from daphne.panel.origins import rows_past_last_origin
from daphne.serving.distribution.marginals import SIDES, on_side
from daphne.serving.distribution.outlook import Outlook
from daphne.serving.distribution.own_bands import MOST_APART, OwnBands

SHARE = 0.75
# It is halved for series of so many rows, and for so many stretches of history that do not overlap.
HALF_ROWS, HALF_STRETCHES = 20, 30
CONVINCING = 0.3  # a band whose loss is lower by this share is believed in full
# A member learns its band from errors that it has itself fitted. New ones are larger, by this over the root
# of the number of stretches.
OPTIMISM = 2.0
# Validation fits are lighter than the final ones, so their errors count only beyond this factor.
TOLERANCE = 1.4
# A band that comes from a model of the series needs no long history. Where such members have this weight, it
# gets this share, and this stretch counts as much as so many stretches of errors.
MODELLED_WEIGHT, MODELLED_SHARE, MODELLED_STRETCH, PRIOR_STRETCHES = 0.3, 0.9, 1.05, 20
HEAVIEST = 0.9  # the quantile at which the weights of errors are capped


def fit_own_bands(
    outlook: Outlook, truth: Floats, calibrated: Floats, overlap: float, modelled: float
) -> OwnBands | None:
    """`calibrated` is like the outlook's spread. So many periods' errors `overlap` as to count for one."""
    panel, errors = outlook.panel, truth - outlook.yhat
    reach = on_side(errors, outlook.spread)
    if not (told := (reach > 0) & np.isfinite(errors)).any():
        return None
    # By weight, so that sure values such as zeros at night have no say.
    sizes, weights = np.abs(errors[told]) / reach[told], (reach / outlook.base[:, None])[told]
    weights = np.minimum(weights, np.quantile(weights, HEAVIEST))
    needed = float(np.quantile(sizes, TAILS[1] - TAILS[0], weights=weights, method="inverted_cdf"))
    needed = min(max(needed, 1 / MOST_APART), MOST_APART)
    values = 1 + (panel.observed & (rows_past_last_origin(panel, outlook.origins) <= 0)).sum()
    stretches = values / overlap
    rows = np.median(panel.position[outlook.origins])
    share = SHARE * rows / (rows + HALF_ROWS) * stretches / (stretches + HALF_STRETCHES)
    stretch = np.clip(1 + OPTIMISM / np.sqrt(stretches), needed / TOLERANCE, needed * TOLERANCE)
    believed = min(modelled / MODELLED_WEIGHT, 1)
    scored = len(np.unique((outlook.origins[:, None] + panel.context.leads)[told])) / overlap
    trust = scored / (scored + PRIOR_STRETCHES)
    stretch = stretch ** (1 - believed) * (MODELLED_STRETCH ** (1 - trust) * needed**trust) ** believed
    share += believed * max(MODELLED_SHARE - share, 0)
    own, usual = (
        _pinball(errors[told], each[told], outlook.base[told.nonzero()[0]])
        for each in (stretch * outlook.spread, calibrated)
    )
    share += (1 - share) * np.clip((1 - own / usual) / CONVINCING, 0, 1)
    return OwnBands(float(share), float(stretch))


def _pinball(errors: Floats, spread: Floats, units: Floats) -> float:
    """The loss at both ends of a band."""
    misses = errors[:, None] * SIDES - spread
    return float((misses * ((misses > 0) - TAILS[0]) / units[:, None]).sum()) + 1e-300
