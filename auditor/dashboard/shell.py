"""What surrounds every page: which data is showing, messages, and what to do next."""

from contextlib import suppress
from functools import partial
from typing import NoReturn

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from auditor.api.audit import ToleranceTooLarge
from auditor.api.workspace import Workspace
from auditor.core.plan_edits import absent_columns
from auditor.core.question import Need, UnmetNeed
from auditor.dashboard import admission, internals, server, show, widgets
from auditor.dashboard.forerunner import FORERUNNER
from auditor.dashboard.hosting import page_file
from auditor.dashboard.limits import check_groups
from auditor.dashboard.session import current
from auditor.dashboard.toolbar import toolbar
from auditor.dashboard.uncertainty import uncertainty_settings
from auditor.evaluation.cautions import whom_rows_stand_for
from auditor.evaluation.data_check import column_checks, scarcity_checks, threshold_checks
from auditor.progress import Stopped, while_wanted
from auditor.text import counted, listed
from auditor.view import html
from auditor.view.glossary import WHY_NOT

PAGE_STYLE = """
[data-testid="stMainBlockContainer"] { padding: 3.2rem 2.5rem 4rem; max-width: 86rem; }
@media (max-width: 640px) { [data-testid="stMainBlockContainer"] { padding-inline: 1rem; } }
h1 { font-size: 2rem !important; padding: 0 0 .9rem !important; }
/* In the header, which does not scroll: Undo is in sight wherever a change is made. */
@media (min-width: 800px) {
  div:has(> .st-key-toolbar) { position: fixed; top: .6rem; right: 9rem; z-index: 999990; }
}
h3 { font-size: 1.3rem !important; }
"""


def run(page: StreamlitPage) -> None:
    admission.wait_for_a_place()
    is_open = internals.presence() if server.places else lambda: True
    with FORERUNNER.after_page(current(), is_open), suppress(Stopped), while_wanted(is_open):
        _surround(page)


def _surround(page: StreamlitPage) -> None:
    st.html(f"<style>{html.stylesheet()}{PAGE_STYLE}</style>")
    session = current()
    with st.container(horizontal=True, width="content", key="toolbar"):
        toolbar()
    with st.container(gap="xsmall"):
        st.title(page.title, anchor=False)
        _say_which_data()
        _say_what_is_not_in_force()
        while session.messages:
            show.note(*session.messages.pop(0))
    with st.sidebar:
        _choose_score()
        uncertainty_settings()
    try:
        page.run()
    except UnmetNeed as error:  # whose own remedy names Python's calls
        show.note("info", WHY_NOT[error.need])
    except ToleranceTooLarge as error:  # its box comes after the findings that it stops
        show.note("error", str(error))
        widgets.button(f"Use {error.meant:g}", partial(session.change, tolerance=error.meant))
    except ValueError as error:
        show.note("error", str(error))


def ready_audit(*needs: Need) -> Workspace:
    """The audit, or else a stop that says what is missing."""
    session = current()
    audit = session.audit
    if not session.confirmed:
        next_step("Check the suggested columns, and confirm them.", "data")
    try:
        with show.working("Preparing the rows"):
            _ = audit.study.score, audit.features
            check_groups(audit)
    except ValueError as error:
        next_step(str(error), "data")
    misfits = (check for check in column_checks(audit) if check.severity == "warning")
    for check in (*misfits, *scarcity_checks(audit)):
        show.note(check.severity, check.text)
    if need := audit.lacks(*needs):
        next_step(WHY_NOT[need], "thresholds" if need is Need.THRESHOLD else "data")
    return audit


def threshold_line(audit: Workspace, *, on_its_page: bool = False) -> None:
    """The threshold behind the figures that follow, or what is missing for want of one."""
    if on_its_page:
        show.note("info", audit.threshold_story)
    elif audit.lacks(Need.THRESHOLD):
        show.note("info", "There is no threshold yet, so only measures that need none are shown.")
        link("thresholds", "Choose a threshold")
    else:
        show.aside(audit.threshold_story)
    for check in threshold_checks(audit, audit.plan.score):
        show.note(check.severity, check.text)


def next_step(words: str, page: str) -> NoReturn:
    show.note("info", words)
    link(page, f"Go to {page.title()}")
    st.stop()


def link(page: str, label: str) -> None:
    st.page_link(page_file(page), label=label, icon=":material/arrow_forward:")


def _say_which_data() -> None:
    session = current()
    source, audit = session.source, session.audit
    what = f"the sample “{source.sample}”" if source.sample else f"your file {source.name}"
    if source.stacked:
        what = f"your files {audit.table.name}"
    if session.unread and not source.sample:
        what = f"your earlier file {source.name}"
    words = f"Showing {what}: {counted(len(audit.table.frame), 'row')}"
    try:
        with show.working("Preparing the rows"):
            left_out, why = audit.rows.n_left_out, audit.rows.why_left_out
            more = list(whom_rows_stand_for(audit.study))
    except ValueError:  # the page says what is wrong
        left_out, why, more = 0, "", []
    words += f", of which {left_out:,} are left out{why}." if left_out else "."
    more += [f"Model: {audit.plan.score.column}."] if audit.plan.scores else []
    show.aside(" ".join([words, *more]))


def _say_what_is_not_in_force() -> None:
    session = current()
    if session.unread:
        show.note("error", f"{session.unread.error} Nothing shown comes from that upload.")
        widgets.button("Go on without that upload", session.discard_unread)
    if plan := session.step.waiting:
        absent = absent_columns(plan, session.audit.table.frame)
        remedy = "" if session.source.sample else ", or say there what these columns are now called"
        show.note(
            "info",
            f"Your plan is waiting for its file, since this data has no column {listed(absent)}. "
            f"Upload the file on the Data page{remedy}.",
        )
        widgets.button("Discard that plan", session.discard_waiting)


def _choose_score() -> None:
    session = current()
    if len(session.plan.scores) > 1:
        widgets.bound(
            st.selectbox,
            "Model under audit",
            session.plan.audited_score or session.plan.score.column,
            lambda column: session.change(audited_score=column),
            options=[score.column for score in session.plan.scores],
        )
