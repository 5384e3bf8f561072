"""Screening: the evidence on some measures, in every level and every intersection of two features.

Only summaries are kept, so memory follows the levels, and not the rows or the resamples.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from cachetools import LRUCache

from auditor.arrays import Array, divide, in_threads
from auditor.constants import (
    MAX_CELLS,
    MAX_FEATURE_STRATA,
    MAX_PAIR_STRATA,
    MAX_PAIRED_FEATURES,
    MIN_PEOPLE,
    SCORE_QUANTILES,
)
from auditor.core.cache import cached, fingerprint
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import combined
from auditor.core.data.people import at, quantile_places
from auditor.core.data.score import Score
from auditor.core.data_quality import (
    duplication_factor,
    flag_of_known_outcomes,
    has_verification_bias,
)
from auditor.core.design import Cutoff
from auditor.core.inference.intervals import Contrast, Evidence
from auditor.core.inference.summaries import Summariser, Tally
from auditor.core.question import Need, unmet
from auditor.core.study import Study
from auditor.evaluation.fairness import favoured_rows
from auditor.metrics import AUROC, FNR, FPR, AuditorMetric, ObservedOverExpected, base
from auditor.metrics.confusion import Rate
from auditor.progress import map_with_progress
from auditor.text import CROSS, group_name

FEATURES_PER_STEP = 16  # between two reports of progress
# The parts of a measure: among low scores, high scores or cases alone, or within clusters.
LOW, HIGH, CASES, WITHIN_CLUSTERS = "low", "high", "cases", "within_clusters"
BOTH_CLASSES = ("n_pos", "n_neg")  # the counts behind a measure that needs cases and non-cases


@dataclass(frozen=True, eq=False)
class ScreenedFeature:
    """What verdicts need to know of a feature or an intersection. Arrays go by level."""

    name: str
    levels: Array
    parents: dict[str, Array]  # for an intersection, each cell's level in each of its features
    counts: dict[str, Array]  # n, n_pos and n_neg
    masses: dict[str, Array]  # the same, weighted
    is_declared: bool  # by the analyst, who then expects to hear of every level
    is_group: Array  # and not the level into which thin cells were merged
    can_be_benchmark: Array
    references: Array | None  # a mask, if the analyst chose any
    is_context: bool
    within: Array | None  # where protected groups are crossed with context: the context's level
    cases: Array  # observed and expected cases × levels × low and high scores; 0 unless of risks
    thresholds: Array  # the mean, so signed that higher flags fewer; NaN unless they go by this

    @cached_property
    def names(self) -> Array:
        """Each level's name as a group, such as "site = D"."""
        return np.array([group_name(self.name, level) for level in self.levels], object)


@dataclass(frozen=True, eq=False)
class Measurement:
    """The evidence on one measure in the levels of one feature, and on its `parts`."""

    evidence: Evidence
    part: str = ""  # LOW, HIGH, CASES or WITHIN_CLUSTERS, for one of another's `parts`
    parts: tuple["Measurement", ...] = ()
    _compared: LRUCache[object, Contrast] = field(default_factory=lambda: LRUCache(4), init=False)

    def compare(
        self, tail: float, against: Array | bool = True, within: Array | None = None
    ) -> Contrast:
        """Each level against the other levels in the mask `against` that share its `within`.

        The result is kept, since several kinds of gap ask for the same one.
        """
        evidence, against = self.evidence, np.full(len(self.evidence.freedom), against)
        if (key := fingerprint((tail, against, within))) not in self._compared:
            self._compared[key] = evidence.against(evidence.others(against, within), tail)
        return self._compared[key]

    def compare_pooled(self, tail: float, first: Array, second: Array) -> Contrast:
        """The levels of one mask taken together, against those of another."""
        return self.evidence.pooled(first).against(self.evidence.pooled(second), tail)

    def without(self, levels: Array) -> "Measurement":
        """With `levels` neither measured, nor among those that others are compared with."""
        value, weight = self.evidence.value.copy(), self.evidence.weight * ~levels[:, None]
        value[levels] = np.nan
        trials = self.evidence.trials * ~levels[:, None]
        evidence = self.evidence._replace(value=value, weight=weight, trials=trials)
        return Measurement(evidence, self.part, tuple(part.without(levels) for part in self.parts))


class Proportion(NamedTuple):
    """A measure that is a proportion of counted rows, and so needs no resampling."""

    tally: Tally
    risks: Array | None = None  # if given, the proportion is divided by their mean
    parts: tuple[tuple[str, Tally], ...] = ()  # the same among some of the rows, by their name


Measure = Proportion | AuditorMetric


def measures_of(study: Study) -> dict[str, Measure]:
    """The measures that findings rest on, as far as the rows allow."""
    cohort, score, cutoff = study.cohort, study.score, study.design.score.threshold
    measures = _decision_measures(study)
    if cutoff.feature is not None:  # to tell whether the levels' own thresholds make a gap
        thresholds = np.asarray(study.thresholds_of(study.design.score), float)
        median = Cutoff(value=float(cohort.people.middle(thresholds)[0]))
        common = study.but(scores=(study.design.score.unvalidated_copy(threshold=median),))
        for name, measure in _decision_measures(common).items():
            measures[at_common_threshold(name)] = measure
    if cohort.n_known:
        measures["prevalence"] = Proportion(Tally(cohort.known, cohort.truth))
        if score.is_decision and flag_of_known_outcomes(study) is None:
            measures["youden"] = AUROC()
        if not score.is_decision and score.extent[0] < score.extent[1]:
            measures |= {"outcomes_at_same_score": _outcomes_at_same_score(study), "auroc": AUROC()}
    return measures


def at_common_threshold(name: str) -> str:
    """The name of a measure as it would be if everybody had the median threshold."""
    return f"{name}_at_common_threshold"


def _decision_measures(study: Study) -> dict[str, Measure]:
    cohort, decides = study.cohort, study.model.flagged is not None
    measures: dict[str, Measure] = {}
    if not unmet(study, [Need.FAVOUR]):
        everybody = np.ones(len(cohort), bool)
        measures["impact_ratio"] = Proportion(Tally(everybody, favoured_rows(study, not decides)))
    # Errors that cannot be counted are left unsettled, unless selection is there to judge instead.
    if cohort.n_known and decides and (flag_of_known_outcomes(study) is None or not measures):
        measures |= {rate.name: measure_of(study, rate) for rate in (FNR(), FPR())}
    return measures


def unscored_measures(study: Study) -> Iterator[tuple[Study, dict[str, Measure]]]:
    """If rows were left out for having no score: the study that has them, and their share."""
    if study.with_unscored:
        whole, is_unscored = study.with_unscored
        of_all = Tally(np.ones(len(is_unscored), bool), is_unscored)
        parts = ((CASES, Tally(whole.cohort.truth, is_unscored)),) if whole.cohort.n_known else ()
        yield whole, {"unscored_rate": Proportion(of_all, parts=parts)}


def measure_of(study: Study, metric: AuditorMetric) -> Measure:
    """`metric` as a `Proportion` if it is one, and otherwise as it is."""
    cohort = study.cohort
    if isinstance(metric, ObservedOverExpected) and not base.is_custom(metric):
        return Proportion(Tally(cohort.known, cohort.truth), study.score.risk)
    if not isinstance(metric, Rate) or base.is_custom(metric) or not base.needs_threshold(metric):
        return metric
    return Proportion(Tally.of_rate(cohort, metric, study.flagged))


def _outcomes_at_same_score(study: Study) -> Proportion:
    cohort, score = study.cohort, study.score
    whole, low, high = (at_same_score(cohort, score, part) for part in ("", LOW, HIGH))
    return Proportion(whole, parts=((LOW, low), (HIGH, high)) if low.among.any() else ())


def at_same_score(cohort: Cohort, score: Score, part: str = "") -> Tally:
    """The share of cases, stratified by score: over all scores, or the LOW or the HIGH alone."""
    among = cohort.known
    if part:
        among = among & (_is_high(cohort, score) == (part == HIGH))
    return Tally(among, cohort.truth, score_bins(cohort, score))


@cached
def score_bins(cohort: Cohort, score: Score) -> Array:
    """Each row's bin, cut at the quantiles of the cases' scores and at those of the non-cases'.

    Bins are thus fine where either class is dense, and leave little difference in risk inside.
    A score with few values has a bin for each.
    """
    ranked = cohort.ranked(score, cohort.overall)
    edges = [
        _quantiles(cohort, score, rows, SCORE_QUANTILES)
        for rows in (ranked.rows[ranked.truth], ranked.rows[~ranked.truth])
        if len(rows)
    ]
    has_few = np.count_nonzero(ranked.ends_tie) <= 2 * SCORE_QUANTILES
    cuts = score.values[ranked.rows[ranked.ends_tie]] if has_few else np.concatenate(edges)
    return score.binned(score.values, np.unique(cuts)).astype(np.int16)


@cached
def middle_score(cohort: Cohort, score: Score) -> float:
    """The lowest score of the higher half of the cases, on the scale of `values`."""
    ranked = cohort.ranked(score, cohort.overall)
    cases = ranked.rows[ranked.truth]
    return float(_quantiles(cohort, score, cases, 2)[1]) if len(cases) else -np.inf


def _quantiles(cohort: Cohort, score: Score, rows: Array, parts: int) -> Array:
    """The scores that cut `rows`, which are in order of score, into parts of equal weight."""
    places = quantile_places(at(cohort.people.mass, rows), len(rows), parts)
    return np.asarray(score.values[rows[places]])


@cached
def _is_high(cohort: Cohort, score: Score) -> Array:
    return (score.values >= middle_score(cohort, score)).astype(np.int32)


Screened = tuple[ScreenedFeature, dict[str, Measurement]]


def screen(study: Study, measures: Mapping[str, Measure], depth: int) -> list[Screened]:
    """Each feature and, at a `depth` of 2, each pair of features, with its evidence by measure."""
    if depth not in (1, 2):
        raise ValueError(f"depth is {depth!r}. Give 1 for levels, or 2 for intersections too.")
    # Verdicts need pseudo-rows and free class totals, whatever intervals are made from.
    study = study.unstratified
    study = study.but(inference=replace(study.design.inference, method="auto"))
    features, copies = list(study.features.values()), duplication_factor(study)
    cohort, score, cluster = study.cohort, study.score, study.design.inference.cluster
    if has_draws := any(map(_needs_draws, measures.values())):
        study.check_size(features)

    def summarised(parents: tuple[Grouping, ...]) -> tuple[Grouping, dict[str, Measurement]]:
        grouping = _intersection(cohort, *parents) if len(parents) > 1 else parents[0]
        summariser = Summariser(cohort, score, grouping, cluster, copies)
        most_strata = MAX_PAIR_STRATA if len(parents) > 1 else MAX_FEATURE_STRATA
        is_biased, measurements = has_verification_bias(study, grouping), {}
        for name, measure in measures.items():
            measurements[name] = _measured(study, summariser, measure, most_strata)
            if is_biased.any() and _needs_both_sides(study, measure):
                measurements[name] = measurements[name].without(is_biased)
        return grouping, measurements

    def screened(batch: list[tuple[Grouping, ...]]) -> list[Screened]:
        # Resampling starts threads of its own, so only features without it run in parallel.
        summaries = (
            map_with_progress(summarised, batch) if has_draws else in_threads(summarised, batch)
        )
        return [
            (_described(study, grouping, parents), measurements)
            for parents, (grouping, measurements) in zip(batch, summaries, strict=True)
            if len(grouping)
        ]

    to_screen = [*combinations(features, 1), *(_pairs(study) if depth == 2 else ())]
    starts = range(0, len(to_screen), FEATURES_PER_STEP)
    batches = [to_screen[start : start + FEATURES_PER_STEP] for start in starts]
    return list(chain(*map_with_progress(screened, batches)))


def _needs_both_sides(study: Study, measure: Measure) -> bool:
    """Whether a measure is biased in a level whose outcomes lie mostly on one side of the cut.

    Where every level has outcomes on the same side alone, their ranking can still be compared.
    """
    if isinstance(measure, Proportion):
        return measure.tally.is_of_one_class
    return base.needs_outcome(measure) and flag_of_known_outcomes(study) is None


def _needs_draws(measure: Measure) -> bool:
    """Proportions and AUROC have a variance in closed form. All else is resampled."""
    return not isinstance(measure, Proportion) and (
        base.is_custom(measure) or not isinstance(measure, AUROC)
    )


def _measured(
    study: Study, summariser: Summariser, measure: Measure, most_strata: int
) -> Measurement:
    if not isinstance(measure, Proportion):
        if _needs_draws(measure):
            return Measurement(summariser.of_draws(measure, study.samples(summariser.grouping)))
        return Measurement(summariser.of_ranks())

    def counted(tally: Tally) -> Evidence:
        return summariser.of_counts(tally, measure.risks)._replace(keeps_own_mix=tally.n_strata > 1)

    parts = [Measurement(counted(tally), name) for name, tally in measure.parts]
    if measure.risks is None and (inside := summariser.within_clusters(measure.tally, most_strata)):
        parts.append(Measurement(inside, WITHIN_CLUSTERS))
    return Measurement(counted(measure.tally), parts=tuple(parts))


def _pairs(study: Study) -> Iterable[tuple[Grouping, Grouping]]:
    """Each two plain features that have no column in common, and are not intersected already."""
    features, sources = study.features.values(), study.sources
    taken = [set(feature.parents) for feature in features]
    plain = [feature for feature in features if not feature.parents and len(feature) > 1]
    if len(plain) > MAX_PAIRED_FEATURES:
        raise ValueError(
            f"{len(plain):,} features have too many pairs to screen. Use at most "
            f"{MAX_PAIRED_FEATURES}, or a depth of 1 for levels alone."
        )
    return [
        (a, b)
        for a, b in combinations(plain, 2)
        if {a.name, b.name} not in taken and not sources[a.name] & sources[b.name]
    ]


@cached
def _intersection(cohort: Cohort, first: Grouping, second: Grouping) -> Grouping:
    """The cells of two features. If they are very many, those too thin to judge are merged."""
    cells = cohort.crossed(first.name + CROSS + second.name, [first, second])
    is_thin = cells.effective_sizes < MIN_PEOPLE
    return cells.pooling(is_thin) if len(cells) > MAX_CELLS and is_thin.any() else cells


def _described(study: Study, grouping: Grouping, parents: Sequence[Grouping]) -> ScreenedFeature:
    """`parents` are the declared feature itself, or the two that were crossed to screen them."""
    cohort, score, is_declared = study.cohort, study.score, len(parents) == 1
    cases = np.zeros((2, len(grouping), 2))
    if score.is_probability and not score.is_decision and cohort.n_known:
        known, is_high = cohort.with_outcomes(grouping), _is_high(cohort, score)
        cases = np.array([known.tally(is_high, 2, values) for values in (cohort.truth, score.risk)])
    is_context, within = study.is_context(grouping), None
    contexts = [levels for name, levels in grouping.parents.items() if name in study.context]
    if contexts and not is_context:
        within = combined([pd.factorize(levels)[0] for levels in contexts])[0]
    is_group = np.isin(grouping.parents.get(parents[0].name, grouping.levels), parents[0].levels)
    return ScreenedFeature(
        name=grouping.name,
        levels=np.array(grouping.levels, object),
        parents=grouping.parents,
        counts=cohort.counts(grouping),
        masses=cohort.masses(grouping),
        is_declared=is_declared,
        is_group=is_group,
        can_be_benchmark=grouping.can_be_benchmark & is_group,
        references=study.reference_levels(grouping) if is_declared else None,
        is_context=is_context,
        within=within,
        cases=cases,
        thresholds=_mean_thresholds(study, grouping),
    )


def _mean_thresholds(study: Study, grouping: Grouping) -> Array:
    name = study.design.score.threshold.feature
    by = None if name is None else study.grouping(name, "include")
    if by is None or not {grouping.name, *grouping.parents} & {by.name, *by.parents}:
        return np.full(len(grouping), np.nan)
    cuts = study.score.sign * np.asarray(study.thresholds_of(study.design.score), float)
    return divide(grouping.tally(np.zeros(1, int), 1, cuts)[:, 0], grouping.masses)
