"""How much a file may hold, checked before the memory is spent."""

MAX_BYTES = 2 * 1024**3
MAX_COLUMNS = 5_000
BYTES_PER_CELL = 8


def check_bytes(size: int, when: str = "") -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"The file is larger than the limit of {MAX_BYTES / 1024**3:g} GB{when}. "
            "Export only the rows and columns that the audit needs."
        )


def check_columns(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {columns:,} columns, more than the limit of {MAX_COLUMNS:,}. "
            "Export only the outcome, the scores and the columns to group by."
        )


def check_shape(rows: int, columns: int) -> None:
    """For formats in which a small file can describe a huge table."""
    check_columns(columns)
    check_bytes(rows * columns * BYTES_PER_CELL, f" once its {rows:,} rows are unpacked")
