"""The columns of a judgement, in their order, and what each holds unless a row says otherwise."""

from enum import IntEnum

import numpy as np

from auditor.arrays import divide
from auditor.core.data.cohort import EFFECTIVE
from auditor.core.inference.evidence import Contrast
from auditor.core.study import Block, columns_of
from auditor.findings.kinds import KINDS
from auditor.findings.screening import CASES, WITHIN_CLUSTERS
from auditor.findings.sides import RANKINGS, RATIOS
from auditor.findings.verdicts import Harm, Verdicts

FIGURES = ("level_estimate", "reference_estimate", "estimate", "lower", "upper")
COLUMNS = {
    **dict.fromkeys(("group", "feature", "level", "kind", "status", "metric", "reference"), ""),
    # For selection and at the same score the estimate is a ratio, and otherwise a difference.
    **dict.fromkeys((*FIGURES, "level_lower", "level_upper", "people", "base_rate"), np.nan),
    **dict.fromkeys(("n", "n_pos", "n_neg"), 0),
    "why": "",
    "gravity": 0.0,  # the gap in multiples of its bound
    "at_worst": 0.0,  # the same, at the far end of its interval
    "side": "",  # "worse" or "better" if the gap is real and large
    "explained_by": "",  # the group that it is listed under
    "is_beneath": False,  # and is named there, as far worse than the rest of that group
    "too_few": False,
    "more_needed": np.nan,
    "is_past": False,  # its whole interval is past a bound
    "scores": "",  # "low" or "high" scores, or "cases", if the figures are of those alone
    "overlap": 1.0,  # the share of the group whose scores are not rare in the others
    "unscored_cases": np.nan,
    **{f"within_{name}": np.nan for name in FIGURES},  # the same figures, within clusters
    "is_within_clusters": False,  # only those show the gap
    "is_relative": False,  # its own risks are about right, and the others' are further off
    "parents": np.fromiter([()], object),
    "pool": np.fromiter([()], object),  # the levels that it is held against; none for the rest
    "is_mean": False,  # the reference's figure is a weighted mean of several levels'
    "is_declared": True,
    "is_context": False,
    "is_within_context": False,
    "is_proxy": False,
    "is_shown": True,
}


def judged_rows(length: int, **columns: object) -> Block:
    """Effective sizes have had their say in `too_few`."""
    kept = {name: value for name, value in columns.items() if not name.endswith(EFFECTIVE)}
    return columns_of(length, COLUMNS | kept)


def rows_of(verdicts: Verdicts, whole: Verdicts, **more: object) -> Block:
    """For the `whole` or one of its parts. A cluster changes no estimate, so those stay plain."""
    subject, harm, reach = verdicts.subject, verdicts.harm, verdicts.reach
    is_inside = verdicts.screen.part == WITHIN_CLUSTERS
    contrast = verdicts.measure(whole.screen) if is_inside else verdicts.contrast
    known = subject.masses["n_pos"] + subject.masses["n_neg"]
    # Half of a decision's gap in ranking is that in its AUROC.
    count = "n_pos" if verdicts.screen.part == CASES else KINDS[harm.kind].among
    among = subject.masses.get(count, known) / (1 + (harm.name == "youden"))
    compared = verdicts.of_comparators(whole.screen.evidence.weight[:, 0] > 0)
    pools, names = verdicts.comparators
    columns = {
        "group": subject.names,
        "feature": subject.name,
        "level": subject.levels,
        "kind": harm.kind,
        "metric": harm.name,
        "reference": names,
        **figures(harm, contrast),
        "level_lower": contrast.own.low,
        "level_upper": contrast.own.high,
        "people": np.abs(verdicts.contrast.gap.value) * among,
        "base_rate": divide(subject.masses["n_pos"], known),
        **subject.counts,
        "gravity": harm.sign * reach.value,
        "at_worst": reach.high if harm.sign > 0 else -reach.low,
        "side": verdicts.side,
        "explained_by": np.where(verdicts.worse, verdicts.explained_by, ""),
        "is_beneath": verdicts.is_beneath,
        "too_few": verdicts.too_few,
        "is_past": ((reach.low > 1) | (reach.high < -1)) & ~np.isnan(verdicts.p),
        "scores": "" if is_inside else verdicts.screen.part,
        "is_within_clusters": is_inside,
        "parents": np.fromiter([tuple(subject.parents)], object),
        "pool": pools,
        "is_mean": (compared > 1) & (harm.name in RANKINGS),
        "is_declared": subject.is_declared,
        "is_context": subject.is_context,
        "is_within_context": subject.within is not None,
        "is_shown": whole.is_shown,
    }
    return judged_rows(len(known), **columns | more)


def figures(harm: Harm, contrast: Contrast, prefix: str = "") -> Block:
    estimate = contrast.own.over(contrast.other) if harm.name in RATIOS else contrast.gap
    values = contrast.own.value, contrast.other.value, *estimate
    return {prefix + name: value for name, value in zip(FIGURES, values, strict=True)}


class Detail(IntEnum):
    NOTHING = 0  # but rank, feature, kind and status
    NAME = 1
    ROUNDED = 2  # also the two rates, as the headline has them
    EXACT = 3


WITHHELD = "(Withheld)"
