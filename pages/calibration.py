"""The Calibration page: predicted risks against observed rates, and decision curves."""

from functools import partial

import streamlit as st

from auditor.dashboard import layout, show, widgets
from auditor.dashboard.controls import calibration as controls
from auditor.evaluation import figures
from auditor.evaluation import section as evaluation
from auditor.evaluation.calibration import ReliabilityBins
from auditor.view import html
from auditor.view.blocks import Aside, Figures

audit = layout.require_audit(*ReliabilityBins.needs)
with show.working("Measuring calibration"):
    audit.calibration_of(None)
    status, answer = controls.answer(audit)
if audit.plan.encounters and audit.plan.encounters.per == "encounter":
    show.note(
        "warning",
        "These are the highest scores of encounters, which are not their risks. To judge "
        "calibration, audit each score: on Data, under Advanced settings and Outcome.",
    )
else:
    show.markup(html.headline(status, answer))
controls.offer_clipping(audit)


def one_group() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        feature, level = controls.choose_group(audit)
        controls.choose_bins()
        widgets.definition("How to read the plot", "Calibration")
    show.blocks(evaluation.group_calibration(audit, feature, level))


def every_group() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        feature = controls.choose_feature(audit)
        controls.choose_bins()
        widgets.definition("How to read the plots", "Calibration")
    with show.working("Drawing"):
        plots = figures.reliability_plots(audit, *dict.fromkeys([None, feature]))
    show.blocks([Figures(plots, 3), Aside(figures.omitted(audit, feature))])


def decision_curves() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        feature, level = controls.choose_group(audit)
        scores = controls.choose_models_and_range(audit)
        widgets.definition("What net benefit is", "Net benefit")
    with show.working("Weighing catches against false alarms"):
        plots = figures.decision_plots(audit, feature, scores, only=level)
        table = evaluation.net_benefit_table(audit, scores, None)
    show.blocks([Figures(plots), f"Net benefit for all {audit.study.words.people}:", table])
    if feature:
        widgets.expander("Every group's decision curve", partial(by_level, feature, scores))


def by_level(feature: str, scores: list[str]) -> None:
    if figures.drawn_levels(audit, feature):
        with show.working("Weighing catches against false alarms"):
            plots = figures.decision_plots(audit, feature, scores)
            show.blocks([Figures(plots), evaluation.net_benefit_table(audit, scores, feature)])
    show.aside(figures.omitted(audit, feature))


widgets.tabs(
    {
        "One group": one_group,
        "Every group": every_group,
        "Table": lambda: show.blocks(evaluation.calibration_table(audit)),
        "Decision curves": decision_curves,
    },
    key="calibration tabs",
)
