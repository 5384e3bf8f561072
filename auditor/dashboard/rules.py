"""The rules that choose a threshold, and the boxes that hold their targets."""

from functools import partial

import streamlit as st

from auditor.dashboard.session import current
from auditor.dashboard.widgets import bound
from auditor.thresholds.rules import Kind, Rule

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
    """It has no limits of its own: the browser would keep a number beyond them to itself."""
    (label, _, meaning), target = RULES[kind], rule_of(kind).target
    if target is None:
        st.markdown(label, help=meaning)
        return
    shown = target if kind == "cost" else float(f"{100 * target:.12g}")
    accept, key = partial(_accept, kind), f"target {kind}"
    bound(st.number_input, label, shown, accept, key=key, step=1.0, format="%g", help=meaning)


def _accept(kind: Kind, target: float) -> None:
    current().views[f"rule {kind}"] = _rule(kind, target)


def _rule(kind: Kind, target: float | None) -> Rule:
    if target is None or kind == "cost":
        return Rule(kind, target)
    if not 0 <= target <= 100:
        raise ValueError(f"{target:g} is not a percentage from 0 to 100.")
    return Rule(kind, float(f"{target / 100:.12g}"))
