"""Each metric in each level."""

import math
import warnings
from collections.abc import Sequence

import pandas as pd

from auditor.analyses.study import Study, block
from auditor.inference.estimates import estimate
from auditor.metrics import AUROC, AuditorMetric
from auditor.metrics.ranking import RankingMetric
from auditor.text import AuditWarning


def evaluate_metrics(study: Study, metrics: Sequence[AuditorMetric]) -> pd.DataFrame:
    if any(isinstance(one, RankingMetric) for one in metrics) and (doubt := looks_reversed(study)):
        warnings.warn(doubt, AuditWarning, stacklevel=3)
    return study.tabulate(
        lambda sample: [block(sample, metric.name, estimate(sample, metric)) for metric in metrics]
    )


def looks_reversed(study: Study) -> str:
    """Words of warning if non-cases outscore cases, grossly or by more than chance explains."""
    overall = study.sample(study.resampler.cohort.overall).observed
    auroc = overall.draws(AUROC())[0, 0]
    negatives, positives = overall.classes[0]
    noise = math.sqrt((negatives + positives + 1) / (12 * max(negatives * positives, 1)))
    if not auroc < 0.5 - min(2 * noise, 0.2):
        return ""
    return (
        f"Score '{study.model.score.spec.name}' looks reversed: its AUROC is {auroc:.2f}, below "
        "0.5. Check which outcome is positive, and whether a lower score means positive."
    )
