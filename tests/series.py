"""Made-up series, and a quick `optimize` for tests that are about something else."""

import numpy as np
import pandas as pd

import daphne
from daphne import methods as m

SMALL_SPACE = daphne.Space(
    {
        "transform": [m.Skip(), m.Log()],
        "fill": [m.Skip(), m.Hold()],
        "level": [m.Anchor()],
        "forecaster": [m.Ridge(), m.ETS(), m.Theta(), m.SeasonalMean()],
    },
    table=m.Signals(),
    starts=[{}, {"forecaster": m.ETS()}],
)


def frame(y, freq="D", start="2020-01-06", **columns):
    return pd.DataFrame({"ds": pd.date_range(start, periods=len(y), freq=freq), "y": y, **columns})


def seasonal(rows=300, season=7, noise=1.0, seed=0, level=50.0):
    rng = np.random.default_rng(seed)
    return level + 8 * np.sin(2 * np.pi * np.arange(rows) / season) + rng.normal(0, noise, rows)


def panel(values, freq="D", start="2020-01-06"):
    """`values` maps each series' name to its array."""
    return pd.concat([frame(y, freq, start).assign(unique_id=name) for name, y in values.items()])


def quick(data, horizon=7, **options):
    defaults = {"space": SMALL_SPACE, "max_evals": 6}
    if "n_jobs" not in options:
        defaults["executor"] = "inline"
    return daphne.optimize(data, horizon=horizon, **defaults | options)
