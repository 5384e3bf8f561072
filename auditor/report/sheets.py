"""The workbook's sheets: what each needs, and what it holds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from auditor.api.workspace import Workspace
from auditor.core.data.grouping import OVERALL
from auditor.core.plan import Plan
from auditor.core.question import Need
from auditor.disclosure import section as protection
from auditor.evaluation import figures
from auditor.evaluation import section as evidence
from auditor.evaluation.calibration import ReliabilityBins
from auditor.evaluation.comparisons import ScoreComparison
from auditor.evaluation.data_check import data_check
from auditor.evaluation.decision_curves import DecisionCurve
from auditor.evaluation.errors import Errors
from auditor.evaluation.fairness import Fairness
from auditor.evaluation.impact import Impact
from auditor.evaluation.result import Result
from auditor.evaluation.thresholds import OperatingPoints
from auditor.monitoring.trends import GapsOverTime, MetricsOverTime, Population
from auditor.report.contents import MAX_LEVELS

CURVE_POINTS = 100
LARGEST = f"for all rows, and for each feature's {MAX_LEVELS} largest levels that can be judged"


class Sheet(NamedTuple):
    holds: str
    table: Callable[[Workspace], pd.DataFrame]
    needs: tuple[Need, ...] = ()
    is_asked: Callable[[Plan], object] = lambda plan: True
    says: Callable[[Workspace], str] | None = None  # since an empty table need not mean "none"


def _rows(*results: Result) -> pd.DataFrame:
    """Tidy rows, with the mark that the pages give a figure that rests on too few people."""

    def marked(result: Result) -> pd.DataFrame:
        table = result.to_numeric_dataframe()
        step = 2 if "unadjusted" in table else 1  # views give that a row of its own
        return table.assign(too_few=result.labelled["too_few"].to_numpy()[step - 1 :: step])

    return pd.concat(map(marked, results), ignore_index=True)


def _curves(
    audit: Workspace, curve: Callable[[str | None, list[str]], pd.DataFrame]
) -> pd.DataFrame:
    levels = {
        feature: figures.drawn_levels(audit, feature, MAX_LEVELS)
        for feature in (None, *audit.compared_features)
    }
    return pd.concat([curve(feature, own) for feature, own in levels.items() if own])


def _led_by(table: pd.DataFrame, *first: str) -> pd.DataFrame:
    return table[[*first, *table.columns.drop(list(first))]]


def _groups(audit: Workspace) -> pd.DataFrame:
    groups = protection.listed_groups(audit)
    return groups.assign(kinds=groups["kinds"].map(", ".join))


def _net_benefit(audit: Workspace) -> pd.DataFrame:
    def of(score: str) -> pd.DataFrame:
        return _curves(audit, lambda feature, own: audit.decision_curve(feature, score, own))

    return _led_by(pd.concat(of(score).assign(score=score) for score in audit.risk_scores), "score")


def _thresholds(audit: Workspace) -> pd.DataFrame:
    def curve(feature: str | None, levels: list[str]) -> pd.DataFrame:
        name = OVERALL if feature is None else audit.features[feature].name
        return audit.ask(OperatingPoints(feature, levels, CURVE_POINTS)).assign(feature=name)

    return _led_by(_curves(audit, curve), "feature", "level")


def _contrasts(audit: Workspace) -> pd.DataFrame:
    metrics = evidence.compared_metrics(audit)
    table = _rows(*(audit.compare_groups(one, metrics) for one in audit.compared_features))
    return _led_by(table.assign(contrast=audit.plan.contrast), *AGAINST, "metric", "contrast")


def _fairness(audit: Workspace) -> pd.DataFrame:
    """Impact ratios have a sheet of their own, where they apply."""
    table = _rows(*map(audit.fairness, audit.compared_features))
    return _led_by(table[table["metric"] != "impact_ratio"], *AGAINST)


def _models(audit: Workspace) -> pd.DataFrame:
    result = audit.compare_scores()
    table = _rows(result).assign(score=result.metadata["score"], contrast=audit.plan.contrast)
    return _led_by(table, "feature", "level", "score", "reference", "metric", "contrast")


def _impact(audit: Workspace) -> pd.DataFrame:
    result = audit.evaluate_impact()
    median = result.metadata.get("median")
    flag = "the threshold" if median is None else f"the median, {median:g}"
    return _led_by(_rows(result).assign(flagged_by=flag), *AGAINST)


def _over_time(holds: str, table: Callable[[Workspace], pd.DataFrame], **more: Any) -> Sheet:
    return Sheet(holds, table, (Need.PERIODS,), lambda plan: plan.period, **more)


def _checks(audit: Workspace) -> pd.DataFrame:
    lines = [(check.severity, check.text) for check in data_check(audit)]
    return pd.DataFrame(lines, columns=["severity", "check"])


LEADING = ("rank", "group", "status", "sentence")
AGAINST = ("feature", "level", "reference")
SHEETS = {
    "Findings": Sheet(
        "Each group and kind of gap, the most important first.",
        lambda audit: _led_by(audit.findings().table, *LEADING),
    ),
    "Scorecard": Sheet(
        "The status of each feature on each question.", lambda audit: audit.findings().scorecard
    ),
    "Groups": Sheet(
        "Each group that was screened and may be named, with its status.",
        _groups,
        (Need.GROUPS,),
    ),
    "Options": Sheet(
        "What could be done about each concern, with the gap that it would leave and its cost.",
        lambda audit: _led_by(audit.options().table, "rank", "group", "kind", "action", "sentence"),
        (Need.GROUPS,),
        says=protection.withheld_in_brief,
    ),
    "Slices": Sheet(
        "Groups that a search found, and that were confirmed on other rows.",
        lambda audit: _led_by(protection.listed_slices(audit), *LEADING),
        is_asked=lambda plan: plan.discover,
        says=lambda audit: audit.discover().headline,
    ),
    "Metrics": Sheet(
        "Each metric in each level.", lambda audit: _rows(audit.metrics(audit.measured))
    ),
    "Impact": Sheet(
        "Each level's rate of the favourable decision, its ratio to the benchmark's and, for a "
        "score, the standardised mean difference (smd).",
        _impact,
        Impact.needs,
    ),
    "Errors": Sheet(
        "Each level's true and false positives and negatives. The estimate is the odds ratio of "
        "being one, against all other rows.",
        lambda audit: _led_by(_rows(audit.errors()), "feature", "level", "confusion_group"),
        Errors.needs,
    ),
    "Thresholds": Sheet(
        f"Counts and rates at about {CURVE_POINTS} thresholds, as in the ROC curves: {LARGEST}.",
        _thresholds,
        (*OperatingPoints.needs, Need.GRADES),
    ),
    "Calibration": Sheet(
        "Brier score, log loss, calibration intercept and slope, and observed over expected.",
        lambda audit: _rows(audit.calibration().summary),
        ReliabilityBins.needs,
    ),
    "Calibration bins": Sheet(
        "The mean risk and the observed rate in each bin of each level.",
        lambda audit: audit.calibration().bins,
        ReliabilityBins.needs,
    ),
    "Net benefit": Sheet(
        f"Of acting on each model, on everyone and on nobody, at each risk: {LARGEST}.",
        _net_benefit,
        DecisionCurve.needs,
    ),
    "Group contrasts": Sheet(
        "Each level against its feature's reference level.", _contrasts, (Need.GROUPS,)
    ),
    "Fairness gaps": Sheet(
        "The gap from the reference level on each of the usual criteria.",
        _fairness,
        (*Fairness.needs, Need.BOTH_SIDES, Need.GROUPS),
    ),
    "Model comparison": Sheet(
        "The new model against the one under audit, on the same rows.",
        _models,
        (*ScoreComparison.needs, Need.OUTCOME),
    ),
    "Changes": _over_time(
        "Each real change from the baseline that is large enough to matter.",
        protection.listed_changes,
        says=lambda audit: audit.changes.headline,
    ),
    "Periods": _over_time("Each period's size and status.", lambda audit: audit.changes.periods),
    "Metrics by period": _over_time(
        "Each metric in each period and level.",
        lambda audit: audit.ask(MetricsOverTime(audit.plan.baseline, audit.measured)),
    ),
    "Gaps by period": _over_time(
        "Each level's gap from its reference in each period.",
        lambda audit: audit.ask(GapsOverTime(audit.plan.baseline)),
    ),
    "Population": _over_time(
        "Each level's share of each period's people.",
        lambda audit: audit.ask(Population(audit.plan.baseline)),
    ),
    "Data check": Sheet("What was noticed about the data.", _checks),
    "Pooled levels": Sheet(
        "The levels that were joined to hide small counts.",
        protection.pooled_levels,
        is_asked=lambda plan: plan.min_cell > 1,
    ),
}
