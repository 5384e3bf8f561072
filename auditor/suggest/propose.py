"""A first plan for a new table, with its reasons and what it leaves open."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.core.data.long_table import StackedModels
from auditor.core.data.outcome import Outcome, meaning
from auditor.core.design import Cutoff, Scorer
from auditor.core.inference.config import InferenceConfig
from auditor.core.plan import Plan
from auditor.core.plan_edits import clustered_by, without_groups
from auditor.files import Table
from auditor.files.arrow import ArrowTable, as_frame
from auditor.suggest.edits import with_stack
from auditor.suggest.groups import feature_of
from auditor.suggest.outcomes import positive_values
from auditor.suggest.profile import Column, profiled
from auditor.suggest.roles import ColumnRoles
from auditor.suggest.scoring import decision_scorer, scorer_of, with_model_threshold
from auditor.suggest.stacked_models import find_stacked_models
from auditor.suggest.text import SettingQuestion, open_questions, reasons_for
from auditor.text import as_text, listed


class Proposal(NamedTuple):
    """What `propose` returns: a `plan`, with sentences for its `reasons` and open `questions`."""

    plan: Plan
    reasons: tuple[str, ...]
    questions: tuple[str, ...]

    def still_open(self, plan: Plan) -> list[str]:
        """The questions, less those that `plan` answers: use, threshold, cluster, count, weight."""
        return [
            question
            for question in self.questions
            if not (isinstance(question, SettingQuestion) and question.is_answered_by(plan))
        ]


def propose(data: pd.DataFrame | ArrowTable | Table, positive: Sequence[object] = ()) -> Proposal:
    """Propose a plan from the columns' names and values, as the dashboard does for a new file.

    What a flag does and the positive class are asked, never guessed. So is the threshold, unless
    one reproduces the model's own predictions.

    Parameters
    ----------
    data : Table, pandas or Polars DataFrame, or Arrow table
    positive : sequence, optional
        The outcome's positive values. 0/1, true/false and yes/no need none.

    Returns
    -------
    Proposal
        `plan`, and sentences for its `reasons` and open `questions`.

    Examples
    --------
    >>> propose(biopsies, positive=["malignant"]).plan.outcome.column
    'diagnosis'
    """
    frame = data.frame if isinstance(data, Table) else as_frame(data, [])
    frame = frame.loc[:, ~frame.columns.duplicated(keep=False)]
    wanted = [positive] if isinstance(positive, str) else list(map(as_text, positive))
    stack = find_stacked_models(frame, list(profiled(frame).values()))
    first_model = frame[stack.rows_of(frame)[0]] if stack else frame
    roles = ColumnRoles(first_model, wanted)
    if wanted and roles.outcome is None:
        raise _no_such_class(ColumnRoles(first_model).outcome, wanted)
    plan = _plan_of(roles)
    if stack and plan.scores:
        plan = _with_other_models(plan, stack, frame)
    return Proposal(plan, tuple(reasons_for(plan, roles)), tuple(open_questions(plan, roles)))


def suggested_plan(frame: pd.DataFrame) -> Plan:
    return propose(frame).plan


def _no_such_class(outcome: Column | None, positive: Sequence[str]) -> ValueError:
    if outcome is None:
        return ValueError(f"No column that could be the outcome holds {listed(positive)}.")
    return ValueError(
        f"The outcome seems to be '{outcome.name}', which has no value {listed(positive)}. It "
        f"holds {listed(outcome.classes.values())}."
    )


def _plan_of(roles: ColumnRoles) -> Plan:
    outcome = _outcome_of(roles)
    return Plan(
        outcome=outcome,
        count=roles.count,
        scores=tuple(_scorers(roles, positive_values(outcome, roles.outcome))),
        features=tuple(map(feature_of, roles.groups.features)),
        inference=clustered_by(InferenceConfig(), roles.cluster.name if roles.cluster else None),
    )


def _outcome_of(roles: ColumnRoles) -> Outcome | None:
    if (column := roles.outcome) is None:
        return None
    wanted = set(map(meaning, roles.positive))
    others = [text for level, text in column.classes.items() if level not in wanted]
    decisions = [*roles.predictions, *roles.named_decisions]
    return Outcome(
        column=column.name,
        positive=tuple(text for level, text in column.classes.items() if level in wanted),
        negative=tuple(others) if wanted else (),
        allow_blank=any(_explains_blanks(decision, column) for decision in decisions),
    )


def _explains_blanks(decision: Column, outcome: Column) -> bool:
    """Whether the outcome is blank for just those with one decision, as for declined loans."""
    blank = outcome.codes < 0
    sides = np.unique(decision.codes[blank])
    return len(sides) == 1 and outcome.is_binary and bool(blank[decision.codes == sides[0]].all())


def _scorers(roles: ColumnRoles, positive: Sequence[str]) -> Iterator[Scorer]:
    if roles.decision:
        yield decision_scorer(roles.decision, roles.outcome, positive)
    for output in roles.outputs:
        scorer = scorer_of(output, roles.outcome, positive)
        yield with_model_threshold(scorer, output, list(roles.predictions))


def _with_other_models(plan: Plan, stack: StackedModels, frame: pd.DataFrame) -> Plan:
    """Add the stacked models after the first, each with the threshold of its own predictions."""
    plan = with_stack(without_groups(plan, stack.ids), stack)
    positive = plan.outcome.positive if plan.outcome else ()
    in_plan = {score.column for score in plan.scores}
    for model, rows in list(zip(stack.models, stack.rows_of(frame), strict=True))[1:]:
        alone = _plan_of(ColumnRoles(frame[rows], positive))
        thresholds = {score.column: score.threshold for score in alone.scores}
        for score in plan.scores:
            if (name := stack.name(score.column, model)) in in_plan:
                plan = plan.with_score(name, threshold=thresholds.get(score.column, Cutoff()))
    return plan
