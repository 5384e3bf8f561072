"""A run of periods that the search turned up, measured afresh on its rows.

Falls in periods that await outcomes, which hold however those outcomes turn out.
"""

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
from auditor.findings.metric_gaps import Terms
from auditor.metrics import AUROC, Sensitivity
from auditor.monitoring.attribution import OPPOSITE, Mix, mix_part, outcome_lead, tradeoff
from auditor.monitoring.change_points import Episode, Limits, Series
from auditor.monitoring.measures import CALIBRATION, Move, move, stability, z_score
from auditor.monitoring.periods import Timeline
from auditor.monitoring.series import IMPACT, RANKED, Subject, Track, is_large, levels_of

FOLLOWED = -ndtri(0.05)  # one-sided: how often scores that moved alone may pass for a right model's


class Sizes(NamedTuple):
    before: float
    after: float
    estimate: float
    lower: float
    upper: float
    others_before: float = np.nan
    others_after: float = np.nan


@dataclass(frozen=True, eq=False)
class Shift:
    study: Study
    timeline: Timeline
    terms: Terms
    track: Track
    episode: Episode
    at_most: float = np.nan  # where outcomes are late: its value if they all turn out well

    @cached_property
    def subject(self) -> Subject:
        return self.track.subject(self.episode.series)

    @property
    def is_gap(self) -> bool:
        return self.track.kind == "gap"

    @property
    def is_of_all(self) -> bool:
        return len(self.track.cells.feature) == 1

    def stands_out(self, alpha: float = 0.0) -> bool:
        """Whether its level moved further than the rest of the feature did."""
        episode, alpha = self.episode, alpha or FOLLOW_UP_ALPHA / len(self.track.cells.feature)
        lead = self._with_rest.statistic(episode.series, episode.before, episode.inside)
        return bool(lead * episode.sign > -ndtri(alpha / 2))

    @property
    def is_general(self) -> bool:
        """Whether the rest of the feature made much of the same move."""
        episode, both = self.episode, self._with_rest.values
        own, rest = both(episode.series, episode.inside) - both(episode.series, episode.before)
        return bool(divide(rest, own) >= ACCOUNTED_SHARE)

    @property
    def is_surely_large(self) -> bool:
        """Whether all of its interval is past the bounds."""
        before, nearest = np.array(self.sizes.before), min(self.sizes[3:5], key=abs)
        return bool(is_large(self.terms, self.track.metric, before, before + nearest))

    @property
    def is_bounded(self) -> bool:
        return not np.isnan(self.at_most)

    @property
    def is_real(self) -> bool:
        """By a test that holds far into the tails, and allows for clusters."""
        lead = self.lead(self.episode.before, is_of_gap=self.is_gap)
        if self.is_bounded:  # only the part of the fall that no blank can undo
            fall = self.sizes.before - self.sizes.after
            lead *= float(np.clip(divide(self.sizes.before - self.at_most, fall), 0, 1))
        return bool(lead > -ndtri(self.episode.limit / 2))

    def lead(self, earlier: Array, among: Array | bool = True, *, is_of_gap: bool = False) -> float:
        """In standard errors, how far the rows `among` moved its way since the `earlier` steps."""
        found = [self.moved(earlier, rows & among) for rows in self._sides[: 1 + is_of_gap]]
        if any(too_few(one.counts, self.subject.watch.rests_on).any() for one in found):
            return np.nan
        return self.episode.sign * z_score(found, is_ratio=self.track.series.is_ratio)

    def moved(self, earlier: Array, rows: Array) -> Move:
        first, second = (rows & self._rows(steps) for steps in (earlier, self.episode.inside))
        return move(self.study, self.subject.watch, first, second)

    @cached_property
    def reference(self) -> Array:
        """The steps that it is measured against."""
        episode = self.episode
        return np.arange(len(episode.before)) == 0 if episode.against_baseline else episode.before

    @cached_property
    def sizes(self) -> Sizes:
        own, *others = (self.moved(self.reference, rows).contrast for rows in self._sides)
        rest = [(one.other.value[0], one.own.value[0]) for one in others]
        before, after = own.other, own.own
        if self.is_gap:
            join = type(before).over if self.track.metric == IMPACT else type(before).less
            before, after = join(before, others[0].other), join(after, others[0].own)
        change = np.ravel(after.less(before))
        return Sizes(before.value[0], after.value[0], *change, *(rest[0] if rest else ()))

    @property
    def is_fall(self) -> bool:
        if self.track.metric.startswith(CALIBRATION):  # further from 1, as a ratio
            before, after = np.abs(np.log(np.maximum(self.sizes[:2], np.finfo(float).tiny)))
            return bool(after > before)
        return self.track.kind in ("performance", "gap") and self.episode.sign < 0

    @property
    def is_worse(self) -> bool:
        return self.is_fall and not self.is_tradeoff

    @cached_property
    def is_tradeoff(self) -> bool:
        """Whether it is what a right model shows when those who are scored have other risks."""
        metric, own = self.track.metric, self.subject.rows
        if metric not in OPPOSITE or self.is_gap or self.is_bounded:
            return False
        about, runs = (self.study, self.timeline, metric), filter(None, (self, self._recent))
        found = [tradeoff(*about, *(own & run._spans)) for run in runs]
        if any(is_large(self.terms, metric, one.expected, one.observed) for one in found):
            return False
        # A level that moves with the rest may be too small to show its own outcome rate's move.
        rows = own if self.stands_out(self.episode.limit) else np.any(self._sides, axis=0)
        lead = outcome_lead(*about, rows & self._rows(self.episode.before), rows & self._spans[1])
        return bool(found[0].share >= ACCOUNTED_SHARE and lead * self.episode.sign > FOLLOWED)

    def row(self) -> dict[str, Any]:
        track, episode, timeline = self.track, self.episode, self.timeline
        names, masses = np.array(timeline.periods.levels, object), track.masses
        recent = self._recent
        earlier, later = (steps @ timeline.steps for steps in (self.reference, episode.inside))
        return {
            "period": names[timeline.later[episode.began - 1]],
            "feature": track.cells.feature.name,
            "level": self.subject.level,
            "kind": "population" if self.is_tradeoff else track.kind,
            "metric": track.metric,
            **self.sizes._asdict(),
            "is_worse": self.is_worse,
            "until": names[later][-1],
            "course": episode.course,
            "psi": np.nan if masses is None else stability(masses @ earlier, masses @ later)[()],
            **{f"mix_{name}": value for name, value in self.mix._asdict().items()},
            "reference": self.subject.reference,
            "earlier": self._periods(self.reference),
            "later": self._periods(episode.inside),
            "latest": recent._periods(recent.episode.inside) if recent else [],
            "recent": recent.sizes.after if recent else np.nan,
            "at_most": self.at_most,
            "is_general": track.kind == "performance" and self.is_general,
            "cut": self.subject.watch.cut,
        }

    @cached_property
    def _recent(self) -> Self | None:
        episode = self.episode
        inside = episode.inside & (np.arange(len(episode.inside)) >= episode.recent)
        return replace(self, episode=episode._replace(inside=inside)) if episode.recent else None

    @cached_property
    def mix(self) -> Mix:
        if self.track.kind == "population" or self.track.metric == IMPACT:
            return Mix()
        groups = self._sides[: 1 + self.is_gap]
        return mix_part(self.study, self.subject.watch, groups, self._spans, self.sizes.estimate)

    @cached_property
    def _with_rest(self) -> Series:
        return self.track.series.against(np.ones(len(self.track.cells.feature), bool))

    @cached_property
    def _spans(self) -> Array:
        return np.array([self._rows(steps) for steps in (self.reference, self.episode.inside)])

    @property
    def _sides(self) -> list[Array]:
        rows, others = self.subject.rows, self.subject.others
        return [rows] if self.is_of_all or others is None else [rows, others]

    def _rows(self, steps: Array) -> Array:
        return self.timeline.rows(steps @ self.timeline.steps)

    def _periods(self, steps: Array) -> list[int]:
        """Those that a figure is of: the steps, less where the level awaits outcomes."""
        is_used = steps @ self.timeline.steps & ~self.subject.awaits
        return [int(period) for period in np.flatnonzero(is_used)]


def sure_falls(
    study: Study, timeline: Timeline, track: Track, limits: Limits, terms: Terms
) -> Iterator[Shift]:
    """Late periods are searched at their best, and held only against periods that are not late."""
    is_late = track.cells.is_late & ~timeline.in_baseline
    if track.kind != "performance" or track.metric not in RANKED or not is_late.any():
        return
    seen = levels_of(study, timeline, track.subject(0).watch, track.cells, terms, is_late)
    assert seen.by_period is not None
    best = seen.by_period.with_hits(_room(study, track) * is_late).in_steps(timeline.steps)
    for found in best.episodes(limits, track.matters):
        late = timeline.steps @ is_late[found.series]
        if found.sign > 0 or not (found.inside & late) @ best.sums[0, 0, found.series]:
            continue
        # That a late period could turn out well is no sign of a recovery.
        judged = track.series.sums[0, 0, found.series] > 0
        is_last = not judged[np.flatnonzero(found.inside)[-1] + 1 :].any()
        episode = found._replace(
            before=found.before & ~late,
            is_lasting=is_last,
            is_over=found.is_over and not is_last,
            recent=0,
        )
        at_most = best.values(found.series, found.inside)
        shift = Shift(study, timeline, terms, seen, episode, at_most[0])
        before = seen.series.values(found.series, shift.reference)
        if at_most < before and is_large(terms, track.metric, before, at_most):
            yield shift


def _room(study: Study, track: Track) -> Array:
    """By level and period, the most hits that the blanks could add for each trial that is known."""
    cohort, cells = study.cohort, track.cells.grouping
    negatives, positives = cohort.class_masses(cells).T
    if track.metric == AUROC.name:  # the trials are pairs of a case and a non-case
        blanks = cells.tally(~cohort.known, 2)[:, 1]
        cases = np.clip((negatives + blanks - positives) / 2, 0, blanks)
        room = divide((positives + cases) * (negatives + blanks - cases), positives * negatives) - 1
    else:
        of_cases = track.metric == Sensitivity.name
        blanks = cells.tally(~cohort.known & (study.flagged == of_cases), 2)[:, 1]
        room = divide(blanks, positives if of_cases else negatives)
    return np.asarray(np.nan_to_num(room).reshape(track.cells.is_late.shape))
