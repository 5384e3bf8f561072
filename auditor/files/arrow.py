"""Parquet and Feather files, and Polars or Arrow tables, as pandas frames.

Columns keep their own types, and are unpacked one at a time to keep memory low.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import ipc

from auditor.files.grid import ROW_NAME, trim, unique_names
from auditor.files.numbers import TEXT, parse_plain, to_series
from auditor.files.source import as_value_error, check_bytes, check_shape
from auditor.text import Note, listed

ARROW_FILE, ARROW_STREAM = b"ARROW1", b"\xff\xff\xff\xff"
LONGEST_LIST = 2  # Longer ones, such as embeddings, are skipped.
DAMAGED_FEATHER = "The Feather file is damaged or incomplete. Download or export it again."
_COMPRESSION_MAGIC = (0x184D2204, 0xFD2FB528)  # LZ4 and Zstandard
_PANDAS_SUBSTITUTES = {pa.float16(): pa.float32(), pa.time64("ns"): pa.time64("us")}
ColumnReader = Callable[[int, bool], pa.ChunkedArray | None]

BATCH_ROWS = 256
DELTA_TEXT = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
NUMBER_BYTES = 32  # The width of the longest decimal type.
DAMAGED_PARQUET = (
    "The Parquet file is damaged, incomplete or encrypted. Download or export it again."
)


class ArrowTable(Protocol):
    """A table of Polars, PyArrow, DuckDB or any other library that can hand over Arrow data."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def as_frame(data: pd.DataFrame | ArrowTable, notes: list[Note]) -> pd.DataFrame:
    """A pandas frame as it is, or any table that exports Arrow data converted to one."""
    if isinstance(data, pd.DataFrame):
        return data
    advice = (
        f"data is a {type(data).__name__}. Pass a pandas or Polars DataFrame, or an Arrow table."
    )
    if not hasattr(data, "__arrow_c_stream__"):
        raise ValueError(advice)
    with as_value_error(advice, pa.ArrowException):
        table = pa.RecordBatchReader.from_stream(data).read_all()
    if not table.num_rows:
        return pd.DataFrame(columns=table.column_names)
    return _to_frame(table.schema, lambda at, _: table[at], notes, is_limited=False)


@as_value_error(DAMAGED_FEATHER, pa.ArrowException, OSError, UnicodeError)
def read_feather(data: bytes, notes: list[Note]) -> pd.DataFrame:
    # Arrow cannot say how large a file unpacks, but each packed buffer starts with its size.
    words = np.frombuffer(data, "<u4", len(data) // 8 * 2).reshape(-1, 2)
    sizes = words[:-1][np.isin(words[1:, 0], _COMPRESSION_MAGIC)].view("<u8")
    check_bytes(int(sizes[sizes < 2**44].sum()))  # Any larger is data that looks like magic.
    table = (ipc.open_file if data.startswith(ARROW_FILE) else ipc.open_stream)(data).read_all()
    check_shape(*table.shape)
    table.validate(full=True)
    return _to_frame(table.schema, lambda at, _: table[at] if table.num_rows else None, notes)


@as_value_error(DAMAGED_PARQUET, pa.ArrowException, OSError, UnicodeError)
def read_parquet(data: bytes, notes: list[Note]) -> pd.DataFrame:
    file = pq.ParquetFile(pa.BufferReader(data))
    schema = file.schema_arrow
    check_shape(file.metadata.num_rows, len(schema))
    # In nanoseconds, the default, a date such as 9999-12-31 silently wraps around.
    packed = pq.ParquetFile(
        pa.BufferReader(data),
        read_dictionary=_dictionary_columns(file),
        coerce_int96_timestamp_unit="us",
    )

    def read(at: int, is_category: bool) -> pa.ChunkedArray | None:
        field = schema.field(at)
        is_nested = pa.types.is_nested(getattr(field.type, "storage_type", field.type))
        if file.metadata.num_rows and (not is_nested or _holds_short_vectors(file, field)):
            with _skipping_unsupported():
                return (file if is_category else packed).reader.read_column(at)
        return None

    return _to_frame(schema, read, notes)


def _to_frame(
    schema: pa.Schema, read: ColumnReader, notes: list[Note], *, is_limited: bool = True
) -> pd.DataFrame:
    """Build a frame from `read(position, is_category)`, which gives None to skip a column.

    With `is_limited`, each column's size is checked before it is unpacked.
    """
    described = (schema.pandas_metadata or {}).get("columns", [])
    categorical = {
        entry.get("field_name") for entry in described if entry.get("pandas_type") == "categorical"
    }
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


def _holds_vectors(kind: pa.DataType) -> bool:
    """Whether it is a list of numbers, or Spark's record around one."""
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_struct(kind):
        return kind.names == ["type", "size", "indices", "values"] and _holds_vectors(kind[3].type)
    items = getattr(kind, "value_type", TEXT)
    return bool(pa.types.is_nested(kind) and pa.types.is_floating(items))


def _unpacked_bytes(column: pa.ChunkedArray) -> int:
    """A column's size in pandas, where one long dictionary value is copied to every row."""
    if pa.types.is_dictionary(column.type):
        lengths = (_lengths(chunk.dictionary)[chunk.indices.drop_null()] for chunk in column.chunks)
        return sum(int(sizes.sum()) for sizes in lengths)
    if column.type in (pa.string_view(), pa.binary_view()):
        return sum(int(_lengths(chunk).sum()) for chunk in column.chunks)
    return int(column.nbytes)


def _lengths(values: pa.Array) -> np.ndarray:
    """The size of each value in bytes."""
    if len(values) and values.type in (pa.string_view(), pa.binary_view()):
        views = np.frombuffer(values.buffers()[1], "<u4")  # Each starts with its value's length.
        return views[4 * values.offset :: 4][: len(values)]
    if re.fullmatch(r"(large_)?(string|binary)|fixed_size_binary.*", str(values.type)):
        return np.asarray(pc.binary_length(values).fill_null(0))
    return np.full(len(values), 8)


def _series(column: pa.ChunkedArray, *, is_category: bool) -> "pd.Series[Any]":
    """The column in a pandas type. Raises an error for what pandas cannot hold or show."""
    column.validate(full=True)
    kind = getattr(column.type, "storage_type", column.type)
    if pa.types.is_nested(kind):
        return to_series(_vectors_as_text(column.cast(kind)))
    if column.type == pa.uuid():
        return pd.Series(column.to_pylist(), dtype="str")
    if not is_category and re.match("dictionary|decimal|[a-z_]*(string|binary)", str(kind)):
        if pa.types.is_dictionary(kind):  # Arrow cannot look values up in Polars' kind of text.
            column = column.cast(pa.dictionary(kind.index_type, TEXT))
        text = column.cast(TEXT)
        return to_series(parse_plain(text) if "decimal" in str(kind) else text)
    if column.type in _PANDAS_SUBSTITUTES:
        column = column.cast(_PANDAS_SUBSTITUTES[column.type], safe=False)
    if pa.types.is_duration(column.type) or getattr(column.type, "tz", None):
        extremes = pc.min_max(column.cast(pa.int64())).as_py().values()
        pa.array(extremes, column.type).to_pylist()  # pandas shows these by way of `datetime`.
    return to_series(column)


def _vectors_as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Short lists of numbers, as a CSV file has them: [0.08, 0.92]."""
    if not _holds_vectors(column.type):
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


def _holds_short_vectors(file: pq.ParquetFile, field: pa.Field) -> bool:
    """Whether a field holds short lists of numbers, from the metadata alone."""
    groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
    leaves = (at for at, leaf in enumerate(file.schema) if leaf.path.startswith(f"{field.name}."))
    counts = (sum(group.column(at).num_values for group in groups) for at in leaves)
    most = LONGEST_LIST * file.metadata.num_rows
    return _holds_vectors(field.type) and all(count <= most for count in counts)


def _dictionary_columns(file: pq.ParquetFile) -> list[int]:
    """The columns that can be read as dictionaries, and so be measured before unpacking.

    Arrow always unpacks delta encodings and fixed-length values, so those are measured here,
    in batches.
    """
    groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
    check_bytes(sum(group.total_byte_size for group in groups))
    for at in range(len(groups)):  # Reading reports damage on which `group.column` would abort.
        with _skipping_unsupported():
            next(file.reader.iter_batches(1, [at]), None)
    packable, size = [], 0
    for at, column in enumerate(file.schema):
        encodings = {name for group in groups for name in group.column(at).encodings}
        if encodings & DELTA_TEXT or column.length > NUMBER_BYTES:
            with _skipping_unsupported():
                for batch in file.reader.iter_batches(BATCH_ROWS, range(len(groups)), [at]):
                    check_bytes(size := size + batch.nbytes)
        else:
            packable.append(at)
    return packable


@contextmanager
def _skipping_unsupported() -> Iterator[None]:
    """Ignore an encoding that Arrow lacks. Only its message tells that from a damaged file."""
    try:
        yield
    except OSError as error:
        if "Not yet implemented" not in str(error):
            raise
