"""Conditions on rows: a plan's filters, and the slices that a search finds.

The two are saved with different keys, and a filter includes its upper end, where a slice, like a
bin, does not. Both match rows through `_in_range` and `_in_levels`.
"""

import datetime
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from auditor.arrays import Array
from auditor.core.data.cells import as_numbers
from auditor.core.data.columns import column, is_null_mark
from auditor.core.data.dates import read_dates
from auditor.core.data.grouping import MISSING, Grouping, by_value
from auditor.text import Note, as_text, listed, spelling
from auditor.validation import FrozenModel

Bound = float | datetime.date
BOUNDS = ("at_least", "at_most")
INSIDE, OUTSIDE = "yes", "the rest"  # the levels of a slice that is made a feature


def _in_range(
    cells: Array, at_least: Bound | None, at_most: Bound | None = None, below: Bound | None = None
) -> Array:
    """A mask of the cells that meet every bound that is given. A blank meets none."""
    inside = np.ones(len(cells), bool)
    for end, passes in ((at_least, np.greater_equal), (at_most, np.less_equal), (below, np.less)):
        if end is not None:
            with np.errstate(over="ignore"):  # in float32, 0.7 must equal a cell of 0.7
                inside &= passes(cells, np.array(end, cells.dtype))
    return inside


def _in_levels(grouping: Grouping, levels: Iterable[str], *, exact: bool = False) -> Array:
    """A mask of the rows in any of `levels`: in any spelling, unless `exact`."""
    name_of = str if exact else spelling
    wanted = set(map(name_of, levels))
    is_wanted = np.array([name_of(level) in wanted for level in grouping.levels], bool)
    return np.asarray(is_wanted[grouping.codes])


class Range(FrozenModel):
    """A range of a column's numbers or dates, with both ends included."""

    column: str
    at_least: Bound | None = None
    at_most: Bound | None = None

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if len({type(end) for end in self.ends}) > 1:
            raise ValueError(f"the range of '{self.column}' mixes a number and a date")
        if self.ends != sorted(self.ends):
            low, high = map(as_text, self.ends)
            raise ValueError(f"the range of '{self.column}' starts at {low}, after its end, {high}")
        return self

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Without open ends: saved plans hold digests of this text."""
        return (pair for pair in super().__repr_args__() if pair[1] is not None)

    @property
    def ends(self) -> list[Any]:
        return [end for end in (self.at_least, self.at_most) if end is not None]

    @property
    def _in_words(self) -> str:
        """In words that follow "is"."""
        if len(self.ends) == 2:
            return "from {} to {}".format(*map(as_text, self.ends))
        words = ("at least", "at most") if self._is_numeric else ("on or after", "on or before")
        return f"{words[self.at_least is None]} {as_text(self.ends[0])}"

    @property
    def _is_numeric(self) -> bool:
        return isinstance(self.ends[0], float)

    def covers(self, values: pd.Series) -> Array:
        """A blank is in no range, and a date counts for its whole day."""
        if self._is_numeric and values.dtype.kind == "M":
            raise ValueError(f"'{self.column}' holds dates. Write its range as 2024-12-31.")
        cells = as_numbers(values) if self._is_numeric else read_dates(values).days
        return _in_range(cells, self.at_least, self.at_most)


class Filter(Range):
    """The rows with a value in `keep`, or else those in the range.

    Saved plans hold digests of its repr, so its name and the order of its fields must stay.
    """

    keep: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _has_one_condition(self) -> Self:
        if bool(self.keep) == bool(self.ends):
            raise ValueError("a filter needs either values to `keep`, or `at_least` or `at_most`")
        return self

    @property
    def condition(self) -> str:
        """In words that follow "is"."""
        return listed(self.keep) if self.keep else self._in_words

    def match(self, frame: pd.DataFrame) -> tuple[Array, list[Note]]:
        """A mask of the rows that pass, and a note if the column lacks some values to keep."""
        values = column(frame, self.column)
        if not self.keep:
            return self.covers(values), []
        grouping = by_value(values)
        keep = [MISSING if is_null_mark(value) else value for value in self.keep]
        present, notes = set(map(spelling, grouping.levels)), []
        if absent := [value for value in keep if spelling(value) not in present]:
            message = f"'{self.column}' has no value {listed(absent)}."
            if len(absent) == len(keep):
                raise ValueError(f"{message} Choose from {listed(grouping.levels, most=10)}.")
            notes.append(Note.without_counts(message))
        return _in_levels(grouping, keep), notes


def extent(values: pd.Series) -> tuple[Bound, Bound]:
    """A column's least and greatest number or date, or a ValueError if it holds neither."""
    try:
        cells = as_numbers(values)
    except ValueError:
        cells = read_dates(values).days
    if not (present := cells[np.isfinite(cells)]).size:
        raise ValueError(f"'{values.name}' is blank in every row.")
    low, high = (
        float(str(end)) if cells.dtype.kind == "f" else end.item()
        for end in (present.min(), present.max())
    )
    return low, high


class Condition(FrozenModel):
    """A value among `levels`, a number in a range, or a `blank` among numbers."""

    column: str
    levels: tuple[str, ...] = ()
    at_least: float | None = None
    below: float | None = None
    blank: bool = False
    negated: bool = False  # of levels or a blank: any other value

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        is_range = (self.at_least, self.below) != (None, None)
        if bool(self.levels) + is_range + self.blank != 1 or (is_range and self.negated):
            raise ValueError(
                "a condition needs one of `levels`, a range (`at_least`, `below`) and `blank`"
            )
        return self

    def __str__(self) -> str:
        """In the words that levels and bins have everywhere else."""
        if self.levels or self.blank:
            *others, last = self.levels or [MISSING]
            values = f"{', '.join(others)} or {last}" if others else last
            return f"{self.column} {'≠' if self.negated else '='} {values}"
        low, high = as_text(self.at_least), as_text(self.below)
        if self.at_least is None:
            return f"{self.column} < {high}"
        return (
            f"{self.column} ≥ {low}" if self.below is None else f"{self.column} = {low} to < {high}"
        )

    def rows(self, frame: pd.DataFrame) -> Array:
        """A blank is in no range. Among levels, it is `(Missing)`."""
        values = column(frame, self.column)
        if self.levels:
            grouping = by_value(values)
            exact = set(self.levels) <= set(grouping.levels)  # a later file may spell them anew
            return np.asarray(_in_levels(grouping, self.levels, exact=exact) != self.negated)
        numbers = as_numbers(values)
        if self.blank:
            return np.asarray(np.isnan(numbers) != self.negated)
        return _in_range(numbers, self.at_least, below=self.below)


class Slice(FrozenModel):
    """The rows that meet all of a few conditions."""

    conditions: tuple[Condition, ...] = Field(min_length=1)

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))

    @property
    def name(self) -> str:
        """Of its column as a feature, whose level then reads `(a = 1 and b < 2) = yes`."""
        return f"({self})"

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(condition.column for condition in self.conditions))

    def rows(self, frame: pd.DataFrame) -> Array:
        return np.asarray(np.all([condition.rows(frame) for condition in self.conditions], axis=0))

    def marks(self, frame: pd.DataFrame) -> pd.Series:
        """The column that makes it a feature."""
        levels = pd.Categorical.from_codes(
            (~self.rows(frame)).astype(int), pd.Index([INSIDE, OUTSIDE])
        )
        return pd.Series(levels, frame.index, name=self.name)
