"""The default space: trailing steps only, and forecasters for every kind of series."""

from functools import partial

from daphne import methods as m
from daphne.spaces.steps import Blueprint


def default_space() -> Blueprint:
    log, sqrt, dates = m.Log(), m.Sqrt(), m.KnownEffects(covariates=False)
    steady, seasonal = m.Anchor(scale="spread"), m.Anchor(level="season", scale="spread")
    trees, counts = m.Boosting(), m.CountTrees()
    wide = partial(m.Perceptron, steps=1500, dropout=0.1)
    narrow = partial(wide, width=32, batch=128)
    # From the freest to the stiffest: a clean load wants the first, and two years of noisy days the last.
    keen, sharp = (wide(decay=decay, gated=True) for decay in (0.4, 1.2))
    plain = narrow(decay=1.5)
    soft, stiff = narrow(decay=2.0, noise=0.2, gated=True), narrow(decay=6.0, noise=0.3)
    statistical = [
        *(m.Decomposition(), m.ETS(), m.Theta(), m.DoubleSeasonal(), m.SARIMA()),
        *(m.IMAPA(), m.Tracker(), m.Profile(), m.Structural(), m.PooledRate(), m.SeasonalNaive()),
    ]
    return Blueprint(
        {
            "meter": [m.Increments(), m.Skip()],
            "effects": [m.KnownEffects(), dates],
            "transform": [m.Skip(), log, sqrt],
            "stalls": [m.Skip(), m.DropZeroRuns(), m.DropRepeats()],
            "outliers": [m.Skip(), m.ClipSpikes(), m.DropSpikes()],
            "fill": [m.Skip(), m.Hold(), m.SeasonalFill(), m.CovariateFill(), m.ForecastFill()],
            "level": [
                m.Anchor(),
                seasonal,
                m.Anchor(scale="level"),
                steady,
                m.Anchor(level="long"),
                m.Skip(),
            ],
            "recency": [m.Skip(), m.Forgetting()],
            "forecaster": [
                *(m.Ridge(), m.Ridge(local="phase"), m.Ridge(local="series")),
                *(trees, m.Boosting(start="ridge"), counts),
                *(sharp, keen, plain, soft, stiff),
                *statistical,
                *(m.TSB(), m.SeasonalMean(), m.Naive()),
            ],
        },
        table=m.Signals(),
        # Unlike each other on purpose: their average is a safe model, whatever the search then finds.
        # The first wins a tie, as on a series that was constant until lately.
        starts=[
            *({"forecaster": forecaster} for forecaster in statistical),
            {"transform": log, "forecaster": m.Decomposition()},
            {},
            {"effects": dates, "level": steady, "forecaster": plain},
            {"effects": dates, "transform": sqrt, "level": seasonal, "forecaster": sharp},
            {"effects": dates, "transform": sqrt, "level": steady, "forecaster": keen},
            {"effects": dates, "transform": log, "forecaster": soft},
            {"transform": log, "forecaster": stiff},
            {"effects": dates, "transform": sqrt, "level": seasonal, "forecaster": trees},
            {"transform": log, "forecaster": trees},
            {"forecaster": counts},
        ],
        varied=("fill", "forecaster"),
    )


def pretrained_space() -> Blueprint:
    """The default space, whose model is then blended evenly with Chronos-2."""
    default = default_space()
    forecasters = [*default.steps["forecaster"], m.Chronos2(share=0.5)]
    return default._replace(steps={**default.steps, "forecaster": forecasters})
