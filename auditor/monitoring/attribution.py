"""What lies behind a change: the mix of people, or a right model meeting other risks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtr, ndtri

from auditor.arrays import Array, divide
from auditor.constants import ACCOUNTED_SHARE, MIN_PEOPLE, RAKING_ROUNDS
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import combined
from auditor.core.data.people import product
from auditor.core.inference import kernels
from auditor.core.inference.intervals import Interval
from auditor.core.study import Study
from auditor.monitoring.measures import (
    BeforeAfter,
    Measure,
    before_after,
    monitored_measures,
    z_score,
)
from auditor.monitoring.periods import Timeline, followed_groupings

OPPOSITE = {"sensitivity": "specificity", "specificity": "sensitivity"}


class Mix(NamedTuple):
    """The part of a change that the mix of people accounts for."""

    part: float = np.nan  # of the change, in the measure's own units
    feature: str = ""  # the one that accounts for most, if the mix accounts for much
    level: str = ""
    before: float = np.nan  # that level's share
    after: float = np.nan


def mix_part(
    study: Study, measure: Measure, groups: Sequence[Array], spans: Array, change: float
) -> Mix:
    """Direct standardisation of one group's change or, with two groups, of their gap's.

    The rows outside the change show how the model does in each stratum. They are weighted to the
    mix of the earlier rows, and then to that of the later. The difference is due to the mix.
    `spans` are the masks of the earlier and the later rows.
    """
    features = [
        feature for feature in followed_groupings(study) if len(feature) > 1 and not feature.parents
    ]
    if not features:
        return Mix()
    strata, levels = _strata(study.cohort, features)
    group, *others = (_Standardiser(study, measure, rows, spans, strata, levels) for rows in groups)

    def part(by: Sequence[Array]) -> float:
        return group.part(by) - sum(other.part(by) for other in others)

    if not divide(whole := part(list(levels)), change) >= ACCOUNTED_SHARE:
        return Mix(whole)
    chief = int(np.argmax(np.nan_to_num([part([codes]) * change for codes in levels])))
    feature = features[chief]
    before, after = (
        np.bincount(levels[chief], mix, len(feature) + 1)[:-1] / mix.sum() for mix in group.mixes
    )
    level = int(np.argmax((after - before) ** 2 / (before + 0.01)))  # of a pair, the rarer
    return Mix(whole, feature.name, feature.levels[level], before[level], after[level])


class _Standardiser:
    """One group's rows outside the change, which can be weighted to either mix."""

    def __init__(
        self,
        study: Study,
        measure: Measure,
        rows: Array,
        spans: Array,
        strata: Array,
        levels: Array,
    ) -> None:
        cohort, (earlier, later) = study.cohort, rows & spans
        others = rows & ~later
        mass = product(
            cohort.people.mass, (cohort.known | (not measure.needs_outcome)).astype(float)
        )
        self.mixes = [np.bincount(strata, mass * span) for span in (earlier, later)]
        outside = np.bincount(strata, mass * others)
        # A level that is new in the later rows can only speak for itself.
        is_new = np.any(
            [np.bincount(codes, outside)[codes] < MIN_PEOPLE for codes in levels], axis=0
        )
        donors = mass * (others | (later & is_new[strata]))
        self.given = np.bincount(strata, donors)
        self.value = _reweighted(study, measure, strata, donors)

    def part(self, by: Sequence[Array]) -> float:
        """The change from the earlier mix to the later, raking on the features `by`."""
        before, after = (self.value(_raked(self.given, mix, by)) for mix in self.mixes)
        return after - before


@cached
def _strata(cohort: Cohort, features: list[Grouping]) -> tuple[Array, Array]:
    """Each row's combination of levels, and by feature the level of each combination."""
    strata, levels = combined([feature.codes for feature in features])
    return strata, levels.T


def _raked(given: Array, target: Array, by: Sequence[Array]) -> Array:
    """Factors that give each feature the target's shares: iterative proportional fitting."""
    factors, wanted = np.ones(len(given)), [np.bincount(codes, target) for codes in by]
    for _ in range(RAKING_ROUNDS if len(by) > 1 else 1):
        for codes, shares in zip(by, wanted, strict=True):
            factors *= np.nan_to_num(divide(shares, np.bincount(codes, given * factors)))[codes]
    return factors


def _reweighted(
    study: Study, measure: Measure, strata: Array, mass: Array
) -> Callable[[Array], float]:
    """The measure, as a function of a weighting factor for each stratum."""
    if measure.share is not None:
        tally, risks = measure.share.tally, measure.share.risks
        hits = np.bincount(strata, mass * tally.hits)
        among = np.bincount(strata, mass * product(risks, tally.among))
        return lambda factors: float(divide(factors @ hits, factors @ among))
    ranked = study.cohort.ranked(study.score, study.cohort.overall)
    strata, mass = strata[ranked.rows], mass[ranked.rows]

    def auroc(factors: Array) -> float:
        return kernels.auroc_of_ranked(ranked, mass * factors[strata])

    return auroc


class TradeOff(NamedTuple):
    share: float  # the most of the change, in probits, that the other two rates' intervals allow
    expected: Array  # the later rate, had it moved only so far
    observed: Array


def tradeoff(
    study: Study, timeline: Timeline, metric: str, earlier: Array, later: Array
) -> TradeOff:
    """How much of a change in sensitivity or specificity a right model would show.

    If the odds of the outcome are multiplied by k and the scores follow, a fixed threshold slides
    along the ROC curve. In the binormal model, the probits of sensitivity and of the false positive
    rate both move by log(k) / d', where d' is the distance between them. So the opposite rate must
    move the other way, and the outcome rate with the scores.
    """
    rate, opposite, outcome = (
        _compared(study, timeline, name, earlier, later).contrast
        for name in (metric, OPPOSITE[metric], "prevalence")
    )
    with np.errstate(invalid="ignore", divide="ignore"):  # a rate of 0 or 1 is never explained
        before, after = ndtri([rate.other.value, rate.group.value])
        separation = np.maximum(ndtri(opposite.other.value) + before, 0)
        by_opposite = Interval(*ndtri(opposite.other)).minus(Interval(*ndtri(opposite.group)))
        log_odds = Interval(*logit(outcome.group)).minus(Interval(*logit(outcome.other)))
        by_outcome = divide(np.array(log_odds) * _direction(metric), separation)
        shares = np.array([by_opposite, by_outcome])[..., 0] / (after - before)
        share = float(np.min([*shares.max(axis=1), 1]))
        return TradeOff(share, ndtr(before + share * (after - before)), rate.group.value)


def outcome_rate_z(
    study: Study, timeline: Timeline, metric: str, earlier: Array, later: Array
) -> float:
    """In standard errors, how far the outcome rate moved in the way that raises `metric`."""
    return _direction(metric) * z_score([_compared(study, timeline, "prevalence", earlier, later)])


def _direction(metric: str) -> int:
    return 1 if metric == "sensitivity" else -1


def _compared(
    study: Study, timeline: Timeline, name: str, earlier: Array, later: Array
) -> BeforeAfter:
    measure = next(
        measure for measure in monitored_measures(study, timeline) if measure.name == name
    )
    return before_after(study, measure, earlier, later)
