"""A score that is a fraction in some files or months, and points or a percentage in others.

The proposal's checks, made on the columns that the analyst picked.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.design import Design, Scorer
from auditor.suggest import groups, outcomes, scoring, words
from auditor.suggest import groups as counting
from auditor.suggest.outputs import (
    NAMED,
    Output,
    column_for,
    may_be_call,
    merit_as_score,
    output_of,
    winning_label,
)
from auditor.suggest.profile import Column, profiled
from auditor.suggest.stacked_models import stack_among
from auditor.text import listed

CHANCE = 1e-6  # that a part's scores are all below 1, though it has the scale of the rest
MOST_TRIED = 5


def mixed(score: Column, columns: Sequence[Column]) -> str | None:
    """The question, which names the parts on each scale."""
    if len(score.finite) <= 2:
        return None
    sources = [one for one in columns if one.named(words.TIME, words.VARIANT) and one.classes]
    sources = [*(one for one in columns if one.named(words.FILE) and one.classes), *sources]
    # A sample may miss a small file.
    if not sources or not ((numbers := score.whole().numbers) > 1).any():
        return None
    for source in sources[:MOST_TRIED]:
        parts = pd.Series(numbers).groupby(source.cells.array, observed=True, sort=False)
        is_wider = parts.max() > 1
        above = (numbers > 1).sum() / (parts.count()[is_wider].sum() + 1)
        fractions = (
            ~is_wider
            & (parts.min() >= 0)
            & (parts.nunique() > 2)
            & (parts.count() * np.log1p(-min(above, 0.99)) < math.log(CHANCE))
        )
        if fractions.any() and is_wider.any():
            return (
                f"Is '{score.name}' on two scales? It runs from 0 to 1 where '{source.name}' is "
                f"{listed(fractions.index[fractions])}, and up to {parts.max().max():g} where "
                f"it is {listed(is_wider.index[is_wider])}. If so, figures that pool them are "
                "wrong: put both on one scale, or keep the rows of one."
            )
    return None


class Doubts:
    """Of one set of rows. What it learns of their columns serves every later plan."""

    def __init__(self, frame: pd.DataFrame, counts: Array | None = None) -> None:
        self._frame, self._columns = frame, profiled(frame, counts)
        self._is_counted = counts is not None
        self._varied = [one for one in self._columns.values() if one.distinct > 1]
        self._last: tuple[object, list[str]] = (None, [])

    def about(self, design: Design) -> list[str]:
        scores = [score.replacing(threshold=None) for score in design.scores]
        key: tuple[object, ...] = design.outcome, scores, design.features, design.inference.cluster
        key += design.count, design.weight
        if (last := self._last)[0] != key:
            last = self._last = key, list(dict.fromkeys(self._all(design)))
        return last[1]

    def unanswered(self, design: Design) -> list[counting.Lookalike]:
        """The columns that look like a count or a weight, and have no role."""
        return counting.unanswered(self._lookalikes, design)

    @cached_property
    def _lookalikes(self) -> list[counting.Lookalike]:
        by_row = profiled(self._frame) if self._is_counted else self._columns
        return counting.lookalikes(list(by_row.values()))

    @property
    def repeated_id(self) -> str | None:
        """One that should be the cluster."""
        found = self._repeated_id
        return found.column.name if found and found.is_cluster else None

    @cached_property
    def _repeated_id(self) -> groups.RepeatedId | None:
        """Unless it repeats because models are stacked, which has a doubt of its own."""
        return None if self._pooling else groups.repeated_id(self._varied)

    @cached_property
    def _pooling(self) -> str | None:
        if (stack := stack_among(self._frame, self._varied)) is None:
            return None
        return (
            f"'{stack.column}' names several models that scored the same people. Pooled, each "
            "person counts once for each model, and the figures describe none of them. Set it as "
            "the column of stacked models, or keep one model's rows."
        )

    def _all(self, design: Design) -> Iterator[str]:
        yield from filter(None, [self._pooling])
        yield from (one.question for one in self.unanswered(design))
        yield from counting.swapped(self._lookalikes, design)
        outcome = self._columns.get(design.outcome.column) if design.outcome else None
        positive = scoring.positives_of(design.outcome, outcome)
        binary = [one for one in self._varied if one.is_binary]
        outputs, calls = [], []
        for score in (one for one in design.scores if one.column in self._columns):
            column = self._columns[score.column]
            if score.is_labelled or column.is_binary:
                calls.append(column)
            elif column in self._varied:
                outputs.append(output := Output((column,), self._label_of(score)))
                calls += filter(None, [scoring.call_of(output, binary)])
                yield from _of_outcome(outcome, output)
                yield from self._of_score(score, design, outcome, positive)
        for name in (one.column for one in design.features if one.column in self._columns):
            yield from _of_group(self._columns[name], outcome, outputs, calls)
        cluster = self._columns.get(design.inference.cluster or "")
        if not cluster and (found := self._repeated_id) and not found.is_cluster:
            yield groups.cluster_question(found.column.name)
        if cluster and cluster.names_folds:
            yield (
                f"'{cluster.name}' names folds, whose rows do not belong together as one person's "
                "do. As the cluster, it makes intervals less precise."
            )

    def _label_of(self, score: Scorer) -> Column | None:
        return self._columns.get(score.confidence_in or "")

    def _of_score(
        self, score: Scorer, design: Design, outcome: Column | None, positive: Sequence[str]
    ) -> Iterator[str]:
        name, column = score.column, self._columns[score.column]
        yield from filter(None, [mixed(column, self._varied)])
        if score.confidence_in:
            return
        scores = [one for one in self._varied if one is column or merit_as_score(one) >= NAMED]
        if outcome and (
            own := outcomes.of_other_outcomes(scores, outcome, self._varied).get(column)
        ):
            yield (
                f"'{name}' is named after '{own.name}', but the outcome is '{outcome.name}', which "
                "has a score of its own."
            )
        output = output_of(column, self._varied)
        others = [one for one in output.columns if one is not column]
        if twins := [one.name for one in others if one.name in {s.column for s in design.scores}]:
            yield (
                f"{listed(sorted([name, *twins]))} are the probabilities of one model's classes, "
                "and not several models. Keep the positive class's."
            )
        elif others and positive and not score.lower_is_positive:
            if (best := column_for(output, outcome, positive)) is not column:
                yield (
                    f"'{name}' is another class's probability. With {listed(positive)} as "
                    f"positive, the score is '{best.name}'."
                )
        elif not others:
            binary = [one for one in self._varied if one.is_binary]
            if label := winning_label(column, binary):
                yield (
                    f"'{name}' is never below {column.finite[0]:.3g}, whatever '{label.name}' "
                    "says, so it looks like the confidence in that label, and not a risk. If so, "
                    "declare it as one."
                )


def _of_outcome(outcome: Column | None, output: Output) -> Iterator[str]:
    if outcome is None:
        return
    score = output.columns[0].name
    if outcome is output.label:
        yield f"'{outcome.name}' is both the outcome and the predicted label of '{score}'."
    elif cut := output.cut(outcome):
        verdict = "is probably the model's own call" if may_be_call(outcome) else "may have leaked"
        yield (
            f"The outcome '{outcome.name}' equals '{score}' cut at {cut.threshold():g}, so it "
            f"{verdict}. The model will look perfect."
        )
    elif outcome.named(words.MARKING):
        yield (
            f"'{outcome.name}' is named as a mark of whether the model was right. The outcome is "
            "what really happened."
        )


def _of_group(
    column: Column, outcome: Column | None, outputs: Sequence[Output], calls: Sequence[Column]
) -> Iterator[str]:
    if column.names_folds:
        yield f"'{column.name}' names folds, so gaps between its levels say nothing about people."
    elif column is not outcome and (source := groups.source_of(column, outcome, outputs, calls)):
        made = " and ".join(f"'{name}'" for name in source)
        yield (
            f"The values of '{column.name}' follow from {made}, so its levels differ by "
            "construction. Take it off the features."
        )
