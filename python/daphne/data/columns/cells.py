"""What one cell says: nothing, a label or a number."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Ints

BLANKS = {"", "na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "none", "nil", "missing", "<na>"}
BLANKS |= {"no data", "nodata", "-", "--", "---", "\u2013", "\u2014", "?", ".", "..", "..."}
BLANKS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!"}
FORMULA = "=uncalculated formula"  # stands for a workbook's cell that has no result
BLANKS |= {FORMULA}
TRUTH = {"true": 1.0, "false": 0.0}
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|EUR|USD|GBP|CHF|[AC][AU]D|JPY|CNY|INR|[SND][EOK]K|Rs\.?|kr\.?|zł)"
NUMBER = re.compile(
    rf"(?:[~≈*]|\([A-Za-z]\))?(?P<limit>[<>≤≥]=?)?(?P<open>\()?(?P<sign>[-+])?{CURRENCY}?(?P<late>[-+])?"
    rf"(?P<digits>[.,]?\d[\d.,]*)(?P<power>[eE][-+]?\d+)?(?:%|{CURRENCY})?(?P<minus>-)?"
    r"(?P<suffix>(?:[^\W\d_]|[°*†‡‰%/(\[])(?:[^\W\d_]|[°*†‡/()\[\].·]|(?<=m)[23]){0,11}?|[(\[]\d[)\]])??(?(open)\))"
)
PADDING = str.maketrans(
    {"\u2212": "-", "\u2013": "-"}
    | {chr(0xFEE0 + code): chr(code) for code in range(0x21, 0x7F)}  # full-width forms
    | dict.fromkeys("\t '\u00a0\u202f\u2009\u2019")
)
SPELLINGS = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?"),
}


def is_blank(text: str) -> bool:
    """Whether a cell says that it has no value, in words or with marks such as : and ***."""
    return text.lower() in BLANKS or not any(map(str.isalnum, text))


def label_of(cell: Any) -> str:
    """A cell as text, the same whether it came as 3, 3.0 or '3'."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return " ".join(unicodedata.normalize("NFC", str(cell)).split())


def gist(label: str) -> str:
    """What stays the same however a word is typed. A short code such as a or A is taken as it is."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".") if len(label) > 2 else label


def distinct(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Each row's index into the distinct cells; -1 where it has none."""
    try:
        codes, cells = pd.factorize(column.array if isinstance(column.dtype, pd.StringDtype) else column)
    except TypeError:  # cells that hold lists
        codes, cells = pd.factorize(column.astype(str))
    return codes, cells.tolist()


def is_text(column: pd.Series) -> bool:
    return column.dtype == object or isinstance(column.dtype, pd.StringDtype) or column.dtype.kind == "U"


def parse_number(text: str, decimal: str) -> tuple[float, str] | None:
    """A cell's number, and the flag, unit or magnitude that follows it."""
    match = NUMBER.fullmatch(text.translate(PADDING))
    if not match:
        return (TRUTH[text.lower()], "") if text.lower() in TRUTH else None
    # A cell that fits only the other mark has one meaning too.
    for mark in (decimal, "," if decimal == "." else "."):
        if SPELLINGS[mark].fullmatch(match["digits"]):
            digits = match["digits"].replace("," if mark == "." else ".", "").replace(",", ".")
            negative = match["open"] or "-" in (match["sign"], match["late"], match["minus"])
            return float(("-" if negative else "") + digits + (match["power"] or "")), match["suffix"] or ""
    return None
