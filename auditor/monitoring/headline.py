"""What is said of a history as a whole: its headline, and what it does not cover."""

from collections.abc import Iterator, Sequence

import pandas as pd

from auditor.constants import TOLERANCE
from auditor.core.words import Words
from auditor.findings.text import Row
from auditor.monitoring import text
from auditor.monitoring.judge import Power, is_mostly_late, is_underpowered
from auditor.monitoring.measures import IMPACT
from auditor.monitoring.text import Wording
from auditor.text import capitalised, counted, listed, percent


def headline(
    status: str, changes: pd.DataFrame, periods: pd.DataFrame, power: Power, wording: Wording
) -> str:
    names, words = wording.periods, wording.words
    since = f"since the baseline ({names.marked(periods['is_baseline'])})"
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
        rest = text.others(first, wording) if first["is_general"] else ""
        return f"{count}. {capitalised(text.claim(first, wording))}{cause}. {rest}".strip()
    topics = dict.fromkeys(_topic(row, words) for row in changes.to_dict("records"))
    also = f" What did change: {listed(topics, most=7, quote=False)}." if topics else ""
    lacking = "clusters" if power.lacks == "clusters" else words.people
    if status == "unjudged":
        why = f"the periods have too few {words.people}"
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
        return f"There are too few {lacking} to tell whether anything got worse {since}.{also}"
    found = f"No change for the worse was found {since}"
    if power.metric == IMPACT:
        found += ", but only impact ratios could be judged"
    elif power.latest != later["period"].iloc[-1]:
        found += f", but performance could be judged only as far as {names.end(power.latest)}"
    elif is_underpowered(power.in_latest):
        found += f", but {names.one(power.latest)} alone has too few {lacking}"
        found += " to show even a large change"
    return f"{found}.{also}"


def unordered(column: str, periods: pd.DataFrame) -> str:
    return (
        f"No change could be judged: the order in time of '{column}' is not known. It holds "
        f"{listed(periods['period'])}. Give them all from the earliest, as the period's order "
        "(--period-order in the command)."
    )


def undated_note(undated: float, words: Words) -> str:
    """For the headline, where so many rows have no period that a change could hide among them."""
    note = f" This leaves out the {percent(undated)} of {words.people} whose period is blank."
    return note if undated > TOLERANCE else ""


def cautions(periods: pd.DataFrame, power: Power, wording: Wording) -> Iterator[str]:
    """What the list of changes does not cover."""
    names, words = wording.periods, wording.words
    for name in periods["period"][periods["is_short"]]:
        yield f"The period {names.one(name)} is short: it has fewer days or rows than the others."
    if periods["is_late"].any():
        yield (
            f"Outcomes are missing or still to come for {names.marked(periods['is_late'])}."
            " Who is scored and their scores are judged there. A fall in performance is listed"
            " only if it holds however those outcomes turn out."
        )
    if (skipped := ~periods["is_judged"] & ~periods["is_baseline"]).any():
        yield f"What precedes the baseline is not judged: {names.marked(skipped)}."
    if not power.metric:
        return
    measure = text.MEASURES[power.metric]
    if power.metric in text.ERRORS:
        measure = f"the {text.ERRORS[power.metric]}"
    yield (
        f"In {names.one(power.latest)} alone, {_worsening(power.metric, power.in_latest)} in "
        f"{measure} could go unseen. Small groups hide more, and a change that lasts is easier to "
        "find."
    )
    if power.unjudged:
        groups = listed((words.group(*group) for group in power.unjudged), quote=False)
        yield f"These groups are too small to follow {measure} in: {groups}."


def lagging(groups: Sequence[tuple[str, str]], words: Words) -> Iterator[str]:
    """The caution on any groups that alone await outcomes."""
    if groups:
        names = listed((words.group(*group) for group in groups), quote=False)
        yield (
            f"In some periods, outcomes are unusually few for {names}. A change for the worse "
            "there is listed only if it holds however the missing outcomes turn out, and those "
            "rows are left out when other groups are compared with them."
        )


def topic(kind: str, words: Words) -> str:
    """What a kind of change is a change in."""
    return {
        "population": "who is scored",
        "scores": "the scores",
        "outcome_rate": f"the rate of {words.events}",
        "performance": "performance",
        "gap": "a gap between groups",
    }[kind]


def _topic(row: Row, words: Words) -> str:
    name = topic(row["kind"], words)
    return f"{name} (for the better)" if row["kind"] in ("performance", "gap") else name


def _worsening(metric: str, size: float) -> str:
    way = "rise" if metric in text.ERRORS else "fall"
    if not size < 0.5:
        return f"even a very large {way}"
    amount = f"{size:.2f}" if metric in text.AS_NUMBERS else counted(max(100 * size, 1), "point")
    return f"a {way} of under {amount}"
