"""The sidebar's settings for intervals."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from auditor.core.data.columns import columns_in
from auditor.core.plan_edits import clustered_by
from auditor.dashboard.hosting import settings
from auditor.dashboard.session import current
from auditor.dashboard.widgets import bound, choice


def uncertainty_settings() -> None:
    session = current()
    config = session.plan.inference

    def option(widget: Callable[..., object], label: str, field: str, **options: Any) -> None:
        def change(new: Any) -> None:
            session.change(inference=replace(session.plan.inference, **{field: new}))

        bound(widget, label, getattr(config, field), change, **options)

    with st.expander("Intervals"):
        st.caption("An interval is the range of true values that the data allow.")
        levels = sorted({0.8, 0.9, 0.95, 0.99, config.confidence_level})
        option(
            st.selectbox,
            "Confidence",
            "confidence_level",
            help="How often intervals like these hold the true value.",
            **choice({level: f"{level * 100:g}%" for level in levels}),
        )
        bound(
            st.number_input,
            "Resamples",
            session.plan.resamples or 0,
            lambda n: session.change(resamples=n or None),
            min_value=0,
            max_value=settings().max_resamples,
            step=500,
            help="How many times the rows are reweighted at random. More give steadier intervals, "
            "and 0 gives none.",
        )
        option(
            st.selectbox,
            "Method",
            "method",
            help="The plain bootstrap is too narrow in small groups. Use it to match other tools.",
            **choice({"auto": "Recommended", "bootstrap": "Plain bootstrap"}),
        )
        if config.closed_form:
            option(
                st.selectbox,
                "Interval for plain rates",
                "rate_interval",
                help="Wilson intervals are right on average. Exact ones are never too narrow, and "
                "usually wider than need be.",
                **choice({"wilson": "Wilson", "exact": "Exact"}),
            )
        if config.cluster is None:
            option(
                st.selectbox,
                "Resampling",
                "resampling",
                help="Stratify if the numbers of cases and non-cases were fixed by design. "
                "Clusters are set on the Data page.",
                **choice({"iid": "Independent", "stratified": "Stratified"}),
            )
        else:
            *outer, inner = columns_in(config.cluster)
            bound(
                st.multiselect,
                "Clusters are numbered within",
                outer,
                lambda names: session.change(
                    inference=clustered_by(session.plan.inference, [*names, inner])
                ),
                options=[name for name in session.audit.table.frame if name != inner],
                select_all=False,
                placeholder="Nothing: each has its own ID",
                help="Such as a survey's strata, if the sampling units of each are numbered from "
                "1. Each combination is then a cluster.",
            )
        option(
            st.number_input,
            "Seed",
            "random_state",
            min_value=0,
            help="The same seed gives the same intervals.",
        )
