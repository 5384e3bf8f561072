"""Draws of the metrics that need each row's score: AUROC, average precision, KS and fits."""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from auditor.arrays import Array, divide, in_threads
from auditor.constants import RANK_PRIOR, RANK_PRIOR_SCALE, RANK_UNSHARED
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import arrange
from auditor.core.data.people import at, product
from auditor.core.data.score import Score
from auditor.core.inference import kernels
from auditor.core.inference.design_effects import class_weight_per_trial
from auditor.core.inference.resampler import Resampler
from auditor.metrics.probability import FittedMetric
from auditor.metrics.ranking import RankSums

PRIOR, PRIOR_SCALE = np.array(RANK_PRIOR), np.array(RANK_PRIOR_SCALE)


@cached
def rank_sums(
    resampler: Resampler, score: Score, side: int, grouping: Grouping, scale: Array
) -> RankSums:
    """Draws of the sums behind AUROC and average precision.

    No threshold enters, so moving one finds these cached. `side` is that of `Model`, and `scale` is
    the weight of the pseudo-rows.
    """
    ranked = resampler.cohort.ranked(score, grouping)
    pseudo = resampler.pseudo_rows(grouping, PRIOR, "ranking")
    if side:
        pseudo = resampler.partly_redrawn(grouping, pseudo, PRIOR, RANK_UNSHARED)
    top, bottom = (pseudo * PRIOR_SCALE[..., None] * scale[:, None, :, None]).swapaxes(0, 1)
    negative_scale = np.ones((len(grouping), 1 + resampler.resamples))
    if resampler.stratified:
        by_class = resampler.class_scale(resampler.class_totals(grouping) + top + bottom)
        negative_scale = np.nan_to_num(divide(by_class[:, 0], by_class[:, 1]))

    rows, steps = kernels.roc_steps(*ranked)
    mass, ones = at(resampler.cohort.people.mass, rows), np.ones(len(rows), np.float32)

    def kernel(table: Array, offsets: Array, spread: Array | None, columns: slice) -> Array:
        start, scaled = top[..., columns].copy(), negative_scale[:, columns].copy()
        moves = ones if spread is None else spread
        return kernels.sweep(table, offsets, ranked.starts, steps, start, scaled, mass, moves)

    positives, negatives, misordered, precision = resampler.run(grouping, rows, kernel)
    positives, negatives = resampler.zero_if_empty(positives), resampler.zero_if_empty(negatives)
    for ends, above in ((top, (0.0, 0.0)), (bottom, (negatives, positives))):
        fp, tp = above[0] + ends[:, 0], above[1] + ends[:, 1]
        misordered += ends[:, 1] * (fp - ends[:, 0] / 2)
        precision += ends[:, 1] * tp / (tp + fp * negative_scale + np.finfo(float).tiny)
    return RankSums(tp, fp, misordered.copy(), precision.copy())


# Other cuts are tried in so many places on each side of the observed one, most of them near it.
KS_STEPS = 8
# Set by benchmarks/interval_coverage.py: the gain falls short of the optimism by this factor, and
# each class has a pseudo-row of this weight above all scores, and one below.
KS_OPTIMISM, KS_PRIOR = 1.5, np.full((2, 2), 0.5)


@cached
def ks_draws(
    resampler: Resampler, score: Score, side: int, grouping: Grouping, scale: Array
) -> Array:
    """The KS statistic in each level, then draws less the optimism of picking the best cut.

    A bootstrap would pick again in every resample, and so add that optimism a second time. Here a
    draw is the separation at the observed cut, less a multiple of what picking again would gain.
    """
    ranked = resampler.cohort.ranked(score, grouping)
    level = np.repeat(np.arange(len(grouping)), np.diff(ranked.starts))
    steps = _ks_steps(resampler.cohort, score, grouping, level)
    cells = (2 * level + ranked.truth) * 2 * KS_STEPS + steps
    order, starts = arrange(cells, 4 * KS_STEPS * len(grouping))
    sums = resampler.sums(grouping, ranked.rows[order], starts, None)
    sums = sums.reshape(len(grouping), 2, 2 * KS_STEPS, 1 + resampler.resamples)
    pseudo = resampler.pseudo_rows(grouping, KS_PRIOR, "separation")
    if side:
        pseudo = resampler.partly_redrawn(grouping, pseudo, KS_PRIOR, RANK_UNSHARED)
    sums[:, :, [0, -1]] += pseudo * scale[:, :, None, None]
    above = np.cumsum(sums, axis=2, out=sums)
    gaps = divide(above[:, 1], above[:, 1, -1:]) - divide(above[:, 0], above[:, 0, -1:])
    observed = gaps[:, KS_STEPS - 1] * np.where(gaps[:, KS_STEPS - 1, :1] < 0, -1, 1)
    gain = np.abs(gaps).max(axis=1) - observed
    gain[:, 0] = 0
    return np.asarray((observed - KS_OPTIMISM * gain).clip(0, 1))


def _ks_steps(cohort: Cohort, score: Score, grouping: Grouping, level: Array) -> Array:
    """For each ranked row, its band of scores. The best cut comes after `KS_STEPS` bands."""
    ranked, totals = cohort.ranked(score, grouping), cohort.class_masses(grouping)
    mass = at(cohort.people.mass, ranked.rows)
    shares = np.array([~ranked.truth, ranked.truth]) * (1.0 if mass is None else mass)
    running = np.pad(np.cumsum(shares, axis=1), ((0, 0), (1, 0)))
    ends = np.flatnonzero(ranked.ends_tie) + 1
    run_level = level[ends - 1]  # from here on, arrays go by run of equal scores
    before, after = (
        np.nan_to_num(
            divide(running[:, edge] - running[:, ranked.starts[run_level]], totals[run_level].T)
        )
        for edge in (np.append(0, ends)[:-1], ends)
    )
    best = np.lexsort((-np.abs(after[1] - after[0]), run_level))[
        np.searchsorted(run_level, run_level)
    ]
    # Most noise comes from the rarer class, so distance is counted mostly in that.
    pace = np.nan_to_num(divide(totals[:, ::-1], totals.sum(axis=1, keepdims=True)))[run_level].T
    distance = np.sqrt(np.abs(((before - after[:, best]) * pace).sum(axis=0))) * KS_STEPS
    is_beyond = np.arange(len(ends)) > best
    steps = np.where(is_beyond, KS_STEPS + np.floor(distance), KS_STEPS - np.ceil(distance).clip(1))
    return np.repeat(steps.clip(0, 2 * KS_STEPS - 1).astype(int), np.diff(ends, prepend=0))


class Fits(NamedTuple):
    draws: Array
    notes: Array


def partly_unpaired(
    metric: FittedMetric, draws: Array, cohort: Cohort, grouping: Grouping
) -> Array:
    """Draws for the model of a pair that is not the reference.

    On a few events, models agree more than they will. The more so where weights are uneven.
    """
    events = cohort.effective_classes(grouping).min(axis=1).clip(1)
    unevenness = 1 - divide(grouping.effective_sizes, grouping.sizes)
    unshared = (np.fmax(metric.unshared, unevenness) / events)[:, None]
    moves = draws[:, 1:] - draws[:, :1]
    mixed = np.sqrt(1 - unshared) * moves + np.sqrt(unshared) * np.roll(moves, 1, axis=1)
    return np.hstack([draws[:, :1], draws[:, :1] + mixed])


@cached
def fits(resampler: Resampler, metric: FittedMetric, score: Score, grouping: Grouping) -> Fits:
    """A calibration slope or intercept in each level, with one-step bootstrap draws.

    Each draw is one Newton step from the fit, by the rows' influence, so none needs a refit.
    """
    ranked, people = resampler.cohort.ranked(score, grouping), resampler.cohort.people
    logits, influence = score.logits[ranked.rows], np.zeros(len(ranked.rows))

    weight_per_trial = (
        class_weight_per_trial(grouping, resampler.cohort.truth) if people.is_weighted else None
    )

    def fit(level: int) -> tuple[float, float, str]:
        span = ranked.positions(level)
        truth, rows = ranked.truth[span], ranked.rows[span]
        counts, mass = at(people.counts, rows), at(people.mass, rows)
        result = metric.fit(truth, logits[span], counts, mass, at(weight_per_trial, level))
        influence[span] = result.influence
        spread = product(at(people.squares, rows), influence[span] ** 2).sum()
        if not resampler.is_ordinary and spread > 0:
            # Few events understate the rows' spread, so the likelihood's variance is a floor.
            influence[span] *= np.sqrt(max(1, result.variance / spread))
        if resampler.stratified and result.variance:
            means = np.bincount(truth, product(mass, influence[span])) / np.bincount(truth, mass)
            influence[span] -= means[truth.astype(int)]
        return result.value, result.bend, result.note

    results = in_threads(fit, range(len(grouping)))
    values, bends, notes = np.array(results, object).reshape(-1, 3).T
    sums = resampler.sums(grouping, ranked.rows, ranked.starts, influence)
    moves = sums - sums[:, :1]
    if not resampler.is_ordinary:
        # One step has the skew of a few odd rows. Mirror that away, and lengthen the side on
        # which the likelihood falls slowly.
        moves[:, ::2] *= -1
        moves *= exprel(np.clip(bends.astype(float)[:, None] * moves, 0, 2))
    return Fits(values.astype(float)[:, None] + moves, notes)
