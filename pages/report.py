from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from auditor.api.workspace import Workspace
from auditor.core.question import Need
from auditor.dashboard import internals, shell, show, widgets
from auditor.dashboard.bias_audit import offer_bias_audit
from auditor.dashboard.cover import cover_form
from auditor.dashboard.session import current
from auditor.dashboard.toolbar import plan_download
from auditor.disclosure import section as protection
from auditor.disclosure.shared_audit import TooFewToShare, shareable
from auditor.evaluation.impact import Impact
from auditor.evaluation.result import Result
from auditor.findings.kinds import KINDS
from auditor.findings.result import Findings
from auditor.report import document, exports
from auditor.report.workbook import workbook

RESULTS: dict[str, Callable[[Workspace], Result | Findings]] = {
    "findings": lambda audit: audit.findings(),
    "metrics": lambda audit: audit.metrics(audit.measured),
    "impact": Workspace.evaluate_impact,
}

session = current()
if session.unread:  # its report could pass for that of the new file, above all under one name
    shell.next_step(
        "There is no report until you replace that upload, or go on without it.", "data"
    )
audit = shell.ready_audit(*([] if session.plan.outcome else [Need.USE]))
shell.threshold_line(audit)


def download(label: str, make: Callable[[Workspace], Any], name: str, **options: Any) -> None:
    """Made on the click, from the plan as it then is: the same click may have left a box."""
    latest = internals.after_pending_changes(lambda: make(session.audit))
    st.download_button(
        label, latest, name, on_click="ignore", icon=":material/download:", **options
    )


def exported(name: str, kind: str, audit: Workspace) -> bytes:
    return exports.FORMATS[kind](RESULTS[name](shareable(audit)))


show.text(
    "One HTML file for a committee. It opens offline, prints well, and holds no rows of data. "
    "It is written when you ask for it."
)
download(
    "Download the report", document.render, "audit-report.html", mime="text/html", type="primary"
)

st.subheader("Page one", anchor=False)
show.aside("All of these may be left blank. The plan keeps them.")
cover_form()

st.subheader("Small groups", anchor=False)
widgets.setting(
    st.number_input,
    "Smallest count that may be shown",
    "min_cell",
    min_value=0,
    width=260,
    help="In the report, results and charts below, a level with fewer people, cases or non-cases "
    "is pooled with others. 0 turns this off. The other pages never pool.",
)
try:
    with show.working("Pooling small groups"):
        shared = shareable(audit)
        brief = protection.in_brief(shared)
except TooFewToShare as reason:
    show.note("warning", str(reason))
else:
    show.note("warning" if shared is audit else "info", brief)
    show.blocks(protection.warning(shared, KINDS))
    st.subheader("Results", anchor=False)
    show.aside("The workbook has every analysis, on a sheet of its own.")
    download("Download the workbook", workbook, "audit.xlsx")
    for name in (one for one in RESULTS if one != "impact" or not audit.lacks(*Impact.needs)):
        with st.container(horizontal=True):
            for kind, label in {"csv": "CSV", "xlsx": "Excel", "json": "JSON"}.items():
                make = partial(exported, name, kind)
                download(f"{name.title()} as {label}", make, f"{name}.{kind}")

    st.subheader("Charts", anchor=False)
    show.aside(
        "The report's charts, and each level's calibration and decision plots, in a ZIP file."
    )
    with st.container(horizontal=True):
        for picture in ("svg", "png"):
            if st.button(f"Draw charts as {picture.upper()}"):
                draw = partial(lambda kind, one: document.chart_archive(one, kind), picture)
                try:
                    with show.working("Drawing"):
                        draw(audit)
                except ValueError as error:
                    show.note("error", str(error))
                    continue
                download(
                    f"Charts as {picture.upper()}", draw, f"charts-{picture}.zip", type="primary"
                )

st.subheader("Plan", anchor=False)
show.aside(
    "Every setting, and no data rows. Load it on the Data page with next month's file, or give it "
    "to auditor run --plan."
)
plan_download("Download the plan")
offer_bias_audit(audit)
