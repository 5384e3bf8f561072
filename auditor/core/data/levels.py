"""Turning a column into levels: by its values, or by bins of its numbers."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from natsort import natsort_keygen
from pydantic import Field, model_validator

from auditor.arrays import Array
from auditor.core.data.cells import check_edges, read_numbers
from auditor.core.data.columns import factorize, is_null_mark
from auditor.core.data.grouping import MAX_LEVELS, MISSING, Grouping
from auditor.core.data.people import People, quantile_places
from auditor.parts import Part
from auditor.text import Note, as_text, distinct, listed, spelling

MAX_LISTED = 5  # values that a note names

_natural = natsort_keygen()


class Division(Part):
    """How to make a `Grouping` from a column. It is also that grouping's cache key."""

    column: str
    bins: int | tuple[float, ...] | None = None
    pool_below: int = Field(default=0, ge=0)
    merge_spellings: bool = True

    @model_validator(mode="after")
    def _bins_are_usable(self) -> Self:
        checked_bins(self.column, self.bins)
        return self


class Crossing(NamedTuple):
    """How to make a `Grouping` from every combination of the levels of others."""

    column: str  # its own name
    parts: tuple["Division | Crossing", ...]


def checked_bins(name: str, bins: int | Sequence[float] | None) -> int | tuple[float, ...] | None:
    """A number of bins, or their edges. Pydantic would take a lone edge of 65.0 for 65 bins."""
    if bins is None:
        return None
    if isinstance(bins, int | Integral):
        if 1 <= int(bins) <= MAX_LEVELS:
            return int(bins)
    else:
        edges = np.asarray(pd.to_numeric(np.ravel(bins), errors="coerce"), float)
        if np.ndim(bins) and edges.size and not np.isnan(edges).any() and all(np.diff(edges) > 0):
            return tuple(edges.tolist())
    raise ValueError(
        f"Feature '{name}' has bins={bins!r}. Give a whole number of bins up to {MAX_LEVELS:,}, "
        "or edges in rising order."
    )


def by_value(
    values: pd.Series, merge_spellings: bool = True, people: People | None = None
) -> Grouping:
    """A level for each value: in declared order for a Categorical, else in natural order."""
    people = people or People(len(values))
    declared = isinstance(values.dtype, pd.CategoricalDtype)
    try:
        codes, uniques = (
            (values.cat.codes, values.cat.categories) if declared else factorize(values)
        )
    except TypeError:
        raise ValueError(f"Column '{values.name}' holds lists. Give each row one value.") from None
    if len(uniques) > MAX_LEVELS:
        raise ValueError(
            f"Column '{values.name}' has {len(uniques):,} different values, and the limit is "
            f"{MAX_LEVELS:,} levels. Put its numbers in bins, or choose another column."
        )
    codes = np.asarray(codes)
    # As a NumPy array, float32 values keep their short spelling.
    texts = list(map(as_text, np.asarray(uniques) if uniques.dtype.kind == "f" else uniques))
    alike: dict[str, list[int]] = defaultdict(list)
    for code, text in enumerate(texts):
        if text and not is_null_mark(text):
            alike[spelling(text) if merge_spellings and not declared else text].append(code)
    groups = list(alike.values())
    if merged := [group for group in groups if len(group) > 1]:
        sizes = np.bincount(codes + 1, people.counts, len(texts) + 1)[1:]
        for group in merged:  # the commonest spelling names the level
            group.sort(key=lambda code: (-sizes[code], texts[code]))
    if not declared:
        groups.sort(key=lambda group: _natural_order(texts[group[0]]))
    level_of = np.full(len(texts) + 1, len(groups), np.int16)
    for level, group in enumerate(groups):
        level_of[group] = level
    notes = []
    if merged:
        examples = [" / ".join(f"'{uniques[code]}'" for code in group) for group in merged]
        names = listed(examples, most=MAX_LISTED, quote=False)
        notes.append(_note(f"In '{values.name}', spellings were merged: {names}.", len(merged)))
    if marks := list(filter(is_null_mark, texts)):
        names = listed(marks, most=MAX_LISTED)
        text = f"In '{values.name}', a database's mark is read as blank: {names}."
        notes.append(_note(text, len(marks)))
    levels = [texts[group[0]] for group in groups]
    return _with_blanks(values, people, levels, level_of.take(codes), tuple(notes))


def _note(text: str, n_values: int) -> Note:
    """A list that is cut short counts the values that it leaves out, and so is not shared."""
    return Note(text) if n_values > MAX_LISTED else Note.without_counts(text)


def by_bins(
    values: pd.Series, bins: int | tuple[float, ...], people: People | None = None
) -> Grouping:
    """Each bin includes its lower edge. Numbers beyond the edges get open-ended bins."""
    try:
        parsed = read_numbers(values)
    except ValueError as error:
        raise ValueError(f"Bins need numbers: take them off a column of text. {error}") from None
    numbers, people = parsed.numbers, people or People(len(values))
    present = numbers[~np.isnan(numbers)]
    if not present.size:
        return _with_blanks(values, people, [], np.zeros(len(numbers), np.int16))
    edges = quantile_edges(numbers, bins, people.mass) if isinstance(bins, int) else bins
    if not isinstance(bins, int):
        check_edges(values.name, parsed, edges)
    cuts = np.array(edges, numbers.dtype)
    codes = np.searchsorted(cuts, numbers, side="right")
    labels = [as_text(edge) for edge in edges]
    inner = [f"{low} to < {high}" for low, high in pairwise(labels)]
    levels = [f"< {labels[0]}", *inner, f"≥ {labels[-1]}"] if edges else ["All values"]
    if len(edges) > 1 and cuts[0] <= present.min() and present.max() == cuts[-1]:
        codes = np.minimum(codes, len(edges) - 1)  # edges that span the data close at the top
        levels[-2] = f"{labels[-2]} to {labels[-1]}"
    codes = np.where(np.isnan(numbers), len(levels), codes)
    grouping = _with_blanks(values, people, levels, codes, parsed.notes)
    is_end = np.isin(np.arange(len(grouping)), [0, len(edges)])
    return grouping.keeping(~is_end | (grouping.sizes > 0))


def quantile_edges(numbers: Array, bins: int, mass: Array | None = None) -> tuple[float, ...]:
    """The roundest edges that split `numbers` at their quantiles. Equal numbers stay together."""
    finite = np.isfinite(numbers)
    ordered = np.sort(numbers[finite])
    if not ordered.size:
        return ()
    if mass is not None:
        mass = mass[finite][np.argsort(numbers[finite])]
    quantiles = ordered[quantile_places(mass, len(ordered), bins)[1:]]
    starts = np.searchsorted(ordered, quantiles)
    # A pile of ties at the very bottom, such as zeros, is a bin of its own.
    starts = np.unique(np.where(starts, starts, np.searchsorted(ordered, ordered[0], "right")))
    return tuple(_roundest(ordered[i - 1], ordered[i]) for i in starts[starts < len(ordered)])


def _roundest(above: np.floating, at_most: np.floating) -> float:
    """The number with the fewest digits in the interval (`above`, `at_most`]."""
    rounded = (float(f"{at_most:.{digits}g}") for digits in range(1, 18))
    return next(edge for edge in rounded if above < type(above)(edge) <= at_most)


def _natural_order(text: str) -> tuple[object, ...]:
    """Numbers and ranges by size, `[0-10)` before `70+`; then words, `ward 2` before `ward 10`."""
    bare = text.casefold().lstrip("[(<>≤≥= ")
    number = re.match(r"-inf\b|[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+$)?", bare)
    return float(number[0]) if number else math.inf, _natural(bare), text


def _with_blanks(
    values: pd.Series, people: People, levels: list[str], codes: Array, notes: tuple[Note, ...] = ()
) -> Grouping:
    """Rows whose code is `len(levels)` get a last level, `(Missing)`."""
    if not (codes == len(levels)).any():
        return Grouping(str(values.name), tuple(levels), codes, notes=notes, people=people)
    missing, *others = distinct([MISSING, *levels])
    return Grouping(
        str(values.name), (*others, missing), codes, (len(levels),), notes, people=people
    )
