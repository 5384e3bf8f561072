"""The one way from a question to its answer: checked, cached, copied and stamped."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import pandas as pd

from auditor.analyses.calibration import SUMMARY, ReliabilityBins, ReliabilityCurves
from auditor.analyses.performance import Performance
from auditor.analyses.question import Need, Question, scorers_for, unmet
from auditor.analyses.study import SliceFeature, Study
from auditor.audit.case_mix import ADDED_COLUMNS, with_case_mix
from auditor.audit.cautions import cautions, coverage
from auditor.cache import cached
from auditor.conclusions import summary
from auditor.conclusions.judging import Judgement
from auditor.data.cohort import reported_name
from auditor.design import Cutoff, Design, Feature
from auditor.inference.custom import steady_metrics
from auditor.metrics import AuditorMetric
from auditor.metrics.base import is_custom
from auditor.present import findings as words
from auditor.present.findings import Setting
from auditor.present.headline import headline
from auditor.results import Calibration, Findings, Result
from auditor.thresholds.policy import as_data
from auditor.version import __version__

REMEDIES = {
    Need.THRESHOLD: "A score has no threshold: pass threshold=, give one to add_score, or choose "
    "metrics that need none, such as AUROC.",
    Need.OUTCOME: "There is no outcome: call add_outcome first.",
    Need.USE: "Give flag_means: 'help' (such as extra care), 'opportunity' (a job, an approval) or "
    "'penalty' (a refusal, an investigation).",
    Need.RIVAL: "Map a second one.",
    Need.GROUPS: "Add a feature first.",
    Need.PERIODS: "Call add_period first.",
}
FINDING_COLUMNS = [
    "rank", "group", "feature", "level", "kind", "status", "metric", "level_estimate", "reference",
    "reference_estimate", "estimate", "lower", "upper", "people", "sentence",
    "n", "n_pos", "why", "gravity", "advice", "scores",
    "within_estimate", "within_lower", "within_upper",
]  # fmt: skip


class UnmetNeed(ValueError):
    def __init__(self, need: Need) -> None:
        super().__init__(f"This needs {need.value}. {REMEDIES.get(need, '')}".strip())
        self.need = need


class Conclusion(NamedTuple):
    """The findings, and what a file for sharing needs to word them again without judging again."""

    findings: Findings
    judged: pd.DataFrame  # less the cells of intersections that no finding or status rests on
    setting: Setting
    is_rival_uncut: bool


class Answers:
    """`record` is added to each result's metadata.

    A custom metric may read anything, so its answers are kept only if it is among the `steady`.
    """

    def __init__(
        self, study: Study, record: dict[str, Any], steady: tuple[AuditorMetric, ...] = ()
    ) -> None:
        self._study, self._record, self._steady = study, record, steady

    def table(self, question: Question) -> pd.DataFrame:
        wants = question.wants(self._study) - {Need.RISKS}  # a score explains that itself
        if Need.RIVAL not in question.needs:  # so a rival is judged on whatever it has
            wants -= {Need.RIVAL}
        if need := unmet(self._study, wants):
            raise UnmetNeed(need)
        study = _narrowed(self._study, question)
        custom = filter(is_custom, question.measured)
        if all(any(metric is one for one in self._steady) for metric in custom):
            return _kept_answer(study, question).copy()
        return question.answer(study)

    def stamped_table(self, question: Question) -> pd.DataFrame:
        table = self.table(question)
        table.attrs.update(self._metadata(question))
        return table

    def result(self, question: Question) -> Result:
        features = self._study.design.every_feature.values()
        labels = {reported_name(one.column): one.label for one in features if one.label}
        info = question.describe()
        if "selection_rate" in info and info["selection_rate"].direction == "none":
            better = {"opportunity": "higher", "penalty": "lower"}.get(
                self._study.design.flag_means or ""
            )
            info["selection_rate"] = info["selection_rate"]._replace(direction=better or "none")
        return Result(self.table(question), info, labels, self._metadata(question))

    def findings(self, question: Judgement, adjust_for: tuple[str, ...] = ()) -> Findings:
        return self.stamped(self.conclusion(question, adjust_for).findings, question, adjust_for)

    def conclusion(self, question: Judgement, adjust_for: tuple[str, ...]) -> Conclusion:
        """The cache's own, which must not be changed."""
        return _concluded(self._study, question, adjust_for)

    def stamped(
        self, found: Findings, question: Judgement, adjust_for: tuple[str, ...]
    ) -> Findings:
        record = {"adjust_for": list(adjust_for)} if adjust_for else {}
        return replace(deepcopy(found), metadata=self._metadata(question) | record)

    def calibration(self, bins: int, strategy: str) -> Calibration:
        binned = self.table(ReliabilityBins(bins, strategy))
        return Calibration(
            self.result(Performance(SUMMARY)), binned, self.table(ReliabilityCurves())
        )

    def _metadata(self, question: Question) -> dict[str, Any]:
        study = _narrowed(self._study, question)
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
            | self._record
        )


@cached
def _kept_answer(study: Study, question: Question) -> pd.DataFrame:
    with steady_metrics():
        return question.answer(study)


@cached
def _concluded(study: Study, question: Judgement, adjust_for: tuple[str, ...]) -> Conclusion:
    ask = Answers(study, {}).table
    judged, use = ask(question), study.design.flag_means
    setting = Setting.of(study, coverage(study))
    table = words.worded(summary.shortlist(judged), setting, words.advice)
    columns = FINDING_COLUMNS
    if adjust_for:
        table, columns = with_case_mix(table, adjust_for, ask), [*columns, *ADDED_COLUMNS]
    scorecard = summary.scorecard(
        judged, [one.name for one in study.features.values()], study.context, use
    )
    status = summary.overall_status(scorecard, judged, use)
    is_rival_uncut = question.with_rival and bool(unmet(study, [Need.THRESHOLD, Need.RIVAL]))
    found = Findings(
        status,
        headline(table, judged, status, setting, is_rival_uncut),
        scorecard,
        table[columns],
        words.with_largest_gaps(summary.standings(judged, use), judged, use),
        list(cautions(study)),
        {},
    )
    is_kept = judged["is_declared"] | judged["feature"].isin(table["feature"])
    is_kept[summary.counted_rows(judged, use).index] = True
    return Conclusion(found, judged[is_kept], setting, is_rival_uncut)


def _narrowed(study: Study, question: Question) -> Study:
    """Without the scores, thresholds and periods that the question does not need, so that changing
    one of those finds its answer cached."""
    design, needs = study.design.narrowed(Design), question.wants(study)
    design = design.replacing(features=tuple(_with_sources(study.design)))
    scores = scorers_for(design, needs)
    if Need.THRESHOLD not in needs:
        scores = [score.replacing(threshold=Cutoff()) for score in scores]
    if Need.PERIODS not in needs:
        design = design.replacing(period=None)
    design = design.replacing(scores=tuple(scores), audited_score=None, new_score=None)
    unpooled = Study(study.cohort.unpooled, design)
    if question.is_by_level and unpooled.features == study.features:
        return unpooled
    return Study(study.cohort, design)


def _with_sources(design: Design) -> Iterator[Feature]:
    """A design has no slices, but a feature made from one must know its columns."""
    slices = {one.name: one.columns for one in getattr(design, "slices", ())}
    for feature in design.features:
        sources = slices.get(feature.column)
        yield (
            SliceFeature.exactly(**dict(feature) | {"sources": tuple(sources)})
            if sources
            else feature
        )
