"""Finds the seasons of a panel."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from statistics import fmean

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS, YEAR_SECONDS

SAMPLED_SERIES = (60, 300)  # the more, the shorter they are
MAX_ROWS = 50_000
MAX_SEASONS = 3
MAX_LAG = 1_500
MAX_HARMONICS = 8
NEIGHBOURS = 6
MANYFOLD, LOG_OFFSET = 5.0, 0.1  # the upper decile over the lower; a share of the lower
KEPT_CHANGES = (0.9, 0.99)  # quantiles at which they are clipped
# A calendar's own cycle is likely beforehand. Any other period is one pick among hundreds.
CALENDAR_DOUBT, OTHER_DOUBT = 2e-3, 1e-7
# The test has no power on fewer cycles than the first, and little on fewer than the second.
FEW_CYCLES, SOME_CYCLES = 6, 20
WEAK_DOUBT = 0.1
LEAST_CYCLES = 1.1
WEEKS = (1.5, 3)  # between which a week of hours is weighed rather than tested
# In a season this long, a peak over so many cycles must hold this share of the variance in so many series.
BRIEF_PEAK_SEASON, PEAK_CYCLES, PEAK_SHARE, SOME_SERIES = 96, 3, 0.5, 0.2
# A cycle that is no whole number of periods may slip by this much of a turn over the history.
MOST_SLIP = 0.2
# A cycle within this share of a year over one of these is the calendar's.
TURNS_A_YEAR, CALENDAR_SLACK = (1, 2, 4, 12, 24), 0.01
# Longer cycles are the year, which the calendar terms cover.
LONGEST_SECONDS = 300 * DAY_SECONDS


def find_seasons(panel: Panel, cycles: Sequence[int]) -> tuple[int, ...]:
    """Those of the calendar's `cycles` that the data shows, and any other clear period."""
    series = _sample(panel)
    seasons: list[int] = []
    for cycle in cycles:
        if _is_seasonal(series, cycle, seasons, CALENDAR_DOUBT) or (
            not seasons and _peaks_recur(series, cycle)
        ):
            seasons.append(cycle)
    longest = min(MAX_LAG, LONGEST_SECONDS / (panel.context.period_seconds or 1))
    if (panel.context.period_seconds or 0) > 2 * DAY_SECONDS and not seasons:
        longest = MAX_LAG
    while series and len(seasons) < MAX_SEASONS:
        rest = [_without(values, seasons) for values in series]
        tried = _other_periods(rest, int(longest), panel.context.period_seconds)
        found = next((each for each in tried if _is_seasonal(series, each, seasons, OTHER_DOUBT)), None)
        if not found:
            break
        seasons.append(found)
    return tuple(sorted(seasons))


def is_untested_week(panel: Panel, cycle: int, rows: int) -> bool:
    """Whether `cycle` is the week of sub-daily data that has shown it more than once, but not often."""
    is_week = cycle * (panel.context.period_seconds or 0) == WEEK_SECONDS and cycle > 7
    return is_week and WEEKS[0] * cycle <= rows < WEEKS[1] * cycle


def possible_season(panel: Panel, cycles: Sequence[int], found: Sequence[int], rows: int) -> int | None:
    """The calendar's shortest cycle or else its week, if not `found` but `panel` is too short to rule it out.

    `rows` is a typical series' whole length. Chains that use such a season compete with those that do not.
    """
    if not cycles or cycles[0] <= max(found, default=0) or rows < LEAST_CYCLES * cycles[0]:
        longer = (cycle for cycle in cycles if cycle > max(found, default=np.inf))
        return next((cycle for cycle in longer if is_untested_week(panel, cycle, rows)), None)
    cycle = cycles[0]
    if rows < FEW_CYCLES * cycle:
        return cycle
    has_signs = rows < SOME_CYCLES * cycle and _is_seasonal(_sample(panel), cycle, list(found), WEAK_DOUBT)
    return cycle if has_signs else None


def _sample(panel: Panel) -> list[Floats]:
    """Some of the series. They are drawn at random, as every nth of sorted keys can be all of one kind."""
    slices = list(panel.slices())
    most = int(np.clip(MAX_ROWS * len(slices) / max(panel.rows, 1), *SAMPLED_SERIES))
    drawn = np.sort(np.random.default_rng(0).permutation(len(slices))[:most])
    picked = (panel.y[slices[index]][-MAX_ROWS:] for index in drawn)
    return [_bridged(values) for values in picked if np.isfinite(values).sum() >= 8]


def _bridged(values: Floats) -> Floats:
    present = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(present[0], present[-1] + 1), present, values[present])


def _is_seasonal(series: list[Floats], season: int, found: list[int], doubt: float) -> bool:
    from scipy.special import bdtrc

    chances = np.array([_chance(values, season, found) for values in series if len(values) >= 2 * season])
    if not len(chances):
        return False
    # Many weak signs count as much as one strong one, but a lone series must be beyond doubt.
    hits = int((chances < 0.02).sum())
    by_count = hits > 0 and bdtrc(hits - 1, len(chances), 0.02) < doubt
    by_one = len(chances) * chances.min() < doubt**3
    return bool(by_count or by_one or np.quantile(chances, 0.2, method="lower") < doubt)


def _peaks_recur(series: list[Floats], season: int) -> bool:
    """Whether a brief peak, such as a nightly job's, comes in every cycle. Clipped changes hide it."""
    if season < BRIEF_PEAK_SEASON:
        return False
    found = 0
    for values in (each for each in series if len(each) >= PEAK_CYCLES * season):
        swings = (values - np.median(values))[len(values) % season :].reshape(-1, season)
        # Most of the variance is in what nearly every cycle has, and a wandering level does not have that.
        shared = np.quantile(swings, 0.2, axis=0, method="lower").clip(min=0)
        found += (shared**2).mean() > PEAK_SHARE * (swings**2).mean()
    return found > SOME_SERIES * len(series)


def _chance(values: Floats, season: int, found: list[int]) -> float:
    """Where the size varies manyfold, the largest stretch would drown the rest, so the logs are tried too."""
    plain = _chance_of_changes(values, season, found)
    small, large = np.sort(values)[[len(values) // 10, -1 - len(values) // 10]]
    if not 0 < MANYFOLD * small < large or values.min() < 0:
        return plain
    return min(plain, 2 * _chance_of_changes(np.log(values + LOG_OFFSET * small), season, found))


def _chance_of_changes(values: Floats, season: int, found: list[int]) -> float:
    """Large changes may be the season's own peaks or spikes that drown it, so both readings are tried."""
    changes = np.diff(values, prepend=values[0])
    limits = set(np.quantile(np.abs(changes), KEPT_CHANGES).tolist())
    floor = 1e-20 * float(values @ values)
    return len(limits) * min(
        _chance_of_power(changes.clip(-each, each), floor, season, found) for each in limits
    )


def _chance_of_power(changes: Floats, floor: float, season: int, found: list[int]) -> float:
    """The chance of so much power at the season's harmonics, against the frequencies beside them."""
    from scipy.special import chdtrc

    turns = len(changes) // season
    power = np.abs(np.fft.rfft(changes[-turns * season :])) ** 2
    power += 1e-12 * power.sum() / len(power) + floor + 1e-300
    echoes: dict[int, list[float]] = defaultdict(list)
    for order, echo, beside in _harmonics(turns, season, tuple(found)):
        surprise = len(beside) * math.log1p(power[order * turns] / power[beside].sum())
        # The highest frequency has one degree of freedom, and so a heavier tail.
        echoes[echo].append(surprise * (0.65 if 2 * order == season else 1))
    if not (surprises := [each for group in echoes.values() for each in group]):
        return 1.0
    together = chdtrc(2 * len(echoes), 2 * sum(map(fmean, echoes.values())))
    return float(2 * min(together, len(surprises) * math.exp(-max(surprises))))


@lru_cache(maxsize=256)
def _harmonics(turns: int, season: int, found: tuple[int, ...]) -> list[tuple[int, int, Ints]]:
    """Those that no found season has: each one's order, its echo, and the frequencies beside it."""
    quiet = np.flatnonzero(np.arange(turns * season // 2 + 1) % turns)
    orders = [k for k in range(1, season // 2 + 1) if all(k * other % season for other in found)]
    # A level that is drawn anew each day echoes in several harmonics of the week, which then count as one.
    repeats = min((season // other for other in found if not season % other), default=season)
    harmonics: list[tuple[int, int, Ints]] = []
    for order in orders[:MAX_HARMONICS]:
        middle = np.searchsorted(quiet, order * turns)
        if len(beside := quiet[max(middle - NEIGHBOURS, 0) : middle + NEIGHBOURS].copy()):
            harmonics.append((order, min(order % repeats, -order % repeats), beside))
    return harmonics


def _without(values: Floats, seasons: list[int]) -> Floats:
    """The series less its straight trend and its mean patterns."""
    time = np.arange(len(values))
    centred, rest = time - time[-1] / 2, values - values.mean()
    rest -= centred * (centred @ rest / (centred @ centred))
    for season in seasons:
        place = time % season
        rest = rest - (np.bincount(place, rest) / np.bincount(place))[place]
    return rest


def _other_periods(series: list[Floats], longest: int, period_seconds: float | None) -> Iterator[int]:
    """Where the values or their changes come back, and then the whole turns of such a cycle."""
    longest = min(longest, int(np.median([len(values) for values in series])) // 3)
    peaks = []
    for variant in (series, [np.diff(values) for values in series]):
        if (peak := _peak(variant, longest)) and peak not in peaks:
            peaks.append(peak)
            yield peak
    if not peaks:
        return
    length = _exact_length(series, peaks[0])
    if any(abs(length * (period_seconds or 0) * n / YEAR_SECONDS - 1) < CALENDAR_SLACK for n in TURNS_A_YEAR):
        return
    spans = length * np.arange(1, MAX_HARMONICS + 1)
    spans = spans[spans <= max(longest, length)]
    slips = np.abs(spans - spans.round()) / spans * max(map(len, series)) / length
    if (whole := round(spans[np.argmin(slips.clip(min=MOST_SLIP))])) not in peaks:
        yield whole


def _exact_length(series: list[Floats], near: int) -> float:
    """That of the strongest wave near a lag, such as a tide's 12.42 hours."""
    size = 8 << max(map(len, series)).bit_length()
    slack = max(1, near / 10)
    bins = np.arange(int(size / (near + slack)), min(int(size / (near - slack)), size // 2) + 1)
    powers = (np.abs(np.fft.rfft(values, size)[bins]) ** 2 / (values @ values or 1) for values in series)
    return size / int(bins[np.argmax(sum(powers))])


def _peak(series: list[Floats], longest: int) -> int | None:
    """The first lag at which the mean autocorrelation comes back near its best."""
    if (lags := longest + 2) < 4:
        return None
    correlation = np.zeros(lags)
    for values in series:
        size = 1 << (len(values) + lags).bit_length()
        products = np.fft.irfft(np.abs(np.fft.rfft(values - values.mean(), size)) ** 2)[:lags]
        correlation += products / (products[0] or 1) / len(series)
    inner = correlation[1:-1]
    rise = inner - np.minimum.accumulate(inner)
    peaks = (inner > correlation[:-2]) & (inner >= correlation[2:]) & (rise > 0.3) & (inner > 0.2)
    if not peaks.any():
        return None
    first = int(np.flatnonzero(peaks & (inner >= 0.85 * inner[peaks].max()))[0])
    # Noise puts small peaks on the flank of a broad one.
    return 1 + first + int(np.argmax(inner[first : first + first // 4 + 1]))
