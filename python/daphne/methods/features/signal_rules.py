"""The columns of `Signals` that hold simple forecasts, and how well each has lately done on the series.

One model serves series that wander, revert or repeat, because their records tell it which is which.
"""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.feature_table import Feature
from daphne.methods.features.library import Named, feature
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.rolling import or_else, rolling_max, rolling_mean, shifted

SHAPE_CYCLES, SHAPE_DECAY = 8, 0.85
SMOOTHED_ROWS, LEVEL_DECAYS = 28, (0.4, 0.75, 0.92)
PROFILE_CYCLES, PROFILE_DECAY = 7, 0.7
ENVELOPE_CYCLES, USUAL_CYCLES = 10, 12
JUDGED_CYCLES, JUDGED_ROWS = 7, 24
RECORD_FLOOR = 0.02  # of the plain mean's error, so that an exact rule has a finite record
RESTLESSNESS_FLOOR = 1e-3  # likewise, of the series' height
ROUNDING = 1e-12  # of the series' height: a smaller error is that of a flat stretch
MOST_GAIN = 2  # of a cycle's swing over its profile's
NEIGHBOUR_CYCLES, NEIGHBOUR_DECAY = (1, 4), 0.6
# Among fewer series, a slowly changing record only tells a model the date, which it then learns by heart.
LEAST_SERIES = 10
MANY_CYCLES = 15  # from which the extremes and the fine shape of a season can be learned
FINE_SEASON = 20  # periods, from which neighbouring points of a season are alike


def suited_rules(train: Panel) -> list[str]:
    """The names of the features here that the training rows can teach, of those with no parameters."""
    season, names = train.context.season, ["smoothed_levels"]
    names += ["swing"] if season > 1 else []
    if season > 1 and season * (train.context.period_seconds or 0) == DAY_SECONDS:
        names += ["this_day"]
    if season >= FINE_SEASON and np.median(train.lengths) >= MANY_CYCLES * season:
        names += ["neighbours", "envelope"]
    return names + (["trends", "track_record"] if len(train.ids) >= LEAST_SERIES else [])


@feature
def smoothed_levels(panel: Panel, origin: Ints, lead: Ints) -> Named:
    """Exponential smoothing at three rates, around the season's shape."""
    y, season = panel.y, panel.context.season
    adjusted, ahead = y, np.zeros_like(y, shape=len(origin))
    if season > 1:
        swing = shifted(panel, y, season // 2) - rolling_mean(panel, y, season)
        shape = or_else(rolling_mean(panel, swing, SHAPE_CYCLES, season, SHAPE_DECAY), 0)
        adjusted = y - or_else(shifted(panel, shape, season - season // 2), 0)
        ahead = or_else(panel.lag(shape, origin, -(lead + season // 2) % season), 0)
    level = _level(panel, origin)
    for decay in LEVEL_DECAYS:
        smoothed = rolling_mean(panel, adjusted, SMOOTHED_ROWS, decay=decay, at=origin)
        yield Feature(f"smoothed by {decay}", "change"), smoothed + ahead - level


@feature
def long_mean(panel: Panel, origin: Ints, lead: Ints, rows: int) -> Named:
    mean = rolling_mean(panel, panel.y, rows, at=origin)
    yield Feature(f"way to the mean of {rows}", "change"), mean - _level(panel, origin)


@feature
def swing(panel: Panel, origin: Ints, lead: Ints) -> Named:
    """Whether the last cycle swung more or less than its profile, and how sure the profile is ahead."""
    y, season = panel.y, panel.context.season
    back, profile = -lead % season, rolling_mean(panel, y, PROFILE_CYCLES, season, PROFILE_DECAY)
    expected = shifted(panel, profile, season)
    usual, seen = (values - rolling_mean(panel, values, season) for values in (expected, y))
    shared, whole = (rolling_mean(panel, usual * each, season, at=origin) for each in (seen, usual))
    gain = (shared / np.where(whole > 0, whole, np.nan)).clip(0, MOST_GAIN)
    shape = panel.lag(profile, origin, back) - rolling_mean(panel, profile, season, at=origin)
    yield Feature("extra swing", "change"), shape * (gain - 1)
    yield (
        Feature("fresh surprise", "change"),
        rolling_mean(panel, y - expected, max(season // 6, 2), at=origin),
    )
    misses = rolling_mean(panel, np.abs(y - expected), SHAPE_CYCLES, season)
    yield Feature("usual surprise ahead", "change"), panel.lag(misses, origin, back)


@feature
def this_day(panel: Panel, origin: Ints, lead: Ints) -> Named:
    """What is peculiar to a day, such as a closure or an auction's price, may end at midnight."""
    season, day = panel.context.season, panel.clock // DAY_SECONDS
    is_same_day = day[origin + lead] == day[origin]
    surprise = panel.y - shifted(panel, rolling_mean(panel, panel.y, USUAL_CYCLES, season), season)
    fresh = rolling_mean(panel, surprise, max(season // 8, 1), at=origin)
    yield Feature("same day"), is_same_day.astype(float)
    yield Feature("surprise of the same day", "change"), fresh * is_same_day


@feature
def neighbours(panel: Panel, origin: Ints, lead: Ints) -> Named:
    """The profile just before and after the forecast row's point, as a peak may come early or late."""
    season = panel.context.season
    for count in NEIGHBOUR_CYCLES:
        profile = rolling_mean(panel, panel.y, count, season, NEIGHBOUR_DECAY)
        before, at, after = (panel.lag(profile, origin, -(lead + step) % season) for step in (-1, 0, 1))
        yield Feature(f"step before, in {count} x {season}", "change"), before - at
        yield Feature(f"step after, in {count} x {season}", "change"), after - at


@feature
def envelope(panel: Panel, origin: Ints, lead: Ints) -> Named:
    """The recent extremes, overall and at the forecast row's point: a clear sky, a full road, a floor."""
    season, level = panel.context.season, _level(panel, origin)
    for name, sign in (("top", 1), ("bottom", -1)):
        values = sign * panel.y
        for rows in (season, 4 * season):
            yield (
                Feature(f"{name} of {rows}", "change"),
                sign * rolling_max(panel, values, rows)[origin] - level,
            )
        ahead = panel.lag(rolling_max(panel, values, ENVELOPE_CYCLES, season), origin, -lead % season)
        yield Feature(f"{name} ahead", "change"), sign * ahead - level


@feature
def trends(panel: Panel, origin: Ints, lead: Ints) -> Named:
    """The move by the forecast row, at the pace of a short, a middling and a long stretch."""
    season = panel.context.season
    pace = (panel.y - shifted(panel, panel.y, season)) / season
    for rows in (count * max(season, 3) for count in (1, 4, 12)):
        yield Feature(f"trend of {rows}", "change"), rolling_mean(panel, pace, rows, at=origin) * lead


@feature
def track_record(panel: Panel, origin: Ints, lead: Ints) -> Named:
    """The log of each simple rule's recent error one period ahead, over that of the last cycle's mean."""
    y, context = panel.y, panel.context
    short, rows = max(context.season, 3), max(JUDGED_CYCLES * context.season, JUDGED_ROWS)

    def size(errors: Floats) -> Floats:
        return rolling_mean(panel, np.abs(errors), rows, at=origin)

    def change(values: Floats, back: int) -> Floats:
        return values - shifted(panel, values, back)

    def from_mean(count: int, stride: int = 1) -> Floats:
        return y - shifted(panel, rolling_mean(panel, y, count, stride), stride)

    plain, height = size(from_mean(short)), size(y)
    yield Feature("error of the mean", "change"), plain
    errors = {"naive": change(y, 1), "drift": change(change(y, 1), 1), "long mean": from_mean(4 * short)}
    for season in context.seasons:
        errors[f"last {season}"] = repeat = change(y, season)
        errors[f"last {season} from the latest"] = change(repeat, 1)
        errors[f"profile of {season}"] = from_mean(4, season)
        if season == context.season:
            errors["seasonal drift"] = change(repeat, season)
    plain = np.where(plain > ROUNDING * height, plain, np.nan)
    for name, values in errors.items():
        yield Feature(f"record of {name}"), np.log(size(values) / plain + RECORD_FLOOR)
    yield (
        Feature("restlessness"),
        np.log(size(change(y, context.season)) / np.where(height > 0, height, np.nan) + RESTLESSNESS_FLOOR),
    )


def _level(panel: Panel, origin: Ints) -> Floats:
    return rolling_mean(panel, panel.y, max(panel.context.season, 3), at=origin)
