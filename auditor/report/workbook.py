"""Every analysis in one Excel file, with small groups protected as in the report."""

import datetime
from collections.abc import Iterator, Mapping

import pandas as pd

from auditor.api.workspace import Workspace
from auditor.disclosure import section as protection
from auditor.disclosure.shared_audit import shareable
from auditor.evaluation.data_check import rows_sentence
from auditor.report.contents import attempted
from auditor.report.exports import checked, spreadsheet
from auditor.report.methods import methods
from auditor.report.sheets import SHEETS
from auditor.text import listed
from auditor.version import __version__
from auditor.view.glossary import USE_STATEMENTS

COLUMNS = (
    "lower and upper are the ends of the estimate's interval. n counts people, n_pos those with a "
    "positive outcome, and n_neg those with a negative one. too_few marks a figure that rests on "
    "too few of them to judge, and note says why one is absent. Cells show numbers rounded, and "
    "hold them in full."
)
ADJUSTED = (
    "Gaps are also measured among people alike in {}. In Findings, that is the column adjusted. In "
    "Group contrasts it is the estimate, with unadjusted beside it."
)


def workbook(audit: Workspace) -> bytes:
    """Raises `TooFewToShare` if even all rows together have a small count."""
    audit = shareable(audit)
    needs = {name: sheet.needs for name, sheet in SHEETS.items() if sheet.is_asked(audit.plan)}
    tables, left_out = attempted(
        audit, needs, lambda name: checked(name, SHEETS[name].table(audit))
    )
    lines = [*_about(audit), *_guide(audit, tables)]
    lines += [(f"Left out: {name}", reason) for name, reason in left_out.items()]
    about = pd.DataFrame([line for line in lines if line[1]], columns=["item", "description"])
    return spreadsheet({"About": about} | tables)


def _about(audit: Workspace) -> Iterator[tuple[str, str]]:
    plan, found = audit.plan, audit.findings()
    yield "Title", plan.cover.title or f"Subgroup audit of {plan.score.column}"
    yield "Model", f"{plan.cover.model} {plan.cover.version}".strip()
    yield "Intended use", plan.cover.intended_use
    yield "Status", found.status
    yield "Headline", found.headline
    yield from (("Caution", caution) for caution in found.cautions)
    yield "Analyst's notes", plan.cover.notes
    yield "What a flag does", USE_STATEMENTS[plan.flag_means]
    yield "Threshold", audit.threshold_story
    yield "The new model's threshold", audit.rival_story
    yield "Data", f"{audit.table.name}. {rows_sentence(audit)}"
    yield "Small groups", protection.in_brief(audit)
    yield "", protection.not_protected(audit)
    yield "Methods", methods(plan)
    yield "Columns", COLUMNS
    if plan.adjust_for:
        yield "Case mix", ADJUSTED.format(listed(plan.adjust_for, most=20))
    yield "Made", f"{datetime.date.today()}, by Subgroup Auditor {__version__}"
    yield "SHA-256 of the data", audit.table.digest


def _guide(audit: Workspace, tables: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, str]]:
    for name, table in tables.items():
        sheet = SHEETS[name]
        said = (sheet.says and sheet.says(audit)) or "It has no rows." * table.empty
        yield f"Sheet: {name}", f"{sheet.holds} {said}".strip()
