"""The one way from a question to its answer: checked, cached, copied and stamped."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from auditor.core.cache import cached
from auditor.core.data.cohort import reported_name
from auditor.core.design import Cutoff, Design, Feature
from auditor.core.inference.custom_metrics import deterministic_metrics
from auditor.core.question import Need, Question, UnmetNeed, scorers_for, unmet
from auditor.core.study import SliceFeature, Study
from auditor.core.thresholds.policy import as_data
from auditor.core.words import Words
from auditor.evaluation.calibration import SUMMARY, ReliabilityBins, ReliabilityCurves
from auditor.evaluation.performance import Performance
from auditor.evaluation.result import Calibration, Result
from auditor.metrics import AuditorMetric
from auditor.metrics.base import is_custom
from auditor.version import __version__


@dataclass(eq=False)
class Answers:
    """Answers questions about a study. `record` is added to each result's metadata.

    A custom metric may read anything, so its answers are cached only if it is among `cacheable`.
    """

    study: Study
    record: dict[str, Any] = field(default_factory=dict)
    cacheable: tuple[AuditorMetric, ...] = ()

    def table(self, question: Question) -> pd.DataFrame:
        wants = question.all_needs(self.study) - {Need.RISKS}  # a score explains that itself
        if Need.TWO_SCORES not in question.needs:  # so a rival is judged on whatever it has
            wants -= {Need.TWO_SCORES}
        if need := unmet(self.study, wants):
            raise UnmetNeed(need)
        study = _narrowed(self.study, question)
        custom = filter(is_custom, question.measured)
        if all(any(metric is known for known in self.cacheable) for metric in custom):
            return _cached_answer(study, question).copy()
        return question.answer(study)

    def stamped_table(self, question: Question) -> pd.DataFrame:
        table = self.table(question)
        table.attrs.update(self.metadata(question))
        return table

    def result(self, question: Question) -> Result:
        return self.wrapped(self.table(question), question)

    def wrapped(self, table: pd.DataFrame, question: Question) -> Result:
        features = self.study.design.every_feature.values()
        labels = {
            reported_name(feature.column): feature.label for feature in features if feature.label
        }
        info = question.describe()
        if "selection_rate" in info and info["selection_rate"].direction == "none":
            better = {"opportunity": "higher", "penalty": "lower"}.get(
                self.study.design.flag_means or ""
            )
            info["selection_rate"] = info["selection_rate"]._replace(direction=better or "none")
        words = self.study.design.words
        return Result(table, info, labels, self.metadata(question), _words=words)

    def calibration(
        self,
        bins: int,
        strategy: str,
        metrics: Sequence[AuditorMetric] = SUMMARY,
        features: Sequence[str | None] | None = None,
    ) -> Calibration:
        binned = self.table(ReliabilityBins(bins, strategy, features))
        summary = self.result(Performance(metrics, features))
        return Calibration(summary, binned, self.table(ReliabilityCurves(features)))

    def metadata(self, question: Question) -> dict[str, Any]:
        study = _narrowed(self.study, question)
        design, people = study.design, study.cohort.people
        return deepcopy(
            {
                "score": design.score.column,
                "score_label": design.score.label or design.score.column,
                "flag_means": design.flag_means,
                "outcome": design.outcome and design.outcome.column,
                "threshold": as_data(design.score.threshold.policy),
                "n_bootstraps": design.resamples,
                "inference": asdict(design.inference),
                "cohort": None,
                "n_rows": len(study.cohort),
                "count": design.count,
                "weight": design.weight,
                "n_people": people.total,
                "n_effective": people.effective,
                "rows_without_outcome": people.count(~study.cohort.known),
                "notes": [note for feature in study.features.values() for note in feature.notes],
                "version": __version__,
            }
            | question.metadata(study)
            | self.record
        )


@cached
def _cached_answer(study: Study, question: Question) -> pd.DataFrame:
    with deterministic_metrics():
        return question.answer(study)


def _narrowed(study: Study, question: Question) -> Study:
    """Without the words, and the scores, thresholds and periods that the question does not need.

    Changing one of those then finds its answer cached.
    """
    design, needs = study.design.as_base(Design), question.all_needs(study)
    design = design.unvalidated_copy(features=tuple(_with_sources(study.design)), words=Words())
    scores = scorers_for(design, needs)
    if Need.THRESHOLD not in needs:
        scores = [score.unvalidated_copy(threshold=Cutoff()) for score in scores]
    if Need.PERIODS not in needs:
        design = design.unvalidated_copy(period=None)
    design = design.unvalidated_copy(
        scores=tuple(scores), audited_score=None, new_score=None, accepted=()
    )
    unpooled = Study(study.cohort.unpooled, design)
    if question.is_by_level and unpooled.features == study.features:
        return unpooled
    return Study(study.cohort, design)


def _with_sources(design: Design) -> Iterator[Feature]:
    """A design has no slices, but a feature made from one must know its columns."""
    slices = {part.name: part.columns for part in getattr(design, "slices", ())}
    for feature in design.features:
        sources = slices.get(feature.column)
        yield (
            SliceFeature.unvalidated(**dict(feature) | {"sources": tuple(sources)})
            if sources
            else feature
        )
