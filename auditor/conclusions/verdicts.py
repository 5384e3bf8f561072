"""Against whom each level is held, and whether its gap is real and large."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auditor.analyses.screening import Screen, Subject
from auditor.arrays import Array, divide
from auditor.conclusions.bounds import ROUNDING, Bounds, too_few, worth
from auditor.constants import OUTCOME_RATIO
from auditor.inference.evidence import Contrast, holm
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


class Verdicts:
    """One harm in the levels of one subject. Arrays go by level."""

    def __init__(self, subject: Subject, screen: Screen, harm: Harm, tail: float) -> None:
        self.subject, self.screen, self.harm, self.tail = subject, screen, harm, tail
        self.too_few = too_few(subject.counts, harm.rests_on)
        self.cause = np.full(len(subject.levels), "", object)  # the group that accounts for a gap
        self.is_excused = np.zeros(len(subject.levels), bool)  # a gap, but no fault of the model
        self.pool: Array | None = None  # the levels that others are held against; None for the rest
        self.reference = np.full(len(subject.levels), THE_REST, object)
        if harm.kind == "selected_less":
            self._against_benchmark()
        else:
            self.pool = subject.references
            self.contrast = self.compare(self.pool)
            self.p = self.contrast.p
            if self.pool is not None:
                self.reference[:] = listed(subject.levels[self.pool], quote=False)
        self.p_adjusted = self.p
        self.side = np.full(len(subject.levels), "", object)

    def compare(self, pool: Array | None, within: Array | None = None) -> Contrast:
        """Each level against the others of `pool`. There is no test where either has too few."""
        members = np.ones(len(self.too_few), bool) if pool is None else pool
        within = self.subject.within if within is None else within
        groups = np.zeros(len(members), int) if within is None else within
        found = self.screen.compare(self.tail, members, within)
        own = {name: worth(self.subject.counts, name) * members for name in self.harm.rests_on}
        others = {name: np.bincount(groups, n)[groups] - n for name, n in own.items()}
        is_tested = self.subject.is_group & ~self.too_few & ~too_few(others, self.harm.rests_on)
        return found._replace(p=np.where(is_tested, found.p, np.nan))

    @property
    def miscalibration(self) -> tuple[Array, Array]:
        """Log observed over expected, of each level and of those it is held against.

        The unit is the bound, so risks are about right from -1 to 1. NaN for other scores.
        """
        own = np.array([self.subject.masses["n_pos"], self.subject.expected])
        members = own * (True if self.pool is None else self.pool)
        others = members.sum(axis=1, keepdims=True) - members
        first, second = (
            np.log(divide(*side).clip(1e-9)) / np.log(OUTCOME_RATIO) for side in (own, others)
        )
        return first, second

    def shows_harm(self, contrast: Contrast, alpha: float) -> Array:
        harm = self.harm
        return harm.is_worse(contrast) & harm.bounds.is_large(contrast) & (contrast.p <= alpha)

    def settle(self, p_adjusted: Array, matters: bool) -> None:
        """Give each level its side, from the p-values corrected for everything screened."""
        self.p_adjusted = p_adjusted
        if matters and self.pool is None and self.harm.sign and not self.subject.parents:
            self._against_best_served()
        self.reach = self.harm.bounds.reach(self.contrast)
        counts = self.reach.is_large & (self.p_adjusted <= 2 * self.tail)
        sides = np.where(self.harm.is_worse(self.contrast), "worse", "better")
        self.side = np.where(counts, sides, "").astype(object)

    @property
    def is_real(self) -> Array:
        """Real and large, and not dismissed as the echo of another gap."""
        return np.asarray((self.side != "") & (self.p_adjusted <= 2 * self.tail))

    @property
    def worse(self) -> Array:
        return np.asarray(self.is_real & (self.side == "worse"))

    @property
    def standing(self) -> Array:
        return np.asarray(self.worse & (self.cause == ""))

    @property
    def is_within(self) -> Array:
        return self.reach.is_within & ~np.isnan(self.contrast.p)

    @property
    def is_harmless(self) -> Array:
        """Against the rest, a level that may be better leaves open that the rest are harmed."""
        if self.pool is None:
            is_harmless = self.is_within | (self.side == "better")
            if (
                worse := self.side == "worse"
            ).any():  # which drag the rest of every other level down
                among = self.compare(~worse)
                is_harmless |= self.harm.bounds.is_within(among) & ~np.isnan(among.p)
            return np.asarray(is_harmless)
        worst = self.reach.high if self.harm.sign > 0 else -self.reach.low
        is_tested = ~np.isnan(self.contrast.p)
        return np.asarray(np.where(self.pool, ~self.too_few, (worst <= 1 + ROUNDING) & is_tested))

    def _against_best_served(self) -> None:
        """Where most levels share a harm, each looks only a little worse than the rest."""
        subject, alpha = self.subject, 2 * self.tail
        fit = subject.can_be_benchmark & ~self.too_few
        lead = np.where(fit, np.nan_to_num(-self.harm.sign * self.contrast.statistic), 0)
        best = int(lead.argmax())
        if len(lead) < 3 or not (lead[best] > 0 and self.p_adjusted[best] <= alpha):
            return
        weight = self.screen.pooled.weight.sum(axis=1)
        # A few bad levels also make the best look good. It must stand out without them too.
        outliers = self.harm.is_worse(self.contrast) & (self.p_adjusted <= alpha)
        are_few = 2 * weight[outliers].sum() < weight.sum()
        if are_few and outliers.any() and self.compare(~outliers).p[best] * len(lead) > self.tail:
            return
        behind = self.harm.sign * self.compare(np.arange(len(lead)) == best).gap.value
        if not (known := ~np.isnan(behind)).any():
            return
        typical = np.quantile(behind[known], 0.5, weights=weight[known], method="inverted_cdf")
        pool = fit & (np.nan_to_num(behind, nan=np.inf) < typical / 2)
        pool[best] = True
        contrast = self.compare(pool)
        harmed = self.shows_harm(contrast, alpha) & ~pool
        # That the best level stands out has survived correction, and each level adds its own test.
        if (
            harmed.sum() >= 2
            and 2 * weight[harmed].sum() >= weight[~pool].sum()
            and (2 * weight[pool].sum() < weight.sum())
        ):
            follow_up = np.maximum(self.p_adjusted[best], contrast.p)
            self.p_adjusted = np.where(pool, self.p_adjusted, follow_up)
            self.pool, self.contrast = pool, self.contrast.where(pool, contrast)
            self.reference[~pool] = listed(subject.levels[pool], quote=False)

    def _against_benchmark(self) -> None:
        """The highest rate is the benchmark. If it is too unsure to prove a gap, the surest is."""
        subject, rates = self.subject, self.screen.pooled
        fit = subject.can_be_benchmark
        if subject.references is not None:
            fit = (
                subject.references & fit if (subject.references & fit).any() else subject.references
            )
        groups = np.zeros(len(fit), int) if subject.within is None else subject.within
        own = rates.span(self.tail)
        (self.pool, names), (surest, sure_names) = (
            _highest(np.where(fit, np.nan_to_num(values), -1), groups, subject.levels)
            for values in (own.value, own.low)
        )
        first, second = self.compare(self.pool), self.compare(surest)
        picks = np.bincount(groups, fit)[groups].clip(1)
        is_surer = self.shows_harm(second, 2 * self.tail)
        switches = is_surer & ~self.shows_harm(first, 2 * self.tail)
        self.contrast = second.where(switches, first)
        self.reference = np.where(switches, sure_names, names)
        self.p = np.minimum(np.where(is_surer, np.fmin(first.p, second.p), first.p) * picks, 1)


def _highest(values: Array, groups: Array, levels: Array) -> tuple[Array, Array]:
    """Which level leads each group, if any is above -1; and for each level, its leader's name."""
    leaders = np.zeros(groups.max() + 1, int)
    order = np.argsort(-values, kind="stable")[::-1]
    leaders[groups[order]] = order
    return np.isin(np.arange(len(values)), leaders) & (values >= 0), levels[leaders[groups]]


def correct(every: Sequence[Verdicts], concerns: set[str]) -> int:
    """Apply Holm's correction over all tests, and return their number.

    The two sides of one measure share their tests.
    """
    p = {id(one.screen): one.p for one in every}
    adjusted = holm(np.concatenate([np.zeros(0), *p.values()]))
    ends = np.cumsum([len(part) for part in p.values()], dtype=int)
    parts = dict(zip(p, np.split(adjusted, ends), strict=False))
    for one in every:
        one.settle(parts[id(one.screen)], matters=one.harm.kind in ("", *concerns))
    return max(int((~np.isnan(adjusted)).sum()), 1)
