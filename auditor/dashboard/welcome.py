"""What a new visitor needs first: the product's name, what it does, and where to start."""

from functools import partial

import streamlit as st

from auditor.dashboard import shell, widgets
from auditor.dashboard.session import SAMPLES, current

FIELDS = {
    "readmission_synthetic": "Hospital care",
    "hiring_synthetic": "Hiring",
    "lending_synthetic": "Lending",
    "breast_cancer": "Diagnosis",
}
STEPS = (
    "**1. Upload** a model's predictions, and confirm the columns.",
    "**2. Set the threshold** at which a person is flagged, on Thresholds.",
    "**3. Read the findings**, and download the report for your committee.",
)


def introduce() -> None:
    session = current()
    with st.container(border=True, gap="small"):
        st.markdown(
            "**Subgroup Auditor** finds out for whom a model or a decision works worse, and how "
            "sure that is."
        )
        for cell, step in zip(st.columns(len(STEPS)), STEPS, strict=True):
            cell.markdown(step)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("Or first try a sample from your field:", width="content")
            for title, name in SAMPLES.items():
                widgets.button(
                    FIELDS[name],
                    partial(session.open_sample, title),
                    type="primary" if title == session.source.sample else "secondary",
                )
            shell.link("findings", "See its results")
