"""An adjusted gap in words, and beside the raw one."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from auditor.analyses.sides import RATIOS
from auditor.analyses.strata import ADJUSTED, UNADJUSTED
from auditor.present.findings import Row
from auditor.present.gaps import GAPS, with_interval
from auditor.text import as_text, capitalised, counted, percent, quoted

MEANING = (
    "An adjusted gap compares people only with others who are alike in the chosen columns, and "
    "averages those comparisons. It can explain a concern but never removes one: the columns may "
    "themselves carry the bias."
)
COUNTED = {"fnr": "the group's cases", "fpr": "the group's non-cases"}
READINGS = {
    "remains": "a gap remains",
    "partly": "the gap is smaller, but some of it remains",
    "mostly": "most or all of the gap goes",
    "reverses": "the gap is the other way round",
    "unsure": "it is not clear how much of the gap remains",
}
NO_READING = {
    "thin": "the strata are too thin to say",
    "same": "not adjusted: the column defines the group",
    "no_rate": "not adjusted: it is no simple rate",
}


def sentence(row: Row) -> str:
    """What follows a finding's own sentence."""
    verdict, columns = row["case_mix"], _joined(row["adjusted_for"])
    if verdict == "no_rate":
        words = f"Ranking is no simple rate, so it is not adjusted for {columns}."
        return words if row["kind"] == "ranked_worse" else ""
    if verdict == "same":
        return f"This is not adjusted for {columns}, by which the group is defined."
    who = COUNTED.get(row["metric"], "the group")
    if math.isnan(row["matched"]):  # withheld from a shared report
        part = "some" if verdict == "thin" else "most"
    else:
        part = share(row["matched"])
    matched = f"{part} of {who} had someone to be compared with"
    if verdict == "thin":
        among = "too few to measure" if math.isnan(row["adjusted"]) else f"for those, {_size(row)}"
        doubt = f"Strata of {columns} are too thin to say whether this is case mix"
        return f"{doubt}: {matched}; {among}."
    words = f"{capitalised(clause(row))}: {_size(row)}, and {matched}."
    if row["status"] == "concern" and verdict in ("partly", "mostly", "reverses"):
        words += f" The concern stands, since {columns} may carry the bias."
    return words


def clause(row: Row) -> str:
    """Short enough for a headline. It is empty if the adjustment says nothing."""
    if row.get("case_mix") not in READINGS:
        return ""
    columns = _joined(row["adjusted_for"])
    return f"among people alike in {columns}, {READINGS[row['case_mix']]}"


def share(matched: float) -> str:
    """Never rounded to all or none."""
    return "over 99%" if 0.99 < matched < 1 else percent(matched)


def beside_unadjusted(table: pd.DataFrame) -> pd.DataFrame:
    """Tidy rows of an adjusted comparison, with a row for the raw contrast before each."""
    ends = dict(zip(("estimate", "lower", "upper"), UNADJUSTED, strict=True))
    raw = table.assign(
        metric=table["metric"] + "_unadjusted",
        note="",
        **{end: table[name] for end, name in ends.items()},
    )
    return pd.concat([raw, table]).sort_index(kind="stable").reset_index(drop=True)


def strata(sizes: Mapping[str, int]) -> str:
    """Who counts as alike, from each column's number of levels."""
    names = [f"{name}, with {counted(size, 'level')}" for name, size in sizes.items()]
    return f"People are alike if they agree in {'; and '.join(names)}."


def matching(table: pd.DataFrame) -> str:
    """Of an adjusted comparison's levels, the one with the least share matched."""
    if table["matched"].isna().all():
        return ""
    least = table.nsmallest(1, "matched").iloc[0]
    if least["matched"] == 1:
        return "Everybody had someone to be compared with."
    return (
        f"The share who had someone to be compared with is lowest for {quoted(least['level'])}, "
        f"at {share(least['matched'])}."
    )


def beside_raw(findings: pd.DataFrame) -> pd.DataFrame:
    """A line for each finding that is a gap between groups."""
    gaps = findings[(findings["case_mix"] != "no_rate") | (findings["kind"] == "ranked_worse")]
    return pd.DataFrame(
        {
            "Finding": f"{row['rank']}. {row['group']}",
            "Measure": GAPS[row["metric"]],
            "Raw": with_interval(row["metric"], row["estimate"], row["lower"], row["upper"]),
            "Adjusted": with_interval(row["metric"], *(row[end] for end in ADJUSTED)),
            "Had a counterpart": "—" if math.isnan(row["matched"]) else share(row["matched"]),
            "Reading": capitalised((READINGS | NO_READING)[row["case_mix"]]),
        }
        for row in gaps.to_dict("records")
    )


def _joined(names: Sequence[str]) -> str:
    *first, last = map(as_text, names)
    return f"{', '.join(first)} and {last}" if first else last


def _size(row: Row) -> str:
    name = "ratio" if row["metric"] in RATIOS else "difference"
    return f"the {name} is {with_interval(row['metric'], *(row[end] for end in ADJUSTED))}"
