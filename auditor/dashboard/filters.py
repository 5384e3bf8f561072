"""Choosing rows: by a column's values, or by a range of its numbers or dates."""

import datetime
from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from auditor.core.data.conditions import BOUNDS, Bound, extent
from auditor.core.data.levels import by_value
from auditor.core.plan import Filter
from auditor.dashboard import show, typed
from auditor.dashboard.refusals import adopt_if_usable, row
from auditor.dashboard.session import current
from auditor.dashboard.widgets import bound, optional
from auditor.text import as_text

MAX_FILTER_VALUES = 1000
FEW_VALUES = 12  # numbers with no more than these are more likely codes than amounts
ONE_OF, BETWEEN = "is one of", "is between"

Line = Filter | str | None  # a filter, a column that has no condition yet, or an empty line


def filter_rows() -> None:
    """A line keeps its place while it is being edited, though it then filters nothing."""
    session = current()

    def lines() -> list[Line]:
        drafted: list[Line] = session.views.get("filters", [])
        return drafted if _filters(drafted) == session.plan.filters else [*session.plan.filters]

    def change(place: int, new: Line) -> None:
        changed = [*lines()[:place], *([] if new is None else [new]), *lines()[place + 1 :]]
        adopt = adopt_if_usable if isinstance(new, Filter) else session.adopt
        adopt(session.plan.but(filters=_filters(changed)))
        session.views["filters"] = changed

    for place, line in enumerate([*lines(), None]):
        label = "And where" if place else "Keep rows where"
        edit_filter(label, f"filter {place}", line, partial(change, place))


def edit_filter(label: str, key: str, line: Line, on_change: Callable[[Line], object]) -> None:
    frame = current().audit.frame
    name = line.column if isinstance(line, Filter) else line
    column = name if name is not None and name in frame else None
    with row(*((250,) if column is None else (250, 150, 420))) as (which, *cells):
        with which:
            nothing = "Choose a column" if column is None else "None: remove this filter"
            optional(label, column, on_change, frame.columns, nothing, key=f"{key} column")
        if column is not None:
            _edit_condition(
                column, key, line if isinstance(line, Filter) else None, on_change, cells
            )


def _edit_condition(
    column: str,
    key: str,
    rule: Filter | None,
    on_change: Callable[[Line], object],
    cells: list[DeltaGenerator],
) -> None:
    frame, views, (how, what) = current().audit.frame, current().views, cells
    values = frame[column].drop_duplicates()
    try:
        ends, no_range = extent(values), ""
    except ValueError as error:
        ends, no_range = None, str(error)
    distinct, key = len(values), f"{key} {column}"
    ways = [ONE_OF] * (distinct <= MAX_FILTER_VALUES) + [BETWEEN] * (ends is not None)
    if not (ways or rule):
        show.note("warning", f"There are too many values to list, and no range: {no_range}", what)
        return
    if rule:
        way = ONE_OF if rule.keep else BETWEEN
    else:
        way = views.get(f"{key} way", ways[-1 if distinct > FEW_VALUES else 0])

    def change_way(new: str) -> None:
        on_change(column)
        views[f"{key} way"] = new

    bound(how.selectbox, "Condition", way, change_way, key=f"{key} condition", options=ways)
    with what:
        if way == BETWEEN:
            _edit_range(column, key, rule, ends, on_change)
            return
        bound(
            st.multiselect,
            "Values",
            list(rule.keep) if rule else [],
            lambda kept: on_change(Filter(column=column, keep=kept) if kept else column),
            key=f"{key} values",
            options=by_value(frame[column]).levels if ONE_OF in ways else [],
            placeholder="Choose one or more",
        )


def _edit_range(
    column: str,
    key: str,
    rule: Filter | None,
    ends: tuple[Bound, Bound] | None,
    on_change: Callable[[Line], object],
) -> None:
    held = {end: getattr(rule, end, None) for end in BOUNDS}
    is_date = any(isinstance(end, datetime.date) for end in (*held.values(), *(ends or ())))

    def change(_: str) -> None:
        """From both boxes, since one stroke can mend the other's error, or leave both changed."""
        new = {end: typed.bound(st.session_state[f"{key} {end}"], is_date=is_date) for end in held}
        is_open = all(end is None for end in new.values())
        on_change(column if is_open else Filter.exactly(column=column).but(**new))

    for cell, label, end, hint in zip(
        st.columns(2), ("From", "To"), held, ends or ("", ""), strict=True
    ):
        bound(
            cell.text_input,
            label,
            "" if held[end] is None else as_text(held[end]),
            change,
            key=f"{key} {end}",
            placeholder=as_text(hint),
            help="Both ends are included, and either may be left empty. A blank is in no range.",
        )


def _filters(lines: list[Line]) -> tuple[Filter, ...]:
    return tuple(line for line in lines if isinstance(line, Filter))
