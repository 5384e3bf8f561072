"""Findings in plain sentences. Every number and every verdict here was decided elsewhere."""

import math
from collections.abc import Callable, Mapping
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from auditor.constants import FOUR_FIFTHS
from auditor.core.data.score import Scale
from auditor.core.design import FlagMeaning
from auditor.core.question import Need, unmet
from auditor.core.study import Study
from auditor.core.thresholds.policy import format_thresholds
from auditor.core.tolerances import is_below_four_fifths
from auditor.evaluation.fairness import median_is_best
from auditor.findings.columns import ALL_ROWS, FIGURES
from auditor.findings.gap import RANKINGS, RATIOS
from auditor.findings.kinds import CONCERNS, KINDS, OF_DECISIONS, OF_ERRORS, OF_SCORES, Failure
from auditor.findings.scorecard import widest_gaps
from auditor.findings.screening import CASES, HIGH, LOW, middle_score
from auditor.findings.verdicts import THE_REST
from auditor.text import capitalised, listed, percent, rough
from auditor.view.html import render

Row = Mapping[Any, Any]  # one row of a table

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
# For an error rate: the error, its complement, and the people that it is a share of.
VERBS = {"fnr": ("misses", "catches", "cases"), "fpr": ("flags", "spares", "non-cases")}
METRICS = {"fnr": "miss rate", "fpr": "false alarm rate", "auroc": "AUROC"}
GAPS = {
    "impact_ratio": "Impact ratio",
    "fnr": "Gap in cases missed",
    "fpr": "Gap in non-cases flagged",
    "outcomes_at_same_score": "Ratio of cases at the same score",
    "auroc": "Gap in AUROC",
    "youden": "Gap in sensitivity less false positive rate",
}
FAILURES: dict[Failure, str] = {
    "constant": "every row has the same score, so the model tells nobody apart",
    "nobody": "the model flags nobody, so it tells nobody apart",
    "everybody": "the model flags everybody, so it tells nobody apart",
    "reversed": "the score looks reversed: non-cases outscore cases",
    "chance": "the model is no better than chance at telling cases from non-cases",
    "weak": "the model is hardly better than chance at telling cases from non-cases",
}


class Wording(NamedTuple):
    """The facts about an audit that the wording of its findings depends on."""

    use: FlagMeaning | None
    decides: bool  # whether there is a threshold; if not, selection goes by the median
    has_outcomes: bool
    coverage: str  # who has an outcome, if not everybody does
    cluster: str | None
    population: int | None = None  # under weights, the total among whom people are counted
    median_is_best: bool = False
    halves: Mapping[str, str] = {}  # the LOW and the HIGH scores, in words
    common_errors: tuple[str, ...] = ()  # the kinds of error that are made more often than not
    lower_is_positive: bool = False

    @classmethod
    def of(cls, study: Study, coverage: str) -> "Wording":
        people = study.cohort.people
        decides, has_outcomes = study.model.flagged is not None, study.cohort.n_known > 0
        goes_by_median = not decides and not unmet(study, [Need.FAVOUR])
        return cls(
            use=study.design.flag_means,
            decides=decides,
            has_outcomes=has_outcomes,
            coverage=coverage,
            cluster=study.design.inference.cluster,
            population=people.total if people.is_weighted else None,
            median_is_best=goes_by_median and median_is_best(study),
            halves=_halves(study) if has_outcomes else {},
            common_errors=_common_errors(study) if decides and has_outcomes else (),
            lower_is_positive=study.score.sign < 0,
        )

    def runs_low(self, understates: bool) -> bool:
        """Whether scores that understate risk, or overstate it, are too low in their own units."""
        return understates != self.lower_is_positive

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


def _common_errors(study: Study) -> tuple[str, ...]:
    known = study.cohort.with_outcomes(study.cohort.overall)
    tn, fn, fp, tp = known.tally(2 * study.flagged + study.cohort.truth, 4)[0]
    return tuple(compress(OF_ERRORS, [fn > tp, fp > tn]))


def _halves(study: Study) -> dict[str, str]:
    score = study.score
    if not math.isfinite(middle := score.sign * middle_score(study.cohort, score)):
        return {LOW: "the lower scores", HIGH: "the higher scores"}
    scale, order = study.design.score.as_base(Scale), score.scale.order
    cut = order[int(middle) - 1] if order else format_thresholds([middle], scale, study.cohort)[0]
    below, above = ("below", "above") if score.sign > 0 else ("above", "below")
    return {LOW: f"scores {below} {cut}", HIGH: f"scores of {cut} and {above}"}


# The short list.


def worded(
    table: pd.DataFrame, wording: Wording, advise: Callable[[pd.DataFrame, FlagMeaning | None], str]
) -> pd.DataFrame:
    """A short list with each row's `sentence`, and each group's `advice`."""
    sentences = [sentence(row, wording) for row in table.to_dict("records")]
    entries = table[~table["is_beneath"].astype(bool)].groupby("rank")
    advised = {rank: advise(rows, wording.use) for rank, rows in entries}
    return table.assign(
        sentence=pd.array(sentences, "str"), advice=table["rank"].map(advised).astype("str")
    )


def by_rank(table: pd.DataFrame, status: str) -> list[pd.DataFrame]:
    """The rows of each group whose first has this status."""
    return [rows for _, rows in table.groupby("rank") if rows["status"].iloc[0] == status]


def numbered(table: pd.DataFrame) -> list[str]:
    """A line for each finding, slice or change. A name in one may hold a line break."""
    marks = "[" + table["status"] + "] " if "status" in table else [""] * len(table)
    return list(map("{}. {}{}".format, table["rank"], marks, table["sentence"]))


def finding_card(rows: pd.DataFrame, aside: str = "") -> Markup:
    """One group's rows of the findings, as a card."""
    return render("finding.html", rows=rows.to_dict("records"), labels=LABELS, aside=aside)


# One finding.


def sentence(row: Row, wording: Wording) -> str:
    """The gap with its interval and the people affected, then what lies behind it."""
    parts = [f"{capitalised(claim(row, wording))}{_size(as_judged(row), wording)}."]
    parts += [_other_comparison(row, wording), _explanation(row, wording)]
    if wording.coverage and row["kind"] not in ("selected_less", "unscored", "uninformative"):
        parts.append(f"This covers {wording.coverage}.")
    return " ".join(filter(None, parts))


def as_judged(row: Row) -> Row:
    """With the figures that make it a finding: those within clusters, if only they do."""
    return _within_clusters(row) if row["is_within_clusters"] else row


def _within_clusters(row: Row) -> Row:
    return {**row, **{name: row[f"within_{name}"] for name in FIGURES}}


def claim(row: Row, wording: Wording) -> str:
    """One clause that names the group, its rate, and its comparator's."""
    row = as_judged(row)
    kind, rate, other = row["kind"], row["level_estimate"], row["reference_estimate"]
    if kind == "uninformative":
        return FAILURES[row["why"]]
    if kind == "miscalibrated":
        return (
            f"over all rows, risks run too {'low' if rate > other else 'high'}: they average "
            f"{percent(other)}, and {percent(rate)} are cases"
        )
    place = where(row["group"])
    if row["is_within_clusters"]:
        place += f", comparing within each {wording.cluster}"
    if by_complement := _is_told_by_complement(row, wording):
        rate, other = 1 - rate, 1 - other
    shown = "{:z.2f}".format if row["metric"] in RANKINGS else percent
    theirs = f"a weighted mean of {shown(other)}" if row["is_mean"] else shown(other)
    against = f"against {theirs} {_comparator(row)}"
    if kind == "selected_less" and by_complement:
        times = f": {ratio_text(rate / other)} times as often" if other else ""
        return f"{place}, {percent(rate)} {wording.disfavour}, {against}{times}"
    if kind == "selected_less":
        favour, ratio = wording.favour, ratio_text(row["estimate"])
        return f"{place}, {percent(rate)} {favour}, {against}: an impact ratio of {ratio}"
    if kind == "new_model_worse":
        return f"{place}, the {METRICS[row['metric']]} of {row['why']} is {shown(rate)}, {against}"
    if kind in OF_ERRORS:
        errs, succeeds, people = VERBS[row["metric"]]
        verb = succeeds if by_complement else errs
        return f"{place}, the model {verb} {shown(rate)} of {people}, {against}"
    if kind == "unscored":
        who = " of cases" if row["scores"] == CASES else ""
        return f"{place}, {shown(rate)}{who} have no score, {against}"
    if kind == "ranked_worse":
        name = "AUROC" if row["metric"] == "auroc" else "sensitivity less the false positive rate"
        return f"{place}, cases are ranked less well: {name} is {shown(rate)}, {against}"
    scores = wording.halves.get(row["scores"], "scores")
    way = "low" if wording.runs_low(rate > other) else "high"
    if row["overlap"] < 0.99:
        place += f", among the {percent(row['overlap'])} whose scores are not rare in others"
    return (
        f"{place}, {scores} run too {way}: {shown(rate)} are cases, {against} with the same scores"
    )


def where(group: str) -> str:
    return "over all rows" if group == ALL_ROWS else f"where {group}"


def _comparator(row: Row) -> str:
    if row["reference"] != THE_REST:
        return f"for {row['reference']}"
    if row["is_within_context"]:
        return "for others in the same context"
    return "for others" if row["kind"] in OF_SCORES and row["metric"] in RATIOS else "elsewhere"


def _is_told_by_complement(row: Row, wording: Wording) -> bool:
    """A gap is told by the rarer event, unless it is an impact ratio under four fifths."""
    if row["kind"] == "selected_less":
        return not is_below_four_fifths(row["estimate"]) and bool(row["reference_estimate"] > 0.5)
    return row["kind"] in wording.common_errors


def _size(row: Row, wording: Wording) -> str:
    """What follows a claim: the gap and its interval in brackets, and the people affected."""
    kind, metric, gap, people = row["kind"], row["metric"], row["estimate"], rough(row["people"])
    scale = f", in a population of {wording.population:,}" if wording.population else ""
    by_complement = _is_told_by_complement(row, wording)
    if kind == "uninformative" and row["why"] not in ("reversed", "chance", "weak"):
        return ""
    if metric == "prevalence":
        flagged, others = percent(row["level_estimate"]), percent(row["reference_estimate"])
        rates = f"{flagged} of the flagged are cases, against {others} of the others"
        return f" ({rates}; a difference of {_interval(row, 100, 1)} points)"
    if kind == "uninformative":
        return f" (AUROC {gap:.2f}; {_interval(row)})"
    if kind == "selected_less" and by_complement:
        ratio = f"an impact ratio of {ratio_text(gap)}; {_interval(row)}"
        return f" ({ratio}). At the lower rate, about {people} fewer people would{scale}"
    if kind == "selected_less":
        return f" ({_interval(row)}). At the higher rate, about {people} more people would{scale}"
    if metric in ("outcomes_at_same_score", "observed_over_expected"):
        return f" (ratio {ratio_text(gap)}; {_interval(row)})"
    if metric in RANKINGS:
        return f" ({-gap:.2f} lower; {_interval(row, -1)})"
    digits = point_digits(gap)
    affected = {"fnr": "missed cases", "fpr": "false alarms"}.get(metric, "people left out")
    points = f"{100 * gap:.{digits}f} points {'fewer' if by_complement else 'more'}"
    return f" ({points}; {_interval(row, 100, digits)}): about {people} more {affected}{scale}"


def _other_comparison(row: Row, wording: Wording) -> str:
    """The gap within clusters beside the plain one, or the other way round."""
    if math.isnan(row["within_estimate"]):
        return ""
    how, other = f"Within each {wording.cluster} (Mantel-Haenszel)", _within_clusters(row)
    if row["is_within_clusters"]:
        how, other = f"Regardless of {wording.cluster}", row
    gap = other["estimate"]
    if row["metric"] in RATIOS:
        name = "impact ratio" if row["kind"] == "selected_less" else "ratio"
        return f"{how}, the {name} is {ratio_text(gap)} ({_interval(other)})."
    digits = point_digits(abs(gap))
    return f"{how}, the gap is {100 * gap:z.{digits}f} points ({_interval(other, 100, digits)})."


def _explanation(row: Row, wording: Wording) -> str:
    """A sentence on the gap's cause, if one is known."""
    if not math.isnan(cases := row["unscored_cases"]):
        return (
            f"Of those with no score, {cases:,.0f} {'was a case' if cases == 1 else 'were cases'}."
        )
    is_flagged_less = KINDS[row["kind"]].lean > 0 or (
        row["kind"] == "selected_less" and wording.use != "penalty"
    )
    if row["is_relative"]:
        among = "there" if row["scores"] else "on average"
        way = "higher" if is_flagged_less else "lower"
        return f"Its own risks are about right {among}, but the others' run {way}."
    match row["why"] if row["kind"] in OF_DECISIONS else "":
        case "ranking":
            return "The model ranks this group less well."
        case "shifted":
            way = "lower" if wording.runs_low(is_flagged_less) else "higher"
            return f"Scores run {way} here than outcomes warrant."
        case "base_rate":
            way = "lower" if is_flagged_less else "higher"
            rate = percent(np.nan_to_num(row["base_rate"]))
            return f"This follows a {way} base rate: {rate} of the group are cases."
        case "thresholds":
            way = "stricter" if is_flagged_less else "more lenient"
            return f"Its threshold is {way} than theirs, on average."
    return ""


# One group.


def advice(rows: pd.DataFrame, use: FlagMeaning | None) -> str:
    """For one group's rows. A threshold is advised only where it could help and may be lawful."""
    concerns = rows[rows["status"] == "concern"]
    causes, kinds = set(concerns["why"]), set(concerns["kind"])
    steps = []
    if "unscored" in kinds:
        steps.append("Find out why scores are missing, and what happens to those who have none.")
    if concerns["scores"].isin([LOW, HIGH]).any():
        steps.append(
            "Its low and high scores err differently, so one shift may not mend them: refit."
        )
    elif "shifted" in causes or kinds & {"under_scored", "over_scored"}:
        if use == "help" or rows["is_context"].all():
            steps.append("Recalibrating or refitting the scores could make them mean the same.")
            if "shifted" in causes and "ranked_worse" not in kinds:
                steps.append("Or a threshold for this group could narrow its gap in errors.")
        else:
            steps.append(
                "Recalibrating one protected group's scores may be unlawful. Refit the model, with "
                "inputs that serve this group."
            )
    if "ranking" in causes or "ranked_worse" in kinds:
        steps.append(
            "Only a model that knows more of this group would rank it better. A threshold can only "
            "trade one kind of error for the other."
        )
    if steps or not kinds:
        return " ".join(steps)
    if "thresholds" in causes:
        return "Review the threshold that this group has."
    if "selected_less" in kinds:
        return "Check that what drives the decision is needed, and look for a way with less impact."
    if "base_rate" in causes:
        return "Whether one threshold should trade errors differently here is a question of policy."
    return ""


def also_accounts_for(groups: list[str]) -> str:
    """A sentence on the groups whose gaps are listed under this one, if there are any."""
    if not groups:
        return ""
    return f"This also accounts for the gap where {listed(groups, most=2, quote=False)}."


def with_largest_gaps(
    groups: pd.DataFrame, judged: pd.DataFrame, use: FlagMeaning | None
) -> pd.DataFrame:
    """Each unsettled group with the `largest_gap` that its data allow, in words."""
    is_unsettled = (judged["status"] == "unsettled") & judged["kind"].isin(CONCERNS[use])
    rows = widest_gaps(judged[is_unsettled]).drop_duplicates("group")
    records = rows[["kind", "metric", "lower", "upper", "scores"]].to_dict("records")
    gaps = groups["group"].map(dict(zip(rows["group"], map(largest_gap, records), strict=True)))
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


# Figures, each on its own scale.


def ratio_text(ratio: float) -> str:
    """With two decimals, or as many as keep it from rounding onto four fifths."""
    digits = next((d for d in range(2, 9) if round(ratio, d) != FOUR_FIFTHS), 2)
    return "beyond measure" if math.isinf(ratio) else f"{ratio:.{digits}f}"


def point_digits(gap: float) -> int:
    """The decimals that give a gap, in points, two significant digits."""
    return 0 if gap >= 0.095 else 1 if gap >= 0.0095 else 2


def _interval(row: Row, scale: float = 1, digits: int = 2) -> str:
    low, high = sorted((row["lower"] * scale, row["upper"] * scale))
    if math.isinf(high):
        return f"at least {low:z.{digits}f}"
    return f"{low:z.{digits}f} to {high:z.{digits}f}"


def figure(metric: str, value: float, beside: float) -> str:
    """A gap without its unit. `beside`, the largest figure next to it, sets the digits."""
    if metric in RATIOS:
        return ratio_text(value)
    if metric in RANKINGS:
        return f"{value:z.3f}"
    return f"{100 * value:z.{2 if abs(beside) < 0.01 else 1}f}"


def unit(metric: str) -> str:
    return " points" if metric in ("fnr", "fpr") else ""


def with_interval(metric: str, value: float, low: float, high: float) -> str:
    """A gap for a table's cell, such as "4.0 points (2.1 to 5.9)"."""
    if math.isnan(value):
        return "—"
    largest = max(abs(value), abs(low), abs(high))
    gap = f"{figure(metric, value, largest)}{unit(metric)}"
    match [figure(metric, end, largest) for end in (low, high) if math.isfinite(end)]:
        case [lower, upper]:
            return f"{gap} ({lower} to {upper})"
        case [lower]:
            return f"{gap} (at least {lower})"
    return gap
