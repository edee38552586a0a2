"""The columns of `Signals` that come from the calendar and the covariates."""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.base import State
from daphne.methods.feature_table import Feature
from daphne.methods.features.calendar_terms import weekday_of
from daphne.methods.features.covariate_choice import longest_delay
from daphne.methods.features.lags import covariates
from daphne.methods.features.library import Named, feature
from daphne.panel import Context, Panel
from daphne.panel.cycles import phase
from daphne.panel.durations import DAY_SECONDS, YEAR_SECONDS
from daphne.panel.rolling import or_else, rolling_last, rolling_mean, series_mean

HOLD_LIMIT = 3
USUAL_CYCLES = 7
KNOTS = (0.15, 0.4, 0.65, 0.85, 0.96)
DRIFT_SHARE = 0.5  # of a covariate's variance that a straight line through time explains

FreeDays = list[list]  # the known columns that flag days off, each with its value on them


def free_days(train: Panel, known: list[int]) -> FreeDays:
    numeric = [index for index in known if train.context.known[index].categories is None]
    return [mark for index in numeric if (mark := _free_day_mark(train, index))]


def known_parameters(train: Panel, column: int) -> State:
    values, numeric = _present(train.known[:, column]), train.context.known[column].categories is None
    knots = np.unique(np.quantile(values, KNOTS)) if numeric and len(np.unique(values)) > 10 else None
    return {"column": column, "angle": numeric and is_angle(values), "knots": knots}


def past_feature(train: Panel, column: int) -> tuple[str, State]:
    values = train.past[:, column]
    if _drifts(train, values):
        return "past_departure", {"column": column}
    return "past_course", {"column": column, "angle": is_angle(values)}


def _drifts(train: Panel, values: Floats) -> bool:
    """Whether a column mostly grows or shrinks with time, in the typical series."""
    time = np.where(np.isnan(values), np.nan, train.position)
    time, values = (each - series_mean(train, each)[train.series] for each in (time, values))
    shared, spreads = (
        series_mean(train, time * values),
        series_mean(train, time**2) * series_mean(train, values**2),
    )
    return bool((shared**2 > DRIFT_SHARE * spreads).sum() > (spreads > 0).sum() / 2)


def is_angle(values: Floats) -> bool:
    """Whether a column looks like degrees: it spans the circle, and often jumps across north."""
    values = _present(values)
    if len(values) < 30 or not (0 <= values.min() < 45 and 315 < values.max() <= 360):
        return False
    return bool((np.abs(np.diff(values)) > 240).mean() > 0.005)


def year_length(context: Context) -> int:
    """The periods in 52 weeks, for daily data; 0 for any other, whose seasons cover the year or dwarf it."""
    seconds = context.period_seconds or 0
    return round(364 * DAY_SECONDS / seconds) if DAY_SECONDS <= seconds < 2 * DAY_SECONDS else 0


def day_kinds(panel: Panel, flags: FreeDays) -> Ints | None:
    """1 on weekends and flagged days, else 0. None where that says nothing new."""
    seconds = panel.context.period_seconds
    if seconds is None or seconds > DAY_SECONDS or (seconds == DAY_SECONDS and not flags):
        return None
    free = _weekday(panel.clock) >= 5
    for index, value in flags:
        free = free | (panel.known[:, index] == value)
    return free.astype(np.int8)


@feature
def log_lead(panel: Panel, origin: Ints, lead: Ints) -> Named:
    if panel.context.horizon > 1:
        yield Feature("lead"), np.log(lead)


@feature
def origin_and_lead(panel: Panel, origin: Ints, lead: Ints) -> Named:
    """Where in the season the forecast is made, and further curves of the lead."""
    context = panel.context
    if context.horizon == 1:
        return
    yield Feature("share of the reach", form="basis"), lead / context.reach
    yield Feature("nearness", form="basis"), 1 / lead
    if (season := context.season) > 1:
        place, angles = phase(panel, origin, season), 2 * np.pi * np.arange(season) / season
        yield Feature("sine at the origin"), np.sin(angles).round(12)[place]
        yield Feature("cosine at the origin"), np.cos(angles).round(12)[place]
        if context.reach > season:
            yield Feature("cycles ahead"), np.ceil(lead / season)


@feature
def season_and_weekday(panel: Panel, origin: Ints, lead: Ints, flags: FreeDays) -> Named:
    target, within_day = origin + lead, 0 < (panel.context.period_seconds or 0) < DAY_SECONDS
    for season in panel.context.seasons[:1]:
        place = phase(panel, target, season)
        yield Feature(f"place in {season}", form="code"), place.astype(float)
        waves = list(_waves(f"season {season}", np.arange(season) / season, min(season // 2, 4)))
        yield from ((column, wave[place]) for column, wave in waves)
        if within_day and (kinds := day_kinds(panel, flags)) is not None:
            free = kinds[target].astype(float)
            yield Feature("free day"), free
            for column, wave in waves[:6]:
                yield Feature(f"free day {column.name}", form="basis"), wave[place] * free
    if within_day:
        weekday = _weekday(panel.clock[target])
        yield Feature("weekday", form="code"), weekday.astype(float)
        for day in (0, 4, 5, 6):
            yield Feature(f"weekday {day}", form="basis"), (weekday == day).astype(float)


@feature
def day_of_year(panel: Panel, origin: Ints, lead: Ints) -> Named:
    if 0 < (seconds := panel.context.period_seconds or 0) < 2 * DAY_SECONDS:
        date = (panel.clock[origin + lead] % YEAR_SECONDS // DAY_SECONDS).astype(int)
        yield Feature("day of the year", form="code"), date.astype(float)
        waves = _waves("year", np.arange(366) * DAY_SECONDS / YEAR_SECONDS, 2 if seconds < DAY_SECONDS else 4)
        yield from ((column, wave[date]) for column, wave in waves)


@feature
def past_course(panel: Panel, origin: Ints, lead: Ints, column: int, angle: bool) -> Named:
    for part, values in _parts(panel.context.past[column].name, panel.past[:, column], angle):
        latest, mean, turn = _course(panel, origin, values)
        yield Feature(part), latest
        yield Feature(f"mean {part}"), mean
        yield Feature(f"turn in {part}"), turn


@feature
def past_departure(panel: Panel, origin: Ints, lead: Ints, column: int) -> Named:
    """For a column that drifts. Its level would only tell a model the date, and soon be out of range."""
    name = panel.context.past[column].name
    latest, mean, turn = _course(panel, origin, panel.past[:, column])
    yield Feature(f"{name} against its mean"), latest - mean
    yield Feature(f"turn in {name}"), turn


@feature
def known_course(
    panel: Panel, origin: Ints, lead: Ints, column: int, angle: bool, knots: Floats | None
) -> Named:
    context, target, season = panel.context, origin + lead, panel.context.season
    about, raw = context.known[column], rolling_last(panel, panel.known[:, column], HOLD_LIMIT)
    if about.categories is not None:
        yield from covariates((about,), raw[target, None])
        for each, values in covariates((about,), raw[origin, None]):
            yield Feature(f"{each.name} at the origin", form=each.form), values
        return
    for part, values in _parts(about.name, raw, angle):
        ahead, mean = values[target], rolling_mean(panel, values, max(season, 3))
        yield Feature(part), ahead
        yield Feature(f"{part} since the origin"), ahead - values[origin]
        yield Feature(f"mean {part}"), mean[target]
        yield Feature(f"mean {part} at the origin"), mean[origin]
        for length in context.seasons:
            yield Feature(f"{part} since last {length}"), ahead - panel.lag(values, origin, -lead % length)
    if knots is not None:
        yield Feature(f"recent {about.name}"), rolling_mean(panel, raw, max(season // 4, 2), at=target)
        a_season_ago = panel.lag(raw, origin, -lead % season)
        before = {"": raw[target], " at the origin": raw[origin], " a season ago": a_season_ago}
        for when, values in before.items():
            for knot in knots if not when else knots[1::2]:
                hinge = np.maximum(values - knot, 0)
                yield Feature(f"{about.name}{when} over {knot:.3g}", form="basis"), hinge


@feature
def known_turns(panel: Panel, origin: Ints, lead: Ints, column: int) -> Named:
    """How a covariate moves into and out of the forecast row, and how unusual it is there."""
    context, target = panel.context, origin + lead
    name, values = context.known[column].name, panel.known[:, column]
    # Nothing is known beyond the horizon.
    has_next = (lead < context.reach) & (target + 1 < panel.offsets[panel.series[origin] + 1])
    yield Feature(f"next move in {name}"), values[target + has_next] - values[target]
    yield Feature(f"last move in {name}"), values[target] - values[target - 1]
    usual = rolling_mean(panel, values, USUAL_CYCLES * max(context.season, 2), at=origin)
    yield Feature(f"{name} against its usual"), values[target] - usual


@feature
def delayed(panel: Panel, origin: Ints, lead: Ints, role: str, column: int, delay: int) -> Named:
    """A covariate's departure from its recent mean, `delay` periods before the forecast row, if known."""
    values, name = getattr(panel, role)[:, column], getattr(panel.context, role)[column].name
    earlier = panel.lag(values, origin + lead, delay)
    if role == "past":
        earlier = np.where(lead <= delay, earlier, np.nan)
    usual = rolling_mean(panel, values, longest_delay(panel.context), at=origin)
    yield Feature(f"{name} {delay} before"), or_else(earlier - usual, 0)


def _course(panel: Panel, origin: Ints, values: Floats) -> tuple[Floats, Floats, Floats]:
    """The latest value, the recent mean, and the last move."""
    season = panel.context.season
    mean = rolling_mean(panel, values, max(season, 7), at=origin)
    latest = or_else(rolling_last(panel, values, HOLD_LIMIT, at=origin), mean)
    return latest, mean, or_else(latest - panel.lag(values, origin, 1 + (season > 12)), 0)


def _parts(name: str, values: Floats, angle: bool) -> list[tuple[str, Floats]]:
    if not angle:
        return [(name, values)]
    return [
        (f"sine of {name}", np.sin(np.radians(values))),
        (f"cosine of {name}", np.cos(np.radians(values))),
    ]


def _waves(name: str, turns: Floats, count: int) -> Named:
    for order in range(1, count + 1):
        angle = 2 * np.pi * order * turns
        yield Feature(f"{name} sine {order}", form="basis"), np.sin(angle).round(12)
        yield Feature(f"{name} cosine {order}", form="basis"), np.cos(angle).round(12)


def _weekday(clock: Ints) -> Ints:
    return weekday_of(clock // DAY_SECONDS)


def _free_day_mark(train: Panel, index: int) -> list[float] | None:
    """The column and its rarer value, if that value marks whole days and few weekdays, as a holiday does."""
    values, weekday = train.known[:, index], _weekday(train.clock) < 5
    if len(levels := np.unique(_present(values))) != 2:
        return None
    rare = min(levels, key=lambda level: (values[weekday] == level).sum())
    same_day = (np.diff(train.clock // DAY_SECONDS) == 0) & (np.diff(train.series) == 0)
    flips = np.abs(np.diff(values)) > 0
    # A day in UTC may straddle two local ones, so a flag may flip within it, but only once per marked day.
    days_marked = (values == rare).sum() * (train.context.period_seconds or DAY_SECONDS) / DAY_SECONDS
    whole_days = (flips & same_day).sum() <= 2.2 * days_marked
    rare_enough = weekday.any() and (values[weekday] == rare).mean() < 0.1
    return [index, float(rare)] if whole_days and rare_enough else None


def _present(values: Floats) -> Floats:
    return values[~np.isnan(values)]
