"""Random row weights, in batches of resamples, so that no rows × resamples matrix ever exists."""

import hashlib
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from auditor.arrays import Array
from auditor.inference.kernels import resample_counts

BATCH = 256  # fixed, so that the thread count cannot change a result
TABLE = 1 << 16  # 256 KB of weights, which stay in the processor's cache
COUNTS_PER_BATCH = 1 << 25


class Batch(NamedTuple):
    """Some columns of a result. `table()` makes their weights in the form that kernels read."""

    columns: slice
    table: Callable[[], Array]

    @property
    def width(self) -> int:
        return int(self.columns.stop - self.columns.start)


class Weights(NamedTuple):
    offsets: Array  # where in a table each row's weights start
    batches: list[Batch]


def generator(seed: int, *names: object) -> np.random.Generator:
    """A stream of its own for each tuple of names, whatever else is being computed."""
    digest = hashlib.blake2b(repr((int(seed), *names)).encode(), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(digest))


def exponential(seed: int, resamples: int, offsets: Array) -> Weights:
    """The Bayesian bootstrap. A unit's weights are a run of one shared table, at a random place."""
    table = _exponential_table(seed, resamples)
    return Weights(
        offsets,
        [
            Batch(columns, partial(table.__getitem__, slice(columns.start, None)))
            for columns in _columns(resamples, BATCH)
        ],
    )


def places(seed: int, units: int) -> Array:
    """Where each row or cluster reads the exponential table."""
    return generator(seed, "places").choice(TABLE, units, replace=units > TABLE).astype(np.uint32)


def multinomial(seed: int, name: str, resamples: int, position: Array, starts: Array) -> Weights:
    """The ordinary bootstrap. `position` is each row's unit; `starts` cuts units into strata."""
    width = int(np.clip(COUNTS_PER_BATCH // max(starts[-1], 1) // 8 * 8, 8, BATCH))

    def table(first: int) -> Array:
        start = generator(seed, "counts", name, first).integers(1 << 64, dtype=np.uint64)
        return resample_counts(start, starts, width)

    return Weights(
        position.astype(np.uint32) * np.uint32(width),
        [Batch(columns, partial(table, columns.start)) for columns in _columns(resamples, width)],
    )


def _columns(resamples: int, width: int) -> list[slice]:
    """Column 0 of every result is the estimate, so resamples are numbered from 1."""
    firsts = range(1, resamples + 1, width)
    return [slice(first, min(first + width, resamples + 1)) for first in firsts]


@lru_cache(maxsize=4)
def _exponential_table(seed: int, resamples: int) -> Array:
    weights = generator(seed, "table").standard_exponential(TABLE + resamples + 1)
    return np.asarray(weights / weights.mean() - 1, np.float32)
