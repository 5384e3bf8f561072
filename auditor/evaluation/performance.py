"""Each metric in each level."""

from dataclasses import dataclass

import pandas as pd

from auditor.core.data.score import Model
from auditor.core.inference.draws import Sample
from auditor.core.inference.estimates import estimate
from auditor.core.question import OfMetrics
from auditor.core.study import Block, Study, block
from auditor.core.thresholds.curve import curve_of
from auditor.metrics import AUROC


@dataclass(frozen=True)
class Performance(OfMetrics):
    """Each metric in each level, with its interval."""

    is_by_level = True

    def answer(self, study: Study) -> pd.DataFrame:
        def analyse(sample: Sample) -> list[Block]:
            return [block(sample, metric.name, estimate(sample, metric)) for metric in self.metrics]

        return study.tabulate(analyse)


def looks_reversed(study: Study) -> str:
    """A warning if non-cases outscore cases, grossly or by more than chance explains."""
    overall = Sample(study.resampler, Model(study.score), study.cohort.overall).observed
    if not overall.draws(AUROC())[0, 0] < 0.5:  # far quicker than the curve
        return ""
    reversal = curve_of(study.cohort, study.score, study.cohort.overall, 0).reversal
    return f"Score '{study.design.score.column}' {reversal}" if reversal else ""
