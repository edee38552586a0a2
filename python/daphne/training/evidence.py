"""How many values' worth of evidence validation holds, for weighing chains against each other."""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.panel import Context
from daphne.task.metrics import Truth

LEAST_LEADS = 4
# Errors wander where their variance grows as the lead to about these powers. A random walk's is 1.
WANDERING = (0.55, 0.8)
FEW_STRETCHES = 4.0  # so many count for one value each, and more for more


def telling_values(context: Context, origins: Ints, truth: Truth, forecast: Floats) -> float:
    """`forecast` is the best chain's, from those `origins`.

    Where a series wanders, as a price does, each stretch of a horizon is a single draw, and the chain that
    guessed the way of a few was only lucky.
    """
    values = len(truth.y) / context.horizon**0.5
    origin, lead = np.divmod(truth.cells, context.horizon)
    scored, place = np.unique(lead, return_inverse=True)
    sizes = np.bincount(place, np.abs(forecast - truth.y) / truth.scale) / np.bincount(place)
    if len(scored) < LEAST_LEADS or not (np.isfinite(sizes) & (sizes > 0)).all():
        return float(values)
    leads = context.leads[scored]
    wander = np.interp(2 * np.polyfit(np.log(leads), np.log(sizes), 1, w=leads**-0.5)[0], WANDERING, (0, 1))
    if not wander:
        return float(values)
    stretches = len(np.unique(origins[origin] + lead)) / context.reach
    few = min(values, stretches**2 / FEW_STRETCHES)
    return float(values ** (1 - wander) * few**wander)
