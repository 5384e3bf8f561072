"""The Data page's options for features: bins, pooling and intersections."""

from dataclasses import replace
from functools import partial
from itertools import combinations

import streamlit as st

from auditor.core.design import Feature, intersection_name
from auditor.core.plan_edits import with_intersections
from auditor.dashboard import show, typed
from auditor.dashboard.refusals import adopt_if_usable, row
from auditor.dashboard.session import current
from auditor.dashboard.widgets import bound
from auditor.text import as_text


def shape_features() -> None:
    session = current()
    plan = session.plan
    for feature in plan.features:
        _shape(feature)
    pairs = combinations([feature.column for feature in plan.features], 2)
    known = {intersection_name(parts): parts for parts in (*pairs, *plan.intersections)}
    bound(
        st.multiselect,
        "Intersections",
        list(map(intersection_name, plan.intersections)),
        lambda names: session.adopt(with_intersections(session.plan, [known[n] for n in names])),
        options=list(known),
        select_all=False,
        help="Combinations to show as features of their own. Findings screens every pair anyway.",
    )
    bound(
        st.checkbox,
        "Leave blank feature values out, instead of showing them as (Missing)",
        plan.inference.missing == "exclude",
        lambda out: session.change(
            inference=replace(session.plan.inference, missing="exclude" if out else "include")
        ),
    )


def _shape(feature: Feature) -> None:
    session = current()

    def change(column: str, field: str, new: object) -> None:
        adopt_if_usable(session.plan.with_feature(column, **{field: new}))

    def set_bins(column: str, new: int | str) -> None:
        """Other bins have other names, so a reference among the old ones goes."""
        bins = (typed.edges(new) if isinstance(new, str) else new) or None
        adopt_if_usable(session.plan.with_feature(column, bins=bins, reference=None))

    with row(130, 130, 240, 150, 170, vertical_alignment="bottom") as cells:
        name, bins, edges, pool, merge = cells
        column, key = feature.column, f" of {feature.column}"
        with name:
            show.text(column, strong=True)
        count = feature.bins if isinstance(feature.bins, int) else 0
        cuts = ", ".join(map(as_text, feature.bins)) if isinstance(feature.bins, tuple) else ""
        bound(
            bins.number_input,
            "Bins",
            count,
            partial(set_bins, column),
            key="bins" + key,
            min_value=0,
            help="For numbers: this many groups of about equal size. With 0, each value is a "
            "group.",
        )
        bound(
            edges.text_input,
            "Or edges",
            cuts,
            partial(set_bins, column),
            key="edges" + key,
            placeholder="40, 65, 80",
            help="Each edge starts a new group.",
        )
        bound(
            pool.number_input,
            "Pool levels under",
            feature.pool_below,
            partial(change, column, "pool_below"),
            key="pool" + key,
            min_value=0,
            step=10,
            help="Levels with fewer people than this are joined as (Other).",
        )
        bound(
            merge.checkbox,
            "Merge spellings",
            feature.merge_spellings,
            partial(change, column, "merge_spellings"),
            key="merge" + key,
            help="Treat Female and female as one level.",
        )
