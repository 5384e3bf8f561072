"""The questions that a run answers after the findings, if it is asked."""

from typing import Any, NamedTuple

from auditor.api.workspace import Workspace
from auditor.findings.text import numbered
from auditor.mitigation.text import in_lines
from auditor.monitoring.result import CHANGE_COLUMNS, Verdict
from auditor.report.exports import records


class FollowUp(NamedTuple):
    lines: list[str]  # for standard error
    data: dict[str, Any]  # for JSON


def options(audit: Workspace) -> FollowUp:
    found = audit.options()
    data = {"options": records(found.table), "options_summary": records(found.summary)}
    return FollowUp(["What would close it?", *in_lines(found.summary, found.table)], data)


def slices(audit: Workspace) -> FollowUp:
    found = audit.discover()
    skipped = (f"{column} was not searched. {why}" for column, why in found.skipped.items())
    said = {"slices_headline": found.headline, "slices_skipped": found.skipped}
    return FollowUp(
        [f"Slices: {found.headline}", *numbered(found.table), *skipped],
        {"slices": records(found.table)} | said,
    )


def changes(history: Verdict) -> FollowUp:
    lines = numbered(history.changes)
    said = {name: getattr(history, name) for name in ("status", "headline", "cautions")}
    return FollowUp(
        [f"Over time: {history.status}. {history.headline}", *lines, *history.cautions],
        {"changes": records(history.changes[CHANGE_COLUMNS])}
        | {f"changes_{name}": value for name, value in said.items()},
    )
