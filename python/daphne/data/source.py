"""The first steps for any data: load it, then find each row's series and time."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Ints
from daphne.data.options import DataOptions, as_names
from daphne.data.schema import Reading
from daphne.data.stamps import Stamps
from daphne.data.table import Table, from_memory, listed
from daphne.data.times import find_time, read_times
from daphne.errors import DataError


def load(data: Any, options: DataOptions, target: str | None = None, earlier: Reading | None = None) -> Table:
    """The table, with what the options say about reading it."""
    if isinstance(data, str | os.PathLike):
        from daphne.data.sheets import load_file

        table = load_file(data, options, earlier or Reading())
    else:
        table = from_memory(data, target)
    if not len(table) or not table.columns:
        raise DataError("The data has no rows.")
    order = None if options.dayfirst is None else "dmy" if options.dayfirst else "mdy"
    given = {"date_order": order, "date_format": options.date_format, "decimal": options.decimal}
    table.remember(**{name: value for name, value in given.items() if value})
    return table


def named_columns(table: Table, options: DataOptions) -> dict[str, tuple[str, ...]]:
    """The columns that the options give a role, as the table spells them."""
    roles: dict[str, tuple[str, ...]] = {}
    for role in ("target", "time", "series", "known", "static", "weights"):
        value = getattr(options, role)
        names = () if role == "weights" and not isinstance(value, str) else as_names(value)
        if role == "time" and names and names == table.reading.time and not all(map(table.find, names)):
            names = ()  # `read` has joined them already
        roles[role] = tuple(table.require(name, f"{role}=") for name in names)
    for name in roles["target"] + roles["known"]:
        both = [role for role, names in roles.items() if name in names]
        if len(both) > 1:
            raise DataError(f"Column {name!r} is in both {both[0]}= and {both[1]}=. Give it one role.")
    if shared := set(roles["time"]) & set(roles["series"]):
        raise DataError(f"Column {listed(shared)} is in both time= and series=. Give it one role.")
    return roles


def timed_rows(
    table: Table, options: DataOptions, roles: dict[str, tuple[str, ...]]
) -> tuple[Table, tuple[str, ...], Stamps | None]:
    """The rows that have a time, the columns that held it, and the times. None without such a column."""
    columns = roles["time"]
    if not columns and (options.time is None or as_names(options.time)):
        taken = {name for names in roles.values() for name in names}
        columns = find_time(table, taken | {table.find("y") or "", table.find("unique_id") or ""})
        if columns and columns != ("ds",):
            note = f"The time was taken from {listed(columns)} (see time=)."
            table.notes += [] if table.reading.time else [note]
    if not columns:
        return table, (), None
    table, stamps = read_times(table, columns, options.timezone)
    table.remember(time=table.reading.time or columns)
    return table, columns, stamps


def count_rows(table: Table, series: Ints) -> Stamps:
    """Steps for a table without times: a rising whole-number index, or each row's place in its series."""
    index = table.labels
    if series.any():
        return Stamps(pd.Series(series).groupby(series).cumcount().to_numpy(), "int64")
    if table.noun == "row" and index.dtype.kind in "iu" and index.is_unique and index.is_monotonic_increasing:
        return Stamps(index.to_numpy(dtype=np.int64), "int64")
    return Stamps(np.arange(len(table)), "int64")
