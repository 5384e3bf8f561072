"""What decides the conclusions: what a flag does, and which groups are protected."""

import streamlit as st

from auditor.api.workspace import Workspace
from auditor.dashboard import show
from auditor.dashboard.session import current
from auditor.dashboard.widgets import bound, choice, optional
from auditor.suggest.edits import with_reference
from auditor.text import listed
from auditor.view.glossary import USES

UNSTATED = "unstated"
MAX_REFERENCE_LEVELS = 500


def ask_use() -> None:
    session = current()
    answers = USES | {UNSTATED: ("Not stated", "Both kinds of error count")}
    bound(
        st.radio,
        "What does being flagged do to a person?",
        session.plan.flag_means or UNSTATED,
        lambda use: session.change(flag_means=None if use == UNSTATED else use),
        captions=[examples for _, examples in answers.values()],
        horizontal=True,
        help="The same gap harms opposite groups under opposite uses, so every finding follows "
        "this answer.",
        **choice({use: answer for use, (answer, _) in answers.items()}),
    )
    plan = session.plan
    if plan.scores and plan.score.flagged:
        show.aside(f"Here, flagged means that {plan.score.column} is {listed(plan.score.flagged)}.")
    if plan.scores and not plan.outcome and plan.flag_means not in ("opportunity", "penalty"):
        show.note(
            "warning",
            "With no outcome, only who is selected can be judged, and only if a flag is an "
            "opportunity or a penalty.",
        )


def ask_context() -> None:
    session = current()
    features = session.plan.features
    if features:
        bound(
            st.multiselect,
            "Of these, context and not protected groups",
            [feature.column for feature in features if feature.context],
            lambda names: session.change(
                features=[one.but(context=one.column in names) for one in session.plan.features]
            ),
            options=[feature.column for feature in features],
            select_all=False,
            placeholder="None: all are protected groups",
            help="Risk factors and settings, such as prior admissions or the job applied for. The "
            "model is meant to treat their levels differently, so gaps that only follow their base "
            "rates are no concern.",
        )


def choose_reference(audit: Workspace, feature: str) -> None:
    """The same setting as on the Data page."""
    session, grouping = current(), audit.features[feature]
    is_set = audit.study.reference_levels(grouping) is not None
    optional(
        "Reference level",
        audit.reference_level(feature) if is_set else None,
        lambda level: session.adopt(with_reference(session.plan, feature, grouping, level)),
        grouping.levels,
        "None chosen",
        help="Findings and impact ratios follow it too. With none, levels are compared here with "
        "the largest, and impact ratios with the most favoured. Choosing one for an intersection "
        "sets those of its features.",
    )


def choose_references() -> None:
    session = current()
    show.aside(
        "Findings, impact ratios and Compare groups hold each level against its feature's "
        "reference. With none, findings compare it with the rest, or with the best-served levels."
    )
    try:
        groupings = session.audit.features
    except ValueError:  # the data check says why
        return
    cells = st.columns(3)
    for place, feature in enumerate(session.plan.features):

        def change(level: str | None, column: str = feature.column) -> None:
            session.adopt(session.plan.with_feature(column, reference=level))

        with cells[place % 3]:
            show.text(feature.column, strong=True)
            levels = groupings[feature.column].levels[:MAX_REFERENCE_LEVELS]
            options = {"key": f"reference of {feature.column}", "label_visibility": "collapsed"}
            optional("Reference level", feature.reference, change, levels, "None", **options)
