"""The usual fairness criteria, each a contrast between levels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.analyses.comparisons import compare_groups
from auditor.analyses.study import Study
from auditor.data.grouping import Grouping
from auditor.metrics import FPR, Precision, SelectionRate, Sensitivity

FOUR_FIFTHS = 0.8
MIN_BENCHMARK_ROWS = 30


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
        "The share flagged over that of the most-selected level. Where being flagged is the "
        "favourable outcome, a ratio below 0.8 fails the four-fifths rule.",
    ),
}


def evaluate_fairness(study: Study, feature: Grouping, reference: int) -> pd.DataFrame:
    rates = [SelectionRate(), Sensitivity(), FPR(), Precision()]
    table = compare_groups(study, rates, feature, reference, "difference")
    selection, tpr, fpr, precision = (
        table[table["metric"] == rate.name].reset_index(drop=True) for rate in rates
    )
    impact = compare_groups(study, rates[:1], feature, _most_selected(study, feature), "ratio")
    parts = selection, tpr, _larger_gap(tpr, fpr), precision, impact
    named = pd.concat(part.assign(metric=name) for name, part in zip(CRITERIA, parts, strict=True))
    order = named["level"].map({level: i for i, level in enumerate(feature.levels)})
    return named.iloc[np.argsort(order.to_numpy(), kind="stable")].reset_index(drop=True)


def _most_selected(study: Study, feature: Grouping) -> int:
    """A handful of rows, or the blanks, would make a poor benchmark for everyone else."""
    rates = np.nan_to_num(study.sample(feature).observed.draws(SelectionRate())[:, 0], nan=-1)
    eligible = (feature.sizes >= MIN_BENCHMARK_ROWS) & ~feature.is_blank
    return int(np.argmax(np.where(eligible, rates, -1) if eligible.any() else rates))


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
