"""The columns that a model wrote: its scores, each class's probability, and its own call."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from auditor.arrays import Array
from auditor.core.data.outcome import meaning
from auditor.suggest import relations, words
from auditor.suggest.profile import Column
from auditor.suggest.relations import Cut
from auditor.text import spelling

MAX_CANDIDATES = 12
# How sure a column's name and range make it that it is a score.
SURE, BARE, SHARES, PROBABLE, NAMED, MEASURED = 6, 5, 4, 3, 2, 1
CLEAR_Z, FAINT_Z = 2.6, 1.6
GAIN = 0.1  # in AUROC, when a confidence is turned into a risk
WEAK_AUROC = 0.65
_SPELLINGS = {0: "0|no|false|neg|negative", 1: "1|yes|true|pos|positive"}


@dataclass(frozen=True, eq=False)
class Output:
    """One model's scores."""

    columns: tuple[Column, ...]  # one, or one for each class
    label: Column | None = None  # the predicted class, if the score is the confidence in it
    merit: int = MEASURED

    @property
    def is_percent(self) -> bool:
        one = self.columns[0]
        is_share = len(self.columns) > 1 or self.label or one.named(words.PERCENTAGE)
        return bool(is_share) and one.is_percentage

    @cached_property
    def numbers(self) -> Array:
        """They rank the rows towards one class or the other."""
        if self.label is None:
            return self.columns[-1].numbers
        return relations.turned(_shares(self.columns[0]), self.label.codes)

    def cut(self, column: Column) -> Cut | None:
        """Where the scores part a column's two values, if they do."""
        return relations.cut_of(self.numbers, column.codes) if column.is_binary else None


def outputs_among(columns: Sequence[Column]) -> list[Output]:
    """Those with the best claim to be models."""
    binary = [one for one in columns if one.is_binary and not one.is_demographic]
    merits = {one: merit for one in columns if (merit := merit_as_score(one))}
    # Beside a named score, a label that is cut from another column is a real outcome.
    names = [words.PREDICTION, *[words.OUTCOME] * (max(merits.values(), default=0) < NAMED)]
    calls = [one for one in binary if one.named(*names) and may_be_call(one)][:MAX_CANDIDATES]
    # Whatever a prediction was cut from is a score, even if it is unnamed whole points.
    points = [one for one in columns if one not in merits and _may_be_points(one)]
    for one in (*points, *(one for one in merits if merits[one] < PROBABLE))[:MAX_CANDIDATES]:
        if any(map(Output((one,)).cut, calls)):
            merits[one] = BARE
    candidates = [one for one in columns if one in merits]
    candidates = sorted(candidates, key=lambda one: -merits[one])[:MAX_CANDIDATES]
    rated = {}
    for classes in by_model(candidates):
        output, merit = Output(classes), max(merits[one] for one in classes)
        if len(classes) > 1 and merit >= PROBABLE:
            merit = max(merit, SHARES)
        rated[output] = merit
    top = max(rated.values(), default=0)
    best = [one for one, merit in rated.items() if merit == top]
    best = [one for one in best if not any(_repeats(one, other) for other in best)]
    return [
        Output(one.columns, None if one.columns[1:] else winning_label(one.columns[0], binary), top)
        for one in best
    ]


def output_of(score: Column, columns: Sequence[Column]) -> Output:
    """`score`, with any columns that hold the other classes' probabilities."""
    if not (score.is_probability or score.is_percentage):
        return Output((score,))
    place = columns.index(score)
    near = columns[max(place - MAX_CANDIDATES, 0) : place + MAX_CANDIDATES]
    alike = [one for one in near if one is score or merit_as_score(one) > MEASURED]
    return Output(next(some for some in by_model(alike) if score in some))


def merit_as_score(column: Column) -> int:
    if len(column.finite) < 2 or column.is_binary or column.named(words.BY_PRODUCT, words.COUNT):
        return 0
    is_named = column.named(words.SCORE, words.PREDICTION, words.MODEL)
    if column.is_identifier or (column.is_bookkeeping and not column.named(words.SCORE)):
        return 0
    if not is_named and column.named(words.DEMOGRAPHIC, words.SETTING):
        return 0
    if column.is_probability or (is_named and column.named(words.PERCENTAGE)):
        return SURE if is_named else PROBABLE
    if column.named(words.MODEL_NAME) and not (column.wants_bins or column.named(words.SCORE)):
        return 0
    return BARE if column.named(words.ONLY_SCORE) else NAMED if is_named else column.is_fractional


def by_model(columns: Sequence[Column]) -> Iterator[tuple[Column, ...]]:
    """The columns, with those that sum to 1 together."""
    shares = [one for one in columns if one.is_probability or one.is_percentage]
    taken: set[Column] = set()
    # Classes stand side by side, which also keeps apart two models that agree.
    spans = combinations(range(len(shares) + 1), 2)
    runs = sorted((shares[start:stop] for start, stop in spans if stop - start > 1), key=len)
    models = {}
    for some in (*runs, *combinations(shares, 2)):
        if taken.isdisjoint(some) and relations.sum_to_whole([one.numbers for one in some]):
            taken.update(some)
            models[some[0]] = tuple(some)
    yield from (models.get(one, (one,)) for one in columns if one in models or one not in taken)


def group_shares(columns: Sequence[Column]) -> list[Column]:
    """Columns that sum to 1 and are named after groups of people, as a proxy for race is."""

    def groups_named(some: Sequence[Column]) -> int:
        return len({tuple(words.RACES.findall(one.words)) for one in some})

    named = [one for one in columns if one.named(words.RACES)][:MAX_CANDIDATES]
    shares = [one for one in columns if one.is_probability or one.is_percentage]
    found: list[Column] = []
    for one in named:
        if one in shares and one not in found:
            place = shares.index(one)
            near = shares[max(place - MAX_CANDIDATES, 0) : place + MAX_CANDIDATES]
            some = next(some for some in by_model(near) if one in some)
            found += some if groups_named(some) > 1 else ()
    return found


def may_be_call(column: Column) -> bool:
    """A perfect model also parts the outcome, and an unfair one the sexes."""
    is_truth = column.named(words.TRUTH) and not column.named(words.PREDICTION)
    is_else = column.is_demographic or column.named(words.SETTING, words.FOLDS, words.FILE)
    return not (is_truth or is_else) or column.named(words.PREDICTION, words.SCORE)


def winning_label(score: Column, binary: Sequence[Column]) -> Column | None:
    """The predicted label, if `score` is the confidence in it."""
    if not (score.is_probability or score.is_percentage):
        return None
    shares = _shares(score)
    others = [one for one in binary if not (one.is_bookkeeping or one.named(words.MARKING))]
    if any(may_be_call(one) and relations.cut_of(shares, one.codes) for one in others):
        return None
    labels = [
        one for one in others if may_be_call(one) and relations.may_be_confidence(shares, one.codes)
    ]

    def is_label(one: Column) -> bool:
        is_share = score.is_probability or score.named(words.CONFIDENCE)
        if is_share and one.named(words.PREDICTION):
            return True
        plain = relations.ranking(shares, one.codes).either_way()
        for other in (other for other in others if other is not one):
            before, after = (
                relations.ranking(numbers, other.codes).either_way()
                for numbers in (shares, relations.turned(shares, one.codes))
            )
            if after.z >= CLEAR_Z and after.auroc > before.auroc + GAIN:
                return True
            is_better = after.auroc > max(before.auroc, plain.auroc, WEAK_AUROC)
            if is_share and one.named(words.LABEL) and after.z >= FAINT_Z and is_better:
                return True
        is_alone = not any(o.named(words.TRUTH, words.OUTCOME) for o in others if o is not one)
        return is_share and is_alone and one.named(words.LABEL) and plain.auroc < WEAK_AUROC

    # The values cannot tell the label from the outcome. Failing names, it stands beside the score.
    return max(
        reversed([one for one in labels if is_label(one)]),
        key=lambda one: (
            one.named(words.PREDICTION, words.MODEL),
            not one.named(words.EVENT),
            one.named(words.LABEL),
            -abs(one.place - score.place),
        ),
        default=None,
    )


def column_for(output: Output, outcome: Column | None, positive: Sequence[str]) -> Column:
    """Of a model's columns, the positive class's: by name, or else by which way it ranks."""
    columns = output.columns
    if outcome is None or not positive:
        return next(
            (one for one in columns[::-1] if not words.NEGATIVE_CLASS.search(one.name)), columns[-1]
        )
    wanted = set(map(meaning, positive))
    for one in sorted(outcome.classes, key=lambda one: one not in wanted):
        naming = [column for column in columns if names_class(column, one)]
        if len(naming) == 1 and one in wanted:
            return naming[0]
        if len(naming) == 1 and len(columns) == 2:
            return next(column for column in columns if column not in naming)
    truth = outcome.holds(positive)
    return max(columns, key=lambda one: relations.ranking(one.numbers, truth).auroc)


def names_class(column: Column, level: int | str) -> bool:
    """As `.pred_bad`, `P_BAD1` and `P (y=yes)` do."""
    spelt = _SPELLINGS[level] if isinstance(level, int) else re.escape(level)
    return bool(re.search(rf"({spelt})[)\]'\"]*$", spelling(column.name)))


def _may_be_points(column: Column) -> bool:
    is_else = column.named(words.DEMOGRAPHIC, words.SETTING, words.TIME, words.BY_PRODUCT)
    return column.wants_bins and not (is_else or column.is_bookkeeping)


def _shares(score: Column) -> Array:
    return score.numbers if score.is_probability else score.numbers / 100


def _repeats(one: Output, other: Output) -> bool:
    """Whether `one` only says again what `other` says, as SAS's summary columns do."""
    if one is other or len(one.columns) > 1:
        return False
    numbers = one.numbers
    if any(np.array_equal(numbers, column.numbers, equal_nan=True) for column in other.columns):
        return len(other.columns) > 1 or other.columns[0].name < one.columns[0].name
    is_risk = other.columns[-1].is_probability
    return is_risk and relations.is_larger_share(numbers, other.numbers)
