"""Why the columns were suggested, and the choices after which scores are picked again."""

from contextlib import suppress
from itertools import compress
from typing import cast

import streamlit as st

from auditor.core.data.levels import by_value
from auditor.core.data.long_table import StackedModels
from auditor.core.data.outcome import Outcome
from auditor.core.plan import Plan
from auditor.dashboard import show
from auditor.dashboard.opening import suggest_afresh
from auditor.dashboard.session import current
from auditor.dashboard.widgets import bound, button, optional
from auditor.evaluation.data_check import Check
from auditor.suggest.edits import for_positive_class, with_outcome, with_stack
from auditor.suggest.propose import Proposal, propose
from auditor.suggest.stacked_models import stacked_by
from auditor.text import listed
from auditor.view import html


def explain() -> None:
    """Reasons are given only for the columns that are in force."""
    proposal, plan = _proposal(), current().plan
    suggested = _parts(proposal.plan)
    if suggested == _parts(plan):
        title, reasons = "Why these columns were suggested", list(proposal.reasons)
    else:
        title = "Where the suggestion differs from your columns"
        reasons = [
            f"{part}: {listed(names, most=10) or 'none'}."
            for part, names in suggested.items()
            if names != _parts(plan)[part]
        ]
    lists = {
        title: [Check("info", one) for one in reasons],
        "Open questions": [Check("warning", one) for one in proposal.still_open(plan)],
    }
    for cell, (title, lines) in zip(st.columns(2, gap="large"), lists.items(), strict=True):
        if lines:
            with cell:
                show.text(title, strong=True)
                show.markup(html.render("checks.html", checks=lines, with_rows=False))


def offer_outcome() -> None:
    """Settings that were made before outcomes were known would pass them over."""
    session = current()
    if session.plan.outcome or session.source.sample or not (found := _proposal().plan.outcome):
        return
    show.note("warning", f"'{found.column}' looks like the outcome, and is not used as one.")
    button("Use it as the outcome", lambda: session.adopt(with_outcome(session.plan, found)))


def offer_afresh() -> None:
    session = current()
    if not session.source.sample:
        button(
            "Suggest the columns afresh",
            lambda: suggest_afresh(session, propose(session.audit.table).plan),
            disabled=not session.step.is_own,
            help="Start again from what this file suggests. Undo brings your settings back.",
        )


def _parts(plan: Plan) -> dict[str, list[str]]:
    parts: dict[str, list[str | None]] = {
        "Outcome": [plan.outcome.column if plan.outcome else None],
        "Scores": [one.column for one in plan.scores],
        "Protected groups": [one.column for one in plan.features if not one.context],
        "Context": [one.column for one in plan.features if one.context],
        "Cluster": [plan.inference.cluster],
        "Count": [plan.count],
    }
    return {part: sorted(filter(None, names)) for part, names in parts.items()}


def _proposal() -> Proposal:
    """For the open table, and for the positive class once that is chosen."""
    session = current()
    table, outcome = session.audit.table, session.plan.outcome
    key = table.digest, session.plan.reading, outcome
    if session.views.get("proposal", [None])[0] != key:
        proposal = propose(table)
        first = proposal.plan.outcome
        if first and outcome and outcome.positive and outcome.column == first.column:
            with suppress(ValueError):  # the data check names a value that the column lacks
                proposal = propose(table, outcome.positive)
        session.views["proposal"] = key, proposal
    return cast(Proposal, session.views["proposal"][1])


def choose_class(outcome: Outcome) -> None:
    """The positive class also picks between columns that sum to 1."""
    session = current()
    plan = session.plan.but(outcome=outcome)
    picked = for_positive_class(plan, session.audit.frame)
    if new := [s.column for s in picked.scores if s.column not in [s.column for s in plan.scores]]:
        words = f"With {listed(outcome.positive)} as positive, the score is {listed(new[:1])}."
        session.messages.append(("info", words))
    session.adopt(picked)


def ask_models() -> None:
    session = current()
    stack, frame = session.plan.stacked_models, session.audit.frame
    taken = [*(stack.made if stack else ()), *(score.column for score in session.plan.scores)]
    columns = [name for name in frame.columns if name not in taken]
    show.aside(
        "Where each person has a row for each model, the models are compared, and not pooled."
    )

    def adopt(new: StackedModels | None) -> None:
        session.adopt(with_stack(session.plan, new))

    optional(
        "Column that names the model",
        stack.column if stack else None,
        lambda name: adopt(None if name is None else stacked_by(frame, name)),
        columns,
        "None: every row is from the same models",
    )
    if stack is None:
        return
    levels = by_value(frame[stack.column])
    models = list(compress(levels.levels, ~levels.is_blank))
    first, *others = stack.models
    audited, compared, matched = st.columns(3)
    bound(
        audited.selectbox,
        "Model to audit",
        first,
        lambda new: adopt(stack.but(models=[new, *(one for one in stack.models if one != new)])),
        options=models,
    )
    bound(
        compared.multiselect,
        "Models to compare it with",
        others,
        lambda new: adopt(stack.but(models=[first, *new])),
        options=[model for model in models if model != first],
        select_all=False,
    )
    bound(
        matched.multiselect,
        "IDs that match their rows",
        list(stack.ids),
        lambda new: adopt(stack.but(ids=new)),
        options=[name for name in columns if name != stack.column],
        select_all=False,
        placeholder="None: by their order",
    )
