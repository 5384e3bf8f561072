"""The protocol that every metric follows, the built-in ones' base class, and their checks."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar, runtime_checkable

import pandas as pd

from auditor.metric_inputs import KNOWN_INPUTS, THRESHOLD_INPUTS, WEIGHT
from auditor.text import listed

Item = TypeVar("Item")
DIRECTIONS = ("higher", "lower", "none")


@runtime_checkable
class AuditorMetric(Protocol):
    """Any object with these members is a metric. It may also have a `direction`.

    Attributes
    ----------
    name, label : str
        What plans and tidy tables call it, and what readers see.
    inputs : list of str
        Some of ``_truth``, ``_pred``, ``_binary_pred``, ``tp``, ``tn``, ``fp`` and ``fn``.
        With ``_weight`` too, it must count each row that many times, and can take sampling weights.
    ci_eligible : bool
        Whether it gets an interval.

    Examples
    --------
    >>> class Accuracy:
    ...     name, label, inputs, ci_eligible = "accuracy", "Accuracy", ["tp", "tn"], True
    ...
    ...     def data_call(self, data):
    ...         return float((data["tp"] + data["tn"]).mean())
    >>> isinstance(Accuracy(), AuditorMetric), Accuracy().data_call(rows)
    (True, 0.625)
    """

    @property
    def name(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def inputs(self) -> Sequence[str]: ...
    @property
    def ci_eligible(self) -> bool: ...

    def data_call(self, data: pd.DataFrame) -> float | int: ...


class BuiltIn:
    """A metric that the engine computes from weighted sums.

    The first line of a subclass's docstring is its explanation on screen.
    """

    name: str
    label: str
    inputs: list[str]
    ci_eligible = True
    direction = "higher"
    bounds = (0.0, 1.0)
    ideal: float | None = None  # the best value, for a metric that is best in mid-range
    needs: tuple[str, ...] = ()  # the counts without which it is undefined
    needs_probabilities = False
    decimals = 2  # that readers see, unless it is a rate
    note = ""  # what every estimate of it should say
    undefined = "not defined here"  # why it is NaN, where no count that it needs is 0

    def data_call(self, data: pd.DataFrame) -> float | int:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{self.label}>"


def is_custom(metric: AuditorMetric) -> bool:
    """Whether only the metric's own `data_call` can compute it, as when a subclass overrides it."""
    defined_in = getattr(metric.data_call, "__module__", None) or ""
    return not (isinstance(metric, BuiltIn) and defined_in.startswith(f"{__package__}."))


def direction_of(metric: AuditorMetric) -> str:
    return getattr(metric, "direction", "none")


def bounds_of(metric: AuditorMetric) -> tuple[float, float]:
    unbounded = (-math.inf, math.inf)
    return unbounded if is_custom(metric) else getattr(metric, "bounds", unbounded)


def needs_threshold(metric: AuditorMetric) -> bool:
    return any(name in THRESHOLD_INPUTS for name in metric.inputs)


def needs_outcome(metric: AuditorMetric) -> bool:
    return any(name not in ("_pred", "_binary_pred", WEIGHT) for name in metric.inputs)


def rests_on(metric: AuditorMetric) -> tuple[str, ...]:
    """The count columns of a tidy table that must be large enough to judge the metric."""
    if not needs_outcome(metric):
        return ("n",)
    one_class = {"positives": ("n_pos",), "negatives": ("n_neg",)}
    return one_class.get(getattr(metric, "among", ""), ("n_pos", "n_neg"))


def needs_probabilities(metric: AuditorMetric) -> bool:
    return getattr(metric, "needs_probabilities", False)


def as_list(metrics: Iterable[Item]) -> list[Item]:
    if isinstance(metrics, str) or not isinstance(metrics, Iterable):
        raise ValueError(f"Give the metrics as a list, even if there is just one: [{metrics!r}].")
    return list(metrics)


def checked_metrics(metrics: Sequence[AuditorMetric]) -> list[AuditorMetric]:
    """`metrics` as a list. Raises `ValueError` if one is malformed, or two share a name."""
    metrics = as_list(metrics)
    for metric in metrics:
        if isinstance(metric, type):
            raise ValueError(
                f"{metric.__name__} is a class. Pass an instance: {metric.__name__}()."
            )
        if not isinstance(metric, AuditorMetric):
            raise ValueError(
                f"{metric!r} is not a metric. Give it name, label, inputs, ci_eligible and "
                "data_call, or use one from auditor.metrics."
            )
        if unknown := [name for name in metric.inputs if name not in KNOWN_INPUTS]:
            raise ValueError(
                f"Metric '{metric.name}' lists the unknown input {listed(unknown)}. "
                f"Choose from {listed(KNOWN_INPUTS, most=len(KNOWN_INPUTS))}."
            )
        if direction_of(metric) not in DIRECTIONS:
            raise ValueError(
                f"Metric '{metric.name}' has direction '{direction_of(metric)}'. "
                f"Choose from {listed(DIRECTIONS)}."
            )
    names = [metric.name for metric in metrics]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"Duplicate metric name {listed(repeated)}. Make each name unique.")
    return metrics
