"""Decision curves: the net benefit of acting on the model, at each risk threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import CELL_PRIOR
from auditor.core.data.grouping import Grouping
from auditor.core.inference.draws import Sample
from auditor.core.inference.estimates import from_draws, reason, why_no_interval
from auditor.core.question import Need, Question
from auditor.core.study import Block, Study, block
from auditor.view import numbers

MAX_THRESHOLDS = 1000
ROUND_RISKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, *(n / 10 for n in range(2, 10)))
TIED = 1e-12  # net benefits that differ by less are equal but for rounding
Run = tuple[float, float]  # the first and the last of consecutive thresholds


@dataclass(frozen=True)
class DecisionCurve(Question):
    """Net benefit is (TP - FP × t / (1 - t)) / N when rows with a risk of t or more are flagged."""

    needs = (Need.OUTCOME, Need.GRADES, Need.RISKS)

    thresholds: Sequence[float]
    feature: str | None = None
    levels: Sequence[object] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "thresholds", _checked_risks(self.thresholds).tolist())

    def answer(self, study: Study) -> pd.DataFrame:
        grouping = study.cohort.with_outcomes(study.grouping(self.feature))
        chosen = np.isin(range(len(grouping)), grouping.find_all(self.levels))
        return _net_benefit(study, self.thresholds, grouping.keeping(chosen))


def _net_benefit(study: Study, risks: Sequence[float], grouping: Grouping) -> pd.DataFrame:
    score, rising = study.score, np.unique(risks)
    # One pass serves all thresholds: each row is counted by how many of them its risk reaches.
    passed = np.searchsorted(score.risk_cut(rising), score.risk, side="right")

    def analyse(sample: Sample) -> list[Block]:
        prior = np.zeros((2, len(rising) + 1))
        prior[:, [0, -1]] = CELL_PRIOR
        cells = sample.resampler.cells(sample.grouping, passed, len(rising) + 1)
        cells = sample.with_prior(cells, prior, passed)
        passing = np.cumsum(cells[:, :, ::-1], axis=2)[:, :, ::-1]  # at least so many thresholds
        rows = passing[:, :, 0].sum(axis=1)
        undefined, no_interval = reason(rows[:, 0] == 0, "no rows"), why_no_interval(sample)

        def at_threshold(risk: float) -> Block:
            def net_benefit(flagged: Array) -> Array:
                return divide(flagged[:, 1] - flagged[:, 0] * risk / (1 - risk), rows)

            draws = net_benefit(passing[:, :, np.searchsorted(rising, risk) + 1])
            if sample.needs_stretching:
                draws[:, 1:] = sample.stretched(draws[:, 1:])
            estimates = from_draws(sample, draws, undefined, no_interval)
            act_all = net_benefit(passing[:, :, 0])[:, 0]
            return block(sample, "", estimates, threshold=risk, act_all=act_all, act_none=0.0)

        return [at_threshold(risk) for risk in risks]

    table = study.tabulate(analyse, [grouping], each=len(rising))
    table = table.rename(columns={"estimate": "net_benefit"})
    first = [
        "feature",
        "level",
        "threshold",
        "net_benefit",
        "lower",
        "upper",
        "act_all",
        "act_none",
    ]
    return table[[*first, *table.columns.drop([*first, "metric"])]]


def _checked_risks(thresholds: Sequence[float]) -> Array:
    risks = np.asarray(pd.to_numeric(np.ravel(thresholds), errors="coerce"), float)
    if not (0 < len(risks) <= MAX_THRESHOLDS and ((risks >= 0) & (risks < 1)).all()):
        raise ValueError(
            f"A decision curve needs 1 to {MAX_THRESHOLDS:,} thresholds, each a risk between 0 "
            "and 1, and less than 1."
        )
    return risks


def winning_runs(curve: pd.DataFrame, column: str) -> list[Run]:
    """The runs of one level's thresholds at which `column` beats acting on all and on none."""
    wins = curve[column] > curve["act_all"].clip(lower=0) + TIED
    runs = curve["threshold"][wins].groupby((~wins).cumsum()[wins])
    return [(run.min(), run.max()) for _, run in runs]


def beats_nobody(curve: pd.DataFrame) -> bool:
    """Whether, at any threshold, the model does better than acting on nobody."""
    return bool((curve["net_benefit"] > TIED).any())


def round_risks(*span: float) -> list[float]:
    """The `ROUND_RISKS` within `span`; with its ends too, if they are fewer than three."""
    inside = [risk for risk in ROUND_RISKS if min(span) <= risk <= max(span)]
    return inside if len(inside) >= 3 else sorted({*inside, *span})


def benefit_cells(curve: pd.DataFrame) -> pd.Series:
    """Each net benefit with its interval, as text."""
    return numbers.cells(
        curve.assign(estimate=curve["net_benefit"], metric="net_benefit", decimals=3)
    )


def net_benefits(curves: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Models' decision curves as one table: a row for each level and risk, a column a policy."""
    first = next(iter(curves.values()))
    columns = [
        first["level"].rename("Group"),
        first["threshold"].map(lambda risk: f"{100 * risk:g}%").rename("Threshold probability"),
        *(benefit_cells(curve).rename(f"Act on {name}") for name, curve in curves.items()),
        first["act_all"]
        .map(lambda benefit: f"{benefit:z.3f}".replace("-", "−"))
        .rename("Act on all"),
        pd.Series("0", first.index, name="Act on none"),
    ]
    return pd.concat(columns, axis=1)
