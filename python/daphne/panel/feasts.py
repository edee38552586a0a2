"""Feasts that keep no date, such as Eid or the lunar New Year, and the weeks around them.

A season would take those weeks for fixed ones, and be wrong by up to five.
"""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.panel.named_days import NamedDays, days_after_easter

# In days from the feast's first: the last with no effect, the first and last with all, the next with none.
Spell = tuple[int, int, int, int]

LONGEST_SPELL = 42
RUN_UPS = tuple((-days, -1, -1, 0) for days in (7, 14, 21, 28, LONGEST_SPELL))
# The long weekend, Holy Week, the week after, and the school holidays.
EASTER_SPELLS = (*RUN_UPS, (-3, -2, 1, 2), (-8, -7, -1, 0), (0, 1, 7, 8), (-9, -8, 7, 8))
RECOVERIES = tuple((-1, 0, last, after) for last in (0, 6) for after in (14, 24))
FEAST_SPELLS = (*RUN_UPS, (-31, -30, -1, 0), *RECOVERIES)  # with a month of fasting
LEAST_MOVE = 9  # days from year to year; a holiday that keeps a weekday of its month moves less
FEAST_DAYS = 30  # within which a name's dates are one feast


def spell_values(offsets: Ints, *spell: int) -> Floats:
    return np.interp(offsets, spell, (0, 1, 1, 0))


def moving_feasts(named: NamedDays) -> list[tuple[str, str]]:
    """The yearly public holidays that keep neither their place in the year nor their distance from Easter."""
    return [key for key, dates in named.days.items() if key[0] == "public" and _moves(_firsts(dates))]


def comes_once_a_year(dates: Ints) -> bool:
    """Or less often. One name may also stand for any day off that is given in exchange."""
    return bool(np.diff(_firsts(dates)).min(initial=365) >= 365 - LONGEST_SPELL)


def days_after_feast(days: Ints, dates: Ints) -> Ints:
    """Counted from the first day of the nearest one; with no dates, beyond any spell."""
    if not len(firsts := _firsts(dates)):
        return np.full(len(days), 2 * LONGEST_SPELL)
    return days - firsts[np.searchsorted((firsts[1:] + firsts[:-1]) / 2, days)]


def _moves(firsts: Ints) -> bool:
    moves = np.abs(np.diff(firsts) - 365)
    is_yearly = len(moves) > 1 and moves.max() <= LONGEST_SPELL
    return bool(is_yearly and np.median(moves) >= LEAST_MOVE and np.ptp(days_after_easter(firsts)) > 0)


def _firsts(dates: Ints) -> Ints:
    return dates[np.diff(dates, prepend=-np.inf) > FEAST_DAYS]
