"""Comparing like with like: rates inside strata, joined with Mantel and Haenszel's weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import (
    MAX_FEATURE_STRATA,
    MAX_UNBINNED_VALUES,
    MIN_MATCHED_SHARE,
    MIN_PEOPLE,
    MIN_PEOPLE_PER_CODE,
    STRATA_BINS,
)
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.columns import column
from auditor.core.data.grouping import MAX_LEVELS, Grouping
from auditor.core.data.levels import Division
from auditor.core.inference.estimates import first_reason, reason
from auditor.core.inference.evidence import Evidence, Span
from auditor.core.inference.summaries import Summariser, Tally
from auditor.core.question import MetricInfo
from auditor.core.study import Study
from auditor.evaluation.comparisons import GroupComparison
from auditor.evaluation.result import UNADJUSTED
from auditor.findings.sides import crossed, within
from auditor.metrics import AuditorMetric, base
from auditor.metrics.confusion import Rate

ADJUSTED = ("adjusted", "adjusted_lower", "adjusted_upper")
NO_RATE = "cannot be adjusted, as it is no simple rate"


def checked_columns(adjust_for: str | Sequence[str] | None) -> tuple[str, ...]:
    """One name or several, each once."""
    names = [adjust_for] if isinstance(adjust_for, str) else adjust_for
    return () if names is None else tuple(dict.fromkeys(names))


def stratifier(study: Study, name: str) -> Grouping:
    """A feature's own levels; else a column's values, with many numbers put in bins."""
    design, study = study.design, Study(study.cohort.unpooled, study.design)  # none is shown
    if name in (design.outcome and design.outcome.column, *design.score.columns):
        role = "score" if name in design.score.columns else "outcome"
        raise ValueError(
            f"'{name}' is the {role}, so adjusting for it would hide the very gaps that are "
            "audited. Adjust for what was known beforehand, such as a department or severity."
        )
    if name in design.every_feature:
        return study.grouping(name, "include")
    bins = STRATA_BINS if _needs_bins(study.cohort, name) else None
    return study.cohort.grouping(Division.exactly(column=name, bins=bins))


def label_of(study: Study, name: str) -> str:
    is_binned = name not in study.design.every_feature and _needs_bins(study.cohort, name)
    return f"{name} (binned)" if is_binned else str(name)


@cached
def _needs_bins(cohort: Cohort, name: str) -> bool:
    """Whole numbers that many people share may be codes, such as hospitals', and stay apart."""
    values = column(cohort.frame, name)
    if not pd.api.types.is_any_real_numeric_dtype(values):
        return False
    distinct = values.dropna().unique().astype(float)
    may_be_codes = len(distinct) <= min(cohort.people.total / MIN_PEOPLE_PER_CODE, MAX_LEVELS)
    is_whole = (distinct == np.floor(distinct)).all()
    return len(distinct) > MAX_UNBINNED_VALUES and not (may_be_codes and is_whole)


@cached
def strata_of(cohort: Cohort, parts: Sequence[Grouping]) -> Array:
    """Each row's combination of levels."""
    return reduce(crossed, (one.codes for one in parts), np.zeros(len(cohort), int))


class Overlap(NamedTuple):
    """How far levels share strata with what they are held against. Arrays go by level."""

    matched: Array  # the share of a level's people who had anyone to be compared with
    is_enough: Array  # whether those people, and their counterparts, are enough for an estimate

    @classmethod
    def of(cls, own: Evidence, other: Evidence) -> "Overlap":
        shared = (own.weight > 0) & (other.weight > 0)
        mine, theirs = (np.nansum(one.trials * shared, axis=1) for one in (own, other))
        matched = divide((own.weight * shared).sum(axis=1), own.weight.sum(axis=1))
        return cls(matched, np.minimum(mine, theirs).round() >= MIN_PEOPLE)

    @property
    def is_thin(self) -> Array:
        return np.asarray(~self.is_enough | (self.matched < MIN_MATCHED_SHARE))


@dataclass(frozen=True)
class AdjustedComparison(GroupComparison):
    """`estimate` is the contrast inside strata, and the plain one is `unadjusted`."""

    adjust_for: tuple[str, ...]

    def answer(self, study: Study) -> pd.DataFrame:
        if self.feature in self.adjust_for:
            raise ValueError(
                f"Levels of '{self.feature}' cannot be compared within '{self.feature}'. "
                "Adjust for other columns."
            )
        strata = strata_of(study.cohort, [stratifier(study, name) for name in self.adjust_for])
        raw = super().answer(study)
        by_metric = {one.name: self._adjusted(study, one, strata) for one in self.metrics}
        found = pd.concat(by_metric).reindex(pd.MultiIndex.from_frame(raw[["metric", "level"]]))
        found = found.reset_index(drop=True)
        found["note"] = found["note"].mask(raw["estimate"].isna(), raw["note"])
        found.loc[raw["lower"].isna(), ["lower", "upper"]] = np.nan
        ends = ["estimate", "lower", "upper"]
        return raw.assign(
            **found.astype({"note": "str"}),
            interval_method=np.where(found["lower"].isna(), "none", "mantel_haenszel"),
            **{name: found[end] for name, end in zip(ADJUSTED, ends, strict=True)},
            **{name: raw[end] for name, end in zip(UNADJUSTED, ends, strict=True)},
        )

    def describe(self) -> dict[str, MetricInfo]:
        return {
            name + suffix: info._replace(metric_label=f"{info.metric_label}, {words}")
            for name, info in super().describe().items()
            for suffix, words in (("_unadjusted", "unadjusted"), ("", "adjusted"))
        }

    def metadata(self, study: Study) -> dict[str, Any]:
        return super().metadata(study) | {"adjust_for": list(self.adjust_for)}

    def _adjusted(self, study: Study, metric: AuditorMetric, strata: Array) -> pd.DataFrame:
        """By level. A few levels are taken at a time, so that their strata fit in memory."""
        grouping, tally = study.grouping(self.feature), _tally(study, metric)
        if tally is None:
            blank = [
                "estimate",
                "lower",
                "upper",
                "level_estimate",
                "reference_estimate",
                "matched",
            ]
            return pd.DataFrame(np.nan, list(grouping.levels), blank).assign(note=NO_RATE)
        tally, levels = within(tally, strata), np.arange(len(grouping))
        block = levels // max(MAX_FEATURE_STRATA // tally.n_strata, 1)
        is_reference = levels == grouping.find(self.reference)
        kept = ((block == one) | is_reference for one in np.unique(block))
        table = pd.concat(
            self._block(study, grouping.keeping(one), is_reference[one], tally) for one in kept
        )
        return table[~table.index.duplicated()]

    def _block(
        self, study: Study, grouping: Grouping, is_reference: Array, tally: Tally
    ) -> pd.DataFrame:
        config = study.design.inference
        summariser = Summariser(study.cohort, study.score, grouping, config.cluster)
        own = summariser.of_counts(tally)._replace(mixes_by_weight=True)
        other = own.pooled(is_reference)
        contrast, overlap = own.against(other, config.tail), Overlap.of(own, other)
        gap = contrast.own.over(contrast.other) if self.contrast == "ratio" else contrast.gap
        undefined = first_reason(
            reason(~overlap.is_enough, "too few could be compared within strata"),
            reason(~np.isfinite(gap.value), "the reference is 0"),
        )
        gap = Span(*np.where(undefined == "", gap, np.nan))
        is_shared = study.cohort.unpooled is not study.cohort  # those unmatched may be few
        columns = {
            "estimate": gap.value,
            "lower": gap.low,
            "upper": gap.high,
            "level_estimate": np.where(overlap.is_enough, contrast.own.value, np.nan),
            "reference_estimate": np.where(overlap.is_enough, contrast.other.value, np.nan),
            "matched": np.where(is_shared & (overlap.matched < 1), np.nan, overlap.matched),
            "note": first_reason(
                undefined, reason(overlap.is_thin, "strata too thin: most had no counterpart")
            ),
        }
        return pd.DataFrame(columns, list(grouping.levels))


def comparison(
    metrics: Sequence[AuditorMetric],
    contrast: str,
    feature: str,
    reference: object,
    adjust_for: Sequence[str] | None,
) -> GroupComparison:
    if columns := checked_columns(adjust_for):
        return AdjustedComparison(metrics, contrast, feature, reference, columns)
    return GroupComparison(metrics, contrast, feature, reference)


def _tally(study: Study, metric: AuditorMetric) -> Tally | None:
    if not isinstance(metric, Rate) or base.is_custom(metric):
        return None
    return Tally.of_rate(study.cohort, metric, study.model.flagged)
