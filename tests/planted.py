"""Daily series with planted features, and cheap searches on them."""

import numpy as np
import pandas as pd

import daphne
from daphne import methods as m


def daily(seed=0, rows=600, spikes=0.0, trend=0.0, driver=0.0):
    """A wandering level with noise. `driver` is the slope on a known covariate; `noise` never matters."""
    rng = np.random.default_rng(seed)
    level, x = np.zeros(rows), rng.normal(size=rows)
    for row in range(1, rows):
        level[row] = 0.9 * level[row - 1] + rng.normal()
    y = 100 + level + trend * np.arange(rows) + driver * x + 40 * (rng.random(rows) < spikes)
    times = pd.date_range("2020-01-01", periods=rows)
    return pd.DataFrame({"ds": times, "y": y, "x": x, "noise": rng.normal(size=rows)})


def shops(names, rows=120, seed=0):
    """Weekly patterns. The last shop turns wild at the end."""
    rng, frames = np.random.default_rng(seed), []
    for place, name in enumerate(names):
        y = 50 + place + 10 * np.sin(2 * np.pi * np.arange(rows) / 7 + place) + rng.normal(size=rows)
        frames.append(
            pd.DataFrame({"unique_id": name, "ds": pd.date_range("2022-01-01", periods=rows), "y": y})
        )
    frames[-1].loc[rows - 10 :, "y"] += rng.normal(0, 15, 10)
    return pd.concat(frames, ignore_index=True)


def search(data, steps=None, **options):
    steps = steps or {"outliers": [m.Skip(), m.ClipSpikes()], "forecaster": [m.LeastSquares(), m.Naive()]}
    defaults = {"horizon": 2, "searcher": "exhaustive", "executor": "inline", "n_jobs": 1, "ensemble": False}
    return daphne.optimize(data, space=daphne.Space(steps), **defaults | options)
