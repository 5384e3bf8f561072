"""Turn the columns that a model wrote into a plan's `Scorer`, for the class that is positive."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.core.data.outcome import meaning, outcome_values
from auditor.core.design import Cutoff, Scorer
from auditor.suggest import relations, words
from auditor.suggest.outputs import Output, names_class, positive_column, prediction_of
from auditor.suggest.profile import Column
from auditor.text import as_text

MAX_LABELS = 12
MAX_SOURCES = 5  # columns tried as the file or the month on which a score's scale depends
MIXED_SCALES_ALPHA = 1e-6  # the chance that a file's scores are all below 1 on the others' scale


def scorer_of(output: Output, outcome: Column | None, positive: Sequence[str]) -> Scorer:
    """The plan's score for a model's output, as yet without a threshold."""
    column = positive_column(output, outcome, positive)
    scorer = Scorer(column=column.name, percent=output.is_percent)
    if label := output.label:
        flagged = flagged_label(label, outcome, positive)
        return scorer.but(confidence_in=label.name, flagged=flagged)
    is_negative = len(output.columns) == 1 and _is_for_negative_class(column, outcome, positive)
    return scorer.but(lower_is_positive=is_negative)


def _is_for_negative_class(score: Column, outcome: Column | None, positive: Sequence[str]) -> bool:
    """Whether both its name and its values say that it is the negative class's probability."""
    if outcome is None or not (positive and outcome.is_binary and score.is_probability):
        return False
    named = {level for level in outcome.classes if names_class(score, level)}
    is_reversed = relations.ranking(score.numbers, outcome.indicator(positive)).auroc < 0.5
    return bool(named) and named.isdisjoint(map(meaning, positive)) and is_reversed


def flagged_label(
    label: Column, outcome: Column | None, positive: Sequence[str]
) -> tuple[str, ...]:
    """The label that goes with a positive outcome, where the two are not written alike."""
    if outcome is None or not positive or label.classes.keys() <= outcome.classes.keys():
        return ()
    codes = np.where(label.codes < 0, np.nan, label.codes)
    agreement = relations.ranking(codes, outcome.indicator(positive))
    return (list(label.classes.values())[agreement.auroc >= 0.5],)


def with_model_threshold(scorer: Scorer, output: Output, columns: Sequence[Column]) -> Scorer:
    """Add the threshold that reproduces, on every row, the model's prediction among `columns`."""
    prediction = prediction_of(output, columns)
    if prediction is None:
        return scorer
    score = output.column(scorer.column).unsampled()
    if output.label:
        half = 50.0 if scorer.percent else 0.5
        return scorer.but(threshold=Cutoff(value=half)) if score.finite[0] >= half else scorer
    if (cut := relations.cut_of(score.numbers, prediction.unsampled().codes)) is None:
        return scorer
    return scorer.but(threshold=Cutoff(value=cut.threshold(flags_lower=scorer.lower_is_positive)))


def decision_scorer(column: Column, outcome: Column | None, positive: Sequence[str]) -> Scorer:
    """The plan's score for a column of labels. A predicted label flags the positive class."""
    scorer = suggested_score(column.cells)
    is_label = outcome is not None and column.classes.keys() <= outcome.classes.keys()
    if is_label and not (scorer.decision or scorer.order or column.is_yes_no):
        scorer = scorer.but(decision=True)  # classes numbered 1 and 2
    if is_label and positive and set(map(meaning, positive)) != {1}:
        return Scorer(column=column.name, decision=True, flagged=tuple(positive))
    return scorer


def suggested_score(values: pd.Series) -> Scorer:
    """First settings for a score. Words such as Low and High are ordered; others are a decision."""
    name, labels = str(values.name), text_labels(values)
    if labels and set(words.GRADES).issuperset(labels):
        order = tuple(labels[grade] for grade in words.GRADES if grade in labels)
        return Scorer(column=name, order=order)
    return Scorer(column=name, decision=bool(labels))


def text_labels(values: pd.Series) -> dict[str, str]:
    """A column's labels by their plain spelling, if it holds a few words and no numbers."""
    if values.dtype != bool and pd.api.types.is_numeric_dtype(values):
        return {}
    distinct = pd.Series(values.astype("str").dropna().unique()[: MAX_LABELS + 1])
    labels = {text: as_text(value) for value, text in outcome_values(distinct).items()}
    is_few = len(labels) > 1 and len(distinct) <= MAX_LABELS
    return labels if is_few and not Column(distinct.to_frame("_"), "_").finite.size else {}


class MixedScales(NamedTuple):
    """A score that is a fraction in some files or months, and points or a percentage in others."""

    score: str
    source: str  # the column that names the file or the month
    as_fractions: Sequence[object]  # its values where the score runs from 0 to 1
    as_points: Sequence[object]
    highest: float


def find_mixed_scales(score: Column, columns: Sequence[Column]) -> MixedScales | None:
    if len(score.finite) <= 2:
        return None
    sources = [column for column in columns if column.named(words.FILE)]
    sources += [column for column in columns if column.named(words.TIME, words.VARIANT)]
    sources = [column for column in sources if column.classes]
    # A sample may miss a small file.
    if not sources or not ((numbers := score.unsampled().numbers) > 1).any():
        return None
    for source in sources[:MAX_SOURCES]:
        parts = pd.Series(numbers).groupby(source.cells.array, observed=True, sort=False)
        is_points = parts.max() > 1
        share_above_1 = (numbers > 1).sum() / (parts.count()[is_points].sum() + 1)
        log_chance = parts.count() * np.log1p(-min(share_above_1, 0.99))
        is_fractions = (
            ~is_points
            & (parts.min() >= 0)
            & (parts.nunique() > 2)
            & (log_chance < math.log(MIXED_SCALES_ALPHA))
        )
        if is_fractions.any() and is_points.any():
            return MixedScales(
                score.name,
                source.name,
                list(is_fractions.index[is_fractions]),
                list(is_points.index[is_points]),
                parts.max().max(),
            )
    return None
