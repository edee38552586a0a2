"""The kinds of cell in a sheet's first rows, and names that take several of them."""

import re
from collections.abc import Sequence
from datetime import date, time, timedelta
from functools import cache
from typing import Any, Literal

from daphne.data.columns.cells import FORMULA, is_blank, label_of, parse_number
from daphne.data.time.period_names import YEAR, part_of_year
from daphne.data.time.written_dates import month_number

JUDGED_COLUMNS = 24  # of a wide table, which are enough to tell its header from its data
MAX_LEVELS = 3
PLAIN = re.compile(r"-?\d+[.,]?\d*")
USUAL_VALUE = re.compile(rf"{PLAIN.pattern}|\d{{4}}-\d\d-\d\d[ T\d:]*")
DATE_LIKE = re.compile(r"\d[-/.:]\d|\b\d{4}\b|\d\d?[- ][^\W\d]{3}|[^\W\d]{3}[- ]\d\d|\dQ\d|Q\d")
Kind = Literal["blank", "value", "word"]


def kind_of(cell: Any) -> Kind:
    if isinstance(cell, int | float | date | time | timedelta):
        return "value" if cell == cell else "blank"
    text = "" if cell is None else str(cell).strip()
    if USUAL_VALUE.fullmatch(text) or text == FORMULA:
        return "value"
    if is_blank(text):
        return "blank"
    if parse_number(text, ".") is not None:
        return "value"
    digits = sum(map(str.isdigit, text))
    if not DATE_LIKE.search(text) or 5 * digits < len(text):
        return "word"
    # PM2.5 and Store 12 are names, and Jan-19 and Q1 are times.
    name = re.match(r"[^\W\d]{2,}", text)
    return "word" if name and digits < 4 and not month_number(name[0]) else "value"


def texts_of(row: Sequence[Any]) -> list[str]:
    return [label_of(cell) for cell in row]


def all_levels(rows: Sequence[Sequence[Any]], main: int) -> tuple[list[str], int, int]:
    """The names, joined over as many rows as tell the columns apart; the first such row; the row after."""
    width = len(rows[main])

    @cache
    def level(at: int) -> tuple[str, ...]:
        return (*texts_of(rows[at] if 0 <= at < len(rows) else ()), *[""] * width)[:width]

    def is_level(at: int) -> bool:
        kinds = {kind_of(text) for text in level(at)[at < main : JUDGED_COLUMNS]}
        return any(level(at)[1:]) and (at < main or "value" not in kinds)

    top, end = main, main + 1
    while top > main - MAX_LEVELS and is_level(top - 1):
        top -= 1
    while end < main + MAX_LEVELS and is_level(end):
        end += 1
    # pandas gives the index's names a row of their own, under the levels.
    corner = level(end)
    lead = sum(map(bool, corner))
    indexed = end - top > 1 and all(corner[:lead]) and 0 < lead < width
    indexed = indexed and {*map(kind_of, corner[:lead])} == {"word"}
    first = lead if indexed else 1
    # A level with one name throughout tells nothing apart.
    varied = next((at for at in range(top, end) if len({*level(at)[first:]} - {""}) > 1), top)
    used = [varied if indexed else main]
    for at in range(varied + 1, end) if indexed else [*range(main - 1, top - 1, -1), *range(main + 1, end)]:
        names = joined([list(level(row)) for row in sorted(used)], first, indexed)
        counted = [name for name in names[first:] if name]
        yearless = all(map(part_of_year, counted[:4])) and any(map(YEAR.fullmatch, level(at)[first:]))
        if len({*counted}) < len(counted) or (yearless and len(used) == 1):
            used.append(at)
    names = joined([list(level(row)) for row in sorted(used)], first, False)
    if indexed:
        return [*corner[:lead], *names[lead:]], top, end + 1
    return names, min(used), max(used) + 1


def joined(levels: list[list[str]], first: int, spread_last: bool) -> list[str]:
    """A name in an upper level spans the empty cells to its right, from the column `first` on."""
    for texts in levels[: None if spread_last else -1]:
        for at in range(first + 1, len(texts)):
            texts[at] = texts[at] or texts[at - 1]
    columns = [[*dict.fromkeys(filter(None, parts))] for parts in zip(*levels, strict=True)]
    return [" ".join(parts if at >= first else parts[-1:]) for at, parts in enumerate(columns)]
