"""Text as arrays of bytes, which are searched and changed in bulk."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Octets = NDArray[np.uint8]
Bounds = NDArray[np.int64]

TEXT = pa.large_string()
BLOCK = 2**18  # Small enough to stay in the processor's cache.


def count(data: memoryview, sought: bytes) -> int:
    """How often a short run of bytes occurs."""
    content, found = np.asarray(data), 0
    places = len(content) - len(sought) + 1
    for start in range(0, places, BLOCK):
        stop = min(start + BLOCK, places)
        matches = (content[start + at : stop + at] == byte for at, byte in enumerate(sought))
        found += int(np.count_nonzero(reduce(np.logical_and, matches)))
    return found


def holds(data: memoryview, pattern: str) -> bool:
    return bool(pc.match_substring_regex(as_cell(data), pattern)[0].as_py())


def past_ascii(data: memoryview) -> memoryview:
    """From the first block that is not plain ASCII, or everything if there is none."""
    content = np.asarray(data)
    starts = (at for at in range(0, len(data), BLOCK) if content[at : at + BLOCK].max() > 127)
    return data[next(starts, 0) :]


def as_cell(data: memoryview) -> pa.LargeStringArray:
    """All of the text as one cell, with no copy."""
    bounds = np.array([0, len(data)], np.int64)
    return pa.LargeStringArray.from_buffers(1, pa.py_buffer(bounds), pa.py_buffer(data))


def unpacked(cells: pa.LargeStringArray) -> tuple[Octets, Bounds]:
    """The cells' bytes end to end; and where each cell starts, and where the last one ends."""
    _, offsets, content = cells.buffers()
    bounds = np.frombuffer(offsets, np.int64)[cells.offset :][: len(cells) + 1]
    octets = np.frombuffer(content or b"", np.uint8)[bounds[0] : bounds[-1]]
    return octets, bounds - bounds[0] if bounds[0] else bounds


def rewritten(
    cells: pa.LargeStringArray, rewrite: Callable[[Octets, Bounds], Octets]
) -> pa.LargeStringArray:
    """Cells of the same lengths, with other bytes."""
    content, bounds = unpacked(cells)
    buffers = pa.py_buffer(bounds), pa.py_buffer(rewrite(content, bounds))
    valid = cells.is_valid().buffers()[1] if cells.null_count else None
    return pa.LargeStringArray.from_buffers(len(cells), *buffers, valid)


def replaced(text: pa.ChunkedArray, old: str, new: str) -> pa.ChunkedArray:
    """One byte for another, as a point for a decimal comma, needs no new bounds."""
    if len((old + new).encode()) != 2:
        return pc.replace_substring(text, old, new)

    def swap(content: Octets, _: Bounds) -> Octets:
        return np.asarray(content ^ (content == ord(old)) * np.uint8(ord(old) ^ ord(new)))

    return pa.chunked_array((rewritten(cells, swap) for cells in text.chunks), TEXT)
