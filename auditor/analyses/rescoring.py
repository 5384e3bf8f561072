"""Recalibrating one group: moving its scores until they mean what they mean for others."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from auditor.analyses.screening import score_bins
from auditor.analyses.study import Study
from auditor.arrays import Array
from auditor.data.counting import sums_by_cell
from auditor.data.score import CLIP, Score


class Bins(NamedTuple):
    """Of scores: each one's mass, its mean on the even scale, and its share of cases."""

    size: Array
    place: Array
    rate: Array

    @classmethod
    def of(cls, size: Array, total: Array, cases: Array) -> Self:
        held = size > 0
        return cls(size[held], total[held] / size[held], cases[held] / size[held])


def on_even_scale(score: Score, raw: Array) -> Array:
    """Log odds for risks, and any other score as it is."""
    if not score.is_probability:
        return raw.astype(float)
    return np.asarray(logit(np.clip(raw.astype(float) / _top(score), CLIP, 1 - CLIP)))


def shifted(score: Score, raw: Array, shift: Array | float) -> Array:
    """`raw`, moved by `shift` on the even scale."""
    moved = on_even_scale(score, raw) + shift
    return np.asarray(_top(score) * expit(moved) if score.is_probability else moved)


def best_shifts(study: Study, side: Array, masses: Sequence[Array]) -> Array:
    """For each of `masses`, the shift at which the others' outcomes by score predict the group's
    own number of cases.

    It is NaN if there is none. Whole points move by whole points.
    """
    cohort, score = study.cohort, study.score
    bins, places = score_bins(cohort, score), score.sign * on_even_scale(score, score.bounded)
    sides = np.where(cohort.known & np.isin(side, (0, 1)), side, 2).astype(np.int16)
    cells, reach = bins.astype(np.int32), np.ptp(places)
    count = int(cells.max()) + 1

    def shift(mass: Array) -> float:
        parts = mass, mass * places, mass * cohort.truth
        own, other = zip(*(sums_by_cell(sides, 2, cells, count, one) for one in parts), strict=True)
        return _matching(Bins.of(*own), Bins.of(*other), reach)

    shifts = score.sign * np.array([shift(np.asarray(mass, float)) for mass in masses])
    are_points = (score.bounded == score.bounded.round()).all()
    return np.asarray(shifts.round() + 0 if are_points else shifts)  # adding 0 unsigns a -0


def _matching(own: Bins, other: Bins, reach: float) -> float:
    from scipy.optimize import brentq, isotonic_regression  # It is slow to import.

    if not (len(own.size) and len(other.size)):
        return math.nan
    rising = isotonic_regression(other.rate, weights=other.size).x

    def excess(shift: float) -> float:
        return float(own.size @ (np.interp(own.place + shift, other.place, rising) - own.rate))

    if not excess(-reach) < 0 < excess(reach):
        return math.nan
    return float(brentq(excess, -reach, reach, xtol=reach * 1e-9))


def _top(score: Score) -> int:
    return 100 if score.scale.percent else 1
