"""A metric's estimate and draws in every level of one grouping."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from auditor.arrays import Array, divide
from auditor.constants import CELL_PRIOR
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import ONE_CELL
from auditor.core.data.score import Model, Score
from auditor.core.inference.custom_metrics import custom_draws
from auditor.core.inference.design_effects import Clustering, adjusted_pseudo_values, unseen_weights
from auditor.core.inference.resampler import Resampler
from auditor.core.inference.score_draws import fits, ks_draws, partly_unpaired, rank_sums
from auditor.metrics.base import AuditorMetric, bounds_of, is_custom, needs_outcome, needs_threshold
from auditor.metrics.confusion import ConfusionMetric, Counts
from auditor.metrics.counts import Count
from auditor.metrics.probability import FittedMetric, LogLoss, RowSums, SumMetric
from auditor.metrics.ranking import KS, RankingMetric


@dataclass(frozen=True, eq=False)
class Sample:
    """One model in the levels of one grouping."""

    resampler: Resampler
    model: Model
    grouping: Grouping

    @property
    def observed(self) -> Self:
        """The same sample with no resampling, for estimates alone."""
        return self._observed if self.resampler.resamples else self

    @property
    def with_outcomes(self) -> Self:
        cohort = self.resampler.cohort
        return self if cohort.n_known == len(cohort) else self._with_outcomes

    @property
    def everybody(self) -> Self:
        return self._everybody if self.grouping.people.before_follow_up else self

    def rows_for(self, metric: AuditorMetric) -> Self:
        """Rows with an unknown outcome count only in metrics that need none."""
        return self.with_outcomes if needs_outcome(metric) else self.everybody

    @cached_property
    def classes(self) -> Array:
        """Negatives and positives by level."""
        return self.resampler.cohort.classes(self.grouping)

    @cached_property
    def clustering(self) -> Clustering:
        # Both models of a pair take the reference's, so that their shared noise still cancels.
        model = self.model.partner if self.model.partner and self.model.side else self.model
        return self.resampler.clustering(self.grouping, model.score)

    def draws(self, metric: AuditorMetric) -> Array:
        """A row a level: the estimate, then the draws."""
        draws = self._draws(metric)
        if not self.needs_stretching:
            return draws
        return np.hstack([draws[:, :1], np.clip(self.stretched(draws[:, 1:]), *bounds_of(metric))])

    @property
    def needs_stretching(self) -> bool:
        """Whether draws are widened, as Bayesian ones are too narrow with few clusters."""
        resampler = self.resampler
        return (
            resampler.config.cluster is not None
            and resampler.resamples > 0
            and not resampler.is_ordinary
        )

    def stretched(self, draws: Array) -> Array:
        """Draws widened about their mean, in levels with few clusters."""
        centre = mean_of_defined(draws)[:, None]
        stretch = self.clustering.stretch(self.resampler.config.tail)[:, None]
        return np.asarray(centre + (draws - centre) * stretch)

    def counts(self, metric: AuditorMetric) -> Counts:
        """The confusion matrix, or for a metric that needs no threshold, the two classes."""
        return self._confusion if needs_threshold(metric) else self._unflagged

    def sampled(self, metric: AuditorMetric) -> Counts:
        """As `counts`, of the people themselves, whatever they weigh. It has no draws."""
        cohort, flagged = self.resampler.cohort, self.model.flagged
        if not cohort.people.is_weighted:
            return Counts(*(count[:, :1] for count in self.counts(metric)))
        kind = flagged if flagged is not None and needs_threshold(metric) else ONE_CELL
        tn, fp, fn, tp = self.grouping.count(cohort.truth * np.int8(2) + kind, 4).T[..., None]
        return Counts.of_cells(tp, fp, fn, tn)

    def with_prior(self, cells: Array, prior: Array, kind: Array) -> Array:
        """Add pseudo-rows to weights by level, class and kind, then hold strata to their sizes."""
        pseudo = self._pseudo_rows(prior, "cells")
        weights: Array = cells + pseudo * self._pseudo_weight(kind, prior.shape[1])[..., None]
        if self.resampler.stratified:
            weights *= self.resampler.class_scale(weights.sum(axis=2))[:, :, None]
        return weights

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        """Weights by level, class and kind of row; and which kinds are flagged."""
        kind, is_flagged = self.model.kinds()
        return self.resampler.cells(self.grouping, kind, len(is_flagged)), is_flagged

    def _draws(self, metric: AuditorMetric) -> Array:
        resampler, model, grouping = self.resampler, self.model, self.grouping
        if is_custom(metric):
            return custom_draws(metric, resampler, model, grouping)
        if isinstance(metric, Count) and resampler.cohort.people.is_weighted:
            return metric.formula(self.sampled(metric))
        if isinstance(metric, ConfusionMetric):
            return metric.formula(self.counts(metric))
        if isinstance(metric, SumMetric):
            return metric.formula(self._row_sums(metric))
        if isinstance(metric, RankingMetric):
            scale = self._class_pseudo_weight
            if isinstance(metric, KS):
                return ks_draws(resampler, model.score, model.side, grouping, scale)
            return metric.formula(rank_sums(resampler, model.score, model.side, grouping, scale))
        assert isinstance(metric, FittedMetric)
        draws = fits(resampler, metric, model.score, grouping).draws
        return partly_unpaired(metric, draws, resampler.cohort, grouping) if model.side else draws

    def _pseudo_weight(self, kind: Array, kinds: int) -> Array:
        """By level, class and kind, a pseudo-row's weight: that of one independent observation."""
        cohort, effect = self.resampler.cohort, self.clustering.design_effect[:, :, None]
        if not (cohort.people.is_weighted and self.resampler.resamples):
            return effect
        return np.asarray(effect * unseen_weights(self._weighed, cohort.truth, kind, kinds))

    @cached_property
    def _class_pseudo_weight(self) -> Array:
        return self._pseudo_weight(ONE_CELL, 1)[:, :, 0]

    @property
    def _weighed(self) -> Grouping:
        """The levels whose weights the pseudo-rows follow."""
        return self.grouping

    def _pseudo_rows(self, prior: Array, purpose: str) -> Array:
        return self.resampler.pseudo_rows(self.grouping, prior, purpose)

    @cached_property
    def _with_outcomes(self) -> Self:
        return replace(self, grouping=self.resampler.cohort.with_outcomes(self.grouping))

    @cached_property
    def _everybody(self) -> Self:
        resampler = replace(self.resampler, cohort=self.resampler.cohort.everybody)
        return replace(self, resampler=resampler, grouping=self.grouping.everybody)

    @cached_property
    def _observed(self) -> Self:
        return replace(self, resampler=replace(self.resampler, resamples=0))

    @cached_property
    def _confusion(self) -> Counts:
        return self._counts(*self.cells, self.model.kinds()[0])

    @cached_property
    def _unflagged(self) -> Counts:
        cells = self.resampler.cells(self.grouping, ONE_CELL, 1)
        return self._counts(cells, np.array([False]), ONE_CELL)

    def _counts(self, cells: Array, is_flagged: Array, kind: Array) -> Counts:
        cells = self.with_prior(cells, np.full(cells.shape[1:3], CELL_PRIOR), kind)
        tn, fn = cells[:, :, ~is_flagged].sum(axis=2).swapaxes(0, 1)
        fp, tp = cells[:, :, is_flagged].sum(axis=2).swapaxes(0, 1)
        return Counts.of_cells(tp, fp, fn, tn)

    def _row_sums(self, metric: SumMetric) -> RowSums:
        """Sums for a metric that is a mean over rows, with a pseudo-row in each class."""
        resampler, grouping, score = self.resampler, self.grouping, self.model.score
        rows = resampler.class_totals(grouping)
        values = _value_sums(resampler, metric, score, grouping)
        mean = divide(values[..., 0].sum(axis=1), rows[..., 0].sum(axis=1))
        unseen = np.empty((len(grouping), 2))
        unseen[:, 0], unseen[:, 1] = metric.pseudo_row_values(mean, grouping.effective_sizes)
        if resampler.cohort.people.is_weighted and resampler.resamples:
            unseen = adjusted_pseudo_values(
                unseen, metric, grouping, resampler.cohort.truth, score.risk
            )
        if self.model.partner and isinstance(metric, LogLoss):
            # It has no ceiling, so one wild miss would otherwise tell two models apart.
            pair = score, self.model.partner.score
            worst = [_worst_rows(resampler.cohort, metric, either, grouping) for either in pair]
            unseen[:, 1] = np.max([unseen[:, 1], *worst], axis=0)
        prior = np.full(2, CELL_PRIOR)
        pseudo = self._pseudo_rows(prior, "sums")
        if self.model.side:
            pseudo = resampler.partly_redrawn(grouping, pseudo, prior, metric.unshared)
        pseudo = pseudo * self._class_pseudo_weight[:, :, None]
        rows, values = rows + pseudo, values + pseudo * unseen[:, :, None]
        scale = resampler.class_scale(rows)
        rows, values = rows * scale, values * scale
        return RowSums(rows.sum(axis=1), rows[:, 1], values.sum(axis=1))


@cached
def _value_sums(resampler: Resampler, metric: SumMetric, score: Score, grouping: Grouping) -> Array:
    return resampler.class_sums(grouping, metric.row_values(resampler.cohort.truth, score.risk))


@cached
def _worst_rows(cohort: Cohort, metric: SumMetric, score: Score, grouping: Grouping) -> Array:
    return grouping.maxima(metric.row_values(cohort.truth, score.risk))


def mean_of_defined(draws: Array) -> Array:
    defined = ~np.isnan(draws)
    return divide(draws.sum(axis=-1, where=defined), np.count_nonzero(defined, axis=-1))
