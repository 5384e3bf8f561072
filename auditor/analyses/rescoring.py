"""Recalibrating one group: moving its scores until they mean what they mean for others."""

import math

import numpy as np
from scipy.special import expit, logit

from auditor.analyses.screening import score_bins
from auditor.analyses.study import Study
from auditor.arrays import Array
from auditor.data.score import CLIP, Score


def on_even_scale(score: Score, raw: Array) -> Array:
    """Log odds for risks, and any other score as it is."""
    if not score.is_probability:
        return raw.astype(float)
    return np.asarray(logit(np.clip(raw.astype(float) / _top(score), CLIP, 1 - CLIP)))


def shifted(score: Score, raw: Array, shift: Array | float) -> Array:
    """`raw`, moved by `shift` on the even scale."""
    moved = on_even_scale(score, raw) + shift
    return np.asarray(_top(score) * expit(moved) if score.is_probability else moved)


def best_shift(study: Study, side: Array, mass: Array) -> float:
    """The shift at which the others' outcomes by score predict the group's own number of cases.

    It is NaN if there is none. Whole points move by whole points.
    """
    from scipy.optimize import brentq, isotonic_regression  # It is slow to import.

    cohort, score = study.cohort, study.score
    bins, places = score_bins(cohort, score), score.sign * on_even_scale(score, score.bounded)

    def by_bin(own: Array) -> tuple[Array, Array, Array]:
        size, total, cases = (np.bincount(bins, own * one) for one in (1, places, cohort.truth))
        held = size > 0
        return size[held], total[held] / size[held], cases[held] / size[held]

    size, place, rate = by_bin(mass * cohort.known * (side == 0))
    other_size, other_place, other_rate = by_bin(mass * cohort.known * (side == 1))
    if not (len(size) and len(other_size)):
        return math.nan
    rising = isotonic_regression(other_rate, weights=other_size).x

    def excess(shift: float) -> float:
        return float(size @ (np.interp(place + shift, other_place, rising) - rate))

    reach = np.ptp(places)
    if not excess(-reach) < 0 < excess(reach):
        return math.nan
    shift = score.sign * float(brentq(excess, -reach, reach, xtol=reach * 1e-9))
    return float(round(shift)) if (score.bounded % 1 == 0).all() else shift


def _top(score: Score) -> int:
    return 100 if score.scale.percent else 1
