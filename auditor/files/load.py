"""Reading a file of any supported format."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd

from auditor.files.columns import typed_columns
from auditor.files.delimited import read_delimited
from auditor.files.dialect import guess_separator, split_sep_line, to_utf8
from auditor.files.excel import read_excel
from auditor.files.grid import tidy
from auditor.files.parquet import read_parquet
from auditor.files.source import Source, gunzip, source_bytes, source_name
from auditor.files.table import DecimalMark, ReadOptions, Table
from auditor.files.threads import in_background

GZIP = b"\x1f\x8b"
PARQUET = b"PAR1"
WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
AUTOMATIC = ReadOptions()


def read_table(
    source: Source,
    *,
    sheet: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    decimal: DecimalMark | None = None,
) -> pd.DataFrame:
    """Read delimited text (also gzipped), Excel or Parquet from a path, bytes or a binary file.

    Options left as None are worked out from the file; `header_row` counts from 1. A column
    becomes numeric only if nothing is lost, so levels such as `NA` and `01` survive.
    `auditor.files.load_table` also says how the file was read and what was skipped.

    Raises:
        ValueError: The file cannot be read. The message names the cause and the remedy.
    """
    options = ReadOptions(sheet=sheet, separator=separator, header_row=header_row, decimal=decimal)
    return _load(source, options, name=None, digested=False).frame


def load_table(
    source: Source, options: ReadOptions = AUTOMATIC, *, name: str | None = None
) -> Table:
    """Read a file as `read_table` does, with an account of how it was read."""
    return _load(source, options, name=name, digested=True)


def _load(source: Source, options: ReadOptions, *, name: str | None, digested: bool) -> Table:
    data = source_bytes(source)
    digest = in_background(hashlib.sha256, data) if digested else None
    packing = "gzipped " if data[: len(GZIP)] == GZIP else ""
    if packing:
        data = gunzip(data)
    if not data:
        raise ValueError("The file is empty. Export it again.")

    notes: list[str] = []
    sheets: tuple[str, ...] = ()
    head = bytes(data[:4096])
    if head.startswith(PARQUET) and (data[-len(PARQUET) :] == PARQUET or b"\0" in head):
        kind, used, columns = "Parquet", AUTOMATIC, read_parquet(data, notes)
        row_numbers = np.arange(1, len(next(iter(columns.values()))) + 1, dtype=np.int64)
    else:
        separator = sheet = None
        if head.startswith(WORKBOOK):
            kind = "Excel"
            grid, sheet, sheets = read_excel(bytes(data), options.sheet, options.header_row, notes)
        else:
            data, encoding = to_utf8(data)
            declared, data = split_sep_line(data)
            if declared:
                notes.append("Skipped the 'sep=' line. Like Excel, row numbers do not count it.")
            kind = f"{encoding} text"
            separator = options.separator or declared or guess_separator(data)
            grid = read_delimited(data, separator, options.header_row, notes)
        header_row = grid.header_row
        text, row_numbers = tidy(grid, notes)
        del data, grid  # Each is as large as the file.
        columns, decimal = typed_columns(text, options.decimal, notes)
        used = ReadOptions(separator=separator, header_row=header_row, sheet=sheet, decimal=decimal)

    return Table(
        frame=pd.DataFrame(columns, copy=False),
        name=Path(name).name if name else source_name(source),
        digest=digest.result().hexdigest() if digest else "",
        options=used,
        sheets=sheets,
        row_numbers=row_numbers,
        notes=tuple(notes),
        format=packing + kind,
    )
