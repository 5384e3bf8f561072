"""Who gets the favourable decision, and how often against the best-treated level."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import MIN_PEOPLE
from auditor.core.data.grouping import Grouping
from auditor.core.inference.draws import Sample
from auditor.core.inference.estimates import (
    Estimates,
    Side,
    compare,
    estimate,
    first_reason,
    from_draws,
    reason,
    why_no_interval,
)
from auditor.core.question import MetricInfo, Need, Question
from auditor.core.study import Block, Study, block, by_level
from auditor.metrics import SelectionRate
from auditor.progress import stepwise

IMPACT_RATIO = MetricInfo("Impact ratio", no_difference=1)
BENCHMARK = "the benchmark"


@dataclass(frozen=True)
class Impact(Question):
    """With `above_median`, scoring better than the sample's median is the favourable decision."""

    needs = (Need.USE, Need.FAVOUR)

    above_median: bool = False

    def wants(self, study: Study) -> set[Need]:
        return {*self.needs, Need.GRADES if self.above_median else Need.THRESHOLD}

    def answer(self, study: Study) -> pd.DataFrame:
        favoured = favoured_rows(study, self.above_median)
        study.check_size(study.groupings)
        overall, *features = stepwise(lambda one: impact(study, one, favoured), study.groupings)
        return pd.concat([overall.iloc[:1].assign(reference=""), *features], ignore_index=True)

    def describe(self) -> dict[str, MetricInfo]:
        return {
            "favourable_rate": MetricInfo("Favourable rate", "higher"),
            "impact_ratio": IMPACT_RATIO,
            "smd": MetricInfo("Standardised mean difference", no_difference=0),
        }

    def metadata(self, study: Study) -> dict[str, Any]:
        if not self.above_median:
            return {}
        median = float(study.cohort.people.middle(study.score.bounded).mean())
        side = "at" if median_is_best(study) else "above" if higher_is_better(study) else "below"
        return {"median": median, "favourable_side": side}


def favoured_rows(study: Study, above_median: bool = False) -> Array:
    """The flagged rows, or under a penalty the others."""
    if above_median:
        return favoured_by(study, median_of(study))
    return np.asarray(study.flagged != _is_penalty(study))


def favoured_by(study: Study, median: float) -> Array:
    """If the median is the best score, it counts. Otherwise every rate is 0, and no gap shows."""
    rows = better_than(study, median)
    return rows if rows.any() else np.asarray(study.score.values == median)


def better_than(study: Study, median: float) -> Array:
    """As in New York City's scoring rate, a score at the median is not, under either use."""
    return study.score.values < median if _is_penalty(study) else study.score.values > median


def median_of(study: Study) -> float:
    """Of two middle values, the worse."""
    return float(study.cohort.people.middle(study.score.values)[int(_is_penalty(study))])


def median_is_best(study: Study) -> bool:
    return not better_than(study, median_of(study)).any()


def higher_is_better(study: Study) -> bool:
    return study.score.scale.lower_is_positive == _is_penalty(study)


def _is_penalty(study: Study) -> bool:
    return study.design.flag_means == "penalty"


def benchmark_of(study: Study, feature: Grouping, favoured: Array) -> int:
    """The reference or else, of the levels fit to be one, that with the highest rate."""
    references, fit = study.reference_levels(feature), feature.can_be_benchmark
    if references is not None:
        fit = references & fit if (references & fit).any() else references
    rates = divide(feature.tally(favoured, 2)[:, 1], feature.masses)
    return int(np.argmax(np.where(fit, np.nan_to_num(rates), -1))) if len(feature) else 0


def impact(study: Study, feature: Grouping, favoured: Array, with_smd: bool = True) -> pd.DataFrame:
    benchmark, rate = benchmark_of(study, feature, favoured), SelectionRate()
    name = feature.levels[benchmark] if len(feature) else ""

    def analyse(sample: Sample) -> list[Block]:
        sample = replace(sample, model=replace(sample.model, flagged=favoured))
        is_benchmark = np.array(sample.grouping.levels, object) == name
        place = int(np.argmax(np.append(is_benchmark, True)))
        side = Side.of(sample, rate)
        contrasts = {
            "impact_ratio": compare(sample, rate, side, side.at(place), "ratio", BENCHMARK)
        }
        if with_smd and not study.score.is_decision:
            contrasts["smd"] = _standardised_differences(sample, place)
        found = {"favourable_rate": estimate(sample, rate)}
        found |= {metric: _fixed(one, is_benchmark) for metric, one in contrasts.items()}
        return [block(sample, metric, one, reference=name) for metric, one in found.items()]

    table = study.tabulate(analyse, [feature], always=benchmark)
    return by_level(table.drop_duplicates(["level", "metric"]), feature)


def _standardised_differences(sample: Sample, benchmark: int) -> Estimates:
    """Cohen's d: the difference in mean score, over the two levels' pooled standard deviation."""
    raw, resampler, grouping = (
        sample.model.score.bounded.astype(float),
        sample.resampler,
        sample.grouping,
    )
    values = (raw - raw.mean()) / (raw.std() or 1)
    rows, sums, squares = (resampler.class_sums(grouping, values**k).sum(axis=1) for k in range(3))
    own, means = slice(benchmark, benchmark + 1), divide(sums, rows)
    spread = np.maximum(squares - sums * means, 0)
    free = rows - np.nan_to_num(divide(grouping.masses, grouping.effective_sizes), nan=1)[:, None]
    pooled = divide(spread + spread[own], np.maximum(free + free[own], 0))
    draws = divide(means - means[own], np.sqrt(np.where(pooled > 1e-12, pooled, 0)))
    if sample.needs_stretching:
        draws[:, 1:] = sample.stretched(draws[:, 1:])
    has_infinite = grouping.tally(np.isinf(sample.model.score.raw), 2)[:, 1] > 0
    has_infinite |= has_infinite[own].any()
    draws[has_infinite] = np.nan
    undefined = first_reason(
        reason(rows[:, 0] == 0, "no rows"),
        reason(has_infinite, "a score is infinite"),
        reason(np.isnan(draws[:, 0]), "the scores do not vary"),
    )
    # It has no pseudo-rows to widen its interval.
    few = reason(grouping.effective_sizes < MIN_PEOPLE, "too few rows")
    return from_draws(sample, draws, undefined, first_reason(why_no_interval(sample), few))


def _fixed(found: Estimates, is_benchmark: Array) -> Estimates:
    """The benchmark against itself is known exactly."""
    own = is_benchmark & ~np.isnan(found.estimate)
    absent: tuple[Any, ...] = (np.nan, np.nan, "none", BENCHMARK)
    rest = (np.where(own, blank, column) for blank, column in zip(absent, found[1:], strict=True))
    return Estimates(found.estimate, *rest)
