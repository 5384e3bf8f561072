"""The analyst's choices about uncertainty."""

from dataclasses import dataclass
from numbers import Integral
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PlainSerializer, PlainValidator, TypeAdapter

from auditor.core.data.columns import Combination
from auditor.validation import validate_fields

Method = Literal["auto", "bootstrap"]
RateInterval = Literal["wilson", "exact"]
Resampling = Literal["iid", "stratified", "cluster"]
Missing = Literal["include", "exclude", "error"]

MAX_RESAMPLES = 100_000


def _as_name(cluster: object) -> object:
    """One name for a column, or for a list of columns whose combinations are the clusters."""
    if not isinstance(cluster, list | tuple):
        return cluster
    columns = list(dict.fromkeys(cluster))
    return Combination(*columns) if columns[1:] else next(iter(columns), None)


# In a plan, a column or a list of columns.
Cluster = Annotated[
    str,
    PlainValidator(lambda given: _as_name(_NAMES.validate_python(given))),
    PlainSerializer(lambda name: list(name.columns) if isinstance(name, Combination) else name),
]
_NAMES: TypeAdapter[str | list[str]] = TypeAdapter(str | list[str])


@dataclass(frozen=True)
class InferenceConfig:
    """How intervals are made. docs/methods.md gives the formulas.

    Parameters
    ----------
    confidence_level : float, default 0.95
    method : {"auto", "bootstrap"}, default "auto"
        "bootstrap" gives plain percentile intervals, which are too narrow in small groups.
    rate_interval : {"wilson", "exact"}, default "wilson"
        For a plain rate on independent rows. "exact" is Clopper and Pearson's.
    resampling : {"iid", "stratified", "cluster"}, default "iid"
        "stratified" holds each class's total fixed. "cluster" keeps the rows that share a value
        of `cluster` together.
    cluster : str or sequence of str, optional
        A column of IDs. Of several, such as a stratum and a sampling unit that is numbered within
        it, each combination is a cluster.
    random_state : int, default 0
    missing : {"include", "exclude", "error"}, default "include"
        What becomes of blank feature values.

    Examples
    --------
    >>> by_patient = InferenceConfig(resampling="cluster", cluster="patient_id")
    >>> result = auditor.evaluate_metrics("risk_current", inference=by_patient)
    >>> result.to_numeric_dataframe()["interval_method"].unique().tolist()
    ['bayesian_bootstrap']
    """

    __pydantic_config__ = {"extra": "forbid"}  # a saved plan with a misspelt key is refused

    confidence_level: Annotated[float, Field(gt=0, lt=1)] = 0.95
    method: Method = "auto"
    rate_interval: RateInterval = "wilson"
    resampling: Resampling = "iid"
    cluster: Cluster | None = None
    random_state: NonNegativeInt = 0
    missing: Missing = "include"

    def __post_init__(self) -> None:
        validate_fields(self, skip=("cluster",))  # a DataFrame's column name need not be text
        object.__setattr__(self, "cluster", _as_name(self.cluster))
        if (self.resampling == "cluster") != (self.cluster is not None):
            raise ValueError(
                "resampling='cluster' and a cluster column go together. Give both or neither."
            )

    @property
    def tail(self) -> float:
        """The probability beyond each end of an interval."""
        return (1 - self.confidence_level) / 2

    @property
    def closed_form(self) -> bool:
        """Whether a plain rate gets Wilson's or the exact interval, and needs no resampling."""
        return self.method == "auto" and self.resampling == "iid"


def checked_config(inference: object) -> InferenceConfig:
    if not isinstance(inference, InferenceConfig | None):
        raise ValueError(f"inference is a {type(inference).__name__}. Pass an InferenceConfig.")
    return inference or InferenceConfig()


def checked_resamples(n_bootstraps: int | None) -> int:
    """The number of resamples, with 0 for no intervals. Pydantic would take True for 1."""
    if n_bootstraps is None:
        return 0
    whole = isinstance(n_bootstraps, Integral) and not isinstance(n_bootstraps, bool)
    if not (whole and 1 <= n_bootstraps <= MAX_RESAMPLES):
        raise ValueError(
            f"n_bootstraps is {n_bootstraps!r}. Give a whole number from 1 to {MAX_RESAMPLES:,}, "
            "or None for no intervals."
        )
    return int(n_bootstraps)
