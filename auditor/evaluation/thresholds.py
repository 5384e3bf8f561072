"""What choosing a threshold takes: score histograms, ROC points, confusion matrices, tuning."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.arrays import divide
from auditor.constants import MIN_TUNING_EVENTS
from auditor.core.question import Need, Question
from auditor.core.study import Study
from auditor.core.thresholds.curve import curve_of, rates_of
from auditor.core.thresholds.tuning import Rule, Tuner


@dataclass(frozen=True)
class ScoreDistribution(Question):
    """Counts by level, outcome and bin. All levels share the bins."""

    feature: str | None = None
    levels: Sequence[object] | None = None
    bins: int = 30
    as_risk: bool = False
    with_means: bool = False  # of each level's scores in each outcome

    def answer(self, study: Study) -> pd.DataFrame:
        grouping, bins = study.grouping(self.feature, "include"), self.bins
        levels = grouping.find_all(self.levels)
        values = study.score.risk if self.as_risk else study.score.bounded
        edges = np.histogram_bin_edges(values.astype(float, copy=False), bins)
        binned = study.score.binned(values, edges[1:-1])
        cohort = study.cohort
        outcomes = ["negative", "positive"]
        if cohort.n_known < len(cohort):
            outcomes.append("unknown")
        cells = np.where(cohort.known, cohort.truth, 2) * bins + binned
        shape = len(grouping), len(outcomes), bins
        counts = grouping.count(cells, len(outcomes) * bins).reshape(shape)[levels]
        mass = grouping.tally(cells, len(outcomes) * bins).reshape(shape)[levels]
        level, outcome, position = np.indices(counts.shape).reshape(3, -1)
        table = pd.DataFrame(
            {
                "feature": grouping.name,
                "level": np.array(grouping.levels, object)[levels][level],
                "outcome": np.array(outcomes)[outcome],
                "bin_lower": edges[position],
                "bin_upper": edges[position + 1],
                "count": counts.ravel().astype(int),
                "share": divide(mass, mass.sum(axis=2, keepdims=True)).ravel(),
            }
        )
        if self.with_means:
            sums = grouping.tally(cells // bins, len(outcomes), values.astype(float))[levels]
            table["mean"] = divide(sums, mass.sum(axis=2))[level, outcome]
        return table


@dataclass(frozen=True)
class OperatingPoints(Question):
    """The ROC and precision-recall points of each level: all of them, or about `most`."""

    needs = (Need.OUTCOME,)

    feature: str | None = None
    levels: Sequence[object] | None = None
    most: int | None = None
    with_areas: bool = False  # under each level's whole curves, which thinning would change

    def answer(self, study: Study) -> pd.DataFrame:
        grouping, tables = study.grouping(self.feature, "include"), []
        for level in dict.fromkeys(grouping.find_all(self.levels)):
            curve = curve_of(study.cohort, study.score, grouping, level)
            points = curve.table(study.score, curve.thinned(self.most or len(curve)))
            areas = curve.areas if self.with_areas else {}
            tables.append(points.assign(level=grouping.levels[level], **areas))
        return pd.concat(tables, ignore_index=True)


@dataclass(frozen=True)
class ConfusionMatrix(Question):
    """The four cells and their rates in each level, at the threshold in force."""

    needs = (Need.OUTCOME, Need.THRESHOLD)

    feature: str | None = None

    def answer(self, study: Study) -> pd.DataFrame:
        grouping = study.cohort.with_outcomes(study.grouping(self.feature, "include"))
        tn, fp, fn, tp = grouping.tally(study.cohort.truth * np.int8(2) + study.flagged, 4).T
        return rates_of(tp, fp, fn, tn).assign(level=grouping.levels)


@dataclass(frozen=True)
class Tuning(Question):
    """The threshold that `rule` would choose, for all rows or in each level of `feature`.

    A level with fewer than `min_events` of either class keeps `default`.
    """

    needs = (Need.OUTCOME,)

    rule: Rule
    feature: str | None = None
    default: float | None = None
    min_events: int | None = None

    def answer(self, study: Study) -> pd.DataFrame:
        usual = 0 if self.feature is None else MIN_TUNING_EVENTS
        least = usual if self.min_events is None else self.min_events
        tuner = Tuner(study.cohort, study.score, study.design.inference)
        return tuner.tune(self.rule, study.grouping(self.feature, "include"), self.default, least)
