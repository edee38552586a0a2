"""A CSV or TSV file to a `RawTable`."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from daphne.data import limits
from daphne.data.columns.raw import RawTable, fold
from daphne.data.io.blocks import FOOTER_ROWS, GUARD, as_table
from daphne.data.io.header import HEAD_ROWS, TITLE_ROWS, Header, find_header
from daphne.data.options import DataOptions, as_names
from daphne.data.schema import SEPARATORS, Reading
from daphne.data.time.period_names import grain_of
from daphne.data.time.written_dates import iso_format
from daphne.errors import DataError

CELL = re.compile(rf"(?:\"[^\"]*\"|[^{SEPARATORS}\n])+")
HAS_VALUE = re.compile(rf"(?:^|[{SEPARATORS}])[^\w#]*\d")  # a cell that starts like a number or a date
CLOCK_NAME = re.compile(r"time|zeit|hour|hr|hh|stunde|heure|hora")  # 18.00 is then no number
WORD = re.compile(r"(?!true|false|inf|nan)[a-z]", re.I)  # one such cell makes pandas keep a column as text
GUARDED = re.compile(GUARD.pattern.removeprefix("^"))  # anywhere in a file
LONG_HEAD = 50_000  # characters past the titles, in which the header is looked for
SNIFFED_LINES = 10
TYPED_FROM = 24  # rows that show whether a column holds plain numbers


@dataclass(frozen=True)
class Layout:
    """How pandas is to read the lines below the header."""

    sep: str
    skipped: int
    width: int
    decimal: str
    inferred: set[int]  # the columns that need not be forced to text
    times: list[int]


def load_text(content: bytes | str, options: DataOptions, earlier: Reading) -> RawTable:
    text, encoding = (
        (content, None) if isinstance(content, str) else _decode(content, options.encoding, earlier.encoding)
    )
    text = text.removeprefix("\ufeff").removesuffix("\x1a")
    if "\0" in text:
        raise DataError(
            "The file has NUL bytes, so it is not plain text. Check its extension, or pass encoding=."
        )
    encoded = text.encode(errors="replace")
    count = int(np.count_nonzero(np.frombuffer(encoded, np.uint8) == ord("\n"))) - 1
    limits.check(count, limits.MAX_ROWS, "rows", "Pass fewer series or a shorter history.")
    lines = _first_lines(encoded)
    sep = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.sep or "", options.sep)
    sep = sep or _separator(lines, earlier.sep)
    if len(sep) != 1:
        raise DataError(f"sep must be one character, not {sep!r}.")
    decimal = options.decimal or (earlier.decimal if sep == earlier.sep else None)
    try:
        rows = list(csv.reader(lines, delimiter=sep, skipinitialspace=True))
        header = find_header(rows, options.one_target)
        last_lines = text[-(1 << 14) :].splitlines()[len(text) > 1 << 14 :][-FOOTER_ROWS:]
        tail = list(csv.reader(last_lines, delimiter=sep, skipinitialspace=True))
        width = max(map(len, rows + tail), default=1) or 1
        limits.check_shape(count, width)
        sample = rows[header.end :]
        sample = sample[:: len(sample) // TYPED_FROM + 1] + tail[-TYPED_FROM // 4 :] * (count > len(lines))
        columns = ["\n".join(cells) for cells in zip_longest(*sample, fillvalue="")]
        mark, plain = _plain_columns(columns, decimal or ("." if sep == "," else None))
        clocks = {
            at
            for at, name in enumerate(header.names)
            if CLOCK_NAME.search(name.lower()) and mark in "".join(columns[at : at + 1])
        }
        plain -= clocks | _kept_as_text(header, options)
        worded = {at for at, column in enumerate(columns) if at not in plain and WORD.match(column)}
        layout = Layout(sep, header.end, width, mark, plain | worded, _plain_times(columns, header, options))
        body = _read_body(encoded, layout)
    except (csv.Error, pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise DataError(
            f"The file is not a table with the separator {sep!r}: {cause}. Mend it, or pass sep=."
        ) from error
    table = as_table(body, header, options, sep)
    if "'" in text and GUARDED.search(text):
        for name, column in table.columns.items():
            if column.dtype.kind not in "iufM":
                table.columns[name] = column.str.replace(GUARD, "", regex=True)
    table.remember(sep=sep, encoding=encoding)
    table.typed_decimal = mark
    if encoding and not options.encoding and not encoding.startswith("utf"):
        table.notes.append(f"The text was decoded as {encoding} (see encoding=).")
    return table


def _decode(content: bytes, given: str | None, earlier: str | None) -> tuple[str, str]:
    if not content[:1024].strip(b"\xef\xbb\xbf\xff\xfe\0"):
        raise DataError("The file is empty.")
    if given:
        try:
            return content.decode(given), given
        except (UnicodeError, LookupError) as error:
            raise DataError(f"The file cannot be read with encoding={given!r}: {error}.") from error
    from bs4.dammit import UnicodeDammit

    # A byte-order mark decides; else the first of these that fits. Statistical guessers misread short files.
    legacy = [earlier] if earlier and not earlier.lower().startswith("utf") else []
    decoded = UnicodeDammit(content, user_encodings=["utf-8", *legacy, "cp1252", "latin-1"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


def _first_lines(encoded: bytes) -> list[str]:
    stream = io.TextIOWrapper(io.BytesIO(encoded), "utf-8", newline="")
    return [*islice(stream, 2 * TITLE_ROWS), *stream.readlines(LONG_HEAD)][:HEAD_ROWS]


def _separator(lines: list[str], earlier: str | None) -> str:
    # Titles and footers are not part of the table, so the sample is from the middle of the lines with values.
    rows = [*filter(HAS_VALUE.search, lines)] or lines
    middle = rows[len(rows) // 3 :][: max(2, min(SNIFFED_LINES, len(rows) // 3))]
    sample = "\n".join(line.rstrip("\r\n") for line in middle)
    if earlier and earlier in sample and (earlier != "," or earlier in "".join(lines[:1])):
        return earlier
    # What the cells hold would only slow the sniffer.
    sample = CELL.sub("x", sample)
    if not (marks := set(sample) & set(SEPARATORS)):
        return ","  # one column
    if len(marks) == 1 and len(set(sample.split("\n"))) == 1:
        return marks.pop()
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff(sample, delimiters=SEPARATORS).delimiter
    except csv.Error as error:
        raise DataError("The file's separator is not clear. Pass it with sep=, such as sep=';'.") from error


def _plain_columns(columns: list[str], decimal: str | None) -> tuple[str, set[int]]:
    """The decimal mark and the columns that pandas may read as numbers, which is far quicker than as text.

    None may if the mark is in doubt, since 1.234 is then not sure to be small.
    """
    cells = "\n".join(columns)
    for mark in decimal or ".,":
        own, other = re.escape(mark), "," if mark == "." else "."
        shown = decimal or re.search(rf"(?m)^-?\d+{own}(\d\d?|\d{{4,}})$", cells)
        rival = rf"(?m)^\W*(\d+[{other}]\d+|\d{{1,3}}([.,]\d{{3}})+[.,]\d+)\D*$"
        if shown and not any(re.search(rival, column) for column in columns if other in column):
            number = rf"(?:-?(?:0|[1-9]\d{{0,14}})(?:{own}\d+)?(?:e[-+]?\d+)?)?"
            plain = re.compile(rf"{number}(?:\n{number})*")
            return mark, {at for at, column in enumerate(columns) if plain.fullmatch(column)}
    return ".", set()


def _kept_as_text(header: Header, options: DataOptions) -> set[int]:
    """The columns whose spelling matters: 1.10 and 1.1 are two series."""
    labels = {fold(name) for name in (*as_names(options.series), *as_names(options.static), "unique_id")}
    return {at for at, name in enumerate(map(fold, header.names)) if name in labels}


def _plain_times(columns: list[str], header: Header, options: DataOptions) -> list[int]:
    """The column that is sure to be the time, if it is spelled like 2024-01-31 18:00."""
    names, firsts = [*map(fold, header.names)], [column.partition("\n")[0] for column in columns]
    named = [*map(fold, as_names(options.time))] if options.time is not None else ["ds"] * ("ds" in names)
    found = [at for at, name in enumerate(names[: len(firsts)]) if name in named]
    if not named and options.time is None and not any(map(grain_of, (*names, *firsts[1:]))):
        found = [0] if firsts and 0 not in _kept_as_text(header, options) else []
    if len(found) != 1 or options.date_format or not (pattern := iso_format(firsts[found[0]])):
        return []
    return [] if pattern.endswith("Z") else found


def _read_body(encoded: bytes, layout: Layout) -> pd.DataFrame:
    settings: dict[str, Any] = {"keep_default_na": False, "na_values": [""], "skip_blank_lines": False}
    settings |= {"sep": layout.sep, "header": None, "skiprows": layout.skipped, "skipinitialspace": True}
    settings |= {"decimal": layout.decimal if layout.decimal != layout.sep else ".", "low_memory": False}

    def read(width: int, times: list[int]) -> pd.DataFrame:
        types = {at: str for at in range(width) if at not in layout.inferred and at not in times}
        # Even an empty dict of types makes pandas wrap each column in a Series.
        return pd.read_csv(
            io.BytesIO(encoded), names=range(width), dtype=types or None, parse_dates=times, **settings
        )

    try:
        body = read(layout.width, layout.times)
    except pd.errors.ParserError:  # a wider table may lie between the first lines and the last
        width = max(layout.width, 1 + max(line.count(layout.sep.encode()) for line in encoded.splitlines()))
        limits.check_shape(encoded.count(b"\n") - 1, width)
        body = read(width, [])
    for at, kind in enumerate(body.dtypes.tolist()):
        if kind.kind == "M" and kind != "M8[us]":
            body[at] = body[at].dt.as_unit("us")
        elif kind.kind in "bO" and not isinstance(kind, pd.StringDtype):
            body[at] = body[at].astype(str).where(body[at].notna())
    return body
