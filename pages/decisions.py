"""The Decision curves page: net benefit over a range of risk thresholds."""

import streamlit as st

from auditor.dashboard import layout, show, widgets
from auditor.evaluation import section as evaluation
from auditor.evaluation.decision_curves import DecisionCurve

audit = layout.require_audit(*DecisionCurve.needs)
by, models, span = st.columns(3, gap="large")
with by:
    feature = widgets.select_feature(audit.compared_features)
with models:
    scores = audit.risk_scores
    if len(scores) > 1 and not widgets.select_view(
        "Models", {True: "All models", False: "The one under audit"}
    ):
        scores = scores[:1]
widgets.setting(
    span.slider,
    "Threshold probabilities: risks at which acting may be worthwhile",
    "decision_range",
    min_value=0.001,
    max_value=0.999,
    step=0.001,
    format="percent",
)

show.blocks(evaluation.decisions(audit, scores, feature), "Weighing catches against false alarms")
