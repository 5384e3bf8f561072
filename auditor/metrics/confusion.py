"""Metrics that are a function of the confusion matrix: rates, and blends of both errors."""

import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.metrics.base import BuiltIn


class Counts(NamedTuple):
    """A confusion matrix and its margins, as counts of rows or sums of their weights.

    The fields are arrays of one shape, such as levels by resamples.
    """

    tp: Array
    fp: Array
    fn: Array
    tn: Array
    positives: Array
    negatives: Array
    flagged: Array
    unflagged: Array
    rows: Array

    @classmethod
    def of_cells(cls, tp: Array, fp: Array, fn: Array, tn: Array) -> Self:
        flagged, unflagged = tp + fp, fn + tn
        return cls(tp, fp, fn, tn, tp + fn, fp + tn, flagged, unflagged, flagged + unflagged)

    @classmethod
    def of_frame(cls, data: pd.DataFrame, inputs: list[str]) -> Self:
        """The counts that `inputs` determine. The others are NaN."""

        def total(name: str) -> Array:
            return np.asarray(data[name].sum() if name in inputs else np.nan, dtype=float)

        counts = cls.of_cells(total("tp"), total("fp"), total("fn"), total("tn"))
        rows = np.asarray(float(len(data)))
        if "_truth" in inputs:
            counts = counts._replace(positives=total("_truth"), negatives=rows - total("_truth"))
        if "_binary_pred" in inputs:
            counts = counts._replace(flagged=total("_binary_pred"))
        return counts._replace(rows=rows)


class ConfusionMetric(BuiltIn):
    """Its one `formula` gives both the estimate and every resampled value."""

    def formula(self, counts: Counts) -> Array:
        raise NotImplementedError

    def data_call(self, data: pd.DataFrame) -> float | int:
        return float(self.formula(Counts.of_frame(data, self.inputs)))


class Rate(ConfusionMetric):
    """One count as a share of another, which makes a binomial interval possible."""

    hits: str  # the field of `Counts` that is the numerator
    among: str  # and the denominator

    def __init_subclass__(cls) -> None:
        cls.needs = (cls.among,)

    def fraction(self, counts: Counts) -> tuple[Array, Array]:
        return getattr(counts, self.hits), getattr(counts, self.among)

    def formula(self, counts: Counts) -> Array:
        return divide(*self.fraction(counts))


class Sensitivity(Rate):
    """Of the real cases, the share that the model flags.

    ``TP / (TP + FN)``

    Examples
    --------
    >>> round(Sensitivity().data_call(rows), 3)
    0.667
    """

    name, label, inputs = "sensitivity", "Sensitivity", ["tp", "fn"]
    hits, among = "tp", "positives"


class Recall(Sensitivity):
    """Sensitivity by another name: the share of real cases that are flagged.

    ``TP / (TP + FN)``

    Examples
    --------
    >>> round(Recall().data_call(rows), 3)
    0.667
    """

    name, label = "recall", "Recall"


class TPR(Sensitivity):
    """True positive rate: the share of real cases that are flagged.

    ``TP / (TP + FN)``

    Examples
    --------
    >>> round(TPR().data_call(rows), 3)
    0.667
    """

    name, label = "tpr", "TPR"


class Specificity(Rate):
    """Of the non-cases, the share that the model leaves unflagged.

    ``TN / (TN + FP)``

    Examples
    --------
    >>> Specificity().data_call(rows)
    0.6
    """

    name, label, inputs = "specificity", "Specificity", ["tn", "fp"]
    hits, among = "tn", "negatives"


class TNR(Specificity):
    """True negative rate: the share of non-cases that are left unflagged.

    ``TN / (TN + FP)``

    Examples
    --------
    >>> TNR().data_call(rows)
    0.6
    """

    name, label = "tnr", "TNR"


class FPR(Rate):
    """False positive rate: the share of non-cases that are flagged.

    ``FP / (FP + TN)``

    Examples
    --------
    >>> FPR().data_call(rows)
    0.4
    """

    name, label, inputs, direction = "fpr", "FPR", ["fp", "tn"], "lower"
    hits, among = "fp", "negatives"


class FNR(Rate):
    """False negative rate: the share of real cases that are missed.

    ``FN / (FN + TP)``

    Examples
    --------
    >>> round(FNR().data_call(rows), 3)
    0.333
    """

    name, label, inputs, direction = "fnr", "FNR", ["fn", "tp"], "lower"
    hits, among = "fn", "positives"


class Precision(Rate):
    """Positive predictive value (PPV): of those flagged, the share that are real cases.

    ``TP / (TP + FP)``

    Examples
    --------
    >>> Precision().data_call(rows)
    0.5
    """

    name, label, inputs = "precision", "Precision", ["tp", "fp"]
    hits, among = "tp", "flagged"


class NegativePredictiveValue(Rate):
    """Negative predictive value: of those left unflagged, the share that are non-cases.

    ``TN / (TN + FN)``

    Examples
    --------
    >>> NegativePredictiveValue().data_call(rows)
    0.75
    """

    name, label, inputs = "npv", "NPV", ["tn", "fn"]
    hits, among = "tn", "unflagged"


class SelectionRate(Rate):
    """The share of all rows that the model flags.

    ``(TP + FP) / N``

    Examples
    --------
    >>> SelectionRate().data_call(rows)
    0.5
    """

    name, label, inputs, direction = "selection_rate", "Selection rate", ["_binary_pred"], "none"
    hits, among = "flagged", "rows"


class Prevalence(Rate):
    """The share of all rows that are real cases: the base rate.

    ``(TP + FN) / N``

    Examples
    --------
    >>> Prevalence().data_call(rows)
    0.375
    """

    name, label, inputs, direction = "prevalence", "Prevalence", ["_truth"], "none"
    hits, among = "positives", "rows"


class FBetaScore(ConfusionMetric):
    """A blend of precision and sensitivity, in which sensitivity counts beta times as much.

    ``(1 + beta**2) * TP / ((1 + beta**2) * TP + beta**2 * FN + FP)``

    Parameters
    ----------
    beta : float, default 1.0
        Finite and positive.

    Examples
    --------
    >>> FBetaScore(beta=2).data_call(rows)
    0.625
    """

    def __init__(self, beta: float = 1.0) -> None:
        self.beta = _non_negative("beta", beta)
        if self.beta == 0:
            raise ValueError("beta must be finite and positive, not 0.")
        self.name = f"f{self.beta}".replace(".", "_")
        self.label = f"F{self.beta} Score"
        self.inputs = ["tp", "fp", "fn"]
        self.needs = ("positives",)

    def formula(self, counts: Counts) -> Array:
        # (1 + b²) TP / (b² positives + flagged), in a form that no beta can overflow
        precision_weight = 1 / (1 + self.beta * self.beta)
        blend = precision_weight * counts.flagged + (1 - precision_weight) * counts.positives
        nothing_to_find_or_flag = counts.flagged + counts.positives == 0
        return np.where(nothing_to_find_or_flag, np.nan, np.nan_to_num(divide(counts.tp, blend)))


class F1Score(FBetaScore):
    """An even blend (the harmonic mean) of precision and sensitivity.

    ``2 * TP / (2 * TP + FN + FP)``

    Examples
    --------
    >>> round(F1Score().data_call(rows), 3)
    0.571
    """

    def __init__(self) -> None:
        super().__init__(beta=1)
        self.name, self.label = "f1", "F1 Score"


class BalancedAccuracy(ConfusionMetric):
    """The mean of sensitivity and specificity; 0.5 is chance.

    ``(TP / (TP + FN) + TN / (TN + FP)) / 2``

    Examples
    --------
    >>> round(BalancedAccuracy().data_call(rows), 3)
    0.633
    """

    name, label, inputs = "balanced_accuracy", "Balanced accuracy", ["tp", "tn", "fp", "fn"]
    needs = ("positives", "negatives")

    def formula(self, counts: Counts) -> Array:
        return np.asarray((Sensitivity().formula(counts) + Specificity().formula(counts)) / 2)


class MatthewsCorrelationCoefficient(ConfusionMetric):
    """The correlation between flags and outcomes: 0 is chance and 1 is perfect.

    ``(TP * TN - FP * FN) / sqrt((TP + FP) * (TP + FN) * (TN + FP) * (TN + FN))``

    Examples
    --------
    >>> round(MatthewsCorrelationCoefficient().data_call(rows), 3)
    0.258
    """

    name, label, inputs = "mcc", "Matthews Correlation Coefficient", ["tp", "tn", "fp", "fn"]
    bounds, needs = (-1.0, 1.0), ("positives", "negatives", "flagged", "unflagged")

    def formula(self, counts: Counts) -> Array:
        margins = counts.positives * counts.negatives * counts.flagged * counts.unflagged
        return divide(counts.tp * counts.tn - counts.fp * counts.fn, np.sqrt(margins))


class ExpectedCost(ConfusionMetric):
    """The cost of false alarms and misses, averaged over all rows.

    ``(false_positive_cost * FP + false_negative_cost * FN) / N``

    Parameters
    ----------
    false_positive_cost, false_negative_cost : float, default 1
        What one false alarm and one missed case cost.

    Examples
    --------
    >>> ExpectedCost(1, 5).data_call(rows)
    0.875
    """

    name, label, inputs, direction = "expected_cost", "Expected cost", ["fp", "fn"], "lower"

    def __init__(self, false_positive_cost: float = 1, false_negative_cost: float = 1) -> None:
        self.false_positive_cost = _non_negative("false_positive_cost", false_positive_cost)
        self.false_negative_cost = _non_negative("false_negative_cost", false_negative_cost)
        self.bounds = (0.0, max(self.false_positive_cost, self.false_negative_cost))

    def formula(self, counts: Counts) -> Array:
        cost = self.false_positive_cost * counts.fp + self.false_negative_cost * counts.fn
        return divide(cost, counts.rows)


def _non_negative(name: str, value: float) -> float:
    try:
        if 0 <= float(value) < math.inf:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be a finite number that is not negative, not {value!r}.")
