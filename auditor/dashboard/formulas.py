"""Typing a metric of one's own."""

from functools import partial

import streamlit as st

from auditor.core.plan import TypedFormula
from auditor.dashboard import refusals, show, widgets
from auditor.dashboard.session import current
from auditor.metrics.catalogue import named_formula
from auditor.text import quoted

BETTER = {"higher": "Higher", "lower": "Lower", "none": "Neither"}
GUIDE = (
    "Use tp (cases flagged), fn (cases missed), fp (false alarms), tn (non-cases left alone) and n "
    "(all four), with numbers, + - * / ^, brackets, sqrt, log, abs, min and max."
)
FOLLOWS_SIZE = (
    "This changes with the size of a level, so levels are not ranked by it. To compare them, make "
    "it a share, as by dividing by n."
)
NAME, EXPRESSION, DIRECTION = (f"new formula's {part}" for part in ("name", "expression", "better"))


def editor() -> None:
    show.aside(GUIDE)
    for formula in current().plan.typed_metrics:
        name, typed = formula.name, current().plan.formulas[formula.name]
        show.text(name, strong=True)
        with refusals.row(440, 130, 110, vertical_alignment="bottom") as (text, better, button):
            widgets.bound(
                text.text_input,
                "Formula",
                typed.expression,
                partial(_amend, name, "expression"),
                key=f"expression of {name}",
            )
            widgets.bound(
                better.selectbox,
                "Better is",
                typed.direction,
                partial(_amend, name, "direction"),
                key=f"direction of {name}",
                **widgets.choice(BETTER),
            )
            with button:
                widgets.button("Remove", partial(_remove, name), key=f"remove formula {name}")
        if formula.follows_size:
            show.note("warning", FOLLOWS_SIZE)
    with refusals.row(170, 254, 130, 110, vertical_alignment="bottom") as cells:
        cells[0].text_input("New metric's name", key=NAME, placeholder="Accuracy")
        cells[1].text_input("Its formula", key=EXPRESSION, placeholder="(tp + tn) / n")
        # No side is assumed: a wrong one would shade the best levels as the worst.
        cells[2].selectbox("Better is", index=2, key=DIRECTION, **widgets.choice(BETTER))
        with cells[3]:
            widgets.button("Add", _add, key="add formula")


def _add() -> None:
    state, plan = st.session_state, current().plan
    name = state[NAME].strip()
    if name in plan.formulas:
        raise ValueError(
            f"{quoted(name)} is taken. Change that formula above, or use another name."
        )
    typed = TypedFormula(expression=state[EXPRESSION].strip(), direction=state[DIRECTION])
    _keep(name, typed, metrics=[*plan.metrics, name])
    state[NAME], state[EXPRESSION], state[DIRECTION] = "", "", "none"


def _amend(name: str, field: str, value: str) -> None:
    _keep(name, current().plan.formulas[name].but(**{field: value}))


def _keep(name: str, typed: TypedFormula, **changes: object) -> None:
    named_formula(name, typed.expression, typed.direction)  # for its own words, if it is refused
    current().change(formulas=current().plan.formulas | {name: typed}, **changes)


def _remove(name: str) -> None:
    plan = current().plan
    lists = {"metrics": plan.metrics, "compared_metrics": plan.compared_metrics}
    current().change(
        formulas={other: typed for other, typed in plan.formulas.items() if other != name},
        **{
            key: [one for one in names if one.lower() != name.lower()]
            for key, names in lists.items()
            if names
        },
    )
