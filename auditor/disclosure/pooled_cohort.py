"""A cohort that can be shared: none of its groups has a small count, or gives one away."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np

from auditor.arrays import Array
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort, Ranked
from auditor.core.data.grouping import (
    MISSING,
    POOLED,
    Grouping,
    GroupingSpec,
    IntersectionSpec,
    intersect,
)
from auditor.core.data.kernels import combined, paired
from auditor.core.data.people import at, product
from auditor.core.data.score import Scale, Score
from auditor.core.study import Study
from auditor.disclosure import pooling
from auditor.disclosure.pooling import Cells
from auditor.text import Note, as_text, distinct, spelling

POOL, EVERY_LEVEL = "(Pooled)", "(All levels)"
MAX_NAMED, MAX_NAME = 4, 60  # the members, and the letters, in the name of a pool
MIN_SETTING_SIZE = 20  # the rows of the median cluster
FEW_SETTINGS = 10  # nobody audits groups among so few people
# Multiples of this add up exactly in floating point, so a sum less its parts is exactly 0.
UNIT = 2.0**-30


@dataclass(frozen=True, eq=False)
class PooledGrouping(Grouping):
    """A grouping some of whose levels are pools."""

    homes: dict[str, str] = field(default_factory=dict)  # the level that holds each unpooled one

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


class ToPrint(NamedTuple):
    """What a shared document has to print, which pooling spares where it can."""

    priorities: Mapping[tuple[str, str], int] = {}  # by feature and level: 0 unless given
    pairs: frozenset[frozenset[str]] = frozenset()  # the features whose cells are printed

    def joined(self, other: "ToPrint") -> "ToPrint":
        highest = Counter(self.priorities) | Counter(other.priorities)
        return ToPrint(dict(highest), self.pairs | other.pairs)


class PooledCohort(Cohort):
    """`cohort`, in groups whose people, cases and non-cases are 0 or at least `min_cell`.

    The `features` are pooled so that one cannot be subtracted from another, the finer giving way.
    Any other column gives way to them all. Rows that share a value of `person` count as one.
    """

    def __init__(
        self,
        cohort: Cohort,
        min_cell: int,
        features: Sequence[GroupingSpec] = (),
        person: str | None = None,
        to_print: ToPrint = ToPrint(),  # noqa: B008
    ) -> None:
        super().__init__(cohort.frame, cohort.outcome)
        self.people, self.is_counted, self.cache = cohort.people, cohort.is_counted, cohort.cache
        self._whole, self.unscored = cohort._whole, cohort.unscored
        # The same arrays, and for all rows together the same key in the cache.
        self.outcomes, self.known, self.truth = cohort.outcomes, cohort.known, cohort.truth
        self.overall = cohort.overall
        self._source, self.min_cell, self.person, self.to_print = cohort, min_cell, person, to_print
        self._classes = np.where(cohort.known, cohort.truth + np.int8(1), np.int8(0))
        # What each row adds to the people of a group, and to its cases or non-cases.
        self._of_people = self._of_class = counts = cohort.people.counts
        if person is not None:
            ids = cohort.clusters(person)
            self._of_people = _person_shares(ids, counts)
            self._of_class = _person_shares(ids * 3 + self._classes, counts)
        self._features: list[Grouping] = []
        self._unpooled = {whole.name: whole for whole in map(cohort.grouping, features)}
        self._pooled: dict[GroupingSpec, Grouping] = {}
        for division in sorted(features, key=lambda division: len(cohort.grouping(division))):
            pooled = self._joined(cohort.grouping(division), division.bins is not None)
            self._pooled[division] = pooled
            self._features.append(pooled)

    def __reduce__(self) -> tuple[Any, ...]:
        features = list(self._pooled)
        return PooledCohort, (self._source, self.min_cell, features, self.person, self.to_print)

    @property
    def unpooled(self) -> Cohort:
        return self._source

    def score(self, scale: Scale) -> Score:
        return self._source.score(scale)

    def ranked(self, score: Score, grouping: Grouping) -> Ranked:
        return self._source.ranked(score, grouping)

    def clusters(self, name: str) -> Array:
        return self._source.clusters(name)

    def counts_by_code(self, codes: Array, groups: int, rows: Array | slice = slice(None)) -> Array:
        """The people, the non-cases and the cases with each code. The codes are of `rows`."""
        cells = np.multiply(codes, 3, dtype=np.intp)
        cells += self._classes[rows]
        counts = np.bincount(cells, at(self._of_class, rows), 3 * groups).reshape(groups, 3)
        people = counts.sum(axis=1)
        if self.person is not None:  # who may be a case in one row and not in another
            people = np.bincount(codes, at(self._of_people, rows), groups)
        return np.column_stack([people, counts[:, 1:]])

    def protected(self, grouping: Grouping, ordered: bool = False) -> Grouping:
        """With its small levels pooled. If it is `ordered`, each pool is an unbroken run."""
        pooled = self._joined_with_rest(grouping, ordered)
        return _unbroken(grouping, pooled) if ordered else pooled

    def _joined_with_rest(self, grouping: Grouping, ordered: bool) -> Grouping:
        """The rows that are in no level are a group too, since the total gives them back."""
        if (grouping.codes < len(grouping)).all():
            return self._joined(grouping, ordered)
        levels = distinct([*grouping.levels, MISSING])
        joined = self._joined(replace(grouping, levels=levels), ordered, True)
        return joined.keeping(np.array(joined.levels, object) != levels[-1])

    def crossed(self, name: str, parts: Sequence[Grouping]) -> Grouping:
        """The cells that may be shown, and one pool of the others."""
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
        """Whether a mask's rows may be counted beside the features and the codes in `beside`."""
        if not pooling.passes(self.counts_by_code(rows, 2), self.min_cell).all():
            return False
        inside = np.flatnonzero(rows)
        pairs = combinations(self._features, 2)
        printed = (pair for pair in pairs if {part.name for part in pair} in self.to_print.pairs)
        shown = chain(combinations(self._features, 1), printed)
        tables = chain(
            (self.cells(rows, codes) for codes in beside),
            (self._split(inside, parts) for parts in shown),
        )
        if any(pooling.exposed(cells, self.min_cell).any() for cells in tables):
            return False
        return all(
            pooling.passes(cells.counts, self.min_cell).all() for cells in self._around(rows)
        )

    def _around(self, rows: Array) -> Iterator[Cells]:
        """If the rows are where two features' levels cross, the margins give three more cells."""
        spans = [np.isin(feature.codes, feature.codes[rows]) for feature in self._features]
        for first, second in combinations([span for span in spans if not span.all()], 2):
            if np.array_equal(first & second, rows):
                yield self.cells(first, second)

    def shown_cuts(self, rows: Array, cuts: Array) -> Array:
        binned, bins = rows[cuts[0] : cuts[-1]], len(cuts) - 1
        counts = self.counts_by_code(np.repeat(np.arange(bins), np.diff(cuts)), bins, binned)
        return np.append(pooling.runs(counts, self.min_cell), bins)

    def may_tabulate(self, codes: Array, beside: Sequence[Array] = ()) -> bool:
        if not pooling.passes(self.cells(codes).counts, self.min_cell).all():
            return False
        others = chain(beside, (feature.codes for feature in self._features))
        tables = (self.cells(codes, other) for other in others)
        return not any(pooling.exposed(cells, self.min_cell).any() for cells in tables)

    def may_show_quartiles(self, rows: Array) -> bool:
        """Each quarter is a group whose size a reader can work out."""
        people = self.counts_by_code(np.zeros(len(rows), int), 1, rows)[0, 0]
        return bool(people >= 4 * self.min_cell)

    def _levels(self, division: GroupingSpec | IntersectionSpec) -> Grouping:
        if isinstance(division, IntersectionSpec):
            return super()._levels(division)
        if division in self._pooled:
            return self._pooled[division]
        return self._joined_with_rest(self._source.grouping(division), division.bins is not None)

    @cached
    def _joined(self, grouping: Grouping, ordered: bool, ends_in_rest: bool = False) -> Grouping:
        """With levels joined until none is small, and none follows from the features' totals."""
        counts, priority = (
            self.counts_by_code(grouping.codes, len(grouping)),
            self._priority(grouping),
        )
        if ordered and ends_in_rest:
            pools = _runs_and_rest(counts, self.min_cell)
        elif ordered:
            pools = pooling.sparing_runs(counts, self.min_cell, priority)
        else:
            pools = pooling.one_pool(counts, self.min_cell, 2 * priority - grouping.is_unstated)
        others = [self._table([grouping, feature]) for feature in self._features]
        nesting = [
            feature.codes
            for feature in self._features
            if self._nests(grouping, self._whole_of(feature))
        ]
        pairs = [self.cells(grouping.codes, *pair) for pair in combinations(nesting, 2)]
        pools = pooling.apart_from(pools, others, pairs, self.min_cell)
        return _pooled(grouping, pools, ordered)

    def _priority(self, grouping: Grouping) -> Array:
        priorities = self.to_print.priorities
        return np.array(
            [priorities.get((grouping.name, level), 0) for level in grouping.levels], int
        )

    def cells(self, *parts: Array) -> Cells:
        """The counts of each combination of codes that occurs."""
        codes, members = combined(parts)
        return Cells(members, self.counts_by_code(codes, len(members)))

    @cached
    def _table(self, parts: Sequence[Grouping]) -> Cells:
        return self.cells(*(part.codes for part in parts))

    def _split(self, inside: Array, parts: Sequence[Grouping]) -> Cells:
        """The shown cells of a feature or a pair, outside some rows and inside them.

        Only those rows are counted, since the whole table is known.
        """
        members, counts = self._table(parts)
        by_part = zip(members.T, parts, strict=True)
        levels = [np.append(of_cells, part.codes[inside]) for of_cells, part in by_part]
        cells = self._shown_cells(parts, levels) if parts[1:] else levels[0]
        whole = pooling.sums(cells[: len(counts)], counts)
        within = self.counts_by_code(cells[len(counts) :], len(whole), inside)
        sides = np.array([whole - within, within])
        occurs = sides[..., 0] > 0
        return Cells(np.argwhere(occurs), sides[occurs])

    @cached
    def _hidden(self, parts: list[Grouping]) -> list[Array]:
        hidden = self._hidden_anyway(parts)
        # Or else the cells of fewer parts, less these, would leave a hidden one.
        for places in combinations(range(len(parts)), len(parts) - 1) if len(parts) > 2 else ():
            for place, mask in zip(places, self._hidden([parts[i] for i in places]), strict=True):
                hidden[place] |= mask
        codes, members = combined([part.codes for part in parts])
        cells = Cells(members, self.counts_by_code(codes, len(members)))
        related = [self.cells(codes, other) for other in self._related(parts)]
        priorities = [np.append(self._priority(part), 0) for part in parts]
        return pooling.to_hide(cells, hidden, related, self.min_cell, priorities)

    def _hidden_anyway(self, parts: list[Grouping]) -> list[Array]:
        return [np.zeros(len(part) + 1, bool) for part in parts]

    def _related(self, parts: list[Grouping]) -> Iterator[Array]:
        """Other groups that these cells may nest with, as `site × sex` does with `region × sex`."""
        names, ranked = [part.name for part in parts], [feature.name for feature in self._features]
        for part in parts:
            rank = ranked.index(part.name) if part.name in ranked else len(ranked)
            for place, other in enumerate(self._features):
                if other.name not in names and self._nests(
                    self._whole_of(part), self._whole_of(other)
                ):
                    yield other.codes
                    if place < rank:
                        swapped = [other if kept is part else kept for kept in parts]
                        yield self._shown_cells(swapped, [kept.codes for kept in swapped])

    @cached
    def _nests(self, first: Grouping, second: Grouping) -> bool:
        """Whether most people's level in one says which level they have in the other."""
        if min(len(first), len(second)) < 2:
            return False
        members, counts = self._table([first, second])
        people = counts[:, 0]
        in_one_cell = (np.bincount(levels)[levels] == 1 for levels in members.T)
        return any(2 * people[cells].sum() > people.sum() for cells in in_one_cell)

    def _whole_of(self, grouping: Grouping) -> Grouping:
        """A feature before it was pooled."""
        return self._unpooled.get(grouping.name, grouping)

    def _shown_cells(self, parts: Sequence[Grouping], levels: Sequence[Array]) -> Array:
        """The cell of each combination of `levels`, once each part's hidden ones are joined."""
        masks = zip(levels, self.hidden(parts), strict=True)
        return combined([np.where(mask[codes], len(mask), codes) for codes, mask in masks])[0]


def shared_notes(notes: Iterable[str]) -> tuple[Note, ...]:
    """Each note in the form that may be shared, if it has one. Plain text has none."""
    forms = (note.shared for note in notes if isinstance(note, Note))
    return tuple(Note.without_counts(form) for form in forms if form is not None)


def homes_of(grouping: Grouping) -> Mapping[str, str]:
    """The level that holds each unpooled one. Empty if none was pooled."""
    return grouping.homes if isinstance(grouping, PooledGrouping) else {}


def _runs_and_rest(counts: Array, min_cell: int) -> Array:
    """The last line has no place in the order. If small, it joins the last run that can hide it."""
    pools = pooling.runs(counts[:-1], min_cell, named=True)
    if pooling.passes(pooling.sums(pools, counts[:-1]), min_cell).all():
        for home in (len(pools), *np.unique(pools)[::-1]):
            members = counts[np.append(pools == home, True)]
            total = members.sum(axis=0)
            if pooling.passes(total, min_cell) and pooling.has_room(
                total[0], len(members), min_cell
            ):
                return np.append(pools, home)
    return pooling.runs(counts, min_cell, named=True)


def _pooled(grouping: Grouping, pools: Array, ordered: bool) -> Grouping:
    """A pool takes the place of its largest level. The blanks stay apart only if they are alone."""
    notes = shared_notes(grouping.notes)
    if len(np.unique(pools)) == len(grouping):
        return grouping if notes == grouping.notes else replace(grouping, notes=notes)
    members: dict[int, list[int]] = {}
    for level, pool in enumerate(pools.tolist()):
        members.setdefault(pool, []).append(level)
    sizes, target = grouping.sizes, np.full(len(grouping) + 1, len(members))
    groups = sorted(members.values(), key=lambda group: max(group, key=sizes.__getitem__))
    for place, group in enumerate(groups):
        target[group] = place
    names = [_name(grouping, group, ordered) for group in groups] if groups[1:] else [EVERY_LEVEL]
    levels = distinct(names)
    blank = tuple(place for place, group in enumerate(groups) if set(group) <= set(grouping.blank))
    joined = replace(
        grouping, levels=levels, codes=target[grouping.codes], blank=blank, notes=notes
    )
    homes = {level: levels[home] for level, home in zip(grouping.levels, target, strict=False)}
    return _as_pooled(joined, homes)


def _unbroken(whole: Grouping, shown: Grouping) -> Grouping:
    """Each pool takes in the levels between its own, as when January is pooled with April."""
    if not isinstance(shown, PooledGrouping):
        return shown
    places, pools = np.arange(len(whole)), [shown.find(level) for level in whole.levels]
    last = dict(zip(pools, places, strict=True))
    ends = np.flatnonzero(np.maximum.accumulate([last[pool] for pool in pools]) == places)
    if len(ends) == len(shown):
        return shown
    run_of, names = np.full(len(shown) + 1, len(ends)), []
    for run, members in enumerate(np.split(places, ends[:-1] + 1)):
        joined = np.unique(np.take(pools, members))
        run_of[joined] = run
        name = f"{whole.levels[members[0]]} + … + {whole.levels[members[-1]]}"
        if shown.sizes[joined].sum() > whole.sizes[members].sum():
            name += f" + {MISSING}"
        names.append(name if len(joined) > 1 else shown.levels[joined[0]])
    homes = {level: names[run_of[pool]] for level, pool in zip(whole.levels, pools, strict=True)}
    return replace(shown, levels=tuple(names), codes=run_of[shown.codes], homes=homes)


def _name(grouping: Grouping, members: list[int], ordered: bool) -> str:
    """The name of a pool of the levels `members`."""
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


def _as_pooled(grouping: Grouping, homes: dict[str, str]) -> PooledGrouping:
    parts = {name: getattr(grouping, name) for name in Grouping.__dataclass_fields__}
    return PooledGrouping(**parts, homes=homes)


def person_column(study: Study) -> str | None:
    """The cluster column, unless it is mapped as context or its clusters are plainly settings."""
    cohort, features, name = study.cohort, study.design.features, study.design.inference.cluster
    if name is None or any(feature.column == name and feature.context for feature in features):
        return None
    protected = [
        study.features[feature.column]
        for feature in features
        if not feature.context and feature.column != name
    ]
    return None if _are_settings(cohort.clusters(name), cohort.people.counts, protected) else name


def _are_settings(clusters: Array, counts: Array | None, features: Sequence[Grouping]) -> bool:
    """Whether the rows show that a cluster holds many people, as a hospital or a branch does.

    Size alone does not, since a patient can be scored every hour. But she keeps her sex and race,
    so every feature must vary inside clusters. Among very few clusters, one feature is enough.
    """
    sizes = np.bincount(clusters, counts)
    varies = [
        _varies(clusters, feature) for feature in features if np.count_nonzero(feature.sizes) > 1
    ]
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


def _person_shares(persons: Array, counts: Array | None) -> Array:
    """Each row's part of its person: 1/30 for each of 30 stays.

    Their sum over any rows is at most the number of persons in them and, unlike it, can be added.
    """
    parts = product(counts, 1 / np.bincount(persons, counts)[persons])
    return np.asarray(np.ceil(parts / UNIT) * UNIT)
