"""Rows to choose on, kept apart from the rows that measure the choice.

A gap, and how the model does over all, at each threshold that a slider stops at.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import FOLDS, MAX_FLAG_CHANGE
from auditor.core.artefacts import known_side
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.kernels import arrange
from auditor.core.data.score import Scale
from auditor.core.inference.config import InferenceConfig
from auditor.core.inference.evidence import Contrast, Evidence
from auditor.core.study import Study
from auditor.core.thresholds.rounding import stops
from auditor.core.thresholds.tuning import folds_of
from auditor.findings.sides import (
    Gap,
    GapQuestion,
    Sides,
    counted_in,
    counts_flags,
    flags_in_force,
    settings_of,
)


class Holdout(NamedTuple):
    """Each of `choosers` decides for the rows of `measured` whose `fold` is its place."""

    measured: Study
    fold: Array
    choosing: Study
    choosers: list[Array]  # the mass that each may see of the rows of `choosing`

    @classmethod
    def of(cls, study: Study, tuning: Cohort | None) -> "Holdout":
        """With no rows set aside for `tuning`, each fold is decided by the others."""
        if tuning is not None:
            everybody = np.zeros(len(study.cohort), int)
            return cls(study, everybody, Study(tuning, study.design), [mass_of(tuning)])
        cohort, fold = _folded(study.cohort, study.design.inference)
        folded, mass = Study(cohort or study.cohort, study.design), mass_of(cohort or study.cohort)
        return cls(folded, fold, folded, [mass * (fold != one) for one in range(FOLDS)])


def mass_of(cohort: Cohort) -> Array:
    return np.ones(len(cohort)) if cohort.people.mass is None else cohort.people.mass


@cached
def _folded(cohort: Cohort, config: InferenceConfig) -> tuple[Cohort | None, Array]:
    """Each row's fold. A table of counts needs new rows, as one row's people fall in several."""
    parts = folds_of(cohort, config)
    if parts[0].dtype == bool:
        return None, np.argmax(parts, axis=0).astype(np.int8)
    return cohort.apart(parts)


NOW = -1  # the place of the flags in force, after those of the thresholds
CURVE_COLUMNS = [
    "threshold",
    "estimate",
    "flagged_share",
    "balanced_accuracy",
    "is_in_range",
    "is_now",
]


class Ladder:
    """What no fold changes."""

    def __init__(self, study: Study, gap: Gap) -> None:
        self.study, self.gap, score = study, gap, study.score
        places = range(1, len(score.scale.order) + 1)
        rising = places or stops(study.cohort, study.design.score.narrowed(Scale))
        self.thresholds = np.array(rising[:: score.sign], float)  # each flags fewer
        cleared = np.searchsorted(score.cut(self.thresholds), score.values, side="right")
        self._cells = 2 * cleared + flags_in_force(study)
        self.side = np.where(counted_in(study.cohort, gap.metric), Sides.of(study, gap).of_rows, 2)

    def flagged(self, mass: Array) -> Array:
        """The share of `mass` that each threshold flags, and then the share flagged now."""
        sums = np.bincount(self._cells, mass, 2 * len(self.thresholds) + 2).reshape(-1, 2)
        above = sums.sum(axis=1)[::-1].cumsum()[::-1]
        return divide(np.append(above[1:], sums[:, 1].sum()), above[0]).clip(0, 1)

    @property
    def shown(self) -> Array:
        """The places of the thresholds that may be drawn: too few people between two could be told
        apart in a shared report."""
        cleared, kept = self._cells // 2, np.arange(len(self.thresholds))
        for among in (self.side == 0, self.side == 1, self.side >= 0):
            order, starts = arrange(cleared[among], len(self.thresholds) + 1)
            cuts = np.concatenate([[0], starts[kept + 1], starts[-1:]])
            made = self.study.cohort.shown_cuts(np.flatnonzero(among)[order], cuts)
            kept = kept[np.unique(made)[1:-1] - 1]
        return kept


@dataclass(frozen=True, eq=False)
class Rungs:
    """A ladder as some of its rows show it. Arrays go by threshold, and end with `NOW`."""

    ladder: Ladder
    mass: Array

    @cached_property
    def flagged(self) -> Array:
        return self.ladder.flagged(self.mass)

    @cached_property
    def balanced_accuracy(self) -> Array:
        """NaN if outcomes are not known on both sides of the threshold."""
        study = self.ladder.study
        if known_side(study) is not None:
            return np.full(len(self.flagged), np.nan)
        caught, alarmed = (
            self.ladder.flagged(self.mass * counted_in(study.cohort, rate))
            for rate in ("fnr", "fpr")
        )
        return np.asarray((caught + 1 - alarmed) / 2)

    @cached_property
    def contrast(self) -> Contrast:
        """Its intervals take rows as independent. They serve to choose, and are never shown."""
        ladder, study = self.ladder, self.ladder.study
        masses = [self.mass * (ladder.side == one) for one in (0, 1)]
        totals = [mass.sum() for mass in masses]
        if (clusters := settings_of(study, ladder.gap)) is not None:
            masses = _standardised(masses, clusters)

        def evidence(mass: Array, total: float) -> Evidence:
            share = ladder.flagged(mass)[:, None]
            trials = np.full(share.shape, total)
            rate = share if counts_flags(study, ladder.gap.metric) else 1 - share
            return Evidence(rate, trials, trials, np.full(len(share), np.inf))

        own, other = map(evidence, masses, totals)
        return own.against(other, study.design.inference.tail)

    @property
    def is_in_range(self) -> Array:
        return is_comparable(self.flagged, self.flagged[NOW])


@dataclass(frozen=True)
class TradeOff(GapQuestion):
    """The gap at each threshold, on all audited rows. The last row is for the flags in force."""

    gap: Gap

    def answer(self, study: Study) -> pd.DataFrame:
        ladder = Ladder(study, self.gap)
        rungs = Rungs(ladder, mass_of(study.cohort))
        thresholds = np.append(ladder.thresholds, np.nan)
        sizes, accuracy = self.gap.size(rungs.contrast).value, rungs.balanced_accuracy
        columns = (
            thresholds,
            sizes,
            rungs.flagged,
            accuracy,
            rungs.is_in_range,
            np.isnan(thresholds),
        )
        table = pd.DataFrame(dict(zip(CURVE_COLUMNS, columns, strict=True)))
        table = table.take(np.append(ladder.shown, NOW))
        return table[table["flagged_share"].between(0, 1, "neither")].reset_index(drop=True)


def is_comparable(flagged: Array, now: float) -> Array:
    """Whether a share flagged is near enough to today's to be the same kind of decision."""
    changes = divide([flagged, 1 - flagged], np.reshape([now, 1 - now], (2, *[1] * flagged.ndim)))
    return np.asarray(((changes <= MAX_FLAG_CHANGE) & (changes >= 1 / MAX_FLAG_CHANGE)).all(axis=0))


def _standardised(masses: list[Array], clusters: Array) -> list[Array]:
    """Both sides with one mix of clusters, as Mantel and Haenszel's weights give them."""
    own, other = (np.bincount(clusters, mass) for mass in masses)
    shares = (np.nan_to_num(divide(side, own + other)) for side in (other, own))
    return [mass * share[clusters] for mass, share in zip(masses, shares, strict=True)]
