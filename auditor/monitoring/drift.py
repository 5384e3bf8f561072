"""One drift: a run of periods that the scan found, measured and tested again on its rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from auditor.arrays import Array, divide
from auditor.constants import ACCOUNTED_SHARE, FOLLOW_UP_ALPHA
from auditor.core.study import Study
from auditor.core.tolerances import too_few
from auditor.findings.verdicts import ScreeningSettings
from auditor.metrics import AUROC, Sensitivity
from auditor.monitoring.attribution import OPPOSITE, Mix, mix_part, outcome_rate_z, tradeoff
from auditor.monitoring.change_points import Alphas, Episode, SeriesSums
from auditor.monitoring.measures import (
    CALIBRATION_RATIOS,
    IMPACT,
    PERFORMANCE,
    BeforeAfter,
    SeriesFamily,
    Subject,
    before_after,
    is_large,
    level_series,
    psi_of,
    z_score,
)
from auditor.monitoring.periods import Timeline

# The outcome rate followed the scores if its z is past this. One-sided, at 5%.
FOLLOWED_Z = -ndtri(0.05)


class EffectSize(NamedTuple):
    """A measure before and after, the change with its interval, and the other rows' figures."""

    before: float
    after: float
    estimate: float
    lower: float
    upper: float
    others_before: float = np.nan
    others_after: float = np.nan


@dataclass(frozen=True, eq=False)
class Drift:
    """An episode of one series, with all that is needed to judge and report it."""

    study: Study
    timeline: Timeline
    settings: ScreeningSettings
    family: SeriesFamily
    episode: Episode
    at_most: float = np.nan  # where outcomes are late: its value if they all turn out well

    @cached_property
    def subject(self) -> Subject:
        return self.family.subject(self.episode.series)

    @property
    def is_gap(self) -> bool:
        return self.family.kind == "gap"

    @property
    def is_overall(self) -> bool:
        return len(self.family.cells.feature) == 1

    def stands_out(self, alpha: float = 0.0) -> bool:
        """Whether its level moved further than the rest of the feature did."""
        episode, alpha = self.episode, alpha or FOLLOW_UP_ALPHA / len(self.family.cells.feature)
        z = self._with_rest.statistic(episode.series, episode.before, episode.inside)
        return bool(z * episode.sign > -ndtri(alpha / 2))

    @property
    def is_general(self) -> bool:
        """Whether the rest of the feature made much of the same move."""
        episode, both = self.episode, self._with_rest.values
        level, rest = both(episode.series, episode.inside) - both(episode.series, episode.before)
        return bool(divide(rest, level) >= ACCOUNTED_SHARE)

    @property
    def is_surely_large(self) -> bool:
        """Whether all of its interval is past the bounds."""
        before = np.array(self.effect.before)
        nearest = min(self.effect.lower, self.effect.upper, key=abs)
        return bool(is_large(self.settings, self.family.metric, before, before + nearest))

    @property
    def is_bounded(self) -> bool:
        """Whether it reaches into periods that await outcomes, so that `at_most` applies."""
        return not np.isnan(self.at_most)

    @property
    def is_real(self) -> bool:
        """Whether it passes a test that holds far into the tails and allows for clusters."""
        z = self.z(self.episode.before, is_of_gap=self.is_gap)
        if self.is_bounded:  # only the part of the fall that no blank can undo
            fall = self.effect.before - self.effect.after
            z *= float(np.clip(divide(self.effect.before - self.at_most, fall), 0, 1))
        return bool(z > -ndtri(self.episode.alpha / 2))

    def z(self, earlier: Array, among: Array | bool = True, *, is_of_gap: bool = False) -> float:
        """The z of the change since the `earlier` steps, in rows `among`. Positive is its way."""
        sides = self._sides if is_of_gap else self._sides[:1]
        comparisons = [self.compared(earlier, rows & among) for rows in sides]
        if any(too_few(side.counts, self.subject.measure.rests_on).any() for side in comparisons):
            return np.nan
        return self.episode.sign * z_score(comparisons, is_ratio=self.family.series.is_ratio)

    def compared(self, earlier: Array, rows: Array) -> BeforeAfter:
        """Some `rows` in the episode, against the same in the `earlier` steps."""
        first, second = (rows & self._rows(steps) for steps in (earlier, self.episode.inside))
        return before_after(self.study, self.subject.measure, first, second)

    @cached_property
    def reference(self) -> Array:
        """The steps that it is measured against."""
        episode = self.episode
        return np.arange(len(episode.before)) == 0 if episode.against_baseline else episode.before

    @cached_property
    def effect(self) -> EffectSize:
        group, *others = (self.compared(self.reference, rows).contrast for rows in self._sides)
        rest = [(side.other.value[0], side.group.value[0]) for side in others]
        before, after = group.other, group.group
        if self.is_gap:
            join = type(before).divided_by if self.family.metric == IMPACT else type(before).minus
            before, after = join(before, others[0].other), join(after, others[0].group)
        change = np.ravel(after.minus(before))
        return EffectSize(before.value[0], after.value[0], *change, *(rest[0] if rest else ()))

    @property
    def is_fall(self) -> bool:
        if self.family.metric in CALIBRATION_RATIOS:  # further from 1, as a ratio
            before, after = np.abs(np.log(np.maximum(self.effect[:2], np.finfo(float).tiny)))
            return bool(after > before)
        return self.family.kind in ("performance", "gap") and self.episode.sign < 0

    @property
    def is_worse(self) -> bool:
        return self.is_fall and not self.is_tradeoff

    @cached_property
    def is_tradeoff(self) -> bool:
        """Whether it is what a right model shows when those who are scored have other risks."""
        metric, group = self.family.metric, self.subject.rows
        if metric not in OPPOSITE or self.is_gap or self.is_bounded:
            return False
        about = self.study, self.timeline, metric
        runs = filter(None, (self, self._recent))
        tradeoffs = [tradeoff(*about, *(group & run._spans)) for run in runs]
        if any(
            is_large(self.settings, metric, trade.expected, trade.observed) for trade in tradeoffs
        ):
            return False
        # A level that moves with the rest may be too small to show its own outcome rate's move.
        rows = group if self.stands_out(self.episode.alpha) else np.any(self._sides, axis=0)
        z = outcome_rate_z(*about, rows & self._rows(self.episode.before), rows & self._spans[1])
        return bool(tradeoffs[0].share >= ACCOUNTED_SHARE and z * self.episode.sign > FOLLOWED_Z)

    def row(self) -> dict[str, Any]:
        """Its row in the table of changes."""
        family, episode, timeline = self.family, self.episode, self.timeline
        names, masses = np.array(timeline.periods.levels, object), family.masses
        recent = self._recent
        earlier, later = (steps @ timeline.steps for steps in (self.reference, episode.inside))
        return {
            "period": names[timeline.later[episode.began - 1]],
            "feature": family.cells.feature.name,
            "level": self.subject.level,
            "kind": "population" if self.is_tradeoff else family.kind,
            "metric": family.metric,
            **self.effect._asdict(),
            "is_worse": self.is_worse,
            "until": names[later][-1],
            "course": episode.course,
            "psi": np.nan if masses is None else psi_of(masses @ earlier, masses @ later)[()],
            **{f"mix_{name}": value for name, value in self.mix._asdict().items()},
            "reference": self.subject.reference,
            "earlier": self._periods(self.reference),
            "later": self._periods(episode.inside),
            "latest": recent._periods(recent.episode.inside) if recent else [],
            "recent": recent.effect.after if recent else np.nan,
            "at_most": self.at_most,
            "is_general": family.kind == "performance" and self.is_general,
            "is_overall": self.is_overall,
            "cut": self.subject.measure.cut,
            "n_later": self._n_later,
        }

    @property
    def _n_later(self) -> float:
        """The people that the group's later rate of errors, or of favour, is a share of."""
        people, measure = self.study.cohort.people, self.subject.measure
        if people.is_weighted or measure.share is None or measure.name not in (*OPPOSITE, IMPACT):
            return np.nan
        return people.count(self.subject.rows & self._spans[1] & measure.share.tally.among)

    @cached_property
    def _recent(self) -> Self | None:
        episode = self.episode
        inside = episode.inside & (np.arange(len(episode.inside)) >= episode.recent)
        return replace(self, episode=episode._replace(inside=inside)) if episode.recent else None

    @cached_property
    def mix(self) -> Mix:
        if self.family.kind == "population" or self.family.metric == IMPACT:
            return Mix()
        groups = self._sides if self.is_gap else self._sides[:1]
        return mix_part(self.study, self.subject.measure, groups, self._spans, self.effect.estimate)

    @cached_property
    def _with_rest(self) -> SeriesSums:
        return self.family.series.against(np.ones(len(self.family.cells.feature), bool))

    @cached_property
    def _spans(self) -> Array:
        """Masks of the earlier rows and of the episode's."""
        return np.array([self._rows(steps) for steps in (self.reference, self.episode.inside)])

    @property
    def _sides(self) -> list[Array]:
        """Masks of the level's rows and of any that it is held against."""
        rows, others = self.subject.rows, self.subject.others
        return [rows] if self.is_overall or others is None else [rows, others]

    def _rows(self, steps: Array) -> Array:
        return self.timeline.rows(steps @ self.timeline.steps)

    def _periods(self, steps: Array) -> list[int]:
        """Those that a figure is of: the steps, less where the level awaits outcomes."""
        is_used = steps @ self.timeline.steps & ~self.subject.awaits
        return [int(period) for period in np.flatnonzero(is_used)]


def certain_falls(
    study: Study,
    timeline: Timeline,
    family: SeriesFamily,
    alphas: Alphas,
    settings: ScreeningSettings,
) -> Iterator[Drift]:
    """Falls in periods that await outcomes, which hold however those outcomes turn out.

    Such periods are searched at their best case, and held only against periods that are complete.
    """
    is_late = family.cells.is_late & ~timeline.in_baseline
    if family.kind != "performance" or family.metric not in PERFORMANCE or not is_late.any():
        return
    observed = level_series(
        study, timeline, family.subject(0).measure, family.cells, settings, is_late
    )
    assert observed.by_period is not None
    gain = _best_case_gain(study, family) * is_late
    best = observed.by_period.with_hits(gain).in_steps(timeline.steps)
    for at_best in best.episodes(alphas, family.matters):
        late = timeline.steps @ is_late[at_best.series]
        if at_best.sign > 0 or not (at_best.inside & late) @ best.sums[0, 0, at_best.series]:
            continue
        # That a late period could turn out well is no sign of a recovery.
        judged = family.series.sums[0, 0, at_best.series] > 0
        is_last = not judged[np.flatnonzero(at_best.inside)[-1] + 1 :].any()
        episode = at_best._replace(
            before=at_best.before & ~late,
            is_lasting=is_last,
            is_over=at_best.is_over and not is_last,
            recent=0,
        )
        at_most = best.values(at_best.series, at_best.inside)
        drift = Drift(study, timeline, settings, observed, episode, at_most[0])
        before = observed.series.values(at_best.series, drift.reference)
        if at_most < before and is_large(settings, family.metric, before, at_most):
            yield drift


def _best_case_gain(study: Study, family: SeriesFamily) -> Array:
    """By level and period, the most hits that the blanks could add for each trial that is known."""
    cohort, cells = study.cohort, family.cells.grouping
    negatives, positives = cohort.class_masses(cells).T
    if family.metric == AUROC.name:  # the trials are pairs of a case and a non-case
        blanks = cells.tally(~cohort.known, 2)[:, 1]
        cases = np.clip((negatives + blanks - positives) / 2, 0, blanks)
        gain = divide((positives + cases) * (negatives + blanks - cases), positives * negatives) - 1
    else:
        of_cases = family.metric == Sensitivity.name
        blanks = cells.tally(~cohort.known & (study.flagged == of_cases), 2)[:, 1]
        gain = divide(blanks, positives if of_cases else negatives)
    return np.asarray(np.nan_to_num(gain).reshape(family.cells.is_late.shape))
