"""Recalibrating one group: moving its scores until they mean what they mean for others.

What could be done about a gap: each choice, and the flags that it gives to held-out rows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from auditor.arrays import Array
from auditor.constants import MAX_CHOSEN_LOSS
from auditor.core.data.kernels import sums_by_cell
from auditor.core.data.score import CLIP, Model, Scale, Score
from auditor.core.design import Scorer
from auditor.core.inference.evidence import Contrast
from auditor.core.study import Study
from auditor.core.thresholds.rounding import written
from auditor.findings.screening import score_bins
from auditor.findings.sides import OF_FLAGS, RANKINGS, Gap, Sides, flags_in_force, in_force
from auditor.mitigation.threshold_sweep import NOW, Holdout, Ladder, Rungs, is_comparable, mass_of


class Bins(NamedTuple):
    """Of scores: each one's mass, its mean on the even scale, and its share of cases."""

    size: Array
    place: Array
    rate: Array

    @classmethod
    def of(cls, size: Array, total: Array, cases: Array) -> Self:
        held = size > 0
        return cls(size[held], total[held] / size[held], cases[held] / size[held])


def on_even_scale(score: Score, raw: Array) -> Array:
    """Log odds for risks, and any other score as it is."""
    if not score.is_probability:
        return raw.astype(float)
    return np.asarray(logit(np.clip(raw.astype(float) / _top(score), CLIP, 1 - CLIP)))


def shifted(score: Score, raw: Array, shift: Array | float) -> Array:
    """`raw`, moved by `shift` on the even scale."""
    moved = on_even_scale(score, raw) + shift
    return np.asarray(_top(score) * expit(moved) if score.is_probability else moved)


def best_shifts(study: Study, side: Array, masses: Sequence[Array]) -> Array:
    """For each of `masses`, the shift at which the others' outcomes by score predict the group's
    own number of cases.

    It is NaN if there is none. Whole points move by whole points.
    """
    cohort, score = study.cohort, study.score
    bins, places = score_bins(cohort, score), score.sign * on_even_scale(score, score.bounded)
    sides = np.where(cohort.known & np.isin(side, (0, 1)), side, 2).astype(np.int16)
    cells, reach = bins.astype(np.int32), np.ptp(places)
    count = int(cells.max()) + 1

    def shift(mass: Array) -> float:
        parts = mass, mass * places, mass * cohort.truth
        own, other = zip(*(sums_by_cell(sides, 2, cells, count, one) for one in parts), strict=True)
        return _matching(Bins.of(*own), Bins.of(*other), reach)

    shifts = score.sign * np.array([shift(np.asarray(mass, float)) for mass in masses])
    are_points = (score.bounded == score.bounded.round()).all()
    return np.asarray(shifts.round() + 0 if are_points else shifts)  # adding 0 unsigns a -0


def _matching(own: Bins, other: Bins, reach: float) -> float:
    from scipy.optimize import brentq, isotonic_regression  # It is slow to import.

    if not (len(own.size) and len(other.size)):
        return math.nan
    rising = isotonic_regression(other.rate, weights=other.size).x

    def excess(shift: float) -> float:
        return float(own.size @ (np.interp(own.place + shift, other.place, rising) - own.rate))

    if not excess(-reach) < 0 < excess(reach):
        return math.nan
    return float(brentq(excess, -reach, reach, xtol=reach * 1e-9))


def _top(score: Score) -> int:
    return 100 if score.scale.percent else 1


class Alternative(NamedTuple):
    """With no `held_out` model, `why` says what stands in the way."""

    option: str
    held_out: Model | None = None
    why: str = ""
    model: str = ""
    threshold: float = math.nan
    shift: float = math.nan
    offered: Model | None = None  # under `threshold` itself, where each fold had its own


@dataclass(frozen=True, eq=False)
class Alternatives:
    holdout: Holdout
    gap: Gap
    sign: int  # 1 if more is worse, and -1 if less is
    is_closed: Callable[[Contrast], Array]

    def every(self, others: Sequence[Scorer]) -> Iterator[Alternative]:
        yield self._one_threshold()
        yield from map(self._other_model, others) if others else [Alternative("model", why="alone")]
        yield self._recalibration()
        yield self._level_threshold()

    @cached_property
    def now(self) -> Model:
        study = self.holdout.measured
        return in_force(study) if self.gap.metric in OF_FLAGS else study.model

    def _one_threshold(self) -> Alternative:
        return self._moved("threshold", self._best_for_all, True, self._why_no_threshold)

    def _level_threshold(self) -> Alternative:
        why = self._why_not_by_level or self._why_no_threshold
        return self._moved("level_threshold", self._best_for_level, self._is_own, why)

    def _moved(
        self, option: str, choose: Callable[[Rungs], float], rows: Array | bool, why: str
    ) -> Alternative:
        if why:
            return Alternative(option, why=why)
        final, *by_fold = map(choose, self._rungs)
        if math.isnan(final):
            return Alternative(option, why="none_in_range")
        return self._with_flags(Alternative(option), self.now.score, rows, final, by_fold)

    def _with_flags(
        self,
        option: Alternative,
        score: Score,
        rows: Array | bool,
        final: float,
        by_fold: list[float],
    ) -> Alternative:
        """With new thresholds for `rows`. In a fold that found none, flags stay as they are."""
        now, today = flags_in_force(self.holdout.measured), self.now.score

        def under(cuts: Array) -> Model:
            is_moved = rows & ~np.isnan(cuts)
            return Model(score, np.where(is_moved, today.values >= today.cut(cuts), now))

        held_out = under(np.array(by_fold)[self.holdout.fold])
        return option._replace(held_out=held_out, offered=under(np.array(final)), threshold=final)

    def _best_for_all(self, rungs: Rungs) -> float:
        """The nearest threshold that surely closes the gap, or else the one that narrows it most.

        It must serve the group better, since a gap also closes when everybody is failed.
        """
        contrast, sign = rungs.contrast, self.sign
        size, accuracy = self.gap.size(contrast), rungs.balanced_accuracy
        is_fit = (
            rungs.is_in_range
            & (sign * contrast.own.value < sign * contrast.own.value[NOW])
            & (sign * size.value < sign * size.value[NOW])
            & ~(accuracy < accuracy[NOW] - MAX_CHOSEN_LOSS)
        )
        if (closes := is_fit & self.is_closed(contrast)).any():
            return self._least(np.abs(rungs.flagged - rungs.flagged[NOW]), closes)
        return self._least(size.high if sign > 0 else -size.low, is_fit)

    def _best_for_level(self, rungs: Rungs) -> float:
        """Where the group's rate comes nearest to that which the others have now."""
        own, other = rungs.contrast.own.value, rungs.contrast.other.value
        distance = np.abs(own - other[NOW])
        share = self._ladder.flagged(rungs.mass * (self._chooser_sides == 0))
        return self._least(distance, (distance < distance[NOW]) & (share > 0) & (share < 1))

    def _least(self, cost: Array, is_fit: Array) -> float:
        fit = np.flatnonzero(is_fit[:NOW])
        return float(self._ladder.thresholds[fit[cost[fit].argmin()]]) if len(fit) else math.nan

    def _recalibration(self) -> Alternative:
        study, score = self.holdout.measured, self.now.score
        cutoff = study.design.score.threshold
        why = self._why_not_by_level or _first(
            decision=score.is_decision,
            labels=score.scale.is_labelled,
            ranking=self.gap.metric in RANKINGS,
            absent=self._is_absent,
            has_levels=cutoff.feature is not None and self.gap.metric in OF_FLAGS,
        )
        if why:
            return Alternative("recalibration", why=why)
        shifts = best_shifts(self.holdout.choosing, self._chooser_sides, self._masses)
        if np.isnan(shifts).any():
            return Alternative("recalibration", why="no_shift")
        raw = np.where(
            self._is_own, shifted(score, score.raw, shifts[1:][self.holdout.fold]), score.raw
        )
        rescored = Score(score.scale, raw)
        option = Alternative("recalibration", Model(rescored), shift=shifts[0])
        if cutoff.feature is not None or cutoff.value is None:
            return option
        final, *by_fold = shifted(score, np.array(cutoff.value), -shifts)
        final = self._short(final, study.design.score)
        return self._with_flags(option, rescored, self._is_own, final, by_fold)

    def _other_model(self, scorer: Scorer) -> Alternative:
        """Its threshold follows from the number flagged alone, so no rows need holding out."""
        study, option = self.holdout.measured, Alternative("model", model=str(scorer.column))
        try:
            score = study.score_of(scorer)
        except ValueError:
            return option._replace(why="unreadable")
        if score.is_decision and self.gap.metric not in (*OF_FLAGS, "youden"):
            return option._replace(why="other_decision")
        if self.now.flagged is None:
            return option._replace(held_out=Model(score))
        threshold = self._same_number(scorer)
        flagged = np.asarray(score.values >= score.cut(threshold))
        now, then = (study.cohort.people.mean(one) for one in (self.now.flagged, flagged))
        if not is_comparable(np.array(then), now):
            return option._replace(why="other_number")
        return option._replace(held_out=Model(score, flagged), threshold=threshold)

    def _same_number(self, scorer: Scorer) -> float:
        study = self.holdout.choosing
        score, mass = study.score_of(scorer), mass_of(study.cohort)
        if score.own_threshold is not None:
            return score.own_threshold
        values, place = np.unique(score.sign * score.bounded, return_inverse=True)
        flagged = np.bincount(place, mass)[::-1].cumsum()[::-1]
        nearest = np.abs(flagged - mass @ flags_in_force(study)).argmin()
        return self._short(score.sign * float(values[nearest]), scorer)

    def _short(self, threshold: float, scorer: Scorer) -> float:
        cohorts = self.holdout.choosing.cohort, self.holdout.measured.cohort
        scale = scorer.narrowed(Scale)
        return threshold if scale.order else float(written([threshold], scale, *cohorts)[0])

    @property
    def _why_no_threshold(self) -> str:
        return _first(
            decision=self.now.score.is_decision,
            ranking=self.gap.metric in RANKINGS,
            meaning=self.gap.metric not in OF_FLAGS,
            absent=self._is_absent,
        )

    @property
    def _is_absent(self) -> bool:
        return not np.isin([0, 1], self._chooser_sides).all()

    @property
    def _why_not_by_level(self) -> str:
        """Treating a protected group apart is offered only where a flag brings help."""
        study = self.holdout.measured
        use, by = study.design.flag_means, study.design.score.threshold.feature
        is_protected = not study.is_context(Sides.of(study, self.gap).grouping)
        return _first(
            unlawful=is_protected and use in ("opportunity", "penalty"),
            use_unknown=is_protected and use is None,
            other_levels=by is not None and study.grouping(by, "include").name != self.gap.feature,
        )

    @cached_property
    def _is_own(self) -> Array:
        return np.asarray(Sides.of(self.holdout.measured, self.gap).of_rows == 0)

    @cached_property
    def _chooser_sides(self) -> Array:
        return Sides.of(self.holdout.choosing, self.gap).of_rows

    @cached_property
    def _masses(self) -> list[Array]:
        """First all that may choose, for the choice that is offered; then each fold's chooser."""
        return [mass_of(self.holdout.choosing.cohort), *self.holdout.choosers]

    @cached_property
    def _ladder(self) -> Ladder:
        return Ladder(self.holdout.choosing, self.gap)

    @cached_property
    def _rungs(self) -> list[Rungs]:
        return [Rungs(self._ladder, mass) for mass in self._masses]


def _first(**applies: bool) -> str:
    return next((why for why, holds in applies.items() if holds), "")
