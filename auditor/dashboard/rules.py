"""The rules that choose a threshold, and the boxes that hold their targets."""

from functools import partial

import streamlit as st

from auditor.core.thresholds.rules import Kind, Rule
from auditor.dashboard import typed
from auditor.dashboard.session import current
from auditor.dashboard.widgets import bound
from auditor.text import as_text

# Each rule's label, its first target (a percentage, but for cost), and what it does.
RULES: dict[Kind, tuple[str, float | None, str]] = {
    "youden": (
        "Best balance",
        None,
        "Youden's index: the greatest sum of sensitivity and specificity.",
    ),
    "sensitivity": (
        "Sensitivity at least, %",
        80,
        "Catch at least this share of cases, with the fewest flags.",
    ),
    "specificity": (
        "Specificity at least, %",
        90,
        "Leave at least this share of non-cases unflagged.",
    ),
    "precision": ("Precision at least, %", 50, "At least this share of flags are real cases."),
    "cost": (
        "Lowest cost: a miss is worth",
        5,
        "How many false alarms are as bad as one missed case.",
    ),
    "capacity": ("Flag at most, %", 10, "Flag no more than this share of all rows."),
}


def first_rule(kind: Kind) -> Rule:
    return _rule(kind, RULES[kind][1])


def rule_of(kind: Kind) -> Rule:
    """The rule with the last target that was accepted."""
    rule: Rule = current().views.get(f"rule {kind}") or first_rule(kind)
    return rule


def typed_rule(kind: Kind) -> Rule:
    """For a button: the rule as its box has it now, though the box may not have reported yet."""
    if (key := f"target {kind}") in st.session_state:
        _accept(kind, st.session_state[key])
    return rule_of(kind)


def target_box(kind: Kind) -> None:
    """A text box, since a number box would turn 2,5 into 25."""
    (label, _, meaning), target = RULES[kind], rule_of(kind).target
    if target is None:
        st.markdown(label, help=meaning)
        return
    shown = as_text(target if kind == "cost" else float(f"{100 * target:.12g}"))
    bound(st.text_input, label, shown, partial(_accept, kind), key=f"target {kind}", help=meaning)


def _accept(kind: Kind, text: str) -> None:
    target = typed.required_number(text if kind == "cost" else text.strip().removesuffix("%"))
    current().views[f"rule {kind}"] = _rule(kind, target)


def _rule(kind: Kind, target: float | None) -> Rule:
    if target is None or kind == "cost":
        return Rule(kind, target)
    if not 0 <= target <= 100:
        raise ValueError(f"{target:g} is not a percentage from 0 to 100.")
    return Rule(kind, float(f"{target / 100:.12g}"))
