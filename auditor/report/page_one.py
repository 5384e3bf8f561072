"""The page that decides. All that it cuts short is given whole on a later one."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from auditor.api.workspace import Workspace
from auditor.core.data.grouping import OVERALL
from auditor.core.question import Need
from auditor.disclosure import section as protection
from auditor.disclosure.shared_audit import unpooled
from auditor.evaluation import text as sentences
from auditor.evaluation.calibration import ReliabilityBins
from auditor.evaluation.data_check import data_check, rows_sentence
from auditor.findings import section as leading
from auditor.findings.columns import WITHHELD
from auditor.findings.kinds import CONCERNS
from auditor.findings.result import Findings
from auditor.findings.scorecard import leading_ranks
from auditor.findings.text import LABELS
from auditor.report.fitting import ROOM, cut, short_group, width
from auditor.text import counted
from auditor.view import html, tables
from auditor.view.charts.spec import Chart
from auditor.view.glossary import USE_STATEMENTS

LEADING, MAX_DRAWN, MAX_FEATURES = 4, 5, 8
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
    found = audit.findings()
    warnings = [one.text for one in data_check(audit) if one.severity == "warning"]
    warnings = [text for text in warnings if not text.startswith("Too ")]  # these have a part
    cautions = list(dict.fromkeys([*found.cautions, *warnings]))
    card, more_features = _scorecard(found)
    facts = {
        "Use": USE_STATEMENTS[audit.plan.flag_means],
        "Data": f"{cut(audit.table.name, 60)}: {rows_sentence(audit)}",
        "Threshold": audit.threshold_story,
        "All rows": _overall(audit),
    }
    return {
        "status": found.status,
        "headline": _headline(found),
        "facts": {name: cut(text, ROOM["fact"]) for name, text in facts.items()},
        "cautions": [cut(text, ROOM["caution"]) for text in cautions[:2]],
        "more_cautions": len(cautions[2:]),
        "scorecard": card,
        "more_features": more_features,
        "steps": list(_steps(audit, found, briefs)),
        "briefs": {
            title + "." * title[-1].isalpha(): cut(text, ROOM["caution"])
            for title, text in briefs.items()
            if text
        },
        "unjudged": [cut(text, ROOM["unjudged"]) for text in _unjudged(audit, found) if text],
    }


def chart(audit: Workspace) -> Chart | None:
    """The leading concerns or, with none, the gaps that come nearest to being one."""
    found, judged = audit.findings(), audit.judged
    keys = ["feature", "level", "kind"]
    rows = _leading(audit)
    is_first = ~rows["rank"].duplicated()  # a group's further gaps are drawn if there is room
    rows = rows[is_first | ((~is_first).cumsum() <= LEADING - is_first.sum())]
    rows = rows[[*keys, "rank"]].merge(judged, on=keys)
    title, labels = "The leading gaps", rows["rank"].astype("str") + ". " + rows["group"]
    if (_leading(audit)["kind"] == "uninformative").all():
        rows = _nearest(audit, found)
        title, labels = "The largest gaps shown", rows["status"].str.title() + ": " + rows["group"]
    rows = rows.assign(label=list(map(short_group, labels)), measure=rows["metric"].map(MEASURES))
    rows = rows[rows["kind"] != "uninformative"].dropna(
        subset=["level_estimate", "reference_estimate"]
    )
    return leading.gaps(rows[:MAX_DRAWN], title) if len(rows) else None


def _nearest(audit: Workspace, found: Findings) -> pd.DataFrame:
    """The groups whose gaps come nearest to a concern, each with its status on all questions."""
    judged, keys = audit.judged, ["feature", "level"]
    asked = judged["is_declared"] & judged["kind"].isin(CONCERNS[audit.plan.flag_means])
    rows = judged[asked & ~judged["too_few"] & (judged["level"] != judged["reference"])]
    rows = rows.assign(is_clear=rows["status"] == "clear").drop(columns="status")
    rows = rows.merge(found.groups[[*keys, "status"]], on=keys)
    rows = rows.sort_values(["is_clear", "gravity"], ascending=[True, False]).drop_duplicates(keys)
    return rows[rows["status"].isin(list(leading.COLOURS))][:LEADING]


def _headline(found: Findings) -> str:
    """Long names give way, so that the figures stay."""
    words = found.headline
    for name in sorted({*found.groups["group"], *found.table["reference"]}, key=len, reverse=True):
        if len(name) > 2 * ROOM["group"] and name in words:
            words = words.replace(name, short_group(name, 2 * ROOM["group"]))
    return cut(words, ROOM["headline"])


def _overall(audit: Workspace) -> str:
    rows = tables.without_sizes(audit.metrics(audit.measured).features[OVERALL].labelled)
    rows = rows.dropna(subset="estimate").sort_values("is_count", kind="stable")[:5]
    rows = rows if rows["is_count"].all() else rows[~rows["is_count"]]
    cells = tables.cells(rows, 2).str.replace(" ", "\N{NO-BREAK SPACE}")
    said = "; ".join(rows["metric_label"] + " " + cells) + "."
    if audit.lacks(*ReliabilityBins.needs):
        return said
    found = audit.calibration()
    own = (one[one["feature"] == OVERALL] for one in (found.summary.labelled, found.bins))
    return f"{said} {sentences.calibration(*own)}"


def _scorecard(found: Findings) -> tuple[str, str]:
    """With many features, the worst; and words for the others."""
    card = found.scorecard
    own = card[card["feature"] != OVERALL]
    severity = own["status"].map({"concern": 0, "unsettled": 1, "noted": 1}).fillna(2)
    worst = severity.groupby(own["feature"], sort=False).min().sort_values(kind="stable")
    rest = worst[MAX_FEATURES:].map({0: "with a concern", 1: "unsettled or noted", 2: "clear"})
    table = html.scorecard(
        card[~card["feature"].isin(rest.index)],
        lambda name: short_group(name, ROOM["feature"]),
    )
    tally = ", ".join(f"{n:,} {words}" for words, n in rest.value_counts(sort=False).items())
    return table, tally and f"Under Findings: {counted(len(rest), 'more feature')} ({tally})."


def _leading(audit: Workspace) -> pd.DataFrame:
    table, ranks = audit.findings().table, leading_ranks(unpooled(audit).findings().table, LEADING)
    return table[(table["status"] == "concern") & table["rank"].isin(ranks)]


def _steps(audit: Workspace, found: Findings, briefs: dict[str, str]) -> Iterator[tuple[str, str]]:
    """What to do next: a few words in bold, and the rest."""
    first = _leading(audit)
    said: dict[str, object] = {}
    for rank, rows in first.groupby("rank"):
        row = rows.iloc[0]
        kinds = ", ".join(LABELS[kind] for kind in rows["kind"].unique()).capitalize()
        advice = row["advice"] or "Find the cause before relying on the model here."
        if row["kind"] == "uninformative":
            advice = "Check the outcome, the score's direction and the threshold before any use."
        elif row["kind"] == "new_model_worse":
            advice = "Weigh this loss under Comparing models before switching."
        again = f"As for {said[advice]}." if advice in said else advice
        said.setdefault(advice, rank)
        yield f"{rank}. {short_group(row['group'])}.", f"{kinds}. {again}"
    ranks = found.table["rank"][found.table["status"] == "concern"]
    if further := ranks.nunique() - first["rank"].nunique():
        yield f"{counted(further, 'more group')} with a concern.", "See Findings."
    if (protection.withheld(audit)["status"] == "concern").any():
        yield (
            "Ask the analyst for what is withheld.",
            "The unpooled audit has every name and figure.",
        )
    if audit.plan.outcome and audit.lacks(Need.THRESHOLD):
        yield "Choose a threshold.", "Until then, who bears the errors cannot be judged."
    noted = set(found.table["kind"][found.table["status"] == "noted"])
    if "miscalibrated" in noted:
        yield "Recalibrate the risks.", "Until then, do not read them as probabilities."
    if found.status != "concern" and noted - {"miscalibrated"}:
        yield "Weigh the noted gaps.", "They are real and large, and are listed under Findings."
    if found.status == "unsettled" and (found.scorecard["status"] == "unsettled").any():
        yield "Gather more data, and audit again.", "Unsettled is not a pass."
    if found.status == "clear" and not noted:
        yield "The scorecard calls for no action.", "Audit again when the model or people change."
    if others := [title for title in briefs if briefs[title] and found.status != "concern"]:
        yield "Read on before deciding.", f"The status does not cover: {', '.join(others).lower()}."


def _unjudged(audit: Workspace, found: Findings) -> Iterator[str]:
    groups = found.groups[found.groups["is_declared"] & (found.groups["status"] == "unsettled")]
    is_named = groups["level"] != WITHHELD
    groups = groups[is_named].sort_values("n", ascending=False)
    for words, own in (
        ("Too few to judge", groups[groups["too_few"]]),
        ("No gap is shown, but the data allow one", groups[~groups["too_few"]]),
    ):
        gaps = (f" ({gap})" if gap else "" for gap in own["largest_gap"][:8])
        names = list(map(str.__add__, map(short_group, own["group"][:8]), gaps))
        most = max((n for n in range(1, 9) if width(", ".join(names[:n])) < 150), default=1)
        more = f"; and {len(own) - most:,} more" * (len(own) > most)
        yield f"{words}: {'; '.join(names[:most])}{more}." if names else ""
    if unnamed := (~is_named).sum():
        yield f"Unsettled, and not named: {counted(unnamed, 'pooled group')}."
    yield protection.in_brief(audit)
