"""The gap behind one finding, so that it can be measured again for another model or in strata."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from auditor.arrays import Array
from auditor.constants import MAX_FEATURE_STRATA
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import combined
from auditor.core.data.score import Model, Scale, Score
from auditor.core.data_quality import duplication_factor
from auditor.core.inference.intervals import Contrast, Evidence, Interval
from auditor.core.inference.summaries import Summariser, Tally
from auditor.core.question import Need, Question, threshold_if_any
from auditor.core.study import Study
from auditor.evaluation.fairness import favoured_rows
from auditor.findings.kinds import OF_DECISIONS, OF_SCORES
from auditor.findings.screening import at_same_score
from auditor.metrics import FNR, FPR

RATIOS = ("impact_ratio", "outcomes_at_same_score")  # the measures whose gap is a ratio
RANKINGS = ("auroc", "youden")  # of a score, and of a decision
ERROR_RATES = {rate.name: rate for rate in (FNR(), FPR())}
OF_FLAGS = ("impact_ratio", *ERROR_RATES)  # the measures that a threshold moves


class Gap(NamedTuple):
    """What a finding compares. Names are as results show them."""

    feature: str
    level: str
    parents: tuple[str, ...]  # of an intersection
    against: tuple[str, ...]  # levels; none for the rest
    metric: str
    is_within_clusters: bool
    scores: str = ""  # LOW or HIGH, if it is among those alone

    def size(self, contrast: Contrast) -> Interval:
        """A ratio or a difference, as the finding has it."""
        return contrast.group.divided_by(contrast.other) if self.metric in RATIOS else contrast.gap


def gap_of(row: Mapping[Any, Any]) -> Gap | None:
    """What a row of a judgement compares, if that is a group with other people."""
    if row["kind"] not in (*OF_DECISIONS, *OF_SCORES):
        return None
    names = row["feature"], row["level"], row["parents"]
    return Gap(*names, row["pool"], row["metric"], bool(row["is_within_clusters"]), row["scores"])


class GapQuestion(Question):
    """A question that follows up a finding, and so goes by the threshold if there is one."""

    def all_needs(self, study: Study) -> set[Need]:
        return threshold_if_any(study)


class GapSides(NamedTuple):
    """The two sides of a gap, as masks over the levels of a grouping."""

    grouping: Grouping
    in_group: Array
    in_comparator: Array

    @classmethod
    def of(cls, study: Study, gap: Gap) -> "GapSides":
        features = {feature.name: feature for feature in study.features.values()}
        grouping = features.get(gap.feature) or _intersection(
            study.cohort, gap.feature, [features[name] for name in gap.parents]
        )
        levels = np.array(grouping.levels, object)
        in_group = levels == gap.level
        in_comparator = ~in_group & (np.isin(levels, gap.against) if gap.against else True)
        if not study.is_context(grouping):  # a protected group is compared inside its context
            for name, parent_levels in grouping.parents.items():
                if name in study.context:
                    in_comparator &= np.isin(parent_levels, parent_levels[in_group])
        return cls(grouping, in_group, in_comparator)

    @property
    def row_sides(self) -> Array:
        """Each row's side: 0 in the group, 1 in its comparator, and 2 in neither."""
        by_level = np.select([self.in_group, self.in_comparator], [0, 1], 2)
        return np.append(by_level, 2)[self.grouping.codes]

    def merged(self, cohort: Cohort) -> "GapSides":
        """As just two levels, so that many strata cost little memory."""
        in_group = np.array([True, False])
        grouping = cohort.divided(self.grouping.name, ("group", "comparator"), self.row_sides)
        return GapSides(grouping, in_group, ~in_group)

    def evidence(
        self, study: Study, gap: Gap, model: Model, strata: Array | None = None
    ) -> Evidence:
        """Each level's evidence on the gap's measure, as screening would have it for `model`."""
        cluster = study.design.inference.cluster
        score = model.score
        if gap.metric == "youden" and model.flagged is not None:
            score = Score(Scale(column="flagged"), model.flagged.astype(np.float32))
        summariser = Summariser(
            study.cohort, score, self.grouping, cluster, duplication_factor(study)
        )
        if gap.metric in RANKINGS:
            ranks = summariser.of_ranks()
            return ranks if gap.metric == "auroc" else as_youden(ranks)
        tally = stratified(tally_of(study, gap, model), strata)
        is_of_scores = gap.metric == "outcomes_at_same_score"
        inside = gap.is_within_clusters and summariser.within_clusters(tally, MAX_FEATURE_STRATA)
        return inside or summariser.of_counts(tally)._replace(keeps_own_mix=is_of_scores)

    def pooled(self, evidence: Evidence) -> tuple[Evidence, Evidence]:
        """The group's evidence, and its comparator's."""
        return evidence.pooled(self.in_group), evidence.pooled(self.in_comparator)


@cached
def _intersection(cohort: Cohort, name: str, parents: list[Grouping]) -> Grouping:
    return cohort.crossed(name, parents)


def as_youden(ranks: Evidence) -> Evidence:
    """A decision's sensitivity less its false positive rate is twice its AUROC, less 1."""
    return ranks._replace(bounds=(-1.0, 1.0))


def model_in_force(study: Study) -> Model:
    return replace(study.model, flagged=flags_in_force(study))


def flags_in_force(study: Study) -> Array:
    """The flags as findings take them: with no threshold, the median decides."""
    favoured = favoured_rows(study, above_median=study.model.flagged is None)
    return np.asarray(favoured != (study.design.flag_means == "penalty"))


def clusters_of(study: Study, gap: Gap) -> Array | None:
    """Each row's cluster, if the gap is measured within clusters."""
    name = study.design.inference.cluster
    return study.cohort.clusters(name) if gap.is_within_clusters and name is not None else None


def tally_of(study: Study, gap: Gap, model: Model) -> Tally:
    """The proportion that a gap is in, under `model`. The measure must not be one of `RANKINGS`."""
    cohort, flagged, metric = study.cohort, model.flagged, gap.metric
    if metric == "outcomes_at_same_score":
        return at_same_score(cohort, model.score, gap.scores)
    if metric in ERROR_RATES:
        return Tally.of_rate(cohort, ERROR_RATES[metric], flagged)
    is_hit = np.asarray(flagged == counts_flags(study, metric))
    return Tally(denominator_rows(cohort, metric), is_hit)


def counts_flags(study: Study, metric: str) -> bool:
    """Whether a measure in `OF_FLAGS` counts the flagged, and not the unflagged."""
    return metric == "fpr" or (metric == "impact_ratio" and study.design.flag_means != "penalty")


def denominator_rows(cohort: Cohort, metric: str) -> Array:
    """The rows that a measure in `OF_FLAGS` is a share of."""
    by_metric = {"fnr": cohort.truth, "fpr": cohort.known & ~cohort.truth}
    return by_metric.get(metric, np.ones(len(cohort), bool))


def stratified(tally: Tally, strata: Array | None) -> Tally:
    """The same proportion, compared inside `strata` as well as inside its own."""
    if strata is None:
        return tally
    finer = Tally(tally.among, tally.hits, combined([strata, tally.strata])[0])
    finer.is_of_one_class = tally.is_of_one_class
    return finer
