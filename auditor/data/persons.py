"""Whether a cluster is one person or a setting, and how a person's rows add up to one."""

from collections.abc import Sequence

import numpy as np

from auditor.arrays import Array
from auditor.data.counting import paired
from auditor.data.grouping import Grouping
from auditor.data.people import product

MIN_SETTING_SIZE = 20  # the rows of the median cluster
FEW_SETTINGS = 10  # nobody audits groups among so few people
# Multiples of this add up exactly in floating point, so a sum less its parts is exactly 0.
UNIT = 2.0**-30


def are_settings(clusters: Array, counts: Array | None, features: Sequence[Grouping]) -> bool:
    """Whether the rows show that a cluster holds many people, as a hospital or a branch does.

    Size alone does not, since a patient can be scored every hour. But she keeps her sex and race,
    so every feature must vary inside clusters. Among very few clusters, one feature is enough.
    """
    sizes = np.bincount(clusters, counts)
    varies = [_varies(clusters, one) for one in features if np.count_nonzero(one.sizes) > 1]
    enough = all if len(sizes) > FEW_SETTINGS else any
    return bool(np.median(sizes) >= MIN_SETTING_SIZE and varies and enough(varies))


def _varies(clusters: Array, feature: Grouping) -> bool:
    """Whether most rows outside the largest level share their cluster with another level."""
    is_stated = np.append(~feature.is_unstated, False)
    rows = is_stated[feature.codes]
    clusters, codes = clusters[rows], feature.codes[rows]
    if not len(codes):
        return False
    _, of_pairs, _ = paired(clusters, int(clusters.max()) + 1, codes, len(feature))
    is_mixed = np.bincount(of_pairs)[clusters[codes != np.bincount(codes).argmax()]] > 1
    return bool(2 * is_mixed.sum() > len(is_mixed))


def shares(persons: Array, counts: Array | None) -> Array:
    """Each row's part of its person: 1/30 for each of 30 stays.

    Their sum over any rows is at most the number of persons in them and, unlike it, can be added.
    """
    parts = product(counts, 1 / np.bincount(persons, counts)[persons])
    return np.asarray(np.ceil(parts / UNIT) * UNIT)
