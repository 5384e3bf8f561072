"""Draws of a custom metric, which only its `data_call` can compute, from resampled DataFrames."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import arrange
from auditor.core.data.people import People, at, product
from auditor.core.data.score import Model
from auditor.core.inference.resampler import Resampler, repeated
from auditor.metric_inputs import INDICATORS, WEIGHT
from auditor.metrics.base import AuditorMetric, needs_outcome
from auditor.progress import map_with_progress

Errors = tuple[type[Exception], ...]
# What a metric raises when a resample happens to lack a class.
UNDEFINED = (ValueError, ArithmeticError)
MAX_REPEATED = 1_000_000  # people, for a metric that must be given a row for each

_are_deterministic = ContextVar("are_deterministic", default=False)


@contextmanager
def deterministic_metrics() -> Iterator[None]:
    """Inside, a metric is trusted to answer as it did before, so its draws can be kept."""
    token = _are_deterministic.set(True)
    try:
        yield
    finally:
        _are_deterministic.reset(token)


def custom_draws(
    metric: AuditorMetric, resampler: Resampler, model: Model, grouping: Grouping
) -> Array:
    draw = cached(_draws) if _are_deterministic.get() else _draws
    return draw(resampler, metric, model, grouping)


def _draws(resampler: Resampler, metric: AuditorMetric, model: Model, grouping: Grouping) -> Array:
    people = resampler.cohort.people
    _check_people(metric, people)
    inputs = _inputs(metric, resampler.cohort, model)
    features = resampler.cohort.frame[[name for name in model.context if name not in inputs]]
    whole = features.reset_index(drop=True).join(inputs)
    rows, starts = arrange(grouping.codes, len(grouping))
    spans = [slice(*starts[level : level + 2]) for level in range(len(grouping))]

    def split(frame: pd.DataFrame) -> list[pd.DataFrame]:
        frame = frame.copy()  # in which columns of one type are taken together
        return [frame.take(rows[span]) for span in spans]

    def taken(level: pd.DataFrame, span: slice, times: Array) -> pd.DataFrame:
        if WEIGHT in metric.inputs:
            mass = product(at(people.weights, rows[span]), times[span].astype(float))
            level = level[mass > 0].assign(**{WEIGHT: mass[mass > 0]})
        else:
            level = level.take(repeated(times[span]))
        level.index = pd.RangeIndex(len(level))
        return level

    def call(frame: pd.DataFrame, tolerated: Errors, level: str) -> float:
        if not len(frame):
            return np.nan
        try:
            return float(metric.data_call(frame))
        except tolerated:
            return np.nan
        except Exception as error:
            raise ValueError(
                f"Metric '{metric.name}' ({metric.label}) failed on level '{level}' of "
                f"'{grouping.name}': {error!r}. Take it off the chosen metrics, or mend its "
                "data_call, which must return one number or NaN."
            ) from error

    def by_level(levels: list[pd.DataFrame], times: Array, tolerated: Errors) -> list[float]:
        return [
            call(taken(level, span, times), tolerated, name)
            for level, span, name in zip(levels, spans, grouping.levels, strict=True)
        ]

    once, levels = product(at(people.counts, rows), np.ones(len(rows), int)), split(whole)
    estimates = by_level(levels, once, ())
    if not resampler.resamples:
        return np.reshape(estimates, (-1, 1))
    # Text is slow to resample, and few metrics look at the features.
    lean = split(inputs)
    if np.array_equal(estimates, by_level(lean, once, (Exception,)), equal_nan=True):
        levels = lean
    repeats = resampler.repeats(grouping, rows)
    draws = map_with_progress(
        lambda _: by_level(levels, next(repeats), UNDEFINED), range(resampler.resamples)
    )
    return np.column_stack([estimates, *draws])


def _check_people(metric: AuditorMetric, people: People) -> None:
    """Refuse a metric that takes no weights, if the rows have some or stand for millions."""
    is_vast = people.counts is not None and people.total > max(MAX_REPEATED, people.rows)
    if WEIGHT not in metric.inputs and (people.is_weighted or is_vast):
        fault = "ignore the weights" if people.is_weighted else f"need {people.total:,} rows"
        raise ValueError(
            f"Metric '{metric.name}' ({metric.label}) would {fault}. List '{WEIGHT}' among its "
            "inputs and weigh each row by that column in its data_call, or take it off the chosen "
            "metrics."
        )


def _inputs(metric: AuditorMetric, cohort: Cohort, model: Model) -> pd.DataFrame:
    """The columns that `data_call` is given, apart from the features."""
    score = model.score
    inputs = pd.DataFrame(index=range(len(cohort)))
    if needs_outcome(metric) or cohort.n_known == len(cohort):
        inputs["_truth"] = cohort.truth.astype(int)
    scale = score.scale
    is_rescaled = score.is_probability and (scale.percent or scale.lower_is_positive or scale.clip)
    inputs["_pred"] = score.risk if is_rescaled else score.values
    if model.flagged is not None:
        inputs["_binary_pred"] = model.flagged.astype(int)
    for name in INDICATORS.keys() & metric.inputs:
        inputs = INDICATORS[name].data_transform(inputs)
    return inputs
