"""Example custom metrics. Start with `auditor --metrics-file sample_data/custom_metrics.py`."""

import math

import pandas as pd


class Accuracy:
    """The share of rows that the model gets right."""

    name, label, inputs = "accuracy", "Accuracy", ["tp", "tn"]
    ci_eligible, direction = True, "higher"

    def data_call(self, data: pd.DataFrame) -> float:
        return float(data["tp"].sum() + data["tn"].sum()) / len(data)


class FlagsPerCatch:
    """How many people are flagged for each real case that is caught."""

    name, label, inputs = "flags_per_catch", "Flags per catch", ["tp", "fp"]
    ci_eligible, direction = True, "lower"

    def data_call(self, data: pd.DataFrame) -> float:
        caught = data["tp"].sum()
        return float(1 + data["fp"].sum() / caught) if caught else math.nan


METRICS = [Accuracy(), FlagsPerCatch()]
