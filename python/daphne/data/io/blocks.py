"""The cells below a header to a `RawTable`: the one table that was asked for, of all that a sheet holds."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from daphne.arrays import Bools
from daphne.data.columns.cells import distinct, label_of
from daphne.data.columns.raw import RawTable, counted, fold
from daphne.data.columns.totals import REMARK
from daphne.data.io.header import Header
from daphne.data.io.header_rows import kind_of
from daphne.data.options import DataOptions, as_names
from daphne.data.time.period_names import grain_of
from daphne.errors import DataError

FOOTER_ROWS = 30
GUARD = re.compile(r"^'(?=[-+=@])")  # what `write` puts before text that looks like a formula
MUCH_LARGER = 3  # times the rows of another table, which is then a summary or a legend
TELLING_COLUMNS = 3  # of values, in which a header's words are looked for


@dataclass
class Block:
    names: list[str]
    body: pd.DataFrame  # indexed by the sheet's row numbers
    start: int  # the row of its header
    title: str


def as_table(body: pd.DataFrame, header: Header, options: DataOptions, sep: str | None = None) -> RawTable:
    """Name the columns, and leave out the empty rows and columns and any repeat of the header.

    `sep` is a text file's separator.
    """
    noun = "line" if sep else "sheet row"
    body.index = pd.RangeIndex(header.end + 1, header.end + 1 + len(body))
    whole, columns = body, [column for _, column in body.items()]
    # A row with a time is neither empty nor a header, so most files need no search for those.
    dated = any(column.dtype.kind == "M" and not np.isnat(column.values).any() for column in columns)
    blocks = [Block(header.names, body, header.end, header.title)] if dated else _blocks(body, header)
    block = blocks[0] if dated else _asked_for(blocks, as_names(options.target), noun)
    body = _within(block.body, len(block.names), sep) if sep and block.names else block.body
    table = RawTable({}, body.index, noun)
    if len(body) < len(block.body):
        table.notes.append(f"Left out the total in {noun} {block.body.index.difference(body.index)[0]}.")
    names = [GUARD.sub("", name).removeprefix("# ") for name in block.names]
    keep = np.full(len(body), dated)
    for at, column in enumerate(columns if body is whole else (column for _, column in body.items())):
        name = names[at] if at < len(names) else ""
        if name in table.columns and not grain_of(name) and sum(map(bool, map(grain_of, names))) > 2:
            name = f"{name} (column {at + 1})"  # each year of a wide table may have its Total
        if name and (dated or keep.all()):  # as in most files, from the first column on
            table.add(name, column)
        elif (filled := column.notna().to_numpy()).any() or name:
            keep |= filled
            table.add(name or f"column {at + 1}", column)
    if len(table.columns) == 1:  # an empty line is then a missing value
        keep = np.logical_or.accumulate(keep) & np.logical_or.accumulate(keep[::-1])[::-1]
    titled = [at for at, name in enumerate(names[: body.shape[1]]) if name][:2]
    if not dated and titled and all(dtype.kind == "O" for dtype in body.dtypes.to_numpy()[titled]):
        keep &= ~np.all([_holds(body.iloc[:, at], block.names[at]) for at in titled], axis=0)
    if header.skipped:
        table.notes.append(f"Skipped {counted(header.skipped, 'row')} above the table.")
    for other in blocks:
        if other is not block:
            table.notes.append(f"Left out another table, which starts at {noun} {other.start}.")
    return table.take(keep)


def _holds(column: pd.Series, name: str) -> Bools:
    """Marks the cells that repeat a column's name."""
    if column.dtype.kind != "O":
        return np.zeros(len(column), dtype=bool)
    if column.dtype != object:
        return np.asarray(column.array == name, dtype=bool)
    return column.isin([name, int(name)] if name.isdecimal() and len(name) < 16 else [name]).to_numpy()


def _words(column: pd.Series) -> Bools:
    if column.dtype.kind != "O":
        return np.zeros(len(column), dtype=bool)
    if column.dtype == object:
        worded = np.array(
            [isinstance(cell, str) and not cell[:1].isdigit() for cell in column.tolist()], bool
        )
    elif column.count() and column.min() >= "0" and column.max() < ":":  # every cell starts with a digit
        return np.zeros(len(column), dtype=bool)
    else:
        worded = ~column.str.match(r"-?\d", na=True).to_numpy(dtype=bool)
    codes, cells = distinct(column[worded])
    worded[worded] = np.array([kind_of(cell) == "word" for cell in cells], dtype=bool)[codes]
    return worded


def _starts(body: pd.DataFrame, header: Header) -> list[int]:
    """The rows at which new names stand over values, after the first table's data has begun."""
    telling = [at for at in header.valued if at < body.shape[1]][:TELLING_COLUMNS]
    if not header.names or not telling:
        return []
    suspects = np.any([_words(body.iloc[:, at]) for at in telling], axis=0)
    suspects |= _holds(body.iloc[:, 0], header.names[0])
    if not suspects.any():
        return []
    cells = body.iloc[:, : max(telling) + 8].to_numpy(object)

    def kinds(at: int) -> list[str]:
        return [kind_of(cell) for cell in cells[at]] if 0 <= at < len(cells) else []

    data = next((at for at in range(len(body)) if "value" in kinds(at)), 0)

    def restarts(at: int) -> bool:
        """Whether the row has the first row's labels and other numbers, unlike an overlapping export."""
        same = [label_of(one) == label_of(other) for one, other in zip(cells[data], cells[at], strict=True)]
        labelled = all(alike for alike, kind in zip(same, kinds(data), strict=True) if kind == "word")
        return same[0] and labelled and not all(same)

    def is_start(at: int) -> bool:
        row, names = kinds(at), [*map(fold, _names(body.iloc[at]))]
        if names == [*map(fold, header.names)][: len(names)]:  # on a new page, or over a table like the first
            return restarts(at + 1) and "value" not in kinds(at - 1)
        if len(row) == 1:
            return kinds(at - 1) == ["blank"] and int(suspects.sum()) <= FOOTER_ROWS // 3
        is_new = "value" not in row and "value" not in kinds(at - 1)
        return len(row) - row.count("blank") > 1 and (is_new or names[0] == fold(header.names[0]) != "")

    found = np.flatnonzero(suspects).tolist()
    return [at for at in found if at > data and "value" in kinds(at + 1) and is_start(at)]


def _blocks(body: pd.DataFrame, header: Header) -> list[Block]:
    blocks, title = [], header.title
    for start, stop in pairwise([-1, *_starts(body, header), len(body)]):
        end = stop
        while start + 1 < end < len(body) and _is_title(body.iloc[end - 1]):
            end -= 1
        names = header.names if start < 0 else _names(body.iloc[start])
        blocks.append(Block(names, body.iloc[start + 1 : end], header.end + start + 1, title))
        title = " ".join(map(str, body.iloc[end:stop, 0].dropna())) if end < stop else ""
    return blocks


def _names(row: pd.Series) -> list[str]:
    names = ["" if pd.isna(cell) else label_of(cell) for cell in row]
    return names[: max(at + 1 for at, name in enumerate(names) if name)]


def _is_title(row: pd.Series) -> bool:
    return row.iloc[1:].isna().all() and not re.match(r"-?\d", str(row.iloc[0]))


def _asked_for(blocks: list[Block], targets: tuple[str, ...], noun: str) -> Block:
    wanted = {fold(name) for name in targets}
    named = [block for block in blocks if wanted <= {*map(fold, block.names)}]
    blocks = (
        named or [block for block in blocks if all(name in fold(block.title) for name in wanted)] or blocks
    )
    # A table that starts with times or steps is worth more than one of countries or pages.
    blocks = [b for b in blocks if len(b.body) and kind_of(b.body.iat[0, 0]) == "value"] or blocks
    most = max(len(block.body) for block in blocks)
    first, *others = [block for block in blocks if MUCH_LARGER * len(block.body) >= most]
    if others:
        raise DataError(
            f"A second table starts at {noun} {others[0].start}. Set target= to a column or title that only "
            "one of them has, or give each table its own file or sheet."
        )
    return first


def _within(body: pd.DataFrame, width: int, sep: str) -> pd.DataFrame:
    """The named columns. Only the label of a total, or a remark below the data, may run past them."""
    if body.shape[1] <= width:
        return body
    beside = body.iloc[:, width].dropna()[:FOOTER_ROWS]
    body = body.drop([line for line, cell in beside.items() if REMARK.fullmatch(str(cell))])
    spilled = np.flatnonzero(body.iloc[:, width:].notna().any(axis=1))
    if len(spilled):
        usual = [*map(kind_of, body.iloc[len(body) // 3, :width])]
        for at in spilled:
            is_remark = "value" in usual and kind_of(body.iat[at, usual.index("value")]) == "word"
            if at < len(body) - FOOTER_ROWS or not is_remark:
                raise DataError(
                    f"Line {body.index[at]} has more cells than there are column names. "
                    f"Quote the cells that hold {sep!r}, or pass sep=."
                )
    return body.iloc[:, :width]
