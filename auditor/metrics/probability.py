"""Metrics that read the score as a probability and add up one value a row."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.metrics.base import BuiltIn


class RowSums(NamedTuple):
    """Weighted sums of the rows, of the positives among them, and of a metric's row values."""

    rows: Array
    positives: Array
    values: Array


class ProbabilityMetric(BuiltIn):
    """A metric that needs the score to be a risk from 0 to 1."""

    needs_probabilities = True
    # When two models are compared, their draws share all but this much of a row, so that a
    # difference in a small level keeps some variance. Set by simulations of coverage.
    unshared: float

    def columns(self, data: pd.DataFrame) -> tuple[Array, Array]:
        """Whether each row is a case, and its risk."""
        risk = data["_pred"].to_numpy(dtype=float)
        if not ((risk >= 0) & (risk <= 1)).all():
            raise ValueError(f"{self.label} needs finite probabilities between 0 and 1 in '_pred'.")
        return data["_truth"].to_numpy() == 1, risk


class SumMetric(ProbabilityMetric):
    """A function of the sum of one value for each row, by default their mean."""

    def row_values(self, truth: Array, risk: Array) -> Array:
        raise NotImplementedError

    def unseen_values(self, mean: Array, rows: Array) -> tuple[Array | float, Array | float]:
        """Row values for the negative and the positive pseudo-row of the Bayesian bootstrap.

        They stand for extreme rows that a small level may not have met yet.
        """
        raise NotImplementedError

    def formula(self, sums: RowSums) -> Array:
        return divide(sums.values, sums.rows)

    def data_call(self, data: pd.DataFrame) -> float:
        truth, risk = self.columns(data)
        values = self.row_values(truth, risk).sum()
        return float(self.formula(RowSums(np.asarray(len(truth)), truth.sum(), values)))


class BrierScore(SumMetric):
    """The mean squared gap between predicted risk and outcome; 0 is perfect.

    ``mean((risk - y) ** 2)``

    Examples
    --------
    >>> round(BrierScore().data_call(rows), 3)
    0.225
    """

    name, label, inputs, direction = "brier_score", "Brier score", ["_truth", "_pred"], "lower"
    unshared = 0.3

    def row_values(self, truth: Array, risk: Array) -> Array:
        return np.asarray((risk - truth) ** 2)

    def unseen_values(self, mean: Array, rows: Array) -> tuple[float, float]:
        return 0.0, 1.0


class LogLoss(SumMetric):
    """How surprising the outcomes are, given the risks. Confident mistakes cost most.

    ``-mean(y * log(risk) + (1 - y) * log(1 - risk))``

    Examples
    --------
    >>> round(LogLoss().data_call(rows), 3)
    0.629
    """

    name, label, inputs, direction = "log_loss", "Log loss", ["_truth", "_pred"], "lower"
    bounds, unshared = (0.0, math.inf), 0.25

    def row_values(self, truth: Array, risk: Array) -> Array:
        epsilon = np.finfo(float).eps
        return np.asarray(-np.log(np.clip(np.where(truth, risk, 1 - risk), epsilon, 1 - epsilon)))

    def unseen_values(self, mean: Array, rows: Array) -> tuple[float, Array]:
        return 0.0, np.log1p(rows)  # the loss of an outcome too rare to expect among these rows


class ObservedOverExpected(SumMetric):
    """Real cases over the number that the risks predict. Above 1, risks are too low.

    ``sum(y) / sum(risk)``

    Examples
    --------
    >>> ObservedOverExpected().data_call(rows)
    0.75
    """

    name, label, inputs = "observed_over_expected", "Observed / expected", ["_truth", "_pred"]
    direction, ideal, bounds, unshared = "none", 1.0, (0.0, math.inf), 0.4
    undefined = "every risk is 0"

    def row_values(self, truth: Array, risk: Array) -> Array:
        return risk

    def unseen_values(self, mean: Array, rows: Array) -> tuple[Array, Array]:
        return mean, mean

    def formula(self, sums: RowSums) -> Array:
        return divide(sums.positives, sums.values)
