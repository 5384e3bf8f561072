"""`tally`: a grouped count in the user's own engine, with finer bins until it is close enough."""

import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.text import AuditWarning, listed
from auditor.warehouse import bins
from auditor.warehouse.bins import SCORE_COLUMNS, Window, error_bounds, finer_windows

COUNT = "count"
MAX_ERROR = 0.001
MAX_ROWS, MAX_QUERIES, MAX_OUTCOMES, MAX_THRESHOLDS = 5_000_000, 8, 20, 100


class _Request(NamedTuple):
    """The arguments of `tally`, in one form."""

    score: str
    outcome: str | None
    by: list[str]
    thresholds: list[float]

    @classmethod
    def checked(
        cls,
        score: str,
        outcome: str | None,
        by: str | Iterable[str],
        thresholds: float | Iterable[float],
    ) -> "_Request":
        cuts = pd.to_numeric(pd.Series(thresholds, dtype=object), errors="coerce").astype(float)
        if not np.isfinite(cuts).all() or len(cuts) > MAX_THRESHOLDS:
            raise ValueError(
                f"Thresholds must be up to {MAX_THRESHOLDS} finite numbers, not {thresholds!r}."
            )
        request = cls(score, outcome, [by] if isinstance(by, str) else list(by), sorted({*cuts}))
        names = [*request.keys, score]
        if twice := [name for name, uses in Counter(names).items() if uses > 1]:
            raise ValueError(f"{listed(twice)} is named twice. Give each column one role.")
        if COUNT in names:
            raise ValueError(f"A tally adds a column '{COUNT}'. Rename the table's own first.")
        return request

    @property
    def keys(self) -> list[str]:
        return self.by if self.outcome is None else [*self.by, self.outcome]


def tally(
    frame: Any,
    *,
    score: str,
    outcome: str | None = None,
    by: str | Iterable[str] = (),
    thresholds: float | Iterable[float] = (),
    max_error: float = MAX_ERROR,
) -> pd.DataFrame:
    """Count a large table in its own engine, for ``Auditor(counts, count="count")``.

    People who share their groups, their outcome and a narrow bin of scores become one row, with
    their mean score. Blanks are kept as blanks.

    Parameters
    ----------
    frame : DuckDB relation, or a Spark, Polars, Dask or pandas frame
    score : str
        A column of numbers, which are binned; or of decisions or labels, which are not.
    outcome : str, optional
    by : str or sequence of str
        The features. Put numbers such as age in bands first.
    thresholds : float or sequence of float
        Counts at these are exact, whichever side of them is flagged.
    max_error : float, default 0.001
        The most that AUROC and average precision may be off: overall, in each level, and in each
        pair of levels. The engine is asked again, with finer bins, until that is certain.

    Returns
    -------
    pandas.DataFrame
        The same columns, and ``count``. ``attrs["error_bound"]`` is the bound that was reached.

    Examples
    --------
    >>> import duckdb
    >>> table = duckdb.read_csv("sample_data/readmission_synthetic.csv")
    >>> counts = tally(table, outcome="readmitted", score="risk_current", by="sex", thresholds=0.2)
    >>> int(counts["count"].sum()), counts.attrs["error_bound"] <= 0.001
    (20225, True)
    """
    request = _Request.checked(score, outcome, by, thresholds)
    if not 0 < max_error < 1:
        raise ValueError(f"max_error must be between 0 and 1, not {max_error!r}.")
    keys = [f"key{at}" for at in range(len(request.keys))]
    table = _select_columns(frame, dict(zip([*keys, "score"], [*request.keys, score], strict=True)))
    kind = table.collect_schema()["score"]
    error = 0.0
    if kind == nw.Decimal:  # Arrow's own cast turns 0.200000 into a float just below 0.2
        table = table.with_columns(nw.col("score").cast(nw.String).cast(nw.Float64))
    if kind.is_numeric():
        rows, error = _refined_rows(table, keys, request, max_error)
        is_whole = kind.is_integer() and (rows["lowest"] == rows["highest"]).all()
        rows["score"] = rows["mean"].astype(np.int64) if is_whole else rows["mean"]
    else:
        rows = _collect(table.group_by(*keys, "score").agg(nw.len().alias(COUNT)))
    if error > max_error:
        warnings.warn(
            f"Some scores lie too close together for this tally, so AUROC and average precision "
            f"are only certain to within {error:.2g}. Tally fewer groups, or rescale the scores.",
            AuditWarning,
            stacklevel=2,
        )
    counts = rows[[*keys, "score", COUNT]].sort_values([*keys, "score"], ignore_index=True)
    counts = counts.astype({COUNT: np.int64}).set_axis([*request.keys, score, COUNT], axis=1)
    counts.attrs = {"error_bound": error}
    return counts


def _select_columns(frame: Any, names: dict[str, str]) -> nw.LazyFrame[Any]:
    """The columns under safe aliases. `names` maps each alias to the table's own name."""
    table = nw.from_native(frame, pass_through=True)
    if not isinstance(table, nw.DataFrame | nw.LazyFrame):
        raise TypeError(
            "A tally needs a DuckDB relation, or a Spark, Polars, Dask or pandas frame, "
            f"not {type(frame).__name__}."
        )
    present = table.collect_schema().names()
    if absent := [name for name in names.values() if name not in present]:
        raise ValueError(
            f"There is no column {listed(absent)}. The columns are {listed(present, most=15)}."
        )
    # By position, since Polars would take a name such as * for a pattern.
    return table.lazy().select(
        nw.nth(present.index(name)).alias(new) for new, name in names.items()
    )


@np.errstate(divide="ignore", over="ignore", invalid="ignore")  # of zeros and infinities
def _refined_rows(
    table: nw.LazyFrame[Any], keys: list[str], request: _Request, max_error: float
) -> tuple[pd.DataFrame, float]:
    """Query with finer bins until the error is small enough. Returns the rows and its bound."""
    kind = table.collect_schema()["score"]
    stored = np.float32 if kind == nw.Float32 else np.float64
    thresholds = [float(stored(cut)) for cut in request.thresholds]  # as float32 scores meet them
    first = bins.WHOLE_NUMBERS if kind.is_integer() else bins.first_window(max_error)
    windows = [bins.EVERYWHERE, first]
    for _ in range(MAX_QUERIES):
        rows = _binned(table, keys, thresholds, windows)
        rows["mean"] = rows["mean"].astype(stored)
        scored = rows.dropna(subset="mean").sort_values("mean")
        if request.outcome is None:  # then it is the order of any two people that is bounded
            by, classes = [], np.tile(scored[COUNT].to_numpy(float), (2, 1))
        else:
            by, classes = keys[:-1], _people_by_class(scored, keys[-1], request.outcome)
        if (scored["lowest"] == scored["highest"]).all():
            return rows, 0.0
        error, finer = finer_windows(error_bounds(scored, by, classes), scored, max_error)
        if not (finer := [window for window in finer if window not in windows]):
            break
        windows += finer
    return rows, error


def _binned(
    table: nw.LazyFrame[Any], keys: list[str], thresholds: list[float], windows: list[Window]
) -> pd.DataFrame:
    """One query: the count and the range of scores in each group, outcome and bin."""
    score = nw.col("score")
    rows = _collect(
        table.with_columns(score.cast(nw.Float64).fill_nan(None))
        .with_columns(position=bins.position_of(score))
        .with_columns(
            side=bins.side_of(score, thresholds), bin=bins.bin_of(nw.col("position"), windows)
        )
        .group_by(*keys, "side", "bin")
        .agg(nw.len().alias(COUNT), lowest=score.min(), mean=score.mean(), highest=score.max())
    )
    rows = rows.astype(dict.fromkeys(SCORE_COLUMNS, float))
    # Rounding must not separate equal scores, or carry one over a threshold.
    mean = rows["mean"].fillna(rows["lowest"]).clip(rows["lowest"], rows["highest"])
    return rows.assign(mean=mean, bin=rows.groupby(["side", "bin"], dropna=False).ngroup())


def _collect(query: nw.LazyFrame[Any]) -> pd.DataFrame:
    rows: pd.DataFrame = query.head(MAX_ROWS + 1).collect().to_pandas()
    if rows.empty:
        raise ValueError("The table has no rows.")
    if len(rows) > MAX_ROWS:
        raise ValueError(
            f"This tally would have more than {MAX_ROWS:,} rows. Name fewer columns in `by`, and "
            "put numbers such as age in bands first."
        )
    return rows


def _people_by_class(rows: pd.DataFrame, key: str, name: str) -> Array:
    """The people of each outcome in each row. A blank is no outcome."""
    codes, values = rows[key].factorize()
    if len(values) > MAX_OUTCOMES:
        raise ValueError(
            f"Outcome '{name}' has {len(values):,} different values. Make it a yes or a no first."
        )
    return np.asarray((codes == np.arange(len(values))[:, None]) * rows[COUNT].to_numpy(float))
