"""How much of a change the mix of people accounts for.

The rows outside the change show how the model does in each group. They are weighted to the mix of
the earlier rows, and then to that of the later: what moves between the two is due to the mix.

How much of a change in sensitivity or specificity a right model would show.

If the odds of the outcome are multiplied by k and the scores follow, a fixed threshold slides along
the ROC curve. In the binormal model, the probits of sensitivity and of the false positive rate both
move by log(k) / d', where d' is the distance between them.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr, ndtri

from auditor.arrays import Array, divide
from auditor.constants import ACCOUNTED_SHARE, MIN_PEOPLE, RAKING_ROUNDS
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.people import product
from auditor.core.inference import kernels
from auditor.core.inference.evidence import Span
from auditor.core.study import Study
from auditor.monitoring.measures import Move, Watch, move, watches, z_score
from auditor.monitoring.periods import Timeline, followed_groupings


class Mix(NamedTuple):
    part: float = np.nan  # of the change, in the measure's own units
    feature: str = ""  # the one that accounts for most, if the mix accounts for much
    level: str = ""
    before: float = np.nan  # that level's share
    after: float = np.nan


def mix_part(
    study: Study, watch: Watch, groups: Sequence[Array], spans: Array, change: float
) -> Mix:
    """Of one group's change from the earlier rows to the later or, with two, of their gap's."""
    features = [one for one in followed_groupings(study) if len(one) > 1 and not one.parents]
    if not features:
        return Mix()
    kind, levels = _kinds(study.cohort, features)
    own, *others = (_Standard(study, watch, rows, spans, kind, levels) for rows in groups)

    def part(by: Sequence[Array]) -> float:
        return own.part(by) - sum(one.part(by) for one in others)

    if not divide(whole := part(list(levels)), change) >= ACCOUNTED_SHARE:
        return Mix(whole)
    chief = int(np.argmax(np.nan_to_num([part([of]) * change for of in levels])))
    feature = features[chief]
    before, after = (
        np.bincount(levels[chief], mix, len(feature) + 1)[:-1] / mix.sum() for mix in own.mixes
    )
    level = int(np.argmax((after - before) ** 2 / (before + 0.01)))  # of a pair, the rarer
    return Mix(whole, feature.name, feature.levels[level], before[level], after[level])


class _Standard:
    """One group's rows outside the change, which can be weighted to either mix."""

    def __init__(
        self, study: Study, watch: Watch, rows: Array, spans: Array, kind: Array, levels: Array
    ) -> None:
        cohort, (earlier, later) = study.cohort, rows & spans
        others = rows & ~later
        mass = product(cohort.people.mass, (cohort.known | (not watch.needs_outcome)).astype(float))
        *self.mixes, outside = (np.bincount(kind, mass * one) for one in (earlier, later, others))
        # A level that is new in the later rows can only speak for itself.
        is_new = np.any([np.bincount(of, outside)[of] < MIN_PEOPLE for of in levels], axis=0)
        donors = mass * (others | (later & is_new[kind]))
        self.given, self.value = np.bincount(kind, donors), _measurer(study, watch, kind, donors)

    def part(self, by: Sequence[Array]) -> float:
        before, after = (self.value(_raked(self.given, mix, by)) for mix in self.mixes)
        return after - before


@cached
def _kinds(cohort: Cohort, features: list[Grouping]) -> tuple[Array, Array]:
    """Each row's combination of levels, and by feature the level of each combination."""
    kind = np.zeros(len(cohort), np.int64)
    for feature in features:
        kind = pd.factorize(kind * (len(feature) + 1) + feature.codes)[0]
    example = np.zeros(kind.max() + 1, int)
    example[kind] = np.arange(len(kind))
    return kind, np.array([feature.codes[example] for feature in features], int)


def _raked(given: Array, target: Array, by: Sequence[Array]) -> Array:
    """Factors that give each feature the target's shares: iterative proportional fitting."""
    factors, wanted = np.ones(len(given)), [np.bincount(of, target) for of in by]
    for _ in range(RAKING_ROUNDS if len(by) > 1 else 1):
        for of, shares in zip(by, wanted, strict=True):
            factors *= np.nan_to_num(divide(shares, np.bincount(of, given * factors)))[of]
    return factors


def _measurer(study: Study, watch: Watch, kind: Array, mass: Array) -> Callable[[Array], float]:
    """The measure, as a function of a factor for each kind of row."""
    if watch.share is not None:
        tally, risks = watch.share.tally, watch.share.risks
        hits, among = (
            np.bincount(kind, mass * one) for one in (tally.hits, product(risks, tally.among))
        )
        return lambda factors: float(divide(factors @ hits, factors @ among))
    ranked = study.cohort.ranked(study.score, study.cohort.overall)
    kind, mass = kind[ranked.rows], mass[ranked.rows]

    def auroc(factors: Array) -> float:
        weights = mass * factors[kind]
        placed = kernels.placements(ranked.starts, ranked.truth, ranked.ends_tie, weights)
        positives = weights @ ranked.truth
        return float(divide(weights @ placed, 2 * positives * (weights.sum() - positives)))

    return auroc


OPPOSITE = {"sensitivity": "specificity", "specificity": "sensitivity"}


class Tradeoff(NamedTuple):
    share: float  # the most of the change, in probits, that the other two rates' intervals allow
    expected: Array  # the later rate, had it moved only so far
    observed: Array


def tradeoff(
    study: Study, timeline: Timeline, metric: str, earlier: Array, later: Array
) -> Tradeoff:
    """The opposite rate must move the other way, and the outcome rate with the scores."""
    rate, opposite, outcome = (
        _moved(study, timeline, name, earlier, later).contrast
        for name in (metric, OPPOSITE[metric], "prevalence")
    )
    with np.errstate(invalid="ignore", divide="ignore"):  # a rate of 0 or 1 is never explained
        before, after = ndtri([rate.other.value, rate.own.value])
        separation = np.maximum(ndtri(opposite.other.value) + before, 0)
        by_opposite = Span(*ndtri(opposite.other)).less(Span(*ndtri(opposite.own)))
        log_odds = Span(*logit(outcome.own)).less(Span(*logit(outcome.other)))
        by_outcome = divide(np.array(log_odds) * _direction(metric), separation)
        shares = np.array([by_opposite, by_outcome])[..., 0] / (after - before)
        share = float(np.min([*shares.max(axis=1), 1]))
        return Tradeoff(share, ndtr(before + share * (after - before)), rate.own.value)


def outcome_lead(
    study: Study, timeline: Timeline, metric: str, earlier: Array, later: Array
) -> float:
    """In standard errors, how far the outcome rate moved in the way that raises `metric`."""
    return _direction(metric) * z_score([_moved(study, timeline, "prevalence", earlier, later)])


def _direction(metric: str) -> int:
    return 1 if metric == "sensitivity" else -1


def _moved(study: Study, timeline: Timeline, name: str, earlier: Array, later: Array) -> Move:
    watch = next(watch for watch in watches(study, timeline) if watch.name == name)
    return move(study, watch, earlier, later)
