"""Which drifts are listed: those that are real, large, and not a side effect of another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from auditor.arrays import divide
from auditor.constants import BLIND_FALL, FOLLOW_UP_ALPHA, NEARLY_ALL, SETTLING_POWER
from auditor.core.study import Study
from auditor.findings.verdicts import ScreeningSettings
from auditor.monitoring.change_points import Alphas, Episode, value_of
from auditor.monitoring.drift import Drift, EffectSize, certain_falls
from auditor.monitoring.measures import (
    CALIBRATION_RATIOS,
    IMPACT,
    PERFORMANCE,
    SeriesFamily,
    is_large,
    series_families,
)
from auditor.monitoring.periods import Timeline, timeline_of
from auditor.monitoring.trends import OverTime

# The measures, from the most important.
ORDER = (
    IMPACT, *PERFORMANCE, *CALIBRATION_RATIOS, "share", "prevalence", "selection_rate",
    "above_median", "score_shape",
)  # fmt: skip
TEXTS = ("period", "feature", "level", "kind", "metric", "until", "course", "reference", "cut")
NUMBERS = (
    *EffectSize._fields, "psi", "recent", "at_most", "mix_part", "mix_before", "mix_after",
    "n_later",
)  # fmt: skip
COLUMNS = {
    **dict.fromkeys((*TEXTS, "mix_feature", "mix_level"), "str"),
    **dict.fromkeys(NUMBERS, "float"),
    **dict.fromkeys(("is_worse", "is_general", "is_overall"), "bool"),
    **dict.fromkeys(("earlier", "later", "latest"), "object"),
    "rank": "int",
}
FOLLOW_UP_Z = -ndtri(FOLLOW_UP_ALPHA / 2)


class Power(NamedTuple):
    """The smallest falls that the search could detect, on the first measure that it could judge."""

    metric: str = ""  # none, if nothing could be judged
    latest: str = ""  # the last period that could be
    in_latest: float = np.nan  # a fall in that period alone that is found four times in five
    at_best: float = np.nan  # the same, for the lasting fall that is easiest to find
    unjudged: tuple[tuple[str, str], ...] = ()  # each feature and level with too few people
    lacks: str = "people"  # or clusters, if as many independent people would have shown a fall


@dataclass(frozen=True)
class Changes(OverTime):
    """A row for each group, measure and run of periods. `attrs` hold the `Power`."""

    settings: ScreeningSettings = field(default_factory=ScreeningSettings)

    def answer(self, study: Study) -> pd.DataFrame:
        timeline = timeline_of(study, self.baseline)
        rows: list[dict[str, Any]] = []
        power = Power()
        if len(timeline.later):
            families = list(series_families(study, timeline, self.settings))
            series = sum(int(family.series.is_judged.sum()) for family in families)
            alphas = Alphas.of(2 * study.design.inference.tail, series, len(timeline.later))
            drifts = [
                Drift(study, timeline, self.settings, family, episode)
                for family in families
                for episode in family.series.episodes(alphas, family.matters)
            ]
            for family in families:
                drifts += certain_falls(study, timeline, family, alphas, self.settings)
            rows = list(_ranked(self._distinct(drifts)))
            power = _power(study, timeline, families, alphas, self.settings)
        table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
        table.attrs["power"] = power
        return table

    def _distinct(self, drifts: Iterable[Drift]) -> list[Drift]:
        """Likely causes come first, and each must be real before it can account for another."""
        kept: list[Drift] = []
        of_mix: list[Drift] = []
        for drift in sorted(drifts, key=lambda drift: (drift.is_bounded, _precedence(drift))):
            if drift.is_bounded and any(_carries_on(drift, other) for other in kept):
                continue
            concurrent = [other for other in kept if drift.episode.lies_in(other.episode)]
            if not self._is_explained(drift, concurrent) and drift.is_real:
                (of_mix if self._follows_mix(drift, concurrent) else kept).append(drift)
        for drift in sorted(of_mix, key=_importance):  # never drop the only harm
            listed = (other.is_worse and drift.episode.lies_in(other.episode) for other in kept)
            if drift.is_worse and not any(listed):
                kept.append(drift)
        return kept

    def _follows_mix(self, drift: Drift, concurrent: list[Drift]) -> bool:
        """A listed change in who is scored moves every group that those people are in."""
        changed = _changed_features(concurrent)
        if drift.is_overall or not changed or drift.mix.feature not in changed:
            return False
        change = abs(drift.effect.estimate)
        return change - abs(drift.mix.part) <= max(
            self.settings.tolerance, (1 - NEARLY_ALL) * change
        )

    def _is_explained(self, drift: Drift, concurrent: list[Drift]) -> bool:
        """Whether drifts that are listed for the same periods account for this one."""
        family, episode = drift.family, drift.episode
        if family.kind == "population":
            return _is_in_population(drift, concurrent)
        if family.metric == "score_shape":
            return any(other.family is family for other in concurrent)
        alike = [other for other in concurrent if other.family.metric == family.metric]
        if family.kind == "scores" and any(
            other.family.metric == IMPACT and other.family.cells is family.cells
            for other in concurrent
        ):
            return True
        if drift.is_gap and episode.sign > 0 and alike:  # it closed because others fell
            return True
        # Or it opened because a group's scores moved, which cost that group on another measure.
        gains = [other for other in alike if other.episode.sign > 0 and not other.is_overall]
        losses = [other for other in concurrent if other.is_fall]
        if drift.is_gap and any(_go_together(gain, loss) for gain in gains for loss in losses):
            return True
        causes = [other for other in alike if other.episode.sign == episode.sign]
        if not (drift.is_overall or drift.is_gap or drift.stands_out()):
            # Where everybody moves a little, some level will seem to move much.
            return bool(causes) or (drift.is_general and not drift.is_surely_large)
        if not (groups := [other.subject.rows for other in causes if not other.is_overall]):
            return False
        outside = ~np.any(groups, axis=0)
        if not drift.z(episode.before, outside, is_of_gap=not drift.is_overall) > FOLLOW_UP_Z:
            return True
        rest = drift.compared(drift.reference, drift.subject.rows & outside).contrast
        return not (
            drift.is_gap
            or is_large(self.settings, family.metric, rest.other.value, rest.group.value)
        )


def is_underpowered(fall: float) -> bool:
    """Whether the smallest detectable fall is so large that finding none means little."""
    return not fall <= BLIND_FALL


def is_mostly_late(periods: pd.DataFrame) -> bool:
    """Whether most periods since the baseline await outcomes."""
    return bool(periods["is_late"][periods["is_judged"]].mean() > 0.5)


def status_of(changes: pd.DataFrame, periods: pd.DataFrame, power: Power) -> str:
    if changes["is_worse"].any():
        return "worse"
    if not power.metric:
        return "unjudged"
    return "unsettled" if is_underpowered(power.at_best) or is_mostly_late(periods) else "clear"


def _precedence(drift: Drift) -> tuple[float, ...]:
    """The order in which drifts may account for others: likely causes first."""
    family, episode = drift.family, drift.episode
    strength = -round(abs(episode.statistic), 6)
    if family.kind == "population":  # of two levels that mirror each other, the smaller
        feature = family.cells.feature
        return 0, bool(feature.parents), strength, feature.masses[episode.series]
    if drift.is_gap:
        return 1 if family.metric == IMPACT else 5, episode.sign, strength
    if drift.is_overall:
        return 3, 0, strength
    return 2 if drift.stands_out() else 4, 0, strength


def _carries_on(late: Drift, listed: Drift) -> bool:
    """Whether a fall that reaches into late periods is listed from the periods before them."""
    is_alike = listed.is_worse and listed.family.metric == late.family.metric
    overlaps = bool((late.episode.inside & listed.episode.inside).any())
    return is_alike and overlaps and not listed.is_bounded


def _changed_features(drifts: list[Drift]) -> set[str]:
    """The features whose mix of levels changed."""
    return {
        drift.family.cells.feature.name for drift in drifts if drift.family.kind == "population"
    }


def _is_in_population(drift: Drift, concurrent: list[Drift]) -> bool:
    """Whether a change in a level's share is part of a listed change in the mix.

    A feature's mix is one change, but each level that comes or goes is named.
    """
    feature = drift.family.cells.feature
    changed = _changed_features(concurrent)
    if changed & set(feature.parents):
        return True
    return feature.name in changed and min(drift.effect.before, drift.effect.after) > 0


def _ranked(drifts: list[Drift]) -> Iterator[dict[str, Any]]:
    """The worse first, and then what lasts. A group's changes at one time share a rank."""
    groups: list[list[Drift]] = []
    for drift in sorted(drifts, key=_importance):
        home = next((group for group in groups if _go_together(group[0], drift)), None)
        if home is None:
            groups.append([drift])
        else:
            home.append(drift)
    for rank, group in enumerate(groups, 1):
        yield from (drift.row() | {"rank": rank} for drift in group)


def _importance(drift: Drift) -> tuple[float, ...]:
    """The order in which drifts are listed."""
    episode, place = drift.episode, ORDER.index(drift.family.metric)
    return (
        not drift.is_worse,
        not episode.is_lasting,
        episode.is_over,
        place,
        -abs(episode.statistic),
    )


def _go_together(first: Drift, other: Drift) -> bool:
    """Whether two drifts are of one group at one time."""
    same_group = (
        first.family.cells is other.family.cells and first.subject.level == other.subject.level
    )
    overlap = first.episode.lies_in(other.episode) or other.episode.lies_in(first.episode)
    return same_group and overlap and first.episode.is_over == other.episode.is_over


def _power(
    study: Study,
    timeline: Timeline,
    families: list[SeriesFamily],
    alphas: Alphas,
    settings: ScreeningSettings,
) -> Power:
    for metric in (*PERFORMANCE, IMPACT):
        of_metric = [
            family
            for family in families
            if family.metric == metric and (family.kind == "gap") == (metric == IMPACT)
        ]
        if judged := [family for family in of_metric if family.series.is_judged.any()]:
            break
    else:
        return Power()
    first = judged[0]
    errors = first.series.errors
    if first.series.is_ratio:  # its errors are relative, so the side that is ahead has the larger
        errors = errors * np.fmax(divide(*value_of(first.series.sums.sum(axis=-1))), 1)[:, None]
    errors = np.nan_to_num(errors, nan=np.inf)
    series, steps = int(errors.min(axis=1).argmin()), np.arange(errors.shape[1] + 1)
    last = int(np.flatnonzero(first.series.sums[0, 0, series])[-1])

    def error_from(start: int) -> float:
        episode = Episode(series, steps >= start, steps < start, -1, alphas.lasting, False, True)
        effect = Drift(study, timeline, settings, first, episode).effect
        return float((effect.upper - effect.lower) / (2 * -ndtri(study.design.inference.tail)))

    def detectable(error: float) -> float:
        threshold = np.maximum(error * -ndtri(alphas.lasting / 2), settings.tolerance)
        return float(threshold + error * ndtri(SETTLING_POWER))

    thin = (
        (family.cells.feature.name, family.cells.feature.levels[level])
        for family in of_metric
        for level in np.flatnonzero(~family.series.is_judged & (family.cells.feature.sizes > 0))
    )
    latest = timeline.periods.levels[timeline.later[last - 1]]
    easiest = int(errors[series].argmin()) + 1
    in_latest, at_best = detectable(error_from(last)), detectable(error_from(easiest))
    if_independent = detectable(errors[series, (easiest if is_underpowered(at_best) else last) - 1])
    is_of_clusters = study.design.inference.cluster and not is_underpowered(if_independent)
    lacks = "clusters" if is_of_clusters else "people"
    return Power(metric, latest, in_latest, at_best, tuple(thin), lacks)
