"""How much of a change in sensitivity or specificity a right model would show.

If the odds of the outcome are multiplied by k and the scores follow, a fixed threshold slides along
the ROC curve. In the binormal model, the probits of sensitivity and of the false positive rate both
move by log(k) / d', where d' is the distance between them.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtr, ndtri

from auditor.analyses.periods import Timeline
from auditor.analyses.study import Study
from auditor.analyses.watching import Move, move, watches, z_score
from auditor.arrays import Array, divide
from auditor.inference.evidence import Span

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
