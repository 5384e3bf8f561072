"""One cause, one entry: a gap that repeats another is listed under it. No status changes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from auditor.arrays import Array, divide, or_zero
from auditor.conclusions.kinds import KINDS
from auditor.conclusions.verdicts import Verdicts
from auditor.constants import FAR_WORSE, FOLLOW_UP_ALPHA
from auditor.inference.evidence import Contrast, Span


class Parent(NamedTuple):
    """One feature of an intersection. `places` has each cell's level in it, or -1."""

    verdicts: Verdicts
    places: Array


def fold(every: Sequence[Verdicts], concerns: set[str], tests: int) -> None:
    """Fill in `explained_by` and `is_beneath`."""
    by_harm = {(v.subject.name, v.screen.part, v.harm): v for v in every}
    by_kind = {(v.subject.name, v.screen.part, v.harm.kind): v for v in every if v.harm.kind}

    def parents_of(cells: Verdicts) -> Iterator[Parent]:
        for name, of in cells.subject.parents.items():
            parent = by_harm.get((name, cells.screen.part, cells.harm))
            if parent and (cells.subject.within is None or not parent.subject.is_context):
                yield Parent(parent, pd.Index(parent.subject.levels).get_indexer(pd.Index(of)))

    def mirror_of(verdicts: Verdicts) -> Verdicts | None:
        """The opposite kind of gap, if this one may be listed under it."""
        kind = verdicts.harm.kind and KINDS[verdicts.harm.kind].mirror
        may_yield = kind in concerns or verdicts.harm.kind not in concerns
        return by_kind.get((verdicts.subject.name, verdicts.screen.part, kind * may_yield))

    found = [verdicts for verdicts in every if verdicts.worse.any()]
    crossed = [verdicts for verdicts in found if verdicts.subject.parents]
    far_worse = [
        (level, cells, cell)
        for cells in crossed
        for level, cell in _fold_cells(cells, list(parents_of(cells)), tests)
        if cells.harm.kind in concerns
    ]
    for verdicts in found:
        if (mirror := mirror_of(verdicts)) and mirror.worse.any():
            _fold_mirror(verdicts, mirror, is_mutual=mirror_of(mirror) is verdicts)
    for cells in (verdicts for verdicts in every if verdicts.subject.parents):
        if (mirror := mirror_of(cells)) and _listed(mirror).any():
            for parent in parents_of(cells):
                _fold_under_mirror_cell(parent, cells, mirror)
    listed = _follow_to_listed(every, concerns)
    # Each level names its gravest cell, and a cell is named once.
    for level, cells, cell in sorted(
        far_worse, key=lambda it: -abs(it[1].contrast.gap.value[it[2]])
    ):
        if level in listed and (name := cells.subject.names[cell]) not in listed:
            cells.explained_by[cell], cells.is_beneath[cell] = level, True
            listed = listed - {level} | {name}


def _listed(verdicts: Verdicts) -> Array:
    return np.asarray(verdicts.worse & (verdicts.explained_by == ""))


def _strength(verdicts: Verdicts) -> Array:
    return np.nan_to_num(np.abs(verdicts.contrast.statistic))


def _fold_cells(cells: Verdicts, parents: list[Parent], tests: int) -> Iterator[tuple[str, int]]:
    """A cell is listed under its level, unless the level's gap is gone without it.

    Yields each level and cell where the cell is far worse than the rest of the level.
    """
    harm, excesses = cells.harm, [_against_siblings(cells, parent.places) for parent in parents]
    differs = [harm.is_shown_by(excess, FOLLOW_UP_ALPHA) for excess in excesses]
    is_far = [
        harm.is_shown_by(excess, 2 * cells.tail / tests)
        & (np.abs(harm.bounds.reach(excess).value) > FAR_WORSE)
        for excess in excesses
    ]
    leans = [
        np.append(v.worse | (harm.is_worse(v.contrast) & (v.p <= FOLLOW_UP_ALPHA)), False)[places]
        for v, places in parents
    ]
    for cell in np.flatnonzero(cells.worse).tolist():
        levels = {
            at: (v, places[cell]) for at, (v, places) in enumerate(parents) if leans[at][cell]
        }
        found = {at for at, (verdicts, level) in levels.items() if verdicts.worse[level]}
        homes = {at for at in levels if not differs[at][cell]}  # its other cells share the gap
        if not homes:
            gone = {at for at in levels if _is_gone(cells, cell, parents[at])}
            if not (homes := set() if gone & found else found):
                for verdicts, level in (levels[at] for at in gone):
                    verdicts.explained_by[level] = cells.subject.names[cell]
        names = {at: verdicts.subject.names[level] for at, (verdicts, level) in levels.items()}
        if homes:
            strength = {at: _strength(verdicts)[level] for at, (verdicts, level) in levels.items()}
            cells.explained_by[cell] = names[
                max(homes & found or found or homes, key=strength.__getitem__)
            ]
            yield from ((names[at], cell) for at in found if all(is_far[at][cell] for at in found))


def _against_siblings(cells: Verdicts, index: Array) -> Contrast:
    """Each cell against the others of its level. Inside contexts, their gaps are compared."""
    if cells.subject.within is None:
        return cells.compare(cells.pools[0], index + 1)
    own, other, gap = cells.contrast.own, cells.contrast.other, cells.contrast.gap
    weight = or_zero(divide(4, (gap.high - gap.low) ** 2))
    weights, sums = (
        np.bincount(index + 1, values)[index + 1] - values
        for values in (weight, weight * or_zero(gap.value))
    )
    usual, margin = divide(sums, weights), np.sqrt(divide(1, weights.clip(0)))
    other = Span(*np.clip(other.less(Span(-usual, -usual - margin, margin - usual)), 0, 1))
    excess = own.less(other)
    z = divide(-2 * ndtri(cells.tail) * excess.value, excess.high - excess.low)
    return Contrast(own, other, z, 2 * ndtr(-np.abs(z)))


def _is_gone(cells: Verdicts, cell: int, parent: Parent) -> bool:
    """Whether a level's gap is gone without one cell, and without its like on the other side."""
    level = parent.places[cell]
    is_like = np.ones(len(parent.places), bool)
    for name, of in cells.subject.parents.items():
        is_like &= (of == of[cell]) | (name == parent.verdicts.subject.name)
    is_cell = np.arange(len(is_like)) == cell
    return not any(_remains(cells, parent, level, aside) for aside in (is_cell, is_like))


def _remains(cells: Verdicts, parent: Parent, level: int, aside: Array) -> bool:
    """Whether a level's gap is still large, or cannot be measured, without some cells."""
    others = (parent.places >= 0) & parent.verdicts.comparator(level)[parent.places]
    again = cells.screen.compare_pools(
        cells.tail, (parent.places == level) & ~aside, others & ~aside
    )
    is_large = cells.harm.is_worse(again) & cells.harm.bounds.is_large(again)
    return bool((is_large | np.isnan(again.gap.value))[0])


def _fold_mirror(verdicts: Verdicts, mirror: Verdicts, is_mutual: bool) -> None:
    """Scores that are off in one level make all the others look off the other way.

    The cause is the side whose risks are off, or else a minority with the clearer gap.
    """

    def is_off(side: Verdicts) -> Array:
        return np.asarray(KINDS[side.harm.kind].lean * side.miscalibration[0] > 1)

    def blame(side: Verdicts) -> tuple[bool, float]:
        return bool(is_off(side)[side.worse].any()), float(
            _strength(side)[side.worse].max().round(6)
        )

    sizes, are_off = verdicts.subject.masses["n"], blame(mirror)[0]
    is_minority = 2 * sizes[mirror.worse].sum() < sizes.sum()
    if (is_mutual and blame(verdicts) >= blame(mirror)) or not (are_off or is_minority):
        return
    again = verdicts.compare(~mirror.worse & ~(is_off(mirror) & are_off))
    is_right = are_off & (np.abs(verdicts.miscalibration[0]) <= 1)
    is_gone = np.where(
        np.isnan(again.p), is_right, ~verdicts.harm.is_shown_by(again, FOLLOW_UP_ALPHA)
    )
    cause = mirror.subject.names[(_strength(mirror) * mirror.worse).argmax()]
    verdicts.explained_by[_listed(verdicts) & is_gone & ~mirror.worse] = cause


def _fold_under_mirror_cell(parent: Parent, cells: Verdicts, mirror: Verdicts) -> None:
    """So do scores that are off in one cell, for the levels that it is not in."""
    verdicts, cell = parent.verdicts, (_strength(mirror) * _listed(mirror)).argmax()
    echoes = _listed(verdicts) & (_strength(verdicts) < _strength(mirror)[cell])
    for level in np.flatnonzero(echoes).tolist():
        if level != parent.places[cell] and not _remains(cells, parent, level, _listed(mirror)):
            verdicts.explained_by[level] = mirror.subject.names[cell]


def _follow_to_listed(every: Sequence[Verdicts], concerns: set[str]) -> set[str]:
    """Every folded gap must end under a listed one that is as grave, or it is listed itself.

    Returns the groups that are listed with a concern.
    """

    def is_concern(verdicts: Verdicts) -> Array:
        return np.asarray(~verdicts.is_excused & (verdicts.harm.kind in ("", *concerns)))

    found = [verdicts for verdicts in every if verdicts.worse.any()]
    listed = {name for v in found for name in v.subject.names[_listed(v)]}
    grave = {name for v in found for name in v.subject.names[_listed(v) & is_concern(v)]}
    causes = {
        name: cause
        for verdicts in every
        if verdicts.explained_by.any()
        for name, cause in zip(verdicts.subject.names, verdicts.explained_by, strict=True)
        if cause
    }
    for verdicts in found:
        for level in np.flatnonzero(verdicts.worse & (verdicts.explained_by != "")).tolist():
            name, homes = (
                verdicts.explained_by[level],
                (listed, grave)[int(is_concern(verdicts)[level])],
            )
            for _ in range(3):  # from a cell to its level, to a mirror, to that one's cell
                name = name if name in homes else causes.get(name, "")
            is_home = name in homes and name != verdicts.subject.names[level]
            verdicts.explained_by[level] = name if is_home else ""
    return grave
