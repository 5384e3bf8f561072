"""Gaps adjusted for case mix: rates inside strata, joined with Mantel and Haenszel's weights.

`CaseMix` adjusts the gaps of findings, and `AdjustedComparison` a comparison of a feature's levels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import (
    ACCOUNTED_SHARE,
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
from auditor.core.data.grouping import MAX_LEVELS, Grouping, GroupingSpec
from auditor.core.data.kernels import combined
from auditor.core.inference.estimates import first_reason, reason
from auditor.core.inference.intervals import Evidence, Interval
from auditor.core.inference.summaries import Summariser, Tally
from auditor.core.question import MetricInfo
from auditor.core.study import Study
from auditor.evaluation.performance import GroupComparison
from auditor.evaluation.result import UNADJUSTED
from auditor.findings.gap import (
    RANKINGS,
    RATIOS,
    Gap,
    GapQuestion,
    GapSides,
    clusters_of,
    model_in_force,
    stratified,
    tally_of,
)
from auditor.metrics import AuditorMetric, base
from auditor.metrics.confusion import Rate
from auditor.progress import map_with_progress

# The column `case_mix`: what adjustment does to a finding's gap.
Reading = Literal[
    "remains",  # a gap is surely there, and it may be all of the raw one
    "partly",  # a gap is surely there, and surely smaller
    "mostly",  # surely under half of the gap is left, if any
    "reverses",  # the gap is surely the other way round
    "unsure",  # the interval allows both no gap and half of it
    "thin",  # too few had anyone to be compared with
    "same",  # the columns are those that make the group
    "no_rate",  # the measure cannot be adjusted
]
ESTIMATE = ("estimate", "lower", "upper")
ADJUSTED = ("adjusted", "adjusted_lower", "adjusted_upper")
COLUMNS = [*ADJUSTED, "matched", "case_mix", "adjusted_for"]
NO_RATE = "cannot be adjusted, as it is no simple rate"


def checked_columns(adjust_for: str | Sequence[str] | None) -> tuple[str, ...]:
    """One name or several, each once."""
    names = [adjust_for] if isinstance(adjust_for, str) else adjust_for
    return () if names is None else tuple(dict.fromkeys(names))


def stratifier(study: Study, name: str) -> Grouping:
    """One column's strata: its levels if it is a feature, or else its values or bins of them."""
    # Strata are never shown, so small ones need no pooling.
    design, study = study.design, Study(study.cohort.unpooled, study.design)
    if name in (design.outcome and design.outcome.column, *design.score.columns):
        role = "score" if name in design.score.columns else "outcome"
        raise ValueError(
            f"'{name}' is the {role}, so adjusting for it would hide the very gaps that are "
            "audited. Adjust for what was known beforehand, such as a department or severity."
        )
    if name in design.every_feature:
        return study.grouping(name, "include")
    bins = STRATA_BINS if _needs_bins(study.cohort, name) else None
    return study.cohort.grouping(GroupingSpec.unvalidated(column=name, bins=bins))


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
def strata_of(cohort: Cohort, groupings: Sequence[Grouping]) -> Array:
    """Each row's combination of levels, as a code. The cohort holds the cache."""
    return combined([grouping.codes for grouping in groupings])[0]


class Overlap(NamedTuple):
    """How far levels share strata with their comparator. Arrays go by level."""

    matched: Array  # the share of a level's people who had anyone to be compared with
    is_enough: Array  # whether those people, and their counterparts, are enough for an estimate

    @classmethod
    def of(cls, levels: Evidence, comparator: Evidence) -> "Overlap":
        shared = (levels.weight > 0) & (comparator.weight > 0)
        trials = [np.nansum(side.trials * shared, axis=1) for side in (levels, comparator)]
        matched = divide((levels.weight * shared).sum(axis=1), levels.weight.sum(axis=1))
        return cls(matched, np.minimum(*trials).round() >= MIN_PEOPLE)

    @property
    def is_thin(self) -> Array:
        return np.asarray(~self.is_enough | (self.matched < MIN_MATCHED_SHARE))


@dataclass(frozen=True)
class CaseMix(GapQuestion):
    """A row for each finding, given as its gap and raw estimate, with its `Reading`."""

    findings: tuple[tuple[Gap | None, float], ...]
    adjust_for: tuple[str, ...]

    def answer(self, study: Study) -> pd.DataFrame:
        columns = {label_of(study, name): stratifier(study, name) for name in self.adjust_for}
        rows = map_with_progress(
            lambda finding: _adjusted_gap(study, *finding, columns), self.findings
        )
        numbers = dict.fromkeys([*ADJUSTED, "matched"], float)
        table = pd.DataFrame(rows, columns=COLUMNS).astype(numbers | {"case_mix": "str"})
        return table.assign(confidence=study.design.inference.confidence_level)


def _adjusted_gap(
    study: Study, gap: Gap | None, raw: float, columns: dict[str, Grouping]
) -> dict[str, Any]:
    """One finding's row. Columns that define its group are left out of the strata."""
    if gap is None or gap.metric in RANKINGS:
        return {"case_mix": "no_rate", "adjusted_for": tuple(columns)}
    has_all_parents = {grouping.name for grouping in columns.values()} >= set(gap.parents)
    defining = {gap.feature, *(gap.parents if has_all_parents else ())}
    kept = {label: grouping for label, grouping in columns.items() if grouping.name not in defining}
    if not kept:
        return {"case_mix": "same", "adjusted_for": tuple(columns)}
    sides = GapSides.of(study, gap).merged(study.cohort)
    strata = strata_of(study.cohort, list(kept.values()))
    evidence = sides.evidence(study, gap, model_in_force(study), strata)
    group, comparator = sides.pooled(evidence._replace(mixes_by_weight=True))
    overlap = Overlap.of(group, comparator)
    size = gap.size(group.against(comparator, study.design.inference.tail))
    is_known = overlap.is_enough[0] and not np.isnan(size.value[0])
    return {
        **(dict(zip(ADJUSTED, np.ravel(size), strict=True)) if is_known else {}),
        "matched": overlap.matched[0] if _may_show_matched(study, gap, sides, strata) else np.nan,
        "case_mix": "thin" if overlap.is_thin[0] or not is_known else _reading(gap, raw, size),
        "adjusted_for": tuple(kept),
    }


def _may_show_matched(study: Study, gap: Gap, sides: GapSides, strata: Array) -> bool:
    """The share matched also tells how many were not, who may be too few for a shared report."""
    tally, side = stratified(tally_of(study, gap, model_in_force(study)), strata), sides.row_sides
    cells = stratified(tally, clusters_of(study, gap)).strata
    unmatched = tally.among & (side == 0) & ~np.isin(cells, cells[tally.among & (side == 1)])
    return not unmatched.any() or study.cohort.may_show(unmatched)


def _reading(gap: Gap, raw: float, adjusted: Interval) -> Reading:
    """From the ends of the adjusted interval, as shares of the raw gap."""
    no_gap = 1.0 if gap.metric in RATIOS else 0.0
    ends = np.ravel(adjusted[1:]) - no_gap
    if np.isnan(ends).any():
        return "unsure"
    if np.isinf(raw):
        return "remains" if ends.min() > 0 else "unsure"
    least, most = np.sort(ends / (raw - no_gap))
    if most < 0:
        return "reverses"
    if least > 0:
        return "partly" if most < 1 else "remains"
    return "mostly" if most < ACCOUNTED_SHARE else "unsure"


@dataclass(frozen=True)
class AdjustedComparison(GroupComparison):
    """`estimate` is the contrast inside strata, and the plain one is `unadjusted`."""

    adjust_for: tuple[str, ...]

    def answer(self, study: Study) -> pd.DataFrame:
        if self.feature in self.adjust_for:
            raise ValueError(
                f"Groups by '{self.feature}' cannot be compared within '{self.feature}'. "
                "Adjust for other columns."
            )
        strata = strata_of(study.cohort, [stratifier(study, name) for name in self.adjust_for])
        raw = super().answer(study)
        by_metric = {metric.name: self._adjusted(study, metric, strata) for metric in self.metrics}
        rows = pd.MultiIndex.from_frame(raw[["metric", "level"]])
        adjusted = pd.concat(by_metric).reindex(rows).reset_index(drop=True)
        adjusted["note"] = adjusted["note"].mask(raw["estimate"].isna(), raw["note"])
        adjusted.loc[raw["lower"].isna(), ["lower", "upper"]] = np.nan
        return raw.assign(
            **adjusted.astype({"note": "str"}),
            interval_method=np.where(adjusted["lower"].isna(), "none", "mantel_haenszel"),
            **{name: adjusted[end] for name, end in zip(ADJUSTED, ESTIMATE, strict=True)},
            **{name: raw[end] for name, end in zip(UNADJUSTED, ESTIMATE, strict=True)},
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
        grouping = study.grouping(self.feature)
        if not isinstance(metric, Rate) or base.is_custom(metric):
            blank = [*ESTIMATE, "level_estimate", "reference_estimate", "matched"]
            return pd.DataFrame(np.nan, list(grouping.levels), blank).assign(note=NO_RATE)
        tally = stratified(Tally.of_rate(study.cohort, metric, study.model.flagged), strata)
        levels = np.arange(len(grouping))
        batch_of = levels // max(MAX_FEATURE_STRATA // tally.n_strata, 1)
        is_reference = levels == grouping.find(self.reference)
        batches = ((batch_of == batch) | is_reference for batch in np.unique(batch_of))
        table = pd.concat(
            self._batch(study, grouping.keeping(kept), is_reference[kept], tally)
            for kept in batches
        )
        return table[~table.index.duplicated()]

    def _batch(
        self, study: Study, grouping: Grouping, is_reference: Array, tally: Tally
    ) -> pd.DataFrame:
        config = study.design.inference
        summariser = Summariser(study.cohort, study.score, grouping, config.cluster)
        levels = summariser.of_counts(tally)._replace(mixes_by_weight=True)
        reference = levels.pooled(is_reference)
        contrast, overlap = levels.against(reference, config.tail), Overlap.of(levels, reference)
        gap = (
            contrast.group.divided_by(contrast.other) if self.contrast == "ratio" else contrast.gap
        )
        undefined = first_reason(
            reason(~overlap.is_enough, "too few had somebody alike to be compared with"),
            reason(~np.isfinite(gap.value), "the reference is 0"),
        )
        gap = Interval(*np.where(undefined == "", gap, np.nan))
        is_shared = study.cohort.unpooled is not study.cohort  # those unmatched may be few
        columns = {
            "estimate": gap.value,
            "lower": gap.low,
            "upper": gap.high,
            "level_estimate": np.where(overlap.is_enough, contrast.group.value, np.nan),
            "reference_estimate": np.where(overlap.is_enough, contrast.other.value, np.nan),
            "matched": np.where(is_shared & (overlap.matched < 1), np.nan, overlap.matched),
            "note": first_reason(
                undefined, reason(overlap.is_thin, "most had nobody alike to be compared with")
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
    """The question that compares a feature's levels: adjusted, if any columns are given."""
    if columns := checked_columns(adjust_for):
        return AdjustedComparison(metrics, contrast, feature, reference, columns)
    return GroupComparison(metrics, contrast, feature, reference)
