"""The Errors page: which groups the false alarms and the missed cases fall on."""

import streamlit as st

from auditor.core.question import Need
from auditor.core.words import Words
from auditor.dashboard import layout, show, widgets
from auditor.evaluation import section as evaluation
from auditor.evaluation.errors import Errors

audit = layout.require_audit(*Errors.needs, Need.GROUPS)
layout.threshold_line(audit)
# With the default words, since these options are read as Markdown.
labels = evaluation.confusion_groups(Words())
harmful_first = sorted(labels, key=lambda g: (g, audit.plan.flag_means) != ("fp", "penalty"))
results = {group: labels[group] for group in harmful_first}
group = widgets.select_view("Result", results, st.segmented_control, required=True)
show.blocks(evaluation.errors(audit, [group], audit.compared_features), "Counting errors")
