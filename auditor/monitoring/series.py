"""What is searched for changes, and how large each must be to matter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from auditor.arrays import Array, divide
from auditor.constants import FOUR_FIFTHS, OUTCOME_RATIO, PSI_LIMIT
from auditor.core.inference.evidence import Contrast, Span
from auditor.core.question import Need, unmet
from auditor.core.study import Study
from auditor.core.tolerances import ROUNDING, Bounds
from auditor.evaluation.impact import favoured_by, favoured_rows
from auditor.findings.metric_gaps import Terms
from auditor.metrics import AUROC, Sensitivity, Specificity
from auditor.monitoring.change_points import Matters, Series, sums_of
from auditor.monitoring.measures import (
    CALIBRATION,
    Watch,
    baseline_edges,
    baseline_median,
    in_cells,
    score_masses,
    share_from,
    share_of,
    stability,
    watches,
)
from auditor.monitoring.periods import Cells, Timeline, cells_of
from auditor.monitoring.trends import reference_of

IMPACT = "impact_ratio"
RANKED = {one.name: one for one in (Sensitivity(), AUROC(), Specificity())}  # higher is better


class Subject(NamedTuple):
    """What one series measures. Masks go by row."""

    level: str
    watch: Watch
    rows: Array
    others: Array | None = None  # the rest of its feature, or for a gap its reference
    awaits: Array | np.bool = np.False_  # the periods whose rows are left out, for late outcomes
    reference: str = "the rest"


@dataclass(frozen=True, eq=False)
class Track:
    """A family of series: one measure in each level of one feature."""

    metric: str
    kind: str
    cells: Cells
    series: Series
    matters: Matters
    subject: Callable[[int], Subject]
    masses: Array | None = None  # by bin and period, where there is a stability index
    by_period: Series | None = None  # the levels' own sums, before the baseline's are joined


def tracks_of(study: Study, timeline: Timeline, terms: Terms) -> Iterator[Track]:
    overall, *features = cells_of(study, timeline)
    features = [cells for cells in features if len(cells.feature) > 1]
    for cells in features:
        yield _population(timeline, cells, terms)
    for watch in watches(study, timeline):
        for cells in (overall, *features):
            own = levels_of(study, timeline, watch, cells, terms)
            yield own
            if watch.name in RANKED and cells is not overall:
                yield _gaps(study, timeline, own, partial(_gap_matters, terms, watch.name))
    if not study.score.is_decision:
        yield _score_shape(study, timeline, overall)
    if not unmet(study, [Need.FAVOUR]):
        watch = share_of(IMPACT, "gap", _favoured(study, timeline))
        for cells in features:
            if not study.is_context(cells.feature):
                own = levels_of(study, timeline, watch, cells, terms)
                yield _gaps(study, timeline, own, partial(_impact_matters, terms))


def _favoured(study: Study, timeline: Timeline) -> Array:
    if study.model.flagged is not None:
        return favoured_rows(study)
    return favoured_by(study, baseline_median(study, timeline))


def is_large(terms: Terms, metric: str, before: Array, after: Array) -> Array:
    """On the terms that a gap between groups is judged by."""
    bounds = terms.harm(RANKED.get(metric, Sensitivity())).bounds
    if metric == "prevalence" or metric.startswith(CALIBRATION):
        bounds = Bounds(terms.tolerance if metric == "prevalence" else np.inf, OUTCOME_RATIO)
    return bounds.is_large(Contrast(Span(*[after] * 3), Span(*[before] * 3), after, after))


def levels_of(
    study: Study,
    timeline: Timeline,
    watch: Watch,
    cells: Cells,
    terms: Terms,
    admitted: Array | bool = False,
) -> Track:
    """Cells that await outcomes are left out of a measure that needs them, unless `admitted`."""
    is_used = ~(cells.is_late & watch.needs_outcome) | admitted
    sums = sums_of(in_cells(study, watch, cells.grouping, None)).reshape(-1, *is_used.shape)

    def subject(level: int) -> Subject:
        used, own = np.append(is_used, False)[cells.grouping.codes], cells.feature.codes == level
        return Subject(cells.feature.levels[level], watch, used & own, used & ~own, ~is_used[level])

    def matters(before: Array, after: Array) -> Array:
        return is_large(terms, watch.name, before[0], after[0])

    by_period = Series((sums * is_used)[None])
    series = by_period.in_steps(timeline.steps)
    return Track(watch.name, watch.kind, cells, series, matters, subject, by_period=by_period)


def _gaps(study: Study, timeline: Timeline, own: Track, matters: Matters) -> Track:
    assert own.by_period is not None
    pool, name = reference_of(study, own.cells)

    def subject(level: int) -> Subject:
        found, in_pool = own.subject(level), np.append(pool, False)[own.cells.feature.codes]
        return (
            found if pool[level] else found._replace(others=found.others & in_pool, reference=name)
        )

    sides = own.by_period.against(pool, is_ratio=own.metric == IMPACT)
    series = sides.balanced().in_steps(timeline.steps)
    return Track(own.metric, "gap", own.cells, series, matters, subject)


def _gap_matters(terms: Terms, metric: str, before: Array, after: Array) -> Array:
    """Only for the level that is behind, or was. The other side's gap is its mirror."""
    was, now = before[0] - before[1], after[0] - after[1]
    is_behind = [(own < rest) & is_large(terms, metric, rest, own) for own, rest in (before, after)]
    with np.errstate(invalid="ignore"):  # where it would be, had its odds moved with the others'
        in_step = expit(logit(before[0]) + logit(after[1]) - logit(before[1]))
    is_far = np.abs(now - was) > terms.tolerance + ROUNDING
    is_far |= is_large(terms, metric, in_step, after[0]) & ((after[0] > in_step) == (now > was))
    return np.asarray(is_far & np.any(is_behind, axis=0))


def _impact_matters(terms: Terms, before: Array, after: Array) -> Array:
    """A ratio must move twice as far while it stays clear of four fifths."""
    was, now = divide(*before), divide(*after)
    lower = np.minimum(was, now)
    bound = terms.tolerance * np.where(lower < FOUR_FIFTHS, 1, 2)
    return np.asarray(np.minimum(np.abs(now - was), 1 - lower) > bound + ROUNDING)


def _population(timeline: Timeline, cells: Cells, terms: Terms) -> Track:
    feature, masses = cells.feature, cells.grouping.masses.reshape(cells.is_late.shape)

    def subject(level: int) -> Subject:
        watch = share_of("share", "population", feature.codes == level)
        return Subject(feature.levels[level], watch, feature.codes < len(feature))

    def matters(before: Array, after: Array) -> Array:
        is_far = np.abs(after - before)[0] > terms.tolerance + ROUNDING
        comes_or_goes = ((before == 0) | (after == 0))[0]
        return np.asarray(is_far | comes_or_goes | (stability(before[0], after[0]) >= PSI_LIMIT))

    series = _shares(timeline, masses, masses.sum(axis=0))
    return Track("share", "population", cells, series, matters, subject, masses)


def _score_shape(study: Study, timeline: Timeline, overall: Cells) -> Track:
    """The share of scores beyond each tenth of the baseline's."""
    edges, masses = baseline_edges(study, timeline), score_masses(study, timeline)

    def subject(place: int) -> Subject:
        watch = share_from(study.score, float(edges[place]))
        return Subject(overall.feature.levels[0], watch, np.ones(len(study.cohort), bool))

    def matters(before: Array, after: Array) -> Array:
        bins = (-np.diff(one[0], axis=0, prepend=1, append=0) for one in (before, after))
        return np.broadcast_to(stability(*bins) >= PSI_LIMIT, after.shape[1:])

    series = _shares(timeline, np.cumsum(masses[::-1], axis=0)[-2::-1], masses.sum(axis=0))
    return Track("score_shape", "scores", overall, series, matters, subject, masses)


def _shares(timeline: Timeline, hits: Array, whole: Array) -> Series:
    noise = np.nan_to_num(whole * divide(timeline.periods.masses, timeline.periods.effective_sizes))
    sums = np.array(np.broadcast_arrays(whole, hits, whole, noise), float)
    return Series((sums @ timeline.steps.T)[None])
