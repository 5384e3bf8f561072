"""Compiled loops: bootstrap sums, and the AUROC with DeLong's variance.

Resamples are the innermost loop, so that the processor does eight at a time. Row `r` has weight `1
+ table[offsets[r] + b]` in resample `b`. Keeping the 1 out of the table keeps float32 sums small,
and so precise; and a table of zeros gives the exact estimate. Under counts or sampling weights it
is `mass[r] + spread[r] * table[...]`; Numba compiles each case apart. Indices are unsigned where
the check for negative ones would stop a loop from vectorising.
"""

import math

import numpy as np

from auditor.arrays import Array, compiled, inlined
from auditor.core.data.cohort import Ranked


@inlined
def _add_rows(
    total: Array, table: Array, offsets: Array, values: Array, row: int, end: int
) -> None:
    """Add how far each resample moves the sum of `values` over a run of rows."""
    width = np.uint64(len(total))
    while row + 4 <= end:  # four rows to each pass over the totals
        o0, o1, o2, o3 = offsets[row], offsets[row + 1], offsets[row + 2], offsets[row + 3]
        v0, v1, v2, v3 = values[row], values[row + 1], values[row + 2], values[row + 3]
        for b in range(width):
            pair = v0 * table[o0 + b] + v1 * table[o1 + b]
            total[b] += pair + (v2 * table[o2 + b] + v3 * table[o3 + b])
        row += 4
    for last in range(row, end):
        offset, value = offsets[last], values[last]
        for b in range(width):
            total[b] += value * table[offset + b]


@compiled
def weighted_sums(table: Array, offsets: Array, width: int, starts: Array, values: Array) -> Array:
    """For each run of rows, how far each resample moves the sum of `values`."""
    sums = np.zeros((len(starts) - 1, width), np.float32)
    for run in range(len(starts) - 1):
        _add_rows(sums[run], table, offsets, values, starts[run], starts[run + 1])
    return sums


@inlined
def _tie(first: int, truth: Array, ends_tie: Array, mass: Array | None) -> tuple[int, float, float]:
    """Where the rows that tie with row `first` end, and their positives and negatives."""
    end, positives, negatives = first, 0.0, 0.0
    while True:
        weight = 1.0 if mass is None else mass[end]
        positives, negatives, end = (
            positives + weight * truth[end],
            negatives + weight * (not truth[end]),
            end + 1,
        )
        if ends_tie[end - 1]:
            return end, positives, negatives


@compiled
def roc_steps(rows: Array, starts: Array, truth: Array, ends_tie: Array) -> tuple[Array, Array]:
    """`Ranked` rows with each tie's negatives first; and the ties that hold a positive.

    Only there does the ROC curve rise. A step has where its tie starts, where its positives do, and
    where it ends.
    """
    ordered, steps = rows.copy(), np.empty((truth.sum() + 1, 3), np.int32)
    first = positives = step = 0
    for row in range(starts[-1]):
        positives += truth[row]
        if ends_tie[row]:
            end = row + 1
            # Size is tested first, since a branch on the class of each lone row would mispredict.
            if end - first > 1 and 0 < positives < end - first:
                free = np.array([first, end - positives])
                for tied in range(first, end):
                    ordered[free[int(truth[tied])]] = rows[tied]
                    free[int(truth[tied])] += 1
            steps[step, 0], steps[step, 1], steps[step, 2] = first, end - positives, end
            first, positives, step = end, 0, step + (positives > 0)
    return ordered, steps[:step]


@inlined
def _mass(mass: Array | None, first: int, end: int) -> float:
    if mass is None:
        return float(end - first)
    total = 0.0
    for row in range(first, end):
        total += mass[row]
    return total


@compiled
def sweep(
    table: Array,
    offsets: Array,
    starts: Array,
    steps: Array,
    top: Array,
    negative_scale: Array,
    mass: Array | None,
    spread: Array,
) -> Array:
    """The fields of `RankSums` for each level, from one pass down the `roc_steps`.

    `top` is the weight of negatives and of positives above all rows. `negative_scale`
    multiplies the negatives' weights wherever precision is taken.
    """
    levels, width = negative_scale.shape
    sums, step = np.zeros((4, levels, width)), 0
    # Each class's weight so far less its mass; then the negatives' above the current tie.
    extra = np.empty((3, width), np.float32)
    extra_fp, extra_tp = extra[0], extra[1]
    for level in range(levels):
        positives, misordered, precision = sums[0, level], sums[2, level], sums[3, level]
        scale = negative_scale[level]
        for b in range(width):
            extra_fp[b], extra_tp[b] = top[level, 0, b], top[level, 1, b]
            positives[b] = extra_tp[b]
        row, n_positive, n_negative = starts[level], 0.0, 0.0
        while step < len(steps) and steps[step, 0] < starts[level + 1]:
            tie, cases, end = steps[step, 0], steps[step, 1], steps[step, 2]
            _add_rows(extra_fp, table, offsets, spread, row, tie)
            n_above, above = n_negative + _mass(mass, row, tie), np.uint64(2 * (tie < cases))
            if above:
                for b in range(width):
                    extra[2, b] = extra_fp[b]
                _add_rows(extra_fp, table, offsets, spread, tie, cases)
            _add_rows(extra_tp, table, offsets, spread, cases, end)
            n_negative = n_above + _mass(mass, tie, cases)
            n_positive += _mass(mass, cases, end)
            for b in range(np.uint64(width)):
                tp = n_positive + np.float64(extra_tp[b])
                fp = n_negative + np.float64(extra_fp[b])
                if mass is not None:  # rounding, where a resample lacks the first rows
                    tp, fp = np.maximum(tp, 0.0), np.maximum(fp, 0.0)
                gain, positives[b] = tp - positives[b], tp
                misordered[b] += gain * (fp + n_above + extra[above, b]) * 0.5
                precision[b] += gain * tp / (tp + fp * scale[b] + 1e-300)
            row, step = end, step + 1
        _add_rows(extra_fp, table, offsets, spread, row, starts[level + 1])
        n_negative += _mass(mass, row, starts[level + 1])
        for b in range(width):
            sums[1, level, b] = n_negative + np.float64(extra_fp[b])
    return sums


@compiled
def placements(starts: Array, truth: Array, ends_tie: Array, mass: Array | None = None) -> Array:
    """DeLong's placements: how many of its level's other class each row is ordered rightly with.

    A tie counts half. The arguments are fields of `Ranked`.
    """
    placed = np.empty(len(truth))
    for level in range(len(starts) - 1):
        first, last = starts[level], starts[level + 1]
        above, below = 0.0, float(last - first - truth[first:last].sum())
        if mass is not None:
            below = float((mass[first:last] * ~truth[first:last]).sum())
        while first < last:
            end, hits, misses = _tie(first, truth, ends_tie, mass)
            for row in range(first, end):
                placed[row] = below - misses / 2 if truth[row] else above + hits / 2
            above, below, first = above + hits, below - misses, end
    return placed


@compiled
def delong(
    starts: Array,
    truth: Array,
    placed: Array,
    classes: Array,
    mass: Array | None,
    squares: Array | None,
) -> tuple[Array, Array, Array]:
    """From `placements`: each level's AUROC, each row's influence on it, and its variance."""
    aurocs, variance = np.full(len(classes), np.nan), np.zeros(len(classes))
    influence = np.zeros(len(truth))
    for level in range(len(classes)):
        negatives, positives = classes[level]
        pairs = negatives * positives
        if pairs > 0:
            first, last, total = starts[level], starts[level + 1], 0.0
            aurocs[level] = area = _auroc_of_placements(placed, mass, first, last, pairs)
            for row in range(first, last):
                effect = (placed[row] - area * (negatives if truth[row] else positives)) / pairs
                influence[row] = effect
                total += effect**2 * (1.0 if squares is None else squares[row])
            variance[level] = total
    return aurocs, influence, variance


@compiled
def _auroc_of_placements(
    placed: Array, mass: Array | None, first: int, last: int, pairs: float
) -> float:
    """The Mann-Whitney statistic. Each rightly ordered pair is counted from both of its rows."""
    total = 0.0
    for row in range(first, last):
        total += placed[row] * (1.0 if mass is None else mass[row])
    return min(max(total / (2 * pairs), 0.0), 1.0)


def auroc_of_ranked(ranked: Ranked, weights: Array | None = None) -> float:
    """The AUROC of rows ranked as one level, with `weights` in that order. NaN for one class."""
    truth = ranked.truth
    if weights is None:
        pairs = float(truth.sum()) * float((~truth).sum())
    else:
        pairs = float(weights @ truth) * float(weights @ ~truth)
    if not pairs > 0:
        return math.nan
    placed = placements(ranked.starts, truth, ranked.ends_tie, weights)
    return _auroc_of_placements(placed, weights, 0, len(truth), pairs)


def auroc(scores: Array, is_case: Array, weights: Array | None = None) -> float:
    """The chance that a case outscores a non-case, a tie counting half. NaN for one class.

    Rows whose score is NaN are left out.
    """
    scored = np.flatnonzero(~np.isnan(scores))
    rows = scored[np.argsort(scores[scored])[::-1]]
    ordered = scores[rows]
    ends_tie = np.append(ordered[:-1] != ordered[1:], True)
    ranked = Ranked(rows, np.array([0, len(rows)]), np.asarray(is_case, bool)[rows], ends_tie)
    return auroc_of_ranked(ranked, None if weights is None else np.asarray(weights, float)[rows])
