"""Find the columns that define groups, and tell them from those made from a score or outcome."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.design import Feature
from auditor.suggest import keywords, relations
from auditor.suggest.profile import MAX_LEVELS, MAX_NAMED_LEVELS, ColumnProfile
from auditor.suggest.scores import ModelOutput

DEFAULT_BINS = 4


def suggested_feature(values: pd.Series) -> Feature:
    """First settings for a feature. Numbers with many different values start in bins."""
    name = str(values.name)
    return feature_of(ColumnProfile(values.to_frame(name), name))


def feature_of(column: ColumnProfile) -> Feature:
    """Context can only excuse gaps, so a feature whose name says nothing is not taken for it."""
    return Feature(
        column=column.name,
        bins=DEFAULT_BINS if column.is_continuous else None,
        context=column.named(keywords.CONTEXT) and not column.named(keywords.DEMOGRAPHIC),
    )


def is_known_group(column: ColumnProfile) -> bool:
    """Whether its name or its values say that it is a protected group, or context."""
    return column.is_demographic or column.named(keywords.SETTING, keywords.CONTEXT)


def likely_groups(columns: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    """The columns that could be features, by their names and their levels, the likeliest first."""
    return sorted(filter(_may_be_group, columns), key=_priority)


def _may_be_group(column: ColumnProfile) -> bool:
    if column.is_bookkeeping or keywords.IDENTIFIER.fullmatch(column.words):
        return False
    # Groups made from a score or an outcome differ by construction.
    is_derived = column.named(
        keywords.SCORE, keywords.PREDICTION, keywords.OUTCOME, keywords.TRUTH, keywords.CORRECTNESS
    )
    is_event = (
        column.named(keywords.EVENT) and column.is_yes_no and not column.named(keywords.EARLIER)
    )
    if (is_derived or is_event) and not column.is_demographic:
        return False
    if column.is_demographic or column.named(keywords.SETTING):
        most_levels = min(MAX_NAMED_LEVELS, column.size * 0.9)
    else:
        most_levels = min(MAX_LEVELS, column.size * 0.5)
    return column.distinct <= max(2, most_levels) or column.is_continuous


def _priority(column: ColumnProfile) -> int:
    """Demographics, then settings, then other text, then other numbers."""
    if column.is_demographic:
        if column.named(keywords.MAIN_DEMOGRAPHIC):
            return 0
        return 2 if column.is_yes_no else 1  # an indicator, such as race_white, is only part of one
    if column.named(keywords.SETTING):
        return 3
    if column.is_continuous:
        return 6
    return 5 if len(column.finite) else 4


def source_of(
    column: ColumnProfile,
    outcome: ColumnProfile | None,
    outputs: Sequence[ModelOutput],
    predictions: Sequence[ColumnProfile],
) -> list[str]:
    """The names of the outcome, score or prediction that `column` is computed from, if it is.

    Risk deciles, residuals and cells of the confusion matrix are examples.
    """
    if column.is_demographic:  # however well a model tells the sexes apart, they are groups
        return []
    codes, one_stratum = column.codes, np.zeros(len(column.codes), int)

    def follows(scores: Array, strata: Array) -> bool:
        if column.is_continuous and relations.is_monotonic(column.numbers, scores, strata):
            return True
        return relations.are_bands(codes, scores, strata)

    for output in outputs:
        if not column.named(keywords.SETTING, keywords.FILE) and follows(
            output.numbers, one_stratum
        ):
            return [output.columns[-1].name]
    if outcome is None:
        return []
    truth = outcome.codes
    if relations.is_determined(truth, [codes]):
        return [outcome.name]
    for label in predictions:
        if label is not column and relations.is_determined(codes, [truth, label.codes]):
            return [outcome.name, label.name]
    for output in outputs:
        at_half = np.where(np.isnan(output.numbers), -1, output.numbers >= 0.5)
        if relations.is_determined(codes, [truth, at_half]) or follows(output.numbers, truth):
            return [outcome.name, output.columns[-1].name]
    return []
