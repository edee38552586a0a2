"""The series columns to one sorted key per series. Keys hold only str, int, float and bool."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Ints
from daphne.data import limits
from daphne.data.columns.cells import distinct, label_of
from daphne.data.columns.raw import RawTable
from daphne.errors import DataError

Key = tuple[Any, ...]
WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")


def _plain(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell if isinstance(cell, str | int | float) else str(cell)


def dtype_of(table: RawTable, name: str) -> str:
    """A series column's type, in words that outlast pandas versions."""
    column = table.columns[name]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category:" + _kind(column.dtype.categories)
    if table.noun != "row" and WHOLE.fullmatch(label_of(column.iloc[0])):
        is_whole = all(WHOLE.fullmatch(label_of(cell)) for cell in distinct(column)[1])
        return "int64" if is_whole else _kind(column)
    return _kind(column)


def _kind(cells: pd.Series | pd.Index) -> str:
    if cells.dtype.kind in "biufM":
        name = str(cells.dtype)
        return name if isinstance(cells.dtype, np.dtype) else name.lower().partition("[")[0]
    if cells.dtype != object:
        return "str"
    return "object:str" if pd.api.types.infer_dtype(cells) == "string" else "object"


def _as_type(cell: Any, dtype: str) -> Any:
    """A key as the training data had it, whether it now comes as 7 or as '7'."""
    kind = dtype.rpartition(":")[2]
    if kind == "str":
        return cell if isinstance(cell, str) else label_of(cell)
    if "int" in kind and re.fullmatch(r"-?\d+", label_of(cell)):
        return int(label_of(cell))
    if kind == "bool" and isinstance(cell, str):
        return {"true": True, "false": False}.get(cell.lower(), cell)
    if "float" in kind and isinstance(cell, str) and re.fullmatch(r"-?\d+(\.\d+)?", cell):
        return float(cell)
    return _plain(cell)


def read_keys(table: RawTable, names: tuple[str, ...], dtypes: tuple[str, ...]) -> tuple[Ints, list[Key]]:
    """Each row's series, and the keys in order."""
    series: Ints = np.zeros(len(table), dtype=np.int64)
    keys: list[Key] = [()]
    for name, dtype in zip(names, dtypes, strict=True):
        codes, cells = distinct(table.columns[name])
        if codes.min() < 0:
            codes, cells = distinct(filled_down(table, name))
        if codes.min() < 0:
            raise DataError(
                f"The series column {name!r} is empty in {table.where(np.argmin(codes))}. Fill it in."
            )
        _check_count(len(cells))
        cells = [_as_type(cell if table.noun == "row" else label_of(cell), dtype) for cell in cells]
        levels = sorted(set(cells), key=lambda cell: (isinstance(cell, str), cell))
        rank = {cell: at for at, cell in enumerate(levels)}
        codes = np.array([rank[cell] for cell in cells])[codes]
        if keys == [()]:
            series, keys = codes, [(level,) for level in levels]
            continue
        series, pairs = pd.factorize(series * len(levels) + codes, sort=True)
        _check_count(len(pairs))
        keys = [(*keys[pair // len(levels)], levels[pair % len(levels)]) for pair in pairs.tolist()]
    return series, keys


def filled_down(table: RawTable, name: str) -> pd.Series:
    """The column with every row labelled, if a file writes each label once, at the top of its rows."""
    column = table.columns[name]
    if table.noun == "row" or not column.hasnans or pd.isna(column.iloc[0]):
        return column
    if (np.diff(distinct(column.dropna())[0]) == 0).any():
        return column
    table.notes.append(f"The empty cells of {name!r} were given the label above them.")
    table.columns[name] = column.ffill()
    return table.columns[name]


def _check_count(count: int) -> None:
    limits.check(count, limits.MAX_SERIES, "series", "Check series=, or forecast them in parts.")


def row_name(labels: Sequence[Any]) -> str:
    """A series' labels as one text, the same whatever their types."""
    return "\t".join(map(label_of, labels))


def show_key(key: Key) -> str:
    return repr(key[0] if len(key) == 1 else key)


def of_series(key: Key) -> str:
    """Words that name a series in a message; none when there is only one."""
    return f" of series {show_key(key)}" if key else ""


def key_column(cells: list[Any], dtype: str) -> Any:
    if dtype.startswith("category"):
        return pd.Categorical(cells)
    if dtype.startswith("object"):
        return pd.Index(cells, dtype=object)
    if dtype.startswith("datetime"):
        return pd.to_datetime(cells)
    column = pd.Index(cells)
    if dtype != "str" and column.dtype.kind in "iuf":
        narrow = column.astype(dtype)
        return narrow if narrow.tolist() == cells else column
    return column
