"""A gap against performance, over all thresholds."""

import pandas as pd

from auditor.analyses.sides import RATIOS
from auditor.constants import FOUR_FIFTHS
from auditor.present.charts.spec import Chart, field, layer
from auditor.present.charts.style import BLUE, GREY, ORANGE, PALETTE, chart, dashed, series
from auditor.present.gaps import GAPS

AXES = {"balanced_accuracy": "Balanced accuracy", "flagged_share": "Share flagged"}
BRANCHES = {True: "More flagged", False: "Fewer flagged"}
GREEN = PALETTE[2]


def trade_off(curve: pd.DataFrame, marks: pd.DataFrame) -> Chart:
    """One concern's rows of the curves, and the rows of its short table to mark on them.

    With no measure of performance, the share flagged takes its place.
    """
    metric, group = curve["metric"].iloc[0], curve["group"].iloc[0]
    across = "balanced_accuracy" if curve["balanced_accuracy"].notna().any() else "flagged_share"
    form = ".2f" if metric in RATIOS else ".0%"
    data = curve[["threshold", "estimate", *AXES]].assign(point=range(len(curve)))
    position = {
        "x": field(
            f"{across}:Q", title=AXES[across], scale={"zero": False}, axis={"format": ".0%"}
        ),
        "y": field("estimate:Q", title=GAPS[metric], axis={"format": form}),
    }
    tooltip = [
        field("threshold:Q", title="Threshold"),
        field("estimate:Q", title=GAPS[metric], format=form.replace(".0", ".1")),
        *(
            field(f"{one}:Q", title=AXES[one], format=".1%")
            for one in {across: 0, "flagged_share": 0}
        ),
    ]
    line, is_now = position | {"order": "point:Q"}, curve["is_now"]
    marked = marks.assign(
        name=marks["letter"].replace("", "Now"),
        balanced_accuracy=(marks["sensitivity"] + marks["specificity"]) / 2,
    )[["name", "estimate", *AXES]]
    is_more = curve["flagged_share"] > curve["flagged_share"][is_now].max()
    others = data[~is_now]
    near = data.assign(series=is_more.map(BRANCHES))[~is_now & curve["is_in_range"]]
    scale = {"domain": list(BRANCHES.values()), "range": [BLUE, GREEN]}
    colour = series(BRANCHES.values(), 2) | {"scale": scale}
    names = position | {"text": "name:N"}
    layers = [
        layer(others, "line", line, color=GREY, strokeWidth=1),
        layer(near, "line", line | {"color": colour}, strokeWidth=3),
        dashed("y", FOUR_FIFTHS if metric in RATIOS else 0),
        layer(marked, "point", position, filled=True, size=110, opacity=1, color=ORANGE),
        layer(marked, "text", names, dy=-14, color=ORANGE, fontWeight="bold"),
        layer(others, "point", position | {"tooltip": tooltip}, opacity=0, size=120),
    ]
    return chart(layers, 220, f"{GAPS[metric]} at each threshold", group)
