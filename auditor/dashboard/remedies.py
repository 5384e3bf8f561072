"""Buttons for rows that cannot be audited as they stand, and boxes that take the choice back."""

import streamlit as st

from auditor.core.rows import BlankMayMeanNo, IncompleteRows, UnreadableRows
from auditor.dashboard import show
from auditor.dashboard.session import current
from auditor.dashboard.widgets import bound, button, setting


def offer(error: IncompleteRows) -> None:
    session = current()
    show.note("warning", str(error))
    if isinstance(error, UnreadableRows):
        button("Leave those rows out", lambda: session.change(drop_unreadable=True), type="primary")
    elif isinstance(error, BlankMayMeanNo):
        with st.container(horizontal=True):
            button("A blank means no", lambda: _blank_means_no(True), type="primary")
            button("A blank means unknown", lambda: session.change(drop_incomplete=True))
    else:
        label = "Go on without those values"
        button(label, lambda: session.change(drop_incomplete=True), type="primary")


def choose() -> None:
    setting(
        st.checkbox,
        "Leave out rows with a stray cell, such as an error code, in a score or the outcome",
        "drop_unreadable",
    )
    if outcome := current().plan.outcome:
        bound(st.checkbox, "A blank outcome means no", outcome.blank_is_negative, _blank_means_no)


def _blank_means_no(is_so: bool) -> None:
    session = current()
    if outcome := session.plan.outcome:
        session.change(outcome=outcome.but(blank_is_negative=is_so))
