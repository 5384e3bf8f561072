"""The Thresholds page's per-level policy, and its choice of rows to tune on."""

import pandas as pd
import streamlit as st

from auditor.api.workspace import Workspace
from auditor.core.plan import Filter
from auditor.core.thresholds.tuning import JUDGED
from auditor.dashboard import show, typed, workbench
from auditor.dashboard.filters import edit_filter
from auditor.dashboard.refusals import adopt_if_usable, attempt, explain, row
from auditor.dashboard.rules import RULES, rule_of, target_box, typed_rule
from auditor.dashboard.session import current
from auditor.dashboard.threshold_box import threshold_box
from auditor.dashboard.widgets import bound, button, view
from auditor.evaluation import threshold_effects as effects
from auditor.evaluation import threshold_effects as thresholds
from auditor.evaluation.cautions import legal_caution
from auditor.text import as_text
from auditor.view import html
from auditor.view.glossary import TERMS

MAX_TUNED_LEVELS = 2000


def choose_by_level(audit: Workspace) -> None:
    session, threshold = current(), audit.plan.score.threshold
    taken = {
        audit.plan.outcome and audit.plan.outcome.column,
        *(score.column for score in audit.plan.scores),
    }
    others = [name for name in audit.frame.columns if name not in taken]
    columns = list(dict.fromkeys([*filter(None, [threshold.feature]), *audit.features, *others]))
    if not columns:
        show.note("info", "The file has no other column to set thresholds by.")
        return
    with row(300, 300, 260) as (by, rule, target):
        with by:
            feature = view("A threshold for each level of", columns)
        with rule:
            order = ["sensitivity", *RULES]
            kind = view(
                "Rule within each level",
                {kind: RULES[kind][0].partition(",")[0].partition(":")[0] for kind in order},
            )
        with target:
            if kind != "youden":
                target_box(kind)
    levels = audit.study.grouping(feature, "include").levels
    if len(levels) > MAX_TUNED_LEVELS:
        raise ValueError(
            f"'{feature}' has {len(levels):,} levels. Put it in bins on the Data page first."
        )
    if warning := legal_caution(audit.study, feature):
        show.note("warning", warning)
    with show.working("Applying the rule in each level"):
        tuned = audit.tune(rule_of(kind), feature)
    table = effects.of_rule(audit, tuned)
    table.insert(0, "Events", tuned["n_pos"])
    table.insert(0, "Level", tuned["level"])
    show.table(
        table.assign(Note=tuned["note"]) if tuned["note"].any() else table,
        html.plain_table,
        "tuned",
    )
    show.aside(
        f"These are proposals, counted on {audit.rows.named(tuning=True)}. {TERMS['Held out']}"
    )
    show.markup(html.explained(JUDGED))
    with st.container(horizontal=True):
        button(
            "Use these thresholds",
            lambda: session.adopt(
                workbench.with_rule_by_level(session.audit, typed_rule(kind), feature)
            ),
            type="primary",
        )
        if threshold.feature is not None:
            button(
                "Go back to one threshold",
                lambda: session.adopt(workbench.without_levels(session.plan)),
            )

    st.subheader("Thresholds in use", anchor=False)
    if threshold.feature not in (None, feature):
        show.note(
            "info",
            f"Those in force are by '{threshold.feature}'. One typed here replaces them.",
        )
    own, default = st.columns([2, 1], gap="large")
    with own:
        _edit_levels(audit, feature, levels)
    with default:
        threshold_box(
            "Default threshold",
            audit.study.score,
            threshold.value,
            lambda value: session.adopt(workbench.with_single(session.audit, value)),
        )
    if threshold.feature is not None and threshold.value is not None:
        st.subheader("What changes against the single threshold", anchor=False)
        show.table(
            thresholds.changes(workbench.before_and_after(audit)), html.plain_table, "changes"
        )
        show.aside(f"Counted on {audit.rows.named()}.")


def _edit_levels(audit: Workspace, feature: str, levels: tuple[str, ...]) -> None:
    session, score = current(), audit.plan.score
    own = score.threshold.levels if score.threshold.feature == feature else {}
    labels = {float(place): label for place, label in enumerate(score.order, 1)}
    shown = {level: labels.get(value, as_text(value)) for level, value in own.items()}
    table = pd.DataFrame({"Level": levels, "Threshold": [shown.get(level, "") for level in levels]})
    key = f"levels {hash((feature, *own.items()))} {session.views.get('edits', 0)}"

    def read(text: str | None) -> float | None:
        if score.order and text:
            return score.place(text)
        return typed.threshold(text or "", session.audit.study.score)

    def apply_edits() -> None:
        session.views["edits"] = session.views.get("edits", 0) + 1  # the plan refills a new editor
        rows = st.session_state[key]["edited_rows"].items()
        edits = {levels[int(line)]: read(cells.get("Threshold")) for line, cells in rows}
        session.adopt(workbench.with_level_edits(session.plan, feature, edits))

    show.aside("Double-click a threshold to edit it. A level left blank takes the default.")
    st.data_editor(
        table,
        key=key,
        on_change=lambda: attempt("level thresholds", "Threshold", apply_edits),
        disabled=["Level"],
        hide_index=True,
    )
    explain("level thresholds")


def choose_tuning_rows() -> None:
    session = current()
    split = session.plan.tune_on
    show.aside(
        "Thresholds that are tuned on one part of the data and audited on the rest give honest "
        "results. The tuning rows are then left out of every other page."
    )

    def change(new: Filter | str | None) -> None:
        adopt_if_usable(session.plan.but(tune_on=new if isinstance(new, Filter) else None))
        session.views["tuning column"] = new if isinstance(new, str) else None

    rule = split if isinstance(split, Filter) else session.views.get("tuning column")
    edit_filter("Tune on rows where", "tuning", rule, change)
    bound(
        st.slider,
        "Or tune on a random share, %",
        round(100 * split, 10) if isinstance(split, float) else 0.0,
        lambda share: adopt_if_usable(session.plan.but(tune_on=share / 100 or None)),
        min_value=0.0,
        max_value=99.0,
        step=1.0,
        format="%g",
        help="Clusters stay together, and both parts get their share of events.",
    )
