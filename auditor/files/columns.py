"""Text columns as numbers, where nothing is lost by it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auditor.files.numbers import (
    NOTATIONS,
    all_match,
    any_match,
    fitting_marks,
    respell,
    unmarked_percentages,
    without_missing_words,
)
from auditor.files.table import DecimalMark
from auditor.files.threads import each_column
from auditor.text import listed

# Leading zeros, 16 digits or more, and 1E5 are the marks of codes, not of amounts.
_WHOLE = r"[+-]?(0|[1-9]\d{0,14})"
INTEGER = r"^(0|-?[1-9]\d{0,14})$"
AMOUNT = rf"^(({_WHOLE}\.\d*|[+-]?\.\d+)([eE][+-]?\d{{1,3}})?|{_WHOLE}([eE][+-]\d{{1,3}})?)$"
# More distinct fractions than any code list has are measurements.
MAX_CODES = 50_000


def typed_columns(
    text: Mapping[str, pa.ChunkedArray], decimal: DecimalMark | None, notes: list[str]
) -> tuple[dict[str, "pd.Series[Any]"], DecimalMark | None]:
    """Each column in its type, and the file's decimal mark if it has just one."""
    columns = dict(zip(text, each_column(_amounts, text.values()), strict=True))
    marks = {name: _marks(text[name], column) for name, column in columns.items()}
    proven = {fits[0] for fits in marks.values() if len(fits) == 1}
    file_mark = decimal or (proven.pop() if len(proven) == 1 else None)

    changes: dict[str, list[str]] = {}
    for name, fits in marks.items():
        mark = _column_mark(text[name], fits, file_mark, chosen=decimal is not None)
        if mark is None or (mark == "." and columns[name] is not None):
            continue
        cells = without_missing_words(text[name])
        plain = respell(cells, mark)
        if plain.equals(cells) or len(unmarked_percentages(cells, plain)):
            continue
        respelled = pc.coalesce(plain, text[name])
        columns[name] = _amounts(respelled)
        if columns[name] is None:
            if len(fits) == 1 or not any_match(cells, "[.,]"):
                continue
            # `to_numbers` sees one column, and cannot tell what 1,234 means in this file.
            columns[name] = respelled
        for change in _changes(cells, mark):
            changes.setdefault(change, []).append(name)

    notes.extend(f"Read {change} in {listed(names)}." for change, names in changes.items())
    typed = {name: text[name] if column is None else column for name, column in columns.items()}
    return {name: to_series(column) for name, column in typed.items()}, file_mark


def to_series(column: pa.ChunkedArray) -> "pd.Series[Any]":
    """The pandas type that keeps every value: whole numbers stay whole beside blanks."""
    nullable: pd.api.extensions.ExtensionDtype | None = None
    if column.null_count and pa.types.is_integer(column.type):
        nullable = pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()
    elif column.null_count and pa.types.is_boolean(column.type):
        nullable = pd.BooleanDtype()
    mapper = {column.type: nullable}.get if nullable else None
    series: pd.Series[Any] = column.to_pandas(types_mapper=mapper, date_as_object=False)
    return series


def _amounts(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Plainly written numbers as numbers, or None if the column has to stay text."""
    if text.null_count == len(text) or not all_match(text[:100], AMOUNT):
        return None
    # Casting is several times quicker than matching, but more lenient, so the cells that it may
    # have been lenient with are matched afterwards.
    numbers = _cast(text, pa.int64()) if all_match(text[:100], INTEGER) else None
    if numbers is not None:
        is_short = max(map(abs, pc.min_max(numbers).as_py().values())) < 10**15
        if is_short and not pc.any(_zero_led(text)).as_py():
            return numbers
    if (numbers := _cast(text, pa.float64())) is None:
        return None
    doubtful = pc.or_(_zero_led(text), pc.invert(pc.less(pc.floor(numbers), numbers)))
    if not all_match(text.filter(doubtful), AMOUNT) or _is_spelled_twice(text, numbers):
        return None
    return numbers


def _cast(text: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


def _zero_led(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells such as 01 and -01.5, but not 0 or -0.5. Arrow's own matching takes thrice as long."""

    def in_chunk(cells: pa.LargeStringArray) -> NDArray[np.bool]:
        _, offsets, content = cells.buffers()
        bounds = np.frombuffer(offsets, np.int64)[cells.offset :][: len(cells) + 1]
        byte_at = partial(np.frombuffer(content or b" ", np.uint8).take, mode="clip")
        first = bounds[:-1] + (byte_at(bounds[:-1]) == ord("-"))
        goes_on = (first + 1 < bounds[1:]) & (byte_at(first + 1) != ord("."))
        return np.asarray(goes_on & (byte_at(first) == ord("0")))

    return pc.and_(text.is_valid(), pa.chunked_array(map(in_chunk, text.chunks), pa.bool_()))


def _is_spelled_twice(text: pa.ChunkedArray, numbers: pa.ChunkedArray) -> bool:
    """Whether one number has two spellings that could be distinct codes: 250.1 and 250.10."""
    for part in (numbers[: 2 * MAX_CODES], numbers):
        ordered = np.sort(np.asarray(part.drop_null()))
        distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
        if distinct > MAX_CODES:
            return False
    return bool(pc.count_distinct(text).as_py() > distinct)


def _marks(text: pa.ChunkedArray, amounts: pa.ChunkedArray | None) -> list[DecimalMark]:
    """The decimal marks that the column could be written with. Whole numbers need none."""
    if amounts is not None:
        if pa.types.is_integer(amounts.type):
            return []
        return [".", ","] if all_match(text, NOTATIONS[","]) else ["."]
    if not fitting_marks(without_missing_words(text[:100])):
        return []
    return fitting_marks(without_missing_words(text))


def _column_mark(
    text: pa.ChunkedArray, fits: list[DecimalMark], file_mark: DecimalMark | None, *, chosen: bool
) -> DecimalMark | None:
    if file_mark in fits:
        return file_mark
    if fits == [","] and not chosen:
        return ","
    return "." if fits == ["."] or (len(fits) == 2 and not any_match(text, ",")) else None


def _changes(text: pa.ChunkedArray, mark: DecimalMark) -> list[str]:
    signs = {
        "decimal commas (0,5 as 0.5)": "," if mark == "," else None,
        "percentages as fractions (85% as 0.85)": "%",
        "thousands separators": rf"\d[^\deE+{mark}-]\d{{3}}",
    }
    return [change for change, sign in signs.items() if sign and any_match(text, sign)]
