"""The controls that take a threshold, in whatever form its score calls for."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from auditor.api.workspace import Workspace
from auditor.core.data.score import Score
from auditor.core.thresholds.rounding import stops
from auditor.dashboard import typed
from auditor.dashboard.widgets import bound, optional
from auditor.text import as_text

Change = Callable[[float | None], object]
UNSET = "none"


def threshold_box(
    label: str, score: Score, value: float | None, on_change: Change, **options: Any
) -> None:
    """A text box, since a number box would round what it shows; for labels, a list of them."""
    if order := score.scale.order:
        side = "below" if score.scale.lower_is_positive else "above"
        last = order[0 if score.scale.lower_is_positive else -1]
        places = {
            as_text(place): name + f" and {side}" * (name != last)
            for place, name in enumerate(order, 1)
        }
        shown = None if value is None else as_text(value)
        optional(
            label,
            shown,
            lambda new: on_change(typed.number(new)),
            places,
            "None yet",
            key=f"{label} label",
        )
        return
    shown = "" if value is None else as_text(value)
    bound(
        st.text_input, label, shown, lambda text: on_change(typed.threshold(text, score)), **options
    )


def threshold_slider(audit: Workspace, value: float | None, on_change: Change) -> None:
    """It steps through the score's own values, so each step changes who is flagged."""
    own = [] if value is None else [value]
    steps = sorted({*stops(audit.rows.tuning, audit.study.score.scale), *own})
    if len(steps) > 1:
        bound(
            st.select_slider,
            "Slide the threshold",
            UNSET if value is None else as_text(value),
            lambda step: on_change(None if step == UNSET else float(step)),
            options=[UNSET] * (value is None) + [as_text(step) for step in steps],
        )
