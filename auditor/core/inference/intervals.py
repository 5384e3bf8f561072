"""Confidence intervals, and tests of the gap between two levels from their summary statistics.

A bounded measure is read as a share of some number of independent trials, tested by the likelihood
ratio with a continuity correction, and given Newcombe's interval. Any other gets Student's t. Both
tests stay valid far into the tails.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv, chdtri, ndtr, ndtri, rel_entr, stdtr, stdtrit

from auditor.arrays import Array, divide, nan_to_zero
from auditor.constants import (
    HETEROGENEITY_ALPHA,
    MAX_STRATA_WORTH,
    MAX_STRATUM_WEIGHT,
    SETTLING_POWER,
)


def wilson(hits: Array, trials: Array, tail: float) -> tuple[Array, Array]:
    """Wilson's score interval for a proportion, with `tail` beyond each end."""
    return wilson_at(hits, trials, -ndtri(tail))


def wilson_at(hits: Array, trials: Array, z: Array | float) -> tuple[Array, Array]:
    """Wilson's interval at a given critical value, such as one of Student's t."""
    centre = (hits + z**2 / 2) / (trials + z**2)
    half = z * np.sqrt(divide(hits * (trials - hits), trials) + z**2 / 4) / (trials + z**2)
    return np.where(hits == 0, 0, centre - half), np.where(hits == trials, 1, centre + half)


def exact(hits: Array, trials: Array, tail: float) -> tuple[Array, Array]:
    """Clopper and Pearson's interval for a proportion."""
    lower = np.where(hits == 0, 0, betaincinv(hits, trials - hits + 1, tail))
    return lower, np.where(hits == trials, 1, betaincinv(hits + 1, trials - hits, 1 - tail))


def percentiles(draws: Array, tail: float) -> tuple[Array, Array, Array]:
    """Each row's interval from its defined draws, and how many are undefined.

    `np.nanquantile` gives the same, but loops over rows in Python.
    """
    ordered = np.sort(draws, axis=1)
    undefined = np.isnan(draws).sum(axis=1)
    last = np.maximum(draws.shape[1] - undefined - 1, 0)
    position = last[:, None] * np.array([tail, 1 - tail])
    below = np.take_along_axis(ordered, np.floor(position).astype(int), axis=1)
    above = np.take_along_axis(ordered, np.ceil(position).astype(int), axis=1)
    with np.errstate(invalid="ignore"):
        lower, upper = np.where(below == above, below, below + (above - below) * (position % 1)).T
    return lower, upper, undefined


class Interval(NamedTuple):
    """Estimates with their confidence limits, one of each for a level."""

    value: Array
    low: Array
    high: Array

    @property
    def complement(self) -> "Interval":
        return Interval(1 - self.value, 1 - self.high, 1 - self.low)

    def minus(self, other: "Interval") -> "Interval":
        """Newcombe's square-and-add interval for a difference."""
        gap = self.value - other.value
        below = np.hypot(self.value - self.low, other.high - other.value)
        above = np.hypot(self.high - self.value, other.value - other.low)
        return Interval(gap, gap - below, gap + above)

    def divided_by(self, other: "Interval") -> "Interval":
        """Donner and Zou's MOVER interval for a ratio. Over 0, it is infinite."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return Interval(
                self.value / other.value, self._lower_ratio(other), 1 / other._lower_ratio(self)
            )

    def _lower_ratio(self, other: "Interval") -> Array:
        near, far = (
            self.low * (2 * self.value - self.low),
            other.high * (2 * other.value - other.high),
        )
        product = self.value * other.value
        root = np.sqrt(np.maximum(product**2 - near * far, 0))
        return np.asarray(np.where(near == 0, 0 * root, near / (product + root)))


class Contrast(NamedTuple):
    """Each level against what it is compared with: both intervals, and a test of their gap."""

    group: Interval  # the level's
    other: Interval  # that of the rest, or of a reference
    statistic: Array  # with the sign of the gap
    p: Array  # two-sided

    @property
    def gap(self) -> Interval:
        return self.group.minus(self.other)

    def at(self, levels: Array) -> "Contrast":
        first, second = (Interval(*np.array(side)[:, levels]) for side in (self.group, self.other))
        return Contrast(first, second, self.statistic[levels], self.p[levels])

    def where(self, chosen: Array, otherwise: "Contrast") -> "Contrast":
        sides = (Interval(*np.where(chosen, self[i], otherwise[i])) for i in (0, 1))
        return Contrast(next(sides), next(sides), *np.where(chosen, self[2:], otherwise[2:]))


class Evidence(NamedTuple):
    """Summary statistics of one measure by level and stratum: all that a comparison needs.

    The null hypothesis is that, within a stratum, `value / expected` is the same for all levels.
    """

    value: Array  # levels × strata
    trials: Array  # the effective number; for an unbounded measure, one over the variance
    weight: Array  # how much the level counts among others
    freedom: Array  # degrees of freedom, by level
    expected: Array | float = 1.0
    bounds: tuple[float, float] | None = (0.0, 1.0)  # what the shares 0 and 1 stand for
    clusters: int = 1  # if more, the strata come cluster by cluster
    mixes_by_weight: bool = False  # strata count by weight, not by trials, as in a weighted sample
    keeps_own_mix: bool = False  # direct standardisation, so that a level's value is its plain one

    def others(self, pool: Array | bool = True, within: Array | None = None) -> Self:
        """For each level, the other levels of `pool` that share its value of `within`, pooled."""

        def total(values: Array) -> Array:
            if within is None:
                return np.asarray(values.sum(axis=0) - values)
            sums = np.zeros((within.max(initial=0) + 1, values.shape[1]))
            np.add.at(sums, within, values)
            return np.asarray(sums[within] - values)

        return self._pooled_by(np.full(len(self.freedom), pool), total)

    def pooled(self, pool: Array) -> Self:
        """The levels of `pool` as one."""
        return self._pooled_by(pool, lambda values: values.sum(axis=0, keepdims=True))

    def overlap(self, other: Self) -> Array:
        """Its weight in the strata where the other side is not too scarce to be compared with."""
        mix, other_mix = (
            divide(side.weight, side.weight.sum(axis=1, keepdims=True)) for side in (self, other)
        )
        return np.asarray(self.weight * (mix <= MAX_STRATUM_WEIGHT * other_mix))

    def interval(self, tail: float) -> Interval:
        """Each level's own value and interval, where there is one stratum."""
        return self.against(self, tail).group

    def against(self, other: Self, tail: float) -> Contrast:
        """Strata are joined with Mantel and Haenszel's weights, unless it `keeps_own_mix`."""
        first, second = _standardised(self, other) if self.value.shape[1] > 1 else (self, other)
        freedom = np.minimum(first.freedom, second.freedom)[:, None]
        df = freedom.clip(1, 1e9)
        z = -stdtrit(df, tail)
        level, rest = first._interval(z), second._interval(z)
        gap = level.value - rest.value
        if self.bounds is None:
            squared = gap[:, None] ** 2 / (divide(1, first.trials) + divide(1, second.trials))
        else:
            shared = divide(
                first.trials * first.value + second.trials * second.value,
                first.trials * first.expected + second.trials * second.expected,
            )
            squared = first._deviance_from(shared) + second._deviance_from(shared)
        size = np.where(freedom > 0, np.sqrt(np.maximum(squared, 0)), np.nan)
        lost = np.where(np.isnan(size[:, 0]), np.nan, 0)
        level, rest = (
            Interval(side.value, side.low + lost, side.high + lost) for side in (level, rest)
        )
        p = 2 * stdtr(df, -size)[:, 0] + 0 * gap
        if self.keeps_own_mix and self.mixes_by_weight:
            # A thin stratum may lack its few heavy people. Mantel and Haenszel give it little say.
            p = np.maximum(p, self._replace(keeps_own_mix=False).against(other, tail).p)
        return Contrast(level, rest, np.sign(gap) * size[:, 0], p)

    def _pooled_by(self, pool: Array, total: Callable[[Array], Array]) -> Self:
        """Weighted means over the levels of `pool`, with `total` adding up over levels."""
        usable = pool[:, None] & (self.weight > 0) & ~np.isnan(self.value)

        def summed(values: Array | float) -> Array:
            return total(np.where(usable, values, 0))

        weight = np.where(summed(1.0) > 0, summed(self.weight), 0)
        is_known = self.trials > 0
        noise = summed(np.where(is_known, divide(self.weight**2, self.trials), self.weight**2))
        present = usable.any(axis=1, keepdims=True)
        return self._replace(
            value=np.clip(divide(summed(self.weight * self.value), weight), *self._range),
            trials=np.where(summed(is_known) > 0, divide(weight**2, noise), np.nan),
            weight=weight,
            freedom=total(np.where(present, self.freedom.clip(1, 1e9)[:, None], 0))[:, 0],
            expected=divide(summed(self.weight * self.expected), weight)
            if np.ndim(self.expected)
            else 1.0,
        )

    @property
    def _range(self) -> tuple[float, float]:
        return (-np.inf, np.inf) if self.bounds is None else (0, 1)

    def _interval(self, z: Array) -> Interval:
        if self.bounds is None:
            half = z * np.sqrt(divide(1, self.trials))
            return Interval(self.value[:, 0], (self.value - half)[:, 0], (self.value + half)[:, 0])
        low, high = self.bounds
        shares = self.value, *wilson_at(self.value * self.trials, self.trials, z)
        return Interval(
            *((low + (high - low) * divide(share, self.expected))[:, 0] for share in shares)
        )

    def _deviance_from(self, shared: Array) -> Array:
        """The binomial deviance from a `shared` rate, with Yates's continuity correction."""
        half = np.minimum(divide(0.5, self.trials), 0.5)
        null = shared * self.expected
        null = np.where(null < 1, null, 1 - half)
        seen = self.value + np.clip(null - self.value, -half, half)
        return np.asarray(2 * self.trials * (rel_entr(seen, null) + rel_entr(1 - seen, 1 - null)))


def _standardised(first: Evidence, second: Evidence) -> tuple[Evidence, Evidence]:
    """Both sides' shares as if they had one mix of strata, with the trials that those rest on."""
    (p1, n1), (p0, n0) = (nan_to_zero([group.value, group.trials]) for group in (first, second))
    m1, m0 = (first.weight, second.weight) if first.mixes_by_weight else (n1, n0)
    weights = (
        first.overlap(second) if first.keeps_own_mix else nan_to_zero(divide(m1 * m0, m1 + m0))
    )
    weights = weights * (n1 * n0 > 0)
    whole = weights.sum(axis=1, keepdims=True)

    def mean(values: Array) -> Array:
        return divide((weights * nan_to_zero(values)).sum(axis=1, keepdims=True), whole)

    # Outcomes vary less inside strata than over all of them, which is worth more trials.
    pooled = divide(n1 * p1 + n0 * p0, n1 + n0)
    rows = np.maximum(first.weight + second.weight, n1 + n0).clip(2)  # light people are many
    noise = weights * (divide(1, n1) + divide(1, n0))
    variance = mean(noise * pooled * (1 - pooled) * divide(rows, rows - 1))
    overall = mean(pooled)
    gain = divide(overall * (1 - overall) * mean(noise), variance)
    gain = np.fmax(gain, 1 / MAX_STRATA_WORTH).clip(max=MAX_STRATA_WORTH)
    gain = np.where(variance > 0, gain, 1)
    freedom = np.minimum(first.freedom, second.freedom)
    if first.clusters > 1:
        spread, freedom = _heterogeneity(weights, p1 - p0, divide(variance, whole), first.clusters)
        gain = gain / spread[:, None]

    def side(evidence: Evidence, share: Array, n: Array) -> Evidence:
        trials = gain * divide(whole, mean(divide(weights, n)))
        return evidence._replace(value=mean(share).clip(0, 1), trials=trials, freedom=freedom)

    return side(first, p1, n1), side(second, p0, n0)


def _heterogeneity(
    weights: Array, gaps: Array, variance: Array, clusters: int
) -> tuple[Array, Array]:
    """By how much a gap's variance must grow, and its degrees of freedom.

    Inside clusters, rows count as independent. But if clusters differ in the gap beyond chance,
    and some show it the other way round, the clusters are the observations.
    """
    weight, moved = (
        values.reshape(len(values), clusters, -1).sum(axis=2)
        for values in (weights, weights * gaps)
    )
    whole, freedom = weight.sum(axis=1), np.maximum((weight > 0).sum(axis=1) - 1, 1)
    gap = divide(moved.sum(axis=1), whole)
    between = divide(((moved - gap[:, None] * weight) ** 2).sum(axis=1), whole**2)
    spread = divide(between * (1 + 1 / freedom), variance[:, 0])
    differs = spread * freedom > chdtri(freedom, HETEROGENEITY_ALPHA)
    is_split = differs & (moved * gap[:, None] < 0).any(axis=1)
    return np.where(is_split, spread, 1), np.where(is_split, freedom, np.inf)


def holm(p: Array) -> Array:
    """Holm's step-down adjustment, which holds the family-wise error rate. NaN is no test."""
    order = np.argsort(p)
    remaining = np.count_nonzero(~np.isnan(p)) - np.arange(len(p))
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * remaining), 1)
    return adjusted


GROWTHS = np.geomspace(1.1, 10_000, 100)  # the factors that are tried


def growth_to_settle(
    level: Interval, other: Interval, points: float, ratio: Array, tail: float, tests: int
) -> Array:
    """A power calculation: the factor by which both samples must grow to settle a gap.

    A gap is settled if it proves significant and past either bound, or surely within both. This
    uses the normal approximation, and is NaN if no factor in `GROWTHS` is enough.
    """
    z, z_screened = -ndtri(tail), -ndtri(tail / tests)
    (low, low_error), (high, high_error) = np.take_along_axis(
        np.array([[side.value, (side.high - side.low) / (2 * z)] for side in (level, other)]),
        np.where(level.value > other.value, [[[1]], [[0]]], [[[0]], [[1]]]),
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
