"""Every operating point of a score: the counts at each threshold that makes a difference."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from auditor.arrays import Array, compiled, divide
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.people import WEIGHT_ROUNDING, at
from auditor.core.data.score import Score
from auditor.metrics import FPR, F1Score, Precision, SelectionRate, Sensitivity, Specificity
from auditor.metrics.confusion import Counts

TRACED = (Sensitivity(), Specificity(), FPR(), Precision(), F1Score(), SelectionRate())


@dataclass(frozen=True, eq=False)
class Curve:
    """An ROC curve in counts, from the point that flags nobody to the one that flags everybody.

    `tp` and `fp` may have a second axis, of resamples.
    """

    cuts: Array  # falling, on the scale where higher is more likely positive
    tp: Array
    fp: Array
    effective: tuple[float, float] | None = None  # effective sizes of the negatives and positives

    @classmethod
    def of(cls, values: Array, truth: Array, mass: Array | None = None) -> Self:
        """From rows in falling order of score. A row whose `mass` is 0 is left out."""
        mass = np.ones(len(values), bool) if mass is None else mass
        cuts = np.empty(len(values) + 1, values.dtype)
        tp, fp = (np.zeros(len(cuts), np.result_type(mass, int)) for _ in range(2))
        points = _accumulate(values, truth, mass, cuts, tp, fp)
        for array in (cuts, tp, fp):
            array.resize(points, refcheck=False)
        with np.errstate(over="ignore"):
            cuts[0] = np.nextafter(cuts[1], np.inf) if points > 1 else np.inf
        return cls(cuts, tp, fp)

    def __len__(self) -> int:
        return len(self.cuts)

    @property
    def slack(self) -> float:
        """The relative rounding error allowed between sums of weights: 0 for whole counts."""
        return WEIGHT_ROUNDING if self.tp.dtype.kind == "f" else 0.0

    @cached_property
    def thresholds(self) -> Array:
        """`cuts`, with a number in place of the infinity that flags only infinite scores."""
        if len(self) < 2 or self.cuts[1] < np.inf:
            return self.cuts
        highest = self.cuts[np.isfinite(self.cuts)].max(initial=-1)
        with np.errstate(over="ignore"):
            above = max(np.floor(highest) + 1, np.nextafter(highest, np.inf))
        return np.where(np.arange(len(self)) == 1, above, self.cuts)

    def point_at(self, cut: Array) -> int:
        """The point that flags the same rows as `cut`."""
        return max(len(self) - int(np.searchsorted(self.cuts[::-1], cut)) - 1, 0)

    def counts(self, points: Array | int) -> Counts:
        tp, fp = self.tp[points].astype(float), self.fp[points].astype(float)
        return Counts.of_cells(tp, fp, self.tp[-1] - tp, self.fp[-1] - fp)

    @cached_property
    def areas(self) -> dict[str, float]:
        """Under the ROC curve, and under the precision-recall curve."""
        rises = np.flatnonzero(self.tp[1:] != self.tp[:-1])
        before, after = self.counts(rises), self.counts(rises + 1)
        gain, positives = after.tp - before.tp, float(self.tp[-1])
        ordered_pairs = (gain * (before.tn + after.tn)).sum() / 2
        return {
            "auroc": float(divide(ordered_pairs, positives * self.fp[-1])),
            "average_precision": float(
                divide((gain * Precision().formula(after)).sum(), positives)
            ),
        }

    @cached_property
    def reversal(self) -> str:
        """Words of warning if non-cases outscore cases, grossly or by more than chance explains."""
        negatives, positives = self.effective or (int(self.fp[-1]), int(self.tp[-1]))
        if not (positives and negatives):
            return ""
        auroc = self.areas["auroc"]
        # Mann and Whitney's standard error, for a score that is no better than chance.
        error = math.sqrt((negatives + positives + 1) / (12 * negatives * positives))
        if auroc >= 0.5 - min(2 * error, 0.2):
            return ""
        return (
            f"looks reversed: its AUROC is {auroc:.2f}, below 0.5. Check which outcome is "
            "positive, and whether a lower score means positive."
        )

    def thinned(self, most: int) -> Array:
        """About `most` points that keep the curve's shape, for drawing only."""
        if len(self) <= most:
            return np.arange(len(self))
        travelled = self.tp / (self.tp[-1] or 1) + self.fp / (self.fp[-1] or 1)
        even = np.searchsorted(travelled, np.linspace(0, travelled[-1], most - most // 8))
        early = np.geomspace(1, len(self) - 1, most // 8).astype(int)  # where precision moves most
        return np.union1d(even, early)

    def table(self, score: Score, points: Array) -> pd.DataFrame:
        table = rates_of(*self.counts(points)[:4])
        table.insert(0, "threshold", score.sign * self.thresholds[points].astype(float))
        return table


@compiled
def _accumulate(values: Array, truth: Array, mass: Array, cuts: Array, tp: Array, fp: Array) -> int:
    """Fill a point for each distinct value, from the second on. Returns the number of points."""
    point, positives, negatives = 0, tp[0], fp[0]
    for row in range(len(values)):
        if mass[row]:
            point += point == 0 or values[row] != cuts[point]
            positives += mass[row] * truth[row]
            negatives += mass[row] * (not truth[row])
            cuts[point], tp[point], fp[point] = values[row], positives, negatives
    return point + 1


def rates_of(tp: Array, fp: Array, fn: Array, tn: Array) -> pd.DataFrame:
    """A row for each confusion matrix: its usual rates, and its cells, which may be weighted."""
    counts = Counts.of_cells(tp, fp, fn, tn)
    kind = int if all(np.array_equal(cell, np.rint(cell)) for cell in counts[:4]) else float
    cells = {cell: getattr(counts, cell).astype(kind) for cell in Counts._fields[:4]}
    return pd.DataFrame({metric.name: metric.formula(counts) for metric in TRACED} | cells)


@cached
def curve_of(cohort: Cohort, score: Score, grouping: Grouping, level: int) -> Curve:
    rows, truth = cohort.ranked(score, grouping).of_level(level)
    curve = Curve.of(score.values.take(rows), truth, at(cohort.people.mass, rows))
    if not cohort.people.is_weighted:
        return curve
    return replace(curve, effective=tuple(cohort.effective_classes(grouping)[level]))
