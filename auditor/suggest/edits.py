"""Changes to a plan that must take other settings with them."""

from collections.abc import Sequence

import pandas as pd

from auditor.core.data.columns import columns_in
from auditor.core.data.grouping import Grouping
from auditor.core.data.long_table import StackedModels
from auditor.core.data.outcome import Outcome, meaning
from auditor.core.design import Cutoff, Feature, Intersection, Scorer
from auditor.core.plan import Plan
from auditor.core.plan_edits import clustered_by, without_groups
from auditor.suggest import words
from auditor.suggest.outcomes import positive_values
from auditor.suggest.outputs import confidence_label, names_class, output_of
from auditor.suggest.profile import Column, profiled
from auditor.suggest.scoring import flagged_label, scorer_of, with_model_threshold


def with_outcome(plan: Plan, outcome: Outcome | None) -> Plan:
    """The outcome's column gives up its other roles. As a feature, it would be the top finding."""
    if outcome is None:
        return plan.but(outcome=None)
    name = outcome.column
    plan = without_groups(plan, [name])
    if name in [score.column for score in plan.scores]:
        plan = plan.with_scores([score for score in plan.scores if score.column != name])
    if name in columns_in(plan.inference.cluster):
        plan = plan.but(inference=clustered_by(plan.inference, None))
    return plan.but(outcome=outcome)


def with_scores(plan: Plan, scores: Sequence[Scorer]) -> Plan:
    """A column that becomes a score stops being the outcome or a feature."""
    before, after = {score.column for score in plan.scores}, {score.column for score in scores}
    new, changed, stack = after - before, after ^ before, plan.stacked_models
    if plan.outcome and plan.outcome.column in new:
        plan = plan.but(outcome=None)
    plan = without_groups(plan, new).with_scores(scores)
    return with_stack(plan, stack) if stack and changed - stack.made.keys() else plan


def with_stack(plan: Plan, stack: StackedModels | None) -> Plan:
    """Every other model gets the first one's scores. A model keeps a threshold that it has."""
    existing = {score.column: score for score in plan.scores}
    originals = scores_in_file(plan)
    if stack is None:
        return plan.with_scores(originals).but(stacked_models=None)
    outputs = [name for score in originals for name in score.columns]
    stack = stack.but(outputs=tuple(dict.fromkeys(outputs)))
    scores = []
    for model in stack.models:
        for score in originals:
            before = existing.get(stack.name(score.column, model), score)
            new = score if model == stack.models[0] else _score_of_model(score, stack, model)
            scores.append(existing.get(new.column, new).but(threshold=before.threshold))
    return without_groups(plan, [stack.column]).with_scores(scores).but(stacked_models=stack)


def scores_in_file(plan: Plan) -> list[Scorer]:
    """The plan's scores, less those that are made from the rows of other stacked models."""
    stack = plan.stacked_models
    return [score for score in plan.scores if not (stack and score.column in stack.made)]


def _score_of_model(score: Scorer, stack: StackedModels, model: str) -> Scorer:
    return score.but(
        column=stack.name(score.column, model),
        confidence_in=score.confidence_in and stack.name(score.confidence_in, model),
        label=None,
    )


def with_reference(plan: Plan, name: str, grouping: Grouping, level: str | None) -> Plan:
    """An intersection's reference level is the combination of its features' own."""
    edited = plan.every_feature[name]
    if not isinstance(edited, Intersection):
        return plan.with_feature(name, reference=level)
    features = {feature.column: feature for feature in plan.features}
    for part, levels in zip(edited.parts, grouping.parents.values(), strict=False):
        if level is not None:
            feature = features.get(part) or Feature(column=part)
            features[part] = feature.but(reference=levels[grouping.find(level)])
        elif part in features:
            features[part] = features[part].but(reference=None)
    return plan.but(features=list(features.values()))


def for_positive_class(plan: Plan, frame: pd.DataFrame) -> Plan:
    """Pick the scores again, once the positive class is known.

    Of columns that sum to 1, that class's is the score. Of predicted labels, its label is the flag.
    """
    columns, stack = profiled(frame), plan.stacked_models
    outcome = columns.get(plan.outcome.column) if plan.outcome else None
    if outcome is None or not (positive := positive_values(plan.outcome, outcome)):
        return plan
    originals = scores_in_file(plan)
    picked: dict[str, Scorer] = {}
    for score in originals:
        new = _score_for_class(score, columns, outcome, positive)
        picked.setdefault(new.column, new)
    if list(picked.values()) == originals:
        return plan
    plan = without_groups(plan, picked.keys() - {score.column for score in originals})
    plan = plan.with_scores(list(picked.values()))
    return with_stack(plan, stack) if stack else plan


def _score_for_class(
    score: Scorer, columns: dict[str, Column], outcome: Column, positive: tuple[str, ...]
) -> Scorer:
    if (column := columns.get(score.column)) is None:
        return score
    if label := columns.get(score.confidence_in or ""):
        return score.but(flagged=flagged_label(label, outcome, positive))
    if score.decision and column.classes.keys() <= outcome.classes.keys():
        is_obvious = set(map(meaning, positive)) == {1} and not score.flagged
        return score if is_obvious or column.is_yes_no else score.but(flagged=positive)
    if score.is_labelled:
        return score
    output = output_of(column, list(columns.values()))
    names_a_class = any(names_class(column, level) for level in outcome.classes)
    if len(output.columns) == 1 and not (column.is_probability and names_a_class):
        return score
    best = scorer_of(output, outcome, positive)
    if (best.column, best.lower_is_positive) == (score.column, score.lower_is_positive):
        return score
    # The old threshold was a risk of the other class.
    score = score.but(
        column=best.column, lower_is_positive=best.lower_is_positive, threshold=Cutoff()
    )
    return with_model_threshold(score, output, list(columns.values()))


def likeliest_label(plan: Plan, frame: pd.DataFrame, score: str) -> str:
    """The column of predicted labels, for an analyst who says that `score` is a confidence."""
    columns = profiled(frame)
    taken = (score, plan.outcome.column if plan.outcome else None)
    binary = [column for name, column in columns.items() if column.is_binary and name not in taken]
    if not binary:
        raise ValueError(f"No other column has two values, as labels predicted by '{score}' would.")
    by_name = max(
        binary,
        key=lambda label: (label.named(words.PREDICTION, words.LABEL), not label.is_demographic),
    )
    return (confidence_label(columns[score], binary) or by_name).name
