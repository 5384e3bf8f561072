"""Which levels are over-represented among true and false positives and negatives."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.core.data.grouping import Grouping
from auditor.core.inference.design_effects import Clustering
from auditor.core.inference.draws import Sample
from auditor.core.inference.estimates import (
    estimate,
    first_reason,
    from_draws,
    reason,
    why_no_interval,
)
from auditor.core.question import MetricInfo, Need, Question
from auditor.core.study import Block, Study, block
from auditor.metrics import FNR, FPR
from auditor.progress import map_with_progress

# An odds ratio mixes in prevalence, so each group is shown beside its class's error rate.
ERROR_RATES = {"tp": FNR(), "tn": FPR(), "fp": FPR(), "fn": FNR()}


@dataclass(frozen=True)
class Errors(Question):
    """For each cell of the confusion matrix, a level's odds of being in it over the other rows'."""

    needs = (Need.OUTCOME, Need.THRESHOLD, Need.BOTH_SIDES)

    def answer(self, study: Study) -> pd.DataFrame:
        def tabulate(grouping: Grouping) -> pd.DataFrame:
            grouping = study.cohort.with_outcomes(grouping)
            whole = _Totals.of(study.samples(grouping))

            def analyse(sample: Sample) -> list[Block]:
                others = _OtherLevels.of(sample, whole)
                return [_odds_ratios(sample, others, group) for group in ERROR_RATES]

            return study.tabulate(analyse, [grouping])

        study.check_size(study.groupings)
        return pd.concat(map_with_progress(tabulate, study.groupings), ignore_index=True)

    def describe(self) -> dict[str, MetricInfo]:
        return {
            f"{group}_odds_ratio": MetricInfo(
                f"{group.upper()} odds ratio", no_difference=1, rests_on=("n_pos", "n_neg")
            )
            for group in ERROR_RATES
        }


def _odds_ratios(sample: Sample, others: _OtherLevels, group: str) -> Block:
    error_rate = ERROR_RATES[group]
    level, rest = sample.counts(error_rate), others.counts(error_rate)
    inside, rest_inside = getattr(level, group), getattr(rest, group)
    outside, rest_outside = level.rows - inside, rest.rows - rest_inside
    draws = divide(inside * rest_outside, outside * rest_inside)
    if sample.needs_stretching:
        draws[:, 1:] = np.exp(sample.stretched(np.log(draws[:, 1:])))
    undefined = first_reason(
        reason(level.rows[:, 0] == 0, "no rows"),
        reason(rest.rows[:, 0] == 0, "no other rows to compare with"),
        reason(rest_inside[:, 0] == 0, f"no {group.upper()} in the other rows"),
        reason(outside[:, 0] == 0, f"every row is a {group.upper()}"),
    )
    no_interval = first_reason(why_no_interval(sample), why_no_interval(others))
    rate = estimate(sample, error_rate)
    return block(
        sample,
        "odds_ratio",
        from_draws(sample, draws, undefined, no_interval),
        confusion_group=group,
        count=getattr(sample.sampled(error_rate), group)[:, 0].astype(int),
        share=divide(inside[:, 0], level.rows[:, 0]),
        error_rate_name=error_rate.name,
        error_rate=rate.estimate,
        error_rate_lower=rate.lower,
        error_rate_upper=rate.upper,
    )


class _Totals(NamedTuple):
    """What a `Sample` holds for each level, or the sum of that over levels."""

    classes: Array
    cells: Array
    freedom: Array

    @classmethod
    def by_level(cls, sample: Sample) -> Self:
        return cls(sample.classes, sample.cells[0], sample.clustering.freedom.clip(1, 1e9))

    @classmethod
    def of(cls, samples: Iterable[Sample]) -> Self:
        sums = [[part.sum(axis=0) for part in cls.by_level(sample)] for sample in samples]
        return cls(*(np.sum(parts, axis=0) for parts in zip(*sums, strict=True)))


@dataclass(frozen=True, eq=False)
class _OtherLevels(Sample):
    """For each level, all the other levels of its feature together: the total less that level."""

    totals: _Totals
    is_flagged: Array

    @classmethod
    def of(cls, levels: Sample, whole: _Totals) -> Self:
        """`levels` may be only some of the feature's, whose totals are `whole`."""
        others = _Totals(*map(np.subtract, whole, _Totals.by_level(levels)))
        return cls(levels.resampler, levels.model, levels.grouping, others, levels.cells[1])

    @cached_property
    def classes(self) -> Array:
        return self.totals.classes

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        return self.totals.cells, self.is_flagged

    @cached_property
    def clustering(self) -> Clustering:
        whole = self.resampler.clustering(self.resampler.cohort.overall, self.model.score)
        freedom = np.minimum(whole.freedom, self.totals.freedom - 1)
        return Clustering(np.broadcast_to(whole.design_effect, self.classes.shape), freedom)

    @property
    def _weighed(self) -> Grouping:
        return self.resampler.cohort.overall

    def _pseudo_rows(self, prior: Array, purpose: str) -> Array:
        """One set serves every level, since complements are never compared with each other."""
        return self.resampler.pseudo_rows(self.resampler.cohort.overall, prior, purpose, "rest")
