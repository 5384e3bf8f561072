"""Every operating point of a score: the counts at each threshold that makes a difference."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from auditor.arrays import Array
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
        """From rows in falling order of score."""
        if not len(values):
            return cls(np.array([np.inf]), np.zeros(1, int), np.zeros(1, int))
        ends = np.flatnonzero(np.append(values[:-1] != values[1:], True))
        if mass is None:
            tp = np.cumsum(truth)[ends]
            fp = ends + 1 - tp
        else:
            tp, fp = (np.cumsum(mass * is_class)[ends] for is_class in (truth, ~truth))
        with np.errstate(over="ignore"):
            above_all = np.nextafter(values[:1], np.inf)
        return cls(np.append(above_all, values[ends]), np.append(0, tp), np.append(0, fp))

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
    def reversal(self) -> str:
        """Words of warning if non-cases outscore cases, grossly or by more than chance explains."""
        negatives, positives = self.effective or (int(self.fp[-1]), int(self.tp[-1]))
        if not (positives and negatives):
            return ""
        auroc = np.trapezoid(self.tp / self.tp[-1], self.fp / self.fp[-1])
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


def rates_of(tp: Array, fp: Array, fn: Array, tn: Array) -> pd.DataFrame:
    """A row for each confusion matrix: its usual rates, and its cells, which may be weighted."""
    counts = Counts.of_cells(tp, fp, fn, tn)
    kind = int if all(np.array_equal(cell, np.rint(cell)) for cell in counts[:4]) else float
    cells = {cell: getattr(counts, cell).astype(kind) for cell in Counts._fields[:4]}
    return pd.DataFrame({metric.name: metric.formula(counts) for metric in TRACED} | cells)


@cached
def curve_of(cohort: Cohort, score: Score, grouping: Grouping, level: int) -> Curve:
    rows, truth = cohort.ranked(score, grouping).of_level(level)
    curve = Curve.of(score.values[rows], truth, at(cohort.people.mass, rows))
    if not cohort.people.is_weighted:
        return curve
    return replace(curve, effective=tuple(cohort.effective_classes(grouping)[level]))
