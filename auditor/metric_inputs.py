"""The row-level indicators that a metric can list among its `inputs`."""

from typing import Protocol, runtime_checkable

import pandas as pd


@runtime_checkable
class AuditorMetricInput(Protocol):
    """A column derived from others, for one row or for a whole frame."""

    name: str
    label: str
    inputs: list[str]

    def row_call(self, row: pd.Series) -> int | float: ...

    def data_transform(self, data: pd.DataFrame) -> pd.DataFrame: ...


class _ConfusionIndicator:
    """1 in the rows that fall in one cell of the confusion matrix, and otherwise 0."""

    name: str
    label: str
    truth: int
    prediction: int

    def __init__(self) -> None:
        self.inputs = ["_truth", "_binary_pred"]

    def row_call(self, row: pd.Series) -> int:
        return int(self.data_transform(row.to_frame().T)[self.name].iloc[0])

    def data_transform(self, data: pd.DataFrame) -> pd.DataFrame:
        """A copy of `data` with this indicator as one more column."""
        matches = (data["_truth"] == self.truth) & (data["_binary_pred"] == self.prediction)
        return data.assign(**{self.name: matches.astype(int)})


class TruePositives(_ConfusionIndicator):
    name, label, truth, prediction = "tp", "TP", 1, 1


class FalsePositives(_ConfusionIndicator):
    name, label, truth, prediction = "fp", "FP", 0, 1


class TrueNegatives(_ConfusionIndicator):
    name, label, truth, prediction = "tn", "TN", 0, 0


class FalseNegatives(_ConfusionIndicator):
    name, label, truth, prediction = "fn", "FN", 1, 0


INDICATORS = {
    kind.name: kind() for kind in (TruePositives, TrueNegatives, FalsePositives, FalseNegatives)
}
THRESHOLD_INPUTS = ("_binary_pred", *INDICATORS)
WEIGHT = "_weight"  # what each row counts for, under counts or sampling weights
KNOWN_INPUTS = ("_truth", "_pred", *THRESHOLD_INPUTS, WEIGHT)
