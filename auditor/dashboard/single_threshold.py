"""The Thresholds page's choice of one threshold: by hand, on the curve, or by a rule."""

import math
from functools import partial

import pandas as pd
import streamlit as st

from auditor.api.workspace import Workspace
from auditor.core.question import Need
from auditor.core.thresholds.rules import Kind, Rule
from auditor.dashboard import show, workbench
from auditor.dashboard.refusals import row
from auditor.dashboard.rules import RULES, rule_of, target_box, typed_rule
from auditor.dashboard.session import current
from auditor.dashboard.threshold_box import threshold_box, threshold_slider
from auditor.dashboard.widgets import button, feature_view, guarded
from auditor.evaluation import figures
from auditor.evaluation import threshold_effects as effects
from auditor.view import html
from auditor.view.charts import curves
from auditor.view.glossary import TERMS

CLICKS = "clicks on the curve"
MARKED: dict[Kind, str] = {
    "youden": "Best balance",
    "sensitivity": "Sens. target",
    "specificity": "Spec. target",
}


def choose_by_hand(audit: Workspace) -> None:
    """The controls, and right below them what the threshold does to each group."""
    score = audit.plan.score
    by = score.threshold.feature
    value = score.threshold.value if by is None else None
    if by is not None:
        show.note(
            "warning", f"Each level of '{by}' has its own threshold. One chosen here replaces them."
        )
    with row(200, 450, 220, gap="medium") as (box, slider, groups):
        with box:
            hint = "Such as 0.2 or 20%" if audit.study.score.is_probability else "Type a number"
            threshold_box("Threshold", audit.study.score, value, _adopt, placeholder=hint)
        with slider:
            if not score.order:
                threshold_slider(audit, value, _adopt)
        with groups:
            feature = feature_view(audit.compared_features)
    with st.container(horizontal=True, gap="medium"):
        with st.container(width=550 if audit.plan.outcome else 800):
            _effects(audit, feature)
        if audit.plan.outcome:
            with st.container(width=350):
                _clickable_curve(audit)


def choose_by_rule(audit: Workspace) -> None:
    show.aside(f"Rules are tried on {audit.rows.named(tuning=True)}. {TERMS['Held out']}")
    with show.working("Trying each rule"):
        tuned = {kind: audit.tune(rule_of(kind)) for kind in RULES}
    for kind, result in tuned.items():
        with st.container(border=True), row(180, 620, 70, vertical_alignment="center") as cells:
            target, outcome, use = cells
            with target:
                target_box(kind)
            with outcome:
                if result["is_tuned"].iloc[0]:
                    show.markup(html.plain_table(effects.of_rule(audit, result)))
                show.aside(result["note"].iloc[0])
            with use:  # never disabled: the click may bring a new target, which can be met
                button("Use", partial(_use_rule, kind), key=f"use {kind}", width="stretch")
                if audit.plan.score.threshold.policy == result["threshold"].iloc[0]:
                    show.aside("✓ In force")


def _adopt(value: float | None, how: Rule | str | None = None) -> None:
    session = current()
    single = session.audit.with_plan(workbench.without_levels(session.plan))
    session.adopt(workbench.with_single(single, value, how))


def _use_rule(kind: Kind) -> None:
    rule = typed_rule(kind)
    chosen = current().audit.tune(rule).iloc[0]
    if not chosen["is_tuned"]:
        raise ValueError(chosen["note"])
    _adopt(float(chosen["threshold"]), rule)


def _effects(audit: Workspace, feature: str | None) -> None:
    if audit.lacks(Need.THRESHOLD):
        ways = ", click the curve, or use a rule below" * bool(audit.plan.outcome)
        show.aside(f"Type or slide{ways}. What it does to each group then shows here.")
        return
    show.blocks(effects.of_threshold(audit, feature), "Counting")


def _clickable_curve(audit: Workspace) -> None:
    with show.working("Tracing the curve"):
        points, now = figures.operating_curves(audit, audit.plan.score, None, tuning=True)
        ruled = [audit.tune(rule_of(kind)).assign(mark=mark) for kind, mark in MARKED.items()]
    marks = pd.concat(
        [now, *(one.assign(fpr=1 - one["specificity"], series="Overall") for one in ruled)]
    )
    # A new key after a click forgets it, so that a point can be chosen again. Until then the
    # browser only moves the marks, which is quicker than drawing the chart anew.
    key = f"curve {st.session_state.setdefault(CLICKS, 0)}"

    def adopt_click() -> None:
        st.session_state[CLICKS] += 1
        for click in st.session_state[key].selection[curves.CLICK]:
            if math.isinf(value := float(points["threshold"].iloc[int(click["point"])])):
                raise ValueError(
                    "No threshold lies beyond an infinite score. Choose another point."
                )
            _adopt(value, "on the ROC curve")

    figure = curves.operating_curve(
        "ROC curve",
        points,
        marks.dropna(subset="sensitivity"),
        f"On {audit.rows.named(tuning=True)}",
        clickable=True,
    )
    show.chart(figure, key=key, on_select=guarded(adopt_click))
    show.aside(f"Click the curve to choose a point. {TERMS['ROC curve']}")
