"""Tests of a gap between levels that stay valid far into the tails, where draws cannot reach.

A bounded metric is read as a share of some number of independent trials, and tested by the
likelihood ratio with a continuity correction. Any other gets a t-test.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.special import rel_entr, stdtr

from auditor.arrays import Array, divide
from auditor.inference.draws import Sample, mean_of_defined
from auditor.metrics import AuditorMetric, ObservedOverExpected
from auditor.metrics.base import bounds_of, is_custom
from auditor.metrics.confusion import Rate


class Evidence(NamedTuple):
    """What each level shows. With no gap, `value / expected` is the same in all."""

    value: Array
    expected: Array
    trials: Array  # the effective number; for an unbounded metric, one over the variance
    weight: Array  # how much the level counts among the rest
    freedom: Array
    bounded: bool

    @classmethod
    def of(cls, sample: Sample, metric: AuditorMetric, draws: Array) -> Self:
        (low, high), rows = bounds_of(metric), sample.classes.sum(axis=1)
        expected, bounded = np.ones(len(rows)), math.isfinite(high - low)
        if isinstance(metric, ObservedOverExpected) and not is_custom(metric):
            risks = sample.grouping.tally(np.zeros(1, int), 1, sample.model.score.risk)[:, 0]
            expected, bounded = divide(risks, rows), True
            draws = np.minimum(draws * expected[:, None], 1)
        elif bounded:
            draws = divide(draws - low, high - low)
        mean, spread = mean_of_defined(draws[:, 1:]), variance(draws)
        trials = divide(mean * (1 - mean) if bounded else 1, np.where(spread > 1e-20, spread, 0))
        weight = np.where(np.isnan(draws[:, 0]), 0, sample.weight(metric))
        # A small level can look steady by luck, so none counts as steadier than is typical.
        known = ~np.isnan(trials) & (weight > 0)
        per_row = divide(weight[known].sum(), np.nansum(divide(weight**2, trials)[known]))
        trials = np.fmin(trials, per_row * weight)
        trials = np.minimum(trials, rows) if bounded else trials
        if (
            isinstance(metric, Rate)
            and not is_custom(metric)
            and sample.resampler.config.cluster is None
        ):
            trials = np.where(np.isnan(spread), np.nan, weight)  # known, with no need of draws
        return cls(draws[:, 0], expected, trials, weight, sample.clustering.freedom, bounded)

    def others(self, pool: Array | bool = True, strata: Array | None = None) -> Self:
        """For each level, the other levels of `pool` in its stratum, taken together."""
        usable = pool & (self.weight > 0) & (self.trials > 0)
        groups = np.zeros(len(usable), int) if strata is None else strata

        def total(values: Array | float) -> Array:
            own = np.where(usable, values, 0)
            return np.asarray(np.bincount(groups, own)[groups] - own)

        weight = np.where(total(1) > 0, total(self.weight), 0)
        return type(self)(
            divide(total(self.weight * self.value), weight),
            divide(total(self.weight * self.expected), weight),
            divide(weight**2, total(divide(self.weight**2, self.trials))),
            weight,
            total(self.freedom.clip(1, 1e9)),
            self.bounded,
        )

    def test(self, other: Self, precision: Array | float = 1.0) -> tuple[Array, Array, Array]:
        """Each gap's sign, statistic and two-sided p-value. `precision` scales the statistic."""
        gap = divide(self.value, self.expected) - divide(other.value, other.expected)
        if self.bounded:
            shared = divide(
                self.trials * self.value + other.trials * other.value,
                self.trials * self.expected + other.trials * other.expected,
            )
            squared = self._deviance(shared) + other._deviance(shared)
        else:
            squared = gap**2 / (divide(1, self.trials) + divide(1, other.trials))
        freedom = np.minimum(self.freedom, other.freedom)
        statistic = np.sqrt(np.maximum(squared, 0)) * precision
        p = 2 * stdtr(np.clip(freedom, 1, 1e9), -statistic)
        return np.sign(gap), statistic, np.where((freedom > 0) & ~np.isnan(gap), p, np.nan)

    def _deviance(self, shared: Array) -> Array:
        half = np.minimum(divide(0.5, self.trials), 0.5)
        null = shared * self.expected
        null = np.where(null < 1, null, 1 - half)
        seen = self.value + np.clip(null - self.value, -half, half)
        return np.asarray(2 * self.trials * (rel_entr(seen, null) + rel_entr(1 - seen, 1 - null)))


def variance(draws: Array) -> Array:
    return mean_of_defined((draws[:, 1:] - mean_of_defined(draws[:, 1:])[:, None]) ** 2)


def holm(p: Array) -> Array:
    """P-values adjusted so that the chance of any false finding is held. NaN is no test."""
    order = np.argsort(p)
    remaining = np.count_nonzero(~np.isnan(p)) - np.arange(len(p))
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * remaining), 1)
    return adjusted
