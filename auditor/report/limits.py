"""The report's sheet of limits: what the audit could not judge, and what it rests on."""

from collections.abc import Mapping

import pandas as pd

from auditor.api.workspace import Workspace
from auditor.disclosure import section as disclosure
from auditor.evaluation.data_check import data_check, rows_sentence
from auditor.findings.columns import WITHHELD
from auditor.text import counted
from auditor.view import html
from auditor.view.blocks import Aside, Blocks, Heading, Table
from auditor.view.glossary import USE_STATEMENTS

MAX_UNSETTLED = 10  # groups that are listed


def blocks(audit: Workspace, left_out: Mapping[str, str]) -> Blocks:
    """`left_out` says, by title, why each section that the report lacks was not made."""
    yield Heading("What could not be judged")
    yield from _unjudged(audit)
    for reason in dict.fromkeys(left_out.values()):
        titles = ", ".join(title.lower() for title in left_out if left_out[title] == reason)
        yield f"Not in this report: {titles}. {reason}"
    yield "The findings are associations in these data. They do not establish causes."
    if warnings := cautions(audit):
        yield Heading("Cautions")
        yield from map(html.warning, warnings)
    yield Heading("Who is in the audit, and who was left out")
    yield rows_sentence(audit)
    yield Heading("The threshold, and what a flag does")
    yield f"{audit.threshold_story} {USE_STATEMENTS[audit.plan.flag_means]}"
    yield Heading("Small groups")
    yield disclosure.in_brief(audit)


def cautions(audit: Workspace) -> list[str]:
    """Those of the findings, then the data check's warnings, but for those on small groups."""
    warnings = (
        check.text
        for check in data_check(audit)
        if check.severity == "warning" and check.kind != "small_levels"
    )
    return list(dict.fromkeys([*audit.findings().cautions, *warnings]))


def unsettled(audit: Workspace) -> list[tuple[str, str]]:
    """Each unsettled group that may be named, the largest first, with what its data allow."""
    groups = _unsettled_groups(audit)
    named = groups[groups["is_declared"] & (groups["level"] != WITHHELD)]
    lines = []
    for row in named.sort_values("n", ascending=False, kind="stable").to_dict("records"):
        gap = f"the data allow {row['largest_gap']}" if row["largest_gap"] else ""
        doubt = "; ".join(filter(None, ["too few to judge" if row["too_few"] else "", gap]))
        name = audit.plan.words.title(row["feature"], row["level"])
        lines.append((name, doubt or "the data cannot settle it"))
    return lines


def _unsettled_groups(audit: Workspace) -> pd.DataFrame:
    groups = audit.findings().groups
    return groups[groups["status"] == "unsettled"]


def _unjudged(audit: Workspace) -> Blocks:
    total, listed = len(_unsettled_groups(audit)), unsettled(audit)[:MAX_UNSETTLED]
    if not total:
        if len(audit.findings().groups):
            yield "No group was left unsettled."
        return
    yield (
        f"For {counted(total, 'group')}, no concern is proven, but one cannot be ruled out. "
        "That is called unsettled, and it is not a pass."
    )
    if listed:
        table = pd.DataFrame(listed, columns=["Group", "What cannot be ruled out"])
        yield Table(table, "limits", html.plain_table)
    if listed and total > len(listed):
        yield Aside(
            f"Not listed: {total - len(listed):,} among the smaller groups, the pooled groups and "
            "the combinations of two features."
        )
