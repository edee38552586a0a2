"""What `KnownEffects` learned, in words."""

import calendar
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from daphne.methods.base import Method
from daphne.methods.features.calendar_offers import IN_A_WEEK
from daphne.methods.features.calendar_terms import AS_REST_DAY, Term, plain_term, weekday_of
from daphne.methods.features.closures import Closures
from daphne.methods.features.covariate_terms import COVARIATES, EVENT_HOURS, is_event
from daphne.methods.features.known_effects import KnownEffects
from daphne.methods.features.term_effects import TermEffects
from daphne.panel import Context
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS
from daphne.panel.gates import Gates
from daphne.panel.named_days import EASTER_DAYS

MAX_NAMED = 8
BLACK_FRIDAY_NAMES = {0: "Black Friday", 3: "Cyber Monday", 6: "Black Friday"}
ORDINALS = {1: "first", 2: "second", 3: "third", 4: "fourth", -1: "last"}
SPANS = ("named", "month days", "quarter end", "year end", "run up", "around easter", "around feast")
PLAIN_NAMES = {
    "bridge days": "a day between a holiday and the weekend",
    "first working day": "the month's first working day",
    "working days": "each working day",
    "days": "each day of the period",
    "weekend": "the weekend",
}


def effects_notes(methods: Iterable[Method], context: Context) -> list[str]:
    """Notes on the fullest fitted `KnownEffects` among `methods`, if it found anything."""
    steps = [method for method in methods if isinstance(method, KnownEffects)]
    if not steps:
        return []
    step = max(steps, key=lambda each: sum(len(group.effects.terms) for group in each.groups))
    series = sum(len(group.ids) for group in step.groups)

    def among(count: int) -> str:
        return f" in {count:,} of {series:,} series" if series > 1 else ""

    notes = [
        f"Found effects of {_listed(group.effects, context)}{among(len(group.ids)) * (len(step.groups) > 1)}."
        for group in step.groups
        if group.effects.terms
    ]
    notes += _gates_notes(step.gates, context)
    years = [[(len(group.years.ids), group.years.young) for group in each.groups] for each in steps]
    shaped, young = max(np.sum(each, axis=0).tolist() for each in years)
    if shaped > young:
        notes.append(f"Found a pattern that comes back on the same dates each year{among(shaped - young)}.")
    if young:
        notes.append(
            f"Last year's swings are expected again{among(young)}, though most of them have been seen only "
            "once. Name any that was a one-off in events= or ignore=."
        )
    if idle := len(step.off_seasons.ids):
        notes.append(
            f"Found a yearly off-season{among(idle)}, for which the forecast is zero. A zero at the height "
            "of the season counts as a stock-out, and so does one whole season with no sale."
        )
    return notes + _closures_notes(step.closures)


def _gates_notes(gates: Gates, context: Context) -> list[str]:
    def phrase(source: int | str, value: int) -> str:
        if isinstance(source, str):
            return f"during {source!r}"
        column = context.known[source]
        if is_event(context, source):
            return f"during {column.name!r}" if value else f"except during {column.name!r}"
        return f"where {column.name!r} is {column.categories[value] if column.categories else value!r}"

    phrases = [phrase(source, value) for source, value, is_proved, _ in gates.found if is_proved]
    return [f"The target is zero {' and '.join(phrases)}, and so is the forecast."] if phrases else []


def _closures_notes(closures: Closures) -> list[str]:
    if not (count := int(closures.recurs.sum())):
        return []
    ends = (days[closures.recurs].astype("M8[D]").item(0) for days in (closures.first, closures.last))
    first, last = (f"{day.day} {day:%B}" for day in ends)
    more = f" and {count - 1:,} more" if count > 1 else ""
    return [f"Found a yearly closure from {first} to {last}{more}, for which the forecast is zero."]


def _listed(effects: TermEffects, context: Context) -> str:
    curved = {term[1] for term in effects.terms if term[0] == "over"}
    phrases, is_shared = [], any(plain_term(term)[0] == "days off" for term in effects.terms)
    slopes: dict[Term, float] = defaultdict(float)
    for term, slope in zip(effects.terms, effects.slopes[-1].tolist(), strict=True):
        # A covariate's earlier values act together.
        slopes[tuple(term[:2] if term[0] == "carried" else term)] += slope
    for term, slope in slopes.items():
        name = _name(plain := plain_term(term), context)
        if is_shared and plain[:2] == ("named", "public") and plain[3:] == (0, 0):
            name += " beside other holidays"
        if not slope:
            phrases.append(f"{name} (in some series)")
        elif effects.rest_day and term[0] == AS_REST_DAY:
            day = calendar.day_name[effects.rest_day[0]]
            phrases.append(
                f"{name} ({abs(slope):.0%} of the way {'to' if slope > 0 else 'away from'} a {day})"
            )
        elif term[0] in ("linear", "log", "over") and term[1] in curved:
            phrases.append(f"{name} (along a curve)")
        elif (term[0] == "log" or (term[0] == "leading" and term[3])) and effects.factors:
            phrases.append(f"{name} (elasticity {slope:+.2f})")
        else:
            size = f"{_rounded(100 * np.expm1(min(slope, 10)))}%" if effects.factors else _rounded(slope)
            phrases.append(f"{name} ({size}{_unit(term, context)})")
    phrases = list(dict.fromkeys(phrases))
    more = f" and {len(phrases) - MAX_NAMED} more" if len(phrases) > MAX_NAMED else ""
    return ", ".join(phrases[:MAX_NAMED]) + more


def _rounded(number: float) -> str:
    return f"{number:+,.0f}" if abs(number) >= 100 else f"{number:+.3g}"


def _unit(term: Term, context: Context) -> str:
    """What a slope is the effect of one more of."""
    if term[0] == "linear" and is_event(context, term[1]):
        return ""
    if term[0] in SPANS and term[-2] != term[-1]:
        return " for each day" if (context.period_seconds or 0) > DAY_SECONDS else ""
    if term[0] == "log":
        return " per unit of its logarithm"
    return " per unit" if term[0] in ("linear", "carried", "leading") else ""


def _name(term: Term, context: Context) -> str:
    if term[0] == "leading":
        return f"{context.past[term[1]].name!r}, {term[2]} periods before"
    if term[0] == "after":
        return f"the period after {context.known[term[1]].name!r}"
    if term[0] == "carried":
        return f"earlier values of {context.known[term[1]].name!r}"
    if term[0] == "event hours":
        return f"{term[1]!r} from {term[2]}:00 to {term[2] + EVENT_HOURS}:00"
    if term[0] in COVARIATES:
        column = context.known[term[1]]
        return repr(column.name) + (f" being {column.categories[term[2]]!r}" if column.categories else "")
    match term:
        case ("named", _, name, 0, 0):
            return repr(name)
        case ("named", _, name, *window) if context.period_seconds == WEEK_SECONDS:
            return repr(name) if tuple(window) in IN_A_WEEK else f"the days around {name!r}"
        case ("named", _, name, first, last) if first != last or abs(first) > 1:
            return f"the days around {name!r}"
        case ("named", _, name, offset, _):
            return f"the day {'before' if offset < 0 else 'after'} {name!r}"
        case ("days off", weekend):
            return f"any holiday on a {'weekend' if weekend else 'weekday'}"
        case ("beside days off", offset):
            return f"the day {'before' if offset < 0 else 'after'} any holiday"
        case ("date", date):
            week = "the week of " if context.period_seconds == WEEK_SECONDS else ""
            return f"{week}{date % 100} {calendar.month_name[date // 100]}"
        case ("since", day, *inner):
            return f"a change to {_name(tuple(inner), context)} since {np.datetime64(day, 'D')}"
        case ("easter", offset):
            return EASTER_DAYS[offset] if (context.period_seconds or 0) <= DAY_SECONDS else "Easter"
        case ("around easter", *spell):
            return _spell_name("Easter", *spell)
        case ("around feast", _, name, *spell):
            return _spell_name(repr(name), *spell)
        case ("nth weekday", month, weekday, nth):
            return f"the {ORDINALS[nth]} {calendar.day_name[weekday]} of {calendar.month_name[month]}"
        case ("monthly weekday", weekday, nth):
            return f"the month's {ORDINALS[nth]} {calendar.day_name[weekday]}"
        case ("working day", nth) if nth < 0:
            return f"the month's {ORDINALS[-nth]} last working day"
        case ("working day", nth):
            return f"working day {nth} of the month"
        case ("due day", day):
            return f"the first working day from day {day} of the month"
        case ("fortnightly", phase):
            return f"each {_name(('every', 14, phase), context).removeprefix('a ')}"
        case ("year end", _, _):
            return "the days around Christmas and New Year"
        case ("run up", *_):
            return "the run-up to Christmas"
        case ("quarter day", day):
            return f"day {day % 100} of each quarter's {('first', 'second', 'last')[day // 100 - 1]} month"
        case ("black friday", offset):
            return BLACK_FRIDAY_NAMES.get(offset, "the days around Black Friday")
        case ("week", week):
            return f"week {week + 1}"
        case ("month days", first, last) if first < 0:
            return {-1: "the month's last day", -2: "the day before the month's last"}.get(
                first, f"the month's last {-first} days"
            )
        case ("month days", first, last):
            return f"day {first} of the month" if first == last else f"days {first} to {last} of the month"
        case ("payday", day):
            return f"the last working day up to day {day} of the month"
        case ("every", days, phase):
            return f"a {calendar.day_name[int(weekday_of(phase))]} every {days // 7} weeks"
        case ("week cycle", weeks, _):
            return f"one week in every {weeks}"
        case ("week cycle", *_):
            return "the last week of each month of a 4-4-5 calendar"
        case ("fiscal close", _, _, *later):
            return f"the last week of each fiscal {'month' if later else 'quarter'}"
        case ("closing day", months):
            return f"the {'year' if months == 12 else 'quarter'}'s last working day"
        case ("quarter end", first, _) if first < 0:
            return f"the quarter's last {1 - first} days"
        case ("quarter end", _, _):
            return "the end of the quarter"
        case ("weekday", weekday):
            return f"each {calendar.day_name[weekday]}"
    return PLAIN_NAMES[term[0]]


def _spell_name(feast: str, before: int, first: int, last: int, after: int) -> str:
    if first - before > 1:
        return f"the run-up to {feast}"
    if after - last > 1:
        return f"the weeks after {feast}"
    return f"the month before {feast}" if last - first > 27 else f"the days around {feast}"
