"""Estimates with their intervals, a line for each level."""

import math

import altair as alt
import pandas as pd

from auditor.data.grouping import OVERALL
from auditor.views import tables
from auditor.views.charts.style import BLUE, GREY, ORANGE, WIDTH, heading

MAX_LEVELS = 40


def for_feature(
    rows: pd.DataFrame,
    feature: str,
    *,
    highlight: str | None = None,
    guide: float | None = None,
    most: int = MAX_LEVELS,
) -> alt.LayerChart:
    """One metric's labelled rows. The line is the overall value or, for a contrast, no difference.

    `highlight` is a level to draw in orange, and `guide` the place of a second line.
    """
    own, overall = rows[rows["feature"] == feature], rows[rows["feature"] == OVERALL]
    first = own.iloc[0]
    favoured = own.assign(n=own["n"].mask(own["level"] == highlight, own["n"].max() + 1))
    shown = own.loc[tables.largest_levels(favoured, most).index]
    line, is_ratio = first["no_difference"], first["no_difference"] == 1
    if math.isnan(line):
        line = overall["estimate"].iloc[0] if len(overall) and not first["is_count"] else math.nan
        meaning = "" if math.isnan(line) else f"Dashed line: overall, {line:.3f}"
    else:
        reference = first.get("reference", "the rest")
        meaning = f"{'Ratio to' if is_ratio else 'Difference from'} {reference}. Dashed line: no difference"

    data = shown[["level", "estimate", "lower", "upper", "n", "n_pos", "note"]].assign(
        text=tables.cells(shown, reasons=True),
        colour=[
            ORANGE if level == highlight else GREY if small else BLUE
            for level, small in zip(shown["level"], tables.is_small(shown), strict=True)
        ],
    )
    ends = ["estimate", "lower", "upper"]
    scale = alt.Scale(zero=False, nice=False, padding=12)
    if is_ratio:  # a log axis has no 0, so such a bar runs to the edge with no dot
        floor = min(data[ends][data[ends] > 0].min().min(), 1) / 2
        data = data.assign(
            lower=data["lower"].mask(data["lower"] == 0, floor),
            estimate=data["estimate"].mask(data["estimate"] == 0),
        )
        data["note"] = data["note"].mask(shown["estimate"] == 0, "0")
        scale = alt.Scale(type="log", nice=False, padding=12)
    title = first["metric_label"] + (" (log scale)" if is_ratio else "")
    axis = alt.Axis(tickCount=6, format="~r", labelOverlap=True)
    base = alt.Chart(data).encode(
        y=alt.Y(
            "level:N",
            sort=None,
            title=None,
            scale=alt.Scale(domain=data["level"].tolist()),
            axis=alt.Axis(labelLimit=170, labelOverlap=False),
        ),
        color=alt.Color("colour:N", scale=None),
        tooltip=[
            alt.Tooltip("level:N", title="Level"),
            alt.Tooltip("text:N", title="Estimate"),
            alt.Tooltip("n:Q", title="N", format=","),
            alt.Tooltip("n_pos:Q", title="Events", format=","),
        ],
    )
    layers = [
        base.mark_point(filled=True, size=70, opacity=1).encode(
            x=alt.X("estimate:Q", title=title, scale=scale, axis=axis)
        ),
        base.mark_rule(strokeWidth=2).encode(x="lower:Q", x2="upper:Q"),
        base.transform_filter("!isValid(datum.estimate)")
        .mark_text(align="left", dx=4, dy=-6, fontStyle="italic")
        .encode(x=alt.value(0), text="note:N"),
    ]
    for at, colour, dash in ((line, GREY, [5, 4]), (guide, ORANGE, [2, 3])):
        if at is not None and not math.isnan(at):
            rule = alt.Chart(pd.DataFrame({"at": [at]})).mark_rule(
                color=colour, strokeDash=dash, strokeWidth=1.5
            )
            layers.append(rule.encode(x="at:Q"))
    cut = f"The {len(shown)} largest of {len(own):,} levels" if len(shown) < len(own) else ""
    return alt.LayerChart(
        layer=layers,
        title=heading(f"{first['metric_label']} by {first['feature_label']}", meaning, cut),
        width=WIDTH,
        height=alt.Step(24),
    )
