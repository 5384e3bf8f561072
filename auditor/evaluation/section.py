"""The evidence behind the findings, as the pages and the report both show it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from auditor.constants import FOUR_FIFTHS
from auditor.core.data.grouping import OVERALL
from auditor.core.question import Need
from auditor.evaluation import figures
from auditor.evaluation import text as sentences
from auditor.evaluation import text as utility
from auditor.evaluation.calibration import SUMMARY
from auditor.evaluation.data_check import data_check
from auditor.evaluation.decision_curves import DecisionCurve
from auditor.evaluation.fairness import CRITERIA
from auditor.evaluation.impact import Impact
from auditor.metrics import AuditorMetric
from auditor.metrics.catalogue import is_known
from auditor.metrics.confusion import Rate
from auditor.text import capitalised
from auditor.view import html, tables
from auditor.view.blocks import Aside, Blocks, Figure, Figures, Heading, Table
from auditor.view.charts import intervals
from auditor.view.glossary import TERMS

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace

CONFUSION_GROUPS = {
    "fn": "Missed cases (FN)",
    "fp": "False alarms (FP)",
    "tp": "Caught cases (TP)",
    "tn": "Cleared non-cases (TN)",
}


def rows(audit: Workspace) -> Blocks:
    yield audit.table.description
    yield html.render("checks.html", checks=data_check(audit), with_rows=False)


def by_level(audit: Workspace, metrics: Sequence[AuditorMetric]) -> Blocks:
    yield Table(
        html.with_evidence(audit.metrics(metrics).labelled, _sides(audit, metrics)), "levels"
    )
    yield Aside(html.LEGEND)
    yield html.explained(metrics)


def _sides(audit: Workspace, metrics: Sequence[AuditorMetric]) -> pd.DataFrame | None:
    """With a mark on the selection rate of those whom the findings show to be selected less."""
    sides = audit.sides(metrics)
    if not audit.compared_features or audit.lacks(*Impact.needs, Need.THRESHOLD):
        return sides
    less = _selected_less(audit)
    return pd.concat([less[["feature", "level", "side"]].assign(metric="selection_rate"), sides])


def _selected_less(audit: Workspace) -> pd.DataFrame:
    return audit.in_tables(audit.judged.query("kind == 'selected_less' and side == 'worse'"))


def interval_charts(
    audit: Workspace,
    table: pd.DataFrame,
    features: Sequence[str],
    most: int = intervals.MAX_LEVELS,
    *,
    one_axis: bool = False,
) -> Figures:
    """Each metric of labelled rows, in each of `features`, or failing those for all rows.

    A metric's charts share their axis. With `one_axis`, all do.
    """
    names = [audit.features[feature].name for feature in features] or [OVERALL]
    drawn = tables.largest_levels(table[table["feature"].isin(names)], most)

    def chart(name: str, metric: str) -> Figure:
        own = table[table["metric"] == metric]
        beside = drawn if one_axis else drawn[drawn["metric"] == metric]
        return Figure(intervals.for_feature(own, name, most=most, beside=beside))

    return Figures([chart(name, metric) for name in names for metric in table["metric"].unique()])


def impact(audit: Workspace, features: Sequence[str]) -> Blocks:
    result = audit.evaluate_impact()
    median = sentences.by_median(result.metadata)
    yield Aside(f"{capitalised(median)}. " * bool(median) + TERMS["Impact"])
    for feature in features:
        name = audit.features[feature].name
        table = result.features[name].labelled
        ratios = table[table["metric"] == "impact_ratio"]
        if len(features) > 1:
            yield Heading(feature)
        yield Table(table, f"impact {feature}")
        if audit.study.is_context(audit.features[feature]):
            yield Aside(f"'{feature}' is context, so the four-fifths rule is not applied to it.")
        else:
            words = (
                f"{sentences.impact(ratios, _proven(audit, name))} The orange line is four fifths."
            )
            yield Figure(intervals.for_feature(ratios, name, guide=FOUR_FIFTHS), words)


def _proven(audit: Workspace, feature: str) -> list[str] | None:
    """The levels that the findings show to be selected less, if they go by the same decision."""
    if audit.plan.above_median and not audit.lacks(Need.THRESHOLD):
        return None
    rows = _selected_less(audit)
    return list(rows["level"][rows["feature"] == feature])


def calibration(audit: Workspace, feature: str | None = None) -> Blocks:
    yield Aside(TERMS["Calibration"])
    plots = figures.reliability_plots(audit, *dict.fromkeys([None, feature]))
    yield Figures(plots, 3) if feature else plots[0]
    yield Aside(figures.omitted(audit, feature))
    yield Table(audit.calibration().summary.labelled, "calibration")
    yield html.explained(SUMMARY)


def decisions(audit: Workspace, scores: Sequence[str], feature: str | None = None) -> Blocks:
    yield Aside(TERMS["Net benefit"])
    yield figures.decision_plots(audit, None, scores)[0]
    yield from (Heading("Net benefit at round risks"), _net_benefits(audit, scores, None))
    if feature:
        yield Heading(f"By {feature}")
        yield Figures(figures.decision_plots(audit, feature, scores))
        yield Aside(figures.omitted(audit, feature))
        if figures.drawn_levels(audit, feature):
            yield _net_benefits(audit, scores, feature)


def _net_benefits(audit: Workspace, scores: Sequence[str], feature: str | None) -> Table:
    risks = utility.round_risks(*audit.plan.decision_range)
    question = DecisionCurve(risks, feature, figures.drawn_levels(audit, feature))
    table = utility.net_benefits({score: audit.ask(question, score) for score in scores})
    return Table(
        table if feature else table.drop(columns="Group"), f"benefit {feature}", html.plain_table
    )


def errors(audit: Workspace, groups: Sequence[str], charted: Sequence[str] = ()) -> Blocks:
    table = audit.errors().labelled
    yield Aside(TERMS["Odds ratio"])
    for group in groups:
        own = table[table["confusion_group"] == group]
        if len(groups) > 1:
            yield Heading(CONFUSION_GROUPS[group])
        yield Table(own, group, html.errors_table)
        if charted:
            yield interval_charts(audit, own, charted)


def compared_metrics(audit: Workspace) -> list[AuditorMetric]:
    """Those of Compare groups' main table: the plan's choice, or else the two error rates."""
    names = audit.plan.compared_metrics
    chosen = [name for name in names or ("fnr", "fpr") if is_known(name, audit.custom)]
    return audit.usable(audit.named(chosen)) or audit.comparable()


def contrasts(
    audit: Workspace, feature: str, metrics: Sequence[AuditorMetric], *, charted: bool = True
) -> Blocks:
    table = audit.compare_groups(feature, metrics).labelled
    yield Aside(
        sentences.contrast(audit.plan.contrast, "the level", audit.reference_level(feature))
    )
    yield Table(table, "contrasts")
    yield html.explained(metrics)
    if charted:
        are_rates = all(isinstance(metric, Rate) for metric in metrics)
        yield interval_charts(audit, table, [feature], one_axis=are_rates)


def fairness(audit: Workspace, features: Sequence[str]) -> Blocks:
    """Impact ratios have a section of their own, where they apply."""
    for feature in features:
        table = audit.fairness(feature).labelled
        yield Heading(f"Fairness criteria: {feature}, against {audit.reference_level(feature)}")
        yield Table(table[table["metric"] != "impact_ratio"], f"fairness {feature}")
    yield html.glossary(dict(one for name, one in CRITERIA.items() if name != "impact_ratio"))


def models(audit: Workspace) -> Blocks:
    assert audit.plan.rival
    table, new, current = (
        audit.compare_scores().labelled,
        audit.plan.rival.column,
        audit.plan.score.column,
    )
    yield Heading(f"Is {new} worse than {current} for anyone?")
    yield from sentences.worse_for_anyone(table, new, audit.plan.inference.confidence_level)
    yield Aside(f"{TERMS['Paired']} {audit.threshold_story} {audit.rival_story}")
    yield Aside(sentences.contrast(audit.plan.contrast, new, current))
    yield Table(table, "models")
    yield html.explained(audit.comparable(Need.RIVAL))
