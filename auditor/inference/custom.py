"""Draws of a metric that only its own `data_call` can compute, from resampled DataFrames."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.data.cohort import Cohort
from auditor.data.grouping import Grouping, arrange
from auditor.inference.model import Model
from auditor.inference.resampler import Resampler
from auditor.metric_inputs import INDICATORS
from auditor.metrics.base import AuditorMetric
from auditor.progress import stepwise

# What a metric raises when a resample happens to lack a class.
UNDEFINED = (ValueError, ArithmeticError)


def custom_draws(
    metric: AuditorMetric, resampler: Resampler, model: Model, grouping: Grouping
) -> Array:
    frame = _frame(metric, resampler.cohort, model)
    rows, starts = arrange(grouping.codes, len(grouping))
    spans = [slice(*starts[level : level + 2]) for level in range(len(grouping))]
    repeats = resampler.repeats(grouping, rows)

    def call(picked: Array, tolerated: tuple[type[Exception], ...], level: str) -> float:
        if not picked.size:
            return np.nan
        try:
            return float(metric.data_call(frame.take(picked).reset_index(drop=True)))
        except tolerated:
            return np.nan
        except Exception as error:
            raise ValueError(
                f"Metric '{metric.name}' failed on level '{level}' of '{grouping.name}': "
                f"{error!r}. Its data_call must return one number, or NaN."
            ) from error

    def column(resample: int) -> list[float]:
        times = next(repeats) if resample else np.ones(len(rows), int)
        return [
            call(np.repeat(rows[span], times[span]), UNDEFINED if resample else (), level)
            for span, level in zip(spans, grouping.levels, strict=True)
        ]

    columns = range(1 + resampler.resamples)
    return np.array(stepwise(column, columns)).T.reshape(len(grouping), len(columns))


def _frame(metric: AuditorMetric, cohort: Cohort, model: Model) -> pd.DataFrame:
    """The audit's features, and over them the inputs that the metric asks for."""
    score = model.score
    inputs = pd.DataFrame({"_truth": cohort.truth.astype(int)})
    inputs["_pred"] = score.risk if score.is_probability else score.values
    if model.flagged is not None:
        inputs["_binary_pred"] = model.flagged.astype(int)
    for name in INDICATORS.keys() & metric.inputs:
        inputs = INDICATORS[name].data_transform(inputs)
    features: dict[Hashable, pd.Series] = {}
    for name in model.context:
        values = cohort.frame[name].reset_index(drop=True)
        # Codes are many times quicker to resample than text.
        features[name] = values.astype("category") if values.dtype == "str" else values
    return pd.DataFrame({**features, **dict(inputs.items())})
