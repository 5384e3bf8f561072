"""The cells of a workbook's sheet, as the same table would read in CSV."""

import datetime
import io
import zipfile
from itertools import dropwhile
from typing import NamedTuple

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from auditor.files.grid import Grid, text_columns
from auditor.files.header import HEAD_ROWS, Row, is_value, locate_table
from auditor.files.limits import check_bytes, check_shape
from auditor.text import counted, listed


class Sheet(NamedTuple):
    name: str
    rows: list[Row]
    merged: int = 0  # cells that span several rows


def read_excel(
    data: bytes, sheet: str | None, header_row: int | None, notes: list[str]
) -> tuple[Grid, str, tuple[str, ...]]:
    """A sheet's cells, its name, and the names of all sheets."""
    try:
        if data.startswith(b"PK"):
            _check_unpacked_size(data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        names = tuple(s.name for s in sheets)
        if sheet is None:
            visible_first = sorted(sheets, key=lambda s: s.visible != SheetVisibleEnum.Visible)
            sheet, rows, merged = _first_table(workbook, [s.name for s in visible_first])
        elif sheet in names:
            _, rows, merged = _read_sheet(workbook, sheet)
        else:
            raise ValueError(f"The workbook has no sheet '{sheet}'. Choose from {listed(names)}.")
    except (CalamineError, zipfile.BadZipFile) as error:
        if "limit exceeded" in str(error):
            raise ValueError(
                "A sheet spans too many cells to read, often because of a stray value far from "
                "the table. Delete it, or save the table as CSV."
            ) from error
        raise ValueError(
            "The file is not a workbook that can be read: it is damaged, password-protected, or "
            "a zip archive of other files. Unzip it, or save it again as Excel or CSV."
        ) from error
    if not rows:
        raise ValueError(f"Sheet '{sheet}' is empty. Choose a sheet that holds the table.")
    if others := [name for name in names if name != sheet]:
        notes.append(f"Read sheet '{sheet}' only. The workbook also has {listed(others)}.")
    if merged:
        notes.append(f"Repeated the value of {counted(merged, 'merged cell')} in each row spanned.")
    head = [[cell.strip() for cell in row] for row in rows[: HEAD_ROWS + (header_row or 0)]]
    header, above = locate_table(head, header_row, notes)
    return Grid(header, text_columns(rows[above:], len(rows[0])), above), sheet, names


def _check_unpacked_size(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()), " once unpacked")


def _first_table(workbook: CalamineWorkbook, names: list[str]) -> Sheet:
    """The first sheet that holds a table; failing that, the longest."""
    longest = Sheet(names[0] if names else "", [])
    for name in names:
        sheet = _read_sheet(workbook, name)
        if _is_table(sheet.rows[:HEAD_ROWS]):
            return sheet
        longest = max(longest, sheet, key=lambda one: sum(map(any, one.rows)))
    return longest


def _is_table(head: list[Row]) -> bool:
    """Whether there is a column of numbers. A cover sheet has at most a date among its text."""
    body = list(dropwhile(lambda row: sum(map(bool, row)) < 2, filter(any, head)))[1:]
    columns = (list(filter(None, cells)) for cells in zip(*body, strict=True))
    return len(body) > 1 and any(sum(map(is_value, c)) > 0.7 * len(c) for c in columns)


def _read_sheet(workbook: CalamineWorkbook, name: str) -> Sheet:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        sheet, ranges = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    if sheet.end:
        check_shape(sheet.end[0] + 1, sheet.end[1] + 1)
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows, merged = [[_text(cell) for cell in row] for row in cells], 0
    # A group's name is often merged down its rows, and stored in the first alone.
    for (top, left), (bottom, right) in ranges:
        if left == right and len(spanned := rows[top : bottom + 1]) > 1 and left < len(rows[0]):
            merged += 1
            for row in spanned:
                row[left] = spanned[0][left]
    return Sheet(name, list(rows), merged)


def _text(cell: object) -> str:
    match cell:
        case str():
            return cell
        case bool():
            return "TRUE" if cell else "FALSE"
        case float():  # Excel stores every number as a float.
            return repr(cell).removesuffix(".0")
        case CellError():
            return cell.value
        case datetime.datetime() if cell.time() == datetime.time():
            return str(cell.date())
    return str(cell)
