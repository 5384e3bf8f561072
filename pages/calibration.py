import streamlit as st

from auditor.dashboard import shell, show, widgets
from auditor.dashboard.session import current
from auditor.evaluation import section as evidence
from auditor.evaluation.calibration import ReliabilityBins

session, audit = current(), shell.ready_audit(*ReliabilityBins.needs)
by, strategy, bins = st.columns(3)
with by:
    feature = widgets.feature_view(audit.compared_features)
widgets.setting(
    strategy.selectbox,
    "Bins of",
    "calibration_strategy",
    **widgets.choice({"quantile": "Equal count", "uniform": "Equal width"}),
)
widgets.setting(bins.number_input, "Number of bins", "calibration_bins", min_value=1, max_value=100)

with show.working("Measuring calibration"):
    summary = audit.calibration().summary.labelled
if summary["note"].str.endswith("exactly 0 or 1").any():
    show.note("warning", "Some risks are exactly 0 or 1, so slope and intercept cannot be fitted.")
    widgets.button(
        "Clip them by a millionth",
        lambda: session.adopt(session.plan.with_score(session.plan.score.column, clip=True)),
    )
show.blocks(evidence.calibration(audit, feature))
