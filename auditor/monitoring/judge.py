"""What a change is: real, large enough to matter, and no echo of another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from auditor.arrays import divide
from auditor.constants import BLIND_FALL, FOLLOW_UP_ALPHA, NEARLY_ALL, SETTLING_POWER
from auditor.core.study import Study
from auditor.findings.metric_gaps import Terms
from auditor.monitoring.change_points import Episode, Limits, value_of
from auditor.monitoring.drift import Shift, Sizes, sure_falls
from auditor.monitoring.measures import AT_EACH_END, CALIBRATION
from auditor.monitoring.periods import Timeline, timeline_of
from auditor.monitoring.series import IMPACT, RANKED, Track, is_large, tracks_of
from auditor.monitoring.trends import OverTime
from auditor.text import named

ORDER = (
    IMPACT, *RANKED, CALIBRATION, *AT_EACH_END, "share", "prevalence", "selection_rate",
    "above_median", "score_shape",
)  # fmt: skip
TEXTS = ("period", "feature", "level", "kind", "metric", "until", "course", "reference", "cut")
NUMBERS = (*Sizes._fields, "psi", "recent", "at_most", "mix_part", "mix_before", "mix_after")
COLUMNS = {
    **dict.fromkeys((*TEXTS, "mix_feature", "mix_level"), "str"),
    **dict.fromkeys(NUMBERS, "float"),
    **dict.fromkeys(("is_worse", "is_general"), "bool"),
    **dict.fromkeys(("earlier", "later", "latest"), "object"),
    "rank": "int",
}
FOLLOW_UP = -ndtri(FOLLOW_UP_ALPHA / 2)


class Reach(NamedTuple):
    """How well the search could see a change for the worse, on the first measure that has one."""

    metric: str = ""  # none, if nothing could be judged
    latest: str = ""  # the last period that could be
    in_latest: float = np.nan  # a fall in that period alone that is found four times in five
    at_best: float = np.nan  # the same, for the lasting fall that is easiest to find
    unjudged: tuple[str, ...] = ()  # the groups with too few people
    lacks: str = "people"  # or clusters, if as many independent people would have shown a fall


@dataclass(frozen=True)
class Changes(OverTime):
    """A row for each group, measure and run of periods. `attrs` hold the `Reach`."""

    terms: Terms = field(default_factory=Terms)

    def answer(self, study: Study) -> pd.DataFrame:
        timeline = timeline_of(study, self.baseline)
        rows: list[dict[str, Any]] = []
        reach = Reach()
        if len(timeline.later):
            tracks = list(tracks_of(study, timeline, self.terms))
            series = sum(int(track.series.is_judged.sum()) for track in tracks)
            limits = Limits.of(2 * study.design.inference.tail, series, len(timeline.later))
            shifts = [
                Shift(study, timeline, self.terms, track, episode)
                for track in tracks
                for episode in track.series.episodes(limits, track.matters)
            ]
            for track in tracks:
                shifts += sure_falls(study, timeline, track, limits, self.terms)
            rows = list(_ranked(self._distinct(shifts)))
            reach = _reach(study, timeline, tracks, limits, self.terms)
        table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
        table.attrs["reach"] = reach
        return table

    def _distinct(self, shifts: Iterable[Shift]) -> list[Shift]:
        """Likely causes come first, and each must be real before it can account for another."""
        kept: list[Shift] = []
        of_mix: list[Shift] = []
        for shift in sorted(shifts, key=lambda one: (one.is_bounded, _precedence(one))):
            if shift.is_bounded and any(_carries_on(shift, one) for one in kept):
                continue
            at_once = [one for one in kept if shift.episode.lies_in(one.episode)]
            if not self._is_echo(shift, at_once) and shift.is_real:
                (of_mix if self._follows_mix(shift, at_once) else kept).append(shift)
        for shift in sorted(of_mix, key=_importance):  # folding never removes the only harm
            told = (one.is_worse and shift.episode.lies_in(one.episode) for one in kept)
            if shift.is_worse and not any(told):
                kept.append(shift)
        return kept

    def _follows_mix(self, shift: Shift, at_once: list[Shift]) -> bool:
        """A listed change in who is scored moves every group that those people are in."""
        moved = {one.track.cells.feature.name for one in at_once if one.track.kind == "population"}
        if shift.is_of_all or not moved or shift.mix.feature not in moved:
            return False
        change = abs(shift.sizes.estimate)
        return change - abs(shift.mix.part) <= max(self.terms.tolerance, (1 - NEARLY_ALL) * change)

    def _is_echo(self, shift: Shift, at_once: list[Shift]) -> bool:
        track, episode = shift.track, shift.episode
        if track.kind == "population":
            return _is_in_population(shift, at_once)
        if track.metric == "score_shape":
            return any(one.track is track for one in at_once)
        alike = [one for one in at_once if one.track.metric == track.metric]
        if track.kind == "scores" and any(
            one.track.metric == IMPACT and one.track.cells is track.cells for one in at_once
        ):
            return True
        if shift.is_gap and episode.sign > 0 and alike:  # it closed because others fell
            return True
        # Or it opened because a group's scores moved, which cost that group on another measure.
        gains = [one for one in alike if one.episode.sign > 0 and not one.is_of_all]
        losses = [one for one in at_once if one.is_fall]
        if shift.is_gap and any(_go_together(gain, loss) for gain in gains for loss in losses):
            return True
        causes = [one for one in alike if one.episode.sign == episode.sign]
        if not (shift.is_of_all or shift.is_gap or shift.stands_out()):
            # Where everybody moves a little, some level will seem to move much.
            return bool(causes) or (shift.is_general and not shift.is_surely_large)
        if not (groups := [one.subject.rows for one in causes if not one.is_of_all]):
            return False
        outside = ~np.any(groups, axis=0)
        if not shift.lead(episode.before, outside, is_of_gap=not shift.is_of_all) > FOLLOW_UP:
            return True
        rest = shift.moved(shift.reference, shift.subject.rows & outside).contrast
        return not (
            shift.is_gap or is_large(self.terms, track.metric, rest.other.value, rest.own.value)
        )


def is_blind(fall: float) -> bool:
    return not fall <= BLIND_FALL


def is_mostly_late(periods: pd.DataFrame) -> bool:
    """Whether most periods since the baseline await outcomes."""
    return bool(periods["is_late"][periods["is_judged"]].mean() > 0.5)


def status_of(changes: pd.DataFrame, periods: pd.DataFrame, reach: Reach) -> str:
    if changes["is_worse"].any():
        return "worse"
    if not reach.metric:
        return "unjudged"
    return "unsettled" if is_blind(reach.at_best) or is_mostly_late(periods) else "clear"


def _precedence(shift: Shift) -> tuple[float, ...]:
    track, episode = shift.track, shift.episode
    strength = -round(abs(episode.statistic), 6)
    if track.kind == "population":  # of two levels that mirror each other, the smaller
        feature = track.cells.feature
        return 0, bool(feature.parents), strength, feature.masses[episode.series]
    if shift.is_gap:
        return 1 if track.metric == IMPACT else 5, episode.sign, strength
    return 3 if shift.is_of_all else 2 if shift.stands_out() else 4, 0, strength


def _carries_on(late: Shift, listed: Shift) -> bool:
    """Whether a fall that reaches into late periods is listed from the periods before them."""
    is_alike = listed.is_worse and listed.track.metric == late.track.metric
    overlaps = bool((late.episode.inside & listed.episode.inside).any())
    return is_alike and overlaps and not listed.is_bounded


def _is_in_population(shift: Shift, at_once: list[Shift]) -> bool:
    """A feature's mix is one change, but each level that comes or goes is named."""
    feature = shift.track.cells.feature
    moved = {one.track.cells.feature.name for one in at_once if one.track.kind == "population"}
    if moved & set(feature.parents):
        return True
    return feature.name in moved and min(shift.sizes.before, shift.sizes.after) > 0


def _ranked(shifts: list[Shift]) -> Iterator[dict[str, Any]]:
    """The worse first, and then what lasts. A group's changes at one time share a rank."""
    groups: list[list[Shift]] = []
    for shift in sorted(shifts, key=_importance):
        home = next((group for group in groups if _go_together(group[0], shift)), None)
        groups.append([shift]) if home is None else home.append(shift)
    for rank, group in enumerate(groups, 1):
        yield from (shift.row() | {"rank": rank} for shift in group)


def _importance(shift: Shift) -> tuple[float, ...]:
    episode, place = shift.episode, ORDER.index(shift.track.metric)
    return (
        not shift.is_worse,
        not episode.is_lasting,
        episode.is_over,
        place,
        -abs(episode.statistic),
    )


def _go_together(first: Shift, other: Shift) -> bool:
    same_group = (
        first.track.cells is other.track.cells and first.subject.level == other.subject.level
    )
    one, two = first.episode, other.episode
    return same_group and one.is_over == two.is_over and (one.lies_in(two) or two.lies_in(one))


def _reach(
    study: Study, timeline: Timeline, tracks: list[Track], limits: Limits, terms: Terms
) -> Reach:
    for metric in (*RANKED, IMPACT):
        own = [
            one
            for one in tracks
            if one.metric == metric and (one.kind == "gap") == (metric == IMPACT)
        ]
        if judged := [track for track in own if track.series.is_judged.any()]:
            break
    else:
        return Reach()
    track = judged[0]
    errors = track.series.errors
    if track.series.is_ratio:  # its errors are relative, so the side that is ahead has the larger
        errors = errors * np.fmax(divide(*value_of(track.series.sums.sum(axis=-1))), 1)[:, None]
    errors = np.nan_to_num(errors, nan=np.inf)
    series, steps = int(errors.min(axis=1).argmin()), np.arange(errors.shape[1] + 1)
    last = int(np.flatnonzero(track.series.sums[0, 0, series])[-1])

    def error_from(start: int) -> float:
        episode = Episode(series, steps >= start, steps < start, -1, limits.lasting, False, True)
        sizes = Shift(study, timeline, terms, track, episode).sizes
        return float((sizes.upper - sizes.lower) / (2 * -ndtri(study.design.inference.tail)))

    def unseen(error: float) -> float:
        least = np.maximum(error * -ndtri(limits.lasting / 2), terms.tolerance)
        return float(least + error * ndtri(SETTLING_POWER))

    thin = (
        named(one.cells.feature.name, one.cells.feature.levels[level])
        for one in own
        for level in np.flatnonzero(~one.series.is_judged & (one.cells.feature.sizes > 0))
    )
    latest = timeline.periods.levels[timeline.later[last - 1]]
    easiest = int(errors[series].argmin()) + 1
    in_latest, at_best = unseen(error_from(last)), unseen(error_from(easiest))
    if_independent = unseen(errors[series, (easiest if is_blind(at_best) else last) - 1])
    is_of_clusters = study.design.inference.cluster and not is_blind(if_independent)
    lacks = "clusters" if is_of_clusters else "people"
    return Reach(metric, latest, in_latest, at_best, tuple(thin), lacks)
