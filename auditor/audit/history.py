"""An audit period by period, and the one way to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from auditor.analyses.question import Question
from auditor.analyses.trends import GapsOverTime, MetricsOverTime, PeriodList, Population
from auditor.audit.answers import Answers
from auditor.conclusions.changes import Changes, status_of
from auditor.conclusions.gaps import Terms
from auditor.metrics import AuditorMetric
from auditor.present import changes as words
from auditor.present.charts import trends
from auditor.present.charts.spec import as_altair
from auditor.present.findings import numbered
from auditor.results import Result

if TYPE_CHECKING:
    from altair import LayerChart
    from pandas.io.formats.style import Styler

Kind = TypeVar("Kind", bound=Result)

CHANGE_COLUMNS = [
    "period", "feature", "level", "kind", "metric", "estimate", "lower", "upper", "sentence",
    "rank", "is_worse", "until", "course", "before", "after", "psi", "mix_part", "rest",
]  # fmt: skip


class ResultByPeriod(Result):
    """A result whose tidy table also has `period`. `periods` holds a plain one for each."""

    @cached_property
    def periods(self) -> dict[str, Result]:
        return {str(name): self._like(Result, rows) for name, rows in self._by("period")}

    @cached_property
    def features(self) -> dict[str, "ResultByPeriod"]:  # type: ignore[override]
        return {str(name): self._like(ResultByPeriod, rows) for name, rows in self._by("feature")}

    def to_dataframe(self, n_decimals: int = 3, metric_labels: bool = False) -> pd.DataFrame:
        tables = {
            name: one.to_dataframe(n_decimals, metric_labels) for name, one in self.periods.items()
        }
        return pd.concat(tables, names=["period"])

    def style_dataframe(self, *options: Any, **named: Any) -> "Styler":
        rows = self._table.assign(level=self._table["level"] + ", " + self._table["period"])
        return self._like(Result, rows).style_dataframe(*options, **named)

    def plot_metric_intervals(self, metric: str) -> "dict[str, LayerChart]":
        rows, order = self._rows_of(metric), list(self.periods)
        return {
            str(name): as_altair(trends.lines(own, order, own["metric_label"].iloc[0]))
            for name, own in rows.groupby("feature", sort=False)
        }

    def _by(self, column: str) -> Any:
        return self._table.groupby(column, sort=False)

    def _like(self, kind: type[Kind], rows: pd.DataFrame) -> Kind:
        return kind(rows, self._metrics, self._feature_labels, self.metadata)


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """What changed since the baseline. Page, report, terminal and gate all show this one value.

    Attributes
    ----------
    status : {"worse", "clear", "unsettled", "unjudged"}
        Whether anything changed for the worse. It is ``unsettled`` if even a large and lasting
        fall could have gone unseen, or most later periods await outcomes. It is ``unjudged`` if
        nothing that can get worse was compared.
    headline : str
        A few sentences that name the first change for the worse.
    changes : pandas.DataFrame
        A row for each real change that matters, the worse first. `period` is when it began, and
        `estimate` is `after` less `before`. A group's changes at one time share their `rank`.
    metrics : Result
        Each metric in each level and period.
    gaps : pandas.DataFrame
        Each followed measure in each level and period, and its gap to the level's reference.
    population : pandas.DataFrame
        Each level's share of each period, and its feature's population stability index.
    periods : pandas.DataFrame
        A row for each period: its size, its scores, and whether it is short or awaits outcomes.
    cautions : list of str
        What was not judged, and what could have gone unseen.

    Examples
    --------
    >>> auditor.add_period("discharged", every="quarter")
    >>> history = auditor.track("risk_current")
    >>> history.status, history.metadata["baseline"]
    ('worse', ['2024-Q1'])
    """

    status: str
    headline: str
    changes: pd.DataFrame
    metrics: ResultByPeriod
    gaps: pd.DataFrame
    population: pd.DataFrame
    periods: pd.DataFrame
    cautions: list[str]

    @property
    def metadata(self) -> dict[str, Any]:
        return self.metrics.metadata

    def __repr__(self) -> str:
        return "\n".join([self.headline, *numbered(self.changes), *self.cautions])


@dataclass(frozen=True, eq=False)
class Verdict:
    """The part of a history that takes no resampling. `changes` has every column."""

    status: str
    headline: str
    changes: pd.DataFrame
    periods: pd.DataFrame
    cautions: list[str]


def verdict_of(
    ask: Callable[[Question], pd.DataFrame], baseline: Sequence[object], terms: Terms
) -> Verdict:
    periods, found = ask(PeriodList(baseline)), ask(Changes(baseline, replace(terms, depth=1)))
    reach, notes = found.attrs.pop("reach"), periods.attrs.pop("cautions")
    column, is_ordered = periods.attrs.pop("column"), periods.attrs.pop("is_ordered")
    unit = words.unit_of(column, periods)
    changes = found.assign(unit=unit, rest=found["estimate"] - found["mix_part"])
    changes = changes.assign(**words.periods_of_figures(changes, periods, unit))
    changes["sentence"] = pd.array(list(map(words.sentence, changes.to_dict("records"))), "str")
    status = status_of(changes, periods, reach)
    headline = words.headline(status, changes, periods, reach, unit)
    headline += words.left_out(periods.attrs.pop("undated"))
    if not is_ordered:
        return Verdict(status, words.unordered(column, periods), changes, periods, notes)
    return Verdict(
        status, headline, changes, periods, [*notes, *words.cautions(periods, reach, unit)]
    )


def history_of(
    answers: Answers, metrics: Sequence[AuditorMetric], baseline: Sequence[object], terms: Terms
) -> History:
    found, result = (
        verdict_of(answers.table, baseline, terms),
        answers.result(MetricsOverTime(baseline, metrics)),
    )
    return History(
        found.status,
        found.headline,
        found.changes[CHANGE_COLUMNS],
        ResultByPeriod(**vars(result)),
        answers.table(GapsOverTime(baseline)),
        answers.table(Population(baseline)),
        found.periods,
        found.cautions,
    )
