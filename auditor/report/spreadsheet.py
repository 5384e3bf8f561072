"""Tables as the sheets of an Excel file, in which users' text stays text."""

import io
import math
from collections import Counter
from collections.abc import Mapping
from textwrap import wrap
from typing import Any

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from auditor.present.legible import legible
from auditor.text import shortened

AUTHOR = "Subgroup Auditor"
MAX_ROWS, MAX_TEXT = 1_048_575, 32_767  # Excel's limits
WIDEST, NUMBER_WIDTH = 90, 9  # in letters
LINE_HEIGHT, TALLEST = 15, 409  # in points


def checked(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if len(table) > MAX_ROWS:
        raise ValueError(
            f"The sheet '{name}' would have {len(table):,} rows, and Excel holds "
            f"{MAX_ROWS:,}. Pool rare levels, or choose fewer features or metrics."
        )
    return table


def spreadsheet(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    """Cells show numbers rounded, and hold them in full."""
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"author": AUTHOR})
        for name, table in sheets.items():
            _fill(book, book.add_worksheet(name), checked(name, table))
    return file.getvalue()


def _fill(book: Workbook, sheet: Worksheet, table: pd.DataFrame) -> None:
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    lines: Counter[int] = Counter()
    for column, (head, cells) in enumerate(table.items()):
        width, style = _layout(cells)
        room = max(width, len(str(head)) + 4)  # for the filter's button
        sheet.set_column(column, column, room, book.add_format({"valign": "top"} | style))
        heading = {"bold": True, "bottom": 1, "align": style["align"], "indent": style["indent"]}
        _write(sheet, 0, column, head, book.add_format(heading))
        for row, cell in enumerate(cells.tolist(), 1):
            _write(sheet, row, column, cell)
            if style.get("text_wrap"):
                wrapped = (wrap(line, WIDEST) or [""] for line in str(cell).splitlines())
                lines[row] = max(lines[row], sum(map(len, wrapped)))
    for row, count in lines.items():  # LibreOffice does not fit rows by itself
        sheet.set_row(row, min(LINE_HEIGHT * max(count, 1), TALLEST))


def _layout(cells: pd.Series) -> tuple[int, dict[str, Any]]:
    """A column's width and style."""
    left, right = {"align": "left", "indent": 1}, {"align": "right", "indent": 2}
    if cells.dtype.kind == "b":
        return NUMBER_WIDTH, left | {"num_format": '"TRUE";;"FALSE"'}
    if cells.dtype.kind not in "iuf":
        longest = max((len(str(cell)) for cell in cells.tolist()), default=0)
        return min(longest, WIDEST) + 4, left | {"text_wrap": longest > WIDEST}
    sizes = cells[cells != 0].abs().replace(math.inf, math.nan).dropna()
    pattern = "0.000" if (sizes % 1).any() else "#,##0"
    is_tiny = len(sizes) and sizes.median() < 0.001
    width = max(NUMBER_WIDTH, len(f"{max(sizes, default=0):,.3f}")) + 3
    return width, right | {"num_format": "0.00E+00" if is_tiny else pattern}


def _write(sheet: Worksheet, row: int, column: int, cell: Any, *style: object) -> None:
    """Left to itself, XlsxWriter would turn text into formulas and links."""
    if pd.isna(cell) or cell == "":
        return
    if isinstance(cell, int | float) and math.isfinite(cell):
        sheet.write(row, column, cell, *style)
    elif (text := shortened(legible(str(cell)), MAX_TEXT)).startswith("<r>"):
        sheet.write_rich_string(row, column, "<", "r", text[2:])  # version 3.2 takes it for XML
    else:
        sheet.write_string(row, column, text, *style)
