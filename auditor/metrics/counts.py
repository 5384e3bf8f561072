"""Plain counts of rows. They describe a level and get no interval."""

import math

import pandas as pd

from auditor.arrays import Array
from auditor.metrics.confusion import ConfusionMetric, Counts


class Count(ConfusionMetric):
    ci_eligible, direction, bounds = False, "none", (0.0, math.inf)
    field: str

    def formula(self, counts: Counts) -> Array:
        count: Array = getattr(counts, self.field)
        return count

    def data_call(self, data: pd.DataFrame) -> int:
        return int(super().data_call(data))


class nData(Count):
    """The number of rows."""

    name, label, inputs, field = "n", "N", [], "rows"


class nTP(Count):
    """True positives: real cases that are flagged."""

    name, label, inputs, field = "n_tp", "TP", ["tp"], "tp"


class nTN(Count):
    """True negatives: non-cases that are left unflagged."""

    name, label, inputs, field = "n_tn", "TN", ["tn"], "tn"


class nFP(Count):
    """False positives: non-cases that are flagged."""

    name, label, inputs, field = "n_fp", "FP", ["fp"], "fp"


class nFN(Count):
    """False negatives: real cases that are missed."""

    name, label, inputs, field = "n_fn", "FN", ["fn"], "fn"


class nPositive(Count):
    """The number of real cases (events)."""

    name, label, inputs, field = "n_pos", "Pos.", ["_truth"], "positives"


class nNegative(Count):
    """The number of non-cases."""

    name, label, inputs, field = "n_neg", "Neg.", ["_truth"], "negatives"
