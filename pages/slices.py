from functools import partial

import pandas as pd
import streamlit as st

from auditor.core.data.conditions import OUTSIDE, Slice
from auditor.core.design import Feature
from auditor.core.question import Need
from auditor.dashboard import roles, shell, show, widgets
from auditor.dashboard.session import current
from auditor.findings.text import by_rank
from auditor.slices import section as slices

session = current()
audit = shell.ready_audit(*([] if session.plan.outcome else [Need.USE]))
plan, results = audit.plan, st.container()


def make_feature(one: Slice, rows: pd.DataFrame) -> None:
    """With no protected group in it, it is a risk factor or a setting."""
    is_context = not rows["is_protected"].any()
    feature = Feature(column=one.name, reference=OUTSIDE, context=is_context)
    now = current().plan
    current().change(
        slices=[*(other for other in now.slices if other.name != one.name), one],
        features=[*now.features, feature],
    )


def card(one: Slice, rows: pd.DataFrame) -> None:
    with st.container(border=True):
        show.markup(slices.card(rows))
        first, *others = one.conditions
        is_level = not (others or first.negated) and len(first.levels) == 1
        if one.name in plan.every_feature or (is_level and first.column in plan.every_feature):
            show.aside("This slice is among the features, so every page measures it, on all rows.")
            shell.link("metrics", "See its metrics")
        else:
            key = f"feature of slice {rows['rank'].iloc[0]}"
            widgets.button("Make it a feature", partial(make_feature, one, rows), key=key)


# The settings come first, so that they stay in reach when the search refuses them.
widgets.setting(st.checkbox, "Put this search in the report", "discover")
with st.expander("Columns", expanded=plan.discover_columns is not None):
    made = {one.name for one in plan.slices}
    widgets.bound(
        st.multiselect,
        "Columns to search",
        list(plan.discover_columns or ()),
        lambda names: session.change(discover_columns=names or None),
        options=[name for name in audit.frame.columns if name not in made],
        placeholder="All that are fit to search",
        help="A column that you choose is not skipped for its name, or for looking like an ID.",
    )
    skipped = st.container()
with results:
    with show.working("Searching for slices"):
        found = audit.discover()
    for caution in found.cautions:
        show.note("warning", caution)
    show.blocks(slices.summary(found))
    if plan.flag_means is None:
        roles.ask_use()
    shell.threshold_line(audit)
    for rows in by_rank(found.table, "concern"):
        card(found.slices[rows["rank"].iloc[0]], rows)
    if noted := by_rank(found.table, "noted"):
        st.subheader("Noted", anchor=False)
        show.aside(slices.NOTED)
        for rows in noted:
            card(found.slices[rows["rank"].iloc[0]], rows)
with skipped:
    show.blocks(slices.columns(found))
