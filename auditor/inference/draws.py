"""A metric's estimate and draws in every level of one grouping."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.arrays import Array, divide
from auditor.data.grouping import Grouping
from auditor.inference.clustering import Clustering
from auditor.inference.custom import custom_draws
from auditor.inference.fitted import fits
from auditor.inference.model import Model
from auditor.inference.ranking import rank_sums
from auditor.inference.resampler import Resampler
from auditor.metrics.base import AuditorMetric, bounds_of, is_custom, needs_threshold
from auditor.metrics.confusion import ConfusionMetric, Counts, Rate
from auditor.metrics.probability import RowSums, SumMetric
from auditor.metrics.ranking import RankingMetric
from auditor.metrics.recalibration import FittedMetric

CELL_PRIOR = 0.5  # the Jeffreys prior


@dataclass(frozen=True, eq=False)
class Sample:
    """One model in the levels of one grouping or, with `rest`, in all levels but each one."""

    resampler: Resampler
    model: Model
    grouping: Grouping
    rest: bool = False

    @cached_property
    def observed(self) -> "Sample":
        """The same sample with no resampling, for estimates alone."""
        if not self.resampler.resamples:
            return self
        return replace(self, resampler=replace(self.resampler, resamples=0))

    @cached_property
    def others(self) -> "Sample":
        others = replace(self, rest=True)
        others.__dict__["own"] = self
        return others

    @cached_property
    def own(self) -> "Sample":
        return self

    @cached_property
    def classes(self) -> Array:
        """Negatives and positives by level."""
        return self._pool(self.resampler.cohort.classes(self.grouping))

    @cached_property
    def clustering(self) -> Clustering:
        model = self.model.rival if self.model.rival and self.model.side else self.model
        own = self.resampler.clustering(self.grouping, model.score)
        if not self.rest:
            return own
        whole = self.resampler.clustering(self.resampler.cohort.overall, model.score)
        freedom = np.minimum(whole.freedom, _sum_of_others(own.freedom.clip(1, 1e9)) - 1)
        return Clustering(np.broadcast_to(whole.design_effect, own.design_effect.shape), freedom)

    def draws(self, metric: AuditorMetric) -> Array:
        """A row a level: the estimate, then the draws."""
        self.resampler.check_size(self.grouping)
        draws = self._draws(metric)
        if not self.needs_stretching:
            return draws
        return np.hstack([draws[:, :1], np.clip(self.stretched(draws[:, 1:]), *bounds_of(metric))])

    @property
    def needs_stretching(self) -> bool:
        resampler = self.resampler
        return (
            resampler.config.cluster is not None and resampler.resamples > 0 and not resampler.plain
        )

    def stretched(self, draws: Array) -> Array:
        """Draws widened about their mean, in levels with few clusters."""
        centre = mean_of_defined(draws)[:, None]
        stretch = self.clustering.stretch(self.resampler.config.tail)[:, None]
        return np.asarray(centre + (draws - centre) * stretch)

    def counts(self, metric: AuditorMetric) -> Counts:
        """The confusion matrix, or for a metric that needs no threshold, the two classes."""
        return self._confusion if needs_threshold(metric) else self._unflagged

    def _draws(self, metric: AuditorMetric) -> Array:
        if not is_custom(metric) and isinstance(metric, ConfusionMetric):
            return metric.formula(self.counts(metric))
        if not is_custom(metric) and isinstance(metric, SumMetric):
            return metric.formula(self._row_sums(metric))
        if self.rest:
            # Pooling rows would inflate a ranking metric wherever base rates differ.
            return mean_of_others(self.own.own_draws(metric), self.own.weight(metric))
        return self.own_draws(metric)

    def own_draws(self, metric: AuditorMetric) -> Array:
        resampler, score = self.resampler, self.model.score
        if is_custom(metric) or not isinstance(metric, RankingMetric | FittedMetric):
            if id(metric) not in self._custom:
                self._custom[id(metric)] = custom_draws(
                    metric, resampler, self.model, self.grouping
                )
            return self._custom[id(metric)]
        if isinstance(metric, RankingMetric):
            scale = self.clustering.design_effect
            return metric.formula(rank_sums(resampler, self.model, self.grouping, scale))
        return fits(metric, resampler, score, self.grouping).draws

    def weight(self, metric: AuditorMetric) -> Array:
        """How much each level counts in a mean over levels."""
        negatives, positives = self.classes.T
        if isinstance(metric, Rate):
            return metric.fraction(self.observed.counts(metric))[1][:, 0]
        if isinstance(metric, RankingMetric | FittedMetric):
            return np.nan_to_num(divide(positives * negatives, positives + negatives))
        return np.asarray(positives + negatives)

    @cached_property
    def _custom(self) -> dict[int, Array]:
        return {}

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        kind, is_flagged = self.model.kinds()
        return self.resampler.cells(self.grouping, kind, len(is_flagged)), is_flagged

    @cached_property
    def _confusion(self) -> Counts:
        return self._counts(*self.own._cells)

    @cached_property
    def _unflagged(self) -> Counts:
        cells = self.resampler.cells(self.grouping, np.zeros(1, np.int32), 1)
        return self._counts(cells, np.array([False]))

    def _counts(self, cells: Array, is_flagged: Array) -> Counts:
        cells = self.with_prior(self._pool(cells), np.full(cells.shape[1:3], CELL_PRIOR))
        tn, fn = cells[:, :, ~is_flagged].sum(axis=2).swapaxes(0, 1)
        fp, tp = cells[:, :, is_flagged].sum(axis=2).swapaxes(0, 1)
        return Counts.of_cells(tp, fp, fn, tn)

    def with_prior(self, cells: Array, prior: Array) -> Array:
        """Add pseudo-rows to weights by level, class and kind, then hold strata to their sizes."""
        pseudo = self.resampler.pseudo_rows(self.grouping, prior, "cells", self.rest)
        cells = cells + pseudo * self.clustering.design_effect[:, :, None, None]
        if self.resampler.stratified:
            cells *= self.resampler.class_scale(cells.sum(axis=2))[:, :, None]
        return cells

    def _row_sums(self, metric: SumMetric) -> RowSums:
        resampler, grouping, score = self.resampler, self.grouping, self.model.score

        def add_values() -> Array:
            key = "values", type(metric), score
            values = resampler.cohort.remember(
                key, lambda: metric.row_values(resampler.cohort.truth, score.risk)
            )
            return resampler.class_sums(grouping, values)

        rows = self._pool(resampler.class_totals(grouping))
        values = self._pool(resampler.remember(("sums", type(metric), score, grouping), add_values))
        n = self.classes.sum(axis=1)
        unseen = metric.unseen_values(divide(values[..., 0].sum(axis=1), n), n)
        # Pseudo-rows that are alike under both models of a pair would make them look different.
        names = "sums", self.rest, self.model.side
        pseudo = resampler.pseudo_rows(grouping, np.full(2, metric.prior), *names)
        pseudo *= self.clustering.design_effect[:, :, None]
        values = values + pseudo * np.column_stack(np.broadcast_arrays(*unseen, n)[:2])[:, :, None]
        rows = rows + pseudo
        scale = resampler.class_scale(rows)
        rows, values = rows * scale, values * scale
        return RowSums(rows.sum(axis=1), rows[:, 1], values.sum(axis=1))

    def _pool(self, sums: Array) -> Array:
        return _sum_of_others(sums) if self.rest else sums


def mean_of_defined(draws: Array) -> Array:
    return divide(np.nansum(draws, axis=-1), (~np.isnan(draws)).sum(axis=-1))


def mean_of_others(draws: Array, weight: Array) -> Array:
    """For each level, the weighted mean of the other levels' draws.

    Each level's draws are first centred on its estimate: the pull of its pseudo-rows is small
    beside its own spread, but would not average away over many levels.
    """
    centred = draws.copy()
    centred[:, 1:] += (draws[:, 0] - mean_of_defined(draws[:, 1:]))[:, None]
    weights = np.where(np.isnan(centred), 0, weight[:, None])
    return divide(_sum_of_others(np.nan_to_num(centred) * weights), _sum_of_others(weights))


def _sum_of_others(sums: Array) -> Array:
    return np.asarray(sums.sum(axis=0) - sums)
