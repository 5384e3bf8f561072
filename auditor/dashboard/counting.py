"""Saying which column counts the people in a row, and which holds sampling weights."""

from functools import partial

import streamlit as st

from auditor.core.plan_edits import without_groups
from auditor.dashboard import show
from auditor.dashboard.session import current
from auditor.dashboard.widgets import button, optional

ROLES = {"count": "count of people", "weight": "sampling weight"}
OTHER = {"count": "weight", "weight": "count"}


def is_in_use() -> bool:
    plan = current().plan
    return plan.count is not None or plan.weight is not None


def choose() -> None:
    session = current()
    plan = session.plan
    taken = [part.column for part in (plan.outcome, *plan.scores) if part]
    columns = [name for name in session.audit.frame.columns if name not in taken]
    left, right = st.columns(2, gap="large")
    with left:
        optional(
            "Count",
            plan.count,
            partial(_map, "count"),
            columns,
            "None: each row is one person",
            help="In a summary table, the number of people that each row stands for. Results are "
            "those of the table with each row repeated.",
        )
    with right:
        optional(
            "Sampling weight",
            plan.weight,
            partial(_map, "weight"),
            columns,
            "None: all weigh the same",
            help="In a survey, or a sample that favours cases, how much of the population each row "
            "stands for. Estimates follow the weights, and intervals the sample that was taken.",
        )


def offer() -> None:
    """The question, beside the one click that answers it."""
    audit = current().audit
    try:
        with show.working("Preparing the rows"):
            found = audit.doubts.unanswered(audit.plan)
    except ValueError:  # the data check says why
        return
    for column, role, _ in found[:1]:
        show.note("warning", f"'{column}' looks like a {ROLES[role]}, and is not used as one.")
        button(f"Use it as the {role}", partial(_map, role, column))


def _map(role: str, column: str | None) -> None:
    """The column gives up being a feature, or the other of the two."""
    session = current()
    plan = session.plan if column is None else without_groups(session.plan, [column])
    freed = {OTHER[role]: None} if getattr(plan, OTHER[role]) == column else {}
    session.adopt(plan.but(**{role: column}, **freed))
