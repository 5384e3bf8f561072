"""A finding's two sides, so that its gap can be measured again under other conditions."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from auditor.arrays import Array
from auditor.constants import MAX_FEATURE_STRATA
from auditor.core.artefacts import copies_of
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.score import Model, Scale, Score
from auditor.core.inference.evidence import Contrast, Evidence, Span
from auditor.core.inference.summaries import Summariser, Tally
from auditor.core.question import Need, Question, threshold_if_any
from auditor.core.study import Study
from auditor.evaluation.impact import favoured_rows
from auditor.findings.kinds import OF_DECISIONS, OF_SCORES
from auditor.findings.screening import at_same_score
from auditor.metrics import FNR, FPR

RATIOS = ("impact_ratio", "outcomes_at_same_score")
RANKINGS = ("auroc", "youden")  # of a score, and of a decision
ERRORS = {rate.name: rate for rate in (FNR(), FPR())}
OF_FLAGS = ("impact_ratio", *ERRORS)  # the measures that a threshold moves


class Gap(NamedTuple):
    """What a finding compares. Names are as results show them."""

    feature: str
    level: str
    parents: tuple[str, ...]  # of an intersection
    against: tuple[str, ...]  # levels; none for the rest
    metric: str
    is_within_clusters: bool
    scores: str = ""  # LOW or HIGH, if it is among those alone

    def size(self, contrast: Contrast) -> Span:
        """On the finding's own scale."""
        return contrast.own.over(contrast.other) if self.metric in RATIOS else contrast.gap


class GapQuestion(Question):
    """One that follows up a finding, and so goes by the threshold if there is one."""

    def wants(self, study: Study) -> set[Need]:
        return threshold_if_any(study)


class Sides(NamedTuple):
    """Which levels of a grouping are the group, and which it is held against."""

    grouping: Grouping
    own: Array
    other: Array

    @classmethod
    def of(cls, study: Study, gap: Gap) -> "Sides":
        features = {one.name: one for one in study.features.values()}
        grouping = features.get(gap.feature) or _cells(
            study.cohort, gap.feature, [features[name] for name in gap.parents]
        )
        levels = np.array(grouping.levels, object)
        own = levels == gap.level
        other = ~own & (np.isin(levels, gap.against) if gap.against else True)
        for name, of in () if study.is_context(grouping) else grouping.parents.items():
            if name in study.context:
                other &= np.isin(of, of[own])
        return cls(grouping, own, other)

    @property
    def of_rows(self) -> Array:
        """0 in the group, 1 in those it is held against, and 2 elsewhere."""
        return np.append(np.select([self.own, self.other], [0, 1], 2), 2)[self.grouping.codes]

    def merged(self, cohort: Cohort) -> "Sides":
        """As two levels, which many strata cost little memory."""
        is_own = np.array([True, False])
        grouping = cohort.divided(self.grouping.name, ("own", "other"), self.of_rows)
        return Sides(grouping, is_own, ~is_own)

    def evidence(
        self, study: Study, gap: Gap, model: Model, strata: Array | None = None
    ) -> Evidence:
        """Each level's, on the gap's measure, as the findings would have it for `model`."""
        cluster = study.design.inference.cluster
        score = model.score
        if gap.metric == "youden" and model.flagged is not None:
            score = Score(Scale(column="flagged"), model.flagged.astype(np.float32))
        summariser = Summariser(study.cohort, score, self.grouping, cluster, copies_of(study))
        if gap.metric in RANKINGS:
            ranks = summariser.of_ranks()
            return ranks if gap.metric == "auroc" else as_youden(ranks)
        tally = within(tally_of(study, gap, model), strata)
        is_of_scores = gap.metric == "outcomes_at_same_score"
        inside = gap.is_within_clusters and summariser.within_clusters(tally, MAX_FEATURE_STRATA)
        return inside or summariser.of_counts(tally)._replace(keeps_own_mix=is_of_scores)


def as_youden(ranks: Evidence) -> Evidence:
    """A decision's sensitivity less its false positive rate is twice its AUROC, less 1."""
    return ranks._replace(bounds=(-1.0, 1.0))


def in_force(study: Study) -> Model:
    return replace(study.model, flagged=flags_in_force(study))


def flags_in_force(study: Study) -> Array:
    """As findings take them: with no threshold, the median decides."""
    favoured = favoured_rows(study, above_median=study.model.flagged is None)
    return np.asarray(favoured != (study.design.flag_means == "penalty"))


def settings_of(study: Study, gap: Gap) -> Array | None:
    """Each row's cluster, if the gap is measured inside clusters."""
    name = study.design.inference.cluster
    return study.cohort.clusters(name) if gap.is_within_clusters and name is not None else None


def tally_of(study: Study, gap: Gap, model: Model) -> Tally:
    cohort, flagged, metric = study.cohort, model.flagged, gap.metric
    if metric == "outcomes_at_same_score":
        return at_same_score(cohort, model.score, gap.scores)
    if metric in ERRORS:
        return Tally.of_rate(cohort, ERRORS[metric], flagged)
    return Tally(counted_in(cohort, metric), np.asarray(flagged == counts_flags(study, metric)))


def counts_flags(study: Study, metric: str) -> bool:
    """Whether a measure of flags is a share of the flagged, and not of the unflagged."""
    return metric == "fpr" or (metric == "impact_ratio" and study.design.flag_means != "penalty")


def counted_in(cohort: Cohort, metric: str) -> Array:
    """The rows that a measure of flags is a share of."""
    by_metric = {"fnr": cohort.truth, "fpr": cohort.known & ~cohort.truth}
    return by_metric.get(metric, np.ones(len(cohort), bool))


def within(tally: Tally, strata: Array | None) -> Tally:
    """The same share, compared inside `strata` as well as its own."""
    if strata is None:
        return tally
    finer = Tally(tally.among, tally.hits, crossed(strata, tally.strata))
    finer.is_of_one_class = tally.is_of_one_class
    return finer


def crossed(first: Array, second: Array) -> Array:
    """The combinations of two codes that occur, numbered from 0."""
    pairs = first.astype(np.int64) * (int(second.max()) + 1) + second
    return np.unique(pairs, return_inverse=True)[1]


@cached
def _cells(cohort: Cohort, name: str, parts: list[Grouping]) -> Grouping:
    return cohort.crossed(name, parts)


def gap_of(row: Mapping[Any, Any]) -> Gap | None:
    """What a row of a judgement compares, if that is a group with other people."""
    if row["kind"] not in (*OF_DECISIONS, *OF_SCORES):
        return None
    names = row["feature"], row["level"], row["parents"]
    return Gap(*names, row["pool"], row["metric"], bool(row["is_within_clusters"]), row["scores"])
