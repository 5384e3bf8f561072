"""Findings with each gap adjusted beside the raw one."""

from collections.abc import Callable

import pandas as pd

from auditor.analyses.question import Question
from auditor.analyses.strata import ADJUSTED
from auditor.conclusions.case_mix import CaseMix, gap_of
from auditor.present import case_mix as words
from auditor.present.findings import as_judged

ADDED_COLUMNS = [*ADJUSTED, "matched", "case_mix"]


def with_case_mix(
    table: pd.DataFrame, adjust_for: tuple[str, ...], ask: Callable[[Question], pd.DataFrame]
) -> pd.DataFrame:
    """`table` is a short list with its sentences. No status and no rank changes."""
    findings = tuple((gap_of(row), as_judged(row)["estimate"]) for row in table.to_dict("records"))
    table = table.join(ask(CaseMix(findings, adjust_for)))
    longer = (f"{row['sentence']} {words.sentence(row)}" for row in table.to_dict("records"))
    return table.assign(sentence=pd.array([one.strip() for one in longer], "str"))
