"""Thresholds as text that, typed back, flags the very same rows."""

import math
from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context

import numpy as np

from auditor.arrays import Array
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.score import Scale
from auditor.core.thresholds.curve import Curve
from auditor.text import as_text

FEWEST_DIGITS = 4
STOPS = 200


def written(thresholds: Iterable[float], scale: Scale, *cohorts: Cohort) -> list[str]:
    """Each with as few digits as flag the same rows of every cohort. Labels are named."""
    return list(_written(cohorts[0], cohorts[1:], np.array(list(thresholds), float), scale))


@cached
def _written(
    first: Cohort, others: tuple[Cohort, ...], thresholds: Array, scale: Scale
) -> list[str]:
    cohorts = first, *others
    score, rising = cohorts[0].score(scale), [_distinct(cohort, scale) for cohort in cohorts]

    def places(threshold: float) -> list[int]:
        return [int(values.searchsorted(score.cut(threshold))) for values in rising]

    def write(threshold: float) -> str:
        if not math.isfinite(threshold):
            return "—"
        if threshold in range(1, len(scale.order) + 1):
            return scale.order[int(threshold) - 1]
        if scale.order and not 1 <= threshold <= len(scale.order):
            return f"beyond {scale.order[0 if threshold < 1 else -1]}"
        rounded = (
            float(Context(digits, way).create_decimal(threshold))
            for digits in range(FEWEST_DIGITS, 18)
            for way in (ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING)
        )
        own = places(threshold)
        return as_text(next(one for one in rounded if math.isfinite(one) and places(one) == own))

    return [write(float(threshold)) for threshold in thresholds]


@cached
def stops(cohort: Cohort, scale: Scale) -> list[float]:
    """Where a slider stops: at each value of the score or, of many, at even shares of the rows."""
    score, values = cohort.score(scale), _distinct(cohort, scale)
    if len(values) > STOPS:
        tail = np.arange(1, 5) / (5 * STOPS)  # a rare event's threshold lies far out
        shares = np.concatenate([np.linspace(0, 1, STOPS + 1), tail, 1 - tail])
        values = score.values[score.order[(shares * (len(score.order) - 1)).astype(int)]]
    if score.has_infinities:  # the last stop flags the infinite scores alone
        falling = _distinct(cohort, scale)[::-1]
        values = np.append(values, Curve.of(falling, np.ones(len(falling))).thresholds[1])
        values = values[np.isfinite(values)]
    return sorted(set(map(float, written(score.sign * values.astype(float), scale, cohort))))


@cached
def _distinct(cohort: Cohort, scale: Scale) -> Array:
    return np.unique(cohort.score(scale).values)
