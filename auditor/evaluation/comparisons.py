"""Contrasts between two levels of a feature, or between two models on the same rows."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from auditor.core.data.grouping import Grouping
from auditor.core.inference.draws import Sample
from auditor.core.inference.estimates import CONTRASTS, Side, compare
from auditor.core.question import MetricInfo, Need, OfMetrics, described
from auditor.core.study import Block, Study, block
from auditor.core.thresholds.policy import as_data
from auditor.metrics import AuditorMetric
from auditor.text import listed


@dataclass(frozen=True)
class _Comparison(OfMetrics):
    contrast: str

    def __post_init__(self) -> None:
        if self.contrast not in CONTRASTS:
            raise ValueError(f"contrast is {self.contrast!r}. Choose from {listed(CONTRASTS)}.")

    def describe(self) -> dict[str, MetricInfo]:
        return described(self.metrics, self.contrast)


@dataclass(frozen=True)
class GroupComparison(_Comparison):
    """Every other level of `feature` against the `reference` level."""

    feature: str
    reference: object

    def answer(self, study: Study) -> pd.DataFrame:
        grouping = study.grouping(self.feature)
        reference = grouping.find(self.reference)
        name = grouping.levels[reference]

        def analyse(sample: Sample) -> list[Block]:
            sides = (Side.of(sample, metric) for metric in self.metrics)
            place = sample.grouping.find(name)
            return [
                _contrast(sample, metric, side, side.at(place), self.contrast)
                for metric, side in zip(self.metrics, sides, strict=True)
            ]

        table = study.tabulate(analyse, [grouping], always=reference).assign(reference=name)
        others = table[table["level"] != name].reset_index(drop=True)
        return with_reference_counts(others, study, grouping)

    def metadata(self, study: Study) -> dict[str, Any]:
        grouping = study.grouping(self.feature)
        return {"reference": grouping.levels[grouping.find(self.reference)]}


@dataclass(frozen=True)
class ScoreComparison(_Comparison):
    """The audited score against the other. A paired bootstrap, so that shared noise cancels."""

    needs = (Need.RIVAL,)
    is_by_level = True

    def answer(self, study: Study) -> pd.DataFrame:
        assert study.design.rival
        model, reference = study.model.paired_with(study.model_of(study.design.rival))

        def analyse(sample: Sample) -> list[Block]:
            audited, rival = replace(sample, model=model), replace(sample, model=reference)
            return [
                _contrast(
                    audited, metric, Side.of(audited, metric), Side.of(rival, metric), self.contrast
                )
                for metric in self.metrics
            ]

        return study.tabulate(analyse).assign(reference=study.design.rival.column)

    def metadata(self, study: Study) -> dict[str, Any]:
        rival = study.design.rival
        assert rival
        return {"reference": rival.column, "reference_threshold": as_data(rival.threshold.policy)}


def with_reference_counts(table: pd.DataFrame, study: Study, grouping: Grouping) -> pd.DataFrame:
    """Add `reference_n` and the like, since a gap rests on the people on both of its sides."""
    counts = pd.DataFrame(study.cohort.counts(grouping), list(grouping.levels))
    of_reference = counts.reindex(table["reference"]).add_prefix("reference_")
    return table.assign(**of_reference.set_axis(table.index))


def _contrast(
    sample: Sample, metric: AuditorMetric, side: Side, reference: Side, contrast: str
) -> Block:
    return block(
        sample,
        metric.name,
        compare(sample, metric, side, reference, contrast, "the reference"),
        level_estimate=side.draws[:, 0],
        reference_estimate=reference.draws[:, 0],
    )
