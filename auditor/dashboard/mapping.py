"""The Data page's second step: saying what each column is."""

from dataclasses import replace
from itertools import islice

import pandas as pd
import streamlit as st

from auditor.core.data.outcome import Outcome, obvious_mapping, outcome_values
from auditor.core.plan_edits import clustered_by, with_features
from auditor.dashboard import proposal, scales, show
from auditor.dashboard.session import current
from auditor.dashboard.widgets import bound, optional
from auditor.suggest.edits import with_outcome, with_scores
from auditor.suggest.groups import suggested_feature
from auditor.suggest.scoring import suggested_score
from auditor.text import as_text
from auditor.view.glossary import TERMS


def map_columns() -> None:
    session = current()
    plan, frame = session.plan, session.audit.frame
    columns, outcome = list(frame.columns), plan.outcome.column if plan.outcome else None
    scores = {score.column: score for score in plan.scores}
    features = {feature.column: feature for feature in plan.features}
    left, right = st.columns(2, gap="large")
    with left:
        bound(
            st.multiselect,
            "Scores or decisions",
            list(scores),
            lambda names: session.adopt(
                with_scores(
                    session.plan, [scores.get(n) or suggested_score(frame[n]) for n in names]
                )
            ),
            options=columns,
            select_all=False,
            help="Each model's prediction: a risk, any number that ranks the rows, labels such "
            "as Low and High, or a yes/no decision.",
        )
        for score in plan.scores:
            if score.is_labelled:
                scales.ask_labels(score)
            elif score.confidence_in:
                scales.ask_winning_label(score)
    with right:
        optional(
            "Outcome",
            outcome,
            lambda name: session.adopt(
                with_outcome(session.plan, Outcome(column=name) if name else None)
            ),
            columns,
            "None: audit the decisions alone",
            help="What really happened: the thing that the model predicts. Hiring data often has "
            "none.",
        )
        if plan.outcome:
            _positive_values(plan.outcome, frame[plan.outcome.column])
        optional(
            "Cluster (optional)",
            plan.inference.cluster,
            _cluster_by,
            [name for name in columns if name != outcome],
            "None: rows are independent",
            help=TERMS["Cluster"],
        )
    bound(
        st.multiselect,
        "Features",
        list(features),
        lambda names: session.adopt(
            with_features(
                session.plan, [features.get(n) or suggested_feature(frame[n]) for n in names]
            )
        ),
        options=[name for name in columns if name != outcome],
        select_all=False,
        help="The columns that define groups, such as sex, age or site.",
    )


def _cluster_by(column: str | None) -> None:
    """Clusters take the place of the way of resampling, which comes back when they go."""
    session = current()
    config = session.plan.inference
    if config.cluster is None:
        session.views["resampling"] = config.resampling
    changed = clustered_by(config, column)
    earlier = session.views.get("resampling", changed.resampling)
    session.change(inference=changed if column else replace(changed, resampling=earlier))


def _positive_values(outcome: Outcome, values: pd.Series) -> None:
    session = current()
    if values.iloc[:5000].nunique() > scales.MAX_LABELS:
        return  # the data check explains that this is no binary outcome
    found = {text: as_text(value) for value, text in reversed(outcome_values(values).items())}
    options = sorted(
        {*islice(found.values(), scales.MAX_LABELS), *outcome.positive, *outcome.negative}
    )
    obvious = {as_text(value) for value, side in (obvious_mapping(values) or {}).items() if side}
    positive = list(outcome.positive) or [value for value in options if value in obvious]

    def choose_positive(chosen: list[str]) -> None:
        others = [value for value in options if value not in chosen]
        negative = others if len(others) == 1 else [v for v in outcome.negative if v in others]
        proposal.choose_class(outcome.but(positive=chosen, negative=negative if chosen else ()))

    scales.pick(
        "Positive value",
        positive,
        choose_positive,
        options,
        placeholder="Which value means that it happened?",
        help="The outcome that a high score predicts. Rows with it are called cases, or events.",
    )
    if not positive and obvious_mapping(values) is None:
        show.note("warning", "Choose the positive value. It is never guessed.")
    if len(options) > 2 and outcome.positive:
        bound(
            st.multiselect,
            "Negative values",
            list(outcome.negative),
            lambda chosen: session.change(outcome=outcome.but(negative=chosen)),
            options=[value for value in options if value not in positive],
        )
