"""Columns that may say how many people a row stands for: counts, and sampling weights."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.data.people import read_counts
from auditor.design import Design
from auditor.proposals import words
from auditor.proposals.profile import Column

ADULT_WEIGHTS = (40, 250)  # where a mean lies, in kilograms or in pounds
ADULT_SPREAD = 0.35  # standard deviation over mean


class Lookalike(NamedTuple):
    column: str
    role: Literal["count", "weight"]
    is_sure: bool = False  # a count, in a table that has a row for each combination

    @property
    def question(self) -> str:
        if self.role == "count":
            return (
                f"Does '{self.column}' count the people in each row? If so, set it as the count "
                "column. As it stands, each row is one person."
            )
        return (
            f"Is '{self.column}' a sampling weight? If so, set it as the weight column. "
            "As it stands, all rows weigh the same, and figures describe only this sample."
        )


def lookalikes(columns: Sequence[Column]) -> list[Lookalike]:
    found = []
    for column in columns:
        if not column.named(words.COUNT, words.TOTAL, words.WEIGHT) or not _are_amounts(column):
            continue
        is_whole = not column.is_fractional
        if is_whole and not column.named(words.WEIGHT) and _is_summary(column, columns):
            found.append(Lookalike(column.name, "count", is_sure=True))
        elif column.named(words.COUNT):
            found.append(Lookalike(column.name, "count" if is_whole else "weight"))
        elif column.named(words.WEIGHT) and column.distinct > 1 and not _is_bodily(column, columns):
            found.append(Lookalike(column.name, "weight"))
    return found


def unanswered(found: Sequence[Lookalike], design: Design) -> list[Lookalike]:
    """Those that have no role, while nothing else has the one that they look like."""
    parts = (design.outcome, *design.scores, *design.features)
    taken = {design.count, design.weight, *(part.column for part in parts if part)}
    return [one for one in found if one.column not in taken and getattr(design, one.role) is None]


def swapped(found: Sequence[Lookalike], design: Design) -> Iterator[str]:
    """The two give the same estimates, and very different intervals."""
    for one in found:
        if one.column == design.count and one.role == "weight":
            yield (
                f"'{one.column}' is named as a weight, but set as the count. If it is a sampling "
                "weight, intervals are far too narrow, and chance will pass for findings."
            )
        elif one.column == design.weight and one.is_sure:
            yield (
                f"'{one.column}' looks like a count of people, but is set as the weight. Each row "
                "is then one person, so intervals are far too wide."
            )


def counts_in(frame: pd.DataFrame, name: str | None) -> Array | None:
    """None also if they are faulty, which the data check will say."""
    try:
        return None if name is None else read_counts(frame[name])
    except ValueError:
        return None


def _are_amounts(column: Column) -> bool:
    return bool(len(column.finite)) and not np.isin(column.finite, (0, 1)).all()


def _is_summary(count: Column, columns: Sequence[Column]) -> bool:
    """No two rows agree in all else, though among so many people some would by chance."""
    others = [one for one in columns if one is not count and one.distinct > 1]
    others = [one for one in others if not one.named(words.WEIGHT)]
    if not others or count.size**2 < 2 * math.prod(one.distinct for one in others):
        return False
    if any(one.distinct == count.size for one in others):
        return False
    return not pd.DataFrame({one.name: one.kinds for one in others}).duplicated().any()


def _is_bodily(column: Column, columns: Sequence[Column]) -> bool:
    if not column.named(words.BARE_WEIGHT):
        return False
    numbers = column.numbers[np.isfinite(column.numbers)]
    mean, (light, heavy) = numbers.mean(), ADULT_WEIGHTS
    is_narrow = column.wants_bins and numbers.std() < ADULT_SPREAD * mean
    return is_narrow and (light <= mean <= heavy or any(one.named(words.BODY) for one in columns))
