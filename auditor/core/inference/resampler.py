"""The ordinary and the Bayesian bootstrap: random row weights, and sums of rows under them.

Weights come in batches of resamples, so that no rows × resamples matrix ever exists. The last axis
of every result holds the estimate (all weights 1) and then one draw a resample.
"""

import hashlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import pdtr

from auditor.arrays import THREADS, Array, compiled, divide, in_threads
from auditor.constants import BLOCK_DRAWS, BLOCK_DRAWS_PER_ROW
from auditor.core.cache import Cache, cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import arrange
from auditor.core.data.people import at, kish_size, product
from auditor.core.data.score import Score
from auditor.core.inference import kernels
from auditor.core.inference.config import InferenceConfig
from auditor.core.inference.design_effects import Clustering, clustering_of
from auditor.progress import map_with_progress
from auditor.text import counted

BATCH = 256  # ordinary resamples; fixed, so that the thread count cannot change a result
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
    # Wide batches are quicker, and here their width cannot change a result.
    width = int(np.clip(math.ceil(resamples / THREADS), BATCH // 4, 2 * BATCH))
    return Weights(
        offsets,
        [
            Batch(columns, partial(table.__getitem__, slice(columns.start, None)))
            for columns in _columns(resamples, width)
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


MAX_DRAWS = 50_000_000  # levels × resamples
MAX_LEVEL_DRAWS = 2_000_000  # one level's estimates × resamples
BATCHES_PER_STEP = 16
KERNEL_ROUNDING = 1e-6  # of sums in float32
FETCHED_TOGETHER = 16  # resamples, since one row's lie side by side in memory


@dataclass(frozen=True)
class Resampler:
    """The bootstrap of one cohort: Bayesian by default, or else the ordinary one."""

    cohort: Cohort
    config: InferenceConfig
    resamples: int
    by_row: bool = False  # no rows merge, so that different outcomes can share their draws

    @property
    def is_ordinary(self) -> bool:
        """Whether this is the ordinary bootstrap, which has no pseudo-rows."""
        return self.config.method == "bootstrap"

    @property
    def stratified(self) -> bool:
        return self.config.resampling == "stratified"

    @property
    def cache(self) -> Cache:
        return self.cohort.cache

    def check_size(self, grouping: Grouping, each: int = 1) -> None:
        """Refuse what would take too long, or not fit in memory even one level at a time."""
        estimates = max(len(grouping) * each, 1)
        if self.resamples > (most := min(MAX_DRAWS // estimates, MAX_LEVEL_DRAWS // each)):
            raise ValueError(
                f"'{grouping.name}' has {counted(len(grouping), 'level')} and {estimates:,} "
                f"estimates, too many for {self.resamples:,} resamples. Use at most {most:,}, or "
                "pool rare levels."
            )

    def blocks(self, grouping: Grouping, each: int = 1, always: int | None = None) -> list[Array]:
        """Masks of as many levels at a time as have room for `each` estimates and their draws."""
        room = max(BLOCK_DRAWS, int(BLOCK_DRAWS_PER_ROW * len(self.cohort)))
        size, levels = max(room // (each * (1 + self.resamples)), 1), np.arange(len(grouping))
        firsts = range(0, max(len(levels), 1), size)
        return [(levels // size == first // size) | (levels == always) for first in firsts]

    def run(self, grouping: Grouping, rows: Array, kernel: Callable[..., Array]) -> Array:
        """Call `kernel(table, offsets, spread, columns)` for the estimate and for each batch."""
        drawn = self._weights(grouping, self.is_ordinary) if self.resamples else None
        offsets = drawn.offsets.take(rows) if drawn else rows
        spread = at(product(drawn.spread if drawn else None, self.cohort.people.weights), rows)
        spread = None if spread is None else spread.astype(np.float32)
        batches = [None, *(drawn.batches if drawn else ())]

        def call(batch: Batch | None) -> Array:
            if batch is None:
                nothing = np.zeros(1, np.float32), np.zeros(len(rows), np.uint32)
                return kernel(*nothing, spread, slice(0, 1))
            return kernel(batch.table(), offsets, spread, batch.columns)

        steps = [
            batches[i : i + BATCHES_PER_STEP] for i in range(0, len(batches), BATCHES_PER_STEP)
        ]
        parts = map_with_progress(lambda step: in_threads(call, step), steps)
        return np.concatenate(list(chain(*parts)), axis=-1, dtype=float)

    def sums(self, grouping: Grouping, rows: Array, starts: Array, values: Array | None) -> Array:
        """The sums of `values` (or of 1) over each run of `rows`, which `starts` cuts up."""
        short = np.ones(len(rows), np.float32) if values is None else values.astype(np.float32)

        def kernel(table: Array, offsets: Array, spread: Array | None, columns: slice) -> Array:
            width = columns.stop - columns.start
            return kernels.weighted_sums(table, offsets, width, starts, product(spread, short))

        exact = np.diff(starts).astype(float)
        if (terms := product(values, at(self.cohort.people.mass, rows))) is not None:
            exact[exact > 0] = np.add.reduceat(terms, starts[:-1][exact > 0], dtype=float)
        sums = exact[:, None] + self.run(grouping, rows, kernel)
        return self.zero_if_empty(sums) if values is None else np.asarray(sums)

    def zero_if_empty(self, masses: Array) -> Array:
        """Where an ordinary resample holds none of the rows, 0 and not what rounding leaves."""
        if not self.is_ordinary or self.cohort.people.mass is None:
            return masses
        return np.where(masses < KERNEL_ROUNDING * masses[..., :1], 0, masses)

    def class_sums(self, grouping: Grouping, values: Array | None) -> Array:
        """The sums of `values` (or of 1) by level and class."""
        return self._cell_sums(grouping, self.cohort.truth, 2, values)

    @cached
    def class_totals(self, grouping: Grouping) -> Array:
        return self.class_sums(grouping, None)

    def cells(self, grouping: Grouping, kind: Array, kinds: int) -> Array:
        """The weight of the rows by level, class and `kind`, such as flagged or not."""
        cell, shape = self.cohort.truth * np.int32(kinds) + kind, (len(grouping), 2, kinds)
        is_weighted = self.cohort.people.is_weighted
        if self.resamples and (
            self.by_row or self.config.cluster is not None or (self.is_ordinary and is_weighted)
        ):
            return self._cell_sums(grouping, cell, 2 * kinds).reshape(*shape, 1 + self.resamples)
        # Independent rows in one cell merge, so the work does not grow with their number.
        counts = grouping.tally(cell, 2 * kinds).reshape(shape)
        draw = self._multinomial if self.is_ordinary else self._gamma
        if not (is_weighted and self.resamples):
            return self._by_level(grouping, "cells", counts, counts, draw)
        # A sum of unequal weights, as the Gamma of the same mean and variance.
        shapes = kish_size(counts, grouping.squares(cell, 2 * kinds).reshape(shape))
        drawn = self._by_level(grouping, "cells", shapes, shapes, draw)
        return np.asarray(np.nan_to_num(divide(drawn, shapes[..., None])) * counts[..., None])

    def pseudo_rows(self, grouping: Grouping, shapes: Array, *names: object) -> Array:
        """The prior, as Gamma(`shapes`) weights of made-up rows in each level.

        They count in the draws, and not in the estimate.
        """
        by_level = np.broadcast_to(shapes * (not self.is_ordinary), (len(grouping), *shapes.shape))
        return self._by_level(
            grouping, ("pseudo", *names), np.zeros(by_level.shape), by_level, self._gamma
        )

    def partly_redrawn(
        self, grouping: Grouping, pseudo: Array, shapes: Array, unshared: float
    ) -> Array:
        """Pseudo-rows for the other model of a pair: the reference's, but for an `unshared` share.

        If they shared all, a case on which the models disagree could never be among the unseen.
        """

        def draw(rng: np.random.Generator, shapes: Array) -> Array:
            size = (*shapes.shape, self.resamples)
            return rng.beta(shapes[..., None] * (1 - unshared), shapes[..., None] * unshared, size)

        by_level = np.broadcast_to(shapes, pseudo.shape[:-1])
        kept = self._by_level(grouping, "kept", by_level, by_level, draw)
        return np.asarray(pseudo * kept + self.pseudo_rows(grouping, shapes * unshared, "own"))

    def class_scale(self, totals: Array) -> Array:
        """What brings each class's weight, by level and class, back to its count if stratified."""
        if not self.stratified:
            return np.ones((*totals.shape[:-1], 1))
        return np.nan_to_num(divide(totals[..., :1], totals))

    def clustering(self, grouping: Grouping, score: Score) -> Clustering:
        if (name := self.config.cluster) is None or not self.resamples:
            return Clustering.none(len(grouping))
        return clustering_of(self.cohort, grouping, score, name)

    def repeats(self, grouping: Grouping, rows: Array) -> Iterator[Array]:
        """For each ordinary resample, how many times it holds the people of each of `rows`."""
        drawn, counts = self._weights(grouping, is_ordinary=True), self.cohort.people.counts
        offsets, people, spread = drawn.offsets[rows], at(counts, rows), at(drawn.spread, rows)
        for batch in drawn.batches:
            runs = sliding_window_view(batch.table(), batch.width)
            for first in range(0, batch.width, FETCHED_TOGETHER):
                moves = runs[offsets, first : first + FETCHED_TOGETHER].T
                yield from (
                    moves + 1 if people is None else product(spread, moves.astype(np.intp)) + people
                )

    def _weights(self, grouping: Grouping, is_ordinary: bool) -> Weights:
        cohort, seed, cluster = self.cohort, self.config.random_state, self.config.cluster
        counts = cohort.people.counts
        if cluster is not None:
            if is_ordinary:  # a cluster can span levels, so all are resampled together
                units = cohort.clusters(cluster)
                ends = np.array([0, units.max() + 1])
                drawn = multinomial(seed, "", self.resamples, units, ends)
            else:
                drawn = exponential(seed, self.resamples, _places(cohort, seed, cluster))
            return drawn._replace(spread=counts)  # a row's people move as one
        if not is_ordinary:
            return exponential(seed, self.resamples, _places(cohort, seed, None), counts)
        classes = 2 if self.stratified else 1
        strata = grouping.cell_codes(cohort.truth & self.stratified, classes)
        rows, starts = arrange(strata, len(grouping) * classes)
        position = np.zeros(len(cohort), np.int32)
        position[rows] = np.arange(len(rows))
        return multinomial(seed, grouping.name, self.resamples, position, starts, at(counts, rows))

    def _cell_sums(
        self, grouping: Grouping, cell: Array, cells: int, values: Array | None = None
    ) -> Array:
        rows, starts = arrange(grouping.cell_codes(cell, cells), len(grouping) * cells)
        sums = self.sums(grouping, rows, starts, at(values, rows))
        return sums.reshape(len(grouping), cells, 1 + self.resamples)

    def _by_level(
        self,
        grouping: Grouping,
        purpose: object,
        estimates: Array,
        sizes: Array,
        draw: Callable[[np.random.Generator, Array], Array],
    ) -> Array:
        """`estimates`, then draws, from a random stream that depends only on the level's name."""
        result = np.empty((*estimates.shape, 1 + self.resamples))
        result[..., 0] = estimates

        def fill(levels: range) -> None:
            for level in levels:
                names = purpose, grouping.name, grouping.levels[level]
                rng = generator(self.config.random_state, *names)
                result[level, ..., 1:] = draw(rng, sizes[level])

        if self.resamples:
            in_threads(fill, [range(first, len(grouping), 4) for first in range(4)])
        return result

    def _gamma(self, rng: np.random.Generator, shapes: Array) -> Array:
        """The sum of k exponential weights is Gamma(k)."""
        size = (*shapes.shape, self.resamples)
        if (shapes == 0.5).all():  # the commonest pseudo-row, and quicker to draw this way
            return rng.standard_normal(size) ** 2 / 2
        return rng.standard_gamma(shapes[..., None], size)

    def _multinomial(self, rng: np.random.Generator, counts: Array) -> Array:
        strata = counts if self.stratified else counts.reshape(1, -1)
        drawn = [
            rng.multinomial(int(cells.sum()), cells / max(cells.sum(), 1), self.resamples).T
            for cells in strata
        ]
        return np.reshape(drawn, (*counts.shape, self.resamples))


@cached
def _places(cohort: Cohort, seed: int, cluster: str | None) -> Array:
    if cluster is None:
        return places(seed, len(cohort))
    units = cohort.clusters(cluster)
    return np.asarray(places(seed, units.max() + 1)[units])
