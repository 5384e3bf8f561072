"""Each metric in each level."""

from dataclasses import dataclass

import pandas as pd

from auditor.core.data.score import Model
from auditor.core.inference.draws import Sample
from auditor.core.inference.estimates import estimate
from auditor.core.question import OfMetrics
from auditor.core.study import Study, block
from auditor.core.thresholds.curve import curve_of
from auditor.metrics import AUROC


@dataclass(frozen=True)
class Performance(OfMetrics):
    is_by_level = True

    def answer(self, study: Study) -> pd.DataFrame:
        return study.tabulate(
            lambda sample: [block(sample, one.name, estimate(sample, one)) for one in self.metrics]
        )


def looks_reversed(study: Study) -> str:
    """Words of warning if non-cases outscore cases, grossly or by more than chance explains."""
    overall = Sample(study.resampler, Model(study.score), study.cohort.overall).observed
    if not overall.draws(AUROC())[0, 0] < 0.5:  # far quicker than the curve
        return ""
    doubt = curve_of(study.cohort, study.score, study.cohort.overall, 0).reversal
    return doubt and f"Score '{study.design.score.column}' {doubt}"
