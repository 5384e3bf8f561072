"""Findings in plain sentences. Every number and every verdict here was decided elsewhere."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditor.analyses.impact import median_is_best
from auditor.analyses.question import Need, unmet
from auditor.analyses.study import Study
from auditor.conclusions.kinds import KINDS
from auditor.conclusions.verdicts import THE_REST
from auditor.constants import FOUR_FIFTHS
from auditor.design import Use
from auditor.text import capitalised, listed, percent, rough

Row = Mapping[Any, Any]

LABELS = {
    "selected_less": "Selected less",
    "missed_more": "Missed more",
    "false_alarms": "More false alarms",
    "under_scored": "Scored too low",
    "over_scored": "Scored too high",
    "ranked_worse": "Ranked less well",
    "uninformative": "Uninformative",
    "new_model_worse": "New model worse",
}
METRICS = {"fnr": "miss rate", "fpr": "false alarm rate", "auroc": "AUROC"}
FAILURES = {
    "constant": "every row has the same score, so the model tells nobody apart",
    "nobody": "the model flags nobody, so it tells nobody apart",
    "everybody": "the model flags everybody, so it tells nobody apart",
    "reversed": "the score looks reversed: non-cases outscore cases",
    "chance": "the model is no better than chance at telling cases from non-cases",
    "weak": "the model is hardly better than chance at telling cases from non-cases",
}


class Setting(NamedTuple):
    """What the wording follows."""

    use: Use | None
    decides: bool  # whether there is a threshold; if not, selection goes by the median
    has_outcomes: bool
    coverage: str  # who has an outcome, if not everybody does
    cluster: str | None
    per: int | None = None  # under weights, the people among whom a toll is counted
    median_is_best: bool = False

    @classmethod
    def of(cls, study: Study, coverage: str) -> "Setting":
        design, cohort = study.design, study.cohort
        per = cohort.people.total if cohort.people.is_weighted else None
        has = study.model.flagged is not None, cohort.n_known > 0
        is_best = not (has[0] or unmet(study, [Need.FAVOUR])) and median_is_best(study)
        return cls(design.flag_means, *has, coverage, design.inference.cluster, per, is_best)

    @property
    def favour(self) -> str:
        if self.median_is_best:
            return "have the best score"
        if self.decides:
            return "get the favourable decision"
        return "score on the favourable side of the median"


def worded(
    table: pd.DataFrame, setting: Setting, advise: Callable[[pd.DataFrame, Use | None], str]
) -> pd.DataFrame:
    """A short list with each row's sentence, and each group's advice."""
    sentences = [sentence(row, setting) for row in table.to_dict("records")]
    advised = {rank: advise(rows, setting.use) for rank, rows in table.groupby("rank")}
    return table.assign(
        sentence=pd.array(sentences, "str"), advice=table["rank"].map(advised).astype("str")
    )


def by_rank(table: pd.DataFrame, status: str) -> list[pd.DataFrame]:
    """The rows of each group whose first has this status."""
    return [rows for _, rows in table.groupby("rank") if rows["status"].iloc[0] == status]


def sentence(row: Row, setting: Setting) -> str:
    """The gap with its interval and the people affected, then what lies behind it."""
    parts = [f"{capitalised(claim(row, setting))}{_size(row, setting.per)}.", _why(row)]
    if setting.coverage and row["kind"] not in ("selected_less", "uninformative"):
        parts.append(f"This covers {setting.coverage}.")
    return " ".join(filter(None, parts))


def claim(row: Row, setting: Setting) -> str:
    """One clause that names the group and its gap."""
    kind, own, other = row["kind"], row["level_estimate"], row["reference_estimate"]
    if kind == "uninformative":
        return FAILURES[row["why"]]
    place = where(row["group"])
    if row["is_within_clusters"]:
        place += f", comparing within each {setting.cluster}"
    others = "elsewhere" if row["reference"] == THE_REST else f"for {row['reference']}"
    if row["is_within_context"] and row["reference"] == THE_REST:
        others = "for others in the same context"
    shown = "{:.2f}".format if row["metric"] == "auroc" else percent
    against = f"against {shown(other)} {others}"
    if kind == "selected_less":
        favour, ratio = setting.favour, ratio_text(row["estimate"])
        return f"{place}, {percent(own)} {favour}, {against}: an impact ratio of {ratio}"
    if kind == "new_model_worse":
        return f"{place}, the {METRICS[row['metric']]} of {row['why']} is {shown(own)}, {against}"
    at_same_score = f"{shown(own)} are cases, {against} at the same scores"
    return {
        "missed_more": f"{place}, the model misses {shown(own)} of cases, {against}",
        "false_alarms": f"{place}, the model flags {shown(own)} of non-cases, {against}",
        "under_scored": f"{place}, scores run too low: {at_same_score}",
        "over_scored": f"{place}, scores run too high: {at_same_score}",
        "ranked_worse": f"{place}, cases are ranked less well: AUROC is {shown(own)}, {against}",
    }[kind]


def numbered(table: pd.DataFrame) -> list[str]:
    """A line for each finding, slice or change. A name in one may hold a line break."""
    marks = "[" + table["status"] + "] " if "status" in table else [""] * len(table)
    return list(map("{}. {}{}".format, table["rank"], marks, table["sentence"]))


def advice(rows: pd.DataFrame, use: Use | None) -> str:
    """For one group's rows. A threshold is advised only where it could help and may be lawful."""
    concerns = rows[rows["status"] == "concern"]
    whys, kinds = set(concerns["why"]), set(concerns["kind"])
    if not kinds:
        return ""
    if whys & {"ranking", "narrower"} or "ranked_worse" in kinds:
        return "Only a model that knows more of this group would rank it better. No threshold will."
    if "shifted" in whys or kinds & {"under_scored", "over_scored"}:
        if use == "help" or rows["is_context"].all():
            errors = " Or a threshold for this group could narrow its gap in errors."
            return "Recalibrating or refitting the scores could mend this." + errors * (
                "shifted" in whys
            )
        return (
            "Recalibrating one protected group's scores may be unlawful. Refit the model, with "
            "inputs that serve this group."
        )
    if whys & {"base_rate", "base_rates"}:
        return "Whether one threshold should trade errors differently here is a question of policy."
    if "selected_less" in kinds:
        return "Check that what drives the decision is needed, and look for a way with less impact."
    return ""


def noted_cells(table: pd.DataFrame) -> set[tuple[str, str]]:
    """The scorecard's features and questions that have a noted gap, which "clear" must not hide."""
    noted = table[table["status"] == "noted"]
    return {
        (feature, KINDS[kind].question)
        for feature, kind in zip(noted["feature"], noted["kind"], strict=True)
    }


def echoes(names: list[str]) -> str:
    some = listed(names, most=2, quote=False)
    return some and f"This also accounts for the gap where {some}."


def where(group: str) -> str:
    return "over all rows" if group == "all rows" else f"where {group}"


def ratio_text(ratio: float) -> str:
    """Never rounded onto the four-fifths line."""
    digits = next((d for d in range(2, 9) if round(ratio, d) != FOUR_FIFTHS), 2)
    return "beyond measure" if math.isinf(ratio) else f"{ratio:.{digits}f}"


def point_digits(gap: float) -> int:
    """The decimals that give a gap, in points, two significant digits."""
    return 0 if gap >= 0.095 else 1 if gap >= 0.0095 else 2


def _size(row: Row, per: int | None) -> str:
    """What follows a claim: the gap and its interval in brackets, and its toll."""
    kind, gap, people = row["kind"], row["estimate"], rough(row["people"])
    scale = f", in a population of {per:,}" if per else ""
    if kind == "uninformative":
        is_measured = row["why"] in ("reversed", "chance", "weak")
        return f" (AUROC {gap:.2f}; {_span(row)})" if is_measured else ""
    if kind == "selected_less":
        return f" ({_span(row)}). At the higher rate, about {people} more people would{scale}"
    if row["metric"] == "outcomes_at_same_score":
        return f" (ratio {ratio_text(gap)}; {_span(row)})"
    if row["metric"] == "auroc":
        return f" ({-gap:.2f} lower; {_span(row, -1)})"
    digits = point_digits(gap)
    errors = "missed cases" if row["metric"] == "fnr" else "false alarms"
    points = f"{100 * gap:.{digits}f} points more; {_span(row, 100, digits)}"
    return f" ({points}): about {people} more {errors}{scale}"


def _why(row: Row) -> str:
    low = KINDS[row["kind"]].lean > 0
    is_of_scores = row["why"] == "shifted" or row["metric"] == "outcomes_at_same_score"
    if is_of_scores and row["is_relative"]:
        others = "higher" if low else "lower"
        return f"Its own risks are about right on average, but the others' run {others}."
    return {
        "ranking": "The model ranks this group less well.",
        "shifted": f"Scores run {'lower' if low else 'higher'} here than outcomes warrant.",
        "base_rate": f"This follows a {'lower' if low else 'higher'} base rate: "
        f"{percent(np.nan_to_num(row['base_rate']))} of the group are cases.",
        "base_rates": "Scores are about right here, and base rates differ between these levels.",
        "thresholds": "These levels have different thresholds.",
        "narrower": "Its scores are spread more narrowly, which accounts for that.",
    }.get(row["why"] if row["kind"] != "new_model_worse" else "", "")


def _span(row: Row, scale: float = 1, digits: int = 2) -> str:
    low, high = sorted((row["lower"] * scale, row["upper"] * scale))
    if math.isinf(high):
        return f"at least {low:z.{digits}f}"
    return f"{low:z.{digits}f} to {high:z.{digits}f}"
