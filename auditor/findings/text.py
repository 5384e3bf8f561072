"""Findings in plain sentences. Every number and every verdict here was decided elsewhere.

A finding's gap as a figure, on its own scale.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from auditor.constants import FOUR_FIFTHS
from auditor.core.data.score import Scale
from auditor.core.design import Use
from auditor.core.question import Need, unmet
from auditor.core.study import Study
from auditor.core.thresholds.rounding import written
from auditor.core.tolerances import is_below_four_fifths
from auditor.evaluation.impact import median_is_best
from auditor.findings.columns import FIGURES
from auditor.findings.kinds import CONCERNS, KINDS, OF_DECISIONS, OF_ERRORS, OF_SCORES
from auditor.findings.scorecard import widest
from auditor.findings.screening import CASES, HIGH, LOW, middle_score
from auditor.findings.sides import RANKINGS, RATIOS
from auditor.findings.verdicts import THE_REST
from auditor.text import capitalised, listed, percent, rough
from auditor.view.html import render

Row = Mapping[Any, Any]

LABELS = {
    "selected_less": "Selected less",
    "missed_more": "Missed more",
    "false_alarms": "More false alarms",
    "under_scored": "Scored too low",
    "over_scored": "Scored too high",
    "ranked_worse": "Ranked less well",
    "unscored": "Has no score more often",
    "uninformative": "Uninformative",
    "miscalibrated": "Risks are off for everybody",
    "new_model_worse": "New model worse",
}
# What happens to those counted in an error rate, and to its complement.
VERBS = {"fnr": ("misses", "catches", "cases"), "fpr": ("flags", "spares", "non-cases")}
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
    halves: Mapping[str, str] = {}  # the low and the high scores, in words
    common: tuple[str, ...] = ()  # the kinds of error that are made more often than not
    lower_is_positive: bool = False

    @classmethod
    def of(cls, study: Study, coverage: str) -> "Setting":
        design, cohort = study.design, study.cohort
        per = cohort.people.total if cohort.people.is_weighted else None
        has = study.model.flagged is not None, cohort.n_known > 0
        is_best = not (has[0] or unmet(study, [Need.FAVOUR])) and median_is_best(study)
        common = tuple(_common_errors(study)) if all(has) else ()
        halves = _halves(study) if has[1] else {}
        use, cluster, is_lower = design.flag_means, design.inference.cluster, study.score.sign < 0
        return cls(use, *has, coverage, cluster, per, is_best, halves, common, is_lower)

    def way(self, understates: bool) -> str:
        """How scores are off, in their own units."""
        return "low" if understates != self.lower_is_positive else "high"

    @property
    def favour(self) -> str:
        if self.median_is_best:
            return "have the best score"
        if self.decides:
            return "get the favourable decision"
        return "score on the favourable side of the median"

    @property
    def disfavour(self) -> str:
        return "get the unfavourable decision" if self.decides else f"do not {self.favour}"


def _common_errors(study: Study) -> Iterator[str]:
    known = study.cohort.with_outcomes(study.cohort.overall)
    cleared, missed, alarmed, caught = known.tally(2 * study.flagged + study.cohort.truth, 4)[0]
    return compress(OF_ERRORS, [missed > caught, alarmed > cleared])


def _halves(study: Study) -> dict[str, str]:
    score = study.score
    if not math.isfinite(middle := score.sign * middle_score(study.cohort, score)):
        return {LOW: "the lower scores", HIGH: "the higher scores"}
    scale, order = study.design.score.narrowed(Scale), score.scale.order
    cut = order[int(middle) - 1] if order else written([middle], scale, study.cohort)[0]
    below, above = ("below", "above")[:: score.sign]
    return {LOW: f"scores {below} {cut}", HIGH: f"scores of {cut} and {above}"}


def worded(
    table: pd.DataFrame, setting: Setting, advise: Callable[[pd.DataFrame, Use | None], str]
) -> pd.DataFrame:
    """A short list with each row's sentence, and each group's advice."""
    sentences = [sentence(row, setting) for row in table.to_dict("records")]
    own = table[~table["is_beneath"].astype(bool)]
    advised = {rank: advise(rows, setting.use) for rank, rows in own.groupby("rank")}
    return table.assign(
        sentence=pd.array(sentences, "str"), advice=table["rank"].map(advised).astype("str")
    )


def by_rank(table: pd.DataFrame, status: str) -> list[pd.DataFrame]:
    """The rows of each group whose first has this status."""
    return [rows for _, rows in table.groupby("rank") if rows["status"].iloc[0] == status]


def sentence(row: Row, setting: Setting) -> str:
    """The gap with its interval and the people affected, then what lies behind it."""
    parts = [f"{capitalised(claim(row, setting))}{_size(as_judged(row), setting)}."]
    parts += [_other_comparison(row, setting), _why(row, setting)]
    if setting.coverage and row["kind"] not in ("selected_less", "unscored", "uninformative"):
        parts.append(f"This covers {setting.coverage}.")
    return " ".join(filter(None, parts))


def as_judged(row: Row) -> Row:
    """With the figures that make it a finding: those within clusters, if only they do."""
    return _within(row) if row["is_within_clusters"] else row


def _within(row: Row) -> Row:
    return {**row, **{name: row[f"within_{name}"] for name in FIGURES}}


def claim(row: Row, setting: Setting) -> str:
    """One clause that names the group and its gap."""
    row = as_judged(row)
    kind, own, other = row["kind"], row["level_estimate"], row["reference_estimate"]
    if kind == "uninformative":
        return FAILURES[row["why"]]
    if kind == "miscalibrated":
        return (
            f"over all rows, risks run too {'low' if own > other else 'high'}: they average "
            f"{percent(other)}, and {percent(own)} are cases"
        )
    place = where(row["group"])
    if row["is_within_clusters"]:
        place += f", comparing within each {setting.cluster}"
    if is_rarer := _has_rarer_complement(row, setting):
        own, other = 1 - own, 1 - other
    shown = "{:z.2f}".format if row["metric"] in RANKINGS else percent
    against = f"against {'a weighted mean of ' * row['is_mean']}{shown(other)} {_others(row)}"
    if kind == "selected_less" and is_rarer:
        times = f": {ratio_text(own / other)} times as often" if other else ""
        return f"{place}, {percent(own)} {setting.disfavour}, {against}{times}"
    if kind == "selected_less":
        favour, ratio = setting.favour, ratio_text(row["estimate"])
        return f"{place}, {percent(own)} {favour}, {against}: an impact ratio of {ratio}"
    if kind == "new_model_worse":
        return f"{place}, the {METRICS[row['metric']]} of {row['why']} is {shown(own)}, {against}"
    if kind in OF_ERRORS:
        *verbs, people = VERBS[row["metric"]]
        return f"{place}, the model {verbs[is_rarer]} {shown(own)} of {people}, {against}"
    if kind == "unscored":
        who = " of cases" * (row["scores"] == CASES)
        return f"{place}, {shown(own)}{who} have no score, {against}"
    if kind == "ranked_worse":
        name = "AUROC" if row["metric"] == "auroc" else "sensitivity less the false positive rate"
        return f"{place}, cases are ranked less well: {name} is {shown(own)}, {against}"
    scores, way = setting.halves.get(row["scores"], "scores"), setting.way(own > other)
    if row["overlap"] < 0.99:
        place += f", among the {percent(row['overlap'])} whose scores are not rare in others"
    return (
        f"{place}, {scores} run too {way}: {shown(own)} are cases, {against} with the same scores"
    )


def _others(row: Row) -> str:
    if row["reference"] != THE_REST:
        return f"for {row['reference']}"
    if row["is_within_context"]:
        return "for others in the same context"
    return "for others" if row["kind"] in OF_SCORES and row["metric"] in RATIOS else "elsewhere"


def _has_rarer_complement(row: Row, setting: Setting) -> bool:
    """A gap is told by the rarer event. An impact ratio below four fifths is told as one."""
    if row["kind"] == "selected_less":
        return not is_below_four_fifths(row["estimate"]) and bool(row["reference_estimate"] > 0.5)
    return row["kind"] in setting.common


def nature(rows: pd.DataFrame) -> str:
    """Whether the first of a group's concerns is a fault, or the effect of a right model."""
    is_fault, why = rows["kind"].isin(OF_SCORES) & (rows["metric"] != "youden"), rows["why"].iloc[0]
    if is_fault.iloc[0] or why in ("shifted", "ranking"):
        whose = "others' " if rows["is_relative"].iloc[0] else ""
        return f"this is a fault in the {whose}scores"
    also = "the scores have a fault for this group too" * bool(is_fault.any())
    cause = {
        "thresholds": "this comes of different thresholds",
        "base_rate": "this is a consequence of one threshold on different base rates",
    }.get(why)
    return ", and ".join(filter(None, [cause, also]))


def numbered(table: pd.DataFrame) -> list[str]:
    """A line for each finding, slice or change. A name in one may hold a line break."""
    marks = "[" + table["status"] + "] " if "status" in table else [""] * len(table)
    return list(map("{}. {}{}".format, table["rank"], marks, table["sentence"]))


def advice(rows: pd.DataFrame, use: Use | None) -> str:
    """For one group's rows. A threshold is advised only where it could help and may be lawful."""
    concerns = rows[rows["status"] == "concern"]
    whys, kinds = set(concerns["why"]), set(concerns["kind"])
    said = []
    if "unscored" in kinds:
        said.append("Find out why scores are missing, and what happens to those who have none.")
    if concerns["scores"].isin([LOW, HIGH]).any():
        said.append(
            "Its low and high scores err differently, so one shift may not mend them: refit."
        )
    elif "shifted" in whys or kinds & {"under_scored", "over_scored"}:
        if use == "help" or rows["is_context"].all():
            said.append("Recalibrating or refitting the scores could make them mean the same.")
            said += ["Or a threshold for this group could narrow its gap in errors."] * (
                "shifted" in whys and "ranked_worse" not in kinds
            )
        else:
            said.append(
                "Recalibrating one protected group's scores may be unlawful. Refit the model, with "
                "inputs that serve this group."
            )
    if "ranking" in whys or "ranked_worse" in kinds:
        said.append(
            "Only a model that knows more of this group would rank it better. A threshold can only "
            "trade one kind of error for the other."
        )
    if said or not kinds:
        return " ".join(said)
    if "thresholds" in whys:
        return "Review the threshold that this group has."
    if "selected_less" in kinds:
        return "Check that what drives the decision is needed, and look for a way with less impact."
    if "base_rate" in whys:
        return "Whether one threshold should trade errors differently here is a question of policy."
    return ""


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


def _size(row: Row, setting: Setting) -> str:
    """What follows a claim: the gap and its interval in brackets, and its toll."""
    kind, metric, gap, people = row["kind"], row["metric"], row["estimate"], rough(row["people"])
    scale = f", in a population of {setting.per:,}" if setting.per else ""
    is_rarer = _has_rarer_complement(row, setting)
    if kind == "uninformative" and row["why"] not in ("reversed", "chance", "weak"):
        return ""
    if metric == "prevalence":
        own, other = percent(row["level_estimate"]), percent(row["reference_estimate"])
        difference = f"a difference of {_span(row, 100, 1)} points"
        return f" ({own} of the flagged are cases, against {other} of the others; {difference})"
    if kind == "uninformative":
        return f" (AUROC {gap:.2f}; {_span(row)})"
    if kind == "selected_less" and is_rarer:
        ratio = f"an impact ratio of {ratio_text(gap)}; {_span(row)}"
        return f" ({ratio}). At the lower rate, about {people} fewer people would{scale}"
    if kind == "selected_less":
        return f" ({_span(row)}). At the higher rate, about {people} more people would{scale}"
    if metric in ("outcomes_at_same_score", "observed_over_expected"):
        return f" (ratio {ratio_text(gap)}; {_span(row)})"
    if metric in RANKINGS:
        return f" ({-gap:.2f} lower; {_span(row, -1)})"
    digits = point_digits(gap)
    toll = {"fnr": "missed cases", "fpr": "false alarms"}.get(metric, "people left out")
    points = f"{100 * gap:.{digits}f} points {'fewer' if is_rarer else 'more'}"
    return f" ({points}; {_span(row, 100, digits)}): about {people} more {toll}{scale}"


def _other_comparison(row: Row, setting: Setting) -> str:
    """The gap within clusters beside the plain one, or the other way round."""
    if math.isnan(row["within_estimate"]):
        return ""
    how, other = f"Within each {setting.cluster} (Mantel-Haenszel)", _within(row)
    if row["is_within_clusters"]:
        how, other = f"Regardless of {setting.cluster}", row
    gap = other["estimate"]
    if row["metric"] in RATIOS:
        name = "impact ratio" if row["kind"] == "selected_less" else "ratio"
        return f"{how}, the {name} is {ratio_text(gap)} ({_span(other)})."
    digits = point_digits(abs(gap))
    return f"{how}, the gap is {100 * gap:z.{digits}f} points ({_span(other, 100, digits)})."


def _why(row: Row, setting: Setting) -> str:
    if not math.isnan(cases := row["unscored_cases"]):
        return (
            f"Of those with no score, {cases:,.0f} {'was a case' if cases == 1 else 'were cases'}."
        )
    low = KINDS[row["kind"]].lean > 0 or (
        row["kind"] == "selected_less" and setting.use != "penalty"
    )
    said = {
        "ranking": "The model ranks this group less well.",
        "shifted": f"Scores run {setting.way(low)}er here than outcomes warrant.",
        "base_rate": f"This follows a {'lower' if low else 'higher'} base rate: "
        f"{percent(np.nan_to_num(row['base_rate']))} of the group are cases.",
        "thresholds": f"Its threshold is {'stricter' if low else 'more lenient'} than theirs, on "
        "average.",
    }.get(row["why"] if row["kind"] in OF_DECISIONS else "", "")
    if row["is_relative"]:
        others, among = "higher" if low else "lower", "there" if row["scores"] else "on average"
        said = f"Its own risks are about right {among}, but the others' run {others}."
    return said


def with_largest_gaps(groups: pd.DataFrame, judged: pd.DataFrame, use: Use | None) -> pd.DataFrame:
    """Each unsettled group with the `largest_gap` that its data allow, in words."""
    is_open = (judged["status"] == "unsettled") & judged["kind"].isin(CONCERNS[use])
    rows = widest(judged[is_open]).drop_duplicates("group")
    needed = rows[["kind", "metric", "lower", "upper", "scores"]].to_dict("records")
    gaps = groups["group"].map(dict(zip(rows["group"], map(largest_gap, needed), strict=True)))
    return groups.assign(
        largest_gap=gaps.astype("str").where(groups["status"] == "unsettled").fillna("")
    )


def largest_gap(row: Row) -> str:
    """Of an unsettled row: the far end of its interval, or "" if it has none."""
    metric = row["metric"]
    end = row["upper" if KINDS[row["kind"]].sign > 0 or metric in VERBS else "lower"]
    if not math.isfinite(end):
        return ""
    if row["kind"] == "selected_less":
        return f"an impact ratio as low as {ratio_text(end)}"
    if metric in RATIOS:
        among = f", among {row['scores']} scores" if row["scores"] else ""
        extent = "up to" if KINDS[row["kind"]].sign > 0 else "as few as"
        return f"{extent} {ratio_text(end)} times the cases of others with the same scores{among}"
    if metric in RANKINGS:
        name = "an AUROC" if metric == "auroc" else "sensitivity less the false positive rate"
        return f"{name} up to {abs(end):.2f} lower"
    name = METRICS.get(metric, "share with no score")
    return f"a {name} up to {100 * end:.{point_digits(abs(end))}f} points higher"


def _span(row: Row, scale: float = 1, digits: int = 2) -> str:
    low, high = sorted((row["lower"] * scale, row["upper"] * scale))
    if math.isinf(high):
        return f"at least {low:z.{digits}f}"
    return f"{low:z.{digits}f} to {high:z.{digits}f}"


GAPS = {
    "impact_ratio": "Impact ratio",
    "fnr": "Gap in cases missed",
    "fpr": "Gap in non-cases flagged",
    "outcomes_at_same_score": "Ratio of cases at the same score",
    "auroc": "Gap in AUROC",
    "youden": "Gap in sensitivity less false positive rate",
}


def figure(metric: str, value: float, beside: float) -> str:
    """`beside` is the largest figure that it is read with, which sets the digits."""
    if metric in RATIOS:
        return ratio_text(value)
    if metric in RANKINGS:
        return f"{value:z.3f}"
    return f"{100 * value:z.{2 if abs(beside) < 0.01 else 1}f}"


def unit(metric: str) -> str:
    return " points" * (metric in ("fnr", "fpr"))


def with_interval(metric: str, value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return "—"
    widest = max(abs(value), abs(low), abs(high))
    ends = [figure(metric, end, widest) for end in (low, high) if math.isfinite(end)]
    span = f" ({'at least ' * (len(ends) == 1)}{' to '.join(ends)})" * bool(ends)
    return f"{figure(metric, value, widest)}{unit(metric)}{span}"


def finding(rows: pd.DataFrame, aside: str = "") -> Markup:
    """One group's rows of the findings."""
    return render("finding.html", rows=rows.to_dict("records"), labels=LABELS, aside=aside)
