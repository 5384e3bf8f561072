"""Numbers as people write them (0.85, 85%, 0,85, 1 234,5), and columns of them."""

import re
from contextlib import suppress
from enum import Enum
from string import digits
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auditor.arrays import in_threads
from auditor.files.table import DecimalMark
from auditor.text import Note, counted, listed, quoted

TEXT = pa.large_string()
NULL_MARKS = frozenset({"null", "\\n", "<null>", "(null)", "[null]", "#null!", "."})
"""A database's ways to write a blank, in lower case. They never name a group."""
MISSING_WORDS = NULL_MARKS | (
    {"", "-", "--", "–", "—", "?", "<na>", "#n/a"}
    | {"n.a.", "n/a", "na", "nan", "-nan", "nat", "nil", "none", "missing"}
)
"""What stands for a missing value, in lower case. `na` and `none` may also be real levels."""
GROUPING = " \u00a0\u2009\u202f'\u2019"
THOUSANDS: dict[DecimalMark, str] = {".": GROUPING + ",", ",": GROUPING + "."}
# Leading zeros, 16 digits or more, and 1E5 are the marks of codes, not of amounts.
_WHOLE = r"[+-]?(0|[1-9]\d{0,14})"
INTEGER = r"^(0|-?[1-9]\d{0,14})$"
AMOUNT = rf"^(({_WHOLE}\.\d*|[+-]?\.\d+)([eE][+-]?\d{{1,3}})?|{_WHOLE}([eE][+-]\d{{1,3}})?)$"
MAX_CODES = 50_000  # More distinct fractions than any code list has are measurements.


class Respelling(Enum):
    """A way of writing numbers that had to be converted, as a note words it."""

    DECIMAL_COMMAS = "decimal commas (0,5 as 0.5)"
    PERCENTAGES = "percentages as fractions (85% as 0.85)"
    THOUSANDS = "thousands separators"


def _notation(point: str, thousands: str) -> str:
    """A pattern for a number written with these marks, or for a word that means missing."""
    whole = rf"(\d+|[1-9]\d{{0,2}}(({thousands}\d{{3}})+|([{GROUPING}]\d{{3}})+))"
    number = rf"({whole}({point}\d*)?|{point}\d+)(e[+-]?\d+|[{GROUPING}]?%)?|inf(inity)?"
    return rf"(?i)^([+−-]?({number})|{'|'.join(map(re.escape, MISSING_WORDS))})$"


NOTATIONS: dict[DecimalMark, str] = {".": _notation(r"\.", ","), ",": _notation(",", r"\.")}


def to_numbers(column: "pd.Series[Any]") -> NDArray[np.floating]:
    """Any column as floats, with NaN for blanks and for words such as NA.

    float32 stays float32, and everything else becomes float64. Text is converted as `float()`
    converts it. The result may share the column's memory, so do not write to it.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = column.cat.categories.array.take(column.cat.codes.to_numpy(), allow_fill=True)
        column = pd.Series(values, name=column.name)
    if column.dtype.kind in "biuf":
        is_single = column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) == 4
        return np.asarray(column.to_numpy(np.float32 if is_single else np.float64))
    if column.dtype == object:
        column = column.map(lambda cell: int(cell) if isinstance(cell, bool | np.bool) else cell)
    text = pc.utf8_trim_whitespace(pa.chunked_array(pa.array(column.astype("str"))).cast(TEXT))
    plain, _ = TextColumn(text, column.name).respelled()
    return np.asarray(plain.cast(pa.float64()))


def not_numbers(text: "pd.Series[str]") -> NDArray[np.bool]:
    """Which cells are neither blank nor a number, with either decimal mark."""
    fits = (pc.match_substring_regex(pa.array(text), form) for form in NOTATIONS.values())
    return ~np.asarray(pc.or_(*fits).fill_null(True))


def typed_columns(
    text: pd.DataFrame, decimal: DecimalMark | None, notes: list[Note]
) -> tuple[pd.DataFrame, DecimalMark | None]:
    """Each column as numbers if nothing is lost by it, and the file's decimal mark if known."""
    columns = in_threads(
        lambda name: TextColumn(pa.chunked_array(pa.array(text[name])), name), text
    )
    proven = {column.marks[0] for column in columns if len(column.marks) == 1}
    file_mark = decimal or (proven.pop() if len(proven) == 1 else None)
    typed = in_threads(lambda column: column.typed(file_mark, is_chosen=bool(decimal)), columns)
    series = {}
    changed: dict[Respelling, list[str]] = {}
    for name, (cells, changes) in zip(text.columns, typed, strict=True):
        series[name] = to_series(cells)
        for change in changes:
            changed.setdefault(change, []).append(name)
    for change, names in changed.items():
        notes.append(Note.without_counts(f"Read {change.value} in {listed(names)}."))
    return pd.DataFrame(series, copy=False), file_mark


def to_series(column: pa.ChunkedArray) -> "pd.Series[Any]":
    """The pandas type that keeps every value: whole numbers stay whole beside blanks."""
    kinds: dict[pa.DataType, Any] = {TEXT: pd.StringDtype(na_value=np.nan)}
    if column.null_count and pa.types.is_integer(column.type):
        kinds[column.type] = pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()
    elif column.null_count:
        kinds[pa.bool_()] = pd.BooleanDtype()
    series: pd.Series[Any] = column.to_pandas(types_mapper=kinds.get, date_as_object=False)
    return series


def parse_plain(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Plainly written numbers as numbers. Words, and codes that look like numbers, stay text."""
    if _all_match(text, INTEGER):
        return text.cast(pa.int64()) if text.null_count < len(text) else text
    if not _all_match(text, AMOUNT):
        return text
    numbers = text.cast(pa.float64())
    if pc.count_distinct(numbers[: 2 * MAX_CODES]).as_py() > MAX_CODES:
        return numbers
    # One number in two spellings may be two codes: 250.1 and 250.10.
    spellings = text.unique().drop_null()
    distinct = len(np.unique(spellings.cast(pa.float64())))
    return text if distinct < len(spellings) and distinct <= MAX_CODES else numbers


class TextColumn:
    """A column of text, and the decimal marks with which it is numbers: both for 1,234."""

    def __init__(self, text: pa.ChunkedArray, name: object) -> None:
        self.text = text
        self.name = name
        self.plain = parse_plain(text)
        known = {pa.int64(): ".,", pa.float64(): "."}.get(self.plain.type, "")
        self.marks = [
            mark for mark, form in NOTATIONS.items() if mark in known or _all_match(text, form)
        ]

    def typed(
        self, mark: DecimalMark | None, *, is_chosen: bool
    ) -> tuple[pa.ChunkedArray, list[Respelling]]:
        """The column as numbers if it can be, and what was respelled for that.

        `mark` is the file's decimal mark, and `is_chosen` says that the user set it.
        """
        is_plain = self.plain.type == pa.int64() or (
            self.plain.type == pa.float64() and self.marks == ["."]
        )
        # A comma is not read against the chosen mark.
        if is_plain or not self.marks or (is_chosen and mark == "." and self.marks == [","]):
            return self.plain, []
        with suppress(ValueError):  # `to_numbers` gives the cause, if it comes to that.
            plain, changes = self.respelled(mark)
            if (
                plain.null_count == self.text.null_count
                and (read := parse_plain(plain)).type != TEXT
            ):
                return read, changes
            # `to_numbers` sees one column, and cannot tell what 1,234 means in this file.
            if changes and len(self.marks) == 2 and len(_matching(self.text, r"\d[.,]")):
                return pc.coalesce(plain, self.text), changes
        return self.text, []

    def respelled(
        self, known: DecimalMark | None = None
    ) -> tuple[pa.ChunkedArray, list[Respelling]]:
        """The cells as `float()` reads them, with null for words such as NA; and what changed."""
        text = self.text
        if not self.marks:
            point, comma = (_matching(text, form, invert=True) for form in NOTATIONS.values())
            words = _matching(point, NOTATIONS[","], invert=True)
            remedy = "Correct or empty those cells, or choose another column."
            self._refuse(words, "that cannot be read as a number", remedy)
            remedy = "Use either decimal points or decimal commas throughout."
            rarer = min(point, comma, key=len)
            self._refuse(rarer, "with another decimal mark than the rest", remedy)
        is_word = pc.is_in(pc.ascii_lower(text), pa.array(MISSING_WORDS, TEXT))
        plain = pc.if_else(is_word, None, text) if pc.any(is_word).as_py() else text
        # Without their outer digits few cells differ, so their signs are quick to search.
        signs = "\n".join(pc.ascii_trim(plain, digits).unique().drop_null().to_pylist())
        if len(self.marks) == 2 and not known and "," in signs:
            remedy = "Set the decimal mark in the reading options."
            self._refuse(_matching(text, ","), "whose comma may mark decimals or thousands", remedy)
        mark = known if known in self.marks else self.marks[0]
        # An exponent keeps 0.7% exactly 0.007, which dividing by 100 does not.
        spellings = dict.fromkeys(THOUSANDS[mark], "") | {mark: ".", "−": "-", "%": "e-2"}
        for sign, spelling in spellings.items():
            if sign in signs and sign != spelling:
                plain = pc.replace_substring(plain, sign, spelling)
        if "%" in signs:
            is_large = pc.greater(plain.cast(pa.float64()), 1)
            unmarked = text.filter(pc.and_not(is_large, pc.ends_with(text, "%")))
            remedy = "Write every percentage with a % sign, or none."
            self._refuse(unmarked, "without a % sign among percentages", remedy)
        changes = {
            Respelling.DECIMAL_COMMAS: mark == "," and "," in signs,
            Respelling.PERCENTAGES: "%" in signs,
            Respelling.THOUSANDS: re.search(f"[{THOUSANDS[mark]}](?!%)", signs),
        }
        return plain, [change for change, occurs in changes.items() if occurs]

    def _refuse(self, cells: pa.ChunkedArray, fault: str, remedy: str) -> None:
        if len(cells):
            column = "The column" if self.name is None else f"Column '{self.name}'"
            count, example = counted(len(cells), "value"), quoted(cells[0].as_py())
            raise ValueError(f"{column} has {count} {fault}, such as {example}. {remedy}")


def _all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    """Most columns fail in their first rows. `re` tries those, as Arrow compiles at every call."""
    return all(map(re.compile(pattern).match, text[:100].drop_null().to_pylist())) and bool(
        pc.all(pc.match_substring_regex(text, pattern), min_count=0).as_py()
    )


def _matching(text: pa.ChunkedArray, pattern: str, *, invert: bool = False) -> pa.ChunkedArray:
    return text.filter(pc.not_equal(pc.match_substring_regex(text, pattern), invert))
