"""Slices worth a test: where, in the rows that are searched, each harm that matters is greatest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from auditor.arrays import Array
from auditor.constants import LEAST_MERIT, RANKING_ROUNDS, ROUNDS, SAME_SLICE
from auditor.core.design import FlagMeaning
from auditor.core.study import Study
from auditor.findings.judge import Judgement
from auditor.findings.kinds import CONCERNS, KINDS, OF_DECISIONS
from auditor.findings.screening import Proportion, at_same_score, measures_of
from auditor.findings.verdicts import Harm, ScreeningSettings
from auditor.progress import map_with_progress
from auditor.slices.beam_search import BeamSearch, Objective, Rule, RuleSpace, Subsample


class Candidate(NamedTuple):
    """A slice that the search proposes. `rows` and `peers` are masks of all rows."""

    rule: Rule
    merit: float
    rows: Array
    peers: Array  # among whom it is judged: as in findings, a protected group in its context
    kind: str
    is_protected: bool  # whether any of its conditions names a protected group

    @classmethod
    def of(cls, space: RuleSpace, rule: Rule, merit: float, kind: str) -> "Candidate":
        context = space.context(rule)
        is_protected = context != rule
        peers = space.rows(context if is_protected else frozenset())
        return cls(rule, merit, space.rows(rule), peers, kind, is_protected)

    def strength(self, objective: Objective, terms: Array, part: Subsample) -> float:
        """Its z against its peers, from the `terms` of a part's rows; 0 if its gap is not large."""
        inside, whole = (rows[part.rows] @ terms for rows in (self.rows, self.peers))
        z, is_large = objective.strength(inside, whole, part)
        return float(z * is_large)

    @property
    def is_intended(self) -> bool:
        """Between groups that are not protected, differing decisions are what a model is for."""
        return self.kind == "selected_less" and not self.is_protected

    def dividing(self, given: Array, part: Subsample) -> Array:
        """Codes for the part's rows, split further into the slice, its peers and the others."""
        codes = 3 * given + self.rows[part.rows] + self.peers[part.rows]
        return np.asarray(np.cumsum(np.bincount(codes) > 0)[codes])


@dataclass(frozen=True)
class ConcernJudgement(Judgement):
    """A judgement of only the gaps that do harm under one use, so no test is spent on others."""

    use: FlagMeaning | None = None

    def harms(self, study: Study) -> Iterator[Harm]:
        return (harm for harm in super().harms(study) if harm.kind in CONCERNS[self.use])


def objectives_of(study: Study, settings: ScreeningSettings) -> dict[str, Objective]:
    """An objective for each kind of gap that is a concern and that the data allow."""
    measures, objectives = measures_of(study), {}
    for harm in ConcernJudgement(settings, use=study.design.flag_means).harms(study):
        # A decision that ranks a slice less well makes more errors there, which are searched for.
        if (measure := measures.get(harm.name)) is None or harm.name == "youden":
            continue
        objectives[harm.kind] = (
            Objective(measure.tally, harm.sign, harm.bounds.points, harm.bounds.ratio)
            if isinstance(measure, Proportion)
            else _of_ranking(study, harm.bounds.points)
        )
    return objectives


def find_candidates(
    space: RuleSpace, study: Study, objectives: Mapping[str, Objective], depth: int
) -> list[Candidate]:
    """Candidates from every search, the clearest first, with no near-duplicates of one sort.

    Each search is repeated with its earlier candidates allowed for.
    """

    def follow(search: tuple[str, Sequence[Objective], bool]) -> list[Candidate]:
        kind, targets, in_context = search
        given, candidates = np.zeros(len(space.codes), int), list[Candidate]()
        for _ in range(ROUNDS if kind != "ranked_worse" else RANKING_ROUNDS):
            given = candidates[-1].dividing(given, space.searched) if candidates else given
            best = BeamSearch(space, targets, given, in_context).best(depth)
            if best is None or best.merit < LEAST_MERIT:
                break
            candidates.append(Candidate.of(space, best.rule, best.merit, kind))
        return candidates

    kept: list[Candidate] = []
    by_search = map_with_progress(follow, list(_searches(space, study, objectives)))
    for candidate in sorted(chain(*by_search), key=lambda candidate: -candidate.merit):
        sort = candidate.is_protected, candidate.is_intended
        alike = (other for other in kept if (other.is_protected, other.is_intended) == sort)
        if not any(repeats(study, candidate, other) for other in alike):
            kept.append(candidate)
    return kept


def repeats(study: Study, first: Candidate, second: Candidate) -> bool:
    """Whether the first holds much the same people, or only moves the cuts of the second."""
    count = study.cohort.people.count
    shared, sizes = count(first.rows & second.rows), [count(first.rows), count(second.rows)]
    columns, other_columns = (
        {place for place, _ in candidate.rule} for candidate in (first, second)
    )
    if columns == other_columns:
        whole = min(sizes)
    elif columns < other_columns:
        whole = sizes[0]
    else:
        whole = sum(sizes) - shared
    return shared > SAME_SLICE * whole


def _searches(
    space: RuleSpace, study: Study, objectives: Mapping[str, Objective]
) -> Iterator[tuple[str, Sequence[Objective], bool]]:
    """The searches to run: a kind of gap, its objectives, and whether to compare in context.

    A model's own inputs lead in every search by decisions, and could crowd out all else. So
    protected groups are also searched among otherwise similar rows; and outcomes at the same score,
    which no right score can disturb, are searched even where the score is a yes or no.
    """
    for kind, objective in objectives.items():
        yield kind, [objective], False
        if kind in OF_DECISIONS and space.is_protected.any() and not space.is_protected.all():
            yield kind, [objective], True
        if kind in OF_DECISIONS and KINDS[kind].lean and study.score.is_decision:
            outcomes = objective._replace(
                tally=at_same_score(study.cohort, study.score), harm_per_hit=KINDS[kind].lean
            )
            yield kind, [objective, outcomes], False


def _of_ranking(study: Study, tolerance: float) -> Objective:
    """AUROC is no sum over rows, but falls with cases that score low and non-cases that score high.

    Held against outcomes at the same score, a mere narrower spread of scores does not count.
    """
    cohort, tally = study.cohort, at_same_score(study.cohort, study.score)
    known = cohort.with_outcomes(cohort.overall)
    others, cases = (
        known.tally(2 * tally.strata + cohort.truth, 2 * tally.n_strata).reshape(-1, 2).T
    )
    sizes = others + cases
    ranks = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    spread = others * cases / sizes.clip(1e-300)
    centre = ranks @ spread / max(spread.sum(), 1e-300)
    pairs = others.sum() * cases.sum() / sizes.sum() ** 2
    harm_per_hit = np.broadcast_to((centre - ranks)[tally.strata], len(cohort))
    return Objective(tally, harm_per_hit, tolerance, math.inf, pairs)
