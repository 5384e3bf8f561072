"""The cells of a CSV file or its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from auditor.files.dialect import check_quotes, count_lines, unpad_quotes
from auditor.files.grid import Grid, text_columns, trim
from auditor.files.header import HEAD_ROWS, Row, locate_table
from auditor.files.limits import check_columns
from auditor.files.octets import TEXT, holds
from auditor.text import rows_named

BLOCK_BYTES = 2**22
_MARKUP = re.compile(rb'\s*(<[?!]|<html|<table|%PDF|\{\s*"|\[\s*[\[{])', re.IGNORECASE)


def read_delimited(
    data: memoryview, separator: str, header_row: int | None, notes: list[str]
) -> Grid:
    """Split UTF-8 text into cells."""
    if _MARKUP.match(data):
        raise ValueError(
            "The file holds JSON, XML, a PDF or a web page, not a table. Save it as CSV, Excel "
            "or Parquet."
        )
    if is_quoted := holds(data, '"'):
        data = unpad_quotes(data, separator)
    try:
        return _read_grid(data, separator, is_quoted, header_row, notes)
    except (csv.Error, pa.ArrowInvalid) as error:
        check_quotes(data, separator)
        raise ValueError(
            "The file has a row or a cell that is too long to read. Check the separator, or "
            "export it without its free-text columns."
        ) from error


def _read_grid(
    data: memoryview, separator: str, is_quoted: bool, header_row: int | None, notes: list[str]
) -> Grid:
    lines = io.TextIOWrapper(pa.BufferReader(data), "utf-8", newline="")
    head = _split(lines, separator, HEAD_ROWS + (header_row or 0))
    header, above = locate_table(head, header_row, notes)
    body = [row for row in head[above:] if any(row)]
    usual = max(Counter(map(len, body)).most_common(1), default=(0, 0))[0]
    if _has_row_names(header, body, separator):
        header = ["", *header]
    width = max(len(header), usual)
    check_columns(width)

    table, odd_lines = _parse(data, separator, is_quoted, usual or width)
    rows = len(table) + len(odd_lines)
    if is_quoted and rows < (line_count := count_lines(data)):
        check_quotes(data, separator)
        notes.append(f"Quoted cells hold line breaks, so {line_count:,} lines make {rows:,} rows.")
    odd = dict(zip(odd_lines, _split(odd_lines.values(), separator), strict=True))
    columns = [cells[above:] for cells in _merge(table, odd, width)]
    grid = Grid(header, columns, above)
    _check_lengths(grid, {n: row for n, row in odd.items() if n > above and any(row)}, usual, notes)
    return grid


def _split(lines: Iterable[str], separator: str, limit: int | None = None) -> list[Row]:
    rows = islice(csv.reader(lines, delimiter=separator), limit)
    return [[cell.strip() for cell in row] for row in rows]


def _has_row_names(header: Row, body: Sequence[Row], separator: str) -> bool:
    """Whether the header leaves out a first column of row names, as R's write.table does."""
    if not header or not body or any(len(row) != len(header) + 1 for row in body):
        return False
    # In a comma-separated file, an unquoted decimal comma also adds one cell to every row.
    if separator == "," and not any("." in cell for row in body for cell in row):
        return False
    return any(row[-1] for row in body) and len({row[0] for row in body}) == len(body)


def _parse(
    data: memoryview, separator: str, is_quoted: bool, width: int
) -> tuple[pa.Table, dict[int, str]]:
    """The rows that have `width` cells, and the text of the others by row number."""
    names = [str(at) for at in range(width)]
    odd_lines = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_lines[row.number] = row.text
        return "skip"

    def read(*, is_regular: bool) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # Only a single thread knows the numbers of the odd rows.
            pyarrow.csv.ReadOptions(
                column_names=names,
                use_threads=is_regular,
                block_size=max(BLOCK_BYTES, width * 2**14),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=is_quoted,
                ignore_empty_lines=False,
                invalid_row_handler=None if is_regular else set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, TEXT),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    try:
        return read(is_regular=True), odd_lines
    except pa.ArrowInvalid:
        return read(is_regular=False), odd_lines


def _merge(table: pa.Table, odd: dict[int, Row], width: int) -> list[pa.ChunkedArray]:
    """All rows as `width` columns, in the order of the file."""
    blank = pa.chunked_array(
        [pa.nulls(len(table), TEXT)] if width > table.num_columns else [], TEXT
    )
    columns: list[pa.ChunkedArray] = table.columns + [blank] * (width - table.num_columns)
    if not odd:
        return columns
    is_odd = np.zeros(len(table) + len(odd), dtype=bool)
    is_odd[np.fromiter(odd, int) - 1] = True
    order = np.where(is_odd, len(table) + is_odd.cumsum(), (~is_odd).cumsum()) - 1
    return [
        pa.chunked_array(cells.chunks + others.chunks).take(order)
        for cells, others in zip(columns, text_columns(list(odd.values()), width), strict=True)
    ]


def _check_lengths(grid: Grid, odd: dict[int, Row], usual: int, notes: list[str]) -> None:
    """Refuse cells that stand under no header, since their row's values may all be shifted."""
    expected = len(grid.header) or usual
    named = max((at + 1 for at, name in enumerate(grid.header) if name), default=usual)
    long = [number for number, row in odd.items() if len(row) > max(expected, usual)]
    surplus = {number for number in long if any(odd[number][named:])}
    for cells in grid.columns[expected:]:
        surplus.update(np.flatnonzero(pc.is_valid(trim(cells))) + grid.rows_above + 1)
    if surplus:
        raise ValueError(
            f"There are more cells than the {named} columns of the header in "
            f"{rows_named(sorted(surplus))}. Put quotes around values that contain the separator, "
            "or check the separator and the header row."
        )
    if long:
        notes.append(f"Ignored extra separators at the end of {rows_named(long)}.")
    if 0 < usual < named:
        notes.append("Most rows have fewer cells than the header, so their last cells are blank.")
    elif short := [number for number, row in odd.items() if len(row) < named]:
        notes.append(
            f"There are fewer cells than columns in {rows_named(short)}; the rest are blank."
        )
