import streamlit as st

from auditor.core.question import Need
from auditor.core.rows import IncompleteRows
from auditor.dashboard import (
    counting,
    files,
    filters,
    mapping,
    proposal,
    remedies,
    roles,
    scales,
    several,
    shaping,
    shell,
    show,
    welcome,
    widgets,
)
from auditor.dashboard.session import current
from auditor.evaluation import figures
from auditor.evaluation.data_check import data_check
from auditor.report.exports import table_as_csv
from auditor.view import html

session = current()
if session.source.sample:
    welcome.introduce()
files.choose_data()
if not session.confirmed:
    show.note("info", "Your file is read. Next, check the columns below, and confirm them.")
files.how_it_was_read()
several.add_files()

st.subheader("Columns", anchor=False)
mapping.map_columns()
proposal.offer_outcome()
counting.offer()
roles.ask_context()
roles.ask_use()
if not session.confirmed:
    proposal.explain()
    show.note("info", "These columns are suggested from their names and values. Check them.")
with st.container(horizontal=True):
    if not session.confirmed:
        widgets.button("Confirm columns", session.confirm, type="primary")
    proposal.offer_afresh()
with st.expander("Score scales"):
    scales.describe_scores()
with st.expander("Counts and sampling weights", expanded=counting.is_in_use()):
    counting.choose()
with st.expander("Several models in one table", expanded=bool(session.plan.stacked_models)):
    proposal.ask_models()
with st.expander("Bins, rare levels and intersections"):
    shaping.shape_features()
with st.expander("Reference levels"):
    roles.choose_references()
with st.expander("Filter rows"):
    filters.filter_rows()
    widgets.setting(
        st.checkbox,
        "Leave out rows with a blank score or cluster, and count those with a blank outcome only "
        "where none is needed",
        "drop_incomplete",
    )
    remedies.choose()

st.subheader("Data check", anchor=False)
audit = session.audit
try:
    with show.working("Checking the data"):
        score, checks = audit.plan.score, data_check(audit)
except IncompleteRows as error:
    remedies.offer(error)
    st.stop()
except ValueError as error:
    show.note("warning", str(error))
    st.stop()
show.markup(html.render("checks.html", checks=checks, with_rows=True))
if audit.rows.n_left_out:
    st.download_button(
        "Download the rows left out",
        lambda: table_as_csv(session.audit.rows.left_out_table()),
        "rows-left-out.csv",
        "text/csv",
        on_click="ignore",
    )
if session.confirmed and audit.lacks(Need.THRESHOLD):
    shell.link("thresholds", "Next: choose a threshold")
elif session.confirmed:
    shell.link("findings", "Next: see the findings")

if not audit.lacks(Need.GRADES):
    st.subheader("Scores by outcome" if audit.plan.outcome else "Scores", anchor=False)
    with st.columns(2)[0]:
        feature = widgets.feature_view(audit.compared_features)
    show.grid(figures.score_histograms(audit, score.column, feature), columns=3)
    reading = "The more the two colours differ in where they lie, the better the score ranks. "
    show.aside(reading * bool(audit.plan.outcome) + figures.omitted(audit, feature))
