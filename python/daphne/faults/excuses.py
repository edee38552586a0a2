"""What makes an extreme value real: a promotion, a closed day, a date that is special every year."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from daphne.arrays import Bools, Floats, Ints
from daphne.faults.feast_slumps import slack_weeks, weeks_after_feast
from daphne.faults.findings import Kind
from daphne.faults.steps import just_stepped, sets_the_level, stepping_columns
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS
from daphne.panel.feasts import comes_once_a_year
from daphne.panel.gates import Gates
from daphne.panel.limits import limiting_columns
from daphne.panel.named_days import (
    BLACK_FRIDAY_DAYS,
    CHRISTMAS_BREAK,
    EASTER,
    EASTER_DAYS,
    YEAR_END,
    NamedDays,
    days_after_black_friday,
    days_after_easter,
    days_after_new_year,
    period_days,
)
from daphne.panel.rolling import rolling_median
from daphne.panel.totals import turns

# A sign; the known column, feast or kind of restart that it reads, or -1; its value; and the bits it sets.
Excuse = tuple[str, int, float, int]

# It explains high values, low ones or a move to a new level; the chains foresee that level; a total restarts.
HIGH, LOW, MOVE, LEVEL, RESTART = 1, 2, 4, 8, 16
# A slump that begins on these days needs less proof. The first dips of one may last until June.
PANDEMIC, PANDEMIC_DAYS = 32, np.array(["2020-02-01", "2020-06-01"], dtype="M8[D]").astype(np.int64)
AT_LIMIT = 64  # the target equals a known limit, and so may stand still
EXPLAINED = {HIGH: (Kind.SPIKE, Kind.CODE), LOW: (Kind.DIP, Kind.DROPOUT, Kind.BACKLOG, Kind.SLUMP)}
MONTHLY_WEEKDAY_SIGNS = ("monthly_weekday", "monthly_weekday_from_end")
DATE_SIGNS = (
    "day_of_month",
    "days_left_in_month",
    "date",
    "weekday_of_month",
    "closing_day",
    "day_of_quarter",
    "black_friday",
    "easter",
    "last_weekday_of_month",
    *MONTHLY_WEEKDAY_SIGNS,
    "working_day",
)
# A kind of named day, and how many days before and after a period it may lie.
NAMED_SIGNS = {"event": ("event", 0, 0), "near_event": ("event", 6, 3), "regional_day": ("regional", 0, 0)}
SIGNS = (
    *("value", "side", "step", "moving_feast", "feast_week", "quarter_turn", "restart", "limit"),
    *DATE_SIGNS,
    *NAMED_SIGNS,
)
USUAL_ROWS = 56  # a covariate's usual value is its median over these
FEW_VALUES = 12
# Extremes must gather at a sign's value beyond this chance, and at so many times their rate elsewhere.
CHANCE, RATE = 0.01, 3.0
# A rare flag needs no proof, unless extremes are common without it. Nor does one that has most of them.
NAMED_BY_THE_USER = ("value", "moving_feast")
RARE_FLAG, COMMON_EXTREMES, COMMON_FLAG, FLAG_CHANCE = 0.1, 0.003, 0.4, 0.06
FEW_ROWS = 36  # which show too few extremes to prove anything
# A peak is an occasion if so many series, and this share of them, have it at once.
OCCASION_SERIES, OCCASION_SHARE = 3, 0.25
FREQUENT_FAULTS = 0.05  # of the days, at which some fall on any date
# Days after New Year. An extreme on the day before or after them is part of something longer.
YEAR_END_SPANS = {HIGH: (-9, 2), LOW: CHRISTMAS_BREAK}
YEARLY_SIGNS = ("date", "weekday_of_month")


def excused(panel: Panel, excuses: Sequence[Excuse]) -> Ints:
    """For each row, the sum of the bits, from `HIGH` to `RESTART`, that apply to it."""
    bits = np.zeros(panel.rows, dtype=np.uint8)
    signs = {key: _sign(panel, *key) for key in {excuse[:2] for excuse in excuses}}
    for name, column, value, direction in excuses:
        bits[signs[name, column] == value] |= direction
    return bits


def pandemic_onset(panel: Panel) -> Ints:
    """For each row, the bit `PANDEMIC` if it is a week or longer and falls in the spring of 2020."""
    bits = np.zeros(panel.rows, dtype=np.uint8)
    if (seconds := panel.context.period_seconds or 0) >= WEEK_SECONDS:
        first, stop = period_days(panel.clock, seconds)
        bits[(first <= PANDEMIC_DAYS[1]) & (stop > PANDEMIC_DAYS[0])] = PANDEMIC
    return bits


def levels_of(panel: Panel, excuses: Sequence[Excuse]) -> Floats:
    """The observed values that tell a series' level, which an announced closure does not."""
    is_left_out = ~panel.observed
    if excuses and (is_zero := panel.y == 0).any():
        is_left_out |= is_zero & (excused(panel, excuses) & LOW > 0)
    return np.where(is_left_out, np.nan, panel.y)


def learn_excuses(panel: Panel, learned: Bools, kinds: Ints) -> tuple[Excuse, ...]:
    """`kinds` are the target's faults in the rows `learned`, as found with no excuses."""
    rows = np.flatnonzero(learned & panel.observed)
    faults = {bit: np.isin(kinds, some) for bit, some in EXPLAINED.items()}
    # A run of extremes is one event.
    events = {bit: marks & (kinds != np.roll(kinds, 1)) for bit, marks in faults.items()}
    has_events = any(marks[rows].sum() > 1 for marks in events.values())
    named = panel.context.named_days
    # The user's own events need no proof.
    found = [("event", -1, 1.0, HIGH | LOW)] if named and len(named.dates("event")) else []
    gates = Gates.find(panel, learned & panel.observed).found
    found += [("value", source, float(value), LOW) for source, value, *_ in gates if isinstance(source, int)]
    found += [
        ("limit", column, 1.0, AT_LIMIT) for column in limiting_columns(panel, learned & panel.observed)
    ]
    found += _year_end(panel, {bit: marks & learned for bit, marks in faults.items()})
    slack = slack_weeks(panel, learned, learned & (kinds == Kind.SLUMP))
    found += [("feast_week", feast, week, LOW) for feast, week in slack]
    stepping = list(stepping_columns(panel, learned))
    found += [
        ("step", column, 1.0, MOVE | LEVEL * sets_the_level(panel, column, learned)) for column in stepping
    ]
    for name, column in _candidates(panel, rows, has_events):
        # A flag is known ahead, and may first be raised after the rows that are learned from.
        level, values = pd.factorize(np.nan_to_num(_sign(panel, name, column)), sort=True)
        is_raised = np.arange(len(values)) != np.bincount(level).argmax()
        share, level = float(is_raised[level].mean()), level[rows]
        counts = np.bincount(level, minlength=len(values))
        for direction, marks in events.items():
            explains = np.zeros(len(values), dtype=bool)
            for among in _fellows(name, values):
                own = among[level]
                explains |= _gather(level[own], counts * among, marks[rows[own]], panel.period[rows[own]])
            if name in ("date", "easter"):
                # Good Friday's run goes on to Easter Monday, but must not excuse every ordinary day.
                is_named = is_raised | (name == "date")
                explains |= is_named & _also_in_runs(level, explains, marks[rows], faults[direction][rows])
            # An unusual price explains the level, and no outage in its time.
            is_flag = name in NAMED_BY_THE_USER and not (column in stepping and direction == LOW)
            if is_flag and _needs_no_proof(share, is_raised[level], marks[rows]):
                explains |= is_raised
            found += [(name, column, float(value), direction) for value in values[explains]]
    return tuple(found)


def learn_occasions(panel: Panel, learned: Bools, mild_spikes: Ints) -> tuple[Excuse, ...]:
    """The days of the year on which many series peaked at once, as on a first Black Friday.

    A slip strikes one series, and a glitch that strikes them all is seldom mild.
    """
    periods, first, counts = np.unique(panel.period[mild_spikes], return_index=True, return_counts=True)
    if not panel.context.period_seconds or not (counts >= OCCASION_SERIES).any():
        return ()
    seen = panel.period[learned & panel.observed]
    present = np.bincount(seen - seen.min())[periods - seen.min()]
    rows = mild_spikes[first[counts >= np.maximum(OCCASION_SERIES, OCCASION_SHARE * present)]]
    return tuple(
        (name, -1, value, HIGH)
        for name in YEARLY_SIGNS
        for value in np.unique(_sign(panel, name, -1)[rows]).tolist()
    )


def _year_end(panel: Panel, faults: dict[int, Bools]) -> Iterator[Excuse]:
    """A short extreme at Christmas or New Year is real, even the first, unless the feed is full of them."""
    if not 0 < (panel.context.period_seconds or 0) <= DAY_SECONDS or not any(map(np.any, faults.values())):
        return
    dates = _sign(panel, "date", -1)
    series_days = np.cumsum(np.diff(dates, prepend=dates[0]) != 0)
    for direction, marks in faults.items():
        (first, last), struck = YEAR_END_SPANS[direction], dates[marks]
        days = days_after_new_year(panel.clock[marks] // DAY_SECONDS)
        is_near = (first <= days) & (days <= last)
        # By days, as an outage of an hour strikes its date as well as a long one.
        other_days = len(np.unique(series_days[marks][~is_near]))
        if np.isin(days, (first - 1, last + 1)).any() or other_days >= FREQUENT_FAULTS * (
            1 + series_days[-1]
        ):
            continue
        # The sign counts months and days from 0.
        is_feast = np.isin(struck + 101, YEAR_END)
        kept = is_near & is_feast.any() if direction == LOW else is_feast
        yield from (("date", -1, date, direction) for date in np.unique(struck[kept]).tolist())


def _fellows(name: str, values: Floats) -> list[Bools]:
    """The sets of values that are compared. Faults that merely keep a weekday keep no monthly rule."""
    if name in MONTHLY_WEEKDAY_SIGNS:
        return [values % 10 == weekday for weekday in range(7)]
    return [values > 0 if name == "working_day" else np.ones(len(values), dtype=bool)]


def _also_in_runs(level: Ints, explains: Bools, firsts: Bools, faults: Bools) -> Bools:
    """Marks the levels that several runs go on to, from a first row that is explained."""
    run = np.cumsum(firsts)
    is_led = faults & np.append(False, explains[level[firsts]])[run]
    return np.bincount(np.unique([level[is_led], run[is_led]], axis=1)[0], minlength=len(explains)) > 1


def _candidates(panel: Panel, rows: Ints, has_events: bool) -> Iterator[tuple[str, int]]:
    for at, column in enumerate(panel.context.known):
        if column.categories is not None or not is_continuous(panel.known[rows, at]):
            yield "value", at
        elif has_events:
            yield "side", at
    if has_events and 0 < (panel.context.period_seconds or 0) <= DAY_SECONDS:
        yield from ((name, -1) for name in DATE_SIGNS)
    if has_events and panel.context.period_seconds == WEEK_SECONDS:
        yield "quarter_turn", -1
    if has_events and panel.context.named_days:
        yield from (("near_event", -1), ("regional_day", -1))
    if panel.context.named_days and (panel.context.period_seconds or 0) > WEEK_SECONDS:
        yield "moving_feast", -1


def is_continuous(values: Floats) -> bool:
    return len(np.unique(values[:: len(values) // 20_000 + 1])) > FEW_VALUES


def _sign(panel: Panel, name: str, column: int) -> Floats:
    if name == "value":
        return panel.known[:, column]
    if name == "restart":
        return turns(panel, np.full(len(panel.ids), column)).astype(float)
    if name == "limit":
        return (panel.y == panel.known[:, column]) * 1.0
    if name == "step":
        return just_stepped(panel, column)
    if name == "feast_week":
        return weeks_after_feast(panel, column)
    if name == "side":
        return np.sign(panel.known[:, column] - rolling_median(panel, panel.known[:, column], USUAL_ROWS))
    named = panel.context.named_days or NamedDays({})
    if name == "moving_feast":
        return _holds(panel, _days_that_change_month(named), 0, 0)
    if name in NAMED_SIGNS:
        kind, before, after = NAMED_SIGNS[name]
        return _holds(panel, named.dates(kind), before, after)
    own = panel.clock // DAY_SECONDS
    days = np.arange(own.min(), own.max() + 1).astype("M8[D]")
    months = days.astype("M8[M]")
    day, month = (days - months).astype(int), months.astype(int) % 12
    left = (months + 1 - days).astype(int)
    signs: dict[str, Callable[[], np.ndarray]] = {
        "day_of_month": lambda: day,
        "days_left_in_month": lambda: left,
        "day_of_quarter": lambda: 100 * (month % 3) + day,
        "black_friday": lambda: _from_black_friday(days.astype(int)),
        "easter": lambda: _from_easter(days.astype(int)),
        "last_weekday_of_month": lambda: (left <= 7) * (1 + 10 * month + days.astype(int) % 7),
        "date": lambda: 100 * month + day,
        "weekday_of_month": lambda: 100 * month + 10 * (day // 7) + days.astype(int) % 7,
        "monthly_weekday": lambda: 10 * (day // 7) + days.astype(int) % 7,
        "monthly_weekday_from_end": lambda: 10 * ((left - 1) // 7) + days.astype(int) % 7,
        "working_day": lambda: np.is_busday(days) * np.busday_count(months.astype("M8[D]"), days + 1),
        "quarter_turn": lambda: ((month % 3 == 0) & (day < 7)) + 2 * ((month % 3 == 2) & (left <= 7)),
        # On the last working day of a month: 1, or 2 if it closes a quarter, or 3 if a year.
        "closing_day": lambda: (
            (days == np.busday_offset((months + 1).astype("M8[D]") - 1, 0, "backward"))
            * (1 + (month % 3 == 2) + (month == 11))
        ),
    }
    return signs[name]().astype(float)[own - own.min()]


def _from_black_friday(days: Ints) -> Ints:
    """The days around it counted from 1, and 0 for any other."""
    after = days_after_black_friday(days)
    return np.isin(after, BLACK_FRIDAY_DAYS) * (after - BLACK_FRIDAY_DAYS[0] + 1)


def _from_easter(days: Ints) -> Ints:
    """The feasts that move with it counted from 1, and 0 for any other day."""
    after = days_after_easter(days)
    return np.isin(after, list(EASTER_DAYS)) * (after - min(EASTER_DAYS) + 1)


def _holds(panel: Panel, dates: Ints, before: int, after: int) -> Floats:
    first, stop = period_days(panel.clock, panel.context.period_seconds or 0)
    return (np.searchsorted(dates, stop + after) > np.searchsorted(dates, first - before)).astype(float)


def _days_that_change_month(named: NamedDays) -> Ints:
    """The dates of the holidays that change their month, which no season of months can foretell."""
    months = {key: days.astype("M8[D]").astype("M8[M]").astype(int) % 12 for key, days in named.days.items()}
    moving = [
        named.days[key]
        for key, each in months.items()
        if key[0] == "public" or key[1] == EASTER
        if each.std() and comes_once_a_year(named.days[key])
    ]
    return np.unique(np.concatenate([np.empty(0, int), *moving]))


def _needs_no_proof(share: float, is_raised: Bools, events: Bools) -> bool:
    """`share` is that of all rows on which the flag is raised."""
    inside, outside = int(events[is_raised].sum()), int(events[~is_raised].sum())
    if share < RARE_FLAG and outside <= max(COMMON_EXTREMES * len(events), 1):
        return True
    is_theirs = inside > outside and share**inside < FLAG_CHANCE
    return share < COMMON_FLAG and (is_theirs or (not outside and len(events) < FEW_ROWS))


def _gather(level: Ints, counts: Ints, events: Bools, period: Ints) -> Bools:
    """Marks the levels at which the events gather."""
    total = int(events.sum())
    if total < 2:
        return np.zeros(len(counts), dtype=bool)
    from scipy.special import bdtrc

    hits = np.bincount(level[events], minlength=len(counts))
    # One outage that strikes every series at once is no pattern.
    (struck, _), at_once = np.unique([level[events], period[events]], axis=1, return_counts=True)
    most = np.zeros_like(hits)
    np.maximum.at(most, struck, at_once)
    hits = np.minimum(hits, 2 * (hits - most))
    share = counts / len(level)
    is_denser = hits * (1 - share) > RATE * (total - hits) * share
    return (hits > 1) & is_denser & (bdtrc(hits - 1, total, share) < CHANCE / max(len(counts) / 4, 1))
