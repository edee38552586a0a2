"""Tells a step or a single spell from the shape of a year, where some dates have come only once."""

import numpy as np

from daphne.arrays import Bools, Floats, Ints
from daphne.methods.features.years_of_days import DAYS, YearsOfDays
from daphne.panel import Panel
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.named_days import CHRISTMAS_BREAK, RUN_UP

HARMONICS = 2  # of a smooth year
# What only the event explains must be so many times what only a smooth year does. A step never came back, but
# a spell may well be a summer break.
STEP_ODDS, SPELL_ODDS = 2.0, 8.0
LONGEST_SPELL = 26  # weeks; a longer one is rather the time between two
LONGEST_PROMOTION = 10  # weeks; a longer rise that ends again is rather a high season
REPEATED = 0.4  # of a spell's size, on its dates in the other year
# What an earlier step leaves of a real season may look like an event, but explains less of the variance.
PLAIN_SHARE = 0.6
CHRISTMAS_SLACK = 14  # days by which a spell may outlast the run-up and the break


def are_one_offs(weekly: Floats) -> Bools:
    """From each series' means over the week around each date: whether one event is all of its swing."""
    seen = (np.flatnonzero(np.isfinite(each)) for each in weekly)
    return np.array(
        [
            len(dates) < 2 * DAYS and _is_one_off(each, dates)
            for each, dates in zip(weekly, seen, strict=True)
        ],
        dtype=bool,
    )


def has_one_off(train: Panel) -> bool:
    """Whether that holds for the total of these daily or finer series, which a pooled fit would learn."""
    seconds = train.context.period_seconds or 0
    if not 0 < seconds <= DAY_SECONDS or np.median(train.lengths) * seconds >= 2 * DAYS * DAY_SECONDS:
        return False
    with np.errstate(all="ignore"):
        days = YearsOfDays.of(train, factors=False)
        total = YearsOfDays(days.sums.sum(axis=0)[None], days.weights.sum(axis=0)[None], factors=False)
        weekly = total.smoothed(7)[0]
        seen = np.flatnonzero(np.isfinite(weekly))
        return DAYS < len(seen) < 2 * DAYS and _is_one_off(weekly, seen, PLAIN_SHARE)


def _is_one_off(weekly: Floats, seen: Ints, least_share: float = 0.0) -> bool:
    dates = seen[::7]
    y, angles = weekly[dates], 2 * np.pi * np.outer(dates / DAYS, 1 + np.arange(HARMONICS))
    line, waves = np.vander(dates / DAYS, 2), np.hstack([np.sin(angles), np.cos(angles)])
    inside = _likeliest_spell(y, np.linalg.qr(line)[0])
    spell, year, both = (_left(y, line, *parts) for parts in ([inside], [waves], [inside, waves]))
    is_step = inside[0] or inside[-1]
    odds = STEP_ODDS if is_step else SPELL_ODDS
    if year @ year - both @ both < odds * (spell @ spell - both @ both):
        return False
    if spell @ spell > (1 - least_share) * np.square(_left(y, line)).sum():
        return False
    lift = _left(inside * 1.0, line)
    size = float(y @ lift / (lift @ lift))
    if size > 0 and not is_step and inside.sum() > LONGEST_PROMOTION:
        return False
    # Dates are a week apart, so those of the other year are the nearest ones.
    other = ~inside & (np.abs(np.abs(dates[:, None] - dates[inside]) - DAYS) <= 7 / 2).any(axis=1)
    is_repeated = other.any() and spell[other].mean() / size > REPEATED
    return not is_repeated and not _is_christmas(dates[inside], size)


def _likeliest_spell(y: Floats, line: Floats) -> Bools:
    """The run of weeks whose own level explains most beside an orthonormal `line`. A step runs to an end."""
    columns = np.column_stack([_left(y, line), np.ones(len(y)), line])
    running = np.pad(columns, ((1, 0), (0, 0))).cumsum(axis=0).T
    first, stop = np.triu_indices(len(y) + 1, 1)
    score, length, *along = running[:, stop] - running[:, first]
    is_event = (length <= LONGEST_SPELL) | (stop == len(y))
    best = np.argmax(is_event * score**2 / (length - np.square(along).sum(axis=0) + 1e-6))
    return np.isin(np.arange(len(y)), np.arange(first[best], stop[best]))


def _is_christmas(dates: Ints, size: float) -> bool:
    """A run-up or a lull, which is believed at first sight."""
    first = (RUN_UP if size > 0 else CHRISTMAS_BREAK)[0] - CHRISTMAS_SLACK
    return bool(((dates - first) % DAYS <= CHRISTMAS_BREAK[1] + CHRISTMAS_SLACK - first).all())


def _left(y: Floats, *columns: Floats | Bools) -> Floats:
    """The residuals of a regression."""
    x = np.column_stack(columns).astype(float)
    return y - x @ np.linalg.lstsq(x, y)[0]
