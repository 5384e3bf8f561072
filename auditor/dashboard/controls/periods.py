"""The controls that choose the periods and the baseline."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from auditor.api.workspace import Workspace
from auditor.core.data.dates import UnclearDates, read_dates
from auditor.core.data.grouping import Grouping
from auditor.core.design import Period
from auditor.dashboard import show, widgets
from auditor.dashboard.state.session import current
from auditor.dashboard.widgets import row
from auditor.monitoring.periods import Periods, first_part

PERIOD_LENGTHS = {"week": "Week", "month": "Month", "quarter": "Quarter", "year": "Year"}
DATE_ORDERS = {
    "day": "Day first: 03/04 is 3 April",
    "month": "Month first: 03/04 is March 4",
    "year": "Year first: 25/11/30 is in 2025",
}
# The most days for which each length is proposed, so that a chart has some 4 to 40 periods.
LONGEST_SPAN = {"week": 100, "month": 1200, "quarter": 3700, "year": np.inf}


def period_controls(audit: Workspace) -> DeltaGenerator:
    """The column and the period's length. Returns an empty cell for `baseline_control`."""
    plan, period = audit.plan, audit.plan.period
    with row(240, 190, 380) as (column, unit, baseline):
        with column:
            widgets.optional_select(
                "When each row was scored",
                period.column if period else None,
                lambda name: _set_period(_suggested_period(audit.frame[name]) if name else None),
                widgets.other_columns(audit.frame, plan.count, plan.weight),
                "Choose a column",
            )
        if period:
            with unit:
                widgets.optional_select(
                    "One period is a",
                    period.every,
                    lambda length: _change_period(every=length),
                    PERIOD_LENGTHS,
                    "Value of the column",
                )
        if period and (first := first_part(period)):
            _ask_date_order(first)
    return baseline


def ask_day_or_month(doubt: UnclearDates) -> None:
    show.note("warning", f"{doubt.question} Which comes first?")
    _ask_date_order(None)


def ask_order(periods: Periods) -> None:
    """The periods' order in time, if their names do not tell it or the analyst has set it."""
    period = current().plan.period
    if period is None or period.every or (periods.is_ordered and not period.order):
        return
    if not periods.is_ordered:
        message = (
            f"The order in time of '{period.column}' is not known, so no change can be judged."
        )
        show.note("warning", f"{message} Choose every period below, the earliest first.")
    widgets.bound(
        st.multiselect,
        "The periods, from the earliest",
        period.order,
        lambda chosen: _change_period(order=chosen),
        options=periods.grouping.levels,
    )


def baseline_control(periods: Grouping) -> None:
    widgets.bound(
        st.multiselect,
        "Baseline",
        list(current().plan.baseline),  # a tuple would seem changed at every run
        lambda chosen: current().change(baseline=chosen),
        options=periods.levels,
        placeholder="The first period",
    )


def _ask_date_order(stated: str | None) -> None:
    widgets.bound(
        st.radio,
        "How the dates are written",
        stated,
        lambda first: _change_period(day_first=first == "day", year_first=first == "year"),
        horizontal=True,
        **widgets.labelled_options(DATE_ORDERS),
    )


def _suggested_period(values: pd.Series) -> Period:
    """Dates are grouped by a length that suits their span. Numbers are taken as they are."""
    period = Period(column=str(values.name))
    if pd.api.types.is_numeric_dtype(values) and values.nunique() <= LONGEST_SPAN["week"]:
        return period
    with suppress(ValueError):
        try:
            days, grain = read_dates(values)
        except UnclearDates:
            return period.but(every="month")
        if grain == "day" and len(known := np.unique(days[~np.isnat(days)])) > 12:
            span = np.ptp(known).astype(int)
            return period.but(
                every=next(length for length, limit in LONGEST_SPAN.items() if span <= limit)
            )
    return period


def _change_period(**changes: Any) -> None:
    period = current().plan.period
    _set_period(period and period.but(**changes))


def _set_period(period: Period | None) -> None:
    """The baseline names periods, so it goes when they change."""
    current().change(period=period, baseline=())
