"""Plain counts of rows. They describe a level and get no interval."""

import math

import pandas as pd

from auditor.arrays import Array
from auditor.metrics.confusion import ConfusionMetric, Counts


class Count(ConfusionMetric):
    """One field of `Counts`, as a metric."""

    ci_eligible, direction, bounds = False, "none", (0.0, math.inf)
    field: str

    def formula(self, counts: Counts) -> Array:
        count: Array = getattr(counts, self.field)
        return count

    def data_call(self, data: pd.DataFrame) -> int:
        return int(super().data_call(data))


class nData(Count):
    """The number of rows.

    Examples
    --------
    >>> nData().data_call(rows)
    8
    """

    name, label, inputs, field = "n", "N", [], "rows"


class nTP(Count):
    """True positives: real cases that are flagged.

    Examples
    --------
    >>> nTP().data_call(rows)
    2
    """

    name, label, inputs, field = "n_tp", "TP", ["tp"], "tp"


class nTN(Count):
    """True negatives: non-cases that are left unflagged.

    Examples
    --------
    >>> nTN().data_call(rows)
    3
    """

    name, label, inputs, field = "n_tn", "TN", ["tn"], "tn"


class nFP(Count):
    """False positives: non-cases that are flagged.

    Examples
    --------
    >>> nFP().data_call(rows)
    2
    """

    name, label, inputs, field = "n_fp", "FP", ["fp"], "fp"


class nFN(Count):
    """False negatives: real cases that are missed.

    Examples
    --------
    >>> nFN().data_call(rows)
    1
    """

    name, label, inputs, field = "n_fn", "FN", ["fn"], "fn"


class nPositive(Count):
    """The number of real cases.

    Examples
    --------
    >>> nPositive().data_call(rows)
    3
    """

    name, label, inputs, field = "n_pos", "Pos.", ["_truth"], "positives"


class nNegative(Count):
    """The number of non-cases.

    Examples
    --------
    >>> nNegative().data_call(rows)
    5
    """

    name, label, inputs, field = "n_neg", "Neg.", ["_truth"], "negatives"
