"""What the report and the workbook hold: each capability's sections, and which can be made."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from auditor.adjustment import section as adjustment
from auditor.api.workspace import Workspace
from auditor.core.question import Need, UnmetNeed
from auditor.disclosure import section as disclosure
from auditor.evaluation import section as evaluation
from auditor.findings import section as findings
from auditor.mitigation import section as mitigation
from auditor.monitoring import section as monitoring
from auditor.monitoring.periods import UnclearPeriods
from auditor.monitoring.trends import GapsOverTime, MetricsOverTime, Population
from auditor.progress import stepwise
from auditor.slices import section as slices
from auditor.view.blocks import Section, Sheet

Part = TypeVar("Part", Section, Sheet)
Made = TypeVar("Made")


def _has_periods(audit: Workspace) -> object:
    return audit.plan.period


_by_period = partial(Sheet, needs=(Need.PERIODS,), is_asked=_has_periods)
CHANGES_SHEET = _by_period(
    "Changes",
    "Each real change from the baseline that is large enough to matter.",
    disclosure.listed_changes,
    remark=lambda audit: audit.changes.headline,
)
_OVER_TIME = Section(
    "over_time",
    "Over time",
    monitoring.blocks,
    (Need.PERIODS,),
    _has_periods,
    brief=monitoring.brief,
    sheets=(
        CHANGES_SHEET,
        _by_period(
            "Periods", "Each period's size and status.", lambda audit: audit.changes.periods
        ),
        _by_period(
            "Metrics by period",
            "Each metric in each period and level.",
            lambda audit: audit.ask(MetricsOverTime(audit.plan.baseline, audit.measured)),
        ),
        _by_period(
            "Gaps by period",
            "Each level's gap from its reference in each period.",
            lambda audit: audit.ask(GapsOverTime(audit.plan.baseline)),
        ),
        _by_period(
            "Population",
            "Each level's share of each period's people.",
            lambda audit: audit.ask(Population(audit.plan.baseline)),
        ),
    ),
)
_POOLED = Sheet(
    "Pooled levels",
    "The levels that were joined to hide small counts.",
    disclosure.pooled_levels,
    is_asked=lambda audit: audit.plan.min_cell > 1,
)
_SMALL_GROUPS = Section("small_groups", "Small groups", disclosure.protection, sheets=(_POOLED,))
# In the order of the workbook's sheets, and of the sections that back no finding.
_ALL = (
    *findings.SECTIONS,
    *adjustment.SECTIONS,
    *mitigation.SECTIONS,
    _OVER_TIME,
    *slices.SECTIONS,
    *evaluation.SECTIONS,
    _SMALL_GROUPS,
)
SECTIONS: dict[str, Section] = {section.key: section for section in _ALL}
# Contrasts can be adjusted for case mix, which evaluation/ knows nothing of.
SECTIONS["groups"] = SECTIONS["groups"]._replace(
    blocks=partial(evaluation.groups_section, preface=adjustment.explanation)
)
SHEETS = [sheet for section in SECTIONS.values() for sheet in section.sheets]
_ORDER = [
    "Findings",
    "Scorecard",
    "Groups",
    "Options",
    "Slices",
    "Metrics",
    "Impact",
    "Errors",
    "Thresholds",
    "Calibration",
    "Calibration bins",
    "Net benefit",
    "Group contrasts",
    "Fairness gaps",
    "Model comparison",
    "Changes",
    "Periods",
    "Metrics by period",
    "Gaps by period",
    "Population",
    "Data check",
    "Pooled levels",
]
SHEETS.sort(key=lambda sheet: _ORDER.index(sheet.title))


def in_report_order(audit: Workspace) -> list[Section]:
    """The findings, then the evidence for each in their order, then the other sections."""
    kinds = audit.findings().table["kind"].tolist()

    def place(section: Section) -> int:
        backed = (at for at, kind in enumerate(kinds) if kind in section.backs)
        return -1 if section in findings.SECTIONS else next(backed, len(kinds))

    return sorted(SECTIONS.values(), key=place)


def make_each(
    audit: Workspace, parts: Iterable[Part], make: Callable[[Part], Made]
) -> tuple[dict[Part, Made], dict[str, str]]:
    """Make each part that is asked for. One that cannot be made does not stop the others.

    Returns what was made of each part, and by title, why each other one was left out.
    """
    audit.findings()  # without these there is no document, so their refusal is the document's
    made: dict[Part, Made] = {}
    reasons = {}

    def attempt(part: Part) -> None:
        try:
            if need := audit.lacks(*part.needs):
                raise UnmetNeed(need)
            made[part] = make(part)
        except UnmetNeed as lack:  # its own message is for programmers
            reasons[part.title] = f"It needs {lack.need.value}."
        except UnclearPeriods as doubt:  # and so is this one's remedy
            reasons[part.title] = doubt.question
        except ValueError as refusal:
            reasons[part.title] = str(refusal)

    stepwise(attempt, [part for part in parts if part.is_asked(audit)])
    return made, reasons
