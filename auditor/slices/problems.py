"""The slices of concern that no finding covers, as rows of the report's first page."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.constants import SAME_SLICE
from auditor.core.study import Study
from auditor.findings.problems import problems
from auditor.slices.result import Slices
from auditor.text import CROSS
from auditor.view.blocks import Problem

SEARCHED = "A search found this group, and its rates are from rows that the search did not see."


def problems_of(slices: Slices, findings: pd.DataFrame, study: Study) -> list[Problem]:
    """A finding covers a slice if its group holds most of the slice's people."""
    count, groups = study.cohort.people.count, list(_groups_of_concern(findings, study))

    def is_covered(rank: int) -> bool:
        rows = slices.slices[rank].rows(study.cohort.frame)
        return any(count(rows & group) > SAME_SLICE * count(rows) for group in groups)

    table = slices._worded[slices._worded["status"] == "concern"]
    table = table[np.array([not is_covered(rank) for rank in table["rank"]], bool)]
    return [
        problem._replace(certainty=f"{problem.certainty} {SEARCHED}", number="")
        for problem in problems(table, slices._wording)
    ]


def _groups_of_concern(findings: pd.DataFrame, study: Study) -> Iterator[Array]:
    """A mask of rows for each, but for any that a shared audit pools or withholds."""
    features = {feature.name: feature for feature in study.features.values()}
    concerns = findings[findings["status"] == "concern"]
    for feature, level in set(zip(concerns["feature"], concerns["level"], strict=True)):
        parts = [(feature, level)]
        if feature not in features:  # an intersection that was only screened
            parts = list(zip(feature.split(CROSS), level.split(CROSS), strict=False))
        if all(name in features and value in features[name].levels for name, value in parts):
            masks = [features[name].codes == features[name].find(value) for name, value in parts]
            yield np.asarray(np.all(masks, axis=0))
