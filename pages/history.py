import streamlit as st

from auditor.core.data.dates import UnclearDates
from auditor.core.data.grouping import OVERALL
from auditor.dashboard import shell, show, timing, widgets
from auditor.dashboard.session import current
from auditor.monitoring import section as history
from auditor.monitoring.periods import followed_groupings, periods_of
from auditor.monitoring.text import MEASURES
from auditor.view import html
from auditor.view.blocks import Figures, Heading

session, audit = current(), shell.ready_audit()
for_baseline = timing.period_controls(audit)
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
    timing.ask_day_or_month(doubt)
    st.stop()
timing.ask_order(periods)
if not periods.is_ordered:
    st.stop()
with for_baseline:
    timing.baseline_control(periods.grouping)

with show.working("Looking for changes"):
    found = audit.changes
status = {"worse": "concern", "clear": "clear"}.get(found.status, "unsettled")
show.markup(html.headline(status, found.headline))
shell.threshold_line(audit)
show.blocks(history.changes(audit, found))

show.blocks([Heading("Any measure, period by period")])
followed = followed_groupings(audit.study)
features = [name for name in audit.compared_features if audit.features[name] in followed]
measure, by, _ = st.columns(3)
with measure:
    metric = widgets.view("Measure", history.measures(audit))
with by:
    feature = widgets.feature_view(features, or_all=metric != "share")
name = audit.features[feature].name if feature else OVERALL
with show.working("Measuring"):
    charts = [history.chart(audit, found, metric, name)]
    if feature and metric in MEASURES and metric != "share":
        charts.append(history.chart(audit, found, metric, name, of_gaps=True))
show.blocks([Figures(charts, len(charts))])
show.blocks(history.limits(audit, found))
with st.expander("The periods"):
    show.blocks([history.period_table(found)])
