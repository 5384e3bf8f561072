"""Page one's chart: each leading group beside those that it was compared with.

The conclusions, as the Findings page and the report show them.
"""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from markupsafe import Markup

from auditor.constants import FOUR_FIFTHS
from auditor.core.data.grouping import OVERALL
from auditor.findings.columns import WITHHELD, Detail
from auditor.findings.kinds import KINDS, SELECTION
from auditor.findings.result import Findings
from auditor.findings.screening import CASES, HIGH, LOW
from auditor.findings.sides import RANKINGS, RATIOS
from auditor.findings.text import LABELS, echoes, finding
from auditor.metrics.catalogue import by_name
from auditor.text import counted, percent, rough
from auditor.view import html, tables
from auditor.view.blocks import Aside, Blocks, Table
from auditor.view.charts import intervals
from auditor.view.charts.spec import Chart, field, layer
from auditor.view.charts.style import BLUE, GREY, INK, ORANGE, OWN_COLOUR, YELLOW
from auditor.view.charts.style import chart as as_chart
from auditor.view.glossary import TERMS, USE_STATEMENTS

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace

COLOURS = {"concern": ORANGE, "noted": INK, "unsettled": YELLOW, "clear": BLUE}
LINE = 52  # pixels: a name, the figures, and the marks
BELOW = 15  # the marks, from the middle of their line


def gaps(rows: pd.DataFrame, title: str) -> Chart:
    """From rows of a judgement, each with a `label` and a `measure`. None is above 1."""

    def figures(measure: str, metric: str, own: float, other: float) -> str:
        shown = "{:.2f}".format if metric in RANKINGS else percent
        return f"{measure}: {shown(own)}, against {shown(other)}"

    parts = (rows[name] for name in ("measure", "metric", "level_estimate", "reference_estimate"))
    ends = ["level_estimate", "reference_estimate", "level_lower", "level_upper"]
    data = rows[["label", *ends]].assign(
        place=range(len(rows)), colour=rows["status"].map(COLOURS), text=list(map(figures, *parts))
    )
    scale = {
        "domain": [min(0, data[ends].min().min()), min(1, max(0.02, 1.1 * data[ends].max().max()))],
        "nice": False,
    }
    axis = {"format": "%", "tickCount": 5, "grid": False}
    line = {"y": field("place:O", axis=None)}
    bar = line | {"x": "level_lower:Q", "x2": "level_upper", "color": OWN_COLOUR}
    ring = line | {"x": "reference_estimate:Q"}
    x = field("level_estimate:Q", title=None, scale=scale, axis=axis)
    point = partial(layer, data, "point", opacity=1, yOffset=BELOW)
    words = partial(layer, data, "text", align="left", fontSize=13, color=INK)
    layers = [
        layer(data, "rule", line, color="#e3e5e8", yOffset=BELOW),
        layer(data, "rule", bar, strokeWidth=2.5, yOffset=BELOW),
        point(ring, color=GREY, fill="white", size=60),
        point(line | {"x": x, "color": OWN_COLOUR}, filled=True, size=90),
        words(line | {"x": {"value": 0}, "text": "label:N"}, dy=-14, fontWeight="bold"),
        words(line | {"x": {"value": 0}, "text": "text:N"}, dy=1),
    ]
    key = "Dot and bar: the group. Ring: those it is compared with"
    return as_chart(layers, LINE * len(rows), title, key)


AXES = {
    "impact_ratio": "Impact ratio",
    "fnr": "Share of cases missed",
    "fpr": "Share of non-cases flagged",
    "outcomes_at_same_score": "Ratio of cases at the same score",
    "auroc": "AUROC",
    "youden": "Sensitivity less false positive rate",
    "unscored_rate": "Share with no score",
}
PARTS = {LOW: ", low scores", HIGH: ", high scores", CASES: ", cases"}
STANDINGS = {
    "concern": "with a concern",
    "noted": "with a gap that is only noted",
    "folded": "accounted for by those",
    "unsettled": "unsettled",
    "clear": "clear",
}
LISTS = {"unsettled": "Unsettled", "clear": "Clear", "folded": "Accounted for"}
CLOSER = ("fnr", "fpr", "auroc", "prevalence", "observed_over_expected")


def summary(audit: Workspace, found: Findings) -> Blocks:
    yield from map(html.warning, found.cautions)
    yield html.headline(found.status, found.headline)
    yield html.scorecard(found.scorecard)
    yield Aside(f"{USE_STATEMENTS[audit.plan.flag_means]} {tally(found)}")


def tally(found: Findings) -> str:
    counts = found.groups["status"].value_counts()
    parts = [
        f"{counts[status]:,} {words}" for status, words in STANDINGS.items() if status in counts
    ]
    return (
        f"Of {counted(len(found.groups), 'group')} screened: {', '.join(parts)}." if parts else ""
    )


class _NoCount:
    """What a card prints for a size that a file for sharing withholds."""

    def __format__(self, spec: str) -> str:
        return "(withheld)"


def card(found: Findings, rows: pd.DataFrame) -> Markup:
    first, groups = rows.iloc[0], found.groups
    is_echo = (groups["status"] == "folded") & (groups["explained_by"] == first["group"])
    names = groups["group"][is_echo & (groups["level"] != WITHHELD)].tolist()
    rows = rows.assign(n=np.where(rows["n"].isna(), np.array(_NoCount()), rows["n"].astype(object)))
    return finding(rows, f"{first['advice']} {echoes(names)}".strip())


def chart(audit: Workspace, rows: pd.DataFrame) -> Chart | None:
    """The group's first gap, among the other levels of its feature."""
    first, judged = rows.iloc[0], audit.judged
    if (
        first["feature"] == OVERALL
        or first["kind"] == "new_model_worse"
        or first.get("is_withheld")
    ):
        return None
    if "detail" in judged:
        judged = judged[(judged["detail"] == Detail.EXACT) & judged["n_pos"].notna()]
    own = judged[(judged["feature"] == first["feature"]) & (judged["kind"] == first["kind"])]
    if first["level"] not in set(own["level"]):
        return None
    is_ratio, label = first["metric"] in RATIOS, AXES[first["metric"]]
    if is_ratio:
        is_benchmark = own["level"] == first["reference"]
        own = own.assign(
            estimate=own["estimate"].mask(is_benchmark, 1.0),
            **{end: own[end].mask(is_benchmark) for end in ("lower", "upper")},
        )
    else:
        own = own.assign(
            estimate=own["level_estimate"], lower=own["level_lower"], upper=own["level_upper"]
        )
    levels = own["level"] + own["scores"].map(PARTS).fillna("")
    drawn = own.assign(
        level=levels,
        metric_label=label,
        feature_label=first["feature"],
        is_count=False,
        no_difference=1 if is_ratio else math.nan,
        note="",
    )
    is_selection = first["kind"] == "selected_less"
    meaning = "Orange line: four fifths" if is_selection else f"Dashed line: {first['reference']}"
    return intervals.for_feature(
        drawn,
        first["feature"],
        highlight=levels[own["level"] == first["level"]].iloc[0],
        guide=FOUR_FIFTHS if is_selection else math.nan,
        line=(1 if is_ratio else first["reference_estimate"], meaning),
        most=8,
    )


def closer_look(audit: Workspace, rows: pd.DataFrame) -> Blocks:
    """The group's own measures, beside those of the other levels of its feature or intersection."""
    first = rows.iloc[0].to_dict()
    feature, key = first["feature"], f"closer {first['rank']}"
    if feature != OVERALL:
        audit, _ = audit.with_feature_of(first)
    results, meanings = [], []
    if any(KINDS[kind].question == SELECTION for kind in rows["kind"]):
        results.append(audit.evaluate_impact())
    if "new_model_worse" in set(rows["kind"]):
        results.append(audit.compare_scores())
    named = dict.fromkeys([*rows["metric"][rows["metric"].isin(CLOSER)], *CLOSER])
    if set(rows["kind"]) != {"selected_less"} and (metrics := audit.usable(by_name(named))):
        results.append(audit.metrics(metrics))
        meanings = [html.explained(metrics)]
    for place, result in enumerate(results):
        own = result.features[feature].labelled
        own = own.assign(is_highlighted=own["level"] == first["level"])
        yield Table(tables.largest_levels(own, 40, first["level"]), f"{key} {place}")
    yield from meanings


def in_brief(groups: list[pd.DataFrame]) -> Table:
    lines = [
        {"Rank": int(rows["rank"].iloc[0]), "Finding": " ".join(rows["sentence"])}
        for rows in groups
    ]
    return Table(pd.DataFrame(lines), f"brief {lines[0]['Rank']}", html.plain_table)


def others(found: Findings, status: str, most: int | None = None) -> Blocks:
    """The groups with no finding of their own, or the `most` largest that were asked for."""
    every = found.groups[found.groups["status"] == status]
    listed = every[every["is_declared"] & every["n"].notna()]
    groups = every if most is None else listed.nlargest(most, "n").sort_index()
    table = pd.DataFrame({"Group": groups["group"], "N": groups["n"]})
    if status == "folded":
        table["Accounted for by"] = groups["explained_by"]
    elif status == "unsettled":
        table["Cannot rule out"] = [
            ", ".join(LABELS[k].lower() for k in ks) for ks in groups["kinds"]
        ]
        table["The data allow"] = groups["largest_gap"].mask(groups["too_few"], "too few to judge")
        table["More events needed"] = [
            "—" if math.isnan(more) else f"about {rough(more)}" for more in groups["more_needed"]
        ]
    rest = f" Not listed: {len(every) - len(groups):,} among intersections and small levels." * (
        len(groups) < len(every)
    )
    yield Aside(TERMS[LISTS[status]] + rest)
    if len(table):
        yield Table(table, status, html.plain_table)
