"""Forecasting by decomposition into several seasons and a remainder."""

from typing import ClassVar, Literal

from daphne import _core
from daphne.methods.local.windowed import Modelled
from daphne.panel import Context
from daphne.panel.durations import LEAST_MONTH_SECONDS


class Decomposition(Modelled, name="decomposition"):
    """Takes out each slowly changing season, smooths what is left, and puts the seasons back.

    Exponential weights replace MSTL's loess. How fast a season changes, how smooth it is and how much of it
    is kept are chosen by leaving cycles out, and a square root is taken if it steadies the variance. A
    "trending" remainder is forecast by ETS and Theta, and a "reverting" one by smoothing with a fading last
    error; "auto" takes the first for monthly and slower data.
    """

    source: ClassVar[str] = "Bandara, Hyndman and Bergmeir (2021)"
    cost: ClassVar[float] = 2.0
    longest_season: ClassVar[int] = 400

    remainder: Literal["auto", "trending", "reverting"] = "auto"

    def __post_init__(self) -> None:
        self.require("remainder", "auto", "trending", "reverting")

    def model(self, context: Context) -> _core.LocalModel:
        seconds = context.period_seconds
        slow = context.seasons in [(), (4,), (12,)] if seconds is None else seconds >= LEAST_MONTH_SECONDS
        reverting = not slow if self.remainder == "auto" else self.remainder == "reverting"
        leads = (context.gap + 1, context.reach)
        return _core.LocalModel.decomposition(self.seasons(context), leads, context.aim == "mean", reverting)
