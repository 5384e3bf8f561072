"""Comparing levels from summaries alone, with tests that stay valid far into the tails.

A bounded measure is read as a share of some number of independent trials, tested by the likelihood
ratio with a continuity correction, and given Newcombe's interval. Any other gets Student's t.

How much more data it takes to prove a gap real and large, or else small.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtri, ndtr, ndtri, rel_entr, stdtr, stdtrit

from auditor.arrays import Array, divide, or_zero
from auditor.constants import (
    HETEROGENEITY_ALPHA,
    MAX_STRATA_WORTH,
    MAX_STRATUM_WEIGHT,
    SETTLING_POWER,
)
from auditor.core.inference.intervals import wilson_at


class Span(NamedTuple):
    value: Array
    low: Array
    high: Array

    @property
    def complement(self) -> "Span":
        return Span(1 - self.value, 1 - self.high, 1 - self.low)

    def less(self, other: "Span") -> "Span":
        """Newcombe's square-and-add interval for a difference."""
        gap = self.value - other.value
        below = np.hypot(self.value - self.low, other.high - other.value)
        above = np.hypot(self.high - self.value, other.value - other.low)
        return Span(gap, gap - below, gap + above)

    def over(self, other: "Span") -> "Span":
        """The same idea for a ratio (Donner and Zou). Over 0, it is infinite."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return Span(self.value / other.value, self._least(other), 1 / other._least(self))

    def _least(self, other: "Span") -> Array:
        near, far = (
            self.low * (2 * self.value - self.low),
            other.high * (2 * other.value - other.high),
        )
        product = self.value * other.value
        root = np.sqrt(np.maximum(product**2 - near * far, 0))
        return np.asarray(np.where(near == 0, 0 * root, near / (product + root)))


class Contrast(NamedTuple):
    """Each level against what it is compared with."""

    own: Span
    other: Span
    statistic: Array  # with the sign of the gap
    p: Array  # two-sided

    @property
    def gap(self) -> Span:
        return self.own.less(self.other)

    def at(self, levels: Array) -> "Contrast":
        own, other = (Span(*np.array(side)[:, levels]) for side in (self.own, self.other))
        return Contrast(own, other, self.statistic[levels], self.p[levels])

    def where(self, chosen: Array, otherwise: "Contrast") -> "Contrast":
        sides = (Span(*np.where(chosen, self[i], otherwise[i])) for i in (0, 1))
        return Contrast(next(sides), next(sides), *np.where(chosen, self[2:], otherwise[2:]))


class Evidence(NamedTuple):
    """What each level shows in each stratum. With no gap, `value / expected` is alike in one."""

    value: Array  # levels × strata
    trials: Array  # the effective number; for an unbounded measure, one over the variance
    weight: Array  # how much the level counts among others
    freedom: Array  # by level
    expected: Array | float = 1.0
    bounds: tuple[float, float] | None = (0.0, 1.0)  # what the shares 0 and 1 stand for
    clusters: int = 1  # if more, the strata come cluster by cluster
    mixes_by_weight: bool = False  # and not by trials, so that a design cannot move an estimate
    keeps_own_mix: bool = False  # direct standardisation, so that a level's value is its plain one

    def others(self, pool: Array | bool = True, within: Array | None = None) -> Self:
        """For each level, the other levels of `pool` that share its value of `within`, pooled."""

        def total(own: Array) -> Array:
            if within is None:
                return np.asarray(own.sum(axis=0) - own)
            sums = np.zeros((within.max(initial=0) + 1, own.shape[1]))
            np.add.at(sums, within, own)
            return np.asarray(sums[within] - own)

        return self._combined(np.full(len(self.freedom), pool), total)

    def pooled(self, pool: Array) -> Self:
        """The levels of `pool` as one."""
        return self._combined(pool, lambda own: own.sum(axis=0, keepdims=True))

    def overlap(self, other: Self) -> Array:
        """Its weight in the strata where the other side is not too scarce to be compared with."""
        own, theirs = (
            divide(side.weight, side.weight.sum(axis=1, keepdims=True)) for side in (self, other)
        )
        return np.asarray(self.weight * (own <= MAX_STRATUM_WEIGHT * theirs))

    def span(self, tail: float) -> Span:
        """Each level's own value and interval, where there is one stratum."""
        return self.against(self, tail).own

    def against(self, other: Self, tail: float) -> Contrast:
        """Strata are joined with Mantel and Haenszel's weights, unless it `keeps_own_mix`."""
        first, second = _across_strata(self, other) if self.value.shape[1] > 1 else (self, other)
        freedom = np.minimum(first.freedom, second.freedom)[:, None]
        steps = freedom.clip(1, 1e9)
        z = -stdtrit(steps, tail)
        own, theirs = first._span(z), second._span(z)
        gap = own.value - theirs.value
        if self.bounds is None:
            squared = gap[:, None] ** 2 / (divide(1, first.trials) + divide(1, second.trials))
        else:
            shared = divide(
                first.trials * first.value + second.trials * second.value,
                first.trials * first.expected + second.trials * second.expected,
            )
            squared = first._deviance(shared) + second._deviance(shared)
        size = np.where(freedom > 0, np.sqrt(np.maximum(squared, 0)), np.nan)
        lost = np.where(np.isnan(size[:, 0]), np.nan, 0)
        own, theirs = (Span(s.value, s.low + lost, s.high + lost) for s in (own, theirs))
        p = 2 * stdtr(steps, -size)[:, 0] + 0 * gap
        if self.keeps_own_mix and self.mixes_by_weight:
            # A thin stratum may lack its few heavy people. Mantel and Haenszel give it little say.
            p = np.maximum(p, self._replace(keeps_own_mix=False).against(other, tail).p)
        return Contrast(own, theirs, np.sign(gap) * size[:, 0], p)

    def _combined(self, pool: Array, total: Callable[[Array], Array]) -> Self:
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

    def _span(self, z: Array) -> Span:
        if self.bounds is None:
            half = z * np.sqrt(divide(1, self.trials))
            return Span(self.value[:, 0], (self.value - half)[:, 0], (self.value + half)[:, 0])
        low, high = self.bounds
        shares = self.value, *wilson_at(self.value * self.trials, self.trials, z)
        return Span(*((low + (high - low) * divide(one, self.expected))[:, 0] for one in shares))

    def _deviance(self, shared: Array) -> Array:
        half = np.minimum(divide(0.5, self.trials), 0.5)
        null = shared * self.expected
        null = np.where(null < 1, null, 1 - half)
        seen = self.value + np.clip(null - self.value, -half, half)
        return np.asarray(2 * self.trials * (rel_entr(seen, null) + rel_entr(1 - seen, 1 - null)))


def _across_strata(first: Evidence, second: Evidence) -> tuple[Evidence, Evidence]:
    """Both sides' shares as if they had one mix of strata, with the trials that those rest on."""
    (p1, n1), (p0, n0) = (or_zero([one.value, one.trials]) for one in (first, second))
    m1, m0 = (first.weight, second.weight) if first.mixes_by_weight else (n1, n0)
    weights = first.overlap(second) if first.keeps_own_mix else or_zero(divide(m1 * m0, m1 + m0))
    weights = weights * (n1 * n0 > 0)
    whole = weights.sum(axis=1, keepdims=True)

    def mean(values: Array) -> Array:
        return divide((weights * or_zero(values)).sum(axis=1, keepdims=True), whole)

    # Outcomes vary less inside strata than over all of them, which is worth more trials.
    pooled = divide(n1 * p1 + n0 * p0, n1 + n0)
    rows = np.maximum(first.weight + second.weight, n1 + n0).clip(2)  # light people are many
    noise = weights * (divide(1, n1) + divide(1, n0))
    variance = mean(noise * pooled * (1 - pooled) * divide(rows, rows - 1))
    overall = mean(pooled)
    worth = divide(overall * (1 - overall) * mean(noise), variance)
    worth = np.fmax(worth, 1 / MAX_STRATA_WORTH).clip(max=MAX_STRATA_WORTH)
    worth = np.where(variance > 0, worth, 1)
    freedom = np.minimum(first.freedom, second.freedom)
    if first.clusters > 1:
        spread, freedom = _disagreement(weights, p1 - p0, divide(variance, whole), first.clusters)
        worth = worth / spread[:, None]

    def side(evidence: Evidence, share: Array, n: Array) -> Evidence:
        trials = worth * divide(whole, mean(divide(weights, n)))
        return evidence._replace(value=mean(share).clip(0, 1), trials=trials, freedom=freedom)

    return side(first, p1, n1), side(second, p0, n0)


def _disagreement(
    weights: Array, gaps: Array, variance: Array, clusters: int
) -> tuple[Array, Array]:
    """By how much a gap's variance must grow, and its degrees of freedom.

    Inside clusters, rows count as independent. But if clusters differ in the gap beyond chance,
    and some show it the other way round, the clusters are the observations.
    """
    weight, moved = (
        one.reshape(len(one), clusters, -1).sum(axis=2) for one in (weights, weights * gaps)
    )
    whole, freedom = weight.sum(axis=1), np.maximum((weight > 0).sum(axis=1) - 1, 1)
    gap = divide(moved.sum(axis=1), whole)
    between = divide(((moved - gap[:, None] * weight) ** 2).sum(axis=1), whole**2)
    spread = divide(between * (1 + 1 / freedom), variance[:, 0])
    differs = spread * freedom > chdtri(freedom, HETEROGENEITY_ALPHA)
    is_split = differs & (moved * gap[:, None] < 0).any(axis=1)
    return np.where(is_split, spread, 1), np.where(is_split, freedom, np.inf)


def holm(p: Array) -> Array:
    """P-values adjusted so that the chance of any false finding is held. NaN is no test."""
    order = np.argsort(p)
    remaining = np.count_nonzero(~np.isnan(p)) - np.arange(len(p))
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * remaining), 1)
    return adjusted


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
