"""What would close a concern, as the Findings page, the report and the workbook show it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
from markupsafe import Markup

from auditor.constants import FOUR_FIFTHS
from auditor.core.question import Need
from auditor.findings.gap import RATIOS
from auditor.findings.text import GAPS, Row
from auditor.mitigation import text as words
from auditor.mitigation.result import Options
from auditor.view import html
from auditor.view.blocks import Aside, Blocks, Figure, Heading, Section, Sheet
from auditor.view.charts.spec import Chart, field, layer
from auditor.view.charts.style import BLUE, GREY, ORANGE, PALETTE, chart, dashed, series

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace

AXES = {"balanced_accuracy": "Balanced accuracy", "flagged_share": "Share flagged"}
BRANCHES = {True: "More flagged", False: "Fewer flagged"}
GREEN = PALETTE[2]
MAX_GROUPS, MAX_CHARTS = 4, 3  # in the report


def blocks(audit: Workspace) -> Blocks:
    """The report's section: the first groups with a concern."""
    table = audit.findings().table
    ranks = table["rank"][table["status"] == "concern"].unique().tolist()
    if not ranks:
        yield words.NO_CONCERN
        return
    yield Aside(method(audit))
    charts = 0
    for options in map(audit.options, ranks[:MAX_GROUPS]):
        for concern in options.summary.to_dict("records"):
            yield Heading(words.title(concern))
            yield from options_table(options, concern)
            yield from notes(options, concern)
            if charts < MAX_CHARTS and (drawn := figure(options, concern)):
                charts += 1
                yield drawn
    if len(ranks) > MAX_GROUPS:
        yield Aside(f"These are the first {MAX_GROUPS} of {len(ranks):,} groups with a concern.")


def brief(audit: Workspace) -> str:
    """For page one: whether anything is shown to help with the first finding."""
    table = audit.findings().table
    if not (table["status"][:1] == "concern").any():
        return ""
    options = audit.options(1)
    rows = words.rows_of(options.summary.iloc[0].to_dict(), options.table)
    return words.in_brief(rows) if len(rows) else ""


def method(audit: Workspace) -> str:
    """How the options were chosen and measured."""
    how = "chosen on four fifths of the rows and measured on the other fifth, in turn"
    if audit.plan.tune_on is not None:
        how = "chosen on the rows set aside for tuning, and measured on the audited rows"
    return (
        f"Each threshold or recalibration is {how}. Another model flags as nearly the same number "
        "as its scores allow. All figures but the gap are for everybody. " + words.SIDE_EFFECTS
    )


def options_table(options: Options, concern: Row) -> Blocks:
    """The verdict on one concern, and a line for each option that was measured."""
    yield Markup("<p style='margin:0'><strong>{}</strong></p>").format(concern["sentence"])
    if len(words.measured(rows := words.rows_of(concern, options.table))) > 1:
        yield html.plain_table(words.short_table(rows))


def notes(options: Options, concern: Row) -> Blocks:
    """Each option in words. The first measured row is the present state, and is skipped."""
    rows = words.rows_of(concern, options.table)
    for row in words.measured(rows).to_dict("records")[1:]:
        yield f"{row['letter']}. {row['sentence']}"
    yield from map(Aside, words.asides(rows))


def figure(options: Options, concern: Row) -> Figure | None:
    """The gap against performance over all thresholds, if there are enough to draw."""
    curve, rows = words.rows_of(concern, options.curves), words.rows_of(concern, options.table)
    if len(curve) < 3:
        return None
    dashed_line = "four fifths" if concern["metric"] == "impact_ratio" else "no gap"
    return Figure(
        _trade_off_chart(curve, words.measured(rows).query("option in ('now', 'threshold')")),
        "On all audited rows. Coloured thresholds at most halve or double the number flagged, "
        f"and the number not flagged. The dashed line is {dashed_line}.",
    )


def _trade_off_chart(curve: pd.DataFrame, marks: pd.DataFrame) -> Chart:
    """One concern's rows of the curves, and the rows of its short table to mark on them.

    With no measure of performance, the share flagged takes its place.
    """
    metric, group = curve["metric"].iloc[0], curve["group"].iloc[0]
    across = "balanced_accuracy" if curve["balanced_accuracy"].notna().any() else "flagged_share"
    axis_format, tooltip_format = (".2f", ".2f") if metric in RATIOS else (".0%", ".1%")
    data = curve[["threshold", "estimate", *AXES]].assign(point=range(len(curve)))
    position = {
        "x": field(
            f"{across}:Q", title=AXES[across], scale={"zero": False}, axis={"format": ".0%"}
        ),
        "y": field("estimate:Q", title=GAPS[metric], axis={"format": axis_format}),
    }
    tooltip = [
        field("threshold:Q", title="Threshold"),
        field("estimate:Q", title=GAPS[metric], format=tooltip_format),
        *(
            field(f"{name}:Q", title=AXES[name], format=".1%")
            for name in dict.fromkeys([across, "flagged_share"])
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


OPTIONS_SHEET = Sheet(
    "Options",
    "What could be done about each concern, with the gap that it would leave and its cost.",
    lambda audit: audit.options().table,
    needs=(Need.GROUPS,),
    first_columns=("rank", "group", "kind", "action", "sentence"),
)
SECTIONS = (
    Section(
        "options",
        "What would close it?",
        blocks,
        needs=(Need.GROUPS,),
        is_asked=lambda audit: (audit.findings().table["status"] == "concern").any(),
        brief=brief,
        sheets=(OPTIONS_SHEET,),
    ),
)
