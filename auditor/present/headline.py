"""The one or two sentences that most readers stop at."""

import pandas as pd

from auditor.conclusions.kinds import CONCERNS
from auditor.conclusions.summary import is_suspect
from auditor.present import case_mix
from auditor.present.findings import Setting, claim, ratio_text, where
from auditor.text import capitalised, counted


def headline(
    table: pd.DataFrame,
    judged: pd.DataFrame,
    status: str,
    setting: Setting,
    is_rival_uncut: bool = False,
) -> str:
    """The first finding or the lack of one, and then what else to know."""
    concerns = table[table["status"] == "concern"].to_dict("records")
    if concerns:
        first, later = claim(concerns[0], setting), [row for row in concerns if row["rank"] > 1]
        more = list(filter(None, [case_mix.clause(concerns[0])]))
        more += _others({row["group"] for row in later if row["kind"] != "uninformative"})
        more += [claim(row, setting) for row in later if row["kind"] == "uninformative"]
    else:
        first = _no_concern(judged, status, setting)
        more = [f"a gap that is no concern is noted where {group}" for group in table["group"][:1]]
    if setting.has_outcomes and not setting.decides:
        more.append("error rates were not judged, for want of a threshold")
    elif is_rival_uncut:
        more.append("the new model's error rates were not judged, for want of its threshold")
    if setting.coverage:
        more.append(f"error rates cover {setting.coverage}")
    second = "; ".join(more)
    return " ".join(f"{capitalised(one)}." for one in (first, second) if one)


def _others(groups: set[str]) -> list[str]:
    if len(groups) > 1:
        return [f"{len(groups):,} other groups have a concern too"]
    return [f"there is also a concern {where(group)}" for group in groups]


def _no_concern(judged: pd.DataFrame, status: str, setting: Setting) -> str:
    rows = judged[judged["is_declared"] & judged["kind"].isin(CONCERNS[setting.use])]
    groups = rows[rows["group"] != "all rows"]
    if groups.empty:
        needs_outcomes = setting.use == "help" and not setting.has_outcomes
        lack = "outcomes" if needs_outcomes else "a feature with two levels"
        return f"no groups could be judged, for want of {lack}"
    every = counted(groups["group"].nunique(), "group")
    if status == "clear":
        asked = "" if setting.has_outcomes else " in who gets the favourable decision"
        return f"no concern{asked}: for all {every}, any gap that would be one is surely small"
    unsettled = groups[groups["status"] == "unsettled"]
    if unsettled.empty:
        return "no concern was found, but the data are too few to show that the model works"
    some = f"{unsettled['group'].nunique():,} of {every}"
    doubt = f"no concern is proven, but the data cannot rule one out for {some}"
    suspects = unsettled[is_suspect(unsettled)]
    if suspects.empty:
        return doubt
    row = suspects.nlargest(1, "people").iloc[0]
    is_ratio = row["kind"] == "selected_less"
    gap = f"an impact ratio of {ratio_text(row['estimate'])}" if is_ratio else "a large gap"
    return f"{doubt}, such as {row['group']}, with {gap} that chance could explain"
