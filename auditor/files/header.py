"""Which row holds the column names, and what the columns are called."""

import re
from collections.abc import Sequence

from auditor.files.numbers import MISSING_WORDS
from auditor.text import listed, rows_named

Row = Sequence[str]
HEAD_ROWS = 200
ROW_NAME = "Row name"
_VALUE = re.compile(r"[+−-]?[.,]?\d[\d.,:/ T-]*([eE][+-]?\d+)? ?%?")
_YEAR = re.compile(r"(19|20)\d\d")


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, and so unlikely to be a column's name."""
    return bool(_VALUE.fullmatch(cell))


def locate_table(head: Sequence[Row], header_row: int | None, notes: list[str]) -> tuple[Row, int]:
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
        what = listed(titles) if titles else "blank"
        notes.append(f"Skipped {rows_named(range(1, top + 1))} above the table: {what}.")
    if header_row is None and _is_data(head[top], head[top + 1 :]):
        notes.append(
            f"Row {top + 1} holds values, not names, so it is read as data and the columns are "
            "numbered. If it is the header, set the header row."
        )
        return [], top
    return head[top], top + 1


def unique_names(header: dict[int, str], notes: list[str]) -> list[str]:
    """A name of its own for each column, given the header's cells by position in the file."""
    taken = set(header.values())
    names: dict[str, None] = {}
    renamed = []
    for position, written in header.items():
        is_row_name = not names and any(header.values())
        name = stem = written or (ROW_NAME if is_row_name else f"Column {position + 1}")
        copy = 1
        while name in names or (name != written and name in taken):
            copy += 1
            name = f"{stem} ({copy})"
        if is_row_name and not written:
            notes.append(f"The first column has no header, so it is called '{name}'.")
        elif name != written:
            renamed.append(name)
        names[name] = None
    if renamed and any(header.values()):
        notes.append(f"Renamed blank or repeated headers: {listed(renamed)}.")
    return list(names)


def _first_table_row(head: Sequence[Row]) -> int:
    rows = {index: row for index, row in enumerate(head) if any(row)}
    for index, following in zip(list(rows), list(rows.values())[1:], strict=False):
        # Above data, a row that starts with # is a header, as NumPy writes it.
        if not rows[index][0].startswith("#") or any(map(is_value, following)):
            break
        del rows[index]
    filled = {index: sum(map(bool, row)) for index, row in rows.items()}

    # Titles and export details fill fewer cells than the names that stand over the numbers.
    fullest = max(filled, key=filled.__getitem__)
    all_names = not any(
        cell and (is_value(cell) or cell.lower() in MISSING_WORDS) for cell in head[fullest]
    )
    if all_names and any(is_value(cell) for row in head[fullest + 1 :] for cell in row):
        return fullest

    # Otherwise the header has gaps, most often above the row names.
    left = min(next(at for at, cell in enumerate(row) if cell) for row in rows.values())
    usual = sorted(filled.values())[len(filled) * 3 // 4]
    return next(i for i, row in rows.items() if filled[i] + (not row[left]) > usual / 2)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has a value wherever the next row has one."""
    following = next((cells for cells in below if any(cells)), row)
    if list(row) == [str(n) for n in range(len(row))] and "." in "".join(following):
        return False  # The names that pandas gives to the columns of an array.
    above_values = [cell for cell, under in zip(row, following, strict=False) if is_value(under)]
    return all(map(is_value, above_values)) and not all(map(_YEAR.fullmatch, above_values))
