"""The few ways in which a column's many cells are written, so that patterns run once on each."""

import re

import numpy as np
import pyarrow as pa

from auditor.files.octets import Bounds, Octets, rewritten

Forms = set[str]

CELLS = 2**14  # At a time, so that the work stays in the processor's cache.


def forms_of(text: pa.ChunkedArray) -> Forms:
    """The distinct cells, once every digit after a digit is 0: 0.100 stands for 0.125 and 0.199.

    A pattern matches a cell just as it matches its form, if it tells only first digits apart.
    """
    parts = (text[at : at + CELLS] for at in range(0, len(text), CELLS))
    blurred = (rewritten(cells, _blurred) for part in parts for cells in part.chunks)
    return {form for cells in blurred for form in cells.unique().to_pylist() if form is not None}


def first_forms(text: pa.ChunkedArray) -> Forms:
    """Those of the first rows, where most columns that are not numbers show it."""
    return forms_of(text[:100])


def all_match(forms: Forms, pattern: str) -> bool:
    return all(map(re.compile(pattern, re.ASCII).search, forms))


def any_match(forms: Forms, pattern: str) -> bool:
    return any(map(re.compile(pattern, re.ASCII).search, forms))


def _blurred(content: Octets, bounds: Bounds) -> Octets:
    values = content - np.uint8(ord("0"))
    is_digit = values < 10
    goes_on = np.zeros(len(content) + 1, bool)
    np.logical_and(is_digit[:-1], is_digit[1:], out=goes_on[1:-1])
    goes_on[bounds] = False
    values *= goes_on[:-1].view(np.uint8)
    return content - values
