"""Why a level's decisions differ from its comparator's, as far as the scores can say.

One cause, one entry: a gap that repeats another is listed under it. No status changes.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr, ndtri

from auditor.arrays import Array, divide, or_zero
from auditor.constants import (
    ACCOUNTED_SHARE,
    BASE_RATE_SHARE,
    FAR_WORSE,
    FOLLOW_UP_ALPHA,
    SHIFTED_SHARE,
)
from auditor.core.inference.evidence import Contrast, Span
from auditor.findings.kinds import KINDS
from auditor.findings.screening import COMMON, Screen
from auditor.findings.verdicts import Verdicts


def causes(
    verdicts: Verdicts, others: Mapping[str, Verdicts], screens: Mapping[str, Screen], lean: int
) -> Array:
    """For each level the first of these, or "". `lean` is 1 where the harm is to be flagged less.

    thresholds  its own threshold leans the way of the gap, and half of that goes under a common one
    shifted     its scores are off, the way of the gap
    base_rate   its scores are about right, and its base rate leans the way of the gap
    ranking     its cases are told from its non-cases less well

    `others` are the subject's verdicts by kind. Each is measured against this gap's comparator.
    """
    found, base_rate = {"": np.zeros(len(verdicts.worse), bool)}, screens.get("prevalence")
    if common := screens.get(COMMON + verdicts.harm.name):
        own, mass = verdicts.subject.thresholds, verdicts.subject.masses["n"]
        theirs = divide(verdicts.of_comparators(own * mass), verdicts.of_comparators(mass))
        left = divide(verdicts.measure(common).gap.value, verdicts.contrast.gap.value)
        found["thresholds"] = (lean * (own - theirs) > 0) & (left < ACCOUNTED_SHARE)
    meaning = next((v for kind, v in others.items() if _is_of_scores(kind, lean)), None)
    if meaning and base_rate:
        ranking = others["ranked_worse"]
        ranks, same, base = map(verdicts.measure, (ranking.screen, meaning.screen, base_rate))
        understated, rarer = lean * _log_odds_ratio(same), -lean * _log_odds_ratio(base)
        # Its scores fall short of the others' by what they understate, and by what is rarer.
        is_off = understated > SHIFTED_SHARE * (understated + rarer).clip(0)
        is_off |= meaning.harm.is_shown_by(same, 1)
        follows = rarer > BASE_RATE_SHARE * np.abs(_log_odds_ratio(verdicts.contrast))
        found["shifted"] = is_off & (same.p <= FOLLOW_UP_ALPHA)
        found["base_rate"] = follows & (base.p <= FOLLOW_UP_ALPHA) & ~is_off & ~np.isnan(same.p)
        found["ranking"] = ranking.harm.is_shown_by(ranks, FOLLOW_UP_ALPHA)
    return np.select(list(found.values()), list(found), "").astype(object)


def _is_of_scores(kind: str, lean: int) -> bool:
    return KINDS[kind].metric == "outcomes_at_same_score" and KINDS[kind].lean == lean


def _log_odds_ratio(contrast: Contrast) -> Array:
    own, other = (logit(side.value.clip(1e-6, 1 - 1e-6)) for side in (contrast.own, contrast.other))
    return np.asarray(own - other)


class Level(NamedTuple):
    """A level that a cell is part of. `places` has each cell's level in its feature, or -1."""

    verdicts: Verdicts
    places: Array
    place: int
    differs: bool  # the cell is worse than the rest of the level
    is_far: bool  # and by far

    @property
    def name(self) -> str:
        return str(self.verdicts.subject.names[self.place])

    @property
    def standing(self) -> tuple[bool, float]:
        return self.verdicts.worse[self.place], _strength(self.verdicts)[self.place]


def fold(every: Sequence[Verdicts], concerns: set[str], tests: int) -> None:
    """Fill in `explained_by` and `is_beneath`."""
    by_harm = {(v.subject.name, v.screen.part, v.harm): v for v in every}
    by_kind = {(v.subject.name, v.screen.part, v.harm.kind): v for v in every if v.harm.kind}

    def parents_of(cells: Verdicts) -> Iterator[tuple[Verdicts, Array]]:
        for name, of in cells.subject.parents.items():
            parent = by_harm.get((name, cells.screen.part, cells.harm))
            if parent and (cells.subject.within is None or not parent.subject.is_context):
                yield parent, pd.Index(parent.subject.levels).get_indexer(pd.Index(of))

    found = [verdicts for verdicts in every if verdicts.worse.any()]
    far_worse = [
        (level, cells, cell)
        for cells in found
        for cell, levels in _levels_of(cells, parents_of(cells), tests).items()
        for level in _fold_cell(cells, cell, levels)
        if cells.harm.kind in concerns
    ]
    for verdicts in found:
        kind = verdicts.harm.kind and KINDS[verdicts.harm.kind].mirror
        mirror = by_kind.get((verdicts.subject.name, verdicts.screen.part, kind))
        if mirror and mirror.worse.any():
            _fold_mirror(verdicts, mirror, kind in concerns and verdicts.harm.kind not in concerns)
    listed = _follow_to_listed(every, concerns)
    # Each level names its gravest cell, and a cell is named once.
    far_worse.sort(key=lambda it: -abs(it[1].contrast.gap.value[it[2]]))
    for level, cells, cell in far_worse:
        if level in listed and (name := cells.subject.names[cell]) not in listed:
            cells.explained_by[cell], cells.is_beneath[cell] = level, True
            listed = listed - {level} | {name}


def _listed(verdicts: Verdicts) -> Array:
    return np.asarray(verdicts.worse & ~verdicts.is_repeat & (verdicts.explained_by == ""))


def _strength(verdicts: Verdicts) -> Array:
    return np.nan_to_num(np.abs(verdicts.contrast.statistic))


def _levels_of(
    cells: Verdicts, parents: Iterable[tuple[Verdicts, Array]], tests: int
) -> dict[int, list[Level]]:
    """For each cell with a gap, those of its levels that lean the same way."""
    harm, levels = cells.harm, dict[int, list[Level]]()
    for parent, places in parents:
        excess = _against_siblings(cells, places)
        differs = harm.is_shown_by(excess, FOLLOW_UP_ALPHA)
        is_far = harm.is_shown_by(excess, 2 * cells.tail / tests)
        is_far &= np.abs(harm.bounds.reach(excess).value) > FAR_WORSE
        leans = parent.worse | (harm.is_worse(parent.contrast) & (parent.p <= FOLLOW_UP_ALPHA))
        for cell in np.flatnonzero(cells.worse & np.append(leans, False)[places]).tolist():
            level = Level(parent, places, places[cell], differs[cell], is_far[cell])
            levels.setdefault(cell, []).append(level)
    return levels


def _fold_cell(cells: Verdicts, cell: int, levels: list[Level]) -> list[str]:
    """It is listed under a level, unless that level's gap is gone without it.

    Returns the levels that it could be named beneath.
    """
    found = [level for level in levels if level.standing[0]]
    if all(level.differs for level in levels):
        gone = [level for level in levels if _is_gone(cells, cell, level)]
        if not found or any(level.standing[0] for level in gone):
            for level in gone:
                level.verdicts.explained_by[level.place] = cells.subject.names[cell]
            return []
    home = max(found or levels, key=lambda level: (not level.differs, level.standing))
    cells.explained_by[cell] = home.name
    return [level.name for level in found] * all(level.is_far for level in found)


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


def _is_gone(cells: Verdicts, cell: int, level: Level) -> bool:
    """Whether a level's gap is no longer large without one cell, whether or not the cells that are
    like it are taken from the other side too."""
    own, harm = level.places == level.place, cells.harm
    others = np.append(level.verdicts.comparator(level.place), False)[level.places]
    parts = [
        of for name, of in cells.subject.parents.items() if name != level.verdicts.subject.name
    ]
    rest = ~np.all([of == of[cell] for of in parts], axis=0)
    again = (
        cells.screen.compare_pools(cells.tail, own & rest, one) for one in (others, others & rest)
    )
    return all(
        np.isfinite(one.gap.value) & ~(harm.is_worse(one) & harm.bounds.is_large(one))
        for one in again
    )


def _fold_mirror(verdicts: Verdicts, mirror: Verdicts, is_harmless: bool) -> None:
    """Scores that are off in one level make all the others look off the other way.

    The cause is the side whose risks are off, or else a minority with the clearer gap.
    """

    def is_off(side: Verdicts) -> Array:
        return np.asarray(KINDS[side.harm.kind].lean * side.miscalibration[0] > 1)

    def blame(side: Verdicts) -> tuple[np.bool, float]:
        return is_off(side)[side.worse].any(), _strength(side)[side.worse].max().round(6)

    sizes, are_off = verdicts.subject.masses["n"], blame(mirror)[0]
    is_minority = 2 * sizes[mirror.worse].sum() < sizes.sum()
    if (not is_harmless and blame(verdicts) >= blame(mirror)) or not (are_off or is_minority):
        return
    again = verdicts.compare(~mirror.worse & ~(is_off(mirror) & are_off))
    is_right = are_off & (np.abs(verdicts.miscalibration[0]) <= 1)
    is_gone = np.where(
        np.isnan(again.p), is_right, ~verdicts.harm.is_shown_by(again, FOLLOW_UP_ALPHA)
    )
    cause = mirror.subject.names[(_strength(mirror) * mirror.worse).argmax()]
    verdicts.explained_by[verdicts.worse & is_gone & ~mirror.worse] = cause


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
            name = verdicts.explained_by[level]
            homes = grave if is_concern(verdicts)[level] else listed
            for _ in range(3):  # from a cell to its level, to a mirror, to that one's cell
                name = name if name in homes else causes.get(name, "")
            is_home = name in homes and name != verdicts.subject.names[level]
            verdicts.explained_by[level] = name if is_home else ""
    return grave
