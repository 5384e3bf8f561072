"""Bytes as text, and a word on the encoding unless it is Unicode."""

import re
from codecs import BOM_UTF8
from collections import Counter

import chardet

from auditor.files.source import refusing
from auditor.files.table import EncodingGuess
from auditor.text import Note, listed

# With more code pages to choose from, the detector takes a few Western accents for Chinese.
ENCODINGS = {
    **dict.fromkeys(["ascii", "utf-8", "utf-8-sig"], "UTF-8"),
    **dict.fromkeys(["utf-16", "utf-16-le", "utf-16-be"], "UTF-16"),
    "cp1252": "Windows-1252",
}
NOT_UNICODE = "The text is not Unicode"
SHOWN_BYTES = 2**16


def to_utf8(data: bytes, encoding: str | None, notes: list[Note]) -> tuple[bytes, str]:
    """The text as UTF-8, and the name of its encoding."""
    codec = encoding or chardet.detect(
        data, max_bytes=len(data), include_encodings=ENCODINGS, compat_names=False
    ).get("encoding")
    if not codec:
        raise ValueError(
            "The file is not a table in a format that can be read. Set the encoding, or save it "
            "as CSV (UTF-8), Excel or Parquet."
        )
    name = ENCODINGS.get(codec, codec)
    advice = (
        f"The file starts as {name} text, but is cut short or goes on in another encoding. "
        "Set the encoding, or export it again as CSV (UTF-8)."
    )
    with refusing(advice, UnicodeError):
        if name != "UTF-8" or not data.isascii():  # Two copies of a large file take a while.
            data = data.decode(codec).encode().removeprefix(BOM_UTF8)
    if not encoding and not name.startswith("UTF"):
        notes.append(
            EncodingGuess(
                f"{NOT_UNICODE}, and was taken for {name}: {listed(_commonest_accented(data))}. "
                "If those look wrong, set the encoding."
            )
        )
    return data, name


def _commonest_accented(text: bytes) -> list[str]:
    first = len(text) - len(text.lstrip(bytes(range(128))))
    near = text[max(0, first - 100) : first + SHOWN_BYTES].decode(errors="ignore")
    cells = Counter(cell for cell in re.split(r'[,;|"\t\r\n]', near) if not cell.isascii())
    return [cell for cell, _ in cells.most_common(3)]
