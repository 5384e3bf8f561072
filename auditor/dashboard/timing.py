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
from auditor.dashboard.refusals import row
from auditor.dashboard.session import current
from auditor.monitoring.periods import Periods, first_part

EVERY = {"week": "Week", "month": "Month", "quarter": "Quarter", "year": "Year"}
ORDERS = {
    "day": "Day first: 03/04 is 3 April",
    "month": "Month first: 03/04 is March 4",
    "year": "Year first: 25/11/30 is in 2025",
}
# The most days for which each length is proposed, so that a chart has some 4 to 40 periods.
LONGEST_SPAN = {"week": 100, "month": 1200, "quarter": 3700, "year": np.inf}


def period_controls(audit: Workspace) -> DeltaGenerator:
    """Returns the place for the baseline's control, which needs the periods."""
    plan, period = audit.plan, audit.plan.period
    taken = {plan.outcome and plan.outcome.column, plan.count, plan.weight}
    taken |= {score.column for score in plan.scores}
    with row(240, 190, 380) as (column, every, baseline):
        with column:
            widgets.optional(
                "When each row was scored",
                period.column if period else None,
                lambda name: _adopt(_proposed(audit.frame[name]) if name else None),
                [name for name in audit.frame.columns if name not in taken],
                "Choose a column",
            )
        if period:
            with every:
                widgets.optional(
                    "One period is a",
                    period.every,
                    lambda length: _change(every=length),
                    EVERY,
                    "Value of the column",
                )
        if period and (first := first_part(period)):
            _order_control(first)
    return baseline


def ask_day_or_month(doubt: UnclearDates) -> None:
    show.note("warning", f"{doubt.question} Which comes first?")
    _order_control(None)


def ask_order(periods: Periods) -> None:
    """Where the names do not tell it, or the analyst has given it."""
    period = current().plan.period
    if period is None or period.every or (periods.is_ordered and not period.order):
        return
    if not periods.is_ordered:
        words = f"The order in time of '{period.column}' is not known, so no change can be judged."
        show.note("warning", f"{words} Choose every period below, the earliest first.")
    widgets.bound(
        st.multiselect,
        "The periods, from the earliest",
        period.order,
        lambda chosen: _change(order=chosen),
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


def _order_control(stated: str | None) -> None:
    widgets.bound(
        st.radio,
        "How the dates are written",
        stated,
        lambda first: _change(day_first=first == "day", year_first=first == "year"),
        horizontal=True,
        **widgets.choice(ORDERS),
    )


def _proposed(values: pd.Series) -> Period:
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
            return period.but(every=next(one for one, most in LONGEST_SPAN.items() if span <= most))
    return period


def _change(**changes: Any) -> None:
    period = current().plan.period
    _adopt(period and period.but(**changes))


def _adopt(period: Period | None) -> None:
    """The baseline names periods, so it goes when they change."""
    current().change(period=period, baseline=())
