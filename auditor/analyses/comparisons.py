"""Contrasts between two levels of a feature, or between two models on the same rows."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from auditor.analyses.study import Block, Study, block
from auditor.data.grouping import Grouping
from auditor.inference.draws import Sample
from auditor.inference.estimates import CONTRASTS, Side, compare
from auditor.inference.model import Model
from auditor.metrics import AuditorMetric
from auditor.text import listed


def compare_groups(
    study: Study, metrics: Sequence[AuditorMetric], feature: Grouping, reference: int, contrast: str
) -> pd.DataFrame:
    """Every other level against the `reference` level."""

    def analyse(sample: Sample) -> list[Block]:
        sides = (Side.of(sample, metric) for metric in metrics)
        return [
            _contrast(sample, metric, side, side.at(reference), contrast)
            for metric, side in zip(metrics, sides, strict=True)
        ]

    name = feature.levels[reference]
    table = study.tabulate(analyse, [feature]).assign(reference=name)
    return table[table["level"] != name].reset_index(drop=True)


def compare_scores(
    study: Study, metrics: Sequence[AuditorMetric], reference: Model, contrast: str
) -> pd.DataFrame:
    """Both models see the same weights, so what they share cancels."""
    model, reference = study.model.paired_with(reference)

    def analyse(sample: Sample) -> list[Block]:
        rival = replace(sample, model=reference)
        return [
            _contrast(sample, metric, Side.of(sample, metric), Side.of(rival, metric), contrast)
            for metric in metrics
        ]

    return replace(study, model=model).tabulate(analyse).assign(reference=reference.score.spec.name)


def _contrast(
    sample: Sample, metric: AuditorMetric, side: Side, reference: Side, contrast: str
) -> Block:
    if contrast not in CONTRASTS:
        raise ValueError(f"contrast is {contrast!r}. Choose from {listed(CONTRASTS)}.")
    return block(
        sample,
        metric.name,
        compare(sample, metric, side, reference, contrast, "the reference"),
        level_estimate=side.draws[:, 0],
        reference_estimate=reference.draws[:, 0],
    )
