"""Draws of a fitted metric, each one Newton step from the fit, so that none needs a refit."""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from auditor.arrays import Array, divide, in_threads
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.people import at, product
from auditor.core.data.score import Score
from auditor.core.inference.design_effects import class_heaviness
from auditor.core.inference.resampler import Resampler
from auditor.metrics.recalibration import FittedMetric


class Fits(NamedTuple):
    draws: Array
    notes: Array


def partly_unpaired(
    metric: FittedMetric, draws: Array, cohort: Cohort, grouping: Grouping
) -> Array:
    """Draws for the second model of a pair. On a few events, models agree more than they will.

    The more so where weights are uneven.
    """
    events = cohort.effective_classes(grouping).min(axis=1).clip(1)
    unevenness = 1 - divide(grouping.effective_sizes, grouping.sizes)
    own = (np.fmax(metric.unshared, unevenness) / events)[:, None]
    moves = draws[:, 1:] - draws[:, :1]
    mixed = np.sqrt(1 - own) * moves + np.sqrt(own) * np.roll(moves, 1, axis=1)
    return np.hstack([draws[:, :1], draws[:, :1] + mixed])


@cached
def fits(resampler: Resampler, metric: FittedMetric, score: Score, grouping: Grouping) -> Fits:
    ranked, people = resampler.cohort.ranked(score, grouping), resampler.cohort.people
    logits, influence = score.logits[ranked.rows], np.zeros(len(ranked.rows))

    heaviness = class_heaviness(grouping, resampler.cohort.truth) if people.is_weighted else None

    def fit(level: int) -> tuple[float, float, str]:
        span = ranked.span(level)
        truth, rows = ranked.truth[span], ranked.rows[span]
        counts, mass = at(people.counts, rows), at(people.mass, rows)
        found = metric.fit(truth, logits[span], counts, mass, at(heaviness, level))
        influence[span] = found.influence
        if (
            not resampler.plain
            and (spread := product(at(people.squares, rows), influence[span] ** 2).sum()) > 0
        ):
            # Few events understate the rows' spread, so the likelihood's variance is a floor.
            influence[span] *= np.sqrt(max(1, found.variance / spread))
        if resampler.stratified and found.variance:
            means = np.bincount(truth, product(mass, influence[span])) / np.bincount(truth, mass)
            influence[span] -= means[truth.astype(int)]
        return found.value, found.bend, found.note

    found = in_threads(fit, range(len(grouping)))
    values, bends, notes = np.array(found, object).reshape(-1, 3).T
    sums = resampler.sums(grouping, ranked.rows, ranked.starts, influence)
    moves = sums - sums[:, :1]
    if not resampler.plain:
        # One step has the skew of a few odd rows. Mirror that away, and lengthen the side on
        # which the likelihood falls slowly.
        moves[:, ::2] *= -1
        moves *= exprel(np.clip(bends.astype(float)[:, None] * moves, 0, 2))
    return Fits(values.astype(float)[:, None] + moves, notes)
