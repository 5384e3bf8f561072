"""Changes over time in plain sentences. Every number and verdict here was decided elsewhere."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.constants import ACCOUNTED_SHARE, TOLERANCE
from auditor.core.data.grouping import OVERALL
from auditor.findings.text import Row, point_digits, ratio_text, where
from auditor.monitoring.attribution import OPPOSITE
from auditor.monitoring.judge import Power, is_mostly_late, is_underpowered
from auditor.monitoring.measures import AT_EACH_END, CALIBRATION_RATIOS
from auditor.text import capitalised, counted, group_name, listed, percent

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
# As headings and on axes. Each of `MEASURES` is as it stands in a sentence.
LABELS = {name: capitalised(words) for name, words in MEASURES.items()} | {
    "prevalence": "Outcome rate",
    "selection_rate": "Share flagged",
    "above_median": "Share past the baseline's median score",
    "impact_ratio": "Impact ratio",
    "share": "Share of those scored",
}
AS_NUMBERS = ("auroc", *CALIBRATION_RATIOS, "impact_ratio")  # and not as percentages
REWEIGHTED = "By reweighting the other periods, the mix of groups"
KIND_LABELS = {
    "population": "Who is scored",
    "scores": "The scores",
    "outcome_rate": "The outcome rate",
    "performance": "Performance",
    "gap": "A gap",
}


def sentence(row: Row) -> str:
    """The change with its interval, how it went on, and what lies behind it."""
    index = "" if math.isnan(row["psi"]) else f"; population stability index {row['psi']:.2f}"
    low, high = _signed(row, "lower"), _signed(row, "upper")
    change = f"{_signed(row, 'estimate')}{_unit(row)}; {low} to {high}"
    first = f"{capitalised(claim(row))} ({change}{index})."
    rest = (part(row) for part in (_at_most, _course, _others, _tradeoff, _mix))
    return " ".join(filter(None, [first, *rest]))


def claim(row: Row) -> str:
    """One clause: when, for whom, and from what to what."""
    metric, group = row["metric"], group_of(row)
    before, after = (_level(row, name) for name in ("before", "after"))
    place = f"{where(group)}, "
    what, verb = MEASURES.get(metric, ""), "rose" if row["estimate"] > 0 else "fell"
    if metric == "share":
        place, what = "", f"{what} with {group}"
    elif metric == "score_shape":
        place, what = "", f"the share of scores {row['cut']}"
    elif metric in AT_EACH_END:
        what = f"observed over expected among risks {row['cut']}"
    elif metric == "impact_ratio":
        what += f" to {row['reference']}"
    elif row["kind"] == "gap":
        what, verb = f"the gap in {what} to {row['reference']}", "went"
    began, later = row["unit"] + row["period"], row["later_text"]
    when, after = {
        "gradual": (f"gradually since about {began}", f"{after} over {later}"),
        "lasting": (f"from {began} on{row['skipped_text']}", after),
    }.get(row["course"], (f"in {later}", after))
    return f"{when}, {place}{what} {verb} from {before} {row['earlier_text']} to {after}"


def periods_of_figures(
    changes: pd.DataFrame, periods: pd.DataFrame, unit: str
) -> dict[str, list[str]]:
    """Each change's periods in words, so that its figures can be recounted."""
    baseline = np.flatnonzero(periods["is_baseline"]).tolist()

    def runs(places: Sequence[int]) -> str:
        return _runs(periods, places, unit)

    gaps = (
        sorted(set(range(places[0], len(periods))) - set(places)) for places in changes["later"]
    )
    return {
        "earlier_text": [
            "in the baseline" if places == baseline else f"before ({runs(places)})"
            for places in changes["earlier"]
        ],
        "later_text": list(map(runs, changes["later"])),
        "latest_text": list(map(runs, changes["latest"])),
        "skipped_text": [f", leaving out {runs(places)}" if places else "" for places in gaps],
    }


def group_of(row: Row) -> str:
    return "all rows" if row["feature"] == OVERALL else group_name(row["feature"], row["level"])


def unit_of(column: str, periods: pd.DataFrame) -> str:
    """What goes before a period that is a bare number, as in "batch 42"."""
    names = periods["period"].str
    is_bare = names.match(r"-?[\d.]+( |$)").all() and not names.match(r"(19|20)\d\d").all()
    return f"{column} " if is_bare else ""


def _runs(periods: pd.DataFrame, places: Sequence[int] | Array, unit: str) -> str:
    """Such as "batch 29 to 40 and 44 to 55"."""
    names = periods["period"].to_numpy()
    runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if len(places) else []
    return unit + " and ".join(" to ".join(dict.fromkeys(names[run[[0, -1]]])) for run in runs)


def _marked(periods: pd.DataFrame, chosen: pd.Series, unit: str) -> str:
    return _runs(periods, np.flatnonzero(chosen), unit)


def headline(
    status: str, changes: pd.DataFrame, periods: pd.DataFrame, power: Power, unit: str
) -> str:
    since = f"since the baseline ({_marked(periods, periods['is_baseline'], unit)})"
    events, later = changes.drop_duplicates("rank"), periods[periods["is_judged"]]
    worse = events[events["is_worse"]]
    if len(periods) == 1:
        return "No change could be judged: there is only one period."
    if later.empty:
        return f"No change could be judged: there is no period {since}. Choose an earlier one."
    if len(worse):
        first, over = worse.iloc[0].to_dict(), worse["course"].eq("over")
        count = f"{counted(len(worse), 'change')} for the worse {since}"
        if over.all():
            count += ", now over"
        elif over.any():
            count += f", {over.sum()} of them over"
        cause = first["mix_feature"] and f", mostly as the mix of {first['mix_feature']} changed"
        rest = _others(first) if first["is_general"] else ""
        return f"{count}. {capitalised(claim(first))}{cause}. {rest}".strip()
    kinds = listed(dict.fromkeys(map(_topic, changes.to_dict("records"))), most=7, quote=False)
    also = f" What did change: {kinds}." if kinds else ""
    if status == "unjudged":
        why = "the periods have too few people"
        if later["is_late"].all():
            why = "outcomes are still to come for every later period"
        if not periods["n_outcomes"].any():
            why = "there are no outcomes, nor impact ratios to follow"
        return f"Whether anything got worse {since} could not be judged: {why}.{also}"
    if status == "unsettled" and is_mostly_late(periods):
        return (
            f"Whether anything got worse {since} is not settled: outcomes are missing or still to "
            f"come for {later['is_late'].sum()} of {counted(len(later), 'later period')}.{also}"
        )
    if status == "unsettled":
        return f"There are too few {power.lacks} to tell whether anything got worse {since}.{also}"
    words = f"No change for the worse was found {since}"
    if power.metric == "impact_ratio":
        words += ", but only impact ratios could be judged"
    elif power.latest != later["period"].iloc[-1]:
        words += f", but performance could be judged only as far as {unit}{power.latest}"
    elif is_underpowered(power.in_latest):
        words += f", but {unit}{power.latest} alone has too few {power.lacks}"
        words += " to show even a large fall"
    return f"{words}.{also}"


def unordered(column: str, periods: pd.DataFrame) -> str:
    return (
        f"No change could be judged: the order in time of '{column}' is not known. It holds "
        f"{listed(periods['period'])}. Give them all from the earliest, as the period's order "
        "(--period-order in the command)."
    )


def undated_note(undated: float) -> str:
    """For the headline, where so many rows have no period that a change could hide among them."""
    words = f" This leaves out the {percent(undated)} of people whose period is blank."
    return words if undated > TOLERANCE else ""


def cautions(periods: pd.DataFrame, power: Power, unit: str) -> Iterator[str]:
    """What the list of changes does not cover."""
    for name in periods["period"][periods["is_short"]]:
        yield f"The period {unit}{name} is short: it has fewer days or rows than the others."
    if periods["is_late"].any():
        late = _marked(periods, periods["is_late"], unit)
        yield (
            f"Outcomes are missing or still to come for {late}."
            " Who is scored and their scores are judged there. A fall in performance is listed"
            " only if it holds however those outcomes turn out."
        )
    if (skipped := ~periods["is_judged"] & ~periods["is_baseline"]).any():
        yield f"What precedes the baseline is not judged: {_marked(periods, skipped, unit)}."
    if power.metric:
        yield (
            f"In {unit}{power.latest} alone, {_fall(power.metric, power.in_latest)} in "
            f"{MEASURES[power.metric]} could go unseen. Small groups hide more, and a change that "
            "lasts is easier to find."
        )
    if power.unjudged:
        groups = listed((group_name(*group) for group in power.unjudged), quote=False)
        yield f"There are too few people to follow {MEASURES[power.metric]} where {groups}."


def _topic(row: Row) -> str:
    topic = KIND_LABELS[row["kind"]].lower()
    return f"{topic} (for the better)" if row["kind"] in ("performance", "gap") else topic


def _fall(metric: str, size: float) -> str:
    if not size < 0.5:
        return "even a very large fall"
    return "a fall of under " + (
        f"{size:.2f}" if metric in AS_NUMBERS else counted(max(100 * size, 1), "point")
    )


def _at_most(row: Row) -> str:
    if math.isnan(row["at_most"]):
        return ""
    return f"However the missing outcomes turn out, it is at most {_level(row, 'at_most')}."


def _course(row: Row) -> str:
    if not math.isnan(row["recent"]):
        return f"Most recently, in {row['latest_text']}, it was {_level(row, 'recent')}."
    return {
        "over": "It then moved back.",
        "unclear": "The periods after that do not show whether it lasted.",
    }.get(row["course"], "")


def _level(row: Row, name: str) -> str:
    is_difference = row["kind"] == "gap" and row["metric"] != "impact_ratio"
    return _signed(row, name) + _unit(row) if is_difference else _value(row, row[name])


def _others(row: Row) -> str:
    if row["kind"] == "gap" or math.isnan(row["others_before"] + row["others_after"]):
        return ""
    before, after = (_value(row, row[name]) for name in ("others_before", "others_after"))
    moved = f"stayed at {after}" if before == after else f"went from {before} to {after}"
    return f"In the other groups by {row['feature']}, it {moved}."


def _tradeoff(row: Row) -> str:
    if row["kind"] != "population" or row["metric"] not in OPPOSITE:
        return ""
    return (
        f"This trades against {OPPOSITE[row['metric']]}, and the outcome rate moved with the "
        "scores: it is a change in who is scored."
    )


def _mix(row: Row) -> str:
    """Whether the people changed, or the model did."""
    share = row["mix_part"] / row["estimate"] if row["estimate"] else math.nan
    if math.isnan(share) or (share < ACCOUNTED_SHARE and row["kind"] == "population"):
        return ""
    if share < ACCOUNTED_SHARE:
        part = "almost none" if share < 0.1 else f"about {share:.0%}"
        words = f"{REWEIGHTED} accounts for {part} of it."
        if row["kind"] == "performance" and row["is_worse"]:
            words += " Check whether the model, its inputs or practice changed."
        return words
    if share < 0.9:
        part = f"about {share:.0%}"
    else:
        part = "nearly all" if share <= 1.1 else "more than all"
    group = group_name(row["mix_feature"], row["mix_level"])
    return (
        f"{REWEIGHTED} accounts for {part} of it, chiefly {group}, which "
        f"went from {percent(row['mix_before'])} of those scored to {percent(row['mix_after'])}."
    )


def _value(row: Row, value: float) -> str:
    if row["metric"] == "impact_ratio":
        return ratio_text(value)
    if row["metric"] in AS_NUMBERS:
        return f"{value:.2f}"
    return (
        f"{value:.1%}" if abs(row["estimate"]) < 0.03 and 0.001 < value < 0.999 else percent(value)
    )


def _signed(row: Row, name: str) -> str:
    if row["metric"] in AS_NUMBERS:
        return f"{row[name]:+z.2f}".replace("-", "−")
    digits = point_digits(abs(row["estimate"]))
    return f"{100 * row[name]:+z.{digits}f}".replace("-", "−")


def _unit(row: Row) -> str:
    return "" if row["metric"] in AS_NUMBERS else " points"
