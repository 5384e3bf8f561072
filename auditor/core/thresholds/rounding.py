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
MAX_STOPS = 200


def written(thresholds: Iterable[float], scale: Scale, *cohorts: Cohort) -> list[str]:
    """Thresholds as text, with the fewest digits that flag the same rows of every cohort.

    For a score of ordered labels, the text is the label.
    """
    return list(_written(cohorts[0], cohorts[1:], np.array(list(thresholds), float), scale))


@cached
def _written(
    first: Cohort, others: tuple[Cohort, ...], thresholds: Array, scale: Scale
) -> list[str]:
    cohorts = first, *others
    score, rising = cohorts[0].score(scale), [_distinct_scores(cohort, scale) for cohort in cohorts]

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
        exact = places(threshold)
        return as_text(
            next(number for number in rounded if math.isfinite(number) and places(number) == exact)
        )

    return [write(float(threshold)) for threshold in thresholds]


@cached
def stops(cohort: Cohort, scale: Scale) -> list[float]:
    """Where a slider stops: at each value of the score or, of many, at even shares of the rows."""
    score, values = cohort.score(scale), _distinct_scores(cohort, scale)
    if len(values) > MAX_STOPS:
        tail = np.arange(1, 5) / (5 * MAX_STOPS)  # a rare event's threshold lies far out
        shares = np.concatenate([np.linspace(0, 1, MAX_STOPS + 1), tail, 1 - tail])
        values = score.values[score.order[(shares * (len(score.order) - 1)).astype(int)]]
    if score.has_infinities:  # the last stop flags the infinite scores alone
        falling = _distinct_scores(cohort, scale)[::-1]
        values = np.append(values, Curve.of(falling, np.ones(len(falling))).thresholds[1])
        values = values[np.isfinite(values)]
    return sorted(set(map(float, written(score.sign * values.astype(float), scale, cohort))))


@cached
def _distinct_scores(cohort: Cohort, scale: Scale) -> Array:
    return np.unique(cohort.score(scale).values)
