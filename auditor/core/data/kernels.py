"""Compiled passes over integer codes: sums by cell, a counting sort, and crossing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.arrays import Array, bounds_checked

ONE_CELL = np.zeros(1, np.int32)  # in place of each row's cell, where rows are not split


def sums_by_cell(codes: Array, levels: int, cell: Array, cells: int, values: Array | None) -> Array:
    """A levels × cells table of the sums of `values`, or of counts if there are none.

    `cell` has a number for each row, or is `ONE_CELL`. Rows whose code is `levels` are left out.
    """
    totals = np.zeros((levels + 1, cells), int if values is None else float)  # counting is quicker
    _add_up(totals, codes, cell, values)
    return totals[:levels].astype(float, copy=False)


@bounds_checked
def _add_up(totals: Array, codes: Array, cell: Array, values: Array | None) -> None:
    step = int(len(cell) > 1)
    for row in range(len(codes)):
        place = np.uint32(codes[row]), np.uint32(cell[row * step])
        totals[place] += 1 if values is None else values[row]


@bounds_checked
def arrange(codes: Array, groups: int) -> tuple[Array, Array]:
    """A stable counting sort: the positions in order of their code, and where each code starts.

    A code of `groups` or more is left out.
    """
    starts = np.zeros(groups + 2, np.int64)
    for code in codes:
        starts[min(code, groups) + 1] += 1
    starts = np.cumsum(starts)
    positions, free = np.empty(len(codes), np.int32), starts.copy()
    for position in range(len(codes)):
        code = min(codes[position], groups)
        positions[free[code]] = position
        free[code] += 1
    return positions[: starts[groups]], starts[:-1]


def paired(first: Array, firsts: int, second: Array, seconds: int) -> tuple[Array, Array, Array]:
    """Each row's place among the pairs of codes that occur, in order; and those pairs."""
    codes = np.multiply(first, seconds, dtype=np.int32 if firsts * seconds < 2**31 else np.int64)
    codes += second
    if firsts * seconds > len(codes):  # too many to list
        codes, pairs = pd.factorize(codes, sort=True)
    else:
        occurs = sums_by_cell(codes, firsts * seconds, ONE_CELL, 1, None)[:, 0] > 0
        pairs = np.flatnonzero(occurs)
        if not occurs.all():
            codes = (np.cumsum(occurs) - 1).astype(codes.dtype).take(codes)
    return codes, *np.divmod(pairs, seconds)


def combined(parts: Sequence[Array]) -> tuple[Array, Array]:
    """Cross columns of codes, which must not be negative.

    Returns each row's number among the combinations that occur, in sorted order, and a table with a
    row for each combination that holds its code in each part.
    """
    codes, members = np.zeros(len(parts[0]), np.int32), np.zeros((1, 0), np.int64)
    for part in parts:
        base = int(part.max(initial=0)) + 1
        codes, earlier, added = paired(codes, len(members), part, base)
        members = np.column_stack([members[earlier], added])
    return codes, members
