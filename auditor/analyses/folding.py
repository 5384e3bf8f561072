"""One cause, one finding: gaps that only echo another are folded under it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.analyses.study import Block
from auditor.arrays import Array
from auditor.data.grouping import Grouping
from auditor.inference.significance import Evidence
from auditor.metrics import AuditorMetric
from auditor.text import named


@dataclass(eq=False)
class Screen:
    """One metric's tests in the levels of one feature or intersection."""

    grouping: Grouping
    metric: AuditorMetric
    columns: Block
    screened: Array
    evidence: Evidence
    precision: Array
    sign: Array
    is_worse: Array
    statistic: Array
    p: Array
    gap: Array  # the estimates, lower ends and upper ends; for a ratio, their logarithms
    tolerance: float  # on the scale of `gap`
    p_adjusted: Array = field(init=False)
    real: Array = field(init=False)  # whether the gap survived correction, before any folding
    explained_by: Array = field(init=False)
    shifted: int | None = None  # a level that only does better here because its scores are shifted

    def correct(self, p_adjusted: Array, alpha: float) -> None:
        self.p_adjusted, self.real = p_adjusted, p_adjusted <= alpha
        self.explained_by = np.full(len(self.p), "", object)

    @cached_property
    def names(self) -> Array:
        return np.array(
            [named(self.grouping.name, level) for level in self.grouping.levels], object
        )

    @property
    def worse(self) -> Array:
        return np.asarray(self.real & self.is_worse)

    @property
    def better(self) -> Array:
        return np.asarray(self.real & ~self.is_worse)

    @cached_property
    def clearest(self) -> int:
        """The level with the strongest evidence. A gap is always clearer than its echoes."""
        return int(np.nan_to_num(self.statistic).argmax())

    @property
    def is_within(self) -> Array:
        return np.asarray((self.gap[1] >= -self.tolerance) & (self.gap[2] <= self.tolerance))

    def distance(self, parent: "Screen", index: Array) -> Array:
        """How far each level's own value is from its parent level's."""
        own, theirs = self.columns["level_estimate"], parent.columns["level_estimate"][index]
        if self.columns["contrast"][0] == "ratio":
            own, theirs = np.log(own.clip(0.01)), np.log(theirs.clip(0.01))
        return np.asarray(np.abs(own - theirs))

    def retest(self, pool: Array | bool = True, strata: Array | None = None) -> Array:
        """The p-value of the same gap against fewer levels. NaN where none are left."""
        sign, _, p = self.evidence.test(self.evidence.others(pool, strata), self.precision)
        return np.where(sign == self.sign, p, np.maximum(p, 1))

    def explain(self, echoes: Array, cause: Array | str, p_adjusted: Array | None = None) -> None:
        """Given the `p_adjusted` of a retest that they failed, echoes lose their verdict."""
        echoes = echoes & (self.explained_by == "")
        self.explained_by = np.where(echoes, cause, self.explained_by)
        if p_adjusted is not None:
            self.p_adjusted = np.where(echoes, np.minimum(p_adjusted, 1), self.p_adjusted)


def fold(screens: Sequence[Screen], alpha: float, tests: int) -> None:
    """Fill in `explained_by`. Retests are as strict as the screen."""
    plain = {(s.grouping.name, s.metric.name): s for s in screens if not s.grouping.parents}
    worst = {s.names[s.clearest] for s in plain.values() if s.worse[s.clearest]}
    for screen in plain.values():
        # Shifted scores make one level worse on one metric, and better on another.
        if screen.better[screen.clearest] and screen.names[screen.clearest] in worst:
            screen.shifted = screen.clearest
            is_it = np.arange(len(screen.p)) == screen.shifted
            _fold_worse(screen, is_it, screen.names[screen.shifted], alpha, tests)
        _fold_levels(screen, alpha, tests)
    for screen in screens:
        if screen.grouping.parents and screen.real.any():
            parts = {(name, screen.metric.name): of for name, of in screen.grouping.parents.items()}
            parents = {plain[key]: levels for key, levels in parts.items() if key in plain}
            _fold_intersection(screen, parents, alpha, tests)


def _fold_levels(screen: Screen, alpha: float, tests: int) -> None:
    worse, better = screen.worse & (screen.explained_by == ""), screen.better
    alike = not (screen.retest(~better)[worse] * tests <= alpha).any()
    if better.sum() == 1 and worse.sum() >= 3 and alike and _is_minority(screen, better):
        screen.explain(worse, screen.names[better][0])  # one level stands out, and for the better
    elif worse.any():
        _fold_better(screen, worse, screen.names[worse][screen.p[worse].argmin()], alpha, tests)


def _fold_worse(screen: Screen, shifted: Array, cause: str, alpha: float, tests: int) -> None:
    """A level is only worse if it still is once the shifted one is set aside."""
    p = screen.retest(~shifted) * tests
    screen.explain(screen.worse & ~shifted & (p > alpha), cause, p)


def _fold_better(screen: Screen, worse: Array, cause: str, alpha: float, tests: int) -> None:
    """A level is only better if it still is once the worse ones are set aside."""
    better, p = screen.better, screen.retest(~worse) * tests
    screen.explain(better & (p > alpha), cause, p)
    screen.explain(better & np.isnan(p), cause)  # none are left: it mirrors the finding


def _fold_intersection(
    screen: Screen, parents: dict[Screen, Array], alpha: float, tests: int
) -> None:
    under_worse, causes = np.zeros(len(screen.p), bool), []
    for parent, levels in parents.items():
        index = pd.Index(parent.grouping.levels).get_indexer(pd.Index(levels))
        has_gap = parent.real[index] & (index >= 0)
        p = np.nan_to_num(screen.retest(strata=index + 1) * tests, nan=1)
        alike = screen.real & has_gap & (parent.sign[index] == screen.sign)
        screen.explain(alike & (p > alpha), parent.names[index], p)
        # With many rows, a difference from the parent can be certain and still too small to list.
        is_close = screen.distance(parent, index) < screen.tolerance
        screen.explain(alike & is_close & ~parent.is_within[index], parent.names[index])
        if parent.shifted is not None:
            _fold_worse(screen, index == parent.shifted, parent.names[parent.shifted], alpha, tests)
        under_worse |= has_gap & parent.is_worse[index]
        causes += list(parent.names[parent.worse & (parent.explained_by == "")])
    standing = screen.worse & (screen.explained_by == "")
    if causes := causes + list(screen.names[standing]):
        _fold_better(screen, under_worse | screen.worse, causes[0], alpha, tests)
    for cell in np.flatnonzero(standing).tolist():
        for parent, levels in parents.items():
            if _alone_in_parent(screen, cell, levels, alpha):
                is_parent = np.array(parent.grouping.levels, object) == levels[cell]
                parent.explain(is_parent & parent.worse, screen.names[cell])


def _is_minority(screen: Screen, levels: Array) -> bool:
    return bool(2 * screen.grouping.sizes[levels].sum() < screen.grouping.sizes.sum())


def _alone_in_parent(screen: Screen, cell: int, parent_levels: Array, alpha: float) -> bool:
    """Whether the rest of the cell's parent level is like the rows outside that level."""
    inside = parent_levels == parent_levels[cell]
    *_, p = screen.evidence.others(inside).test(screen.evidence.others(~inside))
    return bool(p[cell] > alpha)
