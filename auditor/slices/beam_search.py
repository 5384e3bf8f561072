"""A beam search for the rows in which a harm is concentrated. It proposes, and proves nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from auditor.arrays import Array, compiled
from auditor.constants import BEAM, CONDITION_COST, CONDITION_SHARE, MIN_PEOPLE
from auditor.core.data.conditions import Slice
from auditor.core.data.people import People, at, product
from auditor.core.inference.summaries import Tally
from auditor.slices.columns import CODES, Splits

Rule = frozenset[tuple[int, int]]  # columns, each with one of its choices


class Subsample(NamedTuple):
    """Some of the rows, by number, and the people whom they stand for."""

    rows: Array
    people: People


class Objective(NamedTuple):
    """What a search maximises: how many more rows bear a harm than their strata predict."""

    tally: Tally
    harm_per_hit: Array | int  # 1 or -1, or a value for each row
    points: float  # a gap is large past either of these
    ratio: float
    unit: float = 1.0  # what a row adds to the gap's denominator

    def terms(self, part: Subsample, given: Array, subset: Array | slice = slice(None)) -> Array:
        """For a `subset` of the part's rows: size, hits, harm, and the variance of that harm.

        Rows are compared only with those that have the same code in `given`.
        """
        tally, rows, people = self.tally, part.rows[subset], part.people
        among = tally.among[rows].astype(float)
        mass, squares = (
            product(at(values, subset), among) for values in (people.mass, people.squares)
        )
        cell = given[subset] * tally.n_strata + (tally.strata[rows] if tally.n_strata > 1 else 0)
        hits = mass * tally.hits[rows]
        share = (np.bincount(cell, hits) / np.bincount(cell, mass).clip(1e-300))[cell]
        harm_per_hit = (
            self.harm_per_hit if isinstance(self.harm_per_hit, int) else self.harm_per_hit[rows]
        )
        harm, variance = (
            harm_per_hit * (hits - mass * share),
            harm_per_hit**2 * squares * share * (1 - share),
        )
        return np.column_stack([mass * self.unit, hits, harm, variance])

    def strength(self, inside: Array, whole: Array, part: Subsample) -> tuple[Array, Array]:
        """From sums of `terms`: a slice's z against the rest, and whether its gap is large."""
        size, hits, harm, variance = (inside[..., i] for i in range(4))
        others, _, their_harm, their_variance = (whole[..., i] - inside[..., i] for i in range(4))
        with np.errstate(all="ignore"):
            weight: Array | float = 1.0
            if part.people.is_weighted:  # an oversampled slice has more people than its mass says
                weight = np.fmin(variance / size * whole[..., 0] / whole[..., 3], 1)
            gap, rate = harm / size - their_harm / others, hits / size
            # One more hit on each side steadies slices that have hardly any.
            noise = (variance + self.unit * weight**2) / size**2
            z = gap / np.sqrt(noise + (their_variance + self.unit) / others**2)
            low = (
                rate - gap if isinstance(self.harm_per_hit, int) and self.harm_per_hit > 0 else rate
            )
            is_large = (gap > self.points) | (low + gap > self.ratio * low)
            is_enough = np.minimum(size / weight, others) >= MIN_PEOPLE * self.unit
        return np.where(is_enough & ~np.isnan(z), z, 0), is_large


class ScoredRule(NamedTuple):
    merit: float  # z², less a cost for each condition
    rule: Rule
    is_large: bool


class RuleSpace:
    """All rules over some columns. A rule is a set of conditions, which a row must all meet."""

    def __init__(self, splits: Sequence[Splits], is_protected: Sequence[bool], searched: Subsample):
        self.splits, self.searched = splits, searched
        self.is_protected = np.array(is_protected)
        self.codes = np.column_stack([column.codes[searched.rows] for column in splits])
        self.choices = np.zeros((len(splits), max(len(column.choices) for column in splits), CODES))
        for padded, column in zip(self.choices, splits, strict=True):
            padded[: len(column.choices)] = column.choices

    def context(self, rule: Rule) -> Rule:
        """Its conditions on columns that are no protected groups."""
        return frozenset(pair for pair in rule if not self.is_protected[pair[0]])

    def rows(self, rule: Rule) -> Array:
        """Among all the rows, and not only those searched."""
        inside = np.ones(len(self.splits[0].codes), bool)
        for place, met in self._by_column(rule):
            inside &= met.take(self.splits[place].codes)
        return inside

    def slice(self, rule: Rule) -> Slice:
        conditions = (self.splits[place].condition(met) for place, met in self._by_column(rule))
        return Slice.unvalidated(conditions=tuple(conditions))

    def sums(self, rule: Rule, rows: Array, terms: Array) -> Array:
        """The sums of the `terms` of `rows` that meet the rule, by column and code."""
        columns, choices = np.array(sorted(rule), int).reshape(-1, 2).T.copy()
        return _sums(self.codes, rows, terms, columns, self.choices[columns, choices] > 0)

    def _by_column(self, rule: Rule) -> Iterator[tuple[int, Array]]:
        for place in sorted({place for place, _ in rule}):
            choices = [choice for other, choice in rule if other == place]
            yield place, np.asarray(self.splits[place].choices[choices].all(axis=0))


@dataclass
class BeamSearch:
    """For slices that each of the `objectives` points to. The first decides what is large.

    With `in_context`, a slice is held only against the rows that meet its unprotected conditions.
    """

    space: RuleSpace
    objectives: Sequence[Objective]
    given: Array
    in_context: bool = False

    def __post_init__(self) -> None:
        part = self.space.searched
        counted = [objective.tally.among[part.rows] for objective in self.objectives]
        self._rows = np.flatnonzero(np.any(counted, axis=0))
        self._terms = np.hstack(
            [objective.terms(part, self.given, self._rows) for objective in self.objectives]
        )
        self._known: dict[Rule, Array] = {}

    def best(self, depth: int) -> ScoredRule | None:
        """Of the slices with a large gap, the one that shows it most clearly."""
        beam: list[Rule] = [frozenset()]
        seen: list[ScoredRule] = []
        for _ in range(depth):
            longer = sorted(
                {scored for rule in beam for scored in self._narrowed(rule)}, key=_order
            )
            large = [scored for scored in longer if scored.is_large]
            beam = list(dict.fromkeys(scored.rule for scored in (*longer[:BEAM], *large[:BEAM])))
            seen += large[:1]
        return self._refined(min(seen, key=_order)) if seen else None

    def _refined(self, scored: ScoredRule) -> ScoredRule:
        """Swap one condition at a time while that helps: the first were chosen without the rest."""
        others = (other for pair in scored.rule for other in self._narrowed(scored.rule - {pair}))
        best = min([scored, *(other for other in others if other.is_large)], key=_order)
        return scored if best.rule == scored.rule else self._refined(best)

    def _narrowed(self, rule: Rule) -> Iterator[ScoredRule]:
        """The rule with one more condition: the clearest, and the clearest of large gaps."""
        space = self.space
        context = space.context(rule) if self.in_context else frozenset()
        inside, whole = space.choices @ self._sums(rule), self._sums(context)[0].sum(axis=0)
        if self.in_context:
            narrower = space.choices @ self._sums(context)
            whole = np.where(space.is_protected[:, None, None], whole, narrower)
        strengths = [
            objective.strength(
                inside[..., 4 * i : 4 * i + 4], whole[..., 4 * i : 4 * i + 4], space.searched
            )
            for i, objective in enumerate(self.objectives)
        ]
        z, is_large = np.min([z for z, _ in strengths], axis=0), strengths[0][1]
        length = len(rule)
        for clear in (z, z * is_large):
            choices, most = clear.argmax(axis=1), clear.max(axis=1)
            for place in np.argsort(-most, kind="stable")[: min(BEAM, (most > 0).sum())].tolist():
                merit = most[place] ** 2 * (1 - CONDITION_SHARE) ** length - CONDITION_COST * length
                pair = place, int(choices[place])
                yield ScoredRule(round(float(merit), 6), rule | {pair}, bool(is_large[pair]))

    def _sums(self, rule: Rule) -> Array:
        if rule not in self._known:
            self._known[rule] = self.space.sums(rule, self._rows, self._terms)
        return self._known[rule]


def _order(scored: ScoredRule) -> tuple[float, list[tuple[int, int]]]:
    return -scored.merit, sorted(scored.rule)


@compiled
def _sums(codes: Array, rows: Array, terms: Array, columns: Array, met: Array) -> Array:
    """Sums of `terms` by column and code, over the rows that meet the conditions.

    Each objective has four terms, which are added in one pass.
    """
    kept, count = np.arange(len(rows)), len(rows)
    for condition in range(len(columns)):  # with no branch, which would be mispredicted
        candidates, count = count, 0
        for place in kept[:candidates]:
            kept[count] = place
            count += met[condition, codes[rows[place], columns[condition]]]
    sums = np.zeros((codes.shape[1], met.shape[1], terms.shape[1]))
    for first in range(0, terms.shape[1], 4):
        four = np.zeros((codes.shape[1], met.shape[1], 4))
        for place in kept[:count]:
            values, row = terms[place], np.uint64(rows[place])
            a, b, c, d = values[first], values[first + 1], values[first + 2], values[first + 3]
            for column in range(np.uint64(codes.shape[1])):
                code = codes[row, column]
                four[column, code, 0] += a
                four[column, code, 1] += b
                four[column, code, 2] += c
                four[column, code, 3] += d
        sums[:, :, first : first + 4] = four
    return sums
