"""A division of the rows into named levels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from auditor.arrays import Array
from auditor.constants import MIN_BENCHMARK_SHARE
from auditor.core.cache import Unique
from auditor.core.data.kernels import ONE_CELL, combined, sums_by_cell
from auditor.core.data.people import People, kish, product
from auditor.text import CROSS, Note, as_text, counted, distinct, listed, spelling

OVERALL = "overall"
MISSING = "(Missing)"
POOLED = "(Other)"
MAX_LEVELS = 20_000
# Names of levels that say only that the value was not given.
UNSTATED = re.compile(
    r"\(?missing\)?|\?+|unk|n/a|(other ?(/|or) ?)?unknown\b.*|undisclosed|unspecified|unreported"
    r"|(patient )?(declined?|refused)\b.*|(prefer|choose|chose)(red|s)? not\b.*"
    r"|no (answer|response)|(i )?(do not|don.t) (wish|want)\b.*|opt(ed)?[ -]out"
    r"|(information )?not (stated|specified|reported|disclosed|provided|known|recorded|given)\b.*"
)


@dataclass(frozen=True, eq=False)
class Grouping(Unique):
    """Rows divided into named levels. A row's code is its level, or `len(levels)` if left out."""

    name: str
    levels: tuple[str, ...]
    codes: Array
    blank: tuple[int, ...] = ()  # the levels that stand for blank values
    notes: tuple[Note, ...] = ()  # what was merged or pooled
    parents: dict[str, Array] = field(default_factory=dict)  # an intersection's parts, by level
    people: People = field(kw_only=True)

    def __post_init__(self) -> None:
        # Short codes sort in linear time.
        dtype = np.int16 if len(self.levels) < np.iinfo(np.int16).max else np.int32
        object.__setattr__(self, "codes", self.codes.astype(dtype, copy=False))

    def __len__(self) -> int:
        return len(self.levels)

    @classmethod
    def overall(cls, people: People) -> Self:
        return cls(OVERALL, ("Overall",), np.zeros(people.rows, np.int16), people=people)

    @cached_property
    def sizes(self) -> Array:
        """The number of people in each level, whatever their sampling weights."""
        return self._by_level(self.people.counts).astype(int)

    @cached_property
    def masses(self) -> Array:
        """The sum of the sampling weights in each level: its size, if there are none."""
        return self._by_level(self.people.mass) if self.people.is_weighted else self.sizes

    @cached_property
    def effective_sizes(self) -> Array:
        """Kish's effective sample size of each level."""
        if not self.people.is_weighted:
            return self.sizes
        return kish(self.masses, self._by_level(self.people.squares))

    def find(self, level: object) -> int:
        """A level's number, from its value or its text."""
        for name_of in (as_text, spelling):
            if name_of(level) in (names := [name_of(name) for name in self.levels]):
                return names.index(name_of(level))
        raise ValueError(
            f"'{self.name}' has no level '{level}'. Choose from {listed(self.levels, most=15)}."
        )

    def find_all(self, levels: Sequence[object] | None) -> list[int]:
        return list(range(len(self)) if levels is None else map(self.find, levels))

    def cell_codes(self, cell: Array, cells: int) -> Array:
        """Split each level into `cells` parts, numbered level by level."""
        return np.asarray(self.codes.astype(np.int32) * cells + cell)

    def tally(self, cell: Array, cells: int, values: Array | None = None) -> Array:
        """By level and cell, the weighted sums of `values`, or else of 1."""
        return self._by_cell(cell, cells, product(self.people.mass, values))

    def count(self, cell: Array, cells: int) -> Array:
        """By level and cell, the number of people, whatever their sampling weights."""
        return self._by_cell(cell, cells, self.people.counts)

    def squares(self, cell: Array, cells: int, values: Array | None = None) -> Array:
        """As `tally`, with each person's weight squared."""
        return self._by_cell(cell, cells, product(self.people.squares, values))

    def sums(self, values: Array) -> Array:
        """The weighted sum of `values` in each level."""
        return self.tally(ONE_CELL, 1, values)[:, 0]

    def sums_by_squared_weight(self, values: Array | None = None) -> Array:
        return self.squares(ONE_CELL, 1, values)[:, 0]

    def _by_level(self, values: Array | None) -> Array:
        return self._by_cell(ONE_CELL, 1, values)[:, 0]

    def _by_cell(self, cell: Array, cells: int, values: Array | None) -> Array:
        values = None if values is None else np.asarray(values, float)
        return sums_by_cell(self.codes, len(self), np.asarray(cell, np.int32), cells, values)

    def maxima(self, values: Array) -> Array:
        greatest = np.full(len(self) + 1, -np.inf)
        np.maximum.at(greatest, self.codes, values)
        return greatest[:-1]

    @property
    def is_blank(self) -> Array:
        return np.isin(np.arange(len(self)), self.blank)

    @cached_property
    def is_unstated(self) -> Array:
        """The levels that name no group: blank, unknown or declined, in any of their parts."""
        parts = self.parents.values() or [self.levels]
        says_nothing = cache(_is_unstated)  # an intersection repeats its parts' names
        named = [list(map(says_nothing, part)) for part in parts]
        return np.asarray(self.is_blank | np.any(named, axis=0))

    @property
    def can_be_benchmark(self) -> Array:
        """The levels that others may be held against: neither tiny nor unstated, if any are."""
        stated = self.masses * ~self.is_unstated
        fit = (stated > 0) & (stated / (stated.sum() or 1) >= MIN_BENCHMARK_SHARE)
        return np.asarray(next((mask for mask in (fit, stated > 0) if mask.any()), self.sizes > 0))

    def keeping(self, kept: Array) -> Self:
        """Only the `kept` levels. The rows of the others are left out."""
        if kept.all():
            return self
        return self._regrouped(np.flatnonzero(kept), np.zeros(len(self), bool))

    def pooling(self, rare: Array) -> Self:
        """The `rare` levels joined into one, which comes last but for the blanks."""
        named, blank = (np.flatnonzero(~rare & (self.is_blank == flag)) for flag in (False, True))
        return self._regrouped(np.concatenate([named, [-1], blank]), rare)

    def pooling_below(self, min_rows: int) -> Self:
        """Pool the levels with fewer people than `min_rows`, if there are at least two."""
        if not min_rows or (rare := (self.sizes < min_rows) & ~self.is_blank).sum() < 2:
            return self
        note = Note(
            f"In '{self.name}', {counted(rare.sum(), 'level')} with fewer than {min_rows:,} "
            f"{self.people.noun} are pooled as {POOLED}: "
            f"{listed(np.array(self.levels, object)[rare])}.",
            shared=f"In '{self.name}', rare levels are pooled as {POOLED}.",
        )
        return replace(self.pooling(rare), notes=(*self.notes, note))

    def _regrouped(self, sources: Array, pooled: Array) -> Self:
        """`sources` lists the old level behind each new one, with -1 for the `pooled` ones."""
        target = np.full(len(self) + 1, len(sources))
        target[sources[sources >= 0]] = np.flatnonzero(sources >= 0)
        target[np.flatnonzero(pooled)] = np.argmin(sources) if pooled.any() else 0
        return replace(
            self,
            levels=distinct(np.array([*self.levels, POOLED], object)[sources]),
            codes=target[self.codes],
            blank=tuple(np.flatnonzero(np.isin(sources, self.blank))),
            parents={name: np.append(of, POOLED)[sources] for name, of in self.parents.items()},
        )


def _is_unstated(level: str) -> bool:
    return bool(UNSTATED.fullmatch(spelling(level)))


def intersect(name: str, parts: Sequence[Grouping]) -> Grouping:
    """The combinations of levels that occur. They are told apart by code, never by their text."""
    codes, members = combined([part.codes for part in parts])
    whole = np.asarray((members < [len(part) for part in parts]).all(axis=1))
    texts = [np.array([*part.levels, ""], object)[members[:, i]] for i, part in enumerate(parts)]
    blank = np.any([np.isin(members[:, i], part.blank) for i, part in enumerate(parts)], axis=0)
    return Grouping(
        name,
        distinct(CROSS.join(combination) for combination in zip(*texts, strict=True)),
        codes,
        tuple(np.flatnonzero(blank)),
        parents={part.name: text for part, text in zip(parts, texts, strict=True)},
        people=parts[0].people,
    ).keeping(whole)
