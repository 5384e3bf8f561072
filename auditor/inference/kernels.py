"""The compiled loops. Resamples are innermost, so that the processor does eight at a time.

Row `r` has weight `1 + table[offsets[r] + b]` in resample `b`. Keeping the 1 out of the table
keeps float32 sums small, and so precise; and a table of zeros gives the exact estimate.
"""

import numpy as np

from auditor.arrays import Array, compiled


@compiled
def weighted_sums(table: Array, offsets: Array, width: int, starts: Array, values: Array) -> Array:
    """For each run of rows, how far each resample moves the sum of `values`."""
    sums = np.zeros((len(starts) - 1, width), np.float32)
    for run in range(len(starts) - 1):
        total, row, end = sums[run], starts[run], starts[run + 1]
        while row + 4 <= end:  # four rows to each pass over the totals
            w0, w1 = table[offsets[row] :], table[offsets[row + 1] :]
            w2, w3 = table[offsets[row + 2] :], table[offsets[row + 3] :]
            v0, v1, v2, v3 = values[row], values[row + 1], values[row + 2], values[row + 3]
            for b in range(width):
                total[b] += (v0 * w0[b] + v1 * w1[b]) + (v2 * w2[b] + v3 * w3[b])
            row += 4
        for last in range(row, end):
            weights, value = table[offsets[last] :], values[last]
            for b in range(width):
                total[b] += value * weights[b]
    return sums


@compiled
def sweep(
    table: Array,
    offsets: Array,
    width: int,
    starts: Array,
    truth: Array,
    ends_tie: Array,
    top: Array,
    negative_scale: Array,
) -> Array:
    """The fields of `RankSums` for each level, from one pass down its scores.

    `top` is the weight of negatives and of positives above all rows. `negative_scale`
    multiplies the negatives' weights wherever precision is taken.
    """
    sums = np.zeros((4, len(starts) - 1, width))
    extra = np.empty((2, width), np.float32)  # each class's weight so far, less its row count
    before_tie = np.empty(width, np.float32)
    for level in range(len(starts) - 1):
        positives, misordered, precision = sums[0, level], sums[2, level], sums[3, level]
        extra_negative, extra_positive, scale = extra[0], extra[1], negative_scale[level]
        for b in range(width):
            extra_negative[b], extra_positive[b] = top[level, 0, b], top[level, 1, b]
            positives[b] = extra_positive[b]
        n_positive = n_negative = 0
        first = starts[level]
        while first < starts[level + 1]:
            end, hits = first + 1, int(truth[first])
            while not ends_tie[end - 1]:
                end, hits = end + 1, hits + truth[end]
            misses, before = end - first - hits, extra_negative
            if hits and misses:
                before = before_tie
                for b in range(width):
                    before[b] = extra_negative[b]
            for row in range(first, end):
                weights = table[offsets[row] :]
                total = extra_positive if truth[row] else extra_negative
                for b in range(width):
                    total[b] += weights[b]
            n_positive, n_negative, first = n_positive + hits, n_negative + misses, end
            if hits:
                for b in range(width):
                    tp = n_positive + np.float64(extra_positive[b])
                    fp = n_negative + np.float64(extra_negative[b])
                    gain, positives[b] = tp - positives[b], tp
                    misordered[b] += gain * (fp + (n_negative - misses) + before[b]) * 0.5
                    precision[b] += gain * tp / (tp + fp * scale[b] + 1e-300)
        for b in range(width):
            sums[1, level, b] = n_negative + np.float64(extra_negative[b])
    return sums


@compiled
def resample_counts(seed: np.uint64, starts: Array, width: int) -> Array:
    """A table of how often each unit is drawn, when each stratum is resampled at its own size."""
    units, state = starts[-1], seed
    counts = np.full((width, units), -1, np.int8)
    for stratum in range(len(starts) - 1):
        size = np.uint64(starts[stratum + 1] - starts[stratum])
        for b in range(width):
            drawn = counts[b, starts[stratum] :]
            for _ in range(size):
                # Knuth's 64-bit congruential generator, inline: a call into NumPy's costs more
                # than the rest of the loop. Only its well-mixed high bits are used.
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                drawn[(state >> np.uint64(28)) * size >> np.uint64(36)] += 1
    table = np.empty((units, width), np.int8)
    for first in range(0, units, 64):  # transposed in tiles, which stay in the cache
        for b in range(width):
            source, target = counts[b, first : first + 64], table[first : first + 64, b]
            for unit in range(len(source)):
                target[unit] = source[unit]
    return table.ravel()
