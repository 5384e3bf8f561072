"""A file's bytes: read, unzipped, and checked against size limits before memory is spent."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Literal, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from auditor.text import Note, listed

Source = str | os.PathLike[str] | bytes | IO[bytes]
MAX_BYTES = 2 * 1024**3
MAX_COLUMNS = 5_000
BYTES_PER_CELL = 8

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_WORKBOOK_PART = re.compile(
    r"(?i)(^|[/\\])(workbook\.(xml|bin)|content\.xml|\[content_types\].xml)$"
)
_NOT_A_TABLE = re.compile(
    r"(?i)^[._]|^(readme|licen[cs]e)|\.(md|pdf|html?|docx?|png|jpg|sas7bcat)$"
)


@contextmanager
def as_value_error(advice: str | Callable[[BaseException], str], *kinds: type) -> Iterator[None]:
    """Turn a library's errors of these `kinds` into a `ValueError` that gives `advice`."""
    try:
        yield
    except BaseException as error:
        # A panic in calamine's Rust is no `Exception`, and cannot be imported.
        if not isinstance(error, kinds) and type(error).__name__ != "PanicException":
            raise
        raise ValueError(advice(error) if callable(advice) else advice) from error


def check_bytes(size: int, when: str = " once unpacked") -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"The file is larger than the limit of {MAX_BYTES / 1024**3:g} GB{when}. "
            "Export only the rows and columns that the audit needs."
        )


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that would not fit in memory, which even a small file can describe."""
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {columns:,} columns, more than the limit of {MAX_COLUMNS:,}. "
            "Export only the outcome, the scores and the columns to group by."
        )
    check_bytes(rows * columns * BYTES_PER_CELL, f" once its {rows:,} rows are unpacked")


def read_source(source: Source) -> tuple[bytes, str]:
    """The file's content and its name."""
    if isinstance(source, str | os.PathLike):
        if "://" in os.fspath(source):
            raise ValueError("Web addresses are not fetched. Download the file and give its path.")
        path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's own raises on '~$book.xlsx')
        try:
            if path.is_dir():
                raise ValueError(f"'{path}' is a folder. Give the path of one file in it.")
            with path.open("rb") as opened:
                return read_source(opened)
        except OSError as error:
            advice = "Check the path and its permissions."
            raise ValueError(f"Cannot open '{path}': {error.strerror}. {advice}") from error
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        raise ValueError("Give a path, bytes, or a file opened in binary mode ('rb').")
    if file.seekable():  # An upload that was read once is left at its end.
        check_bytes(file.seek(0, os.SEEK_END), when="")
        file.seek(0)
    check_bytes(len(data := file.read()), when="")
    name = getattr(file, "name", None)
    return data, Path(name).name if isinstance(name, str | os.PathLike) else "data"


class Unpacked(NamedTuple):
    data: bytes
    compression: Literal["zip", "gzip"] | None = None
    catalogue: bytes | None = None  # SAS's value labels


def unpack(data: bytes, notes: list[Note]) -> Unpacked:
    """The one table inside a zip or gzip file.

    Any other file is returned as it is, and so is a workbook, which is a zip file too.
    """
    unpacked = _unzip(data, notes) if data.startswith(ZIP) else Unpacked(data)
    if not unpacked.data.startswith(GZIP):
        return unpacked
    return unpacked._replace(
        data=_gunzip(unpacked.data), compression=unpacked.compression or "gzip"
    )


def _gunzip(data: bytes) -> bytes:
    damaged = "The gzip file is damaged or incomplete. Download or compress it again."
    with (
        as_value_error(damaged, OSError, EOFError, zlib.error),
        gzip.open(io.BytesIO(data)) as file,
    ):
        check_bytes(file.seek(MAX_BYTES + 1))  # Measures it without holding it in memory.
        file.seek(0)
        return file.read()


@as_value_error(
    "The zip file or workbook is damaged or incomplete. Download or save it again.",
    BadZipFile, EOFError, zlib.error, NotImplementedError, UnicodeError, OSError,
)  # fmt: skip
def _unzip(data: bytes, notes: list[Note]) -> Unpacked:
    archive = ZipFile(io.BytesIO(data))
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    if any(_WORKBOOK_PART.search(member.filename) for member in members):
        return Unpacked(data)
    check_bytes(sum(member.file_size for member in members))

    def content(member: ZipInfo) -> bytes:
        # Only these methods stop at the size that the archive declares.
        if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError("The zip file has a password or a rare compression. Unzip it first.")
        with archive.open(member) as file:
            return file.read(member.file_size + 1)

    tables = [
        member for member in members if not _NOT_A_TABLE.search(PurePosixPath(member.filename).name)
    ]
    if len(tables) != 1:
        names = listed(table.filename for table in tables)
        held = f"several files ({names})" if tables else "no table"
        raise ValueError(f"The zip file holds {held}. Unzip it, and choose the file to audit.")
    notes.append(Note.without_counts(f"Read {listed([tables[0].filename])} from the zip file."))
    catalogues = (
        member for member in members if re.search(r"(^|/)[^./]+\.sas7bcat$", member.filename)
    )
    return Unpacked(content(tables[0]), "zip", next(map(content, catalogues), None))
