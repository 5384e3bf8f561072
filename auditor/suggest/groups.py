"""Columns that may say how many people a row stands for: counts, and sampling weights.

The columns that define groups, and the ID whose rows belong together.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.data.people import read_counts
from auditor.core.design import Design, Feature
from auditor.suggest import relations, words
from auditor.suggest.outputs import Output
from auditor.suggest.profile import MAX_LEVELS, MAX_NAMED_LEVELS, Column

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


DEFAULT_BINS = 4
MAX_FEATURES = 6
MOST_IDS = 5


def suggested_feature(values: pd.Series) -> Feature:
    """Numbers with many different values start in bins."""
    name = str(values.name)
    return feature_of(Column(values.to_frame(name), name))


def feature_of(column: Column) -> Feature:
    bins = DEFAULT_BINS if column.wants_bins else None
    return Feature(column=column.name, bins=bins, context=words.is_context(column.name))


class RepeatedId(NamedTuple):
    column: Column
    is_cluster: bool  # or else it may only number kinds of things, such as offences


def cluster_question(name: str) -> str:
    return (
        f"Do rows that share '{name}' belong together, as one person's or one family's do? If so, "
        "set it as the cluster. As it stands, rows are independent."
    )


def repeated_id(columns: Sequence[Column]) -> RepeatedId | None:
    ids = [
        column
        for column in columns
        if column.is_identifier
        and not (column.named(words.DEMOGRAPHIC, words.SETTING) or column.is_bookkeeping)
        # An ID with few values is a category, such as admission_type_id.
        and (column.named(words.PERSON) or column.distinct > min(MAX_NAMED_LEVELS, column.size / 5))
        and column.distinct > min(MAX_LEVELS, column.size / 20)
        and not column.named(words.MODEL_NAME)
    ]
    ids = sorted(ids, key=lambda one: (one.named(words.KIND), not _names_people(one)))[:MOST_IDS]
    # A sample misses rare repeats, so this looks at every row.
    if not (repeated := [one for one in ids if not one.cells.dropna().is_unique]):
        return None
    column, is_alone = repeated[0], repeated == ids
    return RepeatedId(column, not column.named(words.KIND) and (_names_people(column) or is_alone))


def _names_people(column: Column) -> bool:
    return column.named(words.PERSON, words.BARE_ID)


def is_known(column: Column) -> bool:
    """Whether its name or its values say that it is a protected group, or context."""
    return column.is_demographic or column.named(words.SETTING, words.CONTEXT)


def likely_groups(columns: Sequence[Column]) -> list[Column]:
    """By their names and their number of levels, the likeliest first."""

    def rank(column: Column) -> int | None:
        # Groups made from a score or an outcome differ by construction.
        is_derived = column.named(
            words.SCORE, words.PREDICTION, words.OUTCOME, words.TRUTH, words.MARKING
        ) or (column.named(words.EVENT) and column.is_yes_no and not column.named(words.EARLIER))
        is_id = words.IDENTIFIER.fullmatch(column.words)
        if column.is_bookkeeping or is_id or (is_derived and not column.is_demographic):
            return None
        named = column.is_demographic or column.named(words.SETTING)
        most = MAX_NAMED_LEVELS if named else MAX_LEVELS
        has_levels = column.distinct <= min(most, max(2, column.size * (0.9 if named else 0.5)))
        if not (has_levels or column.wants_bins):
            return None
        if column.is_demographic:  # an indicator, such as race_white, holds only part of one
            return 0 if column.named(words.CHIEF) else 2 if column.is_yes_no else 1
        return 3 if named else 6 if column.wants_bins else 5 if len(column.finite) else 4

    ranked = [(place, column) for column in columns if (place := rank(column)) is not None]
    return [column for _, column in sorted(ranked, key=lambda pair: pair[0])]


def source_of(
    column: Column, outcome: Column | None, outputs: Sequence[Output], calls: Sequence[Column]
) -> list[str]:
    """The names of the outcome and the predictions that `column` is made from, if it is."""
    if column.is_demographic:  # however well a model tells the sexes apart, they are groups
        return []
    codes, everyone = column.codes, np.zeros(len(column.codes), int)

    def follows(scores: Array, within: Array) -> bool:
        if column.wants_bins and relations.moves_with(column.numbers, scores, within):
            return True
        return relations.are_bands(codes, scores, within)

    for output in outputs:
        if not column.named(words.SETTING, words.FILE) and follows(output.numbers, everyone):
            return [output.columns[-1].name]
    if outcome is None:
        return []
    truth = outcome.codes
    if relations.is_determined(truth, [codes]):
        return [outcome.name]
    for call in calls:
        if call is not column and relations.is_determined(codes, [truth, call.codes]):
            return [outcome.name, call.name]
    for output in outputs:
        at_half = np.where(np.isnan(output.numbers), -1, output.numbers >= 0.5)
        if relations.is_determined(codes, [truth, at_half]) or follows(output.numbers, truth):
            return [outcome.name, output.columns[-1].name]
    return []
