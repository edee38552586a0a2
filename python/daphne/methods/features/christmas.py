"""The spells at the end of the year that are believed at first sight: a lull, and a run-up."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from daphne.methods.features.calendar_offers import Offer, year_end_offers
from daphne.methods.features.calendar_terms import Periods
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS, YEAR_SECONDS
from daphne.panel.named_days import CHRISTMAS_BREAK, RUN_UP, days_after_new_year
from daphne.panel.rolling import series_mean

# All days count from New Year. A lull lies between the feasts, or holds them all and up to 7 January.
LULLS = ((-5, -2), *product(range(CHRISTMAS_BREAK[0], -7), range(CHRISTMAS_BREAK[1] + 1)))
RUN_UPS = tuple(product(range(RUN_UP[0], RUN_UP[1], 7), (RUN_UP[1], -1)))
RAMPS = tuple(product((-59, -45, -31), (-24, -17, -10), (RUN_UP[1], -1)))  # its start, its top and its end
AUTUMN, DECEMBER = (-92, -43), (-29, -8)  # whole weeks
# In logs. A mild lull has no sharp edge, so a brief forecast does better to go by the latest values.
LEAST_LULL, DEEP_LULL, LEAST_RUN_UP = -0.15, -0.4, 0.2


def christmas_offers(train: Panel, periods: Periods) -> Iterator[Offer]:
    seconds = train.context.period_seconds or 0
    if seconds > WEEK_SECONDS:
        return
    is_brief = not train.context.heeds_the_year
    yield from year_end_offers(periods, "year end", LULLS, DEEP_LULL if is_brief else LEAST_LULL)
    if not is_brief and seconds >= DAY_SECONDS and _has_run_up(train):
        yield from year_end_offers(periods, "year end", RUN_UPS, LEAST_RUN_UP)
        # Once two have been seen, the season knows better. It may go on into January, as influenza does.
        # No factor rises from zero.
        if np.ptp(train.clock) < 2 * YEAR_SECONDS and np.nanmedian(train.y) > 0:
            yield from year_end_offers(periods, "run up", RAMPS, LEAST_RUN_UP)


def _has_run_up(train: Panel) -> bool:
    """The rise after a Thanksgiving dip would pass for one, so December must stand above the autumn too."""
    days = days_after_new_year(train.clock // DAY_SECONDS)
    autumn, december = (
        series_mean(train, np.where((first <= days) & (days < last), train.y, np.nan))
        for first, last in (AUTUMN, DECEMBER)
    )
    is_told = (autumn > 0) & (december > 0)
    return bool(is_told.any() and np.log(december[is_told] / autumn[is_told]).mean() > LEAST_RUN_UP)
