"""The first pass over any data: each row's time and series, and each other column's values."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Bools, Floats, Ints
from daphne.data.columns.keys import Key, dtype_of, read_keys
from daphne.data.columns.numbers import Values, read_column, refuse_formulas, refuse_lost, settle_decimal
from daphne.data.columns.raw import RawTable, listed
from daphne.data.columns.sentinels import given_codes, remove_codes
from daphne.data.columns.time_columns import find_time, move_to_zone, read_times, time_name
from daphne.data.columns.timestamps import Stamps
from daphne.data.columns.totals import TOTAL
from daphne.data.grid.rows import SortedRows
from daphne.data.ignoring import IGNORED, flagged_rows, read_rules
from daphne.data.io.loading import load
from daphne.data.options import DataOptions, Roles, as_names
from daphne.data.schema import Reading
from daphne.data.time.calendar import DAY_US, Calendar
from daphne.data.wide.periods import unpivot
from daphne.data.wide.targets import EVERY
from daphne.errors import DataError


@dataclass
class Parsed:
    table: RawTable
    named: Roles  # the columns of each role, as the table spells them
    stamps: Stamps
    series: Ints
    keys: list[Key]
    dtypes: tuple[str, ...]  # of the series columns
    columns: dict[str, Values]
    flagged: dict[str, Bools]  # the table's rows that `ignore=` rules out, by column

    @property
    def blank(self) -> Calendar:
        """A calendar with the zone and type of the times, and no grid yet."""
        if not self.stamps.dated:
            return Calendar()
        return Calendar("fixed", DAY_US, zone=self.stamps.zone, dtype=self.stamps.dtype)


def parse(data: Any, options: DataOptions) -> Parsed:
    table = load(data, options, options.one_target, Reading())
    order = None if options.dayfirst is None else "dmy" if options.dayfirst else "mdy"
    given = {"date_order": order, "date_format": options.date_format, "decimal": options.decimal}
    table.remember(**{name: value for name, value in given.items() if value})
    table.remember(ignore=read_rules(options.ignore))
    table = unpivot(table, options)
    named = _named_columns(table, options)
    named["time"] = _time_columns(table, options, named)
    measured = named["target"] or [name for name in table.columns if not _has_role(name, named)]
    if as_names(options.target) == (EVERY,):
        measured = [name for name in measured if not TOTAL.fullmatch(name)] or measured
    table, stamps = read_times(table, named["time"], options.timezone, measured)
    refuse_formulas(table, measured)
    if options.series is None and not named["series"] and len(table.indexed) > 1:
        named["series"] = tuple(name for name in table.indexed if not _has_role(name, named))
    dtypes = tuple(dtype_of(table, name) for name in named["series"])
    series, keys = read_keys(table, named["series"], dtypes)
    stamps = stamps or count_rows(table, series)
    if options.timezone and stamps.dated:
        move_to_zone(stamps, options.timezone, series)
    flagged = flagged_rows(table, table.reading.ignore)
    for name in flagged:
        if not _has_role(name, named):
            del table.columns[name]
    columns = _read_columns(table, named, options, series)
    for name in filter(columns.__contains__, measured):
        refuse_lost(table, name, columns[name], series, stamps.ticks)
    return Parsed(table, named, stamps, series, keys, dtypes, columns, flagged)


def count_rows(table: RawTable, series: Ints) -> Stamps:
    """Steps for a table without times: a rising whole-number index, or each row's place in its series."""
    index = table.labels
    if series.any():
        return Stamps(pd.Series(series).groupby(series).cumcount().to_numpy(), "int64")
    if table.noun == "row" and index.dtype.kind in "iu" and index.is_unique and index.is_monotonic_increasing:
        return Stamps(index.to_numpy(dtype=np.int64), "int64")
    return Stamps(np.arange(len(table)), "int64")


def marked(rows: SortedRows, target: str, flagged: dict[str, Bools]) -> Floats:
    """The target with `IGNORED` in it. A rule on one of several targets leaves the others alone."""
    numbers, table = rows.values[target], rows.table
    owners = np.array([table.find(key[-1]) for key in rows.keys] if table.reading.targets else [])
    for name, marks in flagged.items():
        own = (owners == name)[rows.series] if name in owners.tolist() else True
        numbers = np.where(marks[rows.source] & own & ~np.isnan(numbers), IGNORED, numbers)
    return numbers


def _has_role(name: str, named: Roles) -> bool:
    return name in chain.from_iterable(named.values())


def _named_columns(table: RawTable, options: DataOptions) -> Roles:
    named: Roles = {}
    for role in ("target", "time", "series", "known", "static", "weights"):
        value = getattr(options, role)
        names = () if role == "weights" and not isinstance(value, str) else as_names(value)
        if role == "target" and names == (EVERY,) and EVERY not in table.columns:
            names = ()
        if role == "series" and value is None:
            names = tuple(filter(table.find, table.reading.series))
        if role == "time" and len(names) > 1 and names == table.reading.time:
            names = (time_name(names),)  # `read` has joined them already
        named[role] = tuple(table.require(name, f"{role}=") for name in names)
    for name in named["target"] + named["known"] + named["time"]:
        both = [role for role, names in named.items() if name in names]
        if len(both) > 1:
            raise DataError(f"Column {name!r} is in both {both[0]}= and {both[1]}=. Give it one role.")
    for role, usual in (("target", "y"), ("series", "unique_id")):
        found = table.find(usual)
        if getattr(options, role) is None and not named[role] and found and not _has_role(found, named):
            named[role] = (found,)
    return named


def _time_columns(table: RawTable, options: DataOptions, named: Roles) -> tuple[str, ...]:
    columns, earlier = named["time"], table.reading.time
    if earlier and time_name(earlier) in table.columns and columns in ((), (time_name(earlier),)):
        return (time_name(earlier),)
    if options.time is None:
        columns = find_time(table, {name for name in table.columns if _has_role(name, named)})
        if columns and columns != ("ds",):
            table.notes.append(f"The time was taken from {listed(columns)} (see time=).")
    table.remember(time=columns, number_time=None)
    return columns


def _read_columns(table: RawTable, named: Roles, options: DataOptions, series: Ints) -> dict[str, Values]:
    """Every column but the time and the series, unless a series column is an attribute too."""
    names = [n for n in table.columns if n not in named["time"] + named["series"] or n in named["static"]]
    settle_decimal(table, names)
    given = given_codes(table, options.missing)
    for name in named["weights"]:
        given.setdefault(name, [])
    numeric = named["target"] + named["weights"]
    columns = {n: read_column(table, n, numeric=n in numeric, blanks=given.get(n, ())) for n in names}
    # Until the series are named, any column of labels may be the one that names them.
    labelled = (np.nan_to_num(v.numbers).astype(np.intp) for v in columns.values() if v.labels is not None)
    remove_codes(table, columns, given, [series] if named["series"] else list(labelled))
    return columns
