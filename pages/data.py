"""The Data page: open a file, say what its columns are, and read the data check."""

import streamlit as st

from auditor.core.question import Need
from auditor.core.rows import IncompleteRows
from auditor.dashboard import show, widgets
from auditor.dashboard.controls.columns import (
    ask_use,
    explain_suggestion,
    map_columns,
    offer_new_suggestion,
    offer_outcome,
)
from auditor.dashboard.controls.features import ask_context, choose_grouping, choose_references
from auditor.dashboard.controls.rows import (
    choose_counts_and_weights,
    choose_row_remedies,
    filter_rows,
    has_counts_or_weights,
    offer_count_or_weight,
    offer_row_remedies,
)
from auditor.dashboard.controls.scores import choose_score_scales, choose_stacked_models
from auditor.dashboard.controls.several_files import add_files
from auditor.dashboard.controls.upload import choose_data, show_reading, welcome
from auditor.dashboard.controls.words import ask_words
from auditor.dashboard.state.session import current
from auditor.evaluation import figures
from auditor.evaluation.data_check import data_check
from auditor.report.exports import table_as_csv
from auditor.view import html

session = current()
if session.source.sample:
    welcome()
choose_data()
if not session.confirmed:
    show.note("info", "Your file is read. Next, check the columns below, and confirm them.")
show_reading()
add_files()

st.subheader("Columns", anchor=False)
map_columns()
offer_outcome()
offer_count_or_weight()
ask_context()
ask_use()
ask_words()
if not session.confirmed:
    explain_suggestion()
    show.note("info", "These columns are suggested from their names and values. Check them.")
with st.container(horizontal=True):
    if not session.confirmed:
        widgets.button("Confirm columns", session.confirm, type="primary")
    offer_new_suggestion()
with st.expander("Score scales"):
    choose_score_scales()
with st.expander("Counts and sampling weights", expanded=has_counts_or_weights()):
    choose_counts_and_weights()
with st.expander("Several models in one table", expanded=bool(session.plan.stacked_models)):
    choose_stacked_models()
with st.expander("Bins, small groups and intersections"):
    choose_grouping()
with st.expander("Reference groups"):
    choose_references()
with st.expander("Filter rows"):
    filter_rows()
    widgets.setting(
        st.checkbox,
        "Leave out rows with a blank score or cluster. Rows with a blank outcome then count in "
        "the share flagged, but not in error rates",
        "drop_incomplete",
    )
    choose_row_remedies()

st.subheader("Data check", anchor=False)
audit = session.audit
try:
    with show.working("Checking the data"):
        score, checks = audit.plan.score, data_check(audit)
except IncompleteRows as error:
    offer_row_remedies(error)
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
    show.link("thresholds", "Next: choose a threshold")
elif session.confirmed:
    show.link("findings", "Next: see the findings")

if not audit.lacks(Need.GRADES):
    st.subheader("Scores by outcome" if audit.plan.outcome else "Scores", anchor=False)
    with st.columns(2)[0]:
        feature = widgets.select_feature(audit.compared_features)
    show.grid(figures.score_histograms(audit, score.column, feature), columns=3)
    hint = "The less the two colours overlap, the better the score tells the outcomes apart. "
    show.aside((hint if audit.plan.outcome else "") + figures.omitted(audit, feature))
