"""A proposal in words: why each column has its part, and what only the analyst can say."""

from collections.abc import Iterator

from auditor.core.design import Scorer
from auditor.core.plan import Plan
from auditor.suggest import doubts as scales
from auditor.suggest import groups, relations, scoring, words
from auditor.suggest import groups as counting
from auditor.suggest.outputs import CLEAR_Z, Output
from auditor.suggest.roles import MAX_ASKED, Roles
from auditor.text import as_text, listed

WELL_FOUNDED = 2  # points of a claim to be the outcome
ASK_USE = (
    "What does being flagged do to a person: is it help, an opportunity or a penalty? The same "
    "gap harms opposite groups under opposite uses."
)
ASK_THRESHOLD = "At what threshold is a row flagged? Without one, errors cannot be counted."


def reasons_for(plan: Plan, roles: Roles) -> Iterator[str]:
    if stack := plan.stacked_models:
        first, *others = stack.models
        how = f"by {listed(stack.ids)}" if stack.ids else "by their order"
        compared = f", and compared with {listed(others)}, matched {how}" if others else " alone"
        yield (
            f"'{stack.column}' names several models that scored the same people, so they are not "
            f"pooled. Model {listed([first])} is audited{compared}."
        )
    yield from _outcome(plan, roles)
    if roles.decision:
        yield _decision(plan.scores[0], bool(roles.outputs))
    for output, score in _scored(plan, roles):
        yield from _score(output, score, roles)
    if others := [one.name for one in roles.other_outcomes]:
        yield f"Not used, since they are named after other outcomes: {listed(others, most=3)}."
    if shares := [one.name for one in roles.group_shares]:
        yield f"{listed(shares)} are the probabilities of groups of people, and not a model's."
    if roles.cluster:
        yield f"'{roles.cluster.name}' is an ID that repeats, so its rows are resampled together."
    for column, source in roles.derived.items():
        made = " and ".join(f"'{name}'" for name in source)
        yield f"'{column.name}' is not a group: its values follow from {made}."
    for column in (one for one in roles.columns if one.names_folds):
        yield f"'{column.name}' names folds, so it is neither a group nor a cluster."
    if protected := [one.column for one in plan.features if not one.context]:
        yield f"Taken as protected groups: {listed(protected, most=10)}."
    if context := [one.column for one in plan.features if one.context]:
        yield f"Named as risk factors or settings, so context: {listed(context, most=10)}."


def open_questions(plan: Plan, roles: Roles) -> Iterator[str]:
    yield from _outcome_questions(plan, roles)
    if not plan.scores:
        yield "Which column holds the model's scores or decisions? None looks like one."
    elif roles.outputs and roles.is_unsure:
        yield (
            f"Is '{plan.score.column}' the score? No column is named as one, and none runs from 0 "
            "to 1."
        )
    if roles.decision and plan.score.decision:
        yield from _ask_flagged(plan.score, roles)
    for output, score in _scored(plan, roles):
        yield from _score_questions(plan, output, score, roles)
    if roles.count:
        yield (
            f"Does '{roles.count}' count the people in each row? This plan takes it so, as no two "
            "rows agree in all else."
        )
    yield from (one.question for one in counting.unanswered(roles.lookalikes, plan))
    for column in roles.columns:
        if column.spellings <= words.SPLITS and column.spellings & words.TRAINING:
            yield (
                f"Did the model learn from some of these rows? '{column.name}' holds "
                f"{listed(column.classes.values())}. Rows that trained it flatter it, so filter "
                "them out."
            )
    if roles.repeated_id and not roles.cluster:
        yield groups.cluster_question(roles.repeated_id.column.name)
    if possible := listed((one.name for one in roles.possible_groups), most=MAX_ASKED):
        yield f"Should any of these be a feature, as a protected group or as context: {possible}?"
    elif not plan.features:
        yield "Which columns define the groups? None looks like one."
    if plan.scores and plan.score.threshold.value is None:
        is_flag = roles.decision and roles.decision.is_yes_no
        yield from [] if plan.score.decision or is_flag else [ASK_THRESHOLD]
    yield ASK_USE


def _scored(plan: Plan, roles: Roles) -> Iterator[tuple[Output, Scorer]]:
    return zip(roles.outputs, plan.scores[bool(roles.decision) :], strict=False)


def _outcome(plan: Plan, roles: Roles) -> Iterator[str]:
    if plan.outcome is None:
        yield "No outcome is proposed: no column is named as one, or follows a score as one would."
        return
    yield f"'{plan.outcome.column}' is the outcome: {'; '.join(roles.claims[0].evidence)}."
    if plan.outcome.allow_blank:
        yield (
            f"'{plan.outcome.column}' is blank for all who got one decision, and for nobody else. "
            "Those rows stay, in the measures that need no outcome."
        )


def _decision(score: Scorer, has_scores: bool) -> str:
    if score.order:
        return f"'{score.column}' is the score, in the order {listed(score.order, most=20)}."
    why = "it is what people got, and no threshold gives it" if has_scores else "there is no score"
    return f"'{score.column}' is audited as a decision: {why}."


def _score(output: Output, score: Scorer, roles: Roles) -> Iterator[str]:
    name, column = score.column, output.columns[0]
    if output.label:
        yield (
            f"'{name}' is the confidence in '{output.label.name}', and no risk: it is never below "
            f"{column.finite[0]:.3g}, whichever class is predicted. Where the negative class is, "
            f"the risk is {100 if score.percent else 1} minus it."
        )
    elif len(output.columns) > 1:
        yield (
            f"{listed(one.name for one in output.columns)} sum to {100 if score.percent else 1}, "
            f"so they are one model. The positive class picks between them: '{name}' is the score."
        )
    else:
        signs = ["it is named as one"] * column.named(words.SCORE, words.PREDICTION, words.MODEL)
        signs.append(f"it runs from {column.finite[0]:.3g} to {column.finite[-1]:.3g}")
        percent = " It is read as a percentage." * score.percent
        yield f"'{name}' is a score: {', and '.join(signs)}.{percent}"
    if score.lower_is_positive:
        yield f"'{name}' is the negative class's probability, so a lower one is a higher risk."
    for call in (one for one, of in roles.calls.items() if of is output):
        yield f"'{call.name}' is the model's own call, so it is neither the outcome nor a group."
    if score.threshold.value is not None and (own := scoring.call_of(output, list(roles.calls))):
        yield (
            f"The threshold of '{name}' is {as_text(score.threshold.value)}, which reproduces "
            f"'{own.name}'."
        )


def _outcome_questions(plan: Plan, roles: Roles) -> Iterator[str]:
    if plan.outcome is None or roles.outcome is None:
        yield "Is there a column for what really happened? Without one, only decisions are audited."
        return
    name, column, (best, *others) = plan.outcome.column, roles.outcome, roles.claims
    rivals = [one.column for one in others if one.points >= best.points - 1]
    if rivals := [one for one in rivals if not relations.is_determined(one.codes, [column.codes])]:
        yield f"Is '{name}' the outcome, and not {listed(one.name for one in rivals)}?"
    elif not best.is_named:
        yield f"Is '{name}' what really happened, and no input of the model? Its name does not say."
    elif best.points < WELL_FOUNDED and roles.outputs and not roles.is_unsure:
        yield f"Is '{name}' what the model predicts? Only its name suggests so."
    for output in roles.outputs:
        label, score = output.label, output.columns[-1]
        if output.cut(column):
            yield f"Is '{name}' the model's own call? It equals '{score.name}' cut in two."
        if label and not (label.named(words.PREDICTION) or column.named(words.TRUTH)):
            yield f"Is '{label.name}' predicted and '{name}' what happened, or the other way round?"
    if column.is_yes_or_blank:
        yield f"Does a blank '{name}' mean no, or unknown?"
        return
    if not scoring.positives_of(plan.outcome, column):
        yield f"Which value of '{name}' is positive? It holds {listed(column.classes.values())}."
    if (column.codes < 0).any() and not plan.outcome.allow_blank:
        yield f"'{name}' is blank or unreadable in some rows. Should the audit go on without them?"


def _ask_flagged(score: Scorer, roles: Roles) -> Iterator[str]:
    if roles.decision and not (score.flagged or set(roles.decision.classes) == {0, 1}):
        values = listed(roles.decision.classes.values())
        yield f"Which value of '{score.column}' counts as a flag? It holds {values}."


def _score_questions(plan: Plan, output: Output, score: Scorer, roles: Roles) -> Iterator[str]:
    column = next(one for one in output.columns if one.name == score.column)
    if output.label and roles.outcome is None and set(output.label.classes) != {0, 1}:
        values = listed(output.label.classes.values())
        yield f"Which value of '{output.label.name}' counts as a flag? It holds {values}."
    if len(output.columns) > 1 and roles.outcome is None:
        yield f"Is '{score.column}' the probability of the class that is flagged?"
    if mixed := scales.mixed(column, roles.columns):
        yield mixed
    elif column.is_percentage and column.named(words.CHANCE) and not score.percent:
        yield f"Is '{score.column}' a risk from 0 to 100? It is read as points until you say so."
    positive = scoring.positives_of(plan.outcome, roles.outcome)
    if roles.outcome and positive and not (output.label or score.lower_is_positive):
        ranked = relations.ranking(column.numbers, roles.outcome.holds(positive))
        if ranked.z <= -CLEAR_Z:
            yield (
                f"Does a lower '{score.column}' mean more likely positive? As it stands, its AUROC "
                f"is {ranked.auroc:.2f}."
            )
