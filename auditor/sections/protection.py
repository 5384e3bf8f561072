"""What was pooled for sharing, and what that does and does not protect."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from auditor.audit.sharing import Twin, one_person
from auditor.audit.withheld import withheld_concerns
from auditor.audit.workspace import Workspace
from auditor.present import html
from auditor.results import Findings
from auditor.sections.blocks import Aside, Blocks, Heading, Table
from auditor.text import CROSS, listed, quoted

MAX_LINES = 60
OFF = "Small groups are not protected: every count is exact, however small."
NOT_PROTECTED = (
    "Not protected: that a level exists, and a count of 0; how many in a group that is shown were "
    "flagged, selected or missed, or have no outcome; counts between two scores; thresholds and "
    "extreme scores; combinations of three or more features that are not shown; and what can be "
    "learnt by comparing this with another report, or with other knowledge of the people."
)


def protection(audit: Workspace) -> Blocks:
    if not isinstance(audit, Twin):
        yield OFF
        return
    yield (
        f"No level, and no combination of levels, is shown with {small(audit)} people, cases or "
        "non-cases. Such levels were pooled with others before anything was computed, so totals, "
        "rates and charts do not give those counts back. A pool may hold a larger level, which "
        "hides the small ones. Thin bins and bars of charts were joined with their neighbours."
    )
    yield Aside(not_protected(audit))
    if withheld := audit.reconciled.withheld:
        yield (
            f"The unpooled audit has a concern in {withheld_concerns(withheld, 50)} that the "
            "pooled figures do not show. The scorecard includes it. Ask the analyst about it."
        )
    elif audit.pools or audit.hidden_cells:
        yield "Pooling hides no concern of the unpooled audit."
    tables = {"Pooled levels": pooled_levels(audit), "Combinations not shown": hidden_cells(audit)}
    for title, table in tables.items():
        if len(table):
            yield from (Heading(title), Table(table[:MAX_LINES], title, html.plain_table))
            yield Aside(f"And {len(table) - MAX_LINES:,} more." * (len(table) > MAX_LINES))
    if not any(map(len, tables.values())):
        yield "No level needed pooling."


def not_protected(audit: Workspace) -> str:
    if not isinstance(audit, Twin):
        return ""
    who, cluster = (
        "A row counts as a person, even if one person has several.",
        audit.plan.inference.cluster,
    )
    if cluster is not None:
        who = one_person(audit.cohort) or f"{quoted(cluster)} is taken to name a setting. {who}"
    return f"{NOT_PROTECTED} {who}"


def warning(audit: Workspace, kinds: Collection[str]) -> Blocks:
    """For a section on these kinds of gap, whose figures could otherwise pass for reassuring."""
    every = audit.reconciled.withheld if isinstance(audit, Twin) else {}
    own = {
        name: some for name, found in every.items() if (some := [k for k in found if k in kinds])
    }
    if own:
        yield html.warning(
            f"The shared figures hide a concern among pooled groups of {withheld_concerns(own)}."
        )


def findings_to_list(audit: Workspace) -> Findings:
    """For a bare list: with a row, and no figures, for each concern that is withheld."""
    found = audit.findings()
    withheld = audit.reconciled.withheld if isinstance(audit, Twin) else {}
    lines = [
        {"group": f"pooled groups of {feature}", "feature": feature, "kind": kind}
        for feature, kinds in withheld.items()
        for kind in kinds
    ]
    words = "A concern lies among these groups. Its figures are withheld to protect small ones."
    added = pd.DataFrame(lines).assign(status="concern", sentence=words)
    return (
        replace(found, table=pd.concat([found.table, added], ignore_index=True)) if lines else found
    )


def pooled_levels(audit: Workspace) -> pd.DataFrame:
    lines = []
    if isinstance(audit, Twin):
        lines = [
            (
                pool.feature,
                pool.level,
                pool.names(),
                "Yes" if pool[:2] in audit.reconciled.troubled else "None found",
            )
            for pool in audit.pools
        ]
    return pd.DataFrame(lines, columns=["Feature", "Shown as", "Holds", "A concern among them"])


def hidden_cells(audit: Workspace) -> pd.DataFrame:
    lines = [
        (
            CROSS.join(parts),
            "; or ".join(f"{name} is {listed(own, most=12)}" for name, own in levels.items()),
        )
        for parts, levels in (audit.hidden_cells if isinstance(audit, Twin) else {}).items()
    ]
    return pd.DataFrame(lines, columns=["Intersection", "Pooled where"])


def in_brief(audit: Workspace) -> str:
    """For page one, and for the page that offers the downloads."""
    if not isinstance(audit, Twin):
        return OFF
    pools = [f"{pool.names(6)} of {pool.feature}" for pool in audit.pools]
    said = [f"Pooled, to hide counts of {small(audit)}: {_some(pools)}."] if pools else []
    if audit.hidden_cells:
        said.append("Small combinations of features are not shown.")
    return " ".join(said) or f"No group has {small(audit)} people, cases or non-cases."


def small(audit: Workspace) -> str:
    return f"1 to {audit.plan.min_cell - 1:,}"


def _some(parts: list[str], most: int = 3) -> str:
    return "; ".join(parts[:most]) + "; and more" * (len(parts) > most)
