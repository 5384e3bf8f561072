"""For each level, all the other levels of its feature taken together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from auditor.arrays import Array, divide
from auditor.inference.clustering import Clustering
from auditor.inference.draws import Sample, mean_of_defined
from auditor.metrics import AuditorMetric


@dataclass(frozen=True, eq=False)
class Rest(Sample):
    levels: Sample

    @classmethod
    def of(cls, levels: Sample) -> Self:
        return cls(levels.resampler, levels.model, levels.grouping, levels)

    @cached_property
    def clustering(self) -> Clustering:
        own = self.levels.clustering
        whole = self.resampler.clustering(self.resampler.cohort.overall, self.model.score)
        freedom = np.minimum(whole.freedom, self._gather(own.freedom.clip(1, 1e9)) - 1)
        return Clustering(np.broadcast_to(whole.design_effect, own.design_effect.shape), freedom)

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        return self.levels.cells

    def unpooled_draws(self, metric: AuditorMetric) -> Array:
        """The weighted mean of the other levels' values.

        The AUROC of their pooled rows would be inflated wherever base rates differ. Each level's
        draws are first centred on its estimate: the pull of its pseudo-rows is small beside its
        own spread, but would not average away over many levels.
        """
        draws = self.levels.unpooled_draws(metric).copy()
        draws[:, 1:] += (draws[:, 0] - mean_of_defined(draws[:, 1:]))[:, None]
        weights = np.where(np.isnan(draws), 0, self.levels.weight(metric)[:, None])
        return divide(self._gather(np.nan_to_num(draws) * weights), self._gather(weights))

    def _gather(self, sums: Array) -> Array:
        return np.asarray(sums.sum(axis=0) - sums)

    def _pseudo_rows(self, prior: Array, purpose: str) -> Array:
        """One set serves every level, since no level's rest is compared with another's."""
        return self.resampler.pseudo_rows(self.resampler.cohort.overall, prior, purpose, "rest")

    @cached_property
    def _observed(self) -> Self:
        return self.of(self.levels.observed)
