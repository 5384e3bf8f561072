"""A part of a document that cannot be made is left out with its reason, and the rest is made."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from auditor.analyses.periods import UnclearPeriods
from auditor.analyses.question import Need
from auditor.audit.answers import UnmetNeed
from auditor.audit.workspace import Workspace
from auditor.progress import stepwise

Part = TypeVar("Part")


def attempted(
    audit: Workspace, needs: Mapping[str, Sequence[Need]], make: Callable[[str], Part]
) -> tuple[dict[str, Part], dict[str, str]]:
    """By title, the parts that could be made, and why each other one could not."""
    audit.findings()  # without these there is no document, so their refusal is the document's
    made, reasons = {}, {}

    def attempt(title: str) -> None:
        try:
            if need := audit.lacks(*needs[title]):
                raise UnmetNeed(need)
            made[title] = make(title)
        except UnmetNeed as lack:  # whose own message is for programmers
            reasons[title] = f"It needs {lack.need.value}."
        except UnclearPeriods as doubt:  # and so is this one's remedy
            reasons[title] = doubt.question
        except ValueError as refusal:
            reasons[title] = str(refusal)

    stepwise(attempt, list(needs))
    return made, reasons
