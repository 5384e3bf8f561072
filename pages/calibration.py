"""The Calibration page: predicted risks against observed rates, by group."""

import numpy as np
import streamlit as st

from auditor.dashboard import layout, show, widgets
from auditor.dashboard.state.session import current
from auditor.evaluation import section as evaluation
from auditor.evaluation.calibration import ReliabilityBins

session, audit = current(), layout.require_audit(*ReliabilityBins.needs)
by, strategy, bins = st.columns(3)
with by:
    feature = widgets.select_feature(audit.compared_features)
widgets.setting(
    strategy.selectbox,
    "Bins of",
    "calibration_strategy",
    **widgets.labelled_options({"quantile": "Equal count", "uniform": "Equal width"}),
)
widgets.setting(bins.number_input, "Number of bins", "calibration_bins", min_value=1, max_value=100)

with show.working("Measuring calibration"):
    audit.calibration()
cohort = audit.study.cohort
has_both_classes = 0 < cohort.truth.sum() < cohort.n_known  # or else there is nothing to fit
if has_both_classes and np.isinf(audit.study.score.logits[cohort.known]).any():
    show.note("warning", "Some risks are exactly 0 or 1, so slope and intercept cannot be fitted.")
    widgets.button(
        "Move those risks in by a millionth",
        lambda: session.adopt(session.plan.with_score(session.plan.score.column, clip=True)),
    )
show.blocks(evaluation.calibration(audit, feature))
