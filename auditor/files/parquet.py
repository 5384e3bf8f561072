"""A Parquet file's columns in their own types, unpacked one at a time to keep memory low."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from auditor.files.arrow import LONGEST_LIST, frame_of, holds_vectors
from auditor.files.source import check_bytes, check_shape, refusing
from auditor.text import Note

BATCH_ROWS = 256
DELTA_TEXT = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
NUMBER_BYTES = 32  # Those of the longest decimal.
DAMAGED = "The Parquet file is damaged, incomplete or encrypted. Download or export it again."


@refusing(DAMAGED, pa.ArrowException, OSError, UnicodeError)
def read_parquet(data: bytes, notes: list[Note]) -> pd.DataFrame:
    file = pq.ParquetFile(pa.BufferReader(data))
    schema = file.schema_arrow
    check_shape(file.metadata.num_rows, len(schema))
    # In nanoseconds, the default, a date such as 9999-12-31 silently wraps around.
    packed = pq.ParquetFile(
        pa.BufferReader(data), read_dictionary=_packable(file), coerce_int96_timestamp_unit="us"
    )

    def read(at: int, is_category: bool) -> pa.ChunkedArray | None:
        field = schema.field(at)
        is_nested = pa.types.is_nested(getattr(field.type, "storage_type", field.type))
        if file.metadata.num_rows and (not is_nested or _holds_short_vectors(file, field)):
            with _unless_unsupported():
                return (file if is_category else packed).reader.read_column(at)
        return None

    return frame_of(schema, read, notes)


def _holds_short_vectors(file: pq.ParquetFile, field: pa.Field) -> bool:
    """Their length is checked before they are unpacked."""
    groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
    leaves = (at for at, leaf in enumerate(file.schema) if leaf.path.startswith(f"{field.name}."))
    counts = (sum(group.column(at).num_values for group in groups) for at in leaves)
    most = LONGEST_LIST * file.metadata.num_rows
    return holds_vectors(field.type) and all(count <= most for count in counts)


def _packable(file: pq.ParquetFile) -> list[int]:
    """The columns that can stay packed until their size is known. The others are measured here.

    One long value can fill a million rows, and Arrow unpacks delta encodings and fixed lengths.
    """
    groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
    check_bytes(sum(group.total_byte_size for group in groups))
    for at in range(len(groups)):  # Reading reports damage on which `group.column` would abort.
        with _unless_unsupported():
            next(file.reader.iter_batches(1, [at]), None)
    packable, size = [], 0
    for at, column in enumerate(file.schema):
        encodings = {name for group in groups for name in group.column(at).encodings}
        if encodings & DELTA_TEXT or column.length > NUMBER_BYTES:
            with _unless_unsupported():
                for batch in file.reader.iter_batches(BATCH_ROWS, range(len(groups)), [at]):
                    check_bytes(size := size + batch.nbytes)
        else:
            packable.append(at)
    return packable


@contextmanager
def _unless_unsupported() -> Iterator[None]:
    """Arrow raises the same error for an encoding that it lacks as for a damaged file."""
    try:
        yield
    except OSError as error:
        if "Not yet implemented" not in str(error):
            raise
