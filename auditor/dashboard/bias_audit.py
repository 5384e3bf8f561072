"""The hiring bias audit: its settings, its tables and its download."""

import datetime
from collections.abc import Callable
from typing import Any

import streamlit as st

from auditor.api.workspace import Workspace
from auditor.bias_audit import document as bias_audit
from auditor.bias_audit.rates import Categories
from auditor.core.question import Need
from auditor.dashboard import internals, show, widgets
from auditor.dashboard.session import current

COLUMNS = {
    "sex": ("Column of sex", "Choose a column"),
    "race": ("Column of race/ethnicity", "Choose a column"),
    "ethnicity": ("Separate column for Hispanic or Latino", "None"),
}
DATES = {"min_value": datetime.date(1990, 1, 1), "max_value": datetime.date(2100, 1, 1)}


def offer_bias_audit(audit: Workspace) -> None:
    """Folded away, and absent unless a decision can be favourable."""
    if audit.lacks(*Categories.needs):
        return
    title = "Hiring bias audit (New York City Local Law 144)"
    box = st.expander(title, key="bias audit", on_change="rerun")
    if not box.open:
        return
    with box:
        show.aside(
            "The summary that the law asks an employer to publish, for an independent auditor to "
            "check. It shows exact counts, as the rule requires: small groups are not protected."
        )
        _choose_columns(audit)
        _settings(audit)
        try:
            _results(audit)
        except ValueError as error:
            show.note("info", str(error))


def _change(**changes: Any) -> None:
    session = current()
    session.change(bias_audit=session.plan.bias_audit.but(**changes))


def _setting(widget: Callable[..., object], label: str, field: str, **options: Any) -> None:
    value = getattr(current().plan.bias_audit, field)
    widgets.bound(widget, label, value, lambda new: _change(**{field: new}), **options)


def _choose_columns(audit: Workspace) -> None:
    found = bias_audit.columns(audit)

    def choose(role: str) -> Callable[[str | None], None]:
        return lambda name: _change(**found | {role: name})  # the others stay as they are shown

    for place, (role, (label, nothing)) in zip(st.columns(3), COLUMNS.items(), strict=True):
        with place:
            widgets.optional(label, found.get(role), choose(role), audit.frame.columns, nothing)


def _settings(audit: Workspace) -> None:
    _setting(
        st.text_area,
        "Source and explanation of the data",
        "source",
        help="Whose applicants, and over what time. For test data, say also why historical data "
        "was not used, and how it was made.",
    )
    dates, first_use, unknown = st.columns(3)
    _setting(dates.date_input, "Date of the audit (today, if empty)", "audit_date", **DATES)
    _setting(first_use.date_input, "Distribution date (first use)", "distribution_date", **DATES)
    _setting(
        unknown.multiselect,
        "Further values that mean unknown",
        "unknown",
        options=[],
        accept_new_options=True,
        placeholder="Such as U or 99",
    )
    if not (audit.lacks(Need.GRADES) or audit.lacks(Need.THRESHOLD)):
        label = "Use the rate of scoring above the median, here and in all impact ratios"
        widgets.setting(st.checkbox, label, "above_median")
    _setting(st.checkbox, "Exclude categories under 2% from the impact ratios", "exclude_small")
    if audit.plan.bias_audit.exclude_small:
        _setting(st.text_input, "The auditor's justification for that", "justification")


def _results(audit: Workspace) -> None:
    session, sections = current(), bias_audit.sections(audit)
    if omissions := bias_audit.omissions(audit):
        show.note("warning", f"Before it is published, give: {'; '.join(omissions)}.")
    st.download_button(
        "Download the bias audit summary",
        internals.after_pending_changes(lambda: bias_audit.render(session.audit)),
        "bias-audit.html",
        "text/html",
        on_click="ignore",
        icon=":material/download:",
    )
    for section in sections:
        show.text(section.title, strong=True)
        show.markup(section.table)
        show.aside(" ".join([section.lowest, *section.notes]))
