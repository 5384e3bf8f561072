"""What clustering does to a level: what one observation is worth, and how many there are."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from auditor.arrays import Array, divide
from auditor.data.grouping import Grouping

PRIOR_VARIANCE = 1 / 12  # one more row, of uniform rank, whose cluster agrees with it wholly


class Clustering(NamedTuple):
    design_effect: Array  # by level and class: the rows that make one independent observation
    freedom: Array  # by level: degrees of freedom of its variance; 0 for a single cluster

    @classmethod
    def none(cls, levels: int) -> "Clustering":
        return cls(np.ones((levels, 2)), np.full(levels, np.inf))

    def stretch(self, tail: float) -> Array:
        """How much too narrow draws from few clusters are: Student's t, and their own shrinkage."""
        freedom = np.clip(self.freedom, 1, 1e9)
        return np.asarray(stdtrit(freedom, tail) / ndtri(tail) * np.sqrt(1 + 2 / freedom))


def measure_clustering(
    grouping: Grouping, clusters: Array, truth: Array, rank: Array
) -> Clustering:
    """Judged from `rank`, each score's place from 0 to 1, so that no threshold can change it."""
    n_clusters, levels = int(clusters.max()) + 1, len(grouping)
    member, pairs = pd.factorize(grouping.codes.astype(np.int64) * n_clusters + clusters)
    members = Grouping("members", ("",) * len(pairs), member)  # a cluster's rows in one level

    def by_level(values: Array) -> Array:
        return np.bincount(pairs // n_clusters, values, levels + 1)[:levels]

    def squares_by_class(sums: Array) -> Array:
        return np.column_stack([by_level(of_class**2) for of_class in sums.T])

    rows = grouping.tally(truth, 2)
    means = np.append(divide(grouping.tally(truth, 2, rank), rows), [0, 0])
    residual = rank - means[grouping.cell_codes(truth, 2)]
    size = np.nan_to_num(divide(squares_by_class(members.tally(truth, 2)), rows), nan=1)
    together = squares_by_class(members.tally(truth, 2, residual)) + PRIOR_VARIANCE * size
    apart = grouping.tally(truth, 2, residual**2) + PRIOR_VARIANCE
    design_effect = np.clip(together / apart, 1, size)
    # Clusters whose rows all agree act as single rows, whose variance needs no estimating.
    looseness = (1 - design_effect / size).max(axis=1)
    spare = np.nan_to_num(divide(grouping.sizes**2, by_level(members.sizes**2.0))) - 1
    freedom = np.maximum(spare, 0) / np.maximum(looseness, 1e-6) ** 2
    return Clustering(design_effect, freedom)
