"""Whether a finding's gap is still there when like is compared with like."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditor.adjustment.strata import ADJUSTED, Overlap, label_of, strata_of, stratifier
from auditor.arrays import Array
from auditor.constants import ACCOUNTED_SHARE
from auditor.core.data.grouping import Grouping
from auditor.core.inference.evidence import Span
from auditor.core.study import Study
from auditor.findings.sides import (
    RANKINGS,
    RATIOS,
    Gap,
    GapQuestion,
    Sides,
    in_force,
    settings_of,
    tally_of,
    within,
)
from auditor.progress import stepwise

COLUMNS = [*ADJUSTED, "matched", "case_mix", "adjusted_for"]


@dataclass(frozen=True)
class CaseMix(GapQuestion):
    """A row for each finding, given as its gap and estimate. `case_mix` is one of these.

    remains    a gap is surely there, and it may be all of the raw one
    partly     a gap is surely there, and surely smaller
    mostly     surely under half of the gap is left, if any
    reverses   the gap is surely the other way round
    unsure     the interval allows both no gap and half of it
    thin       too few had anyone to be compared with
    same       the columns are those that make the group
    no_rate    the measure cannot be adjusted
    """

    findings: tuple[tuple[Gap | None, float], ...]
    adjust_for: tuple[str, ...]

    def answer(self, study: Study) -> pd.DataFrame:
        parts = {label_of(study, name): stratifier(study, name) for name in self.adjust_for}
        rows = stepwise(lambda finding: _adjusted(study, *finding, parts), self.findings)
        numbers = dict.fromkeys([*ADJUSTED, "matched"], float)
        return pd.DataFrame(rows, columns=COLUMNS).astype(numbers | {"case_mix": "str"})


def _adjusted(
    study: Study, gap: Gap | None, raw: float, parts: dict[str, Grouping]
) -> dict[str, Any]:
    if gap is None or gap.metric in RANKINGS:
        return {"case_mix": "no_rate", "adjusted_for": tuple(parts)}
    has_all_parts = {one.name for one in parts.values()} >= set(gap.parents)
    makers = {gap.feature, *(gap.parents if has_all_parts else ())}
    if not (kept := {label: one for label, one in parts.items() if one.name not in makers}):
        return {"case_mix": "same", "adjusted_for": tuple(parts)}
    sides, strata = (
        Sides.of(study, gap).merged(study.cohort),
        strata_of(study.cohort, list(kept.values())),
    )
    evidence = sides.evidence(study, gap, in_force(study), strata)._replace(mixes_by_weight=True)
    own, other = evidence.pooled(sides.own), evidence.pooled(sides.other)
    overlap, size = (
        Overlap.of(own, other),
        gap.size(own.against(other, study.design.inference.tail)),
    )
    is_known = overlap.is_enough[0] and not np.isnan(size.value[0])
    return {
        **(dict(zip(ADJUSTED, np.ravel(size), strict=True)) if is_known else {}),
        "matched": overlap.matched[0] if _may_show(study, gap, sides, strata) else np.nan,
        "case_mix": "thin" if overlap.is_thin[0] or not is_known else _verdict(gap, raw, size),
        "adjusted_for": tuple(kept),
    }


def _may_show(study: Study, gap: Gap, sides: Sides, strata: Array) -> bool:
    """The share matched also tells how many were not, who may be too few for a shared report."""
    tally, side = within(tally_of(study, gap, in_force(study)), strata), sides.of_rows
    cells = within(tally, settings_of(study, gap)).strata
    alone = tally.among & (side == 0) & ~np.isin(cells, cells[tally.among & (side == 1)])
    return not alone.any() or study.cohort.may_show(alone)


def _verdict(gap: Gap, raw: float, adjusted: Span) -> str:
    """From the ends of the interval, as shares of the raw gap."""
    none = float(gap.metric in RATIOS)
    ends = np.ravel(adjusted[1:]) - none
    if np.isnan(ends).any():
        return "unsure"
    if np.isinf(raw):
        return "remains" if ends.min() > 0 else "unsure"
    least, most = np.sort(ends / (raw - none))
    if most < 0:
        return "reverses"
    if least > 0:
        return "partly" if most < 1 else "remains"
    return "mostly" if most < ACCOUNTED_SHARE else "unsure"
