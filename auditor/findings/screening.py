"""The evidence on some measures, in every level and every intersection of two features.

Only summaries are kept, so memory follows the levels, and not the rows or the resamples.
"""

from collections.abc import Iterable, Iterator, Sequence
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
from auditor.core.artefacts import copies_of, known_side, one_sided
from auditor.core.cache import cached, fingerprint
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.people import at, quantile_places
from auditor.core.data.score import Score
from auditor.core.design import Cutoff
from auditor.core.inference.evidence import Contrast, Evidence
from auditor.core.inference.summaries import Summariser, Tally
from auditor.core.question import Need, unmet
from auditor.core.study import Study
from auditor.evaluation.impact import favoured_rows
from auditor.metrics import AUROC, FNR, FPR, AuditorMetric, ObservedOverExpected, base
from auditor.metrics.confusion import Rate
from auditor.progress import stepwise
from auditor.text import CROSS, named

AT_A_TIME = 16  # subjects, between two reports of progress
LOW, HIGH, CASES, WITHIN_CLUSTERS = "low", "high", "cases", "within_clusters"
COMMON = "under one threshold: "  # before a measure's name


@dataclass(frozen=True, eq=False)
class Subject:
    """What judgement needs to know of a feature or an intersection. Arrays go by level."""

    name: str
    levels: Array
    parents: dict[str, Array]
    counts: dict[str, Array]  # n, n_pos and n_neg
    masses: dict[str, Array]  # the same, weighted
    is_declared: bool  # by the analyst, who then expects to hear of every level
    is_group: Array  # and not a pool of thin cells
    can_be_benchmark: Array
    references: Array | None
    is_context: bool
    within: Array | None  # where protected groups are crossed with context: the context's level
    cases: Array  # those seen and those that any risks predict, by level, among low and high scores
    thresholds: Array  # the mean, so signed that higher flags fewer; NaN unless they go by this

    @cached_property
    def names(self) -> Array:
        return np.array([named(self.name, level) for level in self.levels], object)


@dataclass(frozen=True, eq=False)
class Screen:
    """One measure's evidence in one subject."""

    evidence: Evidence
    part: str = ""  # LOW, HIGH, CASES or WITHIN_CLUSTERS, for one of another's `parts`
    parts: tuple["Screen", ...] = ()
    _compared: LRUCache[object, Contrast] = field(default_factory=lambda: LRUCache(4), init=False)

    def compare(
        self, tail: float, pool: Array | bool = True, within: Array | None = None
    ) -> Contrast:
        """Each level against the others of `pool`. Several kinds of gap ask for the same."""
        evidence, pool = self.evidence, np.full(len(self.evidence.freedom), pool)
        if (key := fingerprint((tail, pool, within))) not in self._compared:
            self._compared[key] = evidence.against(evidence.others(pool, within), tail)
        return self._compared[key]

    def without(self, levels: Array) -> "Screen":
        """They are neither measured, nor among those that others are held against."""
        value, weight = self.evidence.value.copy(), self.evidence.weight * ~levels[:, None]
        value[levels] = np.nan
        trials = self.evidence.trials * ~levels[:, None]
        evidence = self.evidence._replace(value=value, weight=weight, trials=trials)
        return Screen(evidence, self.part, tuple(part.without(levels) for part in self.parts))

    def compare_pools(self, tail: float, first: Array, second: Array) -> Contrast:
        return self.evidence.pooled(first).against(self.evidence.pooled(second), tail)


class Screened(NamedTuple):
    subject: Subject
    screens: list[Screen]  # one for each measure


class Share(NamedTuple):
    """A measure that is counted."""

    tally: Tally
    risks: Array | None = None
    parts: tuple[tuple[str, Tally], ...] = ()  # the same among some of the rows, by their name


Measure = Share | AuditorMetric


def measures_of(study: Study) -> dict[str, Measure]:
    """Those that findings rest on, as far as the rows allow."""
    cohort, score, cutoff = study.cohort, study.score, study.design.score.threshold
    measures = _of_decisions(study)
    if cutoff.feature is not None:  # to tell whether the levels' own thresholds make a gap
        usual = cohort.people.middle(np.asarray(study.thresholds_of(study.design.score), float))[0]
        scorer = study.design.score.replacing(threshold=Cutoff(value=float(usual)))
        common = _of_decisions(study.but(scores=(scorer,)))
        measures |= {COMMON + name: measure for name, measure in common.items()}
    if cohort.n_known:
        measures["prevalence"] = Share(Tally(cohort.known, cohort.truth))
        if score.is_decision and known_side(study) is None:
            measures["youden"] = AUROC()
        if not score.is_decision and score.extent[0] < score.extent[1]:
            measures |= {"outcomes_at_same_score": outcomes_at_same_score(study), "auroc": AUROC()}
    return measures


def _of_decisions(study: Study) -> dict[str, Measure]:
    cohort, decides, measures = study.cohort, study.model.flagged is not None, dict[str, Measure]()
    if not unmet(study, [Need.FAVOUR]):
        everybody = np.ones(len(cohort), bool)
        measures["impact_ratio"] = Share(Tally(everybody, favoured_rows(study, not decides)))
    # Errors that cannot be counted are left open, unless selection is there to judge instead.
    if cohort.n_known and decides and (known_side(study) is None or not measures):
        measures |= {rate.name: measure_of(study, rate) for rate in (FNR(), FPR())}
    return measures


def unscored_measures(study: Study) -> Iterator[tuple[Study, dict[str, Measure]]]:
    """The rows before those with no score were left out, if any were."""
    if found := study.with_unscored:
        whole, lacks = found
        of_cases = ((CASES, Tally(whole.cohort.truth, lacks)),) if whole.cohort.n_known else ()
        yield (
            whole,
            {"unscored_rate": Share(Tally(np.ones(len(lacks), bool), lacks), parts=of_cases)},
        )


def measure_of(study: Study, metric: AuditorMetric) -> Measure:
    cohort = study.cohort
    if isinstance(metric, ObservedOverExpected) and not base.is_custom(metric):
        return Share(Tally(cohort.known, cohort.truth), study.score.risk)
    if not isinstance(metric, Rate) or base.is_custom(metric) or not base.needs_threshold(metric):
        return metric
    return Share(Tally.of_rate(cohort, metric, study.flagged))


def outcomes_at_same_score(study: Study) -> Share:
    cohort, score = study.cohort, study.score
    whole, low, high = (at_same_score(cohort, score, part) for part in ("", LOW, HIGH))
    return Share(whole, parts=((LOW, low), (HIGH, high)) if low.among.any() else ())


def at_same_score(cohort: Cohort, score: Score, part: str = "") -> Tally:
    among = cohort.known
    if part:
        among = among & (_is_high(cohort, score) == (part == HIGH))
    return Tally(among, cohort.truth, score_bins(cohort, score))


def screen(study: Study, measures: Sequence[Measure], depth: int) -> list[Screened]:
    if depth not in (1, 2):
        raise ValueError(f"depth is {depth!r}. Give 1 for levels, or 2 for intersections too.")
    # Verdicts need pseudo-rows and free class totals, whatever intervals are made from.
    study = study.unstratified
    study = study.but(inference=replace(study.design.inference, method="auto"))
    features, copies = list(study.features.values()), copies_of(study)
    cohort, score, cluster = study.cohort, study.score, study.design.inference.cluster
    if has_draws := any(_needs_draws(measure) for measure in measures):
        study.check_size(features)

    def summarised(parts: tuple[Grouping, ...]) -> tuple[Grouping, list[Screen]]:
        grouping = _crossed(cohort, *parts) if len(parts) > 1 else parts[0]
        summariser = Summariser(cohort, score, grouping, cluster, copies)
        most = MAX_PAIR_STRATA if len(parts) > 1 else MAX_FEATURE_STRATA
        screens = [_screen(study, summariser, measure, most) for measure in measures]
        if (is_biased := one_sided(study, grouping)).any():
            screens = [
                one.without(is_biased) if _needs_both_sides(study, measure) else one
                for one, measure in zip(screens, measures, strict=True)
            ]
        return grouping, screens

    def screened(some: list[tuple[Grouping, ...]]) -> list[Screened]:
        # Draws take to the threads by themselves.
        found = stepwise(summarised, some) if has_draws else in_threads(summarised, some)
        return [
            Screened(_subject(study, grouping, parts), screens)
            for parts, (grouping, screens) in zip(some, found, strict=True)
            if len(grouping)
        ]

    subjects = [*combinations(features, 1), *(_pairs(study) if depth == 2 else ())]
    steps = [subjects[at : at + AT_A_TIME] for at in range(0, len(subjects), AT_A_TIME)]
    return list(chain(*stepwise(screened, steps)))


def _needs_both_sides(study: Study, measure: Measure) -> bool:
    """Where every level has outcomes on the same side alone, their ranking can be compared."""
    if isinstance(measure, Share):
        return measure.tally.is_of_one_class
    return base.needs_outcome(measure) and known_side(study) is None


def _needs_draws(measure: Measure) -> bool:
    return not isinstance(measure, Share) and (
        base.is_custom(measure) or not isinstance(measure, AUROC)
    )


def _screen(study: Study, summariser: Summariser, measure: Measure, most: int) -> Screen:
    if not isinstance(measure, Share):
        if _needs_draws(measure):
            return Screen(summariser.of_draws(measure, study.samples(summariser.grouping)))
        return Screen(summariser.of_ranks())
    tally, risks, some = measure

    def counted(tally: Tally) -> Evidence:
        return summariser.of_counts(tally, risks)._replace(keeps_own_mix=tally.n_strata > 1)

    parts = [Screen(counted(part), name) for name, part in some]
    if risks is None and (inside := summariser.within_clusters(tally, most)):
        parts.append(Screen(inside, WITHIN_CLUSTERS))
    return Screen(counted(tally), parts=tuple(parts))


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
def _crossed(cohort: Cohort, first: Grouping, second: Grouping) -> Grouping:
    cells = cohort.crossed(first.name + CROSS + second.name, [first, second])
    thin = cells.effective_sizes < MIN_PEOPLE
    return cells.pooling(thin) if len(cells) > MAX_CELLS and thin.any() else cells


def _thresholds(study: Study, grouping: Grouping) -> Array:
    by, score = study.design.score.threshold.feature, study.score
    cut = None if by is None else study.grouping(by, "include")
    if cut is None or not {grouping.name, *grouping.parents} & {cut.name, *cut.parents}:
        return np.full(len(grouping), np.nan)
    cuts = score.sign * np.asarray(study.thresholds_of(study.design.score), float)
    return divide(grouping.tally(np.zeros(1, int), 1, cuts)[:, 0], grouping.masses)


def _subject(study: Study, grouping: Grouping, parts: Sequence[Grouping]) -> Subject:
    cohort, score = study.cohort, study.score
    cases = np.zeros((2, len(grouping), 2))
    if score.is_probability and not score.is_decision and cohort.n_known:
        known, is_high = cohort.with_outcomes(grouping), _is_high(cohort, score)
        cases = np.array([known.tally(is_high, 2, one) for one in (cohort.truth, score.risk)])
    context = [of for name, of in grouping.parents.items() if name in study.context]
    is_context = study.is_context(grouping)
    is_cell = np.isin(grouping.parents.get(parts[0].name, grouping.levels), parts[0].levels)
    return Subject(
        name=grouping.name,
        levels=np.array(grouping.levels, object),
        parents=grouping.parents,
        counts=cohort.counts(grouping),
        masses=cohort.masses(grouping),
        is_declared=len(parts) == 1,
        is_group=is_cell,
        can_be_benchmark=grouping.can_be_benchmark & is_cell,
        references=study.reference_levels(grouping) if len(parts) == 1 else None,
        is_context=is_context,
        within=pd.MultiIndex.from_arrays(context).factorize()[0]
        if context and not is_context
        else None,
        cases=cases,
        thresholds=_thresholds(study, grouping),
    )


@cached
def score_bins(cohort: Cohort, score: Score) -> Array:
    """Fine where either class is dense, so that little difference in risk is left inside a bin."""
    ranked = cohort.ranked(score, cohort.overall)
    values = score.values[ranked.rows]
    edges = [
        score.values[own[quantile_places(at(cohort.people.mass, own), len(own), SCORE_QUANTILES)]]
        for own in (ranked.rows[ranked.truth], ranked.rows[~ranked.truth])
        if len(own)
    ]
    few = values[ranked.ends_tie]
    cuts = few if len(few) <= 2 * SCORE_QUANTILES else np.concatenate(edges)
    return np.searchsorted(np.unique(cuts), score.values, side="right").astype(np.int16)


@cached
def _is_high(cohort: Cohort, score: Score) -> Array:
    return (score.values >= middle_score(cohort, score)).astype(np.int32)


@cached
def middle_score(cohort: Cohort, score: Score) -> float:
    """The lowest score of the higher half of the cases, on the scale of `values`."""
    ranked = cohort.ranked(score, cohort.overall)
    cases = ranked.rows[ranked.truth]
    if not len(cases):
        return -np.inf
    return float(
        score.values[cases[quantile_places(at(cohort.people.mass, cases), len(cases), 2)[1]]]
    )


BOTH_CLASSES = ("n_pos", "n_neg")
