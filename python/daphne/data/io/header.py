"""Where a sheet's table starts: past titles and remarks, at the row that names the columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from daphne.data.columns.raw import fold
from daphne.data.io.header_rows import JUDGED_COLUMNS, Kind, all_levels, kind_of, texts_of
from daphne.data.io.period_row import period_row, serial_dates, without_plans
from daphne.data.time.period_names import grain_of, without_prefix

HEAD_ROWS = 300
TITLE_ROWS = 30  # that may come before a row of periods
SETTLED_ROWS = 10
TIME_WORD = re.compile(r"\s*(ds|date|time|datum|zeit|fecha|year|month|week|day|period)", re.I)


@dataclass(frozen=True)
class Header:
    names: list[str]  # none where the table has no header
    end: int  # the first row after it
    skipped: int  # the rows above it that are not empty
    valued: list[int]  # columns that hold values
    title: str = ""  # the text above it


def find_header(rows: Sequence[Sequence[Any]], target: str | None) -> Header:
    """The header of the table that fills most of these rows, or of a small one above it that has `target`."""
    header = _usual_header(rows)
    if target and fold(target) not in map(fold, header.names):
        for at, row in enumerate(rows[: header.end - 1]):
            if fold(target) in map(fold, texts_of(row)[1:]):
                ends = (end for end in range(at + 2, header.end) if "value" not in map(kind_of, rows[end]))
                small = _usual_header(rows[: next(ends, at)])
                return small if fold(target) in map(fold, small.names) else header
    return header


def _usual_header(rows: Sequence[Sequence[Any]]) -> Header:
    width = max(map(len, rows), default=0)
    half = JUDGED_COLUMNS // 2
    judged = [*range(min(width, half)), *range(half, width, width // half + 1)]
    rows = [*map(serial_dates, rows[:TITLE_ROWS], rows[1:]), *rows[min(TITLE_ROWS, len(rows) - 1) :]]
    kinds = _kinds_until_settled(rows, judged)
    main, end, valued = _main_row(rows, kinds)
    valued = [judged[at] for at in valued]
    # Under a first row that gives every column a name of its own, periods are data.
    is_named = kinds.get(0) == ["word"] * width and len({*texts_of(rows[0])}) == width
    if (across := period_row(rows, list(kinds)[: 2 if is_named else TITLE_ROWS])) is not None:
        names = without_plans(rows, across)
        periods = [at for at, name in enumerate(without_prefix(names)) if grain_of(name)]
        return Header(names, across + 1, sum(at < across for at in kinds), periods, _title(rows[:across]))
    if main is None:
        return Header([], end, sum(at < end for at in kinds), valued)
    names, top, end = all_levels(rows, main)
    return Header(names, end, sum(at < top for at in kinds), valued, _title(rows[:top]))


def _kinds_until_settled(rows: Sequence[Sequence[Any]], judged: list[int]) -> dict[int, list[Kind]]:
    """The kinds in each row that is not empty, until a long run of rows is like the last."""
    known_kind = cache(kind_of)  # labels repeat, and take the longest to judge

    def kinds_in(row: Sequence[Any]) -> list[Kind]:
        return [known_kind(row[at]) if at < len(row) else "blank" for at in judged]

    def is_like_last(own: list[Kind], row: Sequence[Any]) -> bool:
        """It may have other gaps, if it is as long and has values beside its time."""
        if own == last:
            return True
        differences = {kind for pair in zip(own, last, strict=True) if pair[0] != pair[1] for kind in pair}
        is_as_full = len(row) == len(rows[-1]) and own.count("value") > max(1, last.count("value") / 2)
        return is_as_full and "word" not in differences

    kinds: dict[int, list[Kind]] = {}
    last, run = kinds_in(rows[-1] if rows else ()), 0
    for at, row in enumerate(rows):
        if {*(own := kinds_in(row))} - {"blank"}:
            kinds[at], run = own, (run + 1) * is_like_last(own, row)
        # The run must outnumber the rows before it, unless those are a header alone.
        if run > SETTLED_ROWS + (len(kinds) / 2 if len(kinds) > run + 1 else 0):
            break
    return kinds


def _title(rows: Sequence[Sequence[Any]]) -> str:
    return " ".join(str(row[0]) for row in rows if row)


def _main_row(
    rows: Sequence[Sequence[Any]], kinds: dict[int, list[Kind]]
) -> tuple[int | None, int, list[int]]:
    """The row that best names the columns, the first row after it, and the columns that hold values."""
    if not kinds:
        return None, len(rows), []
    width = len(kinds[min(kinds)])
    body = [row for row in kinds.values() if "value" in row]
    body = body[len(body) // 3 :]
    valued = [c for c in range(width) if 2 * sum(row[c] == "value" for row in body) > len(body)]
    if not valued:
        return min(kinds), min(kinds) + 1, []

    def words(at: int) -> int:
        return sum(kinds[at][column] == "word" for column in valued)

    def is_data(at: int, share: float) -> bool:
        return not words(at) and sum(kinds[at][column] == "value" for column in valued) > share * len(valued)

    def filled(at: int) -> int:
        return width - kinds[at].count("blank")

    # A title may be a lone date, so the data starts where it goes on.
    order = list(kinds)
    following = zip(order, [*order[1:], order[-1]], strict=True)
    first = next((a for a, b in following if is_data(a, 0.5) and 2 * words(b) <= len(valued)), order[-1] + 1)
    above = [at for at in order if at < first]
    usual = sorted(width - row.count("blank") for row in body)[len(body) // 2]
    wide = [at for at in above if 2 * filled(at) > usual or (usual == 2 and kinds[at][0] == "blank")]
    named = [at for at in wide if 2 * words(at) >= min(len(valued), filled(at))] or [
        a for a in wide if words(a)
    ]
    if not named:
        return None, next((at for at in wide if is_data(at, 0)), first), valued
    # A row of units may follow the names, and pairs such as "Station, X" may come before them.
    header = max(
        named,
        key=lambda at: (
            filled(at) >= usual - 1,
            "value" not in kinds[at],
            any(TIME_WORD.match(str(cell)) for cell in rows[at]),
            filled(at),
            not any(re.match(r"\s*[\[(°%]", str(cell)) for cell in rows[at]),
            at,
        ),
    )
    return header, header + 1, valued
