"""Each metric in each level, and its contrasts between two levels or between two models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from auditor.core.data.grouping import Grouping
from auditor.core.inference.draws import Sample
from auditor.core.inference.estimates import CONTRASTS, MetricDraws, compare, estimate
from auditor.core.question import MetricInfo, MetricsQuestion, Need, described
from auditor.core.study import Block, Study, block
from auditor.core.thresholds.policy import as_data
from auditor.metrics import AuditorMetric
from auditor.text import listed


@dataclass(frozen=True)
class Performance(MetricsQuestion):
    """Each metric in each level, with its interval."""

    is_by_level = True

    features: Sequence[str | None] | None = None

    def answer(self, study: Study) -> pd.DataFrame:
        def analyse(sample: Sample) -> list[Block]:
            return [block(sample, metric.name, estimate(sample, metric)) for metric in self.metrics]

        return study.tabulate(analyse, study.groupings_of(self.features))


@dataclass(frozen=True)
class _Comparison(MetricsQuestion):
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
            sides = (MetricDraws.of(sample, metric) for metric in self.metrics)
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

    needs = (Need.TWO_SCORES,)
    is_by_level = True

    def answer(self, study: Study) -> pd.DataFrame:
        assert study.design.challenger
        model, reference = study.model.paired_with(study.model_of(study.design.challenger))

        def analyse(sample: Sample) -> list[Block]:
            audited, rival = replace(sample, model=model), replace(sample, model=reference)
            return [
                _contrast(
                    audited,
                    metric,
                    MetricDraws.of(audited, metric),
                    MetricDraws.of(rival, metric),
                    self.contrast,
                )
                for metric in self.metrics
            ]

        return study.tabulate(analyse).assign(reference=study.design.challenger.column)

    def metadata(self, study: Study) -> dict[str, Any]:
        rival = study.design.challenger
        assert rival
        return {"reference": rival.column, "reference_threshold": as_data(rival.threshold.policy)}


def with_reference_counts(table: pd.DataFrame, study: Study, grouping: Grouping) -> pd.DataFrame:
    """Add `reference_n` and the like, since a gap rests on the people on both of its sides."""
    counts = pd.DataFrame(study.cohort.counts(grouping), list(grouping.levels))
    of_reference = counts.reindex(table["reference"]).add_prefix("reference_")
    return table.assign(**of_reference.set_axis(table.index))


def _contrast(
    sample: Sample, metric: AuditorMetric, side: MetricDraws, reference: MetricDraws, contrast: str
) -> Block:
    return block(
        sample,
        metric.name,
        compare(sample, metric, side, reference, contrast, "the reference"),
        level_estimate=side.draws[:, 0],
        reference_estimate=reference.draws[:, 0],
    )


def judge_model_changes(rows: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """Add `loss` and `verdict` to the rows of a labelled comparison of two models.

    One of many intervals will miss by chance, so a "loss" or a "gain" must hold after a Bonferroni
    correction for their number. A loss that only the uncorrected interval shows is a "hint".
    """
    rows = rows[
        rows["direction"].isin(["higher", "lower"]) & rows["lower"].notna() & ~rows["too_few"]
    ]
    tail, sign = (1 - confidence) / 2, np.where(rows["direction"] == "higher", 1, -1)
    loss = sign * (rows["no_difference"] - rows["estimate"])
    above, below = rows["upper"] - rows["estimate"], rows["estimate"] - rows["lower"]
    to_gain, to_loss = above.where(sign > 0, below), below.where(sign > 0, above)
    widening = ndtri(tail / max(len(rows), 1)) / ndtri(tail)
    verdicts = {
        "loss": loss > to_gain * widening,
        "gain": -loss > to_loss * widening,
        "hint": loss > to_gain,
    }
    return rows.assign(loss=loss, verdict=np.select(list(verdicts.values()), list(verdicts), ""))
