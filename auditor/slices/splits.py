"""The ways in which one condition can split a column, on short codes that a search can count."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.cache import cached
from auditor.core.data.cells import as_numbers
from auditor.core.data.cohort import Cohort
from auditor.core.data.columns import SAMPLE_ROWS, column
from auditor.core.data.conditions import Condition
from auditor.core.data.levels import by_value, quantile_edges

# So many bins of a column of numbers, or of the commonest levels of another, are searched.
PARTS = 32
CODES = PARTS + 1  # the last is for blank numbers, or for all rarer levels
# Levels in order are also split into lower and higher, if few enough to be listed in a sentence.
MAX_ORDERED = 12
NUMBERED = re.compile(r"[\[(<>≤≥= ]*[+-]?\.?\d")


@dataclass(frozen=True, eq=False)
class Splits:
    """A code stands for one of `levels` or, if there are none, for a bin between `edges`."""

    column: str
    codes: Array  # by row
    choices: Array  # for each condition, which codes meet it
    levels: tuple[str, ...] = ()
    edges: tuple[float, ...] = ()

    def condition(self, met: Array) -> Condition:
        """What the codes of a choice, or those common to several, have that no others do."""
        if self.levels:
            named = met[: len(self.levels)]
            has_rarer = (self.codes == PARTS).any()
            negated = bool(met[-1] if has_rarer else named.sum() > 2 * (~named).sum())
            levels = tuple(np.array(self.levels, object)[named != negated])
            return Condition.exactly(column=self.column, levels=levels, negated=negated)
        bins = np.flatnonzero(met[: len(self.edges) + 1])
        if len(bins) in (0, len(self.edges) + 1):
            return Condition.exactly(column=self.column, blank=True, negated=not met[-1])
        ends = [None, *self.edges, None]
        return Condition.exactly(
            column=self.column, at_least=ends[bins[0]], below=ends[bins[-1] + 1]
        )


@cached
def splits_of(cohort: Cohort, name: str, in_ranges: bool) -> Splits:
    values = column(cohort.frame, name)
    return _of_numbers(values, name) if in_ranges else _of_levels(cohort, values, name)


def _of_numbers(values: pd.Series, name: str) -> Splits:
    numbers, every = as_numbers(values), np.arange(CODES)
    sample = np.random.default_rng(0).choice(numbers, SAMPLE_ROWS, shuffle=False)
    edges = _rounded(quantile_edges(numbers if len(numbers) < SAMPLE_ROWS else sample, PARTS))
    codes = np.zeros(len(numbers), np.uint8)
    for edge in np.array(edges, numbers.dtype):  # for so few edges, quicker than bisection
        codes += numbers >= edge
    is_blank, below = np.isnan(numbers), every <= np.arange(len(edges))[:, None]
    codes[is_blank] = PARTS
    blanks = [every == PARTS, every != PARTS] if is_blank.any() else []
    return Splits(name, codes, np.vstack([below, ~below & (every < PARTS), *blanks]), edges=edges)


def _of_levels(cohort: Cohort, values: pd.Series, name: str) -> Splits:
    grouping = by_value(values, people=cohort.people)
    kept = np.sort(np.argsort(-grouping.sizes, kind="stable")[:PARTS])
    kept = kept[grouping.sizes[kept] > 0]
    code_of = np.full(len(grouping), PARTS, np.uint8)
    code_of[kept] = np.arange(len(kept))
    levels, each = tuple(grouping.levels[one] for one in kept), np.eye(len(kept), CODES, dtype=bool)
    named = int((~grouping.is_blank[kept]).sum())
    is_declared = isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered
    choices = [each, ~each] if len(kept) > 2 else [each]
    if named <= MAX_ORDERED and (is_declared or all(map(NUMBERED.match, levels[:named]))):
        lower = np.logical_or.accumulate(each[:named])
        choices += [lower[1:-1], (lower[-1:] & ~lower)[:-2]]
    return Splits(name, code_of[grouping.codes], np.vstack(choices), levels)


def _rounded(edges: Sequence[float]) -> tuple[float, ...]:
    """The roundest number near each edge, since a reader must be able to say it."""
    if len(edges) < 2:
        return tuple(edges)
    gaps = np.diff(edges)
    room = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1])) / 2
    room[0] = min(room[0], abs(edges[0]) / 2)  # it may set a pile of zeros apart

    def near(edge: float, slack: float) -> float:
        if not 0 < slack < math.inf:
            return edge
        digits = -math.floor(math.log10(slack))
        steps = ((places, parts) for places in range(digits - 2, digits + 1) for parts in (1, 2))
        rounded = (round(edge * parts, places) / parts for places, parts in steps)
        return next((one + 0.0 for one in rounded if abs(one - edge) < slack), edge)

    return tuple(map(near, edges, room.tolist()))
