"""A judgement as a reader takes it: a short list, a scorecard and one status."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.constants import FAR_WORSE, GRAVE
from auditor.core.data.grouping import OVERALL
from auditor.core.design import Use
from auditor.core.tolerances import ROUNDING
from auditor.findings.kinds import (
    ALIKE,
    CONCERNS,
    KINDS,
    NEW_MODEL,
    OF_ERRORS,
    QUESTIONS,
    RISKS,
    UNSCORED,
    WORKS,
)

STATUSES = ("concern", "noted", "unsettled", "clear")  # from the worst
STANDINGS = ("concern", "noted", "folded", "unsettled", "clear")


def shortlist(judged: pd.DataFrame) -> pd.DataFrame:
    """Concerns, then noted gaps. A group's rows, and a part of it that is far worse, share a rank.

    That the model does not work comes first, after only what needs no outcome to be true. Faults
    in the scores come before what a right model can have. Otherwise the order is by people.
    """
    rows = judged[_is_listed(judged)]
    kind, why = rows["kind"], rows["why"]
    is_broken = kind == "uninformative"
    is_graded = bool((judged["metric"] == "outcomes_at_same_score").any())
    is_slight = (rows["metric"] == "auroc") & (rows["gravity"] <= FAR_WORSE)
    tiers = [
        (rows["status"] == "noted", 5),
        (is_broken, 1),
        ((kind == "selected_less") & bool(is_broken.any()), 0),
        (rows["is_relative"] & (kind != "selected_less"), 4),
        ((why == "base_rate") | (kind.isin(OF_ERRORS) & (why == "") & is_graded), 4),
        ((why == "ranking") | ((kind == "ranked_worse") & is_slight), 3),
    ]
    tier = np.select([where for where, _ in tiers], [place for _, place in tiers], 2)
    entry = rows["explained_by"].where(rows["is_beneath"], rows["group"])
    rows = rows.assign(_entry=entry, _tier=tier, _people=-rows["people"].round(6))
    first = rows[~rows["is_beneath"]].sort_values(["status", "_people"], kind="stable")
    entries = first.groupby("_entry", sort=False).agg({"_tier": "min", "_people": "first"})
    order = entries.sort_values(["_tier", "_people"], kind="stable").index
    rows.insert(0, "rank", order.get_indexer(pd.Index(entry)) + 1)
    rows["_tier"] = kind == "ranked_worse"  # inside an entry, what happened to people comes first
    rows = rows.sort_values(["rank", "is_beneath", "status", "_tier", "_people"], kind="stable")
    rows = rows.drop(columns=["_entry", "_tier", "_people"])
    return rows.assign(people=rows["people"].round()).reset_index(drop=True)


def leading_ranks(table: pd.DataFrame, most: int) -> list[int]:
    """For page one: the first `most` groups with concerns, and the gravest of the smaller ones."""
    gravity = table[table["status"] == "concern"].groupby("rank")["gravity"].max()
    later = gravity.iloc[most:]
    return sorted([*gravity.index[:most], *later[later >= GRAVE].nlargest(most // 2 + 1).index])


def counted_rows(judged: pd.DataFrame, use: Use | None) -> pd.DataFrame:
    """The rows behind the scorecard. Of a kind that does no harm, those are only the noted gaps.

    An intersection that was only screened counts if it is listed or, where no finding of its kind
    could account for that, if its whole interval is past a bound.
    """
    is_found = judged["status"].isin(["concern", "noted"])
    is_past = judged["is_past"] & ~judged["kind"].isin(judged["kind"][is_found])
    rows = judged.assign(stands=is_past & ~is_found | _is_listed(judged))
    return rows[
        (rows["is_declared"] | rows["stands"]) & (rows["kind"].isin(CONCERNS[use]) | is_found)
    ]


def _is_listed(judged: pd.DataFrame) -> pd.Series:
    is_named = (judged["explained_by"] == "") | judged["is_beneath"]
    return judged["status"].isin(["concern", "noted"]) & is_named


def scorecard(
    judged: pd.DataFrame, features: Sequence[str], context: set[str], use: Use | None
) -> pd.DataFrame:
    """Each cell has the worst status behind it. A listed intersection counts for its features."""
    cells: dict[tuple[str, str], list[tuple[float, str]]] = {}
    keys = ["feature", "kind", "status", "parents", "stands", "is_within_context"]
    for row in counted_rows(judged, use)[keys].drop_duplicates().to_dict("records"):
        kind, status = row["kind"], row["status"]
        place = STATUSES.index(status) if kind in CONCERNS[use] else 2.5  # after unsettled
        parents = {*row["parents"]} - (context if row["is_within_context"] else set())
        for feature in (row["feature"], *(parents if row["stands"] else ())):
            cells.setdefault((feature, KINDS[kind].question), []).append((place, status))
    asked = {question for _, question in cells}
    of_all = [WORKS, *(question for question in (RISKS, NEW_MODEL) if question in asked)]
    of_each = [*QUESTIONS, *(question for question in (UNSCORED, NEW_MODEL) if question in asked)]
    if not asked.intersection(QUESTIONS):  # where no group could be judged, nothing is clear
        of_all.insert(1, ALIKE)
        cells[OVERALL, ALIKE] = [(0, "unsettled")]
    pairs = [(OVERALL, question) for question in of_all]
    pairs += [(feature, question) for feature in features for question in of_each]
    statuses = [min(cells.get(pair, [(0, "not_applicable")]))[1] for pair in pairs]
    return pd.DataFrame(pairs, columns=["feature", "question"]).assign(status=statuses)


def overall_status(card: pd.DataFrame, judged: pd.DataFrame, use: Use | None) -> str:
    """A noted gap of a kind that does harm is no concern, but nor is it an all-clear."""
    found = set(card["status"])
    if (judged["status"][judged["kind"].isin(CONCERNS[use])] == "noted").any():
        found.add("unsettled")
    return next((status for status in ("concern", "unsettled") if status in found), "clear")


def standings(judged: pd.DataFrame, use: Use | None) -> pd.DataFrame:
    """Each group once, under the first of `STANDINGS` that it has, so that counts add up."""
    rows = judged[judged["feature"] != OVERALL]
    rows = rows[rows["kind"].isin(CONCERNS[use]) | (rows["status"] == "noted")]
    is_folded = (rows["explained_by"] != "") & ~rows["is_beneath"]
    rows = rows.assign(status=rows["status"].mask(is_folded, "folded"))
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
        too_few=groups["too_few"].all(),
        more_needed=groups["more_needed"].max(skipna=False),
    ).reset_index()


def widest(judged: pd.DataFrame) -> pd.DataFrame:
    """The rows whose interval allows a harm, the gap that is most likely to be one first."""
    is_measured = judged[["lower", "upper"]].abs().lt(np.inf).all(axis=1)
    rows = judged[is_measured & ~judged["too_few"] & (judged["at_worst"] > 1 + ROUNDING)]
    is_large = rows["gravity"] > 1 + ROUNDING
    order = np.lexsort(
        (-rows["at_worst"].round(9), -(rows["people"] * is_large).round(6), ~is_large)
    )
    return rows.iloc[order]
