"""Find a model's scores, class probabilities and predicted labels, and make a `Scorer` of them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.data.outcome import meaning, outcome_values
from auditor.core.design import Cutoff, Scorer
from auditor.suggest import keywords, relations
from auditor.suggest.profile import ColumnProfile
from auditor.suggest.relations import CLEAR_Z, FAINT_Z, Cut
from auditor.text import as_text, spelling

MAX_CANDIDATES = 12
MIN_AUROC_GAIN = 0.1  # when a confidence is turned into a risk
WEAK_AUROC = 0.65
MAX_LABELS = 12
MAX_SOURCES = 5  # columns tried as the file or the month on which a score's scale depends
MIXED_SCALES_ALPHA = 1e-6  # the chance that a file's scores are all below 1 on the others' scale
CLASS_SPELLINGS = {0: "0|no|false|neg|negative", 1: "1|yes|true|pos|positive"}


class ScoreEvidence(IntEnum):
    """How strongly a column's name and range say that it is a score, the weakest first."""

    NONE = 0
    FRACTIONAL = 1  # as any measurement may be
    NAMED = 2
    PROBABILITY = 3  # fractions from 0 to 1
    CLASS_PROBABILITIES = 4  # several of those, which sum to 1
    UNAMBIGUOUS = 5  # named just "score" or "logit", or a prediction was cut from it
    NAMED_PROBABILITY = 6


@dataclass(frozen=True, eq=False)
class ModelOutput:
    """One model's scores."""

    columns: tuple[ColumnProfile, ...]  # one, or one for each class
    label: ColumnProfile | None = None  # the predicted class, if the score is the confidence in it
    evidence: ScoreEvidence = ScoreEvidence.FRACTIONAL

    @property
    def is_percent(self) -> bool:
        first = self.columns[0]
        is_share = len(self.columns) > 1 or self.label or first.named(keywords.PERCENTAGE)
        return bool(is_share) and first.is_percentage

    @cached_property
    def numbers(self) -> Array:
        """One number for each sampled row, which ranks it towards one class or the other."""
        if self.label is None:
            return self.columns[-1].numbers
        return relations.confidence_as_risk(_as_fractions(self.columns[0]), self.label.codes)

    def cut(self, column: ColumnProfile) -> Cut | None:
        """Where the scores separate a column's two values, if they do."""
        return relations.cut_of(self.numbers, column.codes) if column.is_binary else None

    def column(self, name: str) -> ColumnProfile:
        return next(column for column in self.columns if column.name == name)


def find_outputs(columns: Sequence[ColumnProfile]) -> list[ModelOutput]:
    """The models among the columns: all that tie for the strongest evidence."""
    binary = [column for column in columns if column.is_binary and not column.is_demographic]
    evidence = _evidence_by_column(columns, binary)
    candidates = [column for column in columns if column in evidence]
    candidates = sorted(candidates, key=lambda column: -evidence[column])[:MAX_CANDIDATES]
    models = []
    for classes in _by_model(candidates):
        strength = max(evidence[column] for column in classes)
        if len(classes) > 1 and strength == ScoreEvidence.PROBABILITY:
            strength = ScoreEvidence.CLASS_PROBABILITIES
        models.append(ModelOutput(classes, evidence=strength))
    strongest = max((model.evidence for model in models), default=ScoreEvidence.NONE)
    best = [model for model in models if model.evidence == strongest]
    outputs = []
    for model in best:
        if not any(_duplicates(model, other) for other in best):
            label = confidence_label(model.columns[0], binary) if len(model.columns) == 1 else None
            outputs.append(ModelOutput(model.columns, label, strongest))
    return outputs


def _evidence_by_column(
    columns: Sequence[ColumnProfile], binary: Sequence[ColumnProfile]
) -> dict[ColumnProfile, ScoreEvidence]:
    """`score_evidence`, raised for any column from which a prediction was cut."""
    evidence = {column: strength for column in columns if (strength := score_evidence(column))}
    names = [keywords.PREDICTION]
    # Beside a named score, a label that is cut from another column is a real outcome.
    if max(evidence.values(), default=ScoreEvidence.NONE) < ScoreEvidence.NAMED:
        names.append(keywords.OUTCOME)
    predictions = [label for label in binary if label.named(*names) and may_be_prediction(label)]
    points = [column for column in columns if column not in evidence and _may_be_points(column)]
    weak = [column for column in evidence if evidence[column] < ScoreEvidence.PROBABILITY]
    for column in [*points, *weak][:MAX_CANDIDATES]:
        if any(map(ModelOutput((column,)).cut, predictions[:MAX_CANDIDATES])):
            evidence[column] = ScoreEvidence.UNAMBIGUOUS
    return evidence


def score_evidence(column: ColumnProfile) -> ScoreEvidence:
    """From the column's own name and range."""
    if (
        len(column.finite) < 2
        or column.is_binary
        or column.named(keywords.BY_PRODUCT, keywords.COUNT)
    ):
        return ScoreEvidence.NONE
    if column.is_identifier or (column.is_bookkeeping and not column.named(keywords.SCORE)):
        return ScoreEvidence.NONE
    is_named = column.named(keywords.SCORE, keywords.PREDICTION, keywords.MODEL)
    if not is_named and column.named(keywords.DEMOGRAPHIC, keywords.SETTING):
        return ScoreEvidence.NONE
    if column.is_probability or (is_named and column.named(keywords.PERCENTAGE)):
        return ScoreEvidence.NAMED_PROBABILITY if is_named else ScoreEvidence.PROBABILITY
    if column.named(keywords.MODEL_NAME) and not (
        column.is_continuous or column.named(keywords.SCORE)
    ):
        return ScoreEvidence.NONE
    if column.named(keywords.ONLY_SCORE):
        return ScoreEvidence.UNAMBIGUOUS
    if is_named:
        return ScoreEvidence.NAMED
    return ScoreEvidence.FRACTIONAL if column.is_fractional else ScoreEvidence.NONE


def _may_be_points(column: ColumnProfile) -> bool:
    is_other = column.named(
        keywords.DEMOGRAPHIC, keywords.SETTING, keywords.TIME, keywords.BY_PRODUCT
    )
    return column.is_continuous and not (is_other or column.is_bookkeeping)


def _duplicates(output: ModelOutput, other: ModelOutput) -> bool:
    """Whether `output` only says again what `other` says, as SAS's summary columns do."""
    if output is other or len(output.columns) > 1:
        return False
    numbers = output.numbers
    if any(np.array_equal(numbers, column.numbers, equal_nan=True) for column in other.columns):
        return len(other.columns) > 1 or other.columns[0].name < output.columns[0].name
    return other.columns[-1].is_probability and relations.is_confidence_of(numbers, other.numbers)


def output_of(score: ColumnProfile, columns: Sequence[ColumnProfile]) -> ModelOutput:
    """`score`, with any columns that hold the other classes' probabilities."""
    if not score.may_be_share:
        return ModelOutput((score,))
    candidates = [
        column
        for column in _neighbours(score, columns)
        if column is score or score_evidence(column) > ScoreEvidence.FRACTIONAL
    ]
    return ModelOutput(_model_with(score, candidates))


def find_group_probabilities(columns: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    """Columns that sum to 1 and are named after groups of people, as a proxy for race is."""
    named = [column for column in columns if column.named(keywords.GROUP_NAME)][:MAX_CANDIDATES]
    shares = [column for column in columns if column.may_be_share]
    probabilities: list[ColumnProfile] = []
    for column in named:
        if column.may_be_share and column not in probabilities:
            classes = _model_with(column, _neighbours(column, shares))
            if len({tuple(keywords.GROUP_NAME.findall(part.words)) for part in classes}) > 1:
                probabilities += classes
    return probabilities


def _neighbours(column: ColumnProfile, columns: Sequence[ColumnProfile]) -> Sequence[ColumnProfile]:
    place = columns.index(column)
    return columns[max(place - MAX_CANDIDATES, 0) : place + MAX_CANDIDATES]


def _model_with(
    column: ColumnProfile, columns: Sequence[ColumnProfile]
) -> tuple[ColumnProfile, ...]:
    return next(classes for classes in _by_model(columns) if column in classes)


def _by_model(columns: Sequence[ColumnProfile]) -> Iterator[tuple[ColumnProfile, ...]]:
    """The columns one by one, but those that sum to 1 together."""
    shares = [column for column in columns if column.may_be_share]
    # Classes stand side by side. Trying such runs first keeps apart two models that agree.
    spans = combinations(range(len(shares) + 1), 2)
    runs = sorted((shares[start:stop] for start, stop in spans if stop - start > 1), key=len)
    taken: set[ColumnProfile] = set()
    models = {}
    for classes in (*runs, *combinations(shares, 2)):
        if taken.isdisjoint(classes) and relations.sum_to_whole([part.numbers for part in classes]):
            taken.update(classes)
            models[classes[0]] = tuple(classes)
    for column in columns:
        if column in models:
            yield models[column]
        elif column not in taken:
            yield (column,)


def may_be_prediction(column: ColumnProfile) -> bool:
    """Not the outcome, which a perfect model separates too, nor a group, as an unfair one does."""
    if column.named(keywords.PREDICTION, keywords.SCORE):
        return True
    is_other = column.named(keywords.TRUTH, keywords.SETTING, keywords.FOLDS, keywords.FILE)
    return not (is_other or column.is_demographic)


def prediction_of(output: ModelOutput, columns: Sequence[ColumnProfile]) -> ColumnProfile | None:
    """The column that is the output at some threshold. One named as a prediction comes first."""
    if output.label:
        return output.label
    labels = [
        column
        for column in columns
        if column.is_binary and may_be_prediction(column) and output.cut(column)
    ]
    return max(labels, key=lambda label: label.named(keywords.PREDICTION), default=None)


def confidence_label(score: ColumnProfile, binary: Sequence[ColumnProfile]) -> ColumnProfile | None:
    """The predicted label, if `score` is the confidence in it, as PyCaret and Weka write it."""
    if not score.may_be_share:
        return None
    shares = _as_fractions(score)
    binary = [
        column
        for column in binary
        if not (column.is_bookkeeping or column.named(keywords.CORRECTNESS))
    ]
    labels = list(filter(may_be_prediction, binary))
    if any(relations.cut_of(shares, label.codes) for label in labels):
        return None
    labels = [
        label
        for label in labels
        if relations.may_be_confidence(shares, label.codes)
        and _is_confidence_in(score, label, [other for other in binary if other is not label])
    ]
    # The values cannot tell the label from the outcome. Failing names, it stands beside the score.
    return max(
        reversed(labels),
        key=lambda label: (
            label.named(keywords.PREDICTION, keywords.MODEL),
            not label.named(keywords.EVENT),
            label.named(keywords.LABEL),
            -abs(label.position - score.position),
        ),
        default=None,
    )


def _is_confidence_in(
    score: ColumnProfile, label: ColumnProfile, outcomes: Sequence[ColumnProfile]
) -> bool:
    """By their names, or because reading it so ranks one of the possible `outcomes` better."""
    is_share = score.is_probability or score.named(keywords.CONFIDENCE)
    if is_share and label.named(keywords.PREDICTION):
        return True
    is_named = is_share and label.named(keywords.LABEL)
    shares = _as_fractions(score)
    risks = relations.confidence_as_risk(shares, label.codes)
    of_label = relations.ranking(shares, label.codes).either_way()
    for outcome in outcomes:
        before = relations.ranking(shares, outcome.codes).either_way()
        after = relations.ranking(risks, outcome.codes).either_way()
        if after.z >= CLEAR_Z and after.auroc > before.auroc + MIN_AUROC_GAIN:
            return True
        is_better = after.auroc > max(before.auroc, of_label.auroc, WEAK_AUROC)
        if is_named and after.z >= FAINT_Z and is_better:
            return True
    has_outcome = any(outcome.named(keywords.TRUTH, keywords.OUTCOME) for outcome in outcomes)
    return is_named and not has_outcome and of_label.auroc < WEAK_AUROC


def _as_fractions(score: ColumnProfile) -> Array:
    return score.numbers if score.is_probability else score.numbers / 100


def positive_column(
    output: ModelOutput, outcome: ColumnProfile | None, positive: Sequence[str]
) -> ColumnProfile:
    """Of a model's columns, the positive class's: by name, or else by which way it ranks."""
    columns = output.columns
    if outcome is None or not positive:
        others = [column for column in columns if not keywords.NEGATIVE_CLASS.search(column.name)]
        return (others or columns)[-1]
    wanted = set(map(meaning, positive))
    for level in sorted(outcome.classes, key=lambda level: level not in wanted):
        naming = [column for column in columns if names_class(column, level)]
        if len(naming) == 1 and level in wanted:
            return naming[0]
        if len(naming) == 1 and len(columns) == 2:
            return next(column for column in columns if column not in naming)
    truth = outcome.indicator(positive)
    return max(columns, key=lambda column: relations.ranking(column.numbers, truth).auroc)


def names_class(column: ColumnProfile, level: int | str) -> bool:
    """Whether the column's name ends in this class, as `.pred_bad`, `P_BAD1` and `P (y=yes)` do."""
    spelt = CLASS_SPELLINGS[level] if isinstance(level, int) else re.escape(level)
    return bool(re.search(rf"({spelt})[)\]'\"]*$", spelling(column.name)))


def scorer_of(
    output: ModelOutput, outcome: ColumnProfile | None, positive: Sequence[str]
) -> Scorer:
    """The plan's score for a model's output, as yet without a threshold."""
    column = positive_column(output, outcome, positive)
    scorer = Scorer(column=column.name, percent=output.is_percent)
    if label := output.label:
        flagged = flagged_label(label, outcome, positive)
        return scorer.but(confidence_in=label.name, flagged=flagged)
    is_negative = len(output.columns) == 1 and _is_for_negative_class(column, outcome, positive)
    return scorer.but(lower_is_positive=is_negative)


def _is_for_negative_class(
    score: ColumnProfile, outcome: ColumnProfile | None, positive: Sequence[str]
) -> bool:
    """Whether both its name and its values say that it is the negative class's probability."""
    if outcome is None or not (positive and outcome.is_binary and score.is_probability):
        return False
    named = {level for level in outcome.classes if names_class(score, level)}
    is_reversed = relations.ranking(score.numbers, outcome.indicator(positive)).auroc < 0.5
    return bool(named) and named.isdisjoint(map(meaning, positive)) and is_reversed


def flagged_label(
    label: ColumnProfile, outcome: ColumnProfile | None, positive: Sequence[str]
) -> tuple[str, ...]:
    """The label that goes with a positive outcome, where the two are not written alike."""
    if outcome is None or not positive or label.classes.keys() <= outcome.classes.keys():
        return ()
    codes = np.where(label.codes < 0, np.nan, label.codes)
    agreement = relations.ranking(codes, outcome.indicator(positive))
    return (list(label.classes.values())[agreement.auroc >= 0.5],)


def with_model_threshold(
    scorer: Scorer, output: ModelOutput, columns: Sequence[ColumnProfile]
) -> Scorer:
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


def decision_scorer(
    column: ColumnProfile, outcome: ColumnProfile | None, positive: Sequence[str]
) -> Scorer:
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
    if labels and set(keywords.GRADES).issuperset(labels):
        order = tuple(labels[grade] for grade in keywords.GRADES if grade in labels)
        return Scorer(column=name, order=order)
    return Scorer(column=name, decision=bool(labels))


def text_labels(values: pd.Series) -> dict[str, str]:
    """A column's labels by their plain spelling, if it holds a few words and no numbers."""
    if values.dtype != bool and pd.api.types.is_numeric_dtype(values):
        return {}
    distinct = pd.Series(values.astype("str").dropna().unique()[: MAX_LABELS + 1])
    labels = {text: as_text(value) for value, text in outcome_values(distinct).items()}
    is_few = len(labels) > 1 and len(distinct) <= MAX_LABELS
    return labels if is_few and not ColumnProfile(distinct.to_frame("_"), "_").finite.size else {}


class MixedScales(NamedTuple):
    """A score that is a fraction in some files or months, and points or a percentage in others."""

    score: str
    source: str  # the column that names the file or the month
    as_fractions: Sequence[object]  # its values where the score runs from 0 to 1
    as_points: Sequence[object]
    highest: float


def find_mixed_scales(score: ColumnProfile, columns: Sequence[ColumnProfile]) -> MixedScales | None:
    if len(score.finite) <= 2:
        return None
    sources = [column for column in columns if column.named(keywords.FILE)]
    sources += [column for column in columns if column.named(keywords.TIME, keywords.VARIANT)]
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
