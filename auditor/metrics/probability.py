"""Metrics that read the score as a probability: sums over rows, and logistic recalibration."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from auditor.arrays import Array, compiled, divide
from auditor.metrics.base import BuiltIn
from auditor.text import counted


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

    def pseudo_row_values(self, mean: Array, rows: Array) -> tuple[Array | float, Array | float]:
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
    unshared, decimals = 0.3, 3

    def row_values(self, truth: Array, risk: Array) -> Array:
        return np.asarray((risk - truth) ** 2)

    def pseudo_row_values(self, mean: Array, rows: Array) -> tuple[float, float]:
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
    bounds, unshared, decimals = (0.0, math.inf), 0.25, 3

    def row_values(self, truth: Array, risk: Array) -> Array:
        epsilon = np.finfo(float).eps
        return np.asarray(-np.log(np.clip(np.where(truth, risk, 1 - risk), epsilon, 1 - epsilon)))

    def pseudo_row_values(self, mean: Array, rows: Array) -> tuple[float, Array]:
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

    def pseudo_row_values(self, mean: Array, rows: Array) -> tuple[Array, Array]:
        return mean, mean

    def formula(self, sums: RowSums) -> Array:
        return divide(sums.positives, sums.values)


class Fit(NamedTuple):
    """A coefficient and what its interval needs, or NaN and a `note` on why there is none."""

    value: float = math.nan
    note: str = ""
    influence: Array | float = 0.0  # how far one more unit of each row's weight moves the value
    variance: float = 0.0  # the inverse of the Fisher information
    bend: float = 0.0  # the likelihood's skew: above 0 if it falls more slowly to the right


class FittedMetric(ProbabilityMetric):
    """A coefficient of the logistic regression of the outcome on logit(risk)."""

    direction, bounds, needs = "none", (-math.inf, math.inf), ("positives", "negatives")
    fits_slope: bool

    def fit(
        self,
        truth: Array,
        logits: Array,
        counts: Array | None = None,
        mass: Array | None = None,
        mass_per_person: Array | None = None,
    ) -> Fit:
        """Fit by maximum likelihood. `counts` is the people in each row, and `mass` its weight.

        Under sampling weights, `mass_per_person` gives for each class the mass that is as
        informative as one unweighted person.
        """
        if truth.all() or not truth.any():
            return Fit()
        people = np.broadcast_to(1 if counts is None else counts, len(truth))
        if n_certain := int(people[np.isinf(logits)].sum()):
            return Fit(note=f"{counted(n_certain, 'score')} of exactly 0 or 1")
        if self.fits_slope:
            cases, non_cases = logits[truth], logits[~truth]
            if logits.min() == logits.max():
                return Fit(note="every score is the same")
            if cases.min() >= non_cases.max() or cases.max() <= non_cases.min():
                return Fit(note="the scores separate the classes perfectly")
        centre = np.average(logits, weights=mass)
        x = logits - centre
        start = float(logit(np.average(truth, weights=mass)))
        intercept, slope = _maximise_likelihood(truth, x, start, self.fits_slope, mass)
        fitted = expit(intercept + slope * x)
        weight = fitted * (1 - fitted) if mass is None else fitted * (1 - fitted) * mass
        if not weight.sum() > 0:
            return Fit(note="the fit did not converge")
        centred = x - (weight * x).sum() / weight.sum() if self.fits_slope else 1.0
        variance = 1 / (weight * centred**2).sum()
        value = slope if self.fits_slope else intercept - centre
        bend = -(weight * (1 - 2 * fitted) * centred * centred * centred).sum() * variance / 3
        influence = (truth - fitted) * centred * variance
        if mass_per_person is not None:
            by_row = mass_per_person[1] * (1 - fitted) + mass_per_person[0] * fitted
            variance *= np.average(by_row, weights=weight * centred**2)
        return Fit(value, "", influence, variance, bend)

    def data_call(self, data: pd.DataFrame) -> float:
        truth, risk = self.columns(data)
        return float(self.fit(truth, logit(risk)).value)


class CalibrationIntercept(FittedMetric):
    """How far risks are off overall, in log-odds: 0 is right, above 0 they are too low.

    ``logit P(y = 1) = intercept + logit(risk)``

    Examples
    --------
    >>> round(CalibrationIntercept().data_call(rows), 3)
    -0.724
    """

    name, label, inputs = "calibration_intercept", "Calibration intercept", ["_truth", "_pred"]
    fits_slope, ideal, unshared = False, 0.0, 0.05


class CalibrationSlope(FittedMetric):
    """Whether risks are spread rightly: 1 is right, below 1 too extreme, above 1 too timid.

    ``logit P(y = 1) = a + slope * logit(risk)``

    Examples
    --------
    >>> round(CalibrationSlope().data_call(rows), 3)
    0.7
    """

    name, label, inputs = "calibration_slope", "Calibration slope", ["_truth", "_pred"]
    fits_slope, ideal, unshared = True, 1.0, 0.3


@compiled
def _maximise_likelihood(
    truth: Array, x: Array, intercept: float, fits_slope: bool, mass: Array | None
) -> tuple[float, float]:
    """Newton's method, halving any step that lowers the likelihood. NaN if it does not settle."""
    # g is the gradient and h the information matrix, in the intercept a and the slope b.
    slope, best, step_a, step_b = 1.0, -math.inf, 0.0, 0.0
    for _ in range(300):
        likelihood = g_a = g_b = h_aa = h_ab = h_bb = 0.0
        product = 1.0  # one logarithm for many rows
        for row in range(len(x)):
            eta = intercept + step_a + (slope + step_b) * x[row]
            odds = math.exp(-abs(eta))
            likelier = 1 / (1 + odds)
            residual = truth[row] - (likelier if eta > 0 else odds * likelier)
            weight = odds * likelier * likelier
            if mass is None:
                likelihood += truth[row] * eta - max(eta, 0.0)
                product *= likelier
            else:
                likelihood += mass[row] * (truth[row] * eta - max(eta, 0.0) + math.log(likelier))
                residual, weight = residual * mass[row], weight * mass[row]
            if product < 1e-200:
                likelihood, product = likelihood + math.log(product), 1.0
            g_a, g_b = g_a + residual, g_b + residual * x[row]
            h_aa, h_ab, h_bb = h_aa + weight, h_ab + weight * x[row], h_bb + weight * x[row] ** 2
        likelihood += math.log(product)
        if likelihood < best - 1e-9 * abs(best):
            step_a, step_b = step_a / 2, step_b / 2
            continue
        best, intercept, slope = likelihood, intercept + step_a, slope + step_b
        step_b = (h_aa * g_b - h_ab * g_a) / (h_aa * h_bb - h_ab**2) if fits_slope else 0.0
        step_a = (g_a - h_ab * step_b) / h_aa
        if abs(step_a) + abs(step_b) / (1 + abs(slope)) < 1e-5:
            return intercept + step_a, slope + step_b
        # Where the curvature all but vanishes, a full step would leap out of range.
        shrink = max(1.0, abs(step_a) / (10 + abs(intercept)))
        step_a, step_b = step_a / shrink, step_b / shrink
    return math.nan, math.nan
