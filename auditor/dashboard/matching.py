"""Where a file differs from the one that the settings were made for, and putting that right."""

from contextlib import suppress
from functools import partial

import streamlit as st

from auditor.core.plan import Plan
from auditor.core.plan_edits import absent_columns, respelt_columns
from auditor.dashboard import show
from auditor.dashboard.opening import match, unfitted
from auditor.dashboard.session import current
from auditor.dashboard.widgets import button, optional
from auditor.evaluation.data_check import column_checks, level_checks
from auditor.text import listed

PER_ROW = 3


def match_columns() -> None:
    session = current()
    frame = session.audit.table.frame
    if plan := unfitted(session):
        absent = absent_columns(plan, frame)
        if not session.step.waiting:
            show.note(
                "warning",
                f"This file has no column {listed(absent, most=50)}, so your settings are put "
                "aside until a file has. If columns were renamed, say so here. If it is the wrong "
                "file or sheet, press Undo."
                + " Save the plan still saves those settings."
                * (not session.step.is_own),
            )
        _ask_names(plan, absent)
        return
    whole = session.step.whole or session.plan
    absent = [name for name in session.plan.absent_columns if name not in session.plan.columns]
    for check in column_checks(session.audit):
        if check.severity == "warning":
            show.note(check.severity, check.text)
    _ask_names(session.plan, [name for name in absent if name in whole.columns])
    if absent:
        button("Do without those settings", lambda: session.change(absent_columns=()))


def name_changed_levels() -> None:
    session = current()
    with suppress(ValueError):  # the data check says what is wrong
        for check in level_checks(session.audit):
            show.note(check.severity, check.text)
        if session.audit.changed_levels:
            button(
                "Expect this file's levels from now on", lambda: session.change(expected_levels={})
            )


def _ask_names(plan: Plan, absent: list[str]) -> None:
    session = current()
    frame = session.audit.table.frame
    found = respelt_columns(plan, frame)
    free = [name for name in frame.columns if name not in (*plan.columns, *found.values())]
    names = sorted({*absent, *(plan.renamed_columns.keys() & found.keys())})
    for first in range(0, len(names), PER_ROW):
        for cell, name in zip(st.columns(PER_ROW), names[first:], strict=False):
            with cell, st.container(gap="xxsmall"):
                show.text(f"{name} is now called", strong=True)
                optional(
                    "Its name in this file",
                    found.get(name),
                    partial(match, session, name),
                    free,
                    "Not in this file",
                    key=f"new name of {name}",
                    label_visibility="collapsed",
                )
