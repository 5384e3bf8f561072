"""What an audit concludes, as users receive it, and its headline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from auditor.core.data.grouping import OVERALL
from auditor.findings import text
from auditor.findings.kinds import CONCERNS, OF_SCORES
from auditor.findings.scorecard import scorecard_rows, widest_gaps
from auditor.findings.text import Row, Wording, largest_gap, numbered, where
from auditor.text import capitalised, counted


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What an audit concludes. Pages, report, terminal and gate all show this one value.

    Attributes
    ----------
    status : {"concern", "unsettled", "clear"}
        The worst in the scorecard.
    headline : str
        A few sentences that name the first finding, and any harm that `status` does not cover.
    scorecard : pandas.DataFrame
        A row for each feature and question, with its `status`, which may be ``not_applicable``.
    table : pandas.DataFrame
        A row for each group and kind of gap, the most important first. Its `status` is
        ``concern`` or ``noted``, and a group's rows share their `rank`.
    groups : pandas.DataFrame
        Each group that was screened, once, with its `status`.
    cautions : list of str
        What a reader should know of the data before believing any finding.
    metadata : dict
        The settings that it was made with.

    Examples
    --------
    >>> findings = auditor.findings("risk_current")
    >>> findings.status, len(findings.groups) > len(findings.table)
    ('concern', True)
    """

    status: str
    headline: str
    scorecard: pd.DataFrame
    table: pd.DataFrame
    groups: pd.DataFrame
    cautions: list[str]
    metadata: dict[str, Any]

    def __repr__(self) -> str:
        return "\n".join([*self.cautions, self.headline, *numbered(self.table)])


# The columns of a judgement that `Findings.table` shows.
FINDING_COLUMNS = [
    "rank", "group", "feature", "level", "kind", "status", "metric", "level_estimate", "reference",
    "reference_estimate", "estimate", "lower", "upper", "people", "sentence",
    "n", "n_pos", "why", "gravity", "advice", "scores",
    "within_estimate", "within_lower", "within_upper",
]  # fmt: skip


class Conclusion(NamedTuple):
    """The findings, and what a file for sharing needs to word them again without judging again."""

    findings: Findings
    judged: pd.DataFrame  # less the cells of intersections that no finding or status rests on
    wording: Wording
    new_model_lacks_threshold: bool  # a new model is judged, but has no threshold


def headline(
    table: pd.DataFrame,
    judged: pd.DataFrame,
    status: str,
    wording: Wording,
    new_model_lacks_threshold: bool = False,
    *,
    claim: Callable[[Row], str] | None = None,
    place: Callable[[Row], str] = lambda row: where(row["group"]),
) -> str:
    """The first finding or the lack of one, and then what else to know.

    The figures and the group of a row of `table` are worded only through two functions, so a
    caller that must withhold them passes its own, and may leave those figures blank:

    claim   the clause for one finding, with no capital or full stop; by default `text.claim`
    place   the phrase for its group alone, such as "where Sex is Female"; by default `text.where`

    With no concern, the headline also names the widest unsettled gap in `judged`, with the far
    end of its interval. To withhold that, blank the column `lower` of `judged`.
    """
    claim = claim or partial(text.claim, wording=wording)
    is_concern, is_miscalibrated = table["status"] == "concern", table["kind"] == "miscalibrated"
    if is_concern.any():
        first, *clauses = _concerns(table[is_concern], claim, place)
    else:
        first = _no_concern(judged, status, wording)
        noted = table[~is_miscalibrated].sort_values(
            "kind", key=lambda kinds: ~kinds.isin(CONCERNS[wording.use]), kind="stable"
        )
        clauses = [f"it is noted that {claim(row)}" for row in noted[:1].to_dict("records")]
    clauses += map(claim, table[is_miscalibrated].to_dict("records"))
    if wording.has_outcomes and not wording.decides:
        clauses.append("error rates were not judged, for want of a threshold")
    elif new_model_lacks_threshold:
        clauses.append("the new model's error rates were not judged, for want of its threshold")
    if wording.coverage:
        clauses.append(f"error rates cover {wording.coverage}")
    sentences = filter(None, [first, "; ".join(clauses)])
    return " ".join(f"{capitalised(sentence)}." for sentence in sentences)


def _concerns(
    concerns: pd.DataFrame, claim: Callable[[Row], str], place: Callable[[Row], str]
) -> list[str]:
    """Clauses on the first concern, on what it comes of, and on the other groups with one."""
    rows = concerns.to_dict("records")
    first, later = rows[0], [row for row in rows if row["rank"] > 1]
    diagnosis = _fault_or_consequence(concerns[concerns["group"] == first["group"]])
    clauses = [claim(first), *filter(None, [diagnosis, first.get("headline_clause")])]
    by_rank = {row["rank"]: row for row in reversed(later) if row["kind"] != "uninformative"}
    if len(by_rank) > 1:
        clauses.append(f"{len(by_rank):,} other groups have a concern too")
    else:
        clauses += [f"there is also a concern {place(row)}" for row in by_rank.values()]
    return clauses + [claim(row) for row in later if row["kind"] == "uninformative"]


def _fault_or_consequence(rows: pd.DataFrame) -> str:
    """Whether the first of a group's concerns is a fault, or the effect of a right model."""
    is_fault, why = rows["kind"].isin(OF_SCORES) & (rows["metric"] != "youden"), rows["why"].iloc[0]
    if is_fault.iloc[0] or why in ("shifted", "ranking"):
        scores = "the others' scores" if rows["is_relative"].iloc[0] else "the scores"
        return f"this is a fault in {scores}"
    clauses = []
    if why == "thresholds":
        clauses.append("this comes of different thresholds")
    elif why == "base_rate":
        clauses.append("this is a consequence of one threshold on different base rates")
    if is_fault.any():
        clauses.append("the scores have a fault for this group too")
    return ", and ".join(clauses)


def _no_concern(judged: pd.DataFrame, status: str, wording: Wording) -> str:
    rows = scorecard_rows(judged, wording.use)
    groups = rows[rows["kind"].isin(CONCERNS[wording.use]) & (rows["feature"] != OVERALL)]
    if groups[groups["kind"] != "unscored"].empty:
        needs_outcomes = wording.use == "help" and not wording.has_outcomes
        lack = "outcomes" if needs_outcomes else "a feature with two levels"
        return f"no groups could be judged, for want of {lack}"
    screened = counted(groups["group"].nunique(), "group")
    if status == "clear":
        asked = "" if wording.has_outcomes else " in who gets the favourable decision"
        return f"no concern{asked}: for all {screened}, any gap that would be one is surely small"
    unsettled = groups[groups["status"] == "unsettled"]
    if unsettled["is_proxy"].any():
        return "no concern is proven, but groups that come from probabilities can hide one"
    if unsettled.empty and (groups["status"] == "noted").any():
        return "no concern is proven, but errors differ between levels of context"
    if unsettled.empty:
        return "no concern was found, but the data are too few to show that the model works"
    share = f"{unsettled['group'].nunique():,} of {screened}"
    doubt = f"no concern is proven, but the data cannot rule one out for {share}"
    if (gaps := widest_gaps(unsettled)).empty:
        return f"{doubt}, which are too small to judge" if unsettled["too_few"].all() else doubt
    row = gaps.iloc[0].to_dict()
    return f"{doubt}: {where(row['group'])}, they allow {largest_gap(row)}"
