"""Curves over thresholds: ROC, precision-recall, rates, and net benefit."""

from collections.abc import Iterable

import pandas as pd

from auditor.view import tables
from auditor.view.charts.spec import Chart, Spec, field, layer
from auditor.view.charts.style import (
    EXACT,
    GREY,
    KEY_BELOW,
    ORANGE,
    chart,
    dashed,
    diagonal,
    series,
    short_names,
)
from auditor.view.tables import RATES

CLICK = "point_on_curve"  # the name of the selection that a click makes
ROC = "ROC curve"
CURRENT = "Current"  # the mark of the threshold in force
AXES = {
    ROC: (("fpr", "False positive rate (1 − specificity)"), ("sensitivity", "Sensitivity")),
    "Precision-recall curve": (("sensitivity", "Sensitivity (recall)"), ("precision", "Precision")),
}
UNIT = {"domain": [0, 1]}
THRESHOLD = field("written:N", title="Threshold")
TOOLTIP = [field(f"{name}:Q", title=label, format=".1%") for name, label in RATES.items()]
# On a layered chart, a click needs an invisible layer of nearest points.
NEAREST = {"type": "point", "fields": ["point"], "nearest": True, "toggle": False}


def operating_curve(
    kind: str, points: pd.DataFrame, marks: pd.DataFrame, scope: str = "", clickable: bool = False
) -> Chart:
    """A line for each `series` of `points`, and a symbol for each row of `marks`, by its `mark`.

    `scope` says which rows they are of.
    """
    labels = short_names(points["series"])
    points, marks = (rows.assign(series=rows["series"].map(labels)) for rows in (points, marks))
    position = {
        axis: field(f"{column}:Q", title=title, scale=UNIT)
        for axis, (column, title) in zip("xy", AXES[kind], strict=True)
    }
    colour = series(labels.values()) | ({} if len(labels) > 1 else {"legend": None})
    data = points[["series", "written", "fpr", *RATES]].assign(point=range(len(points)))
    layers = [layer(data, "line", position | {"color": colour, "order": "point:Q"})]
    if len(marks):
        shade = {"value": ORANGE} if clickable else colour
        layers.append(_symbols(marks, position | {"color": shade}, with_key=clickable))
    if kind == ROC:
        layers.append(diagonal())
    if not clickable:
        return chart(layers, 300, kind, scope, "" if marks.empty else "Dots: the current threshold")
    targets = layer(data, "point", position | {"tooltip": [THRESHOLD, *TOOLTIP]}, opacity=0)
    click = {"name": CLICK, "select": NEAREST, "views": ["targets"]}
    return chart([*layers, targets | {"name": "targets"}], 200, kind, scope) | {"params": [click]}


def _symbols(marks: pd.DataFrame, channels: Spec, *, with_key: bool) -> Spec:
    names = list(dict.fromkeys([CURRENT, *marks["mark"]]))
    shapes = {"domain": names, "range": ["circle", "diamond", "triangle-up", "square"]}
    key = {"columns": 2, "symbolFillColor": ORANGE, "symbolSize": 90, "symbolStrokeWidth": 0}
    shape = field("mark:N", scale=shapes, legend={**KEY_BELOW, **key} if with_key else None)
    return layer(
        marks[["series", "mark", "fpr", *RATES]],
        "point",
        channels | {"shape": shape, "tooltip": TOOLTIP},
        filled=True,
        size=150,
        opacity=1,
        stroke="white",
        strokeWidth=1,
    )


def rates_by_threshold(points: pd.DataFrame, threshold: float | None, *notes: str) -> Chart:
    data = points.rename(columns=RATES).melt(
        ["threshold", "written"], list(RATES.values()), "series", "rate"
    )
    channels = {
        "x": field("threshold:Q", title="Threshold", scale=EXACT),
        "y": field("rate:Q", title=None, scale=UNIT),
        "color": series(RATES.values()),
        "tooltip": [THRESHOLD, field("rate:Q", format=".1%")],
    }
    line = [] if threshold is None else [dashed("x", threshold)]
    return chart([layer(data, "line", channels), *line], 300, "Rates against the threshold", *notes)


def net_benefit_top(curves: Iterable[pd.DataFrame]) -> float:
    """Where the axis ends, for all of `curves` to fit."""
    return float(max(0.01, pd.concat(curves)[["net_benefit", "upper", "act_all"]].max().max()))


def net_benefit(curves: dict[str, pd.DataFrame], title: str, top: float) -> Chart:
    """One level's decision curve for each model, beside acting on all and on none."""
    labels, first = short_names(curves), next(iter(curves.values()))
    columns = ["threshold", "net_benefit", "lower", "upper"]
    data = pd.concat(curve[columns].assign(series=labels[name]) for name, curve in curves.items())
    defaults = first.rename(columns={"act_all": "Act on all", "act_none": "Act on none"})
    defaults = defaults.melt("threshold", ["Act on all", "Act on none"], "policy", "benefit")
    x = field(
        "threshold:Q", title="Risk at which acting is worthwhile", axis={"format": "%"}, scale=EXACT
    )
    scale = {"domain": [-top / 5, top * 1.05], "nice": False}
    y = field("net_benefit:Q", title="Net benefit", scale=scale)
    models = {"x": x, "color": series(labels.values(), columns=1)}
    key = {**KEY_BELOW, "columns": 1, "symbolStrokeColor": GREY, "symbolSize": 400}
    dashes = field("policy:N", scale={"range": [[6, 4], [2, 2]]}, legend=key)
    policies = {"x": x, "y": "benefit:Q", "strokeDash": dashes}
    layers = [
        layer(data, "line", models | {"y": y}, clip=True),
        layer(data, "area", models | {"y": "lower:Q", "y2": "upper"}, opacity=0.2, clip=True),
        layer(defaults, "line", policies, color=GREY, clip=True),
        _net_benefit_tooltips({labels[name]: curve for name, curve in curves.items()}),
    ]
    return chart(layers, 260, title)


def _net_benefit_tooltips(curves: dict[str, pd.DataFrame]) -> Spec:
    """An invisible strip for each risk, so that pointing anywhere reads off every line."""
    first = next(iter(curves.values()))
    risks = first["threshold"].to_numpy()
    borders = [*risks[:1], *(risks[:-1] + risks[1:]) / 2, *risks[-1:]]
    figures = [
        [f"{name}: {cell}" for cell in tables.cells(curve.assign(estimate=curve["net_benefit"]))]
        for name, curve in curves.items()
    ]
    strips = first[["threshold", "act_all"]].assign(
        start=borders[:-1], end=borders[1:], models=list(map("; ".join, zip(*figures, strict=True)))
    )
    tooltip = [
        field("threshold:Q", title="Risk", format=".3~%"),
        field("models:N", title="Net benefit"),
        field("act_all:Q", title="Acting on all", format=".3f"),
    ]
    return layer(strips, "rect", {"x": "start:Q", "x2": "end", "tooltip": tooltip}, opacity=0)
