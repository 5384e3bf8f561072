"""The cells of a workbook's sheet, as the same table would read in CSV."""

import datetime
import io
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import python_calamine as calamine
from xlsxwriter.utility import xl_cell_to_rowcol

from auditor.files.grid import HEAD_ROWS, Grid, as_rows, is_number_or_date, locate_table
from auditor.files.source import as_value_error, check_bytes, check_shape
from auditor.files.table import ReadOptions
from auditor.text import Note, counted, listed, rows_named

UNCALCULATED = "(not calculated)"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# What a sheet's XML says beyond its values: a kind of area, and its rows and columns.
Areas = Iterator[tuple[Literal["hidden", "merged", "uncalculated"], tuple[slice, slice]]]


class Sheet(NamedTuple):
    name: str
    cells: pd.DataFrame
    notes: list[Note]


def read_excel(data: bytes, options: ReadOptions, notes: list[Note]) -> Grid:
    def advice(error: BaseException) -> str:
        return (
            "A sheet spans too many cells to read, often because of a stray value far from the "
            "table. Delete it, or save the table as CSV."
            if "limit exceeded" in str(error)
            else "The file is not a workbook that can be read: it is damaged or "
            "password-protected. Save it again as Excel or CSV."
        )

    with as_value_error(advice, calamine.CalamineError, BadZipFile):
        sheet, names = _choose_sheet(data, options.sheet)
    if sheet.cells.empty:
        raise ValueError(f"Sheet '{sheet.name}' is empty. Choose a sheet that holds the table.")
    if others := [name for name in names if name != sheet.name]:
        notes.append(
            Note.without_counts(
                f"Read sheet '{sheet.name}' only. The workbook also has {listed(others)}."
            )
        )
    notes.extend(sheet.notes)
    head = as_rows(sheet.cells.head(HEAD_ROWS + (options.header_row or 0)))
    header, above = locate_table(head, options.header_row, notes)
    used = ReadOptions(sheet=sheet.name, header_row=above if header else None)
    return Grid(header, sheet.cells.iloc[above:], "Excel", used, tuple(names))


def sheet_names(data: bytes) -> tuple[str, ...]:
    with as_value_error("The file is not a workbook.", calamine.CalamineError, BadZipFile):
        return tuple(sheet.name for sheet in _open_workbook(data)[1])


def _open_workbook(
    data: bytes,
) -> tuple[calamine.CalamineWorkbook, list[calamine.SheetMetadata], ZipFile | None]:
    if archive := ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None:
        check_bytes(sum(member.file_size for member in archive.infolist()))
    workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [s for s in workbook.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    return workbook, sheets, archive


def _choose_sheet(data: bytes, wanted: str | None) -> tuple[Sheet, list[str]]:
    """The wanted sheet, or the first that holds a table, or the longest; and all sheets' names."""
    workbook, sheets, archive = _open_workbook(data)
    names = [s.name for s in sheets]
    if wanted is not None and wanted not in names:
        raise ValueError(f"The workbook has no sheet '{wanted}'. Choose from {listed(names)}.")
    visible_first = sorted(sheets, key=lambda s: s.visible != calamine.SheetVisibleEnum.Visible)
    longest = Sheet("", pd.DataFrame(), [])
    for name in [s.name for s in visible_first if wanted in (None, s.name)]:
        sheet = _read_sheet(workbook, name, archive)
        if _is_table(sheet.cells):
            return sheet, names
        longest = max(longest, sheet, key=lambda s: (len(s.cells.dropna(how="all")), bool(s.name)))
    return longest, names


def _is_table(cells: pd.DataFrame) -> bool:
    """Whether there is a column of numbers. A cover sheet has at most a date among its text."""
    head = filter(any, as_rows(cells.head(HEAD_ROWS)))
    body = list(dropwhile(lambda row: sum(map(bool, row)) < 2, head))[1:]
    columns = (list(filter(None, column)) for column in zip(*body, strict=True))
    return len(body) > 1 and any(
        sum(map(is_number_or_date, column_cells)) > 0.7 * len(column_cells)
        for column_cells in columns
    )


def _read_sheet(workbook: calamine.CalamineWorkbook, name: str, archive: ZipFile | None) -> Sheet:
    notes: list[Note] = []
    areas = defaultdict(list)
    try:
        for kind, area in list(_special_areas(archive, name)) if archive else []:
            areas[kind].append(area)
    except (ParseError, KeyError, ValueError, AttributeError, zlib.error):  # Calamine is laxer.
        notes.append(
            Note.without_counts(
                "The sheet could not be checked for hidden rows and uncalculated formulas."
            )
        )
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            if left == right and top < bottom:
                areas["merged"].append(np.s_[top : bottom + 1, left : left + 1])
    except calamine.MergedCellsNotSupported:  # OpenDocument, whose XML has them.
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    ends = [(rows.stop - 1, columns.stop - 1) for rows, columns in areas["uncalculated"]]
    height, width = map(int, np.max([sheet.end or (-1, -1), *ends], axis=0) + 1)
    check_shape(height, width)

    cells, rows_read = np.full((height, width), None), 0

    def advice(_: BaseException) -> str:
        return (
            f"Row {rows_read + 1} of sheet '{name}' has a date or a duration that is out of range. "
            "Correct that cell, or format it as a number."
        )

    if sheet.start and sheet.end:
        with as_value_error(advice, OverflowError):
            for row in sheet.iter_rows(preserve_errors=True):  # With blank rows, but not columns.
                cells[rows_read, sheet.start[1] : sheet.end[1] + 1] = [
                    _cell_text(c) or None for c in row
                ]
                rows_read += 1

    if formulas := areas["uncalculated"]:
        for area in formulas:
            cells[area] = UNCALCULATED
        notes.append(
            Note(
                f"Read {counted(len(formulas), 'formula')} with no saved result as "
                f"'{UNCALCULATED}'. To get the results, recalculate the workbook in Excel and "
                "save it."
            )
        )
    # A group's name is often merged down its rows, and stored in the first alone.
    if merged := [cells[area] for area in areas["merged"] if cells[area].size > 1]:
        for spanned in merged:
            spanned[1:] = spanned[0]
        notes.append(
            Note(
                f"Repeated the value of {counted(len(merged), 'merged cell')} in each row spanned."
            )
        )
    numbers = range(1, height + 1)
    if hidden := [n for rows, _ in areas["hidden"] for n in numbers[rows] if any(cells[n - 1])]:
        notes.append(Note(f"Included {rows_named(hidden)}, which the sheet hides or filters out."))
    return Sheet(name, pd.DataFrame(cells, numbers, dtype="str"), notes)


def _cell_text(cell: object) -> str:
    match cell:
        case bool():
            return "TRUE" if cell else "FALSE"
        case float():  # Excel stores every number as a float.
            return repr(cell).removesuffix(".0")
        case calamine.CellError():
            return cell.value
        case datetime.datetime() if cell.time() == datetime.time():
            return str(cell.date())
    return str(cell)


def _special_areas(archive: ZipFile, sheet: str) -> Areas:
    """Hidden rows, merged cells and uncalculated formulas. Binary formats are not searched."""

    def part(ending: str) -> bytes:
        """The archive's file of that name, in any letter case and with either slash."""
        matches = [name for name in archive.namelist() if PureWindowsPath(name).match(ending)]
        return archive.read(min(matches, key=len)) if matches else b""

    if book := part("workbook.xml"):
        entry = {e.get("name"): e for e in fromstring(book).iterfind(".//{*}sheet")}[sheet]
        link = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
        links = {e.get("Id"): e.attrib for e in fromstring(part("workbook.xml.rels"))}
        is_stale = re.search(rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"', book)
        if re.search(rb"[<:]f[\s>/]|hidden=.[1t]", xml := part(links[link]["Target"].lstrip("./"))):
            yield from _xlsx_areas(xml, is_stale=bool(is_stale))
    elif content := part("content.xml"):
        yield from _ods_areas(content, sheet)


def _xlsx_areas(xml: bytes, *, is_stale: bool) -> Areas:
    """Hidden rows, and formulas without a result, in a sheet of an .xlsx file.

    A writer that cannot calculate stores no result, or stores 0 and marks the book as stale.
    """
    row, zeros, calculated = -1, defaultdict(list), set()
    for _, element in iterparse(io.BytesIO(xml)):
        if element.tag.rpartition("}")[2] != "row":
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        if element.get("hidden") in ("1", "true"):
            yield "hidden", np.s_[row : row + 1, :]
        for cell in element:
            column = xl_cell_to_rowcol(cell.get("r"))[1] if cell.get("r") else column + 1
            if (formula := cell.find("{*}f")) is None:
                continue
            last = formula.get("ref", "").split(":")[-1] if formula.get("t") == "array" else ""
            bottom, right = xl_cell_to_rowcol(last) if last else (row, column)
            area, result = np.s_[row : bottom + 1, column : right + 1], cell.findtext("{*}v")
            if not result and cell.get("t") not in ("str", "inlineStr"):
                yield "uncalculated", area
            elif is_stale and result == "0":
                zeros[column].append(area)
            else:
                calculated.add(column)
        element.clear()
    # Beside other results in its column, 0 is a result too.
    for column in zeros.keys() - calculated:
        for area in zeros[column]:
            yield "uncalculated", area


def _ods_areas(xml: bytes, sheet: str) -> Areas:
    """The same for an OpenDocument file, and its merged cells too."""

    def number(element: Element, of: str) -> int:
        return int(element.get(f"{_TABLE}number-{of}", 1))

    name, rows = None, slice(0, 0)
    for event, element in iterparse(io.BytesIO(xml), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            name = element.get(f"{_TABLE}name")
        if event == "start" or element.tag != f"{_TABLE}table-row":
            continue
        if name == sheet:
            rows, column = slice(rows.stop, rows.stop + number(element, "rows-repeated")), 0
            if element.get(f"{_TABLE}visibility", "visible") != "visible":
                yield "hidden", np.s_[rows, :]
            for cell in element:
                columns = slice(column, column := column + number(cell, "columns-repeated"))
                if (down := number(cell, "rows-spanned")) > 1 == number(cell, "columns-spanned"):
                    yield "merged", np.s_[rows.start : rows.start + down, columns]
                has_result = len(cell) or any(key.endswith("}value-type") for key in cell.attrib)
                if cell.get(f"{_TABLE}formula") and not has_result:
                    yield "uncalculated", (rows, columns)
        element.clear()
