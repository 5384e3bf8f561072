"""The files that a run can write. Each is imported when asked for, so a plain run does not wait."""

from auditor.api.workspace import Workspace
from auditor.core.question import Need


def report(audit: Workspace) -> str:
    from auditor.report.document import render

    return render(audit)


def workbook(audit: Workspace) -> bytes:
    from auditor.report.workbook import workbook

    return workbook(audit)


def bias_audit(audit: Workspace) -> str:
    from auditor.bias_audit.document import UnclearCategories, render

    if audit.lacks(Need.FAVOUR):
        raise ValueError("--bias-audit needs --flag-means opportunity, or penalty for a rejection.")
    try:
        return render(audit)
    except UnclearCategories as error:
        raise ValueError(f"{error} Use --sex, --race and --ethnicity.") from None


def bias_audit_omissions(audit: Workspace) -> list[str]:
    from auditor.bias_audit.document import omissions

    return [f"The bias audit is not ready to publish: give {what}." for what in omissions(audit)]
