"""Arrow's columns as pandas holds them: from Parquet, Feather, or a Polars or Arrow table."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import ipc

from auditor.files.grid import ROW_NAME, trim, unique_names
from auditor.files.numbers import TEXT, amounts, to_series
from auditor.files.source import check_bytes, check_shape, refusing
from auditor.text import Note, listed

ARROW_FILE, ARROW_STREAM = b"ARROW1", b"\xff\xff\xff\xff"
LONGEST_LIST = 2  # Longer ones, such as embeddings, are skipped.
DAMAGED = "The Feather file is damaged or incomplete. Download or export it again."
_FRAME_MARKS = (0x184D2204, 0xFD2FB528)  # LZ4 and Zstandard
_STAND_INS = {pa.float16(): pa.float32(), pa.time64("ns"): pa.time64("us")}  # What pandas can use.
ColumnReader = Callable[[int, bool], pa.ChunkedArray | None]


class ArrowTable(Protocol):
    """A table of Polars, PyArrow, DuckDB or any other library that can hand over Arrow data."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def as_frame(data: pd.DataFrame | ArrowTable, notes: list[Note]) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    advice = (
        f"data is a {type(data).__name__}. Pass a pandas or Polars DataFrame, or an Arrow table."
    )
    if not hasattr(data, "__arrow_c_stream__"):
        raise ValueError(advice)
    with refusing(advice, pa.ArrowException):
        table = pa.RecordBatchReader.from_stream(data).read_all()
    if not table.num_rows:
        return pd.DataFrame(columns=table.column_names)
    return frame_of(table.schema, lambda at, _: table[at], notes, is_limited=False)


@refusing(DAMAGED, pa.ArrowException, OSError, UnicodeError)
def read_feather(data: bytes, notes: list[Note]) -> pd.DataFrame:
    # Arrow cannot say how large a file unpacks, but each packed buffer starts with its size.
    words = np.frombuffer(data, "<u4", len(data) // 8 * 2).reshape(-1, 2)
    sizes = words[:-1][np.isin(words[1:, 0], _FRAME_MARKS)].view("<u8")
    check_bytes(int(sizes[sizes < 2**44].sum()))  # Any larger is a number that looks like a mark.
    table = (ipc.open_file if data.startswith(ARROW_FILE) else ipc.open_stream)(data).read_all()
    check_shape(*table.shape)
    table.validate(full=True)
    return frame_of(table.schema, lambda at, _: table[at] if table.num_rows else None, notes)


def frame_of(
    schema: pa.Schema, read: ColumnReader, notes: list[Note], *, is_limited: bool = True
) -> pd.DataFrame:
    """`read` takes a column's place and whether it is categorical. One is unpacked at a time."""
    described = (schema.pandas_metadata or {}).get("columns", [])
    categorical = {c.get("field_name") for c in described if c.get("pandas_type") == "categorical"}
    written = [re.sub(r"^__index_level_\d+__$", ROW_NAME, name.strip()) for name in schema.names]
    names = unique_names(dict(enumerate(written)), notes).values()
    columns, padded, size = {}, [], 0
    for at, (name, field) in enumerate(zip(names, schema, strict=True)):
        is_category = field.name in categorical or getattr(field.type, "ordered", False)
        is_category &= "binary" not in str(field.type)
        if (column := read(at, is_category)) is None:
            continue
        if is_limited:
            check_bytes(size := size + (column.nbytes if is_category else _unpacked_bytes(column)))
        with suppress(ValueError, TypeError, KeyError, OverflowError, NotImplementedError):
            columns[name] = _series(column, is_category=is_category)
        del column
        if name in columns and columns[name].dtype == "str":
            if (clean := trim(columns[name])) is not columns[name]:
                padded.append(name)
            columns[name] = clean
        pa.default_memory_pool().release_unused()

    if not columns:
        raise ValueError("The table has no rows of plain values. Export it again.")
    if skipped := [name for name in names if name not in columns]:
        notes.append(
            Note.without_counts(
                f"Skipped columns of nested or unreadable values: {listed(skipped)}."
            )
        )
    if padded:
        notes.append(
            Note.without_counts(f"Trimmed spaces and read empty text as blank in {listed(padded)}.")
        )
    return pd.DataFrame(columns, copy=False)


def holds_vectors(kind: pa.DataType) -> bool:
    """Whether it is a list of numbers, or Spark's record around one."""
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_struct(kind):
        return kind.names == ["type", "size", "indices", "values"] and holds_vectors(kind[3].type)
    items = getattr(kind, "value_type", TEXT)
    return bool(pa.types.is_nested(kind) and pa.types.is_floating(items))


def _unpacked_bytes(column: pa.ChunkedArray) -> int:
    """One long value can fill a million rows."""
    if pa.types.is_dictionary(column.type):
        lengths = (_lengths(one.dictionary)[one.indices.drop_null()] for one in column.chunks)
        return sum(int(chunk.sum()) for chunk in lengths)
    if column.type in (pa.string_view(), pa.binary_view()):
        return sum(int(_lengths(chunk).sum()) for chunk in column.chunks)
    return int(column.nbytes)


def _lengths(values: pa.Array) -> np.ndarray:
    if len(values) and values.type in (pa.string_view(), pa.binary_view()):
        views = np.frombuffer(values.buffers()[1], "<u4")  # Each starts with its value's length.
        return views[4 * values.offset :: 4][: len(values)]
    if re.fullmatch(r"(large_)?(string|binary)|fixed_size_binary.*", str(values.type)):
        return np.asarray(pc.binary_length(values).fill_null(0))
    return np.full(len(values), 8)


def _series(column: pa.ChunkedArray, *, is_category: bool) -> "pd.Series[Any]":
    """Raises an error for what pandas cannot hold or show."""
    column.validate(full=True)
    kind = getattr(column.type, "storage_type", column.type)
    if pa.types.is_nested(kind):
        return to_series(_written_vectors(column.cast(kind)))
    if column.type == pa.uuid():
        return pd.Series(column.to_pylist(), dtype="str")
    if not is_category and re.match("dictionary|decimal|[a-z_]*(string|binary)", str(kind)):
        if pa.types.is_dictionary(kind):  # Arrow cannot look values up in Polars' kind of text.
            column = column.cast(pa.dictionary(kind.index_type, TEXT))
        text = column.cast(TEXT)
        return to_series(amounts(text) if "decimal" in str(kind) else text)
    if column.type in _STAND_INS:
        column = column.cast(_STAND_INS[column.type], safe=False)
    if pa.types.is_duration(column.type) or getattr(column.type, "tz", None):
        extremes = pc.min_max(column.cast(pa.int64())).as_py().values()
        pa.array(extremes, column.type).to_pylist()  # pandas shows these by way of `datetime`.
    return to_series(column)


def _written_vectors(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Short lists of numbers, as a CSV file has them: [0.08, 0.92]."""
    if not holds_vectors(column.type):
        raise TypeError
    if pa.types.is_struct(column.type):
        if not pc.all(pc.equal(pc.struct_field(column, "type"), 1)).as_py():  # sparse
            raise TypeError
        column = pc.struct_field(column, "values")
    if not 0 < (pc.max(pc.list_value_length(column)).as_py() or 0) <= LONGEST_LIST:
        raise TypeError
    opening, comma, closing, nothing = (pa.scalar(mark, TEXT) for mark in ("[", ", ", "]", ""))
    inside = pc.binary_join(column.cast(pa.large_list(TEXT)), comma)
    return pc.binary_join_element_wise(opening, inside, closing, nothing)
