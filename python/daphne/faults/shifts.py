"""A lasting new level is no fault. Earlier rows are brought to it, so that every chain follows at once."""

import warnings

import numpy as np

from daphne import _core
from daphne.arrays import Bools, Floats, Ints
from daphne.faults.audit import Audit
from daphne.faults.excuses import HIGH, LEVEL, LOW, excused, levels_of
from daphne.faults.seasonal_moves import are_seasonal, yearly_memory
from daphne.faults.steps import at_new_steps
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS
from daphne.panel.origins import last_origins

# After this many windows and seasons a chain has seen enough of the new level by itself.
FOLLOWED_WINDOWS, FOLLOWED_SEASONS = 8, 3
# The kernel takes the old level from these.
BASELINE_WINDOWS, BASELINE_SEASONS = 3, 4
# A series has only recovered if it is back where it was so many cycles ago, to within this share of its move.
EARLIER_CYCLES, RECOVERED = np.array([4, 5, 6]), 1 / 3
RECOVERY_SECONDS = 2 * DAY_SECONDS  # until then the chains would carry on at the level that it left
LAUNCH_SALES, LAUNCH_CHANCE = 3, 1e-3
EDGE_SECONDS = 10 * 3600  # a weekend shows from Friday afternoon, and is over by Monday morning


def shift_memory(audit: Audit, context: Context) -> int:
    """The rows up to an origin that decide whether its level is new."""
    cycles = int(EARLIER_CYCLES[-1]) * _short_cycle(audit, context)
    before = max(yearly_memory(audit, context), cycles + audit.window(context))
    return max(_step_memory(audit, context), _followed_rows(audit, context) + before)


def _step_memory(audit: Audit, context: Context) -> int:
    windows = BASELINE_WINDOWS + audit.following[1]
    baseline = BASELINE_SEASONS * max(audit.seasons, default=1) + windows * audit.window(context)
    return _followed_rows(audit, context) + baseline


def latest_shifts(audit: Audit, panel: Panel, origins: Ints) -> tuple[Ints, Floats]:
    """For each origin, the first row of a recent new level or else -1, and its ratio to the old one.

    After a launch the ratio is NaN, as the zeros before it say nothing of the level.
    """
    ids, context = panel.ids[panel.series[origins]], panel.context
    norms = np.where(ids[:, None] >= 0, audit.norms[ids, 0], np.nan)
    starts = origins - np.minimum(panel.position[origins], _step_memory(audit, context) - 1)
    values = levels_of(panel, audit.excuses)
    reach, settings = _followed_rows(audit, context), audit.settings(context, 0)
    # A promotion moves the level too, now or a year ago, but the chains know of it.
    bits = excused(panel, audit.excuses)
    plain = np.where(bits & (HIGH | LOW) > 0, np.nan, values)
    given = plain, starts, origins + 1, norms.ravel(), reach, audit.following, settings
    rows, ratios = _core.latest_shifts(*given)
    rows[bits[rows] & LEVEL > 0] = -1
    if (rows >= 0).any() and audit.lacks_the_week(context):
        rows[_is_near_a_weekend_edge(panel.clock[rows])] = -1
    if len(moved := np.flatnonzero(rows >= 0)):
        moves = audit, panel, plain, rows[moved], origins[moved], ratios[moved]
        rows[moved[are_seasonal(*moves) | _are_recoveries(*moves)]] = -1
    # Last year's season, or an earlier burst, shows that this is no launch.
    firsts = np.minimum(starts, origins - np.minimum(panel.position[origins], audit.memory(context) - 1))
    launches = _launches(values, firsts, origins, reach)
    return np.where(launches >= 0, launches, rows), np.where(launches >= 0, np.nan, ratios)


def _are_recoveries(
    audit: Audit, panel: Panel, values: Floats, rows: Ints, origins: Ints, ratios: Floats
) -> Bools:
    """Marks the moves that only end a lull or a surge, which had spoiled the baseline."""
    if not (cycle := _short_cycle(audit, panel.context)):
        return np.zeros(len(rows), dtype=bool)
    window, backs = audit.window(panel.context), EARLIER_CYCLES[:, None] * cycle

    def is_as_earlier(lasts: Ints, counts: Ints) -> Bools:
        """For the `counts` rows up to `lasts`."""
        now, then = (panel.lag(values, lasts[:, None, None], each + np.arange(window)) for each in (0, backs))
        both = (np.arange(window) < counts[:, None, None]) & np.isfinite(now + then)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            moves = np.log(np.where(both, now, 0).sum(axis=2) / np.where(both, then, 0).sum(axis=2))
            is_near = np.abs(np.nanmedian(moves, axis=1)) < RECOVERED * np.abs(np.log(ratios))
        return is_near & (np.isfinite(moves).sum(axis=1) > 1)

    ages = origins + 1 - rows
    is_over = ages * (panel.context.period_seconds or 0) > RECOVERY_SECONDS
    is_over |= is_as_earlier(rows - 1, np.full(len(rows), window))
    return is_over & is_as_earlier(rows - 1 + np.minimum(ages, window), ages)


def _short_cycle(audit: Audit, context: Context) -> int:
    """The rows of a week or less after which the pattern repeats; 0 in weekly or coarser data."""
    seconds = context.period_seconds or np.inf
    cycles = (rows for rows in (audit.window(context), *audit.seasons) if rows * seconds <= WEEK_SECONDS)
    return max(cycles, default=0)


def _is_near_a_weekend_edge(clock: Ints) -> Bools:
    before, after = (
        np.is_busday(((clock + side * EDGE_SECONDS) // DAY_SECONDS).astype("M8[D]")) for side in (-1, 1)
    )
    return before != after


def _launches(values: Floats, starts: Ints, origins: Ints, reach: int) -> Ints:
    """The first sale since each of `starts`, if recent and no chance after the zeros before it; or -1."""
    if not (is_zero := values == 0).any():
        return np.full(len(origins), -1)
    is_sale = np.abs(values) > 0
    zeros, sales = (np.append(0, np.cumsum(marks)) for marks in (is_zero, is_sale))
    first = np.minimum(np.searchsorted(sales, sales[starts] + 1) - 1, origins)
    idle, missed = zeros[first] - zeros[starts], zeros[origins + 1] - zeros[first]
    sold = sales[origins + 1] - sales[first]
    # About the mean chance of the idle rows, over the rates of sale that the rows since then allow.
    chance = ((missed + 1) / (missed + 1 + idle)) ** sold
    is_launch = (sold >= LAUNCH_SALES) & (origins - first < reach) & (chance < LAUNCH_CHANCE)
    return np.where(is_launch & (idle > origins - first), first, -1)


def follow_levels(audit: Audit, panel: Panel) -> Panel:
    """The panel for a forecast from each series' last origin."""
    return at_new_levels(audit, panel, *latest_shifts(audit, panel, last_origins(panel)))


def at_new_levels(audit: Audit, panel: Panel, rows: Ints, ratios: Floats) -> Panel:
    """`rows` and `ratios` are the `latest_shifts` at each series' last origin."""
    if not (rows >= 0).any():
        return panel
    is_older, window = np.arange(panel.rows) < rows[panel.series], audit.window(panel.context)
    known = at_new_steps(panel, np.where(np.isfinite(ratios), rows, -1), window)
    y = np.where(is_older, panel.y * ratios[panel.series], panel.y)
    for at in (column for sign, column, *_ in audit.excuses if sign == "limit"):
        y = np.where((panel.y <= panel.known[:, at]) & (y > known[:, at]), known[:, at], y)
    new_levels = np.column_stack([panel.period[rows], np.where(rows >= 0, ratios, np.nan)])
    return panel.replace(y=y, known=known, new_levels=new_levels)


def _followed_rows(audit: Audit, context: Context) -> int:
    return max(FOLLOWED_WINDOWS * audit.window(context), FOLLOWED_SEASONS * max(audit.seasons, default=1))
