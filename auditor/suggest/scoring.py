"""From what a model wrote to a plan's score, for the class that is positive."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.core.data.outcome import Outcome, meaning, outcome_values
from auditor.core.design import Cutoff, Scorer
from auditor.suggest import relations, words
from auditor.suggest.outputs import Output, column_for, may_be_call, names_class
from auditor.suggest.profile import Column
from auditor.text import as_text

MAX_LABELS = 12


def suggested_score(values: pd.Series) -> Scorer:
    """Words such as Low and High are put in order. Any others are a decision."""
    name, labels = str(values.name), labels_of(values)
    if labels and set(words.GRADES).issuperset(labels):
        return Scorer(column=name, order=tuple(labels[k] for k in words.GRADES if k in labels))
    return Scorer(column=name, decision=bool(labels))


def labels_of(values: pd.Series) -> dict[str, str]:
    """By their spelling, if the column holds a few words and no numbers."""
    if values.dtype != bool and pd.api.types.is_numeric_dtype(values):
        return {}
    distinct = pd.Series(values.astype("str").dropna().unique()[: MAX_LABELS + 1])
    labels = {text: as_text(value) for value, text in outcome_values(distinct).items()}
    is_few = len(labels) > 1 and len(distinct) <= MAX_LABELS
    return labels if is_few and not Column(distinct.to_frame("_"), "_").finite.size else {}


def positives_of(outcome: Outcome | None, column: Column | None) -> tuple[str, ...]:
    """Those named, or the obvious one. Empty if it is not known yet."""
    if outcome is None or column is None:
        return ()
    return outcome.positive or ((column.classes[1],) if set(column.classes) == {0, 1} else ())


def scorer_of(output: Output, outcome: Column | None, positive: Sequence[str]) -> Scorer:
    """Without a threshold."""
    column = column_for(output, outcome, positive)
    scorer = Scorer(column=column.name, percent=output.is_percent)
    if label := output.label:
        return scorer.but(confidence_in=label.name, flagged=flagged_of(label, outcome, positive))
    is_other = len(output.columns) == 1 and is_for_other_class(column, outcome, positive)
    return scorer.but(lower_is_positive=is_other)


def is_for_other_class(score: Column, outcome: Column | None, positive: Sequence[str]) -> bool:
    """Whether both its name and its values say that it is the negative class's probability."""
    if outcome is None or not (positive and outcome.is_binary and score.is_probability):
        return False
    named = {one for one in outcome.classes if names_class(score, one)}
    is_reversed = relations.ranking(score.numbers, outcome.holds(positive)).auroc < 0.5
    return bool(named) and named.isdisjoint(map(meaning, positive)) and is_reversed


def names_a_class(score: Column, outcome: Column) -> bool:
    return score.is_probability and any(names_class(score, one) for one in outcome.classes)


def flagged_of(label: Column, outcome: Column | None, positive: Sequence[str]) -> tuple[str, ...]:
    """The label that goes with a positive outcome, where the two are not written alike."""
    if outcome is None or not positive or label.classes.keys() <= outcome.classes.keys():
        return ()
    truth = outcome.holds(positive)
    agreement = relations.ranking(np.where(label.codes < 0, np.nan, label.codes), truth)
    return (list(label.classes.values())[agreement.auroc >= 0.5],)


def with_own_threshold(scorer: Scorer, output: Output, calls: Sequence[Column]) -> Scorer:
    """With the threshold that reproduces one of `calls` on every row, if there is one."""
    call = call_of(output, calls)
    if call is None:
        return scorer
    score = next(one for one in output.columns if one.name == scorer.column).whole()
    numbers, codes = score.numbers, call.whole().codes
    if output.label:
        top = 100 if scorer.percent else 1
        is_half = score.finite[0] >= top / 2
        return scorer.but(threshold=Cutoff(value=top / 2)) if is_half else scorer
    if (cut := relations.cut_of(numbers, codes)) is None:
        return scorer
    return scorer.but(threshold=Cutoff(value=cut.threshold(flags_lower=scorer.lower_is_positive)))


def call_of(output: Output, columns: Sequence[Column]) -> Column | None:
    """The column that is the output at some threshold. One named as a prediction comes first."""
    calls = [one for one in columns if one.is_binary and may_be_call(one) and output.cut(one)]
    return output.label or max(calls, key=lambda one: one.named(words.PREDICTION), default=None)


def decision_of(column: Column, outcome: Column | None, positive: Sequence[str]) -> Scorer:
    """A predicted label flags the outcome's positive class."""
    scorer = suggested_score(column.cells)
    is_label = outcome is not None and column.classes.keys() <= outcome.classes.keys()
    if is_label and not (scorer.decision or scorer.order or column.is_yes_no):
        scorer = scorer.but(decision=True)  # classes numbered 1 and 2
    if is_label and positive and set(map(meaning, positive)) != {1}:
        return Scorer(column=column.name, decision=True, flagged=tuple(positive))
    return scorer
