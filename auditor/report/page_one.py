"""The report's first page: the verdict, a chart of the leading gaps, and what to do next.

All that it cuts short is given whole on a later page.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from auditor.api.workspace import Workspace
from auditor.core.data.grouping import OVERALL
from auditor.core.question import Need
from auditor.disclosure import section as disclosure
from auditor.disclosure.shared_audit import unpooled
from auditor.evaluation import text as sentences
from auditor.evaluation.calibration import ReliabilityBins
from auditor.evaluation.data_check import data_check, rows_sentence
from auditor.findings.columns import WITHHELD
from auditor.findings.gap import RANKINGS
from auditor.findings.kinds import CONCERNS
from auditor.findings.result import Findings
from auditor.findings.scorecard import leading_ranks
from auditor.findings.section import MAX_FEATURES, scorecard_table
from auditor.findings.text import LABELS, Row
from auditor.report.fitting import ROOM, cut, short_name, width
from auditor.text import counted, group_name_pieces, percent
from auditor.view import tables
from auditor.view.charts import style
from auditor.view.charts.spec import Chart, field, layer
from auditor.view.charts.style import BLUE, GREY, INK, ORANGE, ROW_COLOUR, YELLOW
from auditor.view.glossary import USE_STATEMENTS

LEADING = 4  # groups with a concern that are named
MAX_DRAWN = 5  # gaps in the chart
MAX_UNSETTLED = 8  # groups that are named in one sentence
COLOURS = {"concern": ORANGE, "noted": INK, "unsettled": YELLOW, "clear": BLUE}
LINE = 52  # pixels in the chart for each gap: a name, the figures, and the marks
BELOW = 15  # pixels from the middle of a gap's line to its marks
MEASURES = {
    "impact_ratio": "Favourable decision",
    "fnr": "Cases missed",
    "fpr": "Non-cases flagged",
    "outcomes_at_same_score": "Cases at the same score",
    "auroc": "AUROC",
    "youden": "Sensitivity less false positive rate",
    "unscored_rate": "No score",
}


def contents(audit: Workspace, briefs: dict[str, str]) -> dict[str, Any]:
    """All but the cover and the chart. `briefs` are other sections' findings, by their titles."""
    findings = audit.findings()
    warnings = [
        check.text
        for check in data_check(audit)
        if check.severity == "warning" and check.kind != "small_levels"  # those are `_unjudged`
    ]
    cautions = list(dict.fromkeys([*findings.cautions, *warnings]))
    card, more_features = _scorecard(findings)
    facts = {
        "Use": USE_STATEMENTS[audit.plan.flag_means],
        "Data": f"{cut(audit.table.name, 60)}: {rows_sentence(audit)}",
        "Threshold": audit.threshold_story,
        "All rows": _overall(audit),
    }
    return {
        "status": findings.status,
        "headline": _headline(findings),
        "facts": {name: cut(text, ROOM["fact"]) for name, text in facts.items()},
        "cautions": [cut(text, ROOM["caution"]) for text in cautions[:2]],
        "more_cautions": len(cautions[2:]),
        "scorecard": card,
        "more_features": more_features,
        "steps": list(_steps(audit, findings, briefs)),
        "briefs": {
            f"{title}." if title[-1].isalpha() else title: cut(text, ROOM["caution"])
            for title, text in briefs.items()
            if text
        },
        "unjudged": [cut(text, ROOM["unjudged"]) for text in _unjudged(audit, findings)],
    }


def _short_group(row: Row, room: int = ROOM["group"], prefix: str = "") -> str:
    """The name of a row's group, with each of its features and levels shortened alone."""
    if row["feature"] == OVERALL or row["level"] == WITHHELD:
        return short_name([prefix + row["group"]], room)
    first, *rest = group_name_pieces(row["feature"], row["level"])
    return short_name([prefix + first, *rest], room)


def _headline(findings: Findings) -> str:
    """The analyst's own long names give way, wherever they stand, so that the figures stay."""
    room = 2 * ROOM["group"]
    references = findings.table["reference"]
    groups = findings.groups[findings.groups["group"].map(len) > room].to_dict("records")
    short = {name: short_name([name], room) for name in references if len(name) > room}
    short |= {
        row["group"]: _short_group(row, room) for row in groups if row["group"] in findings.headline
    }
    headline = findings.headline
    for name in sorted(short, key=len, reverse=True):
        headline = headline.replace(name, short[name])
    return cut(headline, ROOM["headline"])


def _overall(audit: Workspace) -> str:
    """The first few metrics of all rows, and their calibration."""
    rows = tables.without_sizes(audit.metrics(audit.measured).features[OVERALL].labelled)
    rows = rows.dropna(subset="estimate").sort_values("is_count", kind="stable")[:5]
    rows = rows if rows["is_count"].all() else rows[~rows["is_count"]]
    cells = tables.cells(rows, 2).str.replace(" ", "\N{NO-BREAK SPACE}")
    metrics = "; ".join(rows["metric_label"] + " " + cells) + "."
    if audit.lacks(*ReliabilityBins.needs):
        return metrics
    calibration = audit.calibration()
    summary, bins = (
        table[table["feature"] == OVERALL]
        for table in (calibration.summary.labelled, calibration.bins)
    )
    return f"{metrics} {sentences.calibration(summary, bins)}"


def _scorecard(findings: Findings) -> tuple[str, str]:
    """The scorecard of the worst features, and a sentence on any others."""
    card = findings.scorecard
    rows = card[card["feature"] != OVERALL]
    severity = rows["status"].map({"concern": 0, "unsettled": 1, "noted": 1}).fillna(2)
    worst = severity.groupby(rows["feature"], sort=False).min().sort_values(kind="stable")
    rest = worst[MAX_FEATURES:].map({0: "with a concern", 1: "unsettled or noted", 2: "clear"})
    table = scorecard_table(
        card[~card["feature"].isin(rest.index)],
        lambda name: short_name([name], ROOM["feature"]),
    )
    tally = ", ".join(f"{n:,} {words}" for words, n in rest.value_counts(sort=False).items())
    return table, tally and f"Under Findings: {counted(len(rest), 'more feature')} ({tally})."


def _leading(audit: Workspace) -> pd.DataFrame:
    """The findings that page one names. Pooling has no say in which they are."""
    table, ranks = audit.findings().table, leading_ranks(unpooled(audit).findings().table, LEADING)
    return table[(table["status"] == "concern") & table["rank"].isin(ranks)]


def _steps(
    audit: Workspace, findings: Findings, briefs: dict[str, str]
) -> Iterator[tuple[str, str]]:
    """What to do next: a few words in bold, and the rest."""
    first = _leading(audit)
    first_advised: dict[str, object] = {}  # the rank at which each advice was first given
    for rank, rows in first.groupby("rank"):
        row = rows.iloc[0]
        kinds = ", ".join(LABELS[kind] for kind in rows["kind"].unique()).capitalize()
        advice = row["advice"] or "Find the cause before relying on the model here."
        if row["kind"] == "uninformative":
            advice = "Check the outcome, the score's direction and the threshold before any use."
        elif row["kind"] == "new_model_worse":
            advice = "Weigh this loss under Comparing models before switching."
        again = f"As for {first_advised[advice]}." if advice in first_advised else advice
        first_advised.setdefault(advice, rank)
        yield f"{rank}. {_short_group(row.to_dict())}.", f"{kinds}. {again}"
    ranks = findings.table["rank"][findings.table["status"] == "concern"]
    if further := ranks.nunique() - first["rank"].nunique():
        yield f"{counted(further, 'more group')} with a concern.", "See Findings."
    if (disclosure.withheld(audit)["status"] == "concern").any():
        yield (
            "Ask the analyst for what is withheld.",
            "The unpooled audit has every name and figure.",
        )
    if audit.plan.outcome and audit.lacks(Need.THRESHOLD):
        yield "Choose a threshold.", "Until then, who bears the errors cannot be judged."
    noted = set(findings.table["kind"][findings.table["status"] == "noted"])
    if "miscalibrated" in noted:
        yield "Recalibrate the risks.", "Until then, do not read them as probabilities."
    if findings.status != "concern" and noted - {"miscalibrated"}:
        yield "Weigh the noted gaps.", "They are real and large, and are listed under Findings."
    if findings.status == "unsettled" and (findings.scorecard["status"] == "unsettled").any():
        yield "Gather more data, and audit again.", "Unsettled is not a pass."
    if findings.status == "clear" and not noted:
        yield "The scorecard calls for no action.", "Audit again when the model or people change."
    if others := [title for title in briefs if briefs[title] and findings.status != "concern"]:
        yield "Read on before deciding.", f"The status does not cover: {', '.join(others).lower()}."


def _unjudged(audit: Workspace, findings: Findings) -> Iterator[str]:
    """Sentences on the groups that are unsettled, and on those that were pooled."""
    groups = findings.groups[
        findings.groups["is_declared"] & (findings.groups["status"] == "unsettled")
    ]
    is_named = groups["level"] != WITHHELD
    groups = groups[is_named].sort_values("n", ascending=False)
    if len(small := groups[groups["too_few"]]):
        yield f"Too few to judge: {_with_largest_gaps(small)}."
    if len(others := groups[~groups["too_few"]]):
        yield f"No gap is shown, but the data allow one: {_with_largest_gaps(others)}."
    if unnamed := (~is_named).sum():
        yield f"Unsettled, and not named: {counted(unnamed, 'pooled group')}."
    yield disclosure.in_brief(audit)


def _with_largest_gaps(groups: pd.DataFrame) -> str:
    """As many of the groups as fit, each with the largest gap that its data allow."""
    names = [
        f"{_short_group(row)} ({row['largest_gap']})" if row["largest_gap"] else _short_group(row)
        for row in groups[:MAX_UNSETTLED].to_dict("records")
    ]
    fitting = (n for n in range(1, len(names) + 1) if width(", ".join(names[:n])) < 150)
    most = max(fitting, default=1)
    listed = "; ".join(names[:most])
    return f"{listed}; and {len(groups) - most:,} more" if len(groups) > most else listed


def chart(audit: Workspace) -> Chart | None:
    """The leading concerns or, with none, the gaps that come nearest to being one."""
    leading = _leading(audit)
    if (leading["kind"] == "uninformative").all():
        title, rows = "The largest gaps shown", _nearest(audit, audit.findings())
        prefixes = rows["status"].str.title() + ": "
    else:
        is_first = ~leading["rank"].duplicated()  # a group's further gaps go in if there is room
        rows = leading[is_first | ((~is_first).cumsum() <= LEADING - is_first.sum())]
        keys = ["feature", "level", "kind"]
        title, rows = "The leading gaps", rows[[*keys, "rank"]].merge(audit.judged, on=keys)
        prefixes = rows["rank"].astype("str") + ". "
    labelled = zip(rows.to_dict("records"), prefixes, strict=True)
    rows = rows.assign(label=[_short_group(row, prefix=prefix) for row, prefix in labelled])
    rows = rows[rows["kind"] != "uninformative"].dropna(
        subset=["level_estimate", "reference_estimate"]
    )
    return _gaps_chart(rows[:MAX_DRAWN], title) if len(rows) else None


def _nearest(audit: Workspace, findings: Findings) -> pd.DataFrame:
    """The groups whose gaps come nearest to a concern, each with its status on all questions."""
    judged, keys = audit.judged, ["feature", "level"]
    asked = judged["is_declared"] & judged["kind"].isin(CONCERNS[audit.plan.flag_means])
    rows = judged[asked & ~judged["too_few"] & (judged["level"] != judged["reference"])]
    rows = rows.assign(is_clear=rows["status"] == "clear").drop(columns="status")
    rows = rows.merge(findings.groups[[*keys, "status"]], on=keys)
    rows = rows.sort_values(["is_clear", "gravity"], ascending=[True, False]).drop_duplicates(keys)
    return rows[rows["status"].isin(list(COLOURS))][:LEADING]


def _gaps_chart(rows: pd.DataFrame, title: str) -> Chart:
    """Each group beside those that it was compared with, on an axis that ends by 100%."""

    def figures(row: Row) -> str:
        shown = "{:.2f}".format if row["metric"] in RANKINGS else percent
        group, reference = shown(row["level_estimate"]), shown(row["reference_estimate"])
        return f"{MEASURES[row['metric']]}: {group}, against {reference}"

    ends = ["level_estimate", "reference_estimate", "level_lower", "level_upper"]
    data = rows[["label", *ends]].assign(
        place=range(len(rows)),
        colour=rows["status"].map(COLOURS),
        text=list(map(figures, rows.to_dict("records"))),
    )
    scale = {
        "domain": [min(0, data[ends].min().min()), min(1, max(0.02, 1.1 * data[ends].max().max()))],
        "nice": False,
    }
    axis = {"format": "%", "tickCount": 5, "grid": False}
    line = {"y": field("place:O", axis=None)}
    bar = line | {"x": "level_lower:Q", "x2": "level_upper", "color": ROW_COLOUR}
    ring = line | {"x": "reference_estimate:Q"}
    x = field("level_estimate:Q", title=None, scale=scale, axis=axis)
    point = partial(layer, data, "point", opacity=1, yOffset=BELOW)
    words = partial(layer, data, "text", align="left", fontSize=13, color=INK)
    layers = [
        layer(data, "rule", line, color="#e3e5e8", yOffset=BELOW),
        layer(data, "rule", bar, strokeWidth=2.5, yOffset=BELOW),
        point(ring, color=GREY, fill="white", size=60),
        point(line | {"x": x, "color": ROW_COLOUR}, filled=True, size=90),
        words(line | {"x": {"value": 0}, "text": "label:N"}, dy=-14, fontWeight="bold"),
        words(line | {"x": {"value": 0}, "text": "text:N"}, dy=1),
    ]
    key = "Dot and bar: the group. Ring: those it is compared with"
    return style.chart(layers, LINE * len(rows), title, key)
