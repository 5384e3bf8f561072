"""The measures that are followed over time, and the evidence on them in any periods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from auditor.arrays import Array, divide
from auditor.constants import MAX_FEATURE_STRATA, PSI_FLOOR, SCORE_BINS
from auditor.core.artefacts import copies_of, known_side
from auditor.core.cache import Unique, cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.people import at, quantile_places
from auditor.core.data.score import Score
from auditor.core.inference.evidence import Contrast, Evidence
from auditor.core.inference.summaries import Summariser, Tally
from auditor.core.study import Study
from auditor.findings.screening import BOTH_CLASSES, Screen, Share, measure_of
from auditor.metrics import AUROC, ObservedOverExpected, Sensitivity, Specificity
from auditor.monitoring.periods import Timeline
from auditor.text import quoted

SURE = 37.0  # standard errors, beyond which a p-value is 0 in floating point
CALIBRATION = ObservedOverExpected.name
# Risks that are too high at one end and too low at the other can be right on average.
AT_EACH_END = (f"{CALIBRATION}_low", f"{CALIBRATION}_high")
MAX_LOW_RISK = 0.3  # the ends part at the mean risk or here, as higher risks leave a ratio no room


@dataclass(frozen=True, eq=False)
class Watch(Unique):
    name: str
    kind: str
    share: Share | None  # None for AUROC
    rests_on: tuple[str, ...] = ("n",)
    cut: str = ""  # such as "under 0.2", where it concerns only some scores

    @property
    def needs_outcome(self) -> bool:
        return self.kind in ("outcome_rate", "performance")


def share_of(name: str, kind: str, rows: Array, cut: str = "") -> Watch:
    return Watch(name, kind, Share(Tally(np.ones(len(rows), bool), rows)), cut=cut)


def watches(study: Study, timeline: Timeline) -> list[Watch]:
    """Those that the rows allow. With no threshold, the baseline's median stands in for one."""
    return _kept_watches(study, timeline.periods, timeline.in_baseline)


@cached
def _kept_watches(study: Study, periods: Grouping, in_baseline: Array) -> list[Watch]:
    return list(_watches(study, periods, in_baseline))


def _watches(study: Study, periods: Grouping, in_baseline: Array) -> Iterator[Watch]:
    cohort, score = study.cohort, study.score
    if study.model.flagged is None:
        median = _quantiles(cohort, score, periods, in_baseline, 2)[1]
        yield share_of("above_median", "scores", score.values > median)
    else:
        yield share_of("selection_rate", "scores", study.flagged)
    if not cohort.n_known:
        return
    yield Watch("prevalence", "outcome_rate", Share(Tally(cohort.known, cohort.truth)))
    if study.model.flagged is not None and known_side(study) is None:
        for rate, among in ((Sensitivity(), "n_pos"), (Specificity(), "n_neg")):
            yield Watch(rate.name, "performance", _counted(study, rate), (among,))
    if not score.is_decision:
        yield Watch(AUROC.name, "performance", None, BOTH_CLASSES)
    if score.is_probability and not score.is_decision:
        yield Watch(CALIBRATION, "performance", _counted(study, ObservedOverExpected()))
        totals = periods.tally(np.zeros(1, int), 1, score.risk)[:, 0]
        mean = float(f"{divide(totals @ in_baseline, periods.masses @ in_baseline):.2g}")
        mean = min(mean, MAX_LOW_RISK)
        is_low, cut = score.risk < score.risk_cut(np.array(mean)), f"{100 * mean:g}%"
        ends = (is_low, f"under {cut}"), (~is_low, f"of {cut} or more")
        for name, (rows, words) in zip(AT_EACH_END, ends, strict=True):
            share = Share(Tally(cohort.known & rows, cohort.truth), score.risk)
            yield Watch(name, "performance", share, cut=words)


def _counted(study: Study, metric: Sensitivity | Specificity | ObservedOverExpected) -> Share:
    share = measure_of(study, metric)
    assert isinstance(share, Share)
    return share


def summarised(study: Study, watch: Watch, grouping: Grouping, cluster: str | None) -> Evidence:
    summariser = Summariser(study.cohort, study.score, grouping, cluster, copies_of(study))
    if watch.share is None:
        return summariser.of_ranks()
    return summariser.of_counts(watch.share.tally, watch.share.risks)


@cached
def in_cells(study: Study, watch: Watch, cells: Grouping, cluster: str | None) -> Evidence:
    """The search for changes and the table of gaps both start from this."""
    return summarised(study, watch, cells, cluster)


class Move(NamedTuple):
    """Later rows against earlier ones."""

    contrast: Contrast
    counts: dict[str, Array]  # of the earlier rows, then of the later


def move(study: Study, watch: Watch, earlier: Array, later: Array) -> Move:
    """Clusters change the interval, and never the figures."""
    cohort, config = study.cohort, study.design.inference
    sides = cohort.divided("", ("earlier", "later"), np.where(later, 1, np.where(earlier, 0, 2)))
    tally = watch.share.tally if watch.share else Tally(cohort.known, cohort.truth)
    summariser = Summariser(cohort, study.score, sides, config.cluster)
    within = summariser.within_clusters(tally, MAX_FEATURE_STRATA)
    # The same settings stand on both sides, so how they differ from each other is no noise.
    evidence = summarised(study, watch, sides, None if within else config.cluster)
    if within and watch.share and watch.share.risks is None:  # but how their changes differ is
        gaps = (Screen(one).compare(config.tail).gap for one in (within, evidence))
        wider = np.fmax(divide(*(gap.high - gap.low for gap in gaps)), 1)
        evidence = evidence._replace(trials=evidence.trials / wider[:, None] ** 2)
    found = Screen(evidence).compare(config.tail)
    return Move(found.at(np.array([1])), cohort.counts(sides))


def z_score(moves: Sequence[Move], *, is_ratio: bool = False) -> float:
    """In standard errors, one group's move or, with two, how far the first outran the second."""
    scores, errors = [], []
    for own, other, statistic, p in (one.contrast for one in moves):
        scores.append(np.sign(statistic) * np.minimum(-ndtri(p / 2), SURE))
        width = np.hypot(own.high - own.low, other.high - other.low)
        errors.append(divide(width, own.value + other.value if is_ratio else 1))
    sizes = np.nan_to_num(np.multiply(scores, errors))[:, 0]
    return float(divide(sizes[0] - sizes[1:].sum(), np.linalg.norm(errors)))


def baseline_median(study: Study, timeline: Timeline) -> float:
    return float(
        _quantiles(study.cohort, study.score, timeline.periods, timeline.in_baseline, 2)[1]
    )


def baseline_edges(study: Study, timeline: Timeline) -> Array:
    """The score that starts each tenth of the baseline. One that fills a tenth is a bin alone."""
    score = study.score
    starts = _quantiles(study.cohort, score, timeline.periods, timeline.in_baseline, SCORE_BINS)
    piles = np.unique(starts[1:][starts[1:] == starts[:-1]])
    above = [score.values[score.values > pile].min() for pile in piles if pile < score.values.max()]
    return np.unique(np.array([*starts[1:], *above], starts.dtype))


@cached
def _quantiles(cohort: Cohort, score: Score, periods: Grouping, chosen: Array, bins: int) -> Array:
    rows = score.order[np.append(chosen, False)[periods.codes][score.order]][::-1]
    places = quantile_places(at(cohort.people.mass, rows), len(rows), bins)
    return np.asarray(score.values[rows[places]])


def share_from(score: Score, edge: float) -> Watch:
    """The share of scores from `edge` on, named with the fewest digits that pick the same rows."""
    rows, order = score.values >= edge, score.scale.order
    texts = (f"{score.sign * edge + 0:.{digits}g}" for digits in range(4, 18))
    text = next(one for one in texts if ((score.values >= score.cut(float(one))) == rows).all())
    cut = quoted(order[int(abs(edge)) - 1]) if order else text
    side = "below" if score.sign < 0 else "above"
    return share_of("score_shape", "scores", rows, f"at or {side} {cut}")


def score_masses(study: Study, timeline: Timeline) -> Array:
    """By tenth of the baseline's scores and by period."""
    edges = baseline_edges(study, timeline)
    bins = np.searchsorted(edges, study.score.values, side="right")
    return timeline.periods.tally(bins, len(edges) + 1).T


def stability(first: Array, second: Array) -> Array:
    """The population stability index of masses whose first axis is the bin."""
    before, after = (np.maximum(divide(one, one.sum(axis=0)), PSI_FLOOR) for one in (first, second))
    return np.asarray(((after - before) * np.log(after / before)).sum(axis=0))
