"""The Compare groups page: impact ratios, and each level against its reference."""

import streamlit as st

from auditor.adjustment import section as adjustment
from auditor.core.question import Need
from auditor.dashboard import layout, show, widgets
from auditor.dashboard.controls.features import choose_reference
from auditor.dashboard.controls.follow_up import choose_adjustment
from auditor.dashboard.state.session import current
from auditor.evaluation import figures
from auditor.evaluation import section as evaluation
from auditor.evaluation.fairness import Fairness, Impact
from auditor.metrics.catalogue import built_ins, is_known
from auditor.text import listed

ERROR_RATES = ["fnr", "fpr"]

session, audit = current(), layout.require_audit(Need.GROUPS)
plan = audit.plan
layout.threshold_line(audit)
by, against, contrast = st.columns(3)
with by:
    feature = widgets.select_view("Group by", audit.compared_features, key=widgets.GROUP_BY)
with against:
    choose_reference(audit, feature)
widgets.setting(contrast.selectbox, "Compare by", "contrast", options=["difference", "ratio"])

if not audit.lacks(*Impact.needs):
    st.subheader("Impact ratios", anchor=False)
    if not audit.lacks(Need.THRESHOLD, Need.GRADES):
        widgets.setting(
            st.checkbox,
            "Compare rates of scoring above the median, not of being flagged",
            "above_median",
        )
    show.blocks(evaluation.impact(audit, [feature]), "Measuring impact")

st.subheader("Against the reference group", anchor=False)
known = [
    *ERROR_RATES,
    *(metric.name for metric in (*audit.chosen_metrics, *built_ins(), *audit.custom)),
]
known += [name for name in plan.compared_metrics or () if is_known(name, audit.custom)]
offered = {metric.name: metric for metric in audit.usable(audit.named(known))}
usual = [name for name in ERROR_RATES if name in offered] or [
    metric.name for metric in audit.comparable()
]
wanted = usual if plan.compared_metrics is None else plan.compared_metrics
metrics = [offered[name] for name in wanted if name in offered]
widgets.bound(
    st.multiselect,
    "Metrics to compare",
    [metric.name for metric in metrics],
    lambda names: session.change(compared_metrics=names),
    select_all=False,
    **widgets.labelled_options(
        {name: metric.label for name, metric in offered.items() if metric.ci_eligible}
    ),
)
if skipped := [name for name in plan.compared_metrics or () if name not in offered]:
    show.aside(f"Not available with this data and these settings: {listed(skipped, most=30)}.")
choose_adjustment(audit)
if metrics:
    show.blocks(adjustment.explanation(audit, feature, metrics), "Comparing like with like")
    show.blocks(evaluation.contrasts(audit, feature, metrics), "Comparing groups")
if not audit.lacks(*Fairness.needs, Need.BOTH_SIDES):
    show.blocks(evaluation.fairness(audit, [feature]), "Measuring fairness")

plain = [feature.column for feature in plan.features if feature.column in audit.compared_features]
if len(plain) > 1 and offered:
    st.subheader("Two features at once", anchor=False)
    first, second, third = st.columns(3)
    with first:
        down = widgets.select_view("Down", plain)
    with second:
        across = widgets.select_view("Across", [name for name in plain if name != down])
    with third:
        name = widgets.select_view(
            "Metric", {name: metric.label for name, metric in offered.items()}, key=widgets.METRIC
        )
    with show.working("Measuring each combination"):
        heat_map = figures.heat_map(audit, down, across, offered[name])
    show.chart(heat_map)
