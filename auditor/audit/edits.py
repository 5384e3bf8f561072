"""Changes to a plan that must take other settings with them."""

from collections.abc import Sequence

from auditor.data.columns import columns_in
from auditor.data.grouping import Grouping
from auditor.data.outcome import Outcome
from auditor.design import Feature, Intersection, Scorer
from auditor.drafting import clustered_by, without_groups
from auditor.plan import Plan
from auditor.proposals import with_stack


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
