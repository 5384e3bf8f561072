"""Score histograms and operating curves, level by level."""

import numpy as np
import pandas as pd

from auditor.arrays import divide
from auditor.data.cohort import Cohort
from auditor.data.grouping import Grouping
from auditor.data.score import Score
from auditor.thresholds.curve import curve_of


def score_histograms(
    cohort: Cohort, score: Score, grouping: Grouping, levels: list[int], bins: int, as_risk: bool
) -> pd.DataFrame:
    """Counts by level, outcome and bin. All levels share the bins."""
    values = score.risk if as_risk else score.raw
    edges = np.histogram_bin_edges(values.astype(float, copy=False), bins)
    binned = np.searchsorted(edges[1:-1], values, side="right")
    counts = grouping.tally(cohort.truth * bins + binned, 2 * bins).reshape(len(grouping), 2, bins)
    counts = counts[levels]
    level, outcome, position = np.indices(counts.shape).reshape(3, -1)
    return pd.DataFrame(
        {
            "feature": grouping.name,
            "level": np.array(grouping.levels, object)[levels][level],
            "outcome": np.array(["negative", "positive"])[outcome],
            "bin_lower": edges[position],
            "bin_upper": edges[position + 1],
            "count": counts.ravel().astype(int),
            "share": divide(counts, counts.sum(axis=2, keepdims=True)).ravel(),
        }
    )


def operating_points(
    cohort: Cohort, score: Score, grouping: Grouping, levels: list[int], most: int | None
) -> pd.DataFrame:
    """The ROC and precision-recall points of each level: all of them, or about `most`."""
    curves = {grouping.levels[level]: curve_of(cohort, score, grouping, level) for level in levels}
    tables = [
        curve.table(score, curve.thinned(most or len(curve))).assign(level=name)
        for name, curve in curves.items()
    ]
    return pd.concat(tables, ignore_index=True)
