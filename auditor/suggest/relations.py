"""Exact and statistical relations between columns. A code of -1, or NaN, is a blank."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from auditor.arrays import Array
from auditor.core.data.kernels import combined
from auditor.core.inference.kernels import auroc

ALPHA = 1e-3  # a pattern that shuffled rows would show more often than this proves nothing
TIED_SHARE = 0.02  # of rows that rounding may have put on the threshold itself
SUM_ROUNDING = 0.011
MIN_ROWS = 10
CLEAR_Z, FAINT_Z = 2.6, 1.6  # two-sided p-values of about 0.01 and 0.1


class Cut(NamedTuple):
    """Where a score separates two classes."""

    below: float  # the highest score of the lower class
    above: float  # the lowest score of the higher class
    higher: int  # that class's code

    def threshold(self, *, flags_lower: bool = False) -> float:
        """The roundest number that separates them, with 0.5 and 0 before all others."""
        below, above = self.below, self.above
        near = list(filter(math.isfinite, ((below + above) / 2, above, below)))
        rounded = (round(value, digits) for digits in range(-2, 17) for value in near)
        for value in (0.5, 0.0, *rounded):
            if below <= value < above if flags_lower else below < value <= above:
                return value
        return below if flags_lower else above


class Ranking(NamedTuple):
    """How well a score ranks two classes."""

    auroc: float
    z: float  # standard errors above 0.5, by the Mann-Whitney test

    def either_way(self) -> "Ranking":
        """With whichever class scores higher as the positive one."""
        return Ranking(max(self.auroc, 1 - self.auroc), abs(self.z))


def ranking(scores: Array, codes: Array) -> Ranking:
    """How far the rows with code 1 outscore those with code 0."""
    known = ~np.isnan(scores) & ((codes == 0) | (codes == 1))
    is_case = codes[known] == 1
    cases = int(is_case.sum())
    if not (pairs := cases * (len(is_case) - cases)):
        return Ranking(0.5, 0.0)
    area = auroc(scores[known], is_case)
    return Ranking(area, (area - 0.5) * math.sqrt(12 * pairs / (len(is_case) + 1)))


def cut_of(scores: Array, codes: Array) -> Cut | None:
    """The cut, if a two-valued column is the score at a threshold."""
    known = ~np.isnan(scores) & (codes >= 0)
    classes = [scores[known & (codes == code)] for code in (0, 1)]
    for higher in (0, 1) if all(map(len, classes)) else ():
        low, high = classes[1 - higher], classes[higher]
        below, above = low.max(), high.min()
        tied = min((low == above).sum(), (high == below).sum())
        is_separated = below <= above and tied <= max(1, TIED_SHARE * min(len(low), len(high)))
        if is_separated and _beats_chance(codes[known], math.log(2)):
            # Through text, so that a float32 of 0.7 is 0.7.
            return Cut(float(str(below)), float(str(above)), higher)
    return None


def sum_to_whole(parts: Sequence[Array]) -> bool:
    """Whether they are the probabilities of one model's classes, out of 1 or of 100."""
    sums = np.sum(parts, axis=0)
    sums = sums[~np.isnan(sums)]
    return len(sums) > 2 and any((abs(sums / top - 1) <= SUM_ROUNDING).all() for top in (1, 100))


def is_confidence_of(confidence: Array, risks: Array) -> bool:
    """Whether `confidence` is max(risk, 1 - risk), and not simply the risk."""
    gaps = abs(confidence - np.maximum(risks, 1 - risks))
    return bool(np.nanmin(risks) < 0.5 - SUM_ROUNDING) and not (gaps > SUM_ROUNDING).any()


def may_be_confidence(shares: Array, codes: Array) -> bool:
    """Whether they could be the probability of whichever of two labels won.

    At a threshold t, one label has at least t and the other at least 1 - t.
    """
    classes = [shares[~np.isnan(shares) & (codes == code)] for code in (0, 1)]
    if not all(map(len, classes)) or sum(map(len, classes)) < MIN_ROWS:
        return False
    return bool(classes[0].min() + classes[1].min() >= 1 - 1e-6) and not cut_of(shares, codes)


def confidence_as_risk(confidence: Array, codes: Array) -> Array:
    """The probability of the label with code 1, from that of each row's own label."""
    return np.select([codes == 1, codes == 0], [confidence, 1 - confidence], np.nan)


def is_determined(codes: Array, by: Sequence[Array]) -> bool:
    """Whether the codes follow from the columns `by`, and by more than chance."""
    known = np.all([part >= 0 for part in (codes, *by)], axis=0)
    if not known.any():
        return False
    codes = codes[known]
    row_cells, cells = combined([part[known] for part in by])
    _, pairs = combined([row_cells, codes])
    log_functions = len(cells) * math.log(len(np.unique(codes)))
    return len(pairs) == len(cells) and _beats_chance(codes, log_functions)


def are_bands(codes: Array, scores: Array, strata: Array) -> bool:
    """Whether, in each stratum, each code covers one range of the scores, as deciles do."""
    known = (codes >= 0) & (strata >= 0) & ~np.isnan(scores)
    codes, scores, strata = codes[known], scores[known], strata[known]
    n_levels = len(np.unique(codes))
    # A score with few values may itself be made from the column.
    if n_levels < 2 or len(np.unique(scores)) < 3 * n_levels:
        return False
    row_cells, cells = combined([strata, codes])
    runs = 1 + int(np.count_nonzero(np.diff(row_cells[np.lexsort((codes, scores, strata))])))
    if runs > len(cells):
        return False
    edges = runs - len(np.unique(strata))
    log_bandings = math.log(math.comb(len(codes), edges)) + runs * math.log(n_levels)
    return _beats_chance(codes, log_bandings)


def is_monotonic(numbers: Array, scores: Array, strata: Array) -> bool:
    """Whether, in each stratum, the numbers only rise or only fall as the scores rise."""
    known = (strata >= 0) & np.isfinite(scores) & np.isfinite(numbers)
    for stratum in np.unique(strata[known]):
        rows = known & (strata == stratum)
        _, firsts = np.unique(scores[rows], return_index=True)
        steps = np.diff(numbers[rows][firsts])
        if (steps > 0).any() and (steps < 0).any():
            return False
    return min(len(np.unique(values[known])) for values in (numbers, scores)) > 2 * MIN_ROWS


def _beats_chance(codes: Array, log_ways: float) -> bool:
    """A bound on a permutation test: exp(`log_ways`) orders of the codes show the pattern."""
    sizes = np.bincount(codes)
    log_orders = gammaln(sizes.sum() + 1) - gammaln(sizes + 1).sum()  # the multinomial coefficient
    return bool(log_ways - log_orders < math.log(ALPHA))
