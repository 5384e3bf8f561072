"""What lies behind a gap: its cause in the scores, or another group's gap that it repeats.

`causes` gives the column `why`. `fold` lists a gap that repeats another under that one, so that
one cause has one entry. Neither changes a status.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr, ndtri

from auditor.arrays import Array, divide, nan_to_zero
from auditor.constants import (
    ACCOUNTED_SHARE,
    BASE_RATE_SHARE,
    FAR_WORSE,
    FOLLOW_UP_ALPHA,
    SHIFTED_SHARE,
)
from auditor.core.inference.intervals import Contrast, Interval
from auditor.findings.kinds import KINDS, Cause
from auditor.findings.screening import Measurement, at_common_threshold
from auditor.findings.verdicts import Verdicts


def causes(
    verdicts: Verdicts,
    by_kind: Mapping[str, Verdicts],
    measurements: Mapping[str, Measurement],
    lean: int,
) -> Array:
    """For each level the first of these, or "". `lean` is 1 where the harm is to be flagged less.

    thresholds  its own threshold leans the way of the gap, and half of that goes under a common one
    shifted     its scores are off, the way of the gap
    base_rate   its scores are about right, and its base rate leans the way of the gap
    ranking     its cases are told from its non-cases less well

    `by_kind` and `measurements` are the feature's. Each is taken against this gap's comparator.
    """
    holds: dict[Cause, Array] = {}
    if common := measurements.get(at_common_threshold(verdicts.harm.name)):
        thresholds, mass = verdicts.feature.thresholds, verdicts.feature.masses["n"]
        theirs = divide(verdicts.comparator_sums(thresholds * mass), verdicts.comparator_sums(mass))
        left = divide(verdicts.contrast_on(common).gap.value, verdicts.contrast.gap.value)
        holds["thresholds"] = (lean * (thresholds - theirs) > 0) & (left < ACCOUNTED_SHARE)
    meaning = by_kind.get("under_scored" if lean > 0 else "over_scored")
    if meaning and (prevalence := measurements.get("prevalence")):
        ranking = by_kind["ranked_worse"]
        ranks, same_score, base_rate = map(
            verdicts.contrast_on, (ranking.measurement, meaning.measurement, prevalence)
        )
        # In log odds, its scores fall short of the others' by the sum of these two.
        understated, rarer = lean * _log_odds_ratio(same_score), -lean * _log_odds_ratio(base_rate)
        is_off = understated > SHIFTED_SHARE * (understated + rarer).clip(0)
        is_off |= meaning.harm.is_shown_by(same_score, 1)
        is_right = ~is_off & ~np.isnan(same_score.p)
        follows = rarer > BASE_RATE_SHARE * np.abs(_log_odds_ratio(verdicts.contrast))
        holds["shifted"] = is_off & (same_score.p <= FOLLOW_UP_ALPHA)
        holds["base_rate"] = follows & (base_rate.p <= FOLLOW_UP_ALPHA) & is_right
        holds["ranking"] = ranking.harm.is_shown_by(ranks, FOLLOW_UP_ALPHA)
    if not holds:
        return np.full(len(verdicts.worse), "", object)
    return np.select(list(holds.values()), list(holds), "").astype(object)


def _log_odds_ratio(contrast: Contrast) -> Array:
    level, other = (side.value.clip(1e-6, 1 - 1e-6) for side in (contrast.group, contrast.other))
    return np.asarray(logit(level) - logit(other))


class ParentLevel(NamedTuple):
    """A level of a feature, seen from one cell of an intersection that lies in it."""

    verdicts: Verdicts  # the feature's
    places: Array  # each cell's level in that feature, or -1
    place: int  # this level
    cell_is_worse: bool  # than the rest of the level
    cell_is_far_worse: bool

    @property
    def name(self) -> str:
        return str(self.verdicts.feature.names[self.place])

    @property
    def has_gap(self) -> bool:
        return bool(self.verdicts.worse[self.place])

    @property
    def strength(self) -> float:
        return float(_strength(self.verdicts)[self.place])


def fold(screened: Sequence[Verdicts], concerns: set[str], tests: int) -> None:
    """Fill in each verdict's `explained_by` and `is_beneath`.

    A cell goes under its level or the level under the cell, and a gap that only mirrors another
    level's goes under that level.
    """
    with_gaps = [verdicts for verdicts in screened if verdicts.worse.any()]
    by_harm = {(v.feature.name, v.measurement.part, v.harm): v for v in screened}
    by_kind = {(v.feature.name, v.measurement.part, v.harm.kind): v for v in screened}

    def parents_of(cells: Verdicts) -> Iterator[tuple[Verdicts, Array]]:
        for name, levels in cells.feature.parents.items():
            parent = by_harm.get((name, cells.measurement.part, cells.harm))
            if parent and (cells.feature.within is None or not parent.feature.is_context):
                yield parent, pd.Index(parent.feature.levels).get_indexer(pd.Index(levels))

    far_worse = []
    for cells in with_gaps:
        for cell, levels in _parent_levels(cells, parents_of(cells), tests).items():
            could_name_it = _fold_cell(cells, cell, levels)
            if cells.harm.kind in concerns:
                far_worse += [(level, cells, cell) for level in could_name_it]
    for verdicts in with_gaps:
        kind = verdicts.harm.kind and KINDS[verdicts.harm.kind].mirror
        mirror = by_kind.get((verdicts.feature.name, verdicts.measurement.part, kind))
        if kind and mirror and mirror.worse.any():
            _fold_mirror(verdicts, mirror, kind in concerns and verdicts.harm.kind not in concerns)
    _name_worst_cells(far_worse, _follow_to_listed(screened, concerns))


def _strength(verdicts: Verdicts) -> Array:
    """The size of each level's test statistic."""
    return np.nan_to_num(np.abs(verdicts.contrast.statistic))


def _parent_levels(
    cells: Verdicts, parents: Iterable[tuple[Verdicts, Array]], tests: int
) -> dict[int, list[ParentLevel]]:
    """For each cell with a gap, those of its levels that lean the same way."""
    harm, levels = cells.harm, dict[int, list[ParentLevel]]()
    for parent, places in parents:
        excess = _against_siblings(cells, places)
        is_worse = harm.is_shown_by(excess, FOLLOW_UP_ALPHA)
        is_far_worse = harm.is_shown_by(excess, 2 * cells.tail / tests)
        is_far_worse &= np.abs(harm.bounds.reach(excess).value) > FAR_WORSE
        leans = parent.worse | (harm.is_worse(parent.contrast) & (parent.p <= FOLLOW_UP_ALPHA))
        for cell in np.flatnonzero(cells.worse & np.append(leans, False)[places]).tolist():
            level = ParentLevel(parent, places, places[cell], is_worse[cell], is_far_worse[cell])
            levels.setdefault(cell, []).append(level)
    return levels


def _against_siblings(cells: Verdicts, places: Array) -> Contrast:
    """Each cell against the other cells of its level.

    Cells of different contexts are not alike, so there a cell's gap is tested against the
    inverse-variance mean of its siblings' gaps.
    """
    siblings = places + 1
    if cells.feature.within is None:
        return cells.compare(cells.all_levels, siblings)
    level, other, gap = cells.contrast.group, cells.contrast.other, cells.contrast.gap
    weight = nan_to_zero(divide(4, (gap.high - gap.low) ** 2))
    weights, sums = (
        np.bincount(siblings, values)[siblings] - values
        for values in (weight, weight * nan_to_zero(gap.value))
    )
    usual, margin = divide(sums, weights), np.sqrt(divide(1, weights.clip(0)))
    expected = Interval(
        *np.clip(other.minus(Interval(-usual, -usual - margin, margin - usual)), 0, 1)
    )
    excess = level.minus(expected)
    z = divide(-2 * ndtri(cells.tail) * excess.value, excess.high - excess.low)
    return Contrast(level, expected, z, 2 * ndtr(-np.abs(z)))


def _fold_cell(cells: Verdicts, cell: int, levels: list[ParentLevel]) -> list[str]:
    """List a cell under one of its levels, or levels under the cell if their gap goes without it.

    Returns the levels beneath which the cell could be named, as far worse than the rest of them.
    """
    with_gap = [level for level in levels if level.has_gap]
    if all(level.cell_is_worse for level in levels):
        gone = [level for level in levels if _is_gone_without(cells, cell, level)]
        if not with_gap or any(level.has_gap for level in gone):
            for level in gone:
                level.verdicts.explained_by[level.place] = cells.feature.names[cell]
            return []
    home = max(with_gap or levels, key=lambda level: (not level.cell_is_worse, level.strength))
    cells.explained_by[cell] = home.name
    is_far_worse = all(level.cell_is_far_worse for level in with_gap)
    return [level.name for level in with_gap] if is_far_worse else []


def _is_gone_without(cells: Verdicts, cell: int, level: ParentLevel) -> bool:
    """Whether a level's gap is no longer large without one cell.

    That must hold whether or not the comparator loses its matching cells too.
    """
    harm, in_level = cells.harm, level.places == level.place
    in_comparator = np.append(level.verdicts.comparator(level.place), False)[level.places]
    parents, name = cells.feature.parents, level.verdicts.feature.name
    is_kept = ~np.all([parents[key] == parents[key][cell] for key in parents if key != name], 0)
    contrasts = (
        cells.measurement.compare_pooled(cells.tail, in_level & is_kept, others)
        for others in (in_comparator, in_comparator & is_kept)
    )
    return all(
        np.isfinite(again.gap.value) & ~(harm.is_worse(again) & harm.bounds.is_large(again))
        for again in contrasts
    )


def _fold_mirror(verdicts: Verdicts, mirror: Verdicts, is_harmless: bool) -> None:
    """Scores that are off in one level make all the others look off the other way.

    The cause is the side whose risks are off, or else a minority with the clearer gap.
    `is_harmless` says that only the mirror's kind of gap matters.
    """

    def is_off(side: Verdicts) -> Array:
        return np.asarray(KINDS[side.harm.kind].lean * side.miscalibration[0] > 1)

    def blame(side: Verdicts) -> tuple[np.bool, float]:
        return is_off(side)[side.worse].any(), _strength(side)[side.worse].max().round(6)

    sizes, mirror_is_off = verdicts.feature.masses["n"], blame(mirror)[0]
    is_minority = 2 * sizes[mirror.worse].sum() < sizes.sum()
    if (not is_harmless and blame(verdicts) >= blame(mirror)) or not (mirror_is_off or is_minority):
        return
    again = verdicts.compare(~mirror.worse & ~(is_off(mirror) & mirror_is_off))
    is_right = mirror_is_off & (np.abs(verdicts.miscalibration[0]) <= 1)
    is_gone = np.where(
        np.isnan(again.p), is_right, ~verdicts.harm.is_shown_by(again, FOLLOW_UP_ALPHA)
    )
    cause = mirror.feature.names[(_strength(mirror) * mirror.worse).argmax()]
    verdicts.explained_by[verdicts.worse & is_gone & ~mirror.worse] = cause


def _follow_to_listed(screened: Sequence[Verdicts], concerns: set[str]) -> set[str]:
    """Make every folded gap end under a listed group that is as severe, or else list it itself.

    Returns the groups that are listed with a concern.
    """

    def is_concern(verdicts: Verdicts) -> Array:
        return np.asarray(~verdicts.is_excused & verdicts.matters(concerns))

    listed, listed_concerns, folded_under = set[str](), set[str](), dict[str, str]()
    # Naming every level of every intersection would be slow, so those with nothing are skipped.
    involved = [v for v in screened if v.worse.any() or v.explained_by.any()]
    for verdicts in involved:
        names, is_folded = verdicts.feature.names, verdicts.explained_by != ""
        is_listed = verdicts.worse & ~verdicts.is_repeat & ~is_folded
        listed.update(names[is_listed])
        listed_concerns.update(names[is_listed & is_concern(verdicts)])
        folded_under.update(zip(names[is_folded], verdicts.explained_by[is_folded], strict=True))
    for verdicts in involved:
        for level in np.flatnonzero(verdicts.worse & (verdicts.explained_by != "")).tolist():
            name = verdicts.explained_by[level]
            homes = listed_concerns if is_concern(verdicts)[level] else listed
            for _ in range(3):  # from a cell to its level, to a mirror, to that one's cell
                name = name if name in homes else folded_under.get(name, "")
            is_home = name in homes and name != verdicts.feature.names[level]
            verdicts.explained_by[level] = name if is_home else ""
    return listed_concerns


def _name_worst_cells(far_worse: list[tuple[str, Verdicts, int]], listed: set[str]) -> None:
    """Name beneath each `listed` level the cell with its widest gap. A cell is named once."""
    far_worse.sort(key=lambda entry: -abs(entry[1].contrast.gap.value[entry[2]]))
    for level, cells, cell in far_worse:
        if level in listed and (name := cells.feature.names[cell]) not in listed:
            cells.explained_by[cell], cells.is_beneath[cell] = level, True
            listed = listed - {level} | {name}
