"""From the text cells of a sheet or a delimited file to named columns of data rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auditor.files.header import Row, unique_names
from auditor.files.wording import counted, listed, rows_named

TEXT = pa.large_string()
FOOTER_ROWS = 10
_RULE = re.compile(r"[-+=:]{3,}")
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)|\d+ rows? selected\.?", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    """The cells under a header, as the file has them."""

    header: Row
    columns: list[pa.ChunkedArray]
    rows_above: int

    @property
    def header_row(self) -> int | None:
        return self.rows_above if self.header else None


def text_columns(rows: Sequence[Row], width: int) -> list[pa.ChunkedArray]:
    """Rows of any length as `width` columns, with null for an empty cell."""
    return [
        pa.chunked_array([[row[at] or None if at < len(row) else None for row in rows]], TEXT)
        for at in range(width)
    ]


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells without padding, and null where nothing else is left."""
    cells = pc.utf8_trim_whitespace(cells)
    lengths = pc.binary_length(cells)
    return pc.if_else(pc.equal(lengths, 0), None, cells) if pc.min(lengths).as_py() == 0 else cells


def tidy(grid: Grid, notes: list[str]) -> tuple[dict[str, pa.ChunkedArray], NDArray[np.int64]]:
    """The data by column name, and each row's number in the file."""
    header = dict.fromkeys(range(len(grid.columns)), "") | dict(enumerate(grid.header))
    columns, padded = {}, set()
    for at, cells in enumerate(grid.columns):
        clean = trimmed(cells)
        if header[at] or clean.null_count < len(clean):
            columns[at] = clean
        if not clean.equals(cells):
            padded.add(at)
    if blank := len(grid.columns) - len(columns):
        notes.append(f"Skipped {counted(blank, 'column')} with no header and no values.")
    names = unique_names({at: header[at] for at in columns}, notes)
    if padded_names := [name for name, at in zip(names, columns, strict=True) if at in padded]:
        notes.append(f"Trimmed spaces around the values of {listed(padded_names)}.")

    table = pa.table(list(columns.values()), names=names)
    numbers = np.arange(len(table), dtype=np.int64) + grid.rows_above + 1
    keep = _data_rows(table, [header[at] for at in columns], numbers, notes)
    if not keep.any():
        raise ValueError(
            "The file has a header but no rows under it. Export it again, or check the header row."
        )
    if not keep.all():
        table, numbers = table.filter(keep), numbers[keep]
    return dict(zip(names, table.columns, strict=True)), numbers


def _data_rows(
    table: pa.Table, header: Row, numbers: NDArray[np.int64], notes: list[str]
) -> NDArray[np.bool]:
    keep = np.array(reduce(pc.or_, (cells.is_valid() for cells in table.columns)), dtype=bool)
    if not keep.all():
        notes.append(f"Skipped blank {rows_named(numbers[~keep])}.")
    if len(repeats := _repeated_headers(table, header)):
        notes.append(f"Skipped the repeated header in {rows_named(numbers[repeats])}.")
        keep[repeats] = False
    for index, text in _decoration(table, np.flatnonzero(keep)).items():
        notes.append(f"Skipped row {numbers[index]}, which is not data: {listed([text])}.")
        keep[index] = False
    return keep


def _repeated_headers(table: pa.Table, header: Row) -> NDArray[np.intp]:
    """Rows that repeat the header, as they do where files were joined end to end."""
    named = [(cells, name) for cells, name in zip(table.columns, header, strict=True) if name]
    if len(named) < 2:
        return np.arange(0)
    (cells, name), *others = reversed(named)
    rows = np.flatnonzero(pc.equal(cells, name).fill_null(False))
    for cells, name in others:
        if len(rows):
            rows = rows[np.asarray(pc.equal(cells.take(rows), name).fill_null(False))]
    return rows


def _decoration(table: pa.Table, rows: NDArray[np.intp]) -> dict[int, str]:
    """The text of a rule under the header, and of totals, row counts and remarks at the end."""

    def filled(index: int) -> list[str]:
        return [cell for cells in table.columns if (cell := cells[index].as_py())]

    found = {}
    if len(rows) and all(map(_RULE.fullmatch, filled(rows[0]))):
        found[int(rows[0])] = filled(rows[0])[0]
    remarks = {}
    for before, index in reversed(list(pairwise(rows[-FOOTER_ROWS:]))):
        first, cells = table[0][index].as_py() or "", filled(index)
        is_total = _TOTAL.fullmatch(first) and pc.index(table[0], first).as_py() == index
        is_remark = len(cells) == 1 < table.num_columns - 1 and " " in first
        if not (is_total or is_remark or _ROW_COUNT.fullmatch(first)):
            break
        remarks[int(index)] = " ".join(cells)
        # A lone cell could be a row with blanks, unless a blank row sets it apart.
        if is_total or _ROW_COUNT.fullmatch(first) or index - before > 1:
            found |= remarks
    return dict(sorted(found.items()))
