"""Plainly written numbers, told apart from codes that look like them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.files.forms import Forms, all_match, forms_of
from auditor.files.octets import unpacked

# Leading zeros, 16 digits or more, and 1E5 are the marks of codes, not of amounts.
_WHOLE = r"[+-]?(0|[1-9]\d{0,14})"
INTEGER = r"^(0|-?[1-9]\d{0,14})$"
AMOUNT = rf"^(({_WHOLE}\.\d*|[+-]?\.\d+)([eE][+-]?\d{{1,3}})?|{_WHOLE}([eE][+-]\d{{1,3}})?)$"
# More distinct fractions than any code list has are measurements.
MAX_CODES = 50_000


def amounts(text: pa.ChunkedArray, head: Forms) -> pa.ChunkedArray | None:
    """The column as numbers, or None if it has to stay text. `head` is its `first_forms`."""
    if text.null_count == len(text) or not all_match(head, AMOUNT):
        return None
    # Casting is quicker than matching, but more lenient: it also takes 01, 1E5 and nan.
    if any(map(_has_leading_zero, text.chunks)):
        return None
    numbers = _cast(text, pa.int64()) if all_match(head, INTEGER) else None
    if numbers is not None and max(map(abs, pc.min_max(numbers).as_py().values())) < 10**15:
        return numbers
    if (numbers := _cast(text, pa.float64())) is None:
        return None
    no_fraction = text.filter(pc.invert(pc.less(pc.floor(numbers), numbers)))
    if not all_match(forms_of(no_fraction), AMOUNT) or _is_spelled_twice(text, numbers):
        return None
    return numbers


def _cast(text: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


def _has_leading_zero(cells: pa.LargeStringArray) -> bool:
    """As in 01 and -01.5, but not 0, -0.5 or 0e+00. Arrow's own matching is far slower."""
    content, bounds = unpacked(cells)
    if len(content) < 2:
        return False
    starts = bounds[:-1]
    first = content.take(starts, mode="clip")
    if (is_signed := (first == ord("-")) | (first == ord("+"))).any():
        starts = starts + is_signed
        first = content.take(starts, mode="clip")
    second = content[1:].take(starts, mode="clip")
    found = (first == ord("0")) & (second != ord(".")) & (second != ord("e")) & (second != ord("E"))
    return bool((found & (bounds[1:] - starts > 1)).any())


def _is_spelled_twice(text: pa.ChunkedArray, numbers: pa.ChunkedArray) -> bool:
    """Whether one number has two spellings that could be distinct codes: 250.1 and 250.10."""
    if _count_distinct(numbers[: 2 * MAX_CODES]) > MAX_CODES:
        return False
    spellings = text.unique().drop_null()
    distinct = _count_distinct(spellings.cast(pa.float64()))
    return distinct <= MAX_CODES and distinct < len(spellings)


def _count_distinct(numbers: pa.ChunkedArray) -> int:
    ordered = np.sort(np.asarray(numbers.drop_null()))
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
