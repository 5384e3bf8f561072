import streamlit as st

from auditor.core.question import Need
from auditor.dashboard import level_thresholds, shell, show, single_threshold, widgets
from auditor.dashboard.session import current
from auditor.evaluation import figures
from auditor.view.charts import curves
from auditor.view.charts.style import PALETTE
from auditor.view.glossary import TERMS

TASKS = {"single": "One threshold", "levels": "By level", "curves": "Curves"}

story, bar = st.container(), st.container(horizontal=True, horizontal_alignment="distribute")
tasks = bar.container(width="content")
# This runs first, so that a split that leaves no rows can be undone.
if current().plan.outcome or current().plan.tune_on:
    with bar.popover("Tune on one part of the data, and audit the rest"), st.container(width=680):
        level_thresholds.choose_tuning_rows()
with story:
    audit = shell.ready_audit()
    score = audit.plan.score
    shell.threshold_line(audit, on_its_page=True)
    if score.decision:
        shell.next_step(
            "The model's output is a decision already, so it needs no threshold.", "findings"
        )
if audit.lacks(Need.OUTCOME):
    single_threshold.choose_by_hand(audit)
    show.aside("Rules and curves weigh errors, so they need an outcome.")
    st.stop()
with tasks:
    current().views.setdefault("Task", "single" if score.threshold.feature is None else "levels")
    task = widgets.view(
        "Task", TASKS, st.segmented_control, required=True, label_visibility="collapsed"
    )

if task == "single":
    single_threshold.choose_by_hand(audit)
    st.subheader("Or choose by a rule", anchor=False)
    single_threshold.choose_by_rule(audit)
elif task == "levels":
    level_thresholds.choose_by_level(audit)
else:
    with st.columns(2)[0]:
        feature = widgets.feature_view(audit.compared_features, or_all=True)
    if levels := figures.drawn_levels(audit, feature, len(PALETTE)):
        with show.working("Tracing the curves"):
            points, now = figures.operating_curves(audit, score, feature, levels)
        rows = f"On {audit.rows.named()}"
        show.grid(
            [(curves.operating_curve(kind, points, now, rows), TERMS[kind]) for kind in curves.AXES]
        )
        with st.columns(2)[0]:
            level = widgets.view("Level", levels) if feature else levels[0]
        show.grid([figures.rates_by_threshold(audit, points, feature, level)])
    show.aside(figures.omitted(audit, feature, len(PALETTE)))
