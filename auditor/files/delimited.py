"""The cells of a CSV file or its relatives, whatever its encoding, separator and quotes."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import groupby, islice
from statistics import mode

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from auditor.files.grid import HEAD_ROWS, Grid, Row, as_rows, is_value, locate_table, trim
from auditor.files.numbers import TEXT
from auditor.files.source import check_shape
from auditor.files.table import ReadOptions
from auditor.text import Note, rows_named

SEPARATORS = "\t;|,"  # A tie goes to the one least likely to be part of a value.
SAMPLE_BYTES, BLOCK_BYTES = 2**18, 2**22
_SEP_LINE = re.compile(rb'"?sep=([\t -~])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)
_MARKUP = re.compile(rb"\s*(<[?!]|<html|<table|%PDF)", re.IGNORECASE)
_QUOTED = rb'"(?:[^"]++|"")*+"'


def read_delimited(data: bytes, encoding: str, options: ReadOptions, notes: list[Note]) -> Grid:
    """`data` is UTF-8, and `encoding` names what it was."""
    separator = options.separator
    if declared := _SEP_LINE.match(data):
        notes.append(
            Note.without_counts("Skipped the 'sep=' line. Like Excel, row numbers do not count it.")
        )
        separator, data = separator or declared[1].decode(), data[declared.end() :]
    if _MARKUP.match(data):
        raise ValueError(
            "The file holds XML, a PDF or a web page, not a table. Save it as CSV, Excel "
            "or Parquet."
        )
    lines = _first_lines(data)
    separator = separator or _guess_separator(lines)
    mark, is_quoted = re.escape(separator.encode()), b'"' in data
    # The space in `1, "a, b"` would make the quotes part of the value.
    if is_quoted and separator != " " and re.search(mark + rb' +"', data):
        data = re.sub(rb"(?<![^%b\r\n]) *+(%b)" % (mark, _QUOTED), rb"\1", data)
    width = 1 + mode([line.count(separator) for line in lines] or [0])
    try:
        parts, lengths = _split(data or b"\n", separator, width)
    except pa.ArrowInvalid as error:
        _check_quotes(data, mark)
        raise ValueError(
            "The file has a row or a cell that is too long to read. Check the separator, or "
            "export it without its free-text columns."
        ) from error

    top = pd.concat(part.loc[: HEAD_ROWS + (options.header_row or 0)] for part in parts)
    head = [row[:length] for row, length in zip(as_rows(top.sort_index()), lengths, strict=False)]
    header, above = locate_table(head, options.header_row, notes)
    if is_quoted and len(lengths) < (count := _count_lines(data)):
        _check_quotes(data, mark)
        notes.append(
            Note(f"Quoted cells hold line breaks, so {count:,} lines make {len(lengths):,} rows.")
        )
    body = [row for row in head[above:] if any(row)]
    if _has_row_names(header, body, separator):
        header = ["", *header]
    usual = mode([len(row) for row in body] or [0])
    parts, width = [part.loc[above + 1 :] for part in parts], max(len(header), usual)
    _check_lengths(parts, lengths, header, usual, notes)
    cells = pd.concat(part.iloc[:, :width] for part in parts).sort_index()
    header_row = above if header else None
    used = ReadOptions(separator=separator, header_row=header_row, encoding=options.encoding)
    return Grid(header, cells.reindex(columns=range(width)).astype("str"), f"{encoding} text", used)


def _first_lines(data: bytes) -> list[str]:
    """From the line above the first stretch of numbers, so that a title's commas do not count."""

    def stand_in(quoted: re.Match[bytes]) -> bytes:
        """It has no separators, and is a number if the quoted cell is one."""
        return b"0" if is_value(quoted[0][1:-1].decode(errors="ignore").strip()) else b"x"

    sample = re.sub(rb"(?<![^\s,;|])" + _QUOTED, stand_in, data[:SAMPLE_BYTES])
    filled = islice(filter(bytes.strip, sample.splitlines()), HEAD_ROWS)
    lines = [line.decode(errors="ignore") for line in filled]
    cells = (re.split(f"[{SEPARATORS}]", line) for line in lines)
    numeric = "".join("y" if any(is_value(cell.strip()) for cell in row) else "n" for row in cells)
    start = numeric.find("yyy") if "yyy" in numeric else numeric.rfind("ny") + 1
    return lines[max(0, start - 1) :]


def _guess_separator(lines: list[str]) -> str:
    """The separator found in the longest unbroken run of lines.

    A decimal comma or a list inside a cell is missing from the header, so its run is shorter.
    """

    def merit(separator: str) -> tuple[int, int, int]:
        counts = [line.count(separator) for line in lines]
        run = max((len(list(run)) for found, run in groupby(counts, bool) if found), default=0)
        alike = max(Counter(filter(None, counts)).values(), default=0)
        last_lines = (line.split(separator) for line in lines[-5:])
        return run, alike, sum(is_value(cell.strip()) for cells in last_lines for cell in cells)

    merits = {separator: merit(separator) for separator in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    run = merits[best][0]
    if run < 2 and merit(" ")[1] >= max(2, len(lines) - 1):
        return " "
    return best if run else ","


def _split(data: bytes, separator: str, width: int) -> tuple[list[pd.DataFrame], "pd.Series[int]"]:
    """The rows of `width` cells and then any others, by row number; and each row's length."""
    check_shape(0, width)
    odd: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    try:
        even = _parse(data, separator, width)
    except pa.ArrowInvalid:
        even = _parse(data, separator, width, set_aside)
    lengths = pd.Series(width, pd.RangeIndex(1, len(even) + len(odd) + 1))
    if not odd:
        return [even.set_axis(lengths.index)], lengths

    numbers, widest = [row.number for row in odd], max(row.actual_columns for row in odd)
    check_shape(len(odd), widest)
    lengths.update(pd.Series([row.actual_columns for row in odd], numbers))
    padded = "".join(f"{row.text}{separator * (widest - row.actual_columns)}\n" for row in odd)
    uneven = _parse(padded.encode(), separator, widest)
    return [even.set_axis(lengths.index.drop(numbers)), uneven.set_axis(numbers)], lengths


def _parse(
    data: bytes, separator: str, width: int, on_odd: Callable[[csv.InvalidRow], str] | None = None
) -> pd.DataFrame:
    """Rows of `width` cells. Any other row is an error, unless `on_odd` takes it."""
    names, block = [str(at) for at in range(width)], max(BLOCK_BYTES, width * 2**14)
    # Only a single thread knows the numbers of the rows.
    reading = csv.ReadOptions(column_names=names, block_size=block, use_threads=not on_odd)
    parsing = csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=b'"' in data,
        ignore_empty_lines=False,
        invalid_row_handler=on_odd,
    )
    text = dict.fromkeys(names, TEXT)
    as_text = csv.ConvertOptions(column_types=text, null_values=[""], strings_can_be_null=True)
    table = csv.read_csv(pa.BufferReader(data), reading, parsing, as_text)
    return pd.DataFrame(table.to_pandas().set_axis(range(width), axis=1))


def _count_lines(data: bytes) -> int:
    breaks = data.count(b"\n")
    if b"\r" in data:
        breaks += data.count(b"\r") - data.count(b"\r\n")
    return breaks + (data[-1] not in b"\r\n")


def _check_quotes(data: bytes, mark: bytes) -> None:
    """Refuse a quote that runs past the end of its line and is not closed at the end of a cell."""
    rest = rb"[^%b\r\n]*+" % mark
    cell = rb'(?!")%b|"(?:[^"\r\n]++|"")*+"%b|%b *' % (rest, rest, _QUOTED)
    sound = re.match(rb"(?:(?:%b)(?:[%b\r\n]|\Z))*+" % (cell, mark), data)
    if sound and sound.end() < len(data):
        line = _count_lines(data[: sound.end() + 1])
        raise ValueError(
            f'Line {line} opens a quote (") that is not closed, which would swallow the rows '
            "after it. Close or remove that quote."
        )


def _has_row_names(header: Row, body: list[Row], separator: str) -> bool:
    """Whether the header leaves out a first column of row names, as R's write.table does."""
    if not header or not body or any(len(row) != len(header) + 1 for row in body):
        return False
    # In a comma-separated file, an unquoted decimal comma also adds one cell to every row.
    if separator == "," and not any("." in cell for row in body for cell in row):
        return False
    return any(row[-1] for row in body) and len({row[0] for row in body}) == len(body)


def _check_lengths(
    parts: list[pd.DataFrame], lengths: "pd.Series[int]", header: Row, usual: int, notes: list[Note]
) -> None:
    """Refuse cells that stand under no header, since their row's values may all be shifted."""

    def filled(rows: "pd.Series[bool]", start: int = 0) -> list[int]:
        """Those of `rows` that have a value in column `start` or after it."""
        if not rows.any():
            return []
        cells = (part.loc[part.index.intersection(rows.index[rows]), start:] for part in parts)
        return sorted(n for c in cells for n in c.index[c.apply(trim).notna().any(axis=1)])

    expected = len(header) or usual
    named = max((at + 1 for at, name in enumerate(header) if name), default=usual)
    is_long = lengths > max(expected, usual)
    if surplus := {*filled(is_long, named), *filled(lengths > expected, expected)}:
        raise ValueError(
            f"There are more cells than the {named} columns of the header in "
            f"{rows_named(sorted(surplus))}. Put quotes around values that contain the separator, "
            "or check the separator and the header row."
        )
    if long := filled(is_long):
        notes.append(Note(f"Ignored extra separators at the end of {rows_named(long)}."))
    if 0 < usual < named:
        notes.append(
            Note.without_counts(
                "Most rows have fewer cells than the header, so their last cells are blank."
            )
        )
    elif short := filled(lengths < named):
        notes.append(
            Note(f"There are fewer cells than columns in {rows_named(short)}; the rest are blank.")
        )
