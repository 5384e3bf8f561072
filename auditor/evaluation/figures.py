"""Charts of an audit's scores, calibration and curves, for the pages and the report alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from auditor.core.data.grouping import OVERALL
from auditor.core.design import Scorer
from auditor.core.tolerances import too_few
from auditor.core.words import Words
from auditor.evaluation import charts
from auditor.evaluation import text as sentences
from auditor.evaluation.provenance import written
from auditor.evaluation.result import Calibration
from auditor.evaluation.thresholds import ConfusionMatrix, OperatingPoints, ScoreDistribution
from auditor.text import group_name, shortened
from auditor.view.blocks import Figure
from auditor.view.charts.spec import Chart
from auditor.view.charts.style import MAX_PANELS, PALETTE, short_names

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace

CURVE_POINTS = 400
MAX_HEAT_LEVELS = 15
MAX_TITLE = 36  # letters in a line, above a third of a page


def drawn_levels(audit: Workspace, feature: str | None, most: int = MAX_PANELS) -> list[str]:
    """The largest levels that are not too small to judge, in their own order."""
    grouping = audit.study.grouping(feature)
    counts = audit.study.cohort.counts(grouping)
    enough = ~too_few(counts, ["n_pos", "n_neg"] if audit.plan.audited_outcome else ["n"])
    largest = np.argsort(-grouping.sizes * enough, kind="stable")[:most]
    return [
        grouping.levels[level] for level in np.sort(largest) if enough[level] or feature is None
    ]


def omitted(audit: Workspace, feature: str | None, most: int = MAX_PANELS) -> str:
    """Words for the levels that `drawn_levels` leaves out."""
    drawn, levels = len(drawn_levels(audit, feature, most)), len(audit.study.grouping(feature))
    if drawn == levels:
        return ""
    return f"{drawn} of {levels:,} groups are drawn: up to {most} of those large enough to judge."


def score_histograms(audit: Workspace, score: str, feature: str | None) -> list[Chart]:
    """Each level's scores by outcome, on one axis. A score of labels has a bar for each label."""
    levels = drawn_levels(audit, feature)
    order = next(scorer.order for scorer in audit.plan.scores if scorer.column == score)
    question = ScoreDistribution(feature, levels, max(30, 3 * len(order)), with_means=True)
    histogram = audit.ask(question, score)
    top = max(0.01, histogram["share"].max())
    if order:
        places = ((histogram["bin_lower"] + histogram["bin_upper"]) / 2).round().astype(int)
        histogram["label"] = pd.Categorical.from_codes(
            places.clip(1, len(order)) - 1, pd.Index(order)
        )
        parts = histogram.groupby(["level", "label", "outcome"], observed=True, as_index=False)
        histogram = parts[["count", "share"]].sum(min_count=1).astype({"label": "str"})
    draw = charts.label_shares if order else charts.score_histogram
    titles = _titles(feature, levels, audit.study.words)
    return [
        draw(_of_level(histogram, level), titles[level], top, audit.study.words) for level in levels
    ]


def reliability_plots(
    audit: Workspace, *features: str | None, levels: Sequence[str] | None = None
) -> list[Figure]:
    """For each level, its plot and a sentence on what it shows. All share their axes."""
    shown = {by: levels or drawn_levels(audit, by) for by in features}
    measured = {by: audit.calibration_of(by) for by in features}
    drawn = [it.bins[it.bins["level"].isin(shown[by])] for by, it in measured.items()]
    top = charts.reliability_top(pd.concat(drawn))
    return [
        plot
        for by in features
        for plot in _reliability_plots(audit, measured[by], by, shown[by], top)
    ]


def _reliability_plots(
    audit: Workspace,
    calibration: Calibration,
    feature: str | None,
    levels: Sequence[str],
    top: float,
) -> list[Figure]:
    summary, bins, curve = calibration.summary.labelled, calibration.bins, calibration.curve
    histogram = audit.ask(ScoreDistribution(feature, levels, bins=50, as_risk=True))

    def plot(level: str, title: str) -> Figure:
        measures, dots, line, bars = (
            _of_level(table, level) for table in (summary, bins, curve, histogram)
        )
        result = sentences.calibration_in_brief(measures, dots)
        chart = charts.reliability(dots, line, bars, title, top, result)
        return Figure(chart, sentences.calibration(measures, dots))

    return [plot(*titled) for titled in _titles(feature, levels, audit.study.words).items()]


def decision_plots(
    audit: Workspace, feature: str | None, scores: Sequence[str], only: str | None = None
) -> list[Figure]:
    """Each level's decision curves, on shared axes, with a sentence on what they show.

    With `only`, that level's, and then those of all rows.
    """
    shown = {feature: [only] if only else drawn_levels(audit, feature)}
    if only:
        shown[None] = drawn_levels(audit, None)
    panels = []
    for by, levels in shown.items():
        tables = {score: audit.decision_curve(by, score, levels) for score in scores}
        for table in tables.values():
            table.attrs = {}  # pandas would copy the metadata at every step
        for level, title in _titles(by, levels, audit.study.words).items():
            panels.append(
                (title, {name: _of_level(table, level) for name, table in tables.items()})
            )
    if not panels:
        return []
    top = charts.net_benefit_top(curve for _, curves in panels for curve in curves.values())
    return [
        Figure(
            charts.net_benefit(curves, title, top),
            " ".join(sentences.utility(score, curve) for score, curve in curves.items()),
        )
        for title, curves in panels
    ]


def operating_curves(
    audit: Workspace,
    score: Scorer,
    feature: str | None,
    levels: Sequence[str] | None = None,
    *,
    tuning: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The points of each level's curve, and the point at which it operates now."""
    ask = audit.ask_tuning_rows if tuning else partial(audit.ask, score=score.column)
    points = ask(OperatingPoints(feature, levels, CURVE_POINTS, with_areas=True))
    points["written"] = audit.rows.written(points["threshold"], score)
    now = points.iloc[:0] if audit.study.policy_of(score) is None else ask(ConfusionMatrix(feature))
    now = now[now["level"].isin(points["level"])]
    return points.assign(series=points["level"]), now.assign(
        series=now["level"], mark=charts.CURRENT
    )


def roc_curves(audit: Workspace, feature: str | None, kind: str = charts.ROC) -> Chart:
    """The curves of a feature's largest levels in one chart. `kind` is a key of `charts.AXES`."""
    levels = drawn_levels(audit, feature, len(PALETTE))
    points, now = operating_curves(audit, audit.plan.score, feature, levels)
    return charts.operating_curve(kind, points, now, f"On {audit.rows.named()}")


def rates_by_threshold(
    audit: Workspace, points: pd.DataFrame, feature: str | None, level: str
) -> Chart:
    """One level's rates, with a line at the threshold if all of its rows have the same one."""
    cutoff, title = audit.plan.score.threshold, _titles(feature, [level], audit.study.words)[level]
    if cutoff.feature not in (None, feature):
        why = f"No line: thresholds differ by {cutoff.feature}"
        return charts.rates_by_threshold(_of_level(points, level), None, title, why)
    value = cutoff.levels.get(level, cutoff.value)
    key = ""
    if value is not None:
        key = (
            f"Upright line: the threshold in force, {written(audit.rows, audit.plan.score, value)}"
        )
    return charts.rates_by_threshold(_of_level(points, level), value, title, key)


def model_curves(audit: Workspace, feature: str | None = None, level: str | None = None) -> Chart:
    """The ROC curves of every model, for all rows or in one level."""
    points, marks = [], []
    for score in audit.study.design.scores[: len(PALETTE)]:
        curve, now = operating_curves(audit, score, feature, [level] if level else None)
        points.append(curve.assign(series=score.column))
        marks.append(now.assign(series=score.column))
    scope = (
        f"Only {audit.study.words.group(feature, level)}"
        if feature and level
        else f"On {audit.rows.named()}"
    )
    return charts.operating_curve(charts.ROC, pd.concat(points), pd.concat(marks), scope)


def heat_map(
    audit: Workspace, down: str, across: str, measure: Callable[[Workspace], pd.DataFrame]
) -> Chart:
    """The labelled rows that `measure` gives, for the largest levels of two features crossed."""
    both, name = audit.with_intersection(down, across)
    rows = measure(both)
    rows = rows[rows["feature"] == both.features[name].name].copy()
    for axis, feature in (("y", down), ("x", across)):
        grouping = audit.features[feature]
        largest = np.sort(np.argsort(-grouping.sizes, kind="stable")[:MAX_HEAT_LEVELS])
        part = pd.Series(both.features[name].parents[grouping.name], rows.index)
        levels = [grouping.levels[level] for level in largest]
        rows[axis] = pd.Categorical(part.where(part.isin(levels)), levels)
    return charts.heat_map(rows.dropna(subset=["x", "y"]), across, down)


def _of_level(table: pd.DataFrame, level: str) -> pd.DataFrame:
    return table[table["level"] == level]


def _titles(feature: str | None, levels: Sequence[str], words: Words) -> dict[str, str]:
    """A chart's title for each level: the group's whole name, unless two lines cannot hold it."""
    titles = {level: words.title(feature or OVERALL, level) for level in levels}
    if feature is None or all(len(title) <= 2 * MAX_TITLE for title in titles.values()):
        return titles
    labels = short_names(levels, MAX_TITLE - 14)
    return {level: group_name(shortened(feature, 11), label) for level, label in labels.items()}
