"""The Slices page: combinations of any columns in which the model does worse."""

from functools import partial

import pandas as pd
import streamlit as st

from auditor.core.data.conditions import OUTSIDE, Slice
from auditor.core.design import Feature
from auditor.core.question import Need
from auditor.dashboard import layout, show, widgets
from auditor.dashboard.controls.columns import ask_use
from auditor.dashboard.state.session import current
from auditor.findings.text import by_rank
from auditor.slices import section as slices

session = current()
audit = layout.require_audit(*([] if session.plan.outcome else [Need.USE]))
plan, results = audit.plan, st.container()


def make_feature(rule: Slice, rows: pd.DataFrame) -> None:
    """With no protected group in it, it is a risk factor or a setting."""
    is_context = not rows["is_protected"].any()
    feature = Feature(column=rule.name, reference=OUTSIDE, context=is_context)
    latest = current().plan
    current().change(
        slices=[*(other for other in latest.slices if other.name != rule.name), rule],
        features=[*latest.features, feature],
    )


def card(rule: Slice, rows: pd.DataFrame) -> None:
    with st.container(border=True):
        show.markup(slices.card(rows, result))
        first, *others = rule.conditions
        is_level = not (others or first.negated) and len(first.levels) == 1
        if rule.name in plan.every_feature or (is_level and first.column in plan.every_feature):
            show.aside("This slice is among the features, so every page measures it, on all rows.")
            show.link("metrics", "See its metrics")
        else:
            key = f"feature of slice {rows['rank'].iloc[0]}"
            widgets.button("Make it a feature", partial(make_feature, rule, rows), key=key)


# The settings come first, so that they stay in reach when the search refuses them.
widgets.setting(st.checkbox, "Put this search in the report", "discover")
with st.expander("Columns", expanded=plan.discover_columns is not None):
    made = {rule.name for rule in plan.slices}
    widgets.bound(
        st.multiselect,
        "Columns to search",
        list(plan.discover_columns or ()),
        lambda names: session.change(discover_columns=names or None),
        options=[name for name in audit.frame.columns if name not in made],
        placeholder="Every suitable column",
        help="A column that you choose is not skipped for its name, or for looking like an ID.",
    )
    skipped = st.container()
with results:
    with show.working("Searching for slices"):
        result = audit.discover()
    for caution in result.cautions:
        show.note("warning", caution)
    show.blocks(slices.summary(result))
    if plan.flag_means is None:
        ask_use()
    layout.threshold_line(audit)
    for rows in by_rank(result.table, "concern"):
        card(result.slices[rows["rank"].iloc[0]], rows)
    if noted := by_rank(result.table, "noted"):
        st.subheader("Noted", anchor=False)
        show.aside(slices.NOTED)
        for rows in noted:
            card(result.slices[rows["rank"].iloc[0]], rows)
with skipped:
    show.blocks(slices.columns(result))
