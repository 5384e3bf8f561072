"""The usual fairness criteria, each a contrast between levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditor.core.question import MetricInfo, Need, Question
from auditor.core.study import Study, by_level
from auditor.evaluation.comparisons import GroupComparison, with_reference_counts
from auditor.evaluation.impact import IMPACT_RATIO, favoured_rows, impact
from auditor.metrics import FPR, AuditorMetric, Precision, SelectionRate, Sensitivity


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
    """Each of the `CRITERIA`, for every level of `feature` against the `reference` level."""

    needs = (Need.OUTCOME, Need.THRESHOLD)

    feature: str
    reference: object

    def answer(self, study: Study) -> pd.DataFrame:
        grouping = study.grouping(self.feature)
        selection, tpr, precision = self._gaps(study, [SelectionRate(), Sensitivity(), Precision()])
        ratios = _ratios_with_rates(impact(study, grouping, favoured_rows(study), with_smd=False))
        ratios = with_reference_counts(ratios, study, grouping)
        parts = selection, tpr, self._equalised_odds(study), precision, ratios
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

    def _gaps(self, study: Study, rates: Sequence[AuditorMetric]) -> list[pd.DataFrame]:
        """For each rate, a table of its differences from the reference level."""
        table = GroupComparison(rates, "difference", self.feature, self.reference).answer(study)
        return [table[table["metric"] == rate.name].reset_index(drop=True) for rate in rates]

    def _equalised_odds(self, study: Study) -> pd.DataFrame:
        """Each gap's interval has the square root of the confidence (Šidák), so that both hold."""
        config = study.design.inference
        joint = study.but(inference=replace(config, confidence_level=config.confidence_level**0.5))
        return _larger_gap(*self._gaps(joint, [Sensitivity(), FPR()]))


def _ratios_with_rates(table: pd.DataFrame) -> pd.DataFrame:
    """The impact ratios in `table`, each beside the two rates that it divides."""
    ratios = table[table["metric"] == "impact_ratio"]
    rates = table[table["metric"] == "favourable_rate"].set_index("level")["estimate"]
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
