"""A cohort that can be shared: none of its groups has a small count, or gives one away."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np

from auditor.arrays import Array
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import MISSING, POOLED, Grouping, intersect
from auditor.core.data.kernels import combined
from auditor.core.data.levels import Crossing, Division
from auditor.core.data.people import at
from auditor.core.data.score import Scale, Score
from auditor.disclosure import pooling
from auditor.disclosure import pooling as persons
from auditor.disclosure.pooling import Cells
from auditor.text import as_text, distinct, spelling

POOL, EVERY_LEVEL = "(Pooled)", "(All levels)"
MAX_NAMED, MAX_NAME = 4, 60  # the members, and the letters, in the name of a pool


@dataclass(frozen=True, eq=False)
class Pooled(Grouping):
    homes: dict[str, str] = field(default_factory=dict)  # where each unpooled level now is

    def find(self, level: object) -> int:
        """A pooled level finds its pool."""
        for name_of in (as_text, spelling):
            for member, home in self.homes.items():
                if name_of(member) == name_of(level):
                    return super().find(home)
        return super().find(level)

    @cached_property
    def is_unstated(self) -> Array:
        """The hidden cells of an intersection name no group either."""
        is_hidden = [bool(self.parents) and level == POOL for level in self.levels]
        return np.asarray(super().is_unstated | np.array(is_hidden, bool))


class Wanted(NamedTuple):
    """What a file has to print, by the names that results show."""

    priorities: Mapping[tuple[str, str], int] = {}  # by feature and level: 0 unless given
    pairs: frozenset[frozenset[str]] = frozenset()  # the features whose cells are printed


class PooledCohort(Cohort):
    """The rows of `cohort`, in groups whose people, cases and non-cases are 0 or at least `least`.

    The `features` are pooled so that one cannot be subtracted from another, the finer giving way.
    Any other column gives way to them all. Rows that share a value of `person` count as one.
    """

    def __init__(
        self,
        cohort: Cohort,
        least: int,
        features: Sequence[Division] = (),
        person: str | None = None,
        wanted: Wanted = Wanted(),  # noqa: B008
    ) -> None:
        vars(self).update(vars(cohort))
        self._source, self.least, self.person, self.wanted = cohort, least, person, wanted
        self._classes = np.where(cohort.known, cohort.truth + np.int8(1), np.int8(0))
        # What each row adds to the people of a group, and to its cases or non-cases.
        self._of_people = self._of_class = counts = cohort.people.counts
        if person is not None:
            ids = cohort.clusters(person)
            self._of_people = persons.shares(ids, counts)
            self._of_class = persons.shares(ids * 3 + self._classes, counts)
        self._features: list[Grouping] = []
        self._unpooled = {one.name: one for one in map(cohort.grouping, features)}
        self._pooled: dict[Division, Grouping] = {}
        for one in sorted(features, key=lambda one: len(cohort.grouping(one))):
            self._pooled[one] = self._joined(cohort.grouping(one), one.bins is not None)
            self._features.append(self._pooled[one])

    def __reduce__(self) -> tuple[Any, ...]:
        return PooledCohort, (
            self._source,
            self.least,
            list(self._pooled),
            self.person,
            self.wanted,
        )

    @property
    def unpooled(self) -> Cohort:
        return self._source

    def score(self, scale: Scale) -> Score:
        return self._source.score(scale)

    def clusters(self, name: str) -> Array:
        return self._source.clusters(name)

    def tallied(self, codes: Array, groups: int, rows: Array | slice = slice(None)) -> Array:
        """The people, the non-cases and the cases with each code. The codes are of `rows`."""
        cells = codes.astype(np.int64) * 3 + self._classes[rows]
        counts = np.bincount(cells, at(self._of_class, rows), 3 * groups).reshape(groups, 3)
        people = counts.sum(axis=1)
        if self.person is not None:  # who may be a case in one row and not in another
            people = np.bincount(codes, at(self._of_people, rows), groups)
        return np.column_stack([people, counts[:, 1:]])

    def protected(self, grouping: Grouping, ordered: bool = False) -> Grouping:
        """The rows that are in no level are a group too, since the total gives them back."""
        if (grouping.codes < len(grouping)).all():
            return self._joined(grouping, ordered)
        levels = distinct([*grouping.levels, MISSING])
        joined = self._joined(replace(grouping, levels=levels), ordered, True)
        return joined.keeping(np.array(joined.levels, object) != levels[-1])

    def crossed(self, name: str, parts: Sequence[Grouping]) -> Grouping:
        masks = zip(parts, self.hidden(parts), strict=True)
        cells = intersect(name, [part.keeping(~hidden[:-1]) for part, hidden in masks])
        is_left_out = np.any([part.codes == len(part) for part in parts], axis=0)
        if not ((cells.codes == len(cells)) & ~is_left_out).any():
            return cells
        with_pool = replace(
            cells,
            levels=(*cells.levels, POOL),
            codes=cells.codes + is_left_out,
            parents={part: np.append(of, POOLED) for part, of in cells.parents.items()},
        )
        return _as_pooled(with_pool, {})

    def hidden(self, parts: Sequence[Grouping]) -> list[Array]:
        """For each part, the levels whose cells are not shown. The last is the rows left out."""
        order = np.argsort([part.name for part in parts], kind="stable")
        masks = self._hidden([parts[place] for place in order])
        return [masks[place] for place in np.argsort(order)]

    def may_show(self, rows: Array, beside: Sequence[Array] = ()) -> bool:
        if not pooling.passes(self.tallied(rows, 2), self.least).all():
            return False
        inside = np.flatnonzero(rows)
        pairs = combinations(self._features, 2)
        printed = (two for two in pairs if {one.name for one in two} in self.wanted.pairs)
        shown = chain(combinations(self._features, 1), printed)
        tables = chain(
            (self.cells(rows, codes) for codes in beside),
            (self._split(inside, parts) for parts in shown),
        )
        if any(pooling.exposed(cells, self.least).any() for cells in tables):
            return False
        return all(pooling.passes(cells.counts, self.least).all() for cells in self._around(rows))

    def _around(self, rows: Array) -> Iterator[Cells]:
        """If the rows are where two features' levels cross, the margins give three more cells."""
        spans = [np.isin(one.codes, one.codes[rows]) for one in self._features]
        for first, second in combinations([span for span in spans if not span.all()], 2):
            if np.array_equal(first & second, rows):
                yield self.cells(first, second)

    def shown_cuts(self, rows: Array, cuts: Array) -> Array:
        own, bins = rows[cuts[0] : cuts[-1]], len(cuts) - 1
        counts = self.tallied(np.repeat(np.arange(bins), np.diff(cuts)), bins, own)
        return np.append(pooling.runs(counts, self.least), bins)

    def _levels(self, division: Division | Crossing) -> Grouping:
        if isinstance(division, Crossing):
            return super()._levels(division)
        if division in self._pooled:
            return self._pooled[division]
        return self.protected(self._source.grouping(division), division.bins is not None)

    @cached
    def _joined(self, grouping: Grouping, ordered: bool, ends_in_rest: bool = False) -> Grouping:
        counts, priority = self.tallied(grouping.codes, len(grouping)), self._priority(grouping)
        if ordered and ends_in_rest:
            pools = _runs_and_rest(counts, self.least)
        elif ordered:
            pools = pooling.sparing_runs(counts, self.least, priority)
        else:
            pools = pooling.one_pool(counts, self.least, 2 * priority - grouping.is_unstated)
        others = [self.cells(grouping.codes, one.codes) for one in self._features]
        nesting = [
            one.codes for one in self._features if self._nests(grouping, self._whole_of(one))
        ]
        pairs = [self.cells(grouping.codes, *two) for two in combinations(nesting, 2)]
        pools = pooling.apart_from(pools, others, pairs, self.least)
        return _pooled(grouping, pools, ordered)

    def _priority(self, grouping: Grouping) -> Array:
        priorities = self.wanted.priorities
        return np.array([priorities.get((grouping.name, one), 0) for one in grouping.levels], int)

    def cells(self, *parts: Array) -> Cells:
        codes, members = combined(parts)
        return Cells(members, self.tallied(codes, len(members)))

    @cached
    def _table(self, parts: Sequence[Grouping]) -> Cells:
        return self.cells(*(part.codes for part in parts))

    def _split(self, inside: Array, parts: Sequence[Grouping]) -> Cells:
        """The shown cells of a feature or a pair, outside some rows and inside them.

        Only those rows are counted, since the whole table is known.
        """
        members, counts = self._table(parts)
        levels = [
            np.append(own, part.codes[inside]) for own, part in zip(members.T, parts, strict=True)
        ]
        cells = self._shown_cells(parts, levels) if parts[1:] else levels[0]
        whole = pooling.sums(cells[: len(counts)], counts)
        own = self.tallied(cells[len(counts) :], len(whole), inside)
        sides = np.array([whole - own, own])
        occurs = sides[..., 0] > 0
        return Cells(np.argwhere(occurs), sides[occurs])

    @cached
    def _hidden(self, parts: list[Grouping]) -> list[Array]:
        hidden = [np.zeros(len(part) + 1, bool) for part in parts]
        # Or else the cells of fewer parts, less these, would leave a hidden one.
        for places in combinations(range(len(parts)), len(parts) - 1) if len(parts) > 2 else ():
            for place, mask in zip(places, self._hidden([parts[i] for i in places]), strict=True):
                hidden[place] |= mask
        codes, members = combined([part.codes for part in parts])
        cells = Cells(members, self.tallied(codes, len(members)))
        related = [self.cells(codes, other) for other in self._related(parts)]
        priorities = [np.append(self._priority(part), 0) for part in parts]
        return pooling.to_hide(cells, hidden, related, self.least, priorities)

    def _related(self, parts: list[Grouping]) -> Iterator[Array]:
        """Other groups that these cells may nest with, as `site × sex` does with `region × sex`."""
        names, ranked = [part.name for part in parts], [one.name for one in self._features]
        for part in parts:
            rank = ranked.index(part.name) if part.name in ranked else len(ranked)
            for place, other in enumerate(self._features):
                if other.name not in names and self._nests(
                    self._whole_of(part), self._whole_of(other)
                ):
                    yield other.codes
                    if place < rank:
                        swapped = [other if one is part else one for one in parts]
                        yield self._shown_cells(swapped, [one.codes for one in swapped])

    @cached
    def _nests(self, first: Grouping, second: Grouping) -> bool:
        """Whether most people's level in one says which level they have in the other."""
        if min(len(first), len(second)) < 2:
            return False
        members, counts = self.cells(first.codes, second.codes)
        people = counts[:, 0]
        return any(2 * people[np.bincount(own)[own] == 1].sum() > people.sum() for own in members.T)

    def _whole_of(self, grouping: Grouping) -> Grouping:
        """A feature before it was pooled."""
        return self._unpooled.get(grouping.name, grouping)

    def _shown_cells(self, parts: Sequence[Grouping], levels: Sequence[Array]) -> Array:
        """The cell of each combination of `levels`, once each part's hidden ones are joined."""
        masks = zip(levels, self.hidden(parts), strict=True)
        return combined([np.where(mask[own], len(mask), own) for own, mask in masks])[0]


def has_numbers(note: str) -> bool:
    """Whether a note may give a count or a row. Names in quotes do not matter."""
    return bool(re.search(r"\d", re.sub(r"(?<!\w)'.*?'(?!\w)", "", note)))


def _runs_and_rest(counts: Array, least: int) -> Array:
    """The last line has no place in the order. If small, it joins the last run that can hide it."""
    pools = pooling.runs(counts[:-1], least, named=True)
    if pooling.passes(pooling.sums(pools, counts[:-1]), least).all():
        for home in (len(pools), *np.unique(pools)[::-1]):
            members = counts[np.append(pools == home, True)]
            total = members.sum(axis=0)
            if pooling.passes(total, least) and pooling.has_room(total[0], len(members), least):
                return np.append(pools, home)
    return pooling.runs(counts, least, named=True)


def _pooled(grouping: Grouping, pools: Array, ordered: bool) -> Grouping:
    """A pool takes the place of its largest level. The blanks stay apart only if they are alone."""
    rare = f"In '{grouping.name}', rare levels are pooled as {POOLED}."
    said = (rare if f"pooled as {POOLED}" in note else note for note in grouping.notes)
    notes = tuple(note for note in said if not has_numbers(note))
    if len(np.unique(pools)) == len(grouping):
        return grouping if notes == grouping.notes else replace(grouping, notes=notes)
    members: dict[int, list[int]] = {}
    for level, pool in enumerate(pools.tolist()):
        members.setdefault(pool, []).append(level)
    sizes, target = grouping.sizes, np.full(len(grouping) + 1, len(members))
    groups = sorted(members.values(), key=lambda own: max(own, key=sizes.__getitem__))
    for place, own in enumerate(groups):
        target[own] = place
    names = [_name(grouping, own, ordered) for own in groups] if groups[1:] else [EVERY_LEVEL]
    levels = distinct(names)
    blank = tuple(place for place, own in enumerate(groups) if set(own) <= set(grouping.blank))
    joined = replace(
        grouping, levels=levels, codes=target[grouping.codes], blank=blank, notes=notes
    )
    return _as_pooled(
        joined, {one: levels[home] for one, home in zip(grouping.levels, target, strict=False)}
    )


def _name(grouping: Grouping, members: list[int], ordered: bool) -> str:
    if len(members) == 1:
        return grouping.levels[members[0]]
    sizes = grouping.sizes[members]
    names = [grouping.levels[level] for level in members]
    largest = names[sizes.argmax()]
    if not ordered and grouping.is_unstated[members].any():  # the first decides what the pool is
        names.sort(key=lambda name: name != largest)
    if len(names) <= MAX_NAMED and len(name := " + ".join(names)) <= MAX_NAME:
        return name
    if ordered and names[-1] == MISSING:  # which is no end to a range
        dated = _name(grouping, members[:-1], ordered)
        return POOL if dated == POOL else f"{dated} + {MISSING}"
    if ordered and members[-1] - members[0] == len(members) - 1:
        return f"{names[0]} + … + {names[-1]}"
    # With fewer people to a level, that one has most of them could fix every count.
    if not ordered and 2 * sizes.max() > sizes.sum() >= 4 * len(members):
        return f"{largest} + others"
    return POOL


def _as_pooled(grouping: Grouping, homes: dict[str, str]) -> Pooled:
    parts = {name: getattr(grouping, name) for name in Grouping.__dataclass_fields__}
    return Pooled(**parts, homes=homes)
