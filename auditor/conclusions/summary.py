"""A judgement as a reader takes it: a short list, a scorecard and one status."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from auditor.conclusions.bounds import ROUNDING
from auditor.conclusions.kinds import ALIKE, CONCERNS, KINDS, NEW_MODEL, QUESTIONS, WORKS
from auditor.constants import GRAVE
from auditor.data.grouping import OVERALL
from auditor.design import Use

STANDINGS = ("concern", "noted", "folded", "unsettled", "clear")


def shortlist(judged: pd.DataFrame) -> pd.DataFrame:
    """Concerns, then noted gaps, each by the people affected. A group's rows share its `rank`.

    That the model does not work comes first, after only what needs no outcome to be true.
    """
    rows = judged[judged["status"].isin(["concern", "noted"])]
    is_concern, kind = rows["status"] == "concern", rows["kind"]
    is_broken = kind == "uninformative"
    rows = rows.assign(
        _tier=np.select([is_broken, is_concern], [1, 2], 3),
        _people=-rows["people"],
    )
    if is_broken.any():
        rows["_tier"] = rows["_tier"].mask(is_concern & (kind == "selected_less"), 0)
    rows = rows.sort_values(["_tier", "_people"], kind="stable")
    rows.insert(0, "rank", rows.groupby(["feature", "level"], sort=False).ngroup() + 1)
    rows = rows.sort_values("rank", kind="stable").drop(columns=["_tier", "_people"])
    return rows.assign(people=rows["people"].round()).reset_index(drop=True)


def leading_ranks(table: pd.DataFrame, most: int) -> list[int]:
    """For page one: the first `most` groups with concerns, and the gravest of the smaller ones."""
    gravity = table[table["status"] == "concern"].groupby("rank")["gravity"].max()
    later = gravity.iloc[most:]
    return sorted([*gravity.index[:most], *later[later >= GRAVE].nlargest(most // 2 + 1).index])


def scorecard(
    judged: pd.DataFrame, features: Sequence[str], context: set[str], use: Use | None
) -> pd.DataFrame:
    """A concern in an intersection counts against each of its features but context."""
    asked = judged[judged["kind"].isin(CONCERNS[use])]
    questions = {name: kind.question for name, kind in KINDS.items()}
    asked = asked.assign(question=asked["kind"].map(questions))
    concerns = asked[asked["status"] == "concern"]
    named = set(zip(concerns["group"], concerns["question"], strict=True))
    against = {
        (feature, row["question"])
        for row in concerns.to_dict("records")
        for feature in (row["feature"], *row["parents"])
        if not (row["is_within_context"] and feature in context)
    }
    own = asked[asked["is_declared"]]
    is_echo = [cause in named for cause in zip(own["explained_by"], own["question"], strict=True)]
    against |= _cells(own[(own["status"] == "folded") & np.array(is_echo, bool)])
    open_, applies = _cells(own[own["status"] == "unsettled"]), _cells(own)
    of_rival = [NEW_MODEL] * ((OVERALL, NEW_MODEL) in applies)
    pairs = [(OVERALL, question) for question in (WORKS, *of_rival)]
    pairs += [(feature, question) for feature in features for question in (*QUESTIONS, *of_rival)]
    if applies <= {(OVERALL, WORKS)}:  # where no group could be judged, nothing is clear
        pairs.insert(1, (OVERALL, ALIKE))
        open_.add((OVERALL, ALIKE))
    sets = {"concern": against, "unsettled": open_, "clear": applies}
    statuses = (
        next((s for s, found in sets.items() if pair in found), "not_applicable") for pair in pairs
    )
    return pd.DataFrame(pairs, columns=["feature", "question"]).assign(status=list(statuses))


def _cells(rows: pd.DataFrame) -> set[tuple[str, str]]:
    return set(zip(rows["feature"], rows["question"], strict=True))


def overall_status(statuses: Iterable[str]) -> str:
    found = set(statuses)
    return next((status for status in ("concern", "unsettled") if status in found), "clear")


def standings(judged: pd.DataFrame, use: Use | None) -> pd.DataFrame:
    """Each group once, under the first of `STANDINGS` that it has, so that counts add up."""
    rows = judged[judged["feature"] != OVERALL]
    rows = rows[rows["kind"].isin(CONCERNS[use]) | (rows["status"] == "noted")]
    place = rows["status"].map({name: i for i, name in enumerate(STANDINGS)})
    first = place.groupby([rows["feature"], rows["level"]]).transform("min")
    rows = rows[place == first]
    groups = rows.groupby(["feature", "level"], sort=False)
    kinds: list[tuple[str, ...]] = [()] * groups.ngroups  # pandas would make a Series for each
    for number, kind in zip(groups.ngroup(), rows["kind"].tolist(), strict=True):
        kinds[number] += (kind,)
    table = groups[["group", "status", "is_declared", "n", "n_pos", "explained_by"]].first()
    return table.assign(
        kinds=np.fromiter(kinds, object),
        too_few=groups["too_few"].any(),
        more_needed=groups["more_needed"].max(skipna=False),
    ).reset_index()


def is_suspect(judged: pd.DataFrame) -> pd.Series:
    """The gaps whose estimate is past its bound, in groups that are large enough to judge."""
    return (judged["gravity"] > 1 + ROUNDING) & ~judged["too_few"]
