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

from auditor.files.header import HEAD_ROWS, Row, unique_names
from auditor.files.octets import TEXT, unpacked
from auditor.files.threads import each_column
from auditor.text import counted, listed, rows_named

FOOTER_ROWS = 10
# Fixed-width exports pad with NUL, and pasted text brings zero-width spaces.
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"
_RULE = re.compile(r"[-+=:]*---[-+=:]*")
_END_MARK = re.compile(r"\(\d+ rows?( affected)?\)|\d+ rows? selected\.?|```", re.IGNORECASE)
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


def trim(cells: pa.Array) -> pa.Array:
    """Cells without padding, and null where nothing else is left."""
    cells = pc.utf8_trim(cells, PADDING)
    lengths = pc.binary_length(cells)
    return pc.if_else(pc.equal(lengths, 0), None, cells) if pc.min(lengths).as_py() == 0 else cells


def _trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same object if there is nothing to trim."""
    clean = cells if all(map(_is_solid, cells.chunks)) else trim(cells)
    return cells if clean is cells or clean.equals(cells) else clean


def _is_solid(cells: pa.Array) -> bool:
    """Whether every cell starts and ends in visible ASCII: much quicker to check than to trim."""
    content, bounds = unpacked(cells)
    signed = content.view(np.int8)  # Everything beyond ASCII is negative.
    edges = (signed.take(bounds - back, mode="clip") for back in (0, 1))
    return bool(signed.min(initial=127) > ord(" ")) or all(e.min() > ord(" ") for e in edges)


def tidy(grid: Grid, notes: list[str]) -> tuple[dict[str, pa.ChunkedArray], NDArray[np.int64]]:
    """The data by column name, and each row's number in the file."""
    header = dict.fromkeys(range(len(grid.columns)), "") | dict(enumerate(grid.header))
    columns, padded = {}, set()
    for at, clean in enumerate(each_column(_trimmed, grid.columns)):
        if header[at] or clean.null_count < len(clean):
            columns[at] = clean
        if clean is not grid.columns[at]:
            padded.add(at)
    if blank := len(grid.columns) - len(columns):
        notes.append(f"Skipped {counted(blank, 'column')} with no header and no values.")
    names = unique_names({at: header[at] for at in columns}, notes)
    if padded_names := [name for name, at in zip(names, columns, strict=True) if at in padded]:
        notes.append(f"Trimmed spaces around the values of {listed(padded_names)}.")

    table = pa.table(list(columns.values()), names=names)
    numbers = np.arange(grid.rows_above + 1, grid.rows_above + 1 + len(table), dtype=np.int64)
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
    for index, text in _decoration(table, keep).items():
        notes.append(f"Skipped row {numbers[index]}, which is not data: {listed([text])}.")
        keep[index] = False
    return keep


def _repeated_headers(table: pa.Table, header: Row) -> NDArray[np.intp]:
    """Rows that repeat the header, as they do where files were joined end to end."""
    named = [(cells, name) for cells, name in zip(table.columns, header, strict=True) if name]
    if len(named) < 2:
        return np.arange(0)
    (cells, name), *others = reversed(named)
    rows = np.asarray(pc.indices_nonzero(pc.equal(cells, name)), dtype=np.intp)
    for cells, name in others:
        if len(rows):
            rows = rows[np.asarray(pc.equal(cells.take(rows), name).fill_null(False))]
    return rows


def _decoration(table: pa.Table, keep: NDArray[np.bool]) -> dict[int, str]:
    """The text of a rule under the header, and of totals, row counts and remarks at the end."""

    def filled(index: int) -> list[str]:
        return [cell for cells in table.columns if (cell := cells[index].as_py())]

    found = {}
    if keep[:1].any() and _RULE.fullmatch("".join(filled(0))):
        found[0] = filled(0)[0]
    start = max(0, len(keep) - HEAD_ROWS)
    last_rows = start + np.flatnonzero(keep[start:])[-FOOTER_ROWS:]
    remarks = {}
    for before, index in reversed(list(pairwise(last_rows))):
        first, cells = table[0][index].as_py() or "", filled(index)
        is_total = _TOTAL.fullmatch(first) and pc.index(table[0], first).as_py() == index
        is_remark = len(cells) == 1 < table.num_columns - 1 and " " in first
        if not (is_total or is_remark or _END_MARK.fullmatch(first)):
            break
        remarks[int(index)] = " ".join(cells)
        # A lone cell could be a row with blanks, unless a blank row sets it apart.
        if is_total or _END_MARK.fullmatch(first) or index - before > 1:
            found |= remarks
    return dict(sorted(found.items()))
