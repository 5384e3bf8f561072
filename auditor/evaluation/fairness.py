"""The usual fairness criteria, each a contrast between levels."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditor.core.question import MetricInfo, Need, Question
from auditor.core.study import Study, by_level
from auditor.evaluation.comparisons import GroupComparison, with_reference_counts
from auditor.evaluation.impact import IMPACT_RATIO, favoured_rows, impact
from auditor.metrics import FPR, Precision, SelectionRate, Sensitivity


class Criterion(NamedTuple):
    label: str
    meaning: str


CRITERIA = {
    "demographic_parity": Criterion("Demographic parity", "The gap in the share flagged."),
    "equal_opportunity": Criterion("Equal opportunity", "The gap in sensitivity."),
    "equalised_odds": Criterion(
        "Equalised odds", "The larger of the gaps in sensitivity and in false positive rate."
    ),
    "predictive_parity": Criterion("Predictive parity", "The gap in precision."),
    "impact_ratio": Criterion(
        "Impact ratio",
        "A level's rate of the favourable decision over that of the benchmark: the level with the "
        "highest rate, or the feature's reference. Being flagged counts as favourable unless it is "
        "a penalty.",
    ),
}


@dataclass(frozen=True)
class Fairness(Question):
    needs = (Need.OUTCOME, Need.THRESHOLD)

    feature: str
    reference: object

    def answer(self, study: Study) -> pd.DataFrame:
        rates, grouping = (
            [SelectionRate(), Sensitivity(), Precision()],
            study.grouping(self.feature),
        )
        table = GroupComparison(rates, "difference", self.feature, self.reference).answer(study)
        selection, tpr, precision = (
            table[table["metric"] == rate.name].reset_index(drop=True) for rate in rates
        )
        ratios = impact(study, grouping, favoured_rows(study), with_smd=False)
        ratios = _with_rates(ratios[ratios["metric"] == "impact_ratio"], ratios)
        ratios = with_reference_counts(ratios, study, grouping)
        odds = _larger_gap(*self._jointly(study))
        parts = selection, tpr, odds, precision, ratios
        named = (part.assign(metric=name) for name, part in zip(CRITERIA, parts, strict=True))
        return by_level(pd.concat(named), grouping)

    def describe(self) -> dict[str, MetricInfo]:
        both = ("n_pos", "n_neg")
        counts = {"demographic_parity": ("n",), "equal_opportunity": ("n_pos",)}
        return {
            name: MetricInfo(criterion.label, no_difference=0, rests_on=counts.get(name, both))
            for name, criterion in CRITERIA.items()
        } | {"impact_ratio": IMPACT_RATIO}

    def metadata(self, study: Study) -> dict[str, Any]:
        return GroupComparison((), "difference", self.feature, self.reference).metadata(study)

    def _jointly(self, study: Study) -> list[pd.DataFrame]:
        """The gaps in both error rates, with intervals that hold together as often as one does."""
        config, rates = study.design.inference, [Sensitivity(), FPR()]
        joint = study.but(inference=replace(config, confidence_level=config.confidence_level**0.5))
        table = GroupComparison(rates, "difference", self.feature, self.reference).answer(joint)
        return [table[table["metric"] == rate.name].reset_index(drop=True) for rate in rates]


def _with_rates(ratios: pd.DataFrame, impact: pd.DataFrame) -> pd.DataFrame:
    rates = impact[impact["metric"] == "favourable_rate"].set_index("level")["estimate"]
    return ratios.assign(
        level_estimate=ratios["level"].map(rates), reference_estimate=ratios["reference"].map(rates)
    )


def _larger_gap(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The larger absolute gap, between the least and the most that the two intervals allow."""
    least = [np.maximum(gap["lower"], -gap["upper"]).clip(0) for gap in (first, second)]
    most = [np.maximum(gap["upper"], -gap["lower"]) for gap in (first, second)]
    first_leads = (first["estimate"].abs() >= second["estimate"].abs()) | first["estimate"].isna()
    larger = first.where(first_leads, second, axis=0)
    return larger.assign(
        estimate=larger["estimate"].abs(),
        lower=np.maximum(*least),
        upper=np.maximum(*most),
        note=first["note"].where(first["note"] != "", second["note"]),
    )
