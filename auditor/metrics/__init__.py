"""Every built-in metric. A class listed here reaches the dashboard and the command line too.

A metric's `data_call` takes one level's rows. The examples here use eight, with 2 TP, 1 FN, 2 FP
and 3 TN:

>>> import pandas as pd
>>> from auditor.metric_inputs import INDICATORS
>>> risks = [0.9, 0.7, 0.3, 0.8, 0.6, 0.4, 0.2, 0.1]
>>> rows = pd.DataFrame({"_truth": [1, 1, 1, 0, 0, 0, 0, 0], "_pred": risks})
>>> rows["_binary_pred"] = (rows["_pred"] >= 0.5).astype(int)
>>> for indicator in INDICATORS.values():
...     rows = indicator.data_transform(rows)
"""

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
from auditor.metrics.formula import Formula
from auditor.metrics.probability import (
    BrierScore,
    CalibrationIntercept,
    CalibrationSlope,
    LogLoss,
    ObservedOverExpected,
)
from auditor.metrics.ranking import AUPRC, AUROC, KS, AveragePrecision, Gini

__all__ = [
    "AUPRC",
    "AUROC",
    "FNR",
    "FPR",
    "KS",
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
    "Formula",
    "Gini",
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
