"""A first plan for a new table, with its reasons and what it leaves open."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.core.data.long_table import StackedModels
from auditor.core.data.outcome import Outcome, meaning
from auditor.core.design import Scorer
from auditor.core.inference.config import InferenceConfig
from auditor.core.plan import Plan
from auditor.core.plan_edits import clustered_by, without_groups
from auditor.files import Table
from auditor.files.arrow import ArrowTable, as_frame
from auditor.suggest import groups, scoring
from auditor.suggest.edits import with_stack
from auditor.suggest.groups import Lookalike
from auditor.suggest.profile import Column, profiled
from auditor.suggest.reasons import ASK_THRESHOLD, ASK_USE, open_questions, reasons_for
from auditor.suggest.roles import Roles
from auditor.suggest.stacked_models import stack_among
from auditor.text import as_text, listed


class Proposal(NamedTuple):
    """What `propose` returns: a `plan`, with sentences for its `reasons` and open `questions`."""

    plan: Plan
    reasons: tuple[str, ...]
    questions: tuple[str, ...]

    def still_open(self, plan: Plan) -> list[str]:
        """The questions, less those that `plan` answers: use, threshold, cluster, count, weight."""
        has_threshold = bool(plan.scores) and plan.score.threshold.policy is not None
        answered = {ASK_USE: bool(plan.flag_means), ASK_THRESHOLD: has_threshold}
        if cluster := plan.inference.cluster:
            answered[groups.cluster_question(cluster)] = True
        for role in ("count", "weight"):
            for column in filter(None, (plan.count, plan.weight)):
                answered[Lookalike(column, role).question] = True
        return [question for question in self.questions if not answered.get(question)]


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
    rows = frame
    if stack := stack_among(frame, list(profiled(frame).values())):
        rows = frame[stack.rows_of(frame)[0]]
    roles = Roles(rows, wanted)
    if wanted and roles.outcome is None:
        raise ValueError(_no_such_class(Roles(rows).outcome, wanted))
    plan = _plan_of(roles)
    if stack and plan.scores:
        plan = _stacked(plan, stack, frame)
    return Proposal(plan, tuple(reasons_for(plan, roles)), tuple(open_questions(plan, roles)))


def suggested_plan(frame: pd.DataFrame) -> Plan:
    return propose(frame).plan


def _plan_of(roles: Roles) -> Plan:
    outcome = _outcome_of(roles)
    return Plan(
        outcome=outcome,
        count=roles.count,
        scores=tuple(_scorers(roles, scoring.positives_of(outcome, roles.outcome))),
        features=tuple(map(groups.feature_of, roles.features)),
        inference=clustered_by(InferenceConfig(), roles.cluster.name if roles.cluster else None),
    )


def _outcome_of(roles: Roles) -> Outcome | None:
    if (column := roles.outcome) is None:
        return None
    wanted = set(map(meaning, roles.positive))
    others = [text for one, text in column.classes.items() if one not in wanted]
    return Outcome(
        column=column.name,
        positive=tuple(text for one, text in column.classes.items() if one in wanted),
        negative=tuple(others) if wanted else (),
        allow_blank=any(_explains_blanks(one, column) for one in (*roles.calls, *roles.verdicts)),
    )


def _explains_blanks(decision: Column, outcome: Column) -> bool:
    """As with loans, where those who are declined can never default."""
    blank = outcome.codes < 0
    sides = np.unique(decision.codes[blank])
    return len(sides) == 1 and outcome.is_binary and bool(blank[decision.codes == sides[0]].all())


def _scorers(roles: Roles, positive: Sequence[str]) -> Iterator[Scorer]:
    if roles.decision:
        yield scoring.decision_of(roles.decision, roles.outcome, positive)
    for output in roles.outputs:
        scorer = scoring.scorer_of(output, roles.outcome, positive)
        yield scoring.with_own_threshold(scorer, output, list(roles.calls))


def _stacked(plan: Plan, stack: StackedModels, frame: pd.DataFrame) -> Plan:
    """Each model keeps the threshold of its own predictions."""
    plan = with_stack(without_groups(plan, stack.ids), stack)
    positive = plan.outcome.positive if plan.outcome else ()
    for model, rows in list(zip(stack.models, stack.rows_of(frame), strict=True))[1:]:
        own = {one.column: one for one in _plan_of(Roles(frame[rows], positive)).scores}
        for score in plan.scores:
            if (name := stack.name(score.column, model)) in {one.column for one in plan.scores}:
                threshold = own.get(score.column, Scorer(column=name)).threshold
                plan = plan.with_score(name, threshold=threshold)
    return plan


def _no_such_class(outcome: Column | None, positive: Sequence[str]) -> str:
    if outcome is None:
        return f"No column that could be the outcome holds {listed(positive)}."
    return (
        f"The outcome seems to be '{outcome.name}', which has no value {listed(positive)}. It "
        f"holds {listed(outcome.classes.values())}."
    )
