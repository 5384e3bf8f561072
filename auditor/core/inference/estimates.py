"""Estimates with their intervals, or with the reason that they have none."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from auditor.arrays import Array, divide
from auditor.core.inference.draws import Sample
from auditor.core.inference.intervals import exact, percentiles, wilson
from auditor.core.inference.score_draws import fits
from auditor.core.inference.summaries import Summariser, Tally
from auditor.metrics import AUROC, Prevalence
from auditor.metrics.base import AuditorMetric, BuiltIn, is_custom
from auditor.metrics.confusion import Rate
from auditor.metrics.probability import FittedMetric
from auditor.metrics.ranking import RankingMetric

CONTRASTS: dict[str, Callable[[Array, Array], Array]] = {"difference": np.subtract, "ratio": divide}
RATE_INTERVALS = {"wilson": wilson, "exact": exact}
FLAT = "the resamples do not vary"
OF_A_DECISION = "equals balanced accuracy, as the score has two values"
LACKING = {
    "rows": "no rows",
    "positives": "no positives",
    "negatives": "no negatives",
    "flagged": "nobody is flagged",
    "unflagged": "everybody is flagged",
}


class Estimates(NamedTuple):
    """One value a level in each field. The names are columns of the tidy table."""

    estimate: Array
    lower: Array
    upper: Array
    interval_method: Array
    note: Array


def estimate(sample: Sample, metric: AuditorMetric) -> Estimates:
    """A metric in each level: in closed form for a plain rate, or else by the bootstrap."""
    sample, config = sample.rows_for(metric), sample.resampler.config
    closed_form = config.closed_form and sample.resampler.resamples and metric.ci_eligible
    if closed_form and isinstance(metric, Rate) and not is_custom(metric):
        hits, trials = _trials(sample, metric)
        lower, upper = RATE_INTERVALS[config.rate_interval](hits, trials, config.tail)
        values = sample.observed.draws(metric)[:, 0]
        note = why_undefined(sample, metric, values)
        return _finish(values, lower, upper, config.rate_interval, note)
    side = MetricDraws.of(sample, metric)
    estimates = from_draws(sample, side.draws, side.undefined, side.no_interval, is_custom(metric))
    if isinstance(metric, AUROC) and not is_custom(metric) and sample.model.score.is_decision:
        return _with_note(estimates, OF_A_DECISION)
    return _with_note(estimates, _note_of(metric))


def _note_of(metric: AuditorMetric) -> str:
    return "" if is_custom(metric) else getattr(metric, "note", "")


def _with_note(estimates: Estimates, note: str) -> Estimates:
    return (
        estimates._replace(note=first_reason(estimates.note, np.array(note, object)))
        if note
        else estimates
    )


def _trials(sample: Sample, rate: Rate) -> tuple[Array, Array]:
    """The hits and the trials: under weights, of the unweighted sample that is as precise."""
    cohort, model = sample.resampler.cohort, sample.model
    if not cohort.people.is_weighted:
        hits, trials = rate.fraction(sample.observed.counts(rate))
        return hits[:, 0], trials[:, 0]
    summariser = Summariser(cohort, model.score, sample.grouping, None)
    evidence = summariser.of_counts(Tally.of_rate(cohort, rate, model.flagged))
    return (evidence.value * evidence.trials)[:, 0], evidence.trials[:, 0]


class MetricDraws(NamedTuple):
    """A metric's draws in each level, and why any level lacks an estimate or an interval."""

    draws: Array
    undefined: Array
    no_interval: Array

    @classmethod
    def of(cls, sample: Sample, metric: AuditorMetric) -> "MetricDraws":
        sample = sample.rows_for(metric)
        draws = (sample if metric.ci_eligible else sample.observed).draws(metric)
        no_interval = why_no_interval(sample, metric)
        if is_custom(metric) and not sample.resampler.is_ordinary:
            # With no pseudo-rows, 5 of 5 would pass for certainty in a contrast.
            is_same = np.isclose(draws, draws[:, :1], rtol=1e-9, atol=0) | np.isnan(draws)
            flat = is_same.all(axis=1)
            no_interval = first_reason(no_interval, reason(flat, FLAT))
        return cls(draws, why_undefined(sample, metric, draws[:, 0]), no_interval)

    def at(self, level: int) -> "MetricDraws":
        return MetricDraws(*(field[level : level + 1] for field in self))


def compare(
    sample: Sample,
    metric: AuditorMetric,
    side: MetricDraws,
    reference: MetricDraws,
    contrast: str,
    called: str,
) -> Estimates:
    """Each level's difference from, or ratio to, a reference, which notes name as `called`."""

    def either(of_level: Array, of_reference: Array) -> Array:
        return first_reason(
            of_level, np.where(of_reference != "", f"{called}: " + of_reference, "")
        )

    draws = CONTRASTS[contrast](side.draws, reference.draws)
    undefined = either(side.undefined, reference.undefined)
    undefined = first_reason(undefined, reason(np.isnan(draws[:, 0]), f"{called} is 0"))
    no_interval = either(side.no_interval, reference.no_interval)
    estimates = from_draws(sample, draws, undefined, no_interval, is_custom(metric))
    return _with_note(estimates, _note_of(metric))


def from_draws(
    sample: Sample, draws: Array, undefined: Array, no_interval: Array, custom: bool = False
) -> Estimates:
    """Percentile intervals from `draws`, whose first column is the estimate.

    `undefined` and `no_interval` hold each level's reason for lacking either, or an empty string.
    """
    values, resamples, is_ordinary = draws[:, 0], draws.shape[1] - 1, sample.resampler.is_ordinary
    if not resamples:
        absent = np.full(len(values), np.nan)
        return _finish(values, absent, absent, "none", undefined)
    lower, upper, lost = percentiles(draws[:, 1:], sample.resampler.config.tail)
    lost_note = np.array(
        [f"{count:,} of {resamples:,} resamples were undefined" if count else "" for count in lost],
        object,
    )
    no_interval = first_reason(no_interval, np.where(2 * lost > resamples, lost_note, ""))
    if not is_ordinary:
        flat = np.isclose(lower, upper, rtol=1e-6, atol=0)
        no_interval = first_reason(no_interval, reason(flat, FLAT))
        lower, upper = np.minimum(lower, values), np.maximum(upper, values)
    lacking = no_interval != ""
    lower[lacking] = upper[lacking] = np.nan
    note = first_reason(undefined, np.where(lacking, "no interval: " + no_interval, lost_note))
    method = "percentile_bootstrap" if is_ordinary or custom else "bayesian_bootstrap"
    return _finish(values, lower, upper, method, note)


def why_undefined(sample: Sample, metric: AuditorMetric, values: Array) -> Array:
    if not np.isnan(values).any():
        return np.full(len(values), "", object)
    counts = sample.observed.counts(metric)
    needs = ("rows", *getattr(metric, "needs", ()))
    reasons = [reason(getattr(counts, need)[:, 0] == 0, LACKING[need]) for need in needs]
    if isinstance(metric, FittedMetric) and not is_custom(metric):
        reasons.append(fits(sample.resampler, metric, sample.model.score, sample.grouping).notes)
    fallback = getattr(metric, "undefined", BuiltIn.undefined)
    return np.where(np.isnan(values), first_reason(*reasons, np.array(fallback, object)), "")


def why_no_interval(sample: Sample, metric: AuditorMetric | None = None) -> Array:
    resampler = sample.resampler
    return first_reason(
        reason(isinstance(metric, RankingMetric) & (sample.classes[:, 0] == 0), "no negatives"),
        reason(
            isinstance(metric, Prevalence) and resampler.stratified,
            "stratified resampling holds it fixed",
        ),
        reason(sample.clustering.freedom <= 0, "only one cluster"),
    )


def reason(applies: Array | bool, words: str) -> Array:
    """A column with `words` where the reason applies, and an empty string elsewhere."""
    return np.where(applies, words, "").astype(object)


def first_reason(*reasons: Array) -> Array:
    """For each level, the first of the columns of reasons that is not empty."""
    first, *later = reasons
    return np.where(first != "", first, first_reason(*later)) if later else first


def _finish(values: Array, lower: Array, upper: Array, method: str, note: Array) -> Estimates:
    absent = np.isnan(values) | np.isnan(lower)
    lower, upper = np.where(absent, np.nan, lower), np.where(absent, np.nan, upper)
    return Estimates(values, lower, upper, np.where(absent, "none", method).astype(object), note)
