"""The few ways in which a column's many cells are written, so that patterns run once on each."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.files.octets import TEXT, Bounds, Octets, rewritten

CELLS = 2**14  # At a time, so that the work stays in the processor's cache.


def forms_of(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """The distinct cells, once every digit after a digit is 0: 0.100 stands for 0.125 and 0.199.

    A pattern matches a cell just as it matches its form, if it tells only first digits apart.
    """
    parts = (text[at : at + CELLS] for at in range(0, len(text), CELLS))
    blurred = (rewritten(cells, _blurred) for part in parts for cells in part.chunks)
    found = pa.chunked_array((cells.unique() for cells in blurred), TEXT)
    return pa.chunked_array([found.unique().drop_null()])


def all_match(forms: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(forms, pattern), min_count=0).as_py())


def any_match(forms: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(forms, pattern)).as_py())


def _blurred(content: Octets, bounds: Bounds) -> Octets:
    values = content - np.uint8(ord("0"))
    is_digit = values < 10
    goes_on = np.zeros(len(content) + 1, bool)
    np.logical_and(is_digit[:-1], is_digit[1:], out=goes_on[1:-1])
    goes_on[bounds] = False
    values *= goes_on[:-1].view(np.uint8)
    return content - values
