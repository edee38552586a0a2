"""Exponential smoothing with one season or two."""

from typing import ClassVar, Literal

from daphne import _core
from daphne.methods.local.windowed import Modelled
from daphne.panel import Context, Panel


class ETS(Modelled, name="ets"):
    """Exponential smoothing of level, trend and season, averaged over its forms by their AICc.

    Each series tries each season; `combine=False` keeps only the best form. The weights are flatter than
    Akaike's. Initial states come from shrunk classical indices and backcasting, so an index counts as a
    third of a parameter. The trend learns at a tenth of the level's rate at most; "auto" also tries a quicker
    one, which must fit far better. A multiplicative form turns additive on a window that is not positive.
    """

    source: ClassVar[str] = "Hyndman, Koehler, Ord and Snyder (2008)"
    cost: ClassVar[float] = 2.0

    trend: Literal["auto", "none", "damped", "linear"] = "auto"
    season: Literal["auto", "none", "additive", "multiplicative"] = "auto"
    error: Literal["auto", "additive", "multiplicative"] = "auto"
    combine: bool = True

    bends_: bool

    def __post_init__(self) -> None:
        self.require("trend", "auto", "none", "damped", "linear")
        self.require("season", "auto", "none", "additive", "multiplicative")
        self.require("error", "auto", "additive", "multiplicative")

    def seasons(self, context: Context) -> list[int]:
        return [] if self.season == "none" else super().seasons(context)

    def model(self, context: Context) -> _core.LocalModel:
        forms = self.trend, self.season, self.error
        return _core.LocalModel.ets(self.seasons(context), *forms, self.combine, self.bends_)

    def fit(self, train: Panel) -> None:
        self.bends_ = self.trend == "auto"
        super().fit(train)


class DoubleSeasonal(Modelled, name="double-seasonal"):
    """Holt-Winters smoothing with up to two seasons, whose last error fades out over the horizon.

    Its rates minimise the error over the whole horizon, not one step ahead. The trend is damped, each season
    starts as a running mean of its cycles, and the additive and multiplicative forms are averaged when
    they fit about equally well.
    """

    source: ClassVar[str] = "Taylor (2003)"
    cost: ClassVar[float] = 2.0

    def seasons(self, context: Context) -> list[int]:
        return super().seasons(context)[:2]

    def model(self, context: Context) -> _core.LocalModel:
        leads = (context.gap + 1, context.reach)
        return _core.LocalModel.taylor(self.seasons(context), leads, context.aim == "mean")
