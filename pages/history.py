"""The Over time page: what has changed since the baseline period."""

import streamlit as st

from auditor.core.data.dates import UnclearDates
from auditor.core.data.grouping import OVERALL
from auditor.dashboard import layout, show, widgets
from auditor.dashboard.controls.periods import (
    ask_day_or_month,
    ask_order,
    baseline_control,
    period_controls,
)
from auditor.dashboard.state.session import current
from auditor.monitoring import section as monitoring
from auditor.monitoring.periods import followed_groupings, periods_of
from auditor.monitoring.text import MEASURES
from auditor.view import html
from auditor.view.blocks import Figures, Heading

session, audit = current(), layout.require_audit()
for_baseline = period_controls(audit)
if audit.plan.period is None:
    show.note(
        "info",
        "To see what changed, choose the column that says when each row was scored: a date, a "
        "month, a batch number, or the column 'file' of stacked files.",
    )
    st.stop()
try:
    with show.working("Reading the periods"):
        periods = periods_of(audit.study)
except UnclearDates as doubt:
    ask_day_or_month(doubt)
    st.stop()
ask_order(periods)
if not periods.is_ordered:
    st.stop()
with for_baseline:
    baseline_control(periods.grouping)

with show.working("Looking for changes"):
    changes = audit.changes
status = {"worse": "concern", "clear": "clear"}.get(changes.status, "unsettled")
show.markup(html.headline(status, changes.headline))
layout.threshold_line(audit)
show.blocks(monitoring.changes(audit, changes))

show.blocks([Heading("Any measure, period by period")])
followed = followed_groupings(audit.study)
features = [name for name in audit.compared_features if audit.features[name] in followed]
measure, by, _ = st.columns(3)
with measure:
    metric = widgets.select_view("Measure", monitoring.measures(audit))
with by:
    feature = widgets.select_feature(features, or_all=metric != "share")
name = audit.features[feature].name if feature else OVERALL
with show.working("Measuring"):
    charts = [monitoring.chart(audit, changes, metric, name)]
    if feature and metric in MEASURES and metric != "share":
        charts.append(monitoring.chart(audit, changes, metric, name, of_gaps=True))
show.blocks([Figures(charts, len(charts))])
show.blocks(monitoring.limits(audit, changes))
with st.expander("The periods"):
    show.blocks([monitoring.period_table(changes)])
