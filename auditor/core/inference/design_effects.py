"""Design effects: how much clustering and unequal sampling weights add to a level's variance."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from auditor.arrays import Array, divide
from auditor.constants import PRIOR_VARIANCE, UNSEEN_PEOPLE
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import ONE_CELL, combined
from auditor.core.data.people import People, kish_size, product
from auditor.core.data.score import Score
from auditor.metrics.probability import ObservedOverExpected, SumMetric


class Clustering(NamedTuple):
    design_effect: Array  # by level and class: the rows that make one independent observation
    freedom: Array  # by level: degrees of freedom of its variance; 0 for a single cluster

    @classmethod
    def none(cls, levels: int) -> "Clustering":
        return cls(np.ones((levels, 2)), np.full(levels, np.inf))

    def stretch(self, tail: float) -> Array:
        """The factor that widens draws from few clusters: t over z, and a bias correction."""
        freedom = np.clip(self.freedom, 1, 1e9)
        return np.asarray(stdtrit(freedom, tail) / ndtri(tail) * np.sqrt(1 + 2 / freedom))


class Members(NamedTuple):
    """A member is the set of rows that one cluster has in one level."""

    member: Array  # of each row
    level: Array  # of each member
    levels: int
    people: People

    def tally(self, part: Array, parts: int, values: Array | None = None) -> Array:
        """The mass, or weighted sums of `values`, by member and `part`."""
        values = product(self.people.mass, values)
        sums = np.bincount(self.member * parts + part, values, len(self.level) * parts)
        return sums.reshape(-1, parts).astype(float)

    def squares(self, sums: Array) -> Array:
        """Of each column of the members' `sums`, added up by level."""
        added = [np.bincount(self.level, column**2, self.levels + 1) for column in sums.T]
        return np.column_stack(added)[: self.levels]

    def squared_sums(self, values: Array) -> Array:
        """The square of each member's weighted sum of the rows' `values`, added up by level."""
        sums = np.bincount(self.member, product(self.people.mass, values))
        return self.squares(sums[:, None])[:, 0]


@cached
def members_of(cohort: Cohort, grouping: Grouping, cluster: str) -> Members:
    member, pairs = combined([grouping.codes, cohort.clusters(cluster)])
    return Members(member.astype(np.int32), pairs[:, 0].copy(), len(grouping), cohort.people)


@cached
def _ranks(cohort: Cohort, score: Score) -> Array:
    """Each score's place, from 0 to 1."""
    ordered = score.values[score.order]
    ends = np.flatnonzero(np.append(ordered[:-1] != ordered[1:], True))
    ranks, people = np.empty(len(cohort)), cohort.people
    places = ends if people.counts is None else np.cumsum(people.counts[score.order])[ends] - 1
    ranks[score.order] = np.repeat(places / people.total, np.diff(ends, prepend=-1))
    return ranks


def design_effect(
    together: Array, apart: Array, of_clusters: Array, of_people: Array, mass: Array
) -> tuple[Array, Array]:
    """The cluster-robust variance over the independent one; and the cluster size that caps it.

    `together` and `apart` are the squared residuals, summed first by cluster and by person.
    `of_clusters` and `of_people` are the squared weights, likewise.
    """
    size = np.nan_to_num(divide(of_clusters, of_people), nan=1).clip(1)
    prior = PRIOR_VARIANCE * np.nan_to_num(divide(of_people, mass), nan=1) ** 2
    return np.clip((together + prior * size) / (apart + prior), 1, size), size


@cached
def clustering_of(cohort: Cohort, grouping: Grouping, score: Score, cluster: str) -> Clustering:
    """Each level's design effect and degrees of freedom, from outcomes and ranks of scores.

    No threshold enters, so moving one finds this cached.
    """
    truth, rank = cohort.truth, _ranks(cohort, score)
    members = members_of(cohort, grouping, cluster)

    def effect(values: Array, part: Array, parts: int) -> tuple[Array, Array]:
        """The design effect of `values` in each part of each level, and its clusters' size."""
        rows = grouping.tally(part, parts)
        means = np.append(divide(grouping.tally(part, parts, values), rows), np.zeros(parts))
        residual = values - means[grouping.cell_codes(part, parts)]
        return design_effect(
            members.squares(members.tally(part, parts, residual)),
            grouping.squares(part, parts, residual**2),
            members.squares(members.tally(part, parts)),
            grouping.squares(part, parts) if cohort.people.is_weighted else rows,
            rows,
        )

    of_scores, class_size = effect(rank, truth, 2)
    of_outcomes, size = effect(truth.astype(float), ONE_CELL, 1)
    # Clusters whose rows all agree act as single rows, whose variance needs no estimating.
    looseness = np.maximum((1 - of_scores / class_size).max(axis=1), 1 - (of_outcomes / size)[:, 0])
    spare = np.maximum(grouping.effective_sizes / size[:, 0] - 1, 0)
    return Clustering(np.maximum(of_scores, of_outcomes), spare / np.maximum(looseness, 1e-9))


def unseen_weights(grouping: Grouping, truth: Array, kind: Array, kinds: int) -> Array:
    """By level, class and kind, the weight of one more person, whom the level may well lack.

    Cells compare as their mean weights do over all rows, and one that is empty goes by its class.
    Each level has a scale of its own, set by its heavier people, who make most of its variance.
    """
    people, cell = grouping.people, truth * np.int32(kinds) + kind
    assert people.weights is not None
    mass, sizes = (
        np.bincount(cell, values, 2 * kinds).reshape(2, kinds)
        for values in (people.mass, product(people.counts, people.weights > 0))
    )
    of_class = np.nan_to_num(divide(mass.sum(axis=1), sizes.sum(axis=1)), nan=1)
    usual = np.where(mass > 0, divide(mass, sizes), of_class[:, None])
    relative = people.weights / usual.ravel()[cell]
    scale = divide(grouping.sums_by_squared_weight(relative), grouping.sums_by_squared_weight())
    return np.asarray(np.nan_to_num(scale, nan=1)[:, None, None] * usual)


def adjusted_pseudo_values(
    values: Array, metric: SumMetric, grouping: Grouping, truth: Array, risk: Array
) -> Array:
    """The row `values` of each level's two pseudo-rows, moved towards what uneven weights hide.

    Where negatives are heavy, a level tends to lack the few with a high risk. And where some
    positives are, it lacks those with a low one, which only observed over expected needs telling.
    """
    negative, positive = unseen_weights(grouping, truth, ONE_CELL, 1)[:, :, 0].T
    if_negative = metric.row_values(np.zeros(1, bool), risk)
    costly = divide(*(grouping.sums((1 - risk) * if_negative**k) for k in (3, 2)))
    moved = values.copy()
    moved[:, 0] += np.nan_to_num(costly - values[:, 0]) * (1 - positive / negative).clip(0)
    if isinstance(metric, ObservedOverExpected):
        usual = divide(grouping.tally(truth, 2), grouping.count(truth, 2))[:, 1]
        moved[:, 1] *= np.fmin(usual / positive, 1)
    return moved


def class_weight_per_trial(grouping: Grouping, truth: Array) -> Array:
    """By level and class, the mass that tells as much as one unweighted person would."""
    unseen = unseen_weights(grouping, truth, ONE_CELL, 1)[:, :, 0]
    squares = grouping.squares(truth, 2) + UNSEEN_PEOPLE * unseen**2
    return np.asarray(squares / (grouping.tally(truth, 2) + UNSEEN_PEOPLE * unseen))


def usual_classes(grouping: Grouping, truth: Array) -> Array:
    """Effective sizes by level and class, none larger for having missed its heavy people."""
    mass, squares = grouping.tally(truth, 2), grouping.squares(truth, 2)
    usual = np.nan_to_num(divide(squares.sum(axis=0), mass.sum(axis=0))) * mass
    usual *= np.nan_to_num(divide(squares.sum(axis=1), usual.sum(axis=1)))[:, None]
    return kish_size(mass, np.maximum(squares, usual))


def usual_weight_per_trial(
    grouping: Grouping, residual: Array, stratum: Array, strata: int
) -> Array:
    """As `weight_per_trial`, had each level the residuals of all rows in the same strata.

    Where weights follow the strata, a level with no hit in the heavy ones would look steady.
    """
    people, mass = grouping.people, grouping.tally(stratum, strata + 1)[:, :strata]

    def expected(values: Array) -> Array:
        sums, whole = (np.bincount(stratum, by_row, strata + 1) for by_row in (values, people.mass))
        return np.asarray(mass @ np.nan_to_num(divide(sums, whole))[:strata])

    assert people.mass is not None and people.squares is not None
    observed = grouping.squares(stratum == strata, 2)[:, 0]
    scale = divide(observed, expected(people.squares))
    linearised, binomial = (
        expected(weight * residual**2) for weight in (people.squares, people.mass)
    )
    return np.asarray(scale * divide(linearised, binomial))


def weight_per_trial(grouping: Grouping, residual: Array, share: Array, unseen: Array) -> Array:
    """By level, the mass that tells as much of a `share` as one unweighted person would.

    This is the linearised variance over the binomial one. It takes in an unseen miss and hit, as
    a level with few of either can look steady only because it lacks the heavy ones.
    """
    squared = residual**2
    prior = UNSEEN_PEOPLE * unseen * np.column_stack([share, 1 - share]) ** 2
    linearised = grouping.sums_by_squared_weight(squared) + (prior * unseen).sum(axis=1)
    binomial = grouping.sums(squared) + prior.sum(axis=1)
    return np.asarray(np.nan_to_num(divide(linearised, binomial), nan=1))
