"""The one or two sentences that most readers stop at."""

import pandas as pd

from auditor.findings.kinds import CONCERNS
from auditor.findings.scorecard import counted_rows, widest
from auditor.findings.text import Setting, claim, largest_gap, nature, where
from auditor.text import capitalised, counted


def headline(
    table: pd.DataFrame,
    judged: pd.DataFrame,
    status: str,
    setting: Setting,
    is_rival_uncut: bool = False,
) -> str:
    """The first finding or the lack of one, and then what else to know."""
    is_concern, is_off = table["status"] == "concern", table["kind"] == "miscalibrated"
    if concerns := table[is_concern].to_dict("records"):
        first, later = claim(concerns[0], setting), [row for row in concerns if row["rank"] > 1]
        own = table[is_concern & (table["group"] == concerns[0]["group"])]
        more = list(filter(None, [nature(own), concerns[0].get("headline_clause", "")]))
        groups = {row["rank"]: row for row in later[::-1] if row["kind"] != "uninformative"}
        more += _others([row["group"] for row in groups.values()])
        more += [claim(row, setting) for row in later if row["kind"] == "uninformative"]
    else:
        first, noted = _no_concern(judged, status, setting), table[~is_off]
        noted = noted.sort_values(
            "kind", key=lambda k: ~k.isin(CONCERNS[setting.use]), kind="stable"
        )
        more = [f"it is noted that {claim(row, setting)}" for row in noted[:1].to_dict("records")]
    more += [claim(row, setting) for row in table[is_off].to_dict("records")]
    if setting.has_outcomes and not setting.decides:
        more.append("error rates were not judged, for want of a threshold")
    elif is_rival_uncut:
        more.append("the new model's error rates were not judged, for want of its threshold")
    if setting.coverage:
        more.append(f"error rates cover {setting.coverage}")
    second = "; ".join(more)
    return " ".join(f"{capitalised(one)}." for one in (first, second) if one)


def _others(groups: list[str]) -> list[str]:
    if len(groups) > 1:
        return [f"{len(groups):,} other groups have a concern too"]
    return [f"there is also a concern {where(group)}" for group in groups]


def _no_concern(judged: pd.DataFrame, status: str, setting: Setting) -> str:
    rows = counted_rows(judged, setting.use)
    groups = rows[rows["kind"].isin(CONCERNS[setting.use]) & (rows["group"] != "all rows")]
    if groups[groups["kind"] != "unscored"].empty:
        needs_outcomes = setting.use == "help" and not setting.has_outcomes
        lack = "outcomes" if needs_outcomes else "a feature with two levels"
        return f"no groups could be judged, for want of {lack}"
    every = counted(groups["group"].nunique(), "group")
    if status == "clear":
        asked = "" if setting.has_outcomes else " in who gets the favourable decision"
        return f"no concern{asked}: for all {every}, any gap that would be one is surely small"
    unsettled = groups[groups["status"] == "unsettled"]
    if unsettled["is_proxy"].any():
        return "no concern is proven, but groups that come from probabilities can hide one"
    if unsettled.empty and (groups["status"] == "noted").any():
        return "no concern is proven, but errors differ between levels of context"
    if unsettled.empty:
        return "no concern was found, but the data are too few to show that the model works"
    some = f"{unsettled['group'].nunique():,} of {every}"
    doubt = f"no concern is proven, but the data cannot rule one out for {some}"
    if (open_ := widest(unsettled)).empty:
        return doubt + ", which are too small to judge" * bool(unsettled["too_few"].all())
    row = open_.iloc[0].to_dict()
    return f"{doubt}: {where(row['group'])}, they allow {largest_gap(row)}"
