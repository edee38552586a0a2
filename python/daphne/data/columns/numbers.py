"""Columns to numbers or categories."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Floats, Ints
from daphne.data.columns.cells import (
    BLANKS,
    CURRENCY,
    FORMULA,
    NUMBER,
    PADDING,
    SPELLINGS,
    distinct,
    gist,
    is_blank,
    is_text,
    label_of,
    parse_number,
)
from daphne.data.columns.raw import RawTable, counted, listed
from daphne.data.columns.suffixes import are_labels, factors_of
from daphne.errors import DataError

SIGN = re.compile("[$€£¥₹₩₽]")
NUMBER_LIKE = re.compile(r"(?<![^\W\d])(?<!\d)\d")  # unlike ERR04
SAMPLE = 2000
MANY_NUMBERS = 20
MAX_SPELLED = 1000  # labels; more are ids or free text
FEW_LOST, LOST_SHARE = 3, 0.02
COMMON_BLANKS = ["NA", "N/A", "n/a", "null", "NULL", "-"]


@dataclass
class Values:
    """A column as floats. With `labels`, they are codes into it."""

    numbers: Floats
    labels: list[str] | None = None
    lost: Ints | None = None  # the rows whose cells have digits, but could not be read


def settle_decimal(table: RawTable, names: Sequence[str]) -> None:
    """Find the decimal mark, one for the whole table, from the cells that fit only one."""
    if table.reading.decimal:
        return
    votes = dict.fromkeys(SPELLINGS, 0)
    unsure: dict[str, tuple[str, str, bool]] = {}
    sample = max(SAMPLE // max(len(names), 1), SAMPLE // 20)
    for name in names:
        column = table.columns[name]
        if not is_text(column):
            if (typed := table.typed_decimal) and column.dtype.kind == "f" and votes[typed] < SAMPLE:
                first = np.asarray(column.values)[:sample]
                votes[typed] += len(first) * bool((first > np.floor(first)).any())
            continue
        cells = [c for c in column.iloc[:: len(column) // sample + 1].tolist() if isinstance(c, str)]
        if not any(map(NUMBER.fullmatch, (cell.translate(PADDING) for cell in set(cells)))):
            continue
        cells = [cell for cell in cells if cell.strip().lower() not in BLANKS]
        digits = [m["digits"] for cell in cells if (m := NUMBER.fullmatch(cell.translate(PADDING)))]
        if 2 * len(digits) <= len(cells):
            continue
        hundreds = any(len(text) == 3 and text.isdigit() for text in digits)
        for text in digits:
            fits = [mark for mark, spelling in SPELLINGS.items() if spelling.fullmatch(text)]
            if len(fits) == 1:
                votes[fits[0]] += 1
            elif fits and not text.isdigit():
                unsure.setdefault("," if "," in text else ".", (name, text, hundreds))
    if any(votes.values()):
        table.remember(decimal=max(votes, key=votes.__getitem__))
    else:
        for mark, (name, text, hundreds) in unsure.items():
            # Beside 987, 1,234 is thousands and 1.234 may be. Alone, 1.234 is a decimal and 1,234 may be.
            # But those who part cells with semicolons mostly write a thousand as 1.000.
            doubtful = hundreds == (mark == ".") or (mark == "." and table.reading.sep == ";")
            if table.reading.sep != "," and doubtful:
                raise DataError(
                    f"{text!r} in column {name!r} may have a decimal mark or a thousands separator. "
                    "Pass decimal='.' or decimal=','."
                )
            table.remember(decimal=".")
            if mark == ",":
                table.notes.append(f"The comma in {text!r} was read as a thousands separator (see decimal=).")
    if table.reading.decimal == ",":
        table.notes.append("Numbers were read with a decimal comma (see decimal=).")


def as_categories(column: pd.Series, blanks: Sequence[float | str] = ()) -> Values:
    return _categories(*distinct(column), blanks)


def _categories(codes: Ints, cells: list[Any], blanks: Sequence[float | str]) -> Values:
    skipped = {"", *map(label_of, blanks)}
    labels: dict[str, int] = {}
    recode = [np.nan if t in skipped else labels.setdefault(t, len(labels)) for t in map(label_of, cells)]
    return Values(np.array([*recode, np.nan], dtype=float)[codes], list(labels))


def _merge_spellings(table: RawTable, name: str, values: Values) -> Values:
    """Flyer, flyer and FLYER are one category, under its commonest spelling."""
    labels = values.labels or []
    if len(labels) > MAX_SPELLED or len({*map(gist, labels)}) == len(labels):
        return values
    codes = np.nan_to_num(values.numbers, nan=-1).astype(np.intp)
    usual: dict[str, str] = {}
    for code in np.argsort(-np.bincount(codes + 1)[1:], kind="stable"):
        usual.setdefault(gist(labels[code]), labels[code])
    odd = [label for label in labels if usual[gist(label)] != label]
    table.notes.append(f"{name!r}: {listed(odd, 3)} counted with the usual spelling of the same word.")
    return as_categories(pd.Series(np.array([*(usual[gist(label)] for label in labels), None])[codes]))


def read_column(table: RawTable, name: str, *, numeric: bool = False, blanks: Sequence[Any] = ()) -> Values:
    """Numbers where most cells are numbers, or where `numeric` insists; else categories."""
    column = table.columns[name]
    if isinstance(dtype := column.dtype, np.dtype) and dtype.kind in "biuf":
        floats = np.asarray(column.values, dtype=float)
        return Values(_finite(table, name, floats) if dtype.kind == "f" else floats)
    if column.dtype.kind in "biuf":
        return Values(_finite(table, name, column.to_numpy(dtype=float, na_value=np.nan)))
    if not numeric and not is_text(column):
        return as_categories(column, blanks)
    if is_text(column) and (plain := _plain_numbers(table, name)) is not None:
        return Values(_finite(table, name, plain))
    codes, cells = distinct(column)
    counts = np.bincount(codes + 1, minlength=len(cells) + 1)[1:]
    numbers = np.full(len(cells) + 1, np.nan)
    blank, limited, words = [], [], []
    suffixes: dict[str, list[int]] = {}
    skipped = {label_of(cell).lower() for cell in blanks if isinstance(cell, str)}
    for at, cell in enumerate(cells):
        text = str(cell).strip()
        number = parse_number(text, (table.reading.decimal or ".") if isinstance(cell, str) else ".")
        if text.lower() in skipped or (number is None and is_blank(text)):
            blank += [at] if text else []
        elif number is None:
            words.append(at)
        else:
            numbers[at] = number[0]
            suffixes.setdefault(number[1], []).append(at)
            limited += [at] if text[0] in "<>≤≥" else []
    parsed = counts[~np.isnan(numbers[:-1])].sum()
    # However often it occurs, one word among many different numbers stands for none.
    if (
        len(words) == 1
        and np.count_nonzero(~np.isnan(numbers)) >= MANY_NUMBERS
        and not re.search(r"\d", str(cells[words[0]]))
    ):
        blank, words = blank + words, []
    wordy = words and (counts[words].sum() >= parsed or _mixed_labels(numbers, counts, words))
    spaced = all(" " in str(cells[found[0]]).strip() for found in suffixes.values())
    if not numeric and (wordy or are_labels(suffixes, numbers, spaced)):
        return _merge_spellings(table, name, _categories(codes, cells, blanks))

    def where(at: int) -> str:
        return f"{table.where(int(np.argmax(codes == at)))} has {cells[at]!r}"

    if words and counts[words].sum() > parsed:
        raise DataError(f"Column {name!r} must hold numbers, but {where(words[0])}.")
    signs = {sign[0]: at for at, cell in enumerate(cells) if numeric and (sign := SIGN.search(str(cell)))}
    if len(signs) > 1:
        raise DataError(
            f"Column {name!r} has several currencies: {' and '.join(map(where, signs.values()))}."
        )
    if any(suffixes):
        priced = any(re.search(CURRENCY, str(cells[found[0]])) for found in suffixes.values())
        factors, unit, clash = factors_of(suffixes, numbers, counts, table.reading.units.get(name), priced)
        if clash is not None and not numeric:
            return as_categories(column, blanks)
        if clash is not None:
            raise DataError(
                f"The numbers in column {name!r} are not all in one unit: {where(suffixes[clash][0])}. "
                "Write them in one, or pass such cells in missing=."
            )
        for suffix, found in suffixes.items():
            numbers[found] *= factors[suffix]
        if unit is not None:
            table.remember(units=table.reading.units | {name: unit})
        shown = [found[0] for suffix, found in suffixes.items() if suffix][:3]
        examples = ", ".join(f"{cells[at]!r} as {numbers[at]:.10g}" for at in shown)
        table.notes.append(f"{name!r} has numbers with a flag, unit or magnitude: read {examples}.")
    for found, fate in ((blank + words, "treated as missing"), (limited, "read as the limit itself")):
        if found:
            examples = listed((cells[at] for at in found), 3)
            table.notes.append(f"{name!r}: {counted(counts[found].sum(), 'cell')} ({examples}) {fate}.")
    lost = [at for at in words if NUMBER_LIKE.search(str(cells[at]))]
    return Values(_finite(table, name, numbers[codes]), lost=np.flatnonzero(np.isin(codes, lost)))


def refuse_formulas(table: RawTable, names: Sequence[str]) -> None:
    for name in names if table.noun == "sheet row" else ():
        if (found := (table.columns[name] == FORMULA).to_numpy()).any():
            raise DataError(
                f"Column {name!r} has a formula with no result in {table.where(np.argmax(found))}. Open the "
                "workbook in a spreadsheet and save it, so that its formulas are calculated."
            )


def refuse_lost(table: RawTable, name: str, values: Values, series: Ints, ticks: Ints) -> None:
    """A stray garbled cell may go missing, but not many, nor the newest of a series."""
    if values.lost is None or not len(lost := values.lost):
        return
    valid = ~np.isnan(values.numbers)
    newest = np.full(series.max() + 1, np.iinfo(np.int64).min)
    np.maximum.at(newest, series[valid], ticks[valid])
    late = lost[ticks[lost] > newest[series[lost]]]
    if len(late) or len(lost) > max(FEW_LOST, LOST_SHARE * len(ticks)):
        at = (late if len(late) else lost)[0]
        raise DataError(
            f"{table.columns[name].iloc[at]!r} in column {name!r}, {table.where(at)}, looks like a number "
            f"but cannot be read ({counted(len(lost), 'such cell')}). Mend it, or pass it in missing=."
        )


def _plain_numbers(table: RawTable, name: str) -> Floats | None:
    """The quick way, for a column that has nothing but plain numbers and the commonest words for none."""
    column = table.columns[name]
    if table.reading.decimal == "," and pd.api.types.infer_dtype(column) not in ("floating", "decimal"):
        if not isinstance(column.dtype, pd.StringDtype) or column.str.contains(".", regex=False).any():
            return None
        column = column.str.replace(",", ".", regex=False)
    try:
        if len(column) and (first := column.iloc[0]) is not None and str(first) not in COMMON_BLANKS:
            float(first)  # a column of labels ends here
        blank = column.isin(COMMON_BLANKS).to_numpy()
        numbers = (column.mask(blank) if blank.any() else column).astype(float).to_numpy()
    except (TypeError, ValueError):
        return None
    if blank.any():
        examples = listed(column[blank].unique(), 3)
        table.notes.append(f"{name!r}: {counted(int(blank.sum()), 'cell')} ({examples}) treated as missing.")
    return numbers


def _mixed_labels(numbers: Floats, counts: Ints, words: list[int]) -> bool:
    """Whether this is a few labels, some of them digits, as in 0, a, b, c."""
    levels = np.count_nonzero(~np.isnan(numbers))
    return bool(levels <= len(words) and counts.sum() >= 5 * len(counts))


def _finite(table: RawTable, name: str, numbers: Floats) -> Floats:
    infinite = np.isinf(numbers)
    if not infinite.any():
        return numbers
    table.notes.append(f"{name!r}: {counted(int(infinite.sum()), 'infinite value')} treated as missing.")
    return np.where(infinite, np.nan, numbers)


def numbers_in(table: RawTable, column: pd.Series) -> Floats:
    """A first look at a column: its numbers, with no note and no refusal. The real reading makes those."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=float, na_value=np.nan)
    trial = RawTable({"": column}, pd.RangeIndex(len(column)), reading=table.reading)
    with contextlib.suppress(DataError):
        settle_decimal(trial, [""])
    try:
        return read_column(trial, "", numeric=True).numbers
    except DataError:
        codes, cells = distinct(column)
        found = [parse_number(str(cell), trial.reading.decimal or ".") for cell in cells]
        return np.array([number[0] if number else np.nan for number in (*found, None)])[codes]
