"""Against whom each level is held, and whether its gap is real and large."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from auditor.arrays import Array, divide
from auditor.constants import OUTCOME_RATIO
from auditor.core.inference.evidence import Contrast, Evidence, holm
from auditor.core.tolerances import Bounds, too_few, worth
from auditor.findings.screening import HIGH, LOW, Screen, Subject
from auditor.text import listed

THE_REST = "the rest"


class Harm(NamedTuple):
    """One way of faring worse."""

    name: str
    kind: str  # as findings name it, or ""
    sign: int  # 1 if more is worse, -1 if less is, and 0 if further from `ideal` is
    bounds: Bounds
    rests_on: tuple[str, ...]
    ideal: float = 0.0

    def is_worse(self, contrast: Contrast) -> Array:
        own, other = contrast.own.value, contrast.other.value
        if self.sign:
            return np.asarray(self.sign * (own - other) > 0)
        if np.isinf(self.bounds.points):  # a ratio is judged on a log scale
            return np.asarray(np.abs(np.log(own.clip(1e-300))) > np.abs(np.log(other.clip(1e-300))))
        return np.asarray(np.abs(own - self.ideal) > np.abs(other - self.ideal))

    def is_shown_by(self, contrast: Contrast, alpha: float) -> Array:
        return self.is_worse(contrast) & self.bounds.is_large(contrast) & (contrast.p <= alpha)


class Verdicts:
    """One harm in the levels of one subject. Arrays go by level.

    A level is held against the others of `pools[choice[level]]`. The first pool is everybody.
    """

    def __init__(self, subject: Subject, screen: Screen, harm: Harm, tail: float) -> None:
        self.subject, self.screen, self.harm, self.tail = subject, screen, harm, tail
        levels = len(subject.levels)
        self.too_few = too_few(subject.counts, harm.rests_on)
        self.is_shown = (subject.counts["n"] > 0) & (
            subject.is_declared | (subject.is_group & ~self.too_few)
        )
        self.pools, self.choice = [np.ones(levels, bool)], np.zeros(levels, int)
        self.is_benchmark = np.zeros(levels, bool)
        self.is_excused = np.zeros(levels, bool)  # a gap of this level is only noted
        self.is_repeat = np.zeros(levels, bool)  # the whole, or an earlier part, shows its gap too
        self.explained_by = np.full(levels, "", object)  # the group that it is listed under
        self.is_beneath = np.zeros(levels, bool)  # and is named there, as its worst part
        if harm.kind == "selected_less":
            self._against_benchmarks()
        else:
            if subject.references is not None:
                self._hold(~subject.references, subject.references)
            self.contrast = self._chosen(self.compare)
            self.p = self.contrast.p
        self.p_adjusted, self.side = self.p, np.full(levels, "", object)

    def compare(self, pool: Array, within: Array | None = None) -> Contrast:
        """Each level against the others of `pool`. There is no test where either has too few."""
        within = self.subject.within if within is None else within
        found = self.screen.compare(self.tail, pool, within)
        others = {
            name: _of_others(worth(self.subject.counts, name), pool, within)
            for name in self.harm.rests_on
        }
        is_tested = self.subject.is_group & ~self.too_few & ~too_few(others, self.harm.rests_on)
        return found._replace(p=np.where(is_tested, found.p, np.nan))

    def measure(self, screen: Screen) -> Contrast:
        """Another measure of each level, against the same comparator."""
        return self._chosen(lambda pool: screen.compare(self.tail, pool, self.subject.within))

    def of_comparators(self, values: Array) -> Array:
        """For each level, the sum of `values` over those that it is held against."""
        sums = [_of_others(values, pool, self.subject.within) for pool in self.pools]
        return np.asarray(np.choose(self.choice, sums))

    def overlap(self, evidence: Evidence) -> Array:
        """The people of each level in the strata where its comparator is not scarce."""
        others = (evidence.others(pool, self.subject.within) for pool in self.pools)
        return np.asarray(
            np.choose(self.choice, [evidence.overlap(one).sum(axis=1) for one in others])
        )

    def comparator(self, level: int) -> Array:
        within = self.subject.within
        members = self.pools[self.choice[level]] & (within is None or within == within[level])
        members[level] = False
        return np.asarray(members)

    @property
    def comparators(self) -> tuple[Array, Array]:
        """The levels that each is held against, or none for the rest; and the same in words."""
        levels, within = self.subject.levels, self.subject.within
        pools = np.fromiter([()], object).repeat(len(levels))
        names = np.full(len(levels), THE_REST, object)
        keys = self.choice + len(self.pools) * (0 if within is None else within)
        for key in np.unique(keys[self.choice > 0]).tolist():
            context, place = divmod(key, len(self.pools))
            pool = tuple(levels[self.pools[place] & (within is None or within == context)])
            pools[keys == key] = np.fromiter([pool], object)
            names[keys == key] = listed(pool, quote=False) or THE_REST
        return pools, names

    @property
    def miscalibration(self) -> tuple[Array, Array]:
        """Log observed over expected, of each level and of those it is held against.

        The unit is the bound, so risks are about right from -1 to 1. NaN for other scores.
        """
        own = self.subject.cases @ {LOW: (1, 0), HIGH: (0, 1)}.get(self.screen.part, (1, 1))
        first, second = (
            np.log(divide(*side).clip(1e-9)) / np.log(OUTCOME_RATIO)
            for side in (own, list(map(self.of_comparators, own)))
        )
        return first, second

    def settle(self, p_adjusted: Array, tests: int, matters: bool) -> None:
        """Give each level its side, from the p-values corrected for everything screened."""
        self.p_adjusted, alpha = p_adjusted, 2 * self.tail
        self.reach = self.harm.bounds.reach(self.contrast)
        is_real = self.reach.is_large & (p_adjusted <= alpha)
        self.worse = is_real & self.harm.is_worse(self.contrast)
        has_best = self.harm.sign and self.harm.kind != "selected_less"
        if matters and has_best and self.subject.is_declared and self.subject.within is None:
            self._against_best_served(tests)
        is_better = is_real & ~self.worse
        if is_better.any() and self.worse.any():  # the worse levels flatter all the others
            again = self.compare(~self.worse)
            is_better &= np.isnan(again.p) | (self.harm.bounds.is_large(again) & (again.p <= alpha))
        self.side = np.select([self.worse, is_better], ["worse", "better"], "").astype(object)

    @cached_property
    def is_within(self) -> Array:
        return self.reach.is_within & ~np.isnan(self.contrast.p)

    @cached_property
    def is_clear(self) -> Array:
        """Surely within the bounds. Beside a worse level, it is enough to be so without that."""
        is_clear = self.is_within | (self.is_benchmark & ~self.too_few)
        if self.worse.any():
            among = self._chosen(lambda pool: self.compare(pool & ~self.worse))
            is_clear |= self.harm.bounds.is_within(among) & ~np.isnan(among.p)
            is_clear |= self.side == "better"
        return np.asarray(is_clear & ~self.worse)

    def _hold(self, levels: Array, against: Array) -> None:
        self.choice = np.where(levels, len(self.pools), self.choice)
        self.pools.append(against)

    def _chosen(self, compare: Callable[[Array], Contrast]) -> Contrast:
        first, *others = np.unique(self.choice)
        found = compare(self.pools[first])
        for place in others:
            found = compare(self.pools[place]).where(self.choice == place, found)
        return found

    def _against_best_served(self, tests: int) -> None:
        """Where most levels share a harm, each looks only a little worse than the rest.

        One level must first stand out, after the whole correction. The tests against it are then
        corrected only for each other.
        """
        subject, alpha = self.subject, 2 * self.tail
        among = self.compare(~self.worse)
        stands_out = ~self.harm.is_worse(among) & (among.p * tests <= alpha)
        if self.harm.name == "outcomes_at_same_score":  # far better is a fault the other way
            stands_out &= ~self.harm.bounds.is_large(among)
        if not (stands_out := stands_out & subject.can_be_benchmark & ~self.worse).any():
            return
        lead = -among.gap.high if self.harm.sign > 0 else among.gap.low
        best = np.arange(len(lead)) == np.where(stands_out, lead, -np.inf).argmax()
        contrast = self.compare(best)
        contrast = contrast._replace(p=holm(np.where(self.choice == 0, contrast.p, np.nan)))
        behind = self.harm.is_shown_by(contrast, alpha)
        if (behind & ~self.worse).any():
            self._hold(behind, best)
            self.contrast, self.worse = self._chosen(self.compare), self.worse | behind
            self.reach = self.harm.bounds.reach(self.contrast)
            p = np.maximum(among.p[best] * tests, contrast.p)
            self.p_adjusted = np.where(behind, p, self.p_adjusted)

    def _against_benchmarks(self) -> None:
        """The benchmark itself is held against the rest, and a reference against their best."""
        fit, references = self.subject.can_be_benchmark, self.subject.references
        self.contrast = self.compare(self.pools[0])
        self.p = self.contrast.p
        if references is None:
            self.is_benchmark = self._against_highest(self.pools[0], fit)
        for side in () if references is None else (references, ~references):
            self._against_highest(~side, side & fit if (side & fit).any() else side)

    def _against_highest(self, levels: Array, fit: Array) -> Array:
        """If the highest rate is too unsure to prove a gap, the surest is tried too."""
        within, alpha = self.subject.within, 2 * self.tail
        groups = np.zeros(len(fit), int) if within is None else within
        rates = self.screen.evidence.span(self.tail)
        highest, surest = (_first(fit, groups, *keys) for keys in (rates[:2], rates[1::-1]))
        first, second, levels = self.compare(highest), self.compare(surest), levels & ~highest
        is_surer = self.harm.is_shown_by(second, alpha)
        switches = is_surer & ~self.harm.is_shown_by(first, alpha)
        self._hold(levels, highest)
        self._hold(levels & switches, surest)
        self.contrast = second.where(switches, first).where(levels, self.contrast)
        # Any of k(k - 1) / 2 pairs could have been the widest, and Holm's correction counts k - 1.
        choices = (np.bincount(groups, fit)[groups] / 2).clip(1)
        p = np.where(is_surer, np.fmin(first.p, second.p), first.p) * choices
        self.p = np.where(levels, p.clip(max=1), self.p)
        return highest


def _of_others(values: Array, pool: Array, within: Array | None) -> Array:
    own = values * pool
    return np.asarray((own.sum() if within is None else np.bincount(within, own)[within]) - own)


def _first(fit: Array, groups: Array, key: Array, tie_break: Array) -> Array:
    """In each group, the `fit` level with the highest `key`."""
    leaders = np.zeros(groups.max() + 1, int)
    order = np.lexsort((np.nan_to_num(tie_break), np.nan_to_num(key).round(12), fit))
    leaders[groups[order]] = order
    return np.asarray(np.isin(np.arange(len(fit)), leaders) & fit)


def correct(every: Sequence[Verdicts], concerns: set[str]) -> int:
    """Apply Holm's correction over all tests, and return their number.

    The two sides of one measure share their tests.
    """
    p = {id(verdicts.screen): verdicts.p for verdicts in every}
    adjusted = holm(np.concatenate([np.zeros(0), *p.values()]))
    tests = max(int((~np.isnan(adjusted)).sum()), 1)
    ends = np.cumsum([len(part) for part in p.values()], dtype=int)
    parts = dict(zip(p, np.split(adjusted, ends), strict=False))
    for verdicts in every:
        verdicts.settle(parts[id(verdicts.screen)], tests, verdicts.harm.kind in ("", *concerns))
    return tests
