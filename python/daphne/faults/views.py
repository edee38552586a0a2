"""A history as it was known at each of many origins, for a backtest.

A stuck sensor or a slump shows only some rows later, and the verdicts on its first rows then change. An
origin in between gets a copy of its series that ends there, so it is forecast as `predict` would have.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from daphne.arrays import Bools, Ints
from daphne.faults.audit import Audit
from daphne.faults.findings import Findings
from daphne.faults.ranges import factors_ahead
from daphne.faults.shifts import follow_levels, latest_shifts, shift_memory
from daphne.faults.stalls import are_stalled, with_stalls
from daphne.panel import ROW_FIELDS, Panel
from daphne.panel.origins import last_origins
from daphne.panel.ragged import offsets_of, runs

COPIED_ROWS = 1_000_000  # at a time, to bound memory
REPAIRED_FIELDS = ("y", "observed", "past", "known")


class View(NamedTuple):
    panel: Panel
    origins: Ints  # ascending rows of `panel`
    places: Ints  # which of the origins asked for they are


def views(
    audit: Audit, findings: Findings, learned_to: Ints, origins: Ints, memory: int | None
) -> Iterator[View]:
    """Views that between them hold each of the ascending `origins`, and the `memory` rows up to it."""
    raw, panel = findings.raw, findings.repaired
    is_settled = findings.is_settled(origins)
    is_apart = is_settled & is_special(audit, findings, origins)
    if len(plain := np.flatnonzero(is_settled & ~is_apart)):
        yield View(*recent_rows(panel, origins[plain], memory), plain)

    needed = memory and max(memory, shift_memory(audit, raw.context))
    firsts = _first_rows(panel, origins, needed)
    for places in _batches(np.flatnonzero(is_apart), origins - firsts):
        copies = copies_of(panel, firsts[places], origins[places])
        _restore_known_ahead(audit, copies, findings, origins[places])
        copies = with_stalls(follow_levels(audit, copies), audit, findings, origins[places])
        yield View(copies, last_origins(copies), places)

    for then, its_ends, rows, places in _audited_anew(audit, findings, learned_to, origins, raw.rows):
        for view in views(audit, then, its_ends, rows, memory):
            yield view._replace(places=places[view.places])


def _audited_anew(
    audit: Audit, findings: Findings, learned_to: Ints, origins: Ints, lookback: int
) -> Iterator[tuple[Findings, Ints, Ints, Ints]]:
    """Audits of copies that end sooner, for the unsettled `origins`, and hold `lookback` rows before them.

    With each come its `learned_to`, the origins' rows in it, and which of `origins` they are.
    """
    raw, waiting = findings.raw, np.flatnonzero(~findings.is_settled(origins))
    # Origins that wait for the same row see the same past.
    keys = np.column_stack([raw.series[origins[waiting]], findings.until[origins[waiting]]])
    _, earliest, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    firsts = origins[waiting[earliest]]
    lasts, firsts = firsts.copy(), firsts - np.minimum(raw.position[firsts], lookback)
    np.maximum.at(lasts, group, origins[waiting])
    for groups in _batches(np.arange(len(lasts)), lasts - firsts):
        copies = copies_of(raw, firsts[groups], lasts[groups])
        members = np.flatnonzero((group >= groups[0]) & (group <= groups[-1]))
        members = members[np.argsort(group[members], kind="stable")]
        rows = copies.offsets[group[members] - groups[0]] + origins[waiting[members]] - firsts[group[members]]
        its_ends = learned_to[raw.series[lasts[groups]]]
        yield audit.run(copies, its_ends), its_ends, rows, waiting[members]


def joint_views(
    audit: Audit, findings: Findings, learned_to: Ints, origins: Ints, memory: int | None
) -> Iterator[View]:
    """As `views`, for series that are forecast together, as in a hierarchy: each view holds them all."""
    raw, dates = findings.raw, findings.raw.period[origins]
    ends = last_origins(raw)
    rows = np.flatnonzero(np.isin(raw.period, dates) & (np.arange(raw.rows) <= ends[raw.series]))
    odd_dates = np.unique(raw.period[rows[~findings.is_settled(rows) | is_special(audit, findings, rows)]])
    if len(plain := np.flatnonzero(~np.isin(dates, odd_dates))):
        yield View(findings.repaired, origins[plain], plain)
    for date in odd_dates:
        series = np.flatnonzero(raw.period[raw.offsets[:-1]] <= date)
        lasts = ends[series] - np.maximum(raw.period[ends[series]] - date, 0)
        then = audit.run(copies_of(raw, raw.offsets[series], lasts), learned_to[series])
        copies = with_stalls(then.repaired, audit, then, last_origins(then.raw))
        places = np.flatnonzero(dates == date)
        own = last_origins(copies)[np.searchsorted(series, raw.series[origins[places]])]
        yield View(follow_levels(audit, copies), own, places)


def as_first_seen(audit: Audit, findings: Findings, learned_to: Ints, among: Bools | bool = True) -> Panel:
    """Each row `among` those marked as it was repaired when it was the latest, with no hindsight."""
    panel = findings.repaired
    rows = np.flatnonzero(among & (np.arange(panel.rows) <= last_origins(panel)[panel.series]))
    if not len(rows := rows[~findings.is_settled(rows)]):
        return panel
    fields = {name: getattr(panel, name).copy() for name in REPAIRED_FIELDS}
    # Whole copies would take time with the square of a series' length. A unit, though, is told from far back.
    lookback = panel.rows if findings.rescaled else audit.lookback(panel.context)

    def enter(later: Findings, ends: Ints, origins: Ints, targets: Ints) -> None:
        for then, its_ends, own, places in _audited_anew(audit, later, ends, origins, lookback):
            for name, values in fields.items():
                values[targets[places]] = getattr(then.repaired, name)[own]
            enter(then, its_ends, own, targets[places])

    enter(findings, learned_to, rows, rows)
    return panel.replace(**fields)


def recent_rows(panel: Panel, origins: Ints, memory: int | None) -> tuple[Panel, Ints]:
    """Only the rows that forecasts from `origins` can use, and the origins' rows among them."""
    first, last = np.full(len(panel.ids), panel.rows), np.full(len(panel.ids), -1)
    np.minimum.at(first, panel.series[origins], _first_rows(panel, origins, memory))
    np.maximum.at(last, panel.series[origins], origins + panel.context.reach)
    rows = np.arange(panel.rows)
    keep = (rows >= first[panel.series]) & (rows <= last[panel.series])
    return (panel, origins) if keep.all() else (panel.take(keep), np.cumsum(keep)[origins] - 1)


def _first_rows(panel: Panel, origins: Ints, memory: int | None) -> Ints:
    """The first of the `memory` rows up to each origin, or its last observation if that is earlier."""
    starts = origins - panel.position[origins]
    seen = np.maximum.accumulate(np.where(panel.observed, np.arange(panel.rows), 0))[origins]
    return starts if memory is None else np.maximum(starts, np.minimum(origins + 1 - memory, seen))


def is_special(audit: Audit, findings: Findings, origins: Ints) -> Bools:
    """Marks the origins at a new level or in a stall, and those with a faulty known covariate ahead."""
    counts = np.cumsum(findings.kinds[:, 1 + len(findings.raw.context.past) :].any(axis=1))
    has_repairs = counts[origins + findings.raw.context.reach] > counts[origins]
    is_moved = latest_shifts(audit, findings.repaired, origins)[0] >= 0
    return has_repairs | is_moved | are_stalled(audit, findings, origins)


def _restore_known_ahead(audit: Audit, copies: Panel, findings: Findings, origins: Ints) -> None:
    leads = np.arange(1, copies.context.reach + 1)
    given = findings.raw.known[origins[:, None] + leads]
    for column, at in enumerate(findings.known, 1 + len(copies.context.past)):
        if column in findings.rescaled:
            given[..., at] *= factors_ahead(
                given[..., at], findings.rescaled[column][origins], audit.ranges, at
            )[:, None]
    copies.known[last_origins(copies)[:, None] + leads] = given


def _batches(chosen: Ints, sizes: Ints) -> list[Ints]:
    batch = np.cumsum(sizes[chosen]) // COPIED_ROWS
    return np.split(chosen, np.flatnonzero(np.diff(batch)) + 1) if len(chosen) else []


def copies_of(panel: Panel, firsts: Ints, origins: Ints) -> Panel:
    """A series for each origin, from its row in `firsts`, with only known values after the origin."""
    sizes, series = origins + panel.context.reach + 1 - firsts, panel.series[origins]
    rows = runs(firsts, sizes)
    fields = {name: getattr(panel, name)[rows] for name in ROW_FIELDS}
    ahead = rows > np.repeat(origins, sizes)
    for name, blank in (("y", np.nan), ("past", np.nan), ("labels", np.nan), ("observed", False)):
        fields[name][ahead] = blank
    own = {name: getattr(panel, name)[series] for name in ("ids", "weights", "static")}
    return panel.replace(offsets=offsets_of(sizes), **own, **fields)
