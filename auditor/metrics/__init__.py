"""Every built-in metric. A class listed here reaches the dashboard and the command line too."""

from auditor.metrics.base import AuditorMetric
from auditor.metrics.confusion import (
    FNR,
    FPR,
    TNR,
    TPR,
    BalancedAccuracy,
    ExpectedCost,
    F1Score,
    FBetaScore,
    MatthewsCorrelationCoefficient,
    NegativePredictiveValue,
    Precision,
    Prevalence,
    Recall,
    SelectionRate,
    Sensitivity,
    Specificity,
)
from auditor.metrics.counts import nData, nFN, nFP, nNegative, nPositive, nTN, nTP
from auditor.metrics.probability import BrierScore, LogLoss, ObservedOverExpected
from auditor.metrics.ranking import AUPRC, AUROC, AveragePrecision
from auditor.metrics.recalibration import CalibrationIntercept, CalibrationSlope

__all__ = [
    "AUPRC",
    "AUROC",
    "FNR",
    "FPR",
    "TNR",
    "TPR",
    "AuditorMetric",
    "AveragePrecision",
    "BalancedAccuracy",
    "BrierScore",
    "CalibrationIntercept",
    "CalibrationSlope",
    "ExpectedCost",
    "F1Score",
    "FBetaScore",
    "LogLoss",
    "MatthewsCorrelationCoefficient",
    "NegativePredictiveValue",
    "ObservedOverExpected",
    "Precision",
    "Prevalence",
    "Recall",
    "SelectionRate",
    "Sensitivity",
    "Specificity",
    "nData",
    "nFN",
    "nFP",
    "nNegative",
    "nPositive",
    "nTN",
    "nTP",
]
