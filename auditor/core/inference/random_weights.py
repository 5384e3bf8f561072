"""Random weights for the ordinary and the Bayesian bootstrap.

They come in batches of resamples, so that no rows × resamples matrix ever exists.
"""

import hashlib
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import pdtr

from auditor.arrays import Array, compiled

BATCH = 256  # resamples; fixed, so that the thread count cannot change a result
TABLE = 1 << 16  # 256 KB of weights, which stay in the processor's cache
COUNTS_PER_BATCH = 1 << 25
SHAPES = 13  # beyond 2 ** 12 people, the sum of their weights is as good as normal
# A Poisson count with mean 1, less 1, for each value of 16 random bits.
POISSON = pdtr(np.arange(20), 1).searchsorted((np.arange(2**16) + 0.5) / 2**16).astype(np.int8) - 1
MAX_POISSON = int(POISSON.max()) + 1


@compiled
def _xorshift(state: np.uint64) -> np.uint64:
    """Marsaglia's xorshift, inline: a call into NumPy's generator costs more than all the rest."""
    state ^= state << np.uint64(13)
    state ^= state >> np.uint64(7)
    return state ^ state << np.uint64(17)


@compiled
def resample_counts(seed: np.uint64, starts: Array, width: int, poisson: Array) -> Array:
    """Each unit's counts less 1, when each stratum is resampled at its own size.

    Poisson counts are multinomial, given their total. They stay so when draws are added or taken
    away at random, and few need to be. `width` is a multiple of 4.
    """
    table, state, bits = np.empty((starts[-1], width), np.int8), seed, np.uint64(16)
    for stratum in range(len(starts) - 1):
        units, excess = table[starts[stratum] : starts[stratum + 1]], np.zeros(width, np.int32)
        for unit in range(len(units)):
            counts = units[unit]
            for four in range(np.uint64(width // 4)):
                state = _xorshift(state)
                mixed = state * np.uint64(0x2545F4914F6CDD1D)  # Vigna's, to hide its linearity
                for part in range(np.uint64(4)):
                    counts[np.uint64(4) * four + part] = poisson[np.uint16(mixed >> bits * part)]
            for b in range(np.uint64(width)):
                excess[b] += counts[b]
        for b in range(width):
            while excess[b]:
                state = _xorshift(state)
                drawn = (state >> np.uint64(28)) * np.uint64(len(units)) >> np.uint64(36)
                # A unit loses a draw in proportion to how many it has.
                if excess[b] < 0 or state % np.uint64(MAX_POISSON) < units[drawn, b] + 1:
                    step = np.sign(excess[b])
                    units[drawn, b], excess[b] = units[drawn, b] - step, excess[b] - step
    return table.ravel()


@compiled
def repeated(times: Array) -> Array:
    """`np.repeat(np.arange(len(times)), times)`, with fewer mispredicted branches."""
    taken, end = np.empty(times.sum() + 4, np.intp), np.uint64(0)
    for place in range(len(times)):
        for more in range(np.uint64(4)):
            taken[end + more] = place
        for more in range(4, times[place]):
            taken[end + np.uint64(more)] = place
        end += np.uint64(times[place])
    return taken[:end]


class Batch(NamedTuple):
    """Some columns of a result. `table()` makes their weights in the form that kernels read."""

    columns: slice
    table: Callable[[], Array]

    @property
    def width(self) -> int:
        return int(self.columns.stop - self.columns.start)


class Weights(NamedTuple):
    """Every row's random weights, in the form that `kernels` describes."""

    offsets: Array  # where in a table each row's weights start
    batches: list[Batch]
    spread: Array | None = None  # what multiplies each row's numbers from the table


def generator(seed: int, *names: object) -> np.random.Generator:
    """A stream of its own for each tuple of names, whatever else is being computed."""
    digest = hashlib.blake2b(repr((int(seed), *names)).encode(), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(digest))


def exponential(seed: int, resamples: int, offsets: Array, counts: Array | None = None) -> Weights:
    """The Bayesian bootstrap. A unit's weights are a run of one shared table, at a random place.

    A row of k people weighs Gamma(k). It gets that mean and variance, and the skew of the nearest
    power of two below k, for each of which the table has a section.
    """
    table, spread = _exponential_table(seed, resamples), None
    if counts is not None:
        section = np.minimum(np.log2(counts).astype(np.uint32), SHAPES - 1)
        offsets, spread = offsets + section * np.uint32(len(table)), np.sqrt(counts)
        table = _gamma_table(seed, resamples)
    return Weights(
        offsets,
        [
            Batch(columns, partial(table.__getitem__, slice(columns.start, None)))
            for columns in _columns(resamples, BATCH)
        ],
        spread,
    )


def places(seed: int, units: int) -> Array:
    """Where each row or cluster reads the exponential table."""
    return generator(seed, "places").choice(TABLE, units, replace=units > TABLE).astype(np.uint32)


def multinomial(
    seed: int,
    name: str,
    resamples: int,
    position: Array,
    starts: Array,
    counts: Array | None = None,
) -> Weights:
    """The ordinary bootstrap. `position` is each row's unit; `starts` cuts units into strata.

    With `counts` by unit, it is their people who are resampled.
    """
    room = COUNTS_PER_BATCH if counts is None else COUNTS_PER_BATCH // 16  # wider numbers
    width = int(np.clip(room // max(starts[-1], 1) // 8 * 8, 8, BATCH))

    def table(first: int) -> Array:
        rng = generator(seed, "counts", name, first)
        if counts is None:
            return resample_counts(
                rng.integers(1, 1 << 64, dtype=np.uint64), starts, width, POISSON
            )
        moves = np.empty((len(counts), width), np.float32)
        cuts = starts[1:-1]
        for people, moved in zip(np.split(counts, cuts), np.split(moves, cuts), strict=True):
            if len(people):
                moved[:] = (rng.multinomial(people.sum(), people / people.sum(), width) - people).T
        return moves.ravel()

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


@lru_cache(maxsize=2)
def _gamma_table(seed: int, resamples: int) -> Array:
    """The exponential table, then those of sums of 2, 4, 8... with mean 0 and variance 1."""
    first, shapes = _exponential_table(seed, resamples), 2.0 ** np.arange(1, SHAPES)[:, None]
    sums = generator(seed, "sums").standard_gamma(shapes, (len(shapes), len(first)))
    scaled = (sums / sums.mean(axis=1, keepdims=True) - 1) * np.sqrt(shapes)
    return np.append(first, scaled.astype(np.float32))
