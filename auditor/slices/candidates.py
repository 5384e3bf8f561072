"""Slices worth a test: where, in the rows that are searched, each harm that matters is greatest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from auditor.arrays import Array
from auditor.constants import LEAST_MERIT, RANKING_ROUNDS, ROUNDS, SAME_SLICE
from auditor.core.design import Use
from auditor.core.study import Study
from auditor.findings.judge import Judgement
from auditor.findings.kinds import CONCERNS, KINDS, OF_DECISIONS
from auditor.findings.metric_gaps import Terms
from auditor.findings.screening import Share, at_same_score, measures_of
from auditor.findings.verdicts import Harm
from auditor.progress import stepwise
from auditor.slices.beam_search import Guide, Portion, Rule, Search, Space


class Lead(NamedTuple):
    rule: Rule
    merit: float
    rows: Array
    peers: Array  # among whom it is judged: as in findings, a protected group in its context
    kind: str
    is_protected: bool  # whether any of its conditions names a protected group

    @classmethod
    def of(cls, space: Space, rule: Rule, merit: float, kind: str) -> "Lead":
        is_protected = (context := space.context(rule)) != rule
        peers = space.rows(context if is_protected else frozenset())
        return cls(rule, merit, space.rows(rule), peers, kind, is_protected)

    def strength(self, guide: Guide, terms: Array, part: Portion) -> float:
        """Its z against its peers, from the `terms` of a part's rows; 0 if its gap is not large."""
        inside, whole = (rows[part.rows] @ terms for rows in (self.rows, self.peers))
        z, is_large = guide.strength(inside, whole, part)
        return float(z * is_large)

    @property
    def is_purpose(self) -> bool:
        """Between groups that are not protected, differing decisions are what a model is for."""
        return self.kind == "selected_less" and not self.is_protected

    def dividing(self, given: Array, part: Portion) -> Array:
        """Codes for the part's rows, split further into the slice, its peers and the others."""
        codes = 3 * given + self.rows[part.rows] + self.peers[part.rows]
        return np.asarray(np.cumsum(np.bincount(codes) > 0)[codes])


@dataclass(frozen=True)
class OfConcerns(Judgement):
    """Only of the kinds of gap that do harm under one use, so that no test is spent on others."""

    use: Use | None = None

    def harms(self, study: Study) -> Iterator[Harm]:
        return (harm for harm in super().harms(study) if harm.kind in CONCERNS[self.use])


def guides_of(study: Study, terms: Terms) -> dict[str, Guide]:
    """For each kind of gap that is a concern and that the rows allow."""
    measures, guides = measures_of(study), {}
    for harm in OfConcerns(terms, use=study.design.flag_means).harms(study):
        # A decision that ranks a slice less well makes more errors there, which are searched for.
        if (measure := measures.get(harm.name)) is None or harm.name == "youden":
            continue
        guides[harm.kind] = (
            Guide(measure.tally, harm.sign, harm.bounds.points, harm.bounds.ratio)
            if isinstance(measure, Share)
            else _of_ranking(study, harm.bounds.points)
        )
    return guides


def leads_in(space: Space, study: Study, guides: Mapping[str, Guide], depth: int) -> list[Lead]:
    """The clearest first, with no near-duplicates of one sort."""

    def follow(way: tuple[str, Sequence[Guide], bool]) -> list[Lead]:
        kind, own, in_context = way
        given, leads = np.zeros(len(space.codes), int), list[Lead]()
        for _ in range(ROUNDS if kind != "ranked_worse" else RANKING_ROUNDS):
            given = leads[-1].dividing(given, space.searched) if leads else given
            best = Search(space, own, given, in_context).best(depth)
            if best is None or best.merit < LEAST_MERIT:
                break
            leads.append(Lead.of(space, best.rule, best.merit, kind))
        return leads

    kept: list[Lead] = []
    found = stepwise(follow, list(_ways(space, study, guides)))
    for lead in sorted((lead for some in found for lead in some), key=lambda one: -one.merit):
        sort = lead.is_protected, lead.is_purpose
        alike = (one for one in kept if (one.is_protected, one.is_purpose) == sort)
        if not any(repeats(study, lead, other) for other in alike):
            kept.append(lead)
    return kept


def repeats(study: Study, first: Lead, second: Lead) -> bool:
    """Whether the first holds much the same people, or only moves the cuts of the second."""
    count = study.cohort.people.count
    shared, sizes = count(first.rows & second.rows), [count(first.rows), count(second.rows)]
    own, other = ({place for place, _ in one.rule} for one in (first, second))
    whole = min(sizes) if own == other else sizes[0] if own < other else sum(sizes) - shared
    return shared > SAME_SLICE * whole


def _ways(
    space: Space, study: Study, guides: Mapping[str, Guide]
) -> Iterator[tuple[str, Sequence[Guide], bool]]:
    """A model's own inputs lead in every search by decisions, and could crowd out all else.

    So protected groups are also searched among otherwise similar rows; and outcomes at the same
    score, which no right score can disturb, are searched even where the score is a yes or no.
    """
    for kind, guide in guides.items():
        yield kind, [guide], False
        if kind in OF_DECISIONS and space.is_protected.any() and not space.is_protected.all():
            yield kind, [guide], True
        if kind in OF_DECISIONS and KINDS[kind].lean and study.score.is_decision:
            outcomes = guide._replace(
                tally=at_same_score(study.cohort, study.score), lean=KINDS[kind].lean
            )
            yield kind, [guide, outcomes], False


def _of_ranking(study: Study, tolerance: float) -> Guide:
    """AUROC is no sum over rows, but falls with cases that score low and non-cases that score high.

    Held against outcomes at the same score, a mere narrower spread of scores does not count.
    """
    cohort, tally = study.cohort, at_same_score(study.cohort, study.score)
    known = cohort.with_outcomes(cohort.overall)
    others, cases = (
        known.tally(2 * tally.strata + cohort.truth, 2 * tally.n_strata).reshape(-1, 2).T
    )
    sizes = others + cases
    ranks, spread = (
        (np.cumsum(sizes) - sizes / 2) / sizes.sum(),
        others * cases / sizes.clip(1e-300),
    )
    centre = ranks @ spread / max(spread.sum(), 1e-300)
    pairs = others.sum() * cases.sum() / sizes.sum() ** 2
    lean = np.broadcast_to((centre - ranks)[tally.strata], len(cohort))
    return Guide(tally, lean, tolerance, math.inf, pairs)
