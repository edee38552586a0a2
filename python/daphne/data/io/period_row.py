"""A header whose names are periods, and which would otherwise pass for data."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

import numpy as np

from daphne.data.columns.cells import label_of
from daphne.data.io.header_rows import JUDGED_COLUMNS, PLAIN, joined, kind_of, texts_of
from daphne.data.time.period_names import grain_of, part_of_year, without_prefix

ACTUAL = re.compile(r"act(ual)?s?\b|ist\b", re.I)
PLAN = re.compile(r"budget|forecast|fcst|plan|target|estimate|projec|outlook|soll|prior|var", re.I)
SERIAL = re.compile(r"[2-5]\d{4}")  # a spreadsheet's days, from 1954 to 2064
SERIAL_EPOCH, FEWEST_SERIALS = date(1899, 12, 30), 6
SERIAL_STEPS = ((1, 1), (7, 7), (28, 31), (89, 92), (365, 366))
MAX_YEARS_APART = 10


def without_plans(rows: Sequence[Sequence[Any]], across: int) -> list[str]:
    """The periods. Where the row above or below tells actuals from a budget, only the actuals stay."""
    names = texts_of(rows[across])
    for row in (*rows[across - 1 : across], *rows[across + 1 : across + 2]):
        labels = joined([(texts_of(row) + [""] * len(names))[: len(names)]], 1, True)
        if any(map(ACTUAL.match, labels[1:])):
            pairs = zip(names, labels, strict=True)
            return [
                f"{name} ({label})" if grain_of(name) and PLAN.search(label) else name
                for name, label in pairs
            ]
    return names


def serial_dates(row: Sequence[Any], below: Sequence[Any]) -> Sequence[Any]:
    """A row of evenly spaced dates that lost their format, as dates again."""
    if not SERIAL.fullmatch(label_of(row[len(row) // 2]) if row else "") or not below:
        return row
    texts = texts_of(row)
    steps = np.diff([int(text) for text in texts if SERIAL.fullmatch(text)])
    even = len(steps) >= FEWEST_SERIALS and any(
        low <= steps.min() <= steps.max() <= high for low, high in SERIAL_STEPS
    )
    if not even or kind_of(row[0]) == "value" or grain_of(label_of(below[0])):
        return row
    return [str(SERIAL_EPOCH + timedelta(int(text))) if SERIAL.fullmatch(text) else text for text in texts]


def period_row(rows: Sequence[Sequence[Any]], order: list[int]) -> int | None:
    """The row that names columns by their periods, which elsewhere would be taken for data."""

    def under(row: int, columns: list[int]) -> list[str]:
        return texts_of([rows[row][column] if column < len(rows[row]) else "" for column in columns])

    for at, below in pairwise(order):
        numbers = [*map(_is_number, texts_of(rows[at][:JUDGED_COLUMNS]))]
        if sum(numbers) > 2:
            return None  # the data has begun
        if numbers[-1] and len(numbers) == len(rows[at]):
            continue  # no row of periods ends in a number
        names = without_prefix(texts_of(rows[at]))
        named = [column for column, name in enumerate(names) if grain_of(name)]
        if not _runs_through_periods(names, named):
            continue
        above, following = (under(row, named) for row in order if row < at), under(below, named)
        headed = any(len({*t}) == len(t) and {*map(kind_of, t)} == {"word"} for t in (*above, following))
        dated = any(grain_of(text) not in (None, "years") for text in following)
        if not (headed or dated or any(part_of_year(text) for text in following if not text.isdigit())):
            return at
    return None


def _is_number(text: str) -> bool:
    """Whether a cell is a number that cannot be a period, as 2019 and 201952 can."""
    return bool(PLAIN.fullmatch(text)) and not grain_of(text) and not re.fullmatch(r"(19|20)\d{4}", text)


def _runs_through_periods(names: list[str], named: list[int]) -> bool:
    """Whether a row is mostly periods from its first on, as opposed to numbers that could be years."""
    if len(named) < 2 + (0 in named):
        return False
    others = [name for name in names[named[0] :] if name and not grain_of(name)]
    labels = [name for name in others if not name[:4].isdigit()]
    steps = np.diff([int(name) for name in names if grain_of(name) == "years" and name.isdigit()])
    in_order = np.all(np.abs(steps) <= MAX_YEARS_APART) and (np.all(steps > 0) or np.all(steps < 0))
    return bool(in_order) and len(labels) <= len(named) and not any(map(_is_number, others))
