"""The passes over all rows that every grouping needs. Compiled, they make no copies on the way."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.arrays import Array, checked


def sums_by_cell(codes: Array, levels: int, cell: Array, cells: int, values: Array | None) -> Array:
    """The sums of `values`, or of 1. `cell` has one number for each row, or one for all."""
    totals = np.zeros((levels + 1, cells), int if values is None else float)  # counting is quicker
    _add_up(totals, codes, cell, values)
    return totals[:levels].astype(float, copy=False)


@checked
def _add_up(totals: Array, codes: Array, cell: Array, values: Array | None) -> None:
    step = int(len(cell) > 1)
    for row in range(len(codes)):
        place = np.uint32(codes[row]), np.uint32(cell[row * step])
        totals[place] += 1 if values is None else values[row]


@checked
def arrange(codes: Array, groups: int) -> tuple[Array, Array]:
    """Positions in order of their code, ties as they came, and where each code starts.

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
    codes = first.astype(np.int32 if firsts * seconds < 2**31 else np.int64) * seconds + second
    if firsts * seconds > len(codes):  # too many to list
        codes, found = pd.factorize(codes, sort=True)
    else:
        occurs = sums_by_cell(codes, firsts * seconds, np.zeros(1, np.int32), 1, None)[:, 0] > 0
        found = np.flatnonzero(occurs)
        codes = (np.cumsum(occurs) - 1).astype(codes.dtype).take(codes)
    return codes, *np.divmod(found, seconds)


def combined(parts: Sequence[Array]) -> tuple[Array, Array]:
    """A number for each combination that occurs in `parts`, and the members of each."""
    codes, members = np.zeros(len(parts[0]), np.int32), np.zeros((1, 0), np.int64)
    for part in parts:
        base = int(part.max(initial=0)) + 1
        codes, earlier, own = paired(codes, len(members), part.astype(np.int32), base)
        members = np.column_stack([members[earlier], own])
    return codes, members
