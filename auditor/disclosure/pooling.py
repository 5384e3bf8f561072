"""Which levels to join, and which combinations to hide, so that no small count can be worked out.

Counts are arrays with a line for each group: its people, its non-cases and its cases.

Whether a cluster is one person or a setting, and how a person's rows add up to one.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from auditor.arrays import Array
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import combined, paired
from auditor.core.data.people import product


class Cells(NamedTuple):
    """The combinations of levels that occur."""

    members: Array  # a line for each cell, with its level in each part
    counts: Array

    def recoded(self, *codes: Array | None) -> "Cells":
        """With each part's levels renumbered, and the cells that then coincide added up."""
        parts = [
            own if new is None else new[own] for new, own in zip(codes, self.members.T, strict=True)
        ]
        cell, members = combined(parts)
        return Cells(members, sums(cell, self.counts, len(members)))


def sums(codes: Array, counts: Array, groups: int = 0) -> Array:
    return np.column_stack([np.bincount(codes, column, groups) for column in counts.T])


def passes(counts: Array, least: int) -> Array:
    return np.asarray(((counts == 0) | (counts >= least)).all(axis=-1))


def has_room(people: float | Array, levels: int, least: int) -> Array:
    """Each named level of a pool has somebody, so eleven people in eleven levels are one each."""
    return np.asarray((people == 0) | (people - (levels - 1) >= least))


def one_pool(counts: Array, least: int, priority: Array) -> Array:
    """Each level's pool. The small ones are joined, with the smallest others that they need.

    Of the levels that would do, one with the lowest `priority` is taken.
    """
    pooled = ~passes(counts, least)
    order = np.lexsort((counts[:, 0], priority))
    while (free := ~pooled & (counts[:, 0] > 0)).any():
        total = counts[pooled].sum(axis=0)
        if passes(total, least) and has_room(total[0], pooled.sum(), least):
            break
        short = (total > 0) & (total < least)
        mended = np.where(free, (counts[:, short] > 0).sum(axis=1), -1)
        pooled[order[mended[order].argmax()]] = True
    return np.where(pooled, pooled.argmax(), np.arange(len(counts)))


def runs(counts: Array, least: int, *, named: bool = False) -> Array:
    """For groups that have an order: the first group of the run of neighbours that each joins."""
    before = np.cumsum(np.vstack([np.zeros(counts.shape[1]), counts]), axis=0).tolist()

    def is_enough(start: int, end: int) -> bool:
        own = [upto - past for past, upto in zip(before[start], before[end], strict=True)]
        is_large = all(count == 0 or count >= least for count in own)
        return is_large and (not named or bool(has_room(own[0], end - start, least)))

    starts = [0]
    for end in range(1, len(counts)):
        if is_enough(starts[-1], end):
            starts.append(end)
    while len(starts) > 1 and not is_enough(starts[-1], len(counts)):
        starts.pop()
    return np.repeat(starts, np.diff([*starts, len(counts)]))


def sparing_runs(counts: Array, least: int, priority: Array) -> Array:
    """Named `runs`, made from whichever end joins the fewer levels that have `priority`."""
    forward, backward = (runs(one, least, named=True) for one in (counts, counts[::-1]))
    ways = forward, (len(counts) - 1 - backward)[::-1]
    return min(ways, key=lambda pools: priority[np.bincount(pools)[pools] > 1].sum())


def exposed(cells: Cells, least: int) -> Array:
    """Which small cells of two parts the parts' totals give away, to one who knows the empty cells.

    A region less the sites that lie wholly in it leaves what it holds of the other sites. So blocks
    of levels are grown along their large cells, and a block is a leak if the cells that lead out of
    it all start in the same part and add up to too few.
    """
    counts, is_small = cells.counts, ~passes(cells.counts, least)
    found = np.zeros(len(counts), bool)
    if not is_small.any():
        return found
    first, second = cells.members.T
    if len(counts) == len(np.unique(first)) * len(np.unique(second)):  # no cell is empty
        return found
    second = second + first.max() + 1
    for joined in np.array(least <= counts.T):
        while True:
            block = _linked(first[joined], second[joined], second.max() + 1)
            out = np.flatnonzero(block[first] != block[second])
            ends = block[first[out]], block[second[out]]
            for own, other in (ends, ends[::-1]):
                is_leak = ~passes(sums(own, counts[out], len(block)), least)
                is_leak[other] = False
                found[out] |= is_leak[own]
            bundle = combined(ends)[0]
            if not (is_large := passes(sums(bundle, counts[out]), least)[bundle]).any():
                break
            joined[out[is_large]] = True
    return found & is_small


def apart_from(
    pools: Array, crossings: Sequence[Cells], pairs: Sequence[Cells], least: int
) -> Array:
    """`pools`, joined further until no other feature's totals can be subtracted from theirs.

    Each of `crossings` has the levels that are being pooled first, and another feature's second.
    Each of `pairs` has two others after them, as a column of race and sex has race, and sex.
    """
    while True:
        before = pools
        for crossing in crossings:
            cells = crossing.recoded(pools, None)
            if (leaks := exposed(cells, least)).any():
                pools = _linked(*_partners(cells, leaks, least), len(pools))[pools]
        for pair in pairs:
            pools = _around(pools, pair, least)
        if pools is before:
            return pools


def _around(pools: Array, pair: Cells, least: int) -> Array:
    """If the pooled people's cells in two other features are exposed, one pool, a little larger."""
    is_pooled, level = np.bincount(pools)[pools] > 1, pair.members[:, 0]
    inside = Cells(pair.members[is_pooled[level], 1:], pair.counts[is_pooled[level]])
    sizes = np.bincount(level, pair.counts[:, 0], len(pools))
    free = np.flatnonzero(~is_pooled & (sizes > 0))
    if not len(free) or not exposed(inside.recoded(None, None), least).any():
        return pools
    is_pooled[free[np.argsort(sizes[free], kind="stable")[: 1 + is_pooled.sum() // 16]]] = True
    return np.where(is_pooled, pools[is_pooled.argmax()], pools)


def _partners(cells: Cells, leaks: Array, least: int) -> tuple[Array, Array]:
    """In each level of the second part that leaks, the smallest leaking level and one to join."""
    own, other = cells.members.T
    sizes = np.bincount(own, cells.counts[:, 0])[own]
    order = np.lexsort((sizes, ~passes(cells.counts, least), other))

    def firsts(among: Array) -> Array:
        places = order[among[order]]
        return np.asarray(places[np.unique(other[places], return_index=True)[1]])

    leaking = firsts(leaks)
    beside = np.isin(other, other[leaking])
    beside[leaking] = False
    return own[leaking], own[firsts(beside)]


def to_hide(
    cells: Cells,
    hidden: Sequence[Array],
    related: Sequence[Cells],
    least: int,
    priorities: Sequence[Array],
) -> list[Array]:
    """For each part, the levels none of whose cells is shown: `hidden`, and as many more as needed.

    Joining each part's hidden levels must leave only cells that pass. All that the shown cells and
    the totals give back are those joined cells, and inside one, any cell could be the whole of it.
    Each of `related` has the numbers of these cells first, and groups that are also shown second.
    The smallest levels go first, among those with the lowest of their part's `priorities`.
    """
    people, sizes, tries = cells.counts[:, 0], [], []
    for part, priority in zip(cells.members.T, priorities, strict=True):
        size = np.bincount(part, people, len(priority))
        sizes.append(size + (size > 0) * priority * people.sum())
    for first in (None, *range(len(hidden))):  # which part gives way matters, so try each
        tries.append(masks := _hiding(cells, hidden, related, least, sizes, first))
        if all(map(np.array_equal, masks, hidden)):
            break

    def shown(masks: list[Array]) -> tuple[int, int]:
        parts = list(zip(masks, priorities, cells.members.T, strict=True))
        is_shown = ~np.any([mask[own] for mask, _, own in parts], axis=0)
        priority = np.min([priority[own] for _, priority, own in parts], axis=0)
        return int(priority[is_shown].sum()), int(is_shown.sum())

    return max(tries, key=shown)


def _hiding(
    cells: Cells,
    start: Sequence[Array],
    related: Sequence[Cells],
    least: int,
    sizes: list[Array],
    first: int | None,
) -> list[Array]:
    """The part numbered `first` gives way or, with None, whichever has the smaller level."""
    hidden = [mask.copy() for mask in start]
    for attempt in itertools.count():
        parts = [
            np.where(mask[own], len(mask), own)
            for mask, own in zip(hidden, cells.members.T, strict=True)
        ]
        joined, members = combined(parts)
        is_hidden = (members == [len(mask) for mask in hidden]).any(axis=1)[joined]
        if is_hidden.all():
            break
        fails = ~passes(sums(joined, cells.counts), least)
        if not fails.any() and len(parts) == 2:
            rest = Cells(cells.members[is_hidden], cells.counts[is_hidden])
            fails[joined[is_hidden][exposed(rest, least)]] = True
        for crossing in () if fails.any() else related:
            both = crossing.recoded(joined, None)
            fails[both.members[exposed(both, least), 0]] = True
        if not fails.any():
            break
        _hide_smallest(members[fails], hidden, sizes, first, 1 + attempt**2 // 16)
    return hidden


def _hide_smallest(
    failing: Array, hidden: list[Array], sizes: list[Array], first: int | None, step: int
) -> None:
    """Each failing cell loses its smallest level. For hidden ones, `step` more go."""
    shown = [
        np.where(mask | (size == 0), np.inf, size) for mask, size in zip(hidden, sizes, strict=True)
    ]
    costs = [np.append(size, size.min())[own] for size, own in zip(shown, failing.T, strict=True)]
    cheapest = np.argmin(costs, axis=0) if first is None else np.full(len(failing), first)
    for part, mask in enumerate(hidden):
        blamed = failing[cheapest == part, part]
        mask[blamed[blamed < len(mask)]] = True
        if (blamed == len(mask)).any():
            mask[np.argsort(shown[part], kind="stable")[:step]] = True


def _linked(first: Array, second: Array, nodes: int) -> Array:
    """A number for each node, the same for those that links lead between."""
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(nodes, nodes))
    return np.asarray(connected_components(links, directed=False)[1])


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
