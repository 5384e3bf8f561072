"""A verdict on each metric in each level and intersection, on the terms that findings use."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.constants import MIN_PEOPLE, OUTCOME_RATIO, RATIO_TOLERANCE, TOLERANCE
from auditor.core.artefacts import copies_of
from auditor.core.inference.estimates import first_reason, reason
from auditor.core.question import MetricInfo, Need, OfMetrics, described, unmet
from auditor.core.study import Block, Study, columns_of, tidy
from auditor.core.thresholds.policy import checked_number
from auditor.core.tolerances import Bounds, worth
from auditor.findings.causes import fold
from auditor.findings.kinds import CONCERNS, kind_of
from auditor.findings.screening import measure_of, screen
from auditor.findings.verdicts import Harm, Verdicts, correct
from auditor.metrics import AUROC, AuditorMetric, ObservedOverExpected, Sensitivity, Specificity
from auditor.metrics.base import direction_of, rests_on


@dataclass(frozen=True)
class Terms:
    """What is screened, and how large a gap must be."""

    depth: int = 2
    tolerance: float = TOLERANCE
    ratio_tolerance: float = RATIO_TOLERANCE

    def __post_init__(self) -> None:
        for name, least in (("tolerance", 0), ("ratio_tolerance", 1)):
            value = checked_number(getattr(self, name), f"The {name}")
            if value < least:
                need = "that is not negative" if least == 0 else "of 1 or more"
                raise ValueError(f"The {name} is {value:g}. Give a number {need}.")
            object.__setattr__(self, name, value)

    def harm(self, metric: AuditorMetric) -> Harm:
        kind, sign = kind_of(metric), {"higher": -1, "lower": 1}.get(direction_of(metric), 0)
        bounds = Bounds(self.tolerance)
        if contrast_for(metric) == "ratio":
            bounds = Bounds(ratio=OUTCOME_RATIO)
        elif kind in ("missed_more", "false_alarms"):
            bounds = Bounds(self.tolerance, self.ratio_tolerance, self.ratio_tolerance)
        ideal = getattr(metric, "ideal", None) or 0.0
        return Harm(metric.name, kind, sign, bounds, rests_on(metric), ideal)


@dataclass(frozen=True)
class Gaps(OfMetrics):
    terms: Terms

    def __post_init__(self) -> None:
        for metric in self.metrics:
            if not can_be_worse(metric):
                raise ValueError(
                    f"Metric '{metric.name}' cannot show that a level is worse. That needs "
                    "ci_eligible = True, and a direction of 'higher' or 'lower'."
                )

    def answer(self, study: Study) -> pd.DataFrame:
        if not any(map(len, study.features.values())):
            raise ValueError("There are no levels to compare. Add a feature first.")
        tail, harms = study.design.inference.tail, [self.terms.harm(one) for one in self.metrics]
        measures = [measure_of(study, metric) for metric in self.metrics]
        by_subject = [
            [Verdicts(subject, one, harm, tail) for one, harm in zip(screens, harms, strict=True)]
            for subject, screens in screen(study, measures, self.terms.depth)
        ]
        every = [one for found in by_subject for one in found]
        concerns = CONCERNS[study.design.flag_means]
        tests = correct(every, concerns)
        fold(every, concerns, tests)
        copies = copies_of(study)
        table = tidy([[_block(one, tests, copies) for one in found] for found in by_subject])
        table = table[table.pop("is_shown")].reset_index(drop=True)
        return table if study.design.resamples else _without_verdicts(table)

    def describe(self) -> dict[str, MetricInfo]:
        return {m.name: described([m], contrast_for(m))[m.name] for m in self.metrics}

    def metadata(self, study: Study) -> dict[str, Any]:
        return asdict(self.terms)


def usual_metrics(study: Study) -> list[AuditorMetric]:
    of_risks = [] if unmet(study, [Need.GRADES, Need.RISKS]) else [ObservedOverExpected()]
    return [Sensitivity(), Specificity(), AUROC(), *of_risks]


def can_be_worse(metric: AuditorMetric) -> bool:
    has_a_best = direction_of(metric) != "none" or getattr(metric, "ideal", None) is not None
    return metric.ci_eligible and has_a_best


def contrast_for(metric: AuditorMetric) -> str:
    return "ratio" if isinstance(metric, ObservedOverExpected) else "difference"


def more_needed(one: Verdicts, unsettled: Array, tests: int, count: str = "") -> Array:
    """How many more people or, if it needs outcomes, cases would settle a gap that stays."""
    count = count or ("n" if one.harm.rests_on == ("n",) else "n_pos")
    needed, has = np.full(len(unsettled), np.nan), one.subject.counts[count]
    if unsettled.any():
        growth = one.harm.bounds.growth_to_settle(one.contrast.at(unsettled), one.tail, tests)
        scarcest = np.min([worth(one.subject.counts, name) for name in one.harm.rests_on], axis=0)
        to_judge = MIN_PEOPLE / scarcest[unsettled].clip(1)
        growth = np.where(one.too_few[unsettled], np.fmax(growth, to_judge), growth)
        needed[unsettled] = np.ceil(growth * has[unsettled].clip(1) - has[unsettled])
    return needed


def _block(one: Verdicts, tests: int, copies: float) -> Block:
    subject, evidence, is_ratio = one.subject, one.screen.evidence, np.isinf(one.harm.bounds.points)
    evidence = evidence._replace(trials=evidence.trials * copies)  # as other intervals take rows
    rest = evidence.against(evidence.others(), one.tail)
    gap = np.array(rest.own.over(rest.other) if is_ratio else rest.gap)
    gap[:, ~np.isfinite(gap[0])] = np.nan
    verdict = np.select(
        [one.side != "", one.is_within], [one.side, "within_tolerance"], "inconclusive"
    )
    unsettled = (verdict == "inconclusive") & ~one.is_clear
    is_shown = subject.is_declared | one.is_shown
    cause = np.where(one.worse, one.explained_by, "")
    columns = {
        "feature": subject.name,
        "level": subject.levels,
        "metric": one.harm.name,
        **dict(zip(("estimate", "lower", "upper"), gap, strict=True)),
        **subject.counts,
        "interval_method": np.where(
            np.isnan(gap[1]), "none", "t" if evidence.bounds is None else "newcombe"
        ),
        "note": first_reason(
            reason(np.isnan(rest.own.value), "not defined here"),
            reason(np.isnan(gap[0]), "the rest: not defined"),
            reason(one.too_few, "too few to judge"),
            reason(evidence.freedom <= 0, "no interval: only one cluster"),
            np.where(cause != "", "accounted for by " + cause, ""),
        ),
        "contrast": "ratio" if is_ratio else "difference",
        "level_estimate": rest.own.value,
        "rest_estimate": rest.other.value,
        "reference": one.comparators[1],
        "reference_estimate": one.contrast.other.value,
        "group": subject.names,
        "p_adjusted": one.p_adjusted,
        "verdict": verdict,
        "side": one.side,
        "events_needed": more_needed(one, unsettled & is_shown, tests, "n_pos"),
        "explained_by": cause,
        "is_intersection": bool(subject.parents),
        "is_shown": is_shown,
    }
    return columns_of(len(verdict), columns)


def _without_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    numbers = dict.fromkeys(["lower", "upper", "p_adjusted", "events_needed"], np.nan)
    words = {"interval_method": "none", "verdict": "inconclusive", "side": "", "explained_by": ""}
    return table.assign(**numbers, **words, note="no verdict without resamples")
