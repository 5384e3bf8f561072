"""The Calibration page's answer, and its controls, which open on the group with the problem."""

import numpy as np
import streamlit as st

from auditor.api.workspace import Workspace
from auditor.dashboard import show, widgets
from auditor.dashboard.state.session import current
from auditor.evaluation import figures
from auditor.evaluation import text as sentences
from auditor.evaluation.calibration import judge_calibration
from auditor.evaluation.section import calibration_findings
from auditor.findings.kinds import MEANING
from auditor.text import counted

MAX_LEVELS = 500  # in a select box


def answer(audit: Workspace) -> tuple[str, str]:
    """A status and a few sentences. They are the findings', so that the two pages agree."""
    found = calibration_findings(audit)
    if len(found):
        first, others = found.iloc[0], len(found.drop_duplicates(["feature", "level"])) - 1
        more = f" Findings has {counted(others, 'more such group')}." if others else ""
        return "concern" if first["status"] == "concern" else "mixed", first["sentence"] + more
    calibration, scorecard = audit.calibration_of(None), audit.for_score().findings().scorecard
    summary, bins = calibration.summary.labelled, calibration.bins
    overall = sentences.calibration(summary, bins)
    asked = scorecard[scorecard["question"] == MEANING]
    if len(open_ := asked["feature"][~asked["status"].isin(["clear", "not_applicable"])]):
        by = " or ".join(open_) if len(open_) <= 3 else f"any of {len(open_)} features"
        return "unsettled", f"{overall} A gap by {by} cannot be ruled out."
    if not (asked["status"] == "clear").any():
        return "unsettled", overall
    verdict = judge_calibration(summary, bins)
    status = "clear" if verdict.average == "right" and not verdict.spread else "unsettled"
    return status, f"{overall} A score means about the same in the groups that could be judged."


def offer_clipping(audit: Workspace) -> None:
    session, cohort = current(), audit.study.cohort
    has_both_classes = 0 < cohort.truth.sum() < cohort.n_known  # or else there is nothing to fit
    if has_both_classes and np.isinf(audit.study.score.logits[cohort.known]).any():
        show.note(
            "warning", "Some risks are exactly 0 or 1, so slope and intercept cannot be fitted."
        )
        widgets.button(
            "Move those risks in by a millionth",
            lambda: session.adopt(session.plan.with_score(session.plan.score.column, clip=True)),
        )


def problems(audit: Workspace) -> dict[str, str]:
    """Each feature that has a finding, with the level of its first one. The gravest is first."""
    features = {audit.features[feature].name: feature for feature in audit.compared_features}
    found = calibration_findings(audit).drop_duplicates("feature")
    pairs = zip(found["feature"], found["level"], strict=True)
    return {features[name]: level for name, level in pairs if name in features}


def choose_feature(audit: Workspace) -> str | None:
    """Its choice is not shared with other pages, where another feature may have been looked at."""
    if features := list(dict.fromkeys([*problems(audit), *audit.compared_features])):
        return widgets.select_view("Group by", features, key="calibration by", width=200)
    return None


def choose_group(audit: Workspace) -> tuple[str | None, str]:
    """A level that is large enough to draw, or failing any, all rows."""
    feature = choose_feature(audit)
    if not (feature and (levels := figures.drawn_levels(audit, feature, MAX_LEVELS))):
        show.aside("No group is large enough to draw." if feature else "")
        return None, figures.drawn_levels(audit, None)[0]
    key = f"calibration of {feature}"
    if problem := problems(audit).get(feature):
        levels = list(dict.fromkeys([problem, *levels]))
    return feature, widgets.select_view("Group", levels, key=key, width=200)


def choose_bins() -> None:
    with st.popover("Bins"):
        widgets.setting(
            st.selectbox,
            "Bins of",
            "calibration_strategy",
            **widgets.labelled_options({"quantile": "Equal count", "uniform": "Equal width"}),
        )
        widgets.setting(
            st.number_input, "Number of bins", "calibration_bins", min_value=1, max_value=100
        )


def choose_models_and_range(audit: Workspace) -> list[str]:
    """Returns the scores whose decision curves are drawn."""
    scores = audit.risk_scores
    with st.popover("Range and models" if scores[1:] else "Range"):
        widgets.setting(
            st.slider,
            "Threshold probabilities: risks at which acting may be worthwhile",
            "decision_range",
            min_value=0.001,
            max_value=0.999,
            step=0.001,
            format="percent",
        )
        choices = {True: "All models", False: "The one under audit"}
        with_all = len(scores) > 1 and widgets.select_view("Models", choices)
    return scores if with_all else scores[:1]
