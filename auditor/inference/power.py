"""How much more data it takes to prove a gap real and large, or else small."""

import numpy as np
from scipy.special import ndtr, ndtri

from auditor.arrays import Array, divide
from auditor.constants import SETTLING_POWER
from auditor.inference.evidence import Span

GROWTHS = np.geomspace(1.1, 10_000, 100)


def growth_to_settle(
    own: Span, other: Span, points: float, ratio: Array, tail: float, tests: int
) -> Array:
    """The factor for both sides, by normal approximation. A gap is large past either bound."""
    z, z_screened = -ndtri(tail), -ndtri(tail / tests)
    (low, low_error), (high, high_error) = np.take_along_axis(
        np.array([[side.value, (side.high - side.low) / (2 * z)] for side in (own, other)]),
        np.where(own.value > other.value, [[[1]], [[0]]], [[[0]], [[1]]]),
        axis=0,
    )[..., None]
    shrink, gap, ratio = GROWTHS**-0.5, high - low, ratio[:, None]
    error = np.hypot(low_error, high_error) * shrink
    real = ndtr(divide(gap, error) - z_screened)
    large = ndtr(divide(gap - points, error))
    small = ndtr(divide(points - gap, error) - z) - ndtr(z - divide(points + gap, error))
    if np.isfinite(ratio).all():
        past = divide(high - ratio * low, np.hypot(ratio * low_error, high_error) * shrink)
        short = divide(low - ratio * high, np.hypot(low_error, ratio * high_error) * shrink)
        large = np.maximum(large, ndtr(past))
        small = np.minimum(small, np.where(high > 0, ndtr(-past - z) - ndtr(z + short), 1))
    settles = np.minimum(real, large) + small.clip(0) >= SETTLING_POWER
    return np.where(settles.any(axis=1), GROWTHS[settles.argmax(axis=1)], np.nan)
