"""The Report page: a preview of page one, the report, and a menu of the other downloads."""

import streamlit as st

from auditor.core.question import Need
from auditor.dashboard import layout, show, widgets
from auditor.dashboard.controls.report import (
    cover_form,
    download,
    offer_bias_audit,
    other_downloads,
)
from auditor.dashboard.state.session import current
from auditor.disclosure import section as disclosure
from auditor.disclosure.shared_audit import TooFewToShare, shareable
from auditor.findings.kinds import KINDS
from auditor.report import document

session = current()
if session.failed_upload:  # its report could pass for that of the new file
    layout.stop_and_point_to(
        "There is no report until you replace that upload, or go on without it.", "data"
    )
audit = layout.require_audit(*([] if session.plan.audited_outcome else [Need.USE]))

buttons = st.container(horizontal=True, vertical_alignment="center")
with buttons:
    download(
        "Download the report",
        document.render,
        "audit-report.html",
        mime="text/html",
        type="primary",
    )
preview, settings = st.columns([5, 2], gap="medium")
with settings:
    widgets.setting(
        st.number_input,
        "Smallest count that may be shown",
        "min_cell",
        min_value=0,
        help="In every download, a group with fewer people, cases or non-cases is pooled with "
        "others. 0 turns this off. The other pages never pool.",
    )
    try:
        with show.working("Pooling small groups"):
            shared = shareable(audit)
            brief = disclosure.in_brief(shared)
    except TooFewToShare as reason:
        show.note("warning", str(reason))
        shared, can_share = audit, False
    else:
        show.note("warning" if shared is audit else "info", brief)
        show.blocks(disclosure.warning(shared, KINDS))
        can_share = True
    with st.expander("Title, notes and signatures"):
        cover_form()
    layout.threshold_line(audit)
with buttons:
    with st.popover("Other downloads"), st.container(gap="xsmall", width=460):
        other_downloads(audit, can_share=can_share)
    show.aside("One HTML file for a committee. It opens offline, prints well, and holds no rows.")
offer_bias_audit(audit)
with preview:  # last, so that nothing waits for it
    with show.working("Writing page one"):
        page_one = document.preview(shared)
    st.iframe(page_one, height=540, alt="A preview of the report's first page")
