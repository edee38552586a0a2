"""What a model remembers of its training data, so that it reads new data the same way."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import permutations
from typing import Any, NamedTuple

from daphne.data.time.calendar import Calendar
from daphne.data.time.weeks import WEEK_SYSTEMS
from daphne.panel import Column

SeriesAnchor = tuple[int, ...]  # a shift of the calendar's phase, the day of the month, the time of day
# What a text file is read with unasked. Options leave these open, so that the next file may differ.
SEPARATORS = "\t;|,"  # in order of preference: a comma may be a decimal mark
WIDE_SHAPES = ("series", "periods", "months", "quarters")  # what runs across the top of a wide table
ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be", "cp1252", "latin-1")
MOST_REPEATS = 7


class Carrying(NamedTuple):
    """How a known column's gaps get its last value."""

    follows_sales: bool = False  # it has a value only where something was sold
    with_zeros: bool = False  # a zero is a gap too
    wavering: float = 0.0  # a change by less than this, in logs, would only show a sale...
    repeats: int = 2  # ...so it counts once so many rows running have had it, as with a list price
    flag: int | None = None  # a known column, such as a promotion, that has a price of its own...
    off: float = 0.0  # ...unless it has this value

    def is_sound(self) -> bool:
        has_flag = self.flag is None or (isinstance(self.flag, int) and self.flag >= 0)
        return has_flag and 0 <= self.wavering < 1 and self.repeats in range(1, MOST_REPEATS + 1)


@dataclass(frozen=True)
class Reading:
    """How cells became times and numbers. None means that the training data did not settle it."""

    time: tuple[str, ...] = ()  # the columns that held the time; none where rows were counted
    date_order: str | None = None  # dmy, mdy or ymd
    date_format: str | None = None
    number_time: str | None = None  # what a numeric time column counted
    sep: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    decimal: str | None = None
    missing: dict[str, list[float | str]] = field(default_factory=dict)
    guarded: tuple[str, ...] = ()  # columns in which a later -999 can only be a code
    marks: tuple[str, ...] = ()  # known columns in which an empty cell means "none"
    carried: dict[str, Carrying] = field(default_factory=dict)  # those whose gaps get the last value
    unfilled: tuple[str, ...] = ()  # known columns that the user has said are neither
    units: dict[str, str] = field(default_factory=dict)  # as written after a column's numbers; "" for 1.2M
    week_system: int | None = None  # an index into WEEK_SYSTEMS, where week numbers were not ISO's
    ignore: list[Any] = field(default_factory=list)  # the rules of `ignoring`
    cuts_padding: bool = True  # empty rows that only fill out a table are left out
    wide: str | None = None  # one of WIDE_SHAPES
    series: tuple[str, ...] = ()  # the columns that were found to name the rows of such a table
    row_order: tuple[str, ...] = ()  # its series as `row_name` spells them, if they are not too many
    header_format: str | None = None  # how the periods across the table were written
    targets: tuple[str, ...] = ()  # the columns that became series; with "*", new ones do too
    peers: tuple[str, ...] = ()  # the targets that serve each other as past-only covariates
    polars_types: dict[str, Any] = field(default_factory=dict)  # by column: a type's name or an Enum's labels

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> Reading:
        lists = ("time", "guarded", "marks", "unfilled", "series", "row_order", "targets", "peers")
        tuples: dict[str, Any] = {name: tuple(plain[name]) for name in lists}
        tuples["carried"] = {name: Carrying(*rule) for name, rule in plain.get("carried", {}).items()}
        reading = cls(**plain | tuples)
        usable = {
            "wide": reading.wide in (None, *WIDE_SHAPES),
            "cuts_padding": isinstance(reading.cuts_padding, bool),
            "header_format": isinstance(reading.header_format, str | None),
            "week_system": reading.week_system in (None, *range(len(WEEK_SYSTEMS))),
            "units": all(isinstance(unit, str) for unit in reading.units.values()),
            "polars_types": all(isinstance(kind, str | list) for kind in reading.polars_types.values()),
            "carried": all(rule.is_sound() for rule in reading.carried.values()),
            "peers": {*reading.peers} <= {*reading.targets},
        }
        if not all(usable.values()):
            raise ValueError(f"the reading's {min(usable, key=usable.__getitem__)} is damaged")
        return reading


def pair_columns(peers: Sequence[str]) -> dict[str, tuple[str, str]]:
    """A past-only column for each peer that leads and each that follows.

    A pooled model has one weight for a column, so a column shared by all followers would fit none of them.
    """
    return {f"{leader} for {follower}": (leader, follower) for leader, follower in permutations(peers, 2)}


@dataclass(frozen=True)
class Resampling:
    """How the rows of one period are combined."""

    rules: dict[str, str]  # by column
    min_coverage: float
    source: Calendar | None = None  # the finer grid of the readings, if they have one
    slack: int | None = None  # for irregular readings: the longest usual wait for the next, in ticks
    keep_repeats: bool = False  # rows are events, so two equal rows are two events
    whole_sums: bool = True  # a sum makes up for the readings that it lacks
    is_log: bool = False  # a time without a row had no events, and so is not a lost reading
    ends_at_target: bool = True  # planned readings do not finish the period that the target stops in

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> Resampling:
        return replace(cls(**plain), source=plain["source"] and Calendar.from_dict(plain["source"]))


@dataclass(frozen=True)
class Schema:
    """The columns of a `Dataset`, its calendar, and how it was read."""

    target: str
    time: str
    calendar: Calendar
    series: tuple[str, ...] = ()
    past: tuple[Column, ...] = ()
    known: tuple[Column, ...] = ()
    static: tuple[Column, ...] = ()
    series_dtypes: tuple[str, ...] = ()
    weights: str | None = None  # the column that held them
    absent: str = "unknown"
    reading: Reading = field(default_factory=Reading)
    resampling: Resampling | None = None
    anchors: dict[tuple[Any, ...], SeriesAnchor] = field(
        default_factory=dict
    )  # of series dated off the calendar

    def options(self) -> dict[str, Any]:
        """The arguments of `build_dataset` that read data of this kind the same way."""
        reading, plan = self.reading, self.resampling
        targets = "*" if "*" in reading.targets else list(reading.targets)
        rules = plan and dict(plan.rules)
        if rules and targets:
            rules = {name: rules[self.target] for name in reading.targets if name != "*"} | rules
            del rules[self.target]
        # An empty list would switch off the watch for codes that the training data did not have.
        missing = {
            name: codes for name, codes in reading.missing.items() if codes or name not in reading.guarded
        }
        meanings = {"zero": reading.marks, "unknown": reading.unfilled}
        empty = {name: meaning for meaning, names in meanings.items() for name in names}
        empty |= {name: "unsold" if rule.follows_sales else "last" for name, rule in reading.carried.items()}
        options = {
            "target": targets or self.target,
            "time": list(reading.time) or None,
            "series": list(self.series[: -1 if targets else None]) or None,
            "known": [column.name for column in self.known],
            "static": [column.name for column in self.static],
            "weights": self.weights,
            "freq": self._freq(),
            "timezone": self.calendar.zone,
            "aggregate": rules,
            "min_coverage": plan and plan.min_coverage,
            "absent": self.absent,
            "empty": empty or None,
            "missing": missing or None,
            "ignore": reading.ignore or None,
            "dayfirst": {"dmy": True, "mdy": False}.get(reading.date_order or ""),
            **{name: getattr(reading, name) for name in ("date_format", "decimal", "sheet")},
            "sep": None if reading.sep in tuple(SEPARATORS) else reading.sep,
            "encoding": None if reading.encoding in ENCODINGS else reading.encoding,
        }
        return {name: value for name, value in options.items() if value is not None}

    def _freq(self) -> str | dict[str, Any] | None:
        """The period's name, or the calendar's fields where the name and the data would not rebuild it."""
        calendar = self.calendar
        if calendar.kind == "steps":
            return calendar.grid() if self.resampling else None
        named = calendar.freq in ("B", "D", "h", "MS", "ME") or not self.resampling
        irregular = calendar.weeks or len(calendar.days) > 1 or (calendar.slots and calendar.freq != "B")
        return calendar.freq if named and not irregular else calendar.grid()

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data."""
        plain = asdict(replace(self, anchors={})) | {"anchors": list(self.anchors.items())}
        return json.loads(json.dumps(plain))

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> Schema:
        parsed: dict[str, Any] = {
            role: tuple(
                Column(c["name"], None if c["categories"] is None else tuple(c["categories"]))
                for c in plain[role]
            )
            for role in ("past", "known", "static")
        }
        parsed |= {
            "calendar": Calendar.from_dict(plain["calendar"]),
            "series": tuple(plain["series"]),
            "series_dtypes": tuple(plain["series_dtypes"]),
            "reading": Reading.from_dict(plain["reading"]),
            "resampling": plain["resampling"] and Resampling.from_dict(plain["resampling"]),
            "anchors": {tuple(key): tuple(anchor) for key, anchor in plain.get("anchors", ())},
        }
        if any((rule.flag or 0) >= len(parsed["known"]) for rule in parsed["reading"].carried.values()):
            raise ValueError("a carried column follows one that is not there")
        return cls(**plain | parsed)
