"""The default space: trailing steps only, and forecasters for every kind of series."""

from __future__ import annotations

from daphne import methods as m
from daphne.spaces.space import Space


def default_space() -> Space:
    log, spread = m.Log(), m.Anchor(scale="spread")
    return Space(
        {
            "transform": [m.Skip(), log, m.Sqrt()],
            "outliers": [m.Skip(), m.ClipSpikes()],
            "fill": [m.Skip(), m.Hold(), m.SeasonalFill(), m.CovariateFill()],
            "level": [m.Anchor(), spread, m.Anchor(scale="level"), m.Anchor(level="long"), m.Skip()],
            "recency": [m.Skip(), m.Forgetting()],
            "forecaster": [
                m.Ridge(),
                m.Ridge(local="phase"),
                m.Ridge(local="series"),
                m.Boosting(),
                m.Boosting(start="ridge"),
                m.Perceptron(),
                m.ETS(),
                m.Theta(),
                m.Decomposition(),
                m.DoubleSeasonal(),
                m.IMAPA(),
                m.TSB(),
                m.SeasonalMean(),
                m.SeasonalNaive(),
                m.Naive(),
            ],
        },
        table=m.Signals(),
        starts=[
            {},
            {"transform": log},
            {"forecaster": m.Perceptron()},
            {"forecaster": m.Boosting()},
            {"forecaster": m.ETS()},
            {"forecaster": m.Theta()},
        ],
        varied=("fill", "forecaster"),
    )
