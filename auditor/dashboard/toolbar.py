"""What can be done with one's work from any page: undo, redo, save and forget."""

from typing import Literal

import streamlit as st

from auditor.dashboard import admission, internals, show
from auditor.dashboard.history import MOST_STEPS
from auditor.dashboard.opening import plan_to_save
from auditor.dashboard.session import current
from auditor.dashboard.widgets import button


def toolbar() -> None:
    session = current()
    past, now, future = session.history
    undone = "the upload that failed" if session.unread else now.action if past else ""
    button(
        "Undo",
        session.undo,
        icon=":material/undo:",
        type="tertiary",
        disabled=not (past or session.unread),
        key="undo",
        help=f"Undo {undone or 'a change'}. It goes back {MOST_STEPS} changes, and "
        "as far as the upload before this one.",
    )
    button(
        "Redo",
        session.redo,
        icon=":material/redo:",
        type="tertiary",
        disabled=not future,
        key="redo",
        help=f"Redo {future[0].action if future else 'what was undone'}.",
    )
    plan_download("Save the plan", type="tertiary")
    with st.popover(
        "Forget my data",
        icon=":material/delete:",
        type="tertiary",
        key="forgetting",
        on_change="rerun",
    ):
        show.text(admission.keeping())
        show.text("Forgetting frees the files and settings of all this browser's tabs, for good.")
        button("Forget it now", _forget, type="primary")


def plan_download(label: str, type: Literal["secondary", "tertiary"] = "secondary") -> None:
    session = current()
    st.download_button(
        label,
        internals.after_pending_changes(lambda: plan_to_save(session).to_json()),
        "plan.json",
        "application/json",
        on_click="ignore",
        icon=":material/download:",
        type=type,
    )


def _forget() -> None:
    admission.forget()
    st.session_state["forgetting"] = False
