"""Changes to a plan after which its scores must be picked again.

Changes to a plan that must take other settings with them.
"""

from collections.abc import Sequence

import pandas as pd

from auditor.core.data.columns import columns_in
from auditor.core.data.grouping import Grouping
from auditor.core.data.long_table import StackedModels
from auditor.core.data.outcome import Outcome, meaning
from auditor.core.design import Cutoff, Feature, Intersection, Scorer
from auditor.core.plan import Plan
from auditor.core.plan_edits import clustered_by, without_groups
from auditor.suggest import scoring
from auditor.suggest.outputs import Output, output_of, winning_label
from auditor.suggest.profile import Column, profiled
from auditor.suggest.words import LABEL, PREDICTION


def with_stack(plan: Plan, stack: StackedModels | None) -> Plan:
    """Every other model gets the first one's scores. A model keeps a threshold that it has."""
    old = plan.stacked_models
    known = {score.column: score for score in plan.scores}
    own = [score for score in plan.scores if not (old and score.column in old.made)]
    if stack is None:
        return plan.with_scores(own).but(stacked_models=None)
    outputs = [name for score in own for name in score.columns]
    stack, scores = stack.but(outputs=tuple(dict.fromkeys(outputs))), []
    for model in stack.models:
        for score in own:
            before = known.get(stack.name(score.column, model), score)
            new = score if model == stack.models[0] else _of_model(score, stack, model)
            scores.append(known.get(new.column, new).but(threshold=before.threshold))
    return without_groups(plan, [stack.column]).with_scores(scores).but(stacked_models=stack)


def _of_model(score: Scorer, stack: StackedModels, model: str) -> Scorer:
    return score.but(
        column=stack.name(score.column, model),
        confidence_in=score.confidence_in and stack.name(score.confidence_in, model),
        label=None,
    )


def likeliest_label(plan: Plan, frame: pd.DataFrame, score: str) -> str:
    """The column whose values `score` would be the confidence in."""
    columns, outcome = profiled(frame), plan.outcome.column if plan.outcome else None
    binary = [one for one in columns.values() if one.is_binary and one.name not in (score, outcome)]
    if not binary:
        raise ValueError(f"No other column has two values, as labels predicted by '{score}' would.")
    named = max(binary, key=lambda one: (one.named(PREDICTION, LABEL), not one.is_demographic))
    return (winning_label(columns[score], binary) or named).name


def for_positive_class(plan: Plan, frame: pd.DataFrame) -> Plan:
    """Of columns that sum to 1, the positive class's; and of predicted labels, its label."""
    columns, stack = profiled(frame), plan.stacked_models
    outcome = columns.get(plan.outcome.column) if plan.outcome else None
    if outcome is None or not (positive := scoring.positives_of(plan.outcome, outcome)):
        return plan
    own = [score for score in plan.scores if not (stack and score.column in stack.made)]
    picked: dict[str, Scorer] = {}
    for score in own:
        new = _picked(score, columns, outcome, positive) if score.column in columns else score
        picked.setdefault(new.column, new)
    if list(picked.values()) == own:
        return plan
    plan = without_groups(plan, picked.keys() - {score.column for score in own})
    plan = plan.with_scores(list(picked.values()))
    return with_stack(plan, stack) if stack else plan


def _picked(
    score: Scorer, columns: dict[str, Column], outcome: Column, positive: tuple[str, ...]
) -> Scorer:
    column = columns[score.column]
    if label := columns.get(score.confidence_in or ""):
        return score.but(flagged=scoring.flagged_of(label, outcome, positive))
    if score.decision and column.classes.keys() <= outcome.classes.keys():
        is_obvious = set(map(meaning, positive)) == {1} and not score.flagged
        return score if is_obvious or column.is_yes_no else score.but(flagged=positive)
    if score.is_labelled:
        return score
    output = output_of(column, list(columns.values()))
    best = scoring.scorer_of(output, outcome, positive)
    if len(output.columns) == 1 and not scoring.names_a_class(column, outcome):
        return score
    if (best.column, best.lower_is_positive) == (score.column, score.lower_is_positive):
        return score
    return _moved(score, best, output, list(columns.values()))


def _moved(score: Scorer, best: Scorer, output: Output, columns: list[Column]) -> Scorer:
    """Its threshold was a risk of the other class."""
    moved = score.but(
        column=best.column, lower_is_positive=best.lower_is_positive, threshold=Cutoff()
    )
    return scoring.with_own_threshold(moved, output, columns)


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


def with_reference(plan: Plan, name: str, grouping: Grouping, level: str | None) -> Plan:
    """An intersection's reference level is the combination of its features' own."""
    feature = plan.every_feature[name]
    if not isinstance(feature, Intersection):
        return plan.with_feature(name, reference=level)
    features = {one.column: one for one in plan.features}
    for part, levels in zip(feature.parts, grouping.parents.values(), strict=False):
        if level is not None:
            own = features.get(part) or Feature(column=part)
            features[part] = own.but(reference=levels[grouping.find(level)])
        elif part in features:
            features[part] = features[part].but(reference=None)
    return plan.but(features=list(features.values()))
