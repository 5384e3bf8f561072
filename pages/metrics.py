"""The Metrics page: the chosen metrics for every level, with intervals."""

import streamlit as st

from auditor.dashboard import layout, show, widgets
from auditor.dashboard.controls.formulas import edit_formulas
from auditor.dashboard.state.session import current
from auditor.evaluation import section as evaluation
from auditor.metrics.catalogue import RECOMMENDED, built_ins
from auditor.text import listed

session, audit = current(), layout.require_audit()
plan, chosen = audit.plan, audit.chosen_metrics
labels = {metric.name: metric.label for metric in (*built_ins(), *audit.custom, *chosen)}
labels |= {"f0_5": "F0.5 Score", "f2_0": "F2.0 Score"}
sets = {names: title for title, names in RECOMMENDED.items()}
typed = [name for name in plan.metrics if name in plan.formulas]  # these stay with any set
plain = tuple(name for name in plan.metrics if name not in typed)
widgets.bound(
    st.segmented_control,
    "Recommended sets",
    sets.get(plain),
    lambda title: session.change(metrics=[*RECOMMENDED.get(title, plain), *typed]),
    options=list(RECOMMENDED),
)
widgets.bound(
    st.multiselect,
    "Metrics",
    [metric.name for metric in chosen],
    lambda names: session.change(metrics=names),
    select_all=False,
    **widgets.labelled_options(labels),
)
if "expected_cost" in plan.metrics:
    alarm, miss = st.columns(2)
    widgets.setting(
        alarm.number_input, "Cost of a false alarm", "false_positive_cost", min_value=0.0
    )
    widgets.setting(miss.number_input, "Cost of a miss", "false_negative_cost", min_value=0.0)
if plan.outcome:
    with st.expander("Your own metrics"):
        edit_formulas()

layout.threshold_line(audit)
metrics = audit.usable(chosen)
if skipped := [metric.label for metric in chosen if metric not in metrics]:
    show.aside(
        f"Not shown: {listed(skipped, most=30)}. Each needs an outcome, a threshold or a "
        "probability that this audit lacks."
    )
if not metrics:
    show.note("info", "Choose a metric, or one of the recommended sets.")
    st.stop()

show.blocks(evaluation.by_level(audit, metrics), "Measuring every group")

st.subheader("Confidence intervals by group", anchor=False)
with st.columns(2)[0]:
    name = widgets.select_view(
        "Metric", {metric.name: metric.label for metric in metrics}, key=widgets.METRIC
    )
rows = audit.metrics(metrics).labelled
features = [feature for feature, grouping in audit.features.items() if len(grouping)]
show.blocks([evaluation.interval_charts(audit, rows[rows["metric"] == name], features)])
