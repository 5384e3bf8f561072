"""Numbers as people write them: 0.85, 85%, 0,85, 1 234,5."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auditor.files.forms import Forms, all_match, any_match, forms_of
from auditor.files.octets import TEXT, replaced
from auditor.files.table import DecimalMark
from auditor.text import counted, quoted

MISSING_WORDS = frozenset(
    {"", ".", "-", "--", "–", "—", "?", "\\n", "<na>", "#n/a", "#null!", "(null)"}
    | {"n.a.", "n/a", "na", "nan", "-nan", "nat", "nil", "none", "null", "missing"}
)
GROUPING = "[ \u00a0\u2009\u202f'\u2019]"
PLAIN = r"(?i)^[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"


def _notation(point: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(({thousands}\d{{3}})+|({GROUPING}\d{{3}})+))"
    digits = rf"({whole}({point}\d*)?|{point}\d+)"
    return rf"(?i)^[+−-]?({digits}(e[+-]?\d+|{GROUPING}?%)?|inf(inity)?)$"


NOTATIONS: dict[DecimalMark, str] = {".": _notation(r"\.", ","), ",": _notation(",", r"\.")}


def to_numbers(column: "pd.Series[Any]") -> NDArray[np.floating]:
    """Any column as floats, with NaN for blanks and for words such as NA.

    float32 stays float32, and everything else becomes float64. Text is converted as `float()`
    converts it. The result may share the column's memory, so do not write to it.
    """
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _category_numbers(column)
    if dtype.kind in "biuf":
        single = dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4
        numbers: NDArray[np.floating] = column.to_numpy(np.float32 if single else np.float64)
        return numbers
    if column.dtype == object:
        column = column.map(lambda cell: int(cell) if isinstance(cell, bool | np.bool) else cell)
    text = pa.chunked_array(pa.array(column.astype("str"))).cast(TEXT)
    return _text_numbers(pc.utf8_trim_whitespace(text), column.name)


def numerals(forms: Forms) -> Forms:
    """The forms that are not words such as NA."""
    return {form for form in forms if form.lower() not in MISSING_WORDS}


def without_missing_words(text: pa.ChunkedArray, forms: Forms) -> pa.ChunkedArray:
    words = forms - numerals(forms)
    return pc.if_else(pc.is_in(text, pa.array(words, TEXT)), None, text) if words else text


def fitting_marks(forms: Forms) -> list[DecimalMark]:
    """The decimal marks with which every cell is a number: both for 1,234, neither for words."""
    return [mark for mark, pattern in NOTATIONS.items() if all_match(forms, pattern)]


def respell(text: pa.ChunkedArray, forms: Forms, mark: DecimalMark) -> pa.ChunkedArray:
    """Numbers written with this decimal mark, as `float()` reads them."""
    if any_match(forms, thousands := f"{GROUPING}|{',' if mark == '.' else '[.]'}"):
        text = pc.replace_substring_regex(text, thousands, "")
    # An exponent keeps 0.7% exactly 0.007, which dividing by 100 does not.
    for written, plain in ((",", "."), ("−", "-"), ("%", "e-2")):
        if any_match(forms, written):
            text = replaced(text, written, plain)
    return text


def unmarked_percentages(
    text: pa.ChunkedArray, forms: Forms, plain: pa.ChunkedArray
) -> pa.ChunkedArray:
    """Cells such as 85 among cells such as 90%, which may or may not be percentages."""
    if all_match(forms, "%") or not any_match(forms, "%"):
        return text[:0]
    is_large = pc.greater(plain.cast(pa.float64()), 1)
    return text.filter(pc.and_not(is_large, pc.ends_with(text, "%")))


def _category_numbers(column: "pd.Series[Any]") -> NDArray[np.floating]:
    used = column.cat.remove_unused_categories().cat
    try:
        levels = to_numbers(pd.Series(used.categories))
    except ValueError:  # Fails again, now counting rows instead of categories.
        return to_numbers(column.astype("str"))
    return np.append(levels, levels.dtype.type(np.nan))[used.codes.to_numpy()]


def _text_numbers(text: pa.ChunkedArray, name: object) -> NDArray[np.floating]:
    forms = forms_of(text)
    text, forms = without_missing_words(text, forms), numerals(forms)
    plain = text
    if not all_match(forms, PLAIN):
        plain = respell(text, forms, _only_mark(text, forms, name))
        if len(unmarked := unmarked_percentages(text, forms, plain)):
            remedy = "Write every percentage with a % sign, or none."
            raise _refusal(name, unmarked, "without a % sign among percentages", remedy)
    return np.asarray(plain.cast(pa.float64()))


def _only_mark(text: pa.ChunkedArray, forms: Forms, name: object) -> DecimalMark:
    marks = fitting_marks(forms)
    if not marks:
        point, comma = (pc.match_substring_regex(text, pattern) for pattern in NOTATIONS.values())
        if len(words := text.filter(pc.invert(pc.or_(point, comma)))):
            remedy = "Correct or empty those cells, or choose another column."
            raise _refusal(name, words, "that cannot be read as a number", remedy)
        rarer = min(text.filter(pc.invert(point)), text.filter(pc.invert(comma)), key=len)
        remedy = "Use either decimal points or decimal commas throughout."
        raise _refusal(name, rarer, "with another decimal mark than the rest", remedy)
    if len(marks) == 2 and any_match(forms, ","):
        unclear = text.filter(pc.match_substring(text, ","))
        remedy = "Set the decimal mark in the reading options."
        raise _refusal(name, unclear, "whose comma may mark decimals or thousands", remedy)
    return marks[0]


def _refusal(name: object, cells: pa.ChunkedArray, fault: str, remedy: str) -> ValueError:
    column = "The column" if name is None else f"Column '{name}'"
    count, example = counted(len(cells), "value"), quoted(cells[0].as_py())
    return ValueError(f"{column} has {count} {fault}, such as {example}. {remedy}")
