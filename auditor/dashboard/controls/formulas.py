"""Typing a metric of one's own."""

from functools import partial

import streamlit as st

from auditor.core.plan import TypedFormula
from auditor.dashboard import show, widgets
from auditor.dashboard.state.session import current
from auditor.metrics.catalogue import named_formula
from auditor.text import quoted

BETTER = {"higher": "Higher", "lower": "Lower", "none": "Neither"}
GUIDE = (
    "Use tp (cases flagged), fn (cases missed), fp (false alarms), tn (non-cases left alone) and n "
    "(all four), with numbers, + - * / ^, brackets, sqrt, log, abs, min and max."
)
FOLLOWS_SIZE = (
    "This changes with the size of a group, so groups are not ranked by it. To compare them, make "
    "it a share, as by dividing by n."
)
NAME, EXPRESSION, DIRECTION = (f"new formula's {part}" for part in ("name", "expression", "better"))


def edit_formulas() -> None:
    show.aside(GUIDE)
    for formula in current().plan.typed_metrics:
        name, definition = formula.name, current().plan.formulas[formula.name]
        show.text(name, strong=True)
        with widgets.row(440, 130, 110, vertical_alignment="bottom") as (text, better, button):
            widgets.bound(
                text.text_input,
                "Formula",
                definition.expression,
                partial(_amend, name, "expression"),
                key=f"expression of {name}",
            )
            widgets.bound(
                better.selectbox,
                "Better is",
                definition.direction,
                partial(_amend, name, "direction"),
                key=f"direction of {name}",
                **widgets.labelled_options(BETTER),
            )
            with button:
                widgets.button("Remove", partial(_remove, name), key=f"remove formula {name}")
        if formula.depends_on_size:
            show.note("warning", FOLLOWS_SIZE)
    with widgets.row(170, 254, 130, 110, vertical_alignment="bottom") as cells:
        cells[0].text_input("New metric's name", key=NAME, placeholder="Accuracy")
        cells[1].text_input("Its formula", key=EXPRESSION, placeholder="(tp + tn) / n")
        # No side is assumed: a wrong one would shade the best levels as the worst.
        cells[2].selectbox("Better is", index=2, key=DIRECTION, **widgets.labelled_options(BETTER))
        with cells[3]:
            widgets.button("Add", _add, key="add formula")


def _add() -> None:
    state, plan = st.session_state, current().plan
    name = state[NAME].strip()
    if name in plan.formulas:
        raise ValueError(
            f"{quoted(name)} is taken. Change that formula above, or use another name."
        )
    definition = TypedFormula(expression=state[EXPRESSION].strip(), direction=state[DIRECTION])
    _save(name, definition, metrics=[*plan.metrics, name])
    state[NAME], state[EXPRESSION], state[DIRECTION] = "", "", "none"


def _amend(name: str, field: str, value: str) -> None:
    _save(name, current().plan.formulas[name].but(**{field: value}))


def _save(name: str, definition: TypedFormula, **changes: object) -> None:
    named_formula(
        name, definition.expression, definition.direction
    )  # its errors are plainer than the plan's
    current().change(formulas=current().plan.formulas | {name: definition}, **changes)


def _remove(name: str) -> None:
    plan = current().plan
    lists = {"metrics": plan.metrics, "compared_metrics": plan.compared_metrics}
    current().change(
        formulas={
            other: definition for other, definition in plan.formulas.items() if other != name
        },
        **{
            key: [other for other in names if other.lower() != name.lower()]
            for key, names in lists.items()
            if names
        },
    )
