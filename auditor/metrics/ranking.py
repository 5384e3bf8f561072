"""Metrics of how well scores put cases above non-cases, whatever the threshold."""

import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.metrics.base import BuiltIn


class RankSums(NamedTuple):
    """Weighted sums from one sweep down the scores."""

    positives: Array
    negatives: Array
    misordered: Array  # pairs in which the negative outscores the positive; a tie counts half
    precision: Array  # the precision at each positive's own score, summed

    @classmethod
    def of_rows(cls, is_case: Array, scores: Array) -> Self:
        """For unweighted rows. The engine has its own sweep, which covers every resample."""
        cases, non_cases = _counts_by_score(is_case, scores)
        tp, fp = cases.cumsum(), non_cases.cumsum()
        misordered = cases @ (fp - non_cases / 2)
        precision = cases @ (tp / (tp + fp))
        return cls(cases.sum(), non_cases.sum(), np.asarray(misordered), np.asarray(precision))


def _counts_by_score(is_case: Array, scores: Array) -> tuple[Array, Array]:
    """The cases and the non-cases at each distinct score, from the highest down."""
    ranks = np.unique(scores, return_inverse=True)[1]
    return np.bincount(ranks, is_case)[::-1], np.bincount(ranks, ~is_case)[::-1]


class RankingMetric(BuiltIn):
    """A metric that depends only on the order of the scores."""

    def formula(self, sums: RankSums) -> Array:
        raise NotImplementedError

    def data_call(self, data: pd.DataFrame) -> float:
        truth, scores = data["_truth"], data["_pred"]
        if data.empty or scores.hasnans or not (truth.eq(0) | truth.eq(1)).fillna(False).all():
            return math.nan
        return self._of_rows(truth.to_numpy(bool), scores.to_numpy())

    def _of_rows(self, is_case: Array, scores: Array) -> float:
        return float(self.formula(RankSums.of_rows(is_case, scores)))


class AUROC(RankingMetric):
    """Discrimination: the chance that a case outscores a non-case, where 0.5 is a coin toss.

    ``P(case > non-case) + P(case == non-case) / 2``

    Examples
    --------
    >>> round(AUROC().data_call(rows), 3)
    0.733
    """

    name, label, inputs = "auroc", "AUROC", ["_truth", "_pred"]
    needs = ("positives", "negatives")

    def formula(self, sums: RankSums) -> Array:
        pairs = sums.positives * sums.negatives
        return divide(pairs - sums.misordered, pairs)


class Gini(RankingMetric):
    """AUROC on the scale that lenders use: 0 is a coin toss, and 1 is perfect.

    ``2 * AUROC - 1``, also called the accuracy ratio or Somers' D.

    Examples
    --------
    >>> round(Gini().data_call(rows), 3)
    0.467
    """

    name, label, inputs = "gini", "Gini", ["_truth", "_pred"]
    needs, bounds = ("positives", "negatives"), (-1.0, 1.0)

    def formula(self, sums: RankSums) -> Array:
        return np.asarray(2 * AUROC().formula(sums) - 1)


class KS(RankingMetric):
    """The widest gap between cases and non-cases at any cut. It runs high in small groups.

    ``max(abs(TPR - FPR))`` over all thresholds: the two-sample Kolmogorov-Smirnov statistic. Its
    interval allows for having picked the best cut, and so reaches further down than up.

    Examples
    --------
    >>> round(KS().data_call(rows), 3)
    0.467
    """

    name, label, inputs = "ks", "KS", ["_truth", "_pred"]
    needs = ("positives", "negatives")

    def _of_rows(self, is_case: Array, scores: Array) -> float:
        cases, non_cases = _counts_by_score(is_case, scores)
        tpr = divide(cases.cumsum(), cases.sum())
        fpr = divide(non_cases.cumsum(), non_cases.sum())
        return float(np.abs(tpr - fpr).max())


class AveragePrecision(RankingMetric):
    """Precision averaged over every real case's score. Chance level is the base rate.

    ``sum((recall[k] - recall[k - 1]) * precision[k])``

    Examples
    --------
    >>> round(AveragePrecision().data_call(rows), 3)
    0.722
    """

    name, label, inputs = "average_precision", "Average precision", ["_truth", "_pred"]
    needs = ("positives",)

    def formula(self, sums: RankSums) -> Array:
        return divide(sums.precision, sums.positives)


class AUPRC(AveragePrecision):
    """Area under the precision-recall curve (average precision). Chance level is the base rate.

    ``sum((recall[k] - recall[k - 1]) * precision[k])``

    Examples
    --------
    >>> round(AUPRC().data_call(rows), 3)
    0.722
    """

    name, label = "auprc", "AUPRC"
