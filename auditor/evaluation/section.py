"""The evidence behind the findings: blocks for the pages, and the report's sections and sheets."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from markupsafe import Markup

from auditor.constants import FOUR_FIFTHS, OUTCOME_RATIO
from auditor.core.data.grouping import OVERALL
from auditor.core.inference.estimates import LACKING
from auditor.core.question import Need
from auditor.core.tolerances import too_few
from auditor.core.words import Words
from auditor.evaluation import figures, sheets
from auditor.evaluation import text as sentences
from auditor.evaluation.calibration import SUMMARY, ReliabilityBins
from auditor.evaluation.data_check import data_check
from auditor.evaluation.decision_curves import DecisionCurve, net_benefits, round_risks
from auditor.evaluation.errors import ERROR_RATES, Errors
from auditor.evaluation.fairness import CRITERIA, Fairness, Impact
from auditor.evaluation.thresholds import ConfusionMatrix, OperatingPoints
from auditor.metrics import FNR, FPR, AuditorMetric
from auditor.metrics.catalogue import explanation, is_known
from auditor.metrics.confusion import Rate
from auditor.text import CROSS, capitalised
from auditor.view import html, notes, numbers, tables
from auditor.view.blocks import (
    MAX_LEVELS,
    Aside,
    Blocks,
    Figure,
    Figures,
    Heading,
    Section,
    Sheet,
    Table,
)
from auditor.view.charts import intervals
from auditor.view.glossary import terms

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace

LARGEST = f"for all rows, and for each feature's {MAX_LEVELS} largest groups that can be judged"
AGAINST = ("feature", "level", "reference")  # the first columns of a sheet of contrasts
OF_ERRORS = ("missed_more", "false_alarms")  # kinds of finding
OF_CALIBRATION = ("under_scored", "over_scored", "miscalibrated")


def confusion_groups(words: Words) -> dict[str, str]:
    return {
        "fn": f"Missed {words.events} (FN)",
        "fp": "False alarms (FP)",
        "tp": f"Caught {words.events} (TP)",
        "tn": f"Cleared {words.non_events} (TN)",
    }


def metric_label(metric: AuditorMetric, words: Words) -> str:
    """As it heads a column."""
    nouns = {"people_label": words.people, "events_label": words.events}
    return numbers.head({"metric": metric.name, "metric_label": metric.label, **nouns})


# Blocks that the pages and the report share


def by_level(audit: Workspace, metrics: Sequence[AuditorMetric]) -> Blocks:
    """Each metric in each level, shaded by rank and marked where a gap is real and large."""
    rows = html.with_evidence(audit.metrics(metrics).labelled, _sides(audit, metrics))
    yield Table(html.defined(rows, _definitions(metrics)), "levels")
    yield Aside(html.LEGEND)
    yield html.explained(metrics, audit.study.words)


def _definitions(metrics: Sequence[AuditorMetric]) -> dict[str, str]:
    return {metric.name: explanation(metric) for metric in metrics}


def _sides(audit: Workspace, metrics: Sequence[AuditorMetric]) -> pd.DataFrame | None:
    """Where each metric is worse or better. The selection rate follows the findings."""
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

    A metric's charts share their axis. With `one_axis`, all do. A column `mark` names concerns.
    """
    names = [audit.features[feature].name for feature in features] or [OVERALL]
    drawn = tables.largest_levels(table[table["feature"].isin(names)], most)

    def chart(name: str, metric: str) -> Figure:
        rows = table[table["metric"] == metric]
        beside = drawn if one_axis else drawn[drawn["metric"] == metric]
        concerns = list(rows["level"][(rows["feature"] == name) & (rows.get("mark") == "concern")])
        plot = intervals.forest_plot(rows, name, concerns=concerns, most=most, beside=beside)
        return Figure(plot)

    return Figures([chart(name, metric) for name in names for metric in table["metric"].unique()])


def impact(audit: Workspace, features: Sequence[str]) -> Blocks:
    """Each feature's impact ratios, against the four-fifths rule."""
    result = audit.evaluate_impact()
    median = sentences.by_median(result.metadata)
    if median:
        yield Aside(f"{capitalised(median)}.")
    for feature in features:
        name = audit.features[feature].name
        table = result.features[name].labelled
        ratios = table[table["metric"] == "impact_ratio"]
        if len(features) > 1:
            yield Heading(feature)
        if audit.study.is_context(audit.features[feature]):
            yield Aside(
                f"'{feature}' is context, and no protected characteristic, so the four-fifths rule "
                "is not applied to it."
            )
        else:
            proven = _proven(audit, name)
            chart = intervals.forest_plot(ratios, name, concerns=proven or (), limit=FOUR_FIFTHS)
            yield Figure(
                chart, f"{sentences.impact(ratios, proven)} The solid line is four fifths."
            )
        yield Table(table, f"impact {feature}")
    yield Aside(terms(audit.study.words)["Impact"])


def _proven(audit: Workspace, feature: str) -> list[str] | None:
    """The levels that the findings show to be selected less, if they go by the same decision."""
    if audit.plan.above_median and not audit.lacks(Need.THRESHOLD):
        return None
    rows = _selected_less(audit)
    return list(rows["level"][rows["feature"] == feature])


def calibration(audit: Workspace) -> Blocks:
    yield Aside(terms(audit.study.words)["Calibration"])
    yield from figures.reliability_plots(audit, None)
    yield from calibration_table(audit)


def calibration_table(audit: Workspace) -> Blocks:
    yield Table(audit.metrics(SUMMARY).labelled, "calibration")
    yield html.explained(SUMMARY, audit.study.words)


def group_calibration(audit: Workspace, feature: str | None, level: str) -> Blocks:
    """One level's plot, beside observed over expected in every level of its feature."""
    plots = figures.reliability_plots(audit, feature, levels=[level])
    if feature:
        summaries = [audit.calibration_of(by).summary.labelled for by in (None, feature)]
        ratios = pd.concat(summaries, ignore_index=True).query("metric == 'observed_over_expected'")
        name, found = audit.features[feature].name, calibration_findings(audit)
        # A gap at the same scores, or among some of them, need not show in this ratio.
        is_off = (ratios["feature"] == name) & ((ratios["lower"] > 1) | (ratios["upper"] < 1))
        found = found[(found["status"] == "concern") & (found["feature"] == name)]
        concerns = found["level"][found["level"].isin(ratios["level"][is_off])]
        line = 1.0, "Dashed line: as many as expected"
        small = 1 / OUTCOME_RATIO, OUTCOME_RATIO  # so that a trivial gap does not fill the chart
        chart = intervals.forest_plot(
            ratios, name, concerns=list(concerns), line=line, most=12, spanning=small
        )
        plots.append(Figure(chart))
    yield Figures(plots)


def calibration_findings(audit: Workspace) -> pd.DataFrame:
    """The findings that risks are too low or too high, with concerns first."""
    table = audit.for_score().findings().table
    found = table[table["kind"].isin(OF_CALIBRATION)]
    return found.sort_values("status", key=lambda status: status != "concern", kind="stable")


def decisions(audit: Workspace, scores: Sequence[str]) -> Blocks:
    yield Aside(terms(audit.study.words)["Net benefit"])
    yield from figures.decision_plots(audit, None, scores)
    yield Heading("Net benefit at chosen threshold probabilities")
    yield net_benefit_table(audit, scores, None)


def net_benefit_table(audit: Workspace, scores: Sequence[str], feature: str | None) -> Table:
    risks = round_risks(*audit.plan.decision_range)
    question = DecisionCurve(risks, feature, figures.drawn_levels(audit, feature))
    table = net_benefits({score: audit.ask(question, score) for score in scores})
    if not feature:
        return Table(table.drop(columns="Group"), "benefit", html.plain_table)
    names = html.group_names(audit.features[feature].name, table["Group"])
    return Table(table.assign(Group=names), f"benefit {feature}", html.plain_table)


def errors(audit: Workspace, groups: Sequence[str], charted: Sequence[str] = ()) -> Blocks:
    """A table for each of the confusion `groups`, after charts of the features in `charted`."""
    table = audit.errors().labelled
    for group in groups:
        rows = table[table["confusion_group"] == group]
        if len(groups) > 1:
            yield Heading(confusion_groups(audit.study.words)[group])
        if charted:  # the rate comes first, since an odds ratio also follows how common cases are
            rates = audit.metrics([ERROR_RATES[group]]).labelled
            parts = (interval_charts(audit, part, charted).figures for part in (rates, rows))
            yield Figures([figure for part in parts for figure in part])
        yield Table(rows, group, _errors_table)
    yield html.glossary({"Odds ratio": terms(audit.study.words)["Odds ratio"]})


def _errors_table(rows: pd.DataFrame) -> Markup:
    """One confusion group's labelled rows: how many, the odds ratio, and the error rate."""
    group, rate = rows["confusion_group"].iloc[0], rows["error_rate_name"].iloc[0]
    among, lack = ("n_pos", "positives") if rate == "fnr" else ("n_neg", "negatives")
    count = {"fn": "Missed", "fp": "False alarms", "tp": "Caught", "tn": "Cleared"}[group]
    # Unlike the odds ratio, whose rows they are made from.
    as_rate = {"is_rate": True, "no_difference": np.nan}
    columns = [
        rows.assign(
            metric="count",
            metric_label=f"{count} ({group.upper()})",
            estimate=rows["count"],
            is_count=True,
        ),
        rows.assign(
            metric="share",
            metric_label="Share of group",
            estimate=rows["share"],
            lower=np.nan,
            note="",
            **as_rate,
        ),
        rows.assign(metric_label="Odds ratio"),
        rows.assign(
            metric=rate,
            metric_label=rate.upper(),
            too_few=too_few(rows, [among]),
            estimate=rows["error_rate"],
            lower=rows["error_rate_lower"],
            upper=rows["error_rate_upper"],
            note=np.where(rows["error_rate"].isna(), LACKING[lack], ""),
            **as_rate,
        ),
    ]
    definitions = _definitions([FNR(), FPR()]) | {
        "share": "This result, as a share of everybody in the group.",
        f"{group}_odds_ratio": "The group's odds of this result over everybody else's.",
    }
    return html.metric_table(html.defined(pd.concat(columns, ignore_index=True), definitions))


def compared_metrics(audit: Workspace) -> list[AuditorMetric]:
    """The metrics on which groups are compared: the plan's choice, or else the two error rates."""
    names = audit.plan.compared_metrics
    chosen = [name for name in names or ("fnr", "fpr") if is_known(name, audit.custom)]
    return audit.usable(audit.named(chosen)) or audit.comparable()


def contrasts(
    audit: Workspace, feature: str, metrics: Sequence[AuditorMetric], *, charted: bool = True
) -> Blocks:
    """Each level of `feature` against its reference level."""
    table = audit.compare_groups(feature, metrics).labelled
    yield Aside(
        sentences.contrast(audit.plan.contrast, "the group", audit.reference_level(feature))
    )
    if charted:
        are_rates = all(isinstance(metric, Rate) for metric in metrics)
        gaps = table[~table["metric"].isin(f"{metric.name}_odds_ratio" for metric in metrics)]
        yield interval_charts(audit, gaps, [feature], one_axis=are_rates)
    yield Table(html.defined(table, _definitions(metrics)), "contrasts")
    if "adjusted" in table and (unseen := notes.beside_intervals(table)):
        yield Aside(unseen)
    yield html.explained(metrics, audit.study.words)


def fairness(audit: Workspace, features: Sequence[str]) -> Blocks:
    """The gaps on each fairness criterion. Impact ratios have a section of their own."""
    meanings = {name: criterion.meaning for name, criterion in CRITERIA.items()}
    for feature in features:
        table = html.defined(audit.fairness(feature).labelled, meanings)
        yield Heading(f"Fairness criteria: {feature}, against {audit.reference_level(feature)}")
        yield Table(table[table["metric"] != "impact_ratio"], f"fairness {feature}")
    yield html.glossary(dict(term for name, term in CRITERIA.items() if name != "impact_ratio"))


# The report's sections


def ranked_features(audit: Workspace) -> list[str]:
    """The features that can be compared, in the order of their first findings."""
    features = audit.findings().table["feature"]
    names = [part for name in features for part in (name, *name.split(CROSS))]
    places = {name: place for place, name in enumerate(dict.fromkeys(names))}
    return sorted(
        audit.compared_features,
        key=lambda feature: places.get(audit.features[feature].name, len(places)),
    )


def levels_section(
    audit: Workspace, preface: Callable[[Workspace], Blocks] | None = None
) -> Blocks:
    """Charts are slow to draw, so only the first feature has them. The ZIP has the others'."""
    if preface:
        yield from preface(audit)
    yield from by_level(audit, audit.measured)
    if features := ranked_features(audit):
        yield _level_charts(audit, features[:1])


def _more_level_charts(audit: Workspace) -> list[Figure]:
    others = ranked_features(audit)[1:]
    return _level_charts(audit, others).figures if others else []


def _level_charts(audit: Workspace, features: list[str]) -> Figures:
    charted = [metric.name for metric in audit.measured if metric.ci_eligible]
    charted = [name for name in ("sensitivity", "auroc") if name in charted] or charted[:2]
    table = audit.metrics(audit.measured).labelled
    return interval_charts(audit, table[table["metric"].isin(charted)], features, most=15)


def groups_section(
    audit: Workspace,
    preface: Callable[[Workspace, str, Sequence[AuditorMetric]], Blocks] | None = None,
) -> Blocks:
    """Each feature's contrasts and fairness criteria, after whatever `preface` says of them."""
    metrics = compared_metrics(audit)
    for feature in ranked_features(audit):
        yield Heading(f"{feature}, against {audit.reference_level(feature)}")
        if preface:
            yield from preface(audit, feature, metrics)
        yield from contrasts(audit, feature, metrics, charted=False)
        if not audit.lacks(*Fairness.needs, Need.BOTH_SIDES):
            yield from fairness(audit, [feature])


def _errors_section(audit: Workspace) -> Blocks:
    if audit.study.cohort.n_known == len(audit.study.cohort):
        yield sentences.confusion(audit.ask(ConfusionMatrix()), audit.study.words)
    yield from errors(audit, ["fn", "fp"])


def _more_calibration_charts(audit: Workspace) -> Iterator[Figure]:
    for feature in audit.compared_features:
        yield from figures.reliability_plots(audit, feature)


def _more_decision_charts(audit: Workspace) -> Iterator[Figure]:
    for feature in audit.compared_features:
        yield from figures.decision_plots(audit, feature, audit.risk_scores)


def _rows_section(audit: Workspace) -> Blocks:
    yield audit.threshold_story
    yield audit.table.description
    yield html.render("checks.html", checks=data_check(audit), with_rows=False)


SECTIONS = (
    Section(
        "impact",
        "Impact ratios",
        lambda audit: impact(audit, ranked_features(audit)),
        needs=(*Impact.needs, Need.GROUPS),
        backs=("selected_less",),
        sheets=(
            Sheet(
                "Impact",
                "Each group's rate of the favourable decision, its ratio to the benchmark's and, "
                "for a score, the standardised mean difference (smd).",
                sheets.impact,
                needs=Impact.needs,
                first_columns=AGAINST,
            ),
        ),
    ),
    Section(
        "levels",
        "Results by group",
        levels_section,
        backs=("ranked_worse", "uninformative", *OF_ERRORS),
        more_charts=_more_level_charts,
        sheets=(
            Sheet(
                "Metrics",
                "Each metric in each group.",
                lambda audit: sheets.tidy(audit.metrics(audit.measured)),
            ),
            Sheet(
                "Thresholds",
                f"Counts and rates at about {sheets.CURVE_POINTS} thresholds, as in the ROC "
                f"curves: {LARGEST}.",
                sheets.thresholds,
                needs=(*OperatingPoints.needs, Need.GRADES),
                first_columns=("feature", "level"),
            ),
        ),
    ),
    Section(
        "groups",
        "Comparing groups",
        groups_section,
        needs=(Need.GROUPS,),
        backs=OF_ERRORS,
        sheets=(
            Sheet(
                "Group contrasts",
                "Each group against its feature's reference group.",
                lambda audit: sheets.contrasts(audit, compared_metrics(audit)),
                needs=(Need.GROUPS,),
                first_columns=(*AGAINST, "metric", "contrast"),
            ),
            Sheet(
                "Fairness gaps",
                "The gap from the reference group on each of the usual criteria.",
                sheets.fairness,
                needs=(*Fairness.needs, Need.BOTH_SIDES, Need.GROUPS),
                first_columns=AGAINST,
            ),
        ),
    ),
    Section(
        "errors",
        "Errors",
        _errors_section,
        needs=Errors.needs,
        backs=OF_ERRORS,
        sheets=(
            Sheet(
                "Errors",
                "Each group's misses (fn), false alarms (fp) and right calls (tp, tn). The "
                "estimate is the odds ratio of each, against all other rows.",
                lambda audit: sheets.tidy(audit.errors()),
                needs=Errors.needs,
                first_columns=("feature", "level", "confusion_group"),
            ),
        ),
    ),
    Section(
        "calibration",
        "Calibration",
        calibration,
        needs=ReliabilityBins.needs,
        backs=("under_scored", "over_scored"),
        more_charts=_more_calibration_charts,
        sheets=(
            Sheet(
                "Calibration",
                "Brier score, log loss, calibration intercept and slope, and observed over "
                "expected.",
                lambda audit: sheets.tidy(audit.calibration().summary),
                needs=ReliabilityBins.needs,
            ),
            Sheet(
                "Calibration bins",
                "The mean risk and the observed rate in each bin of each group.",
                lambda audit: audit.calibration().bins,
                needs=ReliabilityBins.needs,
            ),
        ),
    ),
    Section(
        "decision_curve",
        "Decision curve",
        lambda audit: decisions(audit, audit.risk_scores),
        needs=DecisionCurve.needs,
        more_charts=_more_decision_charts,
        sheets=(
            Sheet(
                "Net benefit",
                f"Of acting on each model, on everyone and on nobody, at each risk: {LARGEST}.",
                sheets.net_benefit,
                needs=DecisionCurve.needs,
                first_columns=("score",),
            ),
        ),
    ),
    Section(
        "rows",
        "Rows used and left out",
        _rows_section,
        sheets=(Sheet("Data check", "What was noticed about the data.", sheets.checks),),
    ),
)
