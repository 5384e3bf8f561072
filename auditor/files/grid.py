"""From the text cells of a sheet or a delimited file to named columns of data rows."""

import re
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditor.arrays import in_threads
from auditor.files.numbers import MISSING_WORDS, NULL_MARKS
from auditor.files.table import ReadOptions
from auditor.text import Note, counted, distinct, listed, rows_named

Row = Sequence[str]
HEAD_ROWS = 200  # how many rows are searched for the header
ROW_NAME = "Row name"
FOOTER_ROWS = 10
MAX_SUBHEADERS = 2  # rows of labels or units under the header
MIN_ROWS_UNDER_SUBHEADER = 3
# Fixed-width exports pad with NUL, and pasted text brings zero-width spaces.
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"
_RULED_LINE = re.compile(r"[-+=:]*---[-+=:]*")
_END_MARK = re.compile(r"\(\d+ rows?( affected)?\)|\d+ rows? selected\.?|```", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_VALUE = re.compile(r"[+−-]?[.,]?\d[\d.,:/ T-]*([eE][+-]?\d+)? ?%?")
_DATUM = re.compile(r"[<>+−-]? ?([.,]?\d[\d.,]*(e[+-]?\d+)? ?[%+]?|inf)|#[a-z].*", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d")


class Grid(NamedTuple):
    """The text under a header, indexed by its row's number in the file, and how it was found."""

    header: Row
    cells: pd.DataFrame
    format: str
    options: ReadOptions
    sheets: tuple[str, ...] = ()


def is_number_or_date(cell: str) -> bool:
    """Whether a cell is a number or a date, and so unlikely to be a column's name."""
    return bool(_VALUE.fullmatch(cell))


def trim(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Cells without padding, and blank if nothing is left. The same object if none changes."""
    text = pa.array(cells)  # pandas takes twice as long over thousands of short columns
    clean = pc.utf8_trim(text, PADDING)
    if clean.equals(text) and pc.min(pc.binary_length(text)).as_py() != 0:
        return cells
    trimmed = pd.Series(clean, cells.index, cells.dtype, cells.name)
    return trimmed.mask(trimmed == "")


def as_rows(cells: pd.DataFrame) -> list[Row]:
    return [[cell.strip(PADDING) for cell in row] for row in cells.to_numpy(object, na_value="")]


def locate_table(head: Sequence[Row], header_row: int | None, notes: list[Note]) -> tuple[Row, int]:
    """The header's cells (none if the file has no header) and the number of rows above the data.

    `head` is the file's first rows, with padding trimmed.
    """
    if not any(map(any, head)):
        raise ValueError("The file is empty, or starts with nothing but blanks. Export it again.")
    if header_row is not None and (header_row > len(head) or not any(head[header_row - 1])):
        raise ValueError(
            f"Row {header_row} is blank or past the end of the file, so it cannot be the header. "
            "Set the header row to the row with the column names."
        )
    top = header_row - 1 if header_row else _first_table_row(head)
    if top:
        titles = [" ".join(filter(None, row)) for row in head[:top] if any(row)]
        content = listed(titles) if titles else "blank"
        notes.append(Note(f"Skipped {rows_named(range(1, top + 1))} above the table: {content}."))
    if header_row is None and _is_data(head[top], head[top + 1 :]):
        notes.append(
            Note(
                f"Row {top + 1} holds values, not names, so it is read as data and the columns are "
                "numbered. If it is the header, set the header row."
            )
        )
        return [], top
    return head[top], top + 1


def _first_table_row(head: Sequence[Row]) -> int:
    """The index of the first row that is neither a comment nor a title."""
    rows = {index: row for index, row in enumerate(head) if any(row)}
    for index, following in zip(list(rows), list(rows.values())[1:], strict=False):
        # Above data, a row that starts with # is a header, as NumPy writes it.
        if not rows[index][0].startswith("#") or any(map(is_number_or_date, following)):
            break
        del rows[index]
    filled = {index: sum(map(bool, row)) for index, row in rows.items()}

    # Titles and export details fill fewer cells than the names that stand over the numbers.
    fullest = max(filled, key=filled.__getitem__)
    all_names = not any(
        cell and (is_number_or_date(cell) or cell.lower() in MISSING_WORDS)
        for cell in head[fullest]
    )
    if all_names and any(is_number_or_date(cell) for row in head[fullest + 1 :] for cell in row):
        return fullest

    # Otherwise the header has gaps, most often above the row names.
    left = min(next(at for at, cell in enumerate(row) if cell) for row in rows.values())
    usual = sorted(filled.values())[len(filled) * 3 // 4]
    return next(i for i, row in rows.items() if filled[i] + (not row[left]) > usual / 2)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has a value, or a mark for none, wherever the next row has a value."""
    following = next((cells for cells in below if any(cells)), row)
    if list(row) == [str(n) for n in range(len(row))] and "." in "".join(following):
        return False  # The names that pandas gives to the columns of an array.
    above_values = [
        cell for cell, under in zip(row, following, strict=False) if is_number_or_date(under)
    ]
    values = [cell for cell in above_values if cell.lower() not in MISSING_WORDS]
    has_null = any(cell.lower() in NULL_MARKS for cell in above_values)  # never a column's name
    if len(values) < len(above_values) and row[0] and (has_null or _recurs(row, below)):
        return all(map(is_number_or_date, values))
    if "" in above_values:  # as above row names
        return False
    return all(map(is_number_or_date, values)) and not all(map(_YEAR.fullmatch, values))


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    """Whether a cell comes again in its column, as a level does and a name does not."""
    pairs = (pair for cells in below for pair in zip(row, cells, strict=False))
    return any(cell == under and cell.lower() not in MISSING_WORDS for cell, under in pairs)


def _is_subheader(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row holds labels or units: words over numbers, and nothing that data has."""
    words = {at: cell for at, cell in enumerate(row) if cell.lower() not in MISSING_WORDS}
    if len(below) < MIN_ROWS_UNDER_SUBHEADER or any(map(_DATUM.fullmatch, words.values())):
        return False
    columns = (
        [other_row[at] for other_row in below if other_row[at].lower() not in MISSING_WORDS]
        for at in words
    )
    over_numbers = any(sum(map(is_number_or_date, cells)) > 0.7 * len(cells) for cells in columns)
    return over_numbers and not _recurs(row, below)


def unique_names(header: dict[int, str], notes: list[Note]) -> dict[int, str]:
    """A unique name for each column, given the header's cells by position in the file."""
    first_position = {name: at for at, name in reversed(header.items()) if name}
    new = {
        at: name or f"Column {at + 1}"
        for at, name in header.items()
        if first_position.get(name) != at
    }
    if has_row_names := bool(first_position) and not header[min(header)]:
        new[min(header)] = ROW_NAME
    names = distinct([*first_position, *new.values()])[len(first_position) :]
    if has_row_names:
        notes.append(
            Note.without_counts(f"The first column has no header, so it is called '{names[0]}'.")
        )
    if first_position and (renamed := names[1:] if has_row_names else names):
        notes.append(Note.without_counts(f"Renamed blank or repeated headers: {listed(renamed)}."))
    return header | dict(zip(new, names, strict=True))


def data_rows(grid: Grid, notes: list[Note]) -> pd.DataFrame:
    """The grid under unique column names, without blank rows, repeated headers or footers."""
    written = [cells for _, cells in grid.cells.items()]
    header = dict.fromkeys(range(len(written)), "") | dict(enumerate(grid.header))
    trimmed = enumerate(in_threads(trim, written))
    columns = {at: cells for at, cells in trimmed if header[at] or cells.count()}
    if blank := len(written) - len(columns):
        notes.append(
            Note.without_counts(f"Skipped {counted(blank, 'column')} with no header and no values.")
        )
    names = unique_names({at: header[at] for at in columns}, notes)
    if padded := [names[at] for at in columns if columns[at] is not written[at]]:
        notes.append(Note.without_counts(f"Trimmed spaces around the values of {listed(padded)}."))

    table = pd.DataFrame(columns, copy=False)
    keep = table.notna().any(axis=1)
    if not keep.all():
        notes.append(Note(f"Skipped blank {rows_named(table.index[~keep])}."))
    named = pd.Series({at: name for at, name in header.items() if name})
    # Files joined end to end repeat their header.
    if len(named) > 1 and (starts_alike := table[named.index[0]] == named.iloc[0]).any():
        candidates = table[starts_alike][named.index]
        if len(repeats := candidates.index[(candidates == named).all(axis=1)]):
            notes.append(Note(f"Skipped the repeated header in {rows_named(repeats)}."))
            keep[repeats] = False
    for number, text in _non_data_rows(table, keep).items():
        notes.append(Note(f"Skipped row {number}, which is not data: {listed([text])}."))
        keep[number] = False
    # Filtered as a list, since masking a wide frame copies every column.
    rows = list(compress(as_rows(table.head(HEAD_ROWS)), keep)) if grid.header else []
    numbers = table.index[keep][:MAX_SUBHEADERS]
    for at, (number, row) in enumerate(zip(numbers, rows, strict=False)):
        if not _is_subheader(row, rows[at + 1 :]):
            break
        examples = listed(filter(None, row), most=3)
        notes.append(Note(f"Skipped row {number}, which describes the columns: {examples}."))
        keep[number] = False
    if not keep.any():
        raise ValueError(
            "The file has a header but no rows under it. Export it again, or check the header row."
        )
    return (table if keep.all() else table[keep]).rename(columns=names)


def _non_data_rows(table: pd.DataFrame, keep: "pd.Series[bool]") -> dict[int, str]:
    """By row number: a ruled line under the header, and totals and remarks at the end."""
    skipped, remarks = {}, {}
    if keep.head(1).any() and _RULED_LINE.fullmatch("".join(rule := as_rows(table.head(1))[0])):
        skipped[table.index[0]] = next(filter(None, rule))
    last = table.tail(HEAD_ROWS)[keep.tail(HEAD_ROWS)].tail(FOOTER_ROWS)
    rows = dict(zip(last.index, as_rows(last), strict=True))
    for before, number in reversed(list(pairwise(rows))):
        first, cells = rows[number][0], list(filter(None, rows[number]))
        is_total = _TOTAL.fullmatch(first) and (table.iloc[:, 0] == first).idxmax() == number
        is_lone = len(cells) == 1 < table.shape[1] and not is_number_or_date(cells[0])
        is_remark = is_lone and table.shape[1] > 2 and " " in first
        if not (is_total or is_lone or _END_MARK.fullmatch(first)):
            break
        remarks[number] = " ".join(cells)
        # A lone cell could be a row with blanks, unless a blank row sets it apart.
        if is_total or _END_MARK.fullmatch(first) or (is_remark and number - before > 1):
            skipped |= remarks
    return dict(sorted(skipped.items()))
