"""One change over time in plain sentences. Every number and verdict here was decided elsewhere."""

import math
from typing import NamedTuple, Self

import pandas as pd

from auditor.constants import ACCOUNTED_SHARE
from auditor.core.study import Study
from auditor.core.words import Words
from auditor.findings.numbers import point_digits, ratio_text
from auditor.findings.text import Row
from auditor.findings.verdicts import THE_REST
from auditor.monitoring.measures import AT_EACH_END, CALIBRATION_RATIOS, IMPACT
from auditor.monitoring.period_names import PeriodNames
from auditor.text import capitalised, percent, percent_digits, rough

MEASURES = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "auroc": "AUROC",
    "observed_over_expected": "observed over expected",
    "observed_over_expected_low": "observed over expected among low risks",
    "observed_over_expected_high": "observed over expected among high risks",
    "prevalence": "the outcome rate",
    "selection_rate": "the share flagged",
    "above_median": "the share past the baseline's median score",
    "impact_ratio": "the impact ratio",
    "share": "the share of those scored",
}
# These are told by their complements, as the findings tell them.
ERRORS = {"sensitivity": "miss rate", "specificity": "false alarm rate"}
AS_NUMBERS = ("auroc", *CALIBRATION_RATIOS, IMPACT)  # and not as percentages
MOVED_BACK = "The figure then moved back."
GLOSSES = {
    "auroc": "AUROC measures discrimination: 0.5 is chance, and 1 is perfect.",
    IMPACT: "That ratio compares their rates of favourable results: 1 is parity.",
}


class Wording(NamedTuple):
    """The facts about an audit that the wording of its changes depends on."""

    words: Words
    confidence: float
    decision: str  # what an impact ratio counts: "were approved", or "were declined"
    is_adverse: bool  # whether that decision is the unfavourable one
    periods: PeriodNames

    @classmethod
    def of(cls, study: Study, periods: pd.DataFrame) -> Self:
        design, words = study.design, study.words
        assert design.period is not None
        decision, is_adverse = f"were {words.flagged}", design.flag_means == "penalty"
        if study.model.flagged is None:
            decision, is_adverse = "scored on the favourable side of the baseline's median", False
        names = PeriodNames.of(design.period, periods)
        return cls(words, design.inference.confidence_level, decision, is_adverse, names)


def label(metric: str, words: Words) -> str:
    """One of `MEASURES`, as a heading or on an axis."""
    own = {"prevalence": f"Rate of {words.events}", "selection_rate": f"Share {words.flagged}"}
    return own.get(metric) or capitalised(MEASURES[metric].removeprefix("the "))


def told_label(metric: str, words: Words) -> str:
    """The `label` of the figure that a change's sentence gives."""
    if metric == "sensitivity":
        return f"{capitalised(words.events)} missed"
    return capitalised(ERRORS[metric]) if metric in ERRORS else label(metric, words)


def with_names(changes: pd.DataFrame, wording: Wording) -> pd.DataFrame:
    """Each change's group and periods in words, so that its figures can be recounted.

    Sentences use these alone, since a shared audit renames `level` and `period` for its charts.
    """
    periods, groups = wording.periods, zip(changes["feature"], changes["level"], strict=True)
    gaps = (
        sorted(set(range(places[0], len(periods.names))) - set(places))
        for places in changes["later"]
    )
    return changes.assign(
        who=[wording.words.group(feature, level) for feature, level in groups],
        began_text=list(map(periods.start, changes["period"])),
        earlier_text=list(map(periods.runs, changes["earlier"])),
        later_text=list(map(periods.runs, changes["later"])),
        latest_text=list(map(periods.runs, changes["latest"])),
        skipped_text=[f", leaving out {periods.runs(places)}" if places else "" for places in gaps],
    )


def sentence(row: Row, wording: Wording) -> str:
    """The change with its interval and its counts, how it went on, and what lies behind it."""
    parts = [
        f"{capitalised(claim(row, wording))}.",
        f"That is {size(row, wording)}.",
        counts(row, wording),
        _stability(row),
        at_most(row),
        course(row),
        others(row, wording),
        _tradeoff(row, wording),
        _mix(row, wording),
        action(row) if row["is_worse"] else "",
    ]
    return " ".join(filter(None, parts))


def claim(row: Row, wording: Wording, *, dates_before: bool = True) -> str:
    """One clause: when, for whom, the figure, and what it was before. It holds no count."""
    is_lasting = row["course"] == "lasting"
    when = f"in {row['later_text']}"
    if is_lasting:
        when = f"since {row['began_text']}{row['skipped_text']}"
    way = "up from" if _change(row, "estimate") > 0 else "down from"
    before = f"{'against' if is_difference(row) else way} {figure(row, 'before')}"
    if dates_before:
        before += f" in {row['earlier_text']}"
    elif is_difference(row):
        before += " before"
    if row["course"] == "gradual":
        before += f", after a gradual drift from about {row['began_text']}"
    return f"{when}, {_state(row, wording, is_lasting)}, {before}"


def _state(row: Row, wording: Wording, is_present: bool) -> str:
    """The later figure, and what it is of."""
    metric, who, words, value = row["metric"], row["who"], wording.words, figure(row, "after")
    be = "is" if is_present else "was"
    if is_difference(row):
        name = ERRORS.get(metric, MEASURES[metric])
        return f"the {name} among {who} {be} {value} than among {comparator(row, words)}"
    if metric == "sensitivity":
        verb = "misses" if is_present else "missed"
        return f"the model {verb} {value} of {words.events} among {who}"
    if metric in CALIBRATION_RATIOS:
        risks = f" with predicted risks {row['cut']}" if metric in AT_EACH_END else ""
        verb = "are" if is_present else "were"
        return f"{words.events} among {who}{risks} {verb} {value} times the number predicted"
    return {
        "specificity": f"the false alarm rate among {who} {be} {value}",
        "auroc": f"the model's AUROC among {who} {be} {value}",
        "prevalence": f"the rate of {words.events} among {who} {be} {value}",
        "selection_rate": f"{value} of {who} were {words.flagged}",
        "above_median": f"{value} of {who} scored past the baseline's median",
        "share": f"{who} made up {value} of those scored",
        "score_shape": f"the share of scores {row['cut']} {be} {value}",
        IMPACT: f"the impact ratio of {who} to {comparator(row, words)} {be} {value}",
    }[metric]


def comparator(row: Row, words: Words) -> str:
    """Those whom a gap is measured to."""
    is_rest = row["reference"] == THE_REST
    return words.others if is_rest else words.group(row["feature"], row["reference"])


def size(row: Row, wording: Wording) -> str:
    """Such as "a rise of 33 points (95% confidence interval 25 to 41)"."""
    change = _change(row, "estimate")
    low, high = sorted(math.copysign(1, change) * _change(row, end) for end in ("lower", "upper"))
    ends = f"{_amount(row, low)} to {_amount(row, high)}"
    way = "rise" if change > 0 else "fall"
    beside = f" against {comparator(row, wording.words)}" if is_difference(row) else ""
    interval = f"{100 * wording.confidence:g}% confidence interval {ends}"
    return f"a {way} of {_amount(row, abs(change))}{_unit(row)}{beside} ({interval})"


def counts(row: Row, wording: Wording) -> str:
    """How many people the later figure is, and how many more than before.

    There are none under weights, nor while outcomes that could change them are still to come.
    """
    among, words = row["n_later"], wording.words
    if math.isnan(among) or not math.isnan(row["at_most"]):
        return ""
    count, excess = round(among * own_rate(row)), among * _change(row, "estimate")
    if row["metric"] == IMPACT:
        excess *= row["others_after"]
        if wording.is_adverse:
            count, excess = round(among) - count, -excess
        fact = f"{count:,} of these {among:,.0f} {words.people} {wording.decision}"
        before = "at the earlier ratio"
    else:
        fact = f"The model missed {count:,} of {among:,.0f} {words.events}"
        if row["metric"] == "specificity":
            fact = f"{count:,} of {among:,.0f} {words.non_events} were {words.flagged}"
        before = "with the earlier gap" if is_difference(row) else "at the earlier rate"
    if abs(excess) < 1:
        return f"{fact}."
    way = "more" if excess > 0 else "fewer"
    return f"{fact}: about {rough(round(abs(excess)))} {way} than {before}."


def action(row: Row) -> str:
    """What to do about a change for the worse."""
    when = f"around {row['began_text']}"
    if row["mix_feature"]:
        mix = f"the mix of {row['mix_feature']} changed {when}"
        return f"Check why {mix}, and whether the model suits those who were then scored."
    if row["is_general"] or row["is_overall"]:
        return f"Check whether the model, its inputs or practice changed {when}."
    return f"Check whether the data or practice for {row['who']} changed {when}."


def at_most(row: Row) -> str:
    if math.isnan(row["at_most"]):
        return ""
    name = ERRORS.get(row["metric"], MEASURES[row["metric"]])
    bound = f"at {'least' if row['metric'] in ERRORS else 'most'} {figure(row, 'at_most')}"
    return f"However the missing outcomes turn out, the {name} is {bound}."


def course(row: Row) -> str:
    if not math.isnan(row["recent"]):
        return f"Most recently, in {row['latest_text']}, the figure was {figure(row, 'recent')}."
    return {
        "over": MOVED_BACK,
        "unclear": "Later periods do not show whether this lasted.",
    }.get(row["course"], "")


def others(row: Row, wording: Wording) -> str:
    if row["kind"] == "gap" or math.isnan(row["others_before"] + row["others_after"]):
        return ""
    before, after = (figure(row, name) for name in ("others_before", "others_after"))
    moved = f"stayed at {after}" if before == after else f"went from {before} to {after}"
    return f"For {wording.words.others}, the figure {moved}."


def _stability(row: Row) -> str:
    if math.isnan(row["psi"]):
        return ""
    return f"The population stability index, where 0 is no shift, is {row['psi']:.2f}."


def _tradeoff(row: Row, wording: Wording) -> str:
    if row["kind"] != "population" or row["metric"] not in ERRORS:
        return ""
    opposite = "False alarms" if row["metric"] == "sensitivity" else "Misses"
    return (
        f"{opposite} moved the other way, and the rate of {wording.words.events} moved with the "
        "scores. So this is a change in who is scored, and no fault of the model."
    )


def _mix(row: Row, wording: Wording) -> str:
    """Whether the people changed, or the model did."""
    share = row["mix_part"] / row["estimate"] if row["estimate"] else math.nan
    if math.isnan(share) or (share < ACCOUNTED_SHARE and row["kind"] == "population"):
        return ""
    parts = {0.1: "almost none", 0.9: f"about {share:.0%}", 1.1: "nearly all"}
    part = next((words for limit, words in parts.items() if share < limit), "more than all")
    accounts = f"A change in the mix of groups accounts for {part} of this"
    if share < ACCOUNTED_SHARE:
        return f"{accounts}."
    group = wording.words.group(row["mix_feature"], row["mix_level"])
    before, after = percent(row["mix_before"]), percent(row["mix_after"])
    return f"{accounts}: chiefly, {group} went from {before} of those scored to {after}."


# Figures, in the direction in which they are told.


def is_difference(row: Row) -> bool:
    return bool(row["kind"] == "gap" and row["metric"] != IMPACT)


def told(row: Row, value: float) -> float:
    """A sensitivity as a miss rate, and a specificity as a false alarm rate."""
    return 1 - value if row["metric"] in ERRORS else value


def own_rate(row: Row) -> float:
    """The group's own later figure, also where the change is in its gap."""
    if row["metric"] == IMPACT:
        return float(row["after"] * row["others_after"])
    return told(row, row["after"] + (row["others_after"] if is_difference(row) else 0))


def figure(row: Row, name: str) -> str:
    """One of the change's figures, such as `before`."""
    if not is_difference(row):
        return printed(row, told(row, row[name]))
    gap = _change(row, name)
    return f"{_amount(row, abs(gap))}{_unit(row)} {'lower' if gap < 0 else 'higher'}"


def printed(row: Row, value: float) -> str:
    if row["metric"] == IMPACT:
        return ratio_text(value)
    if row["metric"] in AS_NUMBERS:
        return f"{value:.2f}"
    return f"{value:.{decimals(row, value) - 2}%}"


def decimals(row: Row, value: float) -> int:
    """Those of `value` that are printed. A slight change gets one more, or it would not show."""
    if row["metric"] in AS_NUMBERS:
        return 2
    return 2 + max(percent_digits(value), int(abs(row["estimate"]) < 0.03 and 0 < value < 1))


def _change(row: Row, name: str) -> float:
    return float(-row[name] if row["metric"] in ERRORS else row[name])


def _amount(row: Row, difference: float) -> str:
    if row["metric"] in AS_NUMBERS:
        return f"{difference:z.2f}".replace("-", "−")
    return f"{100 * difference:z.{point_digits(abs(row['estimate']))}f}".replace("-", "−")


def _unit(row: Row) -> str:
    return "" if row["metric"] in AS_NUMBERS else " points"
