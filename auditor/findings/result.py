"""What an audit concludes, as users receive it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from auditor.findings.text import Setting, numbered


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What an audit concludes. Pages, report, terminal and gate all show this one value.

    Attributes
    ----------
    status : {"concern", "unsettled", "clear"}
        The worst in the scorecard.
    headline : str
        A few sentences that name the first finding, and any harm that `status` does not cover.
    scorecard : pandas.DataFrame
        A row for each feature and question, with its `status`, which may be ``not_applicable``.
    table : pandas.DataFrame
        A row for each group and kind of gap, the most important first. Its `status` is
        ``concern`` or ``noted``, and a group's rows share their `rank`.
    groups : pandas.DataFrame
        Each group that was screened, once, with its `status`.
    cautions : list of str
        What a reader should know of the data before believing any finding.
    metadata : dict
        The settings that it was made with.

    Examples
    --------
    >>> findings = auditor.findings("risk_current")
    >>> findings.status, len(findings.groups) > len(findings.table)
    ('concern', True)
    """

    status: str
    headline: str
    scorecard: pd.DataFrame
    table: pd.DataFrame
    groups: pd.DataFrame
    cautions: list[str]
    metadata: dict[str, Any]

    def __repr__(self) -> str:
        return "\n".join([*self.cautions, self.headline, *numbered(self.table)])


# The columns of a judgement that `Findings.table` shows.
FINDING_COLUMNS = [
    "rank", "group", "feature", "level", "kind", "status", "metric", "level_estimate", "reference",
    "reference_estimate", "estimate", "lower", "upper", "people", "sentence",
    "n", "n_pos", "why", "gravity", "advice", "scores",
    "within_estimate", "within_lower", "within_upper",
]  # fmt: skip


class Conclusion(NamedTuple):
    """The findings, and what a file for sharing needs to word them again without judging again."""

    findings: Findings
    judged: pd.DataFrame  # less the cells of intersections that no finding or status rests on
    setting: Setting
    is_rival_uncut: bool  # a new model is judged, but has no threshold
