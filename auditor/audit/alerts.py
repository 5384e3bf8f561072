"""Harms that the status of the findings does not cover, and that their headline must not hide."""

from collections.abc import Callable
from dataclasses import replace

from auditor.audit.finder import Slices
from auditor.audit.history import Verdict
from auditor.results import Findings

WORSE_OVER_TIME = "Separately, a change for the worse was found over time."
SLICE_OF_CONCERN = "The search for slices did confirm a concern."


def of_changes(verdict: Callable[[], Verdict]) -> list[str]:
    try:
        return [WORSE_OVER_TIME] * (verdict().status == "worse")
    except ValueError:  # there are no periods, or tracking will say what is wrong with them
        return []


def of_slices(search: Callable[[], Slices]) -> list[str]:
    try:
        return [SLICE_OF_CONCERN] * ("concern" in set(search().table["status"]))
    except ValueError:  # the search will say what is wrong
        return []


def added_to(found: Findings, alerts: list[str]) -> Findings:
    return replace(found, headline=" ".join([found.headline, *alerts]))
