"""The one table inside a gzip or zip file."""

import gzip
import io
import re
import zlib
from pathlib import PurePosixPath
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from auditor.files import source
from auditor.files.source import check_bytes, refusing
from auditor.text import Note, listed

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_WORKBOOK_PART = re.compile(
    r"(?i)(^|[/\\])(workbook\.(xml|bin)|content\.xml|\[content_types\].xml)$"
)
_ASIDE = re.compile(r"(?i)^[._]|^(readme|licen[cs]e)|\.(md|pdf|html?|docx?|png|jpg|sas7bcat)$")


class Unpacked(NamedTuple):
    data: bytes
    packing: str = ""  # words to go before the format's name
    catalogue: bytes | None = None  # SAS's value labels


def unpack(data: bytes, notes: list[Note]) -> Unpacked:
    """Anything else is handed back as it is, and so is a workbook, which is a zip file too."""
    found = _unzip(data, notes) if data.startswith(ZIP) else Unpacked(data)
    if not found.data.startswith(GZIP):
        return found
    return found._replace(data=_gunzip(found.data), packing=found.packing or "gzipped ")


def _gunzip(data: bytes) -> bytes:
    damaged = "The gzip file is damaged or incomplete. Download or compress it again."
    with refusing(damaged, OSError, EOFError, zlib.error), gzip.open(io.BytesIO(data)) as file:
        check_bytes(file.seek(source.MAX_BYTES + 1))  # Measures it without holding it in memory.
        file.seek(0)
        return file.read()


@refusing(
    "The zip file or workbook is damaged or incomplete. Download or save it again.",
    BadZipFile, EOFError, zlib.error, NotImplementedError, UnicodeError, OSError,
)  # fmt: skip
def _unzip(data: bytes, notes: list[Note]) -> Unpacked:
    archive = ZipFile(io.BytesIO(data))
    members = [one for one in archive.infolist() if not one.filename.endswith("/")]
    if any(_WORKBOOK_PART.search(one.filename) for one in members):
        return Unpacked(data)
    check_bytes(sum(one.file_size for one in members))

    def content(member: ZipInfo) -> bytes:
        # Only these methods stop at the size that the archive declares.
        if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError("The zip file has a password or a rare compression. Unzip it first.")
        with archive.open(member) as file:
            return file.read(member.file_size + 1)

    tables = [one for one in members if not _ASIDE.search(PurePosixPath(one.filename).name)]
    if len(tables) != 1:
        held = f"several files ({listed(one.filename for one in tables)})" if tables else "no table"
        raise ValueError(f"The zip file holds {held}. Unzip it, and choose the file to audit.")
    notes.append(Note.without_counts(f"Read {listed([tables[0].filename])} from the zip file."))
    catalogues = (one for one in members if re.search(r"(^|/)[^./]+\.sas7bcat$", one.filename))
    return Unpacked(content(tables[0]), "zipped ", next(map(content, catalogues), None))
