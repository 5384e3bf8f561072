"""Text columns as numbers, where nothing is lost by it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditor.files.amounts import amounts
from auditor.files.forms import Forms, all_match, any_match, first_forms, forms_of
from auditor.files.numbers import (
    PLAIN,
    fitting_marks,
    numerals,
    respell,
    unmarked_percentages,
    without_missing_words,
)
from auditor.files.table import DecimalMark
from auditor.files.threads import each_column
from auditor.text import listed


class Surveyed(NamedTuple):
    text: pa.ChunkedArray
    numbers: pa.ChunkedArray | None  # If it is plainly written.
    forms: Forms
    marks: list[DecimalMark]  # Those with which every cell is a number, or a word such as NA.


def typed_columns(
    text: Mapping[str, pa.ChunkedArray], decimal: DecimalMark | None, notes: list[str]
) -> tuple[dict[str, "pd.Series[Any]"], DecimalMark | None]:
    """Each column in its type, and the file's decimal mark if it has just one."""
    surveys = dict(zip(text, each_column(_survey, text.values()), strict=True))
    proven = {column.marks[0] for column in surveys.values() if len(column.marks) == 1}
    file_mark = decimal or (proven.pop() if len(proven) == 1 else None)

    def typed(column: Surveyed) -> tuple[pa.ChunkedArray, list[str]]:
        return _typed(column, _column_mark(column, file_mark, chosen=decimal is not None))

    columns = {}
    changed: dict[str, list[str]] = {}
    for name, (cells, changes) in zip(text, each_column(typed, surveys.values()), strict=True):
        columns[name] = to_series(cells)
        for change in changes:
            changed.setdefault(change, []).append(name)
    notes.extend(f"Read {change} in {listed(names)}." for change, names in changed.items())
    return columns, file_mark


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


def _survey(text: pa.ChunkedArray) -> Surveyed:
    """The first rows settle the mark for words, and for plain numbers unless all are like 1.234."""
    forms = first_forms(text)
    numbers = amounts(text, forms)
    if numbers is not None and pa.types.is_integer(numbers.type):
        return Surveyed(text, numbers, forms, [])
    marks = fitting_marks(numerals(forms))
    if marks and (numbers is None or "," in marks):
        forms = forms_of(text)
        marks = fitting_marks(numerals(forms))
    return Surveyed(text, numbers, forms, marks)


def _column_mark(
    column: Surveyed, file_mark: DecimalMark | None, *, chosen: bool
) -> DecimalMark | None:
    fits = column.marks
    if file_mark in fits:
        return file_mark
    if fits == [","] and not chosen:
        return ","
    return "." if fits == ["."] or (len(fits) == 2 and not any_match(column.forms, ",")) else None


def _typed(column: Surveyed, mark: DecimalMark | None) -> tuple[pa.ChunkedArray, list[str]]:
    """The column as numbers if it can be, and what was respelled for that."""
    text, forms = column.text, numerals(column.forms)
    if mark is None or _reads_as_written(forms, mark):
        return text if column.numbers is None else column.numbers, []
    cells = without_missing_words(text, column.forms)
    plain = respell(cells, forms, mark)
    if len(unmarked_percentages(cells, forms, plain)):
        return text, []
    if len(forms) < len(column.forms):
        plain = pc.coalesce(plain, text)
    elif (numbers := amounts(plain, first_forms(plain))) is not None:
        return numbers, _changes(forms, mark)
    # `to_numbers` sees one column, and cannot tell what 1,234 means in this file.
    is_unclear = len(column.marks) == 2 and any_match(forms, "[.,]")
    return (plain, _changes(forms, mark)) if is_unclear else (text, [])


def _reads_as_written(forms: Forms, mark: DecimalMark) -> bool:
    """Beside decimal commas, the point in a plain 1.234 marks thousands."""
    return all_match(forms, PLAIN) and (mark == "." or not any_match(forms, "[.]"))


def _changes(forms: Forms, mark: DecimalMark) -> list[str]:
    signs = {
        "decimal commas (0,5 as 0.5)": "," if mark == "," else None,
        "percentages as fractions (85% as 0.85)": "%",
        "thousands separators": rf"\d[^\deE+{mark}-]\d{{3}}",
    }
    return [change for change, sign in signs.items() if sign and any_match(forms, sign)]
