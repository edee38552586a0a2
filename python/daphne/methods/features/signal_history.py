"""The columns of `Signals` that come from the target's own past."""

import numpy as np

from daphne.arrays import Floats, Ints, finite_median
from daphne.methods.feature_table import Feature
from daphne.methods.features.calendar_terms import week_of_year
from daphne.methods.features.library import Named, feature
from daphne.methods.features.signal_context import FreeDays, day_kinds, year_length
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS
from daphne.panel.rolling import or_else, rolling_last, rolling_mean, rolling_median, shifted

LAGS = 4
YEARS = 4
MAX_AGE = 24
MOST_WEEKS = 53
LEVEL_WEEKS = 4


def memory(context: Context, years: int = YEARS + 1) -> int:
    profiles = [(_cycles(context, season)[-1] + 1) * season for season in context.seasons]
    longest = max(*profiles, _windows(context)[-1], MAX_AGE, years * year_length(context))
    return longest + 2 * max(context.seasons, default=1) + LAGS


@feature
def own_past(
    panel: Panel, origin: Ints, lead: Ints, ids: Ints, levels: Floats, gaps: bool, flags: FreeDays
) -> Named:
    """Means, changes and seasonal profiles. `levels` are the training means of the series `ids`."""
    context, y = panel.context, panel.y
    # Each mean stands in for the next shorter one where a gap hides it.
    level = or_else(panel.per_series(ids, levels), float(np.nanmean(levels)))[panel.series[origin]]
    for window in reversed(_windows(context)):
        level = or_else(rolling_mean(panel, y, window, at=origin), level)
        yield Feature(f"mean of {window}", "level"), level
    window = max(2 * context.season, 14)
    yield Feature(f"median of {window}", "level"), or_else(rolling_median(panel, y, window, at=origin), level)
    latest = or_else(rolling_last(panel, y, 3, at=origin), level)
    yield Feature("latest", "level"), latest
    later = latest
    for back in range(1, LAGS):
        earlier = or_else(panel.lag(y, origin, back), later)
        yield Feature(f"change {back}", "change"), later - earlier
        later = earlier
    change = np.abs(y - shifted(panel, y, 1))
    yield Feature("recent spread", "change"), rolling_mean(panel, change, max(context.season, 7), at=origin)
    if gaps:
        seen = rolling_last(panel, np.where(panel.observed, panel.position, np.nan), MAX_AGE, at=origin)
        yield Feature("gap so far"), np.log1p(or_else(panel.position[origin] - seen, MAX_AGE))
    for season in context.seasons:
        yield from _seasonal(panel, origin, lead, season, level)
    if context.seasons and (kinds := day_kinds(panel, flags)) is not None:
        yield from _like_days(panel, origin, lead, kinds, level)


def _seasonal(panel: Panel, origin: Ints, lead: Ints, season: int, level: Floats) -> Named:
    """Profiles at the forecast row's point of the season, and how far the origin is from its own."""
    y, back = panel.y, -lead % season
    cycle_mean = rolling_mean(panel, y, season)
    for count in reversed(_cycles(panel.context, season)):
        profile = rolling_mean(panel, y, count, season, decay=max(1 - 2.5 / count, 0.5))
        level = or_else(panel.lag(profile, origin, back), level)
        yield Feature(f"profile of {count} x {season}", "level"), level
        surprise = y - shifted(panel, profile, season)
        yield Feature(f"surprise on {count} x {season}", "change"), surprise[origin]
        if count > 1:
            yield Feature(f"last surprise on {count} x {season}", "change"), panel.lag(surprise, origin, 1)
            lasting = rolling_mean(panel, surprise, panel.context.season, at=origin)
            yield Feature(f"lasting surprise on {count} x {season}", "change"), lasting
    typical = rolling_median(panel, y, 5, season)
    yield Feature(f"median of 5 x {season}", "level"), or_else(panel.lag(typical, origin, back), level)
    # The shape alone, freed of the level's drift: a centred mean is known half a season late.
    half = season // 2
    count = _cycles(panel.context, season)[-1]
    shape = rolling_mean(panel, shifted(panel, y, half) - cycle_mean, count, season, decay=1 - 1 / count)
    yield Feature(f"shape of {season}", "change"), panel.lag(shape, origin, -(lead + half) % season)
    yield Feature(f"shape of {season} at the origin", "change"), panel.lag(shape, origin, -half % season)
    yield (
        Feature(f"drift over {season}", "change"),
        cycle_mean[origin] - panel.lag(cycle_mean, origin, season),
    )


def _like_days(panel: Panel, origin: Ints, lead: Ints, kinds: Ints, level: Floats) -> Named:
    """The profile over recent days of the forecast day's kind: working or free."""
    context = panel.context
    within_day = context.period_seconds is not None and context.period_seconds < DAY_SECONDS
    season = context.season if within_day else 1
    ahead, surprise = level.copy(), np.full(panel.rows, np.nan)
    for kind in (0, 1):
        profile = rolling_mean(panel, np.where(kinds == kind, panel.y, np.nan), 14, season, decay=0.8)
        ahead = np.where(kinds[origin + lead] == kind, panel.lag(profile, origin, -lead % season), ahead)
        surprise = np.where(kinds == kind, panel.y - shifted(panel, profile, season), surprise)
    yield Feature("profile of like days", "level"), or_else(ahead, level)
    yield Feature("surprise on like days", "change"), surprise[origin]
    yield Feature("last surprise on like days", "change"), panel.lag(surprise, origin, 1)
    yield (
        Feature("lasting surprise on like days", "change"),
        rolling_mean(panel, surprise, context.season, at=origin),
    )


@feature
def last_years(panel: Panel, origin: Ints, lead: Ints) -> Named:
    """How the series moved over the same stretch of earlier years."""
    if not (year := year_length(panel.context)):
        return
    width, back = max(year // 52, 1), -lead % year
    smooth = rolling_mean(panel, panel.y, width)
    centred = np.maximum(back - width // 2, 0)
    for name, summarise, count in (("last year", rolling_mean, 1), ("past years", rolling_median, YEARS)):
        exact, smoothed = (summarise(panel, values, count, year) for values in (panel.y, smooth))
        start = panel.lag(smoothed, origin, year)
        yield Feature(f"move in {name}", "change"), panel.lag(exact, origin, back) - start
        yield Feature(f"smooth move in {name}", "change"), panel.lag(smoothed, origin, centred) - start
        yield Feature(f"rise on {name}", "change"), smooth[origin] - start


def weeks_memory(context: Context) -> int:
    return (YEARS + 1) * MOST_WEEKS + LEVEL_WEEKS if context.period_seconds == WEEK_SECONDS else 0


@feature
def same_weeks(panel: Panel, origin: Ints, lead: Ints) -> Named:
    """How weekly data moved up to the same week of earlier years, which may be 52 or 53 rows apart."""
    if panel.context.period_seconds != WEEK_SECONDS:
        return
    first = panel.clock // DAY_SECONDS
    middle, week = (first + 3).astype("M8[D]"), week_of_year(first)
    level, moves = rolling_mean(panel, panel.y, LEVEL_WEEKS), []
    for years in range(1, YEARS + 1):
        new_year = (middle.astype("M8[Y]") - years).astype("M8[D]")
        back = ((middle - new_year).astype(int) // 7 - week)[origin + lead]
        start = panel.lag(level, origin, back)
        moves.append(np.where(back >= lead, panel.lag(panel.y, origin + lead, back) - start, np.nan))
    yield Feature("move to the same week last year", "change"), moves[0]
    yield Feature("move to the same week in past years", "change"), finite_median(np.array(moves), axis=0)[0]


def _windows(context: Context) -> list[int]:
    shortest, longest = context.season, max(context.seasons, default=1)
    if shortest < 4:
        return [3, 7, 14, 28, 91]
    multiples = {3, shortest // 4, shortest // 2, shortest, 2 * shortest, longest, 4 * longest, 13 * shortest}
    return sorted(window for window in multiples if window > 2)


def _cycles(context: Context, season: int) -> tuple[int, ...]:
    """How many seasons each profile spans."""
    return (1, 8) if season != context.season else (1, 4, 14) if len(context.seasons) == 1 else (1, 7, 28)
