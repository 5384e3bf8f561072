"""A Parquet file's columns in their own types, unpacked one at a time to keep memory low."""

import re
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from auditor.files.columns import to_series, typed_columns
from auditor.files.grid import trim
from auditor.files.header import ROW_NAME, unique_names
from auditor.files.limits import check_bytes, check_shape
from auditor.files.octets import TEXT
from auditor.text import listed


def read_parquet(data: memoryview, notes: list[str]) -> dict[str, "pd.Series[Any]"]:
    try:
        return _read_columns(data, notes)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise ValueError(
            "The Parquet file is damaged, incomplete or encrypted. Download or export it again."
        ) from error


def _read_columns(data: memoryview, notes: list[str]) -> dict[str, "pd.Series[Any]"]:
    file = pq.ParquetFile(pa.BufferReader(data))
    metadata, schema = file.metadata, file.schema_arrow
    check_shape(metadata.num_rows, len(schema))
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    check_bytes(sum(group.total_byte_size for group in groups), " once unpacked")
    # Text stays packed until its size is known: one long value can fill a million rows.
    packed = pq.ParquetFile(pa.BufferReader(data), read_dictionary=range(metadata.num_columns))

    described = (schema.pandas_metadata or {}).get("columns", [])
    categorical = {c.get("field_name") for c in described if c.get("pandas_type") == "categorical"}
    written = [re.sub(r"^__index_level_\d+__$", ROW_NAME, name.strip()) for name in schema.names]
    names = unique_names(dict(enumerate(written)), notes)
    columns: dict[str, pd.Series[Any]] = {}
    skipped, padded, size = [], [], 0
    for at, (name, field) in enumerate(zip(names, schema, strict=True)):
        if pa.types.is_nested(field.type):
            skipped.append(name)
            continue
        is_category = field.name in categorical or getattr(field.type, "ordered", False)
        column = (file if is_category else packed).reader.read_column(at)
        size += column.nbytes if is_category else _unpacked_bytes(column)
        check_bytes(size, " once unpacked")
        if pa.types.is_dictionary(column.type) and not is_category:
            try:
                column, was_padded = _unpacked_text(column)
            except pa.ArrowInvalid:
                skipped.append(name)
                continue
            padded += [name] * was_padded
        if pa.types.is_decimal(column.type):
            columns |= typed_columns({name: column.cast(TEXT)}, ".", notes)[0]
        else:
            columns[name] = to_series(column)
        del column
        pa.default_memory_pool().release_unused()

    if skipped:
        notes.append(f"Skipped columns of lists, records or raw bytes: {listed(skipped)}.")
    if padded:
        notes.append(f"Trimmed spaces and read empty text as blank in {listed(padded)}.")
    if not columns or not metadata.num_rows:
        raise ValueError("The Parquet file has no rows of plain values. Export it again.")
    return columns


def _unpacked_bytes(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks)
    return sum(pc.sum(chunk, min_count=0).as_py() for chunk in lengths)


def _unpacked_text(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, bool]:
    """The column as trimmed text, and whether trimming changed it."""
    chunks, changed = [], False
    for chunk in column.chunks:
        values = chunk.dictionary.cast(TEXT)
        clean = trim(values)
        changed |= not clean.equals(values)
        chunks.append(clean.take(chunk.indices))
    return pa.chunked_array(chunks, TEXT), changed
