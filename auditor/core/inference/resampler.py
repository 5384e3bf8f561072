"""Weighted sums of rows under the chosen way of resampling.

The last axis of every result holds the estimate (all weights 1) and then one draw a resample.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from auditor.arrays import Array, divide, in_threads
from auditor.constants import BLOCK_DRAWS, BLOCK_DRAWS_PER_ROW
from auditor.core.cache import Cache, cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import arrange
from auditor.core.data.people import at, kish, product
from auditor.core.data.score import Score
from auditor.core.inference import kernels
from auditor.core.inference import random_weights as weights
from auditor.core.inference.config import InferenceConfig
from auditor.core.inference.design_effects import Clustering, clustering_of
from auditor.progress import stepwise
from auditor.text import counted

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
        offsets = drawn.offsets[rows] if drawn else rows
        spread = at(product(drawn.spread if drawn else None, self.cohort.people.weights), rows)
        spread = None if spread is None else spread.astype(np.float32)
        batches = [None, *(drawn.batches if drawn else ())]

        def call(batch: weights.Batch | None) -> Array:
            if batch is None:
                nothing = np.zeros(1, np.float32), np.zeros(len(rows), np.uint32)
                return kernel(*nothing, spread, slice(0, 1))
            return kernel(batch.table(), offsets, spread, batch.columns)

        steps = [
            batches[i : i + BATCHES_PER_STEP] for i in range(0, len(batches), BATCHES_PER_STEP)
        ]
        parts = stepwise(lambda step: in_threads(call, step), steps)
        return np.concatenate(list(chain(*parts)), axis=-1, dtype=float)

    def sums(self, grouping: Grouping, rows: Array, starts: Array, values: Array | None) -> Array:
        """The sums of `values` (or of 1) over each run of `rows`, which `starts` cuts up."""
        is_mass, values = values is None, np.ones(len(rows)) if values is None else values
        short = values.astype(np.float32)

        def kernel(table: Array, offsets: Array, spread: Array | None, columns: slice) -> Array:
            moved = short if spread is None else short * spread
            return kernels.weighted_sums(
                table, offsets, columns.stop - columns.start, starts, moved
            )

        if (mass := self.cohort.people.mass) is not None:
            values = values * mass[rows]
        sizes = np.diff(starts)
        exact = np.zeros(len(sizes))
        exact[sizes > 0] = np.add.reduceat(values, starts[:-1][sizes > 0])
        sums = exact[:, None] + self.run(grouping, rows, kernel)
        return self.zero_if_empty(sums) if is_mass else np.asarray(sums)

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
            self.config.cluster is not None or (self.is_ordinary and is_weighted)
        ):
            return self._cell_sums(grouping, cell, 2 * kinds).reshape(*shape, 1 + self.resamples)
        # Independent rows in one cell merge, so the work does not grow with their number.
        counts = grouping.tally(cell, 2 * kinds).reshape(shape)
        draw = self._multinomial if self.is_ordinary else self._gamma
        if not (is_weighted and self.resamples):
            return self._by_level(grouping, "cells", counts, counts, draw)
        # A sum of unequal weights, as the Gamma of the same mean and variance.
        shapes = kish(counts, grouping.squares(cell, 2 * kinds).reshape(shape))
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
        """Pseudo-rows for the second model of a pair: the first one's, but for an `unshared` share.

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

    def _weights(self, grouping: Grouping, is_ordinary: bool) -> weights.Weights:
        cohort, seed, cluster = self.cohort, self.config.random_state, self.config.cluster
        counts = cohort.people.counts
        if cluster is not None:
            if is_ordinary:  # a cluster can span levels, so all are resampled together
                units = cohort.clusters(cluster)
                ends = np.array([0, units.max() + 1])
                drawn = weights.multinomial(seed, "", self.resamples, units, ends)
            else:
                drawn = weights.exponential(seed, self.resamples, _places(cohort, seed, cluster))
            return drawn._replace(spread=counts)  # a row's people move as one
        if not is_ordinary:
            return weights.exponential(seed, self.resamples, _places(cohort, seed, None), counts)
        classes = 2 if self.stratified else 1
        strata = grouping.cell_codes(cohort.truth & self.stratified, classes)
        rows, starts = arrange(strata, len(grouping) * classes)
        position = np.zeros(len(cohort), np.int32)
        position[rows] = np.arange(len(rows))
        return weights.multinomial(
            seed, grouping.name, self.resamples, position, starts, at(counts, rows)
        )

    def _cell_sums(
        self, grouping: Grouping, cell: Array, cells: int, values: Array | None = None
    ) -> Array:
        rows, starts = arrange(grouping.cell_codes(cell, cells), len(grouping) * cells)
        sums = self.sums(grouping, rows, starts, None if values is None else values[rows])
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
                rng = weights.generator(self.config.random_state, *names)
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
        return weights.places(seed, len(cohort))
    units = cohort.clusters(cluster)
    return np.asarray(weights.places(seed, units.max() + 1)[units])
