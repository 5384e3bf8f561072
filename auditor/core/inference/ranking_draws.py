"""Draws of the sums behind ranking metrics.

Draws of the KS statistic, less the optimism that comes of picking the best cut.

A bootstrap would pick again in every resample, and so add that optimism a second time. Here a
draw is the separation at the observed cut, less a multiple of what picking again would gain.
"""

import numpy as np

from auditor.arrays import Array, divide
from auditor.constants import RANK_PRIOR, RANK_PRIOR_SCALE, RANK_UNSHARED
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import arrange
from auditor.core.data.people import at
from auditor.core.data.score import Score
from auditor.core.inference import kernels
from auditor.core.inference.resampler import Resampler
from auditor.metrics.ranking import RankSums

PRIOR, PRIOR_SCALE = np.array(RANK_PRIOR), np.array(RANK_PRIOR_SCALE)


@cached
def rank_sums(
    resampler: Resampler, score: Score, side: int, grouping: Grouping, scale: Array
) -> RankSums:
    """No threshold enters, so moving one finds these cached. `scale` sizes the pseudo-rows."""
    ranked = resampler.cohort.ranked(score, grouping)
    pseudo = resampler.pseudo_rows(grouping, PRIOR, "ranking")
    if side:
        pseudo = resampler.partly_redrawn(grouping, pseudo, PRIOR, RANK_UNSHARED)
    top, bottom = (pseudo * PRIOR_SCALE[..., None] * scale[:, None, :, None]).swapaxes(0, 1)
    negative_scale = np.ones((len(grouping), 1 + resampler.resamples))
    if resampler.stratified:
        by_class = resampler.class_scale(resampler.class_totals(grouping) + top + bottom)
        negative_scale = np.nan_to_num(divide(by_class[:, 0], by_class[:, 1]))

    mass = at(resampler.cohort.people.mass, ranked.rows)

    def kernel(table: Array, offsets: Array, spread: Array | None, columns: slice) -> Array:
        width, rows = (
            columns.stop - columns.start,
            (ranked.starts, ranked.truth, ranked.ends_tie),
        )
        start, scaled = top[..., columns].copy(), negative_scale[:, columns].copy()
        return kernels.sweep(table, offsets, width, *rows, start, scaled, mass, spread)

    positives, negatives, misordered, precision = resampler.run(grouping, ranked.rows, kernel)
    positives, negatives = resampler.emptied(positives), resampler.emptied(negatives)
    for ends, above in ((top, (0.0, 0.0)), (bottom, (negatives, positives))):
        fp, tp = above[0] + ends[:, 0], above[1] + ends[:, 1]
        misordered += ends[:, 1] * (fp - ends[:, 0] / 2)
        precision += ends[:, 1] * tp / (tp + fp * negative_scale + np.finfo(float).tiny)
    return RankSums(tp, fp, misordered.copy(), precision.copy())


# Other cuts are tried in so many places on each side of the observed one, most of them near it.
STEPS = 8
# Set by benchmarks/interval_coverage.py: the gain falls short of the optimism by this factor, and
# each class has a pseudo-row of this weight above all scores, and one below.
OPTIMISM, KS_PRIOR = 1.5, np.full((2, 2), 0.5)


@cached
def ks_draws(
    resampler: Resampler, score: Score, side: int, grouping: Grouping, scale: Array
) -> Array:
    """A row a level: the estimate, then the draws. `scale` sizes the pseudo-rows."""
    ranked = resampler.cohort.ranked(score, grouping)
    level = np.repeat(np.arange(len(grouping)), np.diff(ranked.starts))
    cells = (2 * level + ranked.truth) * 2 * STEPS + _steps(
        resampler.cohort, score, grouping, level
    )
    order, starts = arrange(cells, 4 * STEPS * len(grouping))
    sums = resampler.sums(grouping, ranked.rows[order], starts, None)
    sums = sums.reshape(len(grouping), 2, 2 * STEPS, 1 + resampler.resamples)
    pseudo = resampler.pseudo_rows(grouping, KS_PRIOR, "separation")
    if side:
        pseudo = resampler.partly_redrawn(grouping, pseudo, KS_PRIOR, RANK_UNSHARED)
    sums[:, :, [0, -1]] += pseudo * scale[:, :, None, None]
    above = np.cumsum(sums, axis=2, out=sums)
    gaps = divide(above[:, 1], above[:, 1, -1:]) - divide(above[:, 0], above[:, 0, -1:])
    observed = gaps[:, STEPS - 1] * np.where(gaps[:, STEPS - 1, :1] < 0, -1, 1)
    gain = np.abs(gaps).max(axis=1) - observed
    gain[:, 0] = 0
    return np.asarray((observed - OPTIMISM * gain).clip(0, 1))


def _steps(cohort: Cohort, score: Score, grouping: Grouping, level: Array) -> Array:
    """For each ranked row, its stretch of the scores. The best cut comes after `STEPS` of them."""
    ranked, totals = cohort.ranked(score, grouping), cohort.class_masses(grouping)
    mass = at(cohort.people.mass, ranked.rows)
    shares = np.array([~ranked.truth, ranked.truth]) * (1.0 if mass is None else mass)
    running = np.pad(np.cumsum(shares, axis=1), ((0, 0), (1, 0)))
    ends = np.flatnonzero(ranked.ends_tie) + 1
    own = level[ends - 1]  # from here on, arrays go by run of equal scores
    before, after = (
        np.nan_to_num(divide(running[:, edge] - running[:, ranked.starts[own]], totals[own].T))
        for edge in (np.append(0, ends)[:-1], ends)
    )
    best = np.lexsort((-np.abs(after[1] - after[0]), own))[np.searchsorted(own, own)]
    # Most noise comes from the rarer class, so distance is counted mostly in that.
    pace = np.nan_to_num(divide(totals[:, ::-1], totals.sum(axis=1, keepdims=True)))[own].T
    distance = np.sqrt(np.abs(((before - after[:, best]) * pace).sum(axis=0))) * STEPS
    is_beyond = np.arange(len(ends)) > best
    steps = np.where(is_beyond, STEPS + np.floor(distance), STEPS - np.ceil(distance).clip(1))
    return np.repeat(steps.clip(0, 2 * STEPS - 1).astype(int), np.diff(ends, prepend=0))
