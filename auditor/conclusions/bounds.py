"""When a gap is large enough to matter, and when there are enough people to say."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from auditor.analyses.question import MetricInfo
from auditor.arrays import Array, divide
from auditor.constants import FOUR_FIFTHS, MIN_PEOPLE, SETTLING_POWER
from auditor.data.cohort import EFFECTIVE
from auditor.inference.evidence import Contrast, Span

ROUNDING = 1e-9  # a gap exactly at its bound is not past it
GROWTHS = np.geomspace(1.1, 10_000, 100)


def too_few(counts: Mapping[Any, Any] | pd.DataFrame, rests_on: Sequence[str]) -> Array:
    """The one rule for "too few to judge", from a level's n, n_pos and n_neg."""
    return np.asarray(np.min([worth(counts, name) for name in rests_on], axis=0) < MIN_PEOPLE)


def worth(counts: Mapping[Any, Any] | pd.DataFrame, name: str) -> Array:
    """A count or, under weights, its effective size."""
    return np.asarray(counts.get(name + EFFECTIVE, counts[name]))


def with_info(table: pd.DataFrame, metrics: Mapping[str, MetricInfo]) -> pd.DataFrame:
    """Tidy rows with what is known of each one's metric, and whether it rests on too few."""
    info = pd.DataFrame(metrics.values(), index=list(metrics))
    is_few = np.zeros(len(table), bool)
    for counts in {metric.rests_on for metric in metrics.values()}:
        names = [name for name, metric in metrics.items() if metric.rests_on == counts]
        is_few |= table["metric"].isin(names).to_numpy() & too_few(table, counts)
    return table.join(info, on="metric").assign(too_few=is_few)


def is_below_four_fifths(ratio: Array | pd.Series) -> Array:
    return np.asarray(ratio < FOUR_FIFTHS - ROUNDING)


class Extent(Span):
    """A gap and its interval in multiples of the nearer bound, with the gap's own sign."""

    @property
    def is_large(self) -> Array:
        return np.asarray(np.abs(self.value) > 1 + ROUNDING)

    @property
    def is_within(self) -> Array:
        return np.asarray((self.low >= -1 - ROUNDING) & (self.high <= 1 + ROUNDING))


class Bounds(NamedTuple):
    """A gap matters past either. An error's ratio is `of_complement` for a rate of successes."""

    points: float = math.inf
    ratio: float = math.inf
    of_complement: bool = False

    def sides(self, contrast: Contrast) -> tuple[Span, Span]:
        own, other = contrast.own, contrast.other
        return (own.complement, other.complement) if self.of_complement else (own, other)

    def reach(self, contrast: Contrast) -> Extent:
        by_points = np.array(contrast.gap) / max(self.points, ROUNDING)
        if math.isinf(self.ratio):
            return Extent(*by_points)
        own, other = self.sides(contrast)
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(np.array(own.over(other))) / max(math.log(self.ratio), ROUNDING)
        logs = np.where((own.value == 0) & (other.value == 0), 0, logs)  # no errors on either side
        value, low, high = -logs[[0, 2, 1]] if self.of_complement else logs
        larger = np.where(np.abs(value) > np.abs(by_points[0]), value, by_points[0])
        return Extent(larger, np.minimum(low, by_points[1]), np.maximum(high, by_points[2]))

    def is_large(self, contrast: Contrast) -> Array:
        return self.reach(contrast).is_large

    def is_within(self, contrast: Contrast) -> Array:
        return self.reach(contrast).is_within

    def growth_to_settle(self, contrast: Contrast, tail: float, tests: int) -> Array:
        """By what factor both sides must grow for a gap of this size to prove real, or small."""
        own, other = self.sides(contrast)
        z, z_screened = -ndtri(tail), -ndtri(tail / tests)
        (low, low_error), (high, high_error) = np.take_along_axis(
            np.array([[side.value, (side.high - side.low) / (2 * z)] for side in (own, other)]),
            np.where(own.value > other.value, [[[1]], [[0]]], [[[0]], [[1]]]),
            axis=0,
        )[..., None]
        shrink, gap = GROWTHS**-0.5, high - low
        error = np.hypot(low_error, high_error) * shrink
        real = ndtr(divide(gap, error) - z_screened)
        large = ndtr(divide(gap - self.points, error))
        small = ndtr(divide(self.points - gap, error) - z) - ndtr(
            z - divide(self.points + gap, error)
        )
        if math.isfinite(self.ratio):
            past = divide(
                high - self.ratio * low, np.hypot(self.ratio * low_error, high_error) * shrink
            )
            short = divide(
                low - self.ratio * high, np.hypot(low_error, self.ratio * high_error) * shrink
            )
            large = np.maximum(large, ndtr(past))
            small = np.minimum(small, np.where(high > 0, ndtr(-past - z) - ndtr(z + short), 1))
        settles = np.minimum(real, large) + small.clip(0) >= SETTLING_POWER
        return np.where(settles.any(axis=1), GROWTHS[settles.argmax(axis=1)], np.nan)
