"""Exact and statistical relations between columns. A code of -1, or NaN, is a blank."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from auditor.arrays import Array

CHANCE = 1e-3  # a pattern that shuffled rows would show more often than this proves nothing
TIED_SHARE = 0.02  # of rows that rounding may have put on the threshold itself
SUM_ROUNDING = 0.011
MIN_ROWS = 10


class Cut(NamedTuple):
    """Where a score parts two classes."""

    below: float  # the highest score of the lower class
    above: float  # the lowest score of the higher class
    higher: int  # that class's code

    def threshold(self, *, flags_lower: bool = False) -> float:
        """The roundest number that parts them, with 0.5 and 0 before all others."""
        below, above = self.below, self.above
        near = [one for one in ((below + above) / 2, above, below) if math.isfinite(one)]
        for one in (0.5, 0.0, *(round(one, digits) for digits in range(-2, 17) for one in near)):
            if below <= one < above if flags_lower else below < one <= above:
                return one
        return below if flags_lower else above


class Ranking(NamedTuple):
    auroc: float
    z: float  # standard errors above chance

    def either_way(self) -> "Ranking":
        return Ranking(max(self.auroc, 1 - self.auroc), abs(self.z))


def ranking(scores: Array, codes: Array) -> Ranking:
    """How far the rows with code 1 outscore those with code 0."""
    known = ~np.isnan(scores)
    zeros, ones = (np.sort(scores[known & (codes == code)]) for code in (0, 1))
    if not (pairs := len(zeros) * len(ones)):
        return Ranking(0.5, 0.0)
    beaten = sum(np.searchsorted(zeros, ones, side).sum() for side in ("left", "right")) / 2
    auroc = float(beaten / pairs)
    return Ranking(auroc, (auroc - 0.5) * math.sqrt(12 * pairs / (len(zeros) + len(ones) + 1)))


def cut_of(scores: Array, codes: Array) -> Cut | None:
    """The cut, if a two-valued column is the score at a threshold."""
    known = ~np.isnan(scores) & (codes >= 0)
    classes = [scores[known & (codes == code)] for code in (0, 1)]
    for higher in (0, 1) if all(map(len, classes)) else ():
        low, high = classes[1 - higher], classes[higher]
        below, above = low.max(), high.min()
        tied = min((low == above).sum(), (high == below).sum())
        is_parted = below <= above and tied <= max(1, TIED_SHARE * min(len(low), len(high)))
        if is_parted and _beats_chance(codes[known], math.log(2)):
            # Through text, so that a float32 of 0.7 is 0.7.
            return Cut(float(str(below)), float(str(above)), higher)
    return None


def sum_to_whole(parts: Sequence[Array]) -> bool:
    """Whether they are the probabilities of one model's classes, out of 1 or of 100."""
    sums = np.sum(parts, axis=0)
    sums = sums[~np.isnan(sums)]
    return len(sums) > 2 and any((abs(sums / top - 1) <= SUM_ROUNDING).all() for top in (1, 100))


def is_larger_share(confidence: Array, risks: Array) -> bool:
    """Whether it is the larger of a risk and 1 less that risk."""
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


def turned(confidence: Array, codes: Array) -> Array:
    """The probability of the label with code 1."""
    return np.select([codes == 1, codes == 0], [confidence, 1 - confidence], np.nan)


def is_determined(codes: Array, by: Sequence[Array]) -> bool:
    """Whether the codes follow from the columns `by`, and by more than chance."""
    known = np.all([one >= 0 for one in (codes, *by)], axis=0)
    if not known.any():
        return False
    cells, codes = _combined(by)[known], codes[known]
    n_cells = len(np.unique(cells))
    is_function = len(np.unique(_combined([cells, codes]))) == n_cells
    return is_function and _beats_chance(codes, n_cells * math.log(len(np.unique(codes))))


def are_bands(codes: Array, scores: Array, within: Array) -> bool:
    """Whether, in each part `within`, each code covers one range of the scores, as deciles do."""
    known = (codes >= 0) & (within >= 0) & ~np.isnan(scores)
    codes, scores, within = codes[known], scores[known], within[known]
    n_levels = len(np.unique(codes))
    # A score with few values may itself be made from the column.
    if n_levels < 2 or len(np.unique(scores)) < 3 * n_levels:
        return False
    cells = _combined([within, codes])[np.lexsort((codes, scores, within))]
    changes = int((np.diff(cells) != 0).sum())
    if changes >= len(np.unique(cells)):
        return False
    free = changes + 1 - len(np.unique(within))
    ways = math.log(math.comb(len(codes), free)) + (changes + 1) * math.log(n_levels)
    return _beats_chance(codes, ways)


def moves_with(numbers: Array, scores: Array, within: Array) -> bool:
    """Whether, in each part `within`, they only rise or only fall as the scores rise."""
    known = (within >= 0) & np.isfinite(scores) & np.isfinite(numbers)
    for part in np.unique(within[known]):
        rows = known & (within == part)
        _, firsts = np.unique(scores[rows], return_index=True)
        steps = np.diff(numbers[rows][firsts])
        if (steps > 0).any() and (steps < 0).any():
            return False
    return min(len(np.unique(one[known])) for one in (numbers, scores)) > 2 * MIN_ROWS


def _combined(codes: Sequence[Array]) -> Array:
    combined = np.zeros(len(codes[0]), np.int64)
    for one in codes:
        combined = combined * (int(one.max(initial=0)) + 2) + one + 1
    return combined


def _beats_chance(codes: Array, log_ways: float) -> bool:
    """Whether the orders of these codes that show a pattern are few among all their orders."""
    sizes = np.bincount(codes)
    return bool(log_ways - (gammaln(sizes.sum() + 1) - gammaln(sizes + 1).sum()) < math.log(CHANCE))
