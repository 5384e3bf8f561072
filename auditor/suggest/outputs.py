"""Find the columns that a model wrote: scores, class probabilities and predicted labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import combinations

import numpy as np

from auditor.arrays import Array
from auditor.core.data.outcome import meaning
from auditor.suggest import relations, words
from auditor.suggest.profile import Column
from auditor.suggest.relations import CLEAR_Z, FAINT_Z, Cut
from auditor.text import spelling

MAX_CANDIDATES = 12
MIN_AUROC_GAIN = 0.1  # when a confidence is turned into a risk
WEAK_AUROC = 0.65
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
class Output:
    """One model's scores."""

    columns: tuple[Column, ...]  # one, or one for each class
    label: Column | None = None  # the predicted class, if the score is the confidence in it
    evidence: ScoreEvidence = ScoreEvidence.FRACTIONAL

    @property
    def is_percent(self) -> bool:
        first = self.columns[0]
        is_share = len(self.columns) > 1 or self.label or first.named(words.PERCENTAGE)
        return bool(is_share) and first.is_percentage

    @cached_property
    def numbers(self) -> Array:
        """One number for each sampled row, which ranks it towards one class or the other."""
        if self.label is None:
            return self.columns[-1].numbers
        return relations.confidence_as_risk(_as_fractions(self.columns[0]), self.label.codes)

    def cut(self, column: Column) -> Cut | None:
        """Where the scores separate a column's two values, if they do."""
        return relations.cut_of(self.numbers, column.codes) if column.is_binary else None

    def column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)


def find_outputs(columns: Sequence[Column]) -> list[Output]:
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
        models.append(Output(classes, evidence=strength))
    strongest = max((model.evidence for model in models), default=ScoreEvidence.NONE)
    best = [model for model in models if model.evidence == strongest]
    outputs = []
    for model in best:
        if not any(_duplicates(model, other) for other in best):
            label = confidence_label(model.columns[0], binary) if len(model.columns) == 1 else None
            outputs.append(Output(model.columns, label, strongest))
    return outputs


def _evidence_by_column(
    columns: Sequence[Column], binary: Sequence[Column]
) -> dict[Column, ScoreEvidence]:
    """`score_evidence`, raised for any column from which a prediction was cut."""
    evidence = {column: strength for column in columns if (strength := score_evidence(column))}
    names = [words.PREDICTION]
    # Beside a named score, a label that is cut from another column is a real outcome.
    if max(evidence.values(), default=ScoreEvidence.NONE) < ScoreEvidence.NAMED:
        names.append(words.OUTCOME)
    predictions = [label for label in binary if label.named(*names) and may_be_prediction(label)]
    points = [column for column in columns if column not in evidence and _may_be_points(column)]
    weak = [column for column in evidence if evidence[column] < ScoreEvidence.PROBABILITY]
    for column in [*points, *weak][:MAX_CANDIDATES]:
        if any(map(Output((column,)).cut, predictions[:MAX_CANDIDATES])):
            evidence[column] = ScoreEvidence.UNAMBIGUOUS
    return evidence


def score_evidence(column: Column) -> ScoreEvidence:
    """From the column's own name and range."""
    if len(column.finite) < 2 or column.is_binary or column.named(words.BY_PRODUCT, words.COUNT):
        return ScoreEvidence.NONE
    if column.is_identifier or (column.is_bookkeeping and not column.named(words.SCORE)):
        return ScoreEvidence.NONE
    is_named = column.named(words.SCORE, words.PREDICTION, words.MODEL)
    if not is_named and column.named(words.DEMOGRAPHIC, words.SETTING):
        return ScoreEvidence.NONE
    if column.is_probability or (is_named and column.named(words.PERCENTAGE)):
        return ScoreEvidence.NAMED_PROBABILITY if is_named else ScoreEvidence.PROBABILITY
    if column.named(words.MODEL_NAME) and not (column.wants_bins or column.named(words.SCORE)):
        return ScoreEvidence.NONE
    if column.named(words.ONLY_SCORE):
        return ScoreEvidence.UNAMBIGUOUS
    if is_named:
        return ScoreEvidence.NAMED
    return ScoreEvidence.FRACTIONAL if column.is_fractional else ScoreEvidence.NONE


def _may_be_points(column: Column) -> bool:
    is_other = column.named(words.DEMOGRAPHIC, words.SETTING, words.TIME, words.BY_PRODUCT)
    return column.wants_bins and not (is_other or column.is_bookkeeping)


def _duplicates(output: Output, other: Output) -> bool:
    """Whether `output` only says again what `other` says, as SAS's summary columns do."""
    if output is other or len(output.columns) > 1:
        return False
    numbers = output.numbers
    if any(np.array_equal(numbers, column.numbers, equal_nan=True) for column in other.columns):
        return len(other.columns) > 1 or other.columns[0].name < output.columns[0].name
    return other.columns[-1].is_probability and relations.is_confidence_of(numbers, other.numbers)


def output_of(score: Column, columns: Sequence[Column]) -> Output:
    """`score`, with any columns that hold the other classes' probabilities."""
    if not score.may_be_share:
        return Output((score,))
    candidates = [
        column
        for column in _neighbours(score, columns)
        if column is score or score_evidence(column) > ScoreEvidence.FRACTIONAL
    ]
    return Output(_model_with(score, candidates))


def find_group_probabilities(columns: Sequence[Column]) -> list[Column]:
    """Columns that sum to 1 and are named after groups of people, as a proxy for race is."""
    named = [column for column in columns if column.named(words.GROUP_NAME)][:MAX_CANDIDATES]
    shares = [column for column in columns if column.may_be_share]
    probabilities: list[Column] = []
    for column in named:
        if column.may_be_share and column not in probabilities:
            classes = _model_with(column, _neighbours(column, shares))
            if len({tuple(words.GROUP_NAME.findall(part.words)) for part in classes}) > 1:
                probabilities += classes
    return probabilities


def _neighbours(column: Column, columns: Sequence[Column]) -> Sequence[Column]:
    place = columns.index(column)
    return columns[max(place - MAX_CANDIDATES, 0) : place + MAX_CANDIDATES]


def _model_with(column: Column, columns: Sequence[Column]) -> tuple[Column, ...]:
    return next(classes for classes in _by_model(columns) if column in classes)


def _by_model(columns: Sequence[Column]) -> Iterator[tuple[Column, ...]]:
    """The columns one by one, but those that sum to 1 together."""
    shares = [column for column in columns if column.may_be_share]
    # Classes stand side by side. Trying such runs first keeps apart two models that agree.
    spans = combinations(range(len(shares) + 1), 2)
    runs = sorted((shares[start:stop] for start, stop in spans if stop - start > 1), key=len)
    taken: set[Column] = set()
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


def may_be_prediction(column: Column) -> bool:
    """Not the outcome, which a perfect model separates too, nor a group, as an unfair one does."""
    if column.named(words.PREDICTION, words.SCORE):
        return True
    is_other = column.named(words.TRUTH, words.SETTING, words.FOLDS, words.FILE)
    return not (is_other or column.is_demographic)


def prediction_of(output: Output, columns: Sequence[Column]) -> Column | None:
    """The column that is the output at some threshold. One named as a prediction comes first."""
    if output.label:
        return output.label
    labels = [
        column
        for column in columns
        if column.is_binary and may_be_prediction(column) and output.cut(column)
    ]
    return max(labels, key=lambda label: label.named(words.PREDICTION), default=None)


def confidence_label(score: Column, binary: Sequence[Column]) -> Column | None:
    """The predicted label, if `score` is the confidence in it, as PyCaret and Weka write it."""
    if not score.may_be_share:
        return None
    shares = _as_fractions(score)
    binary = [
        column for column in binary if not (column.is_bookkeeping or column.named(words.MARKING))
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
            label.named(words.PREDICTION, words.MODEL),
            not label.named(words.EVENT),
            label.named(words.LABEL),
            -abs(label.position - score.position),
        ),
        default=None,
    )


def _is_confidence_in(score: Column, label: Column, outcomes: Sequence[Column]) -> bool:
    """By their names, or because reading it so ranks one of the possible `outcomes` better."""
    is_share = score.is_probability or score.named(words.CONFIDENCE)
    if is_share and label.named(words.PREDICTION):
        return True
    is_named = is_share and label.named(words.LABEL)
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
    has_outcome = any(outcome.named(words.TRUTH, words.OUTCOME) for outcome in outcomes)
    return is_named and not has_outcome and of_label.auroc < WEAK_AUROC


def _as_fractions(score: Column) -> Array:
    return score.numbers if score.is_probability else score.numbers / 100


def positive_column(output: Output, outcome: Column | None, positive: Sequence[str]) -> Column:
    """Of a model's columns, the positive class's: by name, or else by which way it ranks."""
    columns = output.columns
    if outcome is None or not positive:
        others = [column for column in columns if not words.NEGATIVE_CLASS.search(column.name)]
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


def names_class(column: Column, level: int | str) -> bool:
    """Whether the column's name ends in this class, as `.pred_bad`, `P_BAD1` and `P (y=yes)` do."""
    spelt = CLASS_SPELLINGS[level] if isinstance(level, int) else re.escape(level)
    return bool(re.search(rf"({spelt})[)\]'\"]*$", spelling(column.name)))
