"""A place's public holidays: their dates by name, and as covariates known in advance."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.errors import DataError
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.named_days import EASTER, NamedDays, easter_sunday

YEARS_AHEAD = 10  # a model stores these too, so that a new `holidays` package cannot move its forecasts
EASTER_YEARS = range(1583, 4100)  # those for which its rule holds
# A lunar feast is called estimated until its date is announced, and is the same feast.
# A day off that is worked on another is named for that date, and is like all the others.
DETAILS = re.compile(r" \(estimated\)|, estimated(?=\))|(?<=\(substituted) from [^)]*")

Dates = dict[str, dict[int, set[int]]]  # by name and year, in days since 1970


def covering(named: NamedDays, clock: Ints, ahead: int = 0) -> NamedDays:
    """With the holidays of the years around `clock`. Only years that `named` lacks are looked up."""
    first, last = np.array([clock.min(), clock.max()], "M8[s]").astype("M8[Y]").astype(int) + 1970
    lacking = sorted(set(range(first - 1, last + 2 + ahead)) - set(named.years))
    if not named.place or not lacking:
        return named
    country, region, others = _resolve(named.place)
    public = _look_up(country, region, lacking)
    regional, days = _regional(country, others, lacking, public), dict(named.days)
    if EASTER not in public:
        # It moves trade in many places where it is no holiday by law, being a Sunday.
        regional[EASTER] = {year: {easter_sunday(year)} for year in lacking if year in EASTER_YEARS}
    for kind, found in (("public", public), ("regional", regional)):
        for name, by_year in found.items():
            days[kind, name] = np.array(sorted(set(days.get((kind, name), ())).union(*by_year.values())))
    return replace(named, days=days, years=(*named.years, *lacking))


def holiday_columns(named: NamedDays, clock: Ints, period_seconds: float | None) -> Floats:
    """For each row, how many holidays its day or longer period holds, and the next and the previous one."""
    day, span = clock // DAY_SECONDS, max(round((period_seconds or 0) / DAY_SECONDS - 0.25), 1)
    days = named.dates("public")
    counts = np.diff([np.searchsorted(days, day + shift * span) for shift in (-1, 0, 1, 2)], axis=0)
    return counts[[1, 2, 0]].T.astype(float, order="C")


def _resolve(place: str) -> tuple[str, str | None, tuple[str, ...]]:
    """The country's code, the region's, and where no region is named, those of them all."""
    import holidays

    country, _, region = place.partition("-")
    try:
        whole = holidays.country_holidays(country.upper())
    except NotImplementedError as error:
        raise DataError(
            f"holidays={place!r} is unknown. Give an ISO code such as 'GB' or 'GB-SCT'."
        ) from error
    if not region:
        return country.upper(), None, tuple(whole.subdivisions)
    spellings = {name.casefold(): name for name in (*whole.subdivisions_aliases, *whole.subdivisions)}
    spelling = spellings.get(region.casefold(), region.upper())
    try:
        holidays.country_holidays(country.upper(), subdiv=spelling)
    except NotImplementedError as error:
        regions = ", ".join(whole.subdivisions) or "none"
        raise DataError(f"holidays={place!r} is unknown. The regions of {country} are: {regions}.") from error
    return country.upper(), spelling, ()


def _look_up(country: str, region: str | None, years: list[int]) -> Dates:
    import holidays

    found = holidays.country_holidays(country, subdiv=region, years=years, language="en_US")
    dates: Dates = defaultdict(lambda: defaultdict(set))
    for date in sorted(date for date in found if date.year in years):
        for name in found.get_list(date):
            dates[DETAILS.sub("", name)][date.year].add(int(np.datetime64(date).astype(int)))
    return dates


def _regional(country: str, regions: tuple[str, ...], years: list[int], public: Dates) -> Dates:
    """The days that only some regions keep. One name on different dates becomes several, by region."""
    national = {day for by_year in public.values() for days in by_year.values() for day in days}
    merged: Dates = {}
    variants: dict[str, list[str]] = defaultdict(list)
    for region in regions:
        for name, by_year in _look_up(country, region, years).items():
            if not (extra := {year: days for year, days in by_year.items() if days - national}):
                continue
            for label in variants[name]:
                if all(merged[label].get(year, days) == days for year, days in extra.items()):
                    break
            else:
                label = f"{name} ({region})" if variants[name] or name in public else name
                variants[name].append(label)
            merged[label] = merged.get(label, {}) | extra
    return merged
