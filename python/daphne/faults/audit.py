"""The audit: what is normal in each column of each series, and the faults that stand out against it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from daphne import _core
from daphne.arrays import Bools, Floats, Ints
from daphne.data.panels import MAX_SERIES_ROWS
from daphne.faults.churn import STOPPED_ROWS, shows_churn
from daphne.faults.excuses import (
    HIGH,
    RESTART,
    SIGNS,
    Excuse,
    excused,
    is_continuous,
    learn_excuses,
    learn_occasions,
    pandemic_onset,
)
from daphne.faults.findings import SETTLED, Findings, Kind, audited_columns, is_unreal
from daphne.faults.habits import mild_spikes, repeated_peaks, spike_leeway
from daphne.faults.ranges import factors_ahead, known_ranges
from daphne.panel import Context, Panel
from daphne.panel.durations import DAY_SECONDS, WEEK_SECONDS, YEAR_SECONDS
from daphne.panel.origins import count_so_far, last_origins, rows_in_a_week
from daphne.panel.ragged import runs
from daphne.panel.totals import is_to_date, restarts, turns

# The Rust kernel's `Norms`, which says what each means.
NORMS = (
    *("noise", "high", "low", "peak", "grain", "repeats", "zeros", "cap", "floor", "drift", "swing"),
    *("shortest_slump", "longest_slump", "meter", "units", "outage", "lull"),
)
TO_DATE = 2.0  # the norm `meter` of a total that only the calendar starts again
# A level is measured over at least this many rows: a week of days, or a quarter of months.
FINE_WINDOW, COARSE_WINDOW = 7, 3
# A run of one value is believed once it outlasts all of these, and twice any that ended in training.
PATIENT_ROWS, PATIENT_SECONDS = 6, 21 * DAY_SECONDS
# So many values of a run of faults in the target get an estimate. Chains forecast better across a longer
# gap than from estimates, and the search tries ways to fill it.
ESTIMATED_ROWS = 2
# The kernel looks back this many seasons, and this many rows besides.
MEMORY_SEASONS, MEMORY_ROWS = 5, 64
# For a slump it looks back the lesser of these.
MEMORY_YEARS, MEMORY_WINDOWS = 1.1, 58
LONG_WEEKEND_SECONDS = 3 * DAY_SECONDS
# A series that the audit has not met must have this many rows before it is judged.
OPENING_ROWS, OPENING_SEASONS = 24, 2
# A known column is a counter if this share of its first so many changes are one and the same.
COUNTING_SHARE, COUNTED_ROWS = 0.75, 20_000

# The Rust kernel's `Following`: a share of a window, a number of windows, and a number of drifts.
Following = tuple[float, int, float]
QUICK_FOLLOWING: Following = 0.5, 3, 0.5
MOST_USUAL_WINDOWS = 100

Settings = tuple[list[int], int, int, float, int, bool]


@dataclass(frozen=True)
class Audit:
    """The columns are the target, the numeric past-only covariates, and the known ones listed in `known`."""

    seasons: tuple[int, ...]
    known: tuple[int, ...]
    norms: Floats  # (series, columns, NORMS); NaN for a series that had too few values
    anchors: Ints  # (series, columns) a period whose unit all others are brought to
    outages: Floats  # (columns,) the longest run of one faulty value that ended
    excuses: tuple[Excuse, ...]
    ranges: Floats  # the least and the greatest of each known covariate in training, or no rows
    repairs: bool = True  # false under `repair=False`, and for a model of format 1, which only warns
    following: Following = 1.0, 0, 0.0  # as in the model files that do not state it
    open_share: float = 1.0  # of a week's periods that the calendar has: five in seven for working days
    has_churn: bool = False  # items of a monthly or coarser panel have been discontinued in training

    @classmethod
    def learn(
        cls,
        panel: Panel,
        seasons: tuple[int, ...],
        learned_to: Ints,
        has_churn: bool | None = None,
        *,
        blind: bool = False,
    ) -> Audit:
        """Learn from each series' rows up to its period `learned_to`.

        The unit is that of its last rows, or if `blind` that of the last ones that are learned from.
        """
        context, learned = panel.context, panel.period <= learned_to[panel.series]
        numeric = [at for at, column in enumerate(context.known) if column.categories is None]
        known = tuple(at for at in numeric if _is_measured(panel.known[learned, at]))
        columns = _columns(panel, known)
        audit = cls.unlearned(seasons, known, len(panel.ids), len(context.past))
        has_churn = shows_churn(panel, learned) if has_churn is None else has_churn
        audit = replace(audit, open_share=_open_share(panel), has_churn=has_churn)
        starts, ends = panel.offsets[:-1], last_origins(panel) + 1
        stops = starts + np.bincount(panel.series, learned).astype(np.int64).clip(max=ends - starts)
        plain, ranges = np.zeros(panel.rows, dtype=np.uint8), known_ranges(panel)
        for at, values in enumerate(columns):
            settings = audit.settings(context, at)
            anchors = _core.lasting_units(values, starts, stops if blind else ends, settings)
            audit.anchors[:, at] = panel.period[starts + anchors]
            audit._learn_column(at, values, plain, starts, stops, settings)
            # Sizes, such as a cap, must be learned in the unit in which they will be used.
            converted, factors = audit._in_one_unit(at, values, starts, ends, anchors, settings)
            if (is_other := factors[np.maximum(stops - 1, starts)] != 1).any():
                values = np.where(is_other[panel.series], converted, values)
                audit._learn_column(at, values, plain, starts, stops, settings)
            if (place := at - 1 - len(context.past)) >= 0 and (factors != 1).any():
                seen = converted[np.arange(panel.rows) < ends[panel.series]]
                ranges[known[place]] = np.nanmin(seen), np.nanmax(seen)
            if at == 0:
                audit = audit._with_habits(panel.replace(y=values), learned, stops)
        outages = np.fmax.reduce(audit.norms[..., NORMS.index("outage")], axis=0, initial=0)
        return replace(audit, outages=outages, ranges=ranges, following=QUICK_FOLLOWING)

    @classmethod
    def unlearned(cls, seasons: tuple[int, ...], known: tuple[int, ...], series: int, past: int) -> Audit:
        """An audit that learns every series anew from the history that it is given."""
        shape = series, 1 + past + len(known)
        norms, ranges = np.full((*shape, len(NORMS)), np.nan), np.empty((0, 2))
        return cls(seasons, known, norms, np.zeros(shape, dtype=np.int64), np.zeros(shape[1]), (), ranges)

    def require_sound(self) -> None:
        """Raises `ValueError` for stored values that no audit could have learned."""
        norms = dict(zip(NORMS, np.moveaxis(self.norms[~np.isnan(self.norms[..., 0])], -1, 0), strict=True))
        share, windows, wavering = self.following
        is_sound = (
            all((norms[name] >= 1).all() for name in ("high", "low", "repeats", "zeros"))
            and all(0 <= rows <= MAX_SERIES_ROWS for rows in (*self.seasons, *self.outages))
            and ((norms["longest_slump"] >= 0) & (norms["longest_slump"] <= MAX_SERIES_ROWS)).all()
            and (0 < share <= 1 and 0 <= wavering <= 1 and 0 < self.open_share <= 1)
            and (isinstance(windows, int) and 0 <= windows <= MOST_USUAL_WINDOWS)
            and all(excuse[0] in SIGNS for excuse in self.excuses)
        )
        if not is_sound:
            raise ValueError("the audit has an impossible value")

    def without_slumps(self) -> Audit:
        norms = self.norms.copy()
        norms[..., NORMS.index("shortest_slump")] = np.inf
        return replace(self, norms=norms)

    def lacks_the_week(self, context: Context) -> bool:
        """Whether it knows only the day's pattern, beside which a weekend is a slump or a new level."""
        return max(self.seasons, default=0) * (context.period_seconds or 0) == DAY_SECONDS

    def window(self, context: Context) -> int:
        """The rows over which a level is measured."""
        is_coarse = (context.period_seconds or 0) >= WEEK_SECONDS
        return COARSE_WINDOW if is_coarse else max(min(self.seasons, default=1), FINE_WINDOW)

    def memory(self, context: Context) -> int:
        """How far back from a row it looks, where the rows there are sound."""
        year = YEAR_SECONDS / (context.period_seconds or np.inf)
        familiar = min(int(MEMORY_YEARS * year), MEMORY_WINDOWS * self.window(context))
        return max(MEMORY_SEASONS * max(self.seasons, default=1) + MEMORY_ROWS, familiar)

    def lookback(self, context: Context) -> int:
        """How far back it looks from a row in a run of faults, with as much again to settle in."""
        return 2 * self.memory(context) + max(self.patience(context, at) for at in range(len(self.outages)))

    def settings(self, context: Context, column: int, *, estimates_all: bool = False) -> Settings:
        seconds = context.period_seconds or np.inf
        short = min(self.seasons, default=1)
        long = max((season for season in self.seasons if season % short == 0), default=1)
        odd = max((season for season in self.seasons if season % short), default=1)
        estimated = MAX_SERIES_ROWS if estimates_all or column else ESTIMATED_ROWS
        window, patience = self.window(context), self.patience(context, column)
        year = self.open_share * YEAR_SECONDS / seconds
        return [short, long, odd], estimated, window, year, patience, column == 0

    def run(self, panel: Panel, learned_to: Ints, *, estimates_all: bool = False) -> Findings:
        """Audit each series up to its last origin.

        One that the audit has not met is learned from its rows up to its period `learned_to`.
        `estimates_all` gives each faulty target an estimate, and not only the first of a run.
        """
        starts, ends = panel.offsets[:-1], last_origins(panel) + 1
        columns, plain = _columns(panel, self.known), np.zeros(panel.rows, dtype=np.uint8)
        kinds = np.zeros((panel.rows, len(columns)), dtype=np.uint8)
        until, rescaled = np.full(panel.rows, SETTLED), dict[int, Floats]()
        payments, known_from = repeated_peaks(panel, round(7 * self.open_share))
        for at, values in enumerate(columns):
            excuses: Ints = plain
            if at == 0:
                excuses = excused(panel, self.excuses) | pandemic_onset(panel)
                excuses[payments[payments == known_from]] |= HIGH
            norms, anchors, unjudged = self._norms(panel, at, values, excuses, learned_to)
            settings = self.settings(panel.context, at, estimates_all=estimates_all)
            arguments = starts, ends, anchors, norms.ravel(), settings
            found, repaired, factors, stands = _core.audit_series(values, excuses, *arguments)
            if at == 0 and (is_spike := found[payments] == Kind.SPIKE).any():
                # The first payments pass for spikes, but only until the third comes.
                cleared, waits = payments[is_spike], (known_from - payments)[is_spike]
                excuses[cleared] |= HIGH
                found, repaired, factors, later = _core.audit_series(values, excuses, *arguments)
                stands = np.minimum(stands, later)
                np.minimum.at(stands, runs(cleared, waits), panel.position[cleared + waits].repeat(waits))
            if unjudged.any():
                # These rows were needed to learn from, so a history that ends among them has no faults.
                stands = np.where(panel.position < unjudged[panel.series], unjudged[panel.series], stands)
            np.minimum(until, stands, out=until)
            if found.any():
                # A negative estimate would rule out logarithms, and lift the floor at zero.
                repaired[(repaired < 0) & (count_so_far(panel, values < 0) == 0)] = 0
                kinds[:, at], columns[at] = found, repaired
            if (factors != 1).any():
                ahead = ends[:, None] + np.arange(panel.context.reach)
                factors[ahead] = factors[ends - 1, None]
                if (place := at - 1 - len(panel.context.past)) >= 0:
                    given = values[ahead], factors[ends - 1], self.ranges, self.known[place]
                    factors[ahead] = factors_ahead(*given)[:, None]
                repaired[ahead] *= factors[ahead]
                rescaled[at] = factors
        return Findings(
            panel, _repaired(panel, self.known, columns, kinds), self.known, kinds, rescaled, until
        )

    def pass_over(self, panel: Panel) -> Findings:
        """No findings, for data that is taken as it is."""
        kinds = np.zeros((panel.rows, self.anchors.shape[1]), dtype=np.uint8)
        return Findings(panel, panel, self.known, kinds, {}, np.full(panel.rows, SETTLED))

    def has_hindsight_of_units(self, findings: Findings, cuts: Ints) -> bool:
        """Whether each series' first `cuts` rows would be in other units, if no rows came after them."""
        panel, starts = findings.raw, findings.raw.offsets[:-1]
        is_before = panel.position < cuts[panel.series]
        for at, values in enumerate(_columns(panel, self.known)):
            settings = self.settings(panel.context, at)
            anchors = _core.lasting_units(values, starts, starts + cuts, settings)
            factors = self._in_one_unit(at, values, starts, starts + cuts, anchors, settings)[1]
            if ((factors != findings.rescaled.get(at, 1.0)) & is_before).any():
                return True
        return False

    def patience(self, context: Context, column: int) -> int:
        """The rows after which a run of one value is believed."""
        if self.has_churn and not column:
            return int(max(STOPPED_ROWS - 1, 2 * self.outages[column]))
        by_time = PATIENT_SECONDS / (context.period_seconds or np.inf)
        return int(max(PATIENT_ROWS, 2 * self.window(context), by_time, 2 * self.outages[column]))

    def _learn_column(
        self, column: int, values: Floats, excuses: Ints, starts: Ints, stops: Ints, settings: Settings
    ) -> None:
        norms = _core.learn_norms(values, excuses, starts, stops, settings)
        self.norms[:, column] = norms.reshape(-1, len(NORMS))

    def _in_one_unit(
        self, column: int, values: Floats, starts: Ints, stops: Ints, anchors: Ints, settings: Settings
    ) -> Sequence[Floats]:
        """The values in the unit of the positions `anchors`, with no other repair, and their factors."""
        norms, plain = self.norms[:, column].copy(), np.zeros(len(values), dtype=np.uint8)
        norms[:, NORMS.index("noise")] = np.nan
        return _core.audit_series(values, plain, starts, stops, anchors, norms.ravel(), settings)[1:3]

    def _with_habits(self, panel: Panel, learned: Bools, stops: Ints) -> Audit:
        """With the extremes of the target excused that have a cause or keep coming."""
        everyone = np.ones(len(panel.ids), dtype=bool)
        kinds, *repairs = self._judge_target(panel, stops, everyone, np.ones(len(everyone)))
        occasions = learn_occasions(panel, learned, mild_spikes(panel, kinds, *repairs))
        excuses = learn_excuses(panel, learned, kinds)
        audit = replace(self, excuses=tuple(dict.fromkeys((*excuses, *occasions))))
        if audit.excuses:
            given = panel.y, excused(panel, audit.excuses), panel.offsets[:-1], stops
            audit._learn_column(0, *given, self.settings(panel.context, 0))
        judge = partial(audit._judge_target, panel, stops)
        audit.norms[:, 0, NORMS.index("high")] *= spike_leeway(panel, learned, kinds, judge)
        return audit._with_totals(panel.replace(y=np.where(learned, panel.y, np.nan)))

    def _with_totals(self, learned: Panel) -> Audit:
        """A total to date is low after each turn, stands still on idle days, and may open with zeros."""
        if not (is_total := is_to_date(learned) & ~np.isnan(self.norms[:, 0, 0])).any():
            return self
        norms, kinds = self.norms[:, 0], restarts(learned)
        for name in ("low", "repeats", "shortest_slump"):
            norms[is_total, NORMS.index(name)] = np.inf
        opens_empty = np.bincount(learned.series, (learned.y == 0) & turns(learned, kinds)) > 0
        norms[is_total & opens_empty, NORMS.index("zeros")] = np.inf
        norms[is_dated := is_total & (kinds >= 0), NORMS.index("meter")] = TO_DATE
        found = (("restart", kind, 1.0, RESTART) for kind in np.unique(kinds[is_dated]).tolist())
        return replace(self, excuses=(*self.excuses, *found))

    def _judge_target(self, panel: Panel, stops: Ints, chosen: Bools, leeway: Floats) -> Sequence[np.ndarray]:
        """The verdicts on the `chosen` series up to their `stops`, with wider limits for spikes."""
        norms, starts, stops = self.norms[chosen, 0], panel.offsets[:-1][chosen], stops[chosen]
        norms[:, NORMS.index("high")] *= leeway[chosen]
        target = np.ascontiguousarray(panel.y, dtype=np.float64)
        given = target, excused(panel, self.excuses), starts, stops, stops - starts
        return _core.audit_series(*given, norms.ravel(), self.settings(panel.context, 0))[:3]

    def _norms(
        self, panel: Panel, column: int, values: Floats, excuses: Ints, learned_to: Ints
    ) -> tuple[Floats, Ints, Ints]:
        """Each series' norms, the position of its anchor, and the position from which they are known."""
        starts, lengths = panel.offsets[:-1], panel.lengths - panel.context.reach
        norms = np.where(panel.ids[:, None] >= 0, self.norms[panel.ids, column], np.nan)
        anchors = self.anchors[panel.ids, column] - panel.period[starts]
        known_from, settings = np.zeros(len(starts), dtype=np.int64), self.settings(panel.context, column)
        opening = max(OPENING_ROWS, OPENING_SEASONS * max(self.seasons, default=1))
        trained = (learned_to + 1 - panel.period[starts]).clip(0, lengths)
        for sizes, is_late in ((trained, False), (np.where(lengths >= opening, opening, 0), True)):
            if not len(new := np.flatnonzero(np.isnan(norms[:, 0]))):
                break
            span = starts[new], starts[new] + sizes[new]
            norms[new] = _core.learn_norms(values, excuses, *span, settings).reshape(-1, len(NORMS))
            is_met = (panel.ids[new] >= 0) & self.repairs
            if not is_late:
                anchors[new] = np.where(is_met, anchors[new], _core.lasting_units(values, *span, settings))
            known_from[new] = (opening - 1) * (is_late & ~np.isnan(norms[new, 0]))
        if self.lacks_the_week(panel.context):
            shortest = norms[:, NORMS.index("shortest_slump")]
            np.maximum(shortest, LONG_WEEKEND_SECONDS / (panel.context.period_seconds or 1), out=shortest)
        return norms, anchors, known_from


def _is_measured(values: Floats) -> bool:
    """Flags and counters, such as the days since a service, are not. Their zeros and jumps are meant."""
    changes = np.diff(values[:COUNTED_ROWS])
    sizes, counts = np.unique(changes[np.isfinite(changes)], return_counts=True)
    is_counter = (counts[sizes != 0] > COUNTING_SHARE * counts.sum()).any()
    return is_continuous(values) and not is_counter


def _open_share(panel: Panel) -> float:
    seconds = panel.context.period_seconds or np.inf
    if seconds > DAY_SECONDS or panel.lengths.max() * seconds < WEEK_SECONDS:
        return 1.0
    return min(rows_in_a_week(panel) * seconds / WEEK_SECONDS, 1.0)


def _columns(panel: Panel, known: tuple[int, ...]) -> list[Floats]:
    return [np.ascontiguousarray(values, dtype=np.float64) for values in audited_columns(panel, known)]


def _repaired(panel: Panel, known: tuple[int, ...], columns: list[Floats], kinds: Ints) -> Panel:
    """The panel with `columns` in it. It shares every array that has no fault."""
    changes, past = dict[str, np.ndarray](), slice(1, 1 + len(panel.context.past))
    if kinds[:, 0].any():
        changes |= {"y": columns[0], "observed": panel.observed & ~is_unreal(kinds[:, 0])}
    if kinds[:, past].any():
        changes["past"] = np.column_stack(columns[past])
    if kinds[:, past.stop :].any():
        changes["known"] = panel.known.copy()
        changes["known"][:, known] = np.column_stack(columns[past.stop :])
    return panel.replace(**changes) if changes else panel
