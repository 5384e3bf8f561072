"""The validated rows of an audit, as arrays, with everything derived from them remembered."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd
from cachetools import LRUCache

from auditor.arrays import Array, in_threads
from auditor.data.columns import blank_ids, column, read_outcome, refuse_blanks
from auditor.data.grouping import MAX_LEVELS, OVERALL, Grouping, arrange, intersect
from auditor.data.levels import FeatureSpec, by_bins, by_value
from auditor.data.score import Score, ScoreSpec
from auditor.files import to_numbers
from auditor.text import counted

CACHE_BYTES = 600_000_000

Value = TypeVar("Value")


class Ranked(NamedTuple):
    """Rows level by level, and within a level from the highest score down."""

    rows: Array
    starts: Array  # where each level starts, and where the last one ends
    truth: Array
    ends_tie: Array  # whether the next row has another score or level

    def span(self, level: int) -> slice:
        return slice(self.starts[level], self.starts[level + 1])


class Cohort:
    def __init__(self, frame: pd.DataFrame, outcome: str, mapping: Mapping[Any, Any] | None):
        self.frame, self.outcome, self.mapping = frame, outcome, mapping
        self._whole: tuple[Cohort, Array] | None = None
        self._kept: dict[Hashable, Any] = {}
        self._numbers: dict[str, Array] = {}
        self._recent: LRUCache[Hashable, Any] = LRUCache(CACHE_BYTES, _size)
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self.frame)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles leave the caches behind."""
        return Cohort, (self.frame, self.outcome, self.mapping), {"_whole": self._whole}

    def part(self, kept: Array) -> "Cohort":
        """Some of the rows, with the levels and bins of the whole, so that policies carry over."""
        part = Cohort(self.frame[kept], self.outcome, self.mapping)
        part._whole = self, kept
        return part

    def take_over(self, truth: Array, numbers: Mapping[str, Array]) -> None:
        """Use the outcome and the columns that the caller has already read, for these rows."""
        self.truth = truth
        self._numbers.update(numbers)

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute once, and keep the arrays for as long as they fit among the recently used."""
        with self._lock:
            found = self._recent.get(key)
        if found is None and _size(found := compute()) < CACHE_BYTES:
            with self._lock:
                self._recent[key] = found
        return cast(Value, found)

    @cached_property
    def truth(self) -> Array:
        values = column(self.frame, self.outcome)
        truth = read_outcome(values, self.mapping)
        refuse_blanks(values, np.isnan(truth), "a blank outcome", "Fill in or drop those rows.")
        return np.asarray(truth == 1)

    @cached_property
    def overall(self) -> Grouping:
        return Grouping.overall(len(self))

    def numbers(self, name: str) -> Array:
        if self._whole:
            whole, kept = self._whole
            return np.asarray(whole.numbers(name)[kept])
        if name not in self._numbers:
            self._numbers[name] = to_numbers(column(self.frame, name))
        return self._numbers[name]

    def score(self, spec: ScoreSpec) -> Score:
        if spec not in self._kept:
            values = column(self.frame, spec.name)
            numbers = self.numbers(spec.name)
            problem = "a blank or non-finite score"
            refuse_blanks(values, ~np.isfinite(numbers), problem, "Fill in or drop those rows.")
            if self._whole:
                self._whole[0].score(spec)  # a scale is judged on all the rows
            elif spec.percent and 0 < numbers.max() <= 1:
                raise ValueError(
                    f"Score '{spec.name}' is declared as 0-100, but its largest value is "
                    f"{numbers.max():g}: a cell such as 85% is already read as 0.85. Take that "
                    "declaration off, and give thresholds as fractions."
                )
            self._kept[spec] = Score(spec, numbers)
        return cast(Score, self._kept[spec])

    def grouping(self, spec: FeatureSpec, missing: str = "include") -> Grouping:
        if (spec, missing) not in self._kept:
            self._kept[spec, missing] = self._group(spec, missing)
        return cast(Grouping, self._kept[spec, missing])

    def groupings(self, specs: Sequence[FeatureSpec], missing: str) -> list[Grouping]:
        """Only new columns go to the threads, where they may wait behind other visitors' work."""
        new = [spec for spec in specs if not spec.parts and (spec, "include") not in self._kept]
        in_threads(self.grouping, new)
        return [self.grouping(spec, missing) for spec in specs]

    def clusters(self, name: str) -> Array:
        """Each row's cluster, numbered from 0."""

        def number() -> Array:
            values = column(self.frame, name)
            refuse_blanks(
                values, blank_ids(values), "a blank cluster", "Fill in or drop those rows."
            )
            return values.factorize()[0]

        return self.remember(("clusters", name), number)

    def classes(self, grouping: Grouping) -> Array:
        """The number of negatives and of positives in each level."""
        return self.remember(("classes", grouping), lambda: grouping.tally(self.truth, 2))

    def ranked(self, score: Score, grouping: Grouping) -> Ranked:
        def rank() -> Ranked:
            positions, starts = arrange(grouping.codes[score.order], len(grouping))
            rows = score.order[positions]
            values = score.values[rows]
            ends_tie = np.ones(len(rows), bool)
            ends_tie[:-1] = values[:-1] != values[1:]
            ends_tie[starts[starts > 0] - 1] = True
            return Ranked(rows, starts, self.truth[rows], ends_tie)

        return self.remember(("ranked", score, grouping), rank)

    def _group(self, spec: FeatureSpec, missing: str) -> Grouping:
        if missing != "include":
            grouping = self.grouping(spec)
            blank = np.isin(grouping.codes, grouping.blank)
            if missing == "error":
                rows = self.frame.index.to_series(name=spec.name)
                refuse_blanks(rows, blank, "a missing value", "Use missing='include' or 'exclude'.")
            if not blank.any():
                return grouping
            note = (
                f"'{spec.name}' is blank in {counted(blank.sum(), 'row')}, left out of its levels."
            )
            return replace(grouping.keeping(~grouping.is_blank), notes=(*grouping.notes, note))
        if self._whole:
            whole, kept = self._whole
            return replace(whole.grouping(spec), codes=whole.grouping(spec).codes[kept])
        if spec.parts:
            grouping = intersect(spec.name, [self.grouping(part) for part in spec.parts])
            if len(grouping) > MAX_LEVELS:
                raise ValueError(
                    f"Intersection '{spec.name}' has {len(grouping):,} levels, and the limit is "
                    f"{MAX_LEVELS:,}. Pool rare levels, or intersect fewer features."
                )
        elif spec.bins is None:
            grouping = by_value(column(self.frame, spec.name), spec.merge_spellings)
        else:
            grouping = by_bins(column(self.frame, spec.name), spec.bins)
        return replace(grouping.pooling_below(spec.pool_below), name=reported_name(spec.name))


def reported_name(feature: str) -> str:
    return f"{OVERALL} (column)" if feature == OVERALL else str(feature)


def _size(value: object) -> int:
    """The bytes in an array, or in the arrays that a tuple or an object holds."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    parts = value if isinstance(value, tuple | list) else getattr(value, "__dict__", {}).values()
    return 1000 + sum(part.nbytes for part in parts if isinstance(part, np.ndarray))
